/* Records the events of an uplink or an MQTT session. Tokens are small numbers. */
#ifndef HOLDFAST_TEST_OUTCOMES_H
#define HOLDFAST_TEST_OUTCOMES_H

#include <stdbool.h>
#include <stdint.h>

#include "holdfast/message.h"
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
    bool refuses_inbound;
    bool fails_to_secure;
    unsigned inbounds;
    unsigned secures;
    struct hf_error inbound; /* The last, as "TOPIC PAYLOAD qQOS rRETAIN PROPERTIES_IN_HEX". */
    unsigned warnings;
    struct hf_error warning; /* The last. */
    bool answered[HF_OUTCOME_TOKENS];
    enum hf_verdict verdict[HF_OUTCOME_TOKENS];
};

/* Handlers, whose context starts with a struct hf_outcomes. A second verdict fails the test. */
void hf_outcomes_down(void *context, enum hf_blame blame, const char *cause);
void hf_outcomes_verdict(void *context, uint64_t token, enum hf_verdict verdict,
                         const char *reason);
bool hf_outcomes_inbound(void *context, const struct hf_message *message);
bool hf_outcomes_secure(void *context);
void hf_outcomes_warn(void *context, const char *text);

#endif
