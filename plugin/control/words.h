/* The parts of the status report that are said in words. Each gives JSON's null for "nothing". */
#ifndef HOLDFAST_CONTROL_WORDS_H
#define HOLDFAST_CONTROL_WORDS_H

#include "holdfast/control.h"

#define HF_NOTE_REMOVED                                                                          \
    "is no longer configured; its messages are kept until it is back, or `holdfast move` hands " \
    "them to another"

json_t *hf_json_text(struct hf_error text);
const char *hf_state_word(const struct hf_forward_status *status);
json_t *hf_explain_limit(const struct hf_connection_config *config,
                         const struct hf_forward_status *status);
json_t *hf_list_notes(const struct hf_connection_config *config,
                      const struct hf_connection_report *report);

/* Adds "problems" and "healthy" to a report, from what else it says. */
void hf_add_problems(json_t *report);

#endif
