#include "support/outcomes.h"

#include <check.h>

void hf_outcomes_down(void *context, enum hf_blame blame, const char *cause)
{
    struct hf_outcomes *outcomes = context;

    outcomes->downs++;
    outcomes->blame = blame;
    hf_error_set(&outcomes->cause, "%s", cause);
}

void hf_outcomes_verdict(void *context, uint64_t token, enum hf_verdict verdict, const char *reason)
{
    struct hf_outcomes *outcomes = context;

    if (token >= HF_OUTCOME_TOKENS || outcomes->answered[token])
        ck_abort_msg("a verdict that was not due, on token %llu", (unsigned long long)token);
    outcomes->answered[token] = true;
    outcomes->verdict[token] = verdict;
    outcomes->verdicts++;
    outcomes->oks += verdict == HF_VERDICT_OK;
    if (reason[0] != '\0')
        hf_error_set(&outcomes->reason, "%s", reason);
}
