#include "status.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#define REMOVED_NOTE                                                                            \
    "is no longer configured; its messages are kept, and go once a connection of that name is " \
    "back"

/* What one connection adds to the forecast for the journal. */
struct load {
    double bytes;
    double bytes_per_s;
};

static bool is_configured(const struct hf_config *config, const char *name)
{
    for (size_t i = 0; config != NULL && i < config->connection_count; i++) {
        if (strcmp(config->connections[i].name, name) == 0)
            return true;
    }
    return false;
}

/* Walks the connections that only the journal knows, giving the first queue of each. */
static struct hf_queue *next_unconfigured(const struct hf_scene *scene, struct hf_queue *queue)
{
    while ((queue = hf_journal_next_queue(scene->journal, queue)) != NULL) {
        const char *name = hf_queue_connection(queue);
        struct hf_queue *first = hf_journal_next_queue(scene->journal, NULL);

        while (strcmp(hf_queue_connection(first), name) != 0)
            first = hf_journal_next_queue(scene->journal, first);
        if (first != queue || is_configured(scene->config, name))
            continue;
        const struct hf_tally tally = hf_journal_tally(scene->journal, name);
        if (scene->config == NULL || tally.queued + tally.parked > 0)
            return queue;
    }
    return NULL;
}

void hf_control_log_removed(const struct hf_scene *scene, const struct hf_log *log)
{
    for (struct hf_queue *queue = NULL; (queue = next_unconfigured(scene, queue)) != NULL;) {
        const char *name = hf_queue_connection(queue);
        const struct hf_tally tally = hf_journal_tally(scene->journal, name);

        hf_log(log, HF_LOG_WARNING,
               "connection %s " REMOVED_NOTE " (%" PRIu64 " queued, %" PRIu64 " parked)", name,
               tally.queued, tally.parked);
    }
}

/* Negative if nothing is queued. */
static double oldest_age_s(struct hf_journal *journal, const char *name)
{
    const struct hf_moment now = hf_moment_now();
    int64_t age_ms = -1;

    for (struct hf_queue *queue = NULL; (queue = hf_journal_next_queue(journal, queue)) != NULL;) {
        if (hf_queue_lane(queue) >= HF_SENT_LANES || strcmp(hf_queue_connection(queue), name) != 0)
            continue;
        struct hf_reader *reader = hf_reader_new(queue);
        uint64_t position = 0;
        struct hf_record record;
        struct hf_error err;
        if (reader == NULL)
            continue;
        if (hf_reader_read(reader, &position, &record, &err) == HF_OK)
            age_ms = HF_MAX(age_ms, hf_moment_age_ms(record.accepted, now));
        hf_reader_free(reader);
    }
    return (double)age_ms / 1000;
}

/* JSON's null stands for an empty text, and for a negative amount. */
static json_t *text_or_null(struct hf_error text)
{
    hf_make_printable(text.text);
    return text.text[0] != '\0' ? json_string(text.text) : json_null();
}

static json_t *amount_or_null(double amount)
{
    return amount >= 0 ? json_real(round(amount * 10) / 10) : json_null();
}

static json_t *count(uint64_t value)
{
    return json_integer((json_int_t)value);
}

static json_t *explain_limit(const struct hf_connection_config *config,
                             const struct hf_forward_status *status)
{
    struct hf_error text = {""};

    switch (status->limit) {
    case HF_LIMIT_NONE:
        break;
    case HF_LIMIT_DOWN:
        hf_error_set(&text, "the link is down");
        break;
    case HF_LIMIT_LINK:
        hf_error_set(&text, "the speed of the link");
        break;
    case HF_LIMIT_RECEIVE_MAXIMUM:
        hf_error_set(&text,
                     "the server's Receive Maximum of %" PRIu32
                     " unacknowledged messages; on Mosquitto, raise max_inflight_messages",
                     status->link.max_inflight);
        break;
    case HF_LIMIT_MAX_INFLIGHT:
        hf_error_set(&text, "max_inflight, at %" PRIu32 " messages", status->inflight);
        break;
    case HF_LIMIT_REPLAY_RATE:
        hf_error_set(&text, "replay_rate, at %" PRIu32 " messages a second", config->replay_rate);
        break;
    case HF_LIMIT_REFUSALS:
        hf_error_set(&text, "the upstream refuses messages");
        break;
    case HF_LIMIT_JOURNAL:
        hf_error_set(&text, "the journal cannot be read just now");
        break;
    }
    return text_or_null(text);
}

static json_t *list_notes(const struct hf_connection_config *config,
                          const struct hf_forward_status *status)
{
    const bool old_by_choice =
        config->protocol == HF_PROTOCOL_V31 || config->protocol == HF_PROTOCOL_V311;
    json_t *notes = json_array();

    if (old_by_choice || (status->link.protocol != NULL && !status->link.reports_refusals))
        json_array_append_new(notes, json_string(HF_NOTE_OLD_PROTOCOL));
    for (size_t i = 0; i < config->topic_count; i++) {
        if (config->topics[i].qos == 0)
            json_array_append_new(notes,
                                  json_sprintf(HF_NOTE_QOS_0, config->topics[i].local_pattern));
    }
    return notes;
}

static json_t *describe_queues(const char *state, const struct hf_tally *tally, double age_s)
{
    return json_pack("{ss so so so so so so}", "state", state, "accepted", count(tally->accepted),
                     "delivered", count(tally->delivered), "queued", count(tally->queued), "parked",
                     count(tally->parked), "dropped", count(tally->dropped), "oldest_age_s",
                     amount_or_null(age_s));
}

static json_t *describe_running(const struct hf_scene *scene, size_t index,
                                const struct hf_meter *meter, bool brief, struct load *load)
{
    const struct hf_connection_config *config = &scene->config->connections[index];
    const struct hf_tally tally = hf_journal_tally(scene->journal, config->name);
    const struct hf_rates rates = hf_meter_rates(meter);
    const double age_s = brief ? -1 : oldest_age_s(scene->journal, config->name);
    struct hf_connection_report report;

    scene->report(scene->context, index, &report);
    const struct hf_forward_status *status = &report.forward;
    const double queued = (double)tally.queued;
    const double drain_s = status->up && rates.growth < 0 ? queued / -rates.growth : -1;

    /* Sensors that report rarely show no rate over a few seconds, but do over the whole outage. */
    const double growth = !status->up && age_s > 60 ? queued / age_s : rates.growth;
    load->bytes += (double)tally.bytes;
    if (tally.queued > 0)
        load->bytes_per_s += growth * (double)tally.bytes / (queued + (double)tally.parked);

    json_t *object = describe_queues(status->up ? "up" : "down", &tally, age_s);
    json_object_update_new(
        object,
        json_pack("{so so so so ss? so so so so so so}", "inflight", count(status->inflight),
                  "accepted_per_s", amount_or_null(rates.accepted), "delivered_per_s",
                  amount_or_null(rates.delivered), "drain_s",
                  amount_or_null(tally.queued > 0 ? drain_s : 0), "protocol", status->link.protocol,
                  "limit", explain_limit(config, status), "last_error",
                  text_or_null(status->last_error), "last_parked",
                  text_or_null(status->last_parked), "relayed", count(report.relayed),
                  "not_relayed", count(report.not_relayed), "notes", list_notes(config, status)));
    return object;
}

static json_t *describe_unconfigured(const struct hf_scene *scene, const char *name, bool brief,
                                     struct load *load)
{
    const struct hf_tally tally = hf_journal_tally(scene->journal, name);
    const bool removed = scene->config != NULL;
    json_t *object = describe_queues(removed ? "removed" : "stopped", &tally,
                                     brief ? -1 : oldest_age_s(scene->journal, name));

    load->bytes += (double)tally.bytes;
    json_object_set_new(object, "notes",
                        removed ? json_pack("[s]", "this connection " REMOVED_NOTE) : json_array());
    return object;
}

static json_t *describe_journal(const struct hf_scene *scene, const struct load *load)
{
    struct hf_journal_stats stats;
    double hours = -1;

    hf_journal_stats(scene->journal, &stats);
    if (load->bytes_per_s > 0) {
        const double compression = HF_MIN((double)stats.bytes / load->bytes, 1);
        hours = (double)stats.room / (load->bytes_per_s * compression) / 3600;
    }
    /* With the broker down the limits are not known, and so neither is the room. */
    return json_pack("{so so sb so so so}", "bytes", count(stats.bytes), "refused",
                     count(stats.refused), "full", stats.fault.text[0] != '\0', "error",
                     text_or_null(stats.fault), "room_bytes",
                     scene->config != NULL ? count(stats.room) : json_null(), "room_hours",
                     amount_or_null(isfinite(hours) ? hours : -1));
}

json_t *hf_status_report(const struct hf_scene *scene, const struct hf_meter *meters, bool brief)
{
    const struct hf_config *config = scene->config;
    json_t *connections = json_object();
    struct load load = {0};

    for (size_t i = 0; config != NULL && i < config->connection_count; i++)
        json_object_set_new(connections, config->connections[i].name,
                            describe_running(scene, i, &meters[i], brief, &load));
    for (struct hf_queue *queue = NULL; (queue = next_unconfigured(scene, queue)) != NULL;) {
        const char *name = hf_queue_connection(queue);
        json_object_set_new(connections, name, describe_unconfigured(scene, name, brief, &load));
    }
    return json_pack("{sb so so}", "running", config != NULL, "journal",
                     describe_journal(scene, &load), "connections", connections);
}
