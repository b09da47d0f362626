/* What a receiver remembers of one sender's messages. */
#include "pack/seen.h"
#include "support/suite.h"

/* Returns the stored size. */
static size_t store_and_load(struct hf_seen *seen)
{
    struct hf_buffer body = {0};

    hf_seen_write(seen, &body);
    hf_seen_free(seen);
    hf_seen_read(seen, hf_buffer_bytes(&body));

    const size_t size = body.size;
    hf_buffer_free(&body);
    return size;
}

START_TEST(what_was_seen_is_kept_as_ranges)
{
    struct hf_seen seen = {0};
    uint64_t fresh = 0;

    for (uint64_t i = 0; i < 5000; i++)
        fresh += (uint64_t)hf_seen_add(&seen, 7, 900000 + i) + hf_seen_add(&seen, 7, i);
    ck_assert_uint_eq(fresh, 10000);
    ck_assert_uint_lt(store_and_load(&seen), 20);
    ck_assert(!hf_seen_add(&seen, 7, 4999) && !hf_seen_add(&seen, 7, 900000));
    ck_assert(hf_seen_add(&seen, 7, 5000) && hf_seen_add(&seen, 8, 1));
    ck_assert(hf_seen_add(&seen, 0, 1) && hf_seen_add(&seen, 0, 1));
    hf_seen_free(&seen);
}
END_TEST

START_TEST(too_much_to_remember_errs_towards_twice)
{
    struct hf_seen seen = {0};
    uint64_t fresh = 0;

    for (uint64_t i = 0; i < 100000; i += 2)
        hf_seen_add(&seen, 1 + i / 2000, i);
    ck_assert_uint_lt(store_and_load(&seen), 2048);
    ck_assert(!hf_seen_add(&seen, 50, 99998));
    for (uint64_t i = 1; i < 100000; i += 2)
        fresh += hf_seen_add(&seen, 1 + i / 2000, i);
    ck_assert_uint_eq(fresh, 50000);
    hf_seen_free(&seen);
}
END_TEST

Suite *hf_test_suite(void)
{
    Suite *suite = suite_create("pack seen");
    TCase *tcase = hf_test_case(suite, "seen");

    tcase_add_test(tcase, what_was_seen_is_kept_as_ranges);
    tcase_add_test(tcase, too_much_to_remember_errs_towards_twice);
    return suite;
}
