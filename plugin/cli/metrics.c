#include "metrics.h"

#include <string.h>

/* How a value in the report becomes samples. */
enum shape {
    AMOUNT,   /* A number, or true and false. */
    HOURS,    /* Exported in seconds. */
    LENGTH,   /* Of an array. */
    IS_UP,    /* Whether a state is "up". */
    BY_STATE, /* 1, with the state as a label. */
    BY_CAUSE, /* An object of numbers, with each key as a label. */
};

/* A name that ends in _total is a counter, any other a gauge. */
struct metric {
    const char *name;
    const char *key;
    enum shape shape;
    const char *help;
};

static const struct metric gateway_metrics[] = {
    {"healthy", "healthy", AMOUNT, "Whether the gateway has no problem to report."},
    {"problems", "problems", LENGTH, "Problems that holdfast status lists."},
    {0},
};

static const struct metric journal_metrics[] = {
    {"journal_size_bytes", "bytes", AMOUNT, "Size of the journal on disk."},
    {"journal_room_bytes", "room_bytes", AMOUNT, "How much the journal may still grow."},
    {"journal_room_seconds", "room_hours", HOURS, "Time until a growing journal is full."},
    {"journal_full", "full", AMOUNT, "Whether the journal refuses messages now."},
    {"journal_refused_messages_total", "refused", AMOUNT, "Messages that the journal refused."},
    {"journal_damaged_messages_total", "damaged", AMOUNT, "Messages lost to damaged files."},
    {0},
};

static const struct metric watch_metrics[] = {
    {"watch_state", "state", BY_STATE, "State of the subscription to the local broker."},
    {0},
};

static const struct metric connection_metrics[] = {
    {"connection_up", "state", IS_UP, "Whether the connection is up and forwarding."},
    {"connection_state", "state", BY_STATE, "State of the connection."},
    {"connection_stuck", "stuck", AMOUNT,
     "Whether the upstream has taken nothing for several tries."},
    {"queued_messages", "queued", AMOUNT, "Messages that wait to be delivered."},
    {"queued_bytes", "queued_bytes", AMOUNT, "Size of the messages that wait."},
    {"inflight_messages", "inflight", AMOUNT, "Messages sent and not yet acknowledged."},
    {"parked_messages", "parked", AMOUNT, "Messages set aside until they are requeued or purged."},
    {"held_messages", "held", AMOUNT, "Messages held behind a gate."},
    {"oldest_message_age_seconds", "oldest_age_s", AMOUNT, "Age of the oldest queued message."},
    {"drain_seconds", "drain_s", AMOUNT, "Time until a shrinking backlog is gone."},
    {"accepted_messages_total", "accepted", AMOUNT, "Messages written to the journal."},
    {"delivered_messages_total", "delivered", AMOUNT, "Messages that the upstream acknowledged."},
    {"dropped_messages_total", "dropped", AMOUNT, "Messages that were dropped."},
    {"dropped_by_cause_messages_total", "dropped_by", BY_CAUSE, "Dropped messages, by cause."},
    {"unheard_messages_total", "unheard", AMOUNT,
     "Delivered messages that found no subscriber upstream."},
    {"received_messages_total", "received", AMOUNT, "Messages received from the upstream."},
    {"relayed_messages_total", "relayed", AMOUNT, "Messages of QoS 0 topic lines that were sent."},
    {"not_relayed_messages_total", "not_relayed", AMOUNT,
     "Messages of QoS 0 topic lines that were not sent."},
    {"sent_bytes_total", "bytes_sent", AMOUNT, "Bytes sent to the upstream."},
    {0},
};

static const struct metric rule_metrics[] = {
    {"rule_matched_messages_total", "matched", AMOUNT, "Messages that the rule was run on."},
    {"rule_produced_rows_total", "produced", AMOUNT, "Rows that the rule produced."},
    {"rule_failed_messages_total", "failed", AMOUNT, "Messages on which the rule failed."},
    {0},
};

struct label {
    const char *name; /* NULL for none. */
    const char *value;
};

/* One metric being written. Its heading comes with its first sample. */
struct family {
    struct hf_buffer *out;
    const struct metric *metric;
    bool begun;
};

static void put_label(struct hf_buffer *out, char before, struct label label)
{
    hf_buffer_printf(out, "%c%s=\"", before, label.name);
    for (const char *at = label.value; *at != '\0'; at++) {
        if (*at == '\\' || *at == '"' || *at == '\n')
            hf_buffer_put(out, "\\", 1);
        hf_buffer_put(out, *at == '\n' ? "n" : at, 1);
    }
    hf_buffer_put(out, "\"", 1);
}

static void put_sample(struct family *family, struct label owner, struct label detail, double value)
{
    const struct metric *metric = family->metric;

    if (!family->begun)
        hf_buffer_printf(family->out, "# HELP holdfast_%s %s\n# TYPE holdfast_%s %s\n",
                         metric->name, metric->help, metric->name,
                         strstr(metric->name, "_total") != NULL ? "counter" : "gauge");
    family->begun = true;
    hf_buffer_printf(family->out, "holdfast_%s", metric->name);
    if (owner.name != NULL)
        put_label(family->out, '{', owner);
    if (detail.name != NULL)
        put_label(family->out, owner.name != NULL ? ',' : '{', detail);
    hf_buffer_printf(family->out, "%s %.15g\n",
                     owner.name != NULL || detail.name != NULL ? "}" : "", value);
}

static void put_samples(struct family *family, struct label owner, const json_t *object)
{
    json_t *value = json_object_get(object, family->metric->key);
    const char *text = json_is_string(value) ? json_string_value(value) : "";
    const struct label none = {0};
    const json_t *count;

    if (value == NULL || json_is_null(value))
        return;
    switch (family->metric->shape) {
    case AMOUNT:
        put_sample(family, owner, none, json_is_true(value) ? 1 : json_number_value(value));
        break;
    case HOURS:
        put_sample(family, owner, none, json_number_value(value) * 3600);
        break;
    case LENGTH:
        put_sample(family, owner, none, (double)json_array_size(value));
        break;
    case IS_UP:
        put_sample(family, owner, none, strcmp(text, "up") == 0);
        break;
    case BY_STATE:
        put_sample(family, owner, (struct label){"state", text}, 1);
        break;
    case BY_CAUSE:
        json_object_foreach (value, text, count) {
            put_sample(family, owner, (struct label){"cause", text}, json_number_value(count));
        }
        break;
    }
}

/* With a label, section holds an object for each value of that label. */
static void put_section(struct hf_buffer *out, const struct metric *metrics, json_t *section,
                        const char *label)
{
    for (const struct metric *metric = metrics; metric->name != NULL; metric++) {
        struct family family = {out, metric, false};
        const char *name;
        const json_t *member;

        if (label == NULL) {
            put_samples(&family, (struct label){0}, section);
            continue;
        }
        json_object_foreach (section, name, member) {
            put_samples(&family, (struct label){label, name}, member);
        }
    }
}

void hf_metrics_write(struct hf_buffer *out, json_t *report)
{
    static const struct metric up = {.name = "up", .help = "Whether the broker's plugin answers."};

    put_sample(&(struct family){out, &up, false}, (struct label){0}, (struct label){0},
               report != NULL);
    put_section(out, gateway_metrics, report, NULL);
    put_section(out, journal_metrics, json_object_get(report, "journal"), NULL);
    put_section(out, watch_metrics, json_object_get(report, "watch"), NULL);
    put_section(out, connection_metrics, json_object_get(report, "connections"), "connection");
    put_section(out, rule_metrics, json_object_get(report, "rules"), "rule");
}
