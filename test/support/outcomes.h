/* Records the events of an uplink or an MQTT session. Tokens are small numbers. */
#ifndef HOLDFAST_TEST_OUTCOMES_H
#define HOLDFAST_TEST_OUTCOMES_H

#include <stdbool.h>
#include <stdint.h>

#include "holdfast/error.h"
#include "holdfast/verdict.h"

#define HF_OUTCOME_TOKENS 20000

struct hf_outcomes {
    unsigned ups;
    unsigned downs;
    enum hf_blame blame; /* Of the last down, as is cause. */
    struct hf_error cause;
    unsigned verdicts;
    unsigned oks;
    struct hf_error reason; /* Of the last verdict that had one. */
    bool answered[HF_OUTCOME_TOKENS];
    enum hf_verdict verdict[HF_OUTCOME_TOKENS];
};

/* Handlers, whose context starts with a struct hf_outcomes. A second verdict fails the test. */
void hf_outcomes_down(void *context, enum hf_blame blame, const char *cause);
void hf_outcomes_verdict(void *context, uint64_t token, enum hf_verdict verdict,
                         const char *reason);

#define hf_assert_mentions(text, part) \
    ck_assert_msg(strstr(text, part) != NULL, "\"%s\" lacks \"%s\"", text, part)

#endif
