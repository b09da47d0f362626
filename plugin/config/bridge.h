/* The directives whose form and meaning come from Mosquitto's bridge, and the rules for a whole
 * connection block. */
#ifndef HOLDFAST_CONFIG_BRIDGE_H
#define HOLDFAST_CONFIG_BRIDGE_H

#include "directives.h"

enum hf_status hf_parse_connection_name(struct hf_setting *setting, struct hf_error *err);
enum hf_status hf_parse_keepalive(struct hf_setting *setting, struct hf_error *err);
enum hf_status hf_parse_protocol(struct hf_setting *setting, struct hf_error *err);

/* For these, the field is the whole connection. */
enum hf_status hf_parse_address(struct hf_setting *setting, struct hf_error *err);
enum hf_status hf_parse_topic(struct hf_setting *setting, struct hf_error *err);
enum hf_status hf_parse_restart_timeout(struct hf_setting *setting, struct hf_error *err);

/* Fills in the defaults that depend on other directives, and checks what no single line shows.
 * The connections already in the arena are the ones before it. */
enum hf_status hf_complete_connection(struct hf_arena *arena,
                                      struct hf_connection_config *connection,
                                      struct hf_error *err);

#endif
