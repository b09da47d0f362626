/* The directives of HTTP connections. Unless it says otherwise, the field is the whole connection.
 */
#ifndef HOLDFAST_CONFIG_HTTP_DIRECTIVES_H
#define HOLDFAST_CONFIG_HTTP_DIRECTIVES_H

#include "block.h"

enum hf_status hf_parse_url(struct hf_setting *setting, struct hf_error *err);
enum hf_status hf_parse_header(struct hf_setting *setting, struct hf_error *err);
enum hf_status hf_parse_table(struct hf_setting *setting, struct hf_error *err);
enum hf_status hf_parse_tags(struct hf_setting *setting, struct hf_error *err);
enum hf_status hf_parse_precision(struct hf_setting *setting, struct hf_error *err);

/* For these it is the one that they set. */
enum hf_status hf_parse_format(struct hf_setting *setting, struct hf_error *err);
enum hf_status hf_parse_key(struct hf_setting *setting, struct hf_error *err);
enum hf_status hf_parse_batch_rows(struct hf_setting *setting, struct hf_error *err);
enum hf_status hf_parse_batch_bytes(struct hf_setting *setting, struct hf_error *err);
enum hf_status hf_parse_request_timeout(struct hf_setting *setting, struct hf_error *err);

/* Appends a copy. False when out of memory. */
bool hf_texts_add(struct hf_arena *arena, struct hf_texts *texts, struct hf_bytes text);

/* For every block, before its other checks: refuses what does not go with its format, and fills in
 * what follows from its URL. An error gives the cause alone. */
enum hf_status hf_complete_http(struct hf_arena *arena, struct hf_block *block,
                                struct hf_error *err);

#endif
