/* One connection's thread: a poll loop that joins its queues, its forwarder and its uplink. */
#ifndef HOLDFAST_GATEWAY_CONNECTION_H
#define HOLDFAST_GATEWAY_CONNECTION_H

#include "holdfast/control.h"

struct hf_connection;

/* config, journal and host are borrowed until the stop. */
enum hf_status hf_connection_start(const struct hf_connection_config *config,
                                   struct hf_journal *journal, const struct hf_host *host,
                                   struct hf_connection **out, struct hf_error *err);
/* Accepts NULL. */
void hf_connection_stop(struct hf_connection *connection);

/* Any thread may call these two. */
void hf_connection_relay(struct hf_connection *connection, const struct hf_message *message);
void hf_connection_report(struct hf_connection *connection, struct hf_connection_report *report);

#endif
