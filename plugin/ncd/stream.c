#include "stream.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>
#include <uthash.h>

/* A stream that has been silent this long is over. Banks wait for the sensor's next report. */
#define IDLE_MS 60000
#define COUNTED_PACKETS 12
#define SECOND_PROBE 0x08

struct key {
    uint64_t address;
    uint64_t probe;
};

/* A stream with no parts is over, and stays only to recognise a repeat of its last packet. */
struct hf_ncd_stream {
    struct key key;
    const struct hf_ncd_type *type;
    const struct hf_ncd_stream_format *format;
    struct hf_ncd_packet first; /* Its payload is in first_payload. */
    struct hf_buffer first_payload;
    struct hf_buffer parts; /* Of struct hf_ncd_part, by rising index. */
    struct hf_buffer samples;
    unsigned total;
    unsigned latest_index;
    uint8_t latest_counter;
    int64_t latest_ms;
    int ended_at_counter; /* The counter of the packet that last completed it, or -1. */
    bool published_overdue;
    bool written_off; /* Its loss has been counted; the rest of its packets are not. */
    size_t bytes;     /* As counted in hf_ncd_streams. */
    UT_hash_handle hh;
};

/* A packet, as a part of a stream. */
struct piece {
    const struct hf_ncd_packet *packet;
    const struct hf_ncd_type *type;
    const struct hf_ncd_stream_format *format;
    unsigned total;
    unsigned index;
};

static struct hf_ncd_part *parts_of(const struct hf_ncd_stream *stream)
{
    return (struct hf_ncd_part *)(void *)stream->parts.data;
}

static unsigned count_of(const struct hf_ncd_stream *stream)
{
    return (unsigned)(stream->parts.size / sizeof(struct hf_ncd_part));
}

static void empty(struct hf_ncd_stream *stream)
{
    hf_buffer_free(&stream->first_payload);
    hf_buffer_free(&stream->parts);
    hf_buffer_free(&stream->samples);
}

static void destroy(struct hf_ncd_streams *streams, struct hf_ncd_stream *stream)
{
    /* The analyser does not know that the head of a uthash table has no predecessor. */
    assert(streams->all != NULL && (stream == streams->all) == (stream->hh.prev == NULL));
    HASH_DELETE(hh, streams->all, stream);
    streams->bytes -= stream->bytes;
    empty(stream);
    free(stream);
}

static void publish(struct hf_ncd_streams *streams, const struct hf_ncd_stream *stream,
                    const struct hf_ncd_packet *last, bool overdue)
{
    const struct hf_ncd_waveform waveform = {
        .type = stream->type,
        .format = stream->format,
        .first = stream->first.payload,
        .probe = (unsigned)stream->key.probe,
        .total = stream->total,
        .count = count_of(stream),
        .parts = parts_of(stream),
        .samples = hf_buffer_bytes(&stream->samples),
        .overdue = overdue,
    };

    hf_ncd_publish_waveform(streams->output, last, &waveform);
}

static void write_off(struct hf_ncd_streams *streams, struct hf_ncd_stream *stream,
                      const struct hf_ncd_packet *packet, const char *cause)
{
    if (!stream->written_off && !stream->published_overdue)
        hf_ncd_discard(streams->output, &streams->output->counters.broken_streams, packet,
                       "a multi-packet reading is lost after %u of %u packets: %s",
                       count_of(stream), stream->total, cause);
    stream->written_off = true;
    empty(stream);
}

static void time_out(struct hf_ncd_streams *streams, struct hf_ncd_stream *stream,
                     const char *cause)
{
    if (count_of(stream) == 0 || stream->published_overdue)
        return;
    if (stream->format->publish_overdue) {
        publish(streams, stream, &stream->first, true);
        stream->published_overdue = true;
    } else {
        write_off(streams, stream, &stream->first, cause);
    }
}

static int64_t idle_at(const struct hf_ncd_stream *stream)
{
    return stream->format->assembly == HF_NCD_BANKS ? HF_NEVER : stream->latest_ms + IDLE_MS;
}

static int64_t due_at(const struct hf_ncd_stream *stream)
{
    if (count_of(stream) == 0 || stream->published_overdue || stream->format->limit_s == 0)
        return idle_at(stream);
    return HF_MIN(idle_at(stream),
                  stream->first.received.boot_ms + (int64_t)stream->format->limit_s * 1000);
}

int64_t hf_ncd_streams_expire(struct hf_ncd_streams *streams, int64_t now_ms)
{
    struct hf_ncd_stream *stream = NULL;
    struct hf_ncd_stream *next = NULL;

    if (now_ms < streams->due_ms)
        return streams->due_ms;
    streams->due_ms = HF_NEVER;
    HASH_ITER (hh, streams->all, stream, next) {
        if (due_at(stream) <= now_ms)
            time_out(streams, stream, "the rest did not come");
        if (idle_at(stream) <= now_ms)
            destroy(streams, stream);
        else
            streams->due_ms = HF_MIN(streams->due_ms, due_at(stream));
    }
    return streams->due_ms;
}

void hf_ncd_streams_fini(struct hf_ncd_streams *streams)
{
    while (streams->all != NULL)
        destroy(streams, streams->all);
}

static void start(struct hf_ncd_streams *streams, struct hf_ncd_stream *stream,
                  const struct piece *piece)
{
    if (count_of(stream) > 0)
        write_off(streams, stream, &stream->first, "another began");
    stream->type = piece->type;
    stream->format = piece->format;
    stream->total = piece->total;
    stream->published_overdue = false;
    stream->written_off = false;
    hf_buffer_clear(&stream->first_payload);
    hf_buffer_put_bytes(&stream->first_payload, piece->packet->payload);
    stream->first = *piece->packet;
    stream->first.payload = hf_buffer_bytes(&stream->first_payload);
}

/* Puts `bytes` in place of `removed` bytes at `at`. */
static void replace(struct hf_buffer *buffer, size_t at, size_t removed, struct hf_bytes bytes)
{
    if (hf_buffer_reserve(buffer, bytes.size) == NULL)
        return;
    memmove(buffer->data + at + bytes.size, buffer->data + at + removed,
            buffer->size - at - removed);
    memcpy(buffer->data + at, bytes.data, bytes.size);
    buffer->size = buffer->size - removed + bytes.size;
}

/* Files the samples by index, in place of any that came under it before. */
static bool store(struct hf_ncd_streams *streams, struct hf_ncd_stream *stream,
                  const struct piece *piece)
{
    const struct hf_bytes payload = piece->packet->payload;
    const struct hf_bytes samples = {payload.data + piece->format->samples_at,
                                     payload.size - piece->format->samples_at};
    const struct hf_ncd_part part = {(uint16_t)piece->index, (uint16_t)samples.size};
    const struct hf_ncd_part *parts = parts_of(stream);
    size_t place = count_of(stream);
    size_t at = stream->samples.size;

    if (stream->samples.size + samples.size > HF_NCD_STREAM_MAX) {
        write_off(streams, stream, piece->packet, "it is too large");
        return false;
    }
    while (place > 0 && parts[place - 1].index >= part.index)
        at -= parts[--place].size;
    const bool repeat = place < count_of(stream) && parts[place].index == part.index;
    replace(&stream->samples, at, repeat ? parts[place].size : 0, samples);
    replace(&stream->parts, place * sizeof part, repeat ? sizeof part : 0,
            (struct hf_bytes){(const uint8_t *)&part, sizeof part});
    if (!stream->samples.failed && !stream->parts.failed && !stream->first_payload.failed)
        return true;
    write_off(streams, stream, piece->packet, "out of memory");
    return false;
}

static uint8_t counter_of(const struct piece *piece)
{
    return piece->packet->payload.data[HF_NCD_AT_COUNTER];
}

/* The banks of one report come together and in rising order, and a repeat keeps its counter. */
static bool starts_next_report(const struct hf_ncd_stream *stream, const struct piece *piece)
{
    return piece->index < stream->latest_index ||
           (piece->index == stream->latest_index && counter_of(piece) != stream->latest_counter) ||
           piece->packet->received.boot_ms - stream->latest_ms >= IDLE_MS;
}

/* Starts the stream afresh if the piece calls for it, and returns whether the piece is wanted. */
static bool admit(struct hf_ncd_streams *streams, struct hf_ncd_stream *stream,
                  const struct piece *piece)
{
    const bool alike = stream->format == piece->format && stream->total == piece->total;
    const bool open = alike && count_of(stream) > 0;
    const bool ended_before =
        alike && piece->index == piece->total && stream->ended_at_counter == counter_of(piece);
    bool fresh = !open;

    switch (piece->format->assembly) {
    case HF_NCD_CLOSE_GAPS:
        if (piece->index == stream->latest_index && (open || (ended_before && piece->total > 1)))
            return false;
        if (alike && stream->written_off && piece->index >= stream->latest_index)
            return false;
        fresh |= piece->index < stream->latest_index;
        break;
    case HF_NCD_UNBROKEN:
    case HF_NCD_ANY_ORDER:
        fresh = piece->index == 1;
        if (fresh || (open && (piece->format->assembly == HF_NCD_ANY_ORDER ||
                               piece->index == stream->latest_index + 1)))
            break;
        if (count_of(stream) == 0 && ended_before)
            return false;
        if (count_of(stream) == 0 && !(alike && stream->written_off))
            start(streams, stream, piece);
        write_off(streams, stream, piece->packet, "a packet is missing or came twice");
        return false;
    case HF_NCD_BANKS:
        if (open && starts_next_report(stream, piece)) {
            publish(streams, stream, piece->packet, false);
            empty(stream);
            fresh = true;
        } else if (ended_before) {
            empty(stream);
            return false;
        }
        break;
    case HF_NCD_COUNTED:
        break;
    }
    if (fresh)
        start(streams, stream, piece);
    return true;
}

static void advance(struct hf_ncd_streams *streams, struct hf_ncd_stream *stream,
                    struct piece *piece)
{
    const enum hf_ncd_assembly assembly = piece->format->assembly;
    const bool wanted = admit(streams, stream, piece);

    if (assembly == HF_NCD_COUNTED)
        piece->index = count_of(stream) + 1;
    stream->latest_index = piece->index;
    stream->latest_counter = counter_of(piece);
    stream->latest_ms = piece->packet->received.boot_ms;
    if (!wanted || !store(streams, stream, piece))
        return;
    if ((assembly == HF_NCD_ANY_ORDER ? count_of(stream) : piece->index) == piece->total) {
        publish(streams, stream, piece->packet, false);
        stream->ended_at_counter = counter_of(piece);
        empty(stream);
    }
}

/* Reads the total and the index, and returns whether the packet can be part of a stream. */
static bool read_piece(struct hf_ncd_output *output, struct piece *piece)
{
    const struct hf_ncd_stream_format *format = piece->format;
    const uint8_t *bytes = piece->packet->payload.data;

    if (format->assembly == HF_NCD_COUNTED) {
        piece->total = COUNTED_PACKETS;
        return true;
    }
    piece->total = (unsigned)hf_ncd_uint(bytes + format->total_at, format->index_width);
    piece->index =
        (unsigned)hf_ncd_uint(bytes + format->total_at + format->index_width, format->index_width);

    if (piece->total == 0 && (piece->type->traits & HF_NCD_EMPTY_STREAMS))
        hf_ncd_publish_unattached(output, piece->packet, piece->type);
    else if (piece->index == 0 || piece->index > piece->total)
        hf_ncd_discard(output, &output->counters.bad_payloads, piece->packet,
                       "there can be no packet %u of %u", piece->index, piece->total);
    else if (format->shape == HF_NCD_ROWS && (bytes[HF_NCD_AT_AXES] & 7) == 0)
        hf_ncd_discard(output, &output->counters.bad_payloads, piece->packet,
                       "a vibration stream has no axis switched on");
    else
        return true;
    return false;
}

/* Finds or makes the piece's stream, and moves it to the end of the list. NULL if out of memory. */
static struct hf_ncd_stream *take_stream(struct hf_ncd_streams *streams, const struct piece *piece)
{
    struct key key = {.address = piece->packet->address};
    struct hf_ncd_stream *stream = NULL;

    if (piece->type->traits & HF_NCD_TWO_PROBES)
        key.probe = piece->packet->payload.data[HF_NCD_AT_STATUS] & SECOND_PROBE ? 2 : 1;
    // NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): key has no padding.
    HASH_FIND(hh, streams->all, &key, sizeof key, stream);
    if (stream != NULL)
        HASH_DELETE(hh, streams->all, stream);
    else if ((stream = malloc(sizeof *stream)) != NULL)
        *stream = (struct hf_ncd_stream){.key = key, .ended_at_counter = -1};
    else
        return NULL;

    streams->bytes -= stream->bytes;
    HASH_ADD(hh, streams->all, key, sizeof key, stream);
    if (stream->hh.tbl != NULL)
        return stream;
    empty(stream);
    free(stream);
    return NULL;
}

void hf_ncd_streams_add(struct hf_ncd_streams *streams, const struct hf_ncd_packet *packet,
                        const struct hf_ncd_type *type, const struct hf_ncd_stream_format *format)
{
    struct piece piece = {.packet = packet, .type = type, .format = format};

    if (!read_piece(streams->output, &piece))
        return;
    struct hf_ncd_stream *stream = take_stream(streams, &piece);
    if (stream == NULL) {
        hf_ncd_discard(streams->output, &streams->output->counters.broken_streams, packet,
                       "out of memory");
        return;
    }
    advance(streams, stream, &piece);
    streams->due_ms = HF_MIN(streams->due_ms, due_at(stream));
    stream->bytes = sizeof *stream + stream->first_payload.capacity + stream->parts.capacity +
                    stream->samples.capacity;
    streams->bytes += stream->bytes;

    while (streams->bytes > HF_NCD_STREAMS_MAX && HASH_COUNT(streams->all) > 1) {
        time_out(streams, streams->all, "too many streams are open at once");
        destroy(streams, streams->all);
    }
}
