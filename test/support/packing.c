#include "support/packing.h"

#include <stdio.h>
#include <stdlib.h>

#include "holdfast/pack.h"
#include "support/port.h"
#include "support/setup.h"

void hf_packing_start(const char *receiver, struct hf_site_plan plan)
{
    if (plan.connection == NULL)
        plan.connection = HF_PACK_LINES;
    if (plan.journal == NULL)
        plan.journal = "journal_sync 1s";
    plan.receiver = receiver;
    hf_site_start(plan);
}

void hf_reload_receiver(const char *lines)
{
    hf_broker_holdfast(site.upstream, "%s", lines);
    hf_broker_reload(site.upstream);
}

const char *hf_with_dead_end(const char *lines)
{
    static char text[512];

    snprintf(text, sizeof text, "%s\nconnection on\naddress 127.0.0.1:%u\ntopic # out 1 \"\" hq/\n",
             lines, hf_port_reserve());
    return text;
}

void hf_assert_all_arrive_once(void)
{
    hf_assert_all_arrive();
    ck_assert_uint_eq(hf_site_arrivals().repeats, 0);
}

uint64_t hf_unpacked_count(void)
{
    return hf_report(site.upstream, "").unpacked;
}

void hf_send_pack_body(const char *clientid, struct hf_bytes body)
{
    char *topic = hf_format(HF_PACK_TOPIC "%s", clientid);
    struct hf_buffer packs[2] = {0};

    hf_pack_put_head(&packs[0], HF_PACK_HELLO, 1, 0);
    hf_pack_put_head(&packs[1], HF_PACK_MESSAGES, 1, 1);
    hf_buffer_put_bytes(&packs[1], body);
    for (size_t i = 0; i < HF_COUNT(packs); i++) {
        hf_publish_once(
            (struct hf_client_options){.port = site.upstream->port, .session = clientid},
            (struct hf_publication){topic, hf_buffer_bytes(&packs[i]), 1, false, NULL});
        hf_buffer_free(&packs[i]);
    }
    free(topic);
}
