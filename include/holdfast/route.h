/* The route decides which connections get a message, and under what topic, and journals all the
 * copies, and all that rules make of it, in one write.
 *
 * Threads: one caller at a time. */
#ifndef HOLDFAST_ROUTE_H
#define HOLDFAST_ROUTE_H

#include "holdfast/gates.h"
#include "holdfast/pack.h"
#include "holdfast/rules.h"

/* `connection` is an index into the configuration's; one past the last is HF_LOCAL_CONNECTION. */
struct hf_route_sink {
    /* Comes just before a copy for that connection is journaled. */
    void (*arriving)(void *context, size_t connection);
    /* Takes what a QoS 0 topic line relays. message is borrowed for the call. False if it is passed
     * over. */
    bool (*relay)(void *context, size_t connection, const struct hf_message *message);
    void *context;
};

/* All of it is borrowed for the route's life. Several routes may share it. */
struct hf_route_setup {
    const struct hf_config *config;
    struct hf_journal *journal;
    struct hf_rules *rules;
    struct hf_gates *gates;
    struct hf_route_sink sink;
};

struct hf_route;

enum hf_status hf_route_new(const struct hf_route_setup *setup, struct hf_route **out,

                            struct hf_error *err);
/* Accepts NULL. */
void hf_route_free(struct hf_route *route);

/* Finds the topic lines and rules that match. If there are any, hf_route_take() may follow with a
 * message on that topic. The two are apart so that a message that goes nowhere costs next to
 * nothing. */
bool hf_route_match(struct hf_route *route, struct hf_bytes topic);

/* Keeps only some of the connections that have matched, and says whether anything is left. qos is
 * the highest of that connection's matching lines. */
bool hf_route_narrow(struct hf_route *route,
                     bool (*keep)(void *context, size_t connection, uint8_t qos), void *context,
                     bool keep_rules);

/* After HF_OK the message is as safe as journal_sync promises. After a failure the rules and
 * gates are as if it had not come. Errors: as hf_journal_append(). */
enum hf_status hf_route_take(struct hf_route *route, const struct hf_arrival *arrival,
                             struct hf_error *err);

/* The same for a message that has come down, with its upstream topic. It goes to local subscribers
 * and up every other connection that wants it, but never back up its own.
 * One that is for local subscribers alone, and larger than the journal can ever take, is relayed.
 * Nothing is synced: hf_journal_secure() must come before the acknowledgement.
 *
 * Errors: HF_ENOTFOUND (no `in` line of that connection matches), and as hf_journal_append(). */
enum hf_status hf_route_take_inbound(struct hf_route *route,
                                     const struct hf_connection_config *from,
                                     const struct hf_message *message, struct hf_error *err);

struct hf_unpacked {
    const struct hf_packed *messages;
    size_t count;
    const char *clientid;
    const char *username;
    const struct hf_note *note;
};

/* The same for the messages of a pack, which also go to HF_UNPACKED_CONNECTION: all of them and the
 * note in one write. Each message must see those before it in `latest`, so that and the rules'
 * counters move on even if the write fails. */
enum hf_status hf_route_take_unpacked(struct hf_route *route, const struct hf_unpacked *unpacked,
                                      struct hf_error *err);

/* Runs a record that a rule has parked, at parked->source_position of parked->source, through that
 * rule again. Its effects take its place. It does not enter `latest`, being old. This one may be
 * called from any thread.
 *
 * Errors: HF_ENOTFOUND (there is no such rule) and HF_EFORMAT (it is parked anew), which set no
 *         *err, and as hf_journal_append(). */
enum hf_status hf_route_retry(const struct hf_route *route, const struct hf_append *parked,
                              struct hf_error *err);

/* What a connection's priority and expire lines say of a record's topic. scratch is overwritten. */
enum hf_lane hf_route_lane(const struct hf_connection_config *config,
                           struct hf_bytes upstream_topic, struct hf_buffer *scratch);
int64_t hf_route_lifetime_ms(const struct hf_connection_config *config,
                             struct hf_bytes upstream_topic, struct hf_buffer *scratch);

#endif
