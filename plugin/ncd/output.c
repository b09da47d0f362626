#include "output.h"

#include <stdarg.h>
#include <string.h>

#include "json.h"

struct hf_buffer *hf_ncd_begin(struct hf_ncd_output *output)
{
    hf_json_open(&output->json, NULL, '{');
    return &output->json;
}

static void write_original(struct hf_buffer *out, const struct hf_ncd_packet *packet)
{
    static const char *const networks[] = {"", "Point-Multipoint", "Repeater Mode", "DigiMesh"};

    hf_json_open(out, "original", '{');
    hf_json_text(out, "mac", packet->addr);
    hf_json_open(out, "receive_options", '{');
    hf_json_integer(out, "ack", packet->receive_options & 1);
    hf_json_integer(out, "broadcast", packet->receive_options >> 1 & 1);
    hf_json_text(out, "type", networks[packet->receive_options >> 6]);
    hf_json_close(out, '}');
    hf_json_bytes(out, "data", packet->payload);
    hf_json_text(out, "type", "receive_packet");
    hf_json_close(out, '}');
}

void hf_ncd_emit(struct hf_ncd_output *output, enum hf_ncd_kind kind,
                 const struct hf_ncd_packet *packet, unsigned sensor_type)
{
    struct hf_buffer *out = &output->json;

    if (kind == HF_NCD_READING)
        hf_json_text(out, "type", "sensor_data");
    hf_json_text(out, kind == HF_NCD_MODE ? "mac" : "addr", packet->addr);
    hf_json_integer(out, kind == HF_NCD_MODE ? "lastHeard" : "received", packet->received.wall_ms);
    if (packet->rssi != HF_NCD_NO_RSSI)
        hf_json_integer(out, "rssi", packet->rssi);
    if (output->options.original)
        write_original(out, packet);
    hf_json_close(out, '}');

    if (out->failed) {
        hf_ncd_discard(output, &output->counters.bad_payloads, packet, "out of memory");
    } else {
        const struct hf_ncd_message message = {
            .kind = kind,
            .addr = packet->addr,
            .sensor_type = sensor_type,
            .node_id = kind == HF_NCD_FOREIGN ? 0 : packet->payload.data[HF_NCD_AT_NODE_ID],
            .json = hf_buffer_bytes(out),
        };
        output->counters.readings += kind == HF_NCD_READING;
        output->options.on_message(output->options.context, &message);
    }
    hf_buffer_clear(out);
}

void hf_ncd_discard(struct hf_ncd_output *output, uint64_t *counter,
                    const struct hf_ncd_packet *packet, const char *format, ...)
{
    char cause[256];
    va_list arguments;

    ++*counter;
    if (output->options.on_fault == NULL)
        return;
    const size_t used = (size_t)snprintf(cause, sizeof cause, "sensor %s: ", packet->addr);
    va_start(arguments, format);
    vsnprintf(cause + used, sizeof cause - used, format, arguments);
    va_end(arguments);
    output->options.on_fault(output->options.context, cause, packet->position);
}

bool hf_ncd_require(struct hf_ncd_output *output, const struct hf_ncd_packet *packet, size_t size)
{
    if (packet->payload.size >= size)
        return true;
    hf_ncd_discard(output, &output->counters.bad_payloads, packet,
                   "the payload is too short: %zu bytes, where %zu are needed",
                   packet->payload.size, size);
    return false;
}

bool hf_ncd_spells(struct hf_bytes payload, size_t at, const char *word)
{
    const size_t size = strlen(word);

    return payload.size >= at + size && memcmp(payload.data + at, word, size) == 0;
}
