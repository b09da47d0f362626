/* Whether new messages are refused, and saying so in the log without flapping. */
#include "internal.h"

/* How long all must be well before the log says so. Lone refusals, such as those of a message that
 * is too large and is sent again and again, lie further apart than faults. */
#define QUIET_AFTER_FAULT_MS 5000
#define QUIET_AFTER_REFUSAL_MS 120000

/* Under `lock`. Returns whether this is news. */
static bool note_trouble(struct hf_journal *journal, enum hf_told trouble)
{
    const bool is_news = journal->told < trouble;

    journal->told = HF_MAX(journal->told, trouble);
    journal->troubled_ms = hf_clock_ms();
    return is_news;
}

void hf_fault_set(struct hf_journal *journal, enum hf_status status, const struct hf_error *cause)
{
    pthread_mutex_lock(&journal->lock);
    journal->fault = status;
    journal->fault_cause = *cause;
    const bool is_news = note_trouble(journal, HF_TOLD_FAULT);
    pthread_mutex_unlock(&journal->lock);

    if (is_news)
        hf_log(journal->log, HF_LOG_ERROR, "refusing messages: %s", cause->text);
}

void hf_fault_clear(struct hf_journal *journal)
{
    pthread_mutex_lock(&journal->lock);
    /* A write may have failed since the caller looked. */
    if (journal->fault != HF_OK && journal->writable) {
        journal->fault = HF_OK;
        journal->fault_cause.text[0] = '\0';
        journal->troubled_ms = hf_clock_ms();
    }
    pthread_mutex_unlock(&journal->lock);
}

enum hf_status hf_fault_get(struct hf_journal *journal, struct hf_error *err)
{
    pthread_mutex_lock(&journal->lock);
    const enum hf_status fault = journal->fault;
    if (fault != HF_OK)
        *err = journal->fault_cause;
    pthread_mutex_unlock(&journal->lock);
    return fault;
}

void hf_fault_count_refusal(struct hf_journal *journal, const struct hf_error *cause)
{
    pthread_mutex_lock(&journal->lock);
    journal->totals.refused++;
    hf_save_soon(journal);
    const bool is_news = note_trouble(journal, HF_TOLD_REFUSAL);
    pthread_mutex_unlock(&journal->lock);

    if (is_news)
        hf_log(journal->log, HF_LOG_WARNING, "refusing a message: %s", cause->text);
}

bool hf_fault_tell_recovery(struct hf_journal *journal)
{
    pthread_mutex_lock(&journal->lock);
    const enum hf_told told = journal->told;
    const int64_t quiet_ms = told == HF_TOLD_FAULT ? QUIET_AFTER_FAULT_MS : QUIET_AFTER_REFUSAL_MS;
    const bool is_over =
        journal->fault == HF_OK && hf_clock_ms() - journal->troubled_ms >= quiet_ms;
    if (is_over)
        journal->told = HF_TOLD_ACCEPTING;
    pthread_mutex_unlock(&journal->lock);

    if (is_over && told == HF_TOLD_FAULT)
        hf_log(journal->log, HF_LOG_NOTICE, "the journal accepts messages again");
    return !is_over && told != HF_TOLD_ACCEPTING;
}
