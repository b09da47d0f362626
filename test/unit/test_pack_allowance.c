/* How much work packs can ask of a receiver, in simulated time. */
#include "pack/allowance.h"
#include "support/suite.h"

#define MIB (UINT64_C(1) << 20)

static struct hf_bucket own[100];
static struct hf_bucket shared;
static int64_t now_ms;

static void begin(void)
{
    for (size_t i = 0; i < HF_COUNT(own); i++)
        own[i] = (struct hf_bucket){.rate = HF_OWN_ALLOWANCE};
    shared = (struct hf_bucket){.rate = HF_SHARED_ALLOWANCE};
    now_ms = 1000000;
}

static bool is_taken(size_t sender, size_t pack_size, uint64_t needed)
{
    const struct hf_pack_claim claim = {&own[sender], &shared, pack_size, now_ms};
    struct hf_pack_work work = hf_allowance_grant(&claim);

    work.done = HF_MIN(needed, work.most);
    hf_allowance_charge(&claim, work);
    return work.done == needed;
}

/* A tiny pack of 8 MiB each millisecond, for ten seconds. Returns the MiB that were taken. */
static unsigned flood(size_t senders)
{
    unsigned taken = 0;

    for (size_t i = 0; i < 10000; i++, now_ms++)
        taken += is_taken(i % senders, 30, 8 * MIB) ? 8 : 0;
    return taken;
}

START_TEST(one_sender_gets_its_allowance_and_leaves_the_others_theirs)
{
    const unsigned taken = flood(1);

    ck_assert_uint_ge(taken, UINT64_C(14) * 16);
    ck_assert_uint_le(taken, 14 * 16 + 8);
    ck_assert(!is_taken(0, 30, 8 * MIB));
    ck_assert(is_taken(1, 30, 8 * MIB));
    now_ms += 2000;
    ck_assert(is_taken(0, 30, 8 * MIB));
}
END_TEST

START_TEST(many_ids_get_no_more_than_all_share_and_hold_up_no_readings)
{
    ck_assert_uint_le(flood(HF_COUNT(own)), 14 * 32 + 8);
    /* 2,048 readings of 300 bytes, at 7 bytes each. */
    for (int i = 0; i < 10000; i++)
        ck_assert(is_taken(0, (size_t)2048 * 7, UINT64_C(2048) * (7 + 300 + HF_PACK_MESSAGE_WORK)));
}
END_TEST

Suite *hf_test_suite(void)
{
    Suite *suite = suite_create("pack allowance");
    TCase *tcase = hf_test_case(suite, "allowance");

    tcase_add_checked_fixture(tcase, begin, NULL);
    tcase_add_test(tcase, one_sender_gets_its_allowance_and_leaves_the_others_theirs);
    tcase_add_test(tcase, many_ids_get_no_more_than_all_share_and_hold_up_no_readings);
    return suite;
}
