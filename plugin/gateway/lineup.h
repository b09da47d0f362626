/* One configuration put to work: its connections, and the routes that lead to them. A reload makes
 * a new lineup, which takes over each connection that has not changed. */
#ifndef HOLDFAST_GATEWAY_LINEUP_H
#define HOLDFAST_GATEWAY_LINEUP_H

#include "connection.h"
#include "holdfast/route.h"

/* The settings of a connection into the gateway's own broker. */
extern const struct hf_connection_config hf_local_config;

struct hf_lineup {
    const struct hf_config *config;
    struct hf_route *route;         /* For the broker's thread. */
    struct hf_route *inbound_route; /* For the connections' threads, one at a time. */
    struct hf_rules *rules;         /* The two routes share these and the gates. */
    struct hf_gates *gates;
    struct hf_scene scene;
    struct hf_watch_plan watch_plan;

    struct hf_shared_connection **members; /* One for each connection, and then the local one. */
    size_t count;
    struct hf_shared_config *shared;
    struct hf_buffer scratch; /* The control thread's. */
};

/* Takes config, even on failure. Starts and stops nothing. previous may be NULL. */
enum hf_status hf_lineup_new(struct hf_config *config, const struct hf_lineup *previous,
                             const struct hf_surroundings *around, struct hf_lineup **out,
                             struct hf_error *err);
/* Starts the connections that are new, once the previous lineup has been freed. */
enum hf_status hf_lineup_start(const struct hf_lineup *lineup, struct hf_error *err);
/* Stops the connections that no other lineup has. Accepts NULL. */
void hf_lineup_free(struct hf_lineup *lineup);

#endif
