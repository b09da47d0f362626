#include "unpacking.h"

#include <stdlib.h>

#include "holdfast/receiver.h"

struct hf_unpacking {
    struct hf_receiver *receiver;
    struct hf_connection *connection;
    struct hf_connection_config config;
    struct hf_surroundings around;
    /* Each connection counts what it has published from 0, which the broker's host does not. */
    struct hf_host host;
    const struct hf_host *broker;
    uint64_t posted;
    uint64_t posted_before;
    struct hf_route *route; /* For the pack at hand. */
};

static bool publish(void *context, const struct hf_message *message, bool routed)
{
    struct hf_unpacking *unpacking = context;
    const bool posted = unpacking->broker->publish(unpacking->broker->context, message, routed);

    unpacking->posted += posted && routed;
    return posted;
}

static uint64_t count_published(void *context)
{
    const struct hf_unpacking *unpacking = context;
    const uint64_t count = unpacking->broker->count_published(unpacking->broker->context);

    return count - HF_MIN(count, unpacking->posted_before);
}

struct hf_unpacking *hf_unpacking_new(const struct hf_surroundings *around,
                                      const struct hf_host *host)
{
    static char name[] = HF_UNPACKED_CONNECTION;
    struct hf_unpacking *unpacking = malloc(sizeof *unpacking);

    if (unpacking == NULL)
        return NULL;
    *unpacking = (struct hf_unpacking){
        .receiver = hf_receiver_new(around->journal, &around->host->log),
        .config = hf_local_config,
        .around = *around,
        .host = {around->host->log, publish, count_published, unpacking},
        .broker = host,
    };
    unpacking->config.name = name;
    unpacking->around.host = &unpacking->host;
    if (unpacking->receiver != NULL)
        return unpacking;
    free(unpacking);
    return NULL;
}

void hf_unpacking_free(struct hf_unpacking *unpacking)
{
    if (unpacking == NULL)
        return;
    hf_connection_free(unpacking->connection);
    hf_receiver_free(unpacking->receiver);
    free(unpacking);
}

enum hf_status hf_unpacking_follow(struct hf_unpacking *unpacking, const struct hf_config *config,
                                   struct hf_error *err)
{
    enum hf_status status = HF_OK;

    if (unpacking->config.replay_rate != config->unpack_rate) {
        hf_connection_free(unpacking->connection);
        unpacking->connection = NULL;
        unpacking->posted_before = unpacking->posted;
        unpacking->config.replay_rate = config->unpack_rate;
    }
    if (config->unpack.count == 0 &&
        hf_journal_tally(unpacking->around.journal, HF_UNPACKED_CONNECTION).queued == 0)
        return HF_OK;
    if (unpacking->connection == NULL)
        status =
            hf_connection_new(&unpacking->config, &unpacking->around, &unpacking->connection, err);
    return status == HF_OK ? hf_connection_start(unpacking->connection, err) : status;
}

static enum hf_status store(const struct hf_parcel *parcel, const struct hf_packed *messages,
                            size_t count, const struct hf_note *note, struct hf_error *err)
{
    const struct hf_unpacked unpacked = {messages, count, parcel->clientid, parcel->username, note};
    const struct hf_unpacking *unpacking = parcel->context;
    const enum hf_status status = hf_route_take_unpacked(unpacking->route, &unpacked, err);

    /* Only now, since a connection that finds nothing queued forgets what it has counted. */
    for (size_t i = 0; status == HF_OK && unpacking->connection != NULL && i < count; i++) {
        if (messages[i].live)
            hf_connection_count_arrival(unpacking->connection);
    }
    return status;
}

enum hf_status hf_unpacking_take(struct hf_unpacking *unpacking, const struct hf_lineup *lineup,
                                 const struct hf_arrival *pack, struct hf_bytes *receipt,
                                 struct hf_error *err)
{
    const struct hf_parcel parcel = {
        .config = lineup->config,
        .clientid = pack->clientid,
        .username = pack->username,
        .topic = pack->message.topic,
        .payload = pack->message.payload,
        .store = store,
        .context = unpacking,
    };

    unpacking->route = lineup->route;
    return hf_receiver_take(unpacking->receiver, &parcel, receipt, err);
}
