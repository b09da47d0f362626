/* Opening the store and bringing the queues in line with it: at the start, and after a failure. */
#include "internal.h"

/* With less, opening for writing would fail, or leave no room to save anything. */
#define LEAST_FREE_TO_OPEN (96 * HF_KIB)

struct hf_store_options hf_store_options_of(struct hf_journal *journal, bool writable)
{
    return (struct hf_store_options){journal->dir, writable, (uint64_t)journal->unit, hf_is_trash,
                                     journal};
}

static void set_store(struct hf_journal *journal, struct hf_store *store)
{
    pthread_rwlock_wrlock(&journal->store_lock);
    struct hf_store *old = journal->store;
    journal->store = store;
    pthread_rwlock_unlock(&journal->store_lock);
    hf_store_close(old);
}

static enum hf_status open_store(struct hf_journal *journal, bool writable, struct hf_error *err)
{
    const struct hf_store_options options = hf_store_options_of(journal, writable);
    struct hf_store *store = NULL;
    const enum hf_status status = hf_store_open(&options, &store, err);

    set_store(journal, store);
    journal->store_is_for_writing = writable;
    return status;
}

static void adopt_limits(struct hf_journal *journal)
{
    struct hf_buffer file = {0};
    struct hf_spare_head head;
    struct hf_scanner queues;

    if (hf_spare_read(journal->folder, &file, &head, &queues)) {
        journal->max_size = head.max_size;
        journal->min_free = head.min_free;
        journal->drop_oldest = head.drop_oldest;
    }
    hf_buffer_free(&file);
}

static enum hf_status open_folder(struct hf_journal *journal, struct hf_error *err)
{
    if (journal->folder >= 0)
        return hf_folder_restore(journal->dir, journal->folder, err);
    const bool create = !journal->options.existing_only && !journal->options.read_only;
    const enum hf_status status = hf_folder_open(
        journal->dir, create ? HF_FOLDER_CREATE : HF_FOLDER_TAKE, &journal->folder, err);
    if (status == HF_OK && journal->options.existing_only)
        adopt_limits(journal);
    if (status == HF_OK)
        journal->unit = hf_space_unit(journal);
    return status;
}

static enum hf_status check_room(const struct hf_journal *journal, struct hf_error *err)
{
    if (hf_folder_disk(journal->folder).free < LEAST_FREE_TO_OPEN)
        return hf_fail(err, HF_EFULL, "the journal is full: its disk has no space left");
    return HF_OK;
}

/* A store that is damaged is not opened: a reader would write off what may yet be salvaged. */
static enum hf_status make_sound(struct hf_journal *journal, struct hf_error *err)
{
    struct hf_error ignored;

    if (!journal->options.read_only)
        hf_folder_regain_access(journal->folder);
    if (journal->healing.is_due) {
        hf_fault_get(journal, err);
    } else {
        const enum hf_status status = hf_check(journal, err);
        if (status != HF_EFORMAT)
            return status;
    }
    hf_load_spare(journal, &ignored);
    if (journal->options.read_only)
        return hf_fail(err, HF_EFORMAT, "%s; " HF_HOW_TO_HEAL, err->text);
    return hf_heal(journal, err);
}

/* Leaves the store open for writing; or else for reading, if there is one and it is sound. */
static enum hf_status open_best(struct hf_journal *journal, struct hf_error *err)
{
    const struct hf_space space = hf_space_measure(journal);
    const bool is_reading = journal->store != NULL && !journal->store_is_for_writing;
    struct hf_error ignored;

    if (!journal->options.read_only)
        hf_space_tend_ballast(journal, &space);
    if (is_reading && check_room(journal, err) != HF_OK)
        return HF_EFULL;
    set_store(journal, NULL);
    enum hf_status status = make_sound(journal, err);
    if (status != HF_OK)
        return status;
    if (journal->options.read_only)
        return open_store(journal, false, err);

    if ((status = check_room(journal, err)) == HF_OK &&
        (status = hf_folder_mark(journal->folder, err)) == HF_OK)
        status = open_store(journal, true, err);
    if (status == HF_EFULL)
        hf_folder_set_ballast(journal->folder, 0);
    if (status != HF_OK && hf_folder_has_store(journal->folder))
        open_store(journal, false, &ignored);
    return status;
}

/* The states are saved afresh, which also frees what they had settled for trimming. */
static void allow_writes(struct hf_journal *journal)
{
    hf_lock_writes(journal);
    journal->writable = true;
    pthread_mutex_lock(&journal->lock);
    for (struct hf_queue *queue = journal->queues; queue != NULL; queue = queue->next)
        queue->changes++;
    pthread_mutex_unlock(&journal->lock);
    /* Records may have come to light. */
    for (struct hf_queue *queue = journal->queues; queue != NULL; queue = queue->next) {
        if (queue->bell != NULL)
            hf_bell_ring(queue->bell);
    }
    hf_unlock_writes(journal);
    hf_save(journal);
}

static enum hf_status open_and_load(struct hf_journal *journal, struct hf_error *err)
{
    enum hf_status status = open_best(journal, err);

    if (journal->store != NULL) {
        const enum hf_status loaded = hf_load(journal, err);
        if (loaded != HF_OK) {
            set_store(journal, NULL);
            status = loaded;
        }
    }
    if (status == HF_EIO)
        journal->is_suspect = true;
    return status;
}

static enum hf_status recover(struct hf_journal *journal, struct hf_error *err)
{
    const bool was_suspect = journal->is_suspect;
    enum hf_status status = open_and_load(journal, err);

    if (status == HF_EIO && !was_suspect)
        status = open_and_load(journal, err);
    if (status == HF_OK && journal->healing.has_begun)
        hf_count_loss(journal);
    if (status == HF_OK && !journal->options.read_only)
        allow_writes(journal);
    return status;
}

static void refuse(struct hf_journal *journal, enum hf_status status, const struct hf_error *cause)
{
    hf_fault_set(journal, status == HF_EFULL ? HF_EFULL : HF_EIO, cause);
}

enum hf_status hf_recover_at_start(struct hf_journal *journal, struct hf_error *err)
{
    struct hf_error cause;
    enum hf_status status = open_folder(journal, &cause);

    journal->is_suspect = journal->options.thorough;
    if (status == HF_OK)
        status = recover(journal, &cause);
    if (status == HF_OK)
        return HF_OK;
    /* A folder that never held a journal and cannot take one is a mistake in the configuration. */
    if (status != HF_EFULL && (journal->folder < 0 || !hf_folder_has_store(journal->folder)))
        return hf_fail(err, status, "%s", cause.text);
    refuse(journal, status, &cause);
    return HF_OK;
}

void hf_recover_writing(struct hf_journal *journal)
{
    struct hf_error err;
    enum hf_status status = open_folder(journal, &err);

    if (status == HF_OK)
        status = recover(journal, &err);
    if (status != HF_OK)
        refuse(journal, status, &err);
}
