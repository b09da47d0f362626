#include "holdfast/uplink.h"

#include "transports.h"

enum hf_status hf_uplink_new(const struct hf_uplink_setup *setup, struct hf_uplink **out,
                             struct hf_error *err)
{
    const struct hf_connection_config *config = setup->config;

    if (config->name[0] == '$')
        return hf_local_uplink_new(setup, out, err);
    if (config->pack)
        return hf_pack_uplink_new(setup, out, err);
    if (config->format == HF_FORMAT_SPARKPLUG)
        return hf_sparkplug_uplink_new(setup, out, err);
    if (hf_format_is_http(config->format))
        return hf_http_uplink_new(setup, out, err);
    return hf_mqtt_uplink_new(setup, out, err);
}
