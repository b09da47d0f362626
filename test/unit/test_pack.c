/* The pack format: what goes in comes out, small, and nothing else does. */
#include <stdlib.h>
#include <string.h>
#include <zstd.h>

#include "holdfast/pack.h"
#include "pack/allowance.h"
#include "support/shapes.h"
#include "support/suite.h"

#define BYTES(text)                               \
    {                                             \
        (const uint8_t *)(text), sizeof(text) - 1 \
    }

static struct hf_packer *packer;
static struct hf_unpacker *unpacker;
static struct hf_pack_history history;
static struct hf_buffer body;
static const struct hf_packed *got;
static size_t got_count;
static uint64_t most_work = UINT64_MAX;
static struct hf_pack_work work;
static struct hf_error err;

static void begin(void)
{
    packer = hf_packer_new();
    unpacker = hf_unpacker_new();
    history.limit = HF_PACK_MOST_HISTORY;
    hf_packer_restart(packer, history.limit);
}

static void end(void)
{
    hf_packer_free(packer);
    hf_unpacker_free(unpacker);
    hf_pack_history_free(&history);
    hf_buffer_free(&body);
}

static enum hf_status read_body(void)
{
    work = (struct hf_pack_work){.most = most_work};
    return hf_unpacker_read(unpacker, &history, hf_buffer_bytes(&body), &work, &got, &got_count,
                            &err);
}

static bool is_same(const struct hf_packed *a, const struct hf_packed *b)
{
    return a->series == b->series && a->position == b->position && a->lane == b->lane &&
           a->live == b->live && a->message.qos == b->message.qos &&
           a->message.retain == b->message.retain &&
           hf_bytes_equal(a->message.topic, b->message.topic) &&
           hf_bytes_equal(a->message.properties, b->message.properties) &&
           hf_bytes_equal(a->message.payload, b->message.payload);
}

/* Returns the body's size. */
static size_t round_trip(const struct hf_packed *sent, size_t count)
{
    size_t same = 0;

    hf_buffer_clear(&body);
    ck_assert(hf_packer_write(packer, sent, count, &body) && hf_packer_commit(packer));
    ck_assert_ok(read_body(), &err);
    ck_assert_uint_eq(got_count, count);
    while (same < count && is_same(&got[same], &sent[same]))
        same++;
    ck_assert_uint_eq(same, count);
    ck_assert_uint_le(history.size, history.limit);
    return body.size;
}

static struct hf_packed text_message(const char *payload)
{
    return (struct hf_packed){{hf_bytes_of("t"), hf_bytes_of(payload), .qos = 1}, .series = 1};
}

static const char *const words[] = {
    "0",
    "-0",
    "7",
    "007",
    "010",
    "-5",
    "9.99",
    "10.00",
    "-0.05",
    "0.5",
    ".5",
    "5.",
    "1.2.3",
    "1e-7",
    "v1.9",
    "28.123Z",
    "a-1",
    "--1",
    "on",
    "",
    "999999999999999999",
    "-999999999999999999",
    "1000000000000000000",
    "0.00000000000000001",
};

START_TEST(any_word_may_follow_any_other)
{
    struct hf_buffer texts[2] = {{0}, {0}};

    for (size_t i = 0; i < HF_COUNT(words); i++) {
        hf_buffer_clear(&texts[0]);
        hf_buffer_clear(&texts[1]);
        hf_buffer_printf(&texts[0], "a text that is long enough to be worth editing: %s",
                         words[_i]);
        hf_buffer_printf(&texts[1], "a text that is long enough to be worth editing: %s", words[i]);
        round_trip((struct hf_packed[]){text_message((const char *)texts[0].data),
                                        text_message((const char *)texts[1].data)},
                   2);
    }
    hf_buffer_free(&texts[0]);
    hf_buffer_free(&texts[1]);
}
END_TEST

static const struct {
    enum hf_shape shape; /* HF_SHAPE_COUNT for readings. */
    size_t history;
    size_t in_a_pack;
    size_t most_bytes;
} sizes[] = {
    {HF_SHAPE_COUNT, HF_PACK_MOST_HISTORY, 10, 20},
    {HF_SHAPE_COUNT, HF_PACK_MOST_HISTORY, 500, 10},
    {HF_SHAPE_COUNT, 4096, 10, 45},
    {HF_SHAPE_COUNT, 0, 500, 15},
    {HF_SHAPE_METER, HF_PACK_MOST_HISTORY, 500, 25},
    {HF_SHAPE_TRACKER, HF_PACK_MOST_HISTORY, 500, 25},
    {HF_SHAPE_EVENT, HF_PACK_MOST_HISTORY, 500, 35},
};

START_TEST(messages_come_out_whole_and_travel_small)
{
    static struct hf_sample_reading samples[500];
    static struct hf_packed sent[500];
    uint64_t number = 0;
    size_t total = 0;

    history.limit = sizes[_i].history;
    hf_packer_restart(packer, history.limit);
    while (number < 3000) {
        for (size_t i = 0; i < sizes[_i].in_a_pack; i++, number++) {
            if (sizes[_i].shape == HF_SHAPE_COUNT)
                hf_sample_reading(4711, number, &samples[i]);
            else
                hf_sample_shape(sizes[_i].shape, number, &samples[i]);
            sent[i] = text_message(samples[i].payload);
            sent[i].message.topic = hf_bytes_of(samples[i].topic);
            sent[i].position = number + number / 77;
        }
        /* A try that is thrown away must leave no trace. */
        ck_assert(hf_packer_write(packer, sent + 1, 3, &body));
        total += round_trip(sent, sizes[_i].in_a_pack);
        ck_assert_uint_le(work.done / body.size, HF_FREE_WORK_PER_BYTE / 2);
    }
    ck_assert_uint_le(total / number, sizes[_i].most_bytes);
}
END_TEST

static void forge(const struct hf_bytes columns[4], uint32_t checksum)
{
    struct hf_buffer plain = {0};

    for (size_t i = 0; i < 4; i++)
        hf_buffer_put_varint(&plain, columns[i].size);
    for (size_t i = 0; i < 4; i++)
        hf_buffer_put_bytes(&plain, columns[i]);

    const size_t room = ZSTD_compressBound(plain.size);
    hf_buffer_put_uint(&body, checksum, 4);
    uint8_t *frame = hf_buffer_reserve(&body, room);
    body.size += ZSTD_compress(frame, room, plain.data, plain.size, 1);
    hf_buffer_free(&plain);
}

#define ONE "\x02\0\0\0\0\0\0\0\x09\x05"
#define TWO "\x04\0\0\0\0\0\0\0\x09\x05"

/* Written from docs/packing.md, so that the format cannot drift. */
START_TEST(format_1_reads_as_documented)
{
    static const struct hf_bytes texts = BYTES("\x0b\x0dt\0\0"
                                               "9.99 on"
                                               "\x0d\x0dt\0\0"
                                               "10.01 off");

    forge((struct hf_bytes[]){BYTES(TWO), BYTES("\0\x0b\x01\x04\x03\0"), BYTES("\x02"),
                              BYTES("\x0dt\0\0"
                                    "9.99 onoff ")},
          (uint32_t)hf_bytes_hash(texts, 0));
    ck_assert_ok(read_body(), &err);
    ck_assert_uint_eq(got_count, 2);

    const struct hf_packed second = {
        {BYTES("t"), BYTES("10.01 off"), .qos = 1, .retain = true}, 9, 6, HF_LANE_NORMAL, false};
    ck_assert(is_same(&got[1], &second));
}
END_TEST

static const struct {
    struct hf_bytes columns[4];
    const char *cause;
} faults[] = {
    {{BYTES("")}, "malformed"},
    {{BYTES("\x82\x20\0\0\0\0\0\0\0\x09\x05")}, "more than 2048"},
    {{BYTES(ONE), BYTES("\x01\0")}, "does not have"},
    {{BYTES(ONE), BYTES("\0\x09"), {0}, BYTES("\x01t\0\0")}, "do not end together"},
    {{BYTES(ONE), BYTES("\0\x04"), {0}, BYTES("\x19t\0\0")}, "priority"},
    {{BYTES(ONE), BYTES("\0\x04"), {0}, BYTES("\x03t\0\0")}, "QoS"},
    {{BYTES(ONE), BYTES("\0\x04"), {0}, BYTES("\x01#\0\0")}, "topic"},
    {{BYTES(ONE), BYTES("\0\x05"), {0}, BYTES("\x01t\0\x01\x23")}, "properties"},
    {{BYTES(ONE), BYTES("\0\x08"), {0}, BYTES("\x01t\0\x04\x01\x01\x01\x01")}, "properties"},
    {{BYTES(ONE), BYTES("\0\x08"), {0}, BYTES("\x01t\0\x04\x03\0\x01\xff")}, "properties"},
    {{BYTES(TWO), BYTES("\0\x04\x01\x02\0"), BYTES("\0"), BYTES("\x01t\0\0")}, "do not fit"},
    {{BYTES(TWO), BYTES("\0\x04\x01\x09\0"), {0}, BYTES("\x01t\0\0x ")}, "do not fit"},
    {{BYTES(ONE), BYTES("\0\x04"), {0}, BYTES("\x01t\0\0")}, "checksum"},
};

START_TEST(a_malformed_pack_is_refused_with_its_cause)
{
    forge(faults[_i].columns, 0);
    ck_assert_int_eq(read_body(), HF_EFORMAT);
    ck_assert_msg(strstr(err.text, faults[_i].cause) != NULL, "%s", err.text);
    ck_assert_uint_eq(history.size, 0);
}
END_TEST

START_TEST(the_unpacked_size_is_bounded)
{
    static struct hf_packed sent[HF_PACK_MOST_MESSAGES];
    uint8_t *zeroes = calloc(3, HF_PACK_MOST_BYTES);

    sent[0] = (struct hf_packed){.message = {BYTES("t"), {zeroes, HF_PACK_MOST_BYTES - 1}}};
    round_trip(sent, 1);

    /* By zstd, and then by edits. */
    for (size_t count = 1; count <= HF_PACK_MOST_MESSAGES; count *= HF_PACK_MOST_MESSAGES) {
        for (size_t i = 0; i < count; i++)
            sent[i].message = (struct hf_message){
                BYTES("t"), {zeroes, count == 1 ? 3 * HF_PACK_MOST_BYTES : 8000}, .qos = 1};
        hf_buffer_clear(&body);
        ck_assert(hf_packer_write(packer, sent, count, &body));
        ck_assert_int_eq(read_body(), HF_EFORMAT);
        ck_assert_ptr_nonnull(strstr(err.text, "larger than"));
    }
    free(zeroes);
}
END_TEST

/* Large by zstd, large by edits, and many. */
static const struct {
    size_t count;
    size_t size;
} costly[] = {{1, 1 << 20}, {128, 8000}, {HF_PACK_MOST_MESSAGES, 0}};

START_TEST(unpacking_stops_at_the_work_that_is_allowed)
{
    static const uint8_t zeroes[1 << 20];
    static struct hf_packed sent[HF_PACK_MOST_MESSAGES];
    const size_t count = costly[_i].count;

    for (size_t i = 0; i < count; i++)
        sent[i] = (struct hf_packed){{.topic = BYTES("t"), .payload = {zeroes, costly[_i].size}},
                                     .position = i};
    ck_assert(hf_packer_write(packer, sent, count, &body));
    most_work = HF_FREE_WORK_PER_BYTE * body.size;
    ck_assert_int_eq(read_body(), HF_EBUSY);
    ck_assert_uint_le(work.done, most_work);
    ck_assert_uint_eq(history.size, 0);

    most_work = UINT64_MAX;
    ck_assert_ok(read_body(), &err);
    ck_assert_uint_ge(work.done, count * (costly[_i].size + HF_PACK_MESSAGE_WORK));
}
END_TEST

Suite *hf_test_suite(void)
{
    Suite *suite = suite_create("pack");
    TCase *tcase = hf_test_case(suite, "format");

    tcase_add_checked_fixture(tcase, begin, end);
    hf_add_table_test(tcase, any_word_may_follow_any_other, words);
    hf_add_table_test(tcase, messages_come_out_whole_and_travel_small, sizes);
    tcase_add_test(tcase, format_1_reads_as_documented);
    hf_add_table_test(tcase, a_malformed_pack_is_refused_with_its_cause, faults);
    tcase_add_test(tcase, the_unpacked_size_is_bounded);
    hf_add_table_test(tcase, unpacking_stops_at_the_work_that_is_allowed, costly);
    return suite;
}
