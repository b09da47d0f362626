#include "support/rig.h"

#include <inttypes.h>
#include <string.h>

#include "holdfast/random.h"
#include "support/readings.h"
#include "support/scratch.h"
#include "support/setup.h"
#include "support/suite.h"
#include "support/wait.h"

static pthread_mutex_t log_lock = PTHREAD_MUTEX_INITIALIZER;
static struct hf_buffer log_text;

static void keep_line(void *context, enum hf_log_level level, const char *line)
{
    (void)context, (void)level;
    pthread_mutex_lock(&log_lock);
    hf_buffer_printf(&log_text, "%s\n", line);
    pthread_mutex_unlock(&log_lock);
}

unsigned hf_rig_logged(const char *text)
{
    pthread_mutex_lock(&log_lock);
    const unsigned count =
        log_text.size > 0 ? hf_occurrences((const char *)log_text.data, text) : 0;
    pthread_mutex_unlock(&log_lock);
    return count;
}

void hf_rig_open(struct hf_rig *rig)
{
    static const struct hf_log log = {keep_line, NULL};

    if (rig->options.dir == NULL)
        rig->options.dir = hf_path(hf_scratch_dir("journal"), "holdfast");
    ck_assert_ok(hf_journal_open(&rig->options, &log, &rig->journal, &rig->err), &rig->err);
    rig->queue = hf_rig_queue(rig, "cloud", HF_LANE_NORMAL);
}

void hf_rig_close(struct hf_rig *rig)
{
    hf_journal_close(rig->journal);
    rig->journal = NULL;
}

struct hf_queue *hf_rig_queue(struct hf_rig *rig, const char *connection, enum hf_lane lane)
{
    struct hf_queue *queue = NULL;

    ck_assert_ok(hf_journal_queue(rig->journal, connection, lane, &queue, &rig->err), &rig->err);
    return queue;
}

struct hf_tally hf_rig_tally(const struct hf_rig *rig)
{
    return hf_journal_tally(rig->journal, "cloud");
}

struct hf_journal_stats hf_rig_stats(const struct hf_rig *rig)
{
    struct hf_journal_stats stats;

    hf_journal_stats(rig->journal, &stats);
    return stats;
}

struct sample {
    struct hf_sample_reading reading;
    struct hf_buffer noise;
};

static struct hf_message make_message(const struct hf_rig *rig, uint64_t number,
                                      struct sample *sample)
{
    struct hf_message message = {.qos = 1};

    hf_sample_reading(1, number, &sample->reading);
    message.topic = hf_bytes_of(sample->reading.topic);
    message.payload =
        (struct hf_bytes){(const uint8_t *)sample->reading.payload, sample->reading.size};
    if (rig->noise > 0) {
        uint64_t state = hf_random_next(&number);
        sample->noise.size = 0;
        while (sample->noise.size < rig->noise && !sample->noise.failed)
            hf_buffer_put_uint(&sample->noise, hf_random_next(&state), 8);
        message.payload = hf_buffer_bytes(&sample->noise);
    }
    return message;
}

enum hf_status hf_rig_offer(struct hf_rig *rig, struct hf_queue *queue)
{
    struct sample sample = {0};
    const struct hf_record record = {.message = make_message(rig, rig->next, &sample),
                                     .id = {1, rig->next},
                                     .accepted = hf_moment_now(),
                                     .send_qos = 1};
    const struct hf_append append = {.queue = queue, .record = &record};
    const enum hf_status status = hf_journal_append(rig->journal, &append, 1, true, &rig->err);

    rig->next += status == HF_OK;
    hf_buffer_free(&sample.noise);
    return status;
}

void hf_rig_append(struct hf_rig *rig, struct hf_queue *queue, uint64_t count)
{
    while (count-- > 0)
        ck_assert_ok(hf_rig_offer(rig, queue), &rig->err);
}

void hf_rig_fill(struct hf_rig *rig)
{
    while (hf_rig_offer(rig, rig->queue) == HF_OK || hf_rig_stats(rig).fault.text[0] == '\0')
        continue;
}

struct hf_drained hf_rig_drain(struct hf_rig *rig, struct hf_queue *queue, uint64_t most)
{
    struct hf_reader *reader = hf_reader_new(queue);
    struct hf_drained drained = {0};
    struct sample sample = {0};
    struct hf_record record;
    struct hf_error err;

    for (uint64_t position = 0; drained.count < most; position++) {
        struct hf_wait wait = hf_wait_begin(HF_PATIENCE_MS);
        enum hf_status status;

        /* The journal may be between two openings. */
        do
            status = hf_reader_read(reader, &position, &record, &err);
        while (status == HF_EBUSY && hf_wait_more(&wait));
        if (status == HF_ENOTFOUND)
            break;
        ck_assert_ok(status, &err);

        const uint64_t number = record.id.serial;
        const struct hf_message want = make_message(rig, number, &sample);
        if (!hf_bytes_equal(record.message.topic, want.topic) ||
            !hf_bytes_equal(record.message.payload, want.payload) || number < drained.last)
            ck_abort_msg("message %" PRIu64 " is changed or out of order", number);
        if (drained.count == 0)
            drained.first = number;
        drained.distinct += drained.count++ == 0 || number != drained.last;
        drained.last = number;
        hf_queue_settle(queue, position, hf_message_size(&record.message), HF_FATE_DELIVERED);
    }
    hf_buffer_free(&sample.noise);
    hf_reader_free(reader);
    return drained;
}
