#include "holdfast/mailbox.h"

#include <stdlib.h>
#include <string.h>

void hf_mailbox_init(struct hf_mailbox *mailbox, size_t limit)
{
    *mailbox = (struct hf_mailbox){.limit = limit};
    pthread_mutex_init(&mailbox->lock, NULL);
}

void hf_mailbox_fini(struct hf_mailbox *mailbox)
{
    for (struct hf_letter *letter; (letter = hf_mailbox_take(mailbox)) != NULL;)
        free(letter);
    pthread_mutex_destroy(&mailbox->lock);
}

static size_t letter_size(const struct hf_message *message)
{
    return sizeof(struct hf_letter) + hf_message_size(message) + 3;
}

/* Points *bytes at a copy of them in place, and returns what follows its NUL. */
static uint8_t *copy_to(uint8_t *place, struct hf_bytes *bytes)
{
    if (bytes->size > 0)
        memcpy(place, bytes->data, bytes->size);
    place[bytes->size] = '\0';
    bytes->data = place;
    return place + bytes->size + 1;
}

bool hf_mailbox_post(struct hf_mailbox *mailbox, unsigned tag, const struct hf_message *message)
{
    const size_t size = letter_size(message);
    struct hf_letter *letter = mailbox->size < mailbox->limit ? malloc(size) : NULL;

    if (letter == NULL)
        return false;
    letter->next = NULL;
    letter->tag = tag;
    letter->message = *message;
    uint8_t *place = copy_to(letter->bytes, &letter->message.topic);
    place = copy_to(place, &letter->message.payload);
    copy_to(place, &letter->message.properties);

    pthread_mutex_lock(&mailbox->lock);
    *(mailbox->first != NULL ? &mailbox->last->next : &mailbox->first) = letter;
    mailbox->last = letter;
    mailbox->size += size;
    pthread_mutex_unlock(&mailbox->lock);
    return true;
}

struct hf_letter *hf_mailbox_take(struct hf_mailbox *mailbox)
{
    if (mailbox->size == 0)
        return NULL;
    pthread_mutex_lock(&mailbox->lock);
    struct hf_letter *letter = mailbox->first;
    mailbox->first = letter->next;
    mailbox->size -= letter_size(&letter->message);
    pthread_mutex_unlock(&mailbox->lock);
    return letter;
}
