/* TLS 1.2 or later over an hf_socket, one link at a time. The server's certificate must lead to a
 * configured authority and name the host, unless the two sides share a key instead. A failure of
 * the socket shows only on the socket. */
#ifndef HOLDFAST_MQTT_TLS_H
#define HOLDFAST_MQTT_TLS_H

#include "holdfast/config.h"
#include "socket.h"

struct hf_tls;

/* Sets *out to NULL if config asks for no TLS. What config points to is borrowed.
 *
 * Errors: HF_EINVAL, HF_ENOMEM. */
enum hf_status hf_tls_new(const struct hf_tls_config *config, struct hf_tls **out,
                          struct hf_error *err);
/* Accepts NULL. */
void hf_tls_free(struct hf_tls *tls);

/* sock and host are borrowed until hf_tls_end(). */
void hf_tls_begin(struct hf_tls *tls, struct hf_socket *sock, char *host);
void hf_tls_end(struct hf_tls *tls, bool gentle);

/* Returns whether the handshake is complete. */
bool hf_tls_handshake(struct hf_tls *tls);
size_t hf_tls_read(struct hf_tls *tls, void *data, size_t size);
/* After 0, the next call must offer at least the same bytes. */
size_t hf_tls_write(struct hf_tls *tls, const void *data, size_t size);

/* Whether the last call is waiting for room in the socket. */
bool hf_tls_wants_write(const struct hf_tls *tls);

/* Why this link's TLS failed, or NULL. */
const char *hf_tls_fault(const struct hf_tls *tls);

#endif
