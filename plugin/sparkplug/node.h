/* An edge node's state, shared by its parts:
 *
 *   devices.c  knows the devices and their metrics
 *   reports.c  turns records into values of those
 *   waiting.c  holds values until their DDATA is written
 *   session.c  says which message is next, and writes it
 *   stored.c   turns devices into bytes for the journal, and back */
#ifndef HOLDFAST_SPARKPLUG_NODE_H
#define HOLDFAST_SPARKPLUG_NODE_H

#include "holdfast/sparkplug.h"
#include "holdfast/topic.h"
#include "reports.h"

enum hf_sp_phase {
    HF_SP_OFF,
    HF_SP_NODE_BIRTH,
    HF_SP_DEVICE_BIRTHS,
    HF_SP_DATA
};

struct hf_sp_node {
    struct hf_sp_devices devices;
    enum hf_sp_phase phase;
    struct hf_sp_opening opening;
    uint8_t seq;
    size_t next_slot; /* Of the round of births, and later of deaths; SIZE_MAX between rounds. */
    int64_t deaths_ms;
    bool caught_up;
    bool all_read;
    bool lone_birth; /* The latest packet is a DBIRTH that nothing may follow until it is read. */
    size_t slot;     /* Of the latest packet's device. */

    /* The devices whose values wait. The first are to be written now. */
    struct hf_sp_device *ready;
    struct hf_sp_device *held;
    size_t waiting_bytes;
    int64_t held_ms;

    struct hf_buffer topic;
    struct hf_buffer payload;
    struct hf_buffer tokens;
};

/* What is left of the server's limit for the metrics of one of the device's messages. */
size_t hf_sp_room(const struct hf_sp_node *node, const struct hf_sp_device *device);
int64_t hf_sp_time_ms(const struct hf_sp_node *node, const struct hf_sp_reading *reading);

/* Lets held values go once they have waited long enough. */
void hf_sp_tend_waiting(struct hf_sp_node *node);
/* Has each newest value that the host does not hold wait as a live one. */
void hf_sp_refresh(struct hf_sp_node *node, struct hf_sp_device *device);
/* Moves one message's worth of a ready device's values to the node's payload and tokens. */
void hf_sp_write_waiting(struct hf_sp_node *node, struct hf_sp_device *device);
/* Has a record that is written only in part start over. Its token goes with its last value, and new
 * births may mean that the host could not use the earlier ones. */
void hf_sp_rewind_waiting(struct hf_sp_node *node);
void hf_sp_drop_waiting(struct hf_sp_node *node);

#endif
