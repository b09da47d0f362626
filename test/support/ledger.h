/* Accounts for the simulated modem's numbered readings as they arrive. All zeroes is empty. */
#ifndef HOLDFAST_TEST_LEDGER_H
#define HOLDFAST_TEST_LEDGER_H

#include "holdfast/buffer.h"
#include "holdfast/ranges.h"

struct hf_ledger {
    struct hf_ranges seen;
    uint64_t received; /* Each number counts once. */
    uint64_t repeated;
    uint64_t late; /* First came behind a higher number. */
};

/* Ignores what is not such a reading. */
void hf_ledger_add(struct hf_ledger *ledger, struct hf_bytes json);
/* How many are missing between the lowest number seen and the highest. */
uint64_t hf_ledger_missing(const struct hf_ledger *ledger);
/* Leaves it empty. */
void hf_ledger_free(struct hf_ledger *ledger);

#endif
