/* The part of the configuration that describes rules and gates. */
#ifndef HOLDFAST_CONFIG_RULES_H
#define HOLDFAST_CONFIG_RULES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* One gate of one connection. Patterns here and in a rule are matched against the local topic. */
struct hf_gate_config {
    char *name;
    char **patterns;
    size_t pattern_count;
    int64_t before_ms;
    int64_t after_ms;
    bool opened_by_rule;
};

enum hf_action_kind {
    HF_ACTION_TO,
    HF_ACTION_PUBLISH,
    HF_ACTION_OPEN,
};

struct hf_action_config {
    enum hf_action_kind kind;
    char *target;      /* The name of the connection, or of the gate. */
    size_t connection; /* For HF_ACTION_TO: its index. */
    char *topic;       /* A template; NULL for HF_ACTION_OPEN. */
};

enum hf_records_format {
    HF_RECORDS_CSV,
    HF_RECORDS_JSON,
};

struct hf_rule_config {
    char *name; /* Valid as one level of a topic. */
    char **patterns;
    size_t pattern_count;
    char *sql;
    enum hf_records_format records;
    char **columns;
    size_t column_count; /* 0 without a records line. */
    struct hf_action_config *actions;
    size_t action_count;
    uint64_t fingerprint; /* Equal in two loads only if the block is. */
};

#endif
