#include "commands.h"

#include <string.h>

#include "backlog.h"
#include "target.h"

/* {"connection", "paused"} */
static enum hf_status set_paused(const struct hf_scene *scene, const json_t *request,
                                 json_t **result, struct hf_error *err)
{
    const bool paused = json_is_true(json_object_get(request, "paused"));
    struct hf_target target;
    const enum hf_status status = hf_target_find(scene, request, "connection", false, &target, err);

    if (status != HF_OK)
        return status;
    if (!hf_journal_set_note(scene->journal, HF_PAUSE_NOTE, target.name,
                             hf_bytes_of(paused ? "1" : "")))
        return hf_fail_memory(err);
    if (target.is_running)
        scene->pause(scene->context, target.index, paused);
    *result = json_true();
    return HF_OK;
}

static const struct {
    const char *name;
    hf_handler *run;
} handlers[] = {
    {"parked", hf_backlog_parked}, {"extent", hf_backlog_extent}, {"append", hf_backlog_append},
    {"read", hf_backlog_read},     {"purge", hf_backlog_purge},   {"requeue", hf_backlog_requeue},
    {"move", hf_backlog_move},     {"pause", set_paused},
};

enum hf_status hf_command_run(const struct hf_scene *scene, const struct hf_meter *meters,
                              const json_t *request, json_t **result, struct hf_error *err)
{
    const char *command = json_string_value(json_object_get(request, "command"));

    if (command == NULL)
        return hf_fail(err, HF_EINVAL, "the request names no command");
    if (strcmp(command, "status") == 0) {
        *result = hf_status_report(scene, meters, false);
        return *result != NULL ? HF_OK : hf_fail_memory(err);
    }
    for (size_t i = 0; i < HF_COUNT(handlers); i++) {
        if (strcmp(command, handlers[i].name) == 0)
            return handlers[i].run(scene, request, result, err);
    }
    return hf_fail(err, HF_EINVAL, "the plugin does not know this command");
}

enum hf_status hf_control_run(struct hf_journal *journal, const json_t *request, json_t **result,
                              struct hf_error *err)
{
    return hf_command_run(&(struct hf_scene){.journal = journal}, NULL, request, result, err);
}
