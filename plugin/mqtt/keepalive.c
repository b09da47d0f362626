#include "session.h"

/* A silent link has to be noticed even where keepalives are turned off. */
#define FALLBACK_KEEPALIVE_S 60
#define MIN_PATIENCE_S 5
#define MAX_PATIENCE_S 60
#define MAX_BULKY_DOUBLINGS 5U
#define KEEPALIVE_STRETCH 4U
#define VIGIL_INTERVAL_MS 5000

uint16_t hf_mqtt_own_keepalive_s(const struct hf_mqtt_options *options)
{
    return options->keepalive_s > 0 ? options->keepalive_s : FALLBACK_KEEPALIVE_S;
}

int64_t hf_mqtt_patience_ms(const struct hf_mqtt_options *options)
{
    const int64_t seconds = HF_MAX(hf_mqtt_own_keepalive_s(options), MIN_PATIENCE_S);

    return 1000 * HF_MIN(seconds, MAX_PATIENCE_S);
}

static int64_t interval_ms(const struct hf_mqtt_link *link)
{
    return (int64_t)link->limits.keepalive_s * 1000;
}

uint64_t hf_mqtt_keepalive_answered(struct hf_mqtt_session *session)
{
    struct hf_mqtt_keepalive *keepalive = &session->link.keepalive;
    const uint64_t offset = keepalive->ping_end;

    if (keepalive->spares_before > 0) {
        keepalive->spares_before--;
        return 0;
    }
    if (offset == 0 || offset > session->link.written)
        return 0;
    keepalive->ping_end = 0;
    keepalive->spares_before = keepalive->spares_after;
    keepalive->spares_after = 0;
    return offset;
}

/* Some servers count only whole packets as signs of life, and no ping can go inside a publish. */
bool hf_mqtt_keepalive_dropped(struct hf_mqtt_session *session)
{
    struct hf_mqtt_link *link = &session->link;
    const uint64_t offered_s = session->offer.keepalive_s;
    const uint64_t bandwidth = session->options.bandwidth;

    if (!link->bulky || offered_s == 0 || offered_s == UINT16_MAX ||
        session->now_ms - link->bulky_since_ms < (int64_t)offered_s * 1000)
        return false;
    const uint64_t crossing_s = bandwidth > 0 ? (uint64_t)link->bulky_size * 8 / bandwidth : 0;
    const uint64_t wanted_s = HF_MAX(offered_s * KEEPALIVE_STRETCH, crossing_s);
    session->long_keepalive_s = (uint16_t)HF_MIN(wanted_s, UINT16_MAX);
    hf_mqtt_fail(
        link, HF_BLAME_NONE,
        "%s while a large message was crossing; the next link asks for a keepalive of %u s",
        link->cause.text, (unsigned)session->long_keepalive_s);
    return true;
}

/* A proxy can take in a large publish long before the server has it, and the PINGREQ waits behind
 * it unseen. Each timeout of that kind doubles the next wait, so the publish gets through. */
static bool ping_may_be_held_up(const struct hf_mqtt_link *link)
{
    return link->bulky && link->left >= link->keepalive.ping_end;
}

/* When to stop waiting for the answer to CONNECT or PINGREQ. */
static int64_t timeout_ms(const struct hf_mqtt_session *session)
{
    const struct hf_mqtt_link *link = &session->link;

    if (link->state == HF_MQTT_CONNECTING)
        return link->keepalive.waiting_ms + hf_mqtt_patience_ms(&session->options);
    if (link->keepalive.ping_end == 0)
        return HF_NEVER;
    return link->keepalive.waiting_ms +
           (interval_ms(link) << (ping_may_be_held_up(link) ? session->bulky_doublings : 0));
}

static int64_t ping_due_ms(const struct hf_mqtt_session *session)
{
    const struct hf_mqtt_link *link = &session->link;
    const struct hf_mqtt_keepalive *keepalive = &link->keepalive;

    if (link->state == HF_MQTT_CONNECTING)
        return HF_NEVER;
    /* The answer can be stuck behind a large message that is coming down. */
    if (keepalive->ping_end != 0)
        return keepalive->heard_ms > keepalive->wrote_ms && link->out.size == 0
                   ? keepalive->wrote_ms + interval_ms(link)
                   : HF_NEVER;
    if (link->unproven.size > 0)
        return 0;

    int64_t due_ms = HF_MIN(keepalive->heard_ms, keepalive->wrote_ms) + interval_ms(link);
    if (keepalive->heard_ms < keepalive->vigil_end_ms) {
        const int64_t pause_ms = HF_MIN(VIGIL_INTERVAL_MS, session->options.vigil_ms / 4 + 1);
        due_ms = HF_MIN(due_ms, keepalive->heard_ms + pause_ms);
    }
    return link->opening.stepping ? HF_MIN(due_ms, link->opening.ping_ms) : due_ms;
}

int64_t hf_mqtt_keepalive_deadline(const struct hf_mqtt_session *session)
{
    const int64_t timeout = timeout_ms(session);
    const int64_t ping = ping_due_ms(session);

    return HF_MIN(timeout, ping);
}

static void ping(struct hf_mqtt_session *session)
{
    struct hf_mqtt_link *link = &session->link;

    hf_mqtt_put_empty(&link->out, HF_MQTT_PINGREQ);
    if (link->keepalive.ping_end != 0) {
        link->keepalive.spares_after++;
    } else {
        link->keepalive.ping_end = hf_mqtt_output_end(link);
        link->keepalive.waiting_ms = session->now_ms;
    }
}

static void time_out(struct hf_mqtt_session *session)
{
    struct hf_mqtt_link *link = &session->link;
    const long long waited_s = (session->now_ms - link->keepalive.waiting_ms) / 1000;

    if (link->state == HF_MQTT_CONNECTING) {
        hf_mqtt_fail(link, HF_BLAME_NONE,
                     "the server took the connection, but did not answer in %lld s", waited_s);
        return;
    }
    if (ping_may_be_held_up(link) && session->bulky_doublings < MAX_BULKY_DOUBLINGS)
        session->bulky_doublings++;
    hf_mqtt_fail(link, HF_BLAME_NONE, "the link went silent: %s for %lld s",
                 link->left < link->keepalive.ping_end ? "nothing could be sent"
                                                       : "a keepalive had no answer",
                 waited_s);
}

void hf_mqtt_keepalive_tick(struct hf_mqtt_session *session)
{
    if (session->now_ms >= timeout_ms(session))
        time_out(session);
    else if (session->now_ms >= ping_due_ms(session))
        ping(session);
}
