/* A simulated NCD modem for demos: pulse counters that report in turn, at a steady rate. */
#include <getopt.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "holdfast/clock.h"
#include "support/modem.h"
#include "support/setup.h"

#define STEP_MS 10
/* While no host reads, the sensors pause, so that every gap is the fault of what comes after. */
#define MOST_PENDING 4096

static const char usage[] =
    "Usage: modem_main --pty PATH | --listen [ADDRESS:]PORT\n"
    "                  [--rate N] [--sensors N] [--count N] [--api-mode 1|2]\n"
    "Sends N readings a second (10) from N sensors (8), N in all (no limit); ends on SIGTERM.\n"
    "Readings are numbered from 0 across all sensors, in sensor_data.counts.";

struct plan {
    struct hf_modem_options modem;
    uint32_t rate;
    uint32_t sensors;
    uint32_t count;
};

static uint32_t read_number(const char *text, uint32_t most)
{
    char *end = NULL;
    const unsigned long long number = strtoull(text, &end, 10);

    if (*end != '\0' || number < 1 || number > most)
        hf_die("\"%s\" is not a number from 1 to %lu", text, (unsigned long)most);
    return (uint32_t)number;
}

static void read_address(char *text, struct hf_modem_options *modem)
{
    char *colon = strchr(text, ':');

    if (colon != NULL) {
        *colon = '\0';
        modem->host = text;
    }
    modem->port = (uint16_t)read_number(colon != NULL ? colon + 1 : text, UINT16_MAX);
}

static struct plan read_plan(int argc, char **argv)
{
    static const struct option flags[] = {{"pty", required_argument, NULL, 'p'},
                                          {"listen", required_argument, NULL, 'l'},
                                          {"rate", required_argument, NULL, 'r'},
                                          {"sensors", required_argument, NULL, 's'},
                                          {"count", required_argument, NULL, 'c'},
                                          {"api-mode", required_argument, NULL, 'a'},
                                          {0}};
    struct plan plan = {.modem.rssi = 40, .rate = 10, .sensors = 8, .count = UINT32_MAX};

    for (int flag; (flag = getopt_long(argc, argv, "", flags, NULL)) != -1;) {
        if (flag == 'p')
            plan.modem.path = optarg;
        else if (flag == 'l')
            read_address(optarg, &plan.modem);
        else if (flag == 'r')
            plan.rate = read_number(optarg, 1000000);
        else if (flag == 's')
            plan.sensors = read_number(optarg, 1000000);
        else if (flag == 'c')
            plan.count = read_number(optarg, UINT32_MAX);
        else if (flag == 'a')
            plan.modem.escaped = read_number(optarg, 2) == 2;
        else
            hf_die("%s", usage);
    }
    if (optind != argc || (plan.modem.path == NULL) == (plan.modem.port == 0))
        hf_die("%s", usage);
    return plan;
}

int main(int argc, char **argv)
{
    const struct plan plan = read_plan(argc, argv);
    const struct timespec step = {.tv_nsec = STEP_MS * 1000000L};
    uint64_t thousandths = 0; /* Of a reading, that are due. */
    uint32_t sent = 0;
    sigset_t stops;

    sigemptyset(&stops);
    sigaddset(&stops, SIGTERM);
    sigaddset(&stops, SIGINT);
    pthread_sigmask(SIG_BLOCK, &stops, NULL);
    struct hf_modem *modem = hf_modem_new(plan.modem);
    printf("modem on %s\n", hf_modem_device(modem));
    fflush(stdout);

    for (int64_t then_ms = hf_clock_ms(); sigtimedwait(&stops, NULL, &step) < 0;) {
        const int64_t now_ms = hf_clock_ms();
        if (hf_modem_pending(modem) < MOST_PENDING)
            thousandths += (uint64_t)(now_ms - then_ms) * plan.rate;
        then_ms = now_ms;

        const uint32_t due = (uint32_t)HF_MIN(thousandths / 1000, plan.count - sent);
        hf_modem_send_counts(modem, sent, due, plan.sensors);
        sent += due;
        thousandths %= 1000;
    }
    printf("sent %lu readings\n", (unsigned long)sent);
    hf_modem_free(modem);
    return EXIT_SUCCESS;
}
