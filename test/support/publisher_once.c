/* One message of any kind, on a connection of its own. */
#include "support/publisher.h"
#include "support/wait.h"

#define IDLE_MS 1000

struct once {
    struct hf_client client;
    struct hf_publication publication;
    bool sent;
    bool over;
    int result;
};

static void once_answered(struct mosquitto *handle, void *context, int mid, int code,
                          const mosquitto_property *properties)
{
    struct once *once = ((struct hf_client *)context)->hooks.owner;

    (void)handle;
    (void)mid;
    (void)properties;
    once->result = code;
    once->over = true;
}

static void once_prepare(void *owner, struct mosquitto *handle)
{
    struct once *once = owner;

    if (once->client.rejections > 0)
        once->result = HF_REJECTED;
    once->over = once->sent || once->client.rejections > 0;
    mosquitto_publish_v5_callback_set(handle, once_answered);
}

static int once_turn(void *owner, struct mosquitto *handle)
{
    struct once *once = owner;
    const struct hf_publication *message = &once->publication;

    if (!once->sent)
        mosquitto_publish_v5(handle, NULL, message->topic, (int)message->payload.size,
                             message->payload.data, message->qos, message->retain,
                             message->properties);
    once->sent = true;
    return IDLE_MS;
}

static bool once_is_over(struct once *once)
{
    hf_worker_lock(&once->client.worker);
    const bool over = once->over;
    hf_worker_unlock(&once->client.worker);
    return over;
}

int hf_publish_once(struct hf_client_options client, struct hf_publication publication)
{
    struct once once = {.publication = publication, .result = HF_UNANSWERED};

    hf_client_start(&once.client, client, (struct hf_client_hooks){once_prepare, once_turn, &once});
    HF_WAIT_UNTIL(over, HF_PATIENCE_MS, once_is_over(&once));
    hf_client_stop(&once.client);
    return once.result;
}
