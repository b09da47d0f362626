/* The journal, in memory. It checks that each settlement has its reason. */
#include <inttypes.h>
#include <string.h>

#include "support/sim_parts.h"

#define TOPIC_SIZE 2
#define USUAL_SIZE 300

struct settlement {
    enum hf_lane lane;
    uint64_t position;
};

static const char topics[] = "t0t1t2t3t4t5t6t7";
static uint8_t payload[1 << 20];

struct hf_sim_message *hf_sim_message(const struct hf_sim *sim, uint64_t number)
{
    hf_sim_check(sim, number < sim->journal.accepted, "no message %" PRIu64, number);
    return (struct hf_sim_message *)(void *)sim->messages.data + number;
}

struct hf_sim_entry *hf_sim_entry(const struct hf_sim *sim, enum hf_lane lane, uint64_t position)
{
    return (struct hf_sim_entry *)(void *)sim->journal.lanes[lane].entries.data + position;
}

enum hf_lane hf_sim_lane_of(struct hf_sim_kind kind)
{
    if (kind.high)
        return HF_LANE_HIGH;
    return kind.low ? HF_LANE_LOW : HF_LANE_NORMAL;
}

static uint64_t tail(void *context, enum hf_lane lane)
{
    const struct hf_sim *sim = context;

    return sim->journal.lanes[lane].entries.size / sizeof(struct hf_sim_entry);
}

static void append(struct hf_sim *sim, enum hf_lane lane, uint32_t number)
{
    const struct hf_sim_entry entry = {number, HF_SIM_QUEUED};

    hf_buffer_put(&sim->journal.lanes[lane].entries, &entry, sizeof entry);
}

uint32_t hf_sim_publish(struct hf_sim *sim, uint32_t count, struct hf_sim_kind kind)
{
    struct hf_sim_journal *journal = &sim->journal;
    const uint32_t first = (uint32_t)journal->accepted;

    kind.size = kind.size > 0 ? kind.size : USUAL_SIZE;
    hf_sim_check(sim, kind.size <= sizeof payload, "too large to simulate");
    for (uint32_t number = first; number < first + count; number++) {
        const struct hf_sim_message message = {
            .kind = kind,
            .accepted = hf_sim_moment(sim),
            .born_ms = sim->now_ms,
            .clock_error_ms = sim->clock_error_ms,
            .position = (uint32_t)tail(sim, hf_sim_lane_of(kind)),
            .fate = HF_SIM_QUEUED,
        };
        hf_buffer_put(&sim->messages, &message, sizeof message);
        append(sim, hf_sim_lane_of(kind), number);
    }
    journal->accepted += count;
    journal->queued += count;
    journal->bytes += (uint64_t)count * (kind.size + TOPIC_SIZE);
    journal->arrivals += kind.imported ? 0 : count;
    hf_sim_trace(sim, "publish %" PRIu32 " from %" PRIu32 ", topic %d, lane %d, poison %d", count,
                 first, kind.topic, (int)hf_sim_lane_of(kind), (int)kind.poison);
    if (sim->forward != NULL && hf_forward_wants_records(sim->forward))
        sim->wake_ms = sim->now_ms;
    return first;
}

static uint64_t first_queued(struct hf_sim *sim, enum hf_lane lane, uint64_t position)
{
    uint64_t *floor = &sim->journal.lanes[lane].floor;
    const bool from_floor = position <= *floor;

    position = HF_MAX(position, *floor);
    while (position < tail(sim, lane) && hf_sim_entry(sim, lane, position)->fate != HF_SIM_QUEUED)
        position++;
    if (from_floor)
        *floor = position;
    return position;
}

static enum hf_status read_record(void *context, enum hf_lane lane, uint64_t *position,
                                  struct hf_record *record, struct hf_error *err)
{
    struct hf_sim *sim = context;
    const uint64_t found = first_queued(sim, lane, *position);

    if (found >= tail(sim, lane))
        return HF_ENOTFOUND;
    if (sim->journal.unreadable)
        return hf_fail(err, HF_EIO, "cannot read the journal");

    const uint32_t number = hf_sim_entry(sim, lane, found)->number;
    const struct hf_sim_message *message = hf_sim_message(sim, number);
    *position = found;
    *record = (struct hf_record){
        .message = {.topic = {(const uint8_t *)&topics[(size_t)message->kind.topic * TOPIC_SIZE],
                              TOPIC_SIZE},
                    .payload = {payload, message->kind.size},
                    .qos = 1,
                    .retain = message->kind.retain},
        .id = {1, number},
        .accepted = message->accepted,
        .send_qos = 1,
    };
    return HF_OK;
}

static int64_t lifetime_ms(void *context, struct hf_bytes topic)
{
    const struct hf_connection_config *config = &((const struct hf_sim *)context)->config;

    for (size_t i = 0; i < config->expiry_count; i++) {
        if (hf_bytes_equal(topic, hf_bytes_of(config->expiries[i].pattern)))
            return config->expiries[i].after_ms;
    }
    return HF_NEVER;
}

/* Across boots there is only the wall clock to go by, so one that is set wrongly may mislead. */
static bool has_expired(struct hf_sim *sim, const struct hf_sim_message *message)
{
    const char *topic = &topics[(size_t)message->kind.topic * TOPIC_SIZE];
    int64_t age_ms = sim->now_ms - message->born_ms;

    if (message->accepted.boot_id != sim->boot_id &&
        message->clock_error_ms != HF_SIM_UNSET_CLOCK && sim->clock_error_ms != HF_SIM_UNSET_CLOCK)
        age_ms += HF_MAX(sim->clock_error_ms - message->clock_error_ms, 0);
    return age_ms > lifetime_ms(sim, (struct hf_bytes){(const uint8_t *)topic, TOPIC_SIZE});
}

static bool deserves(struct hf_sim *sim, const struct hf_sim_message *message, enum hf_fate fate)
{
    switch (fate) {
    case HF_FATE_DELIVERED:
        /* A primary host that missed it is given one more chance. */
        return message->arrivals > (sim->config.primary_host != NULL && !message->host_has_it);
    case HF_FATE_EXPIRED:
        return has_expired(sim, message);
    case HF_FATE_MAX_SIZE:
        return sim->config.max_size > 0 && sim->journal.bytes > sim->config.max_size * 9 / 10;
    default:
        return fate == HF_FATE_PURGED;
    }
}

static void begin_change(struct hf_sim *sim)
{
    if (sim->journal.unsaved.size == 0)
        sim->journal.unsaved_ms = sim->now_ms;
}

static void settle(void *context, enum hf_lane lane, uint64_t position, size_t size,
                   enum hf_fate fate)
{
    struct hf_sim *sim = context;
    struct hf_sim_journal *journal = &sim->journal;

    hf_sim_check(sim, position < tail(sim, lane), "settled past the tail");

    struct hf_sim_entry *entry = hf_sim_entry(sim, lane, position);
    struct hf_sim_message *message = hf_sim_message(sim, entry->number);
    if (entry->fate != HF_SIM_QUEUED)
        return;
    hf_sim_trace(sim, "settle %" PRIu32 " as %d", entry->number, (int)fate);
    hf_sim_check(sim, deserves(sim, message, fate), "message %" PRIu32 " is lost to fate %d",
                 entry->number, (int)fate);
    hf_sim_check(sim, size == message->kind.size + TOPIC_SIZE, "settled with the wrong size");
    begin_change(sim);
    hf_buffer_put(&journal->unsaved, &(struct settlement){lane, position},
                  sizeof(struct settlement));
    entry->fate = message->fate = (uint8_t)fate;
    --*(lane == HF_LANE_PARKED ? &journal->parked : &journal->queued);
    journal->by_fate[fate]++;
    journal->bytes -= size;
}

void hf_sim_purge(struct hf_sim *sim, enum hf_lane lane, uint64_t count)
{
    for (uint64_t at; count > 0 && (at = first_queued(sim, lane, 0)) < tail(sim, lane); count--)
        settle(sim, lane, at,
               hf_sim_message(sim, hf_sim_entry(sim, lane, at)->number)->kind.size + TOPIC_SIZE,
               HF_FATE_PURGED);
}

static bool park(void *context, enum hf_lane lane, uint64_t position,
                 const struct hf_record *record)
{
    struct hf_sim *sim = context;
    struct hf_sim_entry *entry = hf_sim_entry(sim, lane, position);

    if (sim->journal.full)
        return false;
    hf_sim_check(sim, entry->fate == HF_SIM_QUEUED && entry->number == record->id.serial,
                 "parked the wrong record");
    hf_sim_check(sim, record->reason.size > 0, "parked with no reason");
    hf_sim_trace(sim, "park %" PRIu32, entry->number);
    entry->fate = hf_sim_message(sim, entry->number)->fate = HF_FATE_TRANSFERRED;
    append(sim, HF_LANE_PARKED, entry->number);
    sim->journal.queued--;
    sim->journal.parked++;
    sim->journal.last_parked = hf_describe_parked(record);
    return true;
}

static void copy(struct hf_buffer *to, struct hf_bytes bytes)
{
    hf_buffer_clear(to);
    hf_buffer_put_bytes(to, bytes);
}

void hf_sim_save(struct hf_sim *sim)
{
    hf_buffer_clear(&sim->journal.unsaved);
    copy(&sim->journal.saved_note, hf_buffer_bytes(&sim->journal.note));
    sim->journal.unsaved_ms = sim->now_ms;
}

void hf_sim_undo_unsaved(struct hf_sim *sim)
{
    struct hf_sim_journal *journal = &sim->journal;

    for (size_t at = 0; at < journal->unsaved.size; at += sizeof(struct settlement)) {
        struct settlement undone;
        memcpy(&undone, journal->unsaved.data + at, sizeof undone);

        struct hf_sim_entry *entry = hf_sim_entry(sim, undone.lane, undone.position);
        struct hf_sim_message *message = hf_sim_message(sim, entry->number);
        const bool parked = undone.lane == HF_LANE_PARKED;
        journal->by_fate[entry->fate]--;
        ++*(parked ? &journal->parked : &journal->queued);
        journal->bytes += message->kind.size + TOPIC_SIZE;
        entry->fate = HF_SIM_QUEUED;
        message->fate = parked ? HF_FATE_TRANSFERRED : HF_SIM_QUEUED;
        journal->lanes[undone.lane].floor =
            HF_MIN(journal->lanes[undone.lane].floor, undone.position);
    }
    hf_buffer_clear(&journal->unsaved);
    copy(&journal->note, hf_buffer_bytes(&journal->saved_note));
}

void hf_sim_check_counters(const struct hf_sim *sim)
{
    const struct hf_sim_journal *journal = &sim->journal;
    uint64_t sum = journal->queued + journal->parked;

    for (enum hf_fate fate = 0; fate < HF_FATE_COUNT; fate++)
        sum += journal->by_fate[fate];
    hf_sim_check(sim, sum == journal->accepted, "the counters do not add up");
    hf_sim_check(sim, journal->by_fate[HF_FATE_DELIVERED] <= sim->server.distinct,
                 "more are delivered than the server has");
    hf_sim_check(sim, hf_forward_status(sim->forward)->inflight == sim->link.inflight,
                 "the forwarder and the link differ on what is in flight");
}

static struct hf_backlog measure(void *context)
{
    const struct hf_sim *sim = context;

    return (struct hf_backlog){sim->journal.queued, sim->journal.bytes};
}

static uint64_t arrivals(void *context)
{
    return ((const struct hf_sim *)context)->journal.arrivals;
}

static void save(void *context, struct hf_bytes bytes)
{
    copy(&((struct hf_sim *)context)->journal.note, bytes);
}

static void load(void *context, struct hf_buffer *bytes)
{
    copy(bytes, hf_buffer_bytes(&((const struct hf_sim *)context)->journal.note));
}

static void offer_relays(void *context)
{
    struct hf_sim *sim = context;
    const struct hf_message message = {.topic = hf_bytes_of("relay"), .payload = {payload, 20}};

    while (sim->relays_waiting > 0 && hf_forward_relay(sim->forward, &message, false) != HF_EBUSY)
        sim->relays_waiting--;
}

static bool inbound(void *context, const struct hf_message *message)
{
    (void)context;
    (void)message;
    return true;
}

struct hf_forward_source hf_sim_source(struct hf_sim *sim)
{
    return (struct hf_forward_source){
        .read = read_record,
        .tail = tail,
        .settle = settle,
        .park = park,
        .measure = measure,
        .arrivals = arrivals,
        .lifetime_ms = lifetime_ms,
        .save = save,
        .load = load,
        .offer_relays = offer_relays,
        .inbound = inbound,
        .context = sim,
    };
}
