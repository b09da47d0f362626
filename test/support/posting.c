#include "support/posting.h"

#include <stdlib.h>

#include "support/command.h"
#include "support/scratch.h"
#include "support/setup.h"

struct hf_web *web;

static void begin(void)
{
    site.gateway = hf_broker_new();
}

static void end(void)
{
    if (site.gateway->process.pid != 0)
        ck_assert_msg(hf_broker_stop(site.gateway), "the gateway did not exit cleanly");
    hf_broker_free(site.gateway);
    if (web != NULL)
        hf_web_free(web);
    site.gateway = NULL;
    web = NULL;
}

TCase *hf_posting_case(Suite *suite, const char *name)
{
    TCase *tcase = hf_test_case(suite, name);

    tcase_add_checked_fixture(tcase, begin, end);
    return tcase;
}

void hf_posting_configure(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    char *lines = hf_vformat(format, arguments);
    va_end(arguments);
    hf_broker_holdfast(site.gateway,
                       "connection db\ntopic rows/# out 1\nrestart_timeout 100ms\n%s\n", lines);
    free(lines);
}

void hf_posting_import(const char *lines)
{
    hf_command("import", "db", "--topic", "rows", hf_scratch_file("rows.jsonl", "%s", lines));
}

struct hf_report hf_posting_report(void)
{
    const struct hf_report report = hf_report(site.gateway, "db");

    ck_assert_uint_eq(report.accepted,
                      report.delivered + report.queued + report.parked + report.dropped);
    return report;
}
