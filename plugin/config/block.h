/* Connection blocks as wholes: the defaults that depend on other directives, and what no single
 * line shows. */
#ifndef HOLDFAST_CONFIG_BLOCK_H
#define HOLDFAST_CONFIG_BLOCK_H

#include "directives.h"

struct hf_block {
    struct hf_connection_config connection;
    struct hf_place place;
    struct hf_uses uses;
    struct hf_block *next;
};

/* The connections already in the arena are the ones before it. An error gives the cause alone. */
enum hf_status hf_complete_block(struct hf_arena *arena, struct hf_block *block,
                                 struct hf_error *err);

/* By their first addresses. */
bool hf_same_server(const struct hf_connection_config *a, const struct hf_connection_config *b);

/* Adds "FILE:LINE: NAME: TEXT" to the configuration's remarks. */
enum hf_status hf_add_remark(struct hf_arena *arena, struct hf_place place, const char *name,
                             const char *text, struct hf_error *err);

#endif
