/* The uplink into the gateway's own broker, against a host that only counts. */
#include "holdfast/uplink.h"
#include "support/suite.h"

static uint64_t published;
static unsigned verdicts;

static bool publish(void *context, const struct hf_message *message, bool routed)
{
    (void)context;
    (void)message;
    return routed;
}

static uint64_t count_published(void *context)
{
    (void)context;
    return published;
}

static void on_up(void *context, const struct hf_uplink_info *info)
{
    (void)context;
    (void)info;
}

static void on_verdict(void *context, uint64_t token, enum hf_verdict verdict, const char *reason)
{
    (void)context;
    (void)token;
    (void)reason;
    verdicts += verdict == HF_VERDICT_OK;
}

START_TEST(nothing_follows_a_huge_message_until_the_broker_has_published_it)
{
    const struct hf_host host = {.publish = publish, .count_published = count_published};
    const struct hf_record huge = {.message.payload.size = 70000000, .send_qos = 1};
    static char name[] = "$local";
    const struct hf_connection_config config = {.name = name};
    const struct hf_uplink_setup setup = {
        .config = &config, .events = {.up = on_up, .verdict = on_verdict}, .host = &host};
    struct hf_uplink *uplink = NULL;
    struct hf_error err;

    ck_assert_ok(hf_uplink_new(&setup, &uplink, &err), &err);
    uplink->ops->connect(uplink, 0);
    uplink->ops->step(uplink, 0, 0);
    ck_assert(uplink->ops->can_send(uplink, &huge));
    uplink->ops->send(uplink, 1, &huge);
    uplink->ops->step(uplink, 0, 10);
    ck_assert(!uplink->ops->can_send(uplink, &huge));
    ck_assert_uint_eq(verdicts, 0);

    published = 1;
    uplink->ops->step(uplink, 0, 20);
    ck_assert(uplink->ops->can_send(uplink, &huge));
    ck_assert_uint_eq(verdicts, 1);
    uplink->ops->destroy(uplink);
}
END_TEST

Suite *hf_test_suite(void)
{
    Suite *suite = suite_create("local_uplink");

    tcase_add_test(hf_test_case(suite, "window"),
                   nothing_follows_a_huge_message_until_the_broker_has_published_it);
    return suite;
}
