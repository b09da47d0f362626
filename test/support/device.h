/* A device with a will, on a bare socket so that the test sets the timing. Needs Check. */
#ifndef HOLDFAST_TEST_DEVICE_H
#define HOLDFAST_TEST_DEVICE_H

#include <stdbool.h>
#include <stdint.h>

/* Zeroes give the defaults. */
struct hf_device {
    const char *clientid;   /* "device" */
    const char *will_topic; /* The will says "offline", and has a content type. */
    bool unretained;
    uint32_t session_s;
    uint32_t delay_s;
};

/* Each returns once the broker has answered. A device logs in as the site's publisher does. */
int hf_device_connect(uint16_t port, struct hf_device device);
void hf_device_say(int fd, const char *topic, const char *text, bool retain);
/* The two halves of a QoS 2 publish. */
void hf_device_offer(int fd, const char *topic, const char *text);
void hf_device_release(int fd);
void hf_device_die(int fd);

#endif
