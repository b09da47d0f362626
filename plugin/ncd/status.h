/* The payload of the status topic. */
#ifndef HOLDFAST_NCD_STATUS_H
#define HOLDFAST_NCD_STATUS_H

#include "outbox.h"

/* The modem's side of the status. */
struct hf_ncd_report {
    const char *modem; /* Static: "open", "silent" or "missing". */
    struct hf_ncd_counters counters;
};

/* The caller frees it. NULL when out of memory. */
char *hf_ncd_format_status(const char *state, const char *device,
                           const struct hf_ncd_report *report, struct hf_ncd_outbox_tally tally);

#endif
