/* A command line, taken apart. */
#ifndef HOLDFAST_CLI_ARGUMENTS_H
#define HOLDFAST_CLI_ARGUMENTS_H

#define HF_EXIT_USAGE 2

enum hf_flag {
    HF_FLAG_DIR,
    HF_FLAG_HELP,
    HF_FLAG_VERSION,
    HF_FLAG_JSON,
    HF_FLAG_LISTEN,
    HF_FLAG_PARKED,
    HF_FLAG_CSV,
    HF_FLAG_TOPIC,
    HF_FLAG_SINCE,
    HF_FLAG_UNTIL,
    HF_FLAG_FROM_LINE,
    HF_FLAG_YES,
    HF_FLAG_LATEST,
    HF_FLAG_CLIENTID,
    HF_FLAG_USERNAME,
    HF_FLAG_COUNT
};

struct hf_arguments {
    const char *dir;
    const char *operands[2];          /* NULL if not given. */
    const char *flags[HF_FLAG_COUNT]; /* The same; "" for one that takes no value. */
};

#endif
