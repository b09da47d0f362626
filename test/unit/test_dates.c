/* The dates that the command takes. */
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "cli/dates.h"
#include "support/suite.h"

#define NOW_MS INT64_C(1781524800000) /* 2026-06-15T12:00:00Z */

/* In Central European Time. A want that does not start with a digit is part of the error. */
static const struct {
    const char *text;
    const char *want;
} dates[] = {
    {"2026-01-31T14:30:05.25Z", "2026-01-31T14:30:05.250Z"},
    {"2026-01-31 14:30", "2026-01-31T13:30:00.000Z"},
    {"2026-07-31 14:30", "2026-07-31T12:30:00.000Z"},
    {"2040-01-31 14:30", "2040-01-31T13:30:00.000Z"},
    {"2026-01-31T14:30:00-0530", "2026-01-31T20:00:00.000Z"},
    {"2026-01-31 14:30 +02", "2026-01-31T12:30:00.000Z"},
    {"2026/1/31 utc", "2026-01-31T00:00:00.000Z"},
    {"31.01.2026", "2026-01-30T23:00:00.000Z"},
    {"31/01/2026", "2026-01-30T23:00:00.000Z"},
    {"1/31/2026, 12:05 AM", "2026-01-30T23:05:00.000Z"},
    {"05/05/2026 2:30pm", "2026-05-05T12:30:00.000Z"},
    {"2 March 2026", "2026-03-01T23:00:00.000Z"},
    {"mar 2, 2026", "2026-03-01T23:00:00.000Z"},
    {"yesterday", "2026-06-13T22:00:00.000Z"},
    {"now", "2026-06-15T12:00:00.000Z"},
    {"2h ago", "2026-06-15T10:00:00.000Z"},
    {"3 days ago", "2026-06-12T12:00:00.000Z"},
    {"90m", "2026-06-15T10:30:00.000Z"},
    {"1781524800", "2026-06-15T12:00:00.000Z"},
    {"1781524800123", "2026-06-15T12:00:00.123Z"},
    {"01/02/2026", "day or the month"},
    {"2026-10-25 02:30", "change of the clocks"},
    {"2026-03-29 02:30", "change of the clocks"},
    {"2026-02-30", "cannot read"},
    {"01/02/03", "cannot read"},
    {"2026", "cannot read"},
    {"2026-01", "cannot read"},
    {"1.5", "cannot read"},
    {"2026013114", "cannot read"},
    {"2026-01-31 14:30 CST", "cannot read"},
    {"2026-01-31 14:30 +130", "cannot read"},
    {"2026-01-31 14:30.5", "cannot read"},
    {"2026-01-31 13:00 pm", "cannot read"},
    {"", "cannot read"},
};

START_TEST(dates_read_as_people_write_them)
{
    struct hf_buffer got = {0};
    struct hf_date date;
    struct hf_error err;

    setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", 1);
    tzset();
    if (hf_date_read(dates[_i].text, NOW_MS, &date, &err) == HF_OK)
        hf_date_put(&got, date.begin_ms);
    else
        hf_buffer_printf(&got, "%s", err.text);
    ck_assert_msg(strstr((const char *)got.data, dates[_i].want) != NULL, "%s: %s", dates[_i].text,
                  got.data);
    hf_buffer_free(&got);
}
END_TEST

Suite *hf_test_suite(void)
{
    Suite *suite = suite_create("dates");
    TCase *tcase = hf_test_case(suite, "dates");

    hf_add_table_test(tcase, dates_read_as_people_write_them, dates);
    return suite;
}
