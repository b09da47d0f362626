#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "dates.h"
#include "forms.h"
#include "holdfast/batch.h"
#include "holdfast/topic.h"
#include "properties.h"
#include "text.h"

#define LONGEST_REASON 65535
/* A PUBLISH also holds the lengths of its topic and properties, and its packet id. */
#define PUBLISH_OVERHEAD 4

struct draft {
    struct hf_record record;
    enum hf_lane lane;
    bool is_parked;
    unsigned payloads;
    struct hf_buffer payload;
    struct hf_buffer properties;
};

/* On failure *err may be left empty, and the field's `wanted` then says what is wrong. */
typedef bool field_reader(struct draft *draft, json_t *value, struct hf_error *err);

static bool read_time(struct draft *draft, json_t *value, struct hf_error *err)
{
    struct hf_moment *accepted = &draft->record.accepted;
    struct hf_date date;

    if (!json_is_string(value) ||
        hf_date_read(json_string_value(value), accepted->wall_ms, &date, err) != HF_OK)
        return false;
    /* Of no boot that is known, so that its age goes by the wall clock. */
    *accepted = (struct hf_moment){.wall_ms = date.begin_ms};
    return true;
}

static bool read_topic(struct draft *draft, json_t *value, struct hf_error *err)
{
    const char *fault = hf_topic_name_fault(hf_json_bytes(value));

    draft->record.message.topic = hf_json_bytes(value);
    if (fault != NULL && json_is_string(value))
        hf_error_set(err, "the topic is not valid: %s", fault);
    return fault == NULL;
}

static bool read_payload(struct draft *draft, json_t *value, struct hf_error *err)
{
    (void)err;
    draft->payloads++;
    draft->record.message.payload = hf_json_bytes(value);
    return json_is_string(value);
}

static bool read_base64(struct draft *draft, json_t *value, struct hf_error *err)
{
    const bool ok =
        read_payload(draft, value, err) && hf_base64_read(&draft->payload, hf_json_bytes(value));

    draft->record.message.payload = hf_buffer_bytes(&draft->payload);
    return ok;
}

/* Tools that go by way of a table write 1 as 1.0. */
static bool read_level(const json_t *value, uint8_t least, uint8_t *level)
{
    for (*level = least; *level <= 2; ++*level) {
        if (json_is_number(value) && json_number_value(value) == *level)
            return true;
    }
    return false;
}

static bool read_qos(struct draft *draft, json_t *value, struct hf_error *err)
{
    (void)err;
    return read_level(value, 0, &draft->record.message.qos);
}

static bool read_send_qos(struct draft *draft, json_t *value, struct hf_error *err)
{
    (void)err;
    return read_level(value, 1, &draft->record.send_qos);
}

static bool read_retain(struct draft *draft, json_t *value, struct hf_error *err)
{
    (void)err;
    draft->record.message.retain = json_is_true(value);
    return json_is_boolean(value);
}

static bool read_id(struct draft *draft, json_t *value, struct hf_error *err)
{
    const char *text = json_string_value(value);

    (void)err;
    if (json_string_length(value) < 18 || strspn(text, "0123456789abcdef") != 16 ||
        text[16] != '-' || 17 + strspn(text + 17, "0123456789") != json_string_length(value))
        return false;
    errno = 0;
    draft->record.id =
        (struct hf_message_id){strtoull(text, NULL, 16), strtoull(text + 17, NULL, 10)};
    return errno == 0;
}

static bool read_priority(struct draft *draft, json_t *value, struct hf_error *err)
{
    (void)err;
    for (draft->lane = 0; draft->lane < HF_SENT_LANES; draft->lane++) {
        if (hf_bytes_equal(hf_json_bytes(value), hf_bytes_of(hf_priority_name(draft->lane))))
            return true;
    }
    return false;
}

static bool read_reason(struct draft *draft, json_t *value, struct hf_error *err)
{
    (void)err;
    draft->is_parked = true;
    draft->record.reason = hf_json_bytes(value);
    return json_is_string(value) && json_string_length(value) <= LONGEST_REASON;
}

static bool read_properties(struct draft *draft, json_t *value, struct hf_error *err)
{
    const bool ok = hf_properties_from_json(&draft->properties, value, err) == HF_OK;

    draft->record.message.properties = hf_buffer_bytes(&draft->properties);
    return ok;
}

static const struct field {
    const char *key;
    field_reader *read;
    const char *wanted;
} fields[] = {
    {"time", read_time, "a string such as \"2027-01-31T14:30:00Z\""},
    {"topic", read_topic, "a string"},
    {"payload", read_payload, "a string; a payload that is JSON goes inside one"},
    {"qos", read_qos, "0, 1 or 2"},
    {"retain", read_retain, "true or false"},
    {"send_qos", read_send_qos, "1 or 2"},
    {"id", read_id, "as export wrote it, or left out"},
    {"priority", read_priority, "\"high\", \"normal\" or \"low\""},
    {"reason", read_reason, "a string of up to 65,535 bytes"},
    {"payload_base64", read_base64, "base64"},
    {"properties", read_properties, "an object"},
};

static enum hf_status read_field(struct draft *draft, const char *key, json_t *value,
                                 struct hf_error *err)
{
    for (const struct field *field = fields; field < fields + HF_COUNT(fields); field++) {
        if (strcmp(field->key, key) != 0)
            continue;
        err->text[0] = '\0';
        if (json_is_null(value) || field->read(draft, value, err))
            return HF_OK;
        if (err->text[0] == '\0')
            hf_error_set(err, "\"%s\" must be %s", key, field->wanted);
        return HF_EINVAL;
    }
    return hf_fail(err, HF_EINVAL, "there is no field \"%.60s\"", key);
}

static enum hf_status read_fields(struct draft *draft, json_t *object, struct hf_error *err)
{
    const json_t *topic = json_object_get(object, "topic");

    if (json_is_array(object))
        return hf_fail(err, HF_EINVAL, "it is an array; `jq -c '.[]'` makes it one object a line");
    if (topic == NULL || json_is_null(topic))
        return hf_fail(err, HF_EINVAL, "it has no \"topic\"; for bare payloads, use --topic");
    for (void *at = json_object_iter(object); at != NULL; at = json_object_iter_next(object, at)) {
        if (read_field(draft, json_object_iter_key(at), json_object_iter_value(at), err) != HF_OK)
            return HF_EINVAL;
    }
    if (draft->payloads != 1)
        return hf_fail(err, HF_EINVAL, "it needs either \"payload\" or \"payload_base64\"");
    if (draft->payload.failed || draft->properties.failed)
        return hf_fail_memory(err);
    return HF_OK;
}

static enum hf_status parse(struct hf_bytes line, size_t flags, json_t **value,
                            struct hf_error *err)
{
    json_error_t fault;

    *value = json_loadb((const char *)line.data, line.size,
                        flags | JSON_DECODE_ANY | JSON_ALLOW_NUL, &fault);
    if (*value != NULL)
        return HF_OK;
    if (json_error_code(&fault) == json_error_out_of_memory)
        return hf_fail_memory(err);
    return hf_fail(err, HF_EINVAL, "it is not JSON: %s, at column %d", fault.text, fault.column);
}

static enum hf_status put_record(struct hf_buffer *batch, enum hf_lane lane,
                                 const struct hf_record *record, struct hf_error *err)
{
    if (hf_message_size(&record->message) > HF_MESSAGE_MAX - PUBLISH_OVERHEAD)
        return hf_fail(err, HF_EINVAL, "the message is larger than MQTT's limit of 256 MiB");
    hf_batch_put(batch, lane, record);
    if (batch->failed)
        return hf_fail_memory(err);
    return HF_OK;
}

enum hf_status hf_form_read_json(struct hf_buffer *batch, struct hf_bytes line,
                                 const struct hf_record *fresh, struct hf_error *err)
{
    struct draft draft = {.record = *fresh, .lane = HF_LANE_BY_TOPIC};
    json_t *object;
    enum hf_status status = parse(line, JSON_REJECT_DUPLICATES, &object, err);

    if (status == HF_OK)
        status = read_fields(&draft, object, err);
    if (status == HF_OK)
        status =
            put_record(batch, draft.is_parked ? HF_LANE_PARKED : draft.lane, &draft.record, err);
    hf_buffer_free(&draft.payload);
    hf_buffer_free(&draft.properties);
    json_decref(object);
    return status;
}

enum hf_status hf_form_read_bare(struct hf_buffer *batch, struct hf_bytes line,
                                 const struct hf_record *fresh, struct hf_error *err)
{
    struct hf_record record = *fresh;
    json_t *value;
    const enum hf_status status = parse(line, JSON_DECODE_INT_AS_REAL, &value, err);

    json_decref(value);
    record.message.payload = line;
    return status == HF_OK ? put_record(batch, HF_LANE_BY_TOPIC, &record, err) : status;
}
