/* A Check case whose tests each get a new simulated world. */
#ifndef HOLDFAST_TEST_SIM_CASE_H
#define HOLDFAST_TEST_SIM_CASE_H

#include "support/sim.h"
#include "support/suite.h"

extern struct hf_sim *sim;

/* adjust, unless NULL, changes the world's settings before each test. */
TCase *hf_sim_case(Suite *suite, const char *name, SFun adjust);

#endif
