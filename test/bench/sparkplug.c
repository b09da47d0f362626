/* How fast a backlog reaches a Sparkplug host as history. */
#include <inttypes.h>

#include "bench/bench.h"
#include "bench/load.h"
#include "bench/rounds.h"
#include "bench/sides.h"
#include "support/relay.h"
#include "support/setup.h"
#include "support/sparkplug_client.h"
#include "support/status.h"
#include "support/wait.h"

#define BACKLOG 100000
/* A reading has ten leaves besides its one to three channels, and each type is as common. */
#define METRICS ((uint64_t)BACKLOG / 5 * (5 * 10 + 2 + 1 + 2 + 2 + 3))
#define TARGET 100000

static double replay(const void *context)
{
    struct hf_broker *upstream = hf_broker_new();

    (void)context;
    hf_broker_start(upstream);

    struct hf_scada *scada = hf_scada_new(upstream->port, false);
    struct hf_relay *relay = hf_relay_new(upstream->port);
    hf_relay_set(relay, HF_RELAY_CUT);
    struct hf_broker *gateway = hf_side_holdfast(hf_relay_port(relay), "journal_sync 100ms",
                                                 HF_HOST_LINES "replay_rate unlimited");
    hf_load_fill(gateway->port, BACKLOG);
    hf_side_expect_queued(gateway, BACKLOG);

    double start_s = hf_seconds();
    hf_relay_set(relay, HF_RELAY_OPEN);
    for (; hf_relay_tally(relay).connections == 0; hf_sleep_ms(1))
        start_s = hf_seconds();

    struct hf_sp_tally tally;
    while ((tally = hf_scada_tally(scada)).historical < METRICS &&
           hf_seconds() - start_s < HF_PATIENCE_MS / 1000.0)
        hf_sleep_ms(2);
    const double took_s = hf_seconds() - start_s;
    if (tally.historical != METRICS || tally.nbirths != 1 || tally.fault.text[0] != '\0')
        hf_die("the host got %" PRIu64 " of %" PRIu64 " values in %u sessions. %s",
               tally.historical, METRICS, tally.nbirths, tally.fault.text);
    hf_side_free(gateway);
    hf_relay_free(relay);
    hf_scada_free(scada);
    hf_side_free(upstream);
    return (double)tally.historical / took_s;
}

void hf_bench_sparkplug(void)
{
    hf_compare((struct hf_row){.measure = "Metrics a second, with `replay_rate unlimited`",
                               .peer_name = "the target",
                               .peer.value = TARGET,
                               .least_ratio = 1},
               replay, NULL, NULL);
}
