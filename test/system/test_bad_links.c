/* Links that break cost time, but never a message, and never park one. */
#include "support/site.h"

static const struct {
    const char *protocol;
    struct hf_relay_shape shape;
} flaky_links[] = {
    {"bridge_protocol_version mqttv50", {.min_life_bytes = 1, .max_life_bytes = 20000, .seed = 1}},
    {"bridge_protocol_version mqttv311", {.min_life_bytes = 1, .max_life_bytes = 20000, .seed = 2}},
    {"bridge_protocol_version mqttv311",
     {.round_trip_ms = 20, .min_life_ms = 10, .max_life_ms = 300, .seed = 3}},
    /* Hardly one message a connection, so that many a close finds one alone in flight. */
    {"bridge_protocol_version mqttv311", {.min_life_bytes = 100, .max_life_bytes = 700, .seed = 4}},
    {"", {.round_trip_ms = 40, .min_life_ms = 10, .max_life_ms = 110, .seed = 5}},
};

START_TEST(a_flaky_link_parks_nothing)
{
    hf_site_start((struct hf_site_plan){.connection = flaky_links[_i].protocol,
                                        .shape = flaky_links[_i].shape,
                                        .publisher = {.rate = 200}});
    hf_publisher_send(site.publisher, HF_ENDLESS);
    hf_await(hf_relay_tally(site.link).connections >= 25);
    hf_publisher_halt(site.publisher);
    hf_site_publish(0);

    hf_relay_shape(site.link, (struct hf_relay_shape){0});
    hf_assert_all_arrive_in_any_order();
    hf_await_state("up");
    if (flaky_links[_i].protocol[0] == '\0')
        ck_assert_str_eq(hf_site_report().protocol, "MQTT 5");
}
END_TEST

START_TEST(cuts_keep_the_order)
{
    hf_site_start((struct hf_site_plan){
        .connection = "max_inflight 20", .shape = {.round_trip_ms = 10}, .link = HF_RELAY_CUT});
    hf_site_publish(1500);
    for (uint64_t cuts = 1; cuts <= 6; cuts++) {
        hf_relay_set(site.link, HF_RELAY_OPEN);
        hf_await(hf_site_arrivals().distinct >= cuts * 200);
        hf_relay_set(site.link, HF_RELAY_CUT);
    }
    hf_relay_set(site.link, HF_RELAY_OPEN);
    hf_assert_all_arrive();
    ck_assert_uint_le(hf_site_arrivals().repeats, UINT64_C(6) * 20);
}
END_TEST

START_TEST(attempts_to_connect_back_off)
{
    hf_site_start(
        (struct hf_site_plan){.connection = "restart_timeout 100ms 30s",
                              .script = &(struct hf_server_script){.connack_code = 0x88}});
    hf_site_publish(10);
    hf_await(hf_server_tally(site.server).connects >= 1);

    /* At a constant 100 ms there would be 30. */
    HF_WAIT_UNTIL(hammered, 3000, hf_server_tally(site.server).connects > 20);
    ck_assert(!hammered);
    hf_server_set(site.server, (struct hf_server_script){0});
    hf_assert_all_arrive();
}
END_TEST

Suite *hf_test_suite(void)
{
    Suite *suite = suite_create("bad links");
    TCase *flaky = hf_site_case(suite, "flaky");
    TCase *backoff = hf_site_case(suite, "backoff");

    hf_add_table_test(flaky, a_flaky_link_parks_nothing, flaky_links);
    tcase_add_test(flaky, cuts_keep_the_order);
    tcase_add_test(backoff, attempts_to_connect_back_off);
    return suite;
}
