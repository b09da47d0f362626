#include "commands.h"

#include <string.h>

enum hf_status hf_command_run(const struct hf_scene *scene, const struct hf_meter *meters,
                              const json_t *request, json_t **result, struct hf_error *err)
{
    const char *command = json_string_value(json_object_get(request, "command"));

    if (command == NULL || strcmp(command, "status") != 0)
        return hf_fail(err, HF_EINVAL, "the plugin does not know this command");
    *result = hf_status_report(scene, meters, false);
    return *result != NULL ? HF_OK : hf_fail_memory(err);
}

enum hf_status hf_control_run(struct hf_journal *journal, const json_t *request, json_t **result,
                              struct hf_error *err)
{
    return hf_command_run(&(struct hf_scene){.journal = journal}, NULL, request, result, err);
}
