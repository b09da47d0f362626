#include "packs.h"

#include <string.h>

#include "holdfast/pack.h"

#define SPENT_TOPIC "$holdfast/pack"

_Static_assert(sizeof SPENT_TOPIC <= sizeof HF_PACK_TOPIC, "it is written over the pack's topic");

/* Needs no subscription, and no right to read. A receipt that is lost only causes a resend. */
static void send_receipt(const char *clientid, struct hf_bytes receipt)
{
    void *payload = mosquitto_malloc(receipt.size);

    if (payload == NULL)
        return;
    memcpy(payload, receipt.data, receipt.size);
    if (mosquitto_broker_publish(clientid, HF_RECEIPT_TOPIC, (int)receipt.size, payload, 0, false,
                                 NULL) != MOSQ_ERR_SUCCESS)
        mosquitto_free(payload);
}

/* A plugin cannot both acknowledge a message and drop it, so it is emptied and moved out of the
 * reach of #. The topic is changed in place, as versions differ on who frees a replaced one; all of
 * them free a replaced payload. */
static void spend(struct mosquitto_evt_message *published)
{
    memcpy(published->topic, SPENT_TOPIC, sizeof SPENT_TOPIC);
    published->payload = NULL;
    published->payloadlen = 0;
    published->retain = false;
}

int hf_take_pack(struct hf_gateway *gateway, struct mosquitto_evt_message *published)
{
    const struct hf_arrival pack = {
        .message = {.topic = hf_bytes_of(published->topic),
                    .payload = {published->payload, published->payloadlen}},
        .clientid = mosquitto_client_id(published->client),
        .username = mosquitto_client_username(published->client),
    };
    struct hf_bytes receipt;
    struct hf_error err;

    if (pack.clientid != NULL) {
        if (hf_gateway_take_pack(gateway, &pack, &receipt, &err) != HF_OK)
            return MOSQ_ERR_CONN_LOST;
        send_receipt(pack.clientid, receipt);
    }
    spend(published);
    return MOSQ_ERR_SUCCESS;
}
