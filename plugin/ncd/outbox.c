#include "outbox.h"

#include <stdlib.h>
#include <string.h>
#include <utlist.h>

/* The most that malloc() adds to a block, so that the limit holds for real memory. */
#define BLOCK_OVERHEAD 24

static size_t cost_of(const char *topic, struct hf_bytes payload)
{
    return BLOCK_OVERHEAD + sizeof(struct hf_ncd_letter) + strlen(topic) + 1 + payload.size;
}

static struct hf_ncd_letter *unlink_oldest(struct hf_ncd_outbox *outbox, unsigned held)
{
    struct hf_ncd_letter **oldest = NULL;

    for (unsigned i = 0; i < HF_NCD_LANES; i++) {
        struct hf_ncd_letter **lane = &outbox->lanes[i];
        if (*lane != NULL && !(held >> i & 1) &&
            (oldest == NULL || (*lane)->serial < (*oldest)->serial))
            oldest = lane;
    }
    if (oldest == NULL)
        return NULL;
    struct hf_ncd_letter *letter = *oldest;
    *oldest = letter->next;
    if (letter->next != NULL)
        letter->next->prev = letter->prev;
    return letter;
}

static void retire(struct hf_ncd_outbox *outbox, struct hf_ncd_letter *letter, uint64_t *counter)
{
    ++*counter;
    outbox->tally.queued--;
    outbox->tally.queued_bytes -= cost_of(letter->topic, letter->payload);
    free(letter);
}

void hf_ncd_outbox_init(struct hf_ncd_outbox *outbox, uint64_t limit)
{
    *outbox = (struct hf_ncd_outbox){.lock = PTHREAD_MUTEX_INITIALIZER, .limit = limit};
}

void hf_ncd_outbox_fini(struct hf_ncd_outbox *outbox)
{
    for (struct hf_ncd_letter *letter; (letter = unlink_oldest(outbox, 0)) != NULL;)
        free(letter);
    pthread_mutex_destroy(&outbox->lock);
}

static bool append(struct hf_ncd_outbox *outbox, const char *topic,
                   const struct hf_ncd_message *message)
{
    const size_t cost = cost_of(topic, message->json);
    struct hf_ncd_letter *letter = NULL;

    if (cost > outbox->limit - outbox->taken_bytes)
        return false;
    while (cost > outbox->limit - outbox->tally.queued_bytes &&
           (letter = unlink_oldest(outbox, 0)) != NULL)
        retire(outbox, letter, &outbox->tally.dropped);
    letter = malloc(cost - BLOCK_OVERHEAD);
    if (letter == NULL)
        return false;

    char *payload = stpcpy(letter->topic, topic) + 1;
    letter->serial = outbox->serial++;
    letter->lane = message->kind;
    letter->payload.data = memcpy(payload, message->json.data, message->json.size);
    letter->payload.size = message->json.size;
    DL_APPEND(outbox->lanes[message->kind], letter);
    outbox->tally.queued++;
    outbox->tally.queued_bytes += cost;
    return true;
}

bool hf_ncd_outbox_put(struct hf_ncd_outbox *outbox, const char *topic,
                       const struct hf_ncd_message *message)
{
    pthread_mutex_lock(&outbox->lock);
    const uint64_t dropped = outbox->tally.dropped;
    if (topic == NULL || !append(outbox, topic, message))
        outbox->tally.dropped++;
    const bool lossless = outbox->tally.dropped == dropped;
    pthread_mutex_unlock(&outbox->lock);
    return lossless;
}

struct hf_ncd_letter *hf_ncd_outbox_take(struct hf_ncd_outbox *outbox, unsigned held)
{
    pthread_mutex_lock(&outbox->lock);
    struct hf_ncd_letter *letter = unlink_oldest(outbox, held);
    if (letter != NULL)
        outbox->taken_bytes = cost_of(letter->topic, letter->payload);
    pthread_mutex_unlock(&outbox->lock);
    return letter;
}

void hf_ncd_outbox_settle(struct hf_ncd_outbox *outbox, struct hf_ncd_letter *letter,
                          enum hf_ncd_fate fate)
{
    pthread_mutex_lock(&outbox->lock);
    outbox->taken_bytes = 0;
    if (fate == HF_NCD_RETURNED) {
        DL_PREPEND(outbox->lanes[letter->lane], letter);
    } else if (fate == HF_NCD_SET_ASIDE) {
        letter->lane = HF_NCD_ASIDE;
        DL_APPEND(outbox->lanes[HF_NCD_ASIDE], letter);
    } else {
        retire(outbox, letter,
               fate == HF_NCD_PUBLISHED ? &outbox->tally.published : &outbox->tally.dropped);
    }
    pthread_mutex_unlock(&outbox->lock);
}

struct hf_ncd_outbox_tally hf_ncd_outbox_tally(struct hf_ncd_outbox *outbox)
{
    pthread_mutex_lock(&outbox->lock);
    const struct hf_ncd_outbox_tally tally = outbox->tally;
    pthread_mutex_unlock(&outbox->lock);
    return tally;
}
