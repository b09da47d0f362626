/* The shim: how fast it decodes, and how much memory it takes. */
#include <jansson.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "bench/bench.h"
#include "bench/rounds.h"
#include "bench/sides.h"
#include "support/modem.h"
#include "support/ncd_shim.h"
#include "support/scratch.h"
#include "support/setup.h"
#include "support/subscriber.h"
#include "support/wait.h"

/* NCD's library needs Node.js, so this figure for it is not measured here. */
#define VENDOR_FRAMES_PER_S 120000
#define REPEATS 400
#define SENSORS 40
#define BURST 500
#define FLOWING 20000
#define OVERFLOWING 400000
#define QUEUE_MIB 64
#define BEYOND_QUEUE_MIB 8

static const char shim[] = HF_SHIM_PATH;

struct input {
    const char *path;
    uint64_t frames;
};

/* The test vectors, which cover every type, as lines of hex. */
static struct input write_input(void)
{
    char *vectors = hf_read_file(HF_SOURCE_DIR "/test/data/ncd/frames.jsonl");
    struct hf_buffer once = {0};
    struct hf_buffer all = {0};
    struct input input = {0};

    for (const char *line = strtok(vectors, "\n"); line != NULL; line = strtok(NULL, "\n")) {
        json_t *vector = json_loads(line, JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL, NULL);
        if (json_object_get(vector, "expect") != NULL) {
            hf_buffer_printf(&once, "%s\n", json_string_value(json_object_get(vector, "frame")));
            input.frames += REPEATS;
        }
        json_decref(vector);
    }
    for (unsigned i = 0; i < REPEATS; i++)
        hf_buffer_put_bytes(&all, hf_buffer_bytes(&once));
    input.path = hf_scratch_file("frames", "%.*s", HF_BYTES_ARG(all));
    hf_buffer_free(&all);
    hf_buffer_free(&once);
    free(vectors);
    return input;
}

static double decode(const void *context)
{
    const struct input *input = context;
    const double began = hf_seconds();
    struct hf_process process =
        hf_process_start(HF_ARGS(shim, "decode"),
                         (struct hf_process_options){.input = input->path, .output = "/dev/null"});

    while (hf_process_running(&process))
        hf_sleep_ms(1);
    if (process.exit_code != 0)
        hf_die("holdfast-ncd decode ended with code %d", process.exit_code);
    return (double)input->frames / (hf_seconds() - began);
}

/* With no subscriber, the broker is down. */
static struct hf_figure peak_mib(uint16_t broker_port, struct hf_subscriber *subscriber,
                                 uint32_t count)
{
    const char *device = hf_path(hf_scratch_dir("modem"), "modem");
    struct hf_modem *modem = hf_modem_new((struct hf_modem_options){.path = device});
    struct hf_process process = hf_shim_start(device, broker_port, NULL, NULL).process;

    for (uint32_t sent = 0; sent < count; sent += BURST) {
        hf_modem_send_counts(modem, sent, BURST, SENSORS);
        HF_WAIT_UNTIL(taken, HF_PATIENCE_MS,
                      subscriber != NULL ? hf_subscriber_tally(subscriber).total >= sent + BURST
                                         : hf_modem_pending(modem) == 0);
        if (!taken)
            hf_die("the shim stopped passing readings");
    }

    const double mib = (double)hf_process_memory_kib(&process, "VmHWM") / 1024;
    hf_process_end(&process, SIGKILL);
    hf_modem_free(modem);
    return (struct hf_figure){.value = mib};
}

void hf_bench_ncd(void)
{
    const struct input input = write_input();
    struct hf_broker *broker = hf_broker_new();

    hf_compare((struct hf_row){.measure = "`decode`, frames of all types a second",
                               .peer_name = "NCD's library, from an earlier run",
                               .peer.value = VENDOR_FRAMES_PER_S,
                               .least_ratio = 2},
               decode, NULL, &input);
    hf_table_row((struct hf_row){"Peak memory, with the 64 MiB queue full", "MiB",
                                 peak_mib(broker->port, NULL, OVERFLOWING),
                                 .most = QUEUE_MIB + BEYOND_QUEUE_MIB});
    hf_broker_start(broker);

    struct hf_subscriber *subscriber = hf_subscriber_new((struct hf_subscriber_options){
        .client.port = broker->port, .pattern = "sensor_data/#", .count_only = true});
    hf_table_row((struct hf_row){"Peak memory, with readings flowing", "MiB",
                                 peak_mib(broker->port, subscriber, FLOWING),
                                 .most = BEYOND_QUEUE_MIB});
    hf_subscriber_free(subscriber);
    hf_side_free(broker);
}
