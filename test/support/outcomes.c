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

bool hf_outcomes_inbound(void *context, const struct hf_message *message)
{
    struct hf_outcomes *outcomes = context;
    struct hf_error *text = &outcomes->inbound;

    outcomes->inbounds++;
    hf_error_set(text, "%.*s %.*s q%u r%d ", HF_BYTES_ARG(message->topic),
                 HF_BYTES_ARG(message->payload), message->qos, message->retain);
    for (size_t i = 0; i < message->properties.size; i++)
        hf_error_set(text, "%s%02x", text->text, message->properties.data[i]);
    return !outcomes->refuses_inbound;
}

bool hf_outcomes_secure(void *context)
{
    struct hf_outcomes *outcomes = context;

    outcomes->secures++;
    return !outcomes->fails_to_secure;
}

void hf_outcomes_warn(void *context, const char *text)
{
    struct hf_outcomes *outcomes = context;

    outcomes->warnings++;
    hf_error_set(&outcomes->warning, "%s", text);
}
