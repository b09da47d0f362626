/* A failure that is retried until it passes: logged when it starts or changes, and when it ends. */
#ifndef HOLDFAST_NCD_TROUBLE_H
#define HOLDFAST_NCD_TROUBLE_H

#include <stdbool.h>
#include <string.h>

#include "holdfast/log.h"

#define hf_ncd_warn(...) hf_log(&hf_log_stderr, HF_LOG_WARNING, __VA_ARGS__)
#define hf_ncd_note(...) hf_log(&hf_log_stderr, HF_LOG_NOTICE, __VA_ARGS__)

/* Makes err the current trouble, and returns whether that is news. */
static inline bool hf_ncd_trouble_changes(struct hf_error *trouble, const struct hf_error *err)
{
    const bool news = strcmp(trouble->text, err->text) != 0;

    *trouble = *err;
    return news;
}

/* Returns whether there was any. */
static inline bool hf_ncd_trouble_ends(struct hf_error *trouble)
{
    const bool any = trouble->text[0] != '\0';

    trouble->text[0] = '\0';
    return any;
}

#endif
