/* The running whole: the journal, the route, a thread for each connection, and the control thread.
 * It knows nothing of Mosquitto.
 *
 * Threads: all calls come from the broker's thread. */
#ifndef HOLDFAST_GATEWAY_H
#define HOLDFAST_GATEWAY_H

#include "holdfast/config.h"
#include "holdfast/host.h"
#include "holdfast/watch.h"

struct hf_gateway;

/* Takes config, even on failure. The hosts are borrowed until the stop; the second publishes only
 * what was unpacked, so that nothing else waits behind that. Never waits for the network. */
enum hf_status hf_gateway_start(struct hf_config *config, const struct hf_host *host,
                                const struct hf_host *unpacked_host, struct hf_gateway **out,
                                struct hf_error *err);
/* Accepts NULL. */
void hf_gateway_stop(struct hf_gateway *gateway);

/* Takes config, even on failure, when the old one stays in force. Connections whose settings and
 * certificates are as before keep their links. */
enum hf_status hf_gateway_reload(struct hf_gateway *gateway, struct hf_config *config,
                                 struct hf_error *err);

/* The same until the stop. The gateway has it follow reloads; the caller tells it all else. */
struct hf_watch *hf_gateway_watch(struct hf_gateway *gateway);

/* As hf_route_match() and hf_route_take(). */
bool hf_gateway_wants(struct hf_gateway *gateway, struct hf_bytes topic);
enum hf_status hf_gateway_take(struct hf_gateway *gateway, const struct hf_arrival *arrival,
                               struct hf_error *err);

/* As hf_receiver_take(). */
enum hf_status hf_gateway_take_pack(struct hf_gateway *gateway, const struct hf_arrival *pack,
                                    struct hf_bytes *receipt, struct hf_error *err);

#endif
