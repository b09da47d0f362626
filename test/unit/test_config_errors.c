/* What bad configurations are told, and what they are never told. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "holdfast/buffer.h"
#include "holdfast/config.h"
#include "support/scratch.h"
#include "support/suite.h"

#define OPEN "connection c\n"
#define BLOCK OPEN "address h\ntopic t\n"

static struct hf_error err;

static void assert_says(const char *want)
{
    ck_assert_msg(strstr(err.text, want) != NULL, "wanted \"%s\" in: %s", want, err.text);
}

static void assert_refused(const char *path, const char *want)
{
    struct hf_config *config = NULL;

    ck_assert_msg(hf_config_from_file(path, &config, &err) != HF_OK, "wanted \"%s\"", want);
    ck_assert_ptr_null(config);
    assert_says(want);
}

static const struct {
    const char *text;
    int line;
    const char *cause;
} faults[] = {
    {"\r\n# x\r\nadress h", 3, "unknown directive \"adress\"; the nearest known name is address"},
    {"Journal_Dir /x", 1, "nearest known name is journal_dir"},
    {"journal-sync 1s", 1, "nearest known name is journal_sync"},
    {OPEN "keepalive 5", 2, "nearest known name is keepalive_interval"},
    {OPEN "remote_pasword x", 2, "nearest known name is remote_password"},
    {"frobnicate 1", 1, "unknown directive \"frobnicate\""},
    {"log_typ all", 1, "log_type, which belongs in mosquitto.conf"},
    {"log_type all", 1, "log_type is Mosquitto's own directive, and belongs in mosquitto.conf"},
    {"global_max_clients 1", 1, "belongs in mosquitto.conf"},
    {OPEN "cafile /ca", 2, "in a connection block, write bridge_cafile"},
    {"plugin_opt_journal_dir /x", 1, "leave it out"},
    {"journal_dir=/x", 1, "expected a plain space after journal_dir"},
    {"journal_dir\xC2\xA0/x", 1, "expected a plain space after journal_dir"},
    {"; remark", 1, "a comment starts with #"},
    {"journal_dir", 1, "journal_dir: it needs a value"},
    {"journal_dir \"/x\"", 1, "without quotes"},
    {"journal_dir /x # here", 1, "a comment needs a line of its own"},
    {"journal_dir /caf\xE9", 1, "is not UTF-8"},
    {"journal_dir /a\n\njournal_dir /b", 3, "given twice; the first is at "},
    {"journal_dir ${env:HF_UNSET}", 1, "the environment variable HF_UNSET is not set"},
    {"journal_dir ${env:HOME", 1, "expected a variable's name and }"},
    {"journal_dir /x \\\n", 1, "no line follows"},
    {"journal_sync soon", 1, "journal_sync soon: expected a duration"},
    {"journal_sync -1", 1, "expected a duration"},
    {"journal_sync 1,5s", 1, "expected a duration"},
    {"journal_sync 1.s", 1, "expected a duration"},
    {"journal_sync 3651d", 1, "too large"},
    {"journal_sync 18446744073709551617ms", 1, "too large"},
    {"journal_sync 1s # often", 1, "a comment needs a line of its own"},
    {"journal_min_free 10XB", 1, "expected a size"},
    {"journal_min_free 1 000", 1, "unexpected text after the value"},
    {"journal_min_free 16777216T", 1, "too large"},
    {"journal_max_size 1MB", 1, "at least 1MiB"},
    {"journal_max_size 0", 1, "at least 1MiB"},
    {"journal_full drop", 1, "expected refuse or drop_oldest"},
    {"address h", 1, "must come after a connection line"},
    {"connection $local", 1, "names that start with $ are reserved"},
    {"connection a/b\naddress h\ntopic t\nconnection a_b\naddress h\ntopic t", 4, "duplicate name"},
    {BLOCK OPEN, 4, "duplicate name"},
    {BLOCK "addresses g", 4, "given twice"},
    {OPEN "address a b:x", 2, "bad port"},
    {OPEN "address h:0", 2, "bad port"},
    {OPEN "address h:65536", 2, "bad port"},
    {OPEN "address h:", 2, "bad port"},
    {OPEN "address :1883", 2, "expected HOST"},
    {OPEN "address ::1", 2, "for IPv6 [ADDRESS]:PORT"},
    {OPEN "address [::1:1883", 2, "for IPv6 [ADDRESS]:PORT"},
    {OPEN "address mqtts://h", 2, "not a URL"},
    {OPEN "topic $share/g/t", 2, "with the direction in only"},
    {OPEN "topic t both 1 \"\" $share/g/", 2, "with the direction in only"},
    {OPEN "topic $share/g in", 2, "expected $share/GROUP/ and then a pattern"},
    {OPEN "topic $share/g/ in", 2, "expected $share/GROUP/ and then a pattern"},
    {OPEN "topic $share//t in", 2, "expected $share/GROUP/ and then a pattern"},
    {OPEN "topic $share/+/t in", 2, "expected $share/GROUP/ and then a pattern"},
    {OPEN "topic t out 1 $share/g/", 2, "goes once"},
    {OPEN "topic $share/g/t in 1 \"\" $share/h/", 2, "goes once"},
    {OPEN "topic t 1", 2, "expected the direction"},
    {OPEN "topic t/ #", 2, "expected the direction"},
    {OPEN "topic t out 3", 2, "QoS must be 0, 1 or 2"},
    {OPEN "topic t out -1", 2, "QoS must be 0, 1 or 2"},
    {OPEN "topic a/#/b", 2, "# must be the whole last level"},
    {OPEN "topic # out 1 a", 2, "not valid after the local prefix"},
    {OPEN "topic # out 1 \"\" b", 2, "not valid after the remote prefix"},
    {OPEN "topic t out 1 +/", 2, "the local prefix is not valid"},
    {OPEN "topic \"\" out 1 a", 2, "needs both"},
    {OPEN "topic \"a b out 1", 2, "closing \""},
    {OPEN "cleansession true topic t out", 2, "each directive needs a line of its own"},
    {OPEN "topic t/#\xC2\xA0", 2, "invisible"},
    {OPEN "topic t\xC2\xA0out\xC2\xA0"
          "1",
     2, "invisible"},
    {OPEN "topic t\xE2\x80\x8B out 1", 2, "invisible"},
    {OPEN "topic t out 1 \xE2\x80\x9C\xE2\x80\x9D r/", 2, "curly"},
    {OPEN "remote_username a\\\ntopic t", 2, "the next one is a directive"},
    {OPEN "start_type manual", 2, "expected automatic, lazy or once"},
    {OPEN "threshold many", 2, "expected a number"},
    {OPEN "idle_timeout soon", 2, "expected a duration"},
    {OPEN "bridge_reload_type now", 2, "expected lazy or immediate"},
    {OPEN "bridge_tls_version sslv3", 2, "expected tlsv1.2 or tlsv1.3"},
    {OPEN "bridge_psk 0x1234", 2, "hexadecimal digits, without 0x"},
    {OPEN "bridge_max_topic_alias 65536", 2, "from 0 to 65535"},
    {OPEN "bridge_receive_maximum 0", 2, "from 1 to 65535"},
    {OPEN "bridge_session_expiry_interval -1", 2, "cannot be negative"},
    {OPEN "bridge_session_expiry_interval 4294967296", 2, "too large"},
    {OPEN "bridge_session_expiry_interval 1w", 2, "expected a duration"},
    {OPEN "bridge_tcp_keepalive 60 10", 2, "IDLE INTERVAL COUNT"},
    {OPEN "bridge_tcp_user_timeout 30s", 2, "milliseconds"},
    {OPEN "local_cleansession maybe", 2, "expected true or false"},
    {OPEN "remote_username a\nusername b", 3, "given twice"},
    {OPEN "stamp true\nstamp false", 3, "given twice"},
    {OPEN "bandwidth 64", 2, "the least is 100bit"},
    {OPEN "bandwidth 64kB", 2, "expected a bit rate"},
    {OPEN "max_size 0", 2, "for no cap, write none"},
    {OPEN "max_rate 0", 2, "or unlimited"},
    {OPEN "replay_order newest", 2, "expected in_order or live_first"},
    {OPEN "priority urgent t", 2, "expected high, normal or low"},
    {OPEN "priority high", 2, "it needs a pattern"},
    {OPEN "priority high a/#/b", 2, "the pattern is not valid"},
    {OPEN "priority high a b", 2, "unexpected text"},
    {OPEN "expire 0 #", 2, "would drop every message"},
    {OPEN "expire 1h", 2, "it needs a pattern"},
    {OPEN "expire t/# 1h", 2, "expected a duration"},
    {OPEN "expire 2 weeks t/#", 2, "unexpected text"},
    {OPEN "primary_host spBv1.0/STATE/h", 2, "the id alone"},
    {OPEN "status_topic a/# 1m", 2, "not a valid topic"},
    {OPEN "status_topic a", 2, "the interval, after the topic"},
    {OPEN "status_topic a 0", 2, "cannot be 0"},
    {"local_address a b", 1, "unexpected text"},
    {OPEN "cleansession yes", 2, "expected true or false"},
    {OPEN "keepalive_interval 65536", 2, "too large"},
    {OPEN "restart_timeout 30 5", 2, "the cap is less than the base"},
    {OPEN "bridge_protocol_version 5", 2, "expected mqttv50"},
    {OPEN "notification_topic a/#", 2, "wildcard"},
    {OPEN "replay_rate 0", 2, "or unlimited"},
    {OPEN "max_inflight 65536", 2, "from 1 to 65535"},
    {"\n" OPEN "topic t", 2, "connection c: it has no address"},
    {OPEN "address h", 1, "it has no topic line"},
    {BLOCK "remote_password p\nbridge_protocol_version mqttv311", 1, "needs remote_username"},
    {BLOCK "bridge_psk 12", 1, "needs bridge_identity"},
    {BLOCK "bridge_identity i", 1, "needs bridge_psk"},
    {BLOCK "bridge_identity i\nbridge_psk 12\nbridge_cafile a", 1, "together with certificates"},
    {BLOCK "bridge_cafile a\nbridge_keyfile k", 1, "needs bridge_certfile"},
    {BLOCK "bridge_certfile c\nbridge_keyfile k", 1, "which turn TLS on"},
    {BLOCK "clientid a+b", 1, "set notification_topic"},
    {BLOCK "clientid x\nconnection d\naddress H:1883\ntopic u\nclientid x", 5, "disconnect"},
    {"\ninclude missing", 2, "No such file"},
    {"include holdfast.conf", 1, "includes itself"},
    {"include .", 1, "includes itself"},
};

START_TEST(an_error_names_file_line_and_cause)
{
    const char *path = hf_scratch_file("holdfast.conf", "%s", faults[_i].text);
    char place[32];

    assert_refused(path, faults[_i].cause);
    snprintf(place, sizeof place, "/holdfast.conf:%d: ", faults[_i].line);
    assert_says(place);
}
END_TEST

static const char *const slips[] = {
    "remote_password hunter2\x01",
    "remote_password x\nremote_password hunter2",
    "remote_pasword hunter2",
    "local_password x\nlocal_password hunter2",
    "bridge_psk 12\nhunter2 34",
    "bridge_pskhunter2 x",
    "bridge_identity gwbridge_psk hunter2",
    "local_clientid gw local_password hunter2",
    "topic t out 1 remote_password hunter2",
    "cleansession true password hunter2",
    "connection d\naddress h remote_password hunter2",
    "bridge_psk hunter2",
    "remote_passwordhunter2",
    "remote_paswrdhunter2 and more",
    "REMOTE_PASSWORDhunter2 x",
    "remote_password=hunter2",
    "remote_password:hunter2 x",
    "remote_password\xC2\xA0hunter2",
    "plugin_opt_remote_passwordhunter2",
    "hunter2",
    "remote_password\nhunter2",
    "remote_password wrapped\nhunter2 text",
    "remote_password a \\\n hunter2 \\",
    "remote_password a \\\n hunter2\x01",
    "remote_password ${env:hunter2 x",
    "max_inflight 5 \\\nremote_password hunter2",
    "max_inflight 5 \\\n hunter2",
    "include x \\\nremote_pasword hunter2",
    "max_inflight 5remote_password hunter2",
    "max_inflight 5 remote_pasword hunter2",
    "include x.confremote_password hunter2",
    "remote_clientid gwremote_password hunter2",
    "max_inflight ${env:HF_WORD}",
    "connection d\naddress mqtt://u:hunter2@h",
};

START_TEST(no_error_shows_a_password)
{
    setenv("HF_WORD", "hunter2", 1);
    assert_refused(hf_scratch_file("holdfast.conf", BLOCK "remote_username u\n%s\n", slips[_i]),
                   "holdfast.conf:");
    ck_assert_msg(strstr(err.text, "hunter") == NULL, "%s", err.text);
}
END_TEST

static const struct {
    struct hf_option option;
    const char *cause;
} option_faults[] = {
    {{"max_inflight", "x"}, "line 2: plugin_opt_max_inflight x: expected a whole number"},
    {{"max_inflight", " "}, "line 2: plugin_opt_max_inflight: it needs a value"},
    {{"adress", "h"}, "line 2: unknown directive \"adress\""},
    {{"remote_passwordhunter2", "x"}, "line 2: unknown directive (not shown"},
    {{"include", "/missing.conf"}, "line 2: include: cannot read /missing.conf"},
    {{"topic", "t"}, "line 1: connection c: it has no address"},
};

START_TEST(an_option_is_named_with_its_ordinal)
{
    const struct hf_option options[] = {{"connection", "c"}, option_faults[_i].option};
    struct hf_config *config = NULL;

    ck_assert_int_ne(hf_config_from_options(options, 2, &config, &err), HF_OK);
    assert_says(option_faults[_i].cause);
}
END_TEST

START_TEST(what_is_not_a_text_file_is_refused)
{
    const char *path = hf_scratch_file("holdfast.conf", "\xFF\xFE#%c\n%c", 0, 0);
    const char *pipe = hf_path(hf_scratch_dir("pipe"), "pipe");

    assert_refused(path, "UTF-16 or binary");
    ck_assert_int_eq(truncate(path, (4 << 20) + 1), 0);
    assert_refused(path, "larger than 4 MiB");
    ck_assert_int_eq(mkfifo(pipe, 0600), 0);
    assert_refused(pipe, "not a regular file");
}
END_TEST

START_TEST(a_block_ends_with_its_file)
{
    const char *inner = hf_scratch_file("inner.conf", BLOCK);

    assert_refused(hf_scratch_file("outer.conf", "include %s\ntopic u\n", inner),
                   "outer.conf:2: topic u: it must come after a connection line");
}
END_TEST

static const char *nest(int depth, int copies)
{
    const char *path = hf_scratch_file("leaf.conf", "#");

    for (int level = 1; level < depth; level++) {
        struct hf_buffer text = {0};
        for (int i = 0; i < copies; i++)
            hf_buffer_printf(&text, "include %s\n", path);
        path = hf_scratch_file("nested.conf", "%s", (const char *)text.data);
        hf_buffer_free(&text);
    }
    return path;
}

START_TEST(limits_are_stated)
{
    struct hf_buffer text = {0};
    struct hf_config *config = NULL;

    ck_assert_ok(hf_config_from_file(nest(8, 1), &config, &err), &err);
    hf_config_free(config);
    assert_refused(nest(9, 1), "more than 8 deep");
    assert_refused(nest(8, 50), "more than 1024 files");
    assert_refused(hf_scratch_file("long.conf", "journal_dir /%065535d", 0), "longer than 65,535");
    assert_refused(hf_scratch_file("long.conf", "journal_dir /%065535d\\\n/x", 0),
                   "longer than 65,535");
    for (int i = 0; i <= 256; i++)
        hf_buffer_printf(&text, "connection c%d\n", i);
    assert_refused(hf_scratch_file("many.conf", "%s", (const char *)text.data),
                   "many.conf:257: connection c256: there are more than 256");
    hf_buffer_free(&text);
}
END_TEST

Suite *hf_test_suite(void)
{
    Suite *suite = suite_create("config errors");
    TCase *tcase = hf_test_case(suite, "errors");

    hf_add_table_test(tcase, an_error_names_file_line_and_cause, faults);
    hf_add_table_test(tcase, no_error_shows_a_password, slips);
    hf_add_table_test(tcase, an_option_is_named_with_its_ordinal, option_faults);
    tcase_add_test(tcase, what_is_not_a_text_file_is_refused);
    tcase_add_test(tcase, a_block_ends_with_its_file);
    tcase_add_test(tcase, limits_are_stated);
    return suite;
}
