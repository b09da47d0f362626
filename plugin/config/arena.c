#include "arena.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct hf_allocation {
    struct hf_allocation *next;
    max_align_t data[];
};

void *hf_arena_zeroes(struct hf_arena *arena, size_t size)
{
    struct hf_allocation *allocation = calloc(1, sizeof *allocation + size);

    if (allocation == NULL)
        return NULL;
    allocation->next = arena->allocations;
    arena->allocations = allocation;
    return allocation->data;
}

char *hf_arena_printf(struct hf_arena *arena, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    const int length = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);

    char *text = length < 0 ? NULL : hf_arena_zeroes(arena, (size_t)length + 1);
    if (text == NULL)
        return NULL;
    va_start(arguments, format);
    vsnprintf(text, (size_t)length + 1, format, arguments);
    va_end(arguments);
    return text;
}

void *hf_arena_extend(struct hf_arena *arena, void *items, size_t count, size_t item_size)
{
    /* The capacity is the next power of two. */
    if ((count & (count - 1)) != 0)
        return items;
    void *larger = hf_arena_zeroes(arena, HF_MAX(count * 2, 1) * item_size);
    if (larger != NULL && count > 0)
        memcpy(larger, items, count * item_size);
    return larger;
}

void hf_config_free(struct hf_config *config)
{
    struct hf_arena *arena = (struct hf_arena *)config;

    while (arena != NULL && arena->allocations != NULL) {
        struct hf_allocation *first = arena->allocations;
        arena->allocations = first->next;
        free(first);
    }
    free(arena);
}
