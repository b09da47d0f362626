#include "holdfast/ncd_xbee.h"

#include <string.h>

#define START 0x7E
#define ESCAPE 0x7D
#define ESCAPE_FLIP 0x20
#define XON 0x11
#define XOFF 0x13

/* Start, length, type, address and FF FE. */
#define PACKET_HEAD 14

enum answer {
    NO,
    YES,
    NOT_YET /* It depends on bytes that have not come. */
};

/* How likely more bytes are. */
enum line {
    FLOWING,
    QUIET,
    ENDED
};

struct frame {
    bool escaped;
    size_t wire_size;
    size_t size;
    const char *fault;
    uint8_t data[HF_XBEE_DATA_MAX + 1]; /* With the checksum. */
};

static struct hf_bytes after(struct hf_bytes bytes, size_t count)
{
    return (struct hf_bytes){bytes.data + count, bytes.size - count};
}

static uint8_t checksum(const uint8_t *data, size_t size)
{
    unsigned sum = 0;

    for (size_t i = 0; i < size; i++)
        sum += data[i];
    return (uint8_t)(0xFF - sum);
}

static bool is_packet_type(uint8_t type)
{
    return type == HF_XBEE_RECEIVED || type == HF_XBEE_RECEIVED_EXPLICIT;
}

/* Copies the next `count` bytes of the frame that starts wire. */
static enum answer take(struct hf_bytes wire, struct frame *frame, uint8_t *out, size_t count)
{
    if (!frame->escaped) {
        if (wire.size - frame->wire_size < count)
            return NOT_YET;
        memcpy(out, wire.data + frame->wire_size, count);
        frame->wire_size += count;
        return YES;
    }
    for (uint8_t flip = 0; count > 0;) {
        if (frame->wire_size == wire.size)
            return NOT_YET;
        const uint8_t byte = wire.data[frame->wire_size++];
        if (byte == START)
            return NO;
        if (byte == ESCAPE && flip == 0) {
            flip = ESCAPE_FLIP;
            continue;
        }
        *out++ = byte ^ flip;
        flip = 0;
        count--;
    }
    return YES;
}

static enum answer read_as(struct hf_bytes wire, bool escaped, struct frame *frame)
{
    uint8_t length[2];

    frame->escaped = escaped;
    frame->wire_size = 1;
    frame->fault = "the frame is cut short";
    enum answer whole = take(wire, frame, length, sizeof length);
    if (whole != YES)
        return whole;
    frame->size = (size_t)length[0] << 8 | length[1];
    if (frame->size == 0 || frame->size > HF_XBEE_DATA_MAX) {
        frame->fault = "the frame's length is impossible";
        return NO;
    }
    whole = take(wire, frame, frame->data, frame->size + 1);
    if (whole != YES)
        return whole;
    frame->fault = "the frame's checksum is wrong";
    return checksum(frame->data, frame->size) == frame->data[frame->size] ? YES : NO;
}

/* Whether wire, read in this mode, starts a received packet from an XBee's address. */
static enum answer shows_mode(struct hf_bytes wire, bool escaped)
{
    const size_t type = escaped && wire.size > 2 && wire.data[2] == ESCAPE ? 4 : 3;

    if (wire.size > type && !is_packet_type(wire.data[type]))
        return NO;
    if (wire.size < type + 3)
        return NOT_YET;
    return wire.data[type + 1] == 0 && wire.data[type + 2] == (escaped ? ESCAPE : XOFF) ? YES : NO;
}

static enum answer read_frame(const struct hf_xbee_parser *parser, struct hf_bytes wire,
                              struct frame *frame)
{
    if (parser->mode != HF_XBEE_AUTO)
        return read_as(wire, parser->mode == HF_XBEE_ESCAPED, frame);

    const enum answer other_mode = shows_mode(wire, !parser->escaped);
    const enum answer whole = read_as(wire, parser->escaped != (other_mode == YES), frame);
    return whole == NO && other_mode == NOT_YET ? NOT_YET : whole;
}

/* Whether wire starts as a received packet does in mode 1. Chance matches once in 2^38. */
static enum answer has_packet_head(struct hf_bytes wire)
{
    if (wire.data[0] != START || (wire.size > 1 && wire.data[1] > HF_XBEE_DATA_MAX >> 8) ||
        (wire.size > 3 && !is_packet_type(wire.data[3])))
        return NO;
    if (wire.size < PACKET_HEAD)
        return NOT_YET;
    return wire.data[PACKET_HEAD - 2] == 0xFF && wire.data[PACKET_HEAD - 1] == 0xFE ? YES : NO;
}

/* In mode 1 a frame that lost bytes runs on into its successors, and one time in 256 the checksum
 * still fits. That would publish a false reading and swallow good ones. It shows as a packet that
 * starts inside the frame: one that reaches the end, or is followed by another, or leaves the frame
 * ending in mid-air. A payload may still carry a lone frame as data. */
static enum answer fits_by_chance(struct hf_bytes wire, size_t frame_size, enum line line)
{
    bool holds_packet = false;
    struct frame inner;

    for (size_t at = 1; at < frame_size; at++) {
        const enum answer head = has_packet_head(after(wire, at));
        const enum answer whole = head == YES ? read_as(after(wire, at), false, &inner) : head;
        if (whole == NOT_YET && line == FLOWING)
            return NOT_YET;
        const size_t end = whole == YES ? at + inner.wire_size : 0;
        if (end >= frame_size || (end > 0 && end + 1 < frame_size && wire.data[end] == START))
            return YES;
        holds_packet |= head == YES;
    }
    if (!holds_packet)
        return NO;
    if (has_packet_head(wire) != YES)
        return YES;
    if (wire.size == frame_size)
        return line == FLOWING ? NOT_YET : NO;
    return wire.data[frame_size] == START ? NO : YES;
}

static bool holds_up_a_packet(const struct hf_xbee_parser *parser, struct hf_bytes wire)
{
    struct frame frame;

    for (size_t at = 1; at < wire.size; at++) {
        if (wire.data[at] == START && read_frame(parser, after(wire, at), &frame) == YES &&
            is_packet_type(frame.data[0]))
            return true;
    }
    return false;
}

/* Whether a good frame starts wire. If not, frame->fault says why. */
static enum answer judge(const struct hf_xbee_parser *parser, struct hf_bytes wire, enum line line,
                         struct frame *frame)
{
    if (wire.data[0] != START) {
        frame->fault = "bytes outside a frame, which would start with 7E";
        return NO;
    }
    const enum answer whole = read_frame(parser, wire, frame);
    if (whole == NOT_YET && (line == ENDED || (line == QUIET && holds_up_a_packet(parser, wire))))
        return NO;
    if (whole != YES || frame->escaped)
        return whole;

    const enum answer chance = fits_by_chance(wire, frame->wire_size, line);
    frame->fault = "the frame is cut short";
    return chance == NOT_YET ? NOT_YET : chance == YES ? NO : YES;
}

static bool starts_a_packet(struct hf_bytes wire)
{
    return wire.data[0] == START &&
           (shows_mode(wire, false) == YES || shows_mode(wire, true) == YES);
}

static void scan(struct hf_xbee_parser *parser, enum line line)
{
    struct hf_bytes wire = {parser->window, parser->size};
    struct frame frame;

    while (wire.size > 0) {
        const enum answer good = judge(parser, wire, line, &frame);
        if (good == NOT_YET)
            break;
        if (good == YES) {
            parser->escaped = frame.escaped;
            parser->on_frame(parser->context, (struct hf_bytes){frame.data, frame.size},
                             parser->position);
        } else if (!parser->searching || starts_a_packet(wire)) {
            parser->on_damage(parser->context, frame.fault, parser->position);
        }
        parser->searching = good == NO;

        const size_t used = good == YES ? frame.wire_size : 1;
        wire = after(wire, used);
        parser->position += used;
    }
    memmove(parser->window, wire.data, wire.size);
    parser->size = wire.size;
}

/* A verdict needs at most two frames, or one with every byte escaped, so a scan always makes room.
 */
_Static_assert(HF_XBEE_WINDOW > 2 * (HF_XBEE_DATA_MAX + 4), "the window must hold two frames");

void hf_xbee_feed(struct hf_xbee_parser *parser, struct hf_bytes bytes)
{
    while (bytes.size > 0) {
        const size_t count = HF_MIN(bytes.size, sizeof parser->window - parser->size);
        memcpy(parser->window + parser->size, bytes.data, count);
        parser->size += count;
        bytes = after(bytes, count);
        scan(parser, FLOWING);
    }
}

void hf_xbee_quiet(struct hf_xbee_parser *parser)
{
    scan(parser, QUIET);
}

void hf_xbee_end(struct hf_xbee_parser *parser)
{
    scan(parser, ENDED);
    parser->searching = false;
}

static void put_byte(struct hf_buffer *out, uint8_t byte, bool escaped)
{
    if (escaped && (byte == START || byte == ESCAPE || byte == XON || byte == XOFF)) {
        hf_buffer_put_uint(out, ESCAPE, 1);
        byte ^= ESCAPE_FLIP;
    }
    hf_buffer_put_uint(out, byte, 1);
}

void hf_xbee_encode(struct hf_buffer *out, struct hf_bytes data, bool escaped)
{
    put_byte(out, START, false);
    put_byte(out, (uint8_t)(data.size >> 8), escaped);
    put_byte(out, (uint8_t)data.size, escaped);
    for (size_t i = 0; i < data.size; i++)
        put_byte(out, data.data[i], escaped);
    put_byte(out, checksum(data.data, data.size), escaped);
}
