/* The running shim. This thread reads the modem, serves --share and decodes into the outbox; the
 * sender's thread empties it. */
#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "commands.h"
#include "sender.h"
#include "share.h"
#include "template.h"
#include "trouble.h"

#define READ_SIZE 4096
/* On the way out: how long to read on, and how long the broker may go without taking anything. */
#define LAST_READ_MS 500
#define FLUSH_PATIENCE_MS 5000
#define FLUSH_STEP_MS 10

enum {
    SIGNALS,
    DEVICE,
    SHARE,
    WATCHES = SHARE + HF_NCD_SHARE_WATCHES
};

struct shim {
    const struct hf_ncd_settings *settings;
    int signals;
    struct hf_ncd_device device;
    struct hf_ncd_share share;
    struct hf_ncd_decoder *decoder;
    struct hf_ncd_outbox outbox;
    struct hf_ncd_sender *sender;
    struct hf_buffer topic;

    int64_t heard_ms; /* The latest good frame, or the opening of the device. */
    bool silent;
    struct hf_log_ration faults, overflows;
};

static void on_message(void *context, const struct hf_ncd_message *message)
{
    struct shim *shim = context;
    const char *const templates[HF_NCD_KINDS] = {[HF_NCD_READING] = shim->settings->topic,
                                                 [HF_NCD_MODE] = "sensor_mode/${addr}",
                                                 [HF_NCD_FOREIGN] = "unknown_data/${addr}"};

    hf_ncd_expand_topic(&shim->topic, templates[message->kind], message);
    const char *topic = shim->topic.failed ? NULL : (const char *)shim->topic.data;
    if (!hf_ncd_outbox_put(&shim->outbox, topic, message))
        hf_ncd_warn_rationed(
            &shim->overflows,
            "the queue is full at %" PRIu64 " bytes and overflows: the oldest messages are "
            "dropped, %" PRIu64 " so far",
            shim->settings->queue_size, hf_ncd_outbox_tally(&shim->outbox).dropped);
}

static void on_fault(void *context, const char *cause, uint64_t position)
{
    struct shim *shim = context;

    (void)position;
    hf_ncd_warn_rationed(&shim->faults, "discarded input: %s", cause);
}

static void ask_rssi(void *context, struct hf_bytes frame)
{
    hf_ncd_device_write(&((struct shim *)context)->device, frame);
}

/* Returns when to call again. */
static int64_t watch_for_silence(struct shim *shim, int64_t now_ms)
{
    const int64_t limit_ms = shim->settings->silence_ms;

    if (!shim->device.open || shim->silent || limit_ms == 0)
        return HF_NEVER;
    if (now_ms - shim->heard_ms < limit_ms)
        return shim->heard_ms + limit_ms;
    shim->silent = true;
    hf_ncd_warn("the modem on %s has been silent for %g s: check the sensors, their network id and "
                "the baud rate",
                shim->settings->device, (double)limit_ms / 1000);
    return HF_NEVER;
}

static void update_sender(struct shim *shim)
{
    const char *modem = !shim->device.open ? "missing" : shim->silent ? "silent" : "open";

    hf_ncd_sender_update(shim->sender,
                         (struct hf_ncd_report){modem, hf_ncd_counters(shim->decoder)});
}

/* Returns whether any bytes came. */
static bool serve_device(struct shim *shim, short events)
{
    const struct hf_moment now = hf_moment_now();
    const uint64_t frames = hf_ncd_counters(shim->decoder).frames;
    const bool was_open = shim->device.open;
    uint8_t data[READ_SIZE];
    const struct hf_bytes bytes = {
        data, hf_ncd_device_serve(&shim->device, events, data, sizeof data, now.boot_ms)};

    if (bytes.size > 0) {
        hf_ncd_share_send(&shim->share, bytes);
        hf_ncd_feed(shim->decoder, bytes, now);
    }
    if (was_open && !shim->device.open)
        hf_ncd_cut(shim->decoder, now);
    if (hf_ncd_counters(shim->decoder).frames != frames) {
        if (shim->silent)
            hf_ncd_note("the modem on %s is heard again", shim->settings->device);
        shim->heard_ms = now.boot_ms;
        shim->silent = false;
    }
    return bytes.size > 0;
}

static bool signalled(const struct shim *shim)
{
    struct signalfd_siginfo signal;

    return read(shim->signals, &signal, sizeof signal) == sizeof signal;
}

static void serve(struct shim *shim)
{
    struct pollfd watches[WATCHES] = {[SIGNALS] = {.fd = shim->signals, .events = POLLIN}};

    while (watches[SIGNALS].revents == 0 || !signalled(shim)) {
        const int64_t decoder_ms = hf_ncd_tick(shim->decoder, hf_moment_now());
        const bool was_open = shim->device.open;
        const int64_t device_ms =
            hf_ncd_device_prepare(&shim->device, &watches[DEVICE], hf_clock_ms());
        const int64_t now_ms = hf_clock_ms();
        if (!was_open) {
            shim->heard_ms = now_ms;
            shim->silent = false;
        }
        const int64_t silence_ms = watch_for_silence(shim, now_ms);
        update_sender(shim);

        hf_ncd_share_prepare(&shim->share, &shim->device, &watches[SHARE]);
        poll(watches, WATCHES,
             hf_poll_timeout(HF_MIN(HF_MIN(decoder_ms, device_ms), silence_ms), now_ms));
        hf_ncd_share_serve(&shim->share, &shim->device, &watches[SHARE]);
        serve_device(shim, watches[DEVICE].revents);
    }
}

/* Delivers all that has arrived, for as long as the broker keeps taking it and no second signal
 * comes. */
static void flush(struct shim *shim)
{
    struct pollfd signals = {.fd = shim->signals, .events = POLLIN};
    int64_t deadline_ms = hf_clock_ms() + LAST_READ_MS;
    uint64_t least = UINT64_MAX;

    while (shim->device.open && hf_clock_ms() < deadline_ms && serve_device(shim, POLLIN))
        continue;
    hf_ncd_end(shim->decoder, hf_moment_now());
    update_sender(shim);

    for (uint64_t queued; (queued = hf_ncd_outbox_tally(&shim->outbox).queued) > 0;) {
        if (queued < least)
            deadline_ms = hf_clock_ms() + FLUSH_PATIENCE_MS;
        least = queued;
        if (hf_clock_ms() >= deadline_ms || poll(&signals, 1, FLUSH_STEP_MS) > 0)
            break;
    }
}

static int sum_up(struct shim *shim)
{
    const struct hf_ncd_outbox_tally tally = hf_ncd_outbox_tally(&shim->outbox);
    const struct hf_ncd_counters counters = hf_ncd_counters(shim->decoder);

    hf_ncd_note("stopped: %" PRIu64 " messages published, %" PRIu64 " dropped; %" PRIu64
                " bad frames, %" PRIu64 " bad payloads, %" PRIu64 " broken streams",
                tally.published, tally.dropped, counters.bad_frames, counters.bad_payloads,
                counters.broken_streams);
    if (tally.queued == 0)
        return EXIT_SUCCESS;
    hf_ncd_warn("%" PRIu64 " queued messages are lost: the broker did not take them", tally.queued);
    return EXIT_FAILURE;
}

static enum hf_status start(struct shim *shim, struct hf_error *err)
{
    const struct hf_ncd_settings *settings = shim->settings;
    const enum hf_status status = hf_ncd_share_init(&shim->share, &settings->share, err);
    sigset_t stops;

    if (status != HF_OK)
        return status;
    signal(SIGPIPE, SIG_IGN);
    signal(SIGHUP, SIG_IGN); /* There is nothing to reload, and the queue must survive. */
    sigemptyset(&stops);
    sigaddset(&stops, SIGTERM);
    sigaddset(&stops, SIGINT);
    pthread_sigmask(SIG_BLOCK, &stops, NULL);
    shim->signals = signalfd(-1, &stops, SFD_NONBLOCK | SFD_CLOEXEC);
    if (shim->signals < 0)
        return hf_fail(err, HF_EIO, "cannot watch for signals: %s", strerror(errno));

    shim->decoder =
        hf_ncd_new(&(struct hf_ncd_options){.mode = settings->mode,
                                            .original = settings->original,
                                            .on_message = on_message,
                                            .on_fault = on_fault,
                                            .ask_rssi = settings->rssi ? ask_rssi : NULL,
                                            .context = shim});
    if (shim->decoder == NULL)
        return hf_fail_memory(err);
    return hf_ncd_sender_start(settings, &shim->outbox, &shim->sender, err);
}

int hf_ncd_run(const struct hf_ncd_settings *settings)
{
    struct shim shim = {.settings = settings, .signals = -1};
    struct hf_error err;
    int code = EXIT_FAILURE;

    hf_ncd_device_init(&shim.device, settings);
    hf_ncd_outbox_init(&shim.outbox, settings->queue_size);
    const enum hf_status status = start(&shim, &err);
    if (status == HF_OK) {
        serve(&shim);
        flush(&shim);
        const bool stopped = hf_ncd_sender_stop(shim.sender);
        code = sum_up(&shim);
        if (!stopped)
            _exit(code);
    } else {
        hf_log(&hf_log_stderr, HF_LOG_ERROR, "holdfast-ncd: %s", err.text);
        if (status == HF_EINVAL)
            code = HF_NCD_EXIT_USAGE;
    }

    hf_ncd_free(shim.decoder);
    hf_buffer_free(&shim.topic);
    hf_ncd_outbox_fini(&shim.outbox);
    hf_ncd_share_fini(&shim.share);
    hf_ncd_device_fini(&shim.device);
    if (shim.signals >= 0)
        close(shim.signals);
    return code;
}
