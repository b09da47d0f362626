/* A configuration and the memory that it points to, which is freed all at once. So a new field
 * needs no code to free it. */
#ifndef HOLDFAST_CONFIG_ARENA_H
#define HOLDFAST_CONFIG_ARENA_H

#include "holdfast/config.h"

struct hf_arena {
    struct hf_config config; /* First, so that hf_config_free() finds the rest. */
    struct hf_allocation *allocations;
};

/* Each returns NULL when memory runs out. */
void *hf_arena_zeroes(struct hf_arena *arena, size_t size);
char *hf_arena_printf(struct hf_arena *arena, const char *format, ...) HF_PRINTF(2, 3);
/* Returns the array, perhaps moved, with room for one more item. It must have grown only so. */
void *hf_arena_extend(struct hf_arena *arena, void *items, size_t count, size_t item_size);

#endif
