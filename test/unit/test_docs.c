/* What the manual points to is there, and the configuration that it shows is accepted. */
#include <ctype.h>
#include <glob.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "config/directives.h"
#include "holdfast/buffer.h"
#include "holdfast/config.h"
#include "holdfast/values.h"
#include "support/scratch.h"
#include "support/setup.h"
#include "support/suite.h"

#define FENCE "```"

static glob_t pages;

/* The page without its blocks of code, in which a # starts no heading. */
static char *read_prose(const char *path)
{
    char *text = hf_read_file(path);

    for (char *start = text; (start = strstr(start, FENCE)) != NULL;) {
        const char *end = strstr(start + strlen(FENCE), FENCE);

        ck_assert_msg(end != NULL, "%s leaves a block of code open", path);
        memset(start, ' ', (size_t)(end - start) + strlen(FENCE));
    }
    return text;
}

/* As GitHub makes one of a heading. */
static void put_anchor(struct hf_buffer *out, const char *heading)
{
    for (const char *at = heading + strspn(heading, "# "); *at != '\n' && *at != '\0'; at++) {
        if (isalnum((unsigned char)*at) || strchr(" -_", *at) != NULL)
            hf_buffer_put_uint(out, *at == ' ' ? '-' : (uint8_t)tolower(*at), 1);
    }
}

static bool has_anchor(const char *path, const char *wanted)
{
    char *prose = read_prose(path);
    struct hf_buffer anchor = {0};
    bool found = false;

    for (const char *line = prose; !found && (line = strstr(line, "\n#")) != NULL;) {
        hf_buffer_clear(&anchor);
        put_anchor(&anchor, ++line);
        found = hf_bytes_equal(hf_buffer_bytes(&anchor), hf_bytes_of(wanted));
    }
    hf_buffer_free(&anchor);
    free(prose);
    return found;
}

static void check_link(const char *page, const char *link)
{
    char *folder = hf_format("%s", page);
    char *file = hf_format("%.*s", (int)strcspn(link, ")\""), link);
    char *anchor = file;

    strsep(&anchor, "#");
    if (strstr(file, "://") == NULL) {
        const char *path = file[0] != '\0' ? hf_path(dirname(folder), file) : page;

        ck_assert_msg(access(path, F_OK) == 0, "%s links to %s, which is not there", page, file);
        ck_assert_msg(anchor == NULL || has_anchor(path, anchor),
                      "%s links to %s#%s, and there is no such heading", page, file, anchor);
    }
    free(file);
    free(folder);
}

START_TEST(each_link_leads_somewhere)
{
    static const char *const starts[] = {"](", "src=\""};
    char *prose = read_prose(pages.gl_pathv[_i]);

    for (size_t i = 0; i < HF_COUNT(starts); i++) {
        for (const char *at = prose; (at = strstr(at, starts[i])) != NULL; at++)
            check_link(pages.gl_pathv[_i], at + strlen(starts[i]));
    }
    free(prose);
}
END_TEST

/* A path with a capital in it, such as test_NAME.c, is a pattern to fill in. */
START_TEST(each_source_path_exists)
{
    static const char *const starts[] = {"`conf/", "`docker/", "`include/", "`plugin/", "`test/"};
    char *prose = read_prose(pages.gl_pathv[_i]);

    for (size_t i = 0; i < HF_COUNT(starts); i++) {
        for (const char *at = prose; (at = strstr(at, starts[i])) != NULL;) {
            const size_t length = strspn(++at, "abcdefghijklmnopqrstuvwxyz0123456789/._-*");
            char *path = hf_format(HF_SOURCE_DIR "/%.*s", (int)length, at);
            glob_t found = {0};

            ck_assert_msg(at[length] != '`' || glob(path, 0, NULL, &found) == 0,
                          "%s names %s, which is not there", pages.gl_pathv[_i], path);
            globfree(&found);
            free(path);
        }
    }
    free(prose);
}
END_TEST

START_TEST(the_readme_lists_each_page)
{
    char *readme = hf_read_file(HF_SOURCE_DIR "/README.md");
    const char *name = pages.gl_pathv[_i] + sizeof HF_SOURCE_DIR;

    ck_assert_msg(strchr(name, '/') == NULL || strstr(readme, name) != NULL,
                  "README.md does not link to %s", name);
    free(readme);
}
END_TEST

/* The directive that a block of code starts with, after any comments. NULL if it is no
 * holdfast.conf. */
static const struct hf_directive *first_directive(const char *code)
{
    for (code += strspn(code, " \n"); *code == '#'; code += strspn(code, " \n"))
        code += strcspn(code, "\n");
    const struct hf_bytes name = hf_take_word(&code);
    return *code != '=' ? hf_directive_find(name) : NULL; /* That would be a formula. */
}

/* A part of a block, or a rule alone, gets the connection that it assumes. */
static void check_configuration(const char *page, const char *code, unsigned flags)
{
    const bool is_part = (flags & (HF_IN_BLOCK | HF_ALSO_GLOBAL | HF_OPENS_BLOCK)) == HF_IN_BLOCK;
    const bool lacks_db = strstr(code, "\nto db") != NULL && strstr(code, "connection db") == NULL;
    const char *path = hf_scratch_file(
        "holdfast.conf", "%s%s",
        is_part || lacks_db ? "connection db\naddress 127.0.0.1\ntopic a out 1\n" : "", code);
    struct hf_config *config = NULL;
    struct hf_error err;

    if (hf_config_from_file(path, &config, &err) != HF_OK)
        ck_abort_msg("%s: %s", page, err.text);
    hf_config_free(config);
}

START_TEST(each_configuration_is_accepted)
{
    static const char *const variables[] = {"CONSUMER", "GATEWAY", "INFLUX_TOKEN",
                                            "WATCH_PASSWORD"};
    size_t count = 0;

    for (size_t i = 0; i < HF_COUNT(variables); i++)
        setenv(variables[i], "x", 1);
    for (size_t i = 0; i < pages.gl_pathc; i++) {
        char *text = hf_read_file(pages.gl_pathv[i]);

        for (char *code = text, *end; (code = strstr(code, FENCE)) != NULL &&
                                      (end = strstr(code + strlen(FENCE), FENCE)) != NULL;
             code = end + strlen(FENCE)) {
            *end = '\0';
            code += strcspn(code, "\n");

            const struct hf_directive *first = first_directive(code);
            if (first != NULL)
                check_configuration(pages.gl_pathv[i], code, first->flags);
            count += first != NULL;
        }
        free(text);
    }
    ck_assert_uint_ge(count, 15);
}
END_TEST

Suite *hf_test_suite(void)
{
    Suite *suite = suite_create("docs");
    TCase *tcase = hf_test_case(suite, "pages");

    if (glob(HF_SOURCE_DIR "/*.md", 0, NULL, &pages) != 0 ||
        glob(HF_SOURCE_DIR "/docs/*.md", GLOB_APPEND, NULL, &pages) != 0)
        hf_die("the manual is missing");
    tcase_add_loop_test(tcase, each_link_leads_somewhere, 0, (int)pages.gl_pathc);
    tcase_add_loop_test(tcase, each_source_path_exists, 0, (int)pages.gl_pathc);
    tcase_add_loop_test(tcase, the_readme_lists_each_page, 0, (int)pages.gl_pathc);
    tcase_add_test(tcase, each_configuration_is_accepted);
    return suite;
}
