/* The Sparkplug uplink's state, shared by its parts:
 *
 *   sparkplug_uplink.c  is the uplink: it joins the node, the journal and an MQTT uplink
 *   sparkplug_link.c    runs one link: its will, its host, and its messages
 *   sparkplug_echo.c    gives their verdicts, by what the server has sent back */
#ifndef HOLDFAST_UPLINK_SPARKPLUG_STATE_H
#define HOLDFAST_UPLINK_SPARKPLUG_STATE_H

#include "mqtt_uplink.h"
#include "sparkplug_memory.h"
#include "sparkplug_proof.h"

/* The subscriptions, and the topic of the will. */
enum hf_sp_topic {
    HF_SP_COMMANDS,
    HF_SP_BIRTH_ECHO,
    HF_SP_DEVICE_ECHO,
    HF_SP_DATA_ECHO,
    HF_SP_WILL,
    HF_SP_TOPIC_COUNT
};

/* A server that echoes nothing is denying the node either reading or publishing. To learn which,
 * the node ends its session with an NDEATH at QoS 1, the one message that may have that. */
enum hf_sp_inquiry {
    HF_SP_NO_INQUIRY,
    HF_SP_TO_INQUIRE,
    HF_SP_INQUIRED
};

/* What dies with a link. All zeroes is one that is down. */
struct hf_sp_link {
    bool up;
    int64_t up_ms;
    bool reports_refusals; /* Of a message at QoS 1. */
    enum hf_sp_inquiry inquiry;
    int64_t inquired_ms;
    bool born;
    bool rebirth;        /* One has been asked for. */
    uint64_t host_visit; /* The one that the births were for. */
    bool echo_failed;    /* So it is watched for as long as the link lasts. */
    struct hf_error end; /* Why the next step is to end the link; or empty. */
    struct hf_sp_proof proof;
    struct hf_buffer rulings; /* On records that were not sent. */
};

struct hf_sp_uplink {
    struct hf_uplink base;
    const struct hf_connection_config *config;
    const struct hf_log *log;
    struct hf_uplink_events events;
    struct hf_uplink *mqtt;
    struct hf_sp_node *node;
    struct hf_sp_memory memory;
    struct hf_buffer topics[HF_SP_TOPIC_COUNT];
    struct hf_mqtt_subscription subscriptions[HF_SP_WILL];
    struct hf_buffer will;
    uint8_t bdseq;
    struct hf_situation situation;
    struct hf_sp_link link;
    int64_t now_ms;
    int64_t saved_ms;
    bool more_to_observe;
    struct hf_uplink_remarks remarks;
    struct hf_log_ration warnings;
};

/* The MQTT uplink's events, and its role's will. */
struct hf_uplink_events hf_sp_link_events(struct hf_sp_uplink *self);
struct hf_bytes hf_sp_link_will(void *context);

bool hf_sp_link_can_publish(const struct hf_sp_uplink *self);
/* Begins births when they are due, and writes what the node has to say. Raises no event. */
void hf_sp_link_speak(struct hf_sp_uplink *self);
void hf_sp_link_take(struct hf_sp_uplink *self, uint64_t token, const struct hf_record *record);
/* Gives the verdicts that are due, and ends the link if that is. */
void hf_sp_link_tend(struct hf_sp_uplink *self);
int64_t hf_sp_link_due_ms(const struct hf_sp_uplink *self);
void hf_sp_link_reset(struct hf_sp_uplink *self);

void hf_sp_echo_hear(struct hf_sp_uplink *self, const struct hf_message *echo);
/* Rules on the oldest unproven message, which must be due, or else asks for an inquiry. */
void hf_sp_echo_rule_on_first(struct hf_sp_uplink *self);
/* refusal is NULL if the NDEATH was taken. */
void hf_sp_echo_end_inquiry(struct hf_sp_uplink *self, const char *refusal);

#endif
