#include "support/ledger.h"

#include "support/modem.h"
#include "support/setup.h"

static struct hf_range span(const struct hf_ranges *seen)
{
    if (seen->count == 0)
        return (struct hf_range){0};
    return (struct hf_range){seen->items[0].begin, seen->items[seen->count - 1].end};
}

void hf_ledger_add(struct hf_ledger *ledger, struct hf_bytes json)
{
    const int64_t number = hf_modem_number(json);
    uint64_t added;

    if (number < 0)
        return;

    const struct hf_range range = {(uint64_t)number, (uint64_t)number + 1};
    if (!hf_ranges_add(&ledger->seen, range, &added))
        hf_die("out of memory");
    ledger->received += added;
    ledger->repeated += 1 - added;
    ledger->late += added == 1 && range.end < span(&ledger->seen).end;
}

uint64_t hf_ledger_missing(const struct hf_ledger *ledger)
{
    const struct hf_range all = span(&ledger->seen);

    return all.end - all.begin - ledger->received;
}

void hf_ledger_free(struct hf_ledger *ledger)
{
    hf_ranges_free(&ledger->seen);
    *ledger = (struct hf_ledger){0};
}
