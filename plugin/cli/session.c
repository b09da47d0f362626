#include "session.h"

#include <errno.h>
#include <grp.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <unistd.h>

#include "terminal.h"

/* A broker that is starting or stopping holds the journal and has no socket, for a moment. */
#define BUSY_MS 10000
#define BUSY_RETRY_MS 50
/* Whoever wants the journal opens this file first, at every try. */
#define KNOCKER "FORMAT"
/* So that two commands that take turns both get somewhere. */
#define LEAST_TURN_MS 500
/* Where knocks cannot be heard. A starting broker waits for five seconds. */
#define LONGEST_TURN_MS 2000
#define MAKE_WAY_MS 300

/* The porter is a thread that closes the journal when someone else wants it, since the command
 * itself may be waiting on a pipe for any length of time. */
struct hf_session {
    struct hf_journal_options options;
    pthread_t porter;
    bool has_porter;
    struct hf_bell dismissal;
    atomic_bool leaving;
    pthread_mutex_t lock; /* Between the porter's start and `leaving`, guards the journal. */
    struct hf_journal *journal;
};

enum hf_status hf_cli_become_owner(const char *dir, struct hf_error *err)
{
    char path[PATH_MAX];
    struct stat owned;
    struct stat file;

    if (stat(dir, &owned) != 0)
        return hf_fail(err, HF_ENOTFOUND, "no journal in %s: %s; name its folder with -d", dir,
                       strerror(errno));
    /* A volume may be root's, and open to the broker's user. */
    snprintf(path, sizeof path, "%s/" KNOCKER, dir);
    if (owned.st_uid == 0 && lstat(path, &file) == 0)
        owned = file;
    if (owned.st_uid != geteuid() &&
        (setgroups(0, NULL) != 0 || setgid(owned.st_gid) != 0 || setuid(owned.st_uid) != 0))
        return hf_fail(err, HF_EINVAL, "cannot open the journal in %s; run as root or as its owner",
                       dir);
    return HF_OK;
}

static void *mind_door(void *argument)
{
    struct hf_session *session = argument;
    char path[PATH_MAX];
    struct pollfd fds[] = {{session->dismissal.fd, POLLIN, 0}, {-1, POLLIN, 0}};

    snprintf(path, sizeof path, "%s/" KNOCKER, session->options.dir);
    if (poll(fds, 1, LEAST_TURN_MS) <= 0) {
        fds[1].fd = inotify_init1(IN_CLOEXEC);
        poll(fds, 2, inotify_add_watch(fds[1].fd, path, IN_OPEN) >= 0 ? -1 : LONGEST_TURN_MS);
    }
    session->leaving = true;
    pthread_mutex_lock(&session->lock);
    hf_journal_close(session->journal);
    session->journal = NULL;
    pthread_mutex_unlock(&session->lock);
    if (fds[1].fd >= 0)
        close(fds[1].fd);
    poll(fds, 1, MAKE_WAY_MS);
    return NULL;
}

static enum hf_status open_journal(struct hf_session *session, struct hf_error *err)
{
    enum hf_status status = hf_cli_become_owner(session->options.dir, err);

    if (status == HF_OK)
        status = hf_journal_open(&session->options, NULL, &session->journal, err);
    if (status != HF_OK)
        return status;
    session->leaving = false;
    status = hf_thread_start(&session->porter, "hf-porter", mind_door, session, err);
    session->has_porter = status == HF_OK;
    if (status != HF_OK)
        hf_journal_close(session->journal);
    return status;
}

static enum hf_status ask_once(struct hf_session *session, const json_t *request, json_t **result,
                               struct hf_error *err)
{
    enum hf_status status;

    if (session->has_porter && session->leaving) {
        pthread_join(session->porter, NULL);
        session->has_porter = false;
    }
    if (!session->has_porter &&
        ((status = hf_control_ask(session->options.dir, request, result, err)) != HF_ENOTFOUND ||
         (status = open_journal(session, err)) != HF_OK))
        return status;

    pthread_mutex_lock(&session->lock);
    if (session->journal != NULL)
        status = hf_control_run(session->journal, request, result, err);
    else
        status = hf_fail(err, HF_EBUSY, "the journal is in use by another process");
    pthread_mutex_unlock(&session->lock);
    return status;
}

enum hf_status hf_session_ask(struct hf_session *session, json_t *request, json_t **result,
                              struct hf_error *err)
{
    const int64_t deadline_ms = hf_clock_ms() + BUSY_MS;
    json_t *answer = NULL;
    enum hf_status status;

    /* Jansson builds nothing from other text. */
    if (request == NULL)
        return hf_fail(err, HF_EINVAL, "a connection's name must be UTF-8");
    while (
        ((status = ask_once(session, request, &answer, err)) == HF_EBUSY || status == HF_EFULL) &&
        hf_clock_ms() < deadline_ms && !hf_cli_interrupted())
        poll(NULL, 0, BUSY_RETRY_MS);
    json_decref(request);
    if (result != NULL)
        *result = answer;
    else
        json_decref(answer);
    return status;
}

enum hf_status hf_session_open(const char *dir, bool read_only, struct hf_session **out,
                               struct hf_error *err)
{
    struct hf_session *session = malloc(sizeof *session);

    if (session == NULL)
        return hf_fail_memory(err);
    *session = (struct hf_session){
        .options = {.dir = dir, .existing_only = true, .read_only = read_only, .patience_ms = 1000},
        .lock = PTHREAD_MUTEX_INITIALIZER,
    };

    const enum hf_status status = hf_bell_init(&session->dismissal, err);
    if (status == HF_OK)
        *out = session;
    else
        hf_session_close(session);
    return status;
}

void hf_session_close(struct hf_session *session)
{
    if (session == NULL)
        return;
    if (session->has_porter) {
        hf_bell_ring(&session->dismissal);
        pthread_join(session->porter, NULL);
    }
    hf_bell_fini(&session->dismissal);
    free(session);
}

enum hf_status hf_cli_request(const char *dir, json_t *request, json_t **result,
                              struct hf_error *err)
{
    struct hf_session *session = NULL;
    enum hf_status status = hf_session_open(dir, true, &session, err);

    if (status == HF_OK)
        status = hf_session_ask(session, request, result, err);
    else
        json_decref(request);
    hf_session_close(session);
    return status;
}
