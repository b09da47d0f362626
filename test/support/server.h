/* A scripted MQTT server, for what Mosquitto cannot be made to do. It serves one client at a time,
 * and a new connection ends the old one. It has its own parser, so that it shares no mistake with
 * the plugin's. */
#ifndef HOLDFAST_TEST_SERVER_H
#define HOLDFAST_TEST_SERVER_H

#include "holdfast/message.h"
#include "support/arrivals.h"

struct hf_server;

enum hf_server_action {
    HF_SERVER_ACKNOWLEDGE, /* With the code, under MQTT 5. */
    HF_SERVER_WITHHOLD,    /* Until hf_server_release(), or for good. */
    HF_SERVER_DISCONNECT,  /* Sends DISCONNECT with the code, under MQTT 5, and hangs up. */
    HF_SERVER_HANG_UP,
    HF_SERVER_REFUSE_AND_HANG_UP, /* Acknowledges with the code first. */
};

/* All zeroes accepts the message. */
struct hf_server_reply {
    enum hf_server_action action;
    uint8_t code;
};

struct hf_server_connect {
    bool v5;
    uint16_t keepalive_s;
    struct hf_bytes will_topic; /* Empty without a will. */
};

struct hf_server_publish {
    struct hf_message message; /* With the topic that its alias stands for. */
    uint16_t packet_id;
    bool duplicate;
    int64_t number; /* As hf_payload_number() finds it. */
    uint32_t tries; /* How often that number has come before. */
};

/* All zeroes accepts everyone and everything. What it points to is borrowed. */
struct hf_server_script {
    bool v311_only; /* Answers MQTT 5 with "unacceptable protocol version". */
    uint8_t connack_code;
    struct hf_bytes connack_properties; /* In wire form, without the leading length. */
    /* Called on the server's thread for each PUBLISH, and must not call the server. */
    struct hf_server_reply (*reply)(void *context, const struct hf_server_publish *publish);
    void *context;
    /* As reply, for each SUBSCRIBE and UNSUBSCRIBE. NULL grants all. */
    struct hf_server_reply (*subscribe)(void *context, struct hf_bytes pattern);
    /* As reply, for each CONNECT of a version that it speaks. Returns the CONNACK's code. */
    uint8_t (*connect)(void *context, const struct hf_server_connect *connect);
    bool unordered; /* Answers the messages that came together last first. */
};

struct hf_server_tally {
    struct hf_arrival_tally seen;     /* Every PUBLISH. */
    struct hf_arrival_tally accepted; /* Those that were acknowledged with success. */
    unsigned connects;                /* CONNECT packets, those turned down too. */
    unsigned pings;
    unsigned overtaken;     /* Answers that went behind that of a later message. */
    unsigned withheld;      /* On this connection. */
    unsigned most_withheld; /* On any. */
    uint8_t protocol;       /* Of the last CONNECT: 3, 4 or 5. */
};

struct hf_server *hf_server_new(struct hf_server_script script);
void hf_server_free(struct hf_server *server);

uint16_t hf_server_port(const struct hf_server *server);
void hf_server_set(struct hf_server *server, struct hf_server_script script);
/* Acknowledges with success all that is withheld on this connection. */
void hf_server_release(struct hf_server *server);
void hf_server_hang_up(struct hf_server *server);

struct hf_server_tally hf_server_tally(struct hf_server *server);
/* How often this number has come, whatever the reply. */
uint32_t hf_server_tries(struct hf_server *server, uint64_t number);

#endif
