/* Addresses, as they are shown and compared. */
#include <arpa/inet.h>
#include <stdio.h>
#include <string.h>

#include "holdfast/config.h"

struct hf_address_text hf_address_text(const struct hf_address *address)
{
    const bool ipv6 = strchr(address->host, ':') != NULL;
    struct hf_address_text out;

    snprintf(out.text, sizeof out.text, "%s%s%s:%u", ipv6 ? "[" : "", address->host,
             ipv6 ? "]" : "", (unsigned)address->port);
    return out;
}

bool hf_config_host_may_be(const char *host, const char *number)
{
    static const int families[] = {AF_INET, AF_INET6};

    for (size_t i = 0; i < HF_COUNT(families); i++) {
        uint8_t of_host[sizeof(struct in6_addr)] = {0};
        uint8_t of_number[sizeof of_host] = {0};

        if (inet_pton(families[i], host, of_host) == 1)
            return inet_pton(families[i], number, of_number) == 1 &&
                   memcmp(of_host, of_number, sizeof of_host) == 0;
    }
    return true;
}
