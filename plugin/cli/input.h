/* The lines of a file or a pipe, with waits that an interruption ends. */
#ifndef HOLDFAST_CLI_INPUT_H
#define HOLDFAST_CLI_INPUT_H

#include "holdfast/buffer.h"

/* Set fd, and zero the rest. The owner frees `bytes`. */
struct hf_input {
    int fd;
    uint64_t number; /* Of the last line taken, from 1. */
    bool ended;
    struct hf_buffer bytes;
    size_t taken;
    size_t searched;
};

/* Waits until there is more to take, or the input has ended.
 *
 * Errors: HF_EBUSY (interrupted), HF_EFORMAT (UTF-16, or an endless line), HF_EIO, HF_ENOMEM. */
enum hf_status hf_input_fill(struct hf_input *input, struct hf_error *err);

/* Takes the next whole line that is not blank, without its ending or a byte order mark. It is valid
 * until the next fill. False if there is none yet. */
bool hf_input_take(struct hf_input *input, struct hf_bytes *line);

#endif
