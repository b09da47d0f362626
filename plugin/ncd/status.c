#include "status.h"

#include <cjson/cJSON.h>

char *hf_ncd_format_status(const char *state, const char *device,
                           const struct hf_ncd_report *report, struct hf_ncd_outbox_tally tally)
{
    const struct {
        const char *key;
        uint64_t value;
    } counters[] = {
        {"frames", report->counters.frames},
        {"readings", report->counters.readings},
        {"unknown", report->counters.unknown},
        {"bad_frames", report->counters.bad_frames},
        {"bad_payloads", report->counters.bad_payloads},
        {"broken_streams", report->counters.broken_streams},
        {"published", tally.published},
        {"queued", tally.queued},
        {"queued_bytes", tally.queued_bytes},
        {"dropped", tally.dropped},
    };
    cJSON *status = cJSON_CreateObject();

    cJSON_AddStringToObject(status, "state", state);
    cJSON_AddStringToObject(status, "device", device);
    cJSON_AddStringToObject(status, "modem", report->modem);
    for (size_t i = 0; i < HF_COUNT(counters); i++)
        cJSON_AddNumberToObject(status, counters[i].key, (double)counters[i].value);
    char *text = cJSON_PrintUnformatted(status);
    cJSON_Delete(status);
    return text;
}
