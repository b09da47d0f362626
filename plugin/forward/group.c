/* A refused group says only that one of its messages may be at fault. They go again half at a time,
 * with nothing else in flight. A half that passes is done with, and one that is refused is halved
 * again, so one culprit among n costs about 2 log n requests. */
#include "state.h"

void hf_group_halve(struct hf_flight *flight, uint32_t count)
{
    const uint32_t crowd = flight->history.crowd;

    flight->history.crowd = ((crowd > 0 ? HF_MIN(crowd, count) : count) + 1) / 2;
}

void hf_group_accuse(struct hf_forward *forward, struct hf_flight *flight)
{
    if (forward->accused.count == 0)
        forward->group_refusal = forward->status.last_error;
    hf_flights_append(&forward->accused, flight);
}

void hf_group_split_accused(struct hf_forward *forward)
{
    const uint32_t count = forward->accused.count;

    while (forward->accused.first != NULL) {
        struct hf_flight *flight = forward->accused.first;

        hf_flights_remove(&forward->accused, flight);
        /* A long hold tries many scouts, which must not all go alone once it is over. */
        if (!forward->hold.scouting)
            hf_group_halve(flight, count);
        flight->unpaced = true; /* It has been paid for, and nobody has received it. */
        if (count == 1)
            hf_judge_strike(forward, flight, forward->group_refusal.text);
        else
            hf_flight_wait(forward, flight);
    }
}

bool hf_group_admits(const struct hf_forward *forward, uint32_t crowd)
{
    const struct hf_flights *flying = &forward->flying;

    return flying->first == NULL ||
           (crowd == flying->first->history.crowd && (crowd == 0 || flying->count < crowd));
}

/* A group is not left to wait for more while no more can come before it is answered. */
void hf_group_flush(struct hf_forward *forward, enum hf_limit limit)
{
    struct hf_uplink *uplink = forward->uplink;
    const struct hf_flight *oldest = forward->flying.first;
    const bool hurried = forward->hurried;

    forward->hurried = false;
    if (!forward->status.link.groups || oldest == NULL)
        return;
    const bool shut = limit == HF_LIMIT_RECEIVE_MAXIMUM || limit == HF_LIMIT_MAX_INFLIGHT;
    const bool idle =
        limit == HF_LIMIT_NONE || limit == HF_LIMIT_LINGER || limit == HF_LIMIT_REFUSALS;
    const bool awaited =
        idle && (oldest->history.crowd > 0 || forward->clearing || forward->hold.on);
    if (hurried || awaited || (shut && uplink->ops->is_sending(uplink, hf_flight_token(oldest))))
        uplink->ops->flush(uplink);
}
