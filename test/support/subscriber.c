#include "support/subscriber.h"

#include <stdlib.h>
#include <string.h>

#include "holdfast/clock.h"
#include "support/setup.h"

struct hf_subscriber {
    struct hf_client client;
    struct hf_subscriber_options options;
    struct hf_arrivals arrivals;
    struct hf_received **messages;
    size_t count;
    size_t capacity;
};

static void on_message(struct mosquitto *handle, void *context,
                       const struct mosquitto_message *message,
                       const mosquitto_property *properties)
{
    struct hf_subscriber *subscriber = ((struct hf_client *)context)->hooks.owner;
    const size_t size = (size_t)message->payloadlen;

    (void)handle;
    hf_arrivals_add(&subscriber->arrivals, (struct hf_bytes){message->payload, size});
    if (subscriber->options.count_only)
        return;

    struct hf_received *received = hf_must_alloc(sizeof *received);
    *received = (struct hf_received){
        .topic = hf_format("%s", message->topic),
        .payload = hf_must_copy(message->payload, size),
        .size = size,
        .qos = message->qos,
        .retain = message->retain,
        .at_ms = hf_clock_ms(),
    };
    if (properties != NULL)
        mosquitto_property_copy_all(&received->properties, properties);
    subscriber->messages = hf_must_grow(subscriber->messages, &subscriber->capacity,
                                        subscriber->count + 1, sizeof(struct hf_received *));
    subscriber->messages[subscriber->count++] = received;
}

static void prepare(void *owner, struct mosquitto *handle)
{
    (void)owner;
    mosquitto_message_v5_callback_set(handle, on_message);
}

struct hf_subscriber *hf_subscriber_new(struct hf_subscriber_options options)
{
    struct hf_subscriber *subscriber = hf_must_alloc(sizeof *subscriber);

    subscriber->options = options;
    hf_client_start_subscribed(&subscriber->client, options.client,
                               (struct hf_client_hooks){prepare, NULL, subscriber},
                               options.pattern);
    return subscriber;
}

void hf_subscriber_free(struct hf_subscriber *subscriber)
{
    hf_client_stop(&subscriber->client);
    for (size_t i = 0; i < subscriber->count; i++) {
        mosquitto_property_free_all(&subscriber->messages[i]->properties);
        free(subscriber->messages[i]->topic);
        free(subscriber->messages[i]->payload);
        free(subscriber->messages[i]);
    }
    hf_arrivals_free(&subscriber->arrivals);
    free(subscriber->messages);
    free(subscriber);
}

struct hf_arrival_tally hf_subscriber_tally(struct hf_subscriber *subscriber)
{
    hf_worker_lock(&subscriber->client.worker);
    const struct hf_arrival_tally tally = subscriber->arrivals.tally;
    hf_worker_unlock(&subscriber->client.worker);
    return tally;
}

uint32_t hf_subscriber_times(struct hf_subscriber *subscriber, uint64_t number)
{
    hf_worker_lock(&subscriber->client.worker);
    const uint32_t times = hf_arrivals_times(&subscriber->arrivals, number);
    hf_worker_unlock(&subscriber->client.worker);
    return times;
}

uint64_t hf_count_missing(struct hf_client *client, const struct hf_arrivals *arrivals,
                          struct hf_publisher *publisher)
{
    const uint64_t sent = hf_publisher_tally(publisher).sent;
    uint64_t missing = 0;

    hf_worker_lock(&client->worker);
    for (uint64_t number = 0; number < sent; number++)
        missing += hf_arrivals_times(arrivals, number) == 0 &&
                   hf_publisher_acknowledged(publisher, number);
    hf_worker_unlock(&client->worker);
    return missing;
}

uint64_t hf_subscriber_missing(struct hf_subscriber *subscriber, struct hf_publisher *publisher)
{
    return hf_count_missing(&subscriber->client, &subscriber->arrivals, publisher);
}

const struct hf_received *hf_subscriber_message(struct hf_subscriber *subscriber, size_t index)
{
    hf_worker_lock(&subscriber->client.worker);
    const struct hf_received *found =
        index < subscriber->count ? subscriber->messages[index] : NULL;
    hf_worker_unlock(&subscriber->client.worker);
    return found;
}

const struct hf_received *hf_subscriber_latest(struct hf_subscriber *subscriber, const char *topic)
{
    const struct hf_received *found = NULL;

    hf_worker_lock(&subscriber->client.worker);
    for (size_t i = subscriber->count; i > 0 && found == NULL; i--) {
        if (strcmp(subscriber->messages[i - 1]->topic, topic) == 0)
            found = subscriber->messages[i - 1];
    }
    hf_worker_unlock(&subscriber->client.worker);
    return found;
}

bool hf_subscriber_sees(struct hf_subscriber *subscriber, const char *topic, const char *payload)
{
    const struct hf_received *latest = hf_subscriber_latest(subscriber, topic);

    return latest != NULL && strcmp(latest->payload, payload) == 0;
}
