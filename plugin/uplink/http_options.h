/* A connection's configuration, as libcurl's options. */
#ifndef HOLDFAST_UPLINK_HTTP_OPTIONS_H
#define HOLDFAST_UPLINK_HTTP_OPTIONS_H

#include <curl/curl.h>

#include "holdfast/config.h"

/* Sets all but the URL and the body. *headers is the caller's to free, after a failure too.
 *
 * Errors: HF_EINVAL, HF_ENOMEM. */
enum hf_status hf_http_options_set(CURL *easy, const struct hf_connection_config *config,
                                   const char *content_type, struct curl_slist **headers,
                                   struct hf_error *err);

#endif
