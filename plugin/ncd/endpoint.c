#include "endpoint.h"

#include <stdio.h>
#include <string.h>

#include "holdfast/values.h"

static enum hf_status read_port(const char *text, struct hf_ncd_endpoint *endpoint,
                                struct hf_error *err)
{
    uint32_t number = 0;

    if (hf_take_number(&text, 1, UINT16_MAX, &number, err) != HF_OK || *text != '\0')
        return hf_fail(err, HF_EINVAL, "expected a port from 1 to 65535");
    snprintf(endpoint->port, sizeof endpoint->port, "%u", (unsigned)(uint16_t)number);
    return HF_OK;
}

enum hf_status hf_ncd_read_endpoint(const char *text, struct hf_ncd_endpoint *endpoint,
                                    struct hf_error *err)
{
    const bool bracketed = text[0] == '[';
    const char *host = text + bracketed;
    const size_t length = strcspn(host, bracketed ? "]" : ":/");
    const char *rest = host + length + (bracketed && host[length] == ']');

    if (endpoint->host[0] != '\0' && strchr(text, ':') == NULL)
        return read_port(text, endpoint, err);
    if (length == 0)
        return hf_fail(err, HF_EINVAL, "the host is missing");
    if (length >= sizeof endpoint->host)
        return hf_fail(err, HF_EINVAL, "the host is longer than %zu bytes",
                       sizeof endpoint->host - 1);
    memcpy(endpoint->host, host, length);
    endpoint->host[length] = '\0';
    if (*rest == '\0' && endpoint->port[0] != '\0')
        return HF_OK;
    return read_port(*rest == ':' ? rest + 1 : "", endpoint, err);
}
