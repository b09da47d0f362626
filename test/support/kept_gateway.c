#include "support/kept_gateway.h"

#include "support/scratch.h"
#include "support/setup.h"
#include "support/sparkplug_host.h"

/* The default client id would bring the host's name into the journal. */
#define CONNECTION(name)                                                    \
    "connection " name "\naddress 127.0.0.1:%u\nremote_clientid " name "\n" \
    "notifications false\nrestart_timeout 100ms\n"

struct hf_kept kept;

static void end(void)
{
    hf_relay_free(kept.overtaken);
    hf_relay_free(kept.gated);
    hf_relay_free(kept.scada);
    hf_relay_free(kept.packs);
    hf_web_free(kept.web);
    hf_buffer_free(&kept.posted);
}

TCase *hf_kept_case(Suite *suite, const char *name)
{
    TCase *tcase = hf_site_case(suite, name);

    tcase_add_checked_fixture(tcase, NULL, end);
    return tcase;
}

static struct hf_relay *cut_link(const struct hf_broker *target)
{
    struct hf_relay *link = hf_relay_new(target->port);

    hf_relay_set(link, HF_RELAY_CUT);
    return link;
}

static struct hf_web_reply keep_body(void *context, const struct hf_web_request *request)
{
    hf_buffer_printf(context, "%.*s", HF_BYTES_ARG(request->body));
    return (struct hf_web_reply){.status = 204};
}

void hf_kept_prepare(struct hf_site_plan plan, const char *overtaken, const char *packs)
{
    struct hf_buffer lines = {0};

    hf_site_prepare(plan);
    kept = (struct hf_kept){
        .overtaken = cut_link(site.upstream),
        .gated = cut_link(site.upstream),
        .scada = cut_link(site.upstream),
        .packs = cut_link(site.gateway),
        .web = hf_web_new((struct hf_web_options){.handle = keep_body, .context = &kept.posted}),
    };
    /* So small a journal has no runway of zeroes. */
    hf_buffer_printf(&lines, "journal_max_size 4MiB\njournal_min_free 0\nunpack unpacked/#\n");
    hf_buffer_printf(&lines, CONNECTION("overtaken") "topic valves/# out 1\n%s\n",
                     hf_relay_port(kept.overtaken), overtaken);
    hf_buffer_printf(&lines,
                     CONNECTION("gated") "topic wind out 1\ngate storm wind 10m 3650d\n"
                                         "topic tide out 1\ngate flood tide 10m 3650d\n",
                     hf_relay_port(kept.gated));
    hf_buffer_printf(&lines,
                     CONNECTION("scada") HF_HOST_LINES "topic # out 1 devices/ \"\"\n"
                                                       "sparkplug_device_timeout never\n",
                     hf_relay_port(kept.scada));
    hf_buffer_printf(&lines,
                     CONNECTION("packs") "topic # out 1 packed/ unpacked/\npack true\n"
                                         "pack_delay 20ms\n%s\n",
                     hf_relay_port(kept.packs), packs);
    hf_buffer_printf(&lines,
                     "connection db\nurl http://127.0.0.1:%u/write\nformat influx\ntable t\n"
                     "topic rows out 1\nrestart_timeout 100ms\n",
                     hf_web_port(kept.web));
    hf_buffer_printf(&lines, "rule storm\non storm\nsql SELECT 1 AS fired\nopen storm\n"
                             "rule flood\non flood\nsql SELECT 1 AS fired\nopen flood\n");
    site.plan.journal = hf_keep(hf_must_copy(lines.data, lines.size));
    hf_site_configure();
    hf_buffer_free(&lines);
}

struct hf_report hf_kept_report(const char *connection)
{
    return hf_report(site.gateway, connection);
}

uint64_t hf_kept_unpacked(void)
{
    return hf_kept_report("packs").unpacked;
}
