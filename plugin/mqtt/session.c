#include "session.h"

#include <stdlib.h>
#include <string.h>

#include "publish.h"
#include "reason.h"

/* Room for a reply with the longest of reason strings, and user properties beside it. */
#define MAX_REPLY_SIZE ((size_t)256 * 1024)
/* A silent link has to be noticed even where keepalives are turned off. */
#define FALLBACK_KEEPALIVE_S 60
#define MIN_PATIENCE_S 5
#define MAX_PATIENCE_S 60
#define MAX_BULKY_DOUBLINGS 5U

#define VERSION_HINT "if it lacks MQTT 5, set bridge_protocol_version mqttv311"

#define fail(link, whom, ...) \
    ((link)->blame = (whom), (link)->state = hf_fail(&(link)->cause, HF_MQTT_FAILED, __VA_ARGS__))

void hf_mqtt_session_init(struct hf_mqtt_session *session, const struct hf_mqtt_options *options,
                          const struct hf_mqtt_events *events)
{
    session->options = *options;
    session->events = *events;
}

void hf_mqtt_session_close(struct hf_mqtt_session *session)
{
    struct hf_mqtt_link *link = &session->link;

    hf_buffer_free(&link->in);
    hf_buffer_free(&link->out);
    hf_buffer_free(&link->leaving);
    hf_buffer_free(&link->unproven);
    hf_mqtt_aliases_clear(&link->aliases);
    memset(link, 0, sizeof *link);
}

void hf_mqtt_session_fini(struct hf_mqtt_session *session)
{
    hf_mqtt_session_close(session);
    free(session->assigned_clientid);
}

static uint16_t own_keepalive_s(const struct hf_mqtt_session *session)
{
    return session->options.keepalive_s > 0 ? session->options.keepalive_s : FALLBACK_KEEPALIVE_S;
}

int64_t hf_mqtt_session_patience_ms(const struct hf_mqtt_session *session)
{
    const int64_t seconds = HF_MAX(own_keepalive_s(session), MIN_PATIENCE_S);

    return 1000 * HF_MIN(seconds, MAX_PATIENCE_S);
}

void hf_mqtt_session_open(struct hf_mqtt_session *session, int64_t now_ms)
{
    if (session->link.state != HF_MQTT_REDIAL) {
        session->offer = session->options;
        if (session->offer.protocol == HF_PROTOCOL_AUTO)
            session->offer.protocol = HF_PROTOCOL_V5;
        if (session->assigned_clientid != NULL)
            session->offer.clientid = session->assigned_clientid;
    }
    hf_mqtt_session_close(session);
    session->link.state = HF_MQTT_CONNECTING;
    session->link.waiting_ms = now_ms;
    hf_mqtt_put_connect(&session->link.out, &session->offer);
}

void hf_mqtt_session_goodbye(struct hf_mqtt_session *session)
{
    hf_mqtt_publish_own(session, &session->options.will, 0);
    hf_mqtt_put_empty(&session->link.out, HF_MQTT_DISCONNECT);
}

/* Only an explicit refusal lowers the version: a link that merely breaks must never talk us into a
 * protocol whose acknowledgements mean less. */
static bool ask_for_less(struct hf_mqtt_session *session, uint8_t code)
{
    struct hf_mqtt_options *offer = &session->offer;

    if (code == HF_MQTT_BAD_VERSION && session->options.protocol == HF_PROTOCOL_AUTO &&
        offer->protocol == HF_PROTOCOL_V5)
        offer->protocol = HF_PROTOCOL_V311;
    else if (code == HF_MQTT_NO_RETAIN && offer->will.retain)
        offer->will.retain = false;
    else if (code == HF_MQTT_BAD_QOS && offer->will.qos > 0)
        offer->will.qos = 0;
    else
        return false;
    return true;
}

static void on_connack(struct hf_mqtt_session *session, const struct hf_mqtt_reply *reply)
{
    struct hf_mqtt_link *link = &session->link;
    struct hf_mqtt_limits *limits = &link->limits;

    if (reply->code != 0) {
        hf_mqtt_explain(&link->cause, "the server refused the connection", reply);
        link->state = ask_for_less(session, reply->code) ? HF_MQTT_REDIAL : HF_MQTT_FAILED;
        return;
    }
    *limits = reply->limits;
    limits->max_inflight = HF_MIN(limits->max_inflight, HF_MQTT_QOS1_IDS);
    limits->retain &= !session->shuns_retain;
    if (session->shuns_qos2 && limits->max_qos == 2)
        limits->max_qos = 1;
    if (session->shuns_aliases)
        limits->max_alias = 0;
    if (limits->keepalive_s == 0 || limits->keepalive_s > own_keepalive_s(session))
        limits->keepalive_s = own_keepalive_s(session);
    if (reply->clientid.size > 0 && session->offer.clientid[0] == '\0') {
        free(session->assigned_clientid);
        session->assigned_clientid =
            strndup((const char *)reply->clientid.data, reply->clientid.size);
        session->offer.clientid = "";
    }

    /* MQTT 3.1 does not say whether it kept the session. */
    const bool resumed = limits->protocol == HF_PROTOCOL_V31 ? !session->options.clean_session
                                                             : reply->session_present;
    hf_mqtt_qos2_begin_link(&session->qos2, limits, resumed);
    link->state = HF_MQTT_UP;
    if (!session->skips_birth)
        link->birth_id =
            hf_mqtt_publish_own(session, &session->options.birth, session->options.birth.qos);
    session->skips_birth = false;
    session->events.up(session->events.context, limits);
}

/* The server has ended the link, and link.cause says how. Some do so after any refusal, and a birth
 * message that they forbid would then end every link before its first message. */
static void suspect_birth(struct hf_mqtt_session *session)
{
    struct hf_mqtt_link *link = &session->link;

    if (link->blame != HF_BLAME_MAYBE || (!link->birth_refused && link->birth_id == 0))
        return;
    session->skips_birth = link->birth_refused;
    fail(link, link->birth_refused ? HF_BLAME_NONE : HF_BLAME_MAYBE,
         "%s; it had not accepted %.*s, and if it forbids that topic, set notifications false",
         link->cause.text, HF_BYTES_ARG(session->options.birth.topic));
}

static void on_disconnect(struct hf_mqtt_session *session, const struct hf_mqtt_reply *reply)
{
    struct hf_mqtt_link *link = &session->link;

    if (link->state == HF_MQTT_UP) {
        session->shuns_retain |= reply->code == HF_MQTT_NO_RETAIN;
        session->shuns_qos2 |= reply->code == HF_MQTT_BAD_QOS;
        session->shuns_aliases |= reply->code == HF_MQTT_BAD_ALIAS;
        link->blame = hf_mqtt_blame(reply->code);
    }
    hf_mqtt_explain(&link->cause, "the server ended the connection", reply);
    link->state = HF_MQTT_FAILED;
    suspect_birth(session);
}

static void on_pingresp(struct hf_mqtt_session *session)
{
    struct hf_mqtt_link *link = &session->link;

    if (link->ping_end == 0 || link->ping_end > link->written)
        return;
    hf_mqtt_publish_proven(session, link->ping_end);
    link->ping_end = 0;
    /* The first PINGRESP may merely have overtaken them. */
    if (hf_mqtt_qos2_is_clearing(&session->qos2) && ++link->pings_while_clearing > 1) {
        session->shuns_qos2 = true;
        fail(link, HF_BLAME_NONE, "the server does not answer QoS 2, so QoS 1 will be used");
    }
}

static void fail_garbled(struct hf_mqtt_session *session, unsigned type)
{
    struct hf_mqtt_link *link = &session->link;

    if (link->state == HF_MQTT_UP)
        fail(link, HF_BLAME_NONE, "the server sent a malformed or unexpected packet, of type %u",
             type);
    else
        fail(link, HF_BLAME_NONE,
             "the server's answer is not %s; check the port, bridge_cafile and "
             "bridge_protocol_version",
             hf_mqtt_protocol_name(session->offer.protocol));
}

static bool is_expected(const struct hf_mqtt_link *link, const struct hf_mqtt_header *header)
{
    const unsigned type = header->type;

    if (type != HF_MQTT_PUBLISH && header->body_size > MAX_REPLY_SIZE)
        return false;
    if (link->state == HF_MQTT_CONNECTING)
        return type == HF_MQTT_CONNACK || type == HF_MQTT_DISCONNECT;
    return (type >= HF_MQTT_PUBLISH && type <= HF_MQTT_PUBCOMP) || type == HF_MQTT_PINGRESP ||
           type == HF_MQTT_DISCONNECT;
}

static void on_packet(struct hf_mqtt_session *session, unsigned type, struct hf_bytes body)
{
    struct hf_mqtt_reply reply;

    if (type == HF_MQTT_PINGRESP)
        on_pingresp(session);
    else if (!hf_mqtt_read_reply(session->offer.protocol, type, body, &reply))
        fail_garbled(session, type);
    else if (type == HF_MQTT_CONNACK)
        on_connack(session, &reply);
    else if (type == HF_MQTT_DISCONNECT)
        on_disconnect(session, &reply);
    else
        hf_mqtt_publish_answered(session, type, &reply);
}

/* Returns how many bytes it used, or 0 if it needs more. */
static size_t take_packet(struct hf_mqtt_session *session, struct hf_bytes bytes)
{
    struct hf_mqtt_link *link = &session->link;
    struct hf_mqtt_header header;

    if (link->skipping == 0) {
        if (!hf_mqtt_read_header(bytes, &header) ||
            (header.size > 0 && !is_expected(link, &header))) {
            fail_garbled(session, header.type);
            return 0;
        }
        const size_t size = header.size + header.body_size;
        if (header.size == 0)
            return 0;
        if (header.type != HF_MQTT_PUBLISH && header.type != HF_MQTT_PUBREL) {
            if (size > bytes.size)
                return 0;
            on_packet(session, header.type,
                      (struct hf_bytes){bytes.data + header.size, header.body_size});
            return size;
        }
        /* A session taken over from another client may have subscriptions. Their messages go
         * unacknowledged, so the server keeps them. */
        link->skipping = size;
    }
    const size_t skipped = HF_MIN(link->skipping, bytes.size);
    link->skipping -= skipped;
    return skipped;
}

void hf_mqtt_session_receive(struct hf_mqtt_session *session, struct hf_bytes bytes, int64_t now_ms)
{
    struct hf_mqtt_link *link = &session->link;
    size_t used = 0;

    hf_buffer_put_bytes(&link->in, bytes);
    while (hf_mqtt_session_is_live(session) && used < link->in.size) {
        const size_t size =
            take_packet(session, (struct hf_bytes){link->in.data + used, link->in.size - used});
        if (size == 0)
            break;
        used += size;
    }
    hf_buffer_consume(&link->in, used);
    if (link->state == HF_MQTT_UP)
        link->heard_ms = link->waiting_ms = now_ms;
}

void hf_mqtt_session_lost(struct hf_mqtt_session *session, bool by_server, const char *cause)
{
    struct hf_mqtt_link *link = &session->link;

    if (!by_server)
        fail(link, HF_BLAME_NONE, "%s", cause);
    else if (link->state == HF_MQTT_CONNECTING)
        fail(link, HF_BLAME_NONE, "%s before answering; %s", cause,
             session->offer.protocol == HF_PROTOCOL_V5
                 ? "if it wants TLS, set bridge_cafile, and " VERSION_HINT
                 : "check bridge_cafile, bridge_protocol_version and notifications");
    else
        fail(link, HF_BLAME_MAYBE, "%s", cause);
    suspect_birth(session);
}

struct hf_bytes hf_mqtt_session_output(const struct hf_mqtt_session *session)
{
    const struct hf_mqtt_link *link = &session->link;

    /* After a failure the output may end in half a packet. */
    if (link->out.failed || link->out.size == 0)
        return (struct hf_bytes){0};
    return (struct hf_bytes){link->out.data + link->out_taken, link->out.size - link->out_taken};
}

void hf_mqtt_session_wrote(struct hf_mqtt_session *session, size_t size, int64_t now_ms)
{
    struct hf_mqtt_link *link = &session->link;

    link->written += size;
    link->wrote_ms = now_ms;
    link->out_taken += size;
    if (link->out_taken == link->out.size)
        hf_buffer_clear(&link->out);
    else if (link->out_taken >= link->out.size / 2)
        hf_buffer_consume(&link->out, link->out_taken);
    else
        return; /* Moving the rest after every write would take quadratic time. */
    link->out_taken = 0;
}

void hf_mqtt_session_progress(struct hf_mqtt_session *session, size_t behind, int64_t now_ms)
{
    struct hf_mqtt_link *link = &session->link;

    /* What leaves after the PINGREQ proves nothing: a proxy may be swallowing it. */
    if (link->left < link->ping_end)
        link->waiting_ms = now_ms;
    if (link->written > link->left + behind) {
        link->left = link->written - behind;
        hf_mqtt_publish_left(link);
    }
}

static int64_t keepalive_ms(const struct hf_mqtt_link *link)
{
    return (int64_t)link->limits.keepalive_s * 1000;
}

/* A proxy can take in a large publish long before the server has it, and the PINGREQ waits behind
 * it unseen. Each timeout of that kind doubles the next wait, so the publish gets through. */
static bool ping_may_be_held_up(const struct hf_mqtt_link *link)
{
    return link->bulky && link->left >= link->ping_end;
}

static int64_t timer_deadline(const struct hf_mqtt_session *session)
{
    const struct hf_mqtt_link *link = &session->link;

    if (link->state == HF_MQTT_CONNECTING)
        return link->waiting_ms + hf_mqtt_session_patience_ms(session);
    if (link->ping_end != 0)
        return link->waiting_ms +
               (keepalive_ms(link) << (ping_may_be_held_up(link) ? session->bulky_doublings : 0));
    if (link->unproven.size > 0)
        return 0;
    return HF_MIN(link->heard_ms, link->wrote_ms) + keepalive_ms(link);
}

static bool is_out_of_memory(const struct hf_mqtt_link *link)
{
    return link->in.failed || link->out.failed || link->leaving.failed || link->unproven.failed;
}

int64_t hf_mqtt_session_deadline(const struct hf_mqtt_session *session)
{
    const struct hf_mqtt_link *link = &session->link;

    if (!hf_mqtt_session_is_live(session))
        return HF_NEVER;
    return link->refused || is_out_of_memory(link) ? 0 : timer_deadline(session);
}

static void on_timer(struct hf_mqtt_session *session, int64_t now_ms)
{
    struct hf_mqtt_link *link = &session->link;
    const long long waited_s = (now_ms - link->waiting_ms) / 1000;

    if (link->state == HF_MQTT_CONNECTING) {
        fail(link, HF_BLAME_NONE, "the server took the connection, but did not answer in %lld s",
             waited_s);
    } else if (link->ping_end == 0) {
        hf_mqtt_put_empty(&link->out, HF_MQTT_PINGREQ);
        link->ping_end = hf_mqtt_output_end(link);
        link->waiting_ms = now_ms;
    } else {
        if (ping_may_be_held_up(link) && session->bulky_doublings < MAX_BULKY_DOUBLINGS)
            session->bulky_doublings++;
        fail(link, HF_BLAME_NONE, "the link went silent: %s for %lld s",
             link->left < link->ping_end ? "nothing could be sent" : "a keepalive had no answer",
             waited_s);
    }
}

void hf_mqtt_session_tick(struct hf_mqtt_session *session, int64_t now_ms)
{
    struct hf_mqtt_link *link = &session->link;

    if (!hf_mqtt_session_is_live(session))
        return;
    hf_mqtt_publish_report_refusal(session);
    if (is_out_of_memory(link))
        fail(link, HF_BLAME_NONE, "out of memory");
    else if (now_ms >= timer_deadline(session))
        on_timer(session, now_ms);
}
