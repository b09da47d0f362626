/* A journal, rules, gates and a route, with no broker or thread and with a clock that the caller
 * sets. Failures of set-up exit. */
#ifndef HOLDFAST_TEST_ROUTING_H
#define HOLDFAST_TEST_ROUTING_H

#include "holdfast/route.h"

struct hf_routing {
    const char *dir;
    struct hf_config *config;
    struct hf_route_setup setup;
    struct hf_route *route;
    struct hf_moment now;
    uint64_t relayed;
};

/* Opens a new journal, or after a stop the same one. *routing starts as zeroes. */
void hf_routing_start(struct hf_routing *routing, const char *config_path);
void hf_routing_reload(struct hf_routing *routing, const char *config_path);
void hf_routing_stop(struct hf_routing *routing);

/* Moves both clocks on. */
void hf_routing_pass(struct hf_routing *routing, int64_t duration_ms);
/* Publishes at QoS 1, as the client "plc" of the user "operator". */
enum hf_status hf_routing_say(struct hf_routing *routing, const char *topic, const char *payload);
/* Does all that the gates have to do by now. */
void hf_routing_move(struct hf_routing *routing);

typedef void hf_delivery(void *context, const struct hf_record *record);
/* Empties a connection's sent lanes, in order of priority. */
void hf_routing_deliver(struct hf_routing *routing, const char *connection, hf_delivery *deliver,
                        void *context);

#endif
