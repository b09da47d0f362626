#include <inttypes.h>
#include <stdlib.h>

#include "holdfast/properties.h"
#include "holdfast/topic.h"
#include "mqtt_uplink.h"
#include "pack_state.h"

#define ANSWER_MS INT64_C(20000)
#define MOST_DOUBLINGS 4
/* A paced replay trickles in, and is worth a short wait for company too. */
#define BACKLOG_DELAY_MS 250
#define LIVE_MS 5000

static struct hf_pack_uplink *self_of(struct hf_uplink *uplink)
{
    return (struct hf_pack_uplink *)uplink;
}

static bool is_running(const struct hf_pack_uplink *self)
{
    return self->up && self->ending.text[0] == '\0';
}

static struct hf_record record_of_out(const struct hf_pack_uplink *self)
{
    return (struct hf_record){
        .message = {.topic = hf_buffer_bytes(&self->topic), .payload = hf_buffer_bytes(&self->out)},
        .send_qos = 1,
    };
}

static bool has_room(const struct hf_pack_uplink *self)
{
    const struct hf_record record = record_of_out(self);

    return is_running(self) && self->mqtt->ops->can_send(self->mqtt, &record);
}

static bool is_owed_an_answer(const struct hf_pack_uplink *self)
{
    return self->stream.flight_count > 0 || self->stream.hello_token != 0;
}

/* Returns the token. */
static uint64_t send_out(struct hf_pack_uplink *self)
{
    const struct hf_record record = record_of_out(self);

    if (!is_owed_an_answer(self))
        self->waiting_since_ms = self->now_ms;
    if (self->out.failed)
        hf_error_set(&self->ending, "out of memory");
    else
        self->mqtt->ops->send(self->mqtt, ++self->last_token, &record);
    return self->last_token;
}

static int64_t hello_due_ms(const struct hf_pack_uplink *self)
{
    return self->stream.hello_token == 0 && has_room(self) ? self->stream.hello_due_ms : HF_NEVER;
}

static void send_hello(struct hf_pack_uplink *self)
{
    struct hf_pack_stream *stream = &self->stream;

    if (hf_pack_is_unanswered(self))
        hf_pack_miss_receipt(self);
    hf_buffer_clear(&self->out);
    hf_pack_put_head(&self->out, HF_PACK_HELLO, stream->id, stream->sent);
    stream->hello_token = send_out(self);
    stream->hello_sent_ms = self->now_ms;
    stream->hello_due_ms = HF_NEVER;
}

static int64_t pack_due_ms(const struct hf_pack_uplink *self)
{
    const struct hf_pack_stream *stream = &self->stream;

    if (!stream->open || self->queue.loose == NULL || stream->flight_count == HF_MOST_PACKS ||
        stream->flight_bytes >= self->gauge.window * (self->urgent ? 2 : 1) || !has_room(self))
        return HF_NEVER;
    return hf_pack_queue_is_full(&self->queue, &self->gauge) ? 0 : self->seal_ms;
}

static void send_pack(struct hf_pack_uplink *self)
{
    struct hf_pack_stream *stream = &self->stream;
    struct hf_pack_flight flight = {
        .first = self->queue.loose,
        .sent_ms = self->now_ms,
        .full = hf_pack_queue_is_full(&self->queue, &self->gauge),
    };

    hf_series_save(&self->series);
    hf_buffer_clear(&self->out);
    hf_pack_put_head(&self->out, HF_PACK_MESSAGES, stream->id, ++stream->sent);
    flight.count = hf_pack_queue_seal(&self->queue, self->packer, &self->gauge, &self->out);
    self->out.failed |= flight.count == 0;
    flight.size = self->out.size;
    flight.token = send_out(self);
    stream->flights[stream->flight_count++] = flight;
    stream->flight_bytes += flight.size;
    self->urgent = false;
    if (self->queue.loose == NULL)
        self->seal_ms = HF_NEVER;
}

static int64_t patience_ms(const struct hf_pack_uplink *self)
{
    return HF_MIN(self->config->keepalive_s * INT64_C(1000), ANSWER_MS)
           << HF_MIN(self->timeouts, MOST_DOUBLINGS);
}

static int64_t answer_due_ms(const struct hf_pack_uplink *self)
{
    return is_owed_an_answer(self) ? self->waiting_since_ms + patience_ms(self) : HF_NEVER;
}

static void time_out(struct hf_pack_uplink *self)
{
    const struct hf_pack_stream *stream = &self->stream;
    const bool is_pack = stream->flight_count > 0;

    if (self->mqtt->ops->is_sending(self->mqtt,
                                    is_pack ? stream->flights[0].token : stream->hello_token)) {
        self->waiting_since_ms = self->now_ms;
    } else if (is_pack && stream->flights[0].acknowledged) {
        hf_pack_went_missing(self);
    } else {
        hf_error_set(&self->ending, "no acknowledgement came within %" PRId64 " s",
                     patience_ms(self) / 1000);
        self->timeouts++;
    }
}

static void pack_connect(struct hf_uplink *uplink, int64_t now_ms)
{
    struct hf_pack_uplink *self = self_of(uplink);

    hf_pack_forget_link(self);
    self->mqtt->ops->connect(self->mqtt, now_ms);
}

static void pack_hang_up(struct hf_uplink *uplink)
{
    hf_pack_forget_link(self_of(uplink));
    self_of(uplink)->mqtt->ops->hang_up(self_of(uplink)->mqtt);
}

static void pack_leave(struct hf_uplink *uplink)
{
    hf_pack_forget_link(self_of(uplink));
    self_of(uplink)->mqtt->ops->leave(self_of(uplink)->mqtt);
}

static int64_t pack_prepare(struct hf_uplink *uplink, struct pollfd *fd)
{
    const struct hf_pack_uplink *self = self_of(uplink);
    const int64_t due_ms[] = {self->mqtt->ops->prepare(self->mqtt, fd), hello_due_ms(self),
                              pack_due_ms(self), answer_due_ms(self)};
    int64_t first_ms = self->ending.text[0] != '\0' || self->unfit.text[0] != '\0' ? 0 : HF_NEVER;

    for (size_t i = 0; i < HF_COUNT(due_ms); i++)
        first_ms = HF_MIN(first_ms, due_ms[i]);
    return first_ms;
}

static void pack_step(struct hf_uplink *uplink, short revents, int64_t now_ms)
{
    struct hf_pack_uplink *self = self_of(uplink);
    const struct hf_uplink_events *events = &self->events;

    self->now_ms = now_ms;
    if (self->unfit.text[0] != '\0')
        events->verdict(events->context, self->unfit_token, HF_VERDICT_NEVER, self->unfit.text);
    self->unfit.text[0] = '\0';
    self->mqtt->ops->step(self->mqtt, revents, now_ms);
    if (now_ms >= answer_due_ms(self))
        time_out(self);
    if (now_ms >= hello_due_ms(self))
        send_hello(self);
    while (now_ms >= pack_due_ms(self))
        send_pack(self);
    if (self->ending.text[0] != '\0') {
        const struct hf_error cause = self->ending;
        pack_leave(uplink);
        self->obstacle.text[0] = '\0';
        events->down(events->context, HF_BLAME_NONE, cause.text);
    }
    uplink->bytes_sent = self->mqtt->bytes_sent;
    uplink->heard_ms = self->mqtt->heard_ms;
    self->remarks = *self->mqtt->remarks;
    self->remarks.unheard = 0; /* No pack has a subscriber, whatever its messages find. */
    uplink->throttled = self->mqtt->throttled;
}

static bool pack_can_send(struct hf_uplink *uplink, const struct hf_record *record)
{
    const struct hf_pack_uplink *self = self_of(uplink);

    if (record->send_qos == 0)
        return self->mqtt->ops->can_send(self->mqtt, record);
    return is_running(self) && self->stream.open && self->unfit.text[0] == '\0' &&
           !hf_pack_queue_is_full(&self->queue, &self->gauge);
}

static bool is_unfit(const struct hf_message *message, struct hf_error *why)
{
    const char *fault = hf_topic_name_fault(message->topic);

    if (fault != NULL)
        hf_error_set(why, "the topic cannot be published to: %s", fault);
    else if (!hf_properties_are_valid(message->properties))
        hf_error_set(why, "a property is repeated, or its text is not printable UTF-8");
    else if (hf_message_size(message) > HF_PACK_MOST_BYTES)
        hf_error_set(why, "too large for a pack: it has %zu bytes, and a pack holds %zu",
                     hf_message_size(message), HF_PACK_MOST_BYTES);
    return why->text[0] != '\0';
}

/* It keeps its place in the forwarder's window, unanswered, until the terms change. */
static void withhold(struct hf_pack_uplink *self, struct hf_bytes topic)
{
    struct hf_error why;

    if (self->withheld++ > 0)
        return;
    hf_error_set(&why, "the upstream's `unpack` lines do not allow %.*s%s",
                 (int)HF_MIN(topic.size, 200), (const char *)topic.data,
                 topic.data[0] == '$' ? ", since no topic that starts with $ is unpacked" : "");
    hf_pack_set_obstacle(self, &why);
    hf_pack_ask_later(self);
}

static void enqueue(struct hf_pack_uplink *self, uint64_t token, const struct hf_record *record)
{
    const struct hf_connection_config *config = self->config;
    const int64_t age_ms = hf_moment_age_ms(record->accepted, hf_moment_now());
    struct hf_packed packed = {.message = record->message,
                               .position = hf_token_position(token),
                               .lane = hf_token_lane(token)};

    packed.live = !record->historical;
    packed.message.qos = record->send_qos;
    packed.message.retain &= config->outgoing_retain;
    /* What a primary host may have missed is sent again on purpose, and must not be suppressed. */
    if (config->primary_host == NULL)
        packed.series = hf_series_of(&self->series, packed.lane, packed.position);
    /* It passes the backlog at the receiver too, unless an older one would then be retained last.
     */
    if (config->live_first && age_ms < LIVE_MS && !packed.message.retain)
        packed.lane = HF_LANE_HIGH;
    self->urgent |= packed.lane == HF_LANE_HIGH && age_ms < LIVE_MS;
    if (self->queue.loose == NULL) {
        const int64_t left_ms = config->pack_delay_ms - age_ms;
        self->seal_ms = self->now_ms +
                        (left_ms >= 0 ? left_ms : HF_MIN(config->pack_delay_ms, BACKLOG_DELAY_MS));
    }
    if (!hf_pack_queue_add(&self->queue, token, &packed))
        hf_error_set(&self->ending, "out of memory");
}

static void pack_send(struct hf_uplink *uplink, uint64_t token, const struct hf_record *record)
{
    struct hf_pack_uplink *self = self_of(uplink);

    if (record->send_qos == 0)
        self->mqtt->ops->send(self->mqtt, token, record);
    else if (is_unfit(&record->message, &self->unfit))
        self->unfit_token = token;
    else if (hf_pack_allows(hf_buffer_bytes(&self->patterns), record->message.topic))
        enqueue(self, token, record);
    else
        withhold(self, record->message.topic);
}

static void pack_flush(struct hf_uplink *uplink)
{
    if (self_of(uplink)->queue.loose != NULL)
        self_of(uplink)->seal_ms = 0;
}

/* Answers are timed here, by the pack. */
static bool pack_is_sending(struct hf_uplink *uplink, uint64_t token)
{
    (void)uplink;
    (void)token;
    return true;
}

static void pack_destroy(struct hf_uplink *uplink)
{
    struct hf_pack_uplink *self = self_of(uplink);

    if (self->mqtt != NULL)
        self->mqtt->ops->destroy(self->mqtt);
    hf_pack_queue_clear(&self->queue);
    hf_mqtt_echoes_clear(&self->echoes);
    hf_packer_free(self->packer);
    hf_buffer_free(&self->topic);
    hf_buffer_free(&self->out);
    hf_buffer_free(&self->patterns);
    free(self);
}

enum hf_status hf_pack_uplink_new(const struct hf_uplink_setup *setup, struct hf_uplink **out,
                                  struct hf_error *err)
{
    const struct hf_connection_config *config = setup->config;

    static const struct hf_uplink_ops ops = {
        .connect = pack_connect,
        .hang_up = pack_hang_up,
        .leave = pack_leave,
        .prepare = pack_prepare,
        .step = pack_step,
        .can_send = pack_can_send,
        .send = pack_send,
        .is_sending = pack_is_sending,
        .destroy = pack_destroy,
        .flush = pack_flush,
    };
    struct hf_pack_uplink *self = malloc(sizeof *self);

    if (self == NULL)
        return hf_fail_memory(err);
    *self = (struct hf_pack_uplink){
        .base = {.ops = &ops, .remarks = &self->remarks, .obstacle = &self->obstacle},
        .config = config,
        .log = setup->log,
        .events = setup->events,
        .packer = hf_packer_new(),
    };
    hf_series_init(&self->series, setup->journal, config->name);
    hf_buffer_printf(&self->topic, HF_PACK_TOPIC "%s", config->clientid);

    const struct hf_uplink_setup inner = {
        .config = config, .events = hf_pack_events(self), .vault = setup->vault, .log = setup->log};
    enum hf_status status;
    if (self->packer == NULL || self->topic.failed)
        status = hf_fail_memory(err);
    else
        status = hf_mqtt_uplink_new(&inner, &self->mqtt, err);
    if (status == HF_OK)
        *out = &self->base;
    else
        pack_destroy(&self->base);
    return status;
}
