/* How much room there is under the size cap and above the free-space floor.
 *
 * A flush or a compaction writes its output before it deletes its input, and the next may start
 * before that deletion. So a byte counts three times until it is at rest, and a reserve is kept for
 * rewriting what is at rest. */
#include <inttypes.h>

#include "internal.h"

#define COPIES 3
#define SMALLEST_UNIT (64 * HF_KIB) /* RocksDB's least memtable. */
#define LARGEST_UNIT (2 * HF_MIB)
#define UNITS_IN_JOURNAL 32
#define LARGEST_MARGIN (8 * HF_MIB)
#define NO_CAP (INT64_C(1) << 60)
/* For the options and the manifest, which an opening writes anew. */
#define SIDE_FILES (64 * HF_KIB)
#define DISK_CHECK_INTERVAL_MS 20
#define MEASURE_INTERVAL_MS 1000

static int64_t cap(const struct hf_journal *journal)
{
    const uint64_t size = journal->max_size;

    return size == 0 || size > NO_CAP ? NO_CAP : (int64_t)size;
}

static int64_t min_free(const struct hf_journal *journal)
{
    return (int64_t)HF_MIN(journal->min_free, (uint64_t)NO_CAP);
}

/* Enough to open the store, turn its log into a table, and go on saving and trimming. */
static int64_t ballast_size(const struct hf_journal *journal)
{
    return 2 * journal->unit + SIDE_FILES;
}

static int64_t cost_of(int64_t size)
{
    return COPIES * size;
}

static int64_t copies_of(int64_t size)
{
    return cost_of(size) - size;
}

int64_t hf_space_unit(const struct hf_journal *journal)
{
    const int64_t disk_size = (int64_t)hf_folder_disk(journal->folder).size;
    const int64_t unit = HF_MIN(cap(journal), disk_size) / UNITS_IN_JOURNAL;

    return HF_MIN(HF_MAX(unit - unit % SMALLEST_UNIT, SMALLEST_UNIT), LARGEST_UNIT);
}

int64_t hf_space_room(const struct hf_space *space)
{
    return HF_MIN(space->cap_room, space->disk_room);
}

int64_t hf_space_margin(const struct hf_space *space)
{
    return HF_MIN(HF_MAX(space->capacity / 16, 4 * HF_KIB), LARGEST_MARGIN);
}

int64_t hf_space_gain(const struct hf_space *space, int64_t spent_before)
{
    return copies_of(HF_MIN((space->spent - spent_before) / COPIES, space->pending));
}

static void work_out_rooms(const struct hf_journal *journal, struct hf_tables tables,
                           struct hf_space *space)
{
    const struct hf_usage *usage = &space->usage;
    const int64_t logs = (int64_t)usage->logs;
    const int64_t data = logs + (int64_t)usage->tables;
    const int64_t ballast_owed = HF_MAX(ballast_size(journal) - (int64_t)usage->ballast, 0);
    const int64_t fixed = (int64_t)usage->total - data + ballast_owed;
    /* Two files more than a compaction's units: the one that it always takes in, and one that it
     * has replaced but that a flush or a reader still has in hand. */
    const int64_t least_reserve = (HF_COMPACTION_UNITS + 2) * journal->unit + SIDE_FILES;
    const int64_t reserve = least_reserve + 2 * HF_MAX((int64_t)tables.largest - journal->unit, 0);

    space->pending = logs + (int64_t)tables.staged;
    /* The files of a compaction under way are what the copies and the reserve are for. */
    const int64_t planned = cost_of(space->pending) + (int64_t)tables.at_rest + reserve;
    space->cap_room = cap(journal) - fixed - HF_MAX(planned, data + logs + SIDE_FILES);

    space->disk_floor =
        HF_MAX(min_free(journal), copies_of(space->pending) + reserve) + ballast_owed;
    space->disk_room = space->disk_free - space->disk_floor;

    const int64_t least_floor = HF_MAX(min_free(journal), least_reserve) + ballast_owed;
    space->capacity =
        HF_MIN(cap(journal) - fixed - least_reserve, space->disk_free + data - least_floor);
}

struct hf_space hf_space_measure(struct hf_journal *journal)
{
    struct hf_tables tables = {0};

    pthread_mutex_lock(&journal->lock);
    struct hf_space space = journal->space;
    pthread_mutex_unlock(&journal->lock);

    /* In this order, a log that is being flushed counts twice rather than not at all. */
    if (!hf_folder_usage(journal->folder, &space.usage))
        return space;
    if (journal->store != NULL)
        tables = hf_store_tables(journal->store);
    space.disk_free = (int64_t)hf_folder_disk(journal->folder).free;
    work_out_rooms(journal, tables, &space);
    space.measured_ms = space.disk_checked_ms = hf_clock_ms();

    pthread_mutex_lock(&journal->lock);
    const int64_t spent_meanwhile = journal->space.spent - space.spent;
    space.cap_room -= spent_meanwhile;
    space.disk_room -= spent_meanwhile;
    space.spent = space.spent_when_measured = journal->space.spent;
    journal->space = space;
    pthread_mutex_unlock(&journal->lock);
    return space;
}

void hf_space_explain(const struct hf_journal *journal, const struct hf_space *space,
                      struct hf_error *err)
{
    if (space->cap_room <= space->disk_room)
        hf_error_set(err, "the journal is full: it has reached journal_max_size (%" PRId64 " KiB)",
                     cap(journal) / HF_KIB);
    else
        hf_error_set(err,
                     "the journal is full: its disk has %" PRId64 " KiB free, and %" PRId64
                     " KiB must stay free (journal_min_free, or the journal's working room)",
                     space->disk_free / HF_KIB, space->disk_floor / HF_KIB);
}

/* Others use the disk too, and asking after it is cheap, unlike measuring the folder. */
static void check_disk(struct hf_journal *journal, struct hf_space *space, int64_t now_ms)
{
    space->disk_free = (int64_t)hf_folder_disk(journal->folder).free;
    space->disk_room = space->disk_free - space->disk_floor;

    pthread_mutex_lock(&journal->lock);
    journal->space.disk_room = HF_MIN(journal->space.disk_room, space->disk_room);
    journal->space.disk_checked_ms = now_ms;
    pthread_mutex_unlock(&journal->lock);
}

bool hf_space_is_beyond(const struct hf_space *space, int64_t size)
{
    return cost_of(size) > space->capacity && space->capacity > hf_space_margin(space);
}

enum hf_status hf_space_check(struct hf_journal *journal, int64_t size, struct hf_error *err)
{
    const int64_t cost = cost_of(size);
    const int64_t now_ms = hf_clock_ms();

    pthread_mutex_lock(&journal->lock);
    struct hf_space space = journal->space;
    const enum hf_status fault = journal->fault;
    if (fault != HF_OK) {
        *err = journal->fault_cause;
        if (cost <= space.capacity)
            journal->wanted = HF_MAX(journal->wanted, cost);
    }
    pthread_mutex_unlock(&journal->lock);
    if (fault != HF_OK)
        return fault;

    if (now_ms - space.disk_checked_ms >= DISK_CHECK_INTERVAL_MS)
        check_disk(journal, &space, now_ms);
    /* What was spent may have been compressed since, while the keeper was busy. */
    if (cost > hf_space_room(&space))
        space = hf_space_measure(journal);

    const int64_t room = hf_space_room(&space);
    if (cost <= room) {
        if (space.spent - space.spent_when_measured > room / 4 ||
            now_ms - space.measured_ms >= MEASURE_INTERVAL_MS)
            hf_bell_ring(&journal->keeper.bell);
        return HF_OK;
    }
    if (hf_space_is_beyond(&space, size))
        return hf_fail(err, HF_EFULL,
                       "%" PRId64 " KiB is more than the journal can take at once (%" PRId64
                       " KiB), even when empty",
                       size / HF_KIB, space.capacity / cost_of(HF_KIB));

    pthread_mutex_lock(&journal->lock);
    journal->wanted = HF_MAX(journal->wanted, cost);
    const bool is_hopeless = journal->out_of_reach > 0 && cost >= journal->out_of_reach;
    pthread_mutex_unlock(&journal->lock);
    hf_bell_ring(&journal->keeper.bell);
    hf_space_explain(journal, &space, err);
    return is_hopeless ? HF_EFULL : HF_EBUSY;
}

void hf_space_spend(struct hf_journal *journal, int64_t size)
{
    journal->space.spent += cost_of(size);
    journal->space.cap_room -= cost_of(size);
    journal->space.disk_room -= cost_of(size);
}

void hf_space_tend_ballast(struct hf_journal *journal, const struct hf_space *space)
{
    const int64_t size = ballast_size(journal);
    const int64_t held = (int64_t)space->usage.ballast;
    const int64_t free_without = space->disk_free + held;
    /* The command may not know the cap that the ballast was sized for. */
    const bool is_right =
        journal->options.existing_only || (held >= size && held < size + SIDE_FILES);

    if (held > 0 && space->disk_free < journal->unit + SIDE_FILES)
        hf_folder_set_ballast(journal->folder, 0);
    else if (!is_right && journal->writable && free_without >= 2 * size + space->pending)
        hf_folder_set_ballast(journal->folder, (uint64_t)size);
}
