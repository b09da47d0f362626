/* A rule's SELECT, and the tables that it reads. The only module that sees SQLite, of which it
 * changes no process-wide setting.
 *
 * Threads: one caller at a time for an engine and all of its queries. */
#ifndef HOLDFAST_SQL_H
#define HOLDFAST_SQL_H

#include "holdfast/config_rules.h"
#include "holdfast/message.h"

#define HF_SQL_MAX_MIB 4 /* Of a payload, and of any value. */
#define HF_SQL_MAX_COLUMNS 256

/* The last message of each topic. Past its limits it forgets the topics silent for longest. */
struct hf_latest;

#define HF_LATEST_MAX_TOPICS 100000
#define HF_LATEST_MAX_MIB 16

/* A NULL pointer to one is an empty one. Without memory for a message it forgets that topic. */
void hf_latest_put(struct hf_latest **latest, const struct hf_arrival *arrival);
void hf_latest_free(struct hf_latest *latest);

struct hf_sql;
struct hf_query;

/* NULL when out of memory. Free it after its queries; that accepts NULL. */
struct hf_sql *hf_sql_new(void);
void hf_sql_free(struct hf_sql *sql);

/* Prepares the rule's statement. rule is borrowed for the engine's life.
 *
 * Errors: HF_EINVAL, HF_ENOMEM. */
enum hf_status hf_query_new(struct hf_sql *sql, const struct hf_rule_config *rule,
                            struct hf_query **out, struct hf_error *err);
/* Accepts NULL. */
void hf_query_free(struct hf_query *query);

bool hf_query_reads_latest(const struct hf_query *query);

/* Whether rows can be made into JSON objects, and the template into a topic.
 *
 * Errors: HF_EINVAL, HF_ENOMEM. */
enum hf_status hf_query_vet_output(const struct hf_query *query, const char *topic_template,
                                   struct hf_error *err);

typedef enum hf_status hf_row_visitor(void *context, struct hf_error *err);

/* Runs the statement, within its limits of time and memory, and calls visit for each row. The table
 * `latest` shows arrival in the place of what latest has for its topic.
 *
 * Errors: HF_EFORMAT (this message cannot be read), HF_ENOMEM, and those of visit. */
enum hf_status hf_query_run(struct hf_query *query, const struct hf_arrival *arrival,
                            const struct hf_latest *latest, hf_row_visitor *visit, void *context,
                            struct hf_error *err);

/* During a visit, these append the row as a JSON object, and as a topic by a vetted template.
 *
 * Errors: HF_EFORMAT, HF_ENOMEM. */
enum hf_status hf_query_put_row(const struct hf_query *query, struct hf_buffer *out,
                                struct hf_error *err);
enum hf_status hf_query_put_topic(const struct hf_query *query, const char *topic_template,
                                  struct hf_buffer *out, struct hf_error *err);

#endif
