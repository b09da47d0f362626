#include "mqtt_options.h"

#include <stdlib.h>
#include <string.h>

#include "holdfast/topic.h"
#include "holdfast/uplink.h"

/* A server keeps one subscription to a pattern, so the first to name it stands for all. */
static void add(struct hf_mqtt_subscriptions *subscriptions, struct hf_mqtt_subscription wanted)
{
    for (size_t i = 0; i < subscriptions->count; i++) {
        struct hf_mqtt_subscription *listed = &subscriptions->list[i];
        if (strcmp(listed->pattern, wanted.pattern) == 0) {
            listed->qos = HF_MAX(listed->qos, wanted.qos);
            return;
        }
    }
    wanted.no_local = wanted.retain_as_published = true;
    subscriptions->list[subscriptions->count++] = wanted;
}

static bool add_states(struct hf_mqtt_subscriptions *subscriptions, const char *host)
{
    static const char *const prefixes[] = {HF_STATE_3_0, HF_STATE_2_2};

    for (size_t i = 0; i < HF_COUNT(prefixes); i++) {
        struct hf_buffer *topic = &subscriptions->states[i];
        hf_buffer_printf(topic, "%s%s", prefixes[i], host);
        if (topic->failed)
            return false;
        add(subscriptions, (struct hf_mqtt_subscription){
                               .pattern = (const char *)topic->data, .qos = 1, .urgent = true});
    }
    return true;
}

static struct hf_message notification(const struct hf_connection_config *config, const char *state)
{
    if (!config->notifications || config->notifications_local_only)
        return (struct hf_message){0};
    return (struct hf_message){.topic = hf_bytes_of(config->notification_topic),
                               .payload = hf_bytes_of(state),
                               .qos = 1,
                               .retain = config->outgoing_retain};
}

enum hf_status hf_mqtt_options_of(const struct hf_connection_config *config,
                                  const struct hf_mqtt_role *role,
                                  struct hf_mqtt_subscriptions *subscriptions,
                                  struct hf_mqtt_options *options, struct hf_error *err)
{
    bool in = false;

    subscriptions->count = 0;
    subscriptions->list =
        calloc(role->subscription_count + config->topic_count + HF_COUNT(subscriptions->states),
               sizeof *subscriptions->list);
    if (subscriptions->list == NULL)
        return hf_fail_memory(err);
    for (size_t i = 0; i < role->subscription_count; i++)
        subscriptions->list[subscriptions->count++] = role->subscriptions[i];
    if (config->primary_host != NULL && !add_states(subscriptions, config->primary_host))
        return hf_fail_memory(err);
    for (size_t i = 0; i < config->topic_count; i++) {
        const struct hf_topic_config *topic = &config->topics[i];
        in |= topic->in;
        if (topic->in)
            add(subscriptions,
                (struct hf_mqtt_subscription){.pattern = topic->subscription, .qos = topic->qos});
    }
    for (size_t i = 0; i < config->topic_count && config->attempt_unsubscribe; i++) {
        if (!config->topics[i].in)
            add(subscriptions, (struct hf_mqtt_subscription){
                                   .pattern = config->topics[i].remote_pattern, .cancel = true});
    }

    *options = (struct hf_mqtt_options){
        .protocol = config->protocol,
        .clientid = config->clientid,
        .username = config->username,
        .password = config->password,
        .keepalive_s = config->keepalive_s,
        /* AWS and Azure allow one connect a second. */
        .redial_ms = HF_MIN(config->restart_min_ms, 1000),
        .clean_session = config->cleansession,
        /* The flag bears only on what comes down, and many servers turn it away. */
        .bridge = config->try_private && in,
        .no_retain = !config->outgoing_retain,
        .max_packet_size = config->max_packet_size,
        .session_expiry_s = config->session_expiry_s,
        .receive_maximum = (uint16_t)config->receive_maximum,
        .max_alias = (uint16_t)config->max_topic_alias,
        .vigil_ms = config->primary_host != NULL ? 2 * config->primary_host_keepalive_ms : 0,
        .bandwidth = config->bandwidth,
        .tcp = config->tcp,
        .tls = config->tls,
        .subscriptions = subscriptions->list,
        .subscription_count = subscriptions->count,
        .birth = notification(config, "1"),
        .will = notification(config, "0"),
        .edge_node = role->edge_node,
    };
    return HF_OK;
}

bool hf_mqtt_subscriptions_cover(const struct hf_mqtt_subscriptions *subscriptions,
                                 struct hf_bytes topic)
{
    for (size_t i = 0; i < subscriptions->count; i++) {
        const struct hf_mqtt_subscription *listed = &subscriptions->list[i];
        if (!listed->cancel && listed->no_local &&
            hf_topic_matches(hf_bytes_of(listed->pattern), topic))
            return true;
    }
    return false;
}

void hf_mqtt_subscriptions_free(struct hf_mqtt_subscriptions *subscriptions)
{
    for (size_t i = 0; i < HF_COUNT(subscriptions->states); i++)
        hf_buffer_free(&subscriptions->states[i]);
    free(subscriptions->list);
}
