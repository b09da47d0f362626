/* What every fuzzer has. */
#ifndef HOLDFAST_TEST_FUZZ_H
#define HOLDFAST_TEST_FUZZ_H

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static inline void require(bool holds)
{
    if (!holds)
        abort();
}

#endif
