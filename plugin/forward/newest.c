/* When a retained message overtakes others, its topic and position are noted. An older message on
 * that topic is then sent without the retain flag. The notes outlive a restart, as a run of:
 * topic hash (8 bytes, 0 for all topics), lane (1), position (8). */
#include <stdlib.h>

#include "holdfast/table.h"
#include "state.h"

#define MOST_TOPICS 16384

struct hf_newest_topic {
    uint64_t hash;
    enum hf_lane lane;
    uint64_t position;
    uint64_t saved; /* What the note on disk says. */
    UT_hash_handle hh;
};

static struct hf_newest_topic *find(const struct hf_newest *newest, uint64_t hash)
{
    struct hf_newest_topic *topic = NULL;

    HASH_FIND(hh, newest->topics, &hash, sizeof hash, topic);
    return topic;
}

static struct hf_newest_topic *add(struct hf_newest *newest, uint64_t hash)
{
    struct hf_newest_topic *topic =
        HASH_COUNT(newest->topics) < MOST_TOPICS ? calloc(1, sizeof *topic) : NULL;

    if (topic == NULL)
        return NULL;
    topic->hash = hash;
    HASH_ADD(hh, newest->topics, hash, sizeof hash, topic);
    if (topic->hh.tbl != NULL)
        return topic;
    free(topic);
    return NULL;
}

/* The saved note is out of date only if something overtaken lies above it, before `end`. */
static void note(struct hf_newest *newest, uint64_t hash, enum hf_lane lane, uint64_t position,
                 uint64_t end)
{
    struct hf_newest_topic *topic = hash != 0 ? find(newest, hash) : NULL;

    if (topic == NULL && hash != 0)
        topic = add(newest, hash);
    if (topic == NULL) {
        if (newest->all_below[lane] < HF_MIN(position, end)) {
            newest->all_below[lane] = position;
            newest->changed = true;
        }
        return;
    }
    if (topic->lane != lane) {
        topic->lane = lane;
        topic->position = topic->saved = 0;
    }
    topic->position = HF_MAX(topic->position, position);
    newest->changed |= topic->saved < HF_MIN(position, end);
}

static void widen(struct hf_range *span, uint64_t begin, uint64_t end)
{
    *span = (struct hf_range){HF_MIN(span->begin, begin), HF_MAX(span->end, end)};
}

static void widen_by_ranges(struct hf_range *span, const struct hf_ranges *ranges)
{
    if (ranges->count > 0)
        widen(span, ranges->items[0].begin, ranges->items[ranges->count - 1].end);
}

void hf_newest_note(struct hf_forward *forward, const struct hf_flight *flight, bool passed)
{
    const struct hf_lane_state *lane = &forward->lanes[flight->lane];
    const struct hf_flight *waiting = lane->waiting.first;
    const struct hf_flight *oldest = forward->flying.first;
    struct hf_range unsent = {UINT64_MAX, 0};

    if (flight->retained_topic == 0)
        return;
    widen_by_ranges(&unsent, &lane->behind);
    widen_by_ranges(&unsent, &lane->redo);
    if (waiting != NULL)
        widen(&unsent, waiting->position, waiting->prev->position + 1);
    /* An answer that comes before an earlier send's overtakes that too. */
    if (forward->aside.count + forward->doomed.count + forward->accused.count > 0 ||
        flight->ahead || (passed && oldest != NULL && oldest->serial < flight->serial))
        widen(&unsent, 0, UINT64_MAX);
    if (flight->position > unsent.begin)
        note(&forward->newest, flight->retained_topic, flight->lane, flight->position, unsent.end);
    /* What lingers may yet go again. That matters less, as the newer one then follows it. */
    else if (passed && forward->primary.runs.size > 0 &&
             HASH_COUNT(forward->newest.topics) < MOST_TOPICS / 2)
        note(&forward->newest, flight->retained_topic, flight->lane, flight->position, 0);
}

void hf_newest_fall_behind(struct hf_forward *forward, const struct hf_flight *flight)
{
    if (flight->retained_topic == 0)
        return;
    for (const struct hf_flight *other = forward->flying.first; other != NULL;
         other = other->next) {
        if (other->retained_topic == flight->retained_topic && other->position > flight->position) {
            note(&forward->newest, other->retained_topic, other->lane, other->position, UINT64_MAX);
            return;
        }
    }
}

bool hf_newest_supersedes(const struct hf_forward *forward, const struct hf_flight *flight)
{
    if (flight->retained_topic == 0)
        return false;
    const struct hf_newest_topic *topic = find(&forward->newest, flight->retained_topic);
    if (topic != NULL)
        return topic->lane == flight->lane && flight->position < topic->position;
    return flight->position < forward->newest.all_below[flight->lane];
}

void hf_newest_load(struct hf_forward *forward)
{
    struct hf_buffer saved = {0};

    forward->source.load(forward->source.context, &saved);
    for (struct hf_scanner scanner = {.rest = hf_buffer_bytes(&saved)}; scanner.rest.size > 0;) {
        const uint64_t hash = hf_scan_uint(&scanner, 8);
        const uint64_t lane = hf_scan_uint(&scanner, 1);
        const uint64_t position = hf_scan_uint(&scanner, 8);
        if (scanner.failed || lane >= HF_SENT_LANES)
            break;
        note(&forward->newest, hash, (enum hf_lane)lane, position, UINT64_MAX);
    }
    hf_buffer_free(&saved);
    forward->newest.loaded = true;
    forward->newest.changed = false;
}

static void put_note(struct hf_buffer *out, uint64_t hash, enum hf_lane lane, uint64_t position)
{
    if (position == 0)
        return;
    hf_buffer_put_uint(out, hash, 8);
    hf_buffer_put_uint(out, lane, 1);
    hf_buffer_put_uint(out, position, 8);
}

void hf_newest_save(struct hf_forward *forward)
{
    struct hf_newest *newest = &forward->newest;
    struct hf_buffer out = {0};

    if (!newest->changed)
        return;
    for (struct hf_newest_topic *topic = newest->topics; topic != NULL; topic = topic->hh.next) {
        put_note(&out, topic->hash, topic->lane, topic->position);
        topic->saved = topic->position;
    }
    for (enum hf_lane lane = 0; lane < HF_SENT_LANES; lane++)
        put_note(&out, 0, lane, newest->all_below[lane]);
    if (!out.failed)
        forward->source.save(forward->source.context, hf_buffer_bytes(&out));
    newest->changed = out.failed;
    hf_buffer_free(&out);
}

void hf_newest_clear(struct hf_newest *newest)
{
    if (newest->topics == NULL)
        return;
    HF_TABLE_FREE(struct hf_newest_topic, newest->topics);
    *newest = (struct hf_newest){.loaded = true, .changed = true};
}
