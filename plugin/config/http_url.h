/* Takes a connection's URL apart. */
#ifndef HOLDFAST_CONFIG_HTTP_URL_H
#define HOLDFAST_CONFIG_HTTP_URL_H

#include "arena.h"

struct hf_url_facts {
    bool https;
    char *path;
    bool had_precision; /* Under format influx, which takes that parameter out. */
};

/* Sets the connection's address, moves a login from the URL to its own fields, and adds all that
 * could be a token to its secrets. An error never quotes the URL. */
enum hf_status hf_url_digest(struct hf_arena *arena, struct hf_connection_config *connection,
                             struct hf_url_facts *facts, struct hf_error *err);

#endif
