#include "target.h"

#include <string.h>

/* As the keys of an object: the configured ones first, and so in their own order. */
static json_t *list_names(const struct hf_scene *scene, bool with_removed)
{
    const struct hf_config *config = scene->config;
    json_t *names = json_object();

    for (size_t i = 0; config != NULL && i < config->connection_count; i++)
        json_object_set_new(names, config->connections[i].name, json_integer((json_int_t)i));
    if (config != NULL && !with_removed)
        return names;
    for (struct hf_queue *queue = NULL;
         (queue = hf_journal_next_queue(scene->journal, queue)) != NULL;) {
        if (json_object_get(names, hf_queue_connection(queue)) == NULL)
            json_object_set_new(names, hf_queue_connection(queue), json_null());
    }
    return names;
}

static enum hf_status fail_unknown(const char *wanted, json_t *names, struct hf_error *err)
{
    const char *separator = "; there are: ";

    hf_error_set(err, "there is no connection \"%.100s\"", wanted);
    for (void *at = json_object_iter(names); at != NULL; at = json_object_iter_next(names, at)) {
        hf_error_set(err, "%s%s%s", err->text, separator, json_object_iter_key(at));
        separator = ", ";
    }
    if (json_object_size(names) == 0)
        hf_error_set(err, "%s, nor any other in the journal; is the broker running?", err->text);
    return HF_EINVAL;
}

enum hf_status hf_target_find(const struct hf_scene *scene, const json_t *request, const char *key,
                              bool may_be_removed, struct hf_target *target, struct hf_error *err)
{
    const char *name = json_string_value(json_object_get(request, key));

    if (name == NULL)
        return hf_fail(err, HF_EINVAL, "the request names no connection");
    json_t *names = list_names(scene, may_be_removed);
    const json_t *index = json_object_get(names, name);
    enum hf_status status = index != NULL ? HF_OK : fail_unknown(name, names, err);

    *target = (struct hf_target){
        .name = name,
        .is_running = json_is_integer(index),
        .index = (size_t)json_integer_value(index),
    };
    json_decref(names);
    if (status == HF_OK)
        status = hf_journal_lanes(scene->journal, name, HF_LANE_COUNT, target->queues, err);
    return status;
}
