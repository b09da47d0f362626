/* The keeper's thread: decides when to reopen, trim, sweep and drop, and when the journal is full.
 */
#include <inttypes.h>
#include <poll.h>

#include "internal.h"

#define BUSY_INTERVAL_MS 1000
#define IDLE_INTERVAL_MS 60000
#define SWEEP_INTERVAL_MS 10000
#define FIRST_REOPEN_WAIT_MS 250
#define LONGEST_REOPEN_WAIT_MS 8000
#define CHECK_INTERVAL_MS 10000
#define QUIET_AFTER_DROP_MS 600000

/* In margins of room: making room starts below the first, and dropping aims for the second. */
#define LOW_WATER 2
#define HIGH_WATER 3

struct keeper {
    struct hf_journal *journal;
    int64_t reopened_ms;
    int64_t reopen_wait_ms;
    int64_t check_due_ms;
    int64_t swept_ms;
    int64_t swept_spent; /* The space's `spent` when the last sweep began. */
    bool owes_sweep;     /* What the last run of the broker left is unknown. */
    int64_t spent;       /* At the last round. */
    uint64_t size;       /* Of the folder, at the last round. */
    uint64_t dropped;    /* Since the log said that dropping began. */
    bool dropped_only_held;
    int64_t dropped_ms;
};

/* Memory has the newest records whatever has become of the logs, so they go to a table before the
 * store is closed. Not if a write has failed since there were `mishaps`: that could abort. */
static void stop_and_flush(struct hf_journal *journal, uint64_t mishaps,
                           const struct hf_error *cause)
{
    struct hf_error ignored;

    hf_stop_writes(journal, HF_EIO, cause);
    if (journal->mishaps != mishaps + 1 ||
        hf_folder_restore(journal->dir, journal->folder, &ignored) != HF_OK)
        return;
    hf_folder_set_ballast(journal->folder, 0);
    hf_store_flush(journal->store, &ignored);
}

/* RocksDB would go on writing to a deleted log, and all of that would be gone at the next start. */
static void check_log(struct hf_journal *journal)
{
    const uint64_t mishaps = journal->mishaps;
    struct hf_usage usage;

    /* A listing could otherwise miss both a log and its successor. */
    hf_lock_writes(journal);
    const bool is_gone =
        journal->writable && hf_folder_usage(journal->folder, &usage) && !usage.has_log;
    hf_unlock_writes(journal);
    if (is_gone)
        stop_and_flush(journal, mishaps,
                       &(struct hf_error){"the journal's *.log file, which holds messages, has "
                                          "been deleted"});
}

/* A read has failed. If the files are sound after all, nobody need be refused. */
static void check_suspicion(struct keeper *keeper)
{
    struct hf_journal *journal = keeper->journal;
    const uint64_t mishaps = journal->mishaps;
    struct hf_error cause;

    if (!journal->is_suspect || !journal->writable || hf_clock_ms() < keeper->check_due_ms)
        return;
    journal->healing.is_due = hf_check(journal, &cause) == HF_EFORMAT;
    if (journal->healing.is_due)
        stop_and_flush(journal, mishaps, &cause);
    else
        keeper->check_due_ms = hf_clock_ms() + CHECK_INTERVAL_MS;
}

/* A disk that fails again soon after each reopening is tried less and less often. */
static void keep_store_open(struct keeper *keeper)
{
    struct hf_journal *journal = keeper->journal;
    const int64_t since_ms = hf_clock_ms() - keeper->reopened_ms;

    if (journal->writable && hf_store_has_failed(journal->store)) {
        const struct hf_error cause = {"cannot compact the journal: a full disk, or damage"};
        hf_stop_writes(journal, HF_EIO, &cause);
    }
    if (journal->writable || since_ms < keeper->reopen_wait_ms)
        return;
    hf_recover_writing(journal);
    keeper->reopened_ms = hf_clock_ms();
    keeper->reopen_wait_ms = since_ms > 2 * (int64_t)LONGEST_REOPEN_WAIT_MS
                                 ? FIRST_REOPEN_WAIT_MS
                                 : HF_MIN(2 * keeper->reopen_wait_ms, LONGEST_REOPEN_WAIT_MS);
}

static void sweep(struct keeper *keeper, struct hf_space *space)
{
    keeper->swept_spent = space->spent;
    hf_sweep(keeper->journal);
    keeper->swept_ms = hf_clock_ms();
    keeper->owes_sweep = false;
    *space = hf_space_measure(keeper->journal);
}

/* Returns whether there was anything to drop. */
static bool drop(struct keeper *keeper, struct hf_space *space, int64_t size)
{
    uint64_t dropped = hf_drop_oldest(keeper->journal, size, true);
    const bool held = dropped > 0;
    struct hf_error cause;

    if (!held && keeper->journal->drop_oldest)
        dropped = hf_drop_oldest(keeper->journal, size, false);
    if (dropped == 0)
        return false;
    if (keeper->dropped == 0 || (keeper->dropped_only_held && !held)) {
        hf_space_explain(keeper->journal, space, &cause);
        hf_log(keeper->journal->log, HF_LOG_WARNING, "dropping the oldest messages%s: %s",
               held ? " that gates hold" : "", cause.text);
        keeper->dropped_only_held = held;
    }
    keeper->dropped += dropped;
    keeper->dropped_ms = hf_clock_ms();
    sweep(keeper, space);
    return true;
}

static void tell_end_of_dropping(struct keeper *keeper)
{
    if (keeper->dropped == 0 || hf_clock_ms() - keeper->dropped_ms < QUIET_AFTER_DROP_MS)
        return;
    hf_log(keeper->journal->log, HF_LOG_NOTICE,
           "the journal has stopped dropping messages, after %" PRIu64, keeper->dropped);
    keeper->dropped = 0;
}

/* Messages are arriving and room is short. Returns whether nothing more can be done about it. */
static bool make_room(struct keeper *keeper, struct hf_space *space, int64_t wanted,
                      int64_t garbage)
{
    struct hf_journal *journal = keeper->journal;
    const int64_t margin = hf_space_margin(space);
    /* Otherwise someone else has filled the disk, and an empty journal would be full too. */
    const bool can_help = space->capacity >= HF_MAX(wanted, HIGH_WATER * margin);
    const bool may_drop = (journal->drop_oldest || hf_has_held(journal)) && can_help;
    /* A sweep rewrites files, so it must stand to gain something. */
    const int64_t gain = hf_space_gain(space, keeper->swept_spent) + garbage;
    const int64_t lack = wanted - hf_space_room(space);
    const bool is_worth_it = gain >= margin / 2 || (lack > 0 && (may_drop || gain >= lack));

    if (can_help && (is_worth_it || keeper->owes_sweep))
        sweep(keeper, space);
    /* What came during the sweep is for the next one, and is no reason to drop or refuse. */
    const int64_t room = hf_space_room(space) + hf_space_gain(space, keeper->swept_spent);
    if (may_drop && journal->writable && room < HF_MAX(LOW_WATER * margin, wanted + margin)) {
        const int64_t goal = HF_MAX(HIGH_WATER * margin, wanted + 2 * margin);
        if (drop(keeper, space, goal - room))
            return false;
    }
    return room < HF_MAX(margin, wanted);
}

/* Returns whether a sweep is waiting for its time. */
static bool sweep_if_due(struct keeper *keeper, struct hf_space *space, bool is_full,
                         int64_t garbage)
{
    const bool is_urgent = is_full && garbage >= hf_space_margin(space);

    if (!keeper->owes_sweep && !(is_full && garbage > 0) && !hf_has_drained(keeper->journal))
        return false;
    if (hf_clock_ms() - keeper->swept_ms < (is_urgent ? BUSY_INTERVAL_MS : SWEEP_INTERVAL_MS))
        return true;
    sweep(keeper, space);
    return false;
}

/* Returns whether there is more to come. */
static bool keep_room(struct keeper *keeper)
{
    struct hf_journal *journal = keeper->journal;
    struct hf_error cause;

    hf_trim_journal(journal);
    struct hf_space space = hf_space_measure(journal);
    if (!space.usage.has_log)
        check_log(journal);
    if (!journal->writable)
        return true;
    hf_space_tend_ballast(journal, &space);

    pthread_mutex_lock(&journal->lock);
    const int64_t wanted = journal->wanted;
    const int64_t garbage = journal->garbage;
    bool is_full = journal->fault != HF_OK;
    journal->wanted = 0;
    pthread_mutex_unlock(&journal->lock);

    const bool is_in_use = wanted > 0 || space.spent != keeper->spent;
    const int64_t low_water = HF_MAX(LOW_WATER * hf_space_margin(&space), wanted);
    keeper->spent = space.spent;
    const bool is_stuck = is_in_use && hf_space_room(&space) < low_water &&
                          make_room(keeper, &space, wanted, garbage) && wanted > 0;
    is_full |= is_stuck || space.capacity < hf_space_margin(&space);
    /* A large message may not fit while there is still room for small ones. */
    pthread_mutex_lock(&journal->lock);
    if (wanted > 0 || hf_space_room(&space) >= journal->out_of_reach)
        journal->out_of_reach = is_stuck && hf_space_room(&space) < wanted ? wanted : 0;
    pthread_mutex_unlock(&journal->lock);
    const bool sweep_waits = sweep_if_due(keeper, &space, is_full, garbage);

    if (hf_space_room(&space) >= hf_space_margin(&space)) {
        hf_fault_clear(journal);
    } else if (is_full && journal->writable) {
        hf_space_explain(journal, &space, &cause);
        hf_fault_set(journal, HF_EFULL, &cause);
    }
    const bool has_changed = space.usage.total != keeper->size;
    keeper->size = space.usage.total;
    return is_in_use || has_changed || sweep_waits;
}

void *hf_keeper_run(void *argument)
{
    struct hf_journal *journal = argument;
    struct keeper keeper = {
        .journal = journal,
        .reopen_wait_ms = FIRST_REOPEN_WAIT_MS,
        .reopened_ms = -4 * (int64_t)LONGEST_REOPEN_WAIT_MS,
        .swept_ms = hf_clock_ms(),
    };

    keeper.owes_sweep = hf_space_measure(journal).pending > journal->unit / 8;
    for (hf_bell_answer(&journal->keeper.bell); !journal->stopping;
         hf_bell_answer(&journal->keeper.bell)) {
        struct pollfd bell = {journal->keeper.bell.fd, POLLIN, 0};

        check_suspicion(&keeper);
        keep_store_open(&keeper);
        bool is_busy = !journal->writable || keep_room(&keeper);
        is_busy |= hf_fault_tell_recovery(journal) || journal->is_suspect;
        tell_end_of_dropping(&keeper);
        poll(&bell, 1, is_busy ? BUSY_INTERVAL_MS : IDLE_INTERVAL_MS);
    }
    check_log(journal);
    return NULL;
}
