#include <math.h>
#include <stdlib.h>

#include "json.h"
#include "output.h"

#define PROBE_1_FAILED 0x02
#define PROBE_2_FAILED 0x04

static void write_battery(struct hf_buffer *out, const uint8_t *bytes, unsigned traits)
{
    const double raw = (double)hf_ncd_uint(bytes + HF_NCD_AT_BATTERY, 2);
    char digits[HF_JSON_NUMBER_SIZE];
    const char *text = hf_json_format_hundredths(digits, raw * 0.00322);

    hf_json_text(out, "battery", text);
    if (traits & HF_NCD_CURVED_BATTERY) {
        const double volts = strtod(text, NULL); /* The curve goes by the rounded voltage. */
        text = volts >= 3.3 ? "100"
               : volts <= 2.5
                   ? "0"
                   : hf_json_format_hundredths(digits, 100 * (1 - exp(-5 * (volts - 2.5))));
    } else {
        const double scaled = raw * 0.361; /* Apart, so that no compiler fuses the two roundings. */
        text = hf_json_format_hundredths(digits, HF_MAX(scaled - 269.66, 0));
    }
    hf_json_text(out, "battery_percent", text);
}

struct hf_buffer *hf_ncd_begin_reading(struct hf_ncd_output *output,
                                       const struct hf_ncd_packet *packet,
                                       const struct hf_ncd_type *type)
{
    const uint8_t *bytes = packet->payload.data;
    const uint8_t status = bytes[HF_NCD_AT_STATUS];
    const unsigned traits = hf_ncd_traits(type);
    const unsigned sensor_type = hf_ncd_type_at(packet, HF_NCD_AT_TYPE);

    hf_ncd_on_running(output, packet, sensor_type);
    struct hf_buffer *out = hf_ncd_begin(output);
    hf_json_integer(out, "nodeId", bytes[HF_NCD_AT_NODE_ID]);
    hf_json_integer(out, "firmware", bytes[HF_NCD_AT_FIRMWARE]);
    write_battery(out, bytes, traits);
    hf_json_integer(out, "counter", bytes[HF_NCD_AT_COUNTER]);
    hf_json_integer(out, "sensor_type", sensor_type);
    if (type != NULL && !(traits & HF_NCD_NAMELESS))
        hf_json_text(out, "sensor_name", type->name);
    if (traits & HF_NCD_TWO_PROBES) {
        hf_json_open(out, "data", '{');
        if (status & PROBE_1_FAILED)
            hf_json_literal(out, "probe_1_error", "true");
        if (status & PROBE_2_FAILED)
            hf_json_literal(out, "probe_2_error", "true");
        hf_json_close(out, '}');
    }
    if (traits & HF_NCD_BANKED) {
        const bool last_bank = bytes[HF_NCD_AT_BODY] == bytes[HF_NCD_AT_BODY + 1];
        hf_json_integer(out, "ct_firmware", status >> 4);
        hf_json_literal(out, "otf_515", (status & 1) && last_bank ? "true" : "false");
    }
    return out;
}

void hf_ncd_publish_reading(struct hf_ncd_output *output, const struct hf_ncd_packet *packet,
                            const struct hf_ncd_type *type, const struct hf_ncd_layout *layout)
{
    const struct hf_bytes payload = packet->payload;
    struct hf_buffer *out = hf_ncd_begin_reading(output, packet, layout != NULL ? type : NULL);

    if (layout == NULL) {
        output->counters.unknown++;
        hf_json_open(out, "sensor_data", '{');
        hf_json_text(out, "type", "unknown");
        hf_json_bytes(
            out, "data",
            (struct hf_bytes){payload.data + HF_NCD_AT_BODY, payload.size - HF_NCD_AT_BODY});
        hf_json_close(out, '}');
    } else if (layout->fields != NULL) {
        hf_json_open(out, "sensor_data", '{');
        hf_ncd_write_fields(out, layout->fields, payload);
        hf_json_close(out, '}');
    } else if (layout->error != NULL) {
        hf_json_open(out, "data", '{');
        hf_json_text(out, "error", layout->error);
        hf_json_close(out, '}');
    }
    hf_ncd_emit(output, HF_NCD_READING, packet, hf_ncd_type_at(packet, HF_NCD_AT_TYPE));
}

#define UNATTACHED(probe) \
    "Probe is " probe " unattached, unable to collect sensor data. Check probe connection."

void hf_ncd_publish_unattached(struct hf_ncd_output *output, const struct hf_ncd_packet *packet,
                               const struct hf_ncd_type *type)
{
    const bool first = packet->payload.data[HF_NCD_AT_STATUS] & PROBE_1_FAILED;
    struct hf_buffer *out = hf_ncd_begin_reading(output, packet, type);

    hf_json_open(out, "sensor_data", '{');
    hf_json_text(out, "error", first ? UNATTACHED("1") : UNATTACHED("2"));
    hf_json_integer(out, "probe", first ? 1 : 2);
    hf_json_close(out, '}');
    hf_ncd_emit(output, HF_NCD_READING, packet, type->id);
}
