/* `holdfast check`, and the look that the plugin takes at its broker's mosquitto.conf. */
#include <fcntl.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/check.h"
#include "holdfast/config.h"
#include "support/scratch.h"
#include "support/suite.h"

#define BLOCK "connection c\naddress h\ntopic t\n"
#define OPTIONS "plugin_opt_include holdfast.conf\n"
#define LOAD "plugin ./holdfast.so\n" OPTIONS

static char *output;

static void make_folder(const char *path, mode_t mode)
{
    ck_assert_int_eq(mkdir(path, mode), 0);
    ck_assert_int_eq(chmod(path, mode), 0);
}

/* A gateway's files, by relative paths, so that the folders above need not be open to all. */
static void enter_gateway(void)
{
    umask(022);
    ck_assert_int_eq(chdir(hf_scratch_dir("gateway")), 0);
    ck_assert_int_eq(chmod(".", 0755), 0);
    make_folder("conf.d", 0755);
    make_folder("var", 0777);
    hf_write_file("holdfast.so", "%s", "");
    hf_write_file("holdfast.conf", "journal_dir var/journal\n" BLOCK);
}

static void leave_gateway(void)
{
    free(output);
}

static void assert_check(const char *path, int want_code, const char *want)
{
    const int out = dup(STDOUT_FILENO);
    const int error = dup(STDERR_FILENO);
    const int capture = open("output", O_WRONLY | O_CREAT | O_TRUNC | O_APPEND, 0600);

    ck_assert(out >= 0 && error >= 0 && capture >= 0);
    fflush(NULL);
    dup2(capture, STDOUT_FILENO);
    dup2(capture, STDERR_FILENO);
    const int code = hf_cli_check(path);
    fflush(NULL);
    dup2(out, STDOUT_FILENO);
    dup2(error, STDERR_FILENO);
    close(out);
    close(error);
    close(capture);

    free(output);
    output = hf_read_file("output");
    ck_assert_msg(code == want_code && strstr(output, want) != NULL,
                  "wanted %d and \"%s\", got %d and: %s", want_code, want, code, output);
}

START_TEST(the_summary_shows_what_is_forwarded)
{
    hf_write_file("holdfast.conf",
                  "journal_max_size 2G\njournal_sync 100ms\nconnection cloud\naddress [::1]:8883\n"
                  "clientid gw\nusername u\npassword hunter2\nbridge_capath conf.d\n"
                  "topic # out 1 here/ there/\n");
    assert_check("holdfast.conf", 0, "");
    ck_assert_str_eq(
        output, "journal /var/lib/mosquitto/holdfast\n"
                "  synced every 100 ms\n"
                "  full at 2048.0 MiB, or with under 128.0 MiB free; then refuses new messages\n"
                "connection cloud to [::1]:8883 as gw, TLS, MQTT 5 if the server has it\n"
                "  here/# -> there/#, QoS 1\n"
                "holdfast.conf: OK\n");
}
END_TEST

static const struct {
    const char *text;
    int code;
    const char *says;
} own_files[] = {
    {"", 0, "note: there is no connection"},
    {BLOCK "bridge_protocol_version mqttv311", 0,
     ", MQTT 3.1.1\n  note: under MQTT 3.1.1 and 3.1 some servers"},
    {BLOCK "bridge_protocol_version mqttv31", 0,
     ", MQTT 3.1\n  note: under MQTT 3.1.1 and 3.1 some servers"},
    {BLOCK "topic set/# out 0", 0,
     "note: topic set/# has QoS 0, so it is relayed while the link is up and never stored"},
    {BLOCK "topic $share/g/t in 2 a/ b/\ntopic u both", 0, "a/t <- $share/g/b/t, QoS 2\n  u <-> u"},
    {BLOCK "local_clientid x", 0, "note: holdfast.conf:4: local_clientid: no meaning here"},
    {BLOCK "bridge_identity i\nbridge_psk 12", 0, ", TLS, "},
    {BLOCK "bridge_capath conf.d\nbridge_insecure true", 0, "note: with bridge_insecure"},
    {BLOCK "start_type once", 0, "note: with start_type once"},
    {BLOCK "expire 1h t\nmax_size 1M", 0, "t after 3600 s\n  drops its oldest messages past 1.000"},
    {BLOCK "primary_host scada", 0, "only while the host scada is online"},
    {BLOCK "bridge_cafile gone", 0, "note: holdfast.conf:4: bridge_cafile: cannot read gone"},
    {BLOCK "log_type all", 1, "error: holdfast.conf:4: log_type is Mosquitto's own"},
    {"log_type all", 1, "error: holdfast.conf:1: log_type is Mosquitto's own"},
};

START_TEST(a_holdfast_conf_is_checked)
{
    hf_write_file("holdfast.conf", "%s", own_files[_i].text);
    assert_check("holdfast.conf", own_files[_i].code, own_files[_i].says);
}
END_TEST

START_TEST(a_missing_file_is_named)
{
    assert_check("gone.conf", 1, "error: cannot read gone.conf: No such file");
    assert_check("mosquitto.conf", 1, "error: cannot read mosquitto.conf: No such file");
}
END_TEST

#define FORWARDS "  t -> t, QoS 1\n"
#define NAMED_LOAD "plugin_load hf ./holdfast.so\n" OPTIONS

enum outcome {
    PASSES,
    FAILS,
    HIDES, /* The plugin refuses to start, too. */
};

static const struct {
    const char *main;
    const char *included; /* conf.d/x.conf */
    enum outcome outcome;
    const char *says;
} broker_files[] = {
    {"listener 1883\r\n  allow_anonymous true\n" LOAD, "", PASSES, FORWARDS},
    {"per_listener_settings false\ninclude_dir conf.d\n", LOAD, PASSES, FORWARDS},
    {"#per_listener_settings true\n" LOAD, "per_listener_settings true", PASSES, FORWARDS},
    {"auth_plugin ./holdfast.so\nauth_opt_include holdfast.conf\n", "", PASSES, FORWARDS},
    {"plugin /a.so\nplugin_opt_x 1\n" LOAD "plugin /holdfast/b.so\nplugin_opt_topic 1\n", "",
     PASSES, FORWARDS},
    {"plugin ./holdfast.so\nplugin_opt_journal_dir var\nplugin_opt_connection c\nlistener 1\n"
     "plugin_opt_address h\ninclude_dir conf.d\nplugin_opt_topic t out 1\n",
     "plugin /other.so\n", PASSES, FORWARDS},
    {"per_listener_settings true\nglobal_plugin ./holdfast.so\n" OPTIONS, "", PASSES, FORWARDS},
    {NAMED_LOAD "listener 1\nplugin_use hf\nlistener 2\nplugin_use hf\n", "", PASSES, FORWARDS},

    {"\nper_listener_settings true\n" LOAD, "", HIDES, "broker.conf:2: per_listener_settings true"},
    {"include_dir conf.d\n" LOAD, "per_listener_settings 1\r\n", HIDES, "conf.d/x.conf:1: per_"},
    {NAMED_LOAD "listener 1\nlistener 2\nplugin_use hf\n", "", HIDES, "broker.conf:3: a listener"},
    {NAMED_LOAD "listener 1\nplugin_use hf\nlistener 2\n", "", HIDES, "broker.conf:5: a listener"},
    {NAMED_LOAD, "", HIDES, "broker.conf:1: a listener without plugin_use hf"},

    {"listener 1883\n", "", FAILS, "the plugin is not loaded"},
    {"plugin /other.so\n", "", FAILS, "the plugin is not loaded"},
    {"# all one line\rplugin ./holdfast.so\r", "", FAILS, "the plugin is not loaded"},
    {LOAD "include_dir conf.d\n", LOAD, FAILS, "x.conf:1: Holdfast is loaded twice"},
    {LOAD "include_dir conf.d\n", BLOCK, FAILS, "x.conf:1: connection here belongs to Mosquitto's"},
    {LOAD "include_dir conf.d\n", OPTIONS, FAILS, "x.conf:1: a plugin_opt_ line must follow"},
    {LOAD "include_dir gone\n", "", FAILS, "broker.conf:3: cannot read gone"},
    {LOAD "plugin_opt_journal_sync x\n", "", FAILS, "broker.conf:3: plugin_opt_journal_sync x: "},
    {LOAD "plugin_opt_log_type all\n", "", FAILS, "broker.conf:3: log_type is Mosquitto's own"},
    {LOAD "journal_sync 1s\n", "", FAILS, "write journal_sync as plugin_opt_journal_sync"},
    {LOAD "listner 1\n", "", FAILS, "the nearest known name is listener"},
    {LOAD " \n # x\n", "", FAILS, "broker.conf:4: Mosquitto does not take an indented comment"},
    {LOAD "listener\t1\n", "", FAILS, "broker.conf:3: Mosquitto takes only spaces"},
    {"\xEF\xBB\xBF" LOAD, "", FAILS, "broker.conf:1: Mosquitto takes only spaces"},
    {"plugin /gone/holdfast.so\n", "", FAILS, "broker.conf:1: plugin: cannot read /gone/"},
};

START_TEST(a_mosquitto_conf_is_checked)
{
    const enum outcome outcome = broker_files[_i].outcome;
    struct hf_error err;

    hf_write_file("broker.conf", "%s", broker_files[_i].main);
    hf_write_file("conf.d/x.conf", "%s", broker_files[_i].included);
    assert_check("broker.conf", outcome != PASSES, broker_files[_i].says);

    ck_assert_int_eq(hf_config_vet_broker("broker.conf", &err),
                     outcome == HIDES ? HF_EINVAL : HF_OK);
    if (outcome == HIDES)
        ck_assert_ptr_nonnull(strstr(err.text, broker_files[_i].says));
}
END_TEST

START_TEST(the_plugin_passes_over_what_it_cannot_read)
{
    struct hf_error err;

    ck_assert_ok(hf_config_vet_broker("gone.conf", &err), &err);
    make_folder("conf.d/a.conf", 0755);
    hf_write_file("conf.d/b.conf", "per_listener_settings true\n");
    hf_write_file("broker.conf", "include_dir gone\ninclude_dir conf.d\n" LOAD);
    ck_assert_int_eq(hf_config_vet_broker("broker.conf", &err), HF_EINVAL);
}
END_TEST

static const struct {
    const char *path;
    mode_t mode; /* Bars the owner too, for when the test is not root. */
    const char *says;
} barred[] = {
    {"key", 0200, "holdfast.conf:7: bridge_keyfile: the broker's user, "},
    {"crt", 0200, "cannot read crt: Permission denied"},
    {"conf.d", 0300, "cannot read conf.d: Permission denied"},
    {"holdfast.conf", 0200, "cannot read holdfast.conf: Permission denied"},
    {"holdfast.so", 0200, "cannot read ./holdfast.so: Permission denied"},
    {"var/journal", 0555, "cannot write to var/journal: Permission denied"},
    {"var/journal/CURRENT", 0444, "cannot write to var/journal/CURRENT: Permission denied"},
};

START_TEST(files_are_tried_as_the_brokers_user)
{
    hf_write_file("mosquitto.conf", "user nobody\n" LOAD);
    hf_write_file("holdfast.conf",
                  "journal_dir var/journal\n" BLOCK
                  "bridge_capath conf.d\nbridge_certfile crt\nbridge_keyfile key\n");
    hf_write_file("crt", "x");
    hf_write_file("key", "x");
    make_folder("var/journal", 0777);
    hf_write_file("var/journal/CURRENT", "x");
    ck_assert_int_eq(chmod("var/journal/CURRENT", 0666), 0);
    assert_check("mosquitto.conf", 0, "mosquitto.conf: OK");

    ck_assert_int_eq(chmod(barred[_i].path, barred[_i].mode), 0);
    assert_check("mosquitto.conf", 1, barred[_i].says);
    ck_assert_int_eq(chmod(barred[_i].path, 0700), 0);
}
END_TEST

START_TEST(the_journals_folder_must_be_possible)
{
    hf_write_file("mosquitto.conf", LOAD);
    ck_assert_int_eq(chmod("var", 0555), 0);
    assert_check("mosquitto.conf", 1, "cannot write to var: Permission denied");
    hf_write_file("holdfast.conf", "journal_dir holdfast.so\n");
    assert_check("mosquitto.conf", 1, "Not a directory");
}
END_TEST

START_TEST(the_example_loads_the_plugin_and_its_file)
{
    char *example = hf_read_file(HF_SOURCE_DIR "/conf/mosquitto-holdfast.conf");

    /* Blanks in the place of each first slash move its paths below this folder. */
    for (char *at = example; (at = strstr(at, " /")) != NULL;)
        at[1] = ' ';
    hf_write_file("conf.d/holdfast.conf", "%s", example);
    free(example);
    make_folder("usr", 0755);
    make_folder("etc", 0755);
    make_folder("usr/lib", 0755);
    ck_assert_int_eq(symlink("../..", "usr/lib/mosquitto"), 0);
    ck_assert_int_eq(symlink("..", "etc/mosquitto"), 0);
    hf_write_file("mosquitto.conf", "persistence true\ninclude_dir conf.d\n");
    assert_check("mosquitto.conf", 0, FORWARDS);
}
END_TEST

START_TEST(every_other_file_in_conf_passes_without_a_remark)
{
    glob_t files;

    setenv("CLOUD_PASSWORD", "x", 1);
    ck_assert_int_eq(glob(HF_SOURCE_DIR "/conf/*.conf", 0, NULL, &files), 0);
    ck_assert_int_eq(glob(HF_SOURCE_DIR "/conf/examples/*.conf", GLOB_APPEND, NULL, &files), 0);
    for (size_t i = 0; i < files.gl_pathc; i++) {
        const char *path = files.gl_pathv[i];
        struct hf_config *config = NULL;
        struct hf_error err;
        if (strcmp(basename(path), "mosquitto-holdfast.conf") == 0)
            continue;
        assert_check(path, 0, strstr(path, "door-locks") != NULL ? "  to db " : " -> ");
        ck_assert_ok(hf_config_from_file(path, &config, &err), &err);
        ck_assert_msg(config->remark_count == 0, "%s", config->remarks[0]);
        hf_config_free(config);
    }
    globfree(&files);
}
END_TEST

Suite *hf_test_suite(void)
{
    Suite *suite = suite_create("check");
    TCase *tcase = hf_test_case(suite, "check");

    tcase_add_checked_fixture(tcase, enter_gateway, leave_gateway);
    tcase_add_test(tcase, the_summary_shows_what_is_forwarded);
    hf_add_table_test(tcase, a_holdfast_conf_is_checked, own_files);
    tcase_add_test(tcase, a_missing_file_is_named);
    hf_add_table_test(tcase, a_mosquitto_conf_is_checked, broker_files);
    tcase_add_test(tcase, the_plugin_passes_over_what_it_cannot_read);
    hf_add_table_test(tcase, files_are_tried_as_the_brokers_user, barred);
    tcase_add_test(tcase, the_journals_folder_must_be_possible);
    tcase_add_test(tcase, the_example_loads_the_plugin_and_its_file);
    tcase_add_test(tcase, every_other_file_in_conf_passes_without_a_remark);
    return suite;
}
