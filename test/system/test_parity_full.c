/* A message that comes down while the journal is full. It waits out the client's 30 s. */
#include "support/site.h"

static void say_there(const char *topic, struct hf_bytes payload)
{
    ck_assert(hf_is_success(
        hf_publish_once((struct hf_client_options){.port = site.upstream->port},
                        (struct hf_publication){.topic = topic, .payload = payload, .qos = 1})));
}

START_TEST(it_comes_again_once_the_backlog_has_drained)
{
    static const uint8_t command[20000];

    /* The absent host keeps the backlog here while the link is up. */
    hf_site_start((struct hf_site_plan){
        .journal = "journal_max_size 8MiB",
        .topics = "topic sensor_data/# out 1\ntopic commands/# in 1",
        .connection = "primary_host h\nprimary_host_keepalive 5\nreplay_rate unlimited",
        .publisher.noise = 8000});
    struct hf_subscriber *local = hf_site_subscribe(site.gateway, "commands/#");
    hf_publisher_send(site.publisher, HF_ENDLESS);
    hf_await(hf_site_report().refused >= 3);
    hf_publisher_halt(site.publisher);

    say_there("commands/go", (struct hf_bytes){command, sizeof command});
    say_there("STATE/h", hf_bytes_of("ONLINE"));
    hf_await(hf_site_arrivals().distinct > 0);
    hf_assert_contains(hf_site_report().inbound_error, "the journal cannot take");
    ck_assert_uint_eq(hf_relay_tally(site.link).connections, 1);
    hf_await(hf_subscriber_tally(local).total == 1);
    hf_assert_logged("could not be stored");
    hf_site_publish(1);
    hf_assert_all_arrive();
}
END_TEST

START_TEST(one_larger_than_the_journal_arrives_and_keeps_no_other_out)
{
    static uint8_t firmware[3000000];

    hf_site_start((struct hf_site_plan){.journal = "journal_max_size 2MiB",
                                        .topics = "topic commands/# in 1",
                                        .upstream = "log_type subscribe\nlog_type information"});
    struct hf_subscriber *local = hf_site_subscribe(site.gateway, "commands/#");
    hf_await(hf_broker_logged(site.upstream, "commands/#") > 0);

    say_there("commands/update", (struct hf_bytes){firmware, sizeof firmware});
    say_there("commands/go", hf_bytes_of("now"));
    hf_await(hf_subscriber_tally(local).total == 2);
    ck_assert_uint_eq(hf_subscriber_latest(local, "commands/update")->size, sizeof firmware);
    ck_assert_uint_eq(hf_relay_tally(site.link).connections, 1);
}
END_TEST

Suite *hf_test_suite(void)
{
    Suite *suite = suite_create("parity_full");
    TCase *tcase = hf_site_case(suite, "full");

    tcase_add_test(tcase, it_comes_again_once_the_backlog_has_drained);
    tcase_add_test(tcase, one_larger_than_the_journal_arrives_and_keeps_no_other_out);
    return suite;
}
