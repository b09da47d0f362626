#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "dates.h"
#include "forms.h"
#include "handling.h"
#include "holdfast/batch.h"
#include "holdfast/topic.h"
#include "sweep.h"
#include "terminal.h"

struct export_job {
    hf_form_writer *put;
    struct hf_bytes pattern; /* Empty for every topic. */
    int64_t begin_ms;
    int64_t end_ms;
    struct hf_buffer out;
    uint64_t count;
};

static enum hf_status read_filters(const struct hf_arguments *arguments, struct export_job *job,
                                   struct hf_error *err)
{
    const char *topic = arguments->flags[HF_FLAG_TOPIC];
    const char *since = arguments->flags[HF_FLAG_SINCE];
    const char *until = arguments->flags[HF_FLAG_UNTIL];
    const char *fault = topic != NULL ? hf_topic_pattern_fault(hf_bytes_of(topic)) : NULL;
    const int64_t now_ms = hf_moment_now().wall_ms;
    struct hf_date first = {.begin_ms = INT64_MIN};
    struct hf_date last = {.end_ms = INT64_MAX};

    if (fault != NULL)
        return hf_fail(err, HF_EINVAL, "--topic is not a valid pattern: %s", fault);
    if (since != NULL && hf_date_read(since, now_ms, &first, err) != HF_OK)
        return hf_fail(err, HF_EINVAL, "--since: %s", err->text);
    if (until != NULL && hf_date_read(until, now_ms, &last, err) != HF_OK)
        return hf_fail(err, HF_EINVAL, "--until: %s", err->text);
    if (first.begin_ms >= last.end_ms)
        return hf_fail(err, HF_EINVAL, "--since is later than --until");
    job->pattern = hf_bytes_of(topic != NULL ? topic : "");
    job->begin_ms = first.begin_ms;
    job->end_ms = last.end_ms;
    return HF_OK;
}

static bool is_wanted(const struct export_job *job, const struct hf_record *record)
{
    return record->accepted.wall_ms >= job->begin_ms && record->accepted.wall_ms < job->end_ms &&
           (job->pattern.size == 0 || hf_topic_matches(job->pattern, record->message.topic));
}

static enum hf_status fail_output(struct hf_error *err)
{
    clearerr(stdout);
    return hf_fail(err, HF_EIO, "cannot write the output: %s", strerror(errno));
}

static enum hf_status write_out(struct hf_buffer *out, struct hf_error *err)
{
    if (out->failed)
        return hf_fail_memory(err);
    if ((out->size > 0 && fwrite(out->data, out->size, 1, stdout) != 1) || fflush(stdout) != 0)
        return fail_output(err);
    out->size = 0;
    return HF_OK;
}

static enum hf_status take(void *context, struct hf_bytes batch, struct hf_error *err)
{
    struct export_job *job = context;
    struct hf_scanner scanner = {.rest = batch};
    struct hf_record record;
    enum hf_lane lane;

    while (hf_batch_next(&scanner, &lane, &record)) {
        if (!is_wanted(job, &record))
            continue;
        if (job->put(&job->out, lane, &record, err) != HF_OK)
            return HF_EFORMAT;
        job->count++;
    }
    if (scanner.failed)
        return hf_fail(err, HF_EFORMAT, "the broker runs another version of Holdfast; restart it");
    return write_out(&job->out, err);
}

static enum hf_status run(const char *dir, struct hf_cli_sweep *sweep, struct export_job *job,
                          struct hf_error *err)
{
    struct hf_session *session = NULL;
    enum hf_status status = hf_session_open(dir, true, &session, err);

    if (status == HF_OK)
        status = hf_cli_sweep(session, sweep, err);
    hf_session_close(session);
    if (status == HF_OK)
        status = write_out(&job->out, err);
    /* A purge often follows, and the file is then the only copy. Pipes cannot be synced. */
    if (status == HF_OK && fsync(STDOUT_FILENO) != 0 && errno != EINVAL && errno != EROFS)
        status = fail_output(err);
    return status;
}

int hf_cli_export(const struct hf_arguments *arguments)
{
    const bool parked = arguments->flags[HF_FLAG_PARKED] != NULL;
    const bool csv = arguments->flags[HF_FLAG_CSV] != NULL;
    struct export_job job = {.put = csv ? hf_form_put_csv : hf_form_put_json};
    struct hf_cli_sweep sweep = {
        .command = "read",
        .connection = arguments->operands[0],
        .queued = !parked,
        .parked = parked,
        .doing = isatty(STDOUT_FILENO) ? NULL : "exporting",
        .take = take,
        .context = &job,
    };
    struct hf_error err;

    if (read_filters(arguments, &job, &err) != HF_OK) {
        hf_cli_complain("%s", err.text);
        return HF_EXIT_USAGE;
    }
    if (csv)
        hf_buffer_put_text(&job.out, HF_CSV_HEADER);

    const enum hf_status status = run(arguments->dir, &sweep, &job, &err);
    hf_buffer_free(&job.out);
    if (status != HF_OK)
        return hf_cli_complain("%s", err.text);
    if (isatty(STDERR_FILENO)) {
        fprintf(stderr, "exported %" PRIu64 " message%s", job.count, hf_plural(job.count));
        if (!parked && sweep.others > 0)
            fprintf(stderr, "; --parked gives the %" PRIu64 " parked", sweep.others);
        fputc('\n', stderr);
    }
    return EXIT_SUCCESS;
}
