/* Dates as they are written: a day, and then perhaps a time of day and a zone. */
#ifndef HOLDFAST_DATE_H
#define HOLDFAST_DATE_H

#include <stdbool.h>
#include <stdint.h>
#include <time.h>

#define HF_ISO_DAY "%Y-%m-%d"

struct hf_written_date {
    struct tm tm;
    int64_t fraction_ns;
    int offset_s; /* From UTC; 0 without a zone. */
    bool has_time;
    bool has_zone;
};

/* Starts *date from a day in that form of strptime(), which the calendar must have. Returns what
 * follows it, or NULL. */
const char *hf_read_day(const char *text, const char *form, struct hf_written_date *date);

/* Adds all that follows the day. The time is as in ISO 8601 or has am or pm, and the zone is an
 * offset, Z, UTC or GMT. */
bool hf_read_after_day(const char *rest, struct hf_written_date *date);

/* Whole seconds since 1970, with UTC for a zone that is not given. */
int64_t hf_written_date_s(const struct hf_written_date *date);

#endif
