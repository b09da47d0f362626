#include "value.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define MOST_DIGITS 64

static bool is_blank(uint8_t byte)
{
    return byte == ' ' || byte == '\t' || byte == '\r' || byte == '\n';
}

struct hf_bytes hf_without_blanks(struct hf_bytes text)
{
    while (text.size > 0 && (is_blank(text.data[text.size - 1]) || text.data[text.size - 1] == 0))
        text.size--;
    while (text.size > 0 && is_blank(text.data[0]))
        text = (struct hf_bytes){text.data + 1, text.size - 1};
    return text;
}

struct hf_value hf_read_number(struct hf_bytes text, uint8_t point)
{
    const struct hf_value none = {.type = HF_VALUE_NULL};
    char digits[MOST_DIGITS + 1];
    char *end = NULL;

    if (text.size == 0 || text.size > MOST_DIGITS)
        return none;
    for (size_t i = 0; i < text.size; i++) {
        digits[i] = (char)(text.data[i] == point ? '.' : text.data[i]);
        if (strchr("0123456789.+-eE", digits[i]) == NULL)
            return none;
    }
    digits[text.size] = '\0';

    errno = 0;
    const int64_t integer = strtoll(digits, &end, 10);
    if (errno == 0 && end == digits + text.size)
        return (struct hf_value){.type = HF_VALUE_INTEGER, .integer = integer};
    const double real = strtod(digits, &end);
    if (end == digits + text.size && isfinite(real))
        return (struct hf_value){.type = HF_VALUE_REAL, .real = real};
    return none;
}
