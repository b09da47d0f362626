/* The claims are a ring, stored in pages so that a slow stream rewrites little:
 *
 *     note "times/PAGE":  number of its first claim (varint), then for each claim
 *                         series (8), owner (8), time in ns (8), ticks moved (varint)
 *
 * An index is a hash table of chains that run from newer claims to older ones. Nothing is ever
 * taken out: a chain ends where it reaches a claim that the ring has written over. */
#include "http_claims.h"

#include <stdio.h>
#include <stdlib.h>

#define PAGE_CLAIMS 64U
#define PAGES (HF_CLAIMS_KEPT / PAGE_CLAIMS)
#define MOST_SHIFT_NS (HF_MOST_SHIFT_S * INT64_C(1000000000))

_Static_assert(HF_CLAIMS_KEPT - PAGE_CLAIMS > 2 * HF_MAX_BATCH_ROWS,
               "the claims of unanswered rows must not be written over");

enum index {
    BY_OWNER,
    BY_TICK,
    BY_SERIES, /* Only claims that were moved. */
    INDEX_COUNT
};

struct claim {
    uint64_t series;
    uint64_t owner;
    int64_t ns;
    int64_t moved_ticks;
    uint64_t older[INDEX_COUNT];
};

struct hf_claims {
    struct hf_uplink_notes notes;
    int64_t tick_ns;
    uint64_t next; /* Claims are numbered from HF_CLAIMS_KEPT + 1, so that 0 ends a chain. */
    uint64_t saved;
    struct hf_buffer page;
    uint64_t newest[INDEX_COUNT][HF_CLAIMS_KEPT];
    struct claim ring[HF_CLAIMS_KEPT];
};

static uint64_t tick_key(uint64_t series, int64_t tick)
{
    return hf_bytes_hash((struct hf_bytes){(const uint8_t *)&tick, sizeof tick}, series);
}

static uint64_t key_of(const struct hf_claims *claims, const struct claim *claim, enum index index)
{
    if (index == BY_TICK)
        return tick_key(claim->series, claim->ns / claims->tick_ns);
    return index == BY_OWNER ? claim->owner : claim->series;
}

static const struct claim *find(const struct hf_claims *claims, enum index index, uint64_t key)
{
    uint64_t number = claims->newest[index][key % HF_CLAIMS_KEPT];

    while (claims->next - number <= HF_CLAIMS_KEPT) {
        const struct claim *claim = &claims->ring[number % HF_CLAIMS_KEPT];
        if (key_of(claims, claim, index) == key)
            return claim;
        number = claim->older[index];
    }
    return NULL;
}

static void add_to_indexes(struct hf_claims *claims, uint64_t number)
{
    struct claim *claim = &claims->ring[number % HF_CLAIMS_KEPT];

    for (enum index index = 0; index < (claim->moved_ticks > 0 ? INDEX_COUNT : BY_SERIES);
         index++) {
        uint64_t *newest = &claims->newest[index][key_of(claims, claim, index) % HF_CLAIMS_KEPT];
        claim->older[index] = *newest;
        *newest = number;
    }
}

struct page_name {
    char text[16];
};

static struct page_name page_name(uint64_t page)
{
    struct page_name name;

    snprintf(name.text, sizeof name.text, "times/%u", (unsigned)(page % PAGES));
    return name;
}

static bool load_page(struct hf_claims *claims, unsigned page)
{
    claims->notes.get(claims->notes.context, page_name(page).text, &claims->page);

    struct hf_scanner scanner = {.rest = hf_buffer_bytes(&claims->page)};
    for (uint64_t number = hf_scan_varint(&scanner); scanner.rest.size > 0 && !scanner.failed;) {
        struct claim *claim = &claims->ring[number++ % HF_CLAIMS_KEPT];
        claim->series = hf_scan_uint(&scanner, 8);
        claim->owner = hf_scan_uint(&scanner, 8);
        claim->ns = (int64_t)hf_scan_uint(&scanner, 8);
        claim->moved_ticks = (int64_t)hf_scan_varint(&scanner);
        claims->next = HF_MAX(claims->next, number);
    }
    return !claims->page.failed;
}

struct hf_claims *hf_claims_new(int64_t tick_ns, const struct hf_uplink_notes *notes)
{
    struct hf_claims *claims = calloc(1, sizeof *claims);

    if (claims == NULL)
        return NULL;
    claims->notes = *notes;
    claims->tick_ns = tick_ns;
    claims->next = HF_CLAIMS_KEPT + 1;
    for (unsigned page = 0; page < PAGES; page++) {
        if (!load_page(claims, page)) {
            hf_claims_free(claims);
            return NULL;
        }
    }
    for (uint64_t number = claims->next - HF_CLAIMS_KEPT; number < claims->next; number++) {
        if (claims->ring[number % HF_CLAIMS_KEPT].owner != 0)
            add_to_indexes(claims, number);
    }
    claims->saved = claims->next;
    return claims;
}

void hf_claims_free(struct hf_claims *claims)
{
    if (claims != NULL)
        hf_buffer_free(&claims->page);
    free(claims);
}

/* All ticks that the series' last moved row has passed over are taken, even if their claims have
 * left the ring. Jumping over them also keeps a burst from taking quadratic time. */
static int64_t first_free_tick(const struct hf_claims *claims, uint64_t series, int64_t tick)
{
    const struct claim *moved = find(claims, BY_SERIES, series);

    if (moved != NULL) {
        const int64_t last = moved->ns / claims->tick_ns;
        if (tick >= last - moved->moved_ticks && tick <= last)
            tick = last + 1;
    }
    while (find(claims, BY_TICK, tick_key(series, tick)) != NULL)
        tick++;
    return tick;
}

bool hf_claims_take(struct hf_claims *claims, uint64_t series, uint64_t owner, int64_t *ns,
                    int64_t *shift_ns)
{
    const struct claim *own = find(claims, BY_OWNER, owner);

    *shift_ns = 0;
    if (own != NULL) {
        *ns = own->ns;
        return true;
    }
    const int64_t tick = *ns / claims->tick_ns;
    const int64_t moved_ticks = first_free_tick(claims, series, tick) - tick;
    if (moved_ticks > MOST_SHIFT_NS / claims->tick_ns)
        return false;
    *shift_ns = moved_ticks * claims->tick_ns;
    *ns += *shift_ns;
    claims->ring[claims->next % HF_CLAIMS_KEPT] =
        (struct claim){.series = series, .owner = owner, .ns = *ns, .moved_ticks = moved_ticks};
    add_to_indexes(claims, claims->next++);
    return true;
}

void hf_claims_save(struct hf_claims *claims)
{
    struct hf_buffer *page = &claims->page;

    while (claims->saved < claims->next) {
        const uint64_t first = claims->saved - claims->saved % PAGE_CLAIMS;
        const uint64_t end = HF_MIN(first + PAGE_CLAIMS, claims->next);

        hf_buffer_clear(page);
        hf_buffer_put_varint(page, first);
        for (uint64_t number = first; number < end; number++) {
            const struct claim *claim = &claims->ring[number % HF_CLAIMS_KEPT];
            hf_buffer_put_uint(page, claim->series, 8);
            hf_buffer_put_uint(page, claim->owner, 8);
            hf_buffer_put_uint(page, (uint64_t)claim->ns, 8);
            hf_buffer_put_varint(page, (uint64_t)claim->moved_ticks);
        }
        /* For lack of memory; the next save tries again. */
        if (page->failed ||
            !claims->notes.set(claims->notes.context, page_name(first / PAGE_CLAIMS).text,
                               hf_buffer_bytes(page)))
            return;
        claims->saved = end;
    }
}
