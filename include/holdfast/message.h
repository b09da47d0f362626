/* A message as MQTT has it, and as the journal keeps it. Both borrow all their bytes. */
#ifndef HOLDFAST_MESSAGE_H
#define HOLDFAST_MESSAGE_H

#include <inttypes.h>

#include "holdfast/buffer.h"
#include "holdfast/clock.h"

struct hf_message {
    struct hf_bytes topic; /* Not NUL-terminated. */
    struct hf_bytes payload;
    /* The MQTT 5 properties that travel end to end, in wire form without the leading length. */
    struct hf_bytes properties;
    uint8_t qos; /* As published. */
    bool retain;
};

/* A message as it reaches the gateway. Either name is NULL where there is none. */
struct hf_arrival {
    struct hf_message message;
    const char *clientid;
    const char *username;
    struct hf_moment time;
};

/* Unique for good: a bare counter could be issued twice after a power cut. */
struct hf_message_id {
    uint64_t origin; /* Random for each start. */
    uint64_t serial;
};

/* For printf: an id as users see it, in stamps and exports. */
#define HF_ID_FORMAT "%016" PRIx64 "-%" PRIu64
#define HF_ID_ARG(id) (id).origin, (id).serial

struct hf_record {
    struct hf_message message; /* Its topic is the one to use upstream. */
    struct hf_message_id id;
    struct hf_moment accepted;
    uint8_t send_qos;       /* 1 or 2, from the topic line; 0 only for what is never stored. */
    struct hf_bytes reason; /* Why it was parked; otherwise empty. */
    /* Not stored. The forwarder tells an uplink that it is backlog, and not live. */
    bool historical;
};

static inline size_t hf_message_size(const struct hf_message *message)
{
    return message->topic.size + message->payload.size + message->properties.size;
}

/* Of topic and payload, by which a message is known when a broker sends it back. */
static inline uint64_t hf_message_hash(const struct hf_message *message)
{
    return hf_bytes_hash(message->payload, hf_bytes_hash(message->topic, 0));
}

#endif
