/* Rows into the stand-in for TDengine, through the whole plugin. */
#include <inttypes.h>
#include <limits.h>
#include <mqtt_protocol.h>
#include <stdlib.h>

#include "support/command.h"
#include "support/posting.h"
#include "support/scratch.h"
#include "support/setup.h"
#include "support/tdengine.h"

#define NICKNAME "x'); DROP TABLE t; --\\"
#define LOCKS "table v_${id}\nsuper_table lock\ntags id\n"

static struct hf_tdengine db;
static int64_t ts;

static const struct hf_tdengine versions[] = {{0}, {.is_2x = true}, {.error_statuses = true}};

static void prepare(struct hf_tdengine settings)
{
    db = settings;
    ts = hf_moment_now().wall_ms - 60000;
    web = hf_web_new((struct hf_web_options){.handle = hf_tdengine_handle, .context = &db});
}

static void start(struct hf_tdengine settings, const char *lines)
{
    prepare(settings);
    hf_web_start(web);
    hf_posting_configure("url http://root:taosdata@127.0.0.1:%u/rest/sql/db\nformat tdengine\n"
                         "replay_rate unlimited\nbatch_delay 10ms\n%s",
                         hf_web_port(web), lines);
    hf_broker_start(site.gateway);
}

static size_t stored(void)
{
    hf_web_lock(web);
    const size_t count = hf_tdengine_count(&db);
    hf_web_unlock(web);
    return count;
}

static void assert_cell(const char *table, int64_t tick, const char *column, const char *want)
{
    hf_web_lock(web);
    ck_assert_pstr_eq(hf_tdengine_cell(&db, table, tick, column), want);
    hf_web_unlock(web);
}

/* Rows of one lock, with their numbers in `longitude`. The one numbered `odd` also has `extra`. */
static void queue(unsigned first, unsigned end, int64_t step_ms, unsigned odd, const char *extra)
{
    struct hf_buffer lines = {0};

    for (unsigned i = first; i < end; i++)
        hf_buffer_printf(&lines, "{\"ts\":%" PRId64 ",\"id\":\"a\",\"longitude\":%u%s}\n",
                         ts + i * step_ms, i, i == odd ? extra : "");
    hf_posting_import((const char *)lines.data);
    hf_buffer_free(&lines);
}

static void assert_numbered(unsigned count, int64_t first_tick)
{
    ck_assert_uint_eq(stored(), count);
    for (unsigned i = 0; i < count; i++) {
        char *number = hf_format("%u", i);
        assert_cell("v_a", first_tick + i, "longitude", number);
        free(number);
    }
}

static void say_receipt(const char *id, const char *nickname)
{
    json_t *receipt =
        json_pack("{sssssfsfsssisisssssisssI}", "id", id, "pid", "10083618796833171", "longitude",
                  102.8622543, "latitude", 24.8614503, "command", "unlock", "LockState", 0,
                  "LockType", 1, "KeyNickName", nickname, "KeyID", "c944c8d0", "ErrorCode", 0,
                  "alarm", "", "ts", (json_int_t)ts);
    char *text = json_dumps(receipt, JSON_REAL_PRECISION(10));

    hf_site_say("lock/7/control_receipt", text);
    free(text);
    json_decref(receipt);
}

START_TEST(the_door_locks_example_works_as_shipped)
{
    char *example = hf_read_file(HF_SOURCE_DIR "/conf/examples/door-locks.conf");
    const char *place = strstr(example, "localhost:6041");

    prepare(versions[_i]);
    setenv("CLOUD_PASSWORD", "taosdata", 1);
    hf_broker_holdfast(site.gateway, "%.*s127.0.0.1:%u%s", (int)(place - example), example,
                       hf_web_port(web), place + strlen("localhost:6041"));
    free(example);
    hf_web_start(web);
    hf_broker_start(site.gateway);
    say_receipt("ab_1", NICKNAME);
    say_receipt("ab_1", "第二把 \"key\"\n100\\%");
    say_receipt("AB_1", "capitals");
    say_receipt("ab-1", "hyphen");
    say_receipt("ab.1`;", "punctuation");
    hf_await_posted(5, 0);

    ck_assert_uint_eq(stored(), 5);
    assert_cell("v_ab_1", ts, "longitude", "1028622543");
    assert_cell("v_ab_1", ts, "latitude", "248614503");
    assert_cell("v_ab_1", ts, "pid", "10083618796833171");
    assert_cell("v_ab_1", ts, "keynickname", NICKNAME);
    assert_cell("v_ab_1", ts + 1, "keynickname", "第二把 \"key\"\n100\\%");
    assert_cell("v_-41-42_1", ts, "keynickname", "capitals");
    assert_cell("v_ab-2d1", ts, "keynickname", "hyphen");
    assert_cell("v_ab-2e1-60-3b", ts, "keynickname", "punctuation");
    ck_assert_str_eq(
        json_string_value(json_object_get(json_object_get(db.tables, "v_-41-42_1"), "tag")),
        "AB_1");
    ck_assert_uint_eq(hf_web_tally(web).gzipped, hf_web_tally(web).requests);
    hf_assert_logged("a row of v_ab_1 is written 1 ms late");
}
END_TEST

static const struct {
    size_t version;
    unsigned place;
    const char *extra;
    const char *reason;
} bad_rows[] = {
    {0, 499, ",\"LockState\":99999", "0x0216"},
    {1, 0, ",\"LockState\":\"\"", "0x0216"},
    {2, 321, ",\"stray\":1", "0x2602"},
    {0, 321, ",\"ts\":1000", "0x060B"}, /* The rest of its batch is written all the same. */
    {0, 321, ",\"alarm\":\"\\u0000\"", "holds a NUL"},
};

START_TEST(one_bad_row_is_parked_while_its_batch_goes_through)
{
    start(versions[bad_rows[_i].version], LOCKS);
    queue(0, 500, 1, bad_rows[_i].place, bad_rows[_i].extra);
    hf_await_posted(499, 1);
    hf_assert_contains(hf_posting_report().last_parked, bad_rows[_i].reason);
    ck_assert_uint_eq(stored(), 499);
    assert_cell("v_a", ts + 498, "longitude", "498");
    ck_assert_uint_lt(hf_web_tally(web).requests, 40);
}
END_TEST

static const struct {
    struct hf_tdengine settings;
    const char *cause;
} faults[] = {
    {{.password = "other"}, "0x0357"},
    {{.is_2x = true, .lacks_database = true}, "0x0380"},
    {{.lacks_super_table = true}, "0x2603"},
};

START_TEST(a_fault_of_the_set_up_holds_the_queue_until_it_is_mended)
{
    start(faults[_i].settings, LOCKS);
    queue(0, 200, 1, UINT_MAX, "");
    hf_assert_logged("holds its queue");
    hf_assert_contains(hf_posting_report().last_error, faults[_i].cause);
    ck_assert_uint_eq(hf_posting_report().queued, 200);

    hf_web_lock(web);
    db.password = NULL;
    db.lacks_database = db.lacks_super_table = false;
    hf_web_unlock(web);
    hf_await_posted(200, 0);
    assert_numbered(200, ts);
}
END_TEST

START_TEST(a_statement_that_is_too_long_is_split)
{
    start((struct hf_tdengine){.most_sql = 5000}, LOCKS);
    queue(0, 1000, 1, UINT_MAX, "");
    hf_await_posted(1000, 0);
    assert_numbered(1000, ts);
}
END_TEST

static const struct {
    struct hf_tdengine settings;
    const char *lines;
} precisions[] = {
    {{.ticks_per_ms = 1}, LOCKS},
    {{.ticks_per_ms = 1, .is_2x = true}, LOCKS},
    {{.ticks_per_ms = 1000}, LOCKS "precision us\n"},
};

/* All rows have one time. Some are delivered before a kill -9, some are written but unanswered, and
 * some come after it, when the batches are cut differently. */
START_TEST(rows_of_one_millisecond_are_each_written_once)
{
    start(precisions[_i].settings, precisions[_i].lines);
    queue(0, 100, 0, UINT_MAX, "");
    hf_await_posted(100, 0);
    hf_web_lose_replies(web, UINT_MAX);
    queue(100, 200, 0, UINT_MAX, "");
    hf_await(stored() > 100);
    hf_broker_kill(site.gateway);

    char *lines = hf_format("%sbatch_rows 7\n", site.gateway->holdfast_lines);
    hf_broker_holdfast(site.gateway, "%s", lines);
    free(lines);
    hf_web_lose_replies(web, 0);
    hf_broker_start(site.gateway);
    queue(200, 300, 0, UINT_MAX, "");
    hf_await_posted(300, 0);
    assert_numbered(300, ts * db.ticks_per_ms);
}
END_TEST

static const char *const feeds[] = {
    LOCKS "topic l out 1", LOCKS
    "rule r\non l\nto db\nsql SELECT payload->>'ts' AS ts, 'a' AS id, 7 AS longitude FROM message"};

START_TEST(a_stamped_message_that_comes_twice_is_one_row)
{
    static const char *const stamps[] = {"ab-1", "ab-2", "ab-1"};

    start(versions[0], feeds[_i]);
    char *text = hf_format("{\"ts\":%" PRId64 ",\"id\":\"a\",\"longitude\":7}", ts);
    for (size_t i = 0; i < HF_COUNT(stamps); i++) {
        mosquitto_property *properties = NULL;

        mosquitto_property_add_string_pair(&properties, MQTT_PROP_USER_PROPERTY, "hf-id",
                                           stamps[i]);
        ck_assert(hf_is_success(hf_publish_once(
            (struct hf_client_options){.port = site.gateway->port},
            (struct hf_publication){"l", hf_bytes_of(text), .qos = 1, .properties = properties})));
        mosquitto_property_free_all(&properties);
    }
    free(text);
    hf_await_posted(3, 0);
    ck_assert_uint_eq(stored(), 2);
}
END_TEST

START_TEST(a_reload_forgets_no_time)
{
    start(versions[0], LOCKS);
    queue(0, 3, 0, UINT_MAX, "");
    hf_await_posted(3, 0);

    char *lines = hf_format("%sgzip true\n", site.gateway->holdfast_lines);
    hf_broker_holdfast(site.gateway, "%s", lines);
    free(lines);
    hf_broker_reload(site.gateway);
    hf_await(hf_broker_logged(site.gateway, "connection db is up") == 2);
    queue(3, 6, 0, UINT_MAX, "");
    hf_await_posted(6, 0);
    assert_numbered(6, ts);
}
END_TEST

START_TEST(a_precision_that_the_database_lacks_merges_nothing)
{
    start(versions[0], LOCKS "precision us\n");
    queue(0, 5, 0, UINT_MAX, "");
    hf_assert_logged("holds its queue");
    ck_assert_uint_eq(hf_posting_report().queued, 5);
    ck_assert_uint_eq(stored(), 0);
}
END_TEST

START_TEST(payloads_without_a_time_fill_a_table_that_exists)
{
    start((struct hf_tdengine){.ticks_per_ms = 1000000}, "table Readings\n");
    for (int i = 0; i < 20; i++)
        hf_site_say("rows/a", "{\"Value\":1,\"state\":\"on\"}");
    hf_site_say("rows/a", "on");
    hf_await_posted(20, 1);
    ck_assert_uint_eq(stored(), 20);
    hf_assert_contains(hf_posting_report().last_parked, "not a JSON object");
}
END_TEST

Suite *hf_test_suite(void)
{
    Suite *suite = suite_create("http tdengine");
    TCase *tcase = hf_posting_case(suite, "tdengine");

    hf_add_table_test(tcase, the_door_locks_example_works_as_shipped, versions);
    hf_add_table_test(tcase, one_bad_row_is_parked_while_its_batch_goes_through, bad_rows);
    hf_add_table_test(tcase, a_fault_of_the_set_up_holds_the_queue_until_it_is_mended, faults);
    tcase_add_test(tcase, a_statement_that_is_too_long_is_split);
    hf_add_table_test(tcase, rows_of_one_millisecond_are_each_written_once, precisions);
    tcase_add_test(tcase, a_reload_forgets_no_time);
    tcase_add_test(tcase, a_precision_that_the_database_lacks_merges_nothing);
    tcase_add_test(tcase, payloads_without_a_time_fill_a_table_that_exists);
    hf_add_table_test(tcase, a_stamped_message_that_comes_twice_is_one_row, feeds);
    return suite;
}
