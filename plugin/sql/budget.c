/* The time and memory that one run of a statement may take from the broker. */
#include <time.h>

#include "engine.h"

/* Processor time, so that a busy machine does not park good messages. */
#define MAX_CPU_MS 250
#define CURBED_CPU_MS 2
#define UNWATCHED_MS 2
/* A failure that took this long is owed back so many times over. Past some debt, runs are curbed.
 */
#define WASTEFUL_CPU_MS 25
#define INTEREST 20
#define FREE_DEBT_MS 10000
#define LONGEST_CURB_MS 5000
#define MAX_MEMORY ((int64_t)64 << 20)

static int64_t cpu_ms(void)
{
    struct timespec used = {0};

    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return (int64_t)used.tv_sec * 1000 + used.tv_nsec / 1000000;
}

void hf_budget_start(struct hf_query *query)
{
    const int64_t now_ms = hf_clock_ms();

    query->sql->budget = (struct hf_budget){
        .curbed = query->repaid_ms - now_ms > FREE_DEBT_MS,
        .began_ms = now_ms,
        .began_cpu_ms = -1,
        .began_memory = sqlite3_memory_used(),
    };
}

/* Curbed runs add nothing, or good messages that need longer would keep the curb on for ever. */
void hf_budget_note_failure(struct hf_query *query)
{
    const struct hf_budget *budget = &query->sql->budget;

    if (budget->curbed || budget->began_cpu_ms < 0 ||
        cpu_ms() - budget->began_cpu_ms < WASTEFUL_CPU_MS)
        return;
    const int64_t now_ms = hf_clock_ms();
    query->repaid_ms =
        HF_MIN(HF_MAX(query->repaid_ms, now_ms) + INTEREST * (now_ms - budget->began_ms),
               now_ms + FREE_DEBT_MS + LONGEST_CURB_MS);
}

/* SQLite's own cap on memory is one for the whole process, so growth is watched instead. */
int hf_budget_is_overrun(void *context)
{
    struct hf_budget *budget = context;
    const int64_t lasted_ms = hf_clock_ms() - budget->began_ms;
    const int64_t most_ms = budget->curbed ? CURBED_CPU_MS : MAX_CPU_MS;

    if (budget->began_cpu_ms < 0 && lasted_ms >= UNWATCHED_MS)
        budget->began_cpu_ms = cpu_ms();
    if (sqlite3_memory_used() - budget->began_memory > MAX_MEMORY)
        budget->overrun = "the statement needs more than 64 MiB of memory";
    else if (lasted_ms > most_ms && cpu_ms() - budget->began_cpu_ms > most_ms)
        budget->overrun = budget->curbed ? "the statement keeps running too long, and was cut short"
                                         : "the statement runs for more than 250 ms";
    return budget->overrun != NULL;
}
