/* A server announces a host's death up to one and a half keepalives late, and acknowledges messages
 * meanwhile that nobody receives. So acknowledged messages linger, unsettled, for that long. If the
 * host turns out to have been away they are sent a second time, and then settled at once, so that a
 * flapping host neither multiplies them nor stops progress. */
#include <jansson.h>
#include <string.h>

#include "state.h"

#define GRAIN_MS 1000
#define RUNS_TO_LOOK_BACK 8
#define MOST_READS_AT_ONCE 8192
#define MOST_STATE_SIZE 4096

struct run {
    enum hf_lane lane;
    struct hf_range range;
    int64_t until_ms;
};

struct state {
    bool online;
    bool has_timestamp;
    double timestamp;
};

static struct run *runs_of(const struct hf_primary *primary, size_t *count)
{
    *count = primary->runs.size / sizeof(struct run);
    return (struct run *)(void *)primary->runs.data;
}

/* What finds no memory here stays in the journal, and is sent after the next start. */
static void redo(struct hf_forward *forward, enum hf_lane lane, struct hf_range range)
{
    hf_ranges_add(&forward->lanes[lane].redo, range, NULL);
}

static void redo_all(struct hf_forward *forward)
{
    size_t count;
    const struct run *runs = runs_of(&forward->primary, &count);

    for (size_t i = 0; i < count; i++)
        redo(forward, runs[i].lane, runs[i].range);
    hf_buffer_clear(&forward->primary.runs);
    forward->primary.gone_serial = forward->serial;
}

static void linger(struct hf_forward *forward, const struct hf_flight *flight)
{
    const int64_t keepalive_ms = forward->config->primary_host_keepalive_ms;
    const int64_t until_ms = forward->now.boot_ms + keepalive_ms * 3 / 2;
    /* An uplink listens closely for two keepalives after an answer, so a run ends within those. */
    const int64_t grain_ms = HF_MIN(GRAIN_MS, keepalive_ms / 2);
    size_t count;
    struct run *runs = runs_of(&forward->primary, &count);

    for (size_t back = 1; back <= HF_MIN(count, RUNS_TO_LOOK_BACK); back++) {
        struct run *run = &runs[count - back];
        if (run->lane == flight->lane && run->range.end == flight->position &&
            run->until_ms >= until_ms) {
            run->range.end++;
            return;
        }
    }
    const struct run run = {
        flight->lane, {flight->position, flight->position + 1}, until_ms + grain_ms};
    hf_buffer_put(&forward->primary.runs, &run, sizeof run);
}

void hf_primary_deliver(struct hf_forward *forward, const struct hf_flight *flight)
{
    const bool watched = forward->config->primary_host != NULL;

    /* Such a scout cannot linger, as it still counts as unsent. It goes again in its turn. */
    if (watched && flight->ahead)
        return;
    if (watched && (!forward->primary.online || flight->serial <= forward->primary.gone_serial)) {
        hf_newest_fall_behind(forward, flight);
        redo(forward, flight->lane, (struct hf_range){flight->position, flight->position + 1});
    } else if (watched && !flight->second) {
        linger(forward, flight);
    } else {
        forward->source.settle(forward->source.context, flight->lane, flight->position,
                               flight->size, HF_FATE_DELIVERED);
    }
}

/* False if there is more to do. */
static bool settle_run(struct hf_forward *forward, struct run *run, unsigned *reads)
{
    struct hf_record record;
    enum hf_status status;

    while ((status = hf_read_any(forward, run->lane, &run->range.begin, run->range.end, &record)) ==
           HF_OK) {
        forward->source.settle(forward->source.context, run->lane, run->range.begin++,
                               hf_message_size(&record.message), HF_FATE_DELIVERED);
        if (++*reads == MOST_READS_AT_ONCE) {
            forward->wake_ms = forward->now.boot_ms;
            return false;
        }
    }
    return status == HF_ENOTFOUND;
}

/* Time alone proves nothing: a link that has gone silent would not bring the bad news. */
void hf_primary_tend(struct hf_forward *forward)
{
    if (forward->uplink->host_missed)
        redo_all(forward);
    forward->uplink->host_missed = false;

    size_t count;
    struct run *runs = runs_of(&forward->primary, &count);
    size_t done = 0;
    unsigned reads = 0;

    if (!forward->primary.online)
        return;
    while (done < count && runs[done].until_ms <= forward->uplink->heard_ms &&
           settle_run(forward, &runs[done], &reads))
        done++;
    hf_buffer_consume(&forward->primary.runs, done * sizeof *runs);
}

void hf_primary_lose_touch(struct hf_primary *primary)
{
    primary->online = primary->unbroken = false;
}

static bool is_topic(struct hf_bytes topic, const char *prefix, const char *host)
{
    struct hf_scanner scanner = {.rest = topic};

    return hf_bytes_equal(hf_scan_bytes(&scanner, strlen(prefix)), hf_bytes_of(prefix)) &&
           hf_bytes_equal(scanner.rest, hf_bytes_of(host));
}

static bool parse_3_0(struct hf_bytes payload, struct state *state)
{
    json_t *object = payload.size <= MOST_STATE_SIZE
                         ? json_loadb((const char *)payload.data, payload.size, 0, NULL)
                         : NULL;
    int online = 0;
    const bool valid =
        json_unpack(object, "{sb sF}", "online", &online, "timestamp", &state->timestamp) == 0;

    json_decref(object);
    state->online = online != 0;
    state->has_timestamp = true;
    return valid;
}

static bool parse_2_2(struct hf_bytes payload, struct state *state)
{
    state->online = hf_bytes_equal(payload, hf_bytes_of("ONLINE"));
    return state->online || hf_bytes_equal(payload, hf_bytes_of("OFFLINE"));
}

static void follow(struct hf_forward *forward, const struct state *state)
{
    struct hf_primary *primary = &forward->primary;
    const bool comparable = state->has_timestamp && primary->has_timestamp;

    /* A link's first STATE always counts, or a host whose clock was put back would never again. */
    if (comparable && primary->unbroken && state->timestamp < primary->timestamp)
        return;
    /* A host that is online with a new timestamp has been away, though no will may have said so.
     * Without timestamps, there is no telling what happened while the link was down. */
    const bool stayed =
        state->online && (comparable ? state->timestamp == primary->timestamp : primary->unbroken);
    if (!stayed) {
        redo_all(forward);
        primary->visit++;
    }
    if (state->online != primary->online || !primary->unbroken)
        hf_log_rationed(forward->log, &forward->link_lines, forward->now.boot_ms, HF_LOG_NOTICE,
                        "connection %s: primary host %s is %s", forward->config->name,
                        forward->config->primary_host, state->online ? "online" : "offline");
    primary->online = state->online;
    primary->unbroken = true;
    if (state->has_timestamp) {
        primary->has_timestamp = true;
        primary->timestamp = state->timestamp;
    }
}

void hf_primary_hear(struct hf_forward *forward, const struct hf_message *message)
{
    const char *host = forward->config->primary_host;
    struct state state = {0};

    if (host == NULL)
        return;
    /* A host that speaks 3.0 may have left a stale STATE of 2.2 behind. */
    if (is_topic(message->topic, HF_STATE_3_0, host)
            ? parse_3_0(message->payload, &state)
            : is_topic(message->topic, HF_STATE_2_2, host) && parse_2_2(message->payload, &state) &&
                  !(message->retain && forward->primary.unbroken && forward->primary.has_timestamp))
        follow(forward, &state);
}
