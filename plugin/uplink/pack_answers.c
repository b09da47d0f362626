#include <string.h>

#include "holdfast/backoff.h"
#include "holdfast/random.h"
#include "holdfast/topic.h"
#include "pack_state.h"

#define FIRST_HELLO_WAIT_MS INT64_C(2000)
#define MOST_HELLO_WAIT_MS 60000
/* Streams that may fail in a row before the next has to wait. */
#define FREE_SETBACKS 3
/* An echo waits for unpack_rate and is all but sure to come, so its note ages this much slower. */
#define ECHO_PATIENCE 20

static int64_t hello_wait_ms(unsigned tries)
{
    return hf_backoff_ms(FIRST_HELLO_WAIT_MS, tries, MOST_HELLO_WAIT_MS);
}

void hf_pack_ask_later(struct hf_pack_uplink *self)
{
    self->stream.hello_due_ms = self->now_ms + hello_wait_ms(self->hellos++);
}

void hf_pack_set_obstacle(struct hf_pack_uplink *self, const struct hf_error *why)
{
    if (strcmp(why->text, self->obstacle.text) != 0)
        hf_log_rationed(self->log, &self->obstacle_lines, self->now_ms, HF_LOG_ERROR,
                        "connection %s keeps messages queued: %s", self->config->name, why->text);
    self->obstacle = *why;
}

bool hf_pack_is_unanswered(const struct hf_pack_uplink *self)
{
    return self->stream.hello_sent_ms != 0 && !self->stream.open;
}

void hf_pack_miss_receipt(struct hf_pack_uplink *self)
{
    struct hf_error why;

    hf_error_set(&why,
                 "the upstream sends no receipt for packs; it needs Holdfast with an `unpack` "
                 "line, and `topic write %s` in its ACL if it has one",
                 (const char *)self->topic.data);
    hf_pack_set_obstacle(self, &why);
}

/* Whatever has no receipt is packed again. The receiver knows what it has had. */
static void begin_stream(struct hf_pack_uplink *self)
{
    self->stream = (struct hf_pack_stream){.id = (uint32_t)hf_random_seed()};
    self->stream.hello_due_ms = self->now_ms;
    if (self->setbacks > FREE_SETBACKS)
        self->stream.hello_due_ms += hello_wait_ms(self->setbacks - FREE_SETBACKS - 1);
    hf_pack_queue_rewind(&self->queue);
    self->seal_ms = self->queue.loose != NULL ? 0 : HF_NEVER;
}

static void be_refused(struct hf_pack_uplink *self, const struct hf_error *why)
{
    hf_pack_set_obstacle(self, why);
    self->setbacks = HF_MAX(self->setbacks, FREE_SETBACKS) + 1;
    begin_stream(self);
}

void hf_pack_forget_link(struct hf_pack_uplink *self)
{
    self->up = false;
    self->withheld = 0;
    self->ending.text[0] = self->unfit.text[0] = '\0';
    self->stream = (struct hf_pack_stream){0};
    hf_pack_queue_clear(&self->queue);
}

static void on_up(void *context, const struct hf_uplink_info *mqtt)
{
    struct hf_pack_uplink *self = context;
    const struct hf_uplink_info info = {
        .max_inflight = UINT32_MAX,
        .protocol = mqtt->protocol,
        .reports_refusals = true,
        .groups = true,
        .answer_ms = HF_NEVER,
    };

    self->up = true;
    hf_gauge_begin_link(&self->gauge, mqtt->max_inflight);
    begin_stream(self);
    self->stream.hello_due_ms = self->now_ms;
    self->events.up(self->events.context, &info);
}

/* A server sees only packs, so the one thing that it can have against a message is its size. Packs
 * of several are made smaller here; a lone message is for the forwarder to judge. */
static enum hf_blame place_blame(struct hf_pack_uplink *self, enum hf_blame blame)
{
    const struct hf_pack_stream *stream = &self->stream;
    const struct hf_pack_flight *largest = stream->flights;

    if (blame == HF_BLAME_NONE || stream->flight_count == 0)
        return HF_BLAME_NONE;
    for (size_t i = 1; i < stream->flight_count; i++) {
        if (stream->flights[i].size > largest->size)
            largest = &stream->flights[i];
    }
    if (blame == HF_BLAME_MAYBE && !hf_gauge_lost(&self->gauge, largest->size))
        return HF_BLAME_NONE;
    if (largest->count == 1)
        return self->withheld == 0 ? blame : HF_BLAME_NONE;
    hf_gauge_too_large(&self->gauge, largest->size, self->now_ms);
    return HF_BLAME_NONE;
}

static void on_down(void *context, enum hf_blame blame, const char *cause)
{
    struct hf_pack_uplink *self = context;

    /* Some servers hang up on what they refuse, and under MQTT 3 that is all they say. */
    if (!self->up || self->stream.open)
        self->obstacle.text[0] = '\0';
    else if (blame != HF_BLAME_NONE && hf_pack_is_unanswered(self))
        hf_pack_miss_receipt(self);
    blame = place_blame(self, blame);
    hf_pack_forget_link(self);
    self->events.down(self->events.context, blame, cause);
}

static void be_too_large(struct hf_pack_uplink *self, const struct hf_pack_flight *flight,
                         const char *reason)
{
    if (flight->count > 1)
        hf_gauge_too_large(&self->gauge, flight->size, self->now_ms);
    else
        self->events.verdict(self->events.context,
                             hf_pack_queue_remove(&self->queue, flight->first), HF_VERDICT_NEVER,
                             reason);
    self->setbacks = 0;
    begin_stream(self);
}

void hf_pack_went_missing(struct hf_pack_uplink *self)
{
    const struct hf_pack_flight *oldest = self->stream.flights;

    self->setbacks++;
    if (self->stream.flight_count > 0 && oldest->acknowledged &&
        hf_gauge_lost(&self->gauge, oldest->size) &&
        (oldest->count > 1 || self->setbacks > FREE_SETBACKS))
        be_too_large(self, oldest,
                     "the server acknowledges it and throws it away, as Mosquitto does past its "
                     "message_size_limit");
    else
        begin_stream(self);
}

static void on_verdict(void *context, uint64_t token, enum hf_verdict verdict, const char *reason)
{
    struct hf_pack_uplink *self = context;
    struct hf_pack_stream *stream = &self->stream;
    struct hf_pack_flight *flight = NULL;
    struct hf_error why;

    for (size_t i = 0; i < stream->flight_count; i++) {
        if (stream->flights[i].token == token)
            flight = &stream->flights[i];
    }
    if (flight == NULL && token != stream->hello_token)
        return;
    if (verdict == HF_VERDICT_OK && flight != NULL) {
        flight->acknowledged = true;
    } else if (verdict == HF_VERDICT_OK) {
        stream->hello_token = 0;
        if (!stream->open || self->withheld > 0)
            hf_pack_ask_later(self);
    } else if (verdict == HF_VERDICT_NEVER && flight != NULL) {
        be_too_large(self, flight, reason);
    } else {
        hf_error_set(&why, "%s", reason);
        if (verdict == HF_VERDICT_SUSPECT)
            hf_error_set(&why, "%s; packs need `topic write %s` in the upstream's ACL", reason,
                         (const char *)self->topic.data);
        be_refused(self, &why);
    }
}

static void take_terms(struct hf_pack_uplink *self, struct hf_scanner *in)
{
    struct hf_pack_stream *stream = &self->stream;
    const uint64_t history = hf_scan_varint(in);

    if (!hf_bytes_equal(in->rest, hf_buffer_bytes(&self->patterns))) {
        /* On a new link the forwarder offers all that is queued again, in order. */
        if (self->withheld > 0 || self->queue.first != NULL)
            hf_error_set(&self->ending, "the upstream's `unpack` lines have changed");
        hf_buffer_clear(&self->patterns);
        hf_buffer_put_bytes(&self->patterns, in->rest);
    }
    if (in->failed || history > HF_PACK_MOST_HISTORY || self->patterns.failed)
        hf_error_set(&self->ending, "the upstream's terms for packs cannot be read");
    if (stream->open)
        return;
    stream->open = true;
    hf_packer_restart(self->packer, (size_t)history);
    hf_gauge_answered(&self->gauge, 0, false, stream->hello_sent_ms, self->now_ms);
    self->hellos = 0;
    stream->hello_due_ms = HF_NEVER;
    if (self->withheld > 0)
        hf_pack_ask_later(self);
    else
        self->obstacle.text[0] = '\0';
}

/* It is the receiver that publishes an unpacked message, so its broker cannot tell whose it was,
 * and sends it back if its topic also comes down. */
static void expect_echo(struct hf_pack_uplink *self, const struct hf_message *message)
{
    const struct hf_connection_config *config = self->config;

    for (size_t i = 0; i < config->topic_count; i++) {
        if (config->topics[i].in &&
            hf_topic_matches(hf_bytes_of(config->topics[i].remote_pattern), message->topic)) {
            hf_mqtt_echoes_expect(&self->echoes, message, self->now_ms / ECHO_PATIENCE);
            return;
        }
    }
}

static void settle_oldest(struct hf_pack_uplink *self)
{
    struct hf_pack_stream *stream = &self->stream;
    const struct hf_pack_flight flight = stream->flights[0];

    memmove(stream->flights, stream->flights + 1, --stream->flight_count * sizeof flight);
    stream->flight_bytes -= flight.size;
    hf_gauge_answered(&self->gauge, flight.size, flight.full, flight.sent_ms, self->now_ms);
    self->setbacks = self->timeouts = 0;
    self->waiting_since_ms = self->now_ms;
    for (size_t i = 0; i < flight.count; i++) {
        expect_echo(self, &self->queue.first->packed.message);
        self->events.verdict(self->events.context,
                             hf_pack_queue_remove(&self->queue, self->queue.first), HF_VERDICT_OK,
                             "");
    }
}

static void take_receipt(struct hf_pack_uplink *self, struct hf_bytes receipt)
{
    const struct hf_pack_stream *stream = &self->stream;
    struct hf_scanner in = {.rest = receipt};
    const struct hf_pack_head head = hf_pack_scan_head(&in);
    struct hf_error why;

    if (in.failed || head.stream != stream->id)
        return;
    if (head.kind == HF_RECEIPT_REFUSED) {
        hf_error_set(&why, "%.*s", (int)HF_MIN(in.rest.size, 300), (const char *)in.rest.data);
        hf_make_printable(why.text);
        be_refused(self, &why);
    } else if (head.kind == HF_RECEIPT_TERMS) {
        take_terms(self, &in);
    } else if (head.kind == HF_RECEIPT_TAKEN && stream->flight_count > 0 &&
               head.number == stream->sent - stream->flight_count + 1) {
        settle_oldest(self);
    } else if (head.number > stream->sent - stream->flight_count + 1) {
        hf_pack_went_missing(self);
    } else {
        self->setbacks++;
        begin_stream(self);
    }
}

static bool on_inbound(void *context, const struct hf_message *message)
{
    struct hf_pack_uplink *self = context;
    const struct hf_message unflagged = {.topic = message->topic, .payload = message->payload};

    if (!hf_bytes_equal(message->topic, hf_bytes_of(HF_RECEIPT_TOPIC)))
        return hf_mqtt_echoes_cancel(&self->echoes, &unflagged, self->now_ms / ECHO_PATIENCE) ||
               self->events.inbound(self->events.context, message);
    take_receipt(self, message->payload);
    return true;
}

struct hf_uplink_events hf_pack_events(struct hf_pack_uplink *self)
{
    return (struct hf_uplink_events){
        .up = on_up,
        .down = on_down,
        .verdict = on_verdict,
        .inbound = on_inbound,
        .context = self,
    };
}
