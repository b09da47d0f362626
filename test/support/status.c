#include "support/status.h"

#include <stdio.h>
#include <string.h>

#include "support/setup.h"

cJSON *hf_status_json(const struct hf_broker *gateway)
{
    static const char command[] = HF_COMMAND_PATH;
    struct hf_run run = hf_run(HF_ARGS(command, "-d", gateway->journal_dir, "status", "--json"));
    cJSON *status = cJSON_Parse(run.output);

    /* The exit code tells of health, so it does not say whether there was an answer. */
    if (status == NULL) {
        hf_broker_print_log(gateway);
        hf_die("holdfast status gave code %d and no JSON: %s%s", run.exit_code, run.output,
               run.errors);
    }
    hf_run_free(&run);
    return status;
}

static uint64_t number(const cJSON *object, const char *key)
{
    const cJSON *item = cJSON_GetObjectItem(object, key);

    return cJSON_IsNumber(item) ? (uint64_t)item->valuedouble : 0;
}

static void copy_text(char *out, size_t size, const cJSON *object, const char *key)
{
    const cJSON *item = cJSON_GetObjectItem(object, key);

    if (cJSON_IsString(item)) {
        snprintf(out, size, "%s", item->valuestring);
    } else if (cJSON_IsArray(item) || cJSON_IsObject(item)) {
        char *json = cJSON_PrintUnformatted(item);
        snprintf(out, size, "%s", json);
        cJSON_free(json);
    }
}

struct hf_report hf_report(const struct hf_broker *gateway, const char *connection)
{
    cJSON *status = hf_status_json(gateway);
    const cJSON *journal = cJSON_GetObjectItem(status, "journal");
    const cJSON *own =
        cJSON_GetObjectItemCaseSensitive(cJSON_GetObjectItem(status, "connections"), connection);
    struct hf_report report = {
        .running = cJSON_IsTrue(cJSON_GetObjectItem(status, "running")),
        .journal_bytes = number(journal, "bytes"),
        .refused = number(journal, "refused"),
        .full = cJSON_IsTrue(cJSON_GetObjectItem(journal, "full")),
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
    cJSON_Delete(status);
    return report;
}

bool hf_state_is(const struct hf_broker *gateway, const char *connection, const char *state)
{
    const struct hf_report report = hf_report(gateway, connection);

    return strcmp(report.state, state) == 0;
}
