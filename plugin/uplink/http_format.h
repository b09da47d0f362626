/* What differs between the servers that take batches over HTTP: how a record becomes a row, and
 * what a reply means. */
#ifndef HOLDFAST_UPLINK_HTTP_FORMAT_H
#define HOLDFAST_UPLINK_HTTP_FORMAT_H

#include "holdfast/row_time.h"
#include "http_claims.h"
#include "http_reply.h"

/* Turns one record at a time into text. Set config and claims, and leave the rest zero. */
struct hf_http_row {
    const struct hf_connection_config *config;
    struct hf_claims *claims; /* NULL unless the format has tables. */
    /* In a batch, the rows that have the same head stand together behind one copy of it. */
    struct hf_buffer head;
    struct hf_buffer text;
    int64_t shift_ns; /* How far its time has been moved. */

    struct hf_fields fields;
    struct hf_row_time time;
    struct hf_buffer table;
};

struct hf_http_format {
    const char *name; /* For the log and the status. */
    const char *content_type;
    const char *opening; /* Of each body. */
    bool has_tables;
    /* Errors: HF_EFORMAT (the record can never be a row), HF_ENOMEM. */
    enum hf_status (*write)(struct hf_http_row *row, const struct hf_record *record,
                            struct hf_error *err);
    /* body is NULL unless the reply is a JSON object. */
    enum hf_reply_class (*classify)(const struct hf_http_reply *reply, const json_t *body);
};

extern const struct hf_http_format hf_http_tdengine;
extern const struct hf_http_format hf_http_influx;
extern const struct hf_http_format hf_http_json;

const struct hf_http_format *hf_http_format_of(const struct hf_connection_config *config);

/* Sets head, text and shift_ns, with the errors of the format's write(). */
enum hf_status hf_http_row_write(struct hf_http_row *row, const struct hf_record *record,
                                 struct hf_error *err);
void hf_http_row_free(struct hf_http_row *row);

/* The rest is for the formats. */

/* Sets fields, time and table. */
enum hf_status hf_http_row_read(struct hf_http_row *row, const struct hf_record *record,
                                struct hf_error *err);
/* Whether it is neither the row's time nor a tag. */
bool hf_http_row_is_column(const struct hf_http_row *row, const struct hf_field *field);
/* Gives time.ns a tick that no other row of this series has. */
enum hf_status hf_http_row_claim(struct hf_http_row *row, const struct hf_record *record,
                                 struct hf_bytes series, struct hf_error *err);
/* Yields HF_EFORMAT. */
enum hf_status hf_http_row_refuse(struct hf_bytes key, const char *fault, struct hf_error *err);

/* Puts a backslash before each byte that is among `special`. */
void hf_put_escaped(struct hf_buffer *out, struct hf_bytes text, const char *special);
/* With zeroes in front, up to `width` digits. Several times as fast as printf. */
void hf_put_decimal(struct hf_buffer *out, uint64_t value, size_t width);

#endif
