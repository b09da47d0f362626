#include "leaves.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "holdfast/row_time.h"
#include "names.h"

#define MOST_PAYLOAD_SIZE ((size_t)1 << 20)
#define MOST_NAME_SIZE 512
/* A longer array is a waveform rather than a set of tags, and travels as its JSON text. */
#define MOST_ELEMENTS 64
#define MOST_EXACT (UINT64_C(1) << 53)

static struct hf_sp_value text_value(struct hf_sp_leaves *leaves, struct hf_bytes text)
{
    const uint8_t *copy = leaves->texts.data + leaves->texts.size;

    hf_buffer_put_bytes(&leaves->texts, text);
    return (struct hf_sp_value){.type = HF_SP_STRING, .text = {copy, text.size}};
}

/* What no numeric type holds keeps its digits, as text. */
static struct hf_sp_leaf number_leaf(struct hf_sp_leaves *leaves, struct hf_bytes json)
{
    hf_buffer_clear(&leaves->number);
    hf_buffer_put_bytes(&leaves->number, json);
    hf_buffer_put(&leaves->number, "", 1);

    const char *text = leaves->number.failed ? "" : (const char *)leaves->number.data;
    const bool negative = text[0] == '-';
    char *end = NULL;

    errno = 0;
    const uint64_t size = strtoull(text + negative, &end, 10);
    const bool whole = *end == '\0';

    if (whole && errno == 0 && size <= MOST_EXACT)
        return (struct hf_sp_leaf){
            .value = {HF_SP_DOUBLE, .real = negative ? -(double)size : (double)size},
            .whole = true};
    if (whole && errno == 0 && size <= (uint64_t)INT64_MAX + negative)
        return (struct hf_sp_leaf){.value = {HF_SP_INT64, .bits = negative ? 0 - size : size}};
    if (whole && errno == 0 && !negative)
        return (struct hf_sp_leaf){.value = {HF_SP_UINT64, .bits = size}};

    const double real = strtod(text, NULL);
    if (whole || !isfinite(real))
        return (struct hf_sp_leaf){.value = text_value(leaves, json)};
    return (struct hf_sp_leaf){.value = {HF_SP_DOUBLE, .real = real}};
}

static enum hf_status add(struct hf_sp_leaves *leaves, struct hf_sp_leaf leaf, struct hf_error *err)
{
    if (leaves->list.size == HF_SP_MOST_METRICS * sizeof leaf)
        return hf_fail(err, HF_EFORMAT, "the payload has more than 2,000 values");
    leaf.name_at = leaves->names.size;
    leaf.name_size = leaves->path.size;
    hf_buffer_put_bytes(&leaves->names, hf_buffer_bytes(&leaves->path));
    hf_buffer_put(&leaves->list, &leaf, sizeof leaf);
    return HF_OK;
}

static enum hf_status add_members(struct hf_sp_leaves *leaves, size_t depth, bool numbered,
                                  struct hf_error *err);

/* depth is that of the members. */
static enum hf_status add_branch(struct hf_sp_leaves *leaves, const struct hf_field *field,
                                 size_t depth, struct hf_error *err)
{
    if (depth == HF_SP_MOST_DEPTH)
        return hf_fail(err, HF_EFORMAT, "the payload nests more than %d deep", HF_SP_MOST_DEPTH);

    struct hf_fields *members = &leaves->levels[depth];
    if (field->type == HF_FIELD_OBJECT) {
        const enum hf_status status = hf_fields_read(members, field->value, err);
        return status == HF_OK ? add_members(leaves, depth, false, err) : status;
    }
    enum hf_status status = hf_fields_read_array(members, field->value, err);
    /* The text is known to be JSON, so only its length can be at fault. */
    if (status == HF_EFORMAT || (status == HF_OK && members->count > MOST_ELEMENTS))
        status = add(leaves, (struct hf_sp_leaf){.value = text_value(leaves, field->value)}, err);
    else if (status == HF_OK)
        status = add_members(leaves, depth, true, err);
    return status == HF_OK ? add(leaves, (struct hf_sp_leaf){0}, err) : status;
}

static enum hf_status add_field(struct hf_sp_leaves *leaves, const struct hf_field *field,
                                size_t depth, struct hf_error *err)
{
    struct hf_sp_leaf leaf = {0};

    if (leaves->path.size > MOST_NAME_SIZE)
        return hf_fail(err, HF_EFORMAT, "a metric's name would be longer than %d bytes",
                       MOST_NAME_SIZE);
    if (field->type == HF_FIELD_OBJECT || field->type == HF_FIELD_ARRAY)
        return add_branch(leaves, field, depth + 1, err);
    if (field->type == HF_FIELD_NUMBER)
        leaf = number_leaf(leaves, field->value);
    else if (field->type == HF_FIELD_STRING)
        leaf.value = text_value(leaves, field->value);
    else if (field->type == HF_FIELD_BOOL)
        leaf.value = (struct hf_sp_value){HF_SP_BOOLEAN, .bits = field->value.data[0] == 't'};
    if (leaves->number.failed)
        return hf_fail_memory(err);
    return add(leaves, leaf, err);
}

static enum hf_status add_members(struct hf_sp_leaves *leaves, size_t depth, bool numbered,
                                  struct hf_error *err)
{
    const struct hf_fields *members = &leaves->levels[depth];
    const size_t folder_size = leaves->path.size;
    enum hf_status status = HF_OK;

    for (size_t i = 0; i < members->count && status == HF_OK; i++) {
        if (depth > 0)
            hf_buffer_put(&leaves->path, "/", 1);
        if (numbered)
            hf_buffer_printf(&leaves->path, "%zu", i);
        else
            hf_sp_put_key(&leaves->path, members->items[i].key);
        status = add_field(leaves, &members->items[i], depth, err);
        leaves->path.size = folder_size;
    }
    return status;
}

/* A payload that is JSON and no object counts as the one member "value". */
static enum hf_status read_top(struct hf_sp_leaves *leaves, struct hf_bytes payload,
                               struct hf_error *err)
{
    const enum hf_status status = hf_fields_read(&leaves->levels[0], payload, err);

    if (status != HF_EFORMAT)
        return status;
    const struct hf_bytes value = hf_json_value_in(payload);
    if (value.size == 0 && memchr(payload.data, '{', payload.size) == NULL)
        return hf_fail(err, HF_EFORMAT, "the payload is not JSON");
    if (value.size == 0 || value.data[0] == '{')
        return status;
    hf_buffer_clear(&leaves->wrapped);
    hf_buffer_printf(&leaves->wrapped, "{\"value\":%.*s}", HF_BYTES_ARG(value));
    if (leaves->wrapped.failed)
        return hf_fail_memory(err);
    return hf_fields_read(&leaves->levels[0], hf_buffer_bytes(&leaves->wrapped), err);
}

enum hf_status hf_sp_leaves_read(struct hf_sp_leaves *leaves, const struct hf_record *record,
                                 const char *time_field, struct hf_error *err)
{
    const struct hf_bytes payload = record->message.payload;
    struct hf_row_time time;

    leaves->count = 0;
    hf_buffer_clear(&leaves->list);
    hf_buffer_clear(&leaves->names);
    hf_buffer_clear(&leaves->texts);
    hf_buffer_clear(&leaves->path);
    hf_buffer_clear(&leaves->number);
    if (payload.size == 0)
        return hf_fail(err, HF_EFORMAT, "the payload is empty, and so not JSON");
    if (payload.size > MOST_PAYLOAD_SIZE)
        return hf_fail(err, HF_EFORMAT, "the payload is larger than 1 MiB");
    /* All its texts fit in this, so none moves. */
    if (hf_buffer_reserve(&leaves->texts, payload.size + 1) == NULL)
        return hf_fail_memory(err);

    enum hf_status status = read_top(leaves, payload, err);
    if (status == HF_OK)
        status = add_members(leaves, 0, false, err);
    if (status != HF_OK)
        return status;
    if (leaves->list.failed || leaves->names.failed || leaves->path.failed)
        return hf_fail_memory(err);
    /* A key that holds no time is a metric all the same, so nothing is lost by going on. */
    hf_row_time(&leaves->levels[0], time_field, record, &time, err);
    leaves->time_ms = time.field != NULL ? time.ns / HF_NS_PER_MS : HF_SP_NO_TIME;
    leaves->items = (const void *)leaves->list.data;
    leaves->count = leaves->list.size / sizeof *leaves->items;
    return HF_OK;
}

void hf_sp_leaves_free(struct hf_sp_leaves *leaves)
{
    hf_buffer_free(&leaves->names);
    hf_buffer_free(&leaves->list);
    hf_buffer_free(&leaves->texts);
    hf_buffer_free(&leaves->path);
    hf_buffer_free(&leaves->wrapped);
    hf_buffer_free(&leaves->number);
    for (size_t i = 0; i < HF_COUNT(leaves->levels); i++)
        hf_fields_free(&leaves->levels[i]);
}

bool hf_sp_leaf_as(const struct hf_sp_leaf *leaf, enum hf_sp_type type, struct hf_sp_value *value)
{
    *value = leaf->value;
    if (leaf->whole && (type == HF_SP_INT64 || type == HF_SP_UINT64))
        *value = (struct hf_sp_value){HF_SP_INT64, .bits = (uint64_t)(int64_t)leaf->value.real};
    if (value->type == HF_SP_INT64 && type == HF_SP_UINT64 && value->bits <= INT64_MAX)
        value->type = type;
    return value->type == type;
}
