/* TCP on 127.0.0.1. */
#ifndef HOLDFAST_TEST_PORT_H
#define HOLDFAST_TEST_PORT_H

#include <stdint.h>

/* A port that the kernel gives to nobody else until this process exits. It refuses connections
 * until a server binds it with SO_REUSEADDR, as Mosquitto does, and again whenever that is down. */
uint16_t hf_port_reserve(void);

/* A listening socket on a reserved port. It does not block. */
int hf_port_listen(uint16_t port);

/* Each returns a blocking socket with TCP_NODELAY, or -1. */
int hf_port_accept(int listener);
int hf_port_connect(uint16_t port);

#endif
