/* Tells each message as edits to an earlier one where it can, and leaves the rest to zstd. */
#include <stdlib.h>
#include <string.h>
#include <zstd.h>

#include "edits.h"
#include "spool.h"
#include "text.h"

#define LEVEL 7
#define PLACES 8192
/* Looking through the history takes time, so zstd gets this much of it for each new byte. */
#define PREFIX_PER_BYTE 64

/* The best model has the same topic and shape. One with only the shape will often do. */
enum {
    BY_TOPIC,
    BY_SHAPE,
    KEY_COUNT
};

struct keys {
    uint16_t places[KEY_COUNT];
};

struct hf_packer {
    ZSTD_CCtx *zstd;
    struct hf_pack_history history;
    struct hf_spool spool;
    struct hf_buffer keys;              /* For each text of the spool. */
    uint32_t latest[KEY_COUNT][PLACES]; /* An index into the spool, plus one. */
    struct hf_buffer text;
    struct hf_buffer columns[HF_COLUMN_COUNT];
    struct hf_buffer sizes;
};

struct hf_packer *hf_packer_new(void)
{
    struct hf_packer *packer = calloc(1, sizeof *packer);

    if (packer != NULL && (packer->zstd = ZSTD_createCCtx()) == NULL) {
        free(packer);
        return NULL;
    }
    return packer;
}

void hf_packer_free(struct hf_packer *packer)
{
    if (packer == NULL)
        return;
    ZSTD_freeCCtx(packer->zstd);
    hf_pack_history_free(&packer->history);
    hf_spool_free(&packer->spool);
    hf_buffer_free(&packer->keys);
    hf_buffer_free(&packer->text);
    for (size_t i = 0; i < HF_COLUMN_COUNT; i++)
        hf_buffer_free(&packer->columns[i]);
    hf_buffer_free(&packer->sizes);
    free(packer);
}

void hf_packer_restart(struct hf_packer *packer, size_t history_limit)
{
    hf_pack_history_free(&packer->history);
    hf_buffer_clear(&packer->keys);
    packer->history.limit = history_limit;
}

static void put_names(struct hf_buffer *names, const struct hf_packed *messages, size_t count)
{
    for (size_t first = 0, end; first < count; first = end) {
        for (end = first + 1; end < count && messages[end].series == messages[first].series &&
                              messages[end].position == messages[end - 1].position + 1;)
            end++;

        const bool goes_on = first > 0 && messages[first].series == messages[first - 1].series &&
                             messages[first].position > messages[first - 1].position;
        hf_buffer_put_varint(names, (end - first) * 2 + goes_on);
        if (!goes_on)
            hf_buffer_put_uint(names, messages[first].series, 8);
        hf_buffer_put_varint(names, messages[first].position -
                                        (goes_on ? messages[first - 1].position : 0));
    }
}

static void index_text(struct hf_packer *packer, size_t index)
{
    struct keys keys;

    memcpy(&keys, packer->keys.data + index * sizeof keys, sizeof keys);
    for (size_t key = 0; key < KEY_COUNT; key++)
        packer->latest[key][keys.places[key]] = (uint32_t)index + 1;
}

static bool put_edited(struct hf_packer *packer, uint32_t latest, struct hf_bytes text)
{
    struct hf_buffer *layout = &packer->columns[HF_COLUMN_LAYOUT];
    const size_t size = layout->size;

    if (latest == 0)
        return false;
    const struct hf_bytes model = hf_spool_at(&packer->spool, latest - 1);
    hf_buffer_put_varint(layout, packer->spool.count + 1 - latest);
    if (model.size <= HF_MOST_MODEL && hf_edits_write(model, text, packer->columns))
        return true;
    layout->size = size;
    return false;
}

static bool put_message(struct hf_packer *packer, const struct hf_packed *packed)
{
    hf_text_of(packed, &packer->text);

    const struct hf_bytes text = hf_buffer_bytes(&packer->text);
    const uint64_t shape = text.size <= HF_MOST_MODEL ? hf_shape_of(text) : 0;
    const struct keys keys = {{
        [BY_TOPIC] = (uint16_t)(hf_bytes_hash(packed->message.topic, shape) % PLACES),
        [BY_SHAPE] = (uint16_t)(hf_bytes_hash(hf_bytes_of(""), shape) % PLACES),
    }};

    if (packer->text.failed)
        return false;
    if (!put_edited(packer, packer->latest[BY_TOPIC][keys.places[BY_TOPIC]], text) &&
        !put_edited(packer, packer->latest[BY_SHAPE][keys.places[BY_SHAPE]], text)) {
        hf_buffer_put_varint(&packer->columns[HF_COLUMN_LAYOUT], 0);
        hf_buffer_put_varint(&packer->columns[HF_COLUMN_LAYOUT], text.size);
        hf_buffer_put_bytes(&packer->columns[HF_COLUMN_TEXT], text);
    }
    hf_buffer_put(&packer->keys, &keys, sizeof keys);
    if (packer->keys.failed || !hf_spool_add(&packer->spool, text))
        return false;
    index_text(packer, packer->spool.count - 1);
    return true;
}

/* A column that is large enough to pay for it ends a block, and so gets its own code table. */
static bool feed(struct hf_packer *packer, const struct hf_buffer *piece, bool last,
                 ZSTD_outBuffer *frame)
{
    ZSTD_inBuffer in = {piece->data, piece->size, 0};
    const ZSTD_EndDirective end = last                 ? ZSTD_e_end
                                  : piece->size >= 256 ? ZSTD_e_flush
                                                       : ZSTD_e_continue;

    return !piece->failed && !ZSTD_isError(ZSTD_compressStream2(packer->zstd, frame, &in, end)) &&
           frame->pos < frame->size;
}

static bool compress(struct hf_packer *packer, struct hf_buffer *out)
{
    const struct hf_pack_history *history = &packer->history;
    const size_t prefix =
        HF_MIN(history->size, packer->columns[HF_COLUMN_TEXT].size * PREFIX_PER_BYTE);
    size_t total = 0;

    hf_buffer_clear(&packer->sizes);
    for (size_t i = 0; i < HF_COLUMN_COUNT; i++) {
        hf_buffer_put_varint(&packer->sizes, packer->columns[i].size);
        total += packer->columns[i].size;
    }
    total += packer->sizes.size;

    const size_t room = ZSTD_compressBound(total) + 64;
    ZSTD_outBuffer frame = {hf_buffer_reserve(out, room), room, 0};
    ZSTD_CCtx_reset(packer->zstd, ZSTD_reset_session_and_parameters);
    ZSTD_CCtx_setParameter(packer->zstd, ZSTD_c_compressionLevel, LEVEL);
    ZSTD_CCtx_setPledgedSrcSize(packer->zstd, total);
    if (prefix > 0)
        ZSTD_CCtx_refPrefix(packer->zstd, history->data + history->size - prefix, prefix);

    bool ok = frame.dst != NULL && feed(packer, &packer->sizes, false, &frame);
    for (size_t i = 0; ok && i < HF_COLUMN_COUNT; i++)
        ok = feed(packer, &packer->columns[i], i == HF_COLUMN_COUNT - 1, &frame);
    out->size += frame.pos;
    return ok;
}

bool hf_packer_write(struct hf_packer *packer, const struct hf_packed *messages, size_t count,
                     struct hf_buffer *out)
{
    if (!hf_spool_begin(&packer->spool, &packer->history))
        return false;
    packer->keys.size = packer->spool.count * sizeof(struct keys);
    memset(packer->latest, 0, sizeof packer->latest);
    for (size_t i = 0; i < packer->spool.count; i++)
        index_text(packer, i);
    for (size_t i = 0; i < HF_COLUMN_COUNT; i++)
        hf_buffer_clear(&packer->columns[i]);

    put_names(&packer->columns[HF_COLUMN_NAMES], messages, count);
    for (size_t i = 0; i < count; i++) {
        if (!put_message(packer, &messages[i]))
            return false;
    }
    hf_buffer_put_uint(out, hf_spool_checksum(&packer->spool), 4);
    return compress(packer, out);
}

bool hf_packer_commit(struct hf_packer *packer)
{
    size_t dropped = 0;

    if (!hf_spool_keep(&packer->spool, &packer->history, &dropped))
        return false;
    hf_buffer_consume(&packer->keys, dropped * sizeof(struct keys));
    return true;
}
