/* An MQTT session with the test as its server and its clock. Bytes are written as hex digits, with
 * any spaces, and 'text' in single quotes. A mismatch fails the test. */
#ifndef HOLDFAST_TEST_DIALOGUE_H
#define HOLDFAST_TEST_DIALOGUE_H

#include "mqtt/session.h"
#include "support/outcomes.h"

/* CONNACKs of MQTT 5, with a new session and with a kept one. */
#define HF_FRESH "20 03 00 00 00"
#define HF_RESUMED "20 03 01 00 00"

struct hf_dialogue {
    struct hf_outcomes outcomes;
    struct hf_mqtt_session session;
    int64_t now_ms;
    struct hf_error subscribed; /* The last answer, as "PATTERN: granted" or "PATTERN: REFUSAL". */
};

/* With its CONNECT in the output. By default the client id is "c", and the keepalive 10 s. */
struct hf_dialogue *hf_dialogue_new(struct hf_mqtt_options options);
/* The same, but answered by this CONNACK. */
struct hf_dialogue *hf_dialogue_up(enum hf_protocol protocol, const char *connack);
void hf_dialogue_free(struct hf_dialogue *dialogue);

/* Cuts the link and begins another, which this CONNACK answers. */
void hf_dialogue_reconnect(struct hf_dialogue *dialogue, const char *connack);

/* Feeds the session a byte at a time, as the reads of one step. */
void hf_dialogue_say(struct hf_dialogue *dialogue, const char *format, ...) HF_PRINTF(2, 3);
/* Both take all of the output, and let it leave the machine. */
void hf_dialogue_expect(struct hf_dialogue *dialogue, const char *format, ...) HF_PRINTF(2, 3);
void hf_dialogue_drain(struct hf_dialogue *dialogue);

/* Moves the clock on, with a tick at each of the session's deadlines and at no other time. */
void hf_dialogue_wait(struct hf_dialogue *dialogue, int64_t duration_ms);

/* Each returns whether there was room. The second publishes "x" on topic "t". */
bool hf_dialogue_send(struct hf_dialogue *dialogue, uint64_t token, struct hf_message message);
bool hf_dialogue_publish(struct hf_dialogue *dialogue, uint64_t token, uint8_t qos);

#endif
