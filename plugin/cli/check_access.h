/* Whether the broker can use the files that its configuration names. */
#ifndef HOLDFAST_CLI_CHECK_ACCESS_H
#define HOLDFAST_CLI_CHECK_ACCESS_H

#include "holdfast/config.h"

/* Reports each finding about the survey of that file, and returns whether none was fatal. */
bool hf_check_access(const char *file, const struct hf_survey *survey,
                     void (*report)(bool fatal, struct hf_error *finding));

#endif
