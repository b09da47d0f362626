#include "holdfast/date.h"

#include <ctype.h>
#include <string.h>

#include "holdfast/values.h"

const char *hf_read_day(const char *text, const char *form, struct hf_written_date *date)
{
    *date = (struct hf_written_date){0};

    const char *rest = strptime(text, form, &date->tm);
    if (rest == NULL || isdigit((unsigned char)*rest))
        return NULL;

    struct tm normal = date->tm;
    timegm(&normal);
    return normal.tm_mday == date->tm.tm_mday ? rest : NULL;
}

static const char *read_seconds(const char *text, struct hf_written_date *date)
{
    const char *rest = strptime(text, ":%S", &date->tm);

    if (rest != NULL && (*rest == '.' || *rest == ',')) {
        for (int64_t worth = 100000000; isdigit((unsigned char)*++rest); worth /= 10)
            date->fraction_ns += (*rest - '0') * worth;
    }
    return rest;
}

static const char *read_time(const char *text, struct hf_written_date *date)
{
    struct tm *tm = &date->tm;
    const char *rest = strptime(text, "%H:%M", tm);

    if (rest != NULL && *rest == ':')
        rest = read_seconds(rest, date);
    if (rest == NULL)
        return NULL;
    rest += strspn(rest, " ");

    const bool is_pm = hf_take_keyword(&rest, "pm");
    if (is_pm || hf_take_keyword(&rest, "am")) {
        if (tm->tm_hour < 1 || tm->tm_hour > 12)
            return NULL;
        tm->tm_hour = tm->tm_hour % 12 + (is_pm ? 12 : 0);
    }
    return rest;
}

/* A sign, hours, and any minutes with or without a colon. +130 could be 1:30 or 13:00. */
static bool read_offset(const char *text, int *offset_s)
{
    struct tm offset = {0};

    if ((*text != '+' && *text != '-') || strspn(text + 1, "0123456789") == 3)
        return false;

    const char *rest = strptime(text + 1, "%H", &offset);
    if (rest != NULL && *rest != '\0')
        rest = strptime(rest + (*rest == ':'), "%M", &offset);
    *offset_s = (*text == '-' ? -60 : 60) * (offset.tm_hour * 60 + offset.tm_min);
    return rest != NULL && *rest == '\0';
}

static bool read_zone(const char *text, int *offset_s)
{
    if (hf_take_keyword(&text, "z") || hf_take_keyword(&text, "utc") ||
        hf_take_keyword(&text, "gmt"))
        return *text == '\0';
    return read_offset(text, offset_s);
}

bool hf_read_after_day(const char *rest, struct hf_written_date *date)
{
    rest += *rest == 'T' || *rest == 't' ? 1 : strspn(rest, ", ");
    date->has_time = isdigit((unsigned char)*rest);
    if (date->has_time && (rest = read_time(rest, date)) == NULL)
        return false;
    date->has_zone = *rest != '\0';
    return !date->has_zone || read_zone(rest, &date->offset_s);
}

int64_t hf_written_date_s(const struct hf_written_date *date)
{
    struct tm tm = date->tm;

    return (int64_t)timegm(&tm) - date->offset_s;
}
