#include "sender.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "link.h"

#define SHORTEST_STATUS_MS 100
#define GOODBYE_MS 1000
#define STOP_S 2
#define HANG_UPS_TO_SET_ASIDE 3

struct hf_ncd_sender {
    const struct hf_ncd_settings *settings;
    struct hf_ncd_outbox *outbox;
    pthread_t thread;
    struct hf_bell bell;
    atomic_bool stopping;
    pthread_mutex_t lock; /* For report. */
    struct hf_ncd_report report;

    /* The rest is the thread's own. */
    struct hf_ncd_link link;
    unsigned connection; /* The latest of the link's that has been greeted. */
    struct hf_ncd_retry lanes[HF_NCD_LANES];
    struct hf_ncd_retry status_retry;
    struct hf_log_ration sizes;
    unsigned hang_ups; /* On the first reading in line, that may have been over its size. */
    bool unwitnessed;  /* No reading has passed since one was last set aside. */
    struct hf_ncd_letter *letter; /* The unacknowledged message, unless that is the status. */
    char *status;                 /* As last sent on this connection. */
    const char *status_modem;
    int64_t status_due_ms;
};

static void forget_status(struct hf_ncd_sender *sender)
{
    free(sender->status);
    sender->status = NULL;
    sender->status_modem = NULL;
}

static enum hf_ncd_fate judge_unanswered(struct hf_ncd_sender *sender,
                                         const struct hf_ncd_letter *letter)
{
    /* Those set aside take turns, but keep their order while the broker may be refusing all. */
    if (letter->lane == HF_NCD_ASIDE && !sender->unwitnessed)
        return HF_NCD_SET_ASIDE;
    if (letter->lane != HF_NCD_READING || !hf_ncd_link_suspects_size(&sender->link) ||
        ++sender->hang_ups < HANG_UPS_TO_SET_ASIDE)
        return HF_NCD_RETURNED;
    hf_ncd_warn_rationed(&sender->sizes,
                         "a message of %zu bytes on %s may be too large for %s, which keeps "
                         "hanging up on it; it is kept, and others may pass it",
                         letter->payload.size, letter->topic, sender->link.name.text);
    sender->hang_ups = 0;
    sender->unwitnessed = true;
    hf_ncd_put_off(&sender->lanes[HF_NCD_ASIDE]);
    return HF_NCD_SET_ASIDE;
}

/* The broker may have been refusing all readings, so those set aside get the next try. */
static void note_passed_reading(struct hf_ncd_sender *sender)
{
    if (sender->unwitnessed)
        sender->lanes[HF_NCD_ASIDE].due_ms = 0;
    sender->unwitnessed = false;
    sender->hang_ups = 0;
}

static void on_answer(void *context, enum hf_ncd_answer answer, const char *reason)
{
    struct hf_ncd_sender *sender = context;
    struct hf_ncd_letter *letter = sender->letter;
    struct hf_ncd_retry *retry =
        letter != NULL ? &sender->lanes[letter->lane] : &sender->status_retry;
    const char *topic = letter != NULL ? letter->topic : sender->settings->status_topic;
    const char *broker = sender->link.name.text;
    enum hf_ncd_fate fate = HF_NCD_RETURNED;
    struct hf_error err;

    if (letter != NULL && (answer == HF_NCD_ACCEPTED || answer == HF_NCD_REFUSED))
        hf_ncd_link_approve(&sender->link);
    switch (answer) {
    case HF_NCD_ACCEPTED:
        if (hf_ncd_recover(retry))
            hf_ncd_note("%s has now accepted %s", broker, topic);
        if (letter != NULL && letter->lane == HF_NCD_READING)
            note_passed_reading(sender);
        fate = HF_NCD_PUBLISHED;
        break;
    case HF_NCD_TOO_LARGE: /* It would hold up all behind it. */
        hf_ncd_warn_rationed(&sender->sizes, "dropped a message on %s: it is larger than %s takes",
                             topic, broker);
        if (letter == NULL)
            hf_ncd_put_off(retry);
        fate = HF_NCD_DROPPED;
        break;
    case HF_NCD_REFUSED:
        hf_error_set(&err, "%s refuses %s: %s", broker, topic, reason);
        hf_ncd_trouble_report(&retry->trouble, &err);
        hf_ncd_put_off(retry);
        break;
    case HF_NCD_UNANSWERED:
        if (retry != &sender->lanes[HF_NCD_READING])
            hf_ncd_put_off(retry);
        if (letter != NULL)
            fate = judge_unanswered(sender, letter);
        break;
    }
    sender->letter = NULL;
    if (letter != NULL)
        hf_ncd_outbox_settle(sender->outbox, letter, fate);
    else if (fate != HF_NCD_PUBLISHED)
        forget_status(sender);
}

/* A change of state goes at once, counters at their interval. Returns when to call again. */
static int64_t send_status(struct hf_ncd_sender *sender, const char *state, int64_t now_ms)
{
    const struct hf_ncd_settings *settings = sender->settings;

    if (!hf_ncd_link_is_ready(&sender->link) || settings->status_topic[0] == '\0')
        return HF_NEVER;
    if (now_ms < sender->status_retry.due_ms)
        return sender->status_retry.due_ms;
    pthread_mutex_lock(&sender->lock);
    const struct hf_ncd_report report = sender->report;
    pthread_mutex_unlock(&sender->lock);
    if (report.modem == sender->status_modem && now_ms < sender->status_due_ms)
        return sender->status_due_ms;

    char *status =
        hf_ncd_format_status(state, settings->device, &report, hf_ncd_outbox_tally(sender->outbox));
    const bool news =
        status != NULL && (sender->status == NULL || strcmp(status, sender->status) != 0);
    free(sender->status);
    sender->status = status;
    sender->status_modem = report.modem;
    sender->status_due_ms = now_ms + HF_MAX(settings->status_interval_ms, SHORTEST_STATUS_MS);
    if (news)
        hf_ncd_link_publish(&sender->link, settings->status_topic, hf_bytes_of(status), true);
    return sender->status_due_ms;
}

/* Returns when to call again. */
static int64_t send_letter(struct hf_ncd_sender *sender, int64_t now_ms)
{
    int64_t due_ms = HF_NEVER;
    unsigned held = 0;

    if (!hf_ncd_link_is_ready(&sender->link))
        return HF_NEVER;
    for (unsigned lane = 0; lane < HF_NCD_LANES; lane++) {
        if (sender->lanes[lane].due_ms > now_ms) {
            held |= 1U << lane;
            due_ms = HF_MIN(due_ms, sender->lanes[lane].due_ms);
        }
    }
    const struct hf_ncd_letter *letter = sender->letter = hf_ncd_outbox_take(sender->outbox, held);
    if (letter == NULL)
        return due_ms;
    hf_ncd_link_publish(&sender->link, letter->topic, letter->payload, false);
    return sender->letter != NULL ? HF_NEVER : now_ms;
}

/* A broker that lets us in only to hang up on each message does not work yet. */
static void greet(struct hf_ncd_sender *sender)
{
    sender->connection = sender->link.connections;
    forget_status(sender);
    if (hf_ncd_outbox_tally(sender->outbox).queued == 0)
        hf_ncd_link_approve(&sender->link);
}

static void take_turn(struct hf_ncd_sender *sender)
{
    const int64_t link_ms = hf_ncd_link_tend(&sender->link);
    const int64_t now_ms = hf_clock_ms();

    if (hf_ncd_link_is_ready(&sender->link) && sender->connection != sender->link.connections)
        greet(sender);
    const int64_t status_ms = send_status(sender, "online", now_ms);
    const int64_t letter_ms = send_letter(sender, now_ms);
    hf_ncd_link_exchange(&sender->link, &sender->bell,
                         HF_MIN(HF_MIN(status_ms, letter_ms), link_ms));
}

static void await_answer(struct hf_ncd_sender *sender, int64_t deadline_ms)
{
    while (hf_ncd_link_is_waiting(&sender->link) && hf_clock_ms() < deadline_ms)
        hf_ncd_link_exchange(&sender->link, &sender->bell, deadline_ms);
}

/* If the last status does not get through, hanging up has the broker publish the will. */
static void say_goodbye(struct hf_ncd_sender *sender)
{
    const int64_t deadline_ms = hf_clock_ms() + GOODBYE_MS;

    await_answer(sender, deadline_ms);
    forget_status(sender);
    send_status(sender, "offline", hf_clock_ms());
    await_answer(sender, deadline_ms);
    if (hf_ncd_link_is_ready(&sender->link) &&
        (sender->status != NULL || sender->settings->status_topic[0] == '\0'))
        hf_ncd_link_leave(&sender->link);
}

static void *run(void *context)
{
    struct hf_ncd_sender *sender = context;

    while (!atomic_load(&sender->stopping))
        take_turn(sender);
    say_goodbye(sender);
    return NULL;
}

static void free_sender(struct hf_ncd_sender *sender)
{
    hf_ncd_link_fini(&sender->link);
    forget_status(sender);
    hf_bell_fini(&sender->bell);
    pthread_mutex_destroy(&sender->lock);
    free(sender);
}

enum hf_status hf_ncd_sender_start(const struct hf_ncd_settings *settings,
                                   struct hf_ncd_outbox *outbox, struct hf_ncd_sender **out,
                                   struct hf_error *err)
{
    struct hf_ncd_sender *sender = malloc(sizeof *sender);

    if (sender == NULL)
        return hf_fail_memory(err);
    *sender = (struct hf_ncd_sender){
        .settings = settings,
        .outbox = outbox,
        .bell.fd = -1,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .report.modem = "missing",
        .link = {.settings = settings, .on_answer = on_answer, .context = sender},
        .lanes = {[HF_NCD_READING] = HF_NCD_EAGER,
                  [HF_NCD_MODE] = HF_NCD_PATIENT,
                  [HF_NCD_FOREIGN] = HF_NCD_PATIENT,
                  [HF_NCD_ASIDE] = HF_NCD_PATIENT},
        .status_retry = HF_NCD_PATIENT,
    };

    enum hf_status status = hf_ncd_link_init(&sender->link, err);
    if (status == HF_OK)
        status = hf_bell_init(&sender->bell, err);
    if (status == HF_OK)
        status = hf_thread_start(&sender->thread, "ncd-sender", run, sender, err);
    if (status == HF_OK)
        *out = sender;
    else
        free_sender(sender);
    return status;
}

void hf_ncd_sender_update(struct hf_ncd_sender *sender, struct hf_ncd_report report)
{
    pthread_mutex_lock(&sender->lock);
    sender->report = report;
    pthread_mutex_unlock(&sender->lock);
    hf_bell_ring(&sender->bell);
}

bool hf_ncd_sender_stop(struct hf_ncd_sender *sender)
{
    struct timespec deadline;

    atomic_store(&sender->stopping, true);
    hf_bell_ring(&sender->bell);
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += STOP_S;
    if (pthread_timedjoin_np(sender->thread, NULL, &deadline) != 0)
        return false;
    free_sender(sender);
    return true;
}
