/* Bytes in hex, as people paste them: 7E0019, 7e 00 19, [0x7E, 0x0, 0x19], \x7e\x00, 7E-00-19. */
#ifndef HOLDFAST_NCD_HEX_H
#define HOLDFAST_NCD_HEX_H

#include "holdfast/buffer.h"

/* Appends the bytes of one line. # and // start a comment. HF_EINVAL names the column. */
enum hf_status hf_ncd_read_hex(struct hf_bytes line, struct hf_buffer *out, struct hf_error *err);

#endif
