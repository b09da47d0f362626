/* Each connection has a new client, so the library resends nothing by itself. */
#include "link.h"

#include <mqtt_protocol.h>
#include <poll.h>
#include <string.h>

#define ANSWER_MS 30000
#define TURN_MS 1000 /* The library's keepalive needs a turn this often. */

static void answer(struct hf_ncd_link *link, enum hf_ncd_answer answer, const char *reason)
{
    link->awaited_topic = NULL;
    link->answer_due_ms = HF_NEVER;
    link->on_answer(link->context, answer, reason);
}

static void on_connect(struct mosquitto *client, void *context, int code)
{
    struct hf_ncd_link *link = context;

    (void)client;
    link->farewell = code;
    link->connected = code == 0;
    if (!link->connected)
        return;
    link->connections++;
    link->answer_due_ms = HF_NEVER;
}

/* code is the reason in the broker's DISCONNECT, or one of the library's own, which are lower. */
static void on_disconnect(struct mosquitto *client, void *context, int code)
{
    struct hf_ncd_link *link = context;

    (void)client;
    if (link->connected && code >= MQTT_RC_UNSPECIFIED)
        link->farewell = code;
}

static void on_publish(struct mosquitto *client, void *context, int id, int code,
                       const mosquitto_property *properties)
{
    struct hf_ncd_link *link = context;

    (void)client;
    (void)properties;
    if (link->awaited_topic == NULL || id != link->awaited_id)
        return;
    if (code < MQTT_RC_UNSPECIFIED) {
        link->largest_accepted = HF_MAX(link->largest_accepted, link->awaited_size);
        answer(link, HF_NCD_ACCEPTED, NULL);
    } else {
        answer(link, code == MQTT_RC_PACKET_TOO_LARGE ? HF_NCD_TOO_LARGE : HF_NCD_REFUSED,
               mosquitto_reason_string(code));
    }
}

/* The library says only here why TLS failed. */
static void on_log(struct mosquitto *client, void *context, int level, const char *line)
{
    struct hf_ncd_link *link = context;

    (void)client;
    if (level == MOSQ_LOG_ERR && link->library_error.text[0] == '\0')
        hf_error_set(&link->library_error, " (%s)", line);
}

static void hang_up(struct hf_ncd_link *link)
{
    mosquitto_destroy(link->client);
    link->client = NULL;
    link->connected = false;
    if (link->awaited_topic != NULL)
        answer(link,
               link->farewell == MQTT_RC_PACKET_TOO_LARGE ? HF_NCD_TOO_LARGE : HF_NCD_UNANSWERED,
               NULL);
}

static struct hf_ncd_offer best_offer(const struct hf_ncd_broker *broker)
{
    return (struct hf_ncd_offer){broker->protocol != 0 ? broker->protocol : MQTT_PROTOCOL_V5, true};
}

/* Chooses what the next connection asks for, and returns whether that is less. */
static bool lower_offer(struct hf_ncd_link *link)
{
    const struct hf_ncd_broker *broker = &link->settings->broker;
    struct hf_ncd_offer *offer = &link->offer;

    if (link->farewell == MQTT_RC_UNSUPPORTED_PROTOCOL_VERSION && broker->protocol == 0 &&
        offer->protocol == MQTT_PROTOCOL_V5) {
        offer->protocol = MQTT_PROTOCOL_V311;
        return true;
    }
    if (link->farewell == MQTT_RC_RETAIN_NOT_SUPPORTED && offer->retain) {
        offer->retain = false;
        return true;
    }
    *offer = best_offer(broker);
    return false;
}

static void back_off(struct hf_ncd_link *link, const struct hf_error *err)
{
    hf_ncd_put_off(&link->retry);
    hf_ncd_trouble_report(&link->retry.trouble, err);
}

static void fail(struct hf_ncd_link *link, const char *cause)
{
    struct hf_error err;

    if (link->farewell != 0)
        cause = link->offer.protocol == MQTT_PROTOCOL_V5 ? mosquitto_reason_string(link->farewell)
                                                         : mosquitto_connack_string(link->farewell);
    hf_error_set(&err, "%s %s: %.*s%s", link->connected ? "lost" : "cannot connect to",
                 link->name.text, (int)strcspn(cause, "."), cause, link->library_error.text);
    if (link->awaited_topic != NULL)
        hf_error_set(&err, "%s while sending %s", err.text, link->awaited_topic);
    hang_up(link);
    if (!lower_offer(link))
        back_off(link, &err);
}

static void connect_to_broker(struct hf_ncd_link *link)
{
    const struct hf_ncd_broker *broker = &link->settings->broker;
    struct hf_error err;

    if (hf_ncd_client_new(link->settings, link->offer, link, &link->client, &err) != HF_OK) {
        back_off(link, &err);
        return;
    }
    mosquitto_connect_callback_set(link->client, on_connect);
    mosquitto_disconnect_callback_set(link->client, on_disconnect);
    mosquitto_publish_v5_callback_set(link->client, on_publish);
    mosquitto_log_callback_set(link->client, on_log);
    link->farewell = 0;
    link->library_error.text[0] = '\0';

    /* Only the blocking call goes on to a host's next address, as from ::1 to 127.0.0.1. */
    const bool local = broker->unix_path != NULL;
    const int code = mosquitto_connect(link->client, local ? broker->unix_path : broker->host,
                                       local ? 0 : (int)broker->port, (int)broker->keepalive_s);
    if (code != MOSQ_ERR_SUCCESS)
        fail(link, mosquitto_strerror(code));
    link->answer_due_ms = hf_clock_ms() + ANSWER_MS;
}

enum hf_status hf_ncd_link_init(struct hf_ncd_link *link, struct hf_error *err)
{
    const struct hf_ncd_broker *broker = &link->settings->broker;
    struct mosquitto *trial = NULL;

    link->offer = best_offer(broker);
    link->retry = HF_NCD_EAGER;
    if (broker->unix_path != NULL)
        hf_error_set(&link->name, "the broker at %s", broker->unix_path);
    else
        hf_error_set(&link->name, "the broker at %s:%u", broker->host, (unsigned)broker->port);
    mosquitto_lib_init();

    const enum hf_status status = hf_ncd_client_new(link->settings, link->offer, NULL, &trial, err);
    mosquitto_destroy(trial);
    return status;
}

void hf_ncd_link_fini(struct hf_ncd_link *link)
{
    hang_up(link);
    mosquitto_lib_cleanup();
}

int64_t hf_ncd_link_tend(struct hf_ncd_link *link)
{
    if (link->client == NULL && link->retry.due_ms <= hf_clock_ms())
        connect_to_broker(link);
    return link->client != NULL ? hf_clock_ms() + TURN_MS : link->retry.due_ms;
}

/* Newer libraries make a bare error of two answers: a 3.1.1 server's refusal of MQTT 5, and the
 * PUBACK "packet too large", which the standard lacks and Mosquitto sends past message_size_limit.
 */
static void interpret(struct hf_ncd_link *link, int code)
{
    if (link->offer.protocol != MQTT_PROTOCOL_V5)
        return;
    if (code == MOSQ_ERR_MALFORMED_PACKET && !link->connected)
        link->farewell = MQTT_RC_UNSUPPORTED_PROTOCOL_VERSION;
    if (code == MOSQ_ERR_PROTOCOL && link->awaited_topic != NULL &&
        link->awaited_size > link->largest_accepted)
        link->farewell = MQTT_RC_PACKET_TOO_LARGE;
}

void hf_ncd_link_exchange(struct hf_ncd_link *link, struct hf_bell *bell, int64_t deadline_ms)
{
    struct pollfd watches[] = {{.fd = bell->fd, .events = POLLIN}, {.fd = -1}};

    if (link->client != NULL) {
        watches[1].fd = mosquitto_socket(link->client);
        watches[1].events = mosquitto_want_write(link->client) ? POLLIN | POLLOUT : POLLIN;
    }
    poll(watches, HF_COUNT(watches), hf_poll_timeout(deadline_ms, hf_clock_ms()));
    if (watches[0].revents != 0)
        hf_bell_answer(bell);
    if (link->client == NULL)
        return;

    const short events = watches[1].revents;
    const int code = mosquitto_loop(link->client, 0, 1);
    if (link->awaited_topic != NULL && (events & POLLOUT)) /* A large one is still going out. */
        link->answer_due_ms = hf_clock_ms() + ANSWER_MS;
    interpret(link, code);
    if (code != MOSQ_ERR_SUCCESS)
        fail(link, mosquitto_strerror(code));
    else if (mosquitto_socket(link->client) < 0 || (!link->connected && (events & POLLHUP)))
        fail(link, mosquitto_strerror(MOSQ_ERR_CONN_LOST));
    else if (hf_clock_ms() >= link->answer_due_ms)
        fail(link, "it does not answer");
}

/* Under MQTT 5 a broker says so. */
bool hf_ncd_link_suspects_size(const struct hf_ncd_link *link)
{
    return link->offer.protocol != MQTT_PROTOCOL_V5 && link->awaited_size > link->largest_accepted;
}

void hf_ncd_link_publish(struct hf_ncd_link *link, const char *topic, struct hf_bytes payload,
                         bool retain)
{
    const int code = mosquitto_publish(link->client, &link->awaited_id, topic, (int)payload.size,
                                       payload.data, 1, retain && link->offer.retain);

    link->awaited_topic = topic;
    link->awaited_size = payload.size;
    link->answer_due_ms = hf_clock_ms() + ANSWER_MS;
    if (code == MOSQ_ERR_OVERSIZE_PACKET)
        answer(link, HF_NCD_TOO_LARGE, NULL);
    else if (code != MOSQ_ERR_SUCCESS)
        fail(link, mosquitto_strerror(code));
}

void hf_ncd_link_leave(struct hf_ncd_link *link)
{
    mosquitto_disconnect(link->client);
}

void hf_ncd_link_approve(struct hf_ncd_link *link)
{
    if (hf_ncd_recover(&link->retry) || !link->announced)
        hf_ncd_note("publishing to %s", link->name.text);
    link->announced = true;
}
