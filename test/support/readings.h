/* Made-up readings in the JSON of NCD's sensors, about 270 bytes each: 40 sensors of five types
 * report in turn, with values that drift under noise, falling batteries and rising counters. */
#ifndef HOLDFAST_TEST_READINGS_H
#define HOLDFAST_TEST_READINGS_H

#include <stddef.h>
#include <stdint.h>

struct hf_sample_reading {
    char topic[40]; /* sensor_data/ADDR */
    char payload[384];
    size_t size;
};

/* The same seed and number always give the same reading. */
void hf_sample_reading(uint64_t seed, uint64_t number, struct hf_sample_reading *reading);

#endif
