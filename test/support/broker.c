#include "support/broker.h"

#include <link.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "support/port.h"
#include "support/scratch.h"
#include "support/setup.h"
#include "support/wait.h"

#define LOG_TAIL 3000
#define STOP_TRIES 2
#define STOP_WAIT_MS 5000

struct hf_broker *hf_broker_new(void)
{
    struct hf_broker *broker = hf_must_alloc(sizeof *broker);

    broker->port = hf_port_reserve();
    broker->dir = hf_scratch_dir("broker");
    broker->mosquitto_conf = hf_path(broker->dir, "mosquitto.conf");
    broker->holdfast_conf = hf_path(broker->dir, "holdfast.conf");
    broker->log_path = hf_path(broker->dir, "log");
    broker->journal_dir = hf_path(broker->dir, "journal");
    broker->mosquitto_lines = hf_must_alloc(1);
    hf_write_file(broker->log_path, "%s", "");
    return broker;
}

void hf_broker_free(struct hf_broker *broker)
{
    hf_broker_kill(broker);
    free(broker->mosquitto_lines);
    free(broker->holdfast_lines);
    free(broker);
}

void hf_broker_mosquitto(struct hf_broker *broker, const char *format, ...)
{
    va_list arguments;

    free(broker->mosquitto_lines);
    va_start(arguments, format);
    broker->mosquitto_lines = hf_vformat(format, arguments);
    va_end(arguments);
}

void hf_broker_holdfast(struct hf_broker *broker, const char *format, ...)
{
    va_list arguments;

    free(broker->holdfast_lines);
    va_start(arguments, format);
    broker->holdfast_lines = hf_vformat(format, arguments);
    va_end(arguments);
}

static void write_files(const struct hf_broker *broker)
{
    static const struct {
        const char *name;
        const char *value;
    } defaults[] = {
        {"allow_anonymous", "true"},
        {"set_tcp_nodelay", "true"},
        {"max_queued_messages", "0"},
        {"max_packet_size", "268435455"}, /* 2.1 has 2 MB. */
    };
    FILE *file = fopen(broker->mosquitto_conf, "we");

    if (file == NULL)
        hf_die("cannot write %s", broker->mosquitto_conf);
    /* A change of user would shut it out of our files, and let it outlive us. */
    if (geteuid() == 0)
        fputs("user root\n", file);
    fprintf(file, "listener %u 127.0.0.1\n%s\n", broker->port, broker->mosquitto_lines);
    for (size_t i = 0; i < HF_COUNT(defaults); i++) {
        if (strstr(broker->mosquitto_lines, defaults[i].name) == NULL)
            fprintf(file, "%s %s\n", defaults[i].name, defaults[i].value);
    }
    if (broker->holdfast_lines != NULL) {
        fprintf(file, "plugin %s\nplugin_opt_include %s\n", HF_PLUGIN_PATH, broker->holdfast_conf);
        hf_write_file(broker->holdfast_conf, "journal_dir %s\n%s\n", broker->journal_dir,
                      broker->holdfast_lines);
    }
    fclose(file);
}

/* A sanitized plugin needs its runtime loaded first, and that runtime needs the C++ library that
 * RocksDB will bring to be there from the start. */
static int find_sanitizer(struct dl_phdr_info *library, size_t size, void *context)
{
    char **preload = context;

    (void)size;
    if (strstr(library->dlpi_name, "/libasan.") == NULL &&
        strstr(library->dlpi_name, "/libtsan.") == NULL)
        return 0;
    *preload = hf_format("LD_PRELOAD=%s libstdc++.so.6", library->dlpi_name);
    return 1;
}

void hf_broker_launch(struct hf_broker *broker)
{
    char *preload = NULL;

    if (hf_process_running(&broker->process))
        hf_die("the broker in %s is running already", broker->dir);
    write_files(broker);
    if (broker->holdfast_lines != NULL || strstr(broker->mosquitto_lines, HF_PLUGIN_PATH) != NULL)
        dl_iterate_phdr(find_sanitizer, &preload);
    broker->process =
        hf_process_start(HF_ARGS("mosquitto", "-c", broker->mosquitto_conf),
                         (struct hf_process_options){.output = broker->log_path,
                                                     .errors = broker->log_path,
                                                     .environment = HF_ARGS(preload)});
    free(preload);
}

bool hf_broker_try_start(struct hf_broker *broker)
{
    /* Logged once it listens and handles signals. */
    static const char ready[] = " running\n";
    const unsigned before = hf_broker_logged(broker, ready);

    hf_broker_launch(broker);
    HF_WAIT_UNTIL(settled, HF_PATIENCE_MS,
                  !hf_process_running(&broker->process) ||
                      hf_broker_logged(broker, ready) > before);
    if (!settled) {
        hf_broker_print_log(broker);
        hf_die("mosquitto neither listens nor exits");
    }
    return hf_process_running(&broker->process);
}

void hf_broker_start(struct hf_broker *broker)
{
    if (!hf_broker_try_start(broker)) {
        hf_broker_print_log(broker);
        hf_die("mosquitto ended with code %d instead of starting", broker->process.exit_code);
    }
}

bool hf_broker_stop(struct hf_broker *broker)
{
    const bool was_running = hf_process_running(&broker->process);

    /* It overlooks a signal that comes just as it enters its loop. */
    for (int tries = 0; tries < STOP_TRIES && hf_process_running(&broker->process); tries++) {
        hf_process_signal(&broker->process, SIGTERM);
        HF_WAIT_UNTIL(ended, STOP_WAIT_MS, !hf_process_running(&broker->process));
    }
    if (hf_process_wait(&broker->process) == 0 && was_running)
        return true;
    hf_broker_print_log(broker);
    fprintf(stderr, "mosquitto ended with code %d\n", broker->process.exit_code);
    return false;
}

void hf_broker_kill(struct hf_broker *broker)
{
    hf_process_end(&broker->process, SIGKILL);
}

void hf_broker_reload(struct hf_broker *broker)
{
    static const char line[] = "Reloading config";
    const unsigned before = hf_broker_logged(broker, line);

    write_files(broker);
    hf_process_signal(&broker->process, SIGHUP);
    HF_WAIT_UNTIL(reloaded, HF_PATIENCE_MS, hf_broker_logged(broker, line) > before);
    if (!reloaded) {
        hf_broker_print_log(broker);
        hf_die("mosquitto did not reload");
    }
}

unsigned hf_broker_logged(const struct hf_broker *broker, const char *text)
{
    char *log = hf_read_file(broker->log_path);
    const unsigned count = hf_occurrences(log, text);

    free(log);
    return count;
}

void hf_broker_print_log(const struct hf_broker *broker)
{
    char *log = hf_read_file(broker->log_path);
    const size_t size = strlen(log);

    fprintf(stderr, "--- %s\n%s---\n", broker->log_path, log + size - HF_MIN(size, LOG_TAIL));
    free(log);
}

const char *hf_password_file(const char *username, const char *password)
{
    const char *path = hf_path(hf_scratch_dir("passwords"), "passwords");

    hf_must_run(HF_ARGS("mosquitto_passwd", "-c", "-b", path, username, password));
    return path;
}
