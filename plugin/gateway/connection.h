/* One connection's thread: a poll loop that joins its queues, its forwarder and its uplink. */
#ifndef HOLDFAST_GATEWAY_CONNECTION_H
#define HOLDFAST_GATEWAY_CONNECTION_H

#include "holdfast/control.h"

/* What the connections share. */
struct hf_surroundings {
    struct hf_journal *journal;
    const struct hf_host *host;
    struct hf_watch *watch;
    /* Called on a connection's thread. As hf_route_take_inbound(). */
    enum hf_status (*inbound)(void *context, const struct hf_connection_config *from,
                              const struct hf_message *message, struct hf_error *err);
    void *context;
};

struct hf_connection;

/* Does all that can fail for a bad configuration, and disturbs nothing: another connection of that
 * name may still be running. config and around are borrowed for its life. One whose name
 * starts with $ leads into the gateway's own broker. */
enum hf_status hf_connection_new(const struct hf_connection_config *config,
                                 const struct hf_surroundings *around, struct hf_connection **out,
                                 struct hf_error *err);
/* Does nothing to one that runs already. */
enum hf_status hf_connection_start(struct hf_connection *connection, struct hf_error *err);
/* Stops it if it runs. Accepts NULL. */
void hf_connection_free(struct hf_connection *connection);

const struct hf_connection_config *hf_connection_config(const struct hf_connection *connection);

/* Any thread may call these. */
void hf_connection_count_arrival(struct hf_connection *connection);
bool hf_connection_relay(struct hf_connection *connection, const struct hf_message *message);
void hf_connection_tell(struct hf_connection *connection, const struct hf_message *message);
bool hf_connection_is_up(const struct hf_connection *connection);
void hf_connection_pause(struct hf_connection *connection, bool paused);
void hf_connection_report(struct hf_connection *connection, struct hf_connection_report *report);

#endif
