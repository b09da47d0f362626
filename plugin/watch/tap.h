/* A tap is an MQTT 5 connection from the broker's thread to the broker itself, which only listens,
 * at QoS 0. It says nothing until this process is seen to hold the other end, and believes nothing
 * until a whisper has come back through it. */
#ifndef HOLDFAST_WATCH_TAP_H
#define HOLDFAST_WATCH_TAP_H

#include <pthread.h>

#include "doors.h"
#include "holdfast/watch.h"

enum hf_tap_state {
    HF_TAP_CLOSED,
    HF_TAP_FAILED, /* `cause` says why. */
    HF_TAP_DIALING,
    HF_TAP_LOGGING_IN,
    HF_TAP_PROVING,
    HF_TAP_OPEN,
};

struct hf_tap {
    /* Takes new messages with their retain flags. Otherwise the flag marks the retained ones that a
     * subscription brings. */
    bool live;
    void (*receive)(void *context, const struct hf_message *message);
    void *context;

    enum hf_tap_state state;
    struct hf_error cause;
    struct hf_error refusal; /* Of a subscription; for the owner to empty. */
    struct hf_door door;
    struct hf_buffer cover;
    struct hf_buffer asked; /* The patterns that have no answer yet. */
    int64_t whispered;      /* Whispers are numbered from 1. */
    int64_t heard;

    int fd;
    struct hf_far_end far;
    char clientid[48];
    char whisper_topic[sizeof(struct hf_listener) + 48]; /* The mount point and the client id. */
    bool unmounts; /* Some versions take the mount point off the topics that they send. */
    struct hf_buffer in;
    struct hf_buffer properties;
    struct hf_buffer topic;
    int64_t opened_ms;
    unsigned steps;
    int64_t whispered_ms;
    int64_t pinged_ms;
    int64_t keepalive_ms;
    uint16_t last_id;

    pthread_mutex_t lock; /* For other threads' wakes. */
    struct hf_buffer out;
    bool wakeable;
    bool corked;
};

void hf_tap_init(struct hf_tap *tap, bool live,
                 void (*receive)(void *context, const struct hf_message *message), void *context);
void hf_tap_fini(struct hf_tap *tap);

void hf_tap_open(struct hf_tap *tap, const struct hf_door *door, int64_t now_ms);
void hf_tap_close(struct hf_tap *tap);

/* Logs in by config, and keeps the connection alive. For ticks only, each after a read. */
void hf_tap_step(struct hf_tap *tap, const struct hf_config *config,
                 const struct hf_watch_broker *broker, int64_t now_ms);
/* Receives what the broker has written. If `exact`, also what the kernel is still passing over. */
void hf_tap_read(struct hf_tap *tap, bool exact);

/* The rest is for an open tap. */

/* Changes the subscriptions to cover these patterns, which are listed as in a cover. */
void hf_tap_subscribe(struct hf_tap *tap, const struct hf_buffer *patterns);
/* Once `heard` has reached a whisper's number, all that was published before it has been received,
 * or never will be. While an earlier one is on its way, this does nothing for up to a second. */
void hf_tap_whisper(struct hf_tap *tap, const struct hf_watch_broker *broker, int64_t now_ms);
/* While corked, the broker's writes pile up in the kernel, and cost it a fraction. */
void hf_tap_cork(struct hf_tap *tap, bool corked);
/* Any thread may call this, in any state. */
void hf_tap_wake(struct hf_tap *tap);

#endif
