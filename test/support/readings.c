#include "support/readings.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "holdfast/error.h"
#include "holdfast/random.h"

#define SENSORS 40
#define FIRST_RECEIVED_MS INT64_C(1767225600000)
#define SPACING_MS 1500

struct channel {
    const char *name;
    double level;
    double swing;
    double noise;
    int decimals;
};

static const struct sensor_type {
    unsigned number;
    const char *name;
    struct channel channels[3];
} types[] = {
    {1, "Temperature/Humidity", {{"humidity", 48, 14, 0.4, 2}, {"temperature", 22, 6, 0.1, 2}}},
    {13, "Current Monitor", {{"amps", 14, 8, 0.2, 3}}},
    {3, "ADC", {{"input_1", 520, 300, 4, 0}, {"input_2", 610, 150, 4, 0}}},
    {23, "2-Channel Thermocouple", {{"channel_1", 180, 40, 1, 2}, {"channel_2", 75, 12, 0.5, 2}}},
    {28,
     "3-Phase Current Sensor",
     {{"channel_1", 9000, 4000, 90, 0},
      {"channel_2", 9000, 4000, 90, 0},
      {"channel_3", 9000, 4000, 90, 0}}},
};

/* From -1 to 1. */
static double spread(uint64_t *state)
{
    return (double)hf_random_between(state, -10000, 10000) / 10000;
}

/* `fixed` yields what belongs to the sensor, and `noise` what belongs to this reading. */
static void print_values(char *out, size_t size, const struct sensor_type *type, uint64_t round,
                         uint64_t *fixed, uint64_t *noise)
{
    size_t used = 0;

    for (size_t i = 0; i < HF_COUNT(type->channels) && type->channels[i].name != NULL; i++) {
        const struct channel *channel = &type->channels[i];
        const double level = channel->level * (1 + spread(fixed) / 4);
        const double phase = M_PI * spread(fixed);
        const double pace = 0.01 + 0.005 * spread(fixed);
        const double value = level + channel->swing * sin(phase + pace * (double)round) +
                             channel->noise * spread(noise);

        used += (size_t)snprintf(out + used, size - used, "%s\"%s\":%.*f", i > 0 ? "," : "",
                                 channel->name, channel->decimals, value);
    }
}

void hf_sample_reading(uint64_t seed, uint64_t number, struct hf_sample_reading *reading)
{
    const uint64_t sensor = number % SENSORS;
    const uint64_t round = number / SENSORS;
    const struct sensor_type *type = &types[sensor % HF_COUNT(types)];
    uint64_t fixed = hf_random_next(&seed) + sensor;
    uint64_t noise = hf_random_next(&seed) + number;
    const uint64_t identity = hf_random_next(&fixed);
    const unsigned counter = (unsigned)((hf_random_next(&fixed) + round) % 256);
    /* The battery is measured in steps of 3.22 mV, and the last step flickers. */
    const int64_t charge = hf_random_between(&fixed, 960, 1022) - (int64_t)(round / 5000 % 150);
    const double volts = 0.00322 * (double)(charge + hf_random_between(&noise, 0, 1));
    const int64_t received =
        FIRST_RECEIVED_MS + (int64_t)number * SPACING_MS + hf_random_between(&noise, 0, 999);
    char address[24];
    char values[96] = "";

    snprintf(address, sizeof address, "00:13:a2:00:42:%02x:%02x:%02x", (uint8_t)identity,
             (uint8_t)(identity >> 8), (uint8_t)(identity >> 16));
    print_values(values, sizeof values, type, round, &fixed, &noise);
    snprintf(reading->topic, sizeof reading->topic, "sensor_data/%s", address);
    reading->size = (size_t)snprintf(
        reading->payload, sizeof reading->payload,
        "{\"nodeId\":%" PRIu64 ",\"firmware\":%u,\"battery\":\"%.2f\",\"battery_percent\":\"%.2f\","
        "\"counter\":%u,\"sensor_type\":%u,\"sensor_data\":{%s},\"sensor_name\":\"%s\","
        "\"type\":\"sensor_data\",\"addr\":\"%s\",\"received\":%" PRId64 "}",
        sensor, 2 + (unsigned)(identity >> 24) % 8, volts, (volts - 2.4) * 111.45, counter,
        type->number, values, type->name, address, received);
}
