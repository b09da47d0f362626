/* The line to the modem, serial or TCP, opened again and again for as long as it is missing. Only
 * looking up a host name blocks. For one thread. */
#ifndef HOLDFAST_NCD_DEVICE_H
#define HOLDFAST_NCD_DEVICE_H

#include <netdb.h>
#include <poll.h>

#include "settings.h"
#include "trouble.h"

/* The most that waits to be written to the modem. */
#define HF_NCD_DEVICE_BACKLOG ((size_t)16 << 10)

struct hf_ncd_device {
    const struct hf_ncd_settings *settings;
    int fd;
    bool open;      /* With an fd and without this, it is connecting. */
    int64_t due_ms; /* Of the next attempt. */
    struct addrinfo *addresses, *next_address;
    struct hf_buffer outgoing;
    struct hf_ncd_trouble trouble;
    bool announced; /* The log has been told that it opened. */
};

void hf_ncd_device_init(struct hf_ncd_device *device, const struct hf_ncd_settings *settings);
void hf_ncd_device_fini(struct hf_ncd_device *device);

/* Tries to open it if that is due, says what to poll for, and returns when to call again. */
int64_t hf_ncd_device_prepare(struct hf_ncd_device *device, struct pollfd *watch, int64_t now_ms);

/* Acts on what poll() found, and returns how many bytes it has read. */
size_t hf_ncd_device_serve(struct hf_ncd_device *device, short events, uint8_t *bytes, size_t size,
                           int64_t now_ms);

/* Sends all of the bytes in due course, or none if it is not open or has no room. */
void hf_ncd_device_write(struct hf_ncd_device *device, struct hf_bytes bytes);

#endif
