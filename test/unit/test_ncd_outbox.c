#include <stdio.h>
#include <stdlib.h>

#include "ncd/outbox.h"
#include "support/suite.h"

#define LIMIT 10000

static struct hf_ncd_outbox outbox;

static void set_up(void)
{
    hf_ncd_outbox_init(&outbox, LIMIT);
}

static void tear_down(void)
{
    hf_ncd_outbox_fini(&outbox);
}

/* The topic is the number. */
static bool put(enum hf_ncd_kind kind, int number, size_t size)
{
    static const uint8_t payload[LIMIT];
    char topic[16];

    snprintf(topic, sizeof topic, "%d", number);
    return hf_ncd_outbox_put(&outbox, topic,
                             &(struct hf_ncd_message){.kind = kind, .json = {payload, size}});
}

static long take(unsigned held, enum hf_ncd_fate fate)
{
    struct hf_ncd_letter *letter = hf_ncd_outbox_take(&outbox, held);

    if (letter == NULL)
        return -1;
    const long number = strtol(letter->topic, NULL, 10);
    hf_ncd_outbox_settle(&outbox, letter, fate);
    return number;
}

START_TEST(order_holds_across_kinds_and_returns)
{
    for (int number = 0; number < 9; number++)
        ck_assert(put((enum hf_ncd_kind)(number % HF_NCD_KINDS), number, 10));
    for (int number = 0; number < 9; number++) {
        ck_assert_int_eq(take(0, HF_NCD_RETURNED), number);
        ck_assert_int_eq(take(0, HF_NCD_PUBLISHED), number);
    }
    ck_assert_uint_eq(hf_ncd_outbox_tally(&outbox).queued_bytes, 0);
}
END_TEST

START_TEST(a_held_kind_is_passed)
{
    put(HF_NCD_MODE, 0, 10);
    put(HF_NCD_READING, 1, 10);
    ck_assert_int_eq(take(1U << HF_NCD_MODE, HF_NCD_PUBLISHED), 1);
    ck_assert_int_eq(take(1U << HF_NCD_MODE, HF_NCD_PUBLISHED), -1);
    ck_assert_int_eq(take(0, HF_NCD_PUBLISHED), 0);
}
END_TEST

START_TEST(an_overflow_drops_the_oldest_that_is_not_on_its_way)
{
    put(HF_NCD_READING, 0, 300);
    struct hf_ncd_letter *on_its_way = hf_ncd_outbox_take(&outbox, 0);
    for (int number = 1; number < 1000; number++) {
        put(HF_NCD_READING, number, 300);
        ck_assert_uint_le(hf_ncd_outbox_tally(&outbox).queued_bytes, LIMIT);
    }
    hf_ncd_outbox_settle(&outbox, on_its_way, HF_NCD_RETURNED);

    const struct hf_ncd_outbox_tally tally = hf_ncd_outbox_tally(&outbox);
    ck_assert_uint_eq(tally.queued + tally.dropped, 1000);
    ck_assert_uint_gt(tally.queued, 20);
    ck_assert_int_eq(take(0, HF_NCD_PUBLISHED), 0);
    for (long number = 1 + (long)tally.dropped; number < 1000; number++)
        ck_assert_int_eq(take(0, HF_NCD_PUBLISHED), number);
}
END_TEST

START_TEST(a_message_that_can_never_fit_costs_only_itself)
{
    put(HF_NCD_READING, 0, 10);
    ck_assert(!put(HF_NCD_READING, 1, LIMIT));
    ck_assert_uint_eq(hf_ncd_outbox_tally(&outbox).dropped, 1);
    ck_assert_int_eq(take(0, HF_NCD_PUBLISHED), 0);
}
END_TEST

Suite *hf_test_suite(void)
{
    Suite *suite = suite_create("ncd_outbox");
    TCase *tcase = hf_test_case(suite, "outbox");

    tcase_add_checked_fixture(tcase, set_up, tear_down);
    tcase_add_test(tcase, order_holds_across_kinds_and_returns);
    tcase_add_test(tcase, a_held_kind_is_passed);
    tcase_add_test(tcase, an_overflow_drops_the_oldest_that_is_not_on_its_way);
    tcase_add_test(tcase, a_message_that_can_never_fit_costs_only_itself);
    return suite;
}
