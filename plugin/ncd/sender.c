/* One message is unacknowledged at a time. With more, the broker could refuse one and accept the
 * next, out of order. A broker on the same machine still takes thousands a second.
 *
 * Each connection has a new client, so the library resends nothing by itself. */
#include "sender.h"

#include <mqtt_protocol.h>
#include <poll.h>
#include <stdlib.h>
#include <time.h>

#include "client.h"
#include "holdfast/thread.h"
#include "trouble.h"

#define SHORTEST_STATUS_MS 100
#define ANSWER_MS 30000
#define TURN_MS 1000 /* The library's keepalive needs a turn this often. */
#define GOODBYE_MS 1000
#define STOP_S 2

/* A pause that doubles for as long as something fails. */
struct retry {
    int64_t first_ms, longest_ms;
    int64_t due_ms;
    int64_t pause_ms;
    struct hf_error trouble;
};

/* Some brokers hang up on a topic that their ACL denies. So all else pauses for longer than the
 * link and the readings do, and cannot keep the readings from getting through. */
static const struct retry eager = {.first_ms = 100, .longest_ms = 2000};
static const struct retry patient = {.first_ms = 1000, .longest_ms = 60000};

struct hf_ncd_sender {
    const struct hf_ncd_settings *settings;
    struct hf_ncd_outbox *outbox;
    pthread_t thread;
    struct hf_bell bell;
    atomic_bool stopping;
    pthread_mutex_t lock; /* For report. */
    struct hf_ncd_report report;

    /* The rest is the thread's own. */
    struct hf_error name; /* Of the broker, for the log. */
    struct mosquitto *client;
    int protocol;
    bool connected;
    bool announced; /* The log knows that the broker works. */
    int connack;
    int64_t answer_due_ms;
    struct hf_error library_error;
    struct retry link;
    struct retry kinds[HF_NCD_KINDS];
    struct retry status_retry;
    struct retry *awaited; /* That of the message which is unacknowledged, or NULL. */
    int awaited_id;
    struct hf_ncd_letter *letter; /* That message, unless it is the status. */
    char *status;                 /* As last sent on this connection. */
    const char *status_modem;
    int64_t status_due_ms;
};

static void put_off(struct retry *retry)
{
    retry->pause_ms = HF_MIN(HF_MAX(retry->pause_ms * 2, retry->first_ms), retry->longest_ms);
    retry->due_ms = hf_clock_ms() + retry->pause_ms;
}

static void back_off(struct retry *retry, const struct hf_error *err)
{
    put_off(retry);
    if (hf_ncd_trouble_changes(&retry->trouble, err))
        hf_ncd_warn("%s; will keep trying", err->text);
}

static bool recover(struct retry *retry)
{
    retry->pause_ms = 0;
    return hf_ncd_trouble_ends(&retry->trouble);
}

/* A broker that lets us in only to hang up on each message does not work yet. */
static void announce(struct hf_ncd_sender *sender)
{
    if (recover(&sender->link) || !sender->announced)
        hf_ncd_note("publishing to %s", sender->name.text);
    sender->announced = true;
}

static const char *awaited_topic(const struct hf_ncd_sender *sender)
{
    return sender->letter != NULL ? sender->letter->topic : sender->settings->status_topic;
}

static void forget_status(struct hf_ncd_sender *sender)
{
    free(sender->status);
    sender->status = NULL;
    sender->status_modem = NULL;
}

static void settle(struct hf_ncd_sender *sender, enum hf_ncd_fate fate)
{
    if (sender->letter != NULL)
        hf_ncd_outbox_settle(sender->outbox, sender->letter, fate);
    else if (fate == HF_NCD_RETURNED)
        forget_status(sender);
    sender->awaited = NULL;
    sender->letter = NULL;
    sender->answer_due_ms = HF_NEVER;
}

/* No wait would help it, and it would hold up all behind it. */
static void drop_oversized(struct hf_ncd_sender *sender)
{
    hf_ncd_warn("dropped a message on %s: it is larger than %s takes", awaited_topic(sender),
                sender->name.text);
    settle(sender, HF_NCD_DROPPED);
}

static void on_connect(struct mosquitto *client, void *context, int code)
{
    struct hf_ncd_sender *sender = context;

    (void)client;
    sender->connack = code;
    sender->connected = code == 0;
    if (!sender->connected)
        return;
    sender->answer_due_ms = HF_NEVER;
    if (hf_ncd_outbox_tally(sender->outbox).queued == 0)
        announce(sender);
}

static void on_publish(struct mosquitto *client, void *context, int id, int code,
                       const mosquitto_property *properties)
{
    struct hf_ncd_sender *sender = context;
    struct hf_error err;

    (void)client;
    (void)properties;
    if (sender->awaited == NULL || id != sender->awaited_id)
        return;
    struct retry *retry = sender->awaited;
    if (sender->letter != NULL)
        announce(sender);
    if (code < MQTT_RC_UNSPECIFIED) {
        if (recover(retry))
            hf_ncd_note("%s has now accepted %s", sender->name.text, awaited_topic(sender));
        settle(sender, HF_NCD_PUBLISHED);
    } else if (code == MQTT_RC_PACKET_TOO_LARGE) {
        drop_oversized(sender);
    } else {
        hf_error_set(&err, "%s refuses %s: %s", sender->name.text, awaited_topic(sender),
                     mosquitto_reason_string(code));
        back_off(retry, &err);
        settle(sender, HF_NCD_RETURNED);
    }
}

/* The library says only here why TLS failed. */
static void on_log(struct mosquitto *client, void *context, int level, const char *line)
{
    struct hf_ncd_sender *sender = context;

    (void)client;
    if (level == MOSQ_LOG_ERR && sender->library_error.text[0] == '\0')
        hf_error_set(&sender->library_error, " (%s)", line);
}

static void disconnect(struct hf_ncd_sender *sender)
{
    settle(sender, HF_NCD_RETURNED);
    forget_status(sender);
    mosquitto_destroy(sender->client);
    sender->client = NULL;
    sender->connected = false;
}

static void fail(struct hf_ncd_sender *sender, const char *cause)
{
    const bool v5 = sender->protocol == MQTT_PROTOCOL_V5;
    const bool try_v311 = v5 && sender->settings->broker.protocol == 0 &&
                          sender->connack == MQTT_RC_UNSUPPORTED_PROTOCOL_VERSION;
    struct hf_error err;

    if (sender->connack != 0)
        cause = v5 ? mosquitto_reason_string(sender->connack)
                   : mosquitto_connack_string(sender->connack);
    hf_error_set(&err, "%s %s: %.*s%s", sender->connected ? "lost" : "cannot connect to",
                 sender->name.text, (int)strcspn(cause, "."), cause, sender->library_error.text);
    if (sender->awaited != NULL && sender->awaited != &sender->kinds[HF_NCD_READING]) {
        hf_error_set(&err, "%s while sending %s", err.text, awaited_topic(sender));
        put_off(sender->awaited);
    }
    disconnect(sender);
    if (sender->settings->broker.protocol == 0)
        sender->protocol = try_v311 ? MQTT_PROTOCOL_V311 : MQTT_PROTOCOL_V5;
    if (!try_v311)
        back_off(&sender->link, &err);
}

static void connect_to_broker(struct hf_ncd_sender *sender)
{
    const struct hf_ncd_broker *broker = &sender->settings->broker;
    struct hf_error err;

    if (hf_ncd_client_new(sender->settings, sender->protocol, sender, &sender->client, &err) !=
        HF_OK) {
        back_off(&sender->link, &err);
        return;
    }
    mosquitto_connect_callback_set(sender->client, on_connect);
    mosquitto_publish_v5_callback_set(sender->client, on_publish);
    mosquitto_log_callback_set(sender->client, on_log);
    sender->connack = 0;
    sender->library_error.text[0] = '\0';

    /* Only the blocking call goes on to a host's next address, as from ::1 to 127.0.0.1. */
    const bool local = broker->unix_path != NULL;
    const int code = mosquitto_connect(sender->client, local ? broker->unix_path : broker->host,
                                       local ? 0 : (int)broker->port, (int)broker->keepalive_s);
    if (code != MOSQ_ERR_SUCCESS)
        fail(sender, mosquitto_strerror(code));
    sender->answer_due_ms = hf_clock_ms() + ANSWER_MS;
}

static void publish(struct hf_ncd_sender *sender, struct retry *retry, struct hf_bytes payload)
{
    const int code = mosquitto_publish(sender->client, &sender->awaited_id, awaited_topic(sender),
                                       (int)payload.size, payload.data, 1, sender->letter == NULL);

    sender->awaited = retry;
    sender->answer_due_ms = hf_clock_ms() + ANSWER_MS;
    if (code == MOSQ_ERR_OVERSIZE_PACKET)
        drop_oversized(sender);
    else if (code != MOSQ_ERR_SUCCESS)
        fail(sender, mosquitto_strerror(code));
}

/* A change of state goes at once, counters at their interval. Returns when to call again. */
static int64_t send_status(struct hf_ncd_sender *sender, const char *state, int64_t now_ms)
{
    const struct hf_ncd_settings *settings = sender->settings;

    if (settings->status_topic[0] == '\0')
        return HF_NEVER;
    if (now_ms < sender->status_retry.due_ms)
        return sender->status_retry.due_ms;
    pthread_mutex_lock(&sender->lock);
    const struct hf_ncd_report report = sender->report;
    pthread_mutex_unlock(&sender->lock);
    if (report.modem == sender->status_modem && now_ms < sender->status_due_ms)
        return sender->status_due_ms;

    char *status =
        hf_ncd_format_status(state, settings->device, &report, hf_ncd_outbox_tally(sender->outbox));
    const bool news =
        status != NULL && (sender->status == NULL || strcmp(status, sender->status) != 0);
    free(sender->status);
    sender->status = status;
    sender->status_modem = report.modem;
    sender->status_due_ms = now_ms + HF_MAX(settings->status_interval_ms, SHORTEST_STATUS_MS);
    if (news)
        publish(sender, &sender->status_retry, hf_bytes_of(status));
    return sender->status_due_ms;
}

/* Returns when to call again. */
static int64_t send_letter(struct hf_ncd_sender *sender, int64_t now_ms)
{
    int64_t due_ms = HF_NEVER;
    unsigned held = 0;

    for (unsigned kind = 0; kind < HF_NCD_KINDS; kind++) {
        if (sender->kinds[kind].due_ms > now_ms) {
            held |= 1U << kind;
            due_ms = HF_MIN(due_ms, sender->kinds[kind].due_ms);
        }
    }
    const struct hf_ncd_letter *letter = sender->letter = hf_ncd_outbox_take(sender->outbox, held);
    if (letter == NULL)
        return due_ms;
    publish(sender, &sender->kinds[letter->kind], letter->payload);
    return sender->awaited != NULL ? HF_NEVER : now_ms;
}

static void wait_and_exchange(struct hf_ncd_sender *sender, int64_t deadline_ms)
{
    struct pollfd watches[] = {{.fd = sender->bell.fd, .events = POLLIN}, {.fd = -1}};

    if (sender->client != NULL) {
        watches[1].fd = mosquitto_socket(sender->client);
        watches[1].events = mosquitto_want_write(sender->client) ? POLLIN | POLLOUT : POLLIN;
    }
    poll(watches, HF_COUNT(watches), hf_poll_timeout(deadline_ms, hf_clock_ms()));
    if (watches[0].revents != 0)
        hf_bell_answer(&sender->bell);
    if (sender->client == NULL)
        return;

    const short events = watches[1].revents;
    const int code = mosquitto_loop(sender->client, 0, 1);
    if (sender->awaited != NULL && (events & POLLOUT)) /* A large one is still going out. */
        sender->answer_due_ms = hf_clock_ms() + ANSWER_MS;
    /* This is all that newer libraries make of a 3.1.1 server's refusal of MQTT 5. */
    if (code == MOSQ_ERR_MALFORMED_PACKET && !sender->connected &&
        sender->protocol == MQTT_PROTOCOL_V5)
        sender->connack = MQTT_RC_UNSUPPORTED_PROTOCOL_VERSION;
    if (code != MOSQ_ERR_SUCCESS)
        fail(sender, mosquitto_strerror(code));
    else if (mosquitto_socket(sender->client) < 0 || (!sender->connected && (events & POLLHUP)))
        fail(sender, mosquitto_strerror(MOSQ_ERR_CONN_LOST));
    else if (hf_clock_ms() >= sender->answer_due_ms)
        fail(sender, "it does not answer");
}

static bool may_send(const struct hf_ncd_sender *sender)
{
    return sender->connected && sender->awaited == NULL;
}

static void take_turn(struct hf_ncd_sender *sender)
{
    if (sender->client == NULL && sender->link.due_ms <= hf_clock_ms())
        connect_to_broker(sender);
    const int64_t now_ms = hf_clock_ms();
    const int64_t status_ms = may_send(sender) ? send_status(sender, "online", now_ms) : HF_NEVER;
    const int64_t letter_ms = may_send(sender) ? send_letter(sender, now_ms) : HF_NEVER;
    const int64_t link_ms = sender->client != NULL ? now_ms + TURN_MS : sender->link.due_ms;

    wait_and_exchange(sender, HF_MIN(HF_MIN(status_ms, letter_ms), link_ms));
}

static void await_answer(struct hf_ncd_sender *sender, int64_t deadline_ms)
{
    while (sender->awaited != NULL && hf_clock_ms() < deadline_ms)
        wait_and_exchange(sender, deadline_ms);
}

/* If the last status does not get through, hanging up has the broker publish the will. */
static void say_goodbye(struct hf_ncd_sender *sender)
{
    const int64_t deadline_ms = hf_clock_ms() + GOODBYE_MS;

    await_answer(sender, deadline_ms);
    forget_status(sender);
    if (may_send(sender))
        send_status(sender, "offline", hf_clock_ms());
    await_answer(sender, deadline_ms);
    if (may_send(sender) && (sender->status != NULL || sender->settings->status_topic[0] == '\0'))
        mosquitto_disconnect(sender->client);
}

static void *run(void *context)
{
    struct hf_ncd_sender *sender = context;

    while (!atomic_load(&sender->stopping))
        take_turn(sender);
    say_goodbye(sender);
    disconnect(sender);
    return NULL;
}

static void free_sender(struct hf_ncd_sender *sender)
{
    hf_bell_fini(&sender->bell);
    pthread_mutex_destroy(&sender->lock);
    free(sender);
    mosquitto_lib_cleanup();
}

enum hf_status hf_ncd_sender_start(const struct hf_ncd_settings *settings,
                                   struct hf_ncd_outbox *outbox, struct hf_ncd_sender **out,
                                   struct hf_error *err)
{
    const struct hf_ncd_broker *broker = &settings->broker;
    struct hf_ncd_sender *sender = malloc(sizeof *sender);
    struct mosquitto *trial = NULL;

    if (sender == NULL)
        return hf_fail_memory(err);
    *sender = (struct hf_ncd_sender){
        .settings = settings,
        .outbox = outbox,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .report.modem = "missing",
        .link = eager,
        .kinds = {[HF_NCD_READING] = eager, [HF_NCD_MODE] = patient, [HF_NCD_FOREIGN] = patient},
        .status_retry = patient,
        .protocol = broker->protocol != 0 ? broker->protocol : MQTT_PROTOCOL_V5,
    };
    if (broker->unix_path != NULL)
        hf_error_set(&sender->name, "the broker at %s", broker->unix_path);
    else
        hf_error_set(&sender->name, "the broker at %s:%u", broker->host, (unsigned)broker->port);
    mosquitto_lib_init();

    enum hf_status status = hf_bell_init(&sender->bell, err);
    if (status == HF_OK)
        status = hf_ncd_client_new(settings, sender->protocol, NULL, &trial, err);
    mosquitto_destroy(trial);
    if (status == HF_OK)
        status = hf_thread_start(&sender->thread, "ncd-sender", run, sender, err);
    if (status == HF_OK)
        *out = sender;
    else
        free_sender(sender);
    return status;
}

void hf_ncd_sender_update(struct hf_ncd_sender *sender, struct hf_ncd_report report)
{
    pthread_mutex_lock(&sender->lock);
    sender->report = report;
    pthread_mutex_unlock(&sender->lock);
    hf_bell_ring(&sender->bell);
}

bool hf_ncd_sender_stop(struct hf_ncd_sender *sender)
{
    struct timespec deadline;

    atomic_store(&sender->stopping, true);
    hf_bell_ring(&sender->bell);
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += STOP_S;
    if (pthread_timedjoin_np(sender->thread, NULL, &deadline) != 0)
        return false;
    free_sender(sender);
    return true;
}
