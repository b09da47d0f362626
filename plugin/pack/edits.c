#include "edits.h"

#include <string.h>

#define MOST_DIGITS 18
#define NUMBER_LIMIT INT64_C(1000000000000000000)
#define MOST_NUMBER_SIZE (MOST_DIGITS + 3) /* With a sign, a point and a zero before it. */

/* The last number in a word, and how it is written. */
struct number {
    size_t begin;
    size_t end;
    int64_t value; /* Without the point. */
    size_t decimals;
    size_t least_digits;
};

static bool is_digit(uint8_t byte)
{
    return byte >= '0' && byte <= '9';
}

static bool is_in_word(uint8_t byte)
{
    return is_digit(byte) || ((byte | 0x20) >= 'a' && (byte | 0x20) <= 'z') || byte == '.' ||
           byte == '-';
}

static struct hf_bytes take_while(struct hf_bytes *text, bool in_word)
{
    struct hf_bytes taken = {text->data, 0};

    while (taken.size < text->size && is_in_word(text->data[taken.size]) == in_word)
        taken.size++;
    text->data += taken.size;
    text->size -= taken.size;
    return taken;
}

uint64_t hf_shape_of(struct hf_bytes text)
{
    uint64_t shape = 0;

    for (size_t i = 0; i < text.size; i++) {
        if (!is_in_word(text.data[i]))
            shape = shape * 1000003 + text.data[i] + 1;
        else if (i == 0 || !is_in_word(text.data[i - 1]))
            shape *= 1000003;
    }
    return shape;
}

static size_t digits_begin(struct hf_bytes word, size_t end)
{
    while (end > 0 && is_digit(word.data[end - 1]))
        end--;
    return end;
}

static bool find_number(struct hf_bytes word, struct number *number)
{
    size_t end = word.size;

    while (end > 0 && !is_digit(word.data[end - 1]))
        end--;
    size_t begin = digits_begin(word, end);
    *number = (struct number){.end = end};
    if (begin >= 2 && word.data[begin - 1] == '.' && is_digit(word.data[begin - 2])) {
        number->decimals = end - begin;
        begin = digits_begin(word, begin - 1);
    }

    const size_t digits = end - begin - (number->decimals > 0);
    if (digits == 0 || digits > MOST_DIGITS)
        return false;
    for (size_t i = begin; i < end; i++) {
        if (word.data[i] != '.')
            number->value = number->value * 10 + (word.data[i] - '0');
    }
    number->least_digits = word.data[begin] == '0' ? digits : number->decimals + 1;
    number->begin = begin;
    if (begin == 1 && word.data[0] == '-') {
        number->begin = 0;
        number->value = -number->value;
    }
    return true;
}

/* Writes value, which is within NUMBER_LIMIT, as `like` is written. */
static struct hf_bytes spell(const struct number *like, int64_t value,
                             uint8_t space[MOST_NUMBER_SIZE])
{
    size_t at = MOST_NUMBER_SIZE;
    int64_t left = value < 0 ? -value : value;

    for (size_t digits = 0; left > 0 || digits < like->least_digits; digits++, left /= 10) {
        if (digits > 0 && digits == like->decimals)
            space[--at] = '.';
        space[--at] = (uint8_t)('0' + left % 10);
    }
    if (value < 0)
        space[--at] = '-';
    return (struct hf_bytes){space + at, MOST_NUMBER_SIZE - at};
}

static struct hf_bytes part(struct hf_bytes word, size_t begin, size_t end)
{
    return (struct hf_bytes){word.data + begin, end - begin};
}

/* The step from the old word's number to the new one's, or 0 if that would not give the word. */
static int64_t step_between(struct hf_bytes old, struct hf_bytes word)
{
    struct number from;
    struct number to;
    uint8_t space[MOST_NUMBER_SIZE];

    if (!find_number(old, &from) || !find_number(word, &to))
        return 0;
    const bool exact =
        hf_bytes_equal(part(old, 0, from.begin), part(word, 0, to.begin)) &&
        hf_bytes_equal(spell(&from, to.value, space), part(word, to.begin, to.end)) &&
        hf_bytes_equal(part(old, from.end, old.size), part(word, to.end, word.size));
    return exact ? to.value - from.value : 0;
}

static void put_edit(struct hf_buffer *columns, uint64_t words_on, struct hf_bytes old,
                     struct hf_bytes word)
{
    const int64_t step = step_between(old, word);

    hf_buffer_put_varint(&columns[HF_COLUMN_LAYOUT], words_on * 2 + (step == 0));
    if (step != 0) {
        hf_buffer_put_varint(&columns[HF_COLUMN_NUMBERS],
                             (uint64_t)(step > 0 ? step * 2 - 2 : -step * 2 - 1));
    } else {
        hf_buffer_put_bytes(&columns[HF_COLUMN_TEXT], word);
        hf_buffer_put(&columns[HF_COLUMN_TEXT], " ", 1);
    }
}

bool hf_edits_write(struct hf_bytes model, struct hf_bytes text,
                    struct hf_buffer columns[HF_COLUMN_COUNT])
{
    const size_t most_text = columns[HF_COLUMN_TEXT].size + text.size / 2;
    size_t sizes[HF_COLUMN_COUNT];
    bool fits = true;

    for (size_t i = 0; i < HF_COLUMN_COUNT; i++)
        sizes[i] = columns[i].size;
    for (uint64_t words_on = 1; fits && model.size + text.size > 0; words_on++) {
        fits = hf_bytes_equal(take_while(&model, false), take_while(&text, false));

        const struct hf_bytes old = take_while(&model, true);
        const struct hf_bytes word = take_while(&text, true);
        if (fits && !hf_bytes_equal(old, word)) {
            put_edit(columns, words_on, old, word);
            words_on = 0;
            fits = old.size > 0 && columns[HF_COLUMN_TEXT].size <= most_text;
        }
    }
    if (fits)
        hf_buffer_put_varint(&columns[HF_COLUMN_LAYOUT], 0);
    for (size_t i = 0; !fits && i < HF_COLUMN_COUNT; i++)
        columns[i].size = sizes[i];
    return fits;
}

static bool apply_step(struct hf_bytes old, uint64_t code, struct hf_buffer *out)
{
    struct number number;
    uint8_t space[MOST_NUMBER_SIZE];

    if (code >= 4 * (uint64_t)NUMBER_LIMIT || !find_number(old, &number))
        return false;
    const int64_t distance = (int64_t)(code / 2) + 1;
    const int64_t value = number.value + (code % 2 == 0 ? distance : -distance);
    if (value <= -NUMBER_LIMIT || value >= NUMBER_LIMIT)
        return false;
    hf_buffer_put_bytes(out, part(old, 0, number.begin));
    hf_buffer_put_bytes(out, spell(&number, value, space));
    hf_buffer_put_bytes(out, part(old, number.end, old.size));
    return true;
}

static bool apply_word(struct hf_scanner *text, struct hf_buffer *out)
{
    if (text->rest.size > 0)
        hf_buffer_put_bytes(out, take_while(&text->rest, true));
    return hf_scan_uint(text, 1) == ' ';
}

bool hf_edits_apply(struct hf_bytes model, struct hf_scanner columns[HF_COLUMN_COUNT],
                    struct hf_buffer *out)
{
    for (uint64_t edit; (edit = hf_scan_varint(&columns[HF_COLUMN_LAYOUT])) != 0;) {
        const uint8_t *kept = model.data;
        struct hf_bytes old = {0};
        uint64_t words_on = edit / 2;

        for (; words_on > 0 && model.size > 0; words_on--) {
            take_while(&model, false);
            old = take_while(&model, true);
        }
        if (words_on > 0 || old.size == 0)
            return false;
        hf_buffer_put(out, kept, (size_t)(old.data - kept));
        if (edit % 2 == 0 ? !apply_step(old, hf_scan_varint(&columns[HF_COLUMN_NUMBERS]), out)
                          : !apply_word(&columns[HF_COLUMN_TEXT], out))
            return false;
    }
    hf_buffer_put_bytes(out, model);
    return true;
}
