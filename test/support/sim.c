#include <check.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "holdfast/random.h"
#include "support/sim_parts.h"

#define EPOCH_MS INT64_C(1800000000000)
#define BOOT_MS 5000
#define SAVE_MS 500
#define MOST_STEPS_AT_ONCE 5000

static bool tracing;

void hf_sim_fail(const struct hf_sim *sim, const char *format, ...)
{
    char text[512];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    ck_abort_msg("seed %" PRIu64 " at %" PRId64 " ms: %s", sim->seed, sim->now_ms, text);
    abort();
}

void hf_sim_trace(const struct hf_sim *sim, const char *format, ...)
{
    va_list arguments;

    if (!tracing)
        return;
    va_start(arguments, format);
    fprintf(stderr, "%9" PRId64 " ", sim->now_ms);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
}

static void write_line(void *context, enum hf_log_level level, const char *line)
{
    struct hf_sim *sim = context;

    (void)level;
    sim->log_lines++;
    hf_sim_trace(sim, "log: %s", line);
}

int64_t hf_sim_between(struct hf_sim *sim, int64_t low, int64_t high)
{
    return hf_random_between(&sim->random, low, high);
}

bool hf_sim_chance(struct hf_sim *sim, unsigned percent)
{
    return percent > 0 && hf_sim_between(sim, 0, 99) < percent;
}

struct hf_moment hf_sim_moment(const struct hf_sim *sim)
{
    const int64_t boot_ms = sim->now_ms - sim->booted_ms;
    const bool unset = sim->clock_error_ms == HF_SIM_UNSET_CLOCK;

    return (struct hf_moment){unset ? boot_ms : EPOCH_MS + sim->now_ms + sim->clock_error_ms,
                              boot_ms, sim->boot_id};
}

struct hf_sim *hf_sim_new(uint64_t seed)
{
    static char name[] = "cloud";
    struct hf_sim *sim = calloc(1, sizeof *sim);

    if (sim == NULL)
        abort();
    tracing = getenv("HF_SIM_TRACE") != NULL;
    sim->config = (struct hf_connection_config){
        .name = name,
        .keepalive_s = 60,
        .restart_min_ms = HF_SECOND,
        .restart_max_ms = 30 * HF_SECOND,
        .replay_rate = 1000,
        .threshold = 10,
        .idle_timeout_ms = HF_MINUTE,
        .primary_host_keepalive_ms = HF_MINUTE,
    };
    sim->seed = sim->random = seed;
    sim->now_ms = BOOT_MS;
    sim->log = (struct hf_log){write_line, sim};
    for (size_t topic = 0; topic < HF_SIM_TOPICS; topic++)
        sim->server.retained[topic] = -1;
    hf_sim_link_init(sim);
    return sim;
}

void hf_sim_free(struct hf_sim *sim)
{
    hf_forward_free(sim->forward);
    sim->link.base.ops->destroy(&sim->link.base);
    for (enum hf_lane lane = 0; lane < HF_LANE_COUNT; lane++)
        hf_buffer_free(&sim->journal.lanes[lane].entries);
    hf_buffer_free(&sim->journal.unsaved);
    hf_buffer_free(&sim->journal.note);
    hf_buffer_free(&sim->journal.saved_note);
    hf_buffer_free(&sim->server.states[0]);
    hf_buffer_free(&sim->server.states[1]);
    hf_buffer_free(&sim->messages);
    free(sim);
}

static void start(struct hf_sim *sim)
{
    const struct hf_forward_source source = hf_sim_source(sim);

    sim->forward = hf_forward_new(&sim->config, &source, &sim->log, hf_random_next(&sim->random));
    hf_sim_check(sim, sim->forward != NULL, "out of memory");
    sim->link.events = hf_forward_events(sim->forward);
    hf_forward_attach(sim->forward, &sim->link.base);
    sim->wake_ms = sim->now_ms;
}

void hf_sim_crash(struct hf_sim *sim)
{
    hf_sim_trace(sim, "crash");
    sim->link.base.ops->hang_up(&sim->link.base);
    sim->link.base.heard_ms = sim->link.barred_ms = 0;
    hf_forward_free(sim->forward);
    sim->forward = NULL;
    hf_sim_undo_unsaved(sim);
}

void hf_sim_reboot(struct hf_sim *sim, int64_t off_ms)
{
    hf_sim_crash(sim);
    sim->booted_ms = sim->now_ms + off_ms;
    sim->now_ms = sim->booted_ms + BOOT_MS;
    sim->boot_id++;
}

static void step(struct hf_sim *sim)
{
    hf_sim_check(sim, ++sim->steps_at_once < MOST_STEPS_AT_ONCE, "a busy loop");
    sim->steps++;
    hf_forward_pause(sim->forward, sim->paused);

    const int64_t wake_ms = hf_forward_step(sim->forward, 0, hf_sim_moment(sim));
    sim->wake_ms = wake_ms == HF_NEVER ? HF_NEVER : wake_ms + sim->booted_ms;
    hf_sim_check_counters(sim);
}

static int64_t forwarder_due_ms(struct hf_sim *sim)
{
    struct pollfd fd;
    const int64_t link_ms = sim->link.base.ops->prepare(&sim->link.base, &fd);

    return HF_MIN(sim->wake_ms, link_ms == HF_NEVER ? HF_NEVER : link_ms + sim->booted_ms);
}

/* The forwarder is stepped only when the gateway would step it, so a missed wake-up shows. */
static void run(struct hf_sim *sim, int64_t end_ms, bool until_empty)
{
    if (sim->forward == NULL)
        start(sim);
    if (sim->paused != hf_forward_status(sim->forward)->paused || sim->relays_waiting > 0)
        sim->wake_ms = sim->now_ms;
    sim->live_us = HF_MAX(sim->live_us, sim->now_ms * 1000);
    while (!until_empty || sim->journal.queued > 0) {
        const int64_t live_ms = sim->live_rate > 0 ? sim->live_us / 1000 : HF_NEVER;
        const int64_t server_ms = hf_sim_server_due_ms(sim);
        const int64_t forwarder_ms = forwarder_due_ms(sim);
        const int64_t next_ms = HF_MIN(HF_MIN(live_ms, server_ms), forwarder_ms);

        if (next_ms > sim->now_ms) {
            sim->now_ms = HF_MIN(next_ms, end_ms);
            sim->steps_at_once = 0;
        }
        if (sim->now_ms - sim->journal.unsaved_ms >= SAVE_MS)
            hf_sim_save(sim);
        if (sim->now_ms >= end_ms)
            return;
        if (live_ms <= sim->now_ms) {
            hf_sim_publish(sim, 1, sim->live_kind);
            sim->live_us += 1000000 / sim->live_rate;
        } else if (server_ms <= sim->now_ms) {
            hf_sim_serve(sim);
        } else {
            step(sim);
        }
    }
}

void hf_sim_run(struct hf_sim *sim, int64_t duration_ms)
{
    run(sim, sim->now_ms + duration_ms, false);
}

int64_t hf_sim_drain(struct hf_sim *sim, int64_t most_ms)
{
    const int64_t began_ms = sim->now_ms;

    run(sim, began_ms + most_ms, true);

    const struct hf_forward_status *status = hf_forward_status(sim->forward);
    hf_sim_check(sim, sim->journal.queued == 0, "%" PRIu64 " still queued, with limit %d after: %s",
                 sim->journal.queued, (int)status->limit, status->last_error.text);
    return sim->now_ms - began_ms;
}
