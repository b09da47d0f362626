#include <stdlib.h>
#include <zstd.h>

#include "edits.h"
#include "spool.h"
#include "text.h"

#define MOST_TEXT_BYTES (HF_PACK_MOST_BYTES + (size_t)HF_PACK_MOST_MESSAGES * HF_TEXT_OVERHEAD)
/* Edits can take more room than the text that they stand for. */
#define MOST_COLUMN_BYTES (2 * HF_PACK_MOST_BYTES)
#define TOO_LARGE "it is larger than a pack may be"

struct hf_unpacker {
    ZSTD_DCtx *zstd;
    struct hf_buffer inflated;
    struct hf_scanner columns[HF_COLUMN_COUNT];
    struct hf_spool spool;
    struct hf_buffer text;
    struct hf_packed messages[HF_PACK_MOST_MESSAGES];
    size_t count;
    struct hf_pack_work *work;
};

struct hf_unpacker *hf_unpacker_new(void)
{
    struct hf_unpacker *unpacker = calloc(1, sizeof *unpacker);

    if (unpacker != NULL && (unpacker->zstd = ZSTD_createDCtx()) == NULL) {
        free(unpacker);
        return NULL;
    }
    return unpacker;
}

void hf_unpacker_free(struct hf_unpacker *unpacker)
{
    if (unpacker == NULL)
        return;
    ZSTD_freeDCtx(unpacker->zstd);
    hf_buffer_free(&unpacker->inflated);
    hf_spool_free(&unpacker->spool);
    hf_buffer_free(&unpacker->text);
    free(unpacker);
}

static enum hf_status add_work(struct hf_pack_work *work, uint64_t more, struct hf_error *err)
{
    if (more > work->most - work->done)
        return hf_fail(err, HF_EBUSY, "packs that are far larger unpacked come too fast");
    work->done += more;
    return HF_OK;
}

static enum hf_status inflate(struct hf_unpacker *unpacker, const struct hf_pack_history *history,
                              struct hf_bytes frame, struct hf_error *err)
{
    const unsigned long long size = ZSTD_getFrameContentSize(frame.data, frame.size);

    if (size >= ZSTD_CONTENTSIZE_ERROR ||
        ZSTD_findFrameCompressedSize(frame.data, frame.size) != frame.size)
        return hf_fail(err, HF_EFORMAT, "it is not one zstd frame that states its size");
    if (size > MOST_COLUMN_BYTES)
        return hf_fail(err, HF_EFORMAT, TOO_LARGE);
    const enum hf_status status = add_work(unpacker->work, size, err);
    if (status != HF_OK)
        return status;
    hf_buffer_clear(&unpacker->inflated);
    uint8_t *data = hf_buffer_reserve(&unpacker->inflated, (size_t)size + 1);
    if (data == NULL)
        return hf_fail_memory(err);

    ZSTD_DCtx_reset(unpacker->zstd, ZSTD_reset_session_and_parameters);
    if (ZSTD_isError(ZSTD_DCtx_refPrefix(unpacker->zstd, history->data, history->size)))
        return hf_fail_memory(err);
    const size_t got =
        ZSTD_decompressDCtx(unpacker->zstd, data, (size_t)size, frame.data, frame.size);
    if (ZSTD_isError(got))
        return hf_fail(err, HF_EFORMAT, "zstd says: %s", ZSTD_getErrorName(got));

    struct hf_scanner in = {.rest = {data, got}};
    uint64_t sizes[HF_COLUMN_COUNT];
    for (size_t i = 0; i < HF_COLUMN_COUNT; i++)
        sizes[i] = hf_scan_varint(&in);
    for (size_t i = 0; i < HF_COLUMN_COUNT; i++)
        unpacker->columns[i] = (struct hf_scanner){.rest = hf_scan_bytes(&in, sizes[i])};
    if (in.failed || in.rest.size > 0)
        return hf_fail(err, HF_EFORMAT, "its columns do not add up");
    return HF_OK;
}

static enum hf_status read_names(struct hf_unpacker *unpacker, struct hf_error *err)
{
    struct hf_scanner *names = &unpacker->columns[HF_COLUMN_NAMES];
    struct hf_packed last = {0};

    unpacker->count = 0;
    do {
        const uint64_t run = hf_scan_varint(names);
        if (run % 2 == 0)
            last = (struct hf_packed){.series = hf_scan_uint(names, 8)};

        const uint64_t first = last.position + hf_scan_varint(names);
        if (names->failed || run < 2 || first > INT64_MAX)
            return hf_fail(err, HF_EFORMAT, "its list of messages is malformed");
        if (run / 2 > HF_PACK_MOST_MESSAGES - unpacker->count)
            return hf_fail(err, HF_EFORMAT, "it has more than %d messages", HF_PACK_MOST_MESSAGES);
        for (uint64_t i = 0; i < run / 2; i++) {
            last.position = first + i;
            unpacker->messages[unpacker->count++] = last;
        }
    } while (names->rest.size > 0);
    return HF_OK;
}

static enum hf_status read_text(struct hf_unpacker *unpacker, struct hf_error *err)
{
    struct hf_scanner *columns = unpacker->columns;
    struct hf_spool *spool = &unpacker->spool;
    const uint64_t back = hf_scan_varint(&columns[HF_COLUMN_LAYOUT]);
    struct hf_bytes model = {0};
    struct hf_bytes text;

    if (back > spool->count)
        return hf_fail(err, HF_EFORMAT, "it refers to a message that the receiver does not have");
    hf_buffer_clear(&unpacker->text);
    if (back == 0) {
        text = hf_scan_bytes(&columns[HF_COLUMN_TEXT], hf_scan_varint(&columns[HF_COLUMN_LAYOUT]));
    } else {
        model = hf_spool_at(spool, spool->count - (size_t)back);
        if (model.size == 0 || model.size > HF_MOST_MODEL ||
            !hf_edits_apply(model, columns, &unpacker->text))
            return hf_fail(err, HF_EFORMAT, "its edits do not fit the message that they refer to");
        text = hf_buffer_bytes(&unpacker->text);
    }
    if (spool->row.size - spool->old_size + text.size > MOST_TEXT_BYTES)
        return hf_fail(err, HF_EFORMAT, TOO_LARGE);
    const enum hf_status status =
        add_work(unpacker->work, HF_MAX(text.size, model.size) + HF_PACK_MESSAGE_WORK, err);
    if (status != HF_OK)
        return status;
    return !unpacker->text.failed && hf_spool_add(spool, text) ? HF_OK : hf_fail_memory(err);
}

static enum hf_status read_messages(struct hf_unpacker *unpacker, uint32_t checksum,
                                    struct hf_error *err)
{
    const struct hf_spool *spool = &unpacker->spool;

    for (size_t i = 0; i < HF_COLUMN_COUNT; i++) {
        if (unpacker->columns[i].failed || unpacker->columns[i].rest.size > 0)
            return hf_fail(err, HF_EFORMAT, "its columns do not end together");
    }
    for (size_t i = 0; i < unpacker->count; i++) {
        const char *fault =
            hf_text_read(hf_spool_at(spool, spool->old_count + i), &unpacker->messages[i]);
        if (fault != NULL)
            return hf_fail(err, HF_EFORMAT, "%s", fault);
    }
    if (hf_spool_checksum(spool) != checksum)
        return hf_fail(err, HF_EFORMAT, "its checksum is wrong");
    return HF_OK;
}

enum hf_status hf_unpacker_read(struct hf_unpacker *unpacker, struct hf_pack_history *history,
                                struct hf_bytes body, struct hf_pack_work *work,
                                const struct hf_packed **messages, size_t *count,
                                struct hf_error *err)
{
    struct hf_scanner in = {.rest = body};
    const uint32_t checksum = (uint32_t)hf_scan_uint(&in, 4);
    size_t dropped = 0;
    enum hf_status status;

    unpacker->work = work;
    if ((status = inflate(unpacker, history, in.rest, err)) != HF_OK ||
        (status = read_names(unpacker, err)) != HF_OK)
        return status;
    if (!hf_spool_begin(&unpacker->spool, history))
        return hf_fail_memory(err);
    for (size_t i = 0; status == HF_OK && i < unpacker->count; i++)
        status = read_text(unpacker, err);
    if (status != HF_OK || (status = read_messages(unpacker, checksum, err)) != HF_OK)
        return status;
    if (!hf_spool_keep(&unpacker->spool, history, &dropped))
        return hf_fail_memory(err);
    *messages = unpacker->messages;
    *count = unpacker->count;
    return HF_OK;
}
