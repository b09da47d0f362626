#include "support/watching.h"

#include <unistd.h>

void hf_retain(const struct hf_broker *broker, const char *topic, const char *text)
{
    ck_assert(hf_is_success(hf_publish_once(
        (struct hf_client_options){.port = broker->port},
        (struct hf_publication){
            .topic = topic, .payload = hf_bytes_of(text), .qos = 1, .retain = true})));
}

struct hf_error hf_watch_says(const char *member)
{
    json_t *status = hf_status_json(site.gateway);
    const char *text = json_string_value(json_object_get(json_object_get(status, "watch"), member));
    struct hf_error copy;

    hf_error_set(&copy, "%s", text != NULL ? text : "");
    json_decref(status);
    return copy;
}

void hf_assert_accepted(uint64_t count)
{
    static uint64_t fences;
    const struct hf_device fence = {
        .clientid = "fence", .will_topic = "sensor_data/fence", .unretained = true};

    hf_await_watch("up");

    /* The takeover publishes the will, and the watch reads before a new client's message. */
    const int first = hf_device_connect(site.gateway->port, fence);
    const int second =
        hf_device_connect(site.gateway->port, (struct hf_device){.clientid = fence.clientid});
    hf_device_say(second, fence.will_topic, "online", false);
    close(first);
    close(second);
    fences += 2;
    hf_await(hf_site_report().accepted >= count + fences);
    ck_assert_uint_eq(hf_site_report().accepted, count + fences);
}
