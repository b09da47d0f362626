/* A libmosquitto client, set up from the command line. */
#ifndef HOLDFAST_NCD_CLIENT_H
#define HOLDFAST_NCD_CLIENT_H

#include <mosquitto.h>

#include "settings.h"

/* What a connection asks of the broker. */
struct hf_ncd_offer {
    int protocol; /* MQTT_PROTOCOL_* */
    bool retain;  /* Of the will and the status. */
};

/* Makes one with credentials, TLS and the will, not yet connected. context goes to its callbacks.
 */
enum hf_status hf_ncd_client_new(const struct hf_ncd_settings *settings, struct hf_ncd_offer offer,
                                 void *context, struct mosquitto **out, struct hf_error *err);

#endif
