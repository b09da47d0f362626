#include "sparkplug_proof.h"

#include <stdlib.h>
#include <string.h>
#include <utlist.h>

/* Mosquitto's echo is ahead of its PINGRESP, but a cluster's may take a while longer. */
#define ECHO_WAIT_MS 3000

static bool is_watched(const struct hf_sp_proof *proof, enum hf_sp_verb verb)
{
    return proof->wants_echoes &&
           (verb == HF_SP_NBIRTH || verb == HF_SP_DBIRTH || verb == HF_SP_DDATA);
}

bool hf_sp_proof_add(struct hf_sp_proof *proof, const struct hf_sp_packet *packet)
{
    const size_t size = packet->token_count * sizeof *packet->tokens;
    struct hf_sp_sent *sent = malloc(sizeof *sent + size);

    if (sent == NULL)
        return false;
    *sent = (struct hf_sp_sent){
        .verb = packet->verb,
        .slot = packet->slot,
        .hash = is_watched(proof, packet->verb) ? hf_message_hash(&packet->message) : 0,
        .read_ms = HF_NEVER,
        .token_count = packet->token_count,
    };
    if (size > 0)
        memcpy(sent->tokens, packet->tokens, size);
    DL_APPEND(proof->first, sent);
    if (proof->unread == NULL)
        proof->unread = sent;
    return true;
}

void hf_sp_proof_read(struct hf_sp_proof *proof, int64_t now_ms)
{
    if (proof->unread != NULL) {
        proof->unread->read_ms = now_ms;
        proof->unread = proof->unread->next;
    }
}

void hf_sp_proof_echoed(struct hf_sp_proof *proof, const struct hf_message *echo, int64_t now_ms)
{
    const uint64_t hash = hf_message_hash(echo);

    for (struct hf_sp_sent *sent = proof->first; sent != NULL; sent = sent->next) {
        if (sent->hash == hash && !sent->echoed) {
            sent->echoed = true;
            /* Only while echoes are behind does one speak for the patience with the rest. */
            if (sent->read_ms != HF_NEVER && sent == proof->first)
                proof->echo_ms = now_ms;
            return;
        }
    }
}

bool hf_sp_proof_lacks_echo(const struct hf_sp_proof *proof, const struct hf_sp_sent *sent)
{
    return is_watched(proof, sent->verb) && !sent->echoed;
}

void hf_sp_proof_mark_gap(struct hf_sp_proof *proof)
{
    const struct hf_sp_sent *lost = proof->first;
    bool unborn = lost->verb == HF_SP_DBIRTH;

    for (struct hf_sp_sent *sent = lost->next;
         sent != NULL && sent->verb != HF_SP_NBIRTH && (unborn || !lost->behind_gap);
         sent = sent->next) {
        sent->behind_gap = sent->verb != HF_SP_NOTHING;
        if (sent->slot == lost->slot && sent->verb == HF_SP_DBIRTH)
            unborn = false;
        sent->orphaned |= unborn && sent->slot == lost->slot && sent->verb == HF_SP_DDATA;
    }
}

int64_t hf_sp_proof_due_ms(const struct hf_sp_proof *proof)
{
    const struct hf_sp_sent *first = proof->first;

    if (first == NULL || first->read_ms == HF_NEVER)
        return HF_NEVER;
    return hf_sp_proof_lacks_echo(proof, first)
               ? HF_MAX(first->read_ms, proof->echo_ms) + ECHO_WAIT_MS
               : 0;
}

void hf_sp_proof_drop_first(struct hf_sp_proof *proof)
{
    struct hf_sp_sent *first = proof->first;

    DL_DELETE(proof->first, first);
    free(first);
}

void hf_sp_proof_clear(struct hf_sp_proof *proof)
{
    while (proof->first != NULL)
        hf_sp_proof_drop_first(proof); /* NOLINT(clang-analyzer-unix.Malloc): it moves the head. */
    *proof = (struct hf_sp_proof){0};
}
