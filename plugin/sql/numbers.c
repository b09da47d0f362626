/* SQLite ranks text above every number and counts it as 0, so a field such as n/a would fire a
 * trigger. It has no hook for that. Instead, where a statement plainly takes a column of `records`,
 * or what ->> finds, for a number, that is wrapped in a function that makes other text NULL. */
#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "engine.h"

#define FUNCTION "as_number"

/* Lists of tokens, each with a space on either side. */
#define PAIRS " -> <= >= <> << >> || "
#define ORDERING " < <= > >= between "
#define ARITHMETIC " + - * / % "
#define TAKES_TEXT " || -> ->> collate "
#define TAKES_NUMBERS " abs avg round sum total "
#define KEEPS_TYPE " max min "
#define STARTS_EXPRESSION " ( , = and by on or select where "
#define NEVER_A_COLUMN " case end not null "

/* How far a rule below looks to either side of a column. */
#define REACH 8

/* Not sqlite3_value_numeric_type(): it turns an argument such as 007 into a number for the rest of
 * the statement, and in SQLite 3.53 it crashes on a copy. */
static void as_number(sqlite3_context *context, int count, sqlite3_value **arguments)
{
    const int given = sqlite3_value_type(arguments[0]);

    (void)count;
    if (given == SQLITE_INTEGER || given == SQLITE_FLOAT)
        sqlite3_result_value(context, arguments[0]);
    if (given != SQLITE_TEXT)
        return;
    struct hf_bytes text = {.data = sqlite3_value_text(arguments[0])};
    text.size = (size_t)sqlite3_value_bytes(arguments[0]);
    if (text.data == NULL) {
        sqlite3_result_error_nomem(context);
        return;
    }
    const struct hf_value number = hf_read_number(hf_without_blanks(text), '.');
    if (number.type == HF_VALUE_INTEGER)
        sqlite3_result_int64(context, number.integer);
    else if (number.type == HF_VALUE_REAL)
        sqlite3_result_double(context, number.real);
}

int hf_sql_add_numbers(sqlite3 *db)
{
    return sqlite3_create_function(db, FUNCTION, 1, SQLITE_UTF8 | SQLITE_DETERMINISTIC, NULL,
                                   as_number, NULL, NULL);
}

static bool is_among(struct hf_bytes token, const char *list)
{
    for (const char *at = list; at[1] != '\0'; at = strchr(at + 1, ' ')) {
        if (token.size == strcspn(at + 1, " ") &&
            strncasecmp(at + 1, (const char *)token.data, token.size) == 0)
            return true;
    }
    return false;
}

static bool is_number(struct hf_bytes token)
{
    return token.size > 0 && isdigit(token.data[token.size > 1 && token.data[0] == '.']);
}

static const char *past(const char *text, const char *closing)
{
    const char *found = strstr(text, closing);

    return found != NULL ? found + strlen(closing) : strchr(text, '\0');
}

static const char *end_of_token(const char *at)
{
    const bool number = isdigit((unsigned char)at[*at == '.']);

    if (*at == '[')
        return past(at, "]");
    if (strchr("'\"`", *at) != NULL)
        return past(at + 1, (char[]){*at, '\0'});
    if (number || hf_is_word_part(*at)) {
        while (hf_is_word_part(*at) || (number && *at == '.'))
            at++;
        return at;
    }
    if (strncmp(at, "->>", 3) == 0)
        return at + 3;
    return at + 1 + is_among((struct hf_bytes){(const uint8_t *)at, 2}, PAIRS);
}

/* A struct hf_bytes for each, with REACH empty ones at either end. */
static void put_tokens(struct hf_buffer *tokens, const char *sql)
{
    static const struct hf_bytes margin[REACH];

    hf_buffer_put(tokens, margin, sizeof margin);
    while (*sql != '\0') {
        if (isspace((unsigned char)*sql)) {
            sql++;
        } else if (strncmp(sql, "/*", 2) == 0) {
            sql = past(sql + 2, "*/");
        } else {
            const struct hf_bytes token = {(const uint8_t *)sql, (size_t)(end_of_token(sql) - sql)};
            hf_buffer_put(tokens, &token, sizeof token);
            sql += token.size;
        }
    }
    hf_buffer_put(tokens, margin, sizeof margin);
}

static bool names_column(const struct hf_rule_config *rule, const struct hf_bytes *token)
{
    struct hf_bytes name = *token;

    if (is_among(name, NEVER_A_COLUMN) || is_number(name) || is_among(token[1], " ( . "))
        return false;
    if (name.size >= 2 && strchr("\"`[", name.data[0]) != NULL)
        name = (struct hf_bytes){name.data + 1, name.size - 2};
    for (size_t i = 0; i < rule->column_count; i++) {
        if (strlen(rule->columns[i]) == name.size &&
            strncasecmp(rule->columns[i], (const char *)name.data, name.size) == 0)
            return true;
    }
    return false;
}

/* The last token of the operand that this name begins, or NULL if it is none that may be wrapped.
 */
static const struct hf_bytes *end_of_operand(const struct hf_rule_config *rule,
                                             const struct hf_bytes *name)
{
    const struct hf_bytes *last = name;

    while (is_among(last[1], " -> ->> ") && (last[2].data[0] == '\'' || is_number(last[2])))
        last += 2;
    if (last == name)
        return names_column(rule, name) ? name : NULL;
    return is_among(last[-1], " ->> ") && hf_is_word_part((char)name->data[0]) &&
                   !is_among(*name, NEVER_A_COLUMN)
               ? last
               : NULL;
}

/* Goes by the tokens on either side of an operand. */
static bool is_taken_for_number(const struct hf_bytes *before, const struct hf_bytes *after)
{
    if (is_among(*before, " ( ") && is_among(*after, " ) ") && is_among(before[-1], KEEPS_TYPE)) {
        before -= 2;
        after++;
    }
    if (is_among(*before, TAKES_TEXT) || is_among(*after, TAKES_TEXT))
        return false;
    /* A plus that adds nothing leaves text as it is. */
    before -= is_among(*before, " + ") && is_among(before[-1], STARTS_EXPRESSION);
    if (is_among(*before, ARITHMETIC) || is_among(*after, ARITHMETIC) ||
        (is_among(*before, " ( ") && is_among(*after, " ) , ") &&
         is_among(before[-1], TAKES_NUMBERS)))
        return true;
    after += is_among(*after, " not ");
    return (is_among(*before, ORDERING) && is_number(before[-1])) ||
           (is_among(*after, ORDERING) && is_number(after[1 + is_among(after[1], " + - ")]));
}

void hf_sql_put_with_numbers(struct hf_buffer *out, const struct hf_rule_config *rule)
{
    struct hf_buffer list = {0};
    const uint8_t *copied = (const uint8_t *)rule->sql;

    put_tokens(&list, rule->sql);
    out->failed |= list.failed;
    const struct hf_bytes *tokens = (void *)list.data;
    for (size_t i = REACH; !list.failed && tokens[i].size > 0; i++) {
        const struct hf_bytes *first = &tokens[is_among(tokens[i - 1], " . ") ? i - 2 : i];
        const struct hf_bytes *last = end_of_operand(rule, &tokens[i]);

        if (last == NULL || !is_taken_for_number(first - 1, last + 1))
            continue;
        hf_buffer_put(out, copied, (size_t)(first->data - copied));
        copied = last->data + last->size;
        hf_buffer_printf(out, " " FUNCTION "(%.*s)", (int)(copied - first->data),
                         (const char *)first->data);
    }
    hf_buffer_printf(out, "%s", (const char *)copied);
    hf_buffer_free(&list);
}
