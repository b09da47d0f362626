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
    ck_assert_uint_eq(hf_relay_tally(site.link).connections, 1);
    hf_await(hf_subscriber_tally(local).total == 1);
    hf_assert_logged("could not be stored");
    hf_site_publish(1);
    hf_assert_all_arrive();
}
END_TEST

Suite *hf_test_suite(void)
{
    Suite *suite = suite_create("parity_full");

    tcase_add_test(hf_site_case(suite, "full"), it_comes_again_once_the_backlog_has_drained);
    return suite;
}
