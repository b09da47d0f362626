#include <stdlib.h>
#include <string.h>

#include "ncd/layout.h"
#include "support/ncd_capture.h"
#include "support/scratch.h"
#include "support/suite.h"

static const struct {
    const char *path;
    size_t lines;
    bool escaped;
} files[] = {
    {HF_SOURCE_DIR "/test/data/ncd/frames.jsonl", 1186, false},
    {HF_SOURCE_DIR "/test/data/ncd/multipacket.jsonl", 58, false},
    {HF_SOURCE_DIR "/test/data/ncd/frames.jsonl", 1186, true},
    {HF_SOURCE_DIR "/test/data/ncd/multipacket.jsonl", 58, true},
};

/* An array of the file's lines. */
static json_t *read_vectors(const char *path)
{
    char *text = hf_read_file(path);
    json_t *vectors = json_array();

    for (char *rest = text, *line; (line = strsep(&rest, "\n")) != NULL && *line != '\0';)
        json_array_append_new(vectors, hf_capture_parse(hf_bytes_of(line)));
    free(text);
    return vectors;
}

static void feed_bytewise(struct hf_capture *capture, const json_t *hex, bool escaped)
{
    struct hf_buffer plain = {0};
    struct hf_buffer mode_2 = {0};

    hf_put_hex(&plain, json_string_value(hex));
    hf_xbee_encode(&mode_2, (struct hf_bytes){plain.data + 3, plain.size - 4}, true);
    const struct hf_buffer *wire = escaped ? &mode_2 : &plain;
    for (size_t i = 0; i < wire->size; i++)
        hf_capture_feed(capture, (struct hf_bytes){wire->data + i, 1});
    hf_buffer_free(&plain);
    hf_buffer_free(&mode_2);
}

static void check_vector(const json_t *vector, int line, bool escaped)
{
    struct hf_capture *capture = hf_capture_new((struct hf_capture_options){0});
    const bool event = json_object_get(vector, "event") != NULL;
    const json_t *want = json_object_get(
        vector, json_object_get(vector, "corrected") != NULL ? "corrected" : "expect");
    const json_t *frames = json_object_get(vector, "frames");

    if (frames == NULL)
        feed_bytewise(capture, json_object_get(vector, "frame"), escaped);
    for (size_t i = 0; i < json_array_size(frames); i++)
        feed_bytewise(capture, json_array_get(frames, i), escaped);
    hf_capture_wait(capture, 120000);

    ck_assert_msg(hf_capture_count(capture, HF_NCD_READING) == !event &&
                      hf_capture_count(capture, HF_NCD_MODE) == 1,
                  "line %d: wrong number of messages; %s", line, capture->fault.text);
    json_t *got = json_array_get(capture->messages[event ? HF_NCD_MODE : HF_NCD_READING], 0);
    const char *time_key = event ? "lastHeard" : "received";
    ck_assert(json_number_value(json_object_get(got, time_key)) == (double)capture->now.wall_ms);
    json_object_del(got, time_key);
    ck_assert_msg(json_equal(got, want), "line %d: got %.1500s", line,
                  (const char *)capture->text.data);
    hf_capture_free(capture);
}

START_TEST(every_vector_gives_the_vendors_message)
{
    json_t *vectors = read_vectors(files[_i].path);

    for (size_t i = 0; i < json_array_size(vectors); i++)
        check_vector(json_array_get(vectors, i), (int)i + 1, files[_i].escaped);
    ck_assert_uint_ge(json_array_size(vectors), files[_i].lines);
    json_decref(vectors);
}
END_TEST

START_TEST(every_type_has_one_row_and_a_vector)
{
    static bool has_vector[UINT16_MAX + 1];
    const json_t *vector = NULL;
    size_t line = 0;

    for (size_t i = 0; i < 2; i++) {
        json_t *vectors = read_vectors(files[i].path);
        json_array_foreach (vectors, line, vector)
            has_vector[(size_t)json_number_value(json_object_get(vector, "type"))] = true;
        json_decref(vectors);
    }
    ck_assert_uint_ge(hf_ncd_type_count, 147);
    for (size_t i = 0; i < hf_ncd_type_count; i++) {
        const unsigned id = hf_ncd_types[i].id;
        ck_assert_msg(has_vector[id], "type %u has no vector", id);
        ck_assert_msg(i == 0 || hf_ncd_types[i - 1].id < id, "type %u is out of order", id);
    }
}
END_TEST

static bool needs_no_escape(const char *text)
{
    return text == NULL || strpbrk(text, "\"\\\n\t") == NULL;
}

static void check_fields(unsigned id, const struct hf_ncd_field *fields, size_t size)
{
    for (; fields != NULL && fields->key != NULL; fields++) {
        ck_assert_msg(needs_no_escape(fields->key) && fields->at + fields->width <= (int)size,
                      "type %u, %s", id, fields->key);
        for (const struct hf_ncd_field *later = fields + 1; later->key != NULL; later++)
            ck_assert_msg(strcmp(later->key, fields->key) != 0, "type %u has %s twice", id,
                          fields->key);
    }
}

START_TEST(rows_have_plain_and_distinct_keys_within_their_payloads)
{
    for (const struct hf_ncd_type *type = hf_ncd_types; type < hf_ncd_types + hf_ncd_type_count;
         type++) {
        ck_assert_msg(needs_no_escape(type->name), "type %u", type->id);
        for (const struct hf_ncd_layout *layout = type->layouts; hf_ncd_is_layout(layout);
             layout++) {
            const size_t size = hf_ncd_layout_size(layout);
            ck_assert_msg(needs_no_escape(layout->error), "type %u", type->id);
            check_fields(type->id, layout->fields, size);
            if (layout->stream != NULL) {
                check_fields(type->id, layout->stream->last, size);
                check_fields(type->id, layout->stream->first, size);
            }
        }
    }
}
END_TEST

START_TEST(the_manual_lists_the_types_of_the_table)
{
    char *manual = hf_read_file(HF_SOURCE_DIR "/docs/ncd.md");
    char *table = NULL;
    size_t size = 0;
    FILE *file = open_memstream(&table, &size);

    hf_ncd_print_types(file);
    fclose(file);
    const char *found = strstr(manual, table);
    ck_assert_msg(found != NULL && found[size] != '|',
                  "replace the table in docs/ncd.md with the output of `holdfast-ncd types`");
    free(table);
    free(manual);
}
END_TEST

Suite *hf_test_suite(void)
{
    Suite *suite = suite_create("ncd_vectors");
    TCase *tcase = hf_test_case(suite, "vectors");

    hf_add_table_test(tcase, every_vector_gives_the_vendors_message, files);
    tcase_add_test(tcase, every_type_has_one_row_and_a_vector);
    tcase_add_test(tcase, rows_have_plain_and_distinct_keys_within_their_payloads);
    tcase_add_test(tcase, the_manual_lists_the_types_of_the_table);
    return suite;
}
