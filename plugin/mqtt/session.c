#include "session.h"

#include <stdlib.h>
#include <string.h>

#include "handshake.h"
#include "publish.h"
#include "reason.h"

/* Room for a reply with the longest of reason strings, and user properties beside it. */
#define MAX_REPLY_SIZE ((size_t)256 * 1024)

bool hf_mqtt_session_init(struct hf_mqtt_session *session, const struct hf_mqtt_options *options,
                          const struct hf_mqtt_events *events)
{
    session->options = *options;
    session->events = *events;
    session->shuns_retain = options->no_retain;
    session->requests = calloc(1 + options->subscription_count, sizeof *session->requests);
    return session->requests != NULL;
}

void hf_mqtt_session_close(struct hf_mqtt_session *session)
{
    struct hf_mqtt_link *link = &session->link;

    hf_buffer_free(&link->in);
    hf_buffer_free(&link->out);
    hf_buffer_free(&link->leaving);
    hf_buffer_free(&link->unproven);
    hf_mqtt_aliases_clear(&link->aliases);
    hf_mqtt_inbound_free(&link->inbound);
    memset(link, 0, sizeof *link);
}

void hf_mqtt_session_fini(struct hf_mqtt_session *session)
{
    hf_mqtt_session_close(session);
    free(session->assigned_clientid);
    free(session->requests);
}

void hf_mqtt_session_open(struct hf_mqtt_session *session, int64_t now_ms)
{
    const struct hf_mqtt_edge_node *node = &session->options.edge_node;

    if (session->link.state != HF_MQTT_REDIAL)
        hf_mqtt_handshake_begin(session);
    hf_mqtt_session_close(session);
    session->link.state = HF_MQTT_CONNECTING;
    session->link.keepalive.waiting_ms = now_ms;
    if (hf_mqtt_is_edge_node(session))
        session->offer.will = (struct hf_message){
            .topic = node->will_topic, .payload = node->next_will(node->context), .qos = 1};
    hf_mqtt_put_connect(&session->link.out, &session->offer);
}

void hf_mqtt_session_goodbye(struct hf_mqtt_session *session)
{
    hf_mqtt_publish_own(session, &session->offer.will, 0);
    if (hf_mqtt_is_edge_node(session) && session->offer.protocol == HF_PROTOCOL_V5)
        hf_mqtt_put_disconnect_with_will(&session->link.out);
    else
        hf_mqtt_put_empty(&session->link.out, HF_MQTT_DISCONNECT);
}

static void on_disconnect(struct hf_mqtt_session *session, const struct hf_mqtt_reply *reply)
{
    struct hf_mqtt_link *link = &session->link;
    const uint8_t code = reply->code;
    const bool was_up = link->state == HF_MQTT_UP;

    hf_mqtt_explain(&link->cause, "the server ended the connection", reply);
    link->state = HF_MQTT_FAILED;
    if (!was_up)
        return;
    session->shuns_retain |= code == HF_MQTT_NO_RETAIN;
    session->shuns_qos2 |= code == HF_MQTT_BAD_QOS;
    session->shuns_aliases |= code == HF_MQTT_BAD_ALIAS;
    link->blame = hf_mqtt_blame(code);
    if (code == HF_MQTT_TIMED_OUT)
        hf_mqtt_keepalive_dropped(session);
    else if (link->blame != HF_BLAME_NONE || code == HF_MQTT_BAD_PATTERN ||
             code == HF_MQTT_NO_SHARING || code == HF_MQTT_NO_WILDCARDS)
        hf_mqtt_opening_dropped(session);
}

static void on_pingresp(struct hf_mqtt_session *session)
{
    struct hf_mqtt_link *link = &session->link;
    const uint64_t offset = hf_mqtt_keepalive_answered(session);

    if (offset == 0)
        return;
    hf_mqtt_publish_proven(session, offset);
    hf_mqtt_opening_proven(session, offset);
    /* The first PINGRESP may merely have overtaken them. */
    if (hf_mqtt_qos2_is_clearing(&session->qos2) && ++link->pings_while_clearing > 1) {
        session->shuns_qos2 = true;
        hf_mqtt_fail(link, HF_BLAME_NONE,
                     "the server does not answer QoS 2, so QoS 1 will be used");
    }
}

static void fail_garbled(struct hf_mqtt_session *session, unsigned type)
{
    struct hf_mqtt_link *link = &session->link;

    if (link->state == HF_MQTT_UP)
        hf_mqtt_fail(link, HF_BLAME_NONE,
                     "the server sent a malformed or unexpected packet, of type %u", type);
    else
        hf_mqtt_fail(link, HF_BLAME_NONE,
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
    return (type >= HF_MQTT_PUBLISH && type <= HF_MQTT_PUBCOMP) || type == HF_MQTT_SUBACK ||
           type == HF_MQTT_UNSUBACK || type == HF_MQTT_PINGRESP || type == HF_MQTT_DISCONNECT;
}

/* Returns false if the packet is malformed. */
static bool on_packet(struct hf_mqtt_session *session, const struct hf_mqtt_header *header,
                      struct hf_bytes body)
{
    const unsigned type = header->type;
    struct hf_mqtt_reply reply;

    if (type == HF_MQTT_PUBLISH)
        return hf_mqtt_inbound_publish(session, header->flags, body);
    if (type == HF_MQTT_PINGRESP)
        on_pingresp(session);
    else if (!hf_mqtt_read_reply(session->offer.protocol, type, body, &reply))
        return false;
    else if (type == HF_MQTT_CONNACK)
        hf_mqtt_handshake_answered(session, &reply);
    else if (type == HF_MQTT_DISCONNECT)
        on_disconnect(session, &reply);
    else if (type == HF_MQTT_PUBREL)
        hf_mqtt_inbound_release(session, reply.id);
    else if (type == HF_MQTT_SUBACK || type == HF_MQTT_UNSUBACK)
        hf_mqtt_opening_answered(session, type, &reply);
    else
        hf_mqtt_publish_answered(session, type, &reply);
    return true;
}

/* Returns how many bytes it used, or 0 if it needs more. */
static size_t take_packet(struct hf_mqtt_session *session, struct hf_bytes bytes)
{
    struct hf_mqtt_header header;

    if (!hf_mqtt_read_header(bytes, &header) ||
        (header.size > 0 && !is_expected(&session->link, &header))) {
        fail_garbled(session, header.type);
        return 0;
    }
    const size_t size = header.size + header.body_size;
    if (header.size == 0 || size > bytes.size)
        return 0;
    if (!on_packet(session, &header, (struct hf_bytes){bytes.data + header.size, header.body_size}))
        fail_garbled(session, header.type);
    return size;
}

void hf_mqtt_session_receive(struct hf_mqtt_session *session, struct hf_bytes bytes, int64_t now_ms)
{
    struct hf_mqtt_link *link = &session->link;
    size_t used = 0;

    session->now_ms = now_ms;
    hf_buffer_put_bytes(&link->in, bytes);
    while (hf_mqtt_session_is_live(session) && used < link->in.size &&
           !hf_mqtt_inbound_is_sated(&link->inbound)) {
        const size_t size =
            take_packet(session, (struct hf_bytes){link->in.data + used, link->in.size - used});
        if (size == 0)
            break;
        used += size;
    }
    hf_buffer_consume(&link->in, used);
    if (link->in.size == 0 && !link->in.failed)
        hf_buffer_clear(&link->in); /* Gives back what a large message took. */
    if (link->state == HF_MQTT_UP && (bytes.size > 0 || used > 0))
        link->keepalive.heard_ms = link->keepalive.waiting_ms = now_ms;
}

void hf_mqtt_session_lost(struct hf_mqtt_session *session, bool by_server, const char *cause,
                          int64_t now_ms)
{
    struct hf_mqtt_link *link = &session->link;

    session->now_ms = now_ms;
    if (!by_server) {
        hf_mqtt_fail(link, HF_BLAME_NONE, "%s", cause);
    } else if (link->state == HF_MQTT_CONNECTING) {
        hf_mqtt_handshake_dropped(session, cause);
    } else {
        hf_mqtt_fail(link, HF_BLAME_MAYBE, "%s", cause);
        if (!hf_mqtt_keepalive_dropped(session))
            hf_mqtt_opening_dropped(session);
    }
}

struct hf_bytes hf_mqtt_session_output(const struct hf_mqtt_session *session)
{
    const struct hf_mqtt_link *link = &session->link;

    /* After a failure the output may end in half a packet. */
    if (link->out.failed || link->out.size == 0 || link->inbound.unsecured)
        return (struct hf_bytes){0};
    return (struct hf_bytes){link->out.data + link->out_taken, link->out.size - link->out_taken};
}

void hf_mqtt_session_wrote(struct hf_mqtt_session *session, size_t size, int64_t now_ms)
{
    struct hf_mqtt_link *link = &session->link;

    link->written += size;
    link->keepalive.wrote_ms = now_ms;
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
    if (link->left < link->keepalive.ping_end)
        link->keepalive.waiting_ms = now_ms;
    if (link->written > link->left + behind) {
        link->left = link->written - behind;
        hf_mqtt_publish_left(link);
    }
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
    if (link->refused || is_out_of_memory(link))
        return 0;
    const int64_t keepalive = hf_mqtt_keepalive_deadline(session);
    const int64_t inbound = hf_mqtt_inbound_deadline(session);
    const int64_t opening = hf_mqtt_opening_deadline(&link->opening);
    return HF_MIN(keepalive, HF_MIN(inbound, opening));
}

void hf_mqtt_session_tick(struct hf_mqtt_session *session, int64_t now_ms)
{
    struct hf_mqtt_link *link = &session->link;

    if (!hf_mqtt_session_is_live(session))
        return;
    session->now_ms = now_ms;
    hf_mqtt_publish_report_refusal(session);
    hf_mqtt_opening_tick(session);
    hf_mqtt_keepalive_tick(session);
    hf_mqtt_inbound_tick(session);
    if (is_out_of_memory(link))
        hf_mqtt_fail(link, HF_BLAME_NONE, "out of memory");
}
