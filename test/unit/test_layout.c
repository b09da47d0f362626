/* The sources against the table of modules in docs/design.md. */
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "holdfast/buffer.h"
#include "support/scratch.h"
#include "support/suite.h"

#define ROW_START "\n| `plugin/"
#define INCLUDE "\n#include \""
#define PUBLIC "holdfast/"
#define STRUCT "struct hf_"

static char *design;
static glob_t files;

static void read_tree(void)
{
    design = hf_read_file(HF_SOURCE_DIR "/docs/design.md");
    ck_assert_int_eq(glob(HF_SOURCE_DIR "/include/holdfast/*.h", 0, NULL, &files), 0);
    ck_assert_int_eq(glob(HF_SOURCE_DIR "/plugin/*/*.[ch]", GLOB_APPEND, NULL, &files), 0);
}

static void free_tree(void)
{
    free(design);
    globfree(&files);
}

/* A module is known by where its row starts, so a lower one compares greater. */
static const char *row_of_folder(const char *folder)
{
    char start[64];

    snprintf(start, sizeof start, ROW_START "%.*s/`", (int)strcspn(folder, "/"), folder);
    const char *row = strstr(design, start);
    ck_assert_msg(row != NULL, "the folder of plugin/%s has no row in docs/design.md", folder);
    return row;
}

static const char *row_of_header(const char *name)
{
    char quoted[64];

    snprintf(quoted, sizeof quoted, "`%.*s`", (int)strcspn(name, "\""), name);
    for (const char *row = design; (row = strstr(row + 1, ROW_START)) != NULL;) {
        if (memmem(row, strcspn(row + 1, "\n"), quoted, strlen(quoted)) != NULL)
            return row;
    }
    return row_of_folder("base");
}

static void check_includes(const char *path, const char *row, const char *text)
{
    for (const char *name = text; (name = strstr(name, INCLUDE)) != NULL;) {
        name += strlen(INCLUDE);
        const int length = (int)strcspn(name, "\"");

        if (strncmp(name, PUBLIC, strlen(PUBLIC)) == 0)
            ck_assert_msg(row_of_header(name + strlen(PUBLIC)) >= row,
                          "%s includes %.*s, which is above it", path, length, name);
        else
            ck_assert_msg(memchr(name, '/', (size_t)length) == NULL,
                          "%s includes %.*s, which is private to its module", path, length, name);
    }
}

START_TEST(includes_point_down_and_only_at_public_headers)
{
    for (size_t i = 0; i < files.gl_pathc; i++) {
        const char *path = files.gl_pathv[i] + sizeof HF_SOURCE_DIR;
        const char *inner = strchr(path, '/') + 1;
        const bool is_public = strncmp(inner, PUBLIC, strlen(PUBLIC)) == 0;
        char *text = hf_read_file(files.gl_pathv[i]);

        check_includes(
            path, is_public ? row_of_header(inner + strlen(PUBLIC)) : row_of_folder(inner), text);
        free(text);
    }
}
END_TEST

START_TEST(no_two_structs_share_a_name)
{
    struct hf_buffer seen = {0};

    ck_assert_int_eq(glob(HF_SOURCE_DIR "/test/*/*.[ch]", GLOB_APPEND, NULL, &files), 0);
    for (size_t i = 0; i < files.gl_pathc; i++) {
        char *text = hf_read_file(files.gl_pathv[i]);

        for (const char *at = text; (at = strstr(at, STRUCT)) != NULL; at++) {
            const size_t length = strlen(STRUCT) + strcspn(at + strlen(STRUCT), " );,\n");

            if (strncmp(at + length, " {", 2) != 0)
                continue;
            ck_assert_msg(seen.size == 0 || memmem(seen.data, seen.size, at, length + 1) == NULL,
                          "%s defines %.*s again", files.gl_pathv[i], (int)length, at);
            hf_buffer_put(&seen, at, length + 1);
        }
        free(text);
    }
    ck_assert_uint_gt(seen.size, 0);
    hf_buffer_free(&seen);
}
END_TEST

Suite *hf_test_suite(void)
{
    Suite *suite = suite_create("layout");
    TCase *tcase = hf_test_case(suite, "sources");

    tcase_add_checked_fixture(tcase, read_tree, free_tree);
    tcase_add_test(tcase, includes_point_down_and_only_at_public_headers);
    tcase_add_test(tcase, no_two_structs_share_a_name);
    return suite;
}
