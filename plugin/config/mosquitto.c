/* Reading a mosquitto.conf from outside the broker, for what the plugin API does not tell. */
#include <stdio.h>
#include <string.h>

#include "holdfast/config.h"
#include "holdfast/values.h"
#include "listeners.h"
#include "names.h"
#include "parser.h"

#define MAX_PLUGIN_NAME 256

/* Whose the plugin_opt_ lines are. The broker forgets it at the start of each file. */
enum owner {
    NO_PLUGIN,
    OTHER_PLUGIN,
    HOLDFAST,
};

/* A place that outlives its file; empty if there was none. */
typedef struct hf_place_text mark;

struct walk {
    struct hf_parser *parser; /* NULL when the only question is what the plugin would miss. */
    struct hf_listener_search *search; /* NULL unless that is the question. */
    const char *user;
    mark load;
    bool global;
    char load_name[MAX_PLUGIN_NAME]; /* Given by plugin_load, for plugin_use. */
    mark per_listener_settings;
    mark listener;         /* The open one, until it uses the plugin. */
    mark unheard_listener; /* The first that was closed without. */
    bool used;
};

static bool is_set(const mark *place)
{
    return place->text[0] != '\0';
}

static bool loads_plugin(struct hf_bytes name)
{
    return hf_word_is(name, "plugin") || hf_word_is(name, "auth_plugin") ||
           hf_word_is(name, "global_plugin") || hf_word_is(name, "plugin_load");
}

static const char *file_name(const char *path)
{
    const char *slash = strrchr(path, '/');

    return slash != NULL ? slash + 1 : path;
}

static enum hf_status read_load(struct walk *walk, struct hf_place place, struct hf_bytes name,
                                const char *value, enum owner *owner, struct hf_error *err)
{
    const struct hf_bytes load_name =
        hf_word_is(name, "plugin_load") ? hf_take_word(&value) : hf_bytes_of("");

    *owner = strstr(file_name(value), "holdfast") != NULL ? HOLDFAST : OTHER_PLUGIN;
    if (*owner != HOLDFAST)
        return HF_OK;
    if (walk->parser != NULL && is_set(&walk->load))
        return hf_fail_at(err, place, "Holdfast is loaded twice; the first time is at %s",
                          walk->load.text);
    walk->load = hf_place_text(place);
    walk->global = hf_word_is(name, "global_plugin");
    snprintf(walk->load_name, sizeof walk->load_name, "%.*s", HF_BYTES_ARG(load_name));

    /* A bare file name is looked up on the library path. */
    if (walk->parser == NULL || strchr(value, '/') == NULL)
        return HF_OK;
    return hf_parser_need_path(walk->parser, place, "plugin", value, HF_PATH_READ_FILE, err);
}

static void close_listener(struct walk *walk)
{
    if (!is_set(&walk->unheard_listener))
        walk->unheard_listener = walk->listener;
}

/* Follows which listeners' messages reach the plugin. */
static void read_reach(struct walk *walk, struct hf_place place, struct hf_bytes name,
                       const char *value, enum owner *owner)
{
    if (hf_word_is(name, "per_listener_settings")) {
        if (hf_take_keyword(&value, "true") || hf_take_keyword(&value, "1"))
            walk->per_listener_settings = hf_place_text(place);
    } else if (hf_word_is(name, "listener")) {
        close_listener(walk);
        walk->listener = hf_place_text(place);
    } else if (hf_word_is(name, "port") || hf_word_is(name, "bind_address")) {
        /* These open the default listener, which cannot have a plugin_use. */
        walk->unheard_listener = hf_place_text(place);
    } else if (hf_word_is(name, "plugin_use")) {
        *owner = strcmp(value, walk->load_name) == 0 ? HOLDFAST : OTHER_PLUGIN;
        if (*owner == HOLDFAST) {
            walk->listener = (mark){""};
            walk->used = true;
        }
    }
}

static enum hf_status check_reach(struct walk *walk, struct hf_error *err)
{
    if (is_set(&walk->per_listener_settings) && !walk->global)
        return hf_fail(err, HF_EINVAL,
                       "%s: per_listener_settings true hides messages from Holdfast, so they would "
                       "not be forwarded; remove it, or on Mosquitto 2.1 load Holdfast with "
                       "global_plugin",
                       walk->per_listener_settings.text);
    close_listener(walk);
    const bool unheard = is_set(&walk->unheard_listener);
    if (walk->load_name[0] != '\0' && (unheard || !walk->used))
        return hf_fail(err, HF_EINVAL,
                       "%s: a listener without plugin_use %s hides its messages from Holdfast; "
                       "load Holdfast with global_plugin",
                       unheard ? walk->unheard_listener.text : walk->load.text, walk->load_name);
    return HF_OK;
}

/* What the broker would refuse, or would do without Holdfast. */
static enum hf_status check_line(struct walk *walk, const struct hf_line *line, enum owner owner,
                                 struct hf_error *err)
{
    const char *value = line->text;
    const struct hf_bytes name = hf_take_word(&value);
    const char *option = hf_option_name(line->text);

    if (line->margin + strspn(line->margin, " ") != line->text || line->text[name.size] == '\t')
        return hf_fail_at(err, line->place,
                          "Mosquitto takes only spaces before and after a directive's name, and "
                          "no tab or byte order mark");
    if (line->text[0] == '#')
        return hf_fail_at(err, line->place, "Mosquitto does not take an indented comment");
    if (option != NULL && owner == NO_PLUGIN)
        return hf_fail_at(err, line->place,
                          "a plugin_opt_ line must follow its plugin line, in the same file");
    if (option != NULL)
        return owner == HOLDFAST ? hf_parser_read_option(walk->parser, line->place, option, err)
                                 : HF_OK;

    switch (hf_name_kind(name)) {
    case HF_NAME_UNKNOWN:
        hf_explain_name(line->text, walk->parser->after_secret, err);
        return hf_place_error(line->place, HF_EINVAL, err);
    case HF_NAME_HOLDFAST:
        return hf_fail_at(err, line->place, "in mosquitto.conf, write %.*s as plugin_opt_%.*s",
                          HF_BYTES_ARG(name), HF_BYTES_ARG(name));
    case HF_NAME_BRIDGE:
        return hf_fail_at(err, line->place,
                          "%.*s here belongs to Mosquitto's built-in bridge, which bypasses the "
                          "journal; move the whole connection block to holdfast.conf",
                          HF_BYTES_ARG(name));
    case HF_NAME_BROKER:
        break;
    }
    if (hf_word_is(name, "user"))
        walk->user = hf_arena_printf(walk->parser->arena, "%s", value);
    return walk->user != NULL ? HF_OK : hf_fail_memory(err);
}

static enum hf_status walk_file(struct walk *walk, const char *path, bool main_file,
                                struct hf_error *err);

/* Without a parser, what cannot be read is passed over: the broker read it as root, and the plugin
 * must still see the rest. */
static enum hf_status pass_over(struct walk *walk)
{
    if (walk->search != NULL)
        walk->search->incomplete = true;
    return HF_OK;
}

static enum hf_status walk_folder(struct walk *walk, struct hf_place place, const char *path,
                                  struct hf_error *err)
{
    struct hf_folder folder;
    enum hf_status status = hf_folder_list(&folder, path, HF_CONF_FILES, err);

    if (status != HF_OK)
        status = walk->parser != NULL ? hf_place_error(place, status, err) : pass_over(walk);
    for (size_t i = 0; status == HF_OK && i < folder.count; i++)
        status = walk_file(walk, folder.paths[i], false, err);
    hf_folder_free(&folder);
    return status;
}

static enum hf_status walk_file(struct walk *walk, const char *path, bool main_file,
                                struct hf_error *err)
{
    struct hf_lines lines;
    struct hf_line line;
    enum owner owner = NO_PLUGIN;
    enum hf_status status = hf_lines_open(&lines, path, err);

    lines.strict = true;
    while (status == HF_OK && hf_lines_next(&lines, &line)) {
        const char *value = line.text;
        const struct hf_bytes name = hf_take_word(&value);

        if (walk->parser != NULL && (status = check_line(walk, &line, owner, err)) != HF_OK)
            break;
        if (walk->search != NULL)
            hf_listener_search_line(walk->search, name, value);
        if (loads_plugin(name))
            status = read_load(walk, line.place, name, value, &owner, err);
        else if (main_file && hf_word_is(name, "include_dir")) /* Nowhere else does it count. */
            status = walk_folder(walk, line.place, value, err);
        else
            read_reach(walk, line.place, name, value, &owner);
    }
    hf_lines_close(&lines);
    return walk->parser != NULL || status == HF_OK ? status : pass_over(walk);
}

enum hf_status hf_config_vet_broker(const char *mosquitto_conf, struct hf_error *err)
{
    struct walk walk = {0};
    const enum hf_status status = walk_file(&walk, mosquitto_conf, true, err);

    return status == HF_OK ? check_reach(&walk, err) : status;
}

void hf_config_listener(const char *mosquitto_conf, const struct hf_address *bound,
                        struct hf_listener *listener)
{
    struct hf_listener_search search = {.bound = bound};
    struct hf_error ignored;

    walk_file(&(struct walk){.search = &search}, mosquitto_conf, true, &ignored);
    *listener = hf_listener_search_end(&search);
}

/* Tells a mosquitto.conf by its name or a plugin line, or else by having the broker's directives
 * and no others. A file that cannot be read is left for the parser to report. */
static bool is_mosquitto_conf(const char *path)
{
    struct hf_lines lines;
    struct hf_line line;
    struct hf_error ignored;
    bool kinds[HF_NAME_BROKER + 1] = {false};
    bool certain = strcmp(file_name(path), "mosquitto.conf") == 0;
    const bool named_ours = strcmp(file_name(path), "holdfast.conf") == 0;

    if (hf_lines_open(&lines, path, &ignored) == HF_OK) {
        while (hf_lines_next(&lines, &line)) {
            const struct hf_bytes name = hf_take_word(&line.text);
            kinds[hf_name_kind(name)] = true;
            certain |= loads_plugin(name);
        }
    }
    hf_lines_close(&lines);
    return certain || (kinds[HF_NAME_BROKER] && !named_ours && !kinds[HF_NAME_HOLDFAST] &&
                       !kinds[HF_NAME_BRIDGE]);
}

static enum hf_status survey_broker(struct hf_parser *parser, const char *path, const char **user,
                                    struct hf_error *err)
{
    struct walk walk = {.parser = parser, .user = HF_DEFAULT_BROKER_USER};
    const enum hf_status status = walk_file(&walk, path, true, err);

    if (status != HF_OK)
        return status;
    if (!is_set(&walk.load))
        return hf_fail(err, HF_EINVAL,
                       "%s: read as a mosquitto.conf, but the plugin is not loaded; add a line "
                       "such as: plugin /usr/lib/mosquitto/holdfast.so",
                       path);
    *user = walk.user;
    return check_reach(&walk, err);
}

enum hf_status hf_config_survey(const char *path, struct hf_survey *survey, struct hf_error *err)
{
    struct hf_parser parser;
    struct hf_survey found = {0};
    enum hf_status status = hf_parser_start(&parser, err);

    if (status == HF_OK)
        status = is_mosquitto_conf(path) ? survey_broker(&parser, path, &found.broker_user, err)
                                         : hf_parser_read_file(&parser, path, err);
    status = hf_parser_finish(&parser, status, &found.config, err);
    if (status == HF_OK) {
        found.paths = parser.paths;
        found.path_count = parser.path_count;
        *survey = found;
    }
    return status;
}
