/* The part of a connection's configuration that only a block with a `url` has. */
#ifndef HOLDFAST_CONFIG_HTTP_H
#define HOLDFAST_CONFIG_HTTP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define HF_MAX_BATCH_ROWS 5000

struct hf_texts {
    char **items;
    size_t count;
};

/* Plain text, or the KEY of a ${KEY}. */
struct hf_name_part {
    char *text;
    bool is_key;
};

struct hf_http_config {
    char *url; /* NULL for MQTT. Holds no login, but may hold a token, and so is never shown. */
    struct hf_texts headers; /* "NAME: VALUE" */
    struct hf_texts secrets; /* To be struck out of whatever a server says. */
    bool gzip;
    uint32_t batch_rows;
    uint64_t batch_bytes;
    int64_t batch_delay_ms;
    int64_t request_timeout_ms;

    char *database; /* For TDengine, as are the next two. */
    char *super_table;
    bool keep_case;
    struct hf_name_part *table;
    size_t table_part_count;
    struct hf_texts tags;
    int64_t tick_ns;      /* The least step in time that the database is known to keep. */
    bool knows_precision; /* The user has said so, and TDengine is sent whole ticks. */
};

#endif
