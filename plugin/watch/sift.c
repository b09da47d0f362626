/* Tells the messages that have been dealt with from those that only the watch gets to see. */
#include <stdlib.h>
#include <string.h>

#include "state.h"

/* A broker drops what a subscriber does not take, so copies are read long before a socket is full.
 * A Unix socket charges about this much for each write. */
#define MOST_UNREAD ((size_t)96 * 1024)
#define COPY_OVERHEAD 512
#define MOST_SHOWN 32768
#define MOST_UNRELEASED 8192
/* A publisher may come back to release a message long after its link was cut. */
#define RELEASE_WAIT_MS ((int64_t)24 * 3600 * 1000)
/* While the watch is out, the copy most likely passes unseen. */
#define BLIND_RELEASE_WAIT_MS 2000

static bool is_stored(void *context, size_t connection, uint8_t qos)
{
    (void)context;
    (void)connection;
    return qos > 0;
}

static bool take(struct hf_route *route, const struct hf_message *message)
{
    const struct hf_arrival arrival = {.message = *message, .time = hf_moment_now()};
    struct hf_error err;

    return hf_route_take(route, &arrival, &err) == HF_OK;
}

static bool is_refusing(struct hf_journal *journal)
{
    struct hf_journal_stats stats;

    hf_journal_stats(journal, &stats);
    return stats.fault.text[0] != '\0';
}

/* Each try counts as a refusal, so a full journal is tried only if `insist`. A message that is
 * refused for its own sake is given up. */
static void store_held(struct hf_watch *watch, bool insist)
{
    struct hf_route *route = watch->plan.route;

    while (watch->next_held != NULL || (watch->next_held = hf_mailbox_take(&watch->held)) != NULL) {
        const struct hf_message *message = &watch->next_held->message;

        if ((!insist && is_refusing(watch->journal)) ||
            (hf_route_match(route, message->topic) &&
             hf_route_narrow(route, is_stored, NULL, true) && !take(route, message) &&
             is_refusing(watch->journal)))
            return;
        free(watch->next_held);
        watch->next_held = NULL;
    }
}

/* message->qos is 0: nobody waits for an acknowledgement, so nothing waits for a sync. */
static void journal(struct hf_watch *watch, const struct hf_message *message)
{
    store_held(watch, false);
    if (hf_route_match(watch->plan.route, message->topic) && !take(watch->plan.route, message))
        hf_mailbox_post(&watch->held, 0, message);
}

void hf_sift_live(void *context, const struct hf_message *message)
{
    struct hf_watch *watch = context;

    if (watch->hidden_topic[0] != '\0' &&
        hf_bytes_equal(message->topic, hf_bytes_of(watch->hidden_topic)))
        watch->hidden_topic[0] = '\0';
    if (hf_shown_cancel(&watch->shown, message) || hf_shown_cancel(&watch->unreleased, message) ||
        !hf_route_match(watch->plan.route, message->topic))
        return;
    if (message->retain) {
        hf_retained_sight(&watch->retained, message->topic, false);
        /* If the broker held this up behind something huge, newer ones have been journaled. */
        hf_shown_repeat(&watch->shown, message->topic);
    }
    journal(watch, message);
}

void hf_sift_retained(void *context, const struct hf_message *message)
{
    struct hf_watch *watch = context;

    if (message->retain)
        hf_retained_take(&watch->retained, message);
}

void hf_sift_read(struct hf_watch *watch, bool exact)
{
    watch->will_possible = false;
    watch->unread = 0;
    store_held(watch, false);
    hf_tap_read(&watch->tap, exact);
}

const char *hf_sift_expire(struct hf_watch *watch, int64_t now_ms)
{
    const char *topic = NULL;

    while (hf_shown_expire(&watch->unreleased, now_ms) != NULL)
        continue;
    for (const struct hf_shown_entry *entry;
         (entry = hf_shown_expire(&watch->shown, watch->tap.heard)) != NULL;) {
        if (entry->promised)
            topic = entry->topic;
    }
    return topic;
}

void hf_watch_catch_up(struct hf_watch *watch)
{
    hf_sift_read(watch, true);
}

/* The client's own slot, or else a free one, or else another client's. */
static const void **slot_of(struct hf_watch *watch, const void *client)
{
    const uint64_t hash = hf_bytes_hash((struct hf_bytes){(const void *)&client, sizeof client}, 0);
    const void **bucket = watch->clients[hash % HF_CLIENT_BUCKETS];
    const void **slot = bucket;

    for (size_t i = 0; i < HF_CLIENTS_IN_BUCKET; i++) {
        if (bucket[i] == client)
            return &bucket[i];
        if (bucket[i] == NULL)
            slot = &bucket[i];
    }
    return slot;
}

/* Reading before every message would cost too much, so it is done where order tells a state. A
 * client's first message may follow its own delayed will, of which no event warns. */
void hf_watch_announce(struct hf_watch *watch, const void *client, bool retain)
{
    const void **slot = slot_of(watch, client);
    const bool ordered = watch->will_possible || retain || *slot != client;

    if (ordered || watch->unread >= MOST_UNREAD)
        hf_sift_read(watch, ordered);
    store_held(watch, ordered);
    *slot = client;
}

void hf_watch_part(struct hf_watch *watch, const void *client)
{
    *slot_of(watch, client) = NULL;
    watch->will_possible = true;
}

static void expect(struct hf_watch *watch, const struct hf_message *message, bool from_client)
{
    const bool listening = watch->subscribed && watch->tap.state == HF_TAP_OPEN;
    const bool deferred = from_client && message->qos == 2;
    struct hf_shown *list = deferred ? &watch->unreleased : &watch->shown;

    if (!listening && !deferred)
        return;
    if (deferred && hf_shown_count(list) >= MOST_UNRELEASED)
        hf_shown_expire(list, HF_NEVER);

    struct hf_shown_entry *entry =
        hf_shown_count(list) < MOST_SHOWN ? hf_shown_add(list, message) : NULL;
    if (entry == NULL) {
        /* Starting afresh is the one way to be sure that the copy does not come. */
        if (listening)
            watch->tap.state = hf_fail(&watch->tap.cause, HF_TAP_FAILED, "it fell behind");
        return;
    }
    entry->until = !deferred
                       ? watch->tap.whispered + 1
                       : hf_clock_ms() + (listening ? RELEASE_WAIT_MS : BLIND_RELEASE_WAIT_MS);
    entry->repeatable = from_client && message->retain;
    entry->promised = watch->tap.asked.size == 0;
    watch->unread += hf_message_size(message) + COPY_OVERHEAD;
    watch->shown_in_period++;
}

void hf_watch_show(struct hf_watch *watch, const struct hf_message *message)
{
    if (!watch->wanted)
        return;
    if (message->retain)
        hf_retained_sight(&watch->retained, message->topic, false);
    expect(watch, message, true);
}

/* The plugin's own news is journaled from here, so it does not depend on the watch getting in. */
void hf_watch_show_own(struct hf_watch *watch, const struct hf_message *message, bool routed)
{
    struct hf_message unsynced = *message;

    if (!watch->wanted || !hf_route_match(watch->plan.route, message->topic))
        return;
    if (message->retain)
        hf_retained_sight(&watch->retained, message->topic, routed);
    unsynced.qos = 0;
    if (!routed)
        journal(watch, &unsynced);
    expect(watch, message, false);
}
