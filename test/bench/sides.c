#include "bench/sides.h"

#include <inttypes.h>

#include "support/port.h"
#include "support/scratch.h"
#include "support/setup.h"
#include "support/status.h"

/* The wait between attempts to connect is no part of any figure, so it is kept short. */
#define CONNECTION \
    "connection up\naddress 127.0.0.1:%u\ntopic sensor_data/# out 1\nrestart_timeout 1\n"

static uint16_t port_of(uint16_t upstream)
{
    return upstream == HF_NO_UPSTREAM ? hf_port_reserve() : upstream;
}

struct hf_broker *hf_side_holdfast(uint16_t upstream, const char *general, const char *connection)
{
    struct hf_broker *gateway = hf_broker_new();

    hf_broker_holdfast(gateway, "%s\n" CONNECTION "%s", general, port_of(upstream), connection);
    hf_broker_start(gateway);
    return gateway;
}

struct hf_broker *hf_side_bridge(uint16_t upstream, const char *general)
{
    struct hf_broker *gateway = hf_broker_new();

    hf_broker_mosquitto(gateway,
                        "persistence true\npersistence_location %s/\n%s\n" CONNECTION
                        "remote_clientid bridge\n",
                        gateway->dir, general, port_of(upstream));
    hf_broker_start(gateway);
    return gateway;
}

struct hf_broker *hf_side_tuned_bridge(uint16_t upstream)
{
    return hf_side_bridge(upstream, "max_inflight_messages 1000");
}

void hf_side_expect_queued(const struct hf_broker *holdfast, uint64_t count)
{
    const uint64_t queued = hf_report(holdfast, "up").queued;

    if (queued != count)
        hf_die("%" PRIu64 " readings were acknowledged, but %" PRIu64 " are queued", count, queued);
}

void hf_side_free(struct hf_broker *gateway)
{
    const char *dir = gateway->dir;

    hf_broker_free(gateway);
    hf_remove_dir(dir);
}
