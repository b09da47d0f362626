/* Which retained messages count as overtaken. */
#include <stdio.h>

#include "holdfast/retention.h"
#include "support/rig.h"
#include "support/suite.h"

#define MANY 40000U

static struct hf_record retained(const char *topic, struct hf_message_id id, int64_t age_ms)
{
    struct hf_moment accepted = hf_moment_now();

    accepted.wall_ms -= age_ms;
    accepted.boot_id++;
    return (struct hf_record){
        .message = {.topic = hf_bytes_of(topic), .retain = true}, .id = id, .accepted = accepted};
}

START_TEST(ids_decide_within_a_start_and_times_between_starts)
{
    struct hf_rig rig = {0};
    const struct hf_record newest = retained("a", (struct hf_message_id){1, 5}, 60000);
    const struct hf_record before_a_clock_step = retained("a", (struct hf_message_id){1, 4}, 0);
    const struct hf_record older = retained("a", (struct hf_message_id){2, 9}, 120000);
    const struct hf_record newer = retained("a", (struct hf_message_id){2, 1}, 0);

    hf_rig_open(&rig);
    hf_retention_note(rig.journal, rig.queue, &newest);
    ck_assert(!hf_retention_is_stale(rig.journal, "cloud", &newest));
    ck_assert(hf_retention_is_stale(rig.journal, "cloud", &before_a_clock_step));
    ck_assert(hf_retention_is_stale(rig.journal, "cloud", &older));
    ck_assert(!hf_retention_is_stale(rig.journal, "cloud", &newer));
    ck_assert(!hf_retention_is_stale(rig.journal, "other", &older));
    hf_rig_close(&rig);
}
END_TEST

START_TEST(a_forgotten_topic_is_still_safe)
{
    struct hf_rig rig = {0};
    char topic[16];
    unsigned stale = 0;
    unsigned fresh = 0;

    hf_rig_open(&rig);
    for (unsigned i = 0; i < MANY; i++) {
        snprintf(topic, sizeof topic, "t/%u", i);
        const struct hf_record record = retained(topic, (struct hf_message_id){1, i}, 600000);
        hf_retention_note(rig.journal, rig.queue, &record);
    }
    for (unsigned i = 0; i < MANY; i++) {
        snprintf(topic, sizeof topic, "t/%u", i);
        const struct hf_record older = retained(topic, (struct hf_message_id){2, i}, 1200000);
        const struct hf_record newer = retained(topic, (struct hf_message_id){2, i}, 0);
        stale += hf_retention_is_stale(rig.journal, "cloud", &older);
        fresh += !hf_retention_is_stale(rig.journal, "cloud", &newer);
    }
    ck_assert_uint_eq(stale, MANY);
    ck_assert_uint_eq(fresh, MANY);
    hf_rig_close(&rig);
}
END_TEST

Suite *hf_test_suite(void)
{
    Suite *suite = suite_create("retention");
    TCase *tcase = hf_test_case(suite, "retention");

    tcase_add_test(tcase, ids_decide_within_a_start_and_times_between_starts);
    tcase_add_test(tcase, a_forgotten_topic_is_still_safe);
    return suite;
}
