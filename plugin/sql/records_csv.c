#include <csv.h>
#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "holdfast/utf8.h"
#include "records.h"

#define MAX_FIELDS 1024
#define MAX_TITLES 16

struct reading {
    struct hf_records *records;
    const struct hf_rule_config *rule;
    uint8_t point;
    struct hf_value fields[MAX_FIELDS];
    size_t field_count;
    size_t filled_count;               /* Up to the last field that is not empty. */
    size_t places[HF_SQL_MAX_COLUMNS]; /* The field that each column is in. */
    size_t least;                      /* The fields that a record must have, and may fill. */
    size_t most;
    size_t number;    /* Of the records so far, headers included. */
    bool past_titles; /* Until then, a header takes back the lines and the failure before it. */
    enum hf_status status;
    struct hf_error *err;
};

/* As a number, an id such as 007 or one of 20 digits would come out changed. */
static bool is_id(struct hf_bytes text, struct hf_value number)
{
    size_t end = text.data[0] == '-' || text.data[0] == '+';

    while (end < text.size && isdigit(text.data[end]))
        end++;
    return end == text.size &&
           ((end > 1 && text.data[0] == '0') || number.type != HF_VALUE_INTEGER);
}

static void take_field(void *data, size_t size, void *context)
{
    struct reading *reading = context;
    const struct hf_bytes text = {data, size};

    if (reading->field_count++ >= MAX_FIELDS) {
        reading->filled_count = size > 0 ? reading->field_count : reading->filled_count;
        return;
    }
    struct hf_value value = hf_read_number(hf_without_blanks(text), reading->point);
    if (size > 0 && (value.type == HF_VALUE_NULL || is_id(text, value)))
        value = hf_records_keep(reading->records, HF_VALUE_TEXT, text);
    reading->fields[reading->field_count - 1] = value;
    if (size > 0)
        reading->filled_count = reading->field_count;
}

/* The field that holds this name, or SIZE_MAX. */
static size_t find_name(const struct reading *reading, const char *name)
{
    for (size_t i = 0; i < HF_MIN(reading->filled_count, MAX_FIELDS); i++) {
        if (reading->fields[i].type != HF_VALUE_TEXT)
            continue;
        const struct hf_bytes text = hf_without_blanks(
            hf_without_bom(hf_records_text(reading->records, reading->fields[i])));
        if (text.size == strlen(name) && strncasecmp((const char *)text.data, name, text.size) == 0)
            return i;
    }
    return SIZE_MAX;
}

/* A line that names every column says where they are, also where two files were joined. */
static bool take_header(struct reading *reading)
{
    const struct hf_rule_config *rule = reading->rule;

    for (size_t i = 0; i < rule->column_count; i++) {
        if (find_name(reading, rule->columns[i]) == SIZE_MAX)
            return false;
    }
    reading->least = 0;
    reading->most = reading->field_count;
    for (size_t i = 0; i < rule->column_count; i++) {
        reading->places[i] = find_name(reading, rule->columns[i]);
        reading->least = HF_MAX(reading->least, reading->places[i] + 1);
    }
    return true;
}

/* A first line that names half of the columns, and has no number, is a header that lacks the rest.
 * Returns one that it lacks, or NULL for a record. */
static const char *lacked_by_header(const struct reading *reading)
{
    const struct hf_rule_config *rule = reading->rule;
    const char *lacked = NULL;
    size_t named = 0;

    for (size_t i = 0; i < reading->filled_count; i++) {
        if (reading->fields[i].type == HF_VALUE_INTEGER || reading->fields[i].type == HF_VALUE_REAL)
            return NULL;
    }
    for (size_t i = rule->column_count; i-- > 0;) {
        if (find_name(reading, rule->columns[i]) == SIZE_MAX)
            lacked = rule->columns[i];
        else
            named++;
    }
    return named >= 2 && named * 2 >= rule->column_count ? lacked : NULL;
}

static enum hf_status add_record(struct reading *reading, struct hf_error *err)
{
    const size_t width = reading->rule->column_count;
    struct hf_value values[HF_SQL_MAX_COLUMNS];

    if (reading->filled_count > MAX_FIELDS)
        return hf_fail(err, HF_EFORMAT, "CSV record %zu has more than %d fields", reading->number,
                       MAX_FIELDS);
    const char *lacked = reading->number == 1 ? lacked_by_header(reading) : NULL;
    if (lacked != NULL)
        return hf_fail(err, HF_EFORMAT, "the CSV header has no column %s", lacked);
    if (reading->field_count < reading->least || reading->filled_count > reading->most)
        return hf_fail(err, HF_EFORMAT, "CSV record %zu has %zu fields, not %zu", reading->number,
                       reading->field_count, reading->most);
    for (size_t i = 0; i < width; i++)
        values[i] = reading->fields[reading->places[i]];
    return hf_records_add(reading->records, values, width, err);
}

static void take_line(struct reading *reading)
{
    const bool header = take_header(reading);

    reading->number++;
    if (header && !reading->past_titles) {
        reading->records->count = reading->records->values.size = 0;
        reading->status = HF_OK;
    }
    if (!header && reading->status == HF_OK)
        reading->status = add_record(reading, reading->err);
    reading->past_titles |= header || reading->number > MAX_TITLES ||
                            reading->filled_count > HF_MIN(reading->rule->column_count - 1, 2);
}

static void end_record(int terminator, void *context)
{
    struct reading *reading = context;

    (void)terminator;
    if (reading->filled_count > 0 && (reading->status == HF_OK || !reading->past_titles))
        take_line(reading);
    reading->field_count = reading->filled_count = 0;
}

/* What a line has outside quotes. A tab beside a comma or at an end of the line may be padding. */
struct marks {
    size_t semicolons;
    size_t inner_tabs;
    size_t commas;
    size_t tabs;
};

static struct marks take_marks(struct hf_scanner *text)
{
    struct marks marks = {0};
    bool quoted = false;
    int before = ','; /* The last byte that is no blank. */
    size_t tabs = 0;  /* Since that. */

    while (text->rest.size > 0) {
        const int byte = (int)hf_scan_uint(text, 1);

        if (byte == ' ' || (quoted && byte != '"'))
            continue;
        if (byte == '\r' || byte == '\n')
            break;
        quoted ^= byte == '"' && (quoted || tabs > 0 || strchr(";,\"", before) != NULL);
        marks.semicolons += byte == ';';
        marks.commas += byte == ',';
        marks.tabs += byte == '\t';
        tabs += byte == '\t';
        if (byte == '\t')
            continue;
        marks.inner_tabs += before != ',' && byte != ',' ? tabs : 0;
        before = byte;
        tabs = 0;
    }
    return marks;
}

/* Goes by the first line that is wide enough. Spreadsheets write semicolons where the comma is the
 * decimal mark, and tabs when they are copied from, so those come before commas. */
static unsigned char find_delimiter(struct hf_bytes text, size_t width)
{
    for (struct hf_scanner lines = {.rest = text}; width > 1 && lines.rest.size > 0;) {
        const struct marks marks = take_marks(&lines);

        if (marks.semicolons + 1 >= width)
            return ';';
        if (marks.commas + 1 >= width)
            return marks.inner_tabs + 1 >= width ? '\t' : ',';
        if (marks.tabs + 1 >= width)
            return '\t';
    }
    return ',';
}

enum hf_status hf_records_read_csv(struct hf_records *records, const struct hf_rule_config *rule,
                                   struct hf_bytes text, struct hf_error *err)
{
    const unsigned char delimiter = find_delimiter(text, rule->column_count);
    struct csv_parser parser;
    struct reading reading = {
        .records = records,
        .rule = rule,
        .point = delimiter == ';' ? ',' : '.',
        .least = rule->column_count,
        .most = rule->column_count,
        .err = err,
    };

    for (size_t i = 0; i < rule->column_count; i++)
        reading.places[i] = i;
    /* A quote inside a field, as in 3" pipe, is text. One that is never closed is an error. */
    csv_init(&parser, 0);
    csv_set_delim(&parser, delimiter);
    csv_set_blk_size(&parser, text.size + 1);
    if (csv_parse(&parser, text.data, text.size, take_field, end_record, &reading) != text.size)
        reading.status = hf_fail_memory(err);
    csv_set_opts(&parser, CSV_STRICT | CSV_STRICT_FINI);
    if (csv_fini(&parser, take_field, end_record, &reading) != 0 && reading.status == HF_OK)
        reading.status = hf_fail(err, HF_EFORMAT, "CSV record %zu has a quote that is never closed",
                                 reading.number + 1);
    csv_free(&parser);
    return reading.status;
}
