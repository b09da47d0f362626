/* The journal: ordered queues of records on disk. The only module that sees RocksDB.
 *
 * A queue is one lane of one connection. Its records have dense positions, from 0. A record leaves
 * only by being settled, and its space is given back later by the journal's own threads.
 *
 * Threads: any thread may call anything, except that a reader belongs to one thread and that
 * nothing may overlap hf_journal_close(). */
#ifndef HOLDFAST_JOURNAL_H
#define HOLDFAST_JOURNAL_H

#include "holdfast/log.h"
#include "holdfast/queue.h"
#include "holdfast/thread.h"

#define HF_JOURNAL_FORMAT 1
/* In the journal's folder: damaged files, and a report. */
#define HF_JOURNAL_DAMAGED_DIR "damaged"

struct hf_journal;
struct hf_queue;
struct hf_reader;

struct hf_journal_options {
    const char *dir;
    int64_t sync_ms;   /* 0 means always. */
    uint64_t max_size; /* Of the whole folder; 0 means no cap. */
    uint64_t min_free;
    bool drop_oldest;
    /* For the command: fail rather than make a journal, and take on the max_size, min_free and
     * drop_oldest that it was last used with. */
    bool existing_only;
    bool read_only; /* Also changes no file: appends fail, and settlements are not kept. */
    bool thorough;  /* Reads every file for damage now, instead of when it is needed. */
    /* How long an append may wait, in place of being refused, when messages come faster than the
     * journal's threads can compress them or make room. A journal that is full refuses at once. */
    int64_t patience_ms;
};

/* Opens the journal, creating it and its folder (mode 0700) if need be. Damage is no failure: what
 * can be read is salvaged, now or when it is met. Nor is a full or failing disk: the journal then
 * refuses appends until it can write. log is borrowed until the close.
 *
 * Errors: HF_EBUSY (another process has it), HF_EFORMAT (a newer format, left untouched),
 *         HF_ENOTFOUND (existing_only), HF_EIO, HF_ENOMEM. */
enum hf_status hf_journal_open(const struct hf_journal_options *options, const struct hf_log *log,
                               struct hf_journal **out, struct hf_error *err);

/* Writes and syncs what is pending, then frees the journal and its queues. Accepts NULL. */
void hf_journal_close(struct hf_journal *journal);

/* Takes on sync_ms, max_size, min_free and drop_oldest. The sizes of its files stay as they were
 * chosen at the opening. */
void hf_journal_configure(struct hf_journal *journal, const struct hf_journal_options *options);

/* A note is a small value whose name is `kind` followed by `name`; one never set is empty. Neither
 * call does I/O. A note is saved with the settlements, so never after one that was made later.
 * An empty one costs nothing. Setting fails only for lack of memory. Getting replaces what *value
 * held, and sets its `failed` for lack of memory. */
bool hf_journal_set_note(struct hf_journal *journal, const char *kind, const char *name,
                         struct hf_bytes value);
void hf_journal_get_note(struct hf_journal *journal, const char *kind, const char *name,
                         struct hf_buffer *value);

/* Saves and syncs now: after HF_OK every earlier append, settlement and note survives a power cut.
 * Blocks for that. Errors: HF_EFULL, HF_EIO, HF_EBUSY, HF_ENOMEM, HF_EINVAL (read_only). */
enum hf_status hf_journal_sync(struct hf_journal *journal, struct hf_error *err);

/* Each finds or makes a queue, which lives until the close. Making one does no I/O: it is stored
 * with the next save. The first is for the lanes below HF_LANE_COUNT. */
enum hf_status hf_journal_queue(struct hf_journal *journal, const char *connection,
                                enum hf_lane lane, struct hf_queue **out, struct hf_error *err);
enum hf_status hf_journal_held_queue(struct hf_journal *journal, const char *connection,
                                     const char *gate, struct hf_queue **out, struct hf_error *err);

/* The same for a connection's first `count` lanes. */
enum hf_status hf_journal_lanes(struct hf_journal *journal, const char *connection,
                                enum hf_lane count, struct hf_queue **out, struct hf_error *err);

/* Walks all queues, those of connections no longer configured too. NULL starts and ends it. */
struct hf_queue *hf_journal_next_queue(struct hf_journal *journal, struct hf_queue *previous);

const char *hf_queue_connection(const struct hf_queue *queue);
enum hf_lane hf_queue_lane(const struct hf_queue *queue);
/* Empty unless the lane is HF_LANE_HELD. */
const char *hf_queue_gate(const struct hf_queue *queue);

/* The position that the next record will get. Takes no lock. */
uint64_t hf_queue_tail(const struct hf_queue *queue);
/* Every position below it is settled. Does no I/O. */
uint64_t hf_queue_floor(const struct hf_queue *queue);

/* Says which positions of a held queue are the first to go when the journal is full, under either
 * policy. No others of it are ever dropped, and at first there are none. Takes no lock; `begin`
 * must never fall. */
void hf_queue_set_expendable(struct hf_queue *queue, uint64_t begin, uint64_t end);

/* Rings bell after each append to the queue. After a call with NULL the old bell is not touched. */
void hf_queue_set_bell(struct hf_queue *queue, struct hf_bell *bell);

struct hf_append {
    struct hf_queue *queue;
    const struct hf_record *record;
    /* Set for a transfer (park, requeue, move): the same write settles this position of source as
     * HF_FATE_TRANSFERRED. If it is settled already, the append is skipped. */
    struct hf_queue *source;
    uint64_t source_position;
};

/* Writes all of the appends or none. After HF_OK they survive the process being killed. They
 * survive a power cut at once if `acknowledged` is set and sync_ms is 0; otherwise after sync_ms,
 * or within a second when that is 0. Transfers are let past the limits while the disk can take
 * them. Blocks for the write and its sync, and beyond that for patience_ms at most.
 *
 * Errors: HF_EFULL, HF_EIO, HF_ENOMEM. A failure with any new message in it counts as one refusal.
 *         The journal logs when it starts and stops refusing, so callers need not. */
enum hf_status hf_journal_append(struct hf_journal *journal, const struct hf_append *appends,
                                 size_t count, bool acknowledged, struct hf_error *err);

/* For appends that are acknowledged together: note the count of mishaps, append them as not
 * acknowledged, and secure them with that count. After true they are as safe as if each had been
 * acknowledged, for one sync at most. After false they may be lost, and the log has the cause. */
uint64_t hf_journal_mishaps(const struct hf_journal *journal);
bool hf_journal_secure(struct hf_journal *journal, uint64_t mishaps);

/* Whether it would refuse the message even when empty. Does no I/O. */
bool hf_journal_is_too_small(struct hf_journal *journal, const struct hf_message *message);

struct hf_note {
    const char *kind;
    const char *name;
    struct hf_bytes value;
};

/* As hf_journal_append(), and sets the notes in the same write: after a failure they are as they
 * were, and a crash keeps both or neither. Either count may be 0. */
enum hf_status hf_journal_append_with_notes(struct hf_journal *journal,
                                            const struct hf_append *appends, size_t count,
                                            const struct hf_note *notes, size_t note_count,
                                            bool acknowledged, struct hf_error *err);

/* Takes a record out of its queue; one that is out already keeps its first fate. size is its
 * hf_message_size(). Does no I/O and never waits for any: the change is on disk, and synced, within
 * half a second if the disk can be written. */
void hf_queue_settle(struct hf_queue *queue, uint64_t position, size_t size, enum hf_fate fate);

/* A reader reads ahead, so that going through a queue in order is cheap. Between calls it holds
 * only a bounded copy, and so keeps no file from being deleted. NULL when out of memory. */
struct hf_reader *hf_reader_new(struct hf_queue *queue);
void hf_reader_free(struct hf_reader *reader);

/* Reads the first unsettled record at or after *position, and sets *position to its own. The
 * record's bytes are valid until the reader's next call.
 *
 * Errors: HF_ENOTFOUND (there is none; *err is left alone), HF_EBUSY (try again: the journal is
 *         being healed or reopened), HF_EIO (only if it is read-only), HF_ENOMEM. */
enum hf_status hf_reader_read(struct hf_reader *reader, uint64_t *position,
                              struct hf_record *record, struct hf_error *err);

/* A connection's figures, taken at one instant: accepted = delivered + queued + parked + dropped.
 * All but `bytes` count messages, and they survive restarts. A held message is in none of these
 * until it is transferred to another lane. */
struct hf_tally {
    uint64_t accepted;
    uint64_t delivered;
    uint64_t queued;
    uint64_t parked;
    uint64_t dropped;
    uint64_t by_fate[HF_FATE_COUNT];
    uint64_t bytes; /* hf_message_size() of what is queued or parked, before compression. */
    uint64_t held;
    uint64_t discarded; /* Settled while held, with any fate but HF_FATE_TRANSFERRED. */
};

struct hf_tally hf_journal_tally(struct hf_journal *journal, const char *connection);

struct hf_journal_stats {
    uint64_t bytes;        /* Of the whole folder. */
    uint64_t room;         /* Bytes until it counts as full. */
    uint64_t refused;      /* Survives restarts. */
    uint64_t damaged;      /* Records lost to damage, in all queues, held ones too. */
    struct hf_error fault; /* Why appends are being refused; empty if they are not. */
    /* The folder of damaged files, from when damage is met until someone removes it; else empty. */
    struct hf_error damaged_dir;
};

/* Does no I/O. */
void hf_journal_stats(struct hf_journal *journal, struct hf_journal_stats *stats);

/* Reads every file, and changes none. The journal may be open elsewhere. After HF_OK with
 * *is_damaged set, *err says what is wrong. Errors: as for opening, but for HF_EBUSY. */
enum hf_status hf_journal_verify(const char *dir, bool *is_damaged, struct hf_error *err);

/* Heals any damage now, and queues again the messages of files that were set aside only for want of
 * permission. Tells log what it did. Errors: as for opening and appending. */
enum hf_status hf_journal_repair(const char *dir, const struct hf_log *log, struct hf_error *err);

#endif
