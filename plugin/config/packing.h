/* The directives of packing. */
#ifndef HOLDFAST_CONFIG_PACKING_H
#define HOLDFAST_CONFIG_PACKING_H

#include "directives.h"

enum hf_status hf_parse_unpack(struct hf_setting *setting, struct hf_error *err);

/* Checks a block whose client id has been filled in. */
enum hf_status hf_check_packing(const struct hf_connection_config *connection,
                                struct hf_error *err);

#endif
