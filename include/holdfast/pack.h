/* Packs: many messages in one PUBLISH, and the receipts that answer them. docs/packing.md draws the
 * format. Nothing here does I/O.
 *
 * Threads: each object belongs to one thread. */
#ifndef HOLDFAST_PACK_H
#define HOLDFAST_PACK_H

#include "holdfast/queue.h"

#define HF_PACK_FORMAT 1
#define HF_PACK_TOPIC "holdfast/pack/" /* Followed by the sender's client id. */
/* Mosquitto lets no client publish under $SYS, and a subscription to # does not reach there. */
#define HF_RECEIPT_TOPIC "$SYS/holdfast/receipt"

#define HF_PACK_MOST_MESSAGES 2048
#define HF_PACK_MOST_BYTES ((size_t)8 << 20) /* The sum of hf_message_size(). */
#define HF_PACK_MOST_HISTORY ((size_t)256 << 10)

enum hf_pack_kind {
    HF_PACK_HELLO,    /* Opens a stream, or asks again for its terms. */
    HF_PACK_MESSAGES, /* The body is what hf_packer_write() made. */
    HF_RECEIPT_TERMS, /* The body is the history's size as a varint, and then the patterns. */
    HF_RECEIPT_TAKEN,
    HF_RECEIPT_AGAIN,   /* The pack is not the next of a stream that the receiver knows. */
    HF_RECEIPT_REFUSED, /* The body says why, in words. */
};

/* What every pack and receipt starts with. A receipt repeats the stream and number it answers. */
struct hf_pack_head {
    uint8_t format;
    uint8_t kind;
    uint32_t stream;
    uint64_t number;
};

void hf_pack_put_head(struct hf_buffer *out, enum hf_pack_kind kind, uint32_t stream,
                      uint64_t number);
struct hf_pack_head hf_pack_scan_head(struct hf_scanner *in);

bool hf_is_pack_topic(struct hf_bytes topic);

/* Whether a pack may hold a message on topic. Each of the patterns is followed by a NUL. */
bool hf_pack_allows(struct hf_bytes patterns, struct hf_bytes topic);

/* A series and a position in it name one message for good. Series 0 names none: such a message is
 * never taken for a resend. */
struct hf_packed {
    struct hf_message message;
    uint64_t series;
    uint64_t position;
    enum hf_lane lane; /* Where it waits for the receiver's subscribers; below HF_SENT_LANES. */
    bool live;         /* It is no part of a backlog, and so comes on top of unpack_rate. */
};

/* The latest messages of a stream, which the next pack may refer to. It is the same at both ends.
 * All zeroes is one that keeps nothing; set `limit` before the first pack. */
struct hf_pack_history {
    uint8_t *data;
    size_t size;
    size_t limit;
};

void hf_pack_history_free(struct hf_pack_history *history);

struct hf_packer;

/* NULL when out of memory. */
struct hf_packer *hf_packer_new(void);
/* Accepts NULL. */
void hf_packer_free(struct hf_packer *packer);
/* Begins a stream, with nothing to refer to. */
void hf_packer_restart(struct hf_packer *packer, size_t history_limit);
/* Appends a pack's body to out. The messages, one or more, are within the limits above and have
 * valid topics. The stream does not move on until hf_packer_commit(), so a body that has turned out
 * too large can be written again with fewer. Both return false when out of memory. */
bool hf_packer_write(struct hf_packer *packer, const struct hf_packed *messages, size_t count,
                     struct hf_buffer *out);
bool hf_packer_commit(struct hf_packer *packer);

/* What unpacking takes, in bytes: those of the frame once it is decompressed, and for each message
 * its text, or its model if that is longer, and HF_PACK_MESSAGE_WORK. */
struct hf_pack_work {
    uint64_t most;
    uint64_t done; /* After a failure too. */
};

#define HF_PACK_MESSAGE_WORK 64

/* One unpacker serves any number of streams. */
struct hf_unpacker;

/* NULL when out of memory. */
struct hf_unpacker *hf_unpacker_new(void);
/* Accepts NULL. */
void hf_unpacker_free(struct hf_unpacker *unpacker);
/* Reads a body from anyone, in bounded time and memory, and moves history on. The messages have
 * valid topics and properties, and last until the next call. A failure leaves history as it was.
 *
 * Errors: HF_EBUSY (it would take more than work->most), HF_EFORMAT, HF_ENOMEM. */
enum hf_status hf_unpacker_read(struct hf_unpacker *unpacker, struct hf_pack_history *history,
                                struct hf_bytes body, struct hf_pack_work *work,
                                const struct hf_packed **messages, size_t *count,
                                struct hf_error *err);

#endif
