/* The unpacker, and the packer against it. Random bytes would seldom get past zstd, so the input is
 * a list of steps on one stream, most of which compress their bytes first:
 *
 *     history limit | (step | size | bytes...)...
 */
#include <stdlib.h>
#include <zstd.h>

#include "fuzz.h"
#include "holdfast/pack.h"
#include "holdfast/topic.h"
#include "pack/edits.h"
#include "pack/seen.h"

#define MOST_MESSAGES 64

enum step {
    RAW,
    COLUMNS,
    EDITS,
    ROUND_TRIP,
    SEEN,
    STEPS
};

static struct hf_packer *packer;
static struct hf_unpacker *unpacker;
static struct hf_pack_history history;
static struct hf_buffer body;

static struct hf_bytes take_piece(struct hf_scanner *in)
{
    const uint64_t size = hf_scan_uint(in, 1);

    return hf_scan_bytes(in, HF_MIN(size, in->rest.size));
}

/* Returns false if the stream has moved on without the packer. */
static bool read_forged(struct hf_bytes forged)
{
    const struct hf_packed *messages = NULL;
    size_t count = 0;
    struct hf_error err;

    if (hf_unpacker_read(unpacker, &history, forged, &(struct hf_pack_work){.most = UINT64_MAX},
                         &messages, &count, &err) != HF_OK)
        return true;
    for (size_t i = 0; i < count; i++) {
        if (hf_topic_name_fault(messages[i].message.topic) != NULL || messages[i].message.qos > 2)
            abort();
    }
    return false;
}

static bool read_columns(struct hf_scanner in)
{
    struct hf_bytes columns[HF_COLUMN_COUNT];
    struct hf_buffer plain = {0};

    for (size_t i = 0; i < HF_COLUMN_COUNT; i++) {
        columns[i] = take_piece(&in);
        hf_buffer_put_varint(&plain, columns[i].size);
    }
    for (size_t i = 0; i < HF_COLUMN_COUNT; i++)
        hf_buffer_put_bytes(&plain, columns[i]);

    const size_t room = ZSTD_compressBound(plain.size);
    hf_buffer_put_uint(&body, hf_scan_uint(&in, 4), 4);
    uint8_t *frame = hf_buffer_reserve(&body, room);
    body.size += ZSTD_compress(frame, room, plain.data, plain.size, 1);
    hf_buffer_free(&plain);
    return read_forged(hf_buffer_bytes(&body));
}

static void apply_edits(struct hf_scanner in)
{
    const struct hf_bytes model = take_piece(&in);
    struct hf_scanner columns[HF_COLUMN_COUNT];

    for (size_t i = 0; i < HF_COLUMN_COUNT; i++)
        columns[i] = (struct hf_scanner){.rest = take_piece(&in)};
    if (model.size > 0)
        hf_edits_apply(model, columns, &body);
}

static void round_trip(struct hf_scanner in)
{
    struct hf_packed sent[MOST_MESSAGES];
    const struct hf_packed *got = NULL;
    size_t count = 0;
    size_t got_count = 0;
    struct hf_error err;

    do {
        const uint64_t name = hf_scan_uint(&in, 1);
        sent[count++] = (struct hf_packed){
            {.topic = hf_bytes_of(name % 2 ? "a/1" : "a/-2"), .payload = take_piece(&in)},
            name / 128,
            name % 128 / 2,
            (enum hf_lane)(name % HF_SENT_LANES),
            name % 5 == 0};
    } while (in.rest.size > 0 && count < MOST_MESSAGES);
    if (!hf_packer_write(packer, sent, count, &body) || !hf_packer_commit(packer) ||
        hf_unpacker_read(unpacker, &history, hf_buffer_bytes(&body),
                         &(struct hf_pack_work){.most = UINT64_MAX}, &got, &got_count,
                         &err) != HF_OK ||
        got_count != count)
        abort();
    for (size_t i = 0; i < count; i++) {
        if (got[i].series != sent[i].series || got[i].position != sent[i].position ||
            !hf_bytes_equal(got[i].message.topic, sent[i].message.topic) ||
            !hf_bytes_equal(got[i].message.payload, sent[i].message.payload))
            abort();
    }
}

static void read_seen(struct hf_bytes stored)
{
    struct hf_seen seen = {0};

    hf_seen_read(&seen, stored);
    hf_seen_add(&seen, 1, stored.size);
    hf_seen_write(&seen, &body);
    hf_seen_free(&seen);
    hf_pack_allows(stored, hf_bytes_of("a/1"));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct hf_scanner in = {.rest = {data, size}};

    if (packer == NULL) {
        packer = hf_packer_new();
        unpacker = hf_unpacker_new();
    }
    history.limit = (size_t)hf_scan_uint(&in, 1) * 8;
    hf_packer_restart(packer, history.limit);
    for (bool in_step = true; in_step && in.rest.size > 0; hf_buffer_clear(&body)) {
        const uint64_t step = hf_scan_uint(&in, 1) % STEPS;
        const struct hf_scanner piece = {.rest = take_piece(&in)};

        if (step == RAW)
            in_step = read_forged(piece.rest);
        else if (step == COLUMNS)
            in_step = read_columns(piece);
        else if (step == EDITS)
            apply_edits(piece);
        else if (step == ROUND_TRIP)
            round_trip(piece);
        else
            read_seen(piece.rest);
    }
    hf_pack_history_free(&history);
    return 0;
}
