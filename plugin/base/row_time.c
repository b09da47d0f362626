#include "holdfast/row_time.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "holdfast/date.h"

#define DIGITS "0123456789"
#define NS_PER_S INT64_C(1000000000)
#define LATEST_S INT64_C(9214646400) /* 2262-01-01, a little short of what 64 bits hold. */
#define LONGEST_TEXT 63

/* The number that the first `count` digits make, across any point and with zeroes to follow. */
static bool read_digits(const char *text, long count, int64_t *value)
{
    for (*value = 0; count > 0; count--) {
        text += *text == '.';
        if (*value >= LATEST_S * (NS_PER_S / 10))
            return false;
        *value = *value * 10 + (isdigit((unsigned char)*text) ? *text++ - '0' : 0);
    }
    return true;
}

/* In whole numbers, since a double is too coarse for nanoseconds. */
static bool read_number(const char *text, int64_t *ns)
{
    long digits = (long)strspn(text, DIGITS);
    const char *rest = text + digits;

    if (digits == 0)
        return false;
    if (*rest == '.')
        rest += 1 + strspn(rest + 1, DIGITS);
    if (*rest == 'e' || *rest == 'E') {
        char *end = NULL;
        const long exponent = strtol(rest + 1, &end, 10);
        if (exponent < -LONGEST_TEXT || exponent > LONGEST_TEXT)
            return false;
        digits += exponent;
        rest = end;
    }
    const bool other_unit = digits == 10 || digits == 16 || digits == 19;
    return *rest == '\0' && read_digits(text, other_unit ? 19 : digits + 6, ns);
}

static bool read_iso(const char *text, int64_t *ns)
{
    struct hf_written_date date;
    const char *rest = hf_read_day(text, HF_ISO_DAY, &date);

    /* In 2026-01-31+08:30, the plus is as likely to stand for a space, as in a URL. */
    if (rest == NULL || !hf_read_after_day(rest, &date) || (date.has_zone && !date.has_time))
        return false;

    const int64_t seconds = hf_written_date_s(&date);
    if (seconds < 0 || seconds >= LATEST_S)
        return false;
    *ns = seconds * NS_PER_S + date.fraction_ns;
    return true;
}

static bool read_time(struct hf_bytes value, int64_t *ns)
{
    char text[LONGEST_TEXT + 1];

    if (value.size > LONGEST_TEXT)
        return false;
    memcpy(text, value.data, value.size);
    text[value.size] = '\0';
    return read_number(text, ns) || read_iso(text, ns);
}

static int64_t accepted_ns(const struct hf_record *record)
{
    const struct hf_moment now = hf_moment_now();
    const int64_t ms =
        record->send_qos > 0 ? hf_moment_wall_ms(record->accepted, now) : now.wall_ms;

    return HF_MIN(HF_MAX(ms, 0), LATEST_S * 1000) * HF_NS_PER_MS;
}

enum hf_status hf_row_time(const struct hf_fields *row, const char *time_field,
                           const struct hf_record *record, struct hf_row_time *time,
                           struct hf_error *err)
{
    const struct hf_field *field = hf_fields_find(row, hf_time_column(time_field));

    if (field == NULL && time_field == NULL)
        field = hf_fields_find(row, "received");
    time->field = field;
    if (field != NULL && read_time(field->value, &time->ns))
        return HF_OK;
    *time = (struct hf_row_time){.ns = accepted_ns(record)};
    if (field == NULL)
        return HF_OK;
    return hf_fail(err, HF_EFORMAT,
                   "the key %.*s holds no time; expected milliseconds since 1970, or ISO 8601",
                   HF_BYTES_ARG(field->key));
}
