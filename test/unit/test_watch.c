/* The parts of the watch that need no broker. */
#include <string.h>

#include "holdfast/config.h"
#include "support/scratch.h"
#include "support/suite.h"
#include "watch/cover.h"
#include "watch/shown.h"

static const struct {
    const char *patterns[4];
    const char *want;
} covers[] = {
    {{"a/b", "a/c", "a/b"}, "a/c a/b "},
    {{"a/b", "a/#"}, "a/# "},
    {{"a", "a/#"}, "a/# "},
    {{"a", "a/+"}, "a a/+ "},
    {{"a/", "a/+"}, "a/+ "},
    {{"a/+/c", "a/b/+"}, "a/+/+ "},
    {{"a/x/y", "a/+/c", "a/b/+"}, "a/+/+ "},
    {{"#", "$SYS/#", "+/broker"}, "$SYS/# # "},
    {{"$SYS/a", "$SYS/+", "$aws/a"}, "$SYS/+ $aws/a "},
};

START_TEST(a_cover_has_no_overlaps)
{
    struct hf_buffer cover = {0};
    struct hf_buffer text = {0};

    for (const char *const *pattern = covers[_i].patterns; *pattern != NULL; pattern++)
        hf_cover_add(&cover, *pattern);
    for (const char *pattern = NULL; (pattern = hf_cover_next(&cover, pattern)) != NULL;)
        hf_buffer_printf(&text, "%s ", pattern);
    ck_assert_str_eq((const char *)text.data, covers[_i].want);
    hf_buffer_free(&cover);
    hf_buffer_free(&text);
}
END_TEST

static struct hf_message message_of(const char *topic, const char *payload)
{
    return (struct hf_message){.topic = hf_bytes_of(topic), .payload = hf_bytes_of(payload)};
}

START_TEST(each_entry_cancels_one_copy_until_it_expires)
{
    const struct hf_message on = message_of("a", "on");
    const struct hf_message off = message_of("a", "off");
    const struct hf_message shifted = message_of("ao", "n");
    struct hf_shown shown = {0};

    hf_shown_add(&shown, &off)->until = 1;
    hf_shown_add(&shown, &on)->until = 1;
    hf_shown_add(&shown, &on)->until = 2;
    ck_assert(!hf_shown_cancel(&shown, &shifted));
    ck_assert(hf_shown_cancel(&shown, &on));
    ck_assert_ptr_null(hf_shown_expire(&shown, 0));
    ck_assert_str_eq(hf_shown_expire(&shown, 1)->topic, "a");
    ck_assert_ptr_null(hf_shown_expire(&shown, 1));
    ck_assert(!hf_shown_cancel(&shown, &off));
    ck_assert(hf_shown_cancel(&shown, &on));
    ck_assert(!hf_shown_cancel(&shown, &on));
    hf_shown_free(&shown);
}
END_TEST

START_TEST(only_that_topics_repeatable_entries_are_repeated)
{
    const struct hf_message messages[] = {message_of("a", "1"), message_of("a", "2"),
                                          message_of("b", "3")};
    struct hf_shown shown = {0};

    for (size_t i = 0; i < HF_COUNT(messages); i++)
        hf_shown_add(&shown, &messages[i])->repeatable = i > 0;
    hf_shown_repeat(&shown, hf_bytes_of("a"));
    for (size_t i = 0; i < HF_COUNT(messages); i++)
        ck_assert_int_eq(hf_shown_cancel(&shown, &messages[i]), i != 1);
    hf_shown_free(&shown);
}
END_TEST

/* Each is asked about 127.0.0.1 port 1883. */
static const struct {
    const char *conf;
    bool declared;
    const char *obstacle;
    const char *mount_point;
} confs[] = {
    {"", true, "", ""},
    {"certfile a", true, "TLS", ""},
    {"port 1883\nmount_point m/\nlistener 8883\ncertfile a", true, "", "m/"},
    {"listener 8883\ncertfile a\nlistener 1883", true, "", ""},
    {"listener 1883\r\nprotocol websockets\r\nlistener 1884\r\n", true, "websockets", ""},
    {"listener 1883 localhost\nprotocol mqtt", true, "", ""},
    {"listener 1883 127.0.0.1\nlistener 1883 10.0.0.1\npsk_hint a", true, "", ""},
    {"listener 1884", false, "", ""},
};

START_TEST(a_listeners_settings_are_found)
{
    char host[] = "127.0.0.1";
    struct hf_listener listener;

    hf_config_listener(hf_scratch_file("mosquitto.conf", "%s", confs[_i].conf),
                       &(struct hf_address){host, 1883}, &listener);
    ck_assert_int_eq(listener.declared, confs[_i].declared);
    ck_assert_int_eq(listener.obstacle != NULL, confs[_i].obstacle[0] != '\0');
    ck_assert(listener.obstacle == NULL || strstr(listener.obstacle, confs[_i].obstacle) != NULL);
    ck_assert_str_eq(listener.mount_point, confs[_i].mount_point);
}
END_TEST

Suite *hf_test_suite(void)
{
    Suite *suite = suite_create("watch");
    TCase *tcase = hf_test_case(suite, "parts");

    hf_add_table_test(tcase, a_cover_has_no_overlaps, covers);
    tcase_add_test(tcase, each_entry_cancels_one_copy_until_it_expires);
    tcase_add_test(tcase, only_that_topics_repeatable_entries_are_repeated);
    hf_add_table_test(tcase, a_listeners_settings_are_found, confs);
    return suite;
}
