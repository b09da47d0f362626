#include "support/worker.h"

#include <stdbool.h>

#include "support/setup.h"

void hf_worker_start(struct hf_worker *worker, const char *name, void *(*run)(void *),
                     void *argument)
{
    struct hf_error err;

    pthread_mutex_init(&worker->lock, NULL);
    atomic_init(&worker->stopping, false);
    if (hf_bell_init(&worker->bell, &err) != HF_OK ||
        hf_thread_start(&worker->thread, name, run, argument, &err) != HF_OK)
        hf_die("%s", err.text);
}

void hf_worker_lock(struct hf_worker *worker)
{
    pthread_mutex_lock(&worker->lock);
}

void hf_worker_unlock(struct hf_worker *worker)
{
    pthread_mutex_unlock(&worker->lock);
}

void hf_worker_wake(struct hf_worker *worker)
{
    hf_worker_unlock(worker);
    hf_bell_ring(&worker->bell);
}

void hf_worker_poll(struct hf_worker *worker, struct pollfd *fds, size_t count, int timeout_ms)
{
    fds[0] = (struct pollfd){.fd = worker->bell.fd, .events = POLLIN};
    hf_worker_unlock(worker);
    poll(fds, count, timeout_ms);
    if (fds[0].revents != 0)
        hf_bell_answer(&worker->bell);
    hf_worker_lock(worker);
}

void hf_worker_stop(struct hf_worker *worker)
{
    worker->stopping = true;
    hf_bell_ring(&worker->bell);
    pthread_join(worker->thread, NULL);
    hf_bell_fini(&worker->bell);
    pthread_mutex_destroy(&worker->lock);
}
