#include "support/ncd_shim.h"

#include <stdlib.h>
#include <string.h>

#include "support/modem.h"
#include "support/scratch.h"
#include "support/setup.h"

struct hf_shim hf_shim_start(const char *device, uint16_t port, const char *const *flags,
                             const char *const *environment)
{
    static const char program[] = HF_SHIM_PATH;
    char *port_text = hf_format("%u", port);
    const char *argv[40] = {program, "--device", device, "-h",   "127.0.0.1",
                            "-p",    port_text,  "-i",   "shim", "--status-interval",
                            "100ms"};
    struct hf_shim shim = {.log_path = hf_scratch_file("shim.log", "%s", "")};
    size_t count = 0;

    while (argv[count] != NULL)
        count++;
    while (flags != NULL && *flags != NULL && count + 1 < HF_COUNT(argv))
        argv[count++] = *flags++;
    shim.process = hf_process_start(
        argv, (struct hf_process_options){.errors = shim.log_path, .environment = environment});
    free(port_text);
    return shim;
}

unsigned hf_shim_log_count(const struct hf_shim *shim, const char *text)
{
    char *log = hf_read_file(shim->log_path);
    const unsigned count = hf_occurrences(log, text);

    free(log);
    return count;
}

bool hf_shim_logged(const struct hf_shim *shim, const char *text)
{
    return hf_shim_log_count(shim, text) > 0;
}

bool hf_shim_status_has(struct hf_subscriber *subscriber, const char *text)
{
    const struct hf_received *status = hf_subscriber_latest(subscriber, HF_SHIM_STATUS_TOPIC);

    return status != NULL && strstr(status->payload, text) != NULL;
}

uint32_t hf_shim_counted(struct hf_subscriber *subscriber, uint32_t first)
{
    const struct hf_received *message = NULL;
    uint32_t count = 0;

    for (size_t i = 0; (message = hf_subscriber_message(subscriber, i)) != NULL; i++) {
        const int64_t number = hf_modem_number(hf_bytes_of(message->payload));
        if (number >= 0 && (number != first + count++ || message->qos != 1 || message->retain))
            hf_die("reading %u, at QoS %d, is %s", first + count - 1, message->qos,
                   message->payload);
    }
    return count;
}
