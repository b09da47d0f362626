/* The route decides which connections get a message, and under what topic, and journals all the
 * copies in one write.
 *
 * Threads: one caller at a time. */
#ifndef HOLDFAST_ROUTE_H
#define HOLDFAST_ROUTE_H

#include "holdfast/config.h"
#include "holdfast/journal.h"

/* Takes what a QoS 0 topic line relays. connection is an index into the configuration's, and record
 * is borrowed for the call. */
struct hf_relay_sink {
    void (*relay)(void *context, size_t connection, const struct hf_record *record);
    void *context;
};

struct hf_route;

/* config and journal are borrowed for the route's life. */
enum hf_status hf_route_new(const struct hf_config *config, struct hf_journal *journal,
                            const struct hf_relay_sink *sink, struct hf_route **out,
                            struct hf_error *err);
/* Accepts NULL. */
void hf_route_free(struct hf_route *route);

/* Finds the topic lines that match. If there are any, hf_route_take() may follow with a message on
 * that topic. The two are apart so that a message that goes nowhere costs next to nothing. */
bool hf_route_match(struct hf_route *route, struct hf_bytes topic);

/* After HF_OK the message is as safe as journal_sync promises. Errors: as hf_journal_append(). */
enum hf_status hf_route_take(struct hf_route *route, const struct hf_message *message,
                             struct hf_error *err);

#endif
