/* The directives whose form and meaning come from Mosquitto's bridge. Each takes what Mosquitto
 * takes, and leaves a remark where that is not what the line seems to say. */
#ifndef HOLDFAST_CONFIG_BRIDGE_H
#define HOLDFAST_CONFIG_BRIDGE_H

#include "directives.h"

#define HF_MAX_HOST 255

enum hf_status hf_parse_keepalive(struct hf_setting *setting, struct hf_error *err);
enum hf_status hf_parse_protocol(struct hf_setting *setting, struct hf_error *err);
enum hf_status hf_parse_start_type(struct hf_setting *setting, struct hf_error *err);
enum hf_status hf_parse_threshold(struct hf_setting *setting, struct hf_error *err);
enum hf_status hf_parse_idle_timeout(struct hf_setting *setting, struct hf_error *err);
enum hf_status hf_parse_packet_size(struct hf_setting *setting, struct hf_error *err);
enum hf_status hf_parse_alias_count(struct hf_setting *setting, struct hf_error *err);
enum hf_status hf_parse_session_expiry(struct hf_setting *setting, struct hf_error *err);
enum hf_status hf_parse_user_timeout(struct hf_setting *setting, struct hf_error *err);
enum hf_status hf_parse_tls_version(struct hf_setting *setting, struct hf_error *err);
enum hf_status hf_parse_reload_type(struct hf_setting *setting, struct hf_error *err);
/* The field is one struct hf_address. */
enum hf_status hf_parse_address(struct hf_setting *setting, struct hf_error *err);

/* For these, the field is the whole connection. */
enum hf_status hf_parse_connection_name(struct hf_setting *setting, struct hf_error *err);
enum hf_status hf_parse_addresses(struct hf_setting *setting, struct hf_error *err);
enum hf_status hf_parse_restart_timeout(struct hf_setting *setting, struct hf_error *err);
enum hf_status hf_parse_tcp_keepalive(struct hf_setting *setting, struct hf_error *err);
enum hf_status hf_parse_psk(struct hf_setting *setting, struct hf_error *err);

#endif
