/* An uplink and the network behind it. It checks that the forwarder keeps to uplink.h. */
#include <inttypes.h>
#include <stddef.h>

#include "support/sim_parts.h"

#define HEADER_SIZE 8
#define REORDER_REACH 5

static struct hf_sim *sim_of(struct hf_uplink *uplink)
{
    return (struct hf_sim *)(void *)((char *)uplink - offsetof(struct hf_sim, link.base));
}

static size_t length_of(const struct hf_sim_line *line)
{
    return line->packets.size / sizeof(struct hf_sim_packet) - line->taken;
}

struct hf_sim_packet *hf_sim_peek(const struct hf_sim_line *line, size_t index)
{
    return index < length_of(line)
               ? (struct hf_sim_packet *)(void *)line->packets.data + line->taken + index
               : NULL;
}

void hf_sim_take(struct hf_sim_line *line, size_t count)
{
    line->taken += count;
    if (line->taken >= length_of(line)) {
        hf_buffer_consume(&line->packets, line->taken * sizeof(struct hf_sim_packet));
        line->taken = 0;
    }
}

static void put(struct hf_sim_line *line, struct hf_sim_packet packet)
{
    hf_buffer_put(&line->packets, &packet, sizeof packet);
}

static int64_t keepalive_ms(const struct hf_sim *sim)
{
    return sim->config.keepalive_s * HF_SECOND;
}

static void reorder(struct hf_sim *sim)
{
    const size_t length = length_of(&sim->link.down);
    const size_t back = (size_t)hf_sim_between(sim, 0, (int64_t)HF_MIN(length - 1, REORDER_REACH));
    struct hf_sim_packet *last = hf_sim_peek(&sim->link.down, length - 1);
    struct hf_sim_packet *other = last - back;
    const struct hf_sim_packet was = *other;

    for (const struct hf_sim_packet *between = other; between <= last; between++) {
        if (between->type != HF_SIM_VERDICT)
            return;
    }
    *other = *last;
    *last = was;
    last->due_ms = other->due_ms;
    other->due_ms = was.due_ms;
}

void hf_sim_send_down(struct hf_sim *sim, struct hf_sim_packet packet)
{
    struct hf_sim_link *link = &sim->link;
    const struct hf_sim_packet *last = hf_sim_peek(&link->down, length_of(&link->down) - 1);

    if (link->phase != HF_SIM_UP || link->severed)
        return;
    packet.due_ms = HF_MAX(sim->now_ms + link->round_trip_ms / 2, last != NULL ? last->due_ms : 0);
    put(&link->down, packet);
    if (link->reorders && !link->info.groups)
        reorder(sim);
}

void hf_sim_close(struct hf_sim *sim, enum hf_blame blame)
{
    hf_sim_send_down(sim, (struct hf_sim_packet){.type = HF_SIM_CLOSE, .blame = blame});
    sim->link.severed = true;
}

/* A reset may overtake the answers that are on their way. */
void hf_sim_cut(struct hf_sim *sim)
{
    if (sim->link.phase != HF_SIM_UP || sim->link.severed)
        return;
    hf_sim_trace(sim, "cut");
    if (hf_sim_chance(sim, 50))
        hf_sim_take(&sim->link.down, length_of(&sim->link.down));
    hf_sim_close(sim, HF_BLAME_MAYBE);
}

void hf_sim_silence(struct hf_sim *sim)
{
    hf_sim_trace(sim, "silence");
    hf_sim_take(&sim->link.down, length_of(&sim->link.down));
    sim->link.severed = true;
}

static void hang_up(struct hf_uplink *uplink)
{
    struct hf_sim *sim = sim_of(uplink);
    struct hf_sim_link *link = &sim->link;

    for (uint64_t number = sim->journal.accepted; link->inflight > 0;) {
        struct hf_sim_message *message = hf_sim_message(sim, --number);
        if (message->flying) {
            message->flying = false;
            link->inflight--;
            hf_sim_left_unanswered(sim, message);
        }
    }
    hf_sim_take(&link->up, length_of(&link->up));
    hf_sim_take(&link->down, length_of(&link->down));
    link->phase = HF_SIM_DOWN;
    link->held = 0;
    link->free_us = 0;
}

static void leave(struct hf_uplink *uplink)
{
    sim_of(uplink)->link.goodbyes++;
    hang_up(uplink);
}

static void fall(struct hf_sim *sim, enum hf_blame blame, const char *cause)
{
    hf_sim_trace(sim, "down: %s", cause);
    hang_up(&sim->link.base);
    sim->link.events.down(sim->link.events.context, blame, cause);
}

static void connect_link(struct hf_uplink *uplink, int64_t now_ms)
{
    struct hf_sim *sim = sim_of(uplink);
    struct hf_sim_link *link = &sim->link;

    (void)now_ms;
    hf_sim_check(sim, link->phase == HF_SIM_DOWN, "connected twice");
    hf_sim_check(sim, sim->now_ms >= link->barred_ms, "connected before Retry-After was over");
    link->phase = HF_SIM_CONNECTING;
    link->answer_ms = sim->now_ms + 2 * link->round_trip_ms;
    link->attempts++;
}

static void rise(struct hf_sim *sim)
{
    struct hf_sim_link *link = &sim->link;

    link->phase = HF_SIM_UP;
    link->severed = false;
    link->heard_ms = sim->now_ms;
    link->ping_ms = sim->now_ms + keepalive_ms(sim);
    link->cut_ms = link->life_ms > 0
                       ? sim->now_ms + hf_sim_between(sim, link->life_ms, 2 * link->life_ms)
                       : HF_NEVER;
    link->bytes_left = hf_sim_between(sim, link->life_bytes, 2 * link->life_bytes);
    hf_sim_trace(sim, "up");
    link->events.up(link->events.context, &link->info);
    hf_sim_send_states(sim);
}

static void carry(struct hf_sim *sim, size_t size)
{
    struct hf_sim_link *link = &sim->link;

    link->base.bytes_sent += size + HEADER_SIZE;
    link->free_us = HF_MAX(link->free_us, sim->now_ms * 1000);
    if (link->bits_per_s > 0)
        link->free_us += (int64_t)((size + HEADER_SIZE) * UINT64_C(8000000) / link->bits_per_s);
}

static void flush(struct hf_uplink *uplink)
{
    struct hf_sim *sim = sim_of(uplink);
    struct hf_sim_link *link = &sim->link;

    if (link->held == 0)
        return;
    struct hf_sim_packet *group = hf_sim_peek(&link->up, length_of(&link->up) - link->held);
    for (uint32_t i = 0; i < link->held; i++)
        carry(sim, hf_sim_message(sim, group[i].number)->kind.size);
    for (uint32_t i = 0; i < link->held; i++) {
        group[i].left_ms = link->free_us / 1000;
        group[i].due_ms = group[i].left_ms + link->round_trip_ms / 2;
    }
    group[link->held - 1].ends_group = true;
    link->held = 0;
    link->requests++;
}

static int64_t dead_ms(const struct hf_sim *sim)
{
    return sim->link.severed ? sim->link.heard_ms + 2 * keepalive_ms(sim) : HF_NEVER;
}

static int64_t room_ms(const struct hf_sim *sim)
{
    return sim->link.free_us / 1000 - sim->link.buffer_ms;
}

static int64_t prepare(struct hf_uplink *uplink, struct pollfd *fd)
{
    const struct hf_sim *sim = sim_of(uplink);
    const struct hf_sim_link *link = &sim->link;
    const struct hf_sim_packet *next = hf_sim_peek(&link->down, 0);
    int64_t due_ms = HF_MIN(HF_MIN(link->ping_ms, link->cut_ms), dead_ms(sim));

    fd->fd = -1;
    if (link->phase != HF_SIM_UP)
        return link->phase == HF_SIM_DOWN ? HF_NEVER : link->answer_ms - sim->booted_ms;
    if (next != NULL)
        due_ms = HF_MIN(due_ms, next->due_ms);
    if (link->clogged)
        due_ms = HF_MIN(due_ms, room_ms(sim));
    if (link->held > 0)
        due_ms = HF_MIN(due_ms, link->held_ms + link->group_delay_ms);
    return due_ms - sim->booted_ms;
}

static void give_verdict(struct hf_sim *sim, const struct hf_sim_packet *packet)
{
    struct hf_sim_link *link = &sim->link;

    hf_sim_trace(sim, "verdict %d on %" PRIu32, (int)packet->verdict, packet->number);
    hf_sim_message(sim, packet->number)->flying = false;
    link->inflight--;
    if (packet->verdict == HF_VERDICT_LATER) {
        link->base.retry_after_ms = sim->server.retry_after_ms;
        link->barred_ms =
            HF_MAX(link->barred_ms, sim->now_ms + HF_MIN(sim->server.retry_after_ms, HF_HOUR));
    }
    link->events.verdict(link->events.context, packet->token, packet->verdict,
                         packet->verdict == HF_VERDICT_OK ? "" : "the server says no");
}

static void receive(struct hf_sim *sim, const struct hf_sim_packet *packet)
{
    struct hf_sim_link *link = &sim->link;

    link->heard_ms = sim->now_ms;
    if (packet->type == HF_SIM_CLOSE) {
        fall(sim, packet->blame, "the server closed the connection");
    } else if (packet->type == HF_SIM_VERDICT) {
        give_verdict(sim, packet);
    } else if (packet->type == HF_SIM_STATE) {
        const struct hf_message message = {
            .topic = hf_bytes_of(packet->old_format ? HF_STATE_2_2 HF_SIM_HOST
                                                    : HF_STATE_3_0 HF_SIM_HOST),
            .payload = hf_bytes_of(packet->state),
            .qos = 1,
            .retain = packet->retain,
        };
        hf_sim_trace(sim, "STATE %s", packet->state);
        link->events.inbound(link->events.context, &message);
    }
}

static void step(struct hf_uplink *uplink, short revents, int64_t now_ms)
{
    struct hf_sim *sim = sim_of(uplink);
    struct hf_sim_link *link = &sim->link;
    const struct hf_sim_packet *next;

    (void)revents;
    (void)now_ms;
    if (link->phase == HF_SIM_CONNECTING && sim->now_ms >= link->answer_ms) {
        if (link->unreachable)
            fall(sim, HF_BLAME_NONE, "connection refused");
        else
            rise(sim);
    }
    while ((next = hf_sim_peek(&link->down, 0)) != NULL && next->due_ms <= sim->now_ms) {
        const struct hf_sim_packet packet = *next;
        hf_sim_take(&link->down, 1);
        receive(sim, &packet);
    }
    if (link->phase != HF_SIM_UP)
        return;
    link->clogged = false;
    uplink->heard_ms = link->heard_ms - sim->booted_ms;
    if (link->held > 0 && sim->now_ms >= link->held_ms + link->group_delay_ms)
        flush(uplink);
    if (sim->now_ms >= link->ping_ms) {
        link->ping_ms = sim->now_ms + keepalive_ms(sim);
        hf_sim_send_down(sim, (struct hf_sim_packet){.type = HF_SIM_PONG});
    }
    if (sim->now_ms >= link->cut_ms) {
        link->cut_ms = HF_NEVER;
        hf_sim_cut(sim);
    }
    if (sim->now_ms >= dead_ms(sim))
        fall(sim, HF_BLAME_NONE, "the server has gone silent");
}

static bool can_send(struct hf_uplink *uplink, const struct hf_record *record)
{
    struct hf_sim *sim = sim_of(uplink);

    (void)record;
    sim->link.clogged = sim->link.buffer_ms > 0 && sim->now_ms < room_ms(sim);
    return sim->link.phase == HF_SIM_UP && !sim->link.clogged;
}

static void send_record(struct hf_uplink *uplink, uint64_t token, const struct hf_record *record)
{
    struct hf_sim *sim = sim_of(uplink);
    struct hf_sim_link *link = &sim->link;
    const uint32_t most = sim->config.max_inflight > 0 ? sim->config.max_inflight : UINT32_MAX;

    hf_sim_check(sim, link->phase == HF_SIM_UP && !sim->paused, "sent while down or paused");
    if (record->send_qos == 0) {
        carry(sim, hf_message_size(&record->message));
        link->relays++;
        return;
    }
    const uint32_t number = (uint32_t)record->id.serial;
    struct hf_sim_message *message = hf_sim_message(sim, number);
    hf_sim_trace(sim, "send %" PRIu32 "%s", number, record->message.retain ? " retained" : "");
    hf_sim_check(sim, !message->flying, "message %" PRIu32 " is in flight twice", number);
    hf_sim_check(sim, message->fate == HF_SIM_QUEUED, "message %" PRIu32 " is not queued", number);
    hf_sim_check(sim, link->inflight < HF_MIN(most, link->info.max_inflight), "too many in flight");
    hf_sim_check(sim, sim->now_ms >= link->barred_ms, "sent before Retry-After was over");
    put(&link->up, (struct hf_sim_packet){.left_ms = HF_NEVER,
                                          .due_ms = HF_NEVER,
                                          .token = token,
                                          .number = number,
                                          .retain = record->message.retain});
    message->flying = true;
    message->sends++;
    link->sends++;
    link->inflight++;
    link->most_inflight = HF_MAX(link->most_inflight, link->inflight);
    hf_buffer_clear(&link->properties);
    hf_buffer_put_bytes(&link->properties, record->message.properties);
    if (link->held++ == 0)
        link->held_ms = sim->now_ms;
    if (!link->info.groups || link->held >= link->group_size)
        flush(uplink);
}

static bool is_sending(struct hf_uplink *uplink, uint64_t token)
{
    const struct hf_sim *sim = sim_of(uplink);
    const struct hf_sim_packet *packet;

    for (size_t i = 0; (packet = hf_sim_peek(&sim->link.up, i)) != NULL; i++) {
        if (packet->token == token)
            return packet->left_ms > sim->now_ms;
    }
    return false;
}

static void forget(struct hf_uplink *uplink, uint64_t token)
{
    const struct hf_sim *sim = sim_of(uplink);
    const struct hf_sim_packet *packet;

    for (size_t i = 0; i < 16 && (packet = hf_sim_peek(&sim->link.up, i)) != NULL; i++)
        hf_sim_check(sim, packet->token != token, "told to forget what is in flight");
}

static void destroy(struct hf_uplink *uplink)
{
    struct hf_sim_link *link = &sim_of(uplink)->link;

    hf_buffer_free(&link->up.packets);
    hf_buffer_free(&link->down.packets);
    hf_buffer_free(&link->properties);
}

void hf_sim_link_init(struct hf_sim *sim)
{
    static const struct hf_uplink_ops ops = {
        .connect = connect_link,
        .hang_up = hang_up,
        .leave = leave,
        .prepare = prepare,
        .step = step,
        .can_send = can_send,
        .send = send_record,
        .is_sending = is_sending,
        .forget = forget,
        .destroy = destroy,
        .flush = flush,
    };

    sim->link = (struct hf_sim_link){
        .base = {.ops = &ops},
        .info = {.max_inflight = UINT16_MAX, .protocol = "simulated", .reports_refusals = true},
        .round_trip_ms = 20,
    };
}
