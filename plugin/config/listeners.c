#include "listeners.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "holdfast/values.h"

static void close_listener(struct hf_listener_search *search)
{
    if (!search->any && !search->incomplete)
        search->open.declared = search->bound->port == HF_DEFAULT_PORT;
    if (search->open.declared)
        search->found = search->open;
    search->open = (struct hf_listener){0};
}

static void open_listener(struct hf_listener_search *search, const char *value)
{
    const struct hf_address *bound = search->bound;
    const long port = strtol(value, NULL, 10);

    search->any = true;
    close_listener(search);
    search->past_default = true;
    hf_take_word(&value);
    search->open.declared =
        port == bound->port &&
        (port == 0 ? strcmp(value, bound->host) == 0 : hf_config_host_may_be(value, bound->host));
}

static const char *obstacle_in(struct hf_bytes name, const char *value)
{
    if (hf_word_is(name, "protocol") && !hf_take_keyword(&value, "mqtt"))
        return "is for websockets or HTTP";
    if (hf_word_is(name, "certfile") || hf_word_is(name, "psk_hint"))
        return "has TLS";
    if (hf_word_is(name, "enable_proxy_protocol"))
        return "is for a proxy";
    /* The watch would take over the session of whoever shares its user name. */
    if (hf_word_is(name, "use_username_as_clientid") &&
        (hf_take_keyword(&value, "true") || hf_take_keyword(&value, "1")))
        return "has use_username_as_clientid";
    return NULL;
}

void hf_listener_search_line(struct hf_listener_search *search, struct hf_bytes name,
                             const char *value)
{
    const long number = strtol(value, NULL, 10);
    struct hf_listener *open = &search->open;

    if (hf_word_is(name, "listener")) {
        open_listener(search, value);
    } else if (hf_word_is(name, "port")) {
        search->any = true;
        if (number == search->bound->port)
            (search->past_default ? &search->found : open)->declared = true;
    } else if (hf_word_is(name, "mount_point")) {
        snprintf(open->mount_point, sizeof open->mount_point, "%s", value);
    } else if (hf_word_is(name, "max_connections")) {
        open->limited = number > 0;
    } else if (hf_word_is(name, "global_max_connections") ||
               hf_word_is(name, "global_max_clients")) {
        search->limited |= number > 0;
    } else if (open->obstacle == NULL) {
        open->obstacle = obstacle_in(name, value);
    }
}

struct hf_listener hf_listener_search_end(struct hf_listener_search *search)
{
    close_listener(search);
    search->found.others_declared = search->any && !search->incomplete;
    search->found.limited |= search->limited;
    return search->found;
}
