/* requeue, purge, move, pause and resume. */
#include "handling.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "sweep.h"
#include "terminal.h"

static int change(const char *dir, struct hf_cli_sweep *sweep, const char *done)
{
    struct hf_session *session = NULL;
    struct hf_error err;
    enum hf_status status = hf_session_open(dir, false, &session, &err);

    hf_cli_catch_interruptions();
    if (status == HF_OK)
        status = hf_cli_sweep(session, sweep, &err);
    hf_session_close(session);

    if (status != HF_OK && sweep->count == 0)
        return hf_cli_complain("%s", err.text);
    if (status != HF_OK)
        return hf_cli_complain("%s; %s %" PRIu64 " so far, and the same command does the rest",
                               err.text, done, sweep->count);
    printf("%s %" PRIu64 " message%s\n", done, sweep->count, hf_plural(sweep->count));
    if (sweep->left > 0)
        return hf_cli_complain("%" PRIu64 " left parked: what a rule could not read leaves only "
                               "once that rule, in a running broker, can read it",
                               sweep->left);
    return EXIT_SUCCESS;
}

int hf_cli_requeue(const struct hf_arguments *arguments)
{
    struct hf_cli_sweep sweep = {
        .command = "requeue",
        .connection = arguments->operands[0],
        .parked = true,
        .doing = "requeuing",
    };

    return change(arguments->dir, &sweep, "requeued");
}

static int ask_for_yes(const char *dir, const char *connection, const char *kind)
{
    json_t *extent = NULL;
    struct hf_error err;

    if (hf_cli_request(dir, json_pack("{ss ss}", "command", "extent", "connection", connection),
                       &extent, &err) != HF_OK)
        return hf_cli_complain("%s", err.text);

    const uint64_t count = (uint64_t)json_integer_value(json_object_get(extent, kind));
    json_decref(extent);
    hf_cli_complain("this would delete %" PRIu64 " %s message%s of %s for good; add --yes to do so",
                    count, kind, hf_plural(count), connection);
    return HF_EXIT_USAGE;
}

int hf_cli_purge(const struct hf_arguments *arguments)
{
    const bool parked = arguments->flags[HF_FLAG_PARKED] != NULL;
    struct hf_cli_sweep sweep = {
        .command = "purge",
        .connection = arguments->operands[0],
        .queued = !parked,
        .parked = parked,
        .doing = "purging",
    };

    if (arguments->flags[HF_FLAG_YES] == NULL)
        return ask_for_yes(arguments->dir, sweep.connection, parked ? "parked" : "queued");
    return change(arguments->dir, &sweep, "purged");
}

int hf_cli_move(const struct hf_arguments *arguments)
{
    struct hf_cli_sweep sweep = {
        .command = "move",
        .connection = arguments->operands[0],
        .to = arguments->operands[1],
        .queued = true,
        .parked = true,
        .doing = "moving",
    };

    if (strcmp(sweep.connection, sweep.to) == 0)
        return hf_cli_complain("move takes two different connections");
    return change(arguments->dir, &sweep, "moved");
}

static int set_paused(const struct hf_arguments *arguments, bool paused)
{
    const char *connection = arguments->operands[0];
    struct hf_session *session = NULL;
    struct hf_error err;
    enum hf_status status = hf_session_open(arguments->dir, false, &session, &err);

    if (status == HF_OK)
        status = hf_session_ask(
            session,
            json_pack("{ss ss sb}", "command", "pause", "connection", connection, "paused", paused),
            NULL, &err);
    hf_session_close(session);
    if (status != HF_OK)
        return hf_cli_complain("%s", err.text);
    printf("%s %s\n", paused ? "paused" : "resumed", connection);
    return EXIT_SUCCESS;
}

int hf_cli_pause(const struct hf_arguments *arguments)
{
    return set_paused(arguments, true);
}

int hf_cli_resume(const struct hf_arguments *arguments)
{
    return set_paused(arguments, false);
}
