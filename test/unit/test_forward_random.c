/* Thousands of seeded runs of random faults under random configurations. The simulation checks the
 * promise at every step; this file adds what must hold at the end.
 *
 * HF_SIM_SEED=N runs that seed alone (add HF_SIM_TRACE=1 to watch), and HF_SIM_RUNS=N runs more. */
#include <inttypes.h>
#include <stdlib.h>

#include "support/sim.h"
#include "support/suite.h"

#define RUNS_OF_EACH 3000
#define EVENTS 60
#define POISON_TOPIC 7

/* Each adds one kind of trouble to cuts, stalls, restarts and clock steps, but for the last. */
enum weather {
    PLAIN,
    FLAKY,
    ALL_REFUSED,
    QUOTA,
    POISON,
    EVERYTHING,
    WEATHER_COUNT
};

struct run {
    struct hf_sim *sim;
    enum weather weather;
    struct hf_expire_config expiries[2];
    unsigned layout; /* Which topics are retained, and of which priority. */
    enum hf_sim_reply poison;
    bool old_state;
    int64_t host_timestamp;
    int64_t will_ms; /* When the dead host's will is published; 0 for none. */
    bool has_refused_all;
};

#define PICK(sim, ...)                              \
    ((const int64_t[]){__VA_ARGS__}[hf_sim_between( \
        sim, 0, (int64_t)(sizeof((const int64_t[]){__VA_ARGS__}) / sizeof(int64_t)) - 1)])

static void revive_host(struct run *run)
{
    if (run->sim->config.primary_host == NULL || run->sim->server.host_alive)
        return;
    /* A server ends the old session before it admits the new one. */
    if (run->will_ms != 0 && (run->old_state || hf_sim_chance(run->sim, 50)))
        hf_sim_state(run->sim, false, run->host_timestamp);
    run->will_ms = 0;
    run->host_timestamp += !run->old_state;
    run->sim->server.host_alive = true;
    hf_sim_state(run->sim, true, run->host_timestamp);
}

static void kill_host(struct run *run)
{
    struct hf_sim *sim = run->sim;

    sim->server.host_alive = false;
    run->will_ms =
        sim->now_ms + hf_sim_between(sim, 1, sim->config.primary_host_keepalive_ms * 3 / 2);
}

static void publish_will(struct run *run)
{
    hf_sim_state(run->sim, false, run->host_timestamp);
    run->will_ms = 0;
}

static void pass_time(struct run *run, int64_t duration_ms)
{
    struct hf_sim *sim = run->sim;
    const int64_t end_ms = sim->now_ms + duration_ms;

    if (run->will_ms != 0 && run->will_ms <= end_ms) {
        hf_sim_run(sim, HF_MAX(run->will_ms - sim->now_ms, 0));
        publish_will(run);
    }
    hf_sim_run(sim, end_ms - sim->now_ms);
}

static void configure(struct run *run)
{
    static char host[] = HF_SIM_HOST;
    static char patterns[2][3] = {"t1", "t4"};
    struct hf_sim *sim = run->sim;
    struct hf_connection_config *config = &sim->config;

    config->keepalive_s = (uint16_t)PICK(sim, 5, 60);
    config->restart_min_ms = PICK(sim, 100, 1000);
    config->restart_max_ms = PICK(sim, config->restart_min_ms * 5, 30000);
    config->replay_rate = (uint32_t)PICK(sim, 0, 5, 1000, 1000);
    config->max_inflight = (uint32_t)PICK(sim, 0, 0, 0, 1, 7);
    config->max_rate = (uint32_t)PICK(sim, 0, 0, 0, 50);
    config->max_size = (uint64_t)PICK(sim, 0, 0, 0, 0, 30000);
    config->live_first = hf_sim_chance(sim, 30);
    config->stamp = hf_sim_chance(sim, 10);
    config->priority_count = hf_sim_chance(sim, 40);
    config->start_type = hf_sim_chance(sim, 10) ? HF_START_LAZY : HF_START_AUTOMATIC;
    config->threshold = 1;
    config->expiries = run->expiries;
    config->expiry_count = (size_t)PICK(sim, 0, 0, 1, 2);
    for (size_t i = 0; i < HF_COUNT(run->expiries); i++)
        run->expiries[i] = (struct hf_expire_config){PICK(sim, 2000, 60000, HF_HOUR), patterns[i]};
    config->primary_host = hf_sim_chance(sim, 25) ? host : NULL;
    config->primary_host_keepalive_ms = PICK(sim, 2000, 30000);
    run->old_state = hf_sim_chance(sim, 30);
    run->layout = (unsigned)hf_sim_between(sim, 0, UINT8_MAX);
    run->poison = (enum hf_sim_reply)hf_sim_between(sim, HF_SIM_LATER, HF_SIM_REPLY_COUNT - 1);
    revive_host(run);
}

static void build_link(struct run *run)
{
    struct hf_sim *sim = run->sim;
    struct hf_sim_link *link = &sim->link;

    link->info.max_inflight = (uint32_t)PICK(sim, 1, 10, 20, 1000, UINT16_MAX, UINT16_MAX);
    link->bits_per_s = (uint64_t)PICK(sim, 0, 64000, 2000000);
    link->buffer_ms = PICK(sim, 0, 1, 100);
    link->round_trip_ms = PICK(sim, 2, 50, 800);
    link->reorders = hf_sim_chance(sim, 40);
    link->info.groups = hf_sim_chance(sim, 25);
    link->group_size = (uint32_t)PICK(sim, 3, 16, 1000);
    link->group_delay_ms = PICK(sim, 10, 1000);
    if (link->info.groups)
        link->info.answer_ms = PICK(sim, 0, 30000);
    if (run->weather != FLAKY && (run->weather != EVERYTHING || hf_sim_chance(sim, 70)))
        return;
    switch (hf_sim_between(sim, 0, 2)) {
    case 0:
        link->life_ms = link->round_trip_ms * PICK(sim, 1, 2, 10) + PICK(sim, 50, 500, 5000);
        break;
    case 1:
        link->life_bytes = PICK(sim, 2000, 5000, 20000);
        break;
    default:
        link->cut_chance = (unsigned)PICK(sim, 2, 10, 30, 50);
    }
}

static struct hf_sim_kind kind_of(const struct run *run, uint8_t topic)
{
    const bool ranked = run->sim->config.priority_count > 0;

    return (struct hf_sim_kind){
        .topic = topic,
        .high = ranked && topic % 3 == run->layout % 3,
        .low = ranked && topic % 3 == (run->layout + 1) % 3,
        .retain = (run->layout >> topic & 1U) != 0,
        .size = (uint32_t)PICK(run->sim, 20, 300, 300, 300, 1500),
    };
}

static void publish(struct run *run)
{
    struct hf_sim *sim = run->sim;
    const bool poisoned = run->weather == POISON || run->weather == EVERYTHING;

    for (int64_t left = PICK(sim, 1, 1, 3, 10, 40); left > 0; left--) {
        struct hf_sim_kind kind = kind_of(run, (uint8_t)hf_sim_between(sim, 0, POISON_TOPIC - 1));

        if (poisoned && hf_sim_chance(sim, 3)) {
            kind = hf_sim_chance(sim, 50) ? kind_of(run, POISON_TOPIC) : kind;
            kind.poison = run->poison;
        }
        kind.imported = hf_sim_chance(sim, 5);
        hf_sim_publish(sim, 1, kind);
    }
}

/* A fault of the set-up that came and went between one message's tries could not be told from that
 * message's own, so where nothing may be parked it comes once. */
static void toggle_refusals(struct run *run)
{
    struct hf_sim *sim = run->sim;
    struct hf_sim_server *server = &sim->server;

    if (run->weather == QUOTA || (run->weather == EVERYTHING && hf_sim_chance(sim, 50))) {
        server->later_chance = (unsigned)PICK(sim, 0, 5, 50, 100);
        server->retry_after_ms = PICK(sim, 0, 0, 3000);
    } else if (server->to_everything != HF_SIM_ACCEPT) {
        server->to_everything = HF_SIM_ACCEPT;
    } else if (run->weather == EVERYTHING) {
        server->to_everything = (enum hf_sim_reply)hf_sim_between(sim, 1, HF_SIM_REPLY_COUNT - 1);
    } else if (run->weather == ALL_REFUSED && !run->has_refused_all) {
        server->to_everything = (enum hf_sim_reply)hf_sim_between(sim, 1, HF_SIM_IGNORE);
        run->has_refused_all = true;
    }
}

static void restart(struct run *run)
{
    struct hf_sim *sim = run->sim;

    if (hf_sim_chance(sim, 50)) {
        hf_sim_crash(sim);
        return;
    }
    hf_sim_reboot(sim, PICK(sim, 0, HF_MINUTE, HF_DAY));
    sim->clock_error_ms = PICK(sim, 0, HF_SIM_UNSET_CLOCK);
    if (run->will_ms != 0 && run->will_ms <= sim->now_ms)
        publish_will(run);
}

static void disturb(struct run *run)
{
    struct hf_sim *sim = run->sim;

    switch (hf_sim_between(sim, 0, 15)) {
    case 0:
        hf_sim_cut(sim);
        break;
    case 1:
        hf_sim_silence(sim);
        break;
    case 2:
        sim->link.unreachable = hf_sim_chance(sim, 30);
        hf_sim_cut(sim);
        break;
    case 3:
        sim->server.stalled_until_ms = sim->now_ms + PICK(sim, 300, 10000, 100000);
        break;
    case 4:
        restart(run);
        break;
    case 5:
        sim->clock_error_ms = PICK(sim, 0, 0, -HF_DAY, 400 * HF_DAY, HF_SIM_UNSET_CLOCK);
        break;
    case 6:
        hf_sim_purge(sim, (enum hf_lane)hf_sim_between(sim, 0, HF_LANE_COUNT - 1),
                     (uint64_t)PICK(sim, 1, 5, 1000));
        break;
    case 7:
        sim->paused = hf_sim_chance(sim, 25);
        break;
    case 8:
        sim->journal.unreadable = hf_sim_chance(sim, 15);
        sim->journal.full = hf_sim_chance(sim, 25);
        break;
    case 9:
        sim->relays_waiting += 5;
        break;
    case 10:
    case 11:
        if (sim->server.host_alive)
            kill_host(run);
        else
            revive_host(run);
        break;
    default:
        toggle_refusals(run);
    }
}

static void calm_down(struct run *run)
{
    struct hf_sim *sim = run->sim;

    sim->paused = sim->journal.unreadable = sim->journal.full = sim->link.unreachable = false;
    sim->link.life_ms = sim->link.life_bytes = 0;
    sim->link.cut_chance = sim->server.later_chance = 0;
    sim->server.to_everything = HF_SIM_ACCEPT;
    revive_host(run);
}

static uint64_t harmless_queued(const struct hf_sim *sim, uint64_t below)
{
    uint64_t count = 0;

    for (uint64_t number = 0; number < below; number++) {
        const struct hf_sim_message *message = hf_sim_message(sim, number);
        count += message->fate == HF_SIM_QUEUED && message->kind.poison == HF_SIM_ACCEPT;
    }
    return count;
}

/* Poison is proved by other messages that pass, so a few keep coming. */
static void drain_past_poison(struct run *run)
{
    struct hf_sim *sim = run->sim;
    const uint64_t count = sim->journal.accepted;

    for (unsigned round = 0; harmless_queued(sim, count) > 0; round++) {
        hf_sim_check(sim, round < 300, "%" PRIu64 " harmless messages are stuck behind poison %d",
                     harmless_queued(sim, count), (int)run->poison);
        hf_sim_publish(sim, 1, kind_of(run, (uint8_t)(round % POISON_TOPIC)));
        hf_sim_run(sim, 10 * HF_MINUTE);
    }
}

static void check_fates(const struct run *run)
{
    const struct hf_sim *sim = run->sim;

    for (uint64_t number = 0; number < sim->journal.accepted; number++) {
        const struct hf_sim_message *message = hf_sim_message(sim, number);

        hf_sim_check(sim, message->fate != HF_SIM_QUEUED, "message %" PRIu64 " is left", number);
        hf_sim_check(sim,
                     message->fate != HF_FATE_TRANSFERRED || run->weather == EVERYTHING ||
                         (message->kind.poison != HF_SIM_ACCEPT && run->poison != HF_SIM_LATER),
                     "harmless message %" PRIu64 " was parked", number);
    }
}

/* The last retained message of a topic, if delivered, is the one that the server keeps. */
static void check_retained(const struct hf_sim *sim)
{
    bool seen[HF_SIM_TOPICS] = {0};

    for (uint64_t number = sim->journal.accepted; number-- > 0;) {
        const struct hf_sim_message *message = hf_sim_message(sim, number);
        const uint8_t topic = message->kind.topic;

        if (message->kind.retain && !seen[topic] && message->fate == HF_FATE_DELIVERED)
            hf_sim_check(sim, sim->server.retained[topic] == (int64_t)number,
                         "the server retains %" PRId64 ", not %" PRIu64,
                         sim->server.retained[topic], number);
        seen[topic] = true;
    }
}

/* An idle forwarder wakes for its pings and its expire lines alone. */
static void check_rest(struct hf_sim *sim)
{
    const uint64_t pings = (uint64_t)(10 * 60 / sim->config.keepalive_s);
    const uint64_t sweeps = sim->config.expiry_count * HF_SENT_LANES * 300;

    hf_sim_run(sim, HF_MINUTE);

    const uint64_t steps = sim->steps;
    hf_sim_run(sim, 10 * HF_MINUTE);
    /* A flight whose record has been purged is timed until its link ends. */
    hf_sim_check(sim, sim->steps - steps <= 2 * pings + sweeps + 700, "%" PRIu64 " idle wake-ups",
                 sim->steps - steps);
}

static void play(uint64_t seed)
{
    struct run run = {.sim = hf_sim_new(seed), .weather = (enum weather)(seed % WEATHER_COUNT)};
    struct hf_sim *sim = run.sim;

    configure(&run);
    build_link(&run);
    for (unsigned event = 0; event < EVENTS; event++) {
        if (hf_sim_chance(sim, 50))
            publish(&run);
        else
            disturb(&run);
        pass_time(&run, hf_sim_between(sim, 0, PICK(sim, 5, 100, 100, 2000, 2000, 90000)));
    }
    calm_down(&run);
    if (run.weather >= POISON)
        drain_past_poison(&run);
    sim->server.cured = true;
    hf_sim_drain(sim, HF_HOUR);
    check_fates(&run);
    check_retained(sim);
    check_rest(sim);
    hf_sim_free(sim);
}

START_TEST(the_promise_holds_and_everything_drains)
{
    const char *only = getenv("HF_SIM_SEED");
    const char *more = getenv("HF_SIM_RUNS");
    const uint64_t runs = more != NULL ? strtoull(more, NULL, 10) / WEATHER_COUNT : RUNS_OF_EACH;

    for (uint64_t i = 0; only == NULL && i < runs; i++)
        play(i * WEATHER_COUNT + (uint64_t)_i);
    if (only != NULL && _i == 0)
        play(strtoull(only, NULL, 10));
}
END_TEST

Suite *hf_test_suite(void)
{
    Suite *suite = suite_create("forward, at random");

    tcase_add_loop_test(hf_test_case(suite, "weather"), the_promise_holds_and_everything_drains, 0,
                        WEATHER_COUNT);
    return suite;
}
