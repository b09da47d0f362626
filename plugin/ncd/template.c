#include "template.h"

#include <string.h>

#include "json.h"

bool hf_ncd_expand_topic(struct hf_buffer *out, const char *template,
                         const struct hf_ncd_message *message)
{
    char type[HF_JSON_NUMBER_SIZE];
    char node[HF_JSON_NUMBER_SIZE];
    const char *const variables[][2] = {
        {"${addr}", message->addr},
        {"${sensor_type}", hf_json_format_count(type, message->sensor_type)},
        {"${nodeId}", hf_json_format_count(node, message->node_id)},
    };

    hf_buffer_clear(out);
    for (const char *found; (found = strstr(template, "${")) != NULL;) {
        size_t i = 0;
        while (strncmp(found, variables[i][0], strlen(variables[i][0])) != 0) {
            if (++i == HF_COUNT(variables))
                return false;
        }
        hf_buffer_put(out, template, (size_t)(found - template));
        hf_buffer_put_text(out, variables[i][1]);
        template = found + strlen(variables[i][0]);
    }
    hf_buffer_printf(out, "%s", template);
    return true;
}
