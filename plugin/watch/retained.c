#include "retained.h"

#include <stdlib.h>
#include <string.h>

#include "holdfast/random.h"
#include "holdfast/table.h"
#include "holdfast/topic.h"

/* With a connection's name after it: the ids of the lines whose retained messages it has had. */
#define NOTE "retained/"
#define MOST_SIGHTINGS 50000

/* `since` is the serial from which on the connection has been getting them the ordinary way. */
struct claim {
    bool owed;
    bool in_round;
    uint64_t since;
};

struct hf_debt {
    uint64_t name_hash;
    uint64_t fingerprint;
    bool *known; /* For each topic line. */
    bool has_relays;
    bool up;
    struct claim stored;
    struct claim relayed;
};

struct hf_sighting {
    uint64_t topic_hash;
    uint64_t seen;
    uint64_t fetched;
    bool came_down;
    UT_hash_handle hh;
};

static bool is_stored(const struct hf_topic_config *line)
{
    return line->out && line->qos > 0;
}

/* The broker does not keep $SYS across a restart, so those lines are new at each start. */
static uint64_t id_of(const struct hf_retained *retained, const struct hf_topic_config *line)
{
    const uint64_t seed = strncmp(line->local_pattern, "$SYS/", 5) == 0 ? retained->start_id : 0;

    return hf_bytes_hash(hf_bytes_of(line->remote_pattern),
                         hf_bytes_hash(hf_bytes_of(line->local_pattern), seed));
}

static bool is_listed(struct hf_bytes ids, uint64_t id)
{
    struct hf_scanner scanner = {.rest = ids};

    while (scanner.rest.size >= sizeof id) {
        if (hf_scan_uint(&scanner, sizeof id) == id)
            return true;
    }
    return false;
}

static void write_note(const struct hf_retained *retained, size_t index)
{
    const struct hf_connection_config *config = &retained->plan->config->connections[index];
    struct hf_buffer ids = {0};

    for (size_t i = 0; i < config->topic_count; i++) {
        if (retained->debts[index].known[i])
            hf_buffer_put_uint(&ids, id_of(retained, &config->topics[i]), sizeof(uint64_t));
    }
    if (!ids.failed)
        hf_journal_set_note(retained->journal, NOTE, config->name, hf_buffer_bytes(&ids));
    hf_buffer_free(&ids);
}

static bool read_note(struct hf_retained *retained, size_t index)
{
    const struct hf_connection_config *config = &retained->plan->config->connections[index];
    struct hf_debt *debt = &retained->debts[index];
    struct hf_buffer ids = {0};

    *debt = (struct hf_debt){
        .name_hash = hf_bytes_hash(hf_bytes_of(config->name), 0),
        .fingerprint = config->fingerprint,
        .known = calloc(config->topic_count + 1, sizeof(bool)),
        .stored = {.since = retained->serial},
    };
    if (debt->known == NULL)
        return false;
    hf_journal_get_note(retained->journal, NOTE, config->name, &ids);
    for (size_t i = 0; i < config->topic_count; i++) {
        const struct hf_topic_config *line = &config->topics[i];

        debt->known[i] = is_stored(line) && is_listed(hf_buffer_bytes(&ids), id_of(retained, line));
        debt->stored.owed |= is_stored(line) && !debt->known[i];
        debt->has_relays |= line->out && line->qos == 0;
    }
    if (ids.size > 0 && !ids.failed)
        write_note(retained, index); /* A line that has gone will be new if it comes back. */
    hf_buffer_free(&ids);
    return true;
}

static void free_debts(struct hf_debt *debts, size_t count)
{
    for (size_t i = 0; i < count; i++)
        free(debts[i].known);
    free(debts);
}

void hf_retained_init(struct hf_retained *retained, struct hf_journal *journal,
                      const struct hf_watch_plan *plan)
{
    *retained =
        (struct hf_retained){.journal = journal, .plan = plan, .start_id = hf_random_seed()};
}

void hf_retained_fini(struct hf_retained *retained)
{
    HF_TABLE_FREE(struct hf_sighting, retained->sightings);
    free_debts(retained->debts, retained->count);
}

void hf_retained_follow(struct hf_retained *retained)
{
    const struct hf_config *config = retained->plan->config;
    struct hf_debt *old = retained->debts;
    const size_t old_count = retained->count;

    retained->debts = calloc(config->connection_count + 1, sizeof *retained->debts);
    for (retained->count = 0;
         retained->debts != NULL && retained->count < config->connection_count &&
         read_note(retained, retained->count);
         retained->count++) {
        struct hf_debt *debt = &retained->debts[retained->count];

        /* A connection that has not changed keeps its link. */
        for (size_t i = 0; i < old_count; i++) {
            if (old[i].name_hash == debt->name_hash && old[i].fingerprint == debt->fingerprint) {
                debt->up = old[i].up;
                debt->relayed = old[i].relayed;
                debt->stored.since = old[i].stored.since;
            }
        }
    }
    free_debts(old, old_count);
}

bool hf_retained_poll(struct hf_retained *retained)
{
    const struct hf_watch_plan *plan = retained->plan;
    bool owed = false;

    for (size_t i = 0; i < retained->count; i++) {
        struct hf_debt *debt = &retained->debts[i];

        if (debt->has_relays && plan->is_up(plan->context, i) != debt->up) {
            debt->up = !debt->up;
            debt->relayed = (struct claim){.owed = debt->up, .since = retained->serial};
        }
        owed |= debt->stored.owed || debt->relayed.owed;
    }
    return owed;
}

static struct hf_sighting *find(struct hf_retained *retained, struct hf_bytes topic, bool add)
{
    const uint64_t topic_hash = hf_bytes_hash(topic, 0);
    struct hf_sighting *sighting = NULL;

    HASH_FIND(hh, retained->sightings, &topic_hash, sizeof topic_hash, sighting);
    if (sighting != NULL || !add || HASH_COUNT(retained->sightings) >= MOST_SIGHTINGS ||
        (sighting = calloc(1, sizeof *sighting)) == NULL)
        return sighting;
    sighting->topic_hash = topic_hash;
    HASH_ADD(hh, retained->sightings, topic_hash, sizeof topic_hash, sighting);
    if (sighting->hh.tbl != NULL)
        return sighting;
    free(sighting);
    return NULL;
}

void hf_retained_sight(struct hf_retained *retained, struct hf_bytes topic, bool came_down)
{
    struct hf_sighting *sighting = find(retained, topic, hf_retained_poll(retained) || came_down);

    if (sighting != NULL) {
        sighting->seen = ++retained->serial;
        sighting->came_down = came_down;
    }
}

void hf_retained_begin(struct hf_retained *retained, struct hf_buffer *patterns)
{
    retained->spoiled = false;
    for (size_t index = 0; index < retained->count; index++) {
        const struct hf_connection_config *config = &retained->plan->config->connections[index];
        struct hf_debt *debt = &retained->debts[index];

        debt->stored.in_round = debt->stored.owed;
        debt->relayed.in_round = debt->relayed.owed;
        for (size_t i = 0; i < config->topic_count; i++) {
            const struct hf_topic_config *line = &config->topics[i];
            if (is_stored(line) ? !debt->known[i] : line->out && debt->relayed.owed)
                hf_buffer_put(patterns, line->local_pattern, strlen(line->local_pattern) + 1);
        }
    }
}

struct offer {
    const struct hf_retained *retained;
    struct hf_bytes topic;
    struct hf_sighting sighting;
    bool stored;
};

static bool is_owed(void *context, size_t index, uint8_t qos)
{
    struct offer *offer = context;

    if (index >= offer->retained->count)
        return false;
    const struct hf_connection_config *config = &offer->retained->plan->config->connections[index];
    const struct hf_debt *debt = &offer->retained->debts[index];
    const struct claim *claim = qos > 0 ? &debt->stored : &debt->relayed;
    if (!claim->in_round || offer->sighting.seen > claim->since ||
        (qos > 0 && offer->sighting.fetched > claim->since))
        return false;
    for (size_t i = 0; i < config->topic_count; i++) {
        const struct hf_topic_config *line = &config->topics[i];
        if ((debt->known[i] || (line->in && offer->sighting.came_down)) &&
            hf_topic_matches(hf_bytes_of(line->local_pattern), offer->topic))
            return false;
    }
    offer->stored |= qos > 0;
    return true;
}

void hf_retained_take(struct hf_retained *retained, const struct hf_message *message)
{
    struct hf_route *route = retained->plan->route;
    struct hf_sighting *sighting = find(retained, message->topic, false);
    struct offer offer = {.retained = retained, .topic = message->topic};
    struct hf_error err;

    if (sighting != NULL)
        offer.sighting = *sighting;
    if (!hf_route_match(route, message->topic) || !hf_route_narrow(route, is_owed, &offer, false))
        return;
    if (hf_route_take(route, &(struct hf_arrival){.message = *message, .time = hf_moment_now()},
                      &err) != HF_OK)
        retained->spoiled = true;
    else if (offer.stored && (sighting = find(retained, message->topic, true)) != NULL)
        sighting->fetched = ++retained->serial;
}

bool hf_retained_end(struct hf_retained *retained)
{
    for (size_t index = 0; index < retained->count; index++) {
        const struct hf_connection_config *config = &retained->plan->config->connections[index];
        struct hf_debt *debt = &retained->debts[index];

        if (debt->relayed.in_round)
            debt->relayed = (struct claim){0};
        if (!debt->stored.in_round || retained->spoiled)
            continue;
        debt->stored = (struct claim){0};
        for (size_t i = 0; i < config->topic_count; i++)
            debt->known[i] = is_stored(&config->topics[i]);
        write_note(retained, index);
    }
    return !retained->spoiled;
}
