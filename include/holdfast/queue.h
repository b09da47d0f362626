/* The words that the journal and the forwarder share. The numbers are stored: only add to them. */
#ifndef HOLDFAST_QUEUE_H
#define HOLDFAST_QUEUE_H

#include "holdfast/message.h"

/* The queue of what has come down for local subscribers. No configured name starts with $. */
#define HF_LOCAL_CONNECTION "$local"
/* The queue of what has come in packs, for the same subscribers. */
#define HF_UNPACKED_CONNECTION "$unpacked"

enum hf_lane {
    HF_LANE_HIGH,
    HF_LANE_NORMAL,
    HF_LANE_LOW,
    HF_LANE_PARKED,
    HF_LANE_HELD /* One for each of a connection's gates. */
};

/* The lanes of which a connection has exactly one: all but the held. */
#define HF_LANE_COUNT HF_LANE_HELD

/* The lanes that are sent from come first, in order of priority. */
#define HF_SENT_LANES HF_LANE_PARKED

/* How a record left its queue. All but the first two count as dropped, or as discarded if the
 * record was held. */
enum hf_fate {
    HF_FATE_DELIVERED,
    HF_FATE_TRANSFERRED,  /* It lives on in another queue. */
    HF_FATE_JOURNAL_FULL, /* journal_full drop_oldest. */
    HF_FATE_DAMAGED,      /* The disk no longer had it. */
    HF_FATE_PURGED,       /* holdfast purge. */
    HF_FATE_EXPIRED,
    HF_FATE_MAX_SIZE,
    HF_FATE_UNGATED, /* Discarded by a gate. */
    HF_FATE_COUNT
};

#endif
