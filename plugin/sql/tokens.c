#include "tokens.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#define PAIRS "-> <= >= <> << >> || --"
#define QUOTES "'\"`"
#define MARGIN 8

bool hf_token_in(struct hf_bytes token, const char *list)
{
    for (size_t size; (size = strcspn(list, " ")) > 0; list += size + (list[size] == ' ')) {
        if (token.size == size && strncasecmp(list, (const char *)token.data, size) == 0)
            return true;
    }
    return false;
}

static bool is_word_part(int letter)
{
    return isalnum(letter & 0xFF) || letter == '_' || (letter & 0x80) != 0;
}

static bool starts_with_any(struct hf_bytes token, const char *marks)
{
    return token.size > 0 && strchr(marks, token.data[0]) != NULL;
}

bool hf_token_is_number(struct hf_bytes token)
{
    return token.size > 0 && isdigit(token.data[token.size > 1 && token.data[0] == '.']);
}

bool hf_token_is_name(struct hf_bytes token)
{
    return starts_with_any(token, "\"`[") ||
           (token.size > 0 && is_word_part(token.data[0]) && !hf_token_is_number(token));
}

bool hf_token_is_key(struct hf_bytes token)
{
    return starts_with_any(token, "'") || hf_token_is_number(token);
}

bool hf_token_spells(struct hf_bytes token, const char *name)
{
    const size_t quoted = starts_with_any(token, QUOTES "[");

    for (size_t i = quoted; i + quoted < token.size; i++) {
        if (tolower(token.data[i]) != tolower((unsigned char)*name++))
            return false;
        i += starts_with_any(token, QUOTES) && token.data[i] == token.data[0];
    }
    return *name == '\0';
}

static const char *past(const char *text, const char *closing)
{
    const char *found = strstr(text, closing);

    return found != NULL ? found + strlen(closing) : strchr(text, '\0');
}

/* Within quotes, two of them stand for one. */
static const char *past_quoted(const char *at)
{
    const char quote[] = {*at, '\0'};

    while (*at == quote[0])
        at = past(at + 1, quote);
    return at;
}

static const char *end_of_token(const char *at)
{
    const bool number = isdigit((unsigned char)at[*at == '.']);

    if (*at == '[')
        return past(at, "]");
    if (strchr(QUOTES, *at) != NULL)
        return past_quoted(at);
    if (number || is_word_part(*at)) {
        while (is_word_part(*at) || (number && *at == '.'))
            at++;
        return at;
    }
    if (strncmp(at, "->>", 3) == 0)
        return at + 3;
    return at + 1 + hf_token_in((struct hf_bytes){(const uint8_t *)at, 2}, PAIRS);
}

const struct hf_bytes *hf_sql_tokens(struct hf_buffer *list, const char *sql)
{
    static const struct hf_bytes margin[MARGIN];

    hf_buffer_put(list, margin, sizeof margin);
    while (*sql != '\0') {
        if (isspace((unsigned char)*sql)) {
            sql++;
        } else if (strncmp(sql, "/*", 2) == 0) {
            sql = past(sql + 2, "*/");
        } else {
            const struct hf_bytes token = {(const uint8_t *)sql, (size_t)(end_of_token(sql) - sql)};
            hf_buffer_put(list, &token, sizeof token);
            sql += token.size;
        }
    }
    hf_buffer_put(list, margin, sizeof margin);
    return list->failed ? NULL : (const struct hf_bytes *)(const void *)list->data + MARGIN;
}
