#include "status.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "holdfast/json.h"
#include "session.h"
#include "terminal.h"
#include "units.h"

/* As an init script's status action has it. */
#define EXIT_NOT_RUNNING 3

static double number(const json_t *object, const char *key)
{
    return json_number_value(json_object_get(object, key));
}

static bool has_number(const json_t *object, const char *key)
{
    return json_is_number(json_object_get(object, key));
}

static void print_text(const char *label, const json_t *text)
{
    if (json_is_string(text))
        printf("  %-12s %s\n", label, json_string_value(text));
}

static void print_journal(const char *dir, const json_t *journal)
{
    printf("journal %s\n  %-12s %s", dir, "size", hf_phrase_bytes(number(journal, "bytes")).text);
    if (has_number(journal, "room_bytes"))
        printf(", with room for %s more", hf_phrase_bytes(number(journal, "room_bytes")).text);
    if (has_number(journal, "room_hours"))
        printf(" (%s at this rate)", hf_phrase_duration(number(journal, "room_hours") * 3600).text);
    printf("\n  %-12s %.0f\n", "refused", number(journal, "refused"));
    print_text("refusing", json_object_get(journal, "error"));
    print_text("damage", json_object_get(journal, "damaged_dir"));
}

static void print_gates(const json_t *connection)
{
    json_t *gates = json_object_get(connection, "gates");
    const char *name;
    const json_t *state;

    if (has_number(connection, "held"))
        printf("  %-12s %.0f, and %.0f discarded\n", "held", number(connection, "held"),
               number(connection, "discarded"));
    json_object_foreach (gates, name, state)
        printf("  %-12s %s is %s\n", "gate", name, json_string_value(state));
}

static void print_unpack(const json_t *unpack)
{
    if (unpack != NULL)
        printf("\nunpacked: %.0f messages, of which %.0f wait for unpack_rate\n",
               number(unpack, "accepted"), number(unpack, "queued"));
}

static void print_rules(json_t *rules)
{
    const char *name;
    const json_t *rule;

    if (rules != NULL)
        putchar('\n');
    json_object_foreach (rules, name, rule) {
        printf("rule %s: %.0f matched, %.0f produced, %.0f failed\n", name, number(rule, "matched"),
               number(rule, "produced"), number(rule, "failed"));
        print_text("last error", json_object_get(rule, "last_error"));
        if (number(rule, "failed") > 0)
            print_text("parks in", json_object_get(rule, "parks_in"));
    }
}

static void print_connection(const char *name, const json_t *connection)
{
    const char *protocol = json_string_value(json_object_get(connection, "protocol"));
    const json_t *notes = json_object_get(connection, "notes");
    json_t *drops = json_object_get(connection, "dropped_by");
    const char *cause;
    const json_t *dropped;

    printf("\nconnection %s: %s", name, json_string_value(json_object_get(connection, "state")));
    if (protocol != NULL)
        printf(" (%s)", protocol);
    printf("\n  %-12s %.0f", "queued", number(connection, "queued"));
    if (has_number(connection, "oldest_age_s"))
        printf(", the oldest for %s", hf_phrase_duration(number(connection, "oldest_age_s")).text);
    if (number(connection, "drain_s") > 0)
        printf("; drained in %s", hf_phrase_duration(number(connection, "drain_s")).text);
    printf("\n  %-12s %.0f accepted, %.0f delivered, %.0f parked, %.0f dropped\n", "in all",
           number(connection, "accepted"), number(connection, "delivered"),
           number(connection, "parked"), number(connection, "dropped"));
    json_object_foreach (drops, cause, dropped) {
        if (json_integer_value(dropped) > 0)
            printf("  %-12s %.0f for %s\n", "dropped", json_number_value(dropped), cause);
    }
    print_gates(connection);
    if (number(connection, "unheard") > 0)
        printf("  %-12s %.0f found no subscriber upstream\n", "unheard",
               number(connection, "unheard"));
    if (number(connection, "received") > 0)
        printf("  %-12s %.0f\n", "came down", number(connection, "received"));
    if (has_number(connection, "accepted_per_s"))
        printf("  %-12s %.1f in, %.1f out\n", "a second", number(connection, "accepted_per_s"),
               number(connection, "delivered_per_s"));
    if (number(connection, "relayed") + number(connection, "not_relayed") > 0)
        printf("  %-12s %.0f relayed, %.0f not\n", "QoS 0 lines", number(connection, "relayed"),
               number(connection, "not_relayed"));
    print_text("limited by", json_object_get(connection, "limit"));
    if (strstr(hf_json_text_at(connection, "limit"), hf_json_text_at(connection, "last_error")) ==
        NULL)
        print_text("last error", json_object_get(connection, "last_error"));
    print_text("last parked", json_object_get(connection, "last_parked"));
    for (size_t i = 0; i < json_array_size(notes); i++)
        print_text("note", json_array_get(notes, i));
}

static void print_report(const char *dir, const json_t *report)
{
    json_t *connections = json_object_get(report, "connections");
    const json_t *problems = json_object_get(report, "problems");
    const char *name;
    const json_t *connection;

    for (size_t i = 0; i < json_array_size(problems); i++)
        printf("! %s\n", json_string_value(json_array_get(problems, i)));
    puts(json_array_size(problems) > 0 ? "" : "All is well.\n");
    print_journal(dir, json_object_get(report, "journal"));
    print_text("watch", json_object_get(json_object_get(report, "watch"), "error"));
    json_object_foreach (connections, name, connection)
        print_connection(name, connection);
    print_rules(json_object_get(report, "rules"));
    print_unpack(json_object_get(report, "unpack"));
}

int hf_cli_status(const char *dir, bool as_json)
{
    json_t *report = NULL;
    struct hf_error err;

    if (hf_cli_request(dir, json_pack("{ss}", "command", "status"), &report, &err) != HF_OK) {
        hf_cli_complain("%s", err.text);
        return EXIT_NOT_RUNNING;
    }
    if (as_json) {
        json_dumpf(report, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(12));
        putchar('\n');
    } else {
        print_report(dir, report);
    }
    const int code = json_is_true(json_object_get(report, "healthy"))   ? EXIT_SUCCESS
                     : json_is_true(json_object_get(report, "running")) ? EXIT_FAILURE
                                                                        : EXIT_NOT_RUNNING;
    json_decref(report);
    return code;
}
