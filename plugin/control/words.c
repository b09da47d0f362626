#include "words.h"

#include <inttypes.h>
#include <string.h>

#include "holdfast/json.h"

json_t *hf_json_text(struct hf_error text)
{
    hf_make_printable(text.text);
    return text.text[0] != '\0' ? json_string(text.text) : json_null();
}

const char *hf_state_word(const struct hf_forward_status *status)
{
    if (status->paused)
        return "paused";
    if (status->limit == HF_LIMIT_LAZY)
        return "idle";
    if (status->limit == HF_LIMIT_PRIMARY_HOST)
        return "waiting";
    return status->up ? "up" : "down";
}

json_t *hf_explain_limit(const struct hf_connection_config *config,
                         const struct hf_forward_status *status)
{
    const char *error = status->last_error.text;
    struct hf_error text = {""};

    switch (status->paused ? HF_LIMIT_PAUSED : status->limit) {
    case HF_LIMIT_NONE:
        break;
    case HF_LIMIT_DOWN:
        hf_error_set(&text, "the link is down: %s", error[0] != '\0' ? error : "still connecting");
        break;
    case HF_LIMIT_LAZY:
        hf_error_set(&text, "start_type lazy, which connects once %" PRIu32 " messages are queued",
                     config->threshold);
        break;
    case HF_LIMIT_ONCE:
        hf_error_set(&text, "the link is down, and start_type once does not try again: %s", error);
        break;
    case HF_LIMIT_PAUSED:
        hf_error_set(&text, "it is paused; `holdfast resume %s` lets it go on", config->name);
        break;
    case HF_LIMIT_PRIMARY_HOST:
        hf_error_set(&text, "primary host %s is offline, or has published no STATE",
                     config->primary_host);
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
    case HF_LIMIT_MAX_RATE:
        hf_error_set(&text, "max_rate, at %" PRIu32 " messages a second", config->max_rate);
        break;
    case HF_LIMIT_BANDWIDTH:
        hf_error_set(&text, "bandwidth, at %" PRIu64 " bits a second", config->bandwidth);
        break;
    case HF_LIMIT_REFUSALS:
        hf_error_set(&text, "the upstream refuses messages: %s", error);
        break;
    case HF_LIMIT_JOURNAL:
        hf_error_set(&text, "the journal cannot be read just now: %s", error);
        break;
    case HF_LIMIT_LINGER:
        hf_error_set(&text, "all is sent, and is kept until primary host %s proves to be alive",
                     config->primary_host);
        break;
    }
    return hf_json_text(text);
}

json_t *hf_list_notes(const struct hf_connection_config *config,
                      const struct hf_connection_report *report)
{
    const struct hf_forward_status *status = &report->forward;
    const bool old_by_choice = hf_protocol_is_before_v5(config->protocol);
    json_t *notes = json_array();

    if (old_by_choice || (status->link.protocol != NULL && !status->link.reports_refusals))
        json_array_append_new(notes, json_string(HF_NOTE_OLD_PROTOCOL));
    for (size_t i = 0; i < config->topic_count; i++) {
        if (config->topics[i].qos == 0)
            json_array_append_new(notes,
                                  json_sprintf(HF_NOTE_QOS_0, config->topics[i].local_pattern));
        if (config->topics[i].relays_sparkplug)
            json_array_append_new(notes,
                                  json_sprintf(HF_NOTE_SPARKPLUG, config->topics[i].local_pattern));
    }
    if (report->remarks.notifications.text[0] != '\0')
        json_array_append_new(notes, hf_json_text(report->remarks.notifications));
    if (report->remarks.unchecked.text[0] != '\0')
        json_array_append_new(notes, hf_json_text(report->remarks.unchecked));
    return notes;
}

static void add_connection_problems(json_t *problems, const char *name, const json_t *connection)
{
    const char *state = hf_json_text_at(connection, "state");
    const json_int_t parked = json_integer_value(json_object_get(connection, "parked"));

    if (strcmp(state, "removed") == 0)
        json_array_append_new(problems, json_sprintf("connection %s " HF_NOTE_REMOVED, name));
    else if (strcmp(state, "down") == 0 || strcmp(state, "waiting") == 0 ||
             (strcmp(state, "up") == 0 && json_is_true(json_object_get(connection, "stuck"))))
        json_array_append_new(problems, json_sprintf("connection %s: %s", name,
                                                     hf_json_text_at(connection, "limit")));
    if (hf_json_text_at(connection, "inbound_error")[0] != '\0')
        json_array_append_new(problems, json_sprintf("connection %s: %s", name,
                                                     hf_json_text_at(connection, "inbound_error")));
    if (parked > 0)
        json_array_append_new(problems, json_sprintf("connection %s has %" JSON_INTEGER_FORMAT
                                                     " parked; requeue or purge them",
                                                     name, parked));
}

void hf_add_problems(json_t *report)
{
    const json_t *journal = json_object_get(report, "journal");
    json_t *connections = json_object_get(report, "connections");
    json_t *problems = json_array();
    const char *name;
    const json_t *connection;

    if (!json_is_true(json_object_get(report, "running")))
        json_array_append_new(problems, json_string("the broker is not running"));
    if (json_is_true(json_object_get(journal, "full")))
        json_array_append_new(problems, json_sprintf("the journal refuses new messages: %s",
                                                     hf_json_text_at(journal, "error")));
    if (hf_json_text_at(journal, "damaged_dir")[0] != '\0')
        json_array_append_new(
            problems, json_sprintf("the journal has met damage, and has lost %" JSON_INTEGER_FORMAT
                                   " messages in all; see %s, and remove that folder to clear this",
                                   json_integer_value(json_object_get(journal, "damaged")),
                                   hf_json_text_at(journal, "damaged_dir")));
    json_object_foreach (connections, name, connection)
        add_connection_problems(problems, name, connection);
    if (json_object_get(report, "rules_parked") != NULL)
        json_array_append_new(problems,
                              json_string("rules have parked messages that they cannot read; "
                                          "requeue or purge them as '" HF_RULES_CONNECTION "'"));
    json_object_set_new(report, "healthy", json_boolean(json_array_size(problems) == 0));
    json_object_set_new(report, "problems", problems);
}
