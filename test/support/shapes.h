/* Made-up messages of other kinds than readings.h has, on topics under sensor_data/. */
#ifndef HOLDFAST_TEST_SHAPES_H
#define HOLDFAST_TEST_SHAPES_H

#include "support/readings.h"

enum hf_shape {
    HF_SHAPE_METER,   /* Nested JSON: an ISO time, trimmed decimals, signs, a state in words. */
    HF_SHAPE_TRACKER, /* JSON from 500 devices in no order, with keys that come and go. */
    HF_SHAPE_EVENT,   /* JSON with a random UUID and free text. */
    HF_SHAPE_COUNT
};

void hf_sample_shape(enum hf_shape shape, uint64_t number, struct hf_sample_reading *sample);

#endif
