/* Gets the watch into the broker, keeps it there, and says what is missed while it is not. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "holdfast/backoff.h"
#include "state.h"

#define MISSED "wills, $SYS, other plugins' messages and those retained before the start"
#define HELD_LIMIT ((size_t)2 << 20)
#define PERIOD_MS 10
#define BUSY_MESSAGES 8 /* In a period. */
/* The broker logs every attempt. */
#define REFUSED_WAIT_MS 60000
#define BROKEN_WAIT_MS 250
#define LONGEST_WAIT_MS 3600000
#define STABLE_MS 60000
#define LONGEST_ROUND_MS 60000

static void set_report(struct hf_watch *watch, const char *state, const char *error)
{
    pthread_mutex_lock(&watch->report_lock);
    watch->report.state = state;
    hf_error_set(&watch->report.error, "%s", error);
    pthread_mutex_unlock(&watch->report_lock);
}

/* The log gets the same words only once in a row. */
static void complain(struct hf_watch *watch, const char *state, const struct hf_error *trouble)
{
    set_report(watch, state, trouble->text);
    if (strcmp(trouble->text, watch->logged.text) != 0)
        hf_log_rationed(watch->log, &watch->ration, hf_clock_ms(), HF_LOG_NOTICE, "watch: %s",
                        trouble->text);
    watch->logged = *trouble;
}

struct hf_watch *hf_watch_new(struct hf_journal *journal, const struct hf_log *log)
{
    struct hf_watch *watch = calloc(1, sizeof *watch);

    if (watch == NULL)
        return NULL;
    watch->journal = journal;
    watch->log = log;
    watch->report.state = "off";
    pthread_mutex_init(&watch->report_lock, NULL);
    hf_tap_init(&watch->tap, true, hf_sift_live, watch);
    hf_tap_init(&watch->fetcher, false, hf_sift_retained, watch);
    hf_retained_init(&watch->retained, journal, &watch->plan);
    hf_mailbox_init(&watch->held, HELD_LIMIT);
    return watch;
}

void hf_watch_free(struct hf_watch *watch)
{
    if (watch == NULL)
        return;
    hf_tap_fini(&watch->tap);
    hf_tap_fini(&watch->fetcher);
    hf_retained_fini(&watch->retained);
    hf_shown_free(&watch->shown);
    hf_shown_free(&watch->unreleased);
    hf_mailbox_fini(&watch->held);
    free(watch->next_held);
    hf_buffer_free(&watch->patterns);
    pthread_mutex_destroy(&watch->report_lock);
    free(watch);
}

static void hang_up(struct hf_watch *watch)
{
    hf_tap_close(&watch->tap);
    hf_tap_close(&watch->fetcher);
    hf_shown_free(&watch->shown);
    watch->subscribed = false;
    watch->hidden_topic[0] = '\0';
}

static uint64_t hash_login(const struct hf_config *config)
{
    const char *texts[] = {config->local_address.host, config->local_username,
                           config->local_password};
    uint64_t hash = config->local_address.port;

    for (size_t i = 0; i < HF_COUNT(texts); i++)
        hash = hf_bytes_hash(hf_bytes_of(texts[i] != NULL ? texts[i] : ""), hash);
    return hash;
}

static void add_pattern(struct hf_watch *watch, const char *pattern)
{
    hf_buffer_put(&watch->patterns, pattern, strlen(pattern) + 1);
    watch->wanted = true;
}

static void list_patterns(struct hf_watch *watch, const struct hf_config *config)
{
    /* Even with no pattern, the watch can wake the broker for what is unpacked or comes down. */
    watch->wanted = config->unpack.count > 0;
    for (size_t index = 0; index < config->connection_count; index++) {
        for (size_t i = 0; i < config->connections[index].topic_count; i++) {
            const struct hf_topic_config *line = &config->connections[index].topics[i];

            watch->wanted |= line->in;
            if (line->out)
                add_pattern(watch, line->local_pattern);
        }
    }
    for (size_t index = 0; index < config->rule_count; index++) {
        for (size_t i = 0; i < config->rules[index].pattern_count; i++)
            add_pattern(watch, config->rules[index].patterns[i]);
    }
}

void hf_watch_follow(struct hf_watch *watch, const struct hf_watch_plan *plan)
{
    const struct hf_config *config = plan->config;

    watch->plan = *plan;
    watch->wanted = false;
    hf_buffer_clear(&watch->patterns);
    if (config->watch)
        list_patterns(watch, config);
    hf_tap_close(&watch->fetcher);
    hf_retained_follow(&watch->retained);
    if (!watch->wanted || hash_login(config) != watch->login_hash) {
        hang_up(watch);
        set_report(watch, watch->wanted ? "connecting" : "off", "");
    } else if (watch->subscribed) {
        hf_tap_subscribe(&watch->tap, &watch->patterns);
    }
    watch->login_hash = hash_login(config);
    hf_watch_retry(watch);
}

void hf_watch_retry(struct hf_watch *watch)
{
    watch->doors_tried = 0;
    watch->failures = watch->failed_rounds = 0;
    watch->dial_ms = watch->fetch_ms = 0;
    watch->hidden_topic[0] = '\0';
    /* Only a new subscription is judged anew. */
    if (watch->tap.refusal.text[0] != '\0')
        hang_up(watch);
}

static void be_down(struct hf_watch *watch, const char *cause)
{
    struct hf_error trouble;

    hf_error_set(&trouble, "%s: %s",
                 watch->patterns.size > 0
                     ? MISSED " are not forwarded"
                     : "what comes down or in packs may wait 100 ms for the broker",
                 cause);
    complain(watch, "down", &trouble);
}

static void dial(struct hf_watch *watch, const struct hf_watch_broker *broker, int64_t now_ms)
{
    struct hf_door door;
    struct hf_error err;

    if (hf_door_find(broker->mosquitto_conf, &watch->plan.config->local_address, watch->doors_tried,
                     &door, &err) == HF_OK) {
        hf_tap_open(&watch->tap, &door, now_ms);
        return;
    }
    be_down(watch, watch->doors_tried > 0 ? watch->first_failure.text : err.text);
    watch->doors_tried = 0;
    watch->dial_ms = now_ms + hf_backoff_ms(REFUSED_WAIT_MS, watch->failures++, LONGEST_WAIT_MS);
}

static void on_failure(struct hf_watch *watch, int64_t now_ms)
{
    const struct hf_tap *tap = &watch->tap;

    if (watch->subscribed) {
        if (now_ms - tap->opened_ms >= STABLE_MS)
            watch->failures = 0;
        if (watch->failures++ > 0)
            watch->dial_ms =
                now_ms + hf_backoff_ms(BROKEN_WAIT_MS, watch->failures - 2, LONGEST_WAIT_MS);
        watch->doors_tried = 0;
        be_down(watch, tap->cause.text);
    } else if (watch->doors_tried++ == 0) {
        hf_error_set(&watch->first_failure, "on %s, %s", tap->door.name, tap->cause.text);
    }
    hang_up(watch);
}

/* Retained messages come through a tap of their own, where they cannot be taken for new ones. */
static void fetch(struct hf_watch *watch, const struct hf_watch_broker *broker, int64_t now_ms)
{
    struct hf_tap *fetcher = &watch->fetcher;

    if (fetcher->state == HF_TAP_CLOSED) {
        if (hf_retained_poll(&watch->retained) && now_ms >= watch->fetch_ms)
            hf_tap_open(fetcher, &watch->tap.door, now_ms);
        watch->fetching = false;
        return;
    }
    hf_tap_read(fetcher, false);
    hf_tap_step(fetcher, watch->plan.config, broker, now_ms);
    if (fetcher->state == HF_TAP_OPEN && !watch->fetching) {
        struct hf_buffer patterns = {0};
        hf_retained_begin(&watch->retained, &patterns);
        hf_tap_subscribe(fetcher, &patterns);
        hf_buffer_free(&patterns);
        watch->fetching = true;
        watch->last_proof = fetcher->whispered;
    }
    const bool complete = fetcher->state == HF_TAP_OPEN && fetcher->heard > watch->last_proof;
    if (!complete && fetcher->state != HF_TAP_FAILED &&
        now_ms - fetcher->opened_ms < LONGEST_ROUND_MS) {
        if (watch->fetching && fetcher->asked.size == 0)
            hf_tap_whisper(fetcher, broker, now_ms);
        return;
    }
    /* Lines whose subscription was refused are owed still, until a reload lets it through. */
    const bool refused = fetcher->refusal.text[0] != '\0';
    if (complete && !refused && hf_retained_end(&watch->retained))
        watch->failed_rounds = 0;
    else
        watch->fetch_ms = now_ms + hf_backoff_ms(refused ? REFUSED_WAIT_MS : 4 * BROKEN_WAIT_MS,
                                                 watch->failed_rounds++, LONGEST_WAIT_MS);
    hf_tap_close(fetcher);
}

static void be_up(struct hf_watch *watch)
{
    const char *mount_point = watch->tap.door.listener.mount_point;
    struct hf_error trouble;

    if (watch->tap.refusal.text[0] != '\0') {
        hf_error_set(&trouble, "some " MISSED " are not forwarded: %s", watch->tap.refusal.text);
    } else if (watch->hidden_topic[0] != '\0') {
        hf_error_set(&trouble,
                     MISSED " are not forwarded on topics such as %s, which the broker keeps from "
                            "the watch; %s",
                     watch->hidden_topic,
                     mount_point[0] != '\0' ? "add a listener without a mount_point"
                                            : "let local_username read them in the ACL");
    } else {
        if (watch->logged.text[0] != '\0' && strcmp(watch->report.state, "up") != 0)
            hf_log_rationed(watch->log, &watch->ration, hf_clock_ms(), HF_LOG_NOTICE,
                            "watch: subscribed on %s", watch->tap.door.name);
        if (strcmp(watch->report.state, "up") != 0 || watch->report.error.text[0] != '\0')
            set_report(watch, "up", "");
        watch->logged.text[0] = '\0';
        return;
    }
    complain(watch, "up", &trouble);
}

static void tend(struct hf_watch *watch, const struct hf_watch_broker *broker, int64_t now_ms)
{
    const char *missing = hf_sift_expire(watch, now_ms);

    if (missing != NULL && watch->hidden_topic[0] == '\0')
        snprintf(watch->hidden_topic, sizeof watch->hidden_topic, "%s", missing);
    if (hf_shown_count(&watch->shown) > 0)
        hf_tap_whisper(&watch->tap, broker, now_ms);
    if (now_ms - watch->period_ms >= PERIOD_MS) {
        hf_tap_cork(&watch->tap, watch->shown_in_period >= BUSY_MESSAGES);
        watch->shown_in_period = 0;
        watch->period_ms = now_ms;
    }
    if (watch->tap.asked.size == 0) {
        fetch(watch, broker, now_ms);
        be_up(watch);
    }
}

/* Whether there is nothing that cannot wait for the end of the period. */
static bool is_settled(const struct hf_watch *watch)
{
    const struct hf_tap *tap = &watch->tap;

    return tap->state == HF_TAP_OPEN && watch->subscribed && !watch->will_possible &&
           tap->asked.size == 0 && tap->in.size == 0 && watch->fetcher.state == HF_TAP_CLOSED;
}

void hf_watch_step(struct hf_watch *watch, const struct hf_watch_broker *broker)
{
    struct hf_tap *tap = &watch->tap;
    const int64_t now_ms = hf_clock_ms();

    if (!watch->wanted || (is_settled(watch) && now_ms - watch->period_ms < PERIOD_MS))
        return;
    /* A round must know of every retained message that is newer than those it brings. */
    hf_sift_read(watch, watch->fetcher.state != HF_TAP_CLOSED);
    hf_tap_step(tap, watch->plan.config, broker, now_ms);
    if (tap->state == HF_TAP_OPEN && !watch->subscribed) {
        hf_tap_subscribe(tap, &watch->patterns);
        hf_sift_expire(watch, now_ms);
        watch->subscribed = true;
    }
    if (tap->state == HF_TAP_OPEN)
        tend(watch, broker, now_ms);
    if (tap->state == HF_TAP_FAILED)
        on_failure(watch, now_ms);
    if (tap->state == HF_TAP_CLOSED && now_ms >= watch->dial_ms)
        dial(watch, broker, now_ms);
}

void hf_watch_wake(struct hf_watch *watch)
{
    hf_tap_wake(&watch->tap);
}

void hf_watch_report(struct hf_watch *watch, struct hf_watch_report *report)
{
    pthread_mutex_lock(&watch->report_lock);
    *report = watch->report;
    pthread_mutex_unlock(&watch->report_lock);
}
