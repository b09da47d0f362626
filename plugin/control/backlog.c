#include "backlog.h"

#include <stdlib.h>
#include <string.h>

#include "holdfast/batch.h"
#include "holdfast/retention.h"
#include "holdfast/topic.h"
#include "target.h"

/* A step ends with the record that passes these. The broker's appends wait for a step's write. */
#define READ_SIZE ((size_t)1 << 20)
#define WRITE_SIZE ((size_t)100 << 10)
#define LISTED_SIZE ((size_t)16 << 20)
#define RECORD_COST 64
#define MOST_LISTED 1000
#define MOST_RETRY_MS 50

struct walk {
    struct hf_target target;
    enum hf_lane lane;
    uint64_t position;
    uint64_t end;
    uint64_t count;
    uint64_t most;
    struct hf_buffer batch;
    struct hf_buffer positions; /* A uint64_t for each record of the batch. */
    json_t *list;
    const struct hf_route *route;
    int64_t began_ms;
    uint64_t left;         /* Of the count: those that stay parked. */
    enum hf_status status; /* A visitor's failure, with its cause in *err. */
    struct hf_error *err;
};

typedef void visitor(struct walk *walk, const struct hf_record *record);

static uint64_t number(const json_t *request, const char *key)
{
    return (uint64_t)json_integer_value(json_object_get(request, key));
}

static enum hf_status made(json_t *value, json_t **result, struct hf_error *err)
{
    *result = value;
    return value != NULL ? HF_OK : hf_fail_memory(err);
}

static enum hf_status begin_walk(const struct hf_scene *scene, const json_t *request,
                                 struct walk *walk, struct hf_error *err)
{
    *walk = (struct walk){
        .lane = (enum hf_lane)number(request, "lane"),
        .position = number(request, "from"),
        .end = number(request, "end"),
        .most = UINT64_MAX,
        .route = scene->route,
        .began_ms = hf_clock_ms(),
        .err = err,
    };
    if (number(request, "lane") >= HF_LANE_COUNT)
        return hf_fail(err, HF_EINVAL, "the request names no lane");
    return hf_target_find(scene, request, "connection", true, &walk->target, err);
}

static enum hf_status take_step(struct walk *walk, size_t budget, visitor *visit,
                                struct hf_error *err)
{
    struct hf_reader *reader = hf_reader_new(walk->target.queues[walk->lane]);
    enum hf_status status = reader != NULL ? HF_OK : hf_fail_memory(err);

    for (size_t spent = 0; status == HF_OK && spent < budget && walk->count < walk->most;) {
        struct hf_record record;

        status = hf_reader_read(reader, &walk->position, &record, err);
        if (status == HF_ENOTFOUND || walk->position >= walk->end) {
            walk->position = walk->end;
            status = HF_OK;
            break;
        }
        if (status == HF_OK) {
            visit(walk, &record);
            spent += hf_message_size(&record.message) + record.reason.size + RECORD_COST;
            walk->position++;
            walk->count++;
            status = walk->status;
        }
    }
    hf_reader_free(reader);
    if (walk->batch.failed || walk->positions.failed)
        return hf_fail_memory(err);
    /* What has been done is reported, and the next step waits for the journal. */
    return status == HF_EBUSY && walk->count > 0 ? HF_OK : status;
}

static enum hf_status end_walk(struct walk *walk, enum hf_status status, json_t **result,
                               struct hf_error *err)
{
    hf_buffer_free(&walk->batch);
    hf_buffer_free(&walk->positions);
    if (status != HF_OK)
        return status;
    return made(json_pack("{sI sI sI}", "next", (json_int_t)walk->position, "count",
                          (json_int_t)(walk->count - walk->left), "left", (json_int_t)walk->left),
                result, err);
}

static json_t *printable(struct hf_bytes bytes)
{
    struct hf_error text;

    hf_error_set(&text, "%.*s", HF_BYTES_ARG(bytes.size > 0 ? bytes : hf_bytes_of("")));
    hf_make_printable(text.text);
    return json_string(text.text);
}

static void list_record(struct walk *walk, const struct hf_record *record)
{
    json_array_append_new(walk->list,
                          json_pack("{so so sI sI}", "topic", printable(record->message.topic),
                                    "reason", printable(record->reason), "time_ms",
                                    (json_int_t)record->accepted.wall_ms, "size",
                                    (json_int_t)record->message.payload.size));
}

enum hf_status hf_backlog_parked(const struct hf_scene *scene, const json_t *request,
                                 json_t **result, struct hf_error *err)
{
    struct walk walk;
    enum hf_status status = begin_walk(scene, request, &walk, err);

    if (status != HF_OK)
        return status;
    walk.lane = HF_LANE_PARKED;
    walk.end = UINT64_MAX;
    walk.most = HF_MIN(number(request, "limit"), MOST_LISTED);
    walk.list = json_array();
    status = take_step(&walk, LISTED_SIZE, list_record, err);
    if (status == HF_OK)
        return made(walk.list, result, err);
    json_decref(walk.list);
    return status;
}

enum hf_status hf_backlog_extent(const struct hf_scene *scene, const json_t *request,
                                 json_t **result, struct hf_error *err)
{
    struct hf_target target;
    enum hf_status status = HF_OK;

    /* So that a move of nothing to nowhere is an error too. */
    if (json_object_get(request, "to") != NULL)
        status = hf_target_find(scene, request, "to", false, &target, err);
    if (status == HF_OK)
        status = hf_target_find(scene, request, "connection", true, &target, err);
    if (status != HF_OK)
        return status;

    const struct hf_tally tally = hf_journal_tally(scene->journal, target.name);
    json_t *tails = json_array();
    for (enum hf_lane lane = 0; lane < HF_LANE_COUNT; lane++)
        json_array_append_new(tails, json_integer((json_int_t)hf_queue_tail(target.queues[lane])));
    return made(json_pack("{so sI sI}", "tails", tails, "queued", (json_int_t)tally.queued,
                          "parked", (json_int_t)tally.parked),
                result, err);
}

static void copy_record(struct walk *walk, const struct hf_record *record)
{
    hf_batch_put(&walk->batch, walk->lane, record);
    hf_buffer_put(&walk->positions, &walk->position, sizeof walk->position);
}

enum hf_status hf_backlog_read(const struct hf_scene *scene, const json_t *request, json_t **result,
                               struct hf_error *err)
{
    struct walk walk;
    enum hf_status status = begin_walk(scene, request, &walk, err);

    if (status == HF_OK)
        status = take_step(&walk, READ_SIZE, copy_record, err);

    struct hf_buffer batch = walk.batch;
    walk.batch = (struct hf_buffer){0};
    status = end_walk(&walk, status, result, err);
    if (status == HF_OK && !hf_batch_attach(*result, hf_buffer_bytes(&batch))) {
        json_decref(*result);
        status = made(NULL, result, err);
    }
    hf_buffer_free(&batch);
    return status;
}

static void purge_record(struct walk *walk, const struct hf_record *record)
{
    hf_queue_settle(walk->target.queues[walk->lane], walk->position,
                    hf_message_size(&record->message), HF_FATE_PURGED);
}

enum hf_status hf_backlog_purge(const struct hf_scene *scene, const json_t *request,
                                json_t **result, struct hf_error *err)
{
    struct walk walk;
    enum hf_status status = begin_walk(scene, request, &walk, err);

    if (status == HF_OK)
        status = take_step(&walk, READ_SIZE, purge_record, err);
    return end_walk(&walk, status, result, err);
}

static enum hf_lane lane_of(const struct hf_scene *scene, const struct hf_target *target,
                            struct hf_bytes topic)
{
    return target->is_running ? scene->lane_of(scene->context, target->index, topic)
                              : HF_LANE_NORMAL;
}

static bool can_be_sent(const struct hf_record *record)
{
    return record->send_qos > 0 && hf_topic_name_fault(record->message.topic) == NULL;
}

/* At the end of a queue, an old retained message would overwrite a newer value upstream. */
static void settle_retain_flag(struct hf_journal *journal, const struct hf_queue *to,
                               const struct walk *from, struct hf_record *record)
{
    if (hf_retention_is_stale(journal, hf_queue_connection(to), record) ||
        (from != NULL && hf_retention_is_stale(journal, from->target.name, record)))
        record->message.retain = false;
    hf_retention_note(journal, to, record);
}

/* One write. The records are new, or else those that the walk `from` has copied. */
static enum hf_status write_batch(const struct hf_scene *scene, const struct hf_target *to,
                                  struct hf_bytes batch, const struct walk *from,
                                  struct hf_error *err)
{
    struct hf_scanner scanner = {.rest = batch};
    struct hf_record record;
    enum hf_lane lane;
    size_t count = 0;

    /* Only the last record of a batch starts beyond the step's size. */
    for (; hf_batch_next(&scanner, &lane, &record); count++) {
        if (from == NULL && (!can_be_sent(&record) ||
                             (scanner.rest.size > 0 && batch.size - scanner.rest.size > READ_SIZE)))
            scanner.failed = true;
    }
    if (scanner.failed)
        return hf_fail(err, HF_EINVAL, "the request's messages are malformed, or too many");

    struct hf_record *records = calloc(count + 1, sizeof *records);
    struct hf_append *appends = calloc(count + 1, sizeof *appends);
    enum hf_status status = records != NULL && appends != NULL ? HF_OK : hf_fail_memory(err);

    scanner.rest = batch;
    for (size_t i = 0; status == HF_OK && hf_batch_next(&scanner, &lane, &records[i]); i++) {
        if (hf_rule_that_parked(&records[i]).size > 0)
            lane = HF_LANE_PARKED;
        else if (lane == HF_LANE_BY_TOPIC)
            lane = lane_of(scene, to, records[i].message.topic);
        if (hf_rule_that_parked(&records[i]).size == 0)
            settle_retain_flag(scene->journal, to->queues[lane], from, &records[i]);
        appends[i] = (struct hf_append){.queue = to->queues[lane], .record = &records[i]};
        if (from != NULL) {
            appends[i].source = from->target.queues[from->lane];
            memcpy(&appends[i].source_position, from->positions.data + i * sizeof(uint64_t),
                   sizeof(uint64_t));
        }
    }
    if (status == HF_OK)
        status = hf_journal_append(scene->journal, appends, count, false, err);
    free(records);
    free(appends);
    return status;
}

enum hf_status hf_backlog_append(const struct hf_scene *scene, const json_t *request,
                                 json_t **result, struct hf_error *err)
{
    struct hf_target to;
    struct hf_journal_stats stats;
    json_t *done = NULL;
    enum hf_status status = hf_target_find(scene, request, "connection", false, &to, err);

    /* The command asks again and again, which is not to count as publishers being refused. */
    hf_journal_stats(scene->journal, &stats);
    if (status == HF_OK && stats.fault.text[0] != '\0')
        status = hf_fail(err, HF_EFULL, "%s", stats.fault.text);
    if (status == HF_OK)
        status = made(json_object(), &done, err);
    if (status == HF_OK)
        status = write_batch(scene, &to, hf_batch_of(request), NULL, err);
    if (status == HF_OK)
        *result = done;
    else
        json_decref(done);
    return status;
}

static enum hf_status transfer(const struct hf_scene *scene, const json_t *request,
                               const char *to_key, visitor *copy, json_t **result,
                               struct hf_error *err)
{
    struct walk walk;
    struct hf_target to;
    enum hf_status status = begin_walk(scene, request, &walk, err);

    if (status == HF_OK)
        status = hf_target_find(scene, request, to_key, true, &to, err);
    if (status == HF_OK)
        status = take_step(&walk, WRITE_SIZE, copy, err);
    if (status == HF_OK)
        status = write_batch(scene, &to, hf_buffer_bytes(&walk.batch), &walk, err);
    /* Writes resume after a healing, and no record is transferred twice. */
    return end_walk(&walk, status == HF_EIO ? HF_EBUSY : status, result, err);
}

/* What a rule has parked leaves only through that rule, and so only while the broker runs. */
static void retry(struct walk *walk, const struct hf_record *record)
{
    const struct hf_append parked = {.record = record,
                                     .source = walk->target.queues[walk->lane],
                                     .source_position = walk->position};
    const enum hf_status status =
        walk->route != NULL ? hf_route_retry(walk->route, &parked, walk->err) : HF_ENOTFOUND;

    if (status == HF_ENOTFOUND || status == HF_EFORMAT)
        walk->left++;
    else
        walk->status = status;
    /* A reload waits for the step. */
    if (hf_clock_ms() - walk->began_ms > MOST_RETRY_MS)
        walk->most = walk->count;
}

static void copy_unparked(struct walk *walk, const struct hf_record *record)
{
    struct hf_record copy = *record;

    if (hf_rule_that_parked(record).size > 0) {
        retry(walk, record);
        return;
    }
    copy.reason = (struct hf_bytes){0};
    hf_batch_put(&walk->batch, HF_LANE_BY_TOPIC, &copy);
    hf_buffer_put(&walk->positions, &walk->position, sizeof walk->position);
}

enum hf_status hf_backlog_requeue(const struct hf_scene *scene, const json_t *request,
                                  json_t **result, struct hf_error *err)
{
    return transfer(scene, request, "connection", copy_unparked, result, err);
}

enum hf_status hf_backlog_move(const struct hf_scene *scene, const json_t *request, json_t **result,
                               struct hf_error *err)
{
    return transfer(scene, request, "to", copy_record, result, err);
}
