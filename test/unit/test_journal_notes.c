/* Notes, held queues, and what the command's opening takes on. */
#include <stdio.h>

#include "journal/store.h"
#include "support/rig.h"
#include "support/suite.h"

static void expect_note(const struct hf_rig *rig, const char *name, const char *want)
{
    struct hf_buffer value = {0};

    hf_journal_get_note(rig->journal, "test/", name, &value);
    ck_assert_msg(hf_bytes_equal(hf_buffer_bytes(&value), hf_bytes_of(want)), "%s is not \"%s\"",
                  name, want);
    hf_buffer_free(&value);
}

static void set_note(const struct hf_rig *rig, const char *name, const char *value)
{
    ck_assert(hf_journal_set_note(rig->journal, "test/", name, hf_bytes_of(value)));
}

static enum hf_status append_noting(struct hf_rig *rig, size_t size, const char *value)
{
    static const uint8_t zeroes[2 * MIB];
    const struct hf_record record = {{hf_bytes_of("t"), {zeroes, size}, {0}, 1, false},
                                     .send_qos = 1};
    const struct hf_append append = {.queue = rig->queue, .record = &record};
    const struct hf_note note = {"test/", "seen", hf_bytes_of(value)};

    return hf_journal_append_with_notes(rig->journal, &append, 1, &note, 1, true, &rig->err);
}

static bool count_key(void *context, struct hf_key key, struct hf_bytes value)
{
    (void)key, (void)value;
    ++*(unsigned *)context;
    return true;
}

/* Opens a second, reading store, which sees what a kill would leave. */
static unsigned stored(struct hf_rig *rig, uint8_t kind)
{
    const struct hf_store_options options = {.dir = rig->options.dir, .unit = MIB};
    struct hf_store *store = NULL;
    unsigned count = 0;

    ck_assert_ok(hf_store_open(&options, &store, &rig->err), &rig->err);
    ck_assert_ok(hf_store_scan(store, (struct hf_key){.kind = kind},
                               (struct hf_key){.kind = (uint8_t)(kind + 1)}, count_key, &count,
                               &rig->err),
                 &rig->err);
    hf_store_close(store);
    return count;
}

START_TEST(thousands_of_notes_survive_and_emptied_ones_leave_nothing)
{
    struct hf_rig rig = {0};
    char name[16];

    hf_rig_open(&rig);
    for (int i = 0; i < 5000; i++) {
        snprintf(name, sizeof name, "%d", i);
        set_note(&rig, name, name);
    }
    ck_assert_ok(hf_journal_sync(rig.journal, &rig.err), &rig.err);
    ck_assert_uint_eq(stored(&rig, HF_KEY_NOTE), 5000);
    hf_rig_close(&rig);

    hf_rig_open(&rig);
    for (int i = 0; i < 5000; i++) {
        snprintf(name, sizeof name, "%d", i);
        expect_note(&rig, name, name);
        set_note(&rig, name, i == 7 ? "kept" : "");
    }
    hf_rig_close(&rig);
    ck_assert_uint_eq(stored(&rig, HF_KEY_NOTE), 1);
    hf_rig_open(&rig);
    expect_note(&rig, "7", "kept");
    expect_note(&rig, "8", "");
    hf_rig_close(&rig);
}
END_TEST

START_TEST(an_append_and_its_notes_succeed_or_fail_together)
{
    struct hf_rig rig = {.options.max_size = MIB};

    hf_rig_open(&rig);
    ck_assert_ok(append_noting(&rig, 10, "first"), &rig.err);
    ck_assert_uint_eq(stored(&rig, HF_KEY_NOTE), 1);
    ck_assert_int_eq(append_noting(&rig, 2 * MIB, "second"), HF_EFULL);
    expect_note(&rig, "seen", "first");
    set_note(&rig, "seen", "unsaved");
    ck_assert_ok(append_noting(&rig, 10, "third"), &rig.err);
    hf_rig_close(&rig);

    hf_rig_open(&rig);
    expect_note(&rig, "seen", "third");
    ck_assert_ok(append_noting(&rig, 10, ""), &rig.err);
    ck_assert_uint_eq(stored(&rig, HF_KEY_NOTE), 0);
    ck_assert_uint_eq(hf_rig_tally(&rig).queued, 3);
    hf_rig_close(&rig);
}
END_TEST

static struct hf_queue *held_queue(struct hf_rig *rig, const char *gate)
{
    struct hf_queue *queue = NULL;

    ck_assert_ok(hf_journal_held_queue(rig->journal, "cloud", gate, &queue, &rig->err), &rig->err);
    ck_assert_str_eq(hf_queue_gate(queue), gate);
    return queue;
}

START_TEST(a_held_message_is_accepted_only_when_it_is_let_through)
{
    struct hf_rig rig = {0};
    const struct hf_record record = {.message.topic = hf_bytes_of("t"), .send_qos = 1};

    hf_rig_open(&rig);
    hf_rig_append(&rig, held_queue(&rig, "door"), 5);
    hf_rig_append(&rig, held_queue(&rig, "shock"), 2);
    const struct hf_append opening = {rig.queue, &record, held_queue(&rig, "door"), 1};
    ck_assert_ok(hf_journal_append(rig.journal, &opening, 1, false, &rig.err), &rig.err);
    hf_queue_settle(opening.source, 0, 1, HF_FATE_UNGATED);
    hf_rig_close(&rig);

    hf_rig_open(&rig);
    const struct hf_tally tally = hf_rig_tally(&rig);
    ck_assert_uint_eq(tally.accepted, 1);
    ck_assert_uint_eq(tally.queued, 1);
    ck_assert_uint_eq(tally.dropped + tally.by_fate[HF_FATE_UNGATED], 0);
    ck_assert_uint_eq(tally.held, 5);
    ck_assert_uint_eq(tally.discarded, 1);
    ck_assert_uint_eq(hf_queue_tail(held_queue(&rig, "shock")), 2);
    hf_rig_close(&rig);
}
END_TEST

static const bool policies[] = {false, true};

START_TEST(held_messages_go_first_under_either_policy)
{
    struct hf_rig rig = {
        {.sync_ms = 100, .max_size = 4 * MIB, .drop_oldest = policies[_i], .patience_ms = 20000},
        .noise = 1000};

    hf_rig_open(&rig);
    hf_rig_append(&rig, rig.queue, 100);
    hf_queue_set_expendable(held_queue(&rig, "door"), 0, UINT64_MAX);
    hf_rig_append(&rig, held_queue(&rig, "door"), 6000);
    hf_rig_append(&rig, rig.queue, 500);
    ck_assert_uint_gt(hf_rig_tally(&rig).discarded, 0);
    ck_assert_uint_eq(hf_rig_drain(&rig, rig.queue, UINT64_MAX).count, 600);
    hf_rig_close(&rig);
}
END_TEST

START_TEST(the_command_keeps_to_the_cap_last_used)
{
    struct hf_rig rig = {{.sync_ms = 100, .max_size = 2 * MIB}, .noise = 1000};

    hf_rig_open(&rig);
    hf_rig_close(&rig);
    rig.options =
        (struct hf_journal_options){rig.options.dir, .sync_ms = 100, .existing_only = true};
    hf_rig_open(&rig);
    ck_assert_uint_lt(hf_rig_stats(&rig).room, 2 * MIB);
    hf_rig_fill(&rig);
    ck_assert_uint_le(hf_rig_stats(&rig).bytes, 2 * MIB);
    hf_rig_close(&rig);
}
END_TEST

Suite *hf_test_suite(void)
{
    Suite *suite = suite_create("journal notes");
    TCase *notes = hf_test_case(suite, "notes");

    tcase_add_test(notes, thousands_of_notes_survive_and_emptied_ones_leave_nothing);
    tcase_add_test(notes, an_append_and_its_notes_succeed_or_fail_together);
    tcase_add_test(notes, a_held_message_is_accepted_only_when_it_is_let_through);
    hf_add_table_test(notes, held_messages_go_first_under_either_policy, policies);
    tcase_add_test(notes, the_command_keeps_to_the_cap_last_used);
    return suite;
}
