/* What an upstream said, in the words that every uplink reports and the forwarder acts on. */
#ifndef HOLDFAST_VERDICT_H
#define HOLDFAST_VERDICT_H

enum hf_verdict {
    HF_VERDICT_OK,      /* It has the message. The only verdict that deletes. */
    HF_VERDICT_LATER,   /* Not now: a quota, or overload. */
    HF_VERDICT_SUSPECT, /* Refused, for a fault of this message or of the whole set-up. */
    HF_VERDICT_NEVER,   /* This message cannot pass: too large, or a bad topic or payload. */
    HF_VERDICT_AMONG,   /* Its whole group was refused, for a fault of one of them or of all. */
};

/* Whether a message in flight may be why a link ended. */
enum hf_blame {
    HF_BLAME_NONE,    /* A timeout, a failed attempt, or a reason that is not about messages. */
    HF_BLAME_MAYBE,   /* The server hung up with no reason, or with one that fits either. */
    HF_BLAME_MESSAGE, /* The server said that one of them can never pass. */
};

#endif
