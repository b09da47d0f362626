#include "support/modem.h"

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <termios.h>
#include <unistd.h>

#include "holdfast/ncd_xbee.h"
#include "support/port.h"
#include "support/setup.h"
#include "support/worker.h"

#define ADDRESS_PREFIX 0x0013A200
#define COUNTER_TYPE 35
#define RECEIVED_KEPT ((size_t)8192)

struct hf_modem {
    struct hf_worker worker;
    struct hf_modem_options options;
    char *device;
    int listener;
    int terminal; /* The host's end, held open so that ours outlasts the host. */
    int line;
    struct hf_xbee_parser parser;
    struct hf_buffer outgoing;
    size_t sent; /* Of outgoing. */
    struct hf_buffer received;
};

static void close_fd(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

static void open_terminal(struct hf_modem *modem)
{
    char name[64];
    struct termios settings;

    modem->line = posix_openpt(O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
    if (modem->line < 0 || unlockpt(modem->line) != 0 ||
        ptsname_r(modem->line, name, sizeof name) != 0)
        hf_die("cannot make a pseudo-terminal: %s", strerror(errno));
    modem->terminal = open(name, O_RDWR | O_NOCTTY | O_CLOEXEC);
    if (modem->terminal < 0 || tcgetattr(modem->terminal, &settings) != 0)
        hf_die("cannot open %s: %s", name, strerror(errno));
    cfmakeraw(&settings);
    if (tcsetattr(modem->terminal, TCSANOW, &settings) != 0 ||
        symlink(name, modem->options.path) != 0)
        hf_die("cannot set up %s: %s", modem->options.path, strerror(errno));
}

static void open_port(struct hf_modem *modem)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_port = htons(modem->options.port)};

    if (inet_pton(AF_INET, modem->options.host, &address.sin_addr) != 1)
        hf_die("%s is not an IPv4 address", modem->options.host);
    modem->listener = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (modem->listener < 0 ||
        setsockopt(modem->listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) != 0 ||
        bind(modem->listener, (struct sockaddr *)&address, sizeof address) != 0 ||
        listen(modem->listener, 1) != 0)
        hf_die("cannot listen on %s: %s", modem->device, strerror(errno));
}

/* 08 | frame id | two letters | value, to 88 | frame id | the letters | status | value. */
static void answer(void *context, struct hf_bytes command, uint64_t position)
{
    struct hf_modem *modem = context;
    struct hf_buffer reply = {0};

    (void)position;
    if (command.size < 4 || command.data[0] != HF_XBEE_AT_COMMAND || command.data[1] == 0)
        return;
    const bool rssi = memcmp(command.data + 2, "DB", 2) == 0;
    if (rssi && modem->options.rssi == 0)
        return;
    hf_buffer_put_uint(&reply, HF_XBEE_AT_REPLY, 1);
    hf_buffer_put(&reply, command.data + 1, 3);
    hf_buffer_put_uint(&reply, 0, 1);
    if (rssi)
        hf_buffer_put_uint(&reply, modem->options.rssi, 1);
    else if (memcmp(command.data + 2, "SL", 2) == 0)
        hf_buffer_put_uint(&reply, 0x41000001, 4);
    else if (memcmp(command.data + 2, "ID", 2) == 0 && command.size == 4)
        hf_buffer_put_uint(&reply, 0x7FFF, 2);
    hf_xbee_encode(&modem->outgoing, hf_buffer_bytes(&reply), modem->options.escaped);
    hf_buffer_free(&reply);
}

static void ignore_damage(void *context, const char *cause, uint64_t position)
{
    (void)context;
    (void)cause;
    (void)position;
}

static void exchange(struct hf_modem *modem)
{
    uint8_t bytes[1024];
    const ssize_t got = read(modem->line, bytes, sizeof bytes);

    if (got > 0) {
        if (modem->received.size > 2 * RECEIVED_KEPT)
            hf_buffer_consume(&modem->received, RECEIVED_KEPT);
        hf_buffer_put(&modem->received, bytes, (size_t)got);
        hf_xbee_feed(&modem->parser, (struct hf_bytes){bytes, (size_t)got});
    } else if (modem->listener >= 0 && (got == 0 || errno != EAGAIN)) {
        close_fd(&modem->line);
        return;
    }
    if (modem->outgoing.failed)
        hf_die("out of memory");
    if (modem->sent == modem->outgoing.size)
        return;

    /* The worker blocks all signals, so a host that has gone raises no SIGPIPE. */
    const ssize_t sent =
        write(modem->line, modem->outgoing.data + modem->sent, modem->outgoing.size - modem->sent);
    modem->sent += (size_t)HF_MAX(sent, 0);
    if (modem->sent > modem->outgoing.size / 2) {
        hf_buffer_consume(&modem->outgoing, modem->sent);
        modem->sent = 0;
    }
}

static void *run(void *context)
{
    struct hf_modem *modem = context;

    hf_worker_lock(&modem->worker);
    while (!atomic_load(&modem->worker.stopping)) {
        struct pollfd fds[2] = {
            [1] = {.fd = modem->line >= 0 ? modem->line : modem->listener, .events = POLLIN}};
        if (modem->line >= 0 && modem->sent < modem->outgoing.size)
            fds[1].events |= POLLOUT;
        hf_worker_poll(&modem->worker, fds, HF_COUNT(fds), -1);
        if (modem->line < 0 && modem->listener >= 0)
            modem->line = accept4(modem->listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (modem->line >= 0)
            exchange(modem);
    }
    hf_worker_unlock(&modem->worker);
    return NULL;
}

struct hf_modem *hf_modem_new(struct hf_modem_options options)
{
    struct hf_modem *modem = hf_must_alloc(sizeof *modem);

    if (options.host == NULL)
        options.host = "127.0.0.1";
    if (options.path == NULL && options.port == 0)
        options.port = hf_port_reserve();
    modem->options = options;
    modem->device = options.path != NULL ? hf_format("%s", options.path)
                                         : hf_format("tcp://%s:%u", options.host, options.port);
    modem->listener = modem->terminal = modem->line = -1;
    modem->parser.mode = options.escaped ? HF_XBEE_ESCAPED : HF_XBEE_PLAIN;
    modem->parser.on_frame = answer;
    modem->parser.on_damage = ignore_damage;
    modem->parser.context = modem;
    hf_worker_start(&modem->worker, "modem", run, modem);
    hf_modem_plug(modem, true);
    return modem;
}

void hf_modem_free(struct hf_modem *modem)
{
    hf_modem_plug(modem, false);
    hf_worker_stop(&modem->worker);
    hf_buffer_free(&modem->outgoing);
    hf_buffer_free(&modem->received);
    free(modem->device);
    free(modem);
}

const char *hf_modem_device(const struct hf_modem *modem)
{
    return modem->device;
}

void hf_modem_plug(struct hf_modem *modem, bool plugged)
{
    hf_worker_lock(&modem->worker);
    if (modem->terminal >= 0)
        unlink(modem->options.path);
    if (modem->listener >= 0)
        shutdown(modem->listener, SHUT_RDWR); /* Closing waits for the worker's poll() to end. */
    close_fd(&modem->listener);
    close_fd(&modem->terminal);
    close_fd(&modem->line);
    if (plugged && modem->options.path != NULL)
        open_terminal(modem);
    else if (plugged)
        open_port(modem);
    hf_worker_wake(&modem->worker);
}

void hf_modem_write(struct hf_modem *modem, struct hf_bytes bytes)
{
    hf_worker_lock(&modem->worker);
    hf_buffer_put_bytes(&modem->outgoing, bytes);
    hf_worker_wake(&modem->worker);
}

void hf_modem_send(struct hf_modem *modem, uint32_t sensor, struct hf_bytes payload)
{
    hf_worker_lock(&modem->worker);
    hf_modem_frame(&modem->outgoing, sensor, payload, modem->options.escaped);
    hf_worker_wake(&modem->worker);
}

void hf_modem_send_counts(struct hf_modem *modem, uint32_t first, uint32_t count, uint32_t sensors)
{
    hf_worker_lock(&modem->worker);
    for (uint32_t number = first; number - first < count; number++)
        hf_modem_count_frame(&modem->outgoing, 1 + number % sensors, number,
                             modem->options.escaped);
    hf_worker_wake(&modem->worker);
}

size_t hf_modem_pending(struct hf_modem *modem)
{
    hf_worker_lock(&modem->worker);
    const size_t pending = modem->outgoing.size - modem->sent;
    hf_worker_unlock(&modem->worker);
    return pending;
}

bool hf_modem_has_received(struct hf_modem *modem, struct hf_bytes bytes)
{
    hf_worker_lock(&modem->worker);
    const bool found =
        modem->received.size > 0 &&
        memmem(modem->received.data, modem->received.size, bytes.data, bytes.size) != NULL;
    hf_worker_unlock(&modem->worker);
    return found;
}

void hf_modem_frame(struct hf_buffer *out, uint32_t sensor, struct hf_bytes payload, bool escaped)
{
    struct hf_buffer data = {0};

    hf_buffer_put_uint(&data, HF_XBEE_RECEIVED, 1);
    hf_buffer_put_uint(&data, ADDRESS_PREFIX, 4);
    hf_buffer_put_uint(&data, sensor, 4);
    hf_buffer_put_uint(&data, 0xFFFEC2, 3); /* No short address; a DigiMesh broadcast. */
    hf_buffer_put_bytes(&data, payload);
    hf_xbee_encode(out, hf_buffer_bytes(&data), escaped);
    hf_buffer_free(&data);
}

void hf_modem_count_frame(struct hf_buffer *out, uint32_t sensor, uint32_t number, bool escaped)
{
    uint8_t payload[] = {
        0x7F, (uint8_t)sensor, 3, 0x03, 0xF0, (uint8_t)number, 0, COUNTER_TYPE, 0, 0, 0, 0, 0};

    memcpy(payload + 9, &(uint32_t){htonl(number)}, sizeof number);
    hf_modem_frame(out, sensor, (struct hf_bytes){payload, sizeof payload}, escaped);
}

int64_t hf_modem_number(struct hf_bytes json)
{
    static const char key[] = "\"counts\":";
    const char *found = json.size > 0 ? memmem(json.data, json.size, key, strlen(key)) : NULL;

    /* The closing brace ends the number. */
    return found != NULL ? strtoll(found + strlen(key), NULL, 10) : -1;
}
