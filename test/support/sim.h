/* A forwarder in a simulated world, where a day passes in milliseconds:
 *
 *     sim_source.c -> forwarder -> sim_link.c -> sim_server.c
 *
 * sim.c keeps the time. All of them check the promise as they go, and a breach fails the Check test
 * with the seed. Any field may be read, and those marked as settings changed, between two runs. */
#ifndef HOLDFAST_TEST_SIM_H
#define HOLDFAST_TEST_SIM_H

#include "holdfast/forward.h"

#define HF_SIM_TOPICS 8
#define HF_SIM_QUEUED HF_FATE_COUNT /* The fate of what has none yet. */
#define HF_SIM_UNSET_CLOCK INT64_MIN
#define HF_SIM_HOST "scada"
#define HF_SECOND INT64_C(1000)
#define HF_MINUTE (60 * HF_SECOND)
#define HF_HOUR (60 * HF_MINUTE)
#define HF_DAY (24 * HF_HOUR)

/* What the server does with a message. */
enum hf_sim_reply {
    HF_SIM_ACCEPT,
    HF_SIM_LATER,
    HF_SIM_SUSPECT,
    HF_SIM_SUSPECT_AND_HANG_UP,
    HF_SIM_HANG_UP,
    HF_SIM_IGNORE,
    HF_SIM_NEVER,
    HF_SIM_NEVER_BY_HANGING_UP,
    HF_SIM_REPLY_COUNT
};

/* Zeroes give a plain reading. */
struct hf_sim_kind {
    uint8_t topic; /* Named "t0" to "t7", which is also what an expire line's pattern must be. */
    bool high;
    bool low;
    bool retain;
    bool imported; /* Not counted as a live arrival. */
    enum hf_sim_reply poison;
    uint32_t size; /* Of the payload: 300. */
};

/* Times are the world's, which no restart or clock step disturbs. */
struct hf_sim_message {
    struct hf_sim_kind kind;
    struct hf_moment accepted;
    int64_t born_ms;
    int64_t clock_error_ms;
    int64_t arrived_ms; /* First accepted by the server; 0 until then. */
    uint32_t position;
    uint32_t sends;
    uint16_t arrivals;
    uint16_t unanswered;
    uint8_t fate;
    bool refused;
    bool host_has_it;
    bool flying;
};

struct hf_sim_entry {
    uint32_t number;
    uint8_t fate;
};

struct hf_sim_lane {
    struct hf_buffer entries; /* Of struct hf_sim_entry. */
    uint64_t floor;
    uint64_t ordered; /* All before it has arrived, or has an excuse. */
};

struct hf_sim_journal {
    bool unreadable; /* A setting, as is the next. */
    bool full;
    struct hf_sim_lane lanes[HF_LANE_COUNT];
    uint64_t accepted;
    uint64_t queued;
    uint64_t parked;
    uint64_t by_fate[HF_FATE_COUNT]; /* Parking is not counted here. */
    uint64_t bytes;
    uint64_t arrivals;
    struct hf_buffer unsaved; /* Settlements that a crash undoes. */
    int64_t unsaved_ms;
    struct hf_buffer note;
    struct hf_buffer saved_note;
    struct hf_error last_parked;
};

/* A first-in, first-out line of packets. */
struct hf_sim_line {
    struct hf_buffer packets;
    size_t taken;
};

struct hf_sim_link {
    struct hf_uplink base;
    /* Settings. */
    struct hf_uplink_info info;
    uint64_t bits_per_s; /* 0 is endless. */
    int64_t buffer_ms;   /* It takes no more while the line has this much to carry; 0 is endless. */
    int64_t round_trip_ms;
    uint32_t group_size;
    int64_t group_delay_ms;
    bool unreachable;
    bool reorders;       /* Answers. */
    int64_t life_ms;     /* Each link is cut after one to two times this, */
    int64_t life_bytes;  /* or this. */
    unsigned cut_chance; /* Percent, at each message. */

    struct hf_uplink_events events;
    enum {
        HF_SIM_DOWN,
        HF_SIM_CONNECTING,
        HF_SIM_UP
    } phase;
    bool severed; /* Nothing more goes up, or is put on the way down. */
    bool clogged;
    struct hf_sim_line up;
    struct hf_sim_line down;
    uint32_t held; /* The last so many of `up` wait for company. */
    int64_t held_ms;
    uint32_t inflight;
    int64_t free_us; /* When the line has carried all that it was given. */
    int64_t answer_ms;
    int64_t ping_ms;
    int64_t heard_ms;
    int64_t cut_ms;
    int64_t bytes_left;
    int64_t barred_ms; /* By Retry-After. */

    uint64_t attempts;
    uint64_t sends;
    uint64_t relays;
    uint64_t requests;
    uint64_t goodbyes;
    uint32_t most_inflight;
    struct hf_buffer properties; /* Of the latest send. */
};

struct hf_sim_server {
    /* Settings. */
    enum hf_sim_reply to_everything;
    bool cured; /* Poison does no harm. */
    unsigned later_chance;
    int64_t retry_after_ms;
    int64_t stalled_until_ms;
    bool host_alive;

    struct hf_buffer states[2]; /* Retained: of Sparkplug 3.0, then 2.2. */
    int64_t retained[HF_SIM_TOPICS];
    bool had_cause; /* Something was refused, or left unanswered again and again. */
    uint64_t distinct;
    uint64_t repeats;
    uint64_t late;       /* First arrivals that passed another of their lane. */
    uint64_t overwrites; /* Of a retained message, by an older one. */
};

struct hf_sim {
    /* Settings. The configuration counts from the next start of the forwarder. */
    struct hf_connection_config config;
    int64_t clock_error_ms;
    bool paused;
    uint32_t live_rate; /* Messages a second, of this kind: */
    struct hf_sim_kind live_kind;
    uint64_t relays_waiting;

    uint64_t seed;
    uint64_t random;
    int64_t now_ms;
    int64_t booted_ms;
    uint32_t boot_id;
    struct hf_buffer messages;
    struct hf_sim_journal journal;
    struct hf_sim_link link;
    struct hf_sim_server server;
    struct hf_forward *forward;
    struct hf_log log;
    int64_t wake_ms;
    int64_t live_us;
    uint64_t steps;
    unsigned steps_at_once;
    uint64_t log_lines;
};

/* The default configuration, and a link of 20 ms that nothing troubles. The forwarder starts with
 * the first run. HF_SIM_TRACE in the environment has it print what happens. */
struct hf_sim *hf_sim_new(uint64_t seed);
void hf_sim_free(struct hf_sim *sim);

void hf_sim_run(struct hf_sim *sim, int64_t duration_ms);
/* Runs until nothing is queued, and returns how long that took. Fails after most_ms. */
int64_t hf_sim_drain(struct hf_sim *sim, int64_t most_ms);
/* Kills the gateway, which loses what it had not saved, and starts it with the next run. */
void hf_sim_crash(struct hf_sim *sim);
/* The same, with a new boot after off_ms. */
void hf_sim_reboot(struct hf_sim *sim, int64_t off_ms);

/* Messages are numbered from 0. Returns the number of the first. */
uint32_t hf_sim_publish(struct hf_sim *sim, uint32_t count, struct hf_sim_kind kind);
/* Valid until the next is published. */
struct hf_sim_message *hf_sim_message(const struct hf_sim *sim, uint64_t number);
/* Settles the lane's oldest behind the forwarder's back. */
void hf_sim_purge(struct hf_sim *sim, enum hf_lane lane, uint64_t count);
void hf_sim_save(struct hf_sim *sim);

/* Each ends the current link, if any: with a close, or with no word at all. */
void hf_sim_cut(struct hf_sim *sim);
void hf_sim_silence(struct hf_sim *sim);

/* Publishes the primary host's STATE, retained: as Sparkplug 2.2 has it if timestamp is 0. */
void hf_sim_state(struct hf_sim *sim, bool online, int64_t timestamp);
void hf_sim_state_text(struct hf_sim *sim, bool old_format, const char *payload);

int64_t hf_sim_between(struct hf_sim *sim, int64_t low, int64_t high);
bool hf_sim_chance(struct hf_sim *sim, unsigned percent);
struct hf_moment hf_sim_moment(const struct hf_sim *sim);

/* As ck_assert_msg(), with the seed and time, and at no cost while it holds. */
#define hf_sim_check(sim, condition, ...) ((condition) ? (void)0 : hf_sim_fail(sim, __VA_ARGS__))
_Noreturn void hf_sim_fail(const struct hf_sim *sim, const char *format, ...) HF_PRINTF(2, 3);

#endif
