/* For tests of the watch: a device with a will, on a bare socket so that the test sets the timing,
 * and questions about the site's watch. */
#ifndef HOLDFAST_TEST_WATCHING_H
#define HOLDFAST_TEST_WATCHING_H

#include <mqtt_protocol.h>

#include "support/site.h"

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

void hf_retain(const struct hf_broker *broker, const char *topic, const char *text);

/* `member` of the status's "watch", or "". */
struct hf_error hf_watch_says(const char *member);
#define hf_await_watch(state) hf_await(strcmp(hf_watch_says("state").text, state) == 0)

/* Checks the count once the watch has sifted all that was published so far, which it knows by a
 * will of its own on sensor_data/fence. Those wills are not counted. */
void hf_assert_accepted(uint64_t count);

#endif
