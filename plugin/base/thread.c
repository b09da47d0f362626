#include "holdfast/thread.h"

#include <errno.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

/* musl's default of 128 KiB is too little for RocksDB and OpenSSL. */
#define STACK_SIZE ((size_t)1 << 20)

enum hf_status hf_thread_start(pthread_t *thread, const char *name, void *(*run)(void *),
                               void *argument, struct hf_error *err)
{
    pthread_attr_t attributes;
    sigset_t all;
    sigset_t before;
    char short_name[16];

    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    const int cause = pthread_create(thread, &attributes, run, argument);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
    if (cause != 0)
        return hf_fail(err, HF_ENOMEM, "cannot start thread %s: %s", name, strerror(cause));

    snprintf(short_name, sizeof short_name, "%s", name);
    pthread_setname_np(*thread, short_name);
    return HF_OK;
}

void hf_fair_lock(struct hf_fair_lock *lock)
{
    pthread_mutex_lock(&lock->turn);
    pthread_mutex_lock(&lock->held);
    pthread_mutex_unlock(&lock->turn);
}

void hf_fair_unlock(struct hf_fair_lock *lock)
{
    pthread_mutex_unlock(&lock->held);
}

enum hf_status hf_bell_init(struct hf_bell *bell, struct hf_error *err)
{
    atomic_init(&bell->rung, false);
    bell->fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (bell->fd < 0)
        return hf_fail(err, HF_EIO, "cannot make an eventfd: %s", strerror(errno));
    return HF_OK;
}

void hf_bell_ring(struct hf_bell *bell)
{
    if (!atomic_exchange(&bell->rung, true))
        eventfd_write(bell->fd, 1);
}

void hf_bell_answer(struct hf_bell *bell)
{
    eventfd_t rings;

    /* In this order, a ring between the two lines is covered by the look that follows. */
    eventfd_read(bell->fd, &rings);
    atomic_store(&bell->rung, false);
}

void hf_bell_fini(struct hf_bell *bell)
{
    if (bell->fd >= 0)
        close(bell->fd);
    bell->fd = -1;
}
