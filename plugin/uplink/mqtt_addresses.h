/* Which of a connection's addresses to use, and when to go back to the first. */
#ifndef HOLDFAST_UPLINK_MQTT_ADDRESSES_H
#define HOLDFAST_UPLINK_MQTT_ADDRESSES_H

#include "holdfast/mqtt.h"

struct hf_mqtt_addresses {
    const struct hf_connection_config *config;
    size_t index;
    int64_t up_ms;  /* HF_NEVER while there is no link. */
    bool answered;  /* The owner sets it at each verdict. */
    bool leaving;   /* The first address is back: send nothing more on this link. */
    int64_t due_ms; /* When to step, for a probe or to leave. */
    int64_t probe_wait_ms;
    unsigned vain_returns; /* In a row, to a first address that took TCP and was of no use. */
};

void hf_mqtt_addresses_init(struct hf_mqtt_addresses *addresses,
                            const struct hf_connection_config *config);

const struct hf_address *hf_mqtt_addresses_current(const struct hf_mqtt_addresses *addresses);

void hf_mqtt_addresses_up(struct hf_mqtt_addresses *addresses, int64_t now_ms);
/* The attempt or the link failed. */
void hf_mqtt_addresses_down(struct hf_mqtt_addresses *addresses, int64_t now_ms);
/* The next attempt is to be at the next address, however this link went. */
void hf_mqtt_addresses_pass_over(struct hf_mqtt_addresses *addresses);
/* It was ended from this side. */
void hf_mqtt_addresses_ended(struct hf_mqtt_addresses *addresses);

/* Probes the first address. True when the link is to be ended now, for that one to take over. idle
 * says that no message awaits an answer. */
bool hf_mqtt_addresses_step(struct hf_mqtt_addresses *addresses, struct hf_mqtt *client, bool idle,
                            int64_t now_ms);

#endif
