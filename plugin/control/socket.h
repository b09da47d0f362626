/* The socket in the journal's folder. Both calls return a descriptor, or -1 with errno set. */
#ifndef HOLDFAST_CONTROL_SOCKET_H
#define HOLDFAST_CONTROL_SOCKET_H

#include <jansson.h>

#include "holdfast/buffer.h"

/* Replaces what a killed broker left behind, so the caller must hold the journal. Non-blocking. */
int hf_socket_listen(const char *dir);
int hf_socket_connect(const char *dir);
void hf_socket_remove(const char *dir);

/* Appends value as one line. */
void hf_socket_put_line(struct hf_buffer *buffer, const json_t *value);

#endif
