/* A record as a line of JSON, both ways, and as a row of CSV. docs/commands.md has the fields. */
#ifndef HOLDFAST_CLI_FORMS_H
#define HOLDFAST_CLI_FORMS_H

#include "holdfast/queue.h"
#include "holdfast/utf8.h"

#define HF_CSV_HEADER \
    HF_BOM "time,topic,payload,payload_base64,qos,retain,priority,id,reason,properties\r\n"

/* Each appends one line. Errors: HF_EFORMAT. */
typedef enum hf_status hf_form_writer(struct hf_buffer *out, enum hf_lane lane,
                                      const struct hf_record *record, struct hf_error *err);
hf_form_writer hf_form_put_json, hf_form_put_csv;

/* Both append the line's record to a batch. `fresh` gives all that the line does not.
 *
 * Errors: HF_EINVAL (batch is left alone), HF_ENOMEM. */
typedef enum hf_status hf_form_reader(struct hf_buffer *batch, struct hf_bytes line,
                                      const struct hf_record *fresh, struct hf_error *err);
hf_form_reader hf_form_read_json;
/* The line is the payload, and must be JSON. */
hf_form_reader hf_form_read_bare;

/* "high", "normal" or "low". */
const char *hf_priority_name(enum hf_lane lane);

#endif
