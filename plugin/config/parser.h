/* The one parser, for the lines of a file and for plugin_opt_ lines. */
#ifndef HOLDFAST_CONFIG_PARSER_H
#define HOLDFAST_CONFIG_PARSER_H

#include "directives.h"

#define HF_MAX_INCLUDE_DEPTH 8

struct hf_parser {
    struct hf_arena *arena;
    struct hf_uses uses;
    struct hf_block *blocks;
    struct hf_block *open_block;
    size_t block_count;
    struct hf_rule_block *rules;
    struct hf_rule_block *open_rule; /* At most one of this and open_block is set. */
    const struct stat *open_files[HF_MAX_INCLUDE_DEPTH];
    size_t depth;
    size_t files_read;
    size_t bytes_read;
    bool after_secret; /* The last line held a password. */
    struct hf_needed_path *paths;
    size_t path_count;
};

/* hf_parser_finish() is due whatever this returns. */
enum hf_status hf_parser_start(struct hf_parser *parser, struct hf_error *err);

enum hf_status hf_parser_read_file(struct hf_parser *parser, const char *path,
                                   struct hf_error *err);
/* text is a trimmed line, without its plugin_opt_. */
enum hf_status hf_parser_read_option(struct hf_parser *parser, struct hf_place place,
                                     const char *text, struct hf_error *err);

/* Adds to parser->paths. what is static; the rest is copied. A line of 0 means no place. */
enum hf_status hf_parser_need_path(struct hf_parser *parser, struct hf_place place,
                                   const char *what, const char *path, enum hf_path_use use,
                                   struct hf_error *err);

/* Given the status so far, completes the configuration and hands it over, or frees it. */
enum hf_status hf_parser_finish(struct hf_parser *parser, enum hf_status status,
                                struct hf_config **out, struct hf_error *err);

#endif
