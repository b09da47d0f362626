#include "holdfast/gateway.h"

#include <stdlib.h>
#include <string.h>

#include "unpacking.h"

/* How long the start waits for a holdfast command to let go of the journal. */
#define BUSY_JOURNAL_MS 5000
#define BUSY_JOURNAL_RETRY_MS 50
/* A short wait for the journal to catch up costs the broker less than publishers that reconnect. */
#define APPEND_PATIENCE_MS 250

struct hf_gateway {
    struct hf_surroundings around;
    struct hf_control *control;
    struct hf_unpacking *unpacking;
    /* Changed by the broker's thread, under the lock. Other threads hold that while they use it. */
    struct hf_lineup *lineup;
    pthread_mutex_t lineup_lock;
};

static enum hf_status take_inbound(void *context, const struct hf_connection_config *from,
                                   const struct hf_message *message, struct hf_error *err)
{
    struct hf_gateway *gateway = context;

    pthread_mutex_lock(&gateway->lineup_lock);
    enum hf_status status = HF_EBUSY; /* The gateway is stopping. */
    if (gateway->lineup != NULL)
        status = hf_route_take_inbound(gateway->lineup->inbound_route, from, message, err);
    pthread_mutex_unlock(&gateway->lineup_lock);
    return status;
}

static void replace_lineup(struct hf_gateway *gateway, struct hf_lineup *lineup)
{
    struct hf_lineup *old = gateway->lineup;

    if (old != NULL)
        hf_watch_catch_up(gateway->around.watch);
    hf_gates_stop(old != NULL ? old->gates : NULL);
    pthread_mutex_lock(&gateway->lineup_lock);
    gateway->lineup = lineup;
    pthread_mutex_unlock(&gateway->lineup_lock);
    hf_lineup_free(old);
    if (lineup != NULL)
        hf_watch_follow(gateway->around.watch, &lineup->watch_plan);
}

static struct hf_journal_options journal_options(const struct hf_config *config)
{
    return (struct hf_journal_options){
        .dir = config->journal_dir,
        .sync_ms = config->journal_sync_ms,
        .max_size = config->journal_max_size,
        .min_free = config->journal_min_free,
        .drop_oldest = config->journal_drop_oldest,
        .patience_ms = APPEND_PATIENCE_MS,
    };
}

static enum hf_status open_journal(struct hf_gateway *gateway, const struct hf_config *config,
                                   struct hf_error *err)
{
    const struct hf_journal_options options = journal_options(config);
    const int64_t deadline_ms = hf_clock_ms() + BUSY_JOURNAL_MS;
    enum hf_status status;

    do
        status =
            hf_journal_open(&options, &gateway->around.host->log, &gateway->around.journal, err);
    while (status == HF_EBUSY && hf_clock_ms() < deadline_ms &&
           poll(NULL, 0, BUSY_JOURNAL_RETRY_MS) == 0);
    return status;
}

/* What the user should know of the configuration now in force. */
static void log_remarks(const struct hf_gateway *gateway)
{
    const struct hf_config *config = gateway->lineup->config;
    const struct hf_log *log = &gateway->around.host->log;

    for (size_t i = 0; i < config->remark_count; i++)
        hf_log(log, HF_LOG_NOTICE, "%s", config->remarks[i]);
    for (size_t i = 0; i < config->connection_count; i++) {
        const struct hf_connection_config *connection = &config->connections[i];
        for (size_t line = 0; line < connection->topic_count; line++) {
            if (connection->topics[line].qos == 0)
                hf_log(log, HF_LOG_NOTICE, "connection %s: " HF_NOTE_QOS_0, connection->name,
                       connection->topics[line].local_pattern);
        }
    }
    hf_control_log_removed(&gateway->lineup->scene, log);
}

static enum hf_status assemble(struct hf_gateway *gateway, struct hf_config *config,
                               const struct hf_host *unpacked_host, struct hf_error *err)
{
    enum hf_status status = open_journal(gateway, config, err);

    if (status == HF_OK && (gateway->around.watch = hf_watch_new(
                                gateway->around.journal, &gateway->around.host->log)) == NULL)
        status = hf_fail_memory(err);
    if (status != HF_OK) {
        hf_config_free(config);
        return status;
    }
    if ((status = hf_lineup_new(config, NULL, &gateway->around, &gateway->lineup, err)) != HF_OK)
        return status;
    hf_watch_follow(gateway->around.watch, &gateway->lineup->watch_plan);
    log_remarks(gateway);
    if ((gateway->unpacking = hf_unpacking_new(&gateway->around, unpacked_host)) == NULL)
        return hf_fail_memory(err);
    if ((status = hf_lineup_start(gateway->lineup, err)) != HF_OK ||
        (status = hf_unpacking_follow(gateway->unpacking, config, err)) != HF_OK)
        return status;
    return hf_control_start(&gateway->lineup->scene, gateway->around.host, &gateway->control, err);
}

enum hf_status hf_gateway_start(struct hf_config *config, const struct hf_host *host,
                                const struct hf_host *unpacked_host, struct hf_gateway **out,
                                struct hf_error *err)
{
    struct hf_gateway *gateway = calloc(1, sizeof *gateway);

    if (gateway == NULL) {
        hf_config_free(config);
        return hf_fail_memory(err);
    }
    gateway->around =
        (struct hf_surroundings){.host = host, .inbound = take_inbound, .context = gateway};
    pthread_mutex_init(&gateway->lineup_lock, NULL);

    const enum hf_status status = assemble(gateway, config, unpacked_host, err);
    if (status == HF_OK)
        *out = gateway;
    else
        hf_gateway_stop(gateway);
    return status;
}

enum hf_status hf_gateway_reload(struct hf_gateway *gateway, struct hf_config *config,
                                 struct hf_error *err)
{
    struct hf_lineup *lineup = NULL;
    enum hf_status status;

    if (strcmp(config->journal_dir, gateway->lineup->config->journal_dir) != 0) {
        hf_config_free(config);
        return hf_fail(err, HF_EINVAL, "a new journal_dir takes a restart");
    }
    if ((status = hf_lineup_new(config, gateway->lineup, &gateway->around, &lineup, err)) != HF_OK)
        return status;

    const struct hf_journal_options options = journal_options(config);
    hf_journal_configure(gateway->around.journal, &options);
    hf_control_suspend(gateway->control);
    replace_lineup(gateway, lineup);
    log_remarks(gateway);
    /* There is no way back. What cannot start still journals, and the next reload tries again. */
    if (hf_lineup_start(lineup, err) != HF_OK ||
        hf_unpacking_follow(gateway->unpacking, config, err) != HF_OK)
        hf_log(&gateway->around.host->log, HF_LOG_ERROR, "%s", err->text);
    hf_control_resume(gateway->control, &lineup->scene);
    return HF_OK;
}

void hf_gateway_stop(struct hf_gateway *gateway)
{
    if (gateway == NULL)
        return;
    hf_control_stop(gateway->control);
    hf_unpacking_free(gateway->unpacking);
    replace_lineup(gateway, NULL);
    hf_watch_free(gateway->around.watch);
    hf_journal_close(gateway->around.journal);
    pthread_mutex_destroy(&gateway->lineup_lock);
    free(gateway);
}

struct hf_watch *hf_gateway_watch(struct hf_gateway *gateway)
{
    return gateway->around.watch;
}

bool hf_gateway_wants(struct hf_gateway *gateway, struct hf_bytes topic)
{
    return hf_route_match(gateway->lineup->route, topic);
}

enum hf_status hf_gateway_take(struct hf_gateway *gateway, const struct hf_arrival *arrival,
                               struct hf_error *err)
{
    return hf_route_take(gateway->lineup->route, arrival, err);
}

enum hf_status hf_gateway_take_pack(struct hf_gateway *gateway, const struct hf_arrival *pack,
                                    struct hf_bytes *receipt, struct hf_error *err)
{
    return hf_unpacking_take(gateway->unpacking, gateway->lineup, pack, receipt, err);
}
