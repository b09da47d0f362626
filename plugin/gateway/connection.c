#include "connection.h"

#include <stdlib.h>

#include "holdfast/random.h"
#include "holdfast/route.h"
#include "holdfast/topic.h"
#include "relays.h"
#include "source.h"

struct hf_connection {
    struct hf_lanes lanes; /* First, so that the source's context is the connection too. */
    const struct hf_connection_config *config;
    const struct hf_surroundings *around;
    struct hf_forward *forward;
    struct hf_uplink *uplink;
    pthread_t thread;
    bool running;
    atomic_bool stopping;
    atomic_bool paused;
    struct hf_bell appended; /* Left ringing while the forwarder has no use for records. */
    struct hf_bell called;

    struct hf_relays relays;
    struct hf_relays tellings;
    atomic_uint_least64_t received;
    bool unsecured;   /* Messages that came down are in the journal, and wait for a sync. */
    uint64_t mishaps; /* The journal's count before the first of them. */
    struct hf_log_ration stray_lines;
    atomic_bool up;
    bool notified;

    pthread_mutex_t status_lock;
    struct hf_forward_status status;
    struct hf_uplink_remarks remarks;
};

static void offer_relays(void *context)
{
    struct hf_connection *connection = context;

    hf_relays_send(&connection->tellings, connection->forward);
    hf_relays_send(&connection->relays, connection->forward);
}

static bool is_state_topic(const struct hf_connection_config *config, struct hf_bytes topic)
{
    return config->primary_host != NULL &&
           (hf_topic_matches(hf_bytes_of(HF_STATE_3_0 "#"), topic) ||
            hf_topic_matches(hf_bytes_of(HF_STATE_2_2 "#"), topic));
}

static bool take_inbound(void *context, const struct hf_message *message)
{
    struct hf_connection *connection = context;
    const struct hf_surroundings *around = connection->around;
    struct hf_error err;

    if (!connection->unsecured)
        connection->mishaps = hf_journal_mishaps(around->journal);

    const enum hf_status status =
        around->inbound(around->context, connection->config, message, &err);
    connection->unsecured |= status == HF_OK && message->qos > 0;
    connection->received += status == HF_OK;
    if (status == HF_ENOTFOUND && !is_state_topic(connection->config, message->topic))
        hf_log_rationed(&around->host->log, &connection->stray_lines, hf_clock_ms(), HF_LOG_WARNING,
                        "connection %s passed over a message on %.*s, which no `in` line asks for",
                        connection->config->name, HF_BYTES_ARG(message->topic));
    return status == HF_OK || status == HF_ENOTFOUND;
}

static bool secure_inbound(void *context)
{
    struct hf_connection *connection = context;
    const bool needed = connection->unsecured;

    connection->unsecured = false;
    return !needed || hf_journal_secure(connection->around->journal, connection->mishaps);
}

/* The forwarder does not hear of it, and takes it for a slow link. */
static void add_obstacle(struct hf_forward_status *status, const struct hf_error *obstacle)
{
    if (obstacle == NULL || obstacle->text[0] == '\0')
        return;
    status->last_error = *obstacle;
    status->held = status->up;
    if (status->up && status->limit != HF_LIMIT_PRIMARY_HOST)
        status->limit = HF_LIMIT_REFUSALS;
}

static void share_status(struct hf_connection *connection)
{
    const struct hf_connection_config *config = connection->config;
    const struct hf_forward_status *status = hf_forward_status(connection->forward);

    if (atomic_exchange(&connection->up, status->up) != status->up)
        connection->notified = false;
    if (config->notifications && !connection->notified)
        connection->notified = hf_host_retain(connection->around->host, config->notification_topic,
                                              status->up ? "1" : "0");

    pthread_mutex_lock(&connection->status_lock);
    connection->status = *status;
    if (connection->uplink->remarks != NULL)
        connection->remarks = *connection->uplink->remarks;
    add_obstacle(&connection->status, connection->uplink->obstacle);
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

    hf_lanes_set_bell(&connection->lanes, &connection->appended);
    while (!connection->stopping) {
        const struct hf_moment now = hf_moment_now();

        hf_forward_pause(connection->forward, connection->paused);
        const int64_t forward_ms = hf_forward_step(connection->forward, fds[LINK].revents, now);
        share_status(connection);

        const int64_t uplink_ms = connection->uplink->ops->prepare(connection->uplink, &fds[LINK]);
        fds[APPENDED].fd =
            hf_forward_wants_records(connection->forward) ? connection->appended.fd : -1;
        fds[LINK].revents = fds[CALLED].revents = fds[APPENDED].revents = 0;
        poll(fds, COUNT, hf_poll_timeout(HF_MIN(forward_ms, uplink_ms), hf_clock_ms()));
        if (fds[CALLED].revents != 0)
            hf_bell_answer(&connection->called);
        if (fds[APPENDED].revents != 0)
            hf_bell_answer(&connection->appended);
    }
    hf_lanes_set_bell(&connection->lanes, NULL);
    if (connection->config->notifications && connection->up)
        hf_host_retain(connection->around->host, connection->config->notification_topic, "0");
    return NULL;
}

static enum hf_status assemble(struct hf_connection *connection, struct hf_error *err)
{
    const struct hf_connection_config *config = connection->config;
    const struct hf_host *host = connection->around->host;
    const bool local = config->name[0] == '$';
    enum hf_status status;

    if ((status = hf_bell_init(&connection->appended, err)) != HF_OK ||
        (status = hf_bell_init(&connection->called, err)) != HF_OK ||
        (status = hf_lanes_open(&connection->lanes, connection->around->journal, config, err)) !=
            HF_OK)
        return status;

    struct hf_forward_source source = hf_lanes_source(&connection->lanes);
    source.offer_relays = offer_relays;
    source.inbound = take_inbound;
    connection->forward =
        hf_forward_new(config, &source, local ? NULL : &host->log, hf_random_seed());
    if (connection->forward == NULL)
        return hf_fail_memory(err);
    connection->status = *hf_forward_status(connection->forward);

    const struct hf_uplink_setup setup = {
        .config = config,
        .events = hf_forward_events(connection->forward),
        .vault = {secure_inbound, connection},
        .log = &host->log,
        .journal = connection->around->journal,
        .host = host,
    };
    status = hf_uplink_new(&setup, &connection->uplink, err);
    if (status == HF_OK)
        connection->uplink->notes = hf_lanes_uplink_notes(&connection->lanes);
    hf_forward_attach(connection->forward, connection->uplink);
    return status;
}

enum hf_status hf_connection_new(const struct hf_connection_config *config,
                                 const struct hf_surroundings *around, struct hf_connection **out,
                                 struct hf_error *err)
{
    struct hf_connection *connection = calloc(1, sizeof *connection);

    if (connection == NULL)
        return hf_fail_memory(err);
    connection->config = config;
    connection->around = around;
    connection->appended.fd = connection->called.fd = -1;
    hf_relays_init(&connection->relays, false);
    hf_relays_init(&connection->tellings, true);
    pthread_mutex_init(&connection->status_lock, NULL);

    const enum hf_status status = assemble(connection, err);
    if (status != HF_OK) {
        hf_connection_free(connection);
        return hf_fail(err, status, "connection %s: %s", config->name, err->text);
    }
    *out = connection;
    return HF_OK;
}

enum hf_status hf_connection_start(struct hf_connection *connection, struct hf_error *err)
{
    struct hf_buffer pause = {0};

    if (connection->running)
        return HF_OK;
    hf_journal_get_note(connection->around->journal, HF_PAUSE_NOTE, connection->config->name,
                        &pause);
    hf_connection_pause(connection, pause.size > 0);
    hf_buffer_free(&pause);

    const enum hf_status status =
        hf_thread_start(&connection->thread, "hf-connection", run, connection, err);
    connection->running = status == HF_OK;
    return status;
}

void hf_connection_free(struct hf_connection *connection)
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
    hf_relays_fini(&connection->relays);
    hf_relays_fini(&connection->tellings);
    pthread_mutex_destroy(&connection->status_lock);
    free(connection);
}

const struct hf_connection_config *hf_connection_config(const struct hf_connection *connection)
{
    return connection->config;
}

void hf_connection_count_arrival(struct hf_connection *connection)
{
    connection->lanes.arrivals++;
}

static bool post(struct hf_connection *connection, struct hf_relays *relays,
                 const struct hf_message *message)
{
    const bool posted = hf_relays_post(relays, message, connection->up);

    if (posted)
        hf_bell_ring(&connection->called);
    return posted;
}

bool hf_connection_relay(struct hf_connection *connection, const struct hf_message *message)
{
    return post(connection, &connection->relays, message);
}

void hf_connection_tell(struct hf_connection *connection, const struct hf_message *message)
{
    post(connection, &connection->tellings, message);
}

bool hf_connection_is_up(const struct hf_connection *connection)
{
    return connection->up;
}

void hf_connection_pause(struct hf_connection *connection, bool paused)
{
    if (atomic_exchange(&connection->paused, paused) == paused)
        return;
    hf_log(&connection->around->host->log, HF_LOG_NOTICE, "connection %s is %s",
           connection->config->name, paused ? "paused" : "resumed");
    hf_bell_ring(&connection->called);
}

void hf_connection_report(struct hf_connection *connection, struct hf_connection_report *report)
{
    pthread_mutex_lock(&connection->status_lock);
    report->forward = connection->status;
    report->remarks = connection->remarks;
    pthread_mutex_unlock(&connection->status_lock);
    report->forward.paused = connection->paused; /* At once, before the thread has woken. */
    report->relayed = connection->relays.sent;
    report->not_relayed = connection->relays.unsent;
    report->received = connection->received;
}
