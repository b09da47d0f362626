/* The time that a row, which is a JSON object, gives itself. */
#ifndef HOLDFAST_ROW_TIME_H
#define HOLDFAST_ROW_TIME_H

#include "holdfast/fields.h"
#include "holdfast/message.h"

#define HF_NS_PER_MS INT64_C(1000000)

struct hf_row_time {
    int64_t ns;                   /* Since 1970; never negative. */
    const struct hf_field *field; /* Where it came from; NULL for the moment accepted. */
};

/* Takes the key named time_field, or if that is NULL `ts`, else `received`; a row without one has
 * the moment at which the record was accepted, or for one that is never stored, now.
 *
 * A number, quoted or not, is milliseconds, unless it has the 10, 16 or 19 digits of seconds,
 * microseconds or nanoseconds. Other text is ISO 8601, and UTC if it has no zone.
 *
 * Errors: HF_EFORMAT (the key holds no time from 1970 to 2261); *time is then as without it. */
enum hf_status hf_row_time(const struct hf_fields *row, const char *time_field,
                           const struct hf_record *record, struct hf_row_time *time,
                           struct hf_error *err);

/* The name under which a database keeps that time. */
static inline const char *hf_time_column(const char *time_field)
{
    return time_field != NULL ? time_field : "ts";
}

#endif
