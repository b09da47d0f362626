/* What `holdfast top` shows, laid out for a terminal's size. */
#ifndef HOLDFAST_CLI_TOP_VIEW_H
#define HOLDFAST_CLI_TOP_VIEW_H

#include <jansson.h>

#include "top_screen.h"

/* A height for output that is printed once: every detail, and no chart. */
#define HF_TOP_PRINTED 0

/* Lays out what hf_feed_read() gave, with as much detail as fits. Only a terminal too low for a
 * row a connection gets more rows than its height. The caller frees the text. */
struct hf_screen hf_top_view(const char *dir, const json_t *view, int width, int height);

#endif
