/* The upstream. It checks the order of first arrivals, and what becomes of retained messages. */
#include <inttypes.h>
#include <stdio.h>

#include "support/sim_parts.h"

#define UNANSWERED_TO_SUSPECT 3

void hf_sim_left_unanswered(struct hf_sim *sim, struct hf_sim_message *message)
{
    sim->server.had_cause |= ++message->unanswered >= UNANSWERED_TO_SUSPECT;
}

static void note_refusal(struct hf_sim *sim, struct hf_sim_message *message)
{
    message->refused = true;
    sim->server.had_cause = true;
}

/* A message may be passed only if it was itself turned down or left unanswered. */
static void check_order(struct hf_sim *sim, const struct hf_sim_packet *packet)
{
    const struct hf_sim_message *message = hf_sim_message(sim, packet->number);
    const enum hf_lane lane = hf_sim_lane_of(message->kind);
    uint64_t *ordered = &sim->journal.lanes[lane].ordered;
    bool passes = false;

    for (uint64_t position = *ordered; position < message->position; position++) {
        const uint32_t number = hf_sim_entry(sim, lane, position)->number;
        const struct hf_sim_message *earlier = hf_sim_message(sim, number);
        const bool missing = earlier->arrivals == 0 && earlier->fate == HF_SIM_QUEUED;
        const bool excused = !missing || earlier->refused || earlier->unanswered > 0;

        passes |= missing;
        hf_sim_check(sim, !missing || sim->server.had_cause,
                     "message %" PRIu32 " came before %" PRIu32 " for no reason", packet->number,
                     number);
        hf_sim_check(sim, excused, "message %" PRIu32 " came before %" PRIu32, packet->number,
                     number);
    }
    *ordered = HF_MAX(*ordered, message->position);
    sim->server.late += passes;
}

static void retain(struct hf_sim *sim, uint32_t number)
{
    int64_t *retained = &sim->server.retained[hf_sim_message(sim, number)->kind.topic];

    /* One that is still queued will be sent again, and so puts things right. */
    if (*retained > number) {
        sim->server.overwrites++;
        hf_sim_check(sim, hf_sim_message(sim, (uint64_t)*retained)->fate != HF_FATE_DELIVERED,
                     "retained message %" PRIu32 " overwrote %" PRId64, number, *retained);
    }
    *retained = number;
}

static void accept_message(struct hf_sim *sim, const struct hf_sim_packet *packet)
{
    struct hf_sim_message *message = hf_sim_message(sim, packet->number);

    if (message->arrivals > 0) {
        sim->server.repeats++;
    } else {
        if (!sim->config.live_first)
            check_order(sim, packet);
        message->arrived_ms = sim->now_ms;
        sim->server.distinct++;
    }
    message->arrivals++;
    message->host_has_it |= sim->server.host_alive;
    if (packet->retain)
        retain(sim, packet->number);
}

static enum hf_sim_reply reply_to(struct hf_sim *sim, const struct hf_sim_packet *group,
                                  size_t count)
{
    if (sim->server.to_everything != HF_SIM_ACCEPT)
        return sim->server.to_everything;
    for (size_t i = 0; i < count && !sim->server.cured; i++) {
        const enum hf_sim_reply poison = hf_sim_message(sim, group[i].number)->kind.poison;
        if (poison != HF_SIM_ACCEPT)
            return poison;
    }
    return hf_sim_chance(sim, sim->server.later_chance) ? HF_SIM_LATER : HF_SIM_ACCEPT;
}

static enum hf_verdict verdict_for(const struct hf_sim *sim, enum hf_sim_reply reply)
{
    if (reply == HF_SIM_ACCEPT)
        return HF_VERDICT_OK;
    if (reply == HF_SIM_LATER)
        return HF_VERDICT_LATER;
    if (sim->link.info.groups)
        return HF_VERDICT_AMONG;
    return reply == HF_SIM_NEVER ? HF_VERDICT_NEVER : HF_VERDICT_SUSPECT;
}

static bool survives(struct hf_sim *sim, const struct hf_sim_packet *group, size_t count)
{
    struct hf_sim_link *link = &sim->link;

    for (size_t i = 0; i < count; i++)
        link->bytes_left -= hf_sim_message(sim, group[i].number)->kind.size;
    return (link->life_bytes == 0 || link->bytes_left >= 0) &&
           !hf_sim_chance(sim, link->cut_chance);
}

static void answer(struct hf_sim *sim, const struct hf_sim_packet *group, size_t count)
{
    const enum hf_sim_reply reply = reply_to(sim, group, count);
    const bool says_nothing =
        reply == HF_SIM_IGNORE || reply == HF_SIM_HANG_UP || reply == HF_SIM_NEVER_BY_HANGING_UP;

    for (size_t i = 0; i < count; i++) {
        struct hf_sim_packet packet = group[i];

        if (reply == HF_SIM_ACCEPT)
            accept_message(sim, &packet);
        else
            note_refusal(sim, hf_sim_message(sim, packet.number));
        packet.type = HF_SIM_VERDICT;
        packet.verdict = verdict_for(sim, reply);
        if (!says_nothing)
            hf_sim_send_down(sim, packet);
    }
    if (reply == HF_SIM_HANG_UP)
        hf_sim_cut(sim);
    else if (reply == HF_SIM_SUSPECT_AND_HANG_UP)
        hf_sim_close(sim, HF_BLAME_MAYBE);
    else if (reply == HF_SIM_NEVER_BY_HANGING_UP)
        hf_sim_close(sim, HF_BLAME_MESSAGE);
}

int64_t hf_sim_server_due_ms(const struct hf_sim *sim)
{
    const struct hf_sim_packet *next = hf_sim_peek(&sim->link.up, 0);

    if (next == NULL || sim->link.severed)
        return HF_NEVER;
    return HF_MAX(next->due_ms, sim->server.stalled_until_ms);
}

void hf_sim_serve(struct hf_sim *sim)
{
    const struct hf_sim_packet *group = hf_sim_peek(&sim->link.up, 0);
    size_t count = 1;

    while (!group[count - 1].ends_group)
        count++;
    if (survives(sim, group, count))
        answer(sim, group, count);
    else
        hf_sim_cut(sim);
    hf_sim_take(&sim->link.up, count);
}

static void send_state(struct hf_sim *sim, bool old_format, bool retained)
{
    const struct hf_buffer *state = &sim->server.states[old_format];
    struct hf_sim_packet packet = {
        .type = HF_SIM_STATE, .old_format = old_format, .retain = retained};

    if (state->size == 0)
        return;
    snprintf(packet.state, sizeof packet.state, "%s", (const char *)state->data);
    hf_sim_send_down(sim, packet);
}

void hf_sim_send_states(struct hf_sim *sim)
{
    send_state(sim, false, true);
    send_state(sim, true, true);
}

void hf_sim_state_text(struct hf_sim *sim, bool old_format, const char *payload)
{
    hf_buffer_clear(&sim->server.states[old_format]);
    hf_buffer_printf(&sim->server.states[old_format], "%s", payload);
    send_state(sim, old_format, false);
}

void hf_sim_state(struct hf_sim *sim, bool online, int64_t timestamp)
{
    char json[64];

    snprintf(json, sizeof json, "{\"online\":%s,\"timestamp\":%" PRId64 "}",
             online ? "true" : "false", timestamp);
    if (timestamp != 0)
        hf_sim_state_text(sim, false, json);
    else
        hf_sim_state_text(sim, true, online ? "ONLINE" : "OFFLINE");
}
