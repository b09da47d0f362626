/* A libmosquitto client on a thread of its own, which reconnects at once for as long as it lives.
 * publisher.h and subscriber.h are built on it. */
#ifndef HOLDFAST_TEST_CLIENT_H
#define HOLDFAST_TEST_CLIENT_H

#include <mosquitto.h>
#include <stdbool.h>
#include <stdint.h>

#include "support/worker.h"

struct hf_client_options {
    uint16_t port;
    /* MQTT 3.1.1 in place of 5. Set it to take over 1,000 messages at QoS 2: Mosquitto 2.0.11
     * overruns the Receive Maximum of a subscriber that lags, which then hangs up. */
    bool v311;
    const char *session; /* A client id whose session outlives the connection; NULL for none. */
    const char *username;
    const char *password;
};

/* All are called on the client's thread, with the worker's lock held. */
struct hf_client_hooks {
    /* Sets callbacks on a new handle. Each connection has its own, so the library resends nothing.
     * The callbacks' user data is the struct hf_client. */
    void (*prepare)(void *owner, struct mosquitto *handle);
    /* Unless NULL, called on each turn while connected. Returns the longest wait, in ms. */
    int (*turn)(void *owner, struct mosquitto *handle);
    void *owner;
};

struct hf_client {
    struct hf_worker worker;
    struct hf_client_options options;
    struct hf_client_hooks hooks;
    const char *pattern;
    atomic_bool subscribed;
    bool connected;
    unsigned connections; /* That the broker accepted. */
    unsigned rejections;  /* CONNACKs that said no. */
};

void hf_client_start(struct hf_client *client, struct hf_client_options options,
                     struct hf_client_hooks hooks);
/* The same for one that subscribes on each connection, at QoS 2 and with retain as published.
 * Returns once the broker, which must be up, has granted that. pattern is borrowed. */
void hf_client_start_subscribed(struct hf_client *client, struct hf_client_options options,
                                struct hf_client_hooks hooks, const char *pattern);
void hf_client_stop(struct hf_client *client);

#endif
