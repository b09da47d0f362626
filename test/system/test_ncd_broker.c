/* holdfast-ncd and its queue for the broker: outages, overflow, stopping and the status. */
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "support/ncd_stage.h"

/* The shim reads in order, so once it has complained of the noise it has all before that. */
static void queue_while_cut(uint32_t count, const char *const *flags)
{
    hf_relay_set(stage.relay, HF_RELAY_CUT);
    hf_stage_start_shim(hf_relay_port(stage.relay), flags);
    hf_modem_send_counts(stage.modem, 0, count, 1);
    hf_modem_write(stage.modem, hf_bytes_of("noise"));
    hf_expect_shim_log("discarded input");
    hf_expect_shim_log("cannot connect to the broker at 127.0.0.1:");
}

START_TEST(readings_wait_out_an_outage_in_order)
{
    hf_stage_start_broker();
    queue_while_cut(3000, NULL);
    hf_relay_set(stage.relay, HF_RELAY_OPEN);
    hf_modem_send_counts(stage.modem, 3000, 1000, 1);
    hf_expect_counted(4000);
    hf_expect_shim_status("\"published\":4001,\"queued\":0,\"queued_bytes\":0,\"dropped\":0}");
}
END_TEST

START_TEST(an_overflow_drops_the_oldest_and_says_so)
{
    hf_stage_start_broker();
    queue_while_cut(3000, HF_ARGS("--queue-size", "64KiB"));
    hf_expect_shim_log("the queue is full");
    hf_relay_set(stage.relay, HF_RELAY_OPEN);
    hf_expect_shim_status("\"queued\":0,");

    const char *status = hf_subscriber_latest(stage.subscriber, HF_SHIM_STATUS_TOPIC)->payload;
    const uint32_t dropped = (uint32_t)strtoul(strrchr(status, ':') + 1, NULL, 10);
    const uint32_t first = dropped - 1; /* One of them was the mode event. */
    ck_assert(dropped > 2700 && dropped < 2900);
    ck_assert_uint_eq(hf_shim_counted(stage.subscriber, first), 3000 - first);
}
END_TEST

START_TEST(a_full_queue_takes_the_memory_that_it_was_given)
{
    queue_while_cut(300000, NULL);
    hf_expect_shim_log("the queue is full at 67108864 bytes");
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
    ck_assert_uint_lt(hf_process_memory_kib(&stage.shim.process, "VmHWM"),
                      (uint64_t)(64 + 8) * 1024);
#endif
}
END_TEST

START_TEST(sigterm_delivers_the_queue_first)
{
    hf_stage_start_broker();
    queue_while_cut(3000, NULL);
    hf_relay_set(stage.relay, HF_RELAY_OPEN);
    ck_assert_int_eq(hf_process_end(&stage.shim.process, SIGTERM), 0);
    hf_expect_counted(3000);
    hf_expect_shim_status("{\"state\":\"offline\",\"device\":");
    ck_assert(hf_shim_status_has(stage.subscriber, "\"published\":3001,"));
}
END_TEST

START_TEST(sigterm_without_a_broker_says_what_is_lost)
{
    queue_while_cut(10, NULL);
    hf_relay_set(stage.relay, HF_RELAY_SILENT);
    ck_assert_int_eq(hf_process_end(&stage.shim.process, SIGTERM), 1);
    ck_assert(hf_shim_logged(&stage.shim, "11 queued messages are lost"));
}
END_TEST

START_TEST(the_status_is_retained_and_has_a_will)
{
    hf_stage_start_broker();
    hf_stage_start_shim(stage.broker->port, NULL);
    hf_expect_shim_status("\"state\":\"online\"");
    struct hf_subscriber *late = hf_stage_subscribe();
    hf_assert_eventually(hf_shim_status_has(late, "\"state\":\"online\""));
    hf_subscriber_free(late);

    hf_process_end(&stage.shim.process, SIGKILL);
    hf_expect_shim_status("{\"state\":\"offline\"}");
    ck_assert(hf_subscriber_latest(stage.subscriber, HF_SHIM_STATUS_TOPIC)->retain);
}
END_TEST

Suite *hf_test_suite(void)
{
    Suite *suite = suite_create("ncd_broker");
    TCase *tcase = hf_stage_case(suite, "broker");

    tcase_add_test(tcase, readings_wait_out_an_outage_in_order);
    tcase_add_test(tcase, an_overflow_drops_the_oldest_and_says_so);
    tcase_add_test(tcase, a_full_queue_takes_the_memory_that_it_was_given);
    tcase_add_test(tcase, sigterm_delivers_the_queue_first);
    tcase_add_test(tcase, sigterm_without_a_broker_says_what_is_lost);
    tcase_add_test(tcase, the_status_is_retained_and_has_a_will);
    return suite;
}
