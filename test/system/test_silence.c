/* Links and servers that stop answering without closing. */
#include "support/site.h"

#define KEEPALIVE "keepalive_interval 5"
#define TIMEOUT_MS 5000
#define UNANSWERED 7

START_TEST(an_idle_link_that_goes_silent_is_noticed)
{
    hf_site_start((struct hf_site_plan){.connection = KEEPALIVE});
    hf_await_state("up");
    hf_relay_set(site.link, HF_RELAY_SILENT);
    hf_await_state("down");
    ck_assert_str_ne(hf_site_report().last_error, "");
}
END_TEST

START_TEST(what_went_into_a_silent_link_is_sent_again)
{
    hf_site_start((struct hf_site_plan){.connection = KEEPALIVE});
    hf_site_publish(50);
    hf_assert_all_arrive();

    hf_relay_set(site.link, HF_RELAY_SILENT);
    hf_relay_set(site.link, HF_RELAY_OPEN);
    hf_site_publish(200);
    hf_assert_all_arrive();
    ck_assert_uint_ge(hf_relay_tally(site.link).connections, 2);
}
END_TEST

/* It takes 8 s to cross, against a timeout of 5 s that runs from the last byte sent. */
START_TEST(a_message_that_is_slow_to_cross_is_not_timed_out)
{
    hf_site_start((struct hf_site_plan){.connection = "keepalive_interval 5",
                                        .script = &(struct hf_server_script){0},
                                        .shape = {.bits_per_s = 500000},
                                        .publisher = {.noise = 500000}});
    hf_site_publish(1);
    hf_assert_all_arrive();
    ck_assert_uint_eq(hf_relay_tally(site.link).connections, 1);
}
END_TEST

static _Atomic int64_t tried_ms[3];

static struct hf_server_reply ignore_one_twice(void *context,
                                               const struct hf_server_publish *publish)
{
    (void)context;
    if (publish->number != UNANSWERED || publish->tries >= HF_COUNT(tried_ms))
        return (struct hf_server_reply){0};
    tried_ms[publish->tries] = hf_clock_ms();
    return (struct hf_server_reply){.action = publish->tries < 2 ? HF_SERVER_WITHHOLD
                                                                 : HF_SERVER_ACKNOWLEDGE};
}

/* The server answers pings and every other message, so the link itself looks well. */
START_TEST(a_missing_acknowledgement_is_timed_out_with_backoff)
{
    hf_site_start((struct hf_site_plan){
        .connection = KEEPALIVE, .script = &(struct hf_server_script){.reply = ignore_one_twice}});
    hf_site_publish(20);
    hf_await(hf_site_report().delivered == 19);
    ck_assert_uint_eq(hf_site_report().queued, 1);

    hf_assert_all_arrive_in_any_order();
    ck_assert_uint_eq(hf_server_tries(site.server, UNANSWERED), 3);
    ck_assert_uint_eq(hf_site_arrivals().repeats, 0);
    ck_assert_int_gt(tried_ms[1] - tried_ms[0], TIMEOUT_MS * 3 / 4);
    ck_assert_int_gt(tried_ms[2] - tried_ms[1], TIMEOUT_MS * 5 / 4);
}
END_TEST

Suite *hf_test_suite(void)
{
    Suite *suite = suite_create("silence");
    TCase *link = hf_site_case(suite, "link");
    TCase *server = hf_site_case(suite, "server");

    tcase_add_test(link, an_idle_link_that_goes_silent_is_noticed);
    tcase_add_test(link, what_went_into_a_silent_link_is_sent_again);
    tcase_add_test(link, a_message_that_is_slow_to_cross_is_not_timed_out);
    tcase_add_test(server, a_missing_acknowledgement_is_timed_out_with_backoff);
    return suite;
}
