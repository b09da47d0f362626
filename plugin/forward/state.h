/* The forwarder's state, shared by its parts:
 *
 *   link.c    connects, backs off, and times out missing answers
 *   send.c    picks what goes next while all is well
 *   judge.c   rules on each answer and each hang-up: delivered, again, aside or parked
 *   hold.c    holds the queue while the server refuses everything, and tries its head in rounds
 *   scout.c   looks behind a refused head for a message that passes, to learn whose fault it is
 *   group.c   halves a refused group until the message at fault is alone
 *   flight.c  keeps the lists that they all work on
 *   dress.c   adds what a message carries only on the wire: its stamp and time left
 *   newest.c  keeps an overtaken retained message from overwriting a newer one
 *   shed.c    drops what expire and max_size say must go
 *   primary.c follows the primary host's STATE, and keeps what it may have missed
 *
 * docs/delivery.md has the rules that they keep to. */
#ifndef HOLDFAST_FORWARD_STATE_H
#define HOLDFAST_FORWARD_STATE_H

#include "holdfast/forward.h"
#include "holdfast/ranges.h"
#include "pacer.h"
#include "window.h"

/* The most messages unanswered when max_inflight is not set, and the most set aside. */
#define HF_MOST_FLIGHTS 4096
/* The window of an uplink that groups. */
#define HF_MOST_GROUPED 32768
#define HF_MOST_GROUPED_BYTES (UINT64_C(8) << 20)

/* What has gone wrong with one message. */
struct hf_setbacks {
    unsigned closes;       /* Links that the server ended while it was in flight. */
    unsigned timeouts;     /* Answers that never came. */
    unsigned deferrals;    /* "Later" answers. */
    unsigned strikes;      /* Refusals, hang-ups with nothing else in flight, many timeouts. */
    uint32_t crowd;        /* The most in flight when it is, itself included; 0 for any number. */
    unsigned proofs;       /* Those of its strikes that came after a witness. */
    uint64_t first_strike; /* The serial of that send. */
    int64_t exposure_ms;   /* From its latest send to the hang-up. */
    bool hangs_up;         /* Its strikes are links that ended, and not the server's word. */
    uint64_t last_close;   /* The number of the latest of its closes. */
    bool passed_over;      /* A scout got through while this was being refused. */
};

/* A message that has been sent and is not settled. It holds no payload: a resend reads it again.
 * Each is on exactly one list. */
struct hf_flight {
    struct hf_flight *prev;
    struct hf_flight *next;
    enum hf_lane lane;
    uint64_t position;
    size_t size;
    uint16_t kind;           /* Equal for messages that a server is likely to treat alike. */
    uint64_t retained_topic; /* A hash; 0 unless the message is retained. */
    bool unpaced;            /* Its next send does not count towards replay_rate. */
    bool urgent;             /* Its next send may use the part of the window that is kept free. */
    bool second;             /* Sent again because the primary host may have missed it. */
    struct hf_setbacks history;
    int64_t due_ms; /* While aside. */
    char *reason;   /* While doomed. */

    /* The latest send. */
    uint64_t serial;
    int64_t sent_ms;
    uint64_t answered_at_send;
    bool alone;     /* Nothing else may be in flight with it. */
    bool witnessed; /* Another message had passed since its first strike. */
    bool ahead;     /* Sent from beyond the cursor: if it fails, it is simply forgotten. */
    bool convoyed;  /* It is ahead, and went in company, to be tried before a scout passes it. */
    bool overdue;   /* The link is being ended for want of its answer. */
};

struct hf_flights {
    struct hf_flight *first;
    struct hf_flight *finger; /* Where the latest change was, and so where a search begins. */
    uint32_t count;
    uint64_t bytes;
};

struct hf_lane_state {
    uint64_t cursor; /* All before it is settled, lingers, has a flight or is in these ranges: */
    struct hf_ranges behind;   /* Passed by live_first. */
    struct hf_ranges redo;     /* Acknowledged when the primary host may have been dead. */
    struct hf_flights waiting; /* To be sent again, by position. */
    uint64_t tried;            /* Holds have seen to it that all before this has been sent. */
};

enum hf_link_phase {
    HF_LINK_DOWN,
    HF_LINK_CONNECTING,
    HF_LINK_UP
};

struct hf_link {
    enum hf_link_phase phase;
    unsigned failures;
    int64_t retry_ms;
    int64_t asked_ms; /* The server has asked to be left alone until then. */
    int64_t up_ms;
    int64_t replay_ms; /* What was accepted before this is backlog. */
    int64_t relayed_ms;
    int64_t active_ms;      /* The latest message in either direction. */
    int64_t refused_ms;     /* When the latest answer came, if it was a refusal; else 0. */
    bool useful;            /* It delivered something, or brought a ruling nearer. */
    uint64_t oldest_serial; /* The send being timed, */
    int64_t oldest_ms;      /* and since when. */
    int64_t checked_ms;
    struct hf_error refusal; /* The latest answer on any link, if it was a refusal. */
    struct hf_error logged_cause;
};

enum hf_fault {
    HF_FAULT_NONE,
    HF_FAULT_DEFERRED,
    HF_FAULT_REFUSED,
    HF_FAULT_ENDS_LINK
};

struct hf_judge {
    uint64_t passed_serial; /* The latest send that passed. */
    unsigned nevers;        /* Parked on the server's word since anything passed. */
    uint64_t clean_passes;  /* Since a failure last proved innocent. */
    uint64_t closes;        /* Links that the server ended with messages in flight. */
    uint32_t unexplained;   /* Those of the latest that have yet to pass. */
    int64_t doubt_until_ms; /* Failures that proved innocent push this out. */
    /* Where a scout that passed had got to: all before it is witnessed. */
    uint64_t overtaken[HF_SENT_LANES];
    /* For each kind, the enum hf_fault that it was found to have, until one of them passes. */
    uint8_t faults[UINT16_MAX + 1];
};

enum hf_scouting {
    HF_SCOUT_NEXT, /* The next in line. */
    HF_SCOUT_KIND, /* The first of a kind not yet refused. */
    HF_SCOUT_LEAP, /* One ever further down the line. */
    HF_SCOUT_WAYS
};

struct hf_hold {
    bool on;
    uint64_t serial; /* A send later than this one ends the hold by passing. */
    unsigned rounds;
    int64_t round_ms; /* When the last round's head was refused. */
    int64_t wait_ms;
    unsigned scouts[HF_SCOUT_WAYS]; /* Left in this round. */
    bool may_jump;
    bool scouting;  /* What is in flight is a scout or a convoy. */
    bool has_paved; /* In this round. */
    unsigned leaps;
    unsigned paved;    /* Messages sent alone to make way for another, */
    uint64_t convoyed; /* and in company. */
    enum hf_lane convoy_lane;
    uint64_t convoy_end;
    uint64_t tails[HF_SENT_LANES]; /* When the round began. */
    uint64_t cursors[HF_SCOUT_WAYS][HF_SENT_LANES];
    uint8_t refused_kinds[(UINT16_MAX + 1) / 8];
};

/* One expire line's progress through one lane. */
struct hf_sweep {
    uint64_t cursor;
    int64_t due_ms;
    unsigned holes;
    bool skipped; /* It has left a record behind since it last dropped one. */
};

struct hf_primary {
    bool online;
    bool has_timestamp; /* A STATE of Sparkplug 3.0 has been heard. */
    double timestamp;
    bool unbroken;         /* It was heard on this link. */
    uint64_t visit;        /* Counts its absences. */
    uint64_t gone_serial;  /* Sends up to this one may have gone to a dead host. */
    struct hf_buffer runs; /* What lingers, oldest first, as struct run. */
};

struct hf_newest {
    struct hf_newest_topic *topics;
    uint64_t all_below[HF_SENT_LANES]; /* Stands in for the topics that found no room. */
    bool loaded; /* At the first step, when the forwarder before this one has stopped. */
    bool changed;
};

struct hf_forward {
    const struct hf_connection_config *config;
    struct hf_forward_source source;
    struct hf_uplink *uplink;
    const struct hf_log *log;
    struct hf_log_ration link_lines;
    struct hf_log_ration refusal_lines;
    uint64_t random;
    struct hf_moment now;
    int64_t wake_ms;
    bool paused;
    bool relays_first; /* Relayed and stored messages take turns at a busy link. */
    bool caught_up;    /* In this step. */
    bool aside_went;   /* The latest send was of a message set aside. */

    struct hf_lane_state lanes[HF_SENT_LANES];
    struct hf_flights flying;  /* In the order sent. */
    struct hf_flights accused; /* Refused as a group within this step. */
    struct hf_flights aside;   /* To be tried again while the rest flow, by due_ms. */
    struct hf_flights doomed;  /* To be parked. */
    struct hf_flights spent;   /* To be forgotten by the uplink, outside its events. */
    uint64_t serial;           /* Counts sends. */
    int64_t park_ms;
    struct hf_error group_refusal; /* Why the accused were refused. */
    bool clearing; /* The link is being kept clear for a message that is under suspicion. */
    bool hurried;  /* Something has been sent in this step that must not wait for a group. */

    struct hf_link link;
    struct hf_window window;
    struct hf_pacer pacer;
    struct hf_bucket max_rate;
    struct hf_buffer properties; /* Of the message being sent. */
    struct hf_sweep *sweeps;     /* For each expire line, for each lane. */
    struct hf_log_ration drop_lines;
    /* The latest drop of each kind, so that only the first of a spell is logged. */
    int64_t expired_ms;
    int64_t oversize_ms;
    struct hf_primary primary;
    struct hf_newest newest;
    struct hf_judge judge;
    struct hf_hold hold;
    struct hf_forward_status status;
};

/* Whether due_ms has come. If not, the forwarder will be woken then. */
static inline bool hf_is_due(struct hf_forward *forward, int64_t due_ms)
{
    if (due_ms > forward->now.boot_ms)
        forward->wake_ms = HF_MIN(forward->wake_ms, due_ms);
    return due_ms <= forward->now.boot_ms;
}

/* Whether some messages are to pass others, and so must find the link ready for them. */
static inline bool hf_has_urgent(const struct hf_connection_config *config)
{
    return config->live_first || config->priority_count > 0;
}

/* flight.c */
uint64_t hf_flight_token(const struct hf_flight *flight);
uint16_t hf_record_kind(const struct hf_record *record);
struct hf_flight *hf_flight_new(struct hf_forward *forward, enum hf_lane lane, uint64_t position,
                                const struct hf_record *record);
void hf_flight_free(struct hf_flight *flight);
void hf_flights_append(struct hf_flights *list, struct hf_flight *flight);
void hf_flights_remove(struct hf_flights *list, struct hf_flight *flight);
struct hf_flight *hf_flights_find(const struct hf_flights *list, enum hf_lane lane,
                                  uint64_t position);
void hf_flights_free(struct hf_flights *list);
/* These three take a flight that is on no list. */
void hf_flight_wait(struct hf_forward *forward, struct hf_flight *flight);
void hf_flight_set_aside(struct hf_forward *forward, struct hf_flight *flight, int64_t due_ms);
void hf_flight_launch(struct hf_forward *forward, struct hf_flight *flight,
                      const struct hf_record *record);
/* Reads the first record from *position to before `end`, dropping those that have expired. Any
 * failure but HF_ENOTFOUND has arranged for another step. */
enum hf_status hf_read(struct hf_forward *forward, enum hf_lane lane, uint64_t *position,
                       uint64_t end, struct hf_record *record);
/* The same, with nothing dropped. */
enum hf_status hf_read_any(struct hf_forward *forward, enum hf_lane lane, uint64_t *position,
                           uint64_t end, struct hf_record *record);
/* Reads a listed flight's record. HF_ENOTFOUND: it has left the queue, and so has the flight. */
enum hf_status hf_flight_load(struct hf_forward *forward, struct hf_flights *list,
                              struct hf_flight *flight, struct hf_record *record);

/* link.c */
void hf_link_step(struct hf_forward *forward, short revents);
void hf_link_tend(struct hf_forward *forward);
/* Whether the wait that the server has asked for, if any, is over. */
bool hf_link_is_welcome(struct hf_forward *forward);
bool hf_link_just_refused(const struct hf_forward *forward);
void hf_link_up(void *context, const struct hf_uplink_info *info);
void hf_link_down(void *context, enum hf_blame blame, const char *cause);

/* send.c */
/* Makes all that is queued the backlog, which replay_rate paces and live_first passes. */
void hf_send_begin_replay(struct hf_forward *forward);
/* Whether the position has yet to be given a flight. */
bool hf_is_unsent(const struct hf_lane_state *lane, uint64_t position);
enum hf_limit hf_send(struct hf_forward *forward);
/* Returns HF_LIMIT_NONE if the record has gone. */
enum hf_limit hf_send_convoyed(struct hf_forward *forward, enum hf_lane lane, uint64_t position,
                               const struct hf_record *record);
/* Sends the first of a list again. Returns HF_LIMIT_NONE if the list has moved on. */
enum hf_limit hf_send_again(struct hf_forward *forward, struct hf_flights *list,
                            struct hf_flight *flight);

/* judge.c */
void hf_judge_verdict(void *context, uint64_t token, enum hf_verdict verdict, const char *reason);
void hf_judge_close(struct hf_forward *forward, enum hf_blame blame, const char *cause);
/* Rules on a flight, on no list, that was refused for a fault that may be its own. */
void hf_judge_strike(struct hf_forward *forward, struct hf_flight *flight, const char *reason);
/* The most that may be in flight when this one is, itself included; 0 for any number. */
uint32_t hf_judge_crowd(const struct hf_forward *forward, const struct hf_flight *flight);
bool hf_judge_is_witnessed(const struct hf_forward *forward, const struct hf_flight *flight);
/* When the link will have been quiet for long enough that a hang-up on this flight means much. */
int64_t hf_judge_quiet_ms(const struct hf_forward *forward, const struct hf_flight *flight);
unsigned hf_judge_doubt(const struct hf_forward *forward);

/* hold.c */
void hf_hold_refused(struct hf_forward *forward, const struct hf_flight *flight, bool deferred);
void hf_hold_passed(struct hf_forward *forward, const struct hf_flight *flight);
bool hf_hold_is_long(const struct hf_forward *forward);
/* The first message that waits to be sent again, or NULL. */
struct hf_flight *hf_hold_head(const struct hf_forward *forward);
enum hf_limit hf_hold_probe(struct hf_forward *forward);

/* scout.c */
/* With nothing in flight, gets on with the round's scouts, and may set *limit. False when none is
 * left. */
bool hf_scout(struct hf_forward *forward, enum hf_limit *limit);
/* Sends more of the convoy that is under way. */
enum hf_limit hf_scout_convoy(struct hf_forward *forward);
/* Gives up the rest of the round's scouts. */
void hf_scout_call_off(struct hf_hold *hold);
bool hf_scout_sees_new_kind(struct hf_forward *forward);

/* group.c */
/* From now on the flight goes with half as many as it has just failed with. */
void hf_group_halve(struct hf_flight *flight, uint32_t count);
/* Takes a flight that is on no list, and whose refusal is the last error. */
void hf_group_accuse(struct hf_forward *forward, struct hf_flight *flight);
void hf_group_split_accused(struct hf_forward *forward);
/* Whether a flight with this crowd may join those in flight. */
bool hf_group_admits(const struct hf_forward *forward, uint32_t crowd);
void hf_group_flush(struct hf_forward *forward, enum hf_limit limit);

/* dress.c */
/* The record as it goes on the wire. Valid until the next call. */
struct hf_record hf_dress(struct hf_forward *forward, const struct hf_flight *flight,
                          const struct hf_record *record);
/* Whether it is part of a backlog, and not live. */
bool hf_is_historical(const struct hf_forward *forward, const struct hf_record *record);
/* Negative once the record has expired, and HF_NEVER if it will not. */
int64_t hf_time_left_ms(const struct hf_forward *forward, const struct hf_record *record);

/* newest.c */
void hf_newest_load(struct hf_forward *forward);
/* For each flight that is sent, and again when it passes. */
void hf_newest_note(struct hf_forward *forward, const struct hf_flight *flight, bool passed);
/* A flight that was answered but must go again is overtaken by those still in flight. */
void hf_newest_fall_behind(struct hf_forward *forward, const struct hf_flight *flight);
bool hf_newest_supersedes(const struct hf_forward *forward, const struct hf_flight *flight);
void hf_newest_save(struct hf_forward *forward);
void hf_newest_clear(struct hf_newest *newest);

/* shed.c */
void hf_shed(struct hf_forward *forward);
void hf_shed_drop(struct hf_forward *forward, enum hf_lane lane, uint64_t position,
                  const struct hf_record *record, enum hf_fate fate);

/* primary.c */
/* Takes note of the message if it is the primary host's STATE. */
void hf_primary_hear(struct hf_forward *forward, const struct hf_message *message);
/* Settles a flight that has passed: now, or once the host has shown that it was alive. */
void hf_primary_deliver(struct hf_forward *forward, const struct hf_flight *flight);
void hf_primary_tend(struct hf_forward *forward);
/* The link has ended. */
void hf_primary_lose_touch(struct hf_primary *primary);

#endif
