#include <stdlib.h>

#include "sparkplug_state.h"

/* How often the lookout looks and devices are checked for silence, when nothing else happens. */
#define TICK_MS 1000
/* While nothing is settled, saving only shortens what the lookout reads again after a crash. */
#define SAVE_MS 10000

static struct hf_sp_uplink *self_of(struct hf_uplink *uplink)
{
    return (struct hf_sp_uplink *)uplink;
}

static void uplink_connect(struct hf_uplink *uplink, int64_t now_ms)
{
    struct hf_sp_uplink *self = self_of(uplink);

    hf_sp_link_reset(self);
    self->mqtt->ops->connect(self->mqtt, now_ms);
}

static void uplink_hang_up(struct hf_uplink *uplink)
{
    struct hf_sp_uplink *self = self_of(uplink);

    self->mqtt->ops->hang_up(self->mqtt);
    hf_sp_link_reset(self);
}

static void uplink_leave(struct hf_uplink *uplink)
{
    struct hf_sp_uplink *self = self_of(uplink);

    self->mqtt->ops->leave(self->mqtt);
    hf_sp_link_reset(self);
}

static int64_t uplink_prepare(struct hf_uplink *uplink, struct pollfd *fd)
{
    const struct hf_sp_uplink *self = self_of(uplink);
    const int64_t mqtt_ms = self->mqtt->ops->prepare(self->mqtt, fd);
    const int64_t link_ms = hf_sp_link_due_ms(self);

    return self->more_to_observe ? 0 : HF_MIN(self->now_ms + TICK_MS, HF_MIN(mqtt_ms, link_ms));
}

static void uplink_step(struct hf_uplink *uplink, short revents, int64_t now_ms)
{
    struct hf_sp_uplink *self = self_of(uplink);

    self->now_ms = now_ms;
    hf_sp_set_time(self->node, hf_moment_now());
    hf_sp_memory_load(&self->memory);
    self->more_to_observe = hf_sp_memory_look_ahead(&self->memory);
    if (now_ms - self->saved_ms >= SAVE_MS) {
        self->saved_ms = now_ms;
        hf_sp_memory_save(&self->memory);
    }
    self->mqtt->ops->step(self->mqtt, revents, now_ms);
    hf_sp_link_tend(self);
    hf_sp_link_speak(self);
    uplink->bytes_sent = self->mqtt->bytes_sent;
    uplink->heard_ms = self->mqtt->heard_ms;
    uplink->throttled = self->mqtt->throttled;
    self->remarks.inbound = self->mqtt->remarks->inbound;
}

static bool uplink_can_send(struct hf_uplink *uplink, const struct hf_record *record)
{
    const struct hf_sp_uplink *self = self_of(uplink);

    (void)record;
    return hf_sp_can_take(self->node) && hf_sp_link_can_publish(self);
}

static void uplink_send(struct hf_uplink *uplink, uint64_t token, const struct hf_record *record)
{
    hf_sp_link_take(self_of(uplink), token, record);
}

static void uplink_flush(struct hf_uplink *uplink)
{
    hf_sp_flush(self_of(uplink)->node);
}

static void uplink_heed(struct hf_uplink *uplink, const struct hf_situation *situation)
{
    struct hf_sp_uplink *self = self_of(uplink);

    self->situation = *situation;
    hf_sp_set_caught_up(self->node, situation->caught_up);
    hf_sp_link_speak(self);
}

/* No record is timed, as answer_ms is HF_NEVER: the MQTT client ends a link whose pings fail. */
static bool uplink_is_sending(struct hf_uplink *uplink, uint64_t token)
{
    (void)token;
    return self_of(uplink)->link.up;
}

static void uplink_destroy(struct hf_uplink *uplink)
{
    struct hf_sp_uplink *self = self_of(uplink);

    if (self->mqtt != NULL) {
        self->mqtt->ops->destroy(self->mqtt);
        hf_sp_link_reset(self);
    }
    hf_sp_memory_close(&self->memory);
    hf_sp_node_free(self->node);
    for (size_t i = 0; i < HF_SP_TOPIC_COUNT; i++)
        hf_buffer_free(&self->topics[i]);
    hf_buffer_free(&self->will);
    free(self);
}

static const struct hf_uplink_ops ops = {
    .connect = uplink_connect,
    .hang_up = uplink_hang_up,
    .leave = uplink_leave,
    .prepare = uplink_prepare,
    .step = uplink_step,
    .can_send = uplink_can_send,
    .send = uplink_send,
    .flush = uplink_flush,
    .heed = uplink_heed,
    .is_sending = uplink_is_sending,
    .destroy = uplink_destroy,
};

static enum hf_status assemble(struct hf_sp_uplink *self, struct hf_uplink_vault vault,
                               struct hf_error *err)
{
    static const char *const verbs[HF_SP_TOPIC_COUNT] = {[HF_SP_COMMANDS] = "NCMD",
                                                         [HF_SP_BIRTH_ECHO] = "NBIRTH",
                                                         [HF_SP_DEVICE_ECHO] = "DBIRTH",
                                                         [HF_SP_DATA_ECHO] = "DDATA",
                                                         [HF_SP_WILL] = "NDEATH"};
    const struct hf_connection_config *config = self->config;

    for (size_t i = 0; i < HF_SP_TOPIC_COUNT; i++) {
        hf_sp_put_topic(&self->topics[i], config, verbs[i],
                        hf_bytes_of(i == HF_SP_DEVICE_ECHO || i == HF_SP_DATA_ECHO ? "+" : ""));
        if (self->topics[i].failed)
            return hf_fail_memory(err);
        if (i != HF_SP_WILL)
            self->subscriptions[i] = (struct hf_mqtt_subscription){
                .pattern = (const char *)self->topics[i].data,
                .qos = i == HF_SP_COMMANDS,
                .urgent = true,
            };
    }
    /* With room for any later one, so that none can fail. */
    hf_sp_put_death(&self->will, UINT8_MAX, INT64_MAX);
    self->memory.node = self->node = hf_sp_node_new(config);
    if (self->node == NULL || self->will.failed)
        return hf_fail_memory(err);

    const struct hf_mqtt_role role = {
        .subscriptions = self->subscriptions,
        .subscription_count =
            config->sparkplug.echo == HF_ECHO_NONE ? 1 : HF_COUNT(self->subscriptions),
        .edge_node = {hf_buffer_bytes(&self->topics[HF_SP_WILL]), hf_sp_link_will, self},
    };
    const struct hf_uplink_setup inner = {
        .config = config, .events = hf_sp_link_events(self), .vault = vault, .log = self->log};
    const enum hf_status status = hf_sp_memory_open(&self->memory, err);
    if (status != HF_OK)
        return status;
    return hf_mqtt_uplink_new_as(&inner, &role, &self->mqtt, err);
}

enum hf_status hf_sparkplug_uplink_new(const struct hf_uplink_setup *setup, struct hf_uplink **out,
                                       struct hf_error *err)
{
    const struct hf_connection_config *config = setup->config;

    struct hf_sp_uplink *self = malloc(sizeof *self);

    if (self == NULL)
        return hf_fail_memory(err);
    *self = (struct hf_sp_uplink){.base = {.ops = &ops, .remarks = &self->remarks},
                                  .config = config,
                                  .log = setup->log,
                                  .events = setup->events,
                                  .memory = {.config = config, .journal = setup->journal}};

    const enum hf_status status = assemble(self, setup->vault, err);
    if (status == HF_OK)
        *out = &self->base;
    else
        uplink_destroy(&self->base);
    return status;
}
