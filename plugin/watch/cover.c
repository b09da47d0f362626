#include "cover.h"

#include <string.h>

/* Takes the first level off *pattern. After the last, *pattern is NULL. */
static struct hf_bytes take_level(const char **pattern)
{
    const char *start = *pattern;
    const char *end = strchrnul(start, '/');

    *pattern = *end != '\0' ? end + 1 : NULL;
    return (struct hf_bytes){(const uint8_t *)start, (size_t)(end - start)};
}

static bool is_rest(const char *pattern)
{
    return pattern != NULL && pattern[0] == '#';
}

/* False if no topic matches both. */
static bool merge(const char *a, const char *b, struct hf_buffer *merged)
{
    const struct hf_bytes any = hf_bytes_of("+");

    hf_buffer_clear(merged);
    if ((a[0] == '$') != (b[0] == '$'))
        return false;
    for (const char *slash = ""; a != NULL || b != NULL; slash = "/") {
        hf_buffer_put_text(merged, slash);
        if (is_rest(a) || is_rest(b)) {
            hf_buffer_put(merged, "#", 1);
            break;
        }
        if (a == NULL || b == NULL)
            return false;

        const struct hf_bytes of_a = take_level(&a);
        const struct hf_bytes of_b = take_level(&b);
        const bool same = hf_bytes_equal(of_a, of_b);
        if (!same && !hf_bytes_equal(of_a, any) && !hf_bytes_equal(of_b, any))
            return false;
        hf_buffer_put_bytes(merged, same ? of_a : any);
    }
    hf_buffer_put(merged, "", 1);
    return true;
}

void hf_cover_add(struct hf_buffer *cover, const char *pattern)
{
    struct hf_buffer wide = {0};
    struct hf_buffer merged = {0};

    hf_buffer_put(&wide, pattern, strlen(pattern) + 1);
    for (size_t at = 0; at < cover->size && !wide.failed && !merged.failed;) {
        char *member = (char *)cover->data + at;
        const size_t size = strlen(member) + 1;

        if (!merge(member, (const char *)wide.data, &merged)) {
            at += size;
            continue;
        }
        cover->size -= size;
        memmove(member, member + size, cover->size - at);
        wide.size = 0;
        hf_buffer_put_bytes(&wide, hf_buffer_bytes(&merged));
        at = 0; /* It may now overlap one that it did not. */
    }
    cover->failed |= wide.failed || merged.failed;
    hf_buffer_put_bytes(cover, hf_buffer_bytes(&wide));
    hf_buffer_free(&wide);
    hf_buffer_free(&merged);
}

const char *hf_cover_next(const struct hf_buffer *cover, const char *previous)
{
    const char *first = (const char *)cover->data;
    const size_t at = previous != NULL ? (size_t)(previous - first) + strlen(previous) + 1 : 0;

    return at < cover->size ? first + at : NULL;
}

bool hf_cover_has(const struct hf_buffer *cover, const char *pattern)
{
    const char *member = hf_cover_next(cover, NULL);

    while (member != NULL && strcmp(member, pattern) != 0)
        member = hf_cover_next(cover, member);
    return member != NULL;
}
