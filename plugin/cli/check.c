#include "check.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "check_access.h"
#include "holdfast/config.h"
#include "holdfast/log.h"
#include "holdfast/mqtt.h"
#include "holdfast/uplink.h"
#include "rule.h"

#define MIB 1048576.0

static void report(bool fatal, struct hf_error *finding)
{
    hf_make_printable(finding->text);
    fprintf(fatal ? stderr : stdout, "%s: %s\n", fatal ? "error" : "note", finding->text);
}

static void print_journal(const struct hf_config *config)
{
    printf("journal %s\n", config->journal_dir);
    if (config->journal_sync_ms == 0)
        printf("  synced before each acknowledgement\n");
    else
        printf("  synced every %" PRId64 " ms\n", config->journal_sync_ms);
    printf("  full ");
    if (config->journal_max_size > 0)
        printf("at %.1f MiB, or ", (double)config->journal_max_size / MIB);
    printf("with under %.1f MiB free; then %s\n", (double)config->journal_min_free / MIB,
           config->journal_drop_oldest ? "drops the oldest messages" : "refuses new messages");
}

static void print_topic(const struct hf_topic_config *topic)
{
    printf("  %s %s-%s %s, QoS %d\n", topic->local_pattern, topic->in ? "<" : "",
           topic->out ? ">" : "", topic->subscription, topic->qos);
    if (topic->qos == 0)
        printf("  note: " HF_NOTE_QOS_0 "\n", topic->local_pattern);
}

/* The policies under which an accepted message is not delivered, or not yet. */
static void print_policies(const struct hf_connection_config *connection)
{
    for (size_t i = 0; i < connection->expiry_count; i++)
        printf("  drops %s after %.10g s\n", connection->expiries[i].pattern,
               (double)connection->expiries[i].after_ms / 1000);
    if (connection->max_size > 0)
        printf("  drops its oldest messages past %.3f MiB\n", (double)connection->max_size / MIB);
    if (connection->primary_host != NULL)
        printf("  sends only while the host %s is online\n", connection->primary_host);
    if (connection->start_type == HF_START_ONCE)
        printf(
            "  note: with start_type once, a link that fails stays down, and messages pile up\n");
}

static void print_connection(const struct hf_connection_config *connection)
{
    const bool tls = hf_tls_is_on(&connection->tls);

    printf("connection %s to", connection->name);
    for (size_t i = 0; i < connection->address_count; i++)
        printf(" %s", hf_address_text(&connection->addresses[i]).text);
    if (hf_format_is_http(connection->format))
        printf(", %s, %s\n", tls ? "TLS" : "no TLS", hf_http_format_name(connection));
    else
        printf(" as %s, %s, %s\n", connection->clientid, tls ? "TLS" : "no TLS",
               connection->protocol == HF_PROTOCOL_AUTO
                   ? "MQTT 5 if the server has it"
                   : hf_mqtt_protocol_name(connection->protocol));
    if (hf_protocol_is_before_v5(connection->protocol))
        printf("  note: " HF_NOTE_OLD_PROTOCOL
               ", and it is lost; use mqttv50 if the server has it\n");
    if (tls && connection->tls.insecure && connection->tls.psk == NULL)
        printf("  note: with bridge_insecure, any server that a trusted authority has signed can "
               "pose as the upstream\n");
    for (size_t i = 0; i < connection->topic_count; i++)
        print_topic(&connection->topics[i]);
    print_policies(connection);
    hf_cli_print_gates(connection);
}

int hf_cli_check(const char *path)
{
    struct hf_survey survey;
    struct hf_error err;

    if (hf_config_survey(path, &survey, &err) != HF_OK) {
        report(true, &err);
        return EXIT_FAILURE;
    }
    const bool fine = hf_check_access(path, &survey, report);
    if (fine) {
        print_journal(survey.config);
        for (size_t i = 0; i < survey.config->connection_count; i++)
            print_connection(&survey.config->connections[i]);
        hf_cli_print_rules(survey.config);
        if (survey.config->connection_count == 0)
            printf("note: there is no connection, so nothing is forwarded\n");
        for (size_t i = 0; i < survey.config->remark_count; i++) {
            hf_error_set(&err, "%s", survey.config->remarks[i]);
            report(false, &err);
        }
        printf("%s: OK\n", path);
    }
    hf_config_free(survey.config);
    return fine ? EXIT_SUCCESS : EXIT_FAILURE;
}
