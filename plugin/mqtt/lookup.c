#include "lookup.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "holdfast/thread.h"

#define MAX_THREADS 64

struct hf_lookup {
    atomic_int owners;
    atomic_bool done; /* Once it is set, the next three no longer change. */
    struct addrinfo *list;
    int code;
    int system_error;
    struct hf_bell bell;
    uint16_t port;
    char host[];
};

/* For the whole process, since a thread can outlive everything that knew of it. */
static atomic_int thread_count;

static void resolve(struct hf_lookup *lookup, int flags)
{
    const struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV | flags};
    char port[8];

    snprintf(port, sizeof port, "%u", (unsigned)lookup->port);
    lookup->code = getaddrinfo(lookup->host, port, &hints, &lookup->list);
    lookup->system_error = errno;
}

static void finish(struct hf_lookup *lookup)
{
    atomic_store(&lookup->done, true);
    hf_bell_ring(&lookup->bell);
}

static void *run(void *argument)
{
    struct hf_lookup *lookup = argument;

    resolve(lookup, 0);
    finish(lookup);
    hf_lookup_release(lookup);
    atomic_fetch_sub(&thread_count, 1);
    return NULL;
}

static enum hf_status start_thread(struct hf_lookup *lookup, struct hf_error *err)
{
    pthread_t thread;

    atomic_fetch_add(&lookup->owners, 1);
    enum hf_status status = HF_EBUSY;
    if (atomic_fetch_add(&thread_count, 1) < MAX_THREADS)
        status = hf_thread_start(&thread, "hf-lookup", run, lookup, err);
    else
        hf_error_set(err, "cannot resolve %s: %d lookups are still waiting", lookup->host,
                     MAX_THREADS);
    if (status == HF_OK) {
        pthread_detach(thread);
    } else {
        atomic_fetch_sub(&thread_count, 1);
        atomic_fetch_sub(&lookup->owners, 1);
    }
    return status;
}

enum hf_status hf_lookup_start(const struct hf_address *address, struct hf_lookup **out,
                               struct hf_error *err)
{
    const size_t size = strlen(address->host) + 1;
    struct hf_lookup *lookup = calloc(1, sizeof *lookup + size);

    if (lookup == NULL)
        return hf_fail_memory(err);
    atomic_init(&lookup->owners, 1);
    atomic_init(&lookup->done, false);
    memcpy(lookup->host, address->host, size);
    lookup->port = address->port;

    enum hf_status status = hf_bell_init(&lookup->bell, err);
    if (status == HF_OK) {
        resolve(lookup, AI_NUMERICHOST);
        if (lookup->code == 0)
            finish(lookup);
        else
            status = start_thread(lookup, err);
    }
    if (status == HF_OK)
        *out = lookup;
    else
        hf_lookup_release(lookup);
    return status;
}

bool hf_lookup_is_for(const struct hf_lookup *lookup, const struct hf_address *address)
{
    return lookup->port == address->port && strcmp(lookup->host, address->host) == 0;
}

int hf_lookup_fd(const struct hf_lookup *lookup)
{
    return lookup->bell.fd;
}

enum hf_status hf_lookup_result(const struct hf_lookup *lookup, const struct addrinfo **list,
                                struct hf_error *err)
{
    if (!atomic_load(&lookup->done))
        return HF_EBUSY;
    if (lookup->code != 0)
        return hf_fail(err, HF_ENOTFOUND, "cannot resolve %s: %s", lookup->host,
                       lookup->code == EAI_SYSTEM ? strerror(lookup->system_error)
                                                  : gai_strerror(lookup->code));
    *list = lookup->list;
    return HF_OK;
}

void hf_lookup_release(struct hf_lookup *lookup)
{
    if (lookup == NULL || atomic_fetch_sub(&lookup->owners, 1) > 1)
        return;
    if (lookup->list != NULL)
        freeaddrinfo(lookup->list);
    hf_bell_fini(&lookup->bell);
    free(lookup);
}
