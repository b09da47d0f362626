#include "state.h"

#define MOST_READS_AT_ONCE 4096
#define LEAST_SWEEP_MS 500
#define MOST_SWEEP_MS INT64_C(60000) /* So that a clock that has been set is noticed. */
/* Dropping from between messages that stay leaves holes, each of which the journal must remember.
 * Past this many, the rest is dropped when its turn to be sent comes. */
#define MOST_HOLES 2048
/* Going under max_size by this part of it spares a full queue a trim at every message. */
#define SIZE_SLACK 64

void hf_shed_drop(struct hf_forward *forward, enum hf_lane lane, uint64_t position,
                  const struct hf_record *record, enum hf_fate fate)
{
    int64_t *dropped_ms = fate == HF_FATE_EXPIRED ? &forward->expired_ms : &forward->oversize_ms;

    forward->source.settle(forward->source.context, lane, position,
                           hf_message_size(&record->message), fate);
    if (*dropped_ms == 0 || forward->now.boot_ms - *dropped_ms > 10 * MOST_SWEEP_MS)
        hf_log_rationed(forward->log, &forward->drop_lines, forward->now.boot_ms, HF_LOG_WARNING,
                        "connection %s drops %s", forward->config->name,
                        fate == HF_FATE_EXPIRED ? "messages that have expired"
                                                : "its oldest messages, having reached max_size");
    *dropped_ms = forward->now.boot_ms;
}

static bool has_room_for_a_hole(struct hf_forward *forward, enum hf_lane lane,
                                struct hf_sweep *sweep)
{
    uint64_t first = 0;
    struct hf_record record;

    if (sweep->holes >= MOST_HOLES &&
        hf_read_any(forward, lane, &first, sweep->cursor, &record) == HF_ENOTFOUND)
        sweep->holes = 0;
    return sweep->holes < MOST_HOLES;
}

/* Looks at each record once, when it is as old as the line allows. Returns the wait for the next.
 */
static int64_t sweep_lane(struct hf_forward *forward, enum hf_lane lane, struct hf_sweep *sweep,
                          int64_t after_ms)
{
    const bool hopeful =
        forward->flying.count > 0 || (forward->primary.online && forward->primary.runs.size > 0);

    if (!has_room_for_a_hole(forward, lane, sweep))
        return MOST_SWEEP_MS;
    for (unsigned reads = 0; reads < MOST_READS_AT_ONCE && sweep->holes < MOST_HOLES; reads++) {
        struct hf_record record;

        if (hf_read_any(forward, lane, &sweep->cursor, UINT64_MAX, &record) != HF_OK)
            return HF_MAX(after_ms, LEAST_SWEEP_MS);
        const int64_t wait_ms = after_ms - hf_moment_age_ms(record.accepted, forward->now);
        /* What has been sent may yet be acknowledged. */
        if (wait_ms >= 0 || (hopeful && !hf_is_unsent(&forward->lanes[lane], sweep->cursor)))
            return HF_MAX(wait_ms + 1, LEAST_SWEEP_MS);

        const bool expired = hf_time_left_ms(forward, &record) < 0;
        if (expired) {
            hf_shed_drop(forward, lane, sweep->cursor, &record, HF_FATE_EXPIRED);
            sweep->holes += sweep->skipped;
        }
        sweep->skipped = !expired;
        sweep->cursor++;
    }
    return 0;
}

static void expire(struct hf_forward *forward)
{
    for (size_t i = 0; i < forward->config->expiry_count * HF_SENT_LANES; i++) {
        struct hf_sweep *sweep = &forward->sweeps[i];

        if (!hf_is_due(forward, sweep->due_ms))
            continue;
        const int64_t wait_ms = sweep_lane(forward, (enum hf_lane)(i % HF_SENT_LANES), sweep,
                                           forward->config->expiries[i / HF_SENT_LANES].after_ms);
        sweep->due_ms = forward->now.boot_ms + HF_MIN(wait_ms, MOST_SWEEP_MS);
        forward->wake_ms = HF_MIN(forward->wake_ms, sweep->due_ms);
    }
}

static void keep_to_size(struct hf_forward *forward)
{
    /* What the upstream has refused goes first, then the lowest priority. */
    static const enum hf_lane order[] = {HF_LANE_PARKED, HF_LANE_LOW, HF_LANE_NORMAL, HF_LANE_HIGH};
    const uint64_t most = forward->config->max_size;
    uint64_t bytes = forward->source.measure(forward->source.context).bytes;
    unsigned reads = 0;

    if (bytes <= most)
        return;
    for (size_t i = 0; i < HF_COUNT(order); i++) {
        struct hf_record record;

        for (uint64_t position = 0;
             bytes > most - most / SIZE_SLACK &&
             hf_read_any(forward, order[i], &position, UINT64_MAX, &record) == HF_OK;
             position++) {
            if (++reads > MOST_READS_AT_ONCE) {
                forward->wake_ms = forward->now.boot_ms;
                return;
            }
            bytes -= HF_MIN(bytes, hf_message_size(&record.message));
            hf_shed_drop(forward, order[i], position, &record, HF_FATE_MAX_SIZE);
        }
    }
}

void hf_shed(struct hf_forward *forward)
{
    expire(forward);
    if (forward->config->max_size > 0)
        keep_to_size(forward);
}
