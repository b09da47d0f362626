/* What the journal's files share.
 *
 * Two threads work behind the callers. The saver writes the queues' states and syncs. The keeper
 * does all that may take long: measuring, trimming, dropping and reopening.
 *
 * Locks, in the order in which they are taken:
 *   save_lock   One save or sync at a time.
 *   write_lock  One write at a time; held through an append's sync. See hf_lock_writes().
 *   store_lock  Shared by readers, so that the keeper does not close the store under them. A writer
 *               needs none: the keeper closes only a store that is not `writable`.
 *   lock        What is in memory. Never held across I/O.
 *   trash_lock  Each queue's `trash`, which compactions ask about key by key. */
#ifndef HOLDFAST_JOURNAL_INTERNAL_H
#define HOLDFAST_JOURNAL_INTERNAL_H

#include "folder.h"
#include "format.h"
#include "holdfast/journal.h"
#include "store.h"

#define HF_KIB INT64_C(1024)
#define HF_MIB (1024 * HF_KIB)
#define HF_HOW_TO_HEAL "start the broker, or run `holdfast repair`"

struct hf_queue {
    struct hf_journal *journal;
    struct hf_queue *_Atomic next; /* The list only grows, so walking it takes no lock. */
    _Atomic uint32_t id;
    bool is_claimed; /* Its id is the one that the store knows it by, and so stays. */
    enum hf_lane lane;
    char *connection;
    char *gate;
    _Atomic uint64_t tail;             /* A copy of state.tail. */
    _Atomic uint64_t expendable_begin; /* Stored before the next, and so loaded after it. */
    _Atomic uint64_t expendable_end;

    /* Under write_lock. */
    struct hf_bell *bell;
    bool is_stored;   /* An append has written its state. */
    uint64_t batched; /* Its records in the write being built. */

    /* Under lock. */
    struct hf_queue_state state;
    uint64_t changes;
    uint64_t peak_bytes; /* The highest state.bytes since the last sweep. */

    /* Under save_lock. */
    uint64_t saved_changes;
    uint64_t saving_changes;
    struct hf_ranges saving;

    /* Under trash_lock: what is settled even after a power cut, and so may be deleted. */
    struct hf_ranges trash;

    /* The keeper's: how many positions were trash at the last trim, and at the last sweep. */
    uint64_t trimmed;
    uint64_t swept;
};

/* The latest measurement, less what has been written since. Rooms may be negative. */
struct hf_space {
    struct hf_usage usage;
    int64_t cap_room;
    int64_t disk_room;
    int64_t disk_floor; /* The free space at which disk_room is 0. */
    int64_t disk_free;
    int64_t capacity; /* The room that an empty journal would have. */
    int64_t pending;  /* Bytes in logs and staged files, which RocksDB will write once more. */
    int64_t spent;    /* All that was ever taken from the rooms. */
    int64_t spent_when_measured;
    int64_t measured_ms;
    int64_t disk_checked_ms;
};

/* What the log last said about appends. */
enum hf_told {
    HF_TOLD_ACCEPTING,
    HF_TOLD_REFUSAL,
    HF_TOLD_FAULT
};

struct hf_notes {
    struct hf_stored_note *by_name;
    struct hf_stored_note *unsaved;
    uint64_t last_id;
    struct hf_buffer name;   /* The one being looked up. */
    struct hf_buffer staged; /* Those of the append being written. */
};

struct hf_runway {
    uint64_t log; /* Its number. */
    int64_t left; /* Roughly the bytes of zeroes still ahead. */
};

/* The keeper's, from when damage is found until the loss has been counted. */
struct hf_healing {
    bool is_due; /* A check has found what the fault says, and need not be repeated. */
    bool has_begun;
    struct hf_buffer salvaged; /* The records that the rebuilding has found. */
};

struct hf_journal_thread {
    pthread_t thread;
    struct hf_bell bell;
    bool is_running;
};

struct hf_journal {
    struct hf_journal_options options;
    /* Those of the options that may change. */
    _Atomic int64_t sync_ms;
    _Atomic uint64_t max_size;
    _Atomic uint64_t min_free;
    atomic_bool drop_oldest;
    char *dir;
    const struct hf_log *log;
    struct hf_queue *_Atomic queues;
    struct hf_journal_thread saver;
    struct hf_journal_thread keeper;
    atomic_bool stopping;
    atomic_bool is_suspect; /* Something has failed that damage would explain. */
    atomic_bool is_loaded;  /* The store's states have been read. */
    struct hf_healing healing;

    /* Set before the store is first writable. */
    int folder;   /* -1 while the disk has no room even for that. */
    int64_t unit; /* Everything's size follows from this; see struct hf_store_options. */

    pthread_mutex_t save_lock;
    uint64_t newest_log;
    uint64_t saved_refused;
    struct hf_buffer spare;

    struct hf_fair_lock write_lock;
    atomic_bool writable; /* Changes under write_lock. */
    /* How often writes were stopped, which may lose what was not synced. */
    _Atomic uint64_t mishaps;
    struct hf_buffer scratch;
    struct hf_runway runway;

    pthread_rwlock_t store_lock;
    struct hf_store *store;    /* NULL if there is none yet, or it would not open. */
    bool store_is_for_writing; /* How it was opened, whether or not it has failed since. */

    pthread_mutex_t lock;
    struct hf_space space;
    int64_t wanted; /* The most room that an append has lacked since the keeper's last round. */
    int64_t out_of_reach; /* Room that the keeper has tried and failed to make, or 0. */
    int64_t unsaved; /* Bytes appended since the last save, which an opening would have to scan. */
    int64_t garbage; /* Bytes settled since the last sweep. */
    int64_t save_due_ms;
    int64_t sync_due_ms;
    int64_t spare_due_ms;
    struct hf_totals totals; /* Its `saves` changes under write_lock instead. */
    struct hf_notes notes;
    enum hf_status fault; /* HF_OK, or what new messages are refused with. */
    struct hf_error fault_cause;
    enum hf_told told;
    int64_t troubled_ms; /* The last refusal, or the end of the last fault. */
    int64_t damage_told_ms;

    pthread_mutex_t trash_lock;
};

static inline struct hf_key hf_record_key(const struct hf_queue *queue, uint64_t position)
{
    return (struct hf_key){HF_KEY_RECORD, queue->id, position};
}

static inline struct hf_queue_name hf_queue_name(const struct hf_queue *queue)
{
    return (struct hf_queue_name){hf_bytes_of(queue->connection), queue->lane,
                                  hf_bytes_of(queue->gate)};
}

/* queues.c. All but the first need `lock`. */
struct hf_queue *hf_queue_by_id(struct hf_journal *journal, uint32_t id);
/* Finds or makes the queue that the store has under this id. NULL when out of memory. */
struct hf_queue *hf_queue_claim(struct hf_journal *journal, uint32_t id, struct hf_queue_name name);
/* Counts a record that is in the store. */
void hf_queue_admit(struct hf_queue *queue, uint64_t position, size_t size);
/* Settles a record whose copy is in the store. */
void hf_queue_hand_over(struct hf_queue *queue, uint64_t position, size_t size);
/* Settles records whose sizes are unknown as damaged, and returns how many were unsettled. */
uint64_t hf_queue_write_off(struct hf_queue *queue, struct hf_range range);

/* fault.c. Each takes `lock` itself. */
/* New messages are refused from now on. */
void hf_fault_set(struct hf_journal *journal, enum hf_status status, const struct hf_error *cause);
void hf_fault_clear(struct hf_journal *journal);
/* Returns the fault, and fills *err if there is one. */
enum hf_status hf_fault_get(struct hf_journal *journal, struct hf_error *err);
void hf_fault_count_refusal(struct hf_journal *journal, const struct hf_error *cause);
/* Logs the end of the trouble once it has stayed away. Returns whether that is still to come. */
bool hf_fault_tell_recovery(struct hf_journal *journal);

/* writer.c. All but the first and the last need write_lock. */
void hf_lock_writes(struct hf_journal *journal);
void hf_unlock_writes(struct hf_journal *journal);
/* Puts the queue's state into the next commit. Needs `lock` too. False when out of memory. */
bool hf_put_state(struct hf_queue *queue);
/* As hf_store_commit(), but a failure ends all writing until the keeper has reopened the store. */
enum hf_status hf_commit(struct hf_journal *journal, bool sync, struct hf_error *err);
/* The same end, for a failure met elsewhere. */
void hf_stop_writes(struct hf_journal *journal, enum hf_status status,
                    const struct hf_error *cause);

/* runway.c. Under write_lock, just before each commit. */
void hf_runway_prepare(struct hf_journal *journal, bool sync);

/* saver.c. The first three need `lock`. */
void hf_save_soon(struct hf_journal *journal);
void hf_sync_soon(struct hf_journal *journal);
void hf_spare_soon(struct hf_journal *journal);
/* Writes the states and notes that have changed, and syncs. */
void hf_save(struct hf_journal *journal);
void *hf_saver_run(void *argument);

/* spare.c. The first two need save_lock, and the first write_lock and `lock` too. */
void hf_spare_take(struct hf_journal *journal);
/* Once all that was written before the taking has been synced. */
void hf_spare_write(struct hf_journal *journal);
/* Returns whether there is a whole one. *queues borrows from *file, which the caller frees. */
bool hf_spare_read(int folder, struct hf_buffer *file, struct hf_spare_head *head,
                   struct hf_scanner *queues);

/* notes.c. All need `lock`, and all but the first write_lock too. False means out of memory. */
/* One that is in memory already keeps its value. */
bool hf_notes_load(struct hf_notes *notes, uint64_t id, struct hf_bytes stored);
/* Puts them into the next commit. They are marked as saved once that has been synced. */
bool hf_notes_put_unsaved(struct hf_journal *journal);
void hf_notes_mark_saved(struct hf_notes *notes);
void hf_notes_mark_unsaved(struct hf_notes *notes);
/* Puts a note into the next commit. Unstaging, which must follow, gives it its value or not. */
bool hf_notes_stage(struct hf_journal *journal, const struct hf_note *given);
void hf_notes_unstage(struct hf_journal *journal, bool is_written);
void hf_notes_free(struct hf_notes *notes);

/* space.c */
int64_t hf_space_unit(const struct hf_journal *journal);
int64_t hf_space_room(const struct hf_space *space);
/* Whether a write of that size would not fit even into the empty journal. */
bool hf_space_is_beyond(const struct hf_space *space, int64_t size);
/* The step by which room is made, and that a full journal must regain to accept again. */
int64_t hf_space_margin(const struct hf_space *space);
/* The room that a sweep would gain from what was appended since `spent` was spent_before. */
int64_t hf_space_gain(const struct hf_space *space, int64_t spent_before);
/* For the keeper, or under write_lock while the store is writable. */
struct hf_space hf_space_measure(struct hf_journal *journal);
/* Under write_lock: whether `size` more bytes fit. Errors: HF_EBUSY (the keeper may yet make
 * room), HF_EFULL. */
enum hf_status hf_space_check(struct hf_journal *journal, int64_t size, struct hf_error *err);
/* Under `lock`, after the write. */
void hf_space_spend(struct hf_journal *journal, int64_t size);
/* Says which limit has been reached. */
void hf_space_explain(const struct hf_journal *journal, const struct hf_space *space,
                      struct hf_error *err);
/* Lets go of the ballast when the disk is full, and takes it back when there is room. */
void hf_space_tend_ballast(struct hf_journal *journal, const struct hf_space *space);

/* recover.c. For the opener, and then the keeper. */
struct hf_store_options hf_store_options_of(struct hf_journal *journal, bool writable);
/* Opens the store, healed if need be and for reading only if the disk is full, and loads it. */
enum hf_status hf_recover_at_start(struct hf_journal *journal, struct hf_error *err);
/* Tries to get a store that is not writable back to being so. */
void hf_recover_writing(struct hf_journal *journal);

/* load.c. For the opener, and then the keeper, while nothing is being written. */
enum hf_status hf_load(struct hf_journal *journal, struct hf_error *err);
/* Takes in a state, the totals or a note, unless memory has a later one. False when out of memory.
 */
bool hf_load_value(struct hf_journal *journal, struct hf_key key, struct hf_bytes value);
/* Takes from the spare whatever is later there. */
enum hf_status hf_load_spare(struct hf_journal *journal, struct hf_error *err);

/* heal.c. For the opener, and then the keeper, but for the last two. */
/* As hf_inspect(), which is thorough if the store is suspect. */
enum hf_status hf_check(struct hf_journal *journal, struct hf_error *err);
/* Rebuilds the closed store. On entry *err says what the damage is. */
enum hf_status hf_heal(struct hf_journal *journal, struct hf_error *err);
/* Once it is open and loaded again. */
void hf_count_loss(struct hf_journal *journal);
void hf_healing_free(struct hf_healing *healing);
/* After a read that failed as *err says. Yields HF_EBUSY, or HF_EIO if there is no keeper to heal.
 */
enum hf_status hf_meet_damage(struct hf_journal *journal, struct hf_error *err);
/* Writes off records that a reader has missed. Those settled in the meantime do not count. */
void hf_pass_damage(struct hf_queue *queue, struct hf_range range);

/* trim.c. For the keeper, but for the first. */
bool hf_is_trash(void *context, struct hf_key key);
/* Deletes the files that hold only trash, which costs next to nothing. */
void hf_trim_journal(struct hf_journal *journal);
/* Also rewrites the files that hold some, and empties the logs. */
void hf_sweep(struct hf_journal *journal);
/* Whether a backlog has drained since the last sweep. */
bool hf_has_drained(struct hf_journal *journal);

/* drop.c. Settles the least valuable of the held records or of the others, about `size` bytes of
 * disk, and returns how many. */
uint64_t hf_drop_oldest(struct hf_journal *journal, int64_t size, bool held);
/* Whether any held record may be dropped. */
bool hf_has_held(struct hf_journal *journal);

/* keeper.c */
void *hf_keeper_run(void *argument);

#endif
