#include "holdfast/table.h"

#include <stdlib.h>

void hf_table_free_items(void *first, size_t offset)
{
    for (void *item = first, *next; item != NULL; item = next) {
        next = ((UT_hash_handle *)(void *)((char *)item + offset))->next;
        free(item);
    }
}
