#include "packing.h"

#include "holdfast/topic.h"
#include "http.h"
#include "topics.h"

enum hf_status hf_parse_unpack(struct hf_setting *setting, struct hf_error *err)
{
    char *pattern = NULL;
    const enum hf_status status = hf_take_pattern(setting, &pattern, err);

    if (status != HF_OK)
        return status;
    if (pattern[0] == '$')
        return hf_fail(err, HF_EINVAL, "no topic that starts with $ is ever unpacked");
    return hf_texts_add(setting->arena, setting->field, hf_bytes_of(pattern)) ? HF_OK
                                                                              : hf_fail_memory(err);
}

enum hf_status hf_check_packing(const struct hf_connection_config *connection, struct hf_error *err)
{
    const char *fault = hf_topic_name_fault(hf_bytes_of(connection->clientid));

    if (connection->pack && connection->format != HF_FORMAT_MQTT)
        return hf_fail(err, HF_EINVAL, "pack cannot be used together with format");
    if (connection->pack && fault != NULL)
        return hf_fail(err, HF_EINVAL, "pack needs a client id that can be part of a topic, and %s",
                       fault);
    return HF_OK;
}
