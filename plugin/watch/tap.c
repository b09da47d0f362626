#include "tap.h"

#include <errno.h>
#include <inttypes.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "cover.h"
#include "holdfast/mqtt_packets.h"
#include "holdfast/random.h"

#define KEEPALIVE_S 600
#define READ_SIZE ((size_t)32 * 1024)
/* The broker answers only between steps, so time alone would count its stalls against it. */
#define PATIENCE_MS 5000
#define PATIENCE_STEPS 20
#define WHISPER_AGAIN_MS 1000
#define MOST_EXACT_WAITS 10

#define fail(tap, ...) ((tap)->state = hf_fail(&(tap)->cause, HF_TAP_FAILED, __VA_ARGS__))

static void set_tcp(int fd, int name, int value)
{
    setsockopt(fd, IPPROTO_TCP, name, &value, sizeof value);
}

void hf_tap_init(struct hf_tap *tap, bool live,
                 void (*receive)(void *context, const struct hf_message *message), void *context)
{
    *tap = (struct hf_tap){.live = live, .receive = receive, .context = context, .fd = -1};
    pthread_mutex_init(&tap->lock, NULL);
}

void hf_tap_fini(struct hf_tap *tap)
{
    hf_tap_close(tap);
    pthread_mutex_destroy(&tap->lock);
}

/* With the lock held. A socket that has failed says so at the next read. */
static void send_output(struct hf_tap *tap)
{
    const ssize_t put =
        tap->out.size > 0 ? send(tap->fd, tap->out.data, tap->out.size, MSG_NOSIGNAL) : 0;

    if (put > 0)
        hf_buffer_consume(&tap->out, (size_t)put);
}

void hf_tap_close(struct hf_tap *tap)
{
    struct hf_buffer *buffers[] = {&tap->cover, &tap->asked,      &tap->in,
                                   &tap->out,   &tap->properties, &tap->topic};

    pthread_mutex_lock(&tap->lock);
    if (tap->state == HF_TAP_OPEN) {
        hf_mqtt_put_empty(&tap->out, HF_MQTT_DISCONNECT);
        send_output(tap);
    }
    if (tap->fd >= 0)
        close(tap->fd);
    for (size_t i = 0; i < HF_COUNT(buffers); i++)
        hf_buffer_free(buffers[i]);
    tap->fd = -1;
    tap->wakeable = tap->corked = false;
    pthread_mutex_unlock(&tap->lock);
    tap->state = HF_TAP_CLOSED;
    tap->refusal.text[0] = '\0';
    tap->whispered = tap->heard = 0;
}

void hf_tap_open(struct hf_tap *tap, const struct hf_door *door, int64_t now_ms)
{
    hf_tap_close(tap);
    tap->door = *door;
    tap->far.fd = -1;
    tap->opened_ms = tap->pinged_ms = now_ms;
    tap->steps = 0;
    tap->state = HF_TAP_DIALING;
    snprintf(tap->clientid, sizeof tap->clientid, "holdfast-%s-%016" PRIx64,
             tap->live ? "watch" : "retained", hf_random_seed());
    snprintf(tap->whisper_topic, sizeof tap->whisper_topic, "%s%s", door->listener.mount_point,
             tap->clientid);
    tap->fd = socket(door->address.ss_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (tap->fd >= 0 &&
        (connect(tap->fd, (const struct sockaddr *)&door->address, door->address_size) == 0 ||
         errno == EINPROGRESS))
        set_tcp(tap->fd, TCP_NODELAY, 1);
    else
        fail(tap, "cannot connect: %s", strerror(errno));
}

static void ping(struct hf_tap *tap, bool even_if_corked)
{
    pthread_mutex_lock(&tap->lock);
    if (tap->wakeable && tap->out.size == 0 && (even_if_corked || !tap->corked)) {
        hf_mqtt_put_empty(&tap->out, HF_MQTT_PINGREQ);
        send_output(tap);
    }
    pthread_mutex_unlock(&tap->lock);
}

/* A corked tap's broker is busy anyway. And were it to shut down with a ping unread, the kernel
 * would throw away what is corked, which is where the last wills are. */
void hf_tap_wake(struct hf_tap *tap)
{
    ping(tap, false);
}

void hf_tap_cork(struct hf_tap *tap, bool corked)
{
    if (corked == tap->corked || !hf_far_end_is_open(&tap->far))
        return;
    set_tcp(tap->far.fd, TCP_CORK, corked);
    pthread_mutex_lock(&tap->lock);
    tap->corked = corked;
    pthread_mutex_unlock(&tap->lock);
}

void hf_tap_whisper(struct hf_tap *tap, const struct hf_watch_broker *broker, int64_t now_ms)
{
    char number[24];

    if (tap->heard < tap->whispered && now_ms - tap->whispered_ms < WHISPER_AGAIN_MS)
        return;
    tap->whispered_ms = now_ms;
    snprintf(number, sizeof number, "%" PRId64, ++tap->whispered);
    broker->whisper(tap->clientid, tap->whisper_topic, number);
    hf_tap_wake(tap);
}

static void ask(struct hf_tap *tap, const char *pattern, bool cancel)
{
    const struct hf_mqtt_subscription subscription = {
        .pattern = pattern,
        .retain_as_published = tap->live,
        .retained = tap->live ? HF_MQTT_RETAINED_NEVER : HF_MQTT_RETAINED_ALWAYS,
        .cancel = cancel,
    };

    tap->last_id = (uint16_t)(tap->last_id % UINT16_MAX + 1);
    hf_mqtt_put_subscription(&tap->out, &(struct hf_mqtt_limits){.protocol = HF_PROTOCOL_V5},
                             tap->last_id, &subscription);
    if (!cancel)
        hf_buffer_put(&tap->asked, pattern, strlen(pattern) + 1);
}

/* As a client behind the mount point would say it, or else all that such a client can see. */
static const char *unmounted(const struct hf_tap *tap, const char *pattern)
{
    const char *mount_point = tap->door.listener.mount_point;
    const size_t size = strlen(mount_point);

    return strncmp(pattern, mount_point, size) == 0 && pattern[size] != '\0' ? pattern + size : "#";
}

void hf_tap_subscribe(struct hf_tap *tap, const struct hf_buffer *patterns)
{
    struct hf_buffer cover = {.failed = patterns->failed};

    for (const char *pattern = NULL; (pattern = hf_cover_next(patterns, pattern)) != NULL;)
        hf_cover_add(&cover, unmounted(tap, pattern));
    pthread_mutex_lock(&tap->lock);
    /* The old go first, as they may overlap the new. */
    for (const char *pattern = NULL; (pattern = hf_cover_next(&tap->cover, pattern)) != NULL;) {
        if (!hf_cover_has(&cover, pattern))
            ask(tap, pattern, true);
    }
    for (const char *pattern = NULL; (pattern = hf_cover_next(&cover, pattern)) != NULL;) {
        if (!hf_cover_has(&tap->cover, pattern))
            ask(tap, pattern, false);
    }
    send_output(tap);
    pthread_mutex_unlock(&tap->lock);
    hf_buffer_free(&tap->cover);
    tap->cover = cover;
}

static void hear(struct hf_tap *tap, struct hf_bytes payload)
{
    char number[24];

    snprintf(number, sizeof number, "%.*s", HF_BYTES_ARG(payload));
    tap->heard = strtoll(number, NULL, 10);
    tap->state = HF_TAP_OPEN;
}

static void on_publish(struct hf_tap *tap, struct hf_message *message)
{
    const bool whole = hf_bytes_equal(message->topic, hf_bytes_of(tap->whisper_topic));

    if (whole || hf_bytes_equal(message->topic, hf_bytes_of(tap->clientid))) {
        tap->unmounts = !whole;
        hear(tap, message->payload);
        return;
    }
    if (tap->state != HF_TAP_OPEN) {
        fail(tap, "it has a mount_point, and mosquitto.conf does not say which");
        return;
    }
    if (tap->unmounts) {
        hf_buffer_clear(&tap->topic);
        hf_buffer_printf(&tap->topic, "%s%.*s", tap->door.listener.mount_point,
                         HF_BYTES_ARG(message->topic));
        message->topic = hf_buffer_bytes(&tap->topic);
    }
    if (!tap->topic.failed && !tap->properties.failed)
        tap->receive(tap->context, message);
}

static void on_reply(struct hf_tap *tap, unsigned type, const struct hf_mqtt_reply *reply)
{
    const char *pattern = hf_cover_next(&tap->asked, NULL);

    if (type == HF_MQTT_SUBACK && pattern != NULL) {
        if (reply->code >= HF_MQTT_FIRST_ERROR) {
            hf_error_set(&tap->cause, "the broker refused its subscription to %s", pattern);
            hf_mqtt_explain(&tap->refusal, tap->cause.text, reply);
        }
        hf_buffer_consume(&tap->asked, strlen(pattern) + 1);
    } else if (type == HF_MQTT_CONNACK && reply->code == 0) {
        const int64_t keepalive_s = reply->limits.keepalive_s;
        tap->keepalive_ms = 1000 * (keepalive_s > 0 ? keepalive_s : KEEPALIVE_S);
        tap->state = HF_TAP_PROVING;
    } else if (type == HF_MQTT_CONNACK) {
        hf_mqtt_explain(&tap->cause, "the broker refused the login", reply);
        fail(tap, "%s; check local_username and local_password", tap->cause.text);
    } else if (type == HF_MQTT_DISCONNECT) {
        hf_mqtt_explain(&tap->cause, "the broker ended the connection", reply);
        tap->state = HF_TAP_FAILED;
    }
}

/* Returns how many bytes it used, or 0 if it needs more. */
static size_t take_packet(struct hf_tap *tap, struct hf_bytes bytes)
{
    struct hf_mqtt_header header = {0};
    struct hf_mqtt_publish publish;
    struct hf_mqtt_reply reply;
    const bool readable = hf_mqtt_read_header(bytes, &header);

    if (readable && (header.size == 0 || header.size + header.body_size > bytes.size))
        return 0;

    const struct hf_bytes body = {bytes.data + header.size, header.body_size};
    if (readable && header.type == HF_MQTT_PUBLISH &&
        hf_mqtt_read_publish(HF_PROTOCOL_V5, header.flags, body, &tap->properties, &publish))
        on_publish(tap, &publish.message);
    else if (readable && header.type != HF_MQTT_PUBLISH && header.type != HF_MQTT_PINGRESP &&
             hf_mqtt_read_reply(HF_PROTOCOL_V5, header.type, body, &reply))
        on_reply(tap, header.type, &reply);
    /* Another plugin can publish what no client could; that one message is passed over. */
    else if (!readable || tap->state == HF_TAP_LOGGING_IN)
        fail(tap, "it does not answer in plain MQTT 5");
    return header.size + header.body_size;
}

static void read_all(struct hf_tap *tap)
{
    while (tap->state > HF_TAP_DIALING) {
        uint8_t *room = hf_buffer_reserve(&tap->in, READ_SIZE);
        const ssize_t got = room != NULL ? recv(tap->fd, room, READ_SIZE, 0) : -1;
        size_t used = 0;

        if (got <= 0) {
            if (room == NULL)
                fail(tap, "out of memory");
            else if (got == 0 || (errno != EAGAIN && errno != EINTR))
                fail(tap, "the broker closed the connection");
            return;
        }
        tap->in.size += (size_t)got;
        for (size_t size = 1; size > 0 && used < tap->in.size && tap->state > HF_TAP_DIALING;
             used += size)
            size = take_packet(tap, (struct hf_bytes){tap->in.data + used, tap->in.size - used});
        if (used == tap->in.size)
            hf_buffer_clear(&tap->in);
        else if (used > 0)
            hf_buffer_consume(&tap->in, used);
    }
}

static bool far_end_has_more(const struct hf_tap *tap)
{
    int behind = 0;

    set_tcp(tap->fd, TCP_QUICKACK, 1); /* Or what has been read would count too. */
    return ioctl(tap->far.fd, TIOCOUTQ, &behind) == 0 && behind > 0;
}

void hf_tap_read(struct hf_tap *tap, bool exact)
{
    const bool tended =
        tap->state > HF_TAP_DIALING && (exact || tap->corked) && hf_far_end_is_open(&tap->far);

    for (int waits = 0;; waits++) {
        if (tended && tap->corked)
            set_tcp(tap->far.fd, TCP_NODELAY, 1); /* This pushes what is corked. */
        read_all(tap);
        if (!tended || !exact || waits == MOST_EXACT_WAITS || !far_end_has_more(tap))
            return;
        poll(&(struct pollfd){.fd = tap->fd, .events = POLLIN}, 1, 1);
    }
}

static void log_in(struct hf_tap *tap, const struct hf_config *config)
{
    if (tap->far.fd >= 0)
        set_tcp(tap->far.fd, TCP_NODELAY, 1);
    hf_mqtt_put_connect(&tap->out, &(struct hf_mqtt_options){
                                       .protocol = HF_PROTOCOL_V5,
                                       .clientid = tap->clientid,
                                       .username = config->local_username,
                                       .password = config->local_password,
                                       .keepalive_s = KEEPALIVE_S,
                                       .clean_session = true,
                                   });
    tap->state = HF_TAP_LOGGING_IN;
}

void hf_tap_step(struct hf_tap *tap, const struct hf_config *config,
                 const struct hf_watch_broker *broker, int64_t now_ms)
{
    if (tap->state < HF_TAP_DIALING)
        return;
    pthread_mutex_lock(&tap->lock);
    if (tap->state == HF_TAP_DIALING && hf_far_end_find(tap->fd, &tap->far))
        log_in(tap, config);
    tap->wakeable = tap->state >= HF_TAP_PROVING;
    send_output(tap);
    if (tap->out.failed || tap->cover.failed || tap->asked.failed)
        fail(tap, "out of memory");
    pthread_mutex_unlock(&tap->lock);

    if (tap->state == HF_TAP_OPEN && now_ms - tap->pinged_ms > tap->keepalive_ms / 2) {
        tap->pinged_ms = now_ms;
        ping(tap, true);
    } else if (tap->state == HF_TAP_PROVING) {
        hf_tap_whisper(tap, broker, now_ms);
    }
    if (tap->state >= HF_TAP_DIALING && tap->state != HF_TAP_OPEN &&
        ++tap->steps > PATIENCE_STEPS && now_ms - tap->opened_ms > PATIENCE_MS)
        fail(tap, "the broker does not answer there");
}
