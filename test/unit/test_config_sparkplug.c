/* What a Sparkplug block may say, and which topic lines catch other nodes. */
#include <string.h>

#include "holdfast/config.h"
#include "support/scratch.h"
#include "support/sparkplug_host.h"
#include "support/suite.h"

#define BLOCK "connection c\naddress h\ntopic a out 1\n"

static struct hf_error err;

static const struct {
    const char *lines;
    const char *cause;
} bad_blocks[] = {
    {"format sparkplug\nsparkplug_group g", "needs sparkplug_group and sparkplug_node"},
    {"sparkplug_node n", "need format sparkplug"},
    {"sparkplug_node a/b", "the id alone"},
    {"format sparkplug\nsparkplug_group STATE\nsparkplug_node n", "a host's topic"},
    {HF_HOST_LINES "pack true", "cannot read packs"},
    {HF_HOST_LINES "sparkplug_echo yes", "first, all or none"},
    {HF_HOST_LINES "connection d\naddress h\ntopic b\n" HF_HOST_LINES, "the same edge node"},
    {HF_HOST_LINES "connection d\naddress H\ntopic b\n" HF_HOST_LINES, "the same edge node"},
};

START_TEST(a_bad_block_is_refused)
{
    struct hf_config *bad = NULL;
    const char *path = hf_scratch_file("bad.conf", BLOCK "%s\n", bad_blocks[_i].lines);

    ck_assert_int_eq(hf_config_from_file(path, &bad, &err), HF_EINVAL);
    ck_assert_msg(strstr(err.text, bad_blocks[_i].cause) != NULL, "%s", err.text);
}
END_TEST

static const struct {
    const char *line;
    bool wide;
} lines[] = {
    {"# out 1", true},
    {"+/g/DDATA/+/+ out 1", true},
    {"+/+/# both 2", true},
    {"spBv1.0/# out 1", false},
    {"+/status out 1", false},
    {"+/+/temp/# out 1", false},
    {"# in 1", false},
    {"# out 0", false},
    {"# out 1 site/ \"\"", false},
};

START_TEST(a_line_that_catches_other_nodes_unnamed_is_remarked_on)
{
    struct hf_config *loaded = NULL;
    const char *path = hf_scratch_file("c.conf", BLOCK "topic %s\n", lines[_i].line);

    ck_assert_ok(hf_config_from_file(path, &loaded, &err), &err);
    ck_assert_int_eq(loaded->connections->topics[1].relays_sparkplug, lines[_i].wide);
    ck_assert_uint_eq(loaded->remark_count, lines[_i].wide);
    hf_config_free(loaded);
}
END_TEST

Suite *hf_test_suite(void)
{
    Suite *suite = suite_create("config sparkplug");
    TCase *tcase = hf_test_case(suite, "blocks");

    hf_add_table_test(tcase, a_bad_block_is_refused, bad_blocks);
    hf_add_table_test(tcase, a_line_that_catches_other_nodes_unnamed_is_remarked_on, lines);
    return suite;
}
