/* The shim between a simulated modem and a real broker, made afresh for each test. */
#ifndef HOLDFAST_TEST_NCD_STAGE_H
#define HOLDFAST_TEST_NCD_STAGE_H

#include "support/broker.h"
#include "support/modem.h"
#include "support/ncd_shim.h"
#include "support/relay.h"
#include "support/suite.h"
#include "support/wait.h"

struct hf_stage {
    struct hf_broker *broker;
    struct hf_subscriber *subscriber; /* To everything, once the broker has been started. */
    struct hf_relay *relay;           /* Between the shim and the broker. */
    struct hf_modem *modem;
    struct hf_shim shim;
};

extern struct hf_stage stage;

/* Its tests begin with neither the broker nor the shim running. */
TCase *hf_stage_case(Suite *suite, const char *name);

void hf_stage_start_broker(void);
void hf_stage_start_shim(uint16_t port, const char *const *flags);
/* One more subscriber to everything, which the caller frees. */
struct hf_subscriber *hf_stage_subscribe(void);

#define hf_expect_counted(count) \
    hf_assert_eventually(hf_shim_counted(stage.subscriber, 0) == (count))
#define hf_expect_shim_status(text) hf_assert_eventually(hf_shim_status_has(stage.subscriber, text))
#define hf_expect_shim_log(text) hf_assert_eventually(hf_shim_logged(&stage.shim, text))

#endif
