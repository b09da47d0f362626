#include "status.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "rule_status.h"
#include "unpack_status.h"
#include "words.h"

/* What the connections add up to. */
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
        if (first != queue || name[0] == '$' || is_configured(scene->config, name))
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
               "connection %s " HF_NOTE_REMOVED " (%" PRIu64 " queued, %" PRIu64 " parked)", name,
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
        if (reader != NULL && hf_reader_read(reader, &position, &record, &err) == HF_OK)
            age_ms = HF_MAX(age_ms, hf_moment_age_ms(record.accepted, now));
        hf_reader_free(reader);
    }
    return (double)age_ms / 1000;
}

static json_t *last_parked(struct hf_journal *journal, const char *name)
{
    struct hf_queue *queue = NULL;
    struct hf_record record;
    struct hf_error err;
    struct hf_error text = {""};

    if (hf_journal_queue(journal, name, HF_LANE_PARKED, &queue, &err) != HF_OK)
        return json_null();
    struct hf_reader *reader = hf_reader_new(queue);
    uint64_t position = hf_queue_tail(queue) - 1;
    if (reader != NULL && hf_reader_read(reader, &position, &record, &err) == HF_OK)
        text = hf_describe_parked(&record);
    hf_reader_free(reader);
    return hf_json_text(text);
}

/* JSON's null stands for an amount that is not known, which here is any negative one. */
static json_t *amount_or_null(double amount)
{
    return amount >= 0 ? json_real(round(amount * 10) / 10) : json_null();
}

static json_t *count(uint64_t value)
{
    return json_integer((json_int_t)value);
}

static json_t *describe_drops(const struct hf_tally *tally)
{
    static const char *const causes[HF_FATE_COUNT] = {
        [HF_FATE_JOURNAL_FULL] = "journal_full",
        [HF_FATE_DAMAGED] = "damaged",
        [HF_FATE_PURGED] = "purged",
        [HF_FATE_EXPIRED] = "expired",
        [HF_FATE_MAX_SIZE] = "max_size",
    };
    json_t *object = json_object();

    for (size_t fate = 0; fate < HF_FATE_COUNT; fate++) {
        if (causes[fate] != NULL)
            json_object_set_new(object, causes[fate], count(tally->by_fate[fate]));
    }
    return object;
}

static json_t *describe_queues(struct hf_journal *journal, const char *name, const char *state,
                               const struct hf_tally *tally, bool brief, struct load *load)
{
    load->bytes += (double)tally->bytes;
    return json_pack(
        "{ss so so so so so so so so so}", "state", state, "accepted", count(tally->accepted),
        "delivered", count(tally->delivered), "queued", count(tally->queued), "parked",
        count(tally->parked), "dropped", count(tally->dropped), "dropped_by", describe_drops(tally),
        "queued_bytes", count(tally->bytes), "oldest_age_s",
        amount_or_null(brief || tally->queued == 0 ? -1 : oldest_age_s(journal, name)),
        "last_parked", brief || tally->parked == 0 ? json_null() : last_parked(journal, name));
}

static json_t *describe_running(const struct hf_scene *scene, size_t index, struct hf_rates rates,
                                bool brief, struct load *load)
{
    const struct hf_connection_config *config = &scene->config->connections[index];
    const struct hf_tally tally = hf_journal_tally(scene->journal, config->name);
    struct hf_connection_report report;

    scene->report(scene->context, index, &report);
    const struct hf_forward_status *status = &report.forward;
    json_t *object =
        describe_queues(scene->journal, config->name, hf_state_word(status), &tally, brief, load);
    const double age_s = json_number_value(json_object_get(object, "oldest_age_s"));
    const double queued = (double)tally.queued;
    const double drain_s = status->up && rates.growth < 0 ? queued / -rates.growth : -1;

    /* Sensors that report rarely show no rate over a few seconds, but do over the whole outage. */
    const double growth = !status->up && age_s > 60 ? queued / age_s : rates.growth;
    if (tally.queued > 0)
        load->bytes_per_s += growth * (double)tally.bytes / (queued + (double)tally.parked);

    json_object_update_new(
        object, json_pack("{so so so so ss? so so sb so so so so so}", "inflight",
                          count(status->inflight), "accepted_per_s", amount_or_null(rates.accepted),
                          "delivered_per_s", amount_or_null(rates.delivered), "drain_s",
                          amount_or_null(tally.queued > 0 ? drain_s : 0), "protocol",
                          status->link.protocol, "limit", hf_explain_limit(config, status),
                          "last_error", hf_json_text(status->last_error), "stuck", status->held,
                          "bytes_sent", count(status->bytes_sent), "received",
                          count(report.received), "relayed", count(report.relayed), "not_relayed",
                          count(report.not_relayed), "notes", hf_list_notes(config, &report)));
    json_object_set_new(object, "unheard", count(report.remarks.unheard));
    json_object_set_new(object, "inbound_error", hf_json_text(report.remarks.inbound));
    return object;
}

static json_t *describe_unconfigured(const struct hf_scene *scene, const char *name, bool brief,
                                     struct load *load)
{
    const struct hf_tally tally = hf_journal_tally(scene->journal, name);
    const bool removed = scene->config != NULL;
    json_t *object =
        describe_queues(scene->journal, name, removed ? "removed" : "stopped", &tally, brief, load);

    json_object_set_new(object, "notes",
                        removed ? json_pack("[s]", "this connection " HF_NOTE_REMOVED)
                                : json_array());
    return object;
}

static json_t *describe_journal(const struct hf_scene *scene, const struct load *load)
{
    struct hf_journal_stats stats;
    double hours = INFINITY;

    hf_journal_stats(scene->journal, &stats);
    if (load->bytes_per_s > 0) {
        const double compression = HF_MIN((double)stats.bytes / load->bytes, 1);
        hours = (double)stats.room / (load->bytes_per_s * compression) / 3600;
    }
    /* With the broker down the limits are not known, and so neither is the room. */
    return json_pack("{so so so so sb so so so}", "damaged", count(stats.damaged), "damaged_dir",
                     hf_json_text(stats.damaged_dir), "bytes", count(stats.bytes), "refused",
                     count(stats.refused), "full", stats.fault.text[0] != '\0', "error",
                     hf_json_text(stats.fault), "room_bytes",
                     scene->config != NULL ? count(stats.room) : json_null(), "room_hours",
                     isfinite(hours) ? json_real(round(hours * 1e4) / 1e4) : json_null());
}

static json_t *describe_watch(struct hf_watch *watch)
{
    struct hf_watch_report report = {.state = "stopped"};

    if (watch != NULL)
        hf_watch_report(watch, &report);
    return json_pack("{ss so}", "state", report.state, "error", hf_json_text(report.error));
}

json_t *hf_status_report(const struct hf_scene *scene, const struct hf_meter *meters, bool brief)
{
    const struct hf_config *config = scene->config;
    json_t *connections = json_object();
    struct load load = {0};

    for (size_t i = 0; config != NULL && i < config->connection_count; i++)
        json_object_set_new(
            connections, config->connections[i].name,
            describe_running(scene, i,
                             meters != NULL ? hf_meter_rates(&meters[i]) : (struct hf_rates){0},
                             brief, &load));
    for (struct hf_queue *queue = NULL; (queue = next_unconfigured(scene, queue)) != NULL;) {
        const char *name = hf_queue_connection(queue);
        json_object_set_new(connections, name, describe_unconfigured(scene, name, brief, &load));
    }
    json_t *report = json_pack("{sb so so so}", "running", config != NULL, "time_ms",
                               json_integer(hf_moment_now().wall_ms), "journal",
                               describe_journal(scene, &load), "connections", connections);
    hf_add_rule_status(scene, report);
    hf_add_unpack_status(scene, report);
    json_object_set_new(report, "watch", describe_watch(scene->watch));
    hf_add_problems(report);
    return report;
}
