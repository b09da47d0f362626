#include "dates.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "holdfast/date.h"
#include "holdfast/values.h"

#define DIGITS "0123456789"
#define DAY_MS 86400000

void hf_date_put(struct hf_buffer *out, int64_t ms)
{
    const time_t seconds = (time_t)(HF_MAX(ms, 0) / 1000);
    struct tm tm = {0};

    gmtime_r(&seconds, &tm);
    hf_buffer_printf(out, "%04d-%02d-%02dT%02d:%02d:%02d.%03dZ", tm.tm_year + 1900, tm.tm_mon + 1,
                     tm.tm_mday, tm.tm_hour, tm.tm_min, tm.tm_sec, (int)(HF_MAX(ms, 0) % 1000));
}

static enum hf_status fail_unreadable(const char *text, struct hf_error *err)
{
    return hf_fail(err, HF_EINVAL,
                   "cannot read \"%.60s\" as a time; write it like 2027-01-31, "
                   "\"2027-01-31 14:30\" or \"2h ago\"",
                   text);
}

/* Returns what follows the day, or NULL. */
static const char *read_day(const char *text, struct hf_written_date *day, bool *is_ambiguous)
{
    static const char *const forms[] = {
        HF_ISO_DAY, "%Y/%m/%d", "%Y.%m.%d", "%d.%m.%Y", "%d/%m/%Y",  "%m/%d/%Y",
        "%d-%m-%Y", "%m-%d-%Y", "%d %b %Y", "%d-%b-%Y", "%b %d, %Y", "%b %d %Y",
    };
    const char *rest = NULL;

    for (size_t i = 0; i < HF_COUNT(forms); i++) {
        struct hf_written_date read;
        const char *end = hf_read_day(text, forms[i], &read);

        if (end == NULL || read.tm.tm_year < 70)
            continue;
        *is_ambiguous |= rest != NULL && read.tm.tm_mon != day->tm.tm_mon;
        *day = read;
        rest = end;
        if (forms[i][1] == 'Y')
            break;
    }
    return rest;
}

static int64_t local_ms(struct tm tm, int is_dst)
{
    tm.tm_isdst = is_dst;
    return (int64_t)mktime(&tm) * 1000;
}

static struct hf_date local_day(struct tm day, int days_later)
{
    const struct tm begin = {
        .tm_year = day.tm_year, .tm_mon = day.tm_mon, .tm_mday = day.tm_mday + days_later};
    struct tm end = begin;

    end.tm_mday++;
    return (struct hf_date){local_ms(begin, -1), local_ms(end, -1)};
}

/* Where clocks are put back or forward, a local time happens twice or never. */
static bool local_moment(const struct tm *tm, int64_t *ms)
{
    int found = 0;

    for (int is_dst = 0; is_dst <= 1; is_dst++) {
        const int64_t candidate_ms = local_ms(*tm, is_dst);
        const time_t seconds = (time_t)(candidate_ms / 1000);
        struct tm back;

        if (localtime_r(&seconds, &back) != NULL && back.tm_isdst == is_dst &&
            back.tm_hour == tm->tm_hour && back.tm_min == tm->tm_min) {
            *ms = candidate_ms;
            found++;
        }
    }
    return found == 1;
}

static enum hf_status place(const char *text, const struct hf_written_date *written,
                            struct hf_date *date, struct hf_error *err)
{
    if (!written->has_zone && !written->has_time) {
        *date = local_day(written->tm, 0);
        return HF_OK;
    }
    if (written->has_zone)
        date->begin_ms = hf_written_date_s(written) * 1000;
    else if (!local_moment(&written->tm, &date->begin_ms))
        return hf_fail(err, HF_EINVAL,
                       "\"%.60s\" falls in a change of the clocks; add a zone, such as +01:00",
                       text);
    date->begin_ms += written->fraction_ns / 1000000;
    date->end_ms = date->begin_ms + (written->has_time ? 1 : DAY_MS);
    return HF_OK;
}

/* A bare number of other length could be a year, a day or a span. */
static bool read_instant(const char *text, int64_t now_ms, int64_t *ms)
{
    const char *number = text + (*text == '@');
    const size_t digits = strspn(number, DIGITS);
    struct hf_error ignored;
    int64_t ago_ms = 0;

    if (number[digits] == '\0') {
        if (digits != 13 && (digits != 10 || (number == text && *number != '1')))
            return false;
        *ms = strtoll(number, NULL, 10) * (digits == 10 ? 1000 : 1);
        return true;
    }
    if (!hf_take_keyword(&text, "now")) {
        const char *unit = text + strspn(text, DIGITS "-., ");
        text += *text == '-';
        if (*unit == '\0' || hf_take_duration(&text, &ago_ms, &ignored) != HF_OK)
            return false;
        hf_take_keyword(&text, "ago");
    }
    *ms = now_ms - ago_ms;
    return *text == '\0';
}

enum hf_status hf_date_read(const char *text, int64_t now_ms, struct hf_date *date,
                            struct hf_error *err)
{
    const time_t now = (time_t)(now_ms / 1000);
    struct hf_written_date written = {0};
    bool is_ambiguous = false;
    struct tm tm = {0};

    text += strspn(text, " ");
    const char *rest = read_day(text, &written, &is_ambiguous);
    if (is_ambiguous)
        return hf_fail(err, HF_EINVAL,
                       "\"%.60s\" can be read with the day or the month first; write YYYY-MM-DD",
                       text);
    if (rest != NULL)
        return hf_read_after_day(rest, &written) ? place(text, &written, date, err)
                                                 : fail_unreadable(text, err);

    rest = text;
    const bool is_today = hf_take_keyword(&rest, "today");
    if ((is_today || hf_take_keyword(&rest, "yesterday")) && *rest == '\0') {
        tzset();
        *date = local_day(*localtime_r(&now, &tm), is_today ? 0 : -1);
    } else if (read_instant(text, now_ms, &date->begin_ms)) {
        date->end_ms = date->begin_ms + 1;
    } else {
        return fail_unreadable(text, err);
    }
    return HF_OK;
}
