/* Names that are not in the table of directives: what to say of them, and what not to repeat. */
#ifndef HOLDFAST_CONFIG_NAMES_H
#define HOLDFAST_CONFIG_NAMES_H

#include "holdfast/buffer.h"

enum hf_name_kind {
    HF_NAME_UNKNOWN,
    HF_NAME_HOLDFAST, /* Only Holdfast has it. */
    HF_NAME_BRIDGE,   /* Of Mosquitto's bridge, and so of Holdfast too. */
    HF_NAME_BROKER,   /* Any other of Mosquitto 2.0 or 2.1. */
};

enum hf_name_kind hf_name_kind(struct hf_bytes name);

/* NAME for plugin_opt_NAME or auth_opt_NAME; NULL for any other text. */
const char *hf_option_name(const char *text);

/* Whether text could hold a password, or part of one, and so must stay out of an error. */
bool hf_may_hold_secret(struct hf_bytes text);

/* Whether a lost line break has joined a password to this value, which logs may show. */
bool hf_runs_into_secret(const char *value);
#define HF_SECRET_ALONE "a password needs a line of its own"

/* Whether a line that starts with this word is meant as a directive. */
bool hf_starts_directive(struct hf_bytes word);

/* Says why a line's first word is no directive of Holdfast, and gives the nearest known name.
 * after_secret: the line before held a password, and this one may be the rest of it. */
void hf_explain_name(const char *line, bool after_secret, struct hf_error *err);

#endif
