/* The watch: a subscriber inside the broker, which journals what the message event does not show.
 * docs/watch.md has its rules.
 *
 * Threads: the broker's, except where a call says otherwise. It has none of its own, so nothing is
 * published while it reads, and it can put a will ahead of the next message without a race. */
#ifndef HOLDFAST_WATCH_H
#define HOLDFAST_WATCH_H

#include "holdfast/route.h"

struct hf_watch;

/* One configuration put to work. The route is for the watch alone. */
struct hf_watch_plan {
    const struct hf_config *config;
    struct hf_route *route;
    bool (*is_up)(void *context, size_t connection);
    void *context;
};

struct hf_watch_broker {
    const char *mosquitto_conf; /* NULL if it is not known. */
    /* Sends a message to one client alone, behind all that has been published so far. */
    void (*whisper)(const char *clientid, const char *topic, const char *text);
};

struct hf_watch_report {
    const char *state;     /* Static: "off", "connecting", "up" or "down". */
    struct hf_error error; /* What is being missed and why; empty if nothing is. */
};

/* journal and log are borrowed for its life. NULL when out of memory. */
struct hf_watch *hf_watch_new(struct hf_journal *journal, const struct hf_log *log);
/* Accepts NULL. */
void hf_watch_free(struct hf_watch *watch);

/* plan is copied, and what it points to is borrowed until the next. One must come first. */
void hf_watch_follow(struct hf_watch *watch, const struct hf_watch_plan *plan);
/* The broker's passwords or ACLs may have changed: forgets its trouble and tries again. */
void hf_watch_retry(struct hf_watch *watch);

/* For each of the broker's ticks. Nearly always it makes no system call. */
void hf_watch_step(struct hf_watch *watch, const struct hf_watch_broker *broker);
/* Journals what the broker has published so far. */
void hf_watch_catch_up(struct hf_watch *watch);

/* A client's message on a forwarded topic is announced before it is journaled, and is shown once it
 * is certain to be published, even if the journal refused it. client only tells clients apart. */
void hf_watch_announce(struct hf_watch *watch, const void *client, bool retain);
void hf_watch_show(struct hf_watch *watch, const struct hf_message *message);
/* A client has gone, or is about to. */
void hf_watch_part(struct hf_watch *watch, const void *client);
/* The plugin has handed the broker a message on any topic. `routed` is as for struct hf_host. */
void hf_watch_show_own(struct hf_watch *watch, const struct hf_message *message, bool routed);

/* Any thread may call these. Waking brings the next tick forward, if the watch is up. */
void hf_watch_wake(struct hf_watch *watch);
void hf_watch_report(struct hf_watch *watch, struct hf_watch_report *report);

#endif
