/* Who may send what in a pack, and what counts as a resend, on a real journal. */
#include <stdio.h>
#include <string.h>

#include "holdfast/receiver.h"
#include "pack/senders.h"
#include "support/scratch.h"
#include "support/suite.h"

struct client {
    const char *id;
    const char *user;
};

static const char *dir;
static struct hf_journal *journal;
static struct hf_receiver *receiver;
static struct hf_packer *packer;
static struct hf_config config;
static char pattern[32];
static size_t stored;
static bool full;
static struct hf_error err;

static void open_all(void)
{
    ck_assert_ok(hf_journal_open(&(struct hf_journal_options){.dir = dir, .sync_ms = 1000}, NULL,
                                 &journal, &err),
                 &err);
    receiver = hf_receiver_new(journal, NULL);
    packer = hf_packer_new();
}

static void close_all(void)
{
    hf_packer_free(packer);
    hf_receiver_free(receiver);
    hf_journal_close(journal);
}

static void begin(void)
{
    static char *patterns[] = {pattern};

    dir = hf_scratch_dir("receiver");
    strcpy(pattern, "#");
    config.unpack = (struct hf_texts){patterns, 1};
    open_all();
}

static enum hf_status store(const struct hf_parcel *parcel, const struct hf_packed *messages,
                            size_t count, const struct hf_note *note, struct hf_error *why)
{
    (void)parcel;
    (void)messages;
    if (full)
        return hf_fail(why, HF_EFULL, "full");
    stored += count;
    return hf_journal_append_with_notes(journal, NULL, 0, note, 1, true, why);
}

/* Returns the kind of the receipt, or -1 if the pack is not to be acknowledged. */
static int deliver(struct client client, const char *under, struct hf_bytes payload)
{
    char topic[64];
    struct hf_scanner receipt = {0};

    snprintf(topic, sizeof topic, HF_PACK_TOPIC "%s", under);
    const struct hf_parcel parcel = {&config, client.id, client.user, hf_bytes_of(topic),
                                     payload, store,     NULL};
    if (hf_receiver_take(receiver, &parcel, &receipt.rest, &err) != HF_OK)
        return -1;
    return hf_pack_scan_head(&receipt).kind;
}

static int say_hello(struct client client, const char *under, uint32_t stream)
{
    struct hf_buffer out = {0};

    hf_packer_restart(packer, 0);
    hf_pack_put_head(&out, HF_PACK_HELLO, stream, 0);
    const int kind = deliver(client, under, hf_buffer_bytes(&out));
    hf_buffer_free(&out);
    return kind;
}

/* Sends the positions of a range as the pack with this number of a new stream. */
static int send_as(struct client client, const char *topic, struct hf_range range, uint64_t number)
{
    static uint32_t stream;
    struct hf_packed messages[32];
    struct hf_buffer out = {0};

    if (say_hello(client, client.id, ++stream) != HF_RECEIPT_TERMS)
        return HF_RECEIPT_REFUSED;
    for (uint64_t i = range.begin; i < range.end; i++)
        messages[i - range.begin] =
            (struct hf_packed){{.topic = hf_bytes_of(topic)}, 77, i, HF_LANE_NORMAL, false};
    hf_pack_put_head(&out, HF_PACK_MESSAGES, stream, number);
    ck_assert(hf_packer_write(packer, messages, (size_t)(range.end - range.begin), &out));

    const int kind = deliver(client, client.id, hf_buffer_bytes(&out));
    hf_buffer_free(&out);
    return kind;
}

static size_t taken_of(struct client client, uint64_t first, uint64_t end)
{
    stored = 0;
    ck_assert_int_eq(send_as(client, "t", (struct hf_range){first, end}, 1), HF_RECEIPT_TAKEN);
    return stored;
}

static const struct client gateway = {"gw", "ann"};

START_TEST(a_resend_is_known_whatever_its_bounds_and_after_a_restart)
{
    ck_assert_uint_eq(taken_of(gateway, 20, 30), 10);
    ck_assert_uint_eq(taken_of(gateway, 0, 5), 5);
    close_all();
    open_all();
    ck_assert_uint_eq(taken_of(gateway, 3, 25), 15);
    ck_assert_uint_eq(taken_of(gateway, 0, 30), 0);
}
END_TEST

START_TEST(no_client_suppresses_anothers_messages)
{
    ck_assert_int_eq(say_hello((struct client){"other", "ann"}, "gw", 1), HF_RECEIPT_REFUSED);
    ck_assert_uint_eq(taken_of((struct client){"other", "ann"}, 0, 10), 10);
    ck_assert_uint_eq(taken_of((struct client){"gw", "bob"}, 0, 10), 10);
    ck_assert_uint_eq(taken_of((struct client){"gw", NULL}, 0, 10), 10);
    ck_assert_uint_eq(taken_of(gateway, 0, 10), 10);
}
END_TEST

START_TEST(a_pack_that_was_not_journaled_is_not_remembered)
{
    full = true;
    ck_assert_int_eq(send_as(gateway, "t", (struct hf_range){0, 10}, 1), -1);
    full = false;
    ck_assert_int_eq(send_as(gateway, "t", (struct hf_range){0, 10}, 2), HF_RECEIPT_AGAIN);
    ck_assert_int_eq(deliver(gateway, "gw", hf_bytes_of("{\"not\":\"a pack\"}")),
                     HF_RECEIPT_REFUSED);
    ck_assert_int_eq(deliver(gateway, "gw", (struct hf_bytes){0}), HF_RECEIPT_REFUSED);
    ck_assert_uint_eq(taken_of(gateway, 0, 10), 10);
}
END_TEST

static const struct {
    const char *pattern;
    struct client client;
    const char *topic;
    bool allowed;
} rights[] = {
    {"site/%c/#", {"gw", NULL}, "site/gw/x", true},
    {"site/%c/#", {"gw", NULL}, "site/other/x", false},
    {"site/%c/#", {"a/b", NULL}, "site/a/b/x", false},
    {"%u/#", {"gw", "ann"}, "ann/x", true},
    {"%u/#", {"gw", NULL}, "/x", false},
    {"%u/#", {"gw", "+"}, "ann/x", false},
    {"%u", {"gw", "#"}, "ann", false},
    {"%c/#", {"$SYS", NULL}, "$SYS/x", false},
    {"#", {"gw", NULL}, "$CONTROL/x", false},
    {"#", {"gw", NULL}, HF_PACK_TOPIC "other", false},
};

START_TEST(only_what_an_unpack_line_allows_is_taken)
{
    snprintf(pattern, sizeof pattern, "%s", rights[_i].pattern);

    const int kind = send_as(rights[_i].client, rights[_i].topic, (struct hf_range){0, 1}, 1);
    ck_assert_int_eq(kind == HF_RECEIPT_TAKEN, rights[_i].allowed);
    ck_assert_uint_eq(stored, rights[_i].allowed);
}
END_TEST

START_TEST(any_number_of_senders_takes_bounded_memory)
{
    struct hf_senders senders = {.journal = journal};
    char id[16];

    for (unsigned i = 0; i < HF_MOST_SENDERS + 100; i++) {
        snprintf(id, sizeof id, "gw%u", i);
        struct hf_pack_sender *sender = hf_senders_find(&senders, id, NULL, i);
        hf_senders_open(&senders, sender, 1);
        if (i == 500)
            ck_assert_uint_gt(sender->history.limit, 32768);
    }
    ck_assert_uint_eq(senders.count, HF_MOST_SENDERS);
    ck_assert_uint_le(senders.granted, (size_t)64 << 20);
    hf_senders_free(&senders);
}
END_TEST

Suite *hf_test_suite(void)
{
    Suite *suite = suite_create("pack_receiver");
    TCase *tcase = hf_test_case(suite, "receiver");

    tcase_add_checked_fixture(tcase, begin, close_all);
    tcase_add_test(tcase, a_resend_is_known_whatever_its_bounds_and_after_a_restart);
    tcase_add_test(tcase, no_client_suppresses_anothers_messages);
    tcase_add_test(tcase, a_pack_that_was_not_journaled_is_not_remembered);
    hf_add_table_test(tcase, only_what_an_unpack_line_allows_is_taken, rights);
    tcase_add_test(tcase, any_number_of_senders_takes_bounded_memory);
    return suite;
}
