/* What holds for the value of every directive. */
#ifndef HOLDFAST_CONFIG_SETTING_H
#define HOLDFAST_CONFIG_SETTING_H

#include "directives.h"

/* Runs the row's parser, judges the text that it leaves, and updates use->digest. An error gives
 * the cause alone. */
enum hf_status hf_setting_parse(const struct hf_directive *row, struct hf_setting *setting,
                                struct hf_use *use, struct hf_error *err);

#endif
