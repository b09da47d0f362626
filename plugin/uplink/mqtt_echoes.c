#include "mqtt_echoes.h"

#include <stdlib.h>

#include "holdfast/table.h"

/* A note lasts for the rest of its generation and all of the next. */
#define GENERATION_MS INT64_C(15000)
/* In a generation. Past it, an echo comes through. */
#define MOST_ECHOES 32768

struct hf_mqtt_echo {
    uint64_t hash;
    unsigned count;
    UT_hash_handle hh;
};

static struct hf_mqtt_echo *find(struct hf_mqtt_echo *table, uint64_t hash)
{
    struct hf_mqtt_echo *echo = NULL;

    HASH_FIND(hh, table, &hash, sizeof hash, echo);
    return echo;
}

static void free_table(struct hf_mqtt_echo **table)
{
    HF_TABLE_FREE(struct hf_mqtt_echo, *table);
}

void hf_mqtt_echoes_clear(struct hf_mqtt_echoes *echoes)
{
    free_table(&echoes->young);
    free_table(&echoes->old);
}

static void age(struct hf_mqtt_echoes *echoes, int64_t now_ms)
{
    if (now_ms - echoes->born_ms >= 2 * GENERATION_MS) {
        hf_mqtt_echoes_clear(echoes);
        echoes->born_ms = now_ms;
    } else if (now_ms - echoes->born_ms >= GENERATION_MS) {
        free_table(&echoes->old);
        echoes->old = echoes->young;
        echoes->young = NULL;
        echoes->born_ms += GENERATION_MS;
    }
}

void hf_mqtt_echoes_expect(struct hf_mqtt_echoes *echoes, const struct hf_message *message,
                           int64_t now_ms)
{
    const uint64_t hash = hf_message_hash(message);

    age(echoes, now_ms);
    struct hf_mqtt_echo *echo = find(echoes->young, hash);
    if (echo != NULL) {
        echo->count++;
        return;
    }
    if (HASH_COUNT(echoes->young) >= MOST_ECHOES || (echo = calloc(1, sizeof *echo)) == NULL)
        return;
    echo->hash = hash;
    echo->count = 1;
    HASH_ADD(hh, echoes->young, hash, sizeof hash, echo);
    if (echo->hh.tbl == NULL)
        free(echo);
}

static bool take(struct hf_mqtt_echo **table, uint64_t hash)
{
    struct hf_mqtt_echo *echo = find(*table, hash);

    if (echo == NULL)
        return false;
    if (--echo->count == 0) {
        /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): the table holds the echo. */
        HASH_DEL(*table, echo);
        free(echo);
    }
    return true;
}

bool hf_mqtt_echoes_cancel(struct hf_mqtt_echoes *echoes, const struct hf_message *message,
                           int64_t now_ms)
{
    age(echoes, now_ms);
    /* Such a server sets the flag only on what it had retained before the subscription. */
    if (message->retain || (echoes->young == NULL && echoes->old == NULL))
        return false;

    /* The young go first, so that a note too many grows old and is dropped. */
    const uint64_t hash = hf_message_hash(message);
    return take(find(echoes->young, hash) != NULL ? &echoes->young : &echoes->old, hash);
}
