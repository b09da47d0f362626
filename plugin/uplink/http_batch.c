#include "http_batch.h"

#include <string.h>
#define ZLIB_CONST
#include <zlib.h>

#define GZIP_WINDOW (MAX_WBITS + 16)
#define GZIP_LEVEL 4 /* Nearly as small as the default, in half the time. */

/* A head or a row. Pieces are numbered from 1, and 0 ends a list. */
struct piece {
    size_t offset;
    size_t size;
    uint32_t next_row;
    uint32_t last_row;  /* Only a head has one. */
    uint32_t next_head; /* In its bucket. */
};

static struct piece *piece_at(const struct hf_http_batch *batch, uint32_t number)
{
    return (struct piece *)(void *)batch->pieces.data + (number - 1);
}

static uint32_t piece_count(const struct hf_http_batch *batch)
{
    return (uint32_t)(batch->pieces.size / sizeof(struct piece));
}

static struct hf_bytes text_of(const struct hf_http_batch *batch, uint32_t number)
{
    const struct piece *piece = piece_at(batch, number);

    return (struct hf_bytes){batch->texts.data + piece->offset, piece->size};
}

static uint32_t add_piece(struct hf_http_batch *batch, struct hf_bytes text, uint32_t next_head)
{
    const struct piece piece = {
        .offset = batch->texts.size, .size = text.size, .next_head = next_head};

    hf_buffer_put_bytes(&batch->texts, text);
    hf_buffer_put(&batch->pieces, &piece, sizeof piece);
    batch->size += text.size;
    return piece_count(batch);
}

static bool reserve(struct hf_buffer *buffer, size_t more)
{
    const bool done = hf_buffer_reserve(buffer, more) != NULL;

    buffer->failed = false;
    return done;
}

enum hf_status hf_http_batch_add(struct hf_http_batch *batch, const struct hf_http_row *row,
                                 const uint64_t *token, size_t limit)
{
    const struct hf_bytes head_text = hf_buffer_bytes(&row->head);
    uint32_t *bucket = &batch->heads[hf_bytes_hash(head_text, 0) % HF_BATCH_BUCKETS];
    uint32_t head = *bucket;

    while (head != 0 && !hf_bytes_equal(text_of(batch, head), head_text))
        head = piece_at(batch, head)->next_head;

    const size_t more = (head == 0 ? head_text.size : 0) + row->text.size;
    if (batch->rows > 0 && batch->size + more > limit)
        return HF_EFULL;
    if (!reserve(&batch->texts, more) || !reserve(&batch->pieces, 2 * sizeof(struct piece)) ||
        !reserve(&batch->tokens, sizeof *token))
        return HF_ENOMEM;
    if (head == 0) {
        head = *bucket = add_piece(batch, head_text, *bucket);
        piece_at(batch, head)->last_row = head;
    }
    const uint32_t added = add_piece(batch, hf_buffer_bytes(&row->text), 0);
    piece_at(batch, piece_at(batch, head)->last_row)->next_row = added;
    piece_at(batch, head)->last_row = added;
    if (token != NULL)
        hf_buffer_put(&batch->tokens, token, sizeof *token);
    batch->rows++;
    return HF_OK;
}

static void compress_in_place(struct hf_buffer *body)
{
    z_stream stream = {.next_in = body->data, .avail_in = (uInt)body->size};
    struct hf_buffer packed = {.failed = true};

    if (deflateInit2(&stream, GZIP_LEVEL, Z_DEFLATED, GZIP_WINDOW, 8, Z_DEFAULT_STRATEGY) == Z_OK) {
        packed.failed = false;
        stream.avail_out = (uInt)deflateBound(&stream, stream.avail_in);
        stream.next_out = hf_buffer_reserve(&packed, stream.avail_out);
        packed.failed |= deflate(&stream, Z_FINISH) != Z_STREAM_END;
        packed.size = stream.total_out;
        deflateEnd(&stream);
    }
    hf_buffer_free(body);
    *body = packed;
}

void hf_http_batch_write(const struct hf_http_batch *batch, const char *opening, bool gzip,
                         struct hf_buffer *body)
{
    hf_buffer_clear(body);
    hf_buffer_put_text(body, opening);
    for (uint32_t head = 1; head <= piece_count(batch); head++) {
        if (piece_at(batch, head)->last_row == 0)
            continue;
        for (uint32_t number = head; number != 0; number = piece_at(batch, number)->next_row)
            hf_buffer_put_bytes(body, text_of(batch, number));
    }
    if (gzip && !body->failed)
        compress_in_place(body);
}

void hf_http_batch_clear(struct hf_http_batch *batch)
{
    batch->rows = 0;
    batch->size = 0;
    hf_buffer_clear(&batch->tokens);
    hf_buffer_clear(&batch->texts);
    hf_buffer_clear(&batch->pieces);
    memset(batch->heads, 0, sizeof batch->heads);
}

void hf_http_batch_free(struct hf_http_batch *batch)
{
    hf_buffer_free(&batch->tokens);
    hf_buffer_free(&batch->texts);
    hf_buffer_free(&batch->pieces);
}
