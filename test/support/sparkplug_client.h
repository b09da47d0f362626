/* The checking host of sparkplug_host.h, on a broker, as the primary host "scada". It asks for a
 * rebirth when it gets data of a node that it does not know. Any thread may call. */
#ifndef HOLDFAST_TEST_SPARKPLUG_CLIENT_H
#define HOLDFAST_TEST_SPARKPLUG_CLIENT_H

#include "support/publisher.h"
#include "support/sparkplug_host.h"

struct hf_scada;

/* Returns once it has subscribed. It publishes no STATE until told to. */
struct hf_scada *hf_scada_new(uint16_t port, bool story);
void hf_scada_free(struct hf_scada *scada);

/* Going online takes a new timestamp, and going offline keeps it, as a will would. */
void hf_scada_announce(struct hf_scada *scada, bool online);
/* While it is dead it hears nothing, and afterwards it has forgotten the node. */
void hf_scada_play_dead(struct hf_scada *scada, bool dead);
void hf_scada_ask_rebirth(struct hf_scada *scada);

struct hf_sp_tally hf_scada_tally(struct hf_scada *scada);
bool hf_scada_sees(struct hf_scada *scada, const char *device, const char *metric,
                   const char *value);
/* How many that the publisher has had acknowledged are yet to arrive in a DDATA. */
uint64_t hf_scada_missing(struct hf_scada *scada, struct hf_publisher *publisher);
/* Valid until the next call. */
const char *hf_scada_story(struct hf_scada *scada);

#endif
