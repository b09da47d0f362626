#include "support/arrivals.h"

#include <stdlib.h>

#include "support/publisher.h"
#include "support/setup.h"

void hf_arrivals_add(struct hf_arrivals *arrivals, struct hf_bytes payload)
{
    const int64_t number = hf_payload_number(payload);

    arrivals->tally.total++;
    if (number < 0)
        return;
    arrivals->times = hf_must_grow(arrivals->times, &arrivals->capacity, (size_t)number + 1,
                                   sizeof *arrivals->times);
    if (arrivals->times[number]++ > 0) {
        arrivals->tally.repeats++;
        return;
    }
    arrivals->tally.distinct++;
    arrivals->tally.late += number < arrivals->highest;
    arrivals->highest = HF_MAX(arrivals->highest, number);
}

uint32_t hf_arrivals_times(const struct hf_arrivals *arrivals, uint64_t number)
{
    return number < arrivals->capacity ? arrivals->times[number] : 0;
}

void hf_arrivals_free(struct hf_arrivals *arrivals)
{
    free(arrivals->times);
}
