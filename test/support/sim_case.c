#include "support/sim_case.h"

struct hf_sim *sim;

static void begin(void)
{
    sim = hf_sim_new(1);
}

static void end(void)
{
    hf_sim_free(sim);
}

TCase *hf_sim_case(Suite *suite, const char *name, SFun adjust)
{
    TCase *tcase = hf_test_case(suite, name);

    tcase_add_checked_fixture(tcase, begin, end);
    if (adjust != NULL)
        tcase_add_checked_fixture(tcase, adjust, NULL);
    return tcase;
}
