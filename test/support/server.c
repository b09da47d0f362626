#include "support/server.h"

#include <mqtt_protocol.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "support/port.h"
#include "support/publisher.h"
#include "support/setup.h"
#include "support/worker.h"

#define READ_SIZE 65536
#define BRIDGE_FLAG 0x80U
#define WILL_FLAG 0x04U
#define MOST_ALIASES 16

struct hf_server {
    struct hf_worker worker;
    struct hf_server_script script;
    uint16_t port;
    int listener;
    int client;
    bool hung_up;
    struct hf_buffer input;
    struct hf_buffer withheld;  /* For each: QoS (1), packet id (2), payload size (4), payload. */
    struct hf_buffer unordered; /* For each answer: type (1), packet id (2), code (1). */
    struct hf_buffer aliases[MOST_ALIASES + 1];
    struct hf_arrivals seen;
    struct hf_arrivals accepted;
    struct hf_server_tally tally;
};

static bool speaks_v5(const struct hf_server *server)
{
    return server->tally.protocol == MQTT_PROTOCOL_V5;
}

static void send_packet(struct hf_server *server, uint8_t type, const void *body, size_t size)
{
    struct hf_buffer packet = {0};

    hf_buffer_put_uint(&packet, type, 1);
    hf_buffer_put_varint(&packet, size);
    hf_buffer_put(&packet, body, size);
    send(server->client, packet.data, packet.size, MSG_NOSIGNAL);
    hf_buffer_free(&packet);
}

static void send_ack(struct hf_server *server, uint8_t type, uint16_t id, uint8_t code)
{
    const uint8_t body[] = {(uint8_t)(id >> 8), (uint8_t)id, code};

    send_packet(server, type, body, speaks_v5(server) && code != 0 ? 3 : 2);
}

static void send_unordered(struct hf_server *server)
{
    while (server->unordered.size > 0) {
        server->unordered.size -= 4;

        const uint8_t *answer = server->unordered.data + server->unordered.size;
        send_ack(server, answer[0], (uint16_t)(answer[1] << 8 | answer[2]), answer[3]);
        server->tally.overtaken += server->unordered.size > 0;
    }
}

/* Goes on reading, since closing with input unread would reset what was last sent. */
static void hang_up(struct hf_server *server)
{
    send_unordered(server);
    shutdown(server->client, SHUT_WR);
    server->hung_up = true;
    server->tally.withheld = 0;
    hf_buffer_clear(&server->withheld);
}

static void drop_client(struct hf_server *server)
{
    if (server->client >= 0) {
        hang_up(server);
        close(server->client);
    }
    server->client = -1;
    hf_buffer_clear(&server->input);
    for (size_t i = 0; i < HF_COUNT(server->aliases); i++)
        hf_buffer_free(&server->aliases[i]);
}

static struct hf_bytes scan_string(struct hf_scanner *body)
{
    return hf_scan_bytes(body, hf_scan_uint(body, 2));
}

static struct hf_bytes scan_properties(const struct hf_server *server, struct hf_scanner *body)
{
    return hf_scan_bytes(body, speaks_v5(server) ? hf_scan_varint(body) : 0);
}

/* Takes a CONNECT from its flags on. */
static uint8_t judge_connect(const struct hf_server *server, struct hf_scanner *body)
{
    const struct hf_server_script *script = &server->script;
    const uint64_t flags = hf_scan_uint(body, 1);
    struct hf_server_connect connect = {.v5 = speaks_v5(server),
                                        .keepalive_s = (uint16_t)hf_scan_uint(body, 2)};

    scan_properties(server, body);
    scan_string(body);
    if ((flags & WILL_FLAG) != 0) {
        scan_properties(server, body);
        connect.will_topic = scan_string(body);
    }
    return script->connect != NULL ? script->connect(script->context, &connect)
                                   : script->connack_code;
}

static void on_connect(struct hf_server *server, struct hf_scanner *body)
{
    const struct hf_server_script *script = &server->script;
    struct hf_buffer reply = {0};

    scan_string(body);
    server->tally.protocol = (uint8_t)(hf_scan_uint(body, 1) & ~BRIDGE_FLAG);
    server->tally.connects++;

    const bool too_new = speaks_v5(server) && script->v311_only;
    const uint8_t code = too_new ? CONNACK_REFUSED_PROTOCOL_VERSION : judge_connect(server, body);
    hf_buffer_put_uint(&reply, code, 2);
    if (speaks_v5(server) && !too_new) {
        hf_buffer_put_varint(&reply, script->connack_properties.size);
        hf_buffer_put_bytes(&reply, script->connack_properties);
    }
    send_packet(server, CMD_CONNACK, reply.data, reply.size);
    hf_buffer_free(&reply);
    if (code != 0)
        hang_up(server);
}

static void acknowledge(struct hf_server *server, uint8_t qos, uint16_t id, uint8_t code,
                        struct hf_bytes payload)
{
    if (hf_is_success(code))
        hf_arrivals_add(&server->accepted, payload);
    if (qos == 0)
        return;
    hf_buffer_put_uint(&server->unordered, qos == 1 ? CMD_PUBACK : CMD_PUBREC, 1);
    hf_buffer_put_uint(&server->unordered, id, 2);
    hf_buffer_put_uint(&server->unordered, code, 1);
    if (!server->script.unordered)
        send_unordered(server);
}

static void withhold(struct hf_server *server, const struct hf_server_publish *publish)
{
    hf_buffer_put_uint(&server->withheld, publish->message.qos, 1);
    hf_buffer_put_uint(&server->withheld, publish->packet_id, 2);
    hf_buffer_put_uint(&server->withheld, publish->message.payload.size, 4);
    hf_buffer_put_bytes(&server->withheld, publish->message.payload);
    server->tally.withheld++;
    server->tally.most_withheld = HF_MAX(server->tally.most_withheld, server->tally.withheld);
}

static uint64_t find_alias(struct hf_bytes properties)
{
    for (struct hf_scanner list = {.rest = properties}; list.rest.size > 0 && !list.failed;) {
        const uint64_t id = hf_scan_uint(&list, 1);

        if (id == MQTT_PROP_TOPIC_ALIAS)
            return hf_scan_uint(&list, 2);
        if (id == MQTT_PROP_PAYLOAD_FORMAT_INDICATOR)
            hf_scan_uint(&list, 1);
        else if (id == MQTT_PROP_MESSAGE_EXPIRY_INTERVAL)
            hf_scan_uint(&list, 4);
        else
            scan_string(&list);
        if (id == MQTT_PROP_USER_PROPERTY)
            scan_string(&list);
    }
    return 0;
}

static void resolve_alias(struct hf_server *server, struct hf_message *message)
{
    const uint64_t alias = find_alias(message->properties);

    if (alias == 0 || alias > MOST_ALIASES)
        return;
    if (message->topic.size > 0) {
        hf_buffer_clear(&server->aliases[alias]);
        hf_buffer_put_bytes(&server->aliases[alias], message->topic);
    }
    message->topic = hf_buffer_bytes(&server->aliases[alias]);
}

static void on_publish(struct hf_server *server, unsigned flags, struct hf_scanner *body)
{
    struct hf_server_publish publish = {
        .message = {.qos = (flags >> 1) & 3U, .retain = (flags & 1U) != 0},
        .duplicate = (flags & 8U) != 0,
    };
    struct hf_message *message = &publish.message;
    struct hf_server_reply reply = {0};

    message->topic = scan_string(body);
    if (message->qos > 0)
        publish.packet_id = (uint16_t)hf_scan_uint(body, 2);
    message->properties = scan_properties(server, body);
    resolve_alias(server, message);
    if (body->failed)
        hf_die("the scripted server got a malformed PUBLISH");
    message->payload = body->rest;
    publish.number = hf_payload_number(message->payload);
    publish.tries = hf_arrivals_times(&server->seen, (uint64_t)publish.number);
    hf_arrivals_add(&server->seen, message->payload);

    if (server->script.reply != NULL)
        reply = server->script.reply(server->script.context, &publish);
    if (reply.action == HF_SERVER_ACKNOWLEDGE) {
        acknowledge(server, message->qos, publish.packet_id, reply.code, message->payload);
    } else if (reply.action == HF_SERVER_WITHHOLD) {
        withhold(server, &publish);
    } else {
        if (reply.action == HF_SERVER_REFUSE_AND_HANG_UP)
            acknowledge(server, message->qos, publish.packet_id, reply.code, message->payload);
        send_unordered(server);
        if (reply.action == HF_SERVER_DISCONNECT && speaks_v5(server))
            send_packet(server, CMD_DISCONNECT, (const uint8_t[]){reply.code, 0}, 2);
        hang_up(server);
    }
}

/* Takes a SUBSCRIBE or an UNSUBSCRIBE of one pattern. */
static void on_subscription(struct hf_server *server, bool cancel, struct hf_scanner *body)
{
    struct hf_buffer answer = {0};
    struct hf_server_reply reply = {0};

    hf_buffer_put_bytes(&answer, hf_scan_bytes(body, 2));
    if (speaks_v5(server)) {
        hf_scan_bytes(body, hf_scan_varint(body));
        hf_buffer_put_varint(&answer, 0);
    }
    const struct hf_bytes pattern = scan_string(body);
    if (server->script.subscribe != NULL)
        reply = server->script.subscribe(server->script.context, pattern);
    if (!cancel || speaks_v5(server))
        hf_buffer_put_uint(&answer, reply.code != 0 ? reply.code : hf_scan_uint(body, 1) & 3U, 1);
    if (reply.action == HF_SERVER_ACKNOWLEDGE)
        send_packet(server, cancel ? CMD_UNSUBACK : CMD_SUBACK, answer.data, answer.size);
    else if (reply.action != HF_SERVER_WITHHOLD)
        hang_up(server);
    hf_buffer_free(&answer);
}

static void on_packet(struct hf_server *server, unsigned header, struct hf_scanner body)
{
    switch (header & 0xF0U) {
    case CMD_CONNECT:
        on_connect(server, &body);
        break;
    case CMD_PUBLISH:
        on_publish(server, header, &body);
        break;
    case CMD_PUBREL:
        send_ack(server, CMD_PUBCOMP, (uint16_t)hf_scan_uint(&body, 2), 0);
        break;
    case CMD_SUBSCRIBE:
    case CMD_UNSUBSCRIBE:
        on_subscription(server, (header & 0xF0U) == CMD_UNSUBSCRIBE, &body);
        break;
    case CMD_PINGREQ:
        server->tally.pings++;
        send_packet(server, CMD_PINGRESP, NULL, 0);
        break;
    default:
        hang_up(server);
    }
}

static void receive(struct hf_server *server)
{
    uint8_t *room = hf_buffer_reserve(&server->input, READ_SIZE);
    const ssize_t got = room != NULL ? recv(server->client, room, READ_SIZE, 0) : -1;

    if (got <= 0) {
        drop_client(server);
        return;
    }
    server->input.size += (size_t)got;

    struct hf_bytes rest = hf_buffer_bytes(&server->input);
    while (!server->hung_up) {
        struct hf_scanner scanner = {.rest = rest};
        const unsigned header = (unsigned)hf_scan_uint(&scanner, 1);
        const struct hf_bytes body = hf_scan_bytes(&scanner, hf_scan_varint(&scanner));

        if (scanner.failed)
            break;
        on_packet(server, header, (struct hf_scanner){.rest = body});
        rest = scanner.rest;
    }
    send_unordered(server);
    hf_buffer_consume(&server->input, server->input.size - rest.size);
}

static void *run(void *argument)
{
    struct hf_server *server = argument;

    hf_worker_lock(&server->worker);
    while (!server->worker.stopping) {
        struct pollfd fds[] = {{0},
                               {.fd = server->listener, .events = POLLIN},
                               {.fd = server->client, .events = POLLIN}};

        hf_worker_poll(&server->worker, fds, HF_COUNT(fds), -1);
        if (fds[2].revents != 0) {
            receive(server);
        } else if (fds[1].revents != 0) {
            drop_client(server);
            server->client = hf_port_accept(server->listener);
            server->hung_up = false;
        }
    }
    hf_worker_unlock(&server->worker);
    return NULL;
}

struct hf_server *hf_server_new(struct hf_server_script script)
{
    struct hf_server *server = hf_must_alloc(sizeof *server);

    server->script = script;
    server->port = hf_port_reserve();
    server->listener = hf_port_listen(server->port);
    server->client = -1;
    hf_worker_start(&server->worker, "server", run, server);
    return server;
}

void hf_server_free(struct hf_server *server)
{
    hf_worker_stop(&server->worker);
    drop_client(server);
    close(server->listener);
    hf_buffer_free(&server->input);
    hf_buffer_free(&server->withheld);
    hf_buffer_free(&server->unordered);
    hf_arrivals_free(&server->seen);
    hf_arrivals_free(&server->accepted);
    free(server);
}

uint16_t hf_server_port(const struct hf_server *server)
{
    return server->port;
}

void hf_server_set(struct hf_server *server, struct hf_server_script script)
{
    hf_worker_lock(&server->worker);
    server->script = script;
    hf_worker_unlock(&server->worker);
}

void hf_server_release(struct hf_server *server)
{
    hf_worker_lock(&server->worker);
    for (struct hf_scanner list = {.rest = hf_buffer_bytes(&server->withheld)};
         list.rest.size > 0;) {
        const uint8_t qos = (uint8_t)hf_scan_uint(&list, 1);
        const uint16_t id = (uint16_t)hf_scan_uint(&list, 2);

        acknowledge(server, qos, id, 0, hf_scan_bytes(&list, hf_scan_uint(&list, 4)));
    }
    send_unordered(server);
    hf_buffer_clear(&server->withheld);
    server->tally.withheld = 0;
    hf_worker_unlock(&server->worker);
}

void hf_server_hang_up(struct hf_server *server)
{
    hf_worker_lock(&server->worker);
    if (server->client >= 0)
        hang_up(server);
    hf_worker_unlock(&server->worker);
}

struct hf_server_tally hf_server_tally(struct hf_server *server)
{
    hf_worker_lock(&server->worker);
    struct hf_server_tally tally = server->tally;
    tally.seen = server->seen.tally;
    tally.accepted = server->accepted.tally;
    hf_worker_unlock(&server->worker);
    return tally;
}

uint32_t hf_server_tries(struct hf_server *server, uint64_t number)
{
    hf_worker_lock(&server->worker);
    const uint32_t tries = hf_arrivals_times(&server->seen, number);
    hf_worker_unlock(&server->worker);
    return tries;
}
