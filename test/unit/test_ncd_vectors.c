#include <stdlib.h>
#include <string.h>

#include "ncd/layout.h"
#include "support/ncd_capture.h"
#include "support/scratch.h"
#include "support/suite.h"

static const struct {
    const char *path;
    int lines;
    bool escaped;
} files[] = {
    {HF_SOURCE_DIR "/test/data/ncd/frames.jsonl", 1186, false},
    {HF_SOURCE_DIR "/test/data/ncd/multipacket.jsonl", 58, false},
    {HF_SOURCE_DIR "/test/data/ncd/frames.jsonl", 1186, true},
    {HF_SOURCE_DIR "/test/data/ncd/multipacket.jsonl", 58, true},
};

/* An array of the file's lines. */
static cJSON *read_vectors(const char *path)
{
    char *text = hf_read_file(path);
    cJSON *vectors = cJSON_CreateArray();

    for (char *rest = text, *line; (line = strsep(&rest, "\n")) != NULL && *line != '\0';)
        ck_assert(cJSON_AddItemToArray(vectors, cJSON_Parse(line)));
    free(text);
    return vectors;
}

static void feed_bytewise(struct hf_capture *capture, const cJSON *hex, bool escaped)
{
    struct hf_buffer plain = {0};
    struct hf_buffer mode_2 = {0};

    hf_put_hex(&plain, hex->valuestring);
    hf_xbee_encode(&mode_2, (struct hf_bytes){plain.data + 3, plain.size - 4}, true);
    const struct hf_buffer *wire = escaped ? &mode_2 : &plain;
    for (size_t i = 0; i < wire->size; i++)
        hf_capture_feed(capture, (struct hf_bytes){wire->data + i, 1});
    hf_buffer_free(&plain);
    hf_buffer_free(&mode_2);
}

static void check_vector(const cJSON *vector, int line, bool escaped)
{
    struct hf_capture *capture = hf_capture_new((struct hf_capture_options){0});
    const bool event = cJSON_HasObjectItem(vector, "event");
    const cJSON *want = cJSON_GetObjectItem(
        vector, cJSON_HasObjectItem(vector, "corrected") ? "corrected" : "expect");
    const cJSON *frames = cJSON_GetObjectItem(vector, "frames");
    const cJSON *frame = NULL;

    if (frames == NULL)
        feed_bytewise(capture, cJSON_GetObjectItem(vector, "frame"), escaped);
    cJSON_ArrayForEach (frame, frames)
        feed_bytewise(capture, frame, escaped);
    hf_capture_wait(capture, 120000);

    ck_assert_msg(hf_capture_count(capture, HF_NCD_READING) == !event &&
                      hf_capture_count(capture, HF_NCD_MODE) == 1,
                  "line %d: wrong number of messages; %s", line, capture->fault.text);
    cJSON *got = capture->messages[event ? HF_NCD_MODE : HF_NCD_READING]->child;
    const char *time_key = event ? "lastHeard" : "received";
    ck_assert(cJSON_GetNumberValue(cJSON_GetObjectItem(got, time_key)) ==
              (double)capture->now.wall_ms);
    cJSON_DeleteItemFromObject(got, time_key);
    ck_assert_msg(cJSON_Compare(got, want, true), "line %d: got %.1500s", line,
                  (const char *)capture->text.data);
    hf_capture_free(capture);
}

START_TEST(every_vector_gives_the_vendors_message)
{
    cJSON *vectors = read_vectors(files[_i].path);
    const cJSON *vector = NULL;
    int line = 0;

    cJSON_ArrayForEach (vector, vectors)
        check_vector(vector, ++line, files[_i].escaped);
    ck_assert_int_ge(line, files[_i].lines);
    cJSON_Delete(vectors);
}
END_TEST

START_TEST(every_type_has_one_row_and_a_vector)
{
    static bool has_vector[UINT16_MAX + 1];
    const cJSON *vector = NULL;

    for (size_t i = 0; i < 2; i++) {
        cJSON *vectors = read_vectors(files[i].path);
        cJSON_ArrayForEach (vector, vectors)
            has_vector[cJSON_GetObjectItem(vector, "type")->valueint] = true;
        cJSON_Delete(vectors);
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
