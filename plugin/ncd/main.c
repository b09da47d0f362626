/* holdfast-ncd: NCD wireless sensors, from a serial port to MQTT. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "commands.h"
#include "holdfast/log.h"
#include "holdfast/version.h"
#include "layout.h"
#include "options.h"

static const char help[] =
    "Usage: holdfast-ncd --device PATH|tcp://HOST[:PORT] [OPTION...]\n"
    "       holdfast-ncd decode [--original] [--api-mode MODE] < HEX\n"
    "       holdfast-ncd types\n"
    "       holdfast-ncd --version\n"
    "\n"
    "Publishes what NCD wireless sensors send, as the JSON of NCD's Node-RED library, at QoS 1:\n"
    "readings on sensor_data/ADDR, and changes of mode on sensor_mode/ADDR.\n"
    "`decode` prints the same messages for frames in hex. `types` lists the known sensors.\n"
    "\n"
    "Modem:\n"
    "  --device DEVICE         a serial port, or tcp://HOST[:PORT] for Ethernet (port 2101)\n"
    "  --baud RATE             of a serial port (115200)\n"
    "  --api-mode auto|1|2     XBee API mode (auto)\n"
    "  --rssi                  ask for each packet's signal strength, and add it as `rssi`\n"
    "  --share [HOST:]PORT     relay the modem's bytes both ways over TCP (host 127.0.0.1)\n"
    "  --silence DURATION      warn when the modem has sent no frame for so long; 0: never (20m)\n"
    "\n"
    "Messages:\n"
    "  -t, --topic TEMPLATE    for readings, with ${addr}, ${sensor_type} and ${nodeId}\n"
    "                          (sensor_data/${addr})\n"
    "  --original              add the radio packet as `original`\n"
    "  --queue-size SIZE       memory for messages that wait for the broker; past it the oldest\n"
    "                          are dropped, counted and logged (64MiB)\n"
    "  --status-topic TOPIC    retained state and counters; '': none (holdfast/ncd/ID/status)\n"
    "  --status-interval DURATION   between updates of the counters (5s)\n"
    "\n"
    "Broker, as for mosquitto_pub:\n"
    "  -h, --host HOST         (localhost)\n"
    "  -p, --port PORT         (1883, or 8883 with TLS)\n"
    "  --unix PATH             a Unix socket instead\n"
    "  -i, --id ID             client id (ncd-HOSTNAME-DEVICE)\n"
    "  -k, --keepalive SECONDS (60)\n"
    "  -V, --protocol-version 5|311|31   (5, or 311 if the broker lacks it)\n"
    "  -u, --username USER\n"
    "  -P, --pw PASSWORD       or, out of sight of other users, $HOLDFAST_NCD_PASSWORD or\n"
    "  --password-file FILE    the file's first line\n"
    "  --cafile FILE, --capath DIR, --tls-use-os-certs   use TLS, and trust these\n"
    "  --cert FILE, --key FILE the client's certificate\n"
    "  --insecure              do not check the name in the broker's certificate\n"
    "  --ciphers LIST, --tls-version VERSION, --tls-alpn PROTOCOL\n"
    "\n"
    "SIGTERM delivers what is queued, then exits. Exit code: 0; 1 if input was bad or queued\n"
    "messages were left undelivered; 2 for a wrong command line.\n";

static int run(const struct hf_ncd_settings *settings)
{
    switch (settings->command) {
    case HF_NCD_RUN:
        return hf_ncd_run(settings);
    case HF_NCD_DECODE:
        return hf_ncd_decode(settings);
    case HF_NCD_TYPES:
        hf_ncd_print_types(stdout);
        break;
    case HF_NCD_VERSION:
        puts("holdfast-ncd " HF_VERSION);
        break;
    case HF_NCD_HELP:
        fputs(help, stdout);
        break;
    }
    return EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
    struct hf_ncd_settings settings;
    struct hf_error err;
    int code = HF_NCD_EXIT_USAGE;

    hf_ncd_settings_init(&settings);
    if (hf_ncd_read_options(&settings, argc, argv, &err) == HF_OK)
        code = run(&settings);
    else
        hf_log(&hf_log_stderr, HF_LOG_ERROR, "holdfast-ncd: %s (see --help)", err.text);
    hf_ncd_settings_fini(&settings);

    if (fflush(stdout) != 0 || ferror(stdout)) {
        fprintf(stderr, "holdfast-ncd: cannot write the output: %s\n", strerror(errno));
        return EXIT_FAILURE;
    }
    return code;
}
