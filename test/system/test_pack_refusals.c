/* Packs that the upstream will not take, for its rights or its limits: nothing is lost. */
#include <stdlib.h>
#include <zstd.h>

#include "holdfast/pack.h"
#include "holdfast/random.h"
#include "support/packing.h"
#include "support/scratch.h"
#include "support/setup.h"

static bool limit_has(const char *part)
{
    return strstr(hf_site_report().limit, part) != NULL;
}

static const struct {
    const char *receiver;
    const char *why;
} unwilling[] = {
    {NULL, "sends no receipt"},
    {"", "no `unpack` line"},
    {"unpack other/#", "do not allow sensor_data/"},
};

START_TEST(an_upstream_that_does_not_unpack_leaves_all_queued)
{
    hf_packing_start(unwilling[_i].receiver, (struct hf_site_plan){0});
    hf_site_publish(300);
    hf_await(limit_has(unwilling[_i].why));
    ck_assert_uint_eq(hf_site_report().queued, 300);
    ck_assert_uint_lt(hf_relay_tally(site.link).bytes_up, 1000);

    if (unwilling[_i].receiver == NULL)
        return;
    hf_reload_receiver(HF_UNPACK_LINES);
    hf_assert_all_arrive_once();
    hf_await(hf_site_report().limit[0] == '\0');
}
END_TEST

START_TEST(allowed_messages_pass_those_that_are_not)
{
    hf_packing_start("unpack sensor_data/good", (struct hf_site_plan){0});
    hf_site_publish(500);
    hf_site_say("sensor_data/good", "1");
    hf_await(hf_subscriber_sees(site.consumer, "sensor_data/good", "1"));
    hf_await(hf_site_report().queued == 500 && limit_has("do not allow"));
    ck_assert_uint_eq(hf_site_arrivals().distinct, 0);

    hf_site_say("sensor_data/good", "2");
    hf_reload_receiver(HF_UNPACK_LINES);
    hf_assert_all_arrive_once();
}
END_TEST

START_TEST(a_right_that_is_taken_away_holds_at_once)
{
    hf_packing_start(HF_UNPACK_LINES, (struct hf_site_plan){0});
    hf_site_publish(10);
    hf_assert_all_arrive_once();
    hf_reload_receiver("unpack other");
    hf_await(hf_broker_logged(site.upstream, "reloaded the configuration") == 1);
    hf_site_publish(10);
    hf_await(limit_has("do not allow"));
    ck_assert_uint_eq(hf_unpacked_count(), 10);
    ck_assert_uint_eq(hf_site_report().queued, 10);
}
END_TEST

static const char *const protocols[] = {HF_PACK_LINES,
                                        HF_PACK_LINES "bridge_protocol_version mqttv311"};

START_TEST(the_acl_needs_one_line_and_status_names_it)
{
    const char *acl = hf_scratch_file("acl", "topic read #\n");
    struct hf_buffer upstream = {0};

    hf_buffer_printf(&upstream, "acl_file %s", acl);
    hf_packing_start(HF_UNPACK_LINES, (struct hf_site_plan){.upstream = (const char *)upstream.data,
                                                            .connection = protocols[_i]});
    hf_site_publish(10);
    hf_await(limit_has("topic write holdfast/pack/gw"));
    ck_assert_uint_eq(hf_site_report().queued, 10);

    hf_write_file(acl, "topic read sensor_data/#\npattern write holdfast/pack/%%c\n");
    hf_broker_reload(site.upstream);
    hf_site_restart();
    hf_assert_all_arrive_once();
    hf_buffer_free(&upstream);
}
END_TEST

static void say_noise(size_t size)
{
    uint8_t *noise = hf_must_alloc(size);
    uint64_t random = size;

    for (size_t i = 0; i < size; i++)
        noise[i] = (uint8_t)hf_random_next(&random);
    ck_assert(hf_is_success(hf_publish_once(
        (struct hf_client_options){.port = site.gateway->port},
        (struct hf_publication){"sensor_data/noise", {noise, size}, 1, false, NULL})));
    free(noise);
}

static const struct {
    const char *upstream;
    const char *connection;
} limits[] = {
    {"max_packet_size 600", HF_PACK_LINES},
    {"message_size_limit 600", HF_PACK_LINES},
    {"max_packet_size 600", HF_PACK_LINES "bridge_protocol_version mqttv311"},
    {"message_size_limit 600",
     HF_PACK_LINES "bridge_protocol_version mqttv311\nkeepalive_interval 5"},
};

START_TEST(packs_shrink_to_the_servers_limit)
{
    hf_packing_start(HF_UNPACK_LINES, (struct hf_site_plan){.link = HF_RELAY_CUT,
                                                            .upstream = limits[_i].upstream,
                                                            .connection = limits[_i].connection});
    hf_site_publish(400);
    hf_relay_set(site.link, HF_RELAY_OPEN);
    hf_assert_all_arrive_once();
}
END_TEST

START_TEST(a_large_message_passes_or_is_parked_with_its_reason)
{
    hf_packing_start(HF_UNPACK_LINES, (struct hf_site_plan){.upstream = "max_packet_size 2000000",
                                                            .gateway = "max_packet_size 10000000"});
    say_noise(1500000);
    say_noise(2100000);
    hf_site_publish(10);
    say_noise(9000000);
    hf_await(hf_site_report().parked == 2 && hf_site_missing() == 0);
    hf_assert_contains(hf_site_report().last_parked, "too large");
    ck_assert_uint_eq(hf_subscriber_latest(site.consumer, "sensor_data/noise")->size, 1500000);
}
END_TEST

START_TEST(a_full_receiver_takes_nothing_until_it_has_room)
{
    hf_packing_start(hf_with_dead_end(HF_UNPACK_LINES "journal_max_size 1MiB"),
                     (struct hf_site_plan){.publisher.noise = 4000});
    hf_site_publish(400);
    hf_await(limit_has("journal is full"));
    ck_assert_uint_gt(hf_site_report().queued, 0);
    hf_reload_receiver(HF_UNPACK_LINES);
    hf_assert_all_arrive_once();
}
END_TEST

/* Other clients spend the shared allowance on frames that turn out to be no packs. Returns whether
 * the gateway has been turned down. */
static bool crowd_out(struct hf_bytes frame)
{
    static char blank[50000];

    for (char id[] = "a"; id[0] <= 'd'; id[0]++)
        hf_send_pack_body(id, frame);
    memset(blank, ' ', sizeof blank - 1);
    hf_site_say("sensor_data/blank", blank);
    return limit_has("come too fast");
}

START_TEST(a_gateway_that_is_turned_down_for_work_retries_and_loses_nothing)
{
    uint8_t *zeroes = hf_must_alloc(2 * HF_PACK_MOST_BYTES);
    uint8_t body[2048] = {0};
    const size_t size = ZSTD_compress(body + 4, sizeof body - 4, zeroes, 2 * HF_PACK_MOST_BYTES, 1);

    free(zeroes);
    ck_assert(!ZSTD_isError(size));
    hf_packing_start(HF_UNPACK_LINES, (struct hf_site_plan){0});
    hf_await(crowd_out((struct hf_bytes){body, 4 + size}));
    hf_site_publish(100);
    hf_assert_all_arrive_once();
    ck_assert_uint_eq(hf_unpacked_count(), hf_site_report().accepted);
}
END_TEST

Suite *hf_test_suite(void)
{
    Suite *suite = suite_create("pack refusals");
    TCase *rights = hf_site_case(suite, "rights");
    TCase *sizes = hf_site_case(suite, "sizes");

    hf_add_table_test(rights, an_upstream_that_does_not_unpack_leaves_all_queued, unwilling);
    tcase_add_test(rights, allowed_messages_pass_those_that_are_not);
    tcase_add_test(rights, a_right_that_is_taken_away_holds_at_once);
    hf_add_table_test(rights, the_acl_needs_one_line_and_status_names_it, protocols);
    hf_add_table_test(sizes, packs_shrink_to_the_servers_limit, limits);
    tcase_add_test(sizes, a_gateway_that_is_turned_down_for_work_retries_and_loses_nothing);
    tcase_add_test(sizes, a_large_message_passes_or_is_parked_with_its_reason);
    tcase_add_test(sizes, a_full_receiver_takes_nothing_until_it_has_room);
    return suite;
}
