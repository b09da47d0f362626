#include <stdlib.h>
#include <utlist.h>

#include "state.h"

#define RETRY_MS 500
#define MOST_EXPIRED_AT_ONCE 4096

uint64_t hf_flight_token(const struct hf_flight *flight)
{
    return hf_token(flight->lane, flight->position);
}

/* Servers refuse by topic, by size and by the retain flag. */
uint16_t hf_record_kind(const struct hf_record *record)
{
    const struct hf_message *message = &record->message;
    unsigned size_class = 0;

    for (size_t size = hf_message_size(message); size > 0; size /= 2)
        size_class++;
    return (uint16_t)hf_bytes_hash(message->topic, size_class * 2U + message->retain);
}

struct hf_flight *hf_flight_new(struct hf_forward *forward, enum hf_lane lane, uint64_t position,
                                const struct hf_record *record)
{
    struct hf_flight *flight = malloc(sizeof *flight);

    if (flight == NULL)
        hf_is_due(forward, forward->now.boot_ms + RETRY_MS);
    else
        *flight = (struct hf_flight){
            .lane = lane,
            .position = position,
            .size = hf_message_size(&record->message),
            .kind = hf_record_kind(record),
            .retained_topic =
                record->message.retain ? hf_bytes_hash(record->message.topic, 0) | 1 : 0,
        };
    return flight;
}

void hf_flight_free(struct hf_flight *flight)
{
    free(flight->reason);
    free(flight);
}

/* A NULL place is the front. */
static void insert_after(struct hf_flights *list, struct hf_flight *place, struct hf_flight *flight)
{
    DL_APPEND_ELEM(list->first, place, flight);
    if (flight->next != NULL)
        list->finger = flight;
    list->count++;
    list->bytes += flight->size;
}

static struct hf_flight *last_of(const struct hf_flights *list)
{
    return list->first != NULL ? list->first->prev : NULL;
}

static struct hf_flight *before(const struct hf_flights *list, const struct hf_flight *flight)
{
    return flight != list->first ? flight->prev : NULL;
}

void hf_flights_append(struct hf_flights *list, struct hf_flight *flight)
{
    insert_after(list, last_of(list), flight);
}

void hf_flights_remove(struct hf_flights *list, struct hf_flight *flight)
{
    list->finger = flight->next;
    DL_DELETE(list->first, flight);
    list->count--;
    list->bytes -= flight->size;
}

struct hf_flight *hf_flights_find(const struct hf_flights *list, enum hf_lane lane,
                                  uint64_t position)
{
    struct hf_flight *flight = list->finger;

    for (uint32_t left = list->count; left > 0; left--, flight = flight->next) {
        if (flight == NULL)
            flight = list->first;
        if (flight->position == position && flight->lane == lane)
            return flight;
    }
    return NULL;
}

void hf_flights_free(struct hf_flights *list)
{
    for (struct hf_flight *flight = list->first, *next; flight != NULL; flight = next) {
        next = flight->next;
        hf_flight_free(flight);
    }
    *list = (struct hf_flights){0};
}

void hf_flight_wait(struct hf_forward *forward, struct hf_flight *flight)
{
    struct hf_flights *list = &forward->lanes[flight->lane].waiting;
    struct hf_flight *place = last_of(list);

    if (flight->ahead) {
        hf_flights_append(&forward->spent, flight);
        return;
    }
    if (place != NULL && place->position > flight->position && list->finger != NULL)
        place = list->finger;
    while (place != NULL && place->next != NULL && place->next->position < flight->position)
        place = place->next;
    while (place != NULL && place->position > flight->position)
        place = before(list, place);
    insert_after(list, place, flight);
}

void hf_flight_set_aside(struct hf_forward *forward, struct hf_flight *flight, int64_t due_ms)
{
    struct hf_flight *place = last_of(&forward->aside);

    while (place != NULL && place->due_ms > due_ms)
        place = before(&forward->aside, place);
    flight->due_ms = due_ms;
    insert_after(&forward->aside, place, flight);
}

void hf_flight_launch(struct hf_forward *forward, struct hf_flight *flight,
                      const struct hf_record *record)
{
    flight->serial = ++forward->serial;
    flight->sent_ms = forward->now.boot_ms;
    flight->answered_at_send = forward->window.answered;
    flight->alone = (forward->hold.on && !flight->convoyed) || hf_judge_crowd(forward, flight) == 1;
    flight->overdue = false;
    flight->witnessed = hf_judge_is_witnessed(forward, flight);
    hf_flights_append(&forward->flying, flight);
    if (!flight->unpaced)
        hf_pacer_spend(&forward->pacer, forward->now.boot_ms);
    flight->unpaced = flight->urgent = false;
    forward->hurried |= flight->lane == HF_LANE_HIGH || flight->alone;
    hf_bucket_spend(&forward->max_rate, 1, forward->now.boot_ms);
    forward->link.active_ms = forward->now.boot_ms;
    hf_newest_note(forward, flight, false);

    const struct hf_record dressed = hf_dress(forward, flight, record);
    forward->uplink->ops->send(forward->uplink, hf_flight_token(flight), &dressed);
}

static bool asks_for_qos2(const struct hf_connection_config *config)
{
    for (size_t i = 0; i < config->topic_count; i++) {
        if (config->topics[i].out && config->topics[i].qos == 2)
            return true;
    }
    return false;
}

enum hf_status hf_read_any(struct hf_forward *forward, enum hf_lane lane, uint64_t *position,
                           uint64_t end, struct hf_record *record)
{
    if (*position >= end)
        return HF_ENOTFOUND;
    const enum hf_status status = forward->source.read(forward->source.context, lane, position,
                                                       record, &forward->status.last_error);

    if (status != HF_OK && status != HF_ENOTFOUND)
        hf_is_due(forward, forward->now.boot_ms + RETRY_MS);
    /* A backlog from lines that said 2 would never pass a server that lacks it. */
    if (status == HF_OK && record->send_qos == 2 && !asks_for_qos2(forward->config))
        record->send_qos = 1;
    return status == HF_OK && *position >= end ? HF_ENOTFOUND : status;
}

enum hf_status hf_read(struct hf_forward *forward, enum hf_lane lane, uint64_t *position,
                       uint64_t end, struct hf_record *record)
{
    for (unsigned expired = 0; expired < MOST_EXPIRED_AT_ONCE; expired++, ++*position) {
        const enum hf_status status = hf_read_any(forward, lane, position, end, record);

        if (status != HF_OK || hf_time_left_ms(forward, record) >= 0)
            return status;
        hf_shed_drop(forward, lane, *position, record, HF_FATE_EXPIRED);
    }
    forward->wake_ms = forward->now.boot_ms;
    return HF_EBUSY;
}

enum hf_status hf_flight_load(struct hf_forward *forward, struct hf_flights *list,
                              struct hf_flight *flight, struct hf_record *record)
{
    uint64_t position = flight->position;
    const enum hf_status status = hf_read(forward, flight->lane, &position, position + 1, record);

    if (status == HF_ENOTFOUND) {
        hf_flights_remove(list, flight);
        hf_flights_append(&forward->spent, flight);
    }
    return status;
}
