/* A whole session, as Eclipse Tahu's decoder reads it. */
#include <openssl/crypto.h>

#include "support/scratch.h"
#include "support/site.h"
#include "support/sparkplug_host.h"

static const char script[] = HF_SOURCE_DIR "/test/interop/sparkplug.js";

#define NBIRTH "spBv1.0/plant/NBIRTH/gw1 0 bdSeq:Int64=0 Node Control/Rebirth:Boolean=false\n"
#define DBIRTH                                                                           \
    "spBv1.0/plant/DBIRTH/gw1/s--a 1 big:Int64=-9007199254740993@1000 "                  \
    "huge:UInt64=18446744073709551615@1000 in/on:Boolean=true@1000 ts:Double=2000@2000 " \
    "t:Double=20.5@2000 text:String=null@2000\n"

static const char session[] = NBIRTH DBIRTH
    "spBv1.0/plant/DDATA/gw1/s--a 2 ts=(1000)@1000 t=(20)@1000 big=(-9007199254740993)@1000 "
    "huge=(18446744073709551615)@1000 in/on=(true)@1000 text=(é)@1000 ts=(2000)@2000 "
    "t=(20.5)@2000 text=(null)@2000\n"
    "spBv1.0/plant/NCMD/gw1 undefined Node Control/Rebirth:Boolean=true\n" NBIRTH DBIRTH
    "spBv1.0/plant/DDATA/gw1/s--a 2 ts=3000@3000 t=-1@3000\n"
    "spBv1.0/plant/NDEATH/gw1 undefined bdSeq:Int64=0\n";

static void ask_rebirth(void)
{
    struct hf_run run = hf_run(HF_ARGS("node", script, "rebirth"));
    long size = 0;

    ck_assert_msg(run.exit_code == 0, "%s", run.errors);
    uint8_t *payload = OPENSSL_hexstr2buf(run.output, &size);
    hf_publish_once((struct hf_client_options){.port = site.upstream->port},
                    (struct hf_publication){.topic = "spBv1.0/plant/NCMD/gw1",
                                            .payload = {payload, (size_t)size},
                                            .qos = 1});
    OPENSSL_free(payload);
    hf_run_free(&run);
}

static const char *write_what_came(size_t count)
{
    struct hf_buffer lines = {0};

    for (size_t i = 0; i < count; i++) {
        const struct hf_received *message = hf_subscriber_message(site.consumer, i);

        hf_buffer_printf(&lines, "%s ", message->topic);
        for (size_t at = 0; at < message->size; at++)
            hf_buffer_printf(&lines, "%02x", (uint8_t)message->payload[at]);
        hf_buffer_printf(&lines, "\n");
    }
    const char *path = hf_scratch_file("session", "%s", (const char *)lines.data);
    hf_buffer_free(&lines);
    return path;
}

START_TEST(tahu_reads_a_session_and_can_ask_for_a_rebirth)
{
    hf_site_start((struct hf_site_plan){
        .connection = HF_HOST_LINES, .topics = "topic s/# out 1", .link = HF_RELAY_CUT});
    hf_site_say("s/a", "{\"ts\":1000,\"t\":20,\"big\":-9007199254740993,"
                       "\"huge\":18446744073709551615,\"in\":{\"on\":true},\"text\":\"é\"}");
    hf_site_say("s/a", "{\"ts\":2000,\"t\":20.5,\"text\":null}");
    hf_await(hf_site_report().queued == 2);
    hf_relay_set(site.link, HF_RELAY_OPEN);
    hf_await(hf_site_report().delivered == 2);
    ask_rebirth();
    hf_await(hf_site_arrivals().total == 6);
    hf_site_say("s/a", "{\"ts\":3000,\"t\":-1}");
    hf_await(hf_site_report().delivered == 3);
    hf_relay_set(site.link, HF_RELAY_CUT);
    hf_await(hf_site_arrivals().total == 8);

    struct hf_run run = hf_run(HF_ARGS("node", script, "read", write_what_came(8)));
    ck_assert_msg(run.exit_code == 0, "%s", run.errors);
    ck_assert_str_eq(run.output, session);
    hf_run_free(&run);
}
END_TEST

Suite *hf_test_suite(void)
{
    Suite *suite = suite_create("sparkplug-payload");

    tcase_add_test(hf_site_case(suite, "session"), tahu_reads_a_session_and_can_ask_for_a_rebirth);
    return suite;
}
