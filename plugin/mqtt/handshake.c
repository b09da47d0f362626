#include "handshake.h"

#include <stdlib.h>
#include <string.h>

#include "reason.h"

/* A refusal is enough to give the will up. A bare close may be chance, and has to happen twice. */
#define WILL_STRIKES 2U
/* Some servers turn MQTT 5 down by hanging up, as a bad link does too. So it takes this many turns
 * in a row of a hang-up under 5 and a welcome under 3.1.1, from a server never heard to speak 5. */
#define VERSION_PROOFS 4U

void hf_mqtt_handshake_begin(struct hf_mqtt_session *session)
{
    struct hf_mqtt_options *offer = &session->offer;

    *offer = session->options;
    if (offer->protocol == HF_PROTOCOL_AUTO)
        offer->protocol = HF_PROTOCOL_V5;
    if (session->assigned_clientid != NULL)
        offer->clientid = session->assigned_clientid;
    if (session->long_keepalive_s != 0)
        offer->keepalive_s = session->long_keepalive_s;
    session->strikes_at_stake = 0;
    session->version_on_trial = false;
}

static bool drop_bridge_flag(struct hf_mqtt_options *offer)
{
    if (!offer->bridge || offer->protocol == HF_PROTOCOL_V5)
        return false;
    offer->bridge = false;
    return true;
}

/* The birth message goes too, since nothing would ever take it back. */
static bool drop_will(struct hf_mqtt_session *session, unsigned strikes)
{
    if (session->offer.will.topic.size == 0 || hf_mqtt_is_edge_node(session))
        return false;
    session->offer.will = session->offer.birth = (struct hf_message){0};
    session->strikes_at_stake = strikes;
    return true;
}

/* A link that merely breaks must never talk us into a protocol whose acknowledgements mean less. */
static bool try_older_version(struct hf_mqtt_session *session)
{
    if (session->options.protocol != HF_PROTOCOL_AUTO ||
        session->offer.protocol != HF_PROTOCOL_V5 || (session->spoke_v5 && !session->moved))
        return false;
    if (session->moved && session->version_proofs >= VERSION_PROOFS)
        session->version_proofs = 0;
    /* What was dropped for MQTT 5 may not have been at fault. */
    if (session->version_proofs == 0)
        hf_mqtt_handshake_begin(session);
    session->offer.protocol = HF_PROTOCOL_V311;
    session->version_on_trial = true;
    return true;
}

/* Whether a welcome under 3.1.1 is not enough yet, so that MQTT 5 is to be offered again. */
static bool doubts_older_version(struct hf_mqtt_session *session)
{
    if (!session->version_on_trial || ++session->version_proofs >= VERSION_PROOFS)
        return false;
    session->offer.protocol = HF_PROTOCOL_V5;
    session->version_on_trial = false;
    return true;
}

static bool ask_for_less(struct hf_mqtt_session *session, uint8_t code)
{
    struct hf_mqtt_options *offer = &session->offer;

    if (code == HF_MQTT_BAD_VERSION && session->options.protocol == HF_PROTOCOL_AUTO &&
        offer->protocol == HF_PROTOCOL_V5)
        offer->protocol = HF_PROTOCOL_V311;
    else if (code == HF_MQTT_BAD_VERSION)
        return drop_bridge_flag(offer);
    else if (code == HF_MQTT_NO_RETAIN && offer->will.retain)
        offer->will.retain = false;
    else if (code == HF_MQTT_BAD_QOS && offer->will.qos > 0 && !hf_mqtt_is_edge_node(session))
        offer->will.qos = 0;
    else if (code == HF_MQTT_BAD_CLIENTID && offer->keepalive_s != session->options.keepalive_s)
        offer->keepalive_s = session->options.keepalive_s; /* Mosquitto's code for a long one. */
    else
        return hf_mqtt_blame(code) != HF_BLAME_NONE && drop_will(session, WILL_STRIKES);
    return true;
}

void hf_mqtt_handshake_dropped(struct hf_mqtt_session *session, const char *cause)
{
    hf_mqtt_fail(
        &session->link, HF_BLAME_NONE, "%s before answering; if it wants TLS, set bridge_cafile%s",
        cause,
        session->options.protocol == HF_PROTOCOL_AUTO ? "" : ", and check bridge_protocol_version");
    if ((session->version_proofs > 0 && try_older_version(session)) ||
        drop_bridge_flag(&session->offer) || drop_will(session, 1) || try_older_version(session))
        session->link.state = HF_MQTT_REDIAL;
    else
        session->version_proofs = 0;
}

static void set_limits(struct hf_mqtt_session *session, const struct hf_mqtt_limits *announced)
{
    struct hf_mqtt_limits *limits = &session->link.limits;
    const uint16_t keepalive_s = hf_mqtt_own_keepalive_s(&session->options);

    *limits = *announced;
    limits->max_inflight = HF_MIN(limits->max_inflight, HF_MQTT_QOS1_IDS);
    if (session->options.max_packet_size != 0)
        limits->max_packet_size = HF_MIN(limits->max_packet_size, session->options.max_packet_size);
    limits->retain &= !session->shuns_retain;
    limits->may_echo = limits->protocol != HF_PROTOCOL_V5 && !session->offer.bridge;
    if (session->shuns_qos2 && limits->max_qos == 2)
        limits->max_qos = 1;
    if (session->shuns_aliases)
        limits->max_alias = 0;
    if (limits->keepalive_s == 0 || limits->keepalive_s > keepalive_s)
        limits->keepalive_s = keepalive_s;
}

/* Another address may be another server, or the same session on another node of a cluster. Knowing
 * nothing, as at a start, is right for both: a message may come twice, but none is passed over. */
static void forget_server(struct hf_mqtt_session *session)
{
    memset(&session->qos2, 0, sizeof session->qos2);
    hf_mqtt_opening_moved(session);
}

void hf_mqtt_handshake_answered(struct hf_mqtt_session *session, const struct hf_mqtt_reply *reply)
{
    struct hf_mqtt_link *link = &session->link;

    if (reply->code != 0) {
        hf_mqtt_explain(&link->cause, "the server refused the connection", reply);
        link->state = ask_for_less(session, reply->code) ? HF_MQTT_REDIAL : HF_MQTT_FAILED;
        return;
    }
    if (doubts_older_version(session)) {
        link->state = HF_MQTT_REDIAL;
        return;
    }
    session->spoke_v5 =
        session->offer.protocol == HF_PROTOCOL_V5 || (session->spoke_v5 && !session->moved);
    session->version_proofs = session->version_on_trial ? VERSION_PROOFS : 0;
    set_limits(session, &reply->limits);
    if (reply->clientid.size > 0 && session->offer.clientid[0] == '\0') {
        free(session->assigned_clientid);
        session->assigned_clientid =
            strndup((const char *)reply->clientid.data, reply->clientid.size);
        session->offer.clientid = "";
    }
    session->will_strikes =
        session->strikes_at_stake > 0 ? session->will_strikes + session->strikes_at_stake : 0;
    if (session->will_strikes >= WILL_STRIKES)
        hf_mqtt_opening_give_up_birth(session, "the server accepts no connection with that will");

    /* MQTT 3.1 does not say whether it kept the session. */
    const bool resumed = link->limits.protocol == HF_PROTOCOL_V31 ? !session->options.clean_session
                                                                  : reply->session_present;
    if (session->moved)
        forget_server(session);
    if (session->moved || !resumed)
        memset(session->unreleased, 0, sizeof session->unreleased);
    session->moved = false;
    hf_mqtt_qos2_begin_link(&session->qos2, &link->limits, resumed);
    link->state = HF_MQTT_UP;
    hf_mqtt_opening_begin(session, resumed);
    session->events.up(session->events.context, &link->limits);
}
