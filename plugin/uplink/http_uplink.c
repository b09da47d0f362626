/* One request is on the wire while the next batch fills, so rows arrive in order. HTTP has no link
 * of its own: it counts as up from a successful knock until an exchange gets no answer. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "holdfast/bucket.h"
#include "http_batch.h"
#include "http_client.h"
#include "http_pace.h"
#include "transports.h"

enum phase {
    DOWN,
    CONNECTING,
    IDLE,
    KNOCKING,
    POSTING
};

struct http_uplink {
    struct hf_uplink base;
    const struct hf_connection_config *config;
    const struct hf_http_format *format;
    const struct hf_log *log;
    struct hf_uplink_events events;
    struct hf_http_client *client;
    enum phase phase;
    int64_t now_ms;
    int64_t phase_ms;

    struct hf_http_row row; /* The latest. */
    uint64_t row_token;
    bool row_is_stored;
    enum hf_status row_status; /* HF_EFULL: it waits for the next batch. Or a verdict is due. */
    struct hf_error row_fault;

    struct hf_http_batch filling;
    int64_t filling_due_ms;
    struct hf_buffer posted_tokens;
    struct hf_buffer body;
    uint32_t posted_rows;
    size_t posted_size;

    struct hf_buffer last_accused; /* The last token of the latest group that was refused. */
    bool passed_since;

    struct hf_http_pace pace;
    struct hf_bucket bandwidth;
    int64_t throttled_until_ms;
    struct hf_log_ration shift_lines;
    struct hf_log_ration relay_lines;
};

static struct http_uplink *self_of(struct hf_uplink *uplink)
{
    return (struct http_uplink *)uplink;
}

static void enter(struct http_uplink *self, enum phase phase)
{
    self->phase = phase;
    self->phase_ms = self->now_ms;
}

static void uplink_hang_up(struct hf_uplink *uplink)
{
    struct http_uplink *self = self_of(uplink);

    hf_http_client_hang_up(self->client);
    hf_http_batch_clear(&self->filling);
    self->row_status = HF_OK;
    enter(self, DOWN);
}

static void go_down(struct http_uplink *self, enum hf_blame blame, const char *cause)
{
    uplink_hang_up(&self->base);
    self->events.down(self->events.context, blame, cause);
}

static void uplink_connect(struct hf_uplink *uplink, int64_t now_ms)
{
    struct http_uplink *self = self_of(uplink);

    self->now_ms = now_ms;
    enter(self, CONNECTING);
    /* No sooner, since on a reload the uplink is made while the one before it still runs. */
    if (self->format->has_tables && self->row.claims == NULL &&
        (self->row.claims = hf_claims_new(self->config->http.tick_ns, &uplink->notes)) == NULL)
        self->row_status = HF_ENOMEM;
    else
        hf_http_client_knock(self->client, true, self->config->http.request_timeout_ms);
}

static void place_row(struct http_uplink *self)
{
    const struct hf_http_config *http = &self->config->http;

    if (self->filling.rows == 0)
        self->filling_due_ms = self->now_ms + http->batch_delay_ms;
    self->row_status =
        hf_http_batch_add(&self->filling, &self->row, self->row_is_stored ? &self->row_token : NULL,
                          self->pace.limit);
    if (self->row_status == HF_EFULL || self->filling.rows == http->batch_rows)
        self->filling_due_ms = 0;
}

static bool uplink_can_send(struct hf_uplink *uplink, const struct hf_record *record)
{
    const struct http_uplink *self = self_of(uplink);

    (void)record;
    return self->phase >= IDLE && self->row_status == HF_OK &&
           self->filling.rows < self->config->http.batch_rows;
}

static void uplink_send(struct hf_uplink *uplink, uint64_t token, const struct hf_record *record)
{
    struct http_uplink *self = self_of(uplink);

    self->row_token = token;
    self->row_is_stored = record->send_qos > 0;
    self->row_status = hf_http_row_write(&self->row, record, &self->row_fault);
    if (self->row_status != HF_OK)
        return;
    if (self->row.shift_ns >= HF_NS_PER_MS)
        hf_log_rationed(self->log, &self->shift_lines, self->now_ms, HF_LOG_WARNING,
                        "connection %s: a row of %.*s is written %" PRId64
                        " ms late, since another has its time; see `precision`",
                        self->config->name, HF_BYTES_ARG(hf_buffer_bytes(&self->row.table)),
                        self->row.shift_ns / HF_NS_PER_MS);
    place_row(self);
}

static void uplink_flush(struct hf_uplink *uplink)
{
    self_of(uplink)->filling_due_ms = 0;
}

static bool uplink_is_sending(struct hf_uplink *uplink, uint64_t token)
{
    const struct http_uplink *self = self_of(uplink);
    struct hf_scanner tokens = {.rest = hf_buffer_bytes(&self->filling.tokens)};

    while (tokens.rest.size > 0) {
        if (memcmp(hf_scan_bytes(&tokens, sizeof token).data, &token, sizeof token) == 0)
            return true;
    }
    return self->row_status == HF_EFULL && self->row_token == token;
}

static void answer_all(const struct http_uplink *self, const struct hf_buffer *tokens,
                       enum hf_verdict verdict, const char *reason)
{
    uint64_t token = 0;

    for (size_t at = 0; at < tokens->size; at += sizeof token) {
        memcpy(&token, tokens->data + at, sizeof token);
        self->events.verdict(self->events.context, token, verdict, reason);
    }
}

static void answer_row(struct http_uplink *self, enum hf_verdict verdict, const char *reason)
{
    self->row_status = HF_OK;
    if (self->row_is_stored)
        self->events.verdict(self->events.context, self->row_token, verdict, reason);
    else
        hf_log_rationed(self->log, &self->relay_lines, self->now_ms, HF_LOG_WARNING,
                        "connection %s passed over a message of a QoS 0 line: %s",
                        self->config->name, reason);
}

/* The rows behind a refused batch share its verdict, or they would overtake it. */
static void refuse_all(struct http_uplink *self, enum hf_verdict verdict, const char *reason)
{
    answer_all(self, &self->posted_tokens, verdict, reason);
    answer_all(self, &self->filling.tokens, verdict, reason);
    if (self->posted_tokens.size == 0)
        hf_log_rationed(self->log, &self->relay_lines, self->now_ms, HF_LOG_WARNING,
                        "connection %s lost messages that are never stored: %s", self->config->name,
                        reason);
    hf_http_batch_clear(&self->filling);
    if (self->row_status == HF_EFULL)
        answer_row(self, verdict, reason);
}

/* The forwarder parks a lone row once a later one has passed, and the last of a batch may have
 * none. It is the culprit if it is refused alone after the rest of its refused group has passed. */
static void accuse(struct http_uplink *self, const char *reason)
{
    const struct hf_bytes tokens = hf_buffer_bytes(&self->posted_tokens);
    const size_t one = sizeof(uint64_t);
    const bool proven = self->passed_since && self->posted_rows == 1 && self->filling.rows == 0 &&
                        hf_bytes_equal(tokens, hf_buffer_bytes(&self->last_accused));

    self->passed_since = false;
    hf_buffer_clear(&self->last_accused);
    if (tokens.size > one)
        hf_buffer_put(&self->last_accused, tokens.data + tokens.size - one, one);
    refuse_all(self, proven ? HF_VERDICT_NEVER : HF_VERDICT_AMONG, reason);
}

static void take_reply(struct http_uplink *self, const struct hf_http_outcome *outcome)
{
    struct hf_error reason;
    const enum hf_reply_class class = hf_http_judge(self->config, &outcome->reply, &reason);

    hf_http_pace_answered(&self->pace, self->posted_size, self->now_ms - self->phase_ms);
    if (class == HF_REPLY_TOO_LARGE && self->posted_rows > 1)
        hf_http_pace_too_large(&self->pace, self->posted_size);
    if (class == HF_REPLY_DELIVERED) {
        answer_all(self, &self->posted_tokens, HF_VERDICT_OK, "");
        self->passed_since = true;
    } else if (class == HF_REPLY_ROW || class == HF_REPLY_TOO_LARGE) {
        accuse(self, reason.text);
    } else {
        self->base.retry_after_ms = outcome->retry_after_ms;
        refuse_all(self, HF_VERDICT_LATER, reason.text);
    }
}

static void announce(const struct http_uplink *self)
{
    const struct hf_uplink_info info = {
        .max_inflight = UINT32_MAX,
        .protocol = self->format->name,
        .reports_refusals = true,
        .groups = true,
        .answer_ms = HF_NEVER,
    };

    self->events.up(self->events.context, &info);
}

static void follow_exchange(struct http_uplink *self)
{
    struct hf_http_outcome outcome;
    const enum hf_http_end end = hf_http_client_step(self->client, self->now_ms, &outcome);
    const struct hf_http_traffic traffic = hf_http_client_traffic(self->client);
    const enum phase phase = self->phase;

    if (traffic.bytes_sent > self->base.bytes_sent)
        hf_bucket_spend(&self->bandwidth, traffic.bytes_sent - self->base.bytes_sent, self->now_ms);
    self->base.bytes_sent = traffic.bytes_sent;
    self->base.heard_ms = HF_MAX(self->base.heard_ms, traffic.heard_ms);
    if (end == HF_HTTP_BUSY)
        return;
    if (end == HF_HTTP_SILENT && phase == POSTING)
        hf_http_pace_timed_out(&self->pace, self->posted_size);
    if (end != HF_HTTP_ANSWERED) {
        const bool blames = end == HF_HTTP_HUNG_UP && phase == POSTING;
        go_down(self, blames ? HF_BLAME_MAYBE : HF_BLAME_NONE, outcome.cause.text);
        return;
    }
    self->base.heard_ms = self->now_ms;
    if (phase == POSTING)
        take_reply(self, &outcome);
    else if (phase == CONNECTING)
        announce(self);
    enter(self, IDLE);
}

static void post(struct http_uplink *self)
{
    const struct hf_http_config *http = &self->config->http;
    const struct hf_buffer spare = self->posted_tokens;

    if (self->row.claims != NULL)
        hf_claims_save(self->row.claims);
    hf_http_batch_write(&self->filling, self->format->opening, http->gzip, &self->body);
    if (self->body.failed) {
        go_down(self, HF_BLAME_NONE, "out of memory");
        return;
    }
    self->posted_rows = self->filling.rows;
    self->posted_size = self->filling.size;
    self->posted_tokens = self->filling.tokens;
    self->filling.tokens = spare;
    hf_http_batch_clear(&self->filling);
    enter(self, POSTING);
    hf_http_client_post(self->client, hf_buffer_bytes(&self->body),
                        http->request_timeout_ms << self->pace.doublings);
    if (self->row_status == HF_EFULL) {
        place_row(self);
        self->filling_due_ms = 0; /* It may have been flushed while it waited. */
    }
}

static int64_t post_due_ms(const struct http_uplink *self)
{
    if ((self->phase != IDLE && self->phase != KNOCKING) || self->filling.rows == 0)
        return HF_NEVER;
    return HF_MAX(self->filling_due_ms, hf_bucket_due_ms(&self->bandwidth));
}

/* So that a quiet connection does not go on saying up. */
static int64_t knock_due_ms(const struct http_uplink *self)
{
    return self->phase == IDLE ? self->phase_ms + self->config->keepalive_s * INT64_C(1000)
                               : HF_NEVER;
}

static bool row_is_refused(const struct http_uplink *self)
{
    return self->row_status == HF_EFORMAT || self->row_status == HF_ENOMEM;
}

static void uplink_step(struct hf_uplink *uplink, short revents, int64_t now_ms)
{
    struct http_uplink *self = self_of(uplink);

    (void)revents;
    self->now_ms = now_ms;
    if (self->row_status == HF_EFORMAT)
        answer_row(self, HF_VERDICT_NEVER, self->row_fault.text);
    else if (self->row_status == HF_ENOMEM)
        go_down(self, HF_BLAME_NONE, "out of memory");
    follow_exchange(self);

    if (post_due_ms(self) <= now_ms) {
        post(self);
    } else if (knock_due_ms(self) <= now_ms) {
        enter(self, KNOCKING);
        hf_http_client_knock(self->client, false, self->config->http.request_timeout_ms);
    }
    if (self->filling.rows > 0 && hf_bucket_due_ms(&self->bandwidth) > now_ms)
        self->throttled_until_ms = now_ms + 1000;
    uplink->throttled = now_ms < self->throttled_until_ms;
}

static int64_t uplink_prepare(struct hf_uplink *uplink, struct pollfd *fd)
{
    const struct http_uplink *self = self_of(uplink);
    const int64_t client_ms = hf_http_client_prepare(self->client, fd);
    const int64_t own_ms = HF_MIN(post_due_ms(self), knock_due_ms(self));

    return row_is_refused(self) ? 0 : HF_MIN(client_ms, own_ms);
}

static void uplink_destroy(struct hf_uplink *uplink)
{
    struct http_uplink *self = self_of(uplink);

    hf_http_client_free(self->client);
    hf_claims_free(self->row.claims);
    hf_http_row_free(&self->row);
    hf_http_batch_free(&self->filling);
    hf_buffer_free(&self->posted_tokens);
    hf_buffer_free(&self->body);
    hf_buffer_free(&self->last_accused);
    free(self);
}

static const struct hf_uplink_ops ops = {
    .connect = uplink_connect,
    .hang_up = uplink_hang_up,
    .leave = uplink_hang_up,
    .prepare = uplink_prepare,
    .step = uplink_step,
    .can_send = uplink_can_send,
    .send = uplink_send,
    .is_sending = uplink_is_sending,
    .destroy = uplink_destroy,
    .flush = uplink_flush,
};

enum hf_status hf_http_uplink_new(const struct hf_uplink_setup *setup, struct hf_uplink **out,
                                  struct hf_error *err)
{
    const struct hf_connection_config *config = setup->config;

    struct http_uplink *self = malloc(sizeof *self);

    if (self == NULL)
        return hf_fail_memory(err);
    *self = (struct http_uplink){
        .base = {.ops = &ops},
        .config = config,
        .format = hf_http_format_of(config),
        .log = setup->log,
        .events = setup->events,
        .row = {.config = config},
        .pace = hf_http_pace_of(config),
        .bandwidth = {.rate = config->bandwidth / 8},
    };

    const enum hf_status status =
        hf_http_client_new(config, self->format->content_type, &self->client, err);
    if (status == HF_OK)
        *out = &self->base;
    else
        uplink_destroy(&self->base);
    return status;
}
