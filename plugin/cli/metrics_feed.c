#include "metrics_feed.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "holdfast/control.h"
#include "holdfast/rules.h"
#include "holdfast/thread.h"
#include "session.h"

#define PERIOD_MS 1000
#define STALE_MS 6000
#define PARKED_PERIOD_MS 15000

struct hf_feed {
    const char *dir;
    bool list_parked;
    const struct hf_log *log;
    pthread_t thread;
    struct hf_bell stop;
    struct hf_bell answered;

    /* The thread's own. */
    bool failing;
    json_t *parked;
    json_t *parked_counts; /* As they were when listed. */
    int64_t parked_ms;

    pthread_mutex_t lock; /* Guards the rest. */
    json_t *latest;
    int64_t latest_ms;
    struct hf_history history;
};

/* With no folder yet there is no owner, and asking will say that no broker runs. */
static bool drop_root(const char *dir, struct hf_error *err)
{
    const enum hf_status status = geteuid() == 0 ? hf_cli_become_owner(dir, err) : HF_OK;

    return status == HF_OK || status == HF_ENOTFOUND;
}

/* Takes request. NULL, with the cause in *err, if there is no result. */
static json_t *ask(const char *dir, json_t *request, struct hf_error *err)
{
    json_t *result = NULL;
    const enum hf_status status = hf_control_ask(dir, request, &result, err);

    json_decref(request);
    return status == HF_OK ? result : NULL;
}

static void note_count(json_t *counts, const char *name, json_t *count)
{
    if (json_integer_value(count) > 0)
        json_object_set_new(counts, name, json_copy(count));
}

/* Listing reads the disk, so it is done when a count has changed, and otherwise seldom. */
static void refresh_parked(struct hf_feed *feed, const json_t *status)
{
    json_t *connections = json_object_get(status, "connections");
    json_t *counts = json_object();
    const char *name;
    json_t *value;
    struct hf_error err;

    json_object_foreach (connections, name, value)
        note_count(counts, name, json_object_get(value, "parked"));
    note_count(counts, HF_RULES_CONNECTION, json_object_get(status, "rules_parked"));
    if (!json_equal(counts, feed->parked_counts) ||
        hf_clock_ms() - feed->parked_ms >= PARKED_PERIOD_MS) {
        json_object_clear(feed->parked);
        json_object_foreach (counts, name, value) {
            json_t *request = json_pack("{ss ss si}", "command", "parked", "connection", name,
                                        "limit", HF_FEED_PARKED);
            json_object_set_new(feed->parked, name, ask(feed->dir, request, &err));
        }
        feed->parked_ms = hf_clock_ms();
    }
    json_decref(feed->parked_counts);
    feed->parked_counts = counts;
}

static void fetch(struct hf_feed *feed)
{
    struct hf_error err;
    json_t *status = drop_root(feed->dir, &err)
                         ? ask(feed->dir, json_pack("{ss}", "command", "status"), &err)
                         : NULL;
    json_t *connections = json_object_get(status, "connections");

    if (status == NULL && !feed->failing)
        hf_log(feed->log, HF_LOG_WARNING, "holdfast: %s", err.text);
    if (status != NULL && feed->failing)
        hf_log(feed->log, HF_LOG_NOTICE, "holdfast: the broker answers");
    feed->failing = status == NULL;
    if (status == NULL)
        hf_make_printable(err.text);
    else if (feed->list_parked)
        refresh_parked(feed, status);

    pthread_mutex_lock(&feed->lock);
    feed->latest_ms = hf_clock_ms();
    json_decref(feed->latest);
    if (status != NULL) {
        hf_history_add(&feed->history, connections, feed->latest_ms);
        feed->latest =
            json_pack("{so so}", "status", status, "parked", json_deep_copy(feed->parked));
    } else {
        feed->latest = json_pack("{ss}", "error", err.text);
    }
    pthread_mutex_unlock(&feed->lock);
}

/* When one thread changes the user, the C library sends the others a signal. */
static bool rings_within(const struct hf_bell *bell, int timeout_ms)
{
    int ready;

    do
        ready = poll(&(struct pollfd){.fd = bell->fd, .events = POLLIN}, 1, timeout_ms);
    while (ready < 0 && errno == EINTR);
    return ready > 0;
}

static void *run(void *argument)
{
    struct hf_feed *feed = argument;

    do {
        fetch(feed);
        hf_bell_ring(&feed->answered);
    } while (!rings_within(&feed->stop, PERIOD_MS));
    return NULL;
}

static void release(struct hf_feed *feed)
{
    hf_history_clear(&feed->history);
    json_decref(feed->latest);
    json_decref(feed->parked_counts);
    json_decref(feed->parked);
    hf_bell_fini(&feed->answered);
    hf_bell_fini(&feed->stop);
    pthread_mutex_destroy(&feed->lock);
    free(feed);
}

enum hf_status hf_feed_start(const char *dir, bool list_parked, const struct hf_log *log,
                             struct hf_feed **out, struct hf_error *err)
{
    struct hf_feed *feed = malloc(sizeof *feed);
    enum hf_status status;

    if (feed == NULL)
        return hf_fail_memory(err);
    *feed = (struct hf_feed){.dir = dir,
                             .list_parked = list_parked,
                             .log = log,
                             .stop.fd = -1,
                             .answered.fd = -1,
                             .parked = json_object()};
    pthread_mutex_init(&feed->lock, NULL);
    if ((status = hf_bell_init(&feed->stop, err)) != HF_OK ||
        (status = hf_bell_init(&feed->answered, err)) != HF_OK ||
        (status = hf_thread_start(&feed->thread, "holdfast-feed", run, feed, err)) != HF_OK) {
        release(feed);
        return status;
    }
    rings_within(&feed->answered, STALE_MS);
    *out = feed;
    return HF_OK;
}

void hf_feed_stop(struct hf_feed *feed)
{
    struct timespec deadline;

    hf_bell_ring(&feed->stop);
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec++;
    /* A thread that still waits for a hung broker ends with the process. */
    if (pthread_timedjoin_np(feed->thread, NULL, &deadline) == 0)
        release(feed);
    else
        pthread_detach(feed->thread);
}

json_t *hf_feed_read(struct hf_feed *feed, enum hf_history_span span)
{
    pthread_mutex_lock(&feed->lock);
    const int64_t now_ms = hf_clock_ms();
    json_t *view = feed->latest != NULL && now_ms - feed->latest_ms < STALE_MS
                       ? json_deep_copy(feed->latest)
                       : json_pack("{ss}", "error", "the broker does not answer");

    /* The newest step is that of the last sample, or else it would blink as each one begins. */
    const int64_t until_ms = json_object_get(view, "status") != NULL ? feed->latest_ms : now_ms;
    json_object_set_new(view, "history", hf_history_json(&feed->history, span, until_ms));
    pthread_mutex_unlock(&feed->lock);
    return view;
}
