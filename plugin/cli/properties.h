/* A message's MQTT 5 properties, between their wire form and JSON such as
 *
 *     {"payload_format_indicator":1,"content_type":"text/plain","response_topic":"a/b",
 *      "correlation_data":"17","user_properties":[["site","north"],["site","south"]]}
 *
 * Correlation data that is not text is "correlation_data_base64". */
#ifndef HOLDFAST_CLI_PROPERTIES_H
#define HOLDFAST_CLI_PROPERTIES_H

#include <jansson.h>

#include "holdfast/buffer.h"

/* Appends the JSON. Errors: HF_EFORMAT. */
enum hf_status hf_properties_to_json(struct hf_buffer *out, struct hf_bytes wire,
                                     struct hf_error *err);
/* Appends the wire form. Errors: HF_EINVAL. */
enum hf_status hf_properties_from_json(struct hf_buffer *out, json_t *object, struct hf_error *err);

#endif
