#include "holdfast/values.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define DIGITS "0123456789"
#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define MAX_DECIMALS 6
#define DAY_MS UINT64_C(86400000)

struct unit {
    const char *names; /* Separated by spaces. */
    uint64_t scale;
};

struct quantity {
    const struct unit *units; /* The first is that of a bare number; the last has no names. */
    uint64_t most;
    const char *most_text;
    const char *expected;
};

static const struct unit time_units[] = {
    {"s sec second seconds", 1000},  {"ms", 1},
    {"m min minute minutes", 60000}, {"h hour hours", 3600000},
    {"d day days", DAY_MS},          {NULL, 0},
};

/* As in GNU's tools, a letter alone counts in 1024s. */
static const struct unit size_units[] = {
    {"B", 1},
    {"K KiB", UINT64_C(1) << 10},
    {"M MiB", UINT64_C(1) << 20},
    {"G GiB", UINT64_C(1) << 30},
    {"T TiB", UINT64_C(1) << 40},
    {"kB", 1000},
    {"MB", 1000000},
    {"GB", 1000000000},
    {"TB", 1000000000000},
    {NULL, 0},
};

static const struct unit bit_rate_units[] = {
    {"bit bit/s", 1}, {"kbit kbit/s", 1000}, {"mbit mbit/s", 1000000}, {"gbit gbit/s", 1000000000},
    {NULL, 0},
};

static const struct quantity bit_rates = {bit_rate_units, UINT64_C(1000000000000), "1000gbit",
                                          "a bit rate such as 9600bit, 64kbit or 2mbit"};
static const struct quantity durations = {time_units, 3650 * DAY_MS, "3650d",
                                          "a duration such as 500ms, 30s, 5m, 24h or 7d"};
static const struct quantity sizes = {size_units, UINT64_C(1) << 50, "1024TiB",
                                      "a size such as 64KiB, 500MB or 2G"};

struct hf_bytes hf_take_word(const char **rest)
{
    const char *start = *rest + strspn(*rest, HF_BLANKS);
    const size_t length = strcspn(start, HF_BLANKS);

    *rest = start + length + strspn(start + length, HF_BLANKS);
    return (struct hf_bytes){(const uint8_t *)start, length};
}

bool hf_word_is(struct hf_bytes word, const char *text)
{
    return hf_bytes_equal(word, hf_bytes_of(text));
}

bool hf_is_listed(const char *list, struct hf_bytes word)
{
    while (*list != '\0') {
        if (hf_bytes_equal(hf_take_word(&list), word))
            return true;
    }
    return false;
}

static bool same_letters(struct hf_bytes a, struct hf_bytes b)
{
    return a.size == b.size && strncasecmp((const char *)a.data, (const char *)b.data, a.size) == 0;
}

bool hf_take_keyword(const char **rest, const char *keyword)
{
    const char *after = *rest;
    const bool found = same_letters(hf_take_word(&after), hf_bytes_of(keyword));

    if (found)
        *rest = after;
    return found;
}

bool hf_only_remark(const char *rest)
{
    return rest[0] == '\0' || rest[0] == '#';
}

enum hf_status hf_take_bool(const char **rest, bool *value, struct hf_error *err)
{
    *value = hf_take_keyword(rest, "true") || hf_take_keyword(rest, "1");
    if (*value || hf_take_keyword(rest, "false") || hf_take_keyword(rest, "0"))
        return HF_OK;
    return hf_fail(err, HF_EINVAL, "expected true or false");
}

enum hf_status hf_take_number(const char **rest, uint32_t least, uint32_t most, uint32_t *value,
                              struct hf_error *err)
{
    const struct hf_bytes word = hf_take_word(rest);
    const char *text = (const char *)word.data;
    const unsigned long long number = strtoull(text, NULL, 10);

    if (word.size == 0 || strspn(text, DIGITS) != word.size || number < least || number > most)
        return hf_fail(err, HF_EINVAL, "expected a whole number from %" PRIu32 " to %" PRIu32,
                       least, most);
    *value = (uint32_t)number;
    return HF_OK;
}

/* Returns 0 for an unknown unit. */
static uint64_t take_unit(const char **rest, const struct unit *units)
{
    const char *after = *rest;
    const struct hf_bytes word = hf_take_word(&after);

    if (strspn((const char *)word.data, LETTERS) == 0) {
        const bool glued = word.size > 0 && (const char *)word.data == *rest;
        *rest = (const char *)word.data;
        return glued ? 0 : units[0].scale;
    }
    *rest = after;
    for (; units->names != NULL; units++) {
        for (const char *names = units->names; *names != '\0';) {
            if (same_letters(hf_take_word(&names), word))
                return units->scale;
        }
    }
    return 0;
}

static enum hf_status take_quantity(const char **rest, const struct quantity *quantity,
                                    uint64_t *value, struct hf_error *err)
{
    const size_t digits = strspn(*rest, DIGITS);
    const uint64_t whole = strtoull(*rest, NULL, 10);
    uint64_t fraction = 0;
    uint64_t divisor = 1;

    *rest += digits;
    if (**rest == '.' && strspn(*rest + 1, DIGITS) - 1 < MAX_DECIMALS) {
        for ((*rest)++; **rest >= '0' && **rest <= '9'; (*rest)++) {
            fraction = fraction * 10 + (uint64_t)(**rest - '0');
            divisor *= 10;
        }
    }
    const uint64_t scale = take_unit(rest, quantity->units);
    if (digits == 0 || scale == 0)
        return hf_fail(err, HF_EINVAL, "expected %s", quantity->expected);

    /* Rounded up, so that a small amount does not become the 0 that has a meaning of its own. */
    const uint64_t part = (fraction * scale + divisor - 1) / divisor;
    if (whole > (quantity->most - part) / scale)
        return hf_fail(err, HF_EINVAL, "too large; the most is %s", quantity->most_text);
    *value = whole * scale + part;
    return HF_OK;
}

enum hf_status hf_take_duration(const char **rest, int64_t *ms, struct hf_error *err)
{
    uint64_t value = 0;
    const enum hf_status status = take_quantity(rest, &durations, &value, err);

    *ms = (int64_t)value;
    return status;
}

enum hf_status hf_take_size(const char **rest, uint64_t *bytes, struct hf_error *err)
{
    return take_quantity(rest, &sizes, bytes, err);
}

enum hf_status hf_take_bit_rate(const char **rest, uint64_t *bits, struct hf_error *err)
{
    return take_quantity(rest, &bit_rates, bits, err);
}

enum hf_status hf_expand_environment(const char *text, struct hf_buffer *out, struct hf_error *err)
{
    static const char opening[] = "${env:";
    char name[128];

    for (const char *found; (found = strstr(text, opening)) != NULL;) {
        const char *start = found + strlen(opening);
        const size_t length = strspn(start, LETTERS DIGITS "_");
        if (length == 0 || length >= sizeof name || start[length] != '}')
            return hf_fail(err, HF_EINVAL, "expected a variable's name and } after %s", opening);
        memcpy(name, start, length);
        name[length] = '\0';

        const char *value = getenv(name);
        if (value == NULL)
            return hf_fail(err, HF_EINVAL, "the environment variable %s is not set", name);
        hf_buffer_printf(out, "%.*s%s", (int)(found - text), text, value);
        if (out->size > HF_MAX_VALUE)
            break;
        text = start + length + 1;
    }
    hf_buffer_printf(out, "%s", text);
    if (out->size > HF_MAX_VALUE)
        return hf_fail(err, HF_EINVAL, HF_VALUE_TOO_LONG);
    return out->failed ? hf_fail_memory(err) : HF_OK;
}
