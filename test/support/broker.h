/* A real Mosquitto on a loopback port: plain, or as a gateway with the plugin.
 *
 *     struct hf_broker *upstream = hf_broker_new();
 *     struct hf_broker *gateway = hf_broker_new();
 *     hf_broker_holdfast(gateway, "connection c\naddress 127.0.0.1:%u\ntopic # out 1\n",
 *                        upstream->port);
 *     hf_broker_start(upstream);
 *     hf_broker_start(gateway);
 */
#ifndef HOLDFAST_TEST_BROKER_H
#define HOLDFAST_TEST_BROKER_H

#include "holdfast/error.h"
#include "support/process.h"

#define HF_PLUGIN_PATH HF_BUILD_DIR "/holdfast.so"

struct hf_broker {
    uint16_t port; /* The same across restarts. */
    const char *dir;
    const char *mosquitto_conf;
    const char *holdfast_conf; /* Line 1 is journal_dir, so the caller's lines start at 2. */
    const char *log_path;      /* Of all its runs. */
    const char *journal_dir;   /* In dir. Point it elsewhere before a start to use another disk. */
    struct hf_process process;
    char *mosquitto_lines;
    char *holdfast_lines;
};

/* Not yet started. */
struct hf_broker *hf_broker_new(void);
/* Kills it if it runs. */
void hf_broker_free(struct hf_broker *broker);

/* Each replaces what it was last given, from the next start or reload. */

/* Lines for mosquitto.conf, which follow its `listener`. Unless they name these settings, it has
 * allow_anonymous true, set_tcp_nodelay true and max_queued_messages 0 (no limit). */
void hf_broker_mosquitto(struct hf_broker *broker, const char *format, ...) HF_PRINTF(2, 3);
/* Lines for holdfast.conf. They make it a gateway. */
void hf_broker_holdfast(struct hf_broker *broker, const char *format, ...) HF_PRINTF(2, 3);

/* Both return once it listens. If it ends first, one prints its log and exits, one says false. */
void hf_broker_start(struct hf_broker *broker);
bool hf_broker_try_start(struct hf_broker *broker);
/* Returns at once. */
void hf_broker_launch(struct hf_broker *broker);
/* SIGTERM. True if it was running and exited with 0; otherwise prints the end of its log. */
bool hf_broker_stop(struct hf_broker *broker);
/* kill -9. */
void hf_broker_kill(struct hf_broker *broker);
/* SIGHUP. Returns when the broker has logged that it reloads. */
void hf_broker_reload(struct hf_broker *broker);

/* How often `text` stands in the log. */
unsigned hf_broker_logged(const struct hf_broker *broker, const char *text);
void hf_broker_print_log(const struct hf_broker *broker);

/* Makes a password_file with one user, and returns its path. */
const char *hf_password_file(const char *username, const char *password);

#endif
