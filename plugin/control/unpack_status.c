#include "unpack_status.h"

void hf_add_unpack_status(const struct hf_scene *scene, json_t *report)
{
    const struct hf_tally tally = hf_journal_tally(scene->journal, HF_UNPACKED_CONNECTION);

    if (tally.queued == 0 && (scene->config == NULL || scene->config->unpack.count == 0))
        return;
    json_object_set_new(report, "unpack",
                        json_pack("{sI sI sI sI}", "accepted", (json_int_t)tally.accepted,
                                  "delivered", (json_int_t)tally.delivered, "queued",
                                  (json_int_t)tally.queued, "dropped", (json_int_t)tally.dropped));
}
