/* The parts of a setting's value. Each hf_take_ call reads one from the front of *rest, and
 * moves *rest past it and the blanks that follow. An error gives the cause alone, never the text.
 */
#ifndef HOLDFAST_VALUES_H
#define HOLDFAST_VALUES_H

#include "holdfast/buffer.h"

#define HF_BLANKS " \t"

/* In bytes: what an MQTT string can hold. */
#define HF_MAX_VALUE 65535
#define HF_VALUE_TOO_LONG "the value is longer than 65,535 bytes"

/* Empty at the end. */
struct hf_bytes hf_take_word(const char **rest);
/* Takes the next word only if it is this one, in any letter case. */
bool hf_take_keyword(const char **rest, const char *keyword);

enum hf_status hf_take_bool(const char **rest, bool *value, struct hf_error *err);
enum hf_status hf_take_number(const char **rest, uint32_t least, uint32_t most, uint32_t *value,
                              struct hf_error *err);
enum hf_status hf_take_duration(const char **rest, int64_t *ms, struct hf_error *err);
enum hf_status hf_take_size(const char **rest, uint64_t *bytes, struct hf_error *err);
enum hf_status hf_take_bit_rate(const char **rest, uint64_t *bits, struct hf_error *err);

/* Whether nothing is left, or only a # and a remark, which Mosquitto passes over. */
bool hf_only_remark(const char *rest);

bool hf_word_is(struct hf_bytes word, const char *text);
/* list has blanks between its words. */
bool hf_is_listed(const char *list, struct hf_bytes word);

/* Appends text, with each ${env:NAME} replaced, and a NUL. What is put in is not read again. */
enum hf_status hf_expand_environment(const char *text, struct hf_buffer *out, struct hf_error *err);

#endif
