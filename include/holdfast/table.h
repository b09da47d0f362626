/* uthash's tables. */
#ifndef HOLDFAST_TABLE_H
#define HOLDFAST_TABLE_H

#include <stddef.h>
#include <uthash.h>

/* Frees the items from `first` on, whose table is gone. offset is that of their handle. */
void hf_table_free_items(void *first, size_t offset);

/* Empties a table of `type`, whose handle is `hh`, and whose items own no other memory. */
#define HF_TABLE_FREE(type, head)                            \
    do {                                                     \
        void *first_item = (head);                           \
        HASH_CLEAR(hh, head);                                \
        hf_table_free_items(first_item, offsetof(type, hh)); \
    } while (0)

#endif
