/* The table of directives, which drives parsing, the suggestions and `holdfast check`. A new
 * directive is a field in holdfast/config.h, a row in directives.c and a row in
 * docs/configuration.md; one of Mosquitto's also has a row in docs/bridge.md. */
#ifndef HOLDFAST_CONFIG_DIRECTIVES_H
#define HOLDFAST_CONFIG_DIRECTIVES_H

#include "arena.h"
#include "holdfast/buffer.h"
#include "lines.h"

#define HF_MAX_DIRECTIVES 128

/* One use of a directive. */
struct hf_setting {
    struct hf_arena *arena;
    const char *file;       /* Where relative paths start from; NULL for the working directory. */
    const char *rest;       /* The value: printable, not empty, and with variables put in. */
    void *field;            /* Where it goes. */
    struct hf_error remark; /* For the log, if the value is taken with a caveat. Never quotes it. */
};

enum hf_directive_flag {
    HF_IN_BLOCK = 1 << 0,  /* Its field is in the open connection, not in struct hf_config. */
    HF_MOSQUITTO = 1 << 1, /* Mosquitto's bridge has it too. */
    HF_REPEATS = 1 << 2,
    HF_SECRET = 1 << 3,
    HF_OPENS_BLOCK = 1 << 4,
    HF_INCLUDES = 1 << 5,
    HF_LAST_WINS = 1 << 6,   /* It may be given again, since Mosquitto allows that. */
    HF_ALSO_GLOBAL = 1 << 7, /* Outside a block it sets the field at global_offset. */
    HF_UNUSED = 1 << 8,      /* It has no field, and no meaning here. */
    HF_PRIVATE = 1 << 9,     /* Never quoted, though its name is no sign of a password. */
    HF_IN_RULE = 1 << 10,    /* Its field is the open rule's block. */
    HF_FREE_TEXT = 1 << 11,  /* The lines that continue it may start with any word. */
};

/* What else must hold for a directive to have an effect. */
enum hf_need {
    HF_NEEDS_NOTHING,
    HF_NEEDS_TLS,
    HF_NEEDS_CERTIFICATES,
    HF_NEEDS_V5,
    HF_NEEDS_LAZY,
    HF_NEEDS_PRIMARY_HOST,
    HF_NEEDS_PACK,
    HF_NEEDS_SPARKPLUG,
};

struct hf_directive {
    const char *name;
    /* Moves setting->rest past what it understands. An error gives the cause alone. */
    enum hf_status (*parse)(struct hf_setting *setting, struct hf_error *err);
    size_t offset; /* Of the field. */
    unsigned flags;
    enum hf_path_use use; /* For a path: what the broker does with it. */
    const char *fallback; /* The default, as a user would write it; NULL if there is no such. */
    const char *alias;
    enum hf_need need;
    /* A bit for each enum hf_format of the blocks that may hold it; 0 for those with an address. */
    unsigned formats;
    size_t global_offset;
};

extern const struct hf_directive hf_directives[];
extern const size_t hf_directive_count;

/* How one scope used a row of the table. */
struct hf_use {
    struct hf_place place; /* Of the last use; the line is 0 if there was none. */
    uint64_t digest;       /* Of the values in force. */
};

struct hf_uses {
    struct hf_use rows[HF_MAX_DIRECTIVES];
};

/* By name or alias; NULL if there is none. */
const struct hf_directive *hf_directive_find(struct hf_bytes name);

/* Why it cannot stand in a connection block of this format; NULL if it can. */
const char *hf_directive_misfit(const struct hf_directive *directive, enum hf_format format);

#endif
