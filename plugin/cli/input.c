#include "input.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

#include "forms.h"
#include "holdfast/batch.h"
#include "holdfast/utf8.h"
#include "terminal.h"

#define READ_SIZE ((size_t)512 << 10)
/* Export writes at most two bytes for each of a message's. */
#define LONGEST_LINE (2 * HF_BATCH_MAX)
/* For a signal that comes just before the wait. */
#define LOOK_AGAIN_MS 200

static bool starts_with(struct hf_bytes bytes, const char *start)
{
    return bytes.size >= strlen(start) && memcmp(bytes.data, start, strlen(start)) == 0;
}

enum hf_status hf_input_fill(struct hf_input *input, struct hf_error *err)
{
    struct pollfd ready = {input->fd, POLLIN, 0};

    if (input->taken > 0)
        hf_buffer_consume(&input->bytes, input->taken);
    input->searched -= input->taken;
    input->taken = 0;
    if (input->bytes.size > LONGEST_LINE)
        return hf_fail(err, HF_EFORMAT, "a line is longer than any message can be");
    uint8_t *place = hf_buffer_reserve(&input->bytes, READ_SIZE);
    if (place == NULL)
        return hf_fail_memory(err);

    while (!hf_cli_interrupted() && poll(&ready, 1, LOOK_AGAIN_MS) <= 0)
        continue;
    const ssize_t size = hf_cli_interrupted() ? 0 : read(input->fd, place, READ_SIZE);
    /* Ctrl-C also ends the program that feeds a pipe, perhaps in the middle of a line. */
    if (hf_cli_interrupted())
        return hf_fail(err, HF_EBUSY, "interrupted");
    if (size < 0)
        return hf_fail(err, HF_EIO, "cannot read the input: %s", strerror(errno));
    input->bytes.size += (size_t)size;
    input->ended = size == 0;

    const struct hf_bytes bytes = hf_buffer_bytes(&input->bytes);
    if (input->number == 0 && (starts_with(bytes, "\xFF\xFE") || starts_with(bytes, "\xFE\xFF")))
        return hf_fail(err, HF_EFORMAT,
                       "the input is UTF-16; save it as UTF-8, or pass it through "
                       "`iconv -f UTF-16 -t UTF-8`");
    return HF_OK;
}

static bool is_blank(struct hf_bytes line)
{
    for (size_t i = 0; i < line.size; i++) {
        if (line.data[i] != ' ' && line.data[i] != '\t')
            return false;
    }
    return true;
}

bool hf_input_take(struct hf_input *input, struct hf_bytes *line)
{
    const uint8_t *data = input->bytes.data;
    const size_t size = input->bytes.size;

    while (input->taken < size) {
        const uint8_t *feed = memchr(data + input->searched, '\n', size - input->searched);
        const size_t end = feed != NULL ? (size_t)(feed - data) : size;

        input->searched = HF_MIN(end + 1, size);
        if (feed == NULL && !input->ended)
            return false;
        *line = (struct hf_bytes){data + input->taken, end - input->taken};
        input->taken = input->searched;
        input->number++;

        /* Files that were joined have a mark each. */
        *line = hf_without_bom(*line);
        while (line->size > 0 && line->data[line->size - 1] == '\r')
            line->size--;
        if (!is_blank(*line))
            return true;
    }
    return false;
}
