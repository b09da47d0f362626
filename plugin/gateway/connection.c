#include "connection.h"

#include <stdlib.h>

#include "holdfast/mailbox.h"
#include "holdfast/random.h"
#include "source.h"

/* Past this, a link is not keeping up with its QoS 0 lines, and newer messages are passed over. */
#define RELAY_LIMIT ((size_t)1 << 20)

struct hf_connection {
    const struct hf_connection_config *config;
    const struct hf_host *host;
    struct hf_lanes lanes;
    struct hf_forward *forward;
    struct hf_uplink *uplink;
    pthread_t thread;
    bool running;
    atomic_bool stopping;
    struct hf_bell appended; /* Left ringing while the forwarder has no use for records. */
    struct hf_bell called;

    struct hf_mailbox relays;
    struct hf_letter *relay; /* The one that the link could not take yet. */
    atomic_uint_least64_t relayed;
    atomic_uint_least64_t not_relayed;
    atomic_bool up;
    bool notified;

    pthread_mutex_t status_lock;
    struct hf_forward_status status;
};

static void send_relays(struct hf_connection *connection)
{
    while (connection->relay != NULL ||
           (connection->relay = hf_mailbox_take(&connection->relays)) != NULL) {
        const struct hf_record record = {.message = connection->relay->message};
        const enum hf_status status = hf_forward_relay(connection->forward, &record);

        if (status == HF_EBUSY)
            return;
        ++*(status == HF_OK ? &connection->relayed : &connection->not_relayed);
        free(connection->relay);
        connection->relay = NULL;
    }
}

static void share_status(struct hf_connection *connection)
{
    const struct hf_connection_config *config = connection->config;
    const struct hf_forward_status *status = hf_forward_status(connection->forward);

    if (atomic_exchange(&connection->up, status->up) != status->up)
        connection->notified = false;
    if (config->notifications && !connection->notified)
        connection->notified =
            hf_host_retain(connection->host, config->notification_topic, status->up ? "1" : "0");

    pthread_mutex_lock(&connection->status_lock);
    connection->status = *status;
    pthread_mutex_unlock(&connection->status_lock);
}

static void *run(void *argument)
{
    struct hf_connection *connection = argument;
    enum {
        LINK,
        CALLED,
        APPENDED,
        COUNT
    };
    struct pollfd fds[COUNT] = {
        [CALLED] = {.fd = connection->called.fd, .events = POLLIN},
        [APPENDED] = {.events = POLLIN},
    };

    while (!connection->stopping) {
        const int64_t now_ms = hf_clock_ms();
        const int64_t forward_ms = hf_forward_step(connection->forward, fds[LINK].revents, now_ms);

        send_relays(connection);
        share_status(connection);

        const int64_t uplink_ms = connection->uplink->ops->prepare(connection->uplink, &fds[LINK]);
        fds[APPENDED].fd =
            hf_forward_wants_records(connection->forward) ? connection->appended.fd : -1;
        fds[LINK].revents = fds[CALLED].revents = fds[APPENDED].revents = 0;
        poll(fds, COUNT, hf_poll_timeout(HF_MIN(forward_ms, uplink_ms), now_ms));
        if (fds[CALLED].revents != 0)
            hf_bell_answer(&connection->called);
        if (fds[APPENDED].revents != 0)
            hf_bell_answer(&connection->appended);
    }
    return NULL;
}

static enum hf_status assemble(struct hf_connection *connection, struct hf_journal *journal,
                               struct hf_error *err)
{
    const struct hf_connection_config *config = connection->config;
    const struct hf_log *log = &connection->host->log;
    enum hf_status status;

    if ((status = hf_bell_init(&connection->appended, err)) != HF_OK ||
        (status = hf_bell_init(&connection->called, err)) != HF_OK ||
        (status = hf_lanes_open(&connection->lanes, journal, config->name, &connection->appended,
                                err)) != HF_OK)
        return status;

    const struct hf_source source = hf_lanes_source(&connection->lanes);
    connection->forward = hf_forward_new(config, &source, log, hf_random_seed());
    if (connection->forward == NULL)
        return hf_fail_memory(err);
    const struct hf_uplink_events events = hf_forward_events(connection->forward);
    if ((status = hf_uplink_new(config, &events, log, &connection->uplink, err)) != HF_OK)
        return status;
    hf_forward_attach(connection->forward, connection->uplink);
    connection->status = *hf_forward_status(connection->forward);
    return hf_thread_start(&connection->thread, "hf-connection", run, connection, err);
}

enum hf_status hf_connection_start(const struct hf_connection_config *config,
                                   struct hf_journal *journal, const struct hf_host *host,
                                   struct hf_connection **out, struct hf_error *err)
{
    struct hf_connection *connection = calloc(1, sizeof *connection);

    if (connection == NULL)
        return hf_fail_memory(err);
    connection->config = config;
    connection->host = host;
    connection->appended.fd = connection->called.fd = -1;
    hf_mailbox_init(&connection->relays, RELAY_LIMIT);
    pthread_mutex_init(&connection->status_lock, NULL);

    const enum hf_status status = assemble(connection, journal, err);
    if (status != HF_OK) {
        hf_connection_stop(connection);
        return hf_fail(err, status, "connection %s: %s", config->name, err->text);
    }
    connection->running = true;
    *out = connection;
    return HF_OK;
}

void hf_connection_stop(struct hf_connection *connection)
{
    if (connection == NULL)
        return;
    if (connection->running) {
        connection->stopping = true;
        hf_bell_ring(&connection->called);
        pthread_join(connection->thread, NULL);
    }
    if (connection->uplink != NULL)
        connection->uplink->ops->destroy(connection->uplink);
    hf_forward_free(connection->forward);
    hf_lanes_close(&connection->lanes);
    hf_bell_fini(&connection->appended);
    hf_bell_fini(&connection->called);
    free(connection->relay);
    hf_mailbox_fini(&connection->relays);
    pthread_mutex_destroy(&connection->status_lock);
    free(connection);
}

void hf_connection_relay(struct hf_connection *connection, const struct hf_message *message)
{
    if (connection->up && hf_mailbox_post(&connection->relays, 0, message))
        hf_bell_ring(&connection->called);
    else
        connection->not_relayed++;
}

void hf_connection_report(struct hf_connection *connection, struct hf_connection_report *report)
{
    pthread_mutex_lock(&connection->status_lock);
    report->forward = connection->status;
    pthread_mutex_unlock(&connection->status_lock);
    report->relayed = connection->relayed;
    report->not_relayed = connection->not_relayed;
}
