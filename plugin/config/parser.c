#include "parser.h"

#include <stdlib.h>
#include <string.h>
#include <utlist.h>

#include "block.h"
#include "holdfast/utf8.h"
#include "holdfast/values.h"
#include "names.h"
#include "rules.h"
#include "setting.h"

#define MAX_CONNECTIONS 256
#define MAX_FILES 1024
#define MAX_TOTAL_MIB 16
#define MAX_QUOTED 80

/* A directive and its value, put together from however many lines. */
struct statement {
    struct hf_place place; /* Its file lives in the arena. */
    const char *text;
    bool continued;
    bool option; /* Its paths start from the working directory, as Mosquitto's own do. */
};

static enum hf_status include(struct hf_parser *parser, struct hf_place from, const char *path,
                              struct hf_error *err);

enum hf_status hf_parser_need_path(struct hf_parser *parser, struct hf_place place,
                                   const char *what, const char *path, enum hf_path_use use,
                                   struct hf_error *err)
{
    const struct hf_place_text where = hf_place_text(place);
    const struct hf_needed_path needed = {
        .origin =
            place.line > 0 ? hf_arena_printf(parser->arena, "%s: %s", where.text, what) : what,
        .path = hf_arena_printf(parser->arena, "%s", path),
        .use = use,
    };

    parser->paths =
        hf_arena_extend(parser->arena, parser->paths, parser->path_count, sizeof needed);
    if (parser->paths == NULL || needed.origin == NULL || needed.path == NULL)
        return hf_fail_memory(err);
    parser->paths[parser->path_count++] = needed;
    return HF_OK;
}

static enum hf_status open_block(struct hf_parser *parser, struct hf_place place,
                                 struct hf_error *err)
{
    if (++parser->block_count > MAX_CONNECTIONS)
        return hf_fail(err, HF_EINVAL, "there are more than %d connections", MAX_CONNECTIONS);
    parser->open_block = hf_arena_zeroes(parser->arena, sizeof *parser->open_block);
    if (parser->open_block == NULL)
        return hf_fail_memory(err);
    parser->open_block->place = place;
    LL_APPEND(parser->blocks, parser->open_block);
    parser->open_rule = NULL;
    return HF_OK;
}

static enum hf_status open_rule(struct hf_parser *parser, struct hf_error *err)
{
    parser->open_rule = hf_arena_zeroes(parser->arena, sizeof *parser->open_rule);
    if (parser->open_rule == NULL)
        return hf_fail_memory(err);
    DL_APPEND(parser->rules, parser->open_rule);
    parser->open_block = NULL;
    return HF_OK;
}

static enum hf_status check_name_is_new(const struct hf_parser *parser, struct hf_error *err)
{
    for (const struct hf_block *other = parser->blocks; other != parser->open_block;
         other = other->next) {
        if (strcmp(other->connection.name, parser->open_block->connection.name) == 0) {
            const struct hf_place_text first = hf_place_text(other->place);
            return hf_fail(err, HF_EINVAL, "duplicate name; the first is at %s", first.text);
        }
    }
    return HF_OK;
}

/* Finds the row's field in its scope, and how the scope has used the row so far. */
static enum hf_status find_field(struct hf_parser *parser, const struct hf_directive *row,
                                 void **field, struct hf_use **use, struct hf_error *err)
{
    struct hf_block *block = parser->open_block;
    const bool in_block = (row->flags & HF_IN_BLOCK) != 0;

    if (row->flags & HF_IN_RULE) {
        if (parser->open_rule == NULL)
            return hf_fail(err, HF_EINVAL, "it must come after a rule line");
        *field = parser->open_rule;
        *use = &parser->open_rule->uses[row - hf_directive_find(hf_bytes_of("rule"))];
        return HF_OK;
    }
    if (in_block && block != NULL) {
        *field = (char *)&block->connection + row->offset;
        *use = &block->uses.rows[row - hf_directives];
        return HF_OK;
    }
    if (in_block && !(row->flags & HF_ALSO_GLOBAL))
        return hf_fail(err, HF_EINVAL, "it must come after a connection line%s",
                       parser->open_rule != NULL ? ", and before the next rule line" : "");
    *field = (char *)&parser->arena->config + (in_block ? row->global_offset : row->offset);
    *use = &parser->uses.rows[row - hf_directives];
    return HF_OK;
}

static void forget_path(struct hf_parser *parser, const char *path)
{
    for (size_t i = parser->path_count; i-- > 0;) {
        if (strcmp(parser->paths[i].path, path) == 0) {
            parser->paths[i] = parser->paths[--parser->path_count];
            return;
        }
    }
}

/* Deals with an earlier use of the row, if there was one. */
static enum hf_status supersede(struct hf_parser *parser, const struct hf_directive *row,
                                struct hf_place earlier, const void *field, struct hf_error *err)
{
    if (earlier.line == 0 || (row->flags & HF_REPEATS))
        return HF_OK;
    if (!(row->flags & HF_LAST_WINS)) {
        const struct hf_place_text first = hf_place_text(earlier);
        return hf_fail(err, HF_EINVAL, "given twice; the first is at %s", first.text);
    }
    if (row->use != HF_PATH_NONE)
        forget_path(parser, *(char *const *)field);
    return hf_add_remark(parser->arena, earlier, row->name,
                         "no effect, since the block gives it again", err);
}

/* Sets the row's field, or for `include` sets *included. An error gives the cause alone. */
static enum hf_status apply(struct hf_parser *parser, const struct hf_directive *row,
                            const struct statement *statement, const char *value, char **included,
                            struct hf_error *err)
{
    struct hf_setting setting = {.arena = parser->arena,
                                 .file = statement->option ? NULL : statement->place.file};
    struct hf_buffer expanded = {0};
    struct hf_use *use = NULL;
    enum hf_status status = HF_OK;

    if (row->flags & HF_OPENS_BLOCK)
        status = row->flags & HF_IN_RULE ? open_rule(parser, err)
                                         : open_block(parser, statement->place, err);
    if (status == HF_OK)
        status = find_field(parser, row, &setting.field, &use, err);
    if (row->flags & HF_INCLUDES)
        setting.field = included;
    if (status == HF_OK)
        status = supersede(parser, row, use->place, setting.field, err);
    if (status == HF_OK)
        status = hf_expand_environment(value, &expanded, err);
    if (status == HF_OK) {
        use->place = statement->place;
        setting.rest = (const char *)expanded.data;
        status = hf_setting_parse(row, &setting, use, err);
    }
    hf_buffer_free(&expanded);
    if (status == HF_OK && setting.remark.text[0] != '\0')
        status = hf_add_remark(parser->arena, use->place, row->name, setting.remark.text, err);
    if (status != HF_OK)
        return status;
    if (row->use != HF_PATH_NONE)
        return hf_parser_need_path(parser, statement->place, row->name, *(char **)setting.field,
                                   row->use, err);
    return (row->flags & HF_OPENS_BLOCK) && parser->open_block != NULL
               ? check_name_is_new(parser, err)
               : HF_OK;
}

/* The value is the one that was written, so what the environment holds is never shown either. */
static bool can_quote(const struct hf_directive *row, const struct statement *statement,
                      const char *value)
{
    return !(row->flags & (HF_SECRET | HF_PRIVATE)) && !statement->continued && value[0] != '\0' &&
           strlen(value) <= MAX_QUOTED && hf_is_text(hf_bytes_of(value), "") &&
           !hf_may_hold_secret(hf_bytes_of(value));
}

static enum hf_status read_statement(struct hf_parser *parser, const struct statement *statement,
                                     struct hf_error *err)
{
    const char *value = statement->text;
    const struct hf_bytes name = hf_take_word(&value);
    const struct hf_directive *row = hf_directive_find(name);
    char *included = NULL;

    if (row == NULL) {
        hf_explain_name(statement->text, parser->after_secret, err);
        return hf_place_error(statement->place, HF_EINVAL, err);
    }
    parser->after_secret = (row->flags & (HF_SECRET | HF_PRIVATE)) != 0;

    const enum hf_status status = apply(parser, row, statement, value, &included, err);
    if (status == HF_OK)
        return included != NULL ? include(parser, statement->place, included, err) : HF_OK;

    const bool quote = can_quote(row, statement, value);
    hf_error_set(err, "%s%.*s%s%s: %s", statement->option ? "plugin_opt_" : "", HF_BYTES_ARG(name),
                 quote ? " " : "", quote ? value : "", err->text);
    return hf_place_error(statement->place, status, err);
}

enum hf_status hf_parser_read_option(struct hf_parser *parser, struct hf_place place,
                                     const char *text, struct hf_error *err)
{
    if (place.file != NULL) {
        place.file = hf_arena_printf(parser->arena, "%s", place.file);
        if (place.file == NULL)
            return hf_fail_memory(err);
    }
    return read_statement(parser, &(struct statement){place, text, .option = true}, err);
}

/* Puts the first line and those that continue it into *text. */
static enum hf_status join_lines(struct hf_lines *lines, struct hf_line line,
                                 struct hf_buffer *text, struct hf_error *err)
{
    const ptrdiff_t indentation = line.text - line.margin;
    const char *value = line.text;
    const struct hf_directive *row = hf_directive_find(hf_take_word(&value));
    const bool free_text = row != NULL && (row->flags & HF_FREE_TEXT);

    hf_buffer_printf(text, "%s", line.text);
    while (!text->failed && line.text[strlen(line.text) - 1] == '\\') {
        const struct hf_place place = line.place;
        if (text->size > HF_MAX_VALUE)
            return hf_fail_at(err, place, HF_VALUE_TOO_LONG);
        if (!hf_lines_next(lines, &line))
            return hf_fail_at(err, place, "the line ends in \\, but no line follows");
        /* Swallowed, a topic line would lose messages, and a password could reach the log. */
        const char *rest = line.text;
        if (!free_text && hf_starts_directive(hf_take_word(&rest)))
            return hf_fail_at(err, place,
                              "the line ends in \\, but the next one is a directive; give a value "
                              "that ends in \\ through ${env:NAME}");
        text->size--;
        const bool spaced =
            text->size == 0 || strchr(HF_BLANKS, text->data[text->size - 1]) != NULL;
        const bool indented = line.text - line.margin > indentation;
        hf_buffer_printf(text, "%s%s", (indented || free_text) && !spaced ? " " : "", line.text);
    }
    return text->failed ? hf_fail_memory(err) : HF_OK;
}

static enum hf_status read_lines(struct hf_parser *parser, struct hf_lines *lines,
                                 struct hf_error *err)
{
    struct hf_block *outer_block = parser->open_block;
    struct hf_rule_block *outer_rule = parser->open_rule;
    struct hf_buffer text = {0};
    struct hf_line line;
    enum hf_status status = HF_OK;

    parser->open_files[parser->depth++] = &lines->identity;
    while (status == HF_OK && hf_lines_next(lines, &line)) {
        hf_buffer_clear(&text);
        status = join_lines(lines, line, &text, err);
        const struct statement statement = {line.place, (const char *)text.data,
                                            .continued = lines->place.line != line.place.line};
        if (status == HF_OK)
            status = read_statement(parser, &statement, err);
    }
    parser->open_files[--parser->depth] = NULL;
    /* As in Mosquitto, a block ends with the file that opened it. */
    parser->open_block = outer_block;
    parser->open_rule = outer_rule;
    hf_buffer_free(&text);
    return status;
}

static enum hf_status admit_file(struct hf_parser *parser, const struct hf_lines *lines,
                                 struct hf_error *err)
{
    for (size_t i = 0; i < parser->depth; i++) {
        if (parser->open_files[i]->st_dev == lines->identity.st_dev &&
            parser->open_files[i]->st_ino == lines->identity.st_ino)
            return hf_fail(err, HF_EINVAL, "a loop: %s includes itself", lines->place.file);
    }
    if (parser->depth == HF_MAX_INCLUDE_DEPTH)
        return hf_fail(err, HF_EINVAL, "files nest more than %d deep", HF_MAX_INCLUDE_DEPTH);
    parser->bytes_read += lines->content.size;
    if (++parser->files_read > MAX_FILES || parser->bytes_read > (size_t)MAX_TOTAL_MIB << 20)
        return hf_fail(err, HF_EINVAL, "there are more than %d files or %d MiB in all", MAX_FILES,
                       MAX_TOTAL_MIB);
    return HF_OK;
}

static enum hf_status blame_include(struct hf_place from, enum hf_status status,
                                    struct hf_error *err)
{
    if (from.line == 0)
        return status;
    return hf_place_error(from, hf_fail(err, status, "include: %s", err->text), err);
}

static enum hf_status read_file(struct hf_parser *parser, struct hf_place from, const char *path,
                                struct hf_error *err)
{
    struct hf_lines lines;
    const char *kept = hf_arena_printf(parser->arena, "%s", path);

    if (kept == NULL)
        return hf_fail_memory(err);
    enum hf_status status = hf_lines_open(&lines, kept, err);
    if (status == HF_OK)
        status = admit_file(parser, &lines, err);
    if (status == HF_OK)
        status = hf_parser_need_path(parser, from, "include", path, HF_PATH_READ_FILE, err);
    status = status == HF_OK ? read_lines(parser, &lines, err) : blame_include(from, status, err);
    hf_lines_close(&lines);
    return status;
}

static enum hf_status include(struct hf_parser *parser, struct hf_place from, const char *path,
                              struct hf_error *err)
{
    struct hf_folder folder;
    struct stat about;

    if (stat(path, &about) != 0 || !S_ISDIR(about.st_mode))
        return read_file(parser, from, path, err);

    enum hf_status status = hf_folder_list(&folder, path, HF_CONF_FILES, err);
    if (status == HF_OK)
        status = hf_parser_need_path(parser, from, "include", path, HF_PATH_READ_FOLDER, err);
    else
        status = blame_include(from, status, err);
    for (size_t i = 0; status == HF_OK && i < folder.count; i++)
        status = read_file(parser, from, folder.paths[i], err);
    hf_folder_free(&folder);
    return status;
}

enum hf_status hf_parser_read_file(struct hf_parser *parser, const char *path, struct hf_error *err)
{
    return include(parser, (struct hf_place){0}, path, err);
}

enum hf_status hf_parser_start(struct hf_parser *parser, struct hf_error *err)
{
    *parser = (struct hf_parser){.arena = calloc(1, sizeof *parser->arena)};
    return parser->arena != NULL ? HF_OK : hf_fail_memory(err);
}

/* Gives its default to each row that the scope did not use. in_block is HF_IN_BLOCK or 0. */
static enum hf_status apply_defaults(struct hf_parser *parser, unsigned in_block,
                                     struct hf_uses *uses, void *scope, struct hf_error *err)
{
    enum hf_status status = HF_OK;

    for (size_t i = 0; status == HF_OK && i < hf_directive_count; i++) {
        const struct hf_directive *row = &hf_directives[i];
        struct hf_use *use = &uses->rows[i];
        if ((row->flags & HF_IN_BLOCK) != in_block || use->place.line > 0 || row->fallback == NULL)
            continue;
        struct hf_setting setting = {
            .arena = parser->arena, .rest = row->fallback, .field = (char *)scope + row->offset};
        status = hf_setting_parse(row, &setting, use, err);
        if (status == HF_OK && row->use != HF_PATH_NONE)
            status =
                hf_parser_need_path(parser, use->place, row->name, row->fallback, row->use, err);
    }
    return status;
}

static enum hf_status complete(struct hf_parser *parser, struct hf_error *err)
{
    struct hf_config *config = &parser->arena->config;

    config->connections =
        hf_arena_zeroes(parser->arena, parser->block_count * sizeof *config->connections);
    if (config->connections == NULL)
        return hf_fail_memory(err);
    enum hf_status status = apply_defaults(parser, 0, &parser->uses, config, err);
    if (status == HF_OK)
        status = hf_complete_rules(parser->arena, parser->rules, parser->blocks, err);
    for (struct hf_block *block = parser->blocks; status == HF_OK && block != NULL;
         block = block->next) {
        struct hf_connection_config *connection = &block->connection;
        status = apply_defaults(parser, HF_IN_BLOCK, &block->uses, connection, err);
        if (status == HF_OK)
            status = hf_complete_block(parser->arena, block, err);
        if (status != HF_OK) {
            hf_error_set(err, "connection %s: %s", connection->name, err->text);
            return hf_place_error(block->place, status, err);
        }
        config->connections[config->connection_count++] = *connection;
    }
    return status;
}

enum hf_status hf_parser_finish(struct hf_parser *parser, enum hf_status status,
                                struct hf_config **out, struct hf_error *err)
{
    if (status == HF_OK)
        status = complete(parser, err);
    if (status == HF_OK)
        *out = &parser->arena->config;
    else
        hf_config_free((struct hf_config *)parser->arena);
    return status;
}
