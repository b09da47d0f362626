/* A host and a TCP port, as written on the command line. */
#ifndef HOLDFAST_NCD_ENDPOINT_H
#define HOLDFAST_NCD_ENDPOINT_H

#include "holdfast/error.h"

#define HF_NCD_TCP_SCHEME "tcp://"

struct hf_ncd_endpoint {
    char host[256];
    char port[sizeof "65535"]; /* Empty for none. */
};

/* Reads HOST:PORT or [IPV6]:PORT over the defaults in *endpoint. A lone word is the port if there
 * is a default host, and else the host. */
enum hf_status hf_ncd_read_endpoint(const char *text, struct hf_ncd_endpoint *endpoint,
                                    struct hf_error *err);

#endif
