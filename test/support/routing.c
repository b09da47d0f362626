#include "support/routing.h"

#include "support/scratch.h"
#include "support/setup.h"

static void must(enum hf_status status, const struct hf_error *err)
{
    if (status != HF_OK)
        hf_die("%s", err->text);
}

static void ignore_arrival(void *context, size_t connection)
{
    (void)context;
    (void)connection;
}

static bool count_relay(void *context, size_t connection, const struct hf_message *message)
{
    (void)connection;
    (void)message;
    ((struct hf_routing *)context)->relayed++;
    return true;
}

static void take_down(struct hf_routing *routing)
{
    hf_route_free(routing->route);
    hf_gates_free(routing->setup.gates);
    hf_rules_free(routing->setup.rules);
    hf_config_free(routing->config);
}

static void put_up(struct hf_routing *routing, const struct hf_rules *previous)
{
    struct hf_route_setup *setup = &routing->setup;
    struct hf_error err;

    setup->config = routing->config;
    setup->sink = (struct hf_route_sink){ignore_arrival, count_relay, routing};
    must(hf_rules_new(setup->config, previous, NULL, &setup->rules, &err), &err);
    must(hf_gates_new(setup->config, setup->journal, NULL, &setup->gates, &err), &err);
    must(hf_route_new(setup, &routing->route, &err), &err);
}

void hf_routing_start(struct hf_routing *routing, const char *config_path)
{
    struct hf_error err;

    if (routing->dir == NULL) {
        routing->dir = hf_path(hf_scratch_dir("routing"), "journal");
        routing->now = (struct hf_moment){.wall_ms = 1800000000000, .boot_ms = 1000, .boot_id = 1};
    }
    must(hf_config_from_file(config_path, &routing->config, &err), &err);

    const struct hf_journal_options options = {
        .dir = routing->dir,
        .sync_ms = 100,
        .max_size = routing->config->journal_max_size,
        .patience_ms = 10000,
    };
    must(hf_journal_open(&options, NULL, &routing->setup.journal, &err), &err);
    put_up(routing, NULL);
}

void hf_routing_reload(struct hf_routing *routing, const char *config_path)
{
    struct hf_routing old = *routing;
    struct hf_error err;

    must(hf_config_from_file(config_path, &routing->config, &err), &err);
    put_up(routing, old.setup.rules);
    take_down(&old);
}

void hf_routing_stop(struct hf_routing *routing)
{
    take_down(routing);
    hf_journal_close(routing->setup.journal);
}

void hf_routing_pass(struct hf_routing *routing, int64_t duration_ms)
{
    routing->now.wall_ms += duration_ms;
    routing->now.boot_ms += duration_ms;
}

enum hf_status hf_routing_say(struct hf_routing *routing, const char *topic, const char *payload)
{
    const struct hf_arrival arrival = {
        .message = {.topic = hf_bytes_of(topic), .payload = hf_bytes_of(payload), .qos = 1},
        .clientid = "plc",
        .username = "operator",
        .time = routing->now,
    };
    struct hf_error err;

    if (!hf_route_match(routing->route, arrival.message.topic))
        return HF_OK;
    return hf_route_take(routing->route, &arrival, &err);
}

void hf_routing_move(struct hf_routing *routing)
{
    while (hf_gates_step(routing->setup.gates, routing->now))
        continue;
}

void hf_routing_deliver(struct hf_routing *routing, const char *connection, hf_delivery *deliver,
                        void *context)
{
    for (enum hf_lane lane = 0; lane < HF_SENT_LANES; lane++) {
        struct hf_queue *queue = NULL;
        struct hf_record record;
        struct hf_error err;

        must(hf_journal_queue(routing->setup.journal, connection, lane, &queue, &err), &err);
        struct hf_reader *reader = hf_reader_new(queue);
        for (uint64_t at = 0; hf_reader_read(reader, &at, &record, &err) == HF_OK; at++) {
            deliver(context, &record);
            hf_queue_settle(queue, at, hf_message_size(&record.message), HF_FATE_DELIVERED);
        }
        hf_reader_free(reader);
    }
}
