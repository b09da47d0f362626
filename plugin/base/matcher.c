#include "holdfast/matcher.h"

#include <stdlib.h>
#include <string.h>
#include <uthash.h>

/* A tree with one level of a pattern at each node. */
struct hf_matcher {
    struct hf_matcher *named; /* A hash table of the children that are no wildcards. */
    struct hf_matcher *plus;
    struct hf_matcher *rest; /* For #. */
    const void **values;
    size_t value_count;
    UT_hash_handle hh;
    char level[];
};

/* Takes the first level off *topic. After the last, topic->data is NULL. */
static struct hf_bytes take_level(struct hf_bytes *topic)
{
    const uint8_t *slash = memchr(topic->data, '/', topic->size);
    const struct hf_bytes level = {topic->data,
                                   slash ? (size_t)(slash - topic->data) : topic->size};

    *topic =
        slash ? (struct hf_bytes){slash + 1, topic->size - level.size - 1} : (struct hf_bytes){0};
    return level;
}

static struct hf_matcher *find_named(const struct hf_matcher *node, struct hf_bytes level)
{
    struct hf_matcher *child = NULL;

    HASH_FIND(hh, node->named, level.data, (unsigned)level.size, child);
    return child;
}

static struct hf_matcher *ensure(struct hf_matcher **place)
{
    if (*place == NULL)
        *place = calloc(1, sizeof **place);
    return *place;
}

static struct hf_matcher *ensure_child(struct hf_matcher *node, struct hf_bytes level)
{
    if (hf_bytes_equal(level, hf_bytes_of("+")))
        return ensure(&node->plus);
    if (hf_bytes_equal(level, hf_bytes_of("#")))
        return ensure(&node->rest);

    struct hf_matcher *child = find_named(node, level);
    if (child != NULL || (child = calloc(1, sizeof *child + level.size + 1)) == NULL)
        return child;
    memcpy(child->level, level.data, level.size);
    HASH_ADD_KEYPTR(hh, node->named, child->level, (unsigned)level.size, child);
    if (child->hh.tbl != NULL)
        return child;
    free(child);
    return NULL;
}

bool hf_matcher_add(struct hf_matcher **matcher, const char *pattern, const void *value)
{
    struct hf_matcher *node = ensure(matcher);

    for (struct hf_bytes rest = hf_bytes_of(pattern); node != NULL && rest.data != NULL;)
        node = ensure_child(node, take_level(&rest));
    if (node == NULL)
        return false;
    const void **values = reallocarray(node->values, node->value_count + 1, sizeof *values);
    if (values == NULL)
        return false;
    node->values = values;
    values[node->value_count++] = value;
    return true;
}

struct search {
    void (*found)(void *context, const void *value);
    void *context;
};

static void report(const struct hf_matcher *node, const struct search *search)
{
    for (size_t i = 0; node != NULL && i < node->value_count; i++)
        search->found(search->context, node->values[i]);
}

/* Recursion goes no deeper than the longest pattern. */
static void descend(const struct hf_matcher *node, struct hf_bytes topic, bool wildcards,
                    const struct search *search)
{
    if (node == NULL)
        return;
    if (wildcards)
        report(node->rest, search);
    if (topic.data == NULL) {
        report(node, search);
    } else if (node->named != NULL || node->plus != NULL) {
        const struct hf_bytes level = take_level(&topic);
        descend(find_named(node, level), topic, true, search);
        if (wildcards)
            descend(node->plus, topic, true, search);
    }
}

void hf_matcher_match(const struct hf_matcher *matcher, struct hf_bytes topic,
                      void (*found)(void *context, const void *value), void *context)
{
    if (topic.size > 0)
        descend(matcher, topic, topic.data[0] != '$', &(struct search){found, context});
}

void hf_matcher_free(struct hf_matcher *matcher)
{
    if (matcher == NULL)
        return;
    struct hf_matcher *child = matcher->named;
    HASH_CLEAR(hh, matcher->named);
    while (child != NULL) {
        struct hf_matcher *next = child->hh.next;
        hf_matcher_free(child);
        child = next;
    }
    hf_matcher_free(matcher->plus);
    hf_matcher_free(matcher->rest);
    free(matcher->values);
    free(matcher);
}
