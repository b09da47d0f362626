/* Publishes messages numbered from 0, and records exactly which were acknowledged with success.
 * As a careful device does, it reconnects and resends, in order, all that had no answer. */
#ifndef HOLDFAST_TEST_PUBLISHER_H
#define HOLDFAST_TEST_PUBLISHER_H

#include "holdfast/buffer.h"
#include "support/client.h"

struct hf_publisher;

/* Zeroes give the defaults. Strings are borrowed for the publisher's life. */
struct hf_publisher_options {
    struct hf_client_options client;
    const char *topic; /* By default the reading's own, sensor_data/ADDR. */
    bool qos0;         /* Instead of QoS 1. Written then counts as acknowledged. */
    unsigned window;   /* Unanswered at a time: 20. */
    unsigned rate;     /* Messages a second: as fast as they are answered. */
    /* A payload is a reading (readings.h) with "seq":NUMBER put first, unless one of these is set:
     */
    size_t noise; /* {"seq":NUMBER, and this many bytes that do not compress. */
    bool bare;    /* The reading alone, in which a subscriber finds no number. */
};

struct hf_publisher_tally {
    uint64_t sent;         /* Numbers, however often each went. */
    uint64_t acknowledged; /* With success. */
    uint64_t refused;      /* With a failure code. These are not sent again. */
    uint64_t resent;
    unsigned connections;
    unsigned rejections; /* Attempts to connect that the broker turned down. */
};

/* The broker need not be up. */
struct hf_publisher *hf_publisher_new(struct hf_publisher_options options);
void hf_publisher_free(struct hf_publisher *publisher);

#define HF_ENDLESS (UINT64_MAX / 2)

/* Asks for `count` more, and returns at once. */
void hf_publisher_send(struct hf_publisher *publisher, uint64_t count);
/* Withdraws those that have not been sent yet. */
void hf_publisher_halt(struct hf_publisher *publisher);
/* Waits until all that was asked for is answered. False after HF_PATIENCE_MS with no answer. */
bool hf_publisher_wait(struct hf_publisher *publisher);

struct hf_publisher_tally hf_publisher_tally(struct hf_publisher *publisher);
bool hf_publisher_acknowledged(struct hf_publisher *publisher, uint64_t number);

/* The number that a payload carries, or -1. */
int64_t hf_payload_number(struct hf_bytes payload);

struct hf_publication {
    const char *topic;
    struct hf_bytes payload;
    int qos;
    bool retain;
    const mosquitto_property *properties;
};

#define HF_REJECTED (-1)
#define HF_UNANSWERED (-2)

/* Sends one message of any kind on a connection of its own, once. Returns the acknowledgement's
 * reason code, HF_REJECTED if the broker turned the client down, or HF_UNANSWERED. */
int hf_publish_once(struct hf_client_options client, struct hf_publication publication);
bool hf_is_success(int code);

#endif
