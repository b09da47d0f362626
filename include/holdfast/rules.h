/* The rules of one configuration, with their counters and their tables `latest`. Running a rule
 * changes nothing: its effects are listed, and count only once the caller has journaled them.
 *
 * Threads: running and committing go together under the lock. Any thread may ask for figures. */
#ifndef HOLDFAST_RULES_H
#define HOLDFAST_RULES_H

#include "holdfast/config.h"
#include "holdfast/log.h"
#include "holdfast/message.h"

/* Where a rule without a `to` line parks what it cannot read. */
#define HF_RULES_CONNECTION "$rules"

struct hf_rules;

/* config and log, which may be NULL, are borrowed. A rule that previous has too, unchanged, shares
 * its counters and `latest` with it; so once the new rules run, the previous ones must not. */
enum hf_status hf_rules_new(const struct hf_config *config, const struct hf_rules *previous,
                            const struct hf_log *log, struct hf_rules **out, struct hf_error *err);
/* Accepts NULL. */
void hf_rules_free(struct hf_rules *rules);

void hf_rules_lock(struct hf_rules *rules);
void hf_rules_unlock(struct hf_rules *rules);

/* One thing that a rule wants done. An `open` comes once however many rows there are. */
struct hf_effect {
    const struct hf_rule_config *rule;
    const struct hf_action_config
        *action; /* NULL to park the message, with payload as the reason. */
    struct hf_bytes topic;
    struct hf_bytes payload;
};

/* Appends the effects of the rule with that index in the configuration: those of all its rows, or
 * else the one that parks the message. Errors: HF_ENOMEM. */
enum hf_status hf_rules_run(struct hf_rules *rules, size_t index, const struct hf_arrival *arrival,
                            struct hf_buffer *effects, struct hf_error *err);
/* False at the end. */
bool hf_rules_next_effect(const struct hf_rules *rules, struct hf_scanner *effects,
                          struct hf_effect *effect);

bool hf_rules_has_failed(const struct hf_rules *rules, size_t index);
/* Adds the rule's last run to its counters. */
void hf_rules_count(struct hf_rules *rules, size_t index, struct hf_bytes topic);
/* Puts the message of that run into `latest`, unless the rule could not read it. */
void hf_rules_remember(struct hf_rules *rules, size_t index, const struct hf_arrival *arrival);

struct hf_rule_figures {
    uint64_t matched;  /* Messages, as is `failed`. */
    uint64_t produced; /* Rows. */
    uint64_t failed;
    struct hf_error last_error;
};

void hf_rules_figures(struct hf_rules *rules, size_t index, struct hf_rule_figures *figures);

/* The connection among whose parked messages are those that this rule cannot read. */
const char *hf_rule_parks_in(const struct hf_rule_config *rule);

/* The name of the rule that parked a record, or nothing if none did. Such a record is the message
 * as it was published, and must never be sent as if it were the rule's result. */
struct hf_bytes hf_rule_that_parked(const struct hf_record *record);

#endif
