/* Puts multi-packet readings together, within HF_NCD_STREAM_MAX each and HF_NCD_STREAMS_MAX in all.
 * Past the latter, the stream that was heard longest ago ends as if it had timed out. */
#ifndef HOLDFAST_NCD_STREAM_H
#define HOLDFAST_NCD_STREAM_H

#include "output.h"

struct hf_ncd_stream;

/* All zeroes, and output. */
struct hf_ncd_streams {
    struct hf_ncd_output *output;
    struct hf_ncd_stream *all; /* The one heard longest ago comes first. */
    size_t bytes;
    int64_t due_ms; /* Nothing times out before. */
};

/* The payload must reach the format's samples. */
void hf_ncd_streams_add(struct hf_ncd_streams *streams, const struct hf_ncd_packet *packet,
                        const struct hf_ncd_type *type, const struct hf_ncd_stream_format *format);

/* Ends what has timed out, and returns when to call again. At HF_NEVER, all have. */
int64_t hf_ncd_streams_expire(struct hf_ncd_streams *streams, int64_t now_ms);

/* Frees them without a word. */
void hf_ncd_streams_fini(struct hf_ncd_streams *streams);

#endif
