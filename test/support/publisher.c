#include "support/publisher.h"

#include <inttypes.h>
#include <mqtt_protocol.h>
#include <stdlib.h>
#include <string.h>

#include "holdfast/random.h"
#include "support/readings.h"
#include "support/setup.h"
#include "support/wait.h"

#define NUMBER_PREFIX "{\"seq\":"
#define DEFAULT_WINDOW 20
#define READINGS_SEED 1
#define IDLE_MS 1000

enum answer {
    ANSWER_NONE,
    ANSWER_SUCCESS,
    ANSWER_FAILURE
};

struct hf_publisher {
    struct hf_client client;
    struct hf_publisher_options options;
    struct hf_publisher_tally tally;
    uint64_t wanted;
    uint64_t next;   /* The next number to consider on this connection. */
    uint64_t oldest; /* All below it are answered. */
    unsigned inflight;
    int64_t paced_since_ms;
    uint64_t paced_from;
    uint8_t *answers; /* An enum answer for each number. */
    size_t answers_capacity;
    struct hf_buffer payload;
    uint64_t number_of_mid[UINT16_MAX + 1];
};

int64_t hf_payload_number(struct hf_bytes payload)
{
    const size_t start = strlen(NUMBER_PREFIX);
    int64_t number = 0;

    if (payload.size <= start || memcmp(payload.data, NUMBER_PREFIX, start) != 0)
        return -1;
    for (size_t i = start; i < payload.size && payload.data[i] != ','; i++)
        number = number * 10 + (payload.data[i] - '0');
    return number;
}

bool hf_is_success(int code)
{
    return code >= 0 && code < MQTT_RC_UNSPECIFIED;
}

static void record(struct hf_publisher *publisher, uint64_t number, bool success)
{
    publisher->answers[number] = success ? ANSWER_SUCCESS : ANSWER_FAILURE;
    publisher->tally.acknowledged += success;
    publisher->tally.refused += !success;
    publisher->inflight--;
    while (publisher->oldest < publisher->tally.sent &&
           publisher->answers[publisher->oldest] != ANSWER_NONE)
        publisher->oldest++;
}

static void on_answer(struct mosquitto *handle, void *context, int mid, int code,
                      const mosquitto_property *properties)
{
    struct hf_publisher *publisher = ((struct hf_client *)context)->hooks.owner;

    (void)handle;
    (void)properties;
    record(publisher, publisher->number_of_mid[mid], hf_is_success(code));
}

static void prepare(void *owner, struct mosquitto *handle)
{
    struct hf_publisher *publisher = owner;

    publisher->next = publisher->oldest;
    publisher->inflight = 0;
    /* Leaves writing to the client's loop, so that no answer comes before its mid is noted. */
    mosquitto_threaded_set(handle, true);
    mosquitto_publish_v5_callback_set(handle, on_answer);
}

static void publish(struct hf_publisher *publisher, struct mosquitto *handle, uint64_t number)
{
    const struct hf_publisher_options *options = &publisher->options;
    struct hf_buffer *payload = &publisher->payload;
    struct hf_sample_reading reading;
    uint64_t state = number;
    int mid = 0;

    hf_sample_reading(READINGS_SEED, number, &reading);
    hf_buffer_clear(payload);
    if (options->bare)
        hf_buffer_put(payload, "{", 1);
    else
        hf_buffer_printf(payload, NUMBER_PREFIX "%" PRIu64 ",", number);
    if (options->noise == 0)
        hf_buffer_put(payload, reading.payload + 1, reading.size - 1);
    for (size_t done = 0; done < options->noise; done += 8)
        hf_buffer_put_uint(payload, hf_random_next(&state), HF_MIN(options->noise - done, 8));

    const int result =
        mosquitto_publish(handle, &mid, options->topic != NULL ? options->topic : reading.topic,
                          (int)payload->size, payload->data, options->qos0 ? 0 : 1, false);
    if (result != MOSQ_ERR_SUCCESS && result != MOSQ_ERR_NO_CONN)
        hf_die("cannot publish: %s", mosquitto_strerror(result));
    publisher->number_of_mid[mid] = number;
    publisher->inflight++;
}

static int64_t ms_until_due(const struct hf_publisher *publisher)
{
    const uint64_t done = publisher->tally.sent - publisher->paced_from;

    if (publisher->options.rate == 0)
        return 0;
    return publisher->paced_since_ms + (int64_t)(done * 1000 / publisher->options.rate) -
           hf_clock_ms();
}

static int turn(void *owner, struct mosquitto *handle)
{
    struct hf_publisher *publisher = owner;

    while (publisher->next < publisher->wanted && publisher->inflight < publisher->options.window) {
        if (publisher->next == publisher->tally.sent) {
            const int64_t wait_ms = ms_until_due(publisher);

            if (wait_ms > 0)
                return (int)wait_ms;
            publisher->answers = hf_must_grow(publisher->answers, &publisher->answers_capacity,
                                              (size_t)++publisher->tally.sent, 1);
            publish(publisher, handle, publisher->next);
        } else if (publisher->answers[publisher->next] == ANSWER_NONE) {
            publisher->tally.resent++;
            publish(publisher, handle, publisher->next);
        }
        publisher->next++;
    }
    return IDLE_MS;
}

struct hf_publisher *hf_publisher_new(struct hf_publisher_options options)
{
    struct hf_publisher *publisher = hf_must_alloc(sizeof *publisher);

    publisher->options = options;
    if (options.window == 0)
        publisher->options.window = DEFAULT_WINDOW;
    hf_client_start(&publisher->client, options.client,
                    (struct hf_client_hooks){prepare, turn, publisher});
    return publisher;
}

void hf_publisher_free(struct hf_publisher *publisher)
{
    hf_client_stop(&publisher->client);
    hf_buffer_free(&publisher->payload);
    free(publisher->answers);
    free(publisher);
}

void hf_publisher_send(struct hf_publisher *publisher, uint64_t count)
{
    hf_worker_lock(&publisher->client.worker);
    publisher->wanted += count;
    publisher->paced_since_ms = hf_clock_ms();
    publisher->paced_from = publisher->tally.sent;
    hf_worker_wake(&publisher->client.worker);
}

void hf_publisher_halt(struct hf_publisher *publisher)
{
    hf_worker_lock(&publisher->client.worker);
    publisher->wanted = publisher->tally.sent;
    hf_worker_unlock(&publisher->client.worker);
}

static uint64_t unanswered(struct hf_publisher *publisher)
{
    hf_worker_lock(&publisher->client.worker);
    const uint64_t count = publisher->wanted - publisher->oldest;
    hf_worker_unlock(&publisher->client.worker);
    return count;
}

bool hf_publisher_wait(struct hf_publisher *publisher)
{
    for (uint64_t left = unanswered(publisher); left > 0; left = unanswered(publisher)) {
        HF_WAIT_UNTIL(progressed, HF_PATIENCE_MS, unanswered(publisher) < left);
        if (!progressed)
            return false;
    }
    return true;
}

struct hf_publisher_tally hf_publisher_tally(struct hf_publisher *publisher)
{
    hf_worker_lock(&publisher->client.worker);
    struct hf_publisher_tally tally = publisher->tally;
    tally.connections = publisher->client.connections;
    tally.rejections = publisher->client.rejections;
    hf_worker_unlock(&publisher->client.worker);
    return tally;
}

bool hf_publisher_acknowledged(struct hf_publisher *publisher, uint64_t number)
{
    hf_worker_lock(&publisher->client.worker);
    const bool acknowledged =
        number < publisher->tally.sent && publisher->answers[number] == ANSWER_SUCCESS;
    hf_worker_unlock(&publisher->client.worker);
    return acknowledged;
}
