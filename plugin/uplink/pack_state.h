/* The packing uplink's state, shared by its parts:
 *
 *   pack_uplink.c  takes records, and sends hellos and packs
 *   pack_answers.c acts on receipts, and on what the MQTT uplink reports */
#ifndef HOLDFAST_UPLINK_PACK_STATE_H
#define HOLDFAST_UPLINK_PACK_STATE_H

#include "holdfast/series.h"
#include "holdfast/uplink.h"
#include "mqtt_echoes.h"
#include "pack_queue.h"

#define HF_MOST_PACKS 64

/* A pack that has been sent and has no receipt. */
struct hf_pack_flight {
    uint64_t token; /* The MQTT uplink's. */
    struct hf_pack_entry *first;
    size_t count;
    size_t size;
    int64_t sent_ms;
    bool full;
    bool acknowledged; /* By the broker, which settles nothing. */
};

/* The packs that share one history. */
struct hf_pack_stream {
    uint32_t id;
    bool open;     /* The receiver has named its terms. */
    uint64_t sent; /* The number of the latest pack. */
    struct hf_pack_flight flights[HF_MOST_PACKS];
    size_t flight_count;
    size_t flight_bytes;

    uint64_t hello_token; /* 0 unless a hello awaits the broker's acknowledgement. */
    int64_t hello_sent_ms;
    int64_t hello_due_ms;
};

struct hf_pack_uplink {
    struct hf_uplink base;
    const struct hf_connection_config *config;
    const struct hf_log *log;
    struct hf_uplink_events events;
    struct hf_uplink *mqtt;
    struct hf_buffer topic;
    struct hf_series series;
    struct hf_packer *packer;
    struct hf_pack_gauge gauge;
    struct hf_buffer out;
    uint64_t last_token;
    int64_t now_ms;
    struct hf_mqtt_echoes echoes;
    struct hf_uplink_remarks remarks;

    bool up;
    struct hf_pack_stream stream;
    struct hf_buffer patterns;
    struct hf_pack_queue queue;
    int64_t seal_ms; /* When the loose messages must go, full or not. */
    bool urgent;     /* One of them should not wait for the window either. */
    uint64_t withheld;
    int64_t waiting_since_ms; /* For the oldest answer that is owed. */
    struct hf_error ending;   /* Why the link is to be ended, outside the MQTT uplink's events. */
    uint64_t unfit_token;     /* A record that cannot be packed, if unfit says why. */
    struct hf_error unfit;

    /* These outlast a link, and start over with a receipt. */
    unsigned hellos;
    unsigned setbacks;
    unsigned timeouts;
    struct hf_error obstacle;
    struct hf_log_ration obstacle_lines;
};

/* pack_answers.c */
struct hf_uplink_events hf_pack_events(struct hf_pack_uplink *self);
void hf_pack_set_obstacle(struct hf_pack_uplink *self, const struct hf_error *why);
/* Whether a hello has gone and no terms have come; and what to do once it is clear that none will.
 */
bool hf_pack_is_unanswered(const struct hf_pack_uplink *self);
void hf_pack_miss_receipt(struct hf_pack_uplink *self);
/* Has the next hello sent after a wait that grows with each. */
void hf_pack_ask_later(struct hf_pack_uplink *self);
/* The oldest pack has had no receipt, and never will. */
void hf_pack_went_missing(struct hf_pack_uplink *self);
void hf_pack_forget_link(struct hf_pack_uplink *self);

#endif
