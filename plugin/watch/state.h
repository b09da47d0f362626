/* The watch's state. watch.c gets it in and keeps it there; sift.c deals with the messages. */
#ifndef HOLDFAST_WATCH_STATE_H
#define HOLDFAST_WATCH_STATE_H

#include "holdfast/mailbox.h"
#include "retained.h"
#include "shown.h"
#include "tap.h"

#define HF_CLIENT_BUCKETS 1024
#define HF_CLIENTS_IN_BUCKET 8

struct hf_watch {
    struct hf_journal *journal;
    const struct hf_log *log;
    struct hf_watch_plan plan;
    struct hf_buffer patterns;
    uint64_t login_hash;
    bool wanted;

    struct hf_tap tap;
    bool subscribed;
    size_t doors_tried;
    struct hf_error first_failure;
    unsigned failures;
    int64_t dial_ms;

    struct hf_retained retained;
    struct hf_tap fetcher;
    bool fetching;
    int64_t last_proof; /* The fetcher's whispers up to this one came before it subscribed. */
    unsigned failed_rounds;
    int64_t fetch_ms;

    struct hf_shown shown;      /* Until a whisper's number. */
    struct hf_shown unreleased; /* QoS 2, which the broker publishes at the PUBREL; until a time. */
    /* Those that have published, unless a bucket has overflowed. */
    const void *clients[HF_CLIENT_BUCKETS][HF_CLIENTS_IN_BUCKET];
    bool will_possible;
    size_t unread; /* About how many bytes of copies are waiting. */
    unsigned shown_in_period;
    int64_t period_ms;
    char hidden_topic[sizeof((struct hf_shown_entry *)0)->topic];

    struct hf_mailbox held; /* What the journal has refused. Nobody else would send it again. */
    struct hf_letter *next_held;

    struct hf_error logged;
    struct hf_log_ration ration;
    pthread_mutex_t report_lock;
    struct hf_watch_report report;
};

/* The taps' receivers. */
void hf_sift_live(void *context, const struct hf_message *message);
void hf_sift_retained(void *context, const struct hf_message *message);

void hf_sift_read(struct hf_watch *watch, bool exact);
/* Gives up on the copies that have not come. Returns the topic of one that should have, or NULL. */
const char *hf_sift_expire(struct hf_watch *watch, int64_t now_ms);

#endif
