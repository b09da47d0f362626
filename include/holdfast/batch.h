/* Records in a row, as they pass between the holdfast command and its handlers.
 *
 * A batch is the member "data" of a request or of a result: a Jansson string that holds raw bytes.
 * The socket carries them behind the line, in which "data" is their number. */
#ifndef HOLDFAST_BATCH_H
#define HOLDFAST_BATCH_H

#include <jansson.h>

#include "holdfast/queue.h"

/* The most that MQTT can carry in one message. */
#define HF_MESSAGE_MAX ((size_t)268435455)
/* Room for such a message, and for the small ones before it. */
#define HF_BATCH_MAX (HF_MESSAGE_MAX + ((size_t)2 << 20))
/* In place of a lane: the one that the connection's priority lines give. */
#define HF_LANE_BY_TOPIC HF_LANE_COUNT

void hf_batch_put(struct hf_buffer *batch, enum hf_lane lane, const struct hf_record *record);
/* False at the end, and for malformed bytes, which set batch->failed. The record borrows. */
bool hf_batch_next(struct hf_scanner *batch, enum hf_lane *lane, struct hf_record *record);

/* Copies batch into object. False when out of memory. */
bool hf_batch_attach(json_t *object, struct hf_bytes batch);
/* Borrowed from object, and empty if it has none. */
struct hf_bytes hf_batch_of(const json_t *object);

#endif
