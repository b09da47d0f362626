#include "holdfast/uplink.h"

#include "http_uplink.h"
#include "mqtt_uplink.h"

enum hf_status hf_uplink_new(const struct hf_connection_config *config,
                             const struct hf_uplink_events *events, const struct hf_log *log,
                             struct hf_uplink **out, struct hf_error *err)
{
    if (hf_format_is_http(config->format))
        return hf_http_uplink_new(config, events, log, out, err);
    return hf_mqtt_uplink_new(config, events, log, out, err);
}
