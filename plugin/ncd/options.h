/* The command line of holdfast-ncd. */
#ifndef HOLDFAST_NCD_OPTIONS_H
#define HOLDFAST_NCD_OPTIONS_H

#include "settings.h"

/* Changes the settings as the words say. Blanks a password in argv, where ps would show it. */
enum hf_status hf_ncd_read_options(struct hf_ncd_settings *settings, int argc, char **argv,
                                   struct hf_error *err);

#endif
