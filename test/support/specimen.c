#include "support/specimen.h"

#include <unistd.h>

#include "journal/folder.h"
#include "journal/store.h"
#include "support/process.h"
#include "support/rig.h"
#include "support/scratch.h"
#include "support/suite.h"

#define BYTES(literal)                                  \
    {                                                   \
        (const uint8_t *)(literal), sizeof(literal) - 1 \
    }
#define GATE "storm"
#define FATES 8

static const char *const connections[] = {"compacted", "flushed", "logged"};

static const uint8_t zeroes[2 * MIB];
static const struct hf_bytes reason = BYTES("0x87: not authorized");
static const struct hf_bytes binary = BYTES("\0\x01\x7f\x80\xff");

static const struct hf_record shapes[] = {
    {.message = {BYTES("sensor_data/a"), BYTES("{\"temperature\":21.5}"), .qos = 1},
     .id = {UINT64_C(0x0123456789abcdef), 1},
     .accepted = {INT64_C(1798761600000), 86400000, 0x89abcdef},
     .send_qos = 1},
    /* Empty and retained, from before the clock was set. */
    {.message = {BYTES("t"), .qos = 0, .retain = true},
     .id = {1, 0},
     .accepted = {5, 12000, 1},
     .send_qos = 1},
    /* Every property, and numbers past 32 bits. */
    {.message = {BYTES("站/größe"), BYTES("\0\xff\r\n\x80"),
                 BYTES("\x01\0"
                       "\x02\0\0\x0e\x10"
                       "\x03\0\x03x/y"
                       "\x08\0\x01r"
                       "\x09\0\x02\0\xff"
                       "\x26\0\x01k\0\x01v"),
                 .qos = 2},
     .id = {UINT64_MAX, UINT64_MAX},
     .accepted = {INT64_C(4102444800000), INT64_C(1) << 33, UINT32_MAX},
     .send_qos = 2},
    /* Long enough to be compressed. */
    {.message = {BYTES("waveform"), {zeroes, 1500}, .qos = 1, .retain = true},
     .id = {2, 300},
     .accepted = {INT64_C(1798761600001), 1, 2},
     .send_qos = 2},
};

static const enum hf_lane filled_lanes[] = {HF_LANE_HIGH, HF_LANE_NORMAL, HF_LANE_LOW,
                                            HF_LANE_HELD};

static struct hf_queue *queue_of(struct hf_rig *rig, const char *connection, enum hf_lane lane)
{
    struct hf_queue *queue = NULL;

    if (lane != HF_LANE_HELD)
        return hf_rig_queue(rig, connection, lane);
    ck_assert_ok(hf_journal_held_queue(rig->journal, connection, GATE, &queue, &rig->err),
                 &rig->err);
    return queue;
}

static void append(struct hf_rig *rig, struct hf_append item)
{
    ck_assert_ok(hf_journal_append(rig->journal, &item, 1, true, &rig->err), &rig->err);
}

static struct hf_record parked_shape(void)
{
    struct hf_record record = shapes[0];

    record.reason = reason;
    return record;
}

/* Each lane gets the first shape once for each fate, and then all shapes. The first of these stays,
 * so that the settled positions are a floor and a range above it. */
static void fill_lane(struct hf_rig *rig, struct hf_queue *queue)
{
    for (int i = 0; i <= FATES; i++)
        append(rig, (struct hf_append){.queue = queue, .record = &shapes[0]});
    for (size_t i = 0; i < HF_COUNT(shapes); i++)
        append(rig, (struct hf_append){.queue = queue, .record = &shapes[i]});
    for (unsigned fate = 0; fate < FATES; fate++) {
        if (fate != HF_FATE_TRANSFERRED)
            hf_queue_settle(queue, fate + (fate == FATES - 1), hf_message_size(&shapes[0].message),
                            (enum hf_fate)fate);
    }
}

static void fill(struct hf_rig *rig, const char *connection)
{
    const struct hf_note note = {"appended/", connection, binary};
    const struct hf_record parked = parked_shape();
    const struct hf_record huge = {{BYTES("t"), {zeroes, sizeof zeroes}, .qos = 1}, .send_qos = 1};
    const struct hf_append refused = {.queue = rig->queue, .record = &huge};

    for (size_t i = 0; i < HF_COUNT(filled_lanes); i++)
        fill_lane(rig, queue_of(rig, connection, filled_lanes[i]));
    ck_assert_int_eq(hf_journal_append(rig->journal, &refused, 1, true, &rig->err), HF_EFULL);

    ck_assert(hf_journal_set_note(rig->journal, "set/", connection, reason));
    ck_assert(hf_journal_set_note(rig->journal, "emptied/", connection, reason));
    ck_assert_ok(hf_journal_sync(rig->journal, &rig->err), &rig->err);
    ck_assert(hf_journal_set_note(rig->journal, "emptied/", connection, (struct hf_bytes){0}));
    ck_assert_ok(hf_journal_sync(rig->journal, &rig->err), &rig->err);

    ck_assert_ok(hf_journal_append_with_notes(rig->journal, NULL, 0, &note, 1, true, &rig->err),
                 &rig->err);
    for (size_t i = 0; i < HF_COUNT(filled_lanes); i++)
        append(rig,
               (struct hf_append){queue_of(rig, connection, HF_LANE_PARKED), &parked,
                                  queue_of(rig, connection, filled_lanes[i]), HF_FATE_TRANSFERRED});
}

static bool keep_all(void *context, struct hf_key key)
{
    (void)context, (void)key;
    return false;
}

static void compact(struct hf_rig *rig)
{
    const struct hf_store_options options = {rig->options.dir, true, MIB, keep_all, NULL};
    struct hf_store *store = NULL;

    ck_assert_ok(hf_store_open(&options, &store, &rig->err), &rig->err);
    hf_store_compact(store, (struct hf_key){0}, (struct hf_key){.kind = UINT8_MAX});
    hf_store_close(store);
}

void hf_specimen_write(const char *dir)
{
    struct hf_rig rig = {.options.max_size = 4 * MIB};

    ck_assert_msg(access(dir, F_OK) != 0, "%s exists", dir);
    for (size_t i = 0; i < HF_COUNT(connections); i++) {
        if (i == 1)
            compact(&rig);
        hf_rig_open(&rig);
        fill(&rig, connections[i]);
        /* While it is open, as a kill would leave it. */
        if (i == HF_COUNT(connections) - 1)
            hf_must_run(HF_ARGS("cp", "-R", rig.options.dir, dir));
        hf_rig_close(&rig);
    }
    unlink(hf_path(dir, HF_BALLAST_FILE));
}

static void expect_record(struct hf_rig *rig, struct hf_reader *reader, uint64_t *position,
                          uint64_t want_position, const struct hf_record *want)
{
    struct hf_record got;

    ck_assert_ok(hf_reader_read(reader, position, &got, &rig->err), &rig->err);
    ck_assert_uint_eq((*position)++, want_position);
    ck_assert(hf_bytes_equal(got.message.topic, want->message.topic));
    ck_assert(hf_bytes_equal(got.message.payload, want->message.payload));
    ck_assert(hf_bytes_equal(got.message.properties, want->message.properties));
    ck_assert(hf_bytes_equal(got.reason, want->reason));
    ck_assert_uint_eq(got.message.qos, want->message.qos);
    ck_assert_uint_eq(got.message.retain, want->message.retain);
    ck_assert_uint_eq(got.send_qos, want->send_qos);
    ck_assert_uint_eq(got.id.origin, want->id.origin);
    ck_assert_uint_eq(got.id.serial, want->id.serial);
    ck_assert_int_eq(got.accepted.wall_ms, want->accepted.wall_ms);
    ck_assert_int_eq(got.accepted.boot_ms, want->accepted.boot_ms);
    ck_assert_uint_eq(got.accepted.boot_id, want->accepted.boot_id);
}

static void expect_lane(struct hf_rig *rig, const char *connection, enum hf_lane lane)
{
    struct hf_reader *reader = hf_reader_new(queue_of(rig, connection, lane));
    struct hf_record record = parked_shape();
    uint64_t position = 0;

    if (lane == HF_LANE_PARKED) {
        for (size_t i = 0; i < HF_COUNT(filled_lanes); i++)
            expect_record(rig, reader, &position, i, &record);
    } else {
        expect_record(rig, reader, &position, FATES - 1, &shapes[0]);
        for (size_t i = 0; i < HF_COUNT(shapes); i++)
            expect_record(rig, reader, &position, FATES + 1 + i, &shapes[i]);
    }
    ck_assert_int_eq(hf_reader_read(reader, &position, &record, &rig->err), HF_ENOTFOUND);
    hf_reader_free(reader);
}

static void expect_note(const struct hf_rig *rig, const char *kind, const char *name,
                        struct hf_bytes want)
{
    struct hf_buffer value = {0};

    hf_journal_get_note(rig->journal, kind, name, &value);
    ck_assert_msg(hf_bytes_equal(hf_buffer_bytes(&value), want), "note %s%s differs", kind, name);
    hf_buffer_free(&value);
}

static void expect_connection(struct hf_rig *rig, const char *connection)
{
    const struct hf_tally tally = hf_journal_tally(rig->journal, connection);

    ck_assert_uint_eq(tally.accepted, 40);
    ck_assert_uint_eq(tally.delivered, 3);
    ck_assert_uint_eq(tally.queued, 15);
    ck_assert_uint_eq(tally.parked, 4);
    ck_assert_uint_eq(tally.dropped, 18);
    ck_assert_uint_eq(tally.held, 5);
    ck_assert_uint_eq(tally.discarded, 7);
    for (int fate = HF_FATE_JOURNAL_FULL; fate < FATES; fate++)
        ck_assert_uint_eq(tally.by_fate[fate], 3);

    for (int lane = HF_LANE_HIGH; lane <= HF_LANE_HELD; lane++)
        expect_lane(rig, connection, (enum hf_lane)lane);
    expect_note(rig, "set/", connection, reason);
    expect_note(rig, "appended/", connection, binary);
    expect_note(rig, "emptied/", connection, (struct hf_bytes){0});
}

static void expect_whole(struct hf_rig *rig)
{
    bool is_damaged = true;

    ck_assert_ok(hf_journal_verify(rig->options.dir, &is_damaged, &rig->err), &rig->err);
    ck_assert_msg(!is_damaged, "%s", rig->err.text);
    hf_rig_open(rig);
    for (size_t i = 0; i < HF_COUNT(connections); i++)
        expect_connection(rig, connections[i]);
    ck_assert_uint_eq(hf_rig_stats(rig).refused, HF_COUNT(connections));
    hf_rig_close(rig);
    ck_assert_int_ne(access(hf_path(rig->options.dir, HF_JOURNAL_DAMAGED_DIR), F_OK), 0);
}

void hf_specimen_check(const char *dir)
{
    struct hf_rig rig = {.options.dir = hf_path(hf_scratch_dir("specimen"), "copy")};

    hf_must_run(HF_ARGS("cp", "-R", dir, rig.options.dir));
    expect_whole(&rig);
    compact(&rig);
    expect_whole(&rig);
}
