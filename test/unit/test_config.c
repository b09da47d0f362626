/* What valid configurations mean. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "holdfast/config.h"
#include "support/scratch.h"
#include "support/suite.h"

#define BLOCK "connection c\naddress h\ntopic t\n"

static struct hf_config *config;
static const struct hf_connection_config *connection;

static void load_file(const char *path)
{
    struct hf_error err;

    ck_assert_ok(hf_config_from_file(path, &config, &err), &err);
    connection = config->connections;
}

#define load(...) load_file(hf_scratch_file("holdfast.conf", __VA_ARGS__))

static void unload(void)
{
    hf_config_free(config);
}

START_TEST(an_empty_file_has_the_journals_defaults)
{
    load("%s", "");
    ck_assert_str_eq(config->journal_dir, "/var/lib/mosquitto/holdfast");
    ck_assert_int_eq(config->journal_sync_ms, 0);
    ck_assert_uint_eq(config->journal_max_size, 0);
    ck_assert_uint_eq(config->journal_min_free, 134217728);
    ck_assert(!config->journal_drop_oldest);
    ck_assert_uint_eq(config->connection_count, 0);
}
END_TEST

START_TEST(a_bare_block_has_its_defaults)
{
    char host[256];
    char want[512];

    load(BLOCK);
    ck_assert_int_eq(gethostname(host, sizeof host), 0);
    snprintf(want, sizeof want, "%s.c", host);
    ck_assert_str_eq(connection->clientid, want);
    snprintf(want, sizeof want, "$SYS/broker/connection/%s.c/state", host);
    ck_assert_str_eq(connection->notification_topic, want);
    ck_assert(connection->notifications && !connection->cleansession);
    ck_assert(!connection->username && !connection->password && !connection->tls.cafile);
    ck_assert_int_eq(connection->keepalive_s, 60);
    ck_assert_int_eq(connection->restart_min_ms, 1000);
    ck_assert_int_eq(connection->restart_max_ms, 30000);
    ck_assert_int_eq(connection->protocol, HF_PROTOCOL_AUTO);
    ck_assert_uint_eq(connection->replay_rate, 1000);
    ck_assert_uint_eq(connection->max_inflight, 0);
}
END_TEST

START_TEST(every_directive_reaches_its_field)
{
    load("journal_dir /a b\njournal_max_size 1MiB\nconnection c # ours\naddresses h:1\ntopic t\n"
         "clientid id 1\nusername u\npassword p\ncleansession true # why not\nnotifications 0\n"
         "bridge_protocol_version mqttv31\nbridge_cafile /ca\nbridge_capath /cas\n"
         "bridge_certfile /crt\nbridge_keyfile /key\nnotification_topic n/t\n"
         "journal_full drop_oldest\nreplay_rate unlimited\nmax_inflight 65535\n"
         "connection d\naddress h:1\ntopic t\nbridge_protocol_version mqttv50\nreplay_rate 7\n");
    ck_assert_str_eq(config->journal_dir, "/a b");
    ck_assert_uint_eq(config->journal_max_size, 1048576);
    ck_assert(config->journal_drop_oldest);
    ck_assert_uint_eq(config->connection_count, 2);
    ck_assert_str_eq(connection->name, "c");
    ck_assert_str_eq(connection->clientid, "id 1");
    ck_assert_str_eq(connection->username, "u");
    ck_assert_str_eq(connection->password, "p");
    ck_assert(connection->cleansession && !connection->notifications);
    ck_assert_int_eq(connection->protocol, HF_PROTOCOL_V31);
    ck_assert_str_eq(connection->tls.cafile, "/ca");
    ck_assert_str_eq(connection->tls.capath, "/cas");
    ck_assert_str_eq(connection->tls.certfile, "/crt");
    ck_assert_str_eq(connection->tls.keyfile, "/key");
    ck_assert_str_eq(connection->notification_topic, "n/t");
    ck_assert_uint_eq(connection->replay_rate, 0);
    ck_assert_uint_eq(connection->max_inflight, 65535);
    ck_assert_int_eq(connection[1].protocol, HF_PROTOCOL_V5);
    ck_assert_uint_eq(connection[1].replay_rate, 7);
    ck_assert_ptr_null(connection[1].password);
}
END_TEST

static const char *const saved_forms[] = {
    "connection c\naddress h:2\nremote_username u\nremote_password a #b\ntopic t/# out 2\n",
    "connection c\naddress h:2\nremote_username u\nremote_password a #b\ntopic t/# out 2",
    "connection c\r\naddress h:2\r\nusername u\r\npassword a #b\r\n\r\ntopic t/# out 2\r\n",
    "connection c\raddress h:2\rusername u\rpassword a #b\rtopic t/# out 2\r",
    ("\xEF\xBB\xBF# joined\nconnection c\naddress h:2\n\xEF\xBB\xBFusername u\npassword a #b\n"
     "topic t/# out 2\n"),
    "connection\tc\n\taddress\th:2\n\tusername\tu\n\tpassword\t\ta #b\n\ttopic\tt/#\tout\t2\n",
    " connection  c \n  # x\n  address h:2\t\n username u \n password  a #b  \n topic t/#  OUT  2 "
    "\n",
    "# caf\xE9 \\\nconnection c\naddress h:2\nusername u\npassword a #b\ntopic t/# out 2\n",
    "connection c\naddress\\\n  h:2\nusername u\npassword a #\\\nb\ntopic t/# \\ \r\n#x\n out "
    "\\\n2\n",
    "connection c\naddress ${env:HF_HOST}:2\nusername u\npassword ${env:HF_WORD}b\ntopic t/# out "
    "2\n",
};

static void assert_saved_form(void)
{
    ck_assert_uint_eq(config->connection_count, 1);
    ck_assert_str_eq(connection->name, "c");
    ck_assert_str_eq(connection->addresses->host, "h");
    ck_assert_int_eq(connection->addresses->port, 2);
    ck_assert_str_eq(connection->username, "u");
    ck_assert_str_eq(connection->password, "a #b");
    ck_assert_str_eq(connection->topics->local_pattern, "t/#");
    ck_assert_int_eq(connection->topics->qos, 2);
}

START_TEST(files_as_people_save_them_read_alike)
{
    setenv("HF_HOST", "h", 1);
    setenv("HF_WORD", "a #", 1);
    load("%s", saved_forms[_i]);
    assert_saved_form();
}
END_TEST

START_TEST(options_read_like_a_file)
{
    static const struct hf_option options[] = {
        {"connection", "c "},         {"address", "h:2"},      {"remote_username", "u"},
        {"remote_password", "a #b "}, {"topic\tt/#", "out 2"},
    };
    struct hf_error err;

    ck_assert_ok(hf_config_from_options(options, HF_COUNT(options), &config, &err), &err);
    connection = config->connections;
    assert_saved_form();
}
END_TEST

static const char *const passwords[] = {
    "two  words",  "#hash",       "a # b", "\"quoted\"",
    "back\\slash", "$HOME${x}%s", "pä\tß", "password 1",
};

START_TEST(a_password_is_the_rest_of_its_line)
{
    load(BLOCK "remote_username u\nremote_password %s\n", passwords[_i]);
    ck_assert_str_eq(connection->password, passwords[_i]);
}
END_TEST

START_TEST(a_variable_is_taken_as_it_is)
{
    setenv("HF_WORD", " ${env:HF_WORD}\\", 1);
    load(BLOCK "remote_password ${env:HF_WORD}\nremote_username u\n");
    ck_assert_str_eq(connection->password, " ${env:HF_WORD}\\");
}
END_TEST

static const struct {
    const char *duration;
    int64_t ms;
    const char *size;
    uint64_t bytes;
} quantities[] = {
    {"always", 0, "0", 0},
    {"2", 2000, "4096", 4096},
    {"500ms", 500, "64KiB", 65536},
    {"500 MS", 500, "64 kib", 65536},
    {"30s", 30000, "500MB", 500000000},
    {"5m", 300000, "2G", 2147483648},
    {"24H", 86400000, "2gb", 2000000000},
    {"7 d", 604800000, "1kB", 1000},
    {"1.5h", 5400000, "1.5 M", 1572864},
    {"0.1ms", 1, "010", 10},
    {"3650d", 315360000000, "1024TiB", 1125899906842624},
};

START_TEST(durations_and_sizes_have_units)
{
    load("journal_sync %s\njournal_min_free %s\n", quantities[_i].duration, quantities[_i].size);
    ck_assert_int_eq(config->journal_sync_ms, quantities[_i].ms);
    ck_assert_uint_eq(config->journal_min_free, quantities[_i].bytes);
}
END_TEST

static const struct {
    const char *restart;
    int64_t min_ms, max_ms;
    const char *keepalive;
    int keepalive_s;
} timers[] = {
    {"20", 20000, 20000, "0", 5},        {"10 60", 10000, 60000, "4", 5},
    {"0", 1000, 1000, "65535", 65535},   {"100 ms 2 m", 100, 120000, "2m", 120},
    {"5 # s", 5000, 5000, "30 # s", 30},
};

START_TEST(timers_follow_mosquitto)
{
    load(BLOCK "restart_timeout %s\nkeepalive_interval %s\n", timers[_i].restart,
         timers[_i].keepalive);
    ck_assert_int_eq(connection->restart_min_ms, timers[_i].min_ms);
    ck_assert_int_eq(connection->restart_max_ms, timers[_i].max_ms);
    ck_assert_int_eq(connection->keepalive_s, timers[_i].keepalive_s);
}
END_TEST

static const struct {
    const char *text, *host;
    int port;
} addresses[] = {
    {"a-b.example", "a-b.example", 1883},
    {"10.0.0.1:65535 # spare", "10.0.0.1", 65535},
    {"::1:1884", "::1", 1884},
    {"[2001:db8::1]:8883", "2001:db8::1", 8883},
    {"[::1]", "::1", 1883},
    {"fe80::1%eth0:1883", "fe80::1%eth0", 1883},
};

START_TEST(addresses_split_into_host_and_port)
{
    load("connection c\ntopic t\naddress %s\n", addresses[_i].text);
    ck_assert_uint_eq(connection->address_count, 1);
    ck_assert_str_eq(connection->addresses->host, addresses[_i].host);
    ck_assert_int_eq(connection->addresses->port, addresses[_i].port);
}
END_TEST

static const struct {
    const char *text, *pattern, *local, *remote;
    int qos;
} topics[] = {
    {"#", "#", "", "", 1},
    {"a/+ out", "a/+", "", "", 1},
    {"a out 0", "a", "", "", 0},
    {"a out 1 # not a prefix", "a", "", "", 1},
    {"# out 2 l/", "l/#", "l/", "", 2},
    {"# out 1 l/ # nor this", "l/#", "l/", "", 1},
    {"a/# out 1 \"\" r/", "a/#", "", "r/", 1},
    {"a/# out 1 \"\" \"\"", "a/#", "", "", 1},
    {"\"\" out 1 l/x r/y", "l/x", "l/x", "r/y", 1},
    {"\"living room/#\" out 1 l/ r/", "l/living room/#", "l/", "r/", 1},
};

START_TEST(topic_lines_follow_mosquitto)
{
    load(BLOCK "topic %s\n", topics[_i].text);
    ck_assert_uint_eq(connection->topic_count, 2);
    ck_assert_str_eq(connection->topics[1].local_pattern, topics[_i].pattern);
    ck_assert_str_eq(connection->topics[1].local_prefix, topics[_i].local);
    ck_assert_str_eq(connection->topics[1].remote_prefix, topics[_i].remote);
    ck_assert_int_eq(connection->topics[1].qos, topics[_i].qos);
}
END_TEST

START_TEST(many_topic_lines_keep_their_order)
{
    const char *path = hf_scratch_file("holdfast.conf", "connection c\naddress h\n");
    FILE *file = fopen(path, "a");

    ck_assert_ptr_nonnull(file);
    for (int i = 0; i < 20000; i++)
        fprintf(file, "topic %d\n", i);
    fclose(file);
    load_file(path);
    ck_assert_uint_eq(connection->topic_count, 20000);
    for (int i = 0; i < 20000; i++)
        ck_assert_int_eq(strtol(connection->topics[i].local_pattern, NULL, 10), i);
}
END_TEST

START_TEST(includes_are_sorted_and_relative_to_their_file)
{
    const char *dir = hf_scratch_dir("include");

    ck_assert_int_eq(mkdir(hf_path(dir, "d"), 0755), 0);
    hf_write_file(hf_path(dir, "main.conf"), BLOCK "include d\ntopic after\n");
    hf_write_file(hf_path(dir, "d/B.conf"), "connection b\naddress h\ntopic t\ninclude login\n");
    hf_write_file(hf_path(dir, "d/a.conf"), "connection a\naddress h\ntopic t\nbridge_cafile ca\n");
    hf_write_file(hf_path(dir, "d/login"), "remote_username u\n");
    hf_write_file(hf_path(dir, "d/a.conf.bak"), "junk\n");
    hf_write_file(hf_path(dir, "d/.#a.conf"), "junk\n");
    load_file(hf_path(dir, "main.conf"));

    ck_assert_uint_eq(config->connection_count, 3);
    ck_assert_uint_eq(connection[0].topic_count, 2);
    ck_assert_str_eq(connection[1].name, "a");
    ck_assert_str_eq(connection[1].tls.cafile, hf_path(dir, "d/ca"));
    ck_assert_str_eq(connection[2].username, "u");
}
END_TEST

START_TEST(the_example_forwards_sensor_data)
{
    load_file(HF_SOURCE_DIR "/conf/holdfast.conf");
    ck_assert_uint_eq(config->connection_count, 1);
    ck_assert_str_eq(connection->topics->local_pattern, "sensor_data/#");
}
END_TEST

START_TEST(the_example_holds_with_its_optional_lines_switched_on)
{
    char *text = hf_read_file(HF_SOURCE_DIR "/conf/holdfast.conf");

    for (char *at = text; (at = strstr(at, "\n#")) != NULL; at++) {
        if (at[2] != ' ')
            at[1] = ' ';
    }
    setenv("CLOUD_PASSWORD", "p", 1);
    load("%s", text);
    free(text);
    ck_assert_uint_eq(connection->topic_count, 3);
    ck_assert_str_eq(connection->password, "p");
}
END_TEST

Suite *hf_test_suite(void)
{
    Suite *suite = suite_create("config");
    TCase *tcase = hf_test_case(suite, "config");

    tcase_add_checked_fixture(tcase, NULL, unload);
    tcase_add_test(tcase, an_empty_file_has_the_journals_defaults);
    tcase_add_test(tcase, a_bare_block_has_its_defaults);
    tcase_add_test(tcase, every_directive_reaches_its_field);
    hf_add_table_test(tcase, files_as_people_save_them_read_alike, saved_forms);
    tcase_add_test(tcase, options_read_like_a_file);
    hf_add_table_test(tcase, a_password_is_the_rest_of_its_line, passwords);
    tcase_add_test(tcase, a_variable_is_taken_as_it_is);
    hf_add_table_test(tcase, durations_and_sizes_have_units, quantities);
    hf_add_table_test(tcase, timers_follow_mosquitto, timers);
    hf_add_table_test(tcase, addresses_split_into_host_and_port, addresses);
    hf_add_table_test(tcase, topic_lines_follow_mosquitto, topics);
    tcase_add_test(tcase, many_topic_lines_keep_their_order);
    tcase_add_test(tcase, includes_are_sorted_and_relative_to_their_file);
    tcase_add_test(tcase, the_example_forwards_sensor_data);
    tcase_add_test(tcase, the_example_holds_with_its_optional_lines_switched_on);
    return suite;
}
