/* The thread behind a relay, a scripted server or a client. */
#ifndef HOLDFAST_TEST_WORKER_H
#define HOLDFAST_TEST_WORKER_H

#include <poll.h>
#include <stddef.h>

#include "holdfast/thread.h"

/* A thread that polls `bell`, and holds `lock` except while it does. */
struct hf_worker {
    pthread_t thread;
    pthread_mutex_t lock;
    struct hf_bell bell;
    atomic_bool stopping;
};

void hf_worker_start(struct hf_worker *worker, const char *name, void *(*run)(void *),
                     void *argument);
void hf_worker_lock(struct hf_worker *worker);
void hf_worker_unlock(struct hf_worker *worker);
/* Unlocks, and has the thread look at what was changed. */
void hf_worker_wake(struct hf_worker *worker);
/* For the thread: waits unlocked for fds[1..], the bell (which it puts in fds[0]) or the timeout.
 */
void hf_worker_poll(struct hf_worker *worker, struct pollfd *fds, size_t count, int timeout_ms);
void hf_worker_stop(struct hf_worker *worker);

#endif
