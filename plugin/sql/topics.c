/* A result row as the values in a topic. */
#include <string.h>

#include "engine.h"
#include "holdfast/topic.h"
#include "holdfast/utf8.h"

#define OPENING "${"

/* Appends the text up to the next ${NAME}, and takes that off too. False at the end. A name that
 * is never closed has no data. */
static bool take_name(const char **rest, struct hf_buffer *out, struct hf_bytes *name)
{
    const char *opening = strstr(*rest, OPENING);

    hf_buffer_put(out, *rest, opening != NULL ? (size_t)(opening - *rest) : strlen(*rest));
    if (opening == NULL)
        return false;
    const char *start = opening + strlen(OPENING);
    const size_t length = strcspn(start, "}");
    const bool closed = start[length] == '}';
    *name = (struct hf_bytes){closed ? (const uint8_t *)start : NULL, length};
    *rest = start + length + closed;
    return true;
}

/* Negative if there is none. */
static int find_column(const struct hf_query *query, struct hf_bytes name)
{
    for (int i = 0; i < sqlite3_column_count(query->statement); i++) {
        if (hf_bytes_equal(name, hf_bytes_of(sqlite3_column_name(query->written, i))))
            return i;
    }
    return -1;
}

static bool is_topic(struct hf_bytes name)
{
    return hf_bytes_equal(name, hf_bytes_of("topic"));
}

static enum hf_status check_topic(const struct hf_buffer *out, size_t start, enum hf_status failure,
                                  struct hf_error *err)
{
    if (out->failed)
        return hf_fail_memory(err);
    const char *fault =
        out->size == start
            ? "it is empty"
            : hf_topic_name_fault((struct hf_bytes){out->data + start, out->size - start});
    return fault == NULL ? HF_OK : hf_fail(err, failure, "the topic is not valid: %s", fault);
}

static enum hf_status vet_template(const struct hf_query *query, const char *rest,
                                   struct hf_buffer *sample, struct hf_error *err)
{
    for (struct hf_bytes name; take_name(&rest, sample, &name);) {
        if (name.data == NULL)
            return hf_fail(err, HF_EINVAL, "expected a column's name and } after " OPENING);
        if (!is_topic(name) && find_column(query, name) < 0)
            return hf_fail(err, HF_EINVAL, "the SELECT has no column %.*s; name one with AS",
                           HF_BYTES_ARG(name));
        hf_buffer_put(sample, "x", 1);
    }
    return check_topic(sample, 0, HF_EINVAL, err);
}

enum hf_status hf_query_vet_output(const struct hf_query *query, const char *topic_template,
                                   struct hf_error *err)
{
    struct hf_buffer sample = {0};

    for (int i = 0; i < sqlite3_column_count(query->statement); i++) {
        const char *name = sqlite3_column_name(query->written, i);
        if (find_column(query, hf_bytes_of(name)) != i)
            return hf_fail(err, HF_EINVAL, "the SELECT has two columns %.100s; rename one with AS",
                           name);
    }
    const enum hf_status status = vet_template(query, topic_template, &sample, err);
    hf_buffer_free(&sample);
    return status;
}

/* As in a URL, so that different values give different topics. A leading $ could lead into $SYS. */
static void put_escaped(struct hf_buffer *out, struct hf_bytes value, bool starts_topic)
{
    struct hf_scanner scanner = {.rest = {value.data, HF_MIN(value.size, HF_TOPIC_MAX + 1)}};

    for (; scanner.rest.size > 0; starts_topic = false) {
        const size_t length = hf_printable_length(scanner.rest);

        if (length == 0 || strchr(starts_topic ? "/+#%$" : "/+#%", scanner.rest.data[0]) != NULL)
            hf_buffer_printf(out, "%%%02X", (unsigned)hf_scan_uint(&scanner, 1));
        else
            hf_buffer_put_bytes(out, hf_scan_bytes(&scanner, length));
    }
}

/* A copy is read, since asking a value for its text changes its type. */
static enum hf_status put_column(const struct hf_query *query, int column, struct hf_buffer *out,
                                 bool starts_topic, struct hf_error *err)
{
    sqlite3_value *value = sqlite3_value_dup(sqlite3_column_value(query->statement, column));

    if (value == NULL)
        return hf_fail_memory(err);
    const bool null = sqlite3_value_type(value) == SQLITE_NULL;
    put_escaped(out, hf_sql_text_of(value), starts_topic);
    sqlite3_value_free(value);
    return null ? hf_query_blame_column(query, column, "is NULL, and is needed for the topic", err)
                : HF_OK;
}

enum hf_status hf_query_put_topic(const struct hf_query *query, const char *topic_template,
                                  struct hf_buffer *out, struct hf_error *err)
{
    const size_t start = out->size;
    enum hf_status status = HF_OK;

    for (struct hf_bytes name; status == HF_OK && take_name(&topic_template, out, &name);) {
        if (is_topic(name))
            hf_buffer_put_bytes(out, query->sql->view.last.topic);
        else
            status = put_column(query, find_column(query, name), out, out->size == start, err);
    }
    return status == HF_OK ? check_topic(out, start, HF_EFORMAT, err) : status;
}
