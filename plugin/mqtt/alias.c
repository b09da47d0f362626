#include "alias.h"

#include <stdlib.h>
#include <string.h>

#include "codec.h"
#include "holdfast/table.h"

/* These two bound the table's memory. */
#define MAX_ALIASES 1024U
#define MAX_TOPIC_SIZE 512U

struct hf_mqtt_alias {
    UT_hash_handle hh;
    uint64_t doubts; /* The table's, when the server was last told. */
    uint16_t number;
    uint8_t topic[];
};

static struct hf_mqtt_alias *add(struct hf_mqtt_aliases *aliases, struct hf_bytes topic)
{
    struct hf_mqtt_alias *alias = calloc(1, sizeof *alias + topic.size);

    if (alias == NULL)
        return NULL;
    alias->number = (uint16_t)(HASH_COUNT(aliases->table) + 1);
    memcpy(alias->topic, topic.data, topic.size);
    HASH_ADD_KEYPTR(hh, aliases->table, alias->topic, (unsigned)topic.size, alias);
    if (alias->hh.tbl != NULL)
        return alias;
    free(alias);
    return NULL;
}

uint16_t hf_mqtt_alias_for(struct hf_mqtt_aliases *aliases, struct hf_bytes topic,
                           uint16_t max_alias, bool *known)
{
    struct hf_mqtt_alias *alias = NULL;

    *known = false;
    if (topic.size <= HF_MQTT_ALIAS_SIZE || topic.size > MAX_TOPIC_SIZE)
        return 0;
    HASH_FIND(hh, aliases->table, topic.data, (unsigned)topic.size, alias);
    if (alias != NULL)
        *known = alias->doubts == aliases->doubts;
    else if (HASH_COUNT(aliases->table) < HF_MIN(max_alias, MAX_ALIASES))
        alias = add(aliases, topic);
    if (alias == NULL)
        return 0;
    alias->doubts = aliases->doubts;
    return alias->number;
}

void hf_mqtt_aliases_clear(struct hf_mqtt_aliases *aliases)
{
    HF_TABLE_FREE(struct hf_mqtt_alias, aliases->table);
}
