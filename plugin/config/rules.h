/* Rule blocks, and the gate lines of connections. */
#ifndef HOLDFAST_CONFIG_RULE_BLOCKS_H
#define HOLDFAST_CONFIG_RULE_BLOCKS_H

#include "block.h"

/* Their rows stand together in the table of directives, in this order. */
enum hf_rule_row {
    HF_ROW_RULE,
    HF_ROW_ON,
    HF_ROW_SQL,
    HF_ROW_RECORDS,
    HF_ROW_TO,
    HF_ROW_PUBLISH,
    HF_ROW_OPEN,
    HF_RULE_ROWS
};

struct hf_rule_block {
    struct hf_rule_config rule;
    struct hf_use uses[HF_RULE_ROWS];
    struct hf_place *action_places;
    struct hf_rule_block *prev;
    struct hf_rule_block *next;
};

/* The field of each is the struct hf_rule_block. */
enum hf_status hf_parse_rule_name(struct hf_setting *setting, struct hf_error *err);
enum hf_status hf_parse_on(struct hf_setting *setting, struct hf_error *err);
enum hf_status hf_parse_sql(struct hf_setting *setting, struct hf_error *err);
enum hf_status hf_parse_records(struct hf_setting *setting, struct hf_error *err);
enum hf_status hf_parse_to(struct hf_setting *setting, struct hf_error *err);
enum hf_status hf_parse_publish(struct hf_setting *setting, struct hf_error *err);
enum hf_status hf_parse_open(struct hf_setting *setting, struct hf_error *err);

/* The field of these is the whole connection. */
enum hf_status hf_parse_gate(struct hf_setting *setting, struct hf_error *err);
enum hf_status hf_parse_gate_except(struct hf_setting *setting, struct hf_error *err);

/* Checks what no single line shows, prepares each statement to see that it can be, and puts the
 * rules into the arena's configuration. It comes before the connections are completed. */
enum hf_status hf_complete_rules(struct hf_arena *arena, struct hf_rule_block *rules,
                                 struct hf_block *blocks, struct hf_error *err);

#endif
