#include "top_view.h"

#include <langinfo.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "holdfast/error.h"
#include "holdfast/json.h"
#include "units.h"

#define NAME_COLUMNS 10
#define STATE_COLUMNS 7
#define INDENT 2
#define LABEL_COLUMNS 15 /* With the indent and a space. */
#define LEVELS 8         /* Of a bar within one row. */

/* What is shown beside each connection's row. */
struct detail {
    int chart_rows;
    bool reasons;
    bool totals;
};

/* The first that fits is used. */
static const struct detail details[] = {
    {8, true, true},  {6, true, true},  {4, true, true},   {3, true, true},   {2, true, true},
    {2, true, false}, {1, true, false}, {1, false, false}, {0, false, false},
};

enum unit {
    COUNT,
    RATE,
    SECONDS,
    BYTES
};

struct figure {
    const char *label;
    const char *key;
    enum unit unit;
    int columns;
};

/* A narrow terminal loses them from the end. */
static const struct figure columns[] = {
    {"QUEUED", "queued", COUNT, 10},         {"IN/s", "accepted_per_s", RATE, 8},
    {"OUT/s", "delivered_per_s", RATE, 8},   {"DRAIN", "drain_s", SECONDS, 11},
    {"OLDEST", "oldest_age_s", SECONDS, 11}, {"PARKED", "parked", COUNT, 8},
    {"DROPPED", "dropped", COUNT, 10},       {"IN FLIGHT", "inflight", COUNT, 11},
};

static const struct figure connection_totals[] = {
    {"accepted", "accepted", COUNT, 0}, {"delivered", "delivered", COUNT, 0},
    {"dropped", "dropped", COUNT, 0},   {"held", "held", COUNT, 0},
    {"received", "received", COUNT, 0}, {"queued", "queued_bytes", BYTES, 0},
    {"sent", "bytes_sent", BYTES, 0},   {0},
};
static const struct figure journal_totals[] = {
    {"used", "bytes", BYTES, 0},
    {"of room", "room_bytes", BYTES, 0},
    {"refused", "refused", COUNT, 0},
    {"lost to damage", "damaged", COUNT, 0},
    {0},
};
static const struct figure rule_totals[] = {
    {"matched", "matched", COUNT, 0},
    {"produced", "produced", COUNT, 0},
    {"failed", "failed", COUNT, 0},
    {0},
};

static struct hf_phrase in_words(double amount, enum unit unit)
{
    struct hf_phrase phrase;

    if (unit == BYTES)
        return hf_phrase_bytes(amount);
    if (unit == SECONDS)
        return amount > 0 ? hf_phrase_duration(amount) : (struct hf_phrase){"-"};
    snprintf(phrase.text, sizeof phrase.text, "%.*f", unit == RATE && amount < 1000, amount);
    return phrase;
}

/* Adds an item to a list in words, unless its amount is 0 or missing. */
static void list_amount(struct hf_error *list, const json_t *amount, enum unit unit,
                        const char *label)
{
    if (json_number_value(amount) > 0)
        hf_error_set(list, "%s%s%s %s", list->text, list->text[0] != '\0' ? ", " : "",
                     in_words(json_number_value(amount), unit).text, label);
}

static struct hf_error list_figures(const json_t *object, const struct figure *figures)
{
    struct hf_error list = {""};

    for (const struct figure *figure = figures; figure->key != NULL; figure++)
        list_amount(&list, json_object_get(object, figure->key), figure->unit, figure->label);
    return list;
}

static void put_remark(struct hf_screen *screen, int indent, const char *label, enum hf_tone tone,
                       const char *text)
{
    if (text == NULL || text[0] == '\0')
        return;
    hf_screen_cell(screen, HF_TONE_PLAIN, indent, "");
    hf_screen_cell(screen, HF_TONE_FAINT, LABEL_COLUMNS - indent, label);
    hf_screen_paragraph(screen, tone, text);
}

static void put_right(struct hf_screen *screen, enum hf_tone tone, int width, const char *text)
{
    const int used = hf_screen_columns(text);

    /* Half a number would read as another. */
    if (screen->column + HF_MAX(width, used + 1) > screen->width) {
        hf_screen_cell(screen, tone, screen->width, "");
        return;
    }
    hf_screen_cell(screen, tone, HF_MAX(width - used, 1), "");
    hf_screen_cell(screen, tone, used, text);
}

static void put_gateway(struct hf_screen *screen, const json_t *status, struct detail detail)
{
    const json_t *journal = json_object_get(status, "journal");
    const json_t *problems = json_object_get(status, "problems");
    const json_t *watch = json_object_get(status, "watch");
    const json_t *hours = json_object_get(journal, "room_hours");
    struct hf_error text = list_figures(journal, journal_totals);

    if (json_is_number(hours))
        hf_error_set(&text, "%s; full in %s at this rate", text.text,
                     hf_phrase_duration(json_number_value(hours) * 3600).text);
    put_remark(screen, 0, "journal", HF_TONE_PLAIN, text.text);
    put_remark(screen, 0, "refusing", HF_TONE_BAD, hf_json_text_at(journal, "error"));
    if (!detail.reasons)
        return;
    hf_error_set(&text, "%s%s%s", hf_json_text_at(watch, "state"),
                 hf_json_text_at(watch, "error")[0] != '\0' ? ": " : "",
                 hf_json_text_at(watch, "error"));
    put_remark(screen, 0, "watch", HF_TONE_PLAIN, text.text);
    for (size_t i = 0; i < json_array_size(problems); i++)
        put_remark(screen, 0, "problem", HF_TONE_BAD,
                   json_string_value(json_array_get(problems, i)));
}

/* Bars stand on zero, and any backlog at all rises above the line that marks none. */
static void put_chart(struct hf_screen *screen, const json_t *history, const char *name, int rows)
{
    static const char *const blocks[] = {" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    static const char *const ascii[] = {" ", "_", ".", ".", ":", ":", "=", "=", "#"};
    const char *const *bars = strcmp(nl_langinfo(CODESET), "UTF-8") == 0 ? blocks : ascii;
    const json_t *points = json_object_get(json_object_get(history, "queued"), name);
    const size_t end = json_array_size(points);
    const size_t shown = HF_MIN(end, (size_t)HF_MAX(screen->width - LABEL_COLUMNS, 0));
    const double span_s = (double)shown * json_number_value(json_object_get(history, "step_s"));
    double peak = 0;

    for (size_t i = end - shown; i < end; i++)
        peak = fmax(peak, json_number_value(json_array_get(points, i)));
    if (peak == 0)
        rows = HF_MIN(rows, 1);
    for (int row = rows - 1; row >= 0; row--) {
        const struct hf_phrase label = row == rows - 1 ? in_words(peak, COUNT)
                                       : row == 0      ? hf_phrase_duration(span_s)
                                                       : (struct hf_phrase){""};
        char axis[sizeof label.text + sizeof "peak  ago"];

        snprintf(axis, sizeof axis, "%s%s%s", row == rows - 1 ? "peak " : "", label.text,
                 row == 0 && rows > 1 ? " ago" : "");
        hf_screen_cell(screen, HF_TONE_PLAIN, INDENT, "");
        hf_screen_cell(screen, HF_TONE_FAINT, LABEL_COLUMNS - INDENT,
                       hf_screen_columns(axis) < LABEL_COLUMNS - INDENT ? axis : label.text);
        for (size_t i = end - shown; i < end; i++) {
            const json_t *point = json_array_get(points, i);
            const double share = json_number_value(point) / fmax(peak, 1);
            const int height = json_is_null(point) ? 0 : 1 + (int)ceil(share * (rows * LEVELS - 1));

            hf_screen_cell(screen, share > 0 ? HF_TONE_CHART : HF_TONE_FAINT, 1,
                           bars[HF_MIN(HF_MAX(height - row * LEVELS, 0), LEVELS)]);
        }
        hf_screen_end_row(screen);
    }
}

static enum hf_tone tone_of(const char *state)
{
    if (strcmp(state, "up") == 0 || strcmp(state, "idle") == 0)
        return HF_TONE_GOOD;
    return strcmp(state, "down") == 0 ? HF_TONE_BAD : HF_TONE_WARNING;
}

static void put_row(struct hf_screen *screen, const char *name, int name_columns,
                    const json_t *connection)
{
    const char *state = hf_json_text_at(connection, "state");

    hf_screen_cell(screen, HF_TONE_STRONG, name_columns, name);
    hf_screen_cell(screen, HF_TONE_PLAIN, 1, "");
    hf_screen_cell(screen, tone_of(state), STATE_COLUMNS, state);
    for (size_t i = 0; i < HF_COUNT(columns); i++) {
        const json_t *value = json_object_get(connection, columns[i].key);

        put_right(screen, HF_TONE_PLAIN, columns[i].columns,
                  json_is_number(value) ? in_words(json_number_value(value), columns[i].unit).text
                                        : "-");
    }
    hf_screen_end_row(screen);
}

static void put_remarks(struct hf_screen *screen, const json_t *connection, struct detail detail)
{
    const char *limit = hf_json_text_at(connection, "limit");
    const char *error = hf_json_text_at(connection, "last_error");
    json_t *causes = json_object_get(connection, "dropped_by");
    struct hf_error drops = {""};
    const char *cause;
    const json_t *count;

    if (detail.reasons) {
        put_remark(screen, INDENT, "limited by", HF_TONE_PLAIN, limit);
        if (strstr(limit, error) == NULL)
            put_remark(screen, INDENT, "last error", HF_TONE_PLAIN, error);
        put_remark(screen, INDENT, "last parked", HF_TONE_PLAIN,
                   hf_json_text_at(connection, "last_parked"));
    }
    if (!detail.totals)
        return;
    json_object_foreach (causes, cause, count) {
        list_amount(&drops, count, COUNT, cause);
    }
    put_remark(screen, INDENT, "in all", HF_TONE_PLAIN,
               list_figures(connection, connection_totals).text);
    put_remark(screen, INDENT, "dropped by", HF_TONE_PLAIN, drops.text);
    hf_screen_end_row(screen);
}

static void put_connections(struct hf_screen *screen, json_t *connections, const json_t *history,
                            struct detail detail)
{
    int name_columns = NAME_COLUMNS;
    const char *name;
    const json_t *connection;

    json_object_foreach (connections, name, connection) {
        name_columns = HF_MAX(name_columns, HF_MIN(hf_screen_columns(name), screen->width / 4));
    }
    hf_screen_cell(screen, HF_TONE_HEADING, name_columns + 1, "CONNECTION");
    hf_screen_cell(screen, HF_TONE_HEADING, STATE_COLUMNS, "STATE");
    for (size_t i = 0; i < HF_COUNT(columns); i++)
        put_right(screen, HF_TONE_HEADING, columns[i].columns, columns[i].label);
    hf_screen_cell(screen, HF_TONE_HEADING, screen->width, "");
    hf_screen_end_row(screen);

    json_object_foreach (connections, name, connection) {
        put_row(screen, name, name_columns, connection);
        put_chart(screen, history, name, detail.chart_rows);
        put_remarks(screen, connection, detail);
    }
}

static void put_rules(struct hf_screen *screen, json_t *rules)
{
    const char *name;
    const json_t *rule;

    json_object_foreach (rules, name, rule) {
        struct hf_error text = list_figures(rule, rule_totals);

        hf_error_set(&text, "%s: %s", name, text.text[0] != '\0' ? text.text : "nothing matched");
        put_remark(screen, 0, "rule", HF_TONE_PLAIN, text.text);
    }
}

static void put_title(struct hf_screen *screen, const char *dir, const json_t *status)
{
    const bool well = json_is_true(json_object_get(status, "healthy"));
    const char *verdict = well ? "healthy" : status != NULL ? "needs attention" : "no report";

    hf_screen_cell(screen, HF_TONE_STRONG, LABEL_COLUMNS, "holdfast");
    hf_screen_cell(screen, well ? HF_TONE_GOOD : HF_TONE_BAD, hf_screen_columns(verdict), verdict);
    put_right(screen, HF_TONE_FAINT, screen->width - screen->column, dir);
    hf_screen_end_row(screen);
}

static struct hf_screen lay_out(const char *dir, const json_t *view, int width,
                                struct detail detail)
{
    const json_t *status = json_object_get(view, "status");
    struct hf_screen screen = {.width = width};

    put_title(&screen, dir, status);
    if (status == NULL) {
        put_remark(&screen, 0, "problem", HF_TONE_BAD, hf_json_text_at(view, "error"));
        return screen;
    }
    if (detail.reasons || detail.chart_rows > 0)
        put_gateway(&screen, status, detail);
    if (detail.reasons)
        hf_screen_end_row(&screen);
    put_connections(&screen, json_object_get(status, "connections"),
                    json_object_get(view, "history"), detail);
    if (detail.totals)
        put_rules(&screen, json_object_get(status, "rules"));
    return screen;
}

struct hf_screen hf_top_view(const char *dir, const json_t *view, int width, int height)
{
    if (height == HF_TOP_PRINTED)
        return lay_out(dir, view, width, (struct detail){0, true, true});
    for (size_t i = 0;; i++) {
        struct hf_screen screen = lay_out(dir, view, width, details[i]);

        if (screen.rows <= height || i + 1 == HF_COUNT(details))
            return screen;
        hf_buffer_free(&screen.text);
    }
}
