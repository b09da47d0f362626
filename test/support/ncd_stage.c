#include "support/ncd_stage.h"

#include <signal.h>

struct hf_stage stage;

static void set_up(void)
{
    stage.broker = hf_broker_new();
    stage.relay = hf_relay_new(stage.broker->port);
    stage.modem = hf_modem_new((struct hf_modem_options){.rssi = 40});
}

static void tear_down(void)
{
    if (hf_process_running(&stage.shim.process))
        hf_process_end(&stage.shim.process, SIGKILL);
    if (stage.subscriber != NULL)
        hf_subscriber_free(stage.subscriber);
    hf_modem_free(stage.modem);
    hf_relay_free(stage.relay);
    hf_broker_free(stage.broker);
}

struct hf_subscriber *hf_stage_subscribe(void)
{
    return hf_subscriber_new(
        (struct hf_subscriber_options){.client.port = stage.broker->port, .pattern = "#"});
}

void hf_stage_start_broker(void)
{
    hf_broker_start(stage.broker);
    stage.subscriber = hf_stage_subscribe();
}

void hf_stage_start_shim(uint16_t port, const char *const *flags)
{
    stage.shim = hf_shim_start(hf_modem_device(stage.modem), port, flags, NULL);
}

TCase *hf_stage_case(Suite *suite, const char *name)
{
    TCase *tcase = hf_test_case(suite, name);

    tcase_add_checked_fixture(tcase, set_up, tear_down);
    return tcase;
}
