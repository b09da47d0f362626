#include "mqtt_addresses.h"

/* Probes cost data, so they grow rarer. */
#define FIRST_PROBE_WAIT_MS ((int64_t)2500)
#define MAX_PROBE_WAIT_MS ((int64_t)60000)
/* A return costs the working link, so each vain one doubles the wait, to some forty minutes. */
#define MAX_VAIN_RETURNS 10U
/* For the answers that are due on the link, so that leaving it repeats nothing. */
#define DRAIN_MS 10000
/* A link that ends sooner, with no message answered, counts as a failed attempt. */
#define USEFUL_LIFE_MS 5000

void hf_mqtt_addresses_init(struct hf_mqtt_addresses *addresses,
                            const struct hf_connection_config *config)
{
    *addresses =
        (struct hf_mqtt_addresses){.config = config, .up_ms = HF_NEVER, .due_ms = HF_NEVER};
}

const struct hf_address *hf_mqtt_addresses_current(const struct hf_mqtt_addresses *addresses)
{
    return &addresses->config->addresses[addresses->index];
}

void hf_mqtt_addresses_up(struct hf_mqtt_addresses *addresses, int64_t now_ms)
{
    addresses->up_ms = now_ms;
    addresses->probe_wait_ms = FIRST_PROBE_WAIT_MS;
    if (addresses->index > 0 && !addresses->config->round_robin)
        addresses->due_ms = now_ms + (FIRST_PROBE_WAIT_MS << addresses->vain_returns);
}

void hf_mqtt_addresses_ended(struct hf_mqtt_addresses *addresses)
{
    if (addresses->leaving) {
        addresses->index = 0;
        addresses->vain_returns = HF_MIN(addresses->vain_returns + 1, MAX_VAIN_RETURNS);
    }
    addresses->up_ms = addresses->due_ms = HF_NEVER;
    addresses->answered = addresses->leaving = false;
}

void hf_mqtt_addresses_pass_over(struct hf_mqtt_addresses *addresses)
{
    addresses->index = (addresses->index + 1) % addresses->config->address_count;
}

void hf_mqtt_addresses_down(struct hf_mqtt_addresses *addresses, int64_t now_ms)
{
    const bool useful = addresses->answered || addresses->up_ms <= now_ms - USEFUL_LIFE_MS;

    if (useful && addresses->index == 0)
        addresses->vain_returns = 0;
    /* After a mere cut the same server gets one more try: it has the session. */
    if (!useful || addresses->config->round_robin)
        hf_mqtt_addresses_pass_over(addresses);
    hf_mqtt_addresses_ended(addresses);
}

bool hf_mqtt_addresses_step(struct hf_mqtt_addresses *addresses, struct hf_mqtt *client, bool idle,
                            int64_t now_ms)
{
    const enum hf_mqtt_probe result = hf_mqtt_probe_result(client);

    if (result == HF_MQTT_PROBE_ANSWERED) {
        addresses->leaving = true;
        addresses->due_ms = now_ms + DRAIN_MS;
    } else if (result == HF_MQTT_PROBE_FAILED) {
        addresses->probe_wait_ms = HF_MIN(addresses->probe_wait_ms * 2, MAX_PROBE_WAIT_MS);
        addresses->due_ms = now_ms + addresses->probe_wait_ms;
    } else if (!addresses->leaving && now_ms >= addresses->due_ms) {
        hf_mqtt_probe(client, &addresses->config->addresses[0]);
        addresses->due_ms = HF_NEVER;
    }
    return addresses->leaving && (idle || now_ms >= addresses->due_ms);
}
