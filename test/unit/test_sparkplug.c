/* The edge node, with no link: what a host hears for the records that it is given. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "holdfast/sparkplug.h"
#include "support/scratch.h"
#include "support/setup.h"
#include "support/sparkplug_host.h"
#include "support/sparkplug_wire.h"
#include "support/suite.h"

#define BLOCK "connection c\naddress h\ntopic a out 1\n"

static struct hf_config *config;
static struct hf_sp_node *node;
static struct hf_sp_host *host;
static struct hf_moment now;
static struct hf_error err;
static uint64_t serial;
static size_t tokens;

static void pass(int64_t duration_ms)
{
    now.wall_ms += duration_ms;
    now.boot_ms += duration_ms;
    hf_sp_set_time(node, now);
}

static void set_up(void)
{
    ck_assert_ok(hf_config_from_file(hf_scratch_file("c.conf", BLOCK HF_HOST_LINES), &config, &err),
                 &err);
    node = hf_sp_node_new(config->connections);
    host = hf_sp_host_new(true);
    now = hf_moment_now();
    pass(0);
}

static void tear_down(void)
{
    ck_assert_str_eq(hf_sp_host_tally(host).fault.text, "");
    hf_sp_host_free(host);
    hf_sp_node_free(node);
    hf_config_free(config);
}

static const char *drain(bool caught_up)
{
    struct hf_sp_packet packet;

    hf_sp_set_caught_up(node, caught_up);
    while (hf_sp_next(node, &packet) && packet.verb != HF_SP_NOTHING) {
        hf_sp_host_hear(host, &packet.message);
        tokens += packet.token_count;
    }
    return hf_sp_host_story(host);
}

static const char *begin(struct hf_sp_opening opening)
{
    if (opening.max_packet_size == 0)
        opening.max_packet_size = 1 << 24;
    hf_sp_end(node);
    hf_sp_begin(node, opening);
    return drain(false);
}

#define BEGIN(...) begin((struct hf_sp_opening){.bdseq = 7, __VA_ARGS__})

static struct hf_record accept(const char *topic, const char *payload)
{
    pass(10);
    const struct hf_record record = {
        .message = {.topic = hf_bytes_of(topic), .payload = hf_bytes_of(payload)},
        .id.serial = ++serial,
        .accepted = now,
        .send_qos = 1};
    hf_sp_observe(node, &record);
    return record;
}

static enum hf_status offer(struct hf_record record, bool historical)
{
    record.historical = historical;
    ck_assert(hf_sp_can_take(node));
    return hf_sp_take(node, record.id.serial, &record, &err);
}

static const char *live(const char *topic, const char *payload)
{
    ck_assert_ok(offer(accept(topic, payload), false), &err);
    return drain(true);
}

static void restart(void)
{
    struct hf_buffer saved[4] = {0};
    struct hf_buffer one = {0};
    size_t slot;

    while (hf_sp_save_next(node, &slot, &one))
        hf_buffer_put_bytes(&saved[slot], hf_buffer_bytes(&one));
    hf_sp_node_free(node);
    node = hf_sp_node_new(config->connections);
    pass(10);
    for (slot = 0; slot < HF_COUNT(saved); slot++) {
        ck_assert(hf_sp_restore(node, hf_buffer_bytes(&saved[slot])));
        hf_buffer_free(&saved[slot]);
    }
    hf_buffer_free(&one);
}

static const struct {
    const char *topic;
    const char *payload;
    const char *birth;
} births[] = {
    {"s/00:13", "{\"a\":{\"b\":1,\"c\":\"x\"},\"on\":true}",
     "s--00:13 a/b:Double=1 a/c:String='x' on:Boolean=true"},
    {"line-1/a-/--b", "21.5", "line-1--a%2D--%2D%2Db value:Double=21.5"},
    {"/a//%41%", "\xEF\xBB\xBF \"\\u00e9\"\r\n", "--a----%2541% value:String='é'"},
    {"a", "[1,{\"x\":[false]}]", "a value/0:Double=1 value/1/x/0:Boolean=false"},
    {"a", "{\"a/b\":1,\"a\":{\"b\":2},\"\":3,\"%FF\":4,\"x~String\":5,\"\\u0000\\n\":6,\"5 %\":7}",
     "a a%2Fb:Double=1 a/b:Double=2 %FF:Double=3 %25FF:Double=4 x%7EString:Double=5 "
     "%00%0A:Double=6 5 %:Double=7"},
    {"a", "{\"a\":9007199254740992,\"b\":9007199254740993,\"c\":-9223372036854775808}",
     "a a:Double=9007199254740992 b:Int64=9007199254740993 c:Int64=-9223372036854775808"},
    {"a", "{\"a\":18446744073709551615,\"b\":18446744073709551616,\"c\":1e999,\"d\":-2e-3}",
     "a a:UInt64=18446744073709551615 b:String='18446744073709551616' c:String='1e999' "
     "d:Double=-0.002"},
    {"a", "{\"no type yet\":null,\"none\":{},\"s\":\"\"}", "a s:String=''"},
};

START_TEST(leaves_become_metrics_with_names_of_their_own)
{
    char *story = hf_format("NBIRTH\nDBIRTH %s\n", births[_i].birth);

    accept(births[_i].topic, births[_i].payload);
    ck_assert_str_eq(BEGIN(), story);
    free(story);
}
END_TEST

static const struct {
    const char *first;
    const char *second;
    const char *story;
} changes[] = {
    {"{\"t\":20}", "{\"t\":20.5}", "DDATA a t=20.5\n"},
    {"{\"t\":20}", "{\"t\":null}", "DDATA a t=null\n"},
    {"{\"t\":20}", "{\"t\":\"err\"}",
     "DBIRTH a t:Double=null t~String:String='err'\nDDATA a t=null t~String='err'\n"},
    {"{\"t\":20}", "{\"t\":9007199254740993}",
     "DBIRTH a t:Double=null t~Int64:Int64=9007199254740993\n"
     "DDATA a t=null t~Int64=9007199254740993\n"},
    {"{\"t\":9007199254740993}", "{\"t\":-5}", "DDATA a t=-5\n"},
    {"{\"t\":18446744073709551615}", "{\"t\":5}", "DDATA a t=5\n"},
    {"{\"t\":[1,2],\"tt\":3}", "{\"t\":[4]}", "DDATA a t/0=4 t/1=null\n"},
    {"{\"t\":{\"x\":1}}", "{\"t\":null}", "DDATA a t/x=null\n"},
    {"{\"t\":1}", "{\"u\":2}", "DBIRTH a t:Double=1 u:Double=2\nDDATA a u=2\n"},
};

START_TEST(a_metric_keeps_its_type_across_a_restart)
{
    BEGIN();
    live("a", changes[_i].first);
    restart();
    BEGIN();
    ck_assert_str_eq(live("a", changes[_i].second), changes[_i].story);
    ck_assert_uint_eq(tokens, 2);
}
END_TEST

START_TEST(a_second_type_is_null_once_the_first_is_back)
{
    accept("a", "{\"t\":1}");
    accept("a", "{\"t\":\"err\"}");
    restart();
    BEGIN();
    ck_assert_str_eq(live("a", "{\"t\":2}"), "DDATA a t=2 t~String=null\n");
}
END_TEST

static char *repeat(const char *head, const char *format, int count, const char *tail)
{
    struct hf_buffer text = {0};

    hf_buffer_printf(&text, "%s", head);
    for (int i = 0; i < count; i++) {
        for (const char *at = format; *at != '\0'; at++)
            hf_buffer_printf(&text, *at == '#' ? "%d" : "%c", *at == '#' ? i : *at);
    }
    hf_buffer_printf(&text, "%s", tail);
    return (char *)text.data;
}

static const struct {
    const char *head, *each;
    int count;
    const char *tail, *reason;
} refusals[] = {
    {"", "", 0, "", "empty"},
    {"ON", "", 0, "", "not JSON"},
    {"{\"a\":1,", "", 0, "", "not valid JSON"},
    {"{\"a\":\"\xFF\"}", "", 0, "", "UTF-8"},
    {"", "[", 17, "]]]]]]]]]]]]]]]]]", "16 deep"},
    {"{", "\"k#\":1,", 2000, "\"z\":1}", "2,000 values"},
    {"{\"", "k", 513, "\":1}", "512 bytes"},
    {"\"", "12345678", 1 << 17, "\"", "1 MiB"},
};

START_TEST(what_cannot_be_sent_says_why_and_leaves_no_trace)
{
    char *payload =
        repeat(refusals[_i].head, refusals[_i].each, refusals[_i].count, refusals[_i].tail);

    BEGIN();
    ck_assert_int_eq(offer(accept("a", payload), false), HF_EFORMAT);
    ck_assert_msg(strstr(err.text, refusals[_i].reason) != NULL, "%s", err.text);
    ck_assert_str_eq(drain(true), "");
    free(payload);
}
END_TEST

START_TEST(a_device_with_too_many_metrics_keeps_those_it_has)
{
    char *payload = repeat("{", "\"k#\":1,", 1998, "\"z\":1}");

    BEGIN();
    live("a", payload);
    ck_assert_int_eq(offer(accept("a", "{\"z\":\"x\",\"y\":1}"), false), HF_EFULL);
    ck_assert_str_eq(live("a", "{\"z\":2}"), "DDATA a z=2\n");
    free(payload);
}
END_TEST

START_TEST(only_dead_devices_make_room_for_new_ones)
{
    char topic[16];

    for (int i = 0; i < 10000; i++) {
        snprintf(topic, sizeof topic, "d%d", i);
        accept(topic, "1");
    }
    BEGIN();
    ck_assert_int_eq(offer(accept("new", "2"), false), HF_EFULL);
    pass(3600000);
    drain(true);
    ck_assert_uint_eq(hf_sp_host_tally(host).ddeaths, 10000);
    ck_assert_str_eq(live("new", "2"), "DBIRTH new value:Double=2\nDDATA new value=2\n");
}
END_TEST

START_TEST(a_new_value_changes_little_of_what_is_stored)
{
    char *wide = repeat("{", "\"m#\":#,", 1000, "\"last\":0}");
    struct hf_buffer before = {0};
    struct hf_buffer after = {0};
    size_t changed = 0;
    size_t slot;

    accept("a", wide);
    ck_assert(hf_sp_save_next(node, &slot, &before));
    ck_assert_uint_lt(before.size, 2 * strlen(wide));
    ck_assert(!hf_sp_save_next(node, &slot, &after));
    accept("a", "{\"m500\":0.1}");
    ck_assert(hf_sp_save_next(node, &slot, &after));

    struct hf_scanner old = {.rest = hf_buffer_bytes(&before)};
    for (struct hf_scanner parts = {.rest = hf_buffer_bytes(&after)}; parts.rest.size > 0;) {
        const struct hf_bytes part = hf_scan_bytes(&parts, hf_scan_varint(&parts));
        if (!hf_bytes_equal(part, hf_scan_bytes(&old, hf_scan_varint(&old))))
            changed += part.size;
    }
    ck_assert_uint_lt(changed, 600);
    accept("a", "{\"last\":2}");
    restart();
    BEGIN();
    ck_assert_str_eq(hf_sp_host_value(host, "a", "m500"), "0.1");
    ck_assert_str_eq(hf_sp_host_value(host, "a", "m999"), "999");
    hf_buffer_free(&before);
    hf_buffer_free(&after);
    free(wide);
}
END_TEST

START_TEST(a_long_array_travels_as_its_text)
{
    char *payload = repeat("[", "#,", 5000, "0]");
    char *quoted = hf_format("'%s'", payload);

    BEGIN();
    live("a", payload);
    ck_assert(strcmp(hf_sp_host_value(host, "a", "value"), quoted) == 0);
    free(payload);
    free(quoted);
}
END_TEST

START_TEST(births_have_the_newest_values_and_the_backlog_is_history)
{
    const struct hf_record queued[] = {accept("a", "{\"t\":1}"), accept("b", "{\"t\":2}"),
                                       accept("a", "{\"t\":3}")};

    restart();
    ck_assert_str_eq(BEGIN(), "NBIRTH\nDBIRTH a t:Double=3\nDBIRTH b t:Double=2\n");
    for (size_t i = 0; i < HF_COUNT(queued); i++)
        ck_assert_ok(offer(queued[i], true), &err);
    ck_assert_str_eq(drain(false), "");
    ck_assert_str_eq(live("a", "{\"t\":4}"), "DDATA b t=(2)\nDDATA a t=(1) t=(3) t=4\n");
    ck_assert_uint_eq(tokens, 4);
}
END_TEST

START_TEST(a_newest_value_that_went_as_history_or_never_becomes_current)
{
    accept("a", "{\"t\":1,\"u\":1}");
    BEGIN();
    ck_assert_ok(offer(accept("a", "{\"t\":2}"), true), &err);
    accept("a", "{\"u\":3}");
    pass(500);
    ck_assert_str_eq(drain(false), "DDATA a t=(2)\n");
    ck_assert_str_eq(drain(true), "DDATA a t=2 u=3\n");
    ck_assert_str_eq(drain(true), "");
}
END_TEST

START_TEST(a_value_that_a_rebirth_has_overtaken_is_history)
{
    BEGIN();
    live("a", "1");
    ck_assert_ok(offer(accept("a", "2"), false), &err);
    accept("a", "3");
    hf_sp_begin(node, (struct hf_sp_opening){.bdseq = 7, .max_packet_size = 1000});
    ck_assert(!hf_sp_can_take(node));
    ck_assert_str_eq(drain(true), "NBIRTH\nDBIRTH a value:Double=3\nDDATA a value=(2)\n");
    ck_assert(hf_sp_asks_rebirth(hf_wire_rebirth()));
    ck_assert(!hf_sp_asks_rebirth((struct hf_bytes){hf_wire_rebirth().data, 29}));
}
END_TEST

START_TEST(a_value_has_the_time_of_its_payload_or_of_its_acceptance)
{
    BEGIN();
    live("a", "{\"t\":1}");
    ck_assert_int_eq(hf_sp_host_time(host, "a", "t"), now.wall_ms);
    ck_assert_ok(offer(accept("a", "{\"u\":1,\"received\":1700000000900}"), false), &err);
    drain(true);
    ck_assert_ok(offer(accept("a", "{\"u\":2,\"received\":1700000000500}"), false), &err);
    live("a", "{\"u\":3,\"received\":1700000000100}");
    ck_assert_int_eq(hf_sp_host_time(host, "a", "u"), 1700000000100);
}
END_TEST

START_TEST(a_silent_device_dies_and_is_born_again_only_with_something_to_say)
{
    BEGIN();
    live("a", "1");
    const struct hf_record queued = accept("b", "2");
    pass(3600001);
    ck_assert_str_eq(drain(false), "DDEATH a\n");
    ck_assert_str_eq(BEGIN(.has_backlog = true, .oldest = queued.accepted),
                     "NBIRTH\nDBIRTH b value:Double=2\n");
    ck_assert_ok(offer(queued, true), &err);
    pass(500);
    ck_assert_str_eq(drain(false), "DDATA b value=(2)\nDDEATH b\n");
    ck_assert_str_eq(live("a", "3"), "DBIRTH a value:Double=3\nDDATA a value=3\n");
}
END_TEST

START_TEST(no_message_passes_the_servers_limit)
{
    char *texts =
        repeat("{", "\"k#\":\"0123456789012345678901234567890123456789\",", 8, "\"z\":1}");
    char *long_text = repeat("{\"z\":\"", "x", 500, "\"}");
    char *many = repeat("{", "\"m#\":1,", 20, "\"z\":1}");

    accept("a", texts);
    BEGIN(.max_packet_size = 500);
    drain(true);
    ck_assert_str_eq(hf_sp_host_value(host, "a", "k7"),
                     "'0123456789012345678901234567890123456789'");
    ck_assert_int_eq(offer(accept("a", long_text), false), HF_EFORMAT);
    ck_assert_int_eq(offer(accept("a", many), false), HF_EFORMAT);
    ck_assert_ptr_nonnull(strstr(err.text, "DBIRTH would pass the limit of 500"));
    for (int i = 0; i < 300; i++)
        live("a", texts);
    ck_assert_uint_eq(tokens, 300);
    ck_assert_uint_le(hf_sp_host_tally(host).largest, 490);
    free(texts);
    free(long_text);
    free(many);
}
END_TEST

/* The first part may have been behind a gap in seq, and the last part alone carries the token. */
START_TEST(a_record_that_a_rebirth_interrupts_is_sent_whole_after_it)
{
    char *texts =
        repeat("{", "\"k#\":\"0123456789012345678901234567890123456789\",", 8, "\"z\":1}");
    const struct hf_record record = accept("a", texts);
    struct hf_sp_packet first;

    BEGIN(.max_packet_size = 500);
    ck_assert_ok(offer(record, true), &err);
    hf_sp_flush(node);
    ck_assert(hf_sp_next(node, &first) && first.verb == HF_SP_DDATA && first.token_count == 0);
    hf_sp_begin(node, (struct hf_sp_opening){.bdseq = 7, .max_packet_size = 500});
    ck_assert_ptr_nonnull(strstr(drain(false), "DDATA a k0=("));
    ck_assert_uint_eq(tokens, 1);
    free(texts);
}
END_TEST

/* The checking host is itself of no use unless it notices. */
START_TEST(the_host_names_a_broken_assertion)
{
    struct hf_sp_packet lost;

    BEGIN();
    live("a", "1");
    ck_assert_ok(offer(accept("a", "2"), false), &err);
    ck_assert(hf_sp_next(node, &lost));
    live("a", "3");
    ck_assert_ptr_nonnull(strstr(hf_sp_host_tally(host).fault.text, "payloads-ddata-seq-inc"));
    hf_sp_host_free(host);
    host = hf_sp_host_new(false);
}
END_TEST

Suite *hf_test_suite(void)
{
    Suite *suite = suite_create("sparkplug");
    TCase *tcase = hf_test_case(suite, "node");

    tcase_add_checked_fixture(tcase, set_up, tear_down);
    hf_add_table_test(tcase, leaves_become_metrics_with_names_of_their_own, births);
    hf_add_table_test(tcase, a_metric_keeps_its_type_across_a_restart, changes);
    tcase_add_test(tcase, a_second_type_is_null_once_the_first_is_back);
    hf_add_table_test(tcase, what_cannot_be_sent_says_why_and_leaves_no_trace, refusals);
    tcase_add_test(tcase, a_device_with_too_many_metrics_keeps_those_it_has);
    tcase_add_test(tcase, only_dead_devices_make_room_for_new_ones);
    tcase_add_test(tcase, a_long_array_travels_as_its_text);
    tcase_add_test(tcase, a_new_value_changes_little_of_what_is_stored);
    tcase_add_test(tcase, births_have_the_newest_values_and_the_backlog_is_history);
    tcase_add_test(tcase, a_newest_value_that_went_as_history_or_never_becomes_current);
    tcase_add_test(tcase, a_value_that_a_rebirth_has_overtaken_is_history);
    tcase_add_test(tcase, a_value_has_the_time_of_its_payload_or_of_its_acceptance);
    tcase_add_test(tcase, a_silent_device_dies_and_is_born_again_only_with_something_to_say);
    tcase_add_test(tcase, no_message_passes_the_servers_limit);
    tcase_add_test(tcase, a_record_that_a_rebirth_interrupts_is_sent_whole_after_it);
    tcase_add_test(tcase, the_host_names_a_broken_assertion);
    return suite;
}
