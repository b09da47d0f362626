#include "holdfast/gateway.h"

#include <stdlib.h>

#include "connection.h"
#include "holdfast/route.h"

/* How long the start waits for a holdfast command to let go of the journal. */
#define BUSY_JOURNAL_MS 5000
#define BUSY_JOURNAL_RETRY_MS 50

struct hf_gateway {
    struct hf_config *config;
    const struct hf_host *host;
    struct hf_journal *journal;
    struct hf_route *route;
    struct hf_connection **connections;
    struct hf_control *control;
};

static void relay(void *context, size_t connection, const struct hf_record *record)
{
    const struct hf_gateway *gateway = context;

    hf_connection_relay(gateway->connections[connection], &record->message);
}

static void report(void *context, size_t connection, struct hf_connection_report *out)
{
    const struct hf_gateway *gateway = context;

    hf_connection_report(gateway->connections[connection], out);
}

static enum hf_status open_journal(struct hf_gateway *gateway, struct hf_error *err)
{
    const struct hf_config *config = gateway->config;
    const struct hf_journal_options options = {
        .dir = config->journal_dir,
        .sync_ms = config->journal_sync_ms,
        .max_size = config->journal_max_size,
        .min_free = config->journal_min_free,
        .drop_oldest = config->journal_drop_oldest,
    };
    const int64_t deadline_ms = hf_clock_ms() + BUSY_JOURNAL_MS;
    enum hf_status status;

    while ((status = hf_journal_open(&options, &gateway->host->log, &gateway->journal, err)) ==
               HF_EBUSY &&
           hf_clock_ms() < deadline_ms)
        poll(NULL, 0, BUSY_JOURNAL_RETRY_MS);
    return status;
}

static void log_live_lines(const struct hf_connection_config *config, const struct hf_log *log)
{
    for (size_t i = 0; i < config->topic_count; i++) {
        if (config->topics[i].qos == 0)
            hf_log(log, HF_LOG_NOTICE, "connection %s: " HF_NOTE_QOS_0, config->name,
                   config->topics[i].local_pattern);
    }
}

static enum hf_status assemble(struct hf_gateway *gateway, struct hf_error *err)
{
    const struct hf_config *config = gateway->config;
    const struct hf_relay_sink sink = {relay, gateway};
    enum hf_status status;

    gateway->connections = calloc(config->connection_count + 1, sizeof(struct hf_connection *));
    if (gateway->connections == NULL)
        return hf_fail_memory(err);
    if ((status = open_journal(gateway, err)) != HF_OK ||
        (status = hf_route_new(config, gateway->journal, &sink, &gateway->route, err)) != HF_OK)
        return status;

    const struct hf_scene scene = {gateway->journal, config, report, gateway};
    hf_control_log_removed(&scene, &gateway->host->log);
    for (size_t i = 0; i < config->connection_count; i++) {
        log_live_lines(&config->connections[i], &gateway->host->log);
        status = hf_connection_start(&config->connections[i], gateway->journal, gateway->host,
                                     &gateway->connections[i], err);
        if (status != HF_OK)
            return status;
    }
    return hf_control_start(&scene, gateway->host, &gateway->control, err);
}

enum hf_status hf_gateway_start(struct hf_config *config, const struct hf_host *host,
                                struct hf_gateway **out, struct hf_error *err)
{
    struct hf_gateway *gateway = calloc(1, sizeof *gateway);

    if (gateway == NULL) {
        hf_config_free(config);
        return hf_fail_memory(err);
    }
    gateway->config = config;
    gateway->host = host;

    const enum hf_status status = assemble(gateway, err);
    if (status == HF_OK)
        *out = gateway;
    else
        hf_gateway_stop(gateway);
    return status;
}

void hf_gateway_stop(struct hf_gateway *gateway)
{
    if (gateway == NULL)
        return;
    hf_control_stop(gateway->control);
    for (size_t i = 0; gateway->connections != NULL && i < gateway->config->connection_count; i++)
        hf_connection_stop(gateway->connections[i]);
    free(gateway->connections);
    hf_route_free(gateway->route);
    hf_journal_close(gateway->journal);
    hf_config_free(gateway->config);
    free(gateway);
}

bool hf_gateway_wants(struct hf_gateway *gateway, struct hf_bytes topic)
{
    return hf_route_match(gateway->route, topic);
}

enum hf_status hf_gateway_take(struct hf_gateway *gateway, const struct hf_message *message,
                               struct hf_error *err)
{
    return hf_route_take(gateway->route, message, err);
}
