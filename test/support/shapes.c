#include "support/shapes.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <time.h>

#include "holdfast/error.h"
#include "holdfast/random.h"

#define FIRST_S 1790000000

static double noisy(uint64_t *random, double level, int64_t noise, double step)
{
    return round(level / step + (double)hf_random_between(random, -noise, noise)) * step;
}

static int print_meter(uint64_t number, uint64_t *random, struct hf_sample_reading *sample)
{
    static const char *const states[] = {"charging", "idle", "discharging"};
    const unsigned meter = (unsigned)(number % 12);
    const time_t when = (time_t)(FIRST_S + number);
    const double power = noisy(random, 900 * sin((double)number / 700 + meter), 150, 0.1);
    const double volts = noisy(random, 230, 25, 0.1);
    const int64_t millis = hf_random_between(random, 0, 999);
    char iso[24];

    strftime(iso, sizeof iso, "%Y-%m-%dT%H:%M:%S", gmtime_r(&when, &(struct tm){0}));
    snprintf(sample->topic, sizeof sample->topic, "sensor_data/meter_%u/SENSOR", meter);
    return snprintf(
        sample->payload, sizeof sample->payload,
        "{\"Time\": \"%s.%03" PRId64 "Z\", \"ENERGY\": {\"Total\": %.8g, \"Power\": %g, "
        "\"Voltage\": %g, \"Current\": %.3g, \"Factor\": %g}, \"State\": \"%s\"}",
        iso, millis, 1000.0 * meter + (double)number / 1000, power, volts, power / volts,
        noisy(random, 0.9, 9, 0.01), states[(power < 100) + (power < -100)]);
}

static int print_tracker(uint64_t number, uint64_t *random, struct hf_sample_reading *sample)
{
    const int64_t device = hf_random_between(random, 0, 499);
    const double turn = (double)device + (double)number / 90000;
    const double lat = noisy(random, 52 + sin(turn), 300, 1e-6);
    const double lon = noisy(random, -1 + cos(turn), 300, 1e-6);
    const int64_t speed = hf_random_between(random, 0, 110);
    const int64_t rssi = hf_random_between(random, -110, -60);

    snprintf(sample->topic, sizeof sample->topic, "sensor_data/8623%011" PRId64, device * 7919);
    return snprintf(
        sample->payload, sizeof sample->payload,
        "{\"tst\":%" PRIu64 ",\"pos\":[%.6f,%.6f],\"speed\":%" PRId64 ",\"rssi\":%" PRId64 "%s%s}",
        FIRST_S + number / 8, lat, lon, speed, rssi, speed < 20 ? ",\"ignition\":false" : "",
        rssi % 7 == 0 ? ",\"alarms\":[\"door\",\"tow\"]" : "");
}

static int print_event(uint64_t number, uint64_t *random, struct hf_sample_reading *sample)
{
    static const char *const texts[] = {"door opened by badge",
                                        "pump 2 stopped: low pressure",
                                        "valve closed",
                                        "operator acknowledged the alarm",
                                        "recipe changed from A to B",
                                        "heartbeat"};
    const uint64_t a = hf_random_next(random);
    const uint64_t b = hf_random_next(random);
    const uint64_t c = hf_random_next(random);

    snprintf(sample->topic, sizeof sample->topic, "sensor_data/line%u/events", (unsigned)(c % 5));
    return snprintf(sample->payload, sizeof sample->payload,
                    "{\"id\":\"%08x-%04x-4%03x-%04x-%012" PRIx64 "\",\"at\":%" PRIu64
                    ",\"level\":\"%s\",\"text\":\"%s\"}",
                    (unsigned)a, (unsigned)(a >> 48), (unsigned)(a >> 32) & 0xfff,
                    ((unsigned)b & 0x3fff) | 0x8000, b >> 16,
                    FIRST_S * UINT64_C(1000) + number * 800 + (c >> 8) % 800,
                    (c >> 24) % 9 == 0 ? "warning" : "info", texts[(c >> 32) % HF_COUNT(texts)]);
}

void hf_sample_shape(enum hf_shape shape, uint64_t number, struct hf_sample_reading *sample)
{
    static int (*const printers[HF_SHAPE_COUNT])(
        uint64_t, uint64_t *, struct hf_sample_reading *) = {print_meter, print_tracker,
                                                             print_event};
    uint64_t random = number;

    random = hf_random_next(&random);
    sample->size = (size_t)printers[shape](number, &random, sample);
}
