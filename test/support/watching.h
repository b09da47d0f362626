/* For tests of the site's watch. */
#ifndef HOLDFAST_TEST_WATCHING_H
#define HOLDFAST_TEST_WATCHING_H

#include <mqtt_protocol.h>

#include "support/device.h"
#include "support/site.h"

void hf_retain(const struct hf_broker *broker, const char *topic, const char *text);

/* `member` of the status's "watch", or "". */
struct hf_error hf_watch_says(const char *member);
#define hf_await_watch(state) hf_await(strcmp(hf_watch_says("state").text, state) == 0)

/* Checks the count once the watch has sifted all that was published so far, which it knows by a
 * will of its own on sensor_data/fence. Those wills are not counted. */
void hf_assert_accepted(uint64_t count);

#endif
