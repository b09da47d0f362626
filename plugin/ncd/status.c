#include "status.h"

#include <jansson.h>
#include <limits.h>
#include <stdio.h>

#include "holdfast/log.h"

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
    char name[PATH_MAX];

    snprintf(name, sizeof name, "%s", device);
    hf_make_printable(name); /* JSON has to be UTF-8, and a path need not. */
    json_t *status = json_pack("{ssssss}", "state", state, "device", name, "modem", report->modem);
    for (size_t i = 0; i < HF_COUNT(counters); i++)
        json_object_set_new(status, counters[i].key, json_integer((json_int_t)counters[i].value));
    char *text = json_dumps(status, JSON_COMPACT);
    json_decref(status);
    return text;
}
