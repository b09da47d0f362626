/* A failure that is retried until it passes: logged when it starts or changes, and when it ends.
 * One that comes and goes is rationed, so that it cannot fill a small disk. */
#ifndef HOLDFAST_NCD_TROUBLE_H
#define HOLDFAST_NCD_TROUBLE_H

#include <stdbool.h>

#include "holdfast/clock.h"
#include "holdfast/log.h"

#define hf_ncd_warn(...) hf_log(&hf_log_stderr, HF_LOG_WARNING, __VA_ARGS__)
#define hf_ncd_note(...) hf_log(&hf_log_stderr, HF_LOG_NOTICE, __VA_ARGS__)
/* For what can happen with every frame, message or client. */
#define hf_ncd_warn_rationed(ration, ...) \
    hf_log_rationed(&hf_log_stderr, ration, hf_clock_ms(), HF_LOG_WARNING, __VA_ARGS__)

/* All zeroes is none. */
struct hf_ncd_trouble {
    struct hf_error logged;
    struct hf_log_ration ration;
};

/* Call it at each failure. */
void hf_ncd_trouble_report(struct hf_ncd_trouble *trouble, const struct hf_error *err);

/* Returns whether the log knows of any, and so should be told that it is over. */
bool hf_ncd_trouble_ends(struct hf_ncd_trouble *trouble);

#endif
