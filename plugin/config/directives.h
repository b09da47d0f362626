/* The table of directives, which drives parsing, the suggestions and `holdfast check`. A new
 * directive is a field in holdfast/config.h, a row in directives.c and a row in
 * docs/configuration.md. */
#ifndef HOLDFAST_CONFIG_DIRECTIVES_H
#define HOLDFAST_CONFIG_DIRECTIVES_H

#include "arena.h"
#include "holdfast/buffer.h"
#include "lines.h"

#define HF_MAX_DIRECTIVES 128

/* One use of a directive. */
struct hf_setting {
    struct hf_arena *arena;
    const char *file; /* Where relative paths start from; NULL for the working directory. */
    const char *rest; /* The value: printable, not empty, and with variables put in. */
    void *field;      /* Where it goes. */
};

enum hf_directive_flag {
    HF_IN_BLOCK = 1 << 0,  /* Its field is in the open connection, not in struct hf_config. */
    HF_MOSQUITTO = 1 << 1, /* Mosquitto's bridge has it too. */
    HF_REPEATS = 1 << 2,
    HF_SECRET = 1 << 3,
    HF_OPENS_BLOCK = 1 << 4,
    HF_INCLUDES = 1 << 5,
};

struct hf_directive {
    const char *name;
    /* Takes what it understands from setting->rest. An error gives the cause alone. */
    enum hf_status (*parse)(struct hf_setting *setting, struct hf_error *err);
    size_t offset; /* Of the field. */
    unsigned flags;
    enum hf_path_use use; /* For a path: what the broker does with it. */
    const char *fallback; /* The default, as a user would write it; NULL if there is no such. */
    const char *alias;
};

extern const struct hf_directive hf_directives[];
extern const size_t hf_directive_count;

/* By name or alias; NULL if there is none. */
const struct hf_directive *hf_directive_find(struct hf_bytes name);

#endif
