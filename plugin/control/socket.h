/* The socket in the journal's folder. The first two calls return a descriptor, or -1 with errno
 * set. */
#ifndef HOLDFAST_CONTROL_SOCKET_H
#define HOLDFAST_CONTROL_SOCKET_H

#include <jansson.h>

#include "holdfast/buffer.h"

/* Replaces what a killed broker left behind, so the caller must hold the journal. Non-blocking. */
int hf_socket_listen(const char *dir);
int hf_socket_connect(const char *dir);
bool hf_socket_is_there(const char *dir);
void hf_socket_remove(const char *dir);

/* Appends value as one line, and behind it the batch that carrier has, if any: see batch.h.
 * carrier is value or a part of it, and is left with only the batch's size. */
void hf_socket_put(struct hf_buffer *buffer, const json_t *value, json_t *carrier);

/* A line and its batch, as they arrive. All zeroes is an empty one. */
struct hf_socket_input {
    struct hf_buffer bytes;
    json_t *value;    /* Once the line is there. */
    size_t line_size; /* The same. */
};

/* Calls recv() once. The batch goes into the member `carrier` of the value, or with NULL into the
 * value itself.
 *
 * Errors: HF_EBUSY (more is to come), HF_EFORMAT (fills *err), HF_ENOMEM,
 *         HF_EIO (errno says why, and is 0 if the other end has closed). */
enum hf_status hf_socket_receive(int fd, struct hf_socket_input *input, size_t longest_line,
                                 const char *carrier, struct hf_error *err);
void hf_socket_input_free(struct hf_socket_input *input);

#endif
