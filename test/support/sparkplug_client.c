#include "support/sparkplug_client.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "support/setup.h"
#include "support/sparkplug_wire.h"
#include "support/subscriber.h"

#define TURN_MS 1000

struct hf_scada {
    struct hf_client client; /* First, since the callbacks are given that. */
    struct hf_sp_host *host;
    bool dead;
    bool wants_rebirth;
    unsigned asked_at_nbirths; /* Plus one. */
    int64_t timestamp;
    char state[80]; /* Yet to be published. */
};

static void on_message(struct mosquitto *handle, void *context,
                       const struct mosquitto_message *message)
{
    struct hf_scada *scada = context;

    (void)handle;
    if (scada->dead)
        return;
    const unsigned strays = hf_sp_host_tally(scada->host).strays;
    hf_sp_host_hear(scada->host,
                    &(struct hf_message){.topic = hf_bytes_of(message->topic),
                                         .payload = {message->payload, (size_t)message->payloadlen},
                                         .qos = (uint8_t)message->qos,
                                         .retain = message->retain});

    const struct hf_sp_tally tally = hf_sp_host_tally(scada->host);
    if (tally.strays > strays && scada->asked_at_nbirths != tally.nbirths + 1) {
        scada->asked_at_nbirths = tally.nbirths + 1;
        scada->wants_rebirth = true;
    }
}

static void prepare(void *owner, struct mosquitto *handle)
{
    (void)owner;
    mosquitto_message_callback_set(handle, on_message);
}

static int turn(void *owner, struct mosquitto *handle)
{
    struct hf_scada *scada = owner;
    const struct hf_bytes rebirth = hf_wire_rebirth();

    if (scada->state[0] != '\0')
        mosquitto_publish(handle, NULL, "spBv1.0/STATE/scada", (int)strlen(scada->state),
                          scada->state, 1, true);
    if (scada->wants_rebirth)
        mosquitto_publish(handle, NULL, "spBv1.0/plant/NCMD/gw1", (int)rebirth.size, rebirth.data,
                          0, false);
    scada->state[0] = '\0';
    scada->wants_rebirth = false;
    return TURN_MS;
}

struct hf_scada *hf_scada_new(uint16_t port, bool story)
{
    struct hf_scada *scada = hf_must_alloc(sizeof *scada);

    scada->host = hf_sp_host_new(story);
    hf_client_start_subscribed(&scada->client, (struct hf_client_options){.port = port},
                               (struct hf_client_hooks){prepare, turn, scada}, "spBv1.0/plant/#");
    return scada;
}

void hf_scada_free(struct hf_scada *scada)
{
    hf_client_stop(&scada->client);
    hf_sp_host_free(scada->host);
    free(scada);
}

void hf_scada_announce(struct hf_scada *scada, bool online)
{
    const int64_t now_ms = hf_moment_now().wall_ms;

    hf_worker_lock(&scada->client.worker);
    if (online)
        scada->timestamp = HF_MAX(now_ms, scada->timestamp + 1);
    snprintf(scada->state, sizeof scada->state, "{\"online\":%s,\"timestamp\":%" PRId64 "}",
             online ? "true" : "false", scada->timestamp);
    hf_worker_wake(&scada->client.worker);
}

void hf_scada_play_dead(struct hf_scada *scada, bool dead)
{
    hf_worker_lock(&scada->client.worker);
    scada->dead = dead;
    hf_sp_host_forget(scada->host);
    hf_worker_unlock(&scada->client.worker);
}

void hf_scada_ask_rebirth(struct hf_scada *scada)
{
    hf_worker_lock(&scada->client.worker);
    scada->wants_rebirth = true;
    hf_worker_wake(&scada->client.worker);
}

struct hf_sp_tally hf_scada_tally(struct hf_scada *scada)
{
    hf_worker_lock(&scada->client.worker);
    const struct hf_sp_tally tally = hf_sp_host_tally(scada->host);
    hf_worker_unlock(&scada->client.worker);
    return tally;
}

bool hf_scada_sees(struct hf_scada *scada, const char *device, const char *metric,
                   const char *value)
{
    hf_worker_lock(&scada->client.worker);
    const bool sees = strcmp(hf_sp_host_value(scada->host, device, metric), value) == 0;
    hf_worker_unlock(&scada->client.worker);
    return sees;
}

uint64_t hf_scada_missing(struct hf_scada *scada, struct hf_publisher *publisher)
{
    return hf_count_missing(&scada->client, hf_sp_host_numbers(scada->host), publisher);
}

const char *hf_scada_story(struct hf_scada *scada)
{
    hf_worker_lock(&scada->client.worker);
    const char *story = hf_sp_host_story(scada->host);
    hf_worker_unlock(&scada->client.worker);
    return story;
}
