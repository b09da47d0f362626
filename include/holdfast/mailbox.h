/* Hands copies of messages from any thread to one other, in order, within a bound. */
#ifndef HOLDFAST_MAILBOX_H
#define HOLDFAST_MAILBOX_H

#include <pthread.h>
#include <stdatomic.h>

#include "holdfast/message.h"

/* One allocation, released with free(). Topic and payload are each followed by a NUL. */
struct hf_letter {
    struct hf_letter *next;
    unsigned tag; /* The sender's to define. */
    struct hf_message message;
    uint8_t bytes[];
};

struct hf_mailbox {
    pthread_mutex_t lock;
    struct hf_letter *first;
    struct hf_letter *last;
    atomic_size_t size;
    size_t limit;
};

void hf_mailbox_init(struct hf_mailbox *mailbox, size_t limit);
void hf_mailbox_fini(struct hf_mailbox *mailbox);

/* False if `limit` bytes are waiting already, or memory ran out. */
bool hf_mailbox_post(struct hf_mailbox *mailbox, unsigned tag, const struct hf_message *message);

/* The oldest letter, now the caller's, or NULL. Takes no lock when there is none. */
struct hf_letter *hf_mailbox_take(struct hf_mailbox *mailbox);

#endif
