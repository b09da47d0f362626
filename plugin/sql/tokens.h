/* A statement's text, taken apart as SQLite would. Blanks and comments give no token. */
#ifndef HOLDFAST_SQL_TOKENS_H
#define HOLDFAST_SQL_TOKENS_H

#include "holdfast/buffer.h"

/* Returns the first token, or NULL when out of memory. They lie in *list, which starts empty, and
 * borrow from sql. Eight empty ones stand at either end, so a reader may look that far about. */
const struct hf_bytes *hf_sql_tokens(struct hf_buffer *list, const char *sql);

/* list has a space between its tokens. Letter case does not matter. */
bool hf_token_in(struct hf_bytes token, const char *list);
bool hf_token_is_number(struct hf_bytes token);
/* A word, or a name in quotes. */
bool hf_token_is_name(struct hf_bytes token);
/* A string or a number, as after an arrow. */
bool hf_token_is_key(struct hf_bytes token);
/* Whether it is this name once any quotes are off, in any letter case. */
bool hf_token_spells(struct hf_bytes token, const char *name);

#endif
