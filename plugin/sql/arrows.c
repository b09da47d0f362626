/* SQLite forgets that a value is JSON when it sorts it or takes it from a subquery. So the text of
 * the statement is asked too, about columns that are written as  ... -> 'KEY' AS NAME. */
#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "engine.h"

bool hf_is_word_part(char letter)
{
    return isalnum((unsigned char)letter) || letter == '_' || (letter & 0x80) != 0;
}

static const char *skip_blanks_back(const char *start, const char *end)
{
    while (end > start && isblank((unsigned char)end[-1]))
        end--;
    return end;
}

/* Whether the text from start to end finishes with -> and a string or an index. */
static bool ends_in_arrow(const char *start, const char *end)
{
    end = skip_blanks_back(start, end);
    if (end > start && end[-1] == '\'')
        end = memrchr(start, '\'', (size_t)(end - 1 - start));
    else
        while (end > start && isdigit((unsigned char)end[-1]))
            end--;
    if (end == NULL)
        return false;
    end = skip_blanks_back(start, end);
    return end - start >= 2 && strncmp(end - 2, "->", 2) == 0;
}

bool hf_is_arrow_column(const char *sql, const char *name)
{
    const size_t length = strlen(name);
    bool found = false;

    for (const char *as = sql; (as = strcasestr(as, "as")) != NULL; as += strlen("as")) {
        const char *alias = as + strlen("as") + strspn(as + strlen("as"), " \t\"`['");

        if (as == sql || hf_is_word_part(as[-1]) || alias == as + strlen("as") ||
            strncasecmp(alias, name, length) != 0 || hf_is_word_part(alias[length]))
            continue;
        if (!ends_in_arrow(sql, as))
            return false;
        found = true;
    }
    return found;
}
