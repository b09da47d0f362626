#include "support/status.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "support/setup.h"

json_t *hf_status_json(const struct hf_broker *gateway)
{
    static const char command[] = HF_COMMAND_PATH;
    struct hf_run run = hf_run(HF_ARGS(command, "-d", gateway->journal_dir, "status", "--json"));
    json_t *status = json_loads(run.output, JSON_ALLOW_NUL, NULL);

    /* The exit code tells of health, so it does not say whether there was an answer. */
    if (status == NULL) {
        hf_broker_print_log(gateway);
        hf_die("holdfast status gave code %d and no JSON: %s%s", run.exit_code, run.output,
               run.errors);
    }
    hf_run_free(&run);
    return status;
}

static uint64_t number(const json_t *object, const char *key)
{
    return (uint64_t)json_number_value(json_object_get(object, key));
}

static void copy_text(char *out, size_t size, const json_t *object, const char *key)
{
    const json_t *item = json_object_get(object, key);

    if (json_is_string(item)) {
        snprintf(out, size, "%s", json_string_value(item));
    } else if (json_is_array(item) || json_is_object(item)) {
        char *json = json_dumps(item, JSON_COMPACT);
        snprintf(out, size, "%s", json);
        free(json);
    }
}

struct hf_report hf_report(const struct hf_broker *gateway, const char *connection)
{
    json_t *status = hf_status_json(gateway);
    const json_t *journal = json_object_get(status, "journal");
    const json_t *own = json_object_get(json_object_get(status, "connections"), connection);
    struct hf_report report = {
        .running = json_is_true(json_object_get(status, "running")),
        .journal_bytes = number(journal, "bytes"),
        .refused = number(journal, "refused"),
        .unpacked = number(json_object_get(status, "unpack"), "accepted"),
        .full = json_is_true(json_object_get(journal, "full")),
        .accepted = number(own, "accepted"),
        .delivered = number(own, "delivered"),
        .queued = number(own, "queued"),
        .parked = number(own, "parked"),
        .dropped = number(own, "dropped"),
        .inflight = number(own, "inflight"),
        .unheard = number(own, "unheard"),
    };

    copy_text(report.state, sizeof report.state, own, "state");
    copy_text(report.protocol, sizeof report.protocol, own, "protocol");
    copy_text(report.last_error, sizeof report.last_error, own, "last_error");
    copy_text(report.last_parked, sizeof report.last_parked, own, "last_parked");
    copy_text(report.limit, sizeof report.limit, own, "limit");
    copy_text(report.inbound_error, sizeof report.inbound_error, own, "inbound_error");
    copy_text(report.notes, sizeof report.notes, own, "notes");
    json_decref(status);
    return report;
}

bool hf_state_is(const struct hf_broker *gateway, const char *connection, const char *state)
{
    const struct hf_report report = hf_report(gateway, connection);

    return strcmp(report.state, state) == 0;
}
