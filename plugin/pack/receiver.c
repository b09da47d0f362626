#include "holdfast/receiver.h"

#include <stdlib.h>
#include <string.h>

#include "holdfast/topic.h"
#include "senders.h"

struct hf_receiver {
    const struct hf_log *log;
    struct hf_log_ration refusals;
    struct hf_senders senders;
    struct hf_bucket allowance;
    struct hf_unpacker *unpacker; /* Made for the first pack. */
    struct hf_pack_head head;     /* This and the rest are of the pack at hand. */
    struct hf_buffer patterns;
    struct hf_buffer fresh; /* Its messages that are no resend. */
    struct hf_buffer receipt;
};

struct hf_receiver *hf_receiver_new(struct hf_journal *journal, const struct hf_log *log)
{
    struct hf_receiver *receiver = malloc(sizeof *receiver);

    if (receiver != NULL)
        *receiver = (struct hf_receiver){
            .log = log, .senders.journal = journal, .allowance.rate = HF_SHARED_ALLOWANCE};
    return receiver;
}

void hf_receiver_free(struct hf_receiver *receiver)
{
    if (receiver == NULL)
        return;
    hf_senders_free(&receiver->senders);
    hf_unpacker_free(receiver->unpacker);
    hf_buffer_free(&receiver->patterns);
    hf_buffer_free(&receiver->fresh);
    hf_buffer_free(&receiver->receipt);
    free(receiver);
}

/* As in an ACL file, a name that could reach into others' topics makes the line not apply. */
static bool put_name(struct hf_buffer *out, const char *name)
{
    if (name == NULL || strpbrk(name, "+#/") != NULL)
        return false;
    hf_buffer_put_bytes(out, hf_bytes_of(name));
    return true;
}

static void add_pattern(struct hf_buffer *out, const char *pattern, const struct hf_parcel *parcel)
{
    const size_t begin = out->size;
    bool applies = true;

    for (const char *at = pattern; applies && *at != '\0'; at++) {
        if (at[0] == '%' && (at[1] == 'c' || at[1] == 'u'))
            applies = put_name(out, *++at == 'c' ? parcel->clientid : parcel->username);
        else
            hf_buffer_put(out, at, 1);
        applies &= out->size - begin <= HF_TOPIC_MAX;
    }
    if (applies)
        hf_buffer_put_uint(out, 0, 1);
    else
        out->size = begin;
}

static enum hf_status answer(struct hf_receiver *receiver, enum hf_pack_kind kind)
{
    hf_pack_put_head(&receiver->receipt, kind, receiver->head.stream, receiver->head.number);
    return HF_OK;
}

static enum hf_status refuse(struct hf_receiver *receiver, const struct hf_parcel *parcel,
                             const struct hf_error *why)
{
    hf_log_rationed(receiver->log, &receiver->refusals, hf_clock_ms(), HF_LOG_WARNING,
                    "refused a pack from %.100s: %s", parcel->clientid, why->text);
    answer(receiver, HF_RECEIPT_REFUSED);
    hf_buffer_put_bytes(&receiver->receipt, hf_bytes_of(why->text));
    return HF_OK;
}

static bool is_own_topic(const struct hf_parcel *parcel)
{
    struct hf_scanner topic = {.rest = parcel->topic};

    hf_scan_bytes(&topic, strlen(HF_PACK_TOPIC));
    return hf_bytes_equal(topic.rest, hf_bytes_of(parcel->clientid));
}

static bool is_admitted(const struct hf_receiver *receiver, const struct hf_parcel *parcel,
                        bool has_head, struct hf_error *why)
{
    const struct hf_pack_head *head = &receiver->head;

    if (!has_head || (head->format == HF_PACK_FORMAT && head->kind > HF_PACK_MESSAGES))
        hf_error_set(why, "it is no pack");
    else if (head->format != HF_PACK_FORMAT)
        hf_error_set(why, "it has format %u, and the receiver reads format %u", head->format,
                     HF_PACK_FORMAT);
    else if (!is_own_topic(parcel))
        hf_error_set(why,
                     "the receiver knows this client as %.100s, so that must be its "
                     "remote_clientid",
                     parcel->clientid);
    else if (receiver->patterns.size == 0)
        hf_error_set(why, "the receiver has no `unpack` line that applies to this client");
    else
        return true;
    return false;
}

static enum hf_status greet(struct hf_receiver *receiver, const struct hf_parcel *parcel,
                            struct hf_pack_sender *sender)
{
    struct hf_journal_stats stats;
    struct hf_error why;

    /* So that a sender waits on hellos, which cost less than packs and new links. */
    hf_journal_stats(receiver->senders.journal, &stats);
    if (stats.fault.text[0] != '\0') {
        hf_error_set(&why, "the receiver's journal is full, or cannot be written");
        return refuse(receiver, parcel, &why);
    }
    if (!sender->streaming || sender->stream != receiver->head.stream) {
        if (receiver->head.number != 0)
            return answer(receiver, HF_RECEIPT_AGAIN);
        hf_senders_open(&receiver->senders, sender, receiver->head.stream);
    }
    answer(receiver, HF_RECEIPT_TERMS);
    hf_buffer_put_varint(&receiver->receipt, sender->history.limit);
    hf_buffer_put_bytes(&receiver->receipt, hf_buffer_bytes(&receiver->patterns));
    return HF_OK;
}

/* Live messages pass other senders' backlogs, unless that would have them pass their own sender's.
 */
static enum hf_status line_up(const struct hf_receiver *receiver, const struct hf_parcel *parcel,
                              struct hf_pack_sender *sender, struct hf_packed *messages,
                              size_t count, const struct hf_note *note, struct hf_error *err)
{
    const struct hf_queue *waiting = receiver->senders.waiting;
    const uint64_t tail = hf_queue_tail(waiting);
    bool clear = hf_queue_floor(waiting) >= sender->waits_below;

    for (size_t i = 0; i < count && clear; i++) {
        if (messages[i].lane == HF_LANE_NORMAL && (clear = messages[i].live))
            messages[i].lane = HF_LANE_HIGH;
    }

    const enum hf_status status = parcel->store(parcel, messages, count, note, err);
    if (hf_queue_tail(waiting) != tail)
        sender->waits_below = hf_queue_tail(waiting);
    return status;
}

static enum hf_status store(struct hf_receiver *receiver, const struct hf_parcel *parcel,
                            struct hf_pack_sender *sender, const struct hf_packed *messages,
                            size_t count, struct hf_error *err)
{
    struct hf_seen seen = {0};
    struct hf_note note;
    size_t fresh_count = 0;

    hf_buffer_clear(&receiver->fresh);
    struct hf_packed *fresh = (void *)hf_buffer_reserve(&receiver->fresh, count * sizeof *fresh);
    bool ok = fresh != NULL && hf_senders_recall(&receiver->senders, sender, &seen);
    for (size_t i = 0; ok && i < count; i++) {
        if (hf_seen_add(&seen, messages[i].series, messages[i].position))
            fresh[fresh_count++] = messages[i];
    }
    ok = ok && hf_senders_note(&receiver->senders, sender, &seen, &note);
    hf_seen_free(&seen);
    if (!ok)
        return hf_fail_memory(err);
    return fresh_count > 0 ? line_up(receiver, parcel, sender, fresh, fresh_count, &note, err)
                           : HF_OK;
}

/* Errors: as hf_unpacker_read(), and HF_ENOTFOUND (the sender's terms are out of date). */
static enum hf_status unpack(struct hf_receiver *receiver, struct hf_pack_sender *sender,
                             struct hf_bytes body, const struct hf_packed **messages, size_t *count,
                             struct hf_error *err)
{
    const struct hf_pack_claim claim = {&sender->allowance, &receiver->allowance, body.size,
                                        sender->heard_ms};
    struct hf_pack_work work = hf_allowance_grant(&claim);

    if (receiver->unpacker == NULL && (receiver->unpacker = hf_unpacker_new()) == NULL)
        return hf_fail_memory(err);
    const enum hf_status status =
        hf_unpacker_read(receiver->unpacker, &sender->history, body, &work, messages, count, err);
    hf_allowance_charge(&claim, work);
    for (size_t i = 0; status == HF_OK && i < *count; i++) {
        if (!hf_pack_allows(hf_buffer_bytes(&receiver->patterns), (*messages)[i].message.topic))
            return HF_ENOTFOUND;
    }
    return status;
}

static enum hf_status take_messages(struct hf_receiver *receiver, const struct hf_parcel *parcel,
                                    struct hf_pack_sender *sender, struct hf_bytes body,
                                    struct hf_error *err)
{
    const struct hf_packed *messages = NULL;
    size_t count = 0;
    enum hf_status status = unpack(receiver, sender, body, &messages, &count, err);
    const bool refused = status == HF_EFORMAT || status == HF_EBUSY;

    if (status == HF_OK)
        status = store(receiver, parcel, sender, messages, count, err);
    if (status == HF_OK) {
        sender->next_number++;
        return answer(receiver, HF_RECEIPT_TAKEN);
    }
    hf_senders_close(&receiver->senders, sender);
    if (refused)
        return refuse(receiver, parcel, err);
    return status == HF_ENOTFOUND ? answer(receiver, HF_RECEIPT_AGAIN) : status;
}

static enum hf_status take(struct hf_receiver *receiver, const struct hf_parcel *parcel,
                           struct hf_error *err)
{
    const struct hf_pack_head *head = &receiver->head;
    struct hf_scanner in = {.rest = parcel->payload};

    receiver->head = hf_pack_scan_head(&in);
    if (!is_admitted(receiver, parcel, !in.failed, err))
        return refuse(receiver, parcel, err);

    struct hf_pack_sender *sender =
        hf_senders_find(&receiver->senders, parcel->clientid, parcel->username, hf_clock_ms());
    if (sender == NULL)
        return hf_fail_memory(err);
    if (head->kind == HF_PACK_HELLO)
        return greet(receiver, parcel, sender);
    if (!sender->streaming || sender->stream != head->stream || sender->next_number != head->number)
        return answer(receiver, HF_RECEIPT_AGAIN);
    return take_messages(receiver, parcel, sender, in.rest, err);
}

enum hf_status hf_receiver_take(struct hf_receiver *receiver, const struct hf_parcel *parcel,
                                struct hf_bytes *receipt, struct hf_error *err)
{
    hf_buffer_clear(&receiver->receipt);
    hf_buffer_clear(&receiver->patterns);
    for (size_t i = 0; i < parcel->config->unpack.count; i++)
        add_pattern(&receiver->patterns, parcel->config->unpack.items[i], parcel);
    if (receiver->patterns.failed)
        return hf_fail_memory(err);

    const enum hf_status status = take(receiver, parcel, err);
    *receipt = hf_buffer_bytes(&receiver->receipt);
    if (status == HF_OK && receiver->receipt.failed)
        return hf_fail_memory(err);
    return status;
}
