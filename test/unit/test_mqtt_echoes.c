/* How long an echo is waited for. */
#include "support/suite.h"
#include "uplink/mqtt_echoes.h"

START_TEST(an_echo_that_never_comes_is_forgotten_while_others_do)
{
    const struct hf_message on = {.topic = hf_bytes_of("lamp"), .payload = hf_bytes_of("on")};
    struct hf_mqtt_echoes echoes = {0};

    hf_mqtt_echoes_expect(&echoes, &on, 0);
    for (int64_t now_ms = 0; now_ms <= 30000; now_ms += 1000) {
        hf_mqtt_echoes_expect(&echoes, &on, now_ms);
        ck_assert(hf_mqtt_echoes_cancel(&echoes, &on, now_ms + 1000));
    }
    ck_assert(!hf_mqtt_echoes_cancel(&echoes, &on, 31000));
    hf_mqtt_echoes_clear(&echoes);
}
END_TEST

Suite *hf_test_suite(void)
{
    Suite *suite = suite_create("mqtt_echoes");

    tcase_add_test(hf_test_case(suite, "echoes"),
                   an_echo_that_never_comes_is_forgotten_while_others_do);
    return suite;
}
