/* From frames to packets, by way of the wait for their signal strength, to the part that reads each
 * kind. A received frame's data is:
 *
 *     90 | address (8) | FF FE | options | payload
 *     91 | address (8) | FF FE | endpoints (2) | cluster (2) | profile (2) | options | payload
 */
#include <stdlib.h>
#include <string.h>

#include "json.h"
#include "stream.h"

#define PAYLOAD_AT 12
#define EXPLICIT_PAYLOAD_AT 18
#define EXPLICIT_CLUSTER_AT 13
#define LINK_TEST_CLUSTER 0x0094

/* The payloads of a bare stream have this size, and the type where others have the battery. */
#define BARE_SIZE 180

#define WAITING_MAX 128

/* A packet whose signal strength has been asked for. */
struct waiting {
    uint8_t frame_id;
    struct hf_ncd_packet packet;
    uint8_t payload[HF_XBEE_DATA_MAX];
};

struct hf_ncd_decoder {
    struct hf_ncd_output output;
    struct hf_ncd_streams streams;
    struct hf_xbee_parser parser;
    struct hf_moment now;
    int64_t quiet_ms; /* When the line will count as quiet. */

    struct hf_buffer question;
    uint8_t latest_frame_id;
    size_t oldest, waiting_count;
    struct waiting waiting[WAITING_MAX]; /* A ring. */
};

static void on_reading(struct hf_ncd_decoder *decoder, const struct hf_ncd_packet *packet)
{
    struct hf_ncd_output *output = &decoder->output;
    const struct hf_bytes payload = packet->payload;

    if (!hf_ncd_require(output, packet, HF_NCD_AT_BODY))
        return;
    const struct hf_ncd_type *bare =
        payload.size == BARE_SIZE ? hf_ncd_find_type(hf_ncd_type_at(packet, HF_NCD_AT_BATTERY))
                                  : NULL;
    if (hf_ncd_traits(bare) & HF_NCD_BARE_STREAMS) {
        hf_ncd_streams_add(&decoder->streams, packet, bare, &hf_ncd_time_domain_stream);
        return;
    }

    const struct hf_ncd_type *type = hf_ncd_find_type(hf_ncd_type_at(packet, HF_NCD_AT_TYPE));
    const struct hf_ncd_layout *layout = type != NULL ? hf_ncd_find_layout(type, payload) : NULL;
    if (hf_ncd_on_notice(output, packet, layout))
        return;
    if (layout != NULL && !hf_ncd_require(output, packet, hf_ncd_layout_size(layout)))
        return;
    if (layout != NULL && layout->stream != NULL)
        hf_ncd_streams_add(&decoder->streams, packet, type, layout->stream);
    else
        hf_ncd_publish_reading(output, packet, type, layout);
}

static void on_packet(struct hf_ncd_decoder *decoder, const struct hf_ncd_packet *packet)
{
    struct hf_ncd_output *output = &decoder->output;

    switch (packet->payload.data[0]) {
    case 0x7F:
        on_reading(decoder, packet);
        break;
    case 0x7A:
        hf_ncd_on_power_up(output, packet);
        break;
    case 0x7C:
        hf_ncd_on_config_reply(output, packet);
        break;
    case 0x7D:
        hf_ncd_on_config_error(output, packet);
        break;
    case 0x4F:
    case 0x5F:
    case 0x6D:
    case 0x6F:
        break; /* An exchange of settings, which is for whoever configures the sensors. */
    default:
        hf_json_bytes(hf_ncd_begin(output), "data", packet->payload);
        hf_ncd_emit(output, HF_NCD_FOREIGN, packet, 0);
    }
}

static struct waiting *waiting_at(struct hf_ncd_decoder *decoder, size_t place)
{
    return &decoder->waiting[(decoder->oldest + place) % WAITING_MAX];
}

static void release_oldest(struct hf_ncd_decoder *decoder)
{
    on_packet(decoder, &waiting_at(decoder, 0)->packet);
    decoder->waiting_count--;
    decoder->oldest = decoder->waiting_count > 0 ? (decoder->oldest + 1) % WAITING_MAX : 0;
}

static void ask_rssi(struct hf_ncd_decoder *decoder, const struct hf_ncd_packet *packet)
{
    const struct hf_ncd_options *options = &decoder->output.options;

    if (decoder->waiting_count == WAITING_MAX)
        release_oldest(decoder);
    struct waiting *waiting = waiting_at(decoder, decoder->waiting_count++);
    decoder->latest_frame_id = (uint8_t)(decoder->latest_frame_id % 255 + 1); /* 0 gets no reply. */
    waiting->frame_id = decoder->latest_frame_id;
    waiting->packet = *packet;
    waiting->packet.payload.data =
        memcpy(waiting->payload, packet->payload.data, packet->payload.size);

    const uint8_t command[] = {HF_XBEE_AT_COMMAND, waiting->frame_id, 'D', 'B'};
    hf_buffer_clear(&decoder->question);
    hf_xbee_encode(&decoder->question, (struct hf_bytes){command, sizeof command},
                   decoder->parser.escaped);
    if (!decoder->question.failed)
        options->ask_rssi(options->context, hf_buffer_bytes(&decoder->question));
}

/* 88 | frame id | 'D' 'B' | status | value. Replies come in order, so earlier packets get none. */
static void on_at_reply(struct hf_ncd_decoder *decoder, struct hf_bytes data)
{
    if (!hf_ncd_spells(data, 2, "DB"))
        return;
    for (size_t place = 0; place < decoder->waiting_count; place++) {
        struct waiting *waiting = waiting_at(decoder, place);
        if (waiting->frame_id != data.data[1])
            continue;
        if (data.size > 5 && data.data[4] == 0)
            waiting->packet.rssi = data.data[5];
        for (size_t i = 0; i <= place; i++)
            release_oldest(decoder);
        return;
    }
}

static void on_damage(void *context, const char *cause, uint64_t position)
{
    struct hf_ncd_output *output = &((struct hf_ncd_decoder *)context)->output;

    output->counters.bad_frames++;
    if (output->options.on_fault != NULL)
        output->options.on_fault(output->options.context, cause, position);
}

static void on_received(struct hf_ncd_decoder *decoder, struct hf_bytes data, uint64_t position)
{
    const bool explicit = data.data[0] == HF_XBEE_RECEIVED_EXPLICIT;
    const size_t payload_at = explicit ? EXPLICIT_PAYLOAD_AT : PAYLOAD_AT;

    if (data.size <= payload_at) {
        on_damage(decoder, "the frame ends before its payload", position);
        return;
    }
    if (explicit && hf_ncd_uint(data.data + EXPLICIT_CLUSTER_AT, 2) == LINK_TEST_CLUSTER)
        return;

    struct hf_ncd_packet packet = {
        .address = hf_ncd_uint(data.data + 1, 8),
        .receive_options = data.data[payload_at - 1],
        .rssi = HF_NCD_NO_RSSI,
        .received = decoder->now,
        .position = position,
        .payload = {data.data + payload_at, data.size - payload_at},
    };
    for (size_t i = 0; i < 8; i++) {
        packet.addr[3 * i] = "0123456789abcdef"[data.data[1 + i] >> 4];
        packet.addr[3 * i + 1] = "0123456789abcdef"[data.data[1 + i] & 15];
        packet.addr[3 * i + 2] = i < 7 ? ':' : '\0';
    }
    if (decoder->output.options.ask_rssi != NULL)
        ask_rssi(decoder, &packet);
    else
        on_packet(decoder, &packet);
}

static void on_frame(void *context, struct hf_bytes data, uint64_t position)
{
    struct hf_ncd_decoder *decoder = context;

    decoder->output.counters.frames++;
    if (data.data[0] == HF_XBEE_RECEIVED || data.data[0] == HF_XBEE_RECEIVED_EXPLICIT)
        on_received(decoder, data, position);
    else if (data.data[0] == HF_XBEE_AT_REPLY)
        on_at_reply(decoder, data);
}

struct hf_ncd_decoder *hf_ncd_new(const struct hf_ncd_options *options)
{
    struct hf_ncd_decoder *decoder = calloc(1, sizeof *decoder);

    if (decoder == NULL)
        return NULL;
    decoder->output.options = *options;
    decoder->streams.output = &decoder->output;
    decoder->parser.mode = options->mode;
    decoder->parser.on_frame = on_frame;
    decoder->parser.on_damage = on_damage;
    decoder->parser.context = decoder;
    decoder->quiet_ms = HF_NEVER;
    return decoder;
}

void hf_ncd_free(struct hf_ncd_decoder *decoder)
{
    if (decoder == NULL)
        return;
    hf_ncd_streams_fini(&decoder->streams);
    hf_ncd_forget_sensors(&decoder->output);
    hf_buffer_free(&decoder->output.json);
    hf_buffer_free(&decoder->question);
    free(decoder);
}

void hf_ncd_feed(struct hf_ncd_decoder *decoder, struct hf_bytes bytes, struct hf_moment now)
{
    decoder->now = now;
    hf_xbee_feed(&decoder->parser, bytes);
    decoder->quiet_ms = decoder->parser.size > 0 ? now.boot_ms + HF_NCD_QUIET_MS : HF_NEVER;
}

int64_t hf_ncd_tick(struct hf_ncd_decoder *decoder, struct hf_moment now)
{
    int64_t rssi_ms = HF_NEVER;

    decoder->now = now;
    if (decoder->quiet_ms <= now.boot_ms) {
        decoder->quiet_ms = HF_NEVER;
        hf_xbee_quiet(&decoder->parser);
    }
    while (decoder->waiting_count > 0 && rssi_ms == HF_NEVER) {
        const int64_t due_ms =
            waiting_at(decoder, 0)->packet.received.boot_ms + HF_NCD_RSSI_WAIT_MS;
        if (due_ms <= now.boot_ms)
            release_oldest(decoder);
        else
            rssi_ms = due_ms;
    }
    const int64_t streams_ms = hf_ncd_streams_expire(&decoder->streams, now.boot_ms);
    return HF_MIN(HF_MIN(decoder->quiet_ms, rssi_ms), streams_ms);
}

void hf_ncd_cut(struct hf_ncd_decoder *decoder, struct hf_moment now)
{
    decoder->now = now;
    hf_xbee_end(&decoder->parser);
    while (decoder->waiting_count > 0)
        release_oldest(decoder);
}

void hf_ncd_end(struct hf_ncd_decoder *decoder, struct hf_moment now)
{
    hf_ncd_cut(decoder, now);
    hf_ncd_streams_expire(&decoder->streams, HF_NEVER);
}

struct hf_ncd_counters hf_ncd_counters(const struct hf_ncd_decoder *decoder)
{
    return decoder->output.counters;
}
