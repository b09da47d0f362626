/* Only a success code deletes. What the upstream turns down is retried, held or parked. */
#include <mqtt_protocol.h>
#include <stdlib.h>

#include "support/scratch.h"
#include "support/setup.h"
#include "support/site.h"

#define COUNT 30
#define BAD_NUMBER 11

static struct hf_server_reply refusal;

static struct hf_server_reply refuse_all(void *context, const struct hf_server_publish *publish)
{
    (void)context;
    (void)publish;
    return refusal;
}

static struct hf_server_reply refuse_one(void *context, const struct hf_server_publish *publish)
{
    (void)context;
    return publish->number == BAD_NUMBER ? refusal : (struct hf_server_reply){0};
}

static struct hf_server_reply refuse_one_once(void *context,
                                              const struct hf_server_publish *publish)
{
    return publish->tries == 0 ? refuse_one(context, publish) : (struct hf_server_reply){0};
}

static const struct hf_server_reply passing_faults[] = {
    {HF_SERVER_ACKNOWLEDGE, MQTT_RC_QUOTA_EXCEEDED},
    {HF_SERVER_ACKNOWLEDGE, MQTT_RC_PACKET_ID_IN_USE},
    {HF_SERVER_ACKNOWLEDGE, MQTT_RC_UNSPECIFIED},
    {HF_SERVER_ACKNOWLEDGE, MQTT_RC_IMPLEMENTATION_SPECIFIC},
    {HF_SERVER_ACKNOWLEDGE, MQTT_RC_NOT_AUTHORIZED},
    {HF_SERVER_ACKNOWLEDGE, 0xFE},
    {HF_SERVER_DISCONNECT, MQTT_RC_NORMAL_DISCONNECTION},
    {HF_SERVER_DISCONNECT, MQTT_RC_QUOTA_EXCEEDED},
    {HF_SERVER_DISCONNECT, MQTT_RC_NOT_AUTHORIZED},
    {HF_SERVER_HANG_UP, 0},
};

START_TEST(a_fault_that_hits_every_message_holds_the_queue)
{
    refusal = passing_faults[_i];
    hf_site_start((struct hf_site_plan){.script = &(struct hf_server_script){.reply = refuse_all}});
    hf_site_publish(COUNT);
    hf_await(hf_server_tries(site.server, 0) >= 4);
    ck_assert_uint_eq(hf_site_report().queued, COUNT);
    ck_assert_str_ne(hf_site_report().last_error, "");

    hf_server_set(site.server, (struct hf_server_script){0});
    hf_assert_all_arrive_in_any_order();
}
END_TEST

START_TEST(one_refusal_is_retried)
{
    refusal = passing_faults[_i];
    hf_site_start(
        (struct hf_site_plan){.script = &(struct hf_server_script){.reply = refuse_one_once}});
    hf_site_publish(COUNT);
    hf_assert_all_arrive_in_any_order();
    ck_assert_uint_eq(hf_server_tries(site.server, BAD_NUMBER), 2);
}
END_TEST

START_TEST(a_quota_never_parks_even_while_others_pass)
{
    refusal = (struct hf_server_reply){.code = MQTT_RC_QUOTA_EXCEEDED};
    hf_site_start((struct hf_site_plan){.script = &(struct hf_server_script){.reply = refuse_one},
                                        .publisher = {.rate = 100}});
    hf_publisher_send(site.publisher, HF_ENDLESS);
    hf_await(hf_server_tries(site.server, BAD_NUMBER) >= 5);
    hf_assert_contains(hf_site_report().last_error, "quota");
    hf_publisher_halt(site.publisher);
    hf_site_publish(0);

    hf_server_set(site.server, (struct hf_server_script){0});
    hf_assert_all_arrive_in_any_order();
}
END_TEST

START_TEST(no_subscriber_upstream_is_a_success)
{
    refusal = (struct hf_server_reply){.code = MQTT_RC_NO_MATCHING_SUBSCRIBERS};
    hf_site_start((struct hf_site_plan){.script = &(struct hf_server_script){.reply = refuse_all}});
    hf_site_publish(COUNT);
    hf_assert_all_arrive();
    hf_await(hf_site_report().unheard == COUNT);
    ck_assert_uint_eq(hf_server_tally(site.server).seen.repeats, 0);
}
END_TEST

static struct hf_server_reply refuse_then_hang_up(void *context,
                                                  const struct hf_server_publish *publish)
{
    unsigned *answers = context;

    (void)publish;
    return (*answers)++ == 0 ? (struct hf_server_reply){.code = MQTT_RC_NOT_AUTHORIZED}
                             : (struct hf_server_reply){.action = HF_SERVER_HANG_UP};
}

START_TEST(a_refusal_stays_the_cause_of_the_bare_closes_that_follow)
{
    static unsigned answers;

    hf_site_start((struct hf_site_plan){
        .connection = "notifications false",
        .script = &(struct hf_server_script){.reply = refuse_then_hang_up, .context = &answers}});
    hf_site_publish(1);
    hf_await(hf_server_tally(site.server).connects >= 4);
    hf_assert_contains(hf_site_report().last_error, "not authorised (0x87); then the server");
}
END_TEST

START_TEST(a_wrong_acl_holds_the_queue_until_it_is_mended)
{
    const char *acl = hf_scratch_file("acl", "topic read #\n");
    char *upstream = hf_format("acl_file %s\nlog_type all", acl);

    hf_site_start((struct hf_site_plan){.upstream = upstream, .link = HF_RELAY_CUT});
    hf_site_publish(300);
    hf_relay_set(site.link, HF_RELAY_OPEN);
    hf_await(hf_broker_logged(site.upstream, "'sensor_data/") > 0);
    HF_WAIT_UNTIL(gave_up, 3000, hf_site_report().queued != 300);
    ck_assert(!gave_up);
    /* This server hangs up after a refusal, so some attempts end with no reason. */
    hf_await(strstr(hf_site_report().last_error, "not authori") != NULL);

    hf_write_file(acl, "topic readwrite #\n");
    hf_broker_reload(site.upstream);
    hf_assert_all_arrive_in_any_order();
    free(upstream);
}
END_TEST

Suite *hf_test_suite(void)
{
    Suite *suite = suite_create("refusals");
    TCase *all = hf_site_case(suite, "all");
    TCase *one = hf_site_case(suite, "one");

    hf_add_table_test(all, a_fault_that_hits_every_message_holds_the_queue, passing_faults);
    tcase_add_test(all, a_wrong_acl_holds_the_queue_until_it_is_mended);
    tcase_add_test(all, a_refusal_stays_the_cause_of_the_bare_closes_that_follow);
    tcase_add_test(all, no_subscriber_upstream_is_a_success);
    hf_add_table_test(one, one_refusal_is_retried, passing_faults);
    tcase_add_test(one, a_quota_never_parks_even_while_others_pass);
    return suite;
}
