#include "support/setup.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void hf_die(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fputc('\n', stderr);
    exit(EXIT_FAILURE);
}

void *hf_must_alloc(size_t size)
{
    void *memory = calloc(1, size);

    if (memory == NULL)
        hf_die("out of memory");
    return memory;
}

void *hf_must_copy(const void *data, size_t size)
{
    void *copy = hf_must_alloc(size + 1);

    return size == 0 ? copy : memcpy(copy, data, size);
}

char *hf_vformat(const char *format, va_list arguments)
{
    char *text;

    if (vasprintf(&text, format, arguments) < 0)
        hf_die("out of memory");
    return text;
}

char *hf_format(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    char *text = hf_vformat(format, arguments);
    va_end(arguments);
    return text;
}

void *hf_must_grow(void *items, size_t *capacity, size_t count, size_t item_size)
{
    if (count <= *capacity)
        return items;

    char *grown = realloc(items, count * 2 * item_size);
    if (grown == NULL)
        hf_die("out of memory");
    memset(grown + *capacity * item_size, 0, (count * 2 - *capacity) * item_size);
    *capacity = count * 2;
    return grown;
}

unsigned hf_occurrences(const char *text, const char *part)
{
    unsigned count = 0;

    for (; (text = strstr(text, part)) != NULL; text += strlen(part))
        count++;
    return count;
}
