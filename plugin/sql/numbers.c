/* SQLite ranks text above every number and counts it as 0, so a field such as n/a would fire a
 * trigger. It has no hook for that. Instead, where a statement plainly takes a column of `records`,
 * or what ->> finds, for a number, that is wrapped in a function that makes other text NULL. */
#include "engine.h"

#define FUNCTION "as_number"

#define ORDERING "< <= > >= between"
#define ARITHMETIC "+ - * / %"
#define TAKES_TEXT "|| -> ->> collate"
#define TAKES_NUMBERS "abs avg round sum total"
#define KEEPS_TYPE "max min"
#define STARTS_EXPRESSION "( , = and by on or select where"
#define NEVER_A_COLUMN                                                                             \
    "all and between case distinct else end from having is limit not null on or select then when " \
    "where"

void hf_sql_give_number(sqlite3_context *result, struct hf_value value)
{
    if (value.type == HF_VALUE_INTEGER)
        sqlite3_result_int64(result, value.integer);
    else if (value.type == HF_VALUE_REAL)
        sqlite3_result_double(result, value.real);
}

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
    const struct hf_bytes text = hf_sql_text_of(arguments[0]);
    if (text.data == NULL) {
        sqlite3_result_error_nomem(context);
        return;
    }
    hf_sql_give_number(context, hf_read_number(hf_without_blanks(text), '.'));
}

int hf_sql_add_numbers(sqlite3 *db)
{
    return sqlite3_create_function(db, FUNCTION, 1, SQLITE_UTF8 | SQLITE_DETERMINISTIC, NULL,
                                   as_number, NULL, NULL);
}

static bool may_be_column(const struct hf_bytes *token)
{
    return hf_token_is_name(*token) && !hf_token_in(*token, NEVER_A_COLUMN) &&
           !hf_token_in(token[1], "( .");
}

static bool names_record_column(const struct hf_rule_config *rule, struct hf_bytes token)
{
    for (size_t i = 0; i < rule->column_count; i++) {
        if (hf_token_spells(token, rule->columns[i]))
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

    if (!may_be_column(name))
        return NULL;
    while (hf_token_in(last[1], "-> ->>") && hf_token_is_key(last[2]))
        last += 2;
    if (last == name)
        return names_record_column(rule, *name) ? name : NULL;
    return hf_token_in(last[-1], "->>") ? last : NULL;
}

/* Goes by the tokens on either side of an operand. */
static bool is_taken_for_number(const struct hf_bytes *before, const struct hf_bytes *after)
{
    if (hf_token_in(*before, "(") && hf_token_in(*after, ")") &&
        hf_token_in(before[-1], KEEPS_TYPE)) {
        before -= 2;
        after++;
    }
    if (hf_token_in(*before, TAKES_TEXT) || hf_token_in(*after, TAKES_TEXT))
        return false;
    /* A plus that adds nothing leaves text as it is. */
    before -= hf_token_in(*before, "+") && hf_token_in(before[-1], STARTS_EXPRESSION);
    if (hf_token_in(*before, ARITHMETIC) || hf_token_in(*after, ARITHMETIC) ||
        (hf_token_in(*before, "(") && hf_token_in(*after, ") ,") &&
         hf_token_in(before[-1], TAKES_NUMBERS)))
        return true;
    after += hf_token_in(*after, "not");
    return (hf_token_in(*before, ORDERING) && hf_token_is_number(before[-1])) ||
           (hf_token_in(*after, ORDERING) &&
            hf_token_is_number(after[1 + hf_token_in(after[1], "+ -")]));
}

void hf_sql_put_with_numbers(struct hf_buffer *out, const struct hf_rule_config *rule,
                             const struct hf_bytes *tokens)
{
    const uint8_t *copied = (const uint8_t *)rule->sql;

    for (const struct hf_bytes *name = tokens; name->size > 0; name++) {
        const struct hf_bytes *first = hf_token_in(name[-1], ".") ? name - 2 : name;
        const struct hf_bytes *last = end_of_operand(rule, name);

        if (last == NULL || !is_taken_for_number(first - 1, last + 1))
            continue;
        hf_buffer_put(out, copied, (size_t)(first->data - copied));
        copied = last->data + last->size;
        hf_buffer_printf(out, " " FUNCTION "(%.*s)", (int)(copied - first->data),
                         (const char *)first->data);
    }
    hf_buffer_printf(out, "%s", (const char *)copied);
}
