/* Starting threads inside someone else's process, waking them, and having them take turns. */
#ifndef HOLDFAST_THREAD_H
#define HOLDFAST_THREAD_H

#include <pthread.h>
#include <stdatomic.h>

#include "holdfast/error.h"

/* Starts a thread with all signals blocked, so that the broker's own thread gets them. name shows
 * in top, cut to 15 bytes. */
enum hf_status hf_thread_start(pthread_t *thread, const char *name, void *(*run)(void *),
                               void *argument, struct hf_error *err);

/* A mutex is not fair: a thread that takes it back to back can keep another out for good. Whoever
 * waits for this one holds `turn`, and so is next. */
struct hf_fair_lock {
    pthread_mutex_t turn;
    pthread_mutex_t held;
};

#define HF_FAIR_LOCK_INIT                                    \
    {                                                        \
        PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER \
    }

void hf_fair_lock(struct hf_fair_lock *lock);
void hf_fair_unlock(struct hf_fair_lock *lock);

/* Wakes a thread that polls fd for POLLIN. Any thread may ring; repeats cost no system call. */
struct hf_bell {
    int fd;
    atomic_bool rung;
};

enum hf_status hf_bell_init(struct hf_bell *bell, struct hf_error *err);
void hf_bell_ring(struct hf_bell *bell);
/* The woken thread calls this before it looks for work. */
void hf_bell_answer(struct hf_bell *bell);
/* Also safe after a failed init. */
void hf_bell_fini(struct hf_bell *bell);

#endif
