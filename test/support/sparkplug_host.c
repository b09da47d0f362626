#include "support/sparkplug_host.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <uthash.h>

#include "support/setup.h"
#include "support/sparkplug_wire.h"

#define EARLIEST_MS UINT64_C(1600000000000)

struct device {
    UT_hash_handle hh;
    struct tag *tags;
    unsigned birth; /* Counts the host's DBIRTHs; 0 while it is not alive. */
    char id[];
};

struct tag {
    UT_hash_handle hh;
    UT_hash_handle by_alias;
    struct device *device;
    unsigned birth;
    uint64_t alias;
    uint64_t datatype;
    int64_t time_ms;
    struct hf_buffer value;
    char name[];
};

struct hf_sp_host {
    struct hf_sp_tally tally;
    struct hf_arrivals numbers;
    struct device *devices;
    struct tag *aliases;
    uint64_t seq;
    bool seen_live;
    bool tells;
    struct hf_buffer story;
    struct hf_buffer told;
    const struct hf_message *message;
    char verb[8]; /* In lower case, as in the ids. */
};

/* id is that of the assertion, without "tck-id-" and with * for the verb. */
static bool holds(struct hf_sp_host *host, bool condition, const char *id)
{
    const int stem = (int)strcspn(id, "*");
    const bool has_verb = id[stem] != '\0';

    if (!condition && host->tally.fault.text[0] == '\0')
        hf_error_set(&host->tally.fault, "%.*s%s%s, on %.*s", stem, id, has_verb ? host->verb : "",
                     id + stem + has_verb, HF_BYTES_ARG(host->message->topic));
    return condition;
}

static struct device *find_device(struct hf_sp_host *host, struct hf_bytes id)
{
    struct device *device = NULL;

    HASH_FIND(hh, host->devices, id.data, (unsigned)id.size, device);
    if (device == NULL) {
        device = hf_must_alloc(sizeof *device + id.size + 1);
        memcpy(device->id, id.data, id.size);
        HASH_ADD_KEYPTR(hh, host->devices, device->id, (unsigned)id.size, device);
    }
    return device;
}

static struct tag *find_tag(struct device *device, struct hf_bytes name)
{
    struct tag *tag = NULL;

    HASH_FIND(hh, device->tags, name.data, (unsigned)name.size, tag);
    if (tag == NULL) {
        tag = hf_must_alloc(sizeof *tag + name.size + 1);
        tag->device = device;
        memcpy(tag->name, name.data, name.size);
        HASH_ADD_KEYPTR(hh, device->tags, tag->name, (unsigned)name.size, tag);
    }
    return tag;
}

static struct tag *find_alias(const struct hf_sp_host *host, uint64_t alias)
{
    struct tag *tag = NULL;

    HASH_FIND(by_alias, host->aliases, &alias, sizeof alias, tag);
    return tag;
}

void hf_sp_host_forget(struct hf_sp_host *host)
{
    host->tally.online = host->seen_live = false;
    HASH_CLEAR(by_alias, host->aliases);
    for (struct device *device = host->devices; device != NULL; device = device->hh.next)
        device->birth = 0;
}

static bool is_named(const struct hf_wire_metric *metric, const char *name)
{
    return hf_bytes_equal(metric->at[HF_WIRE_NAME].bytes, hf_bytes_of(name));
}

static int bdseq_in(const struct hf_wire_metric *metric)
{
    const bool valid = is_named(metric, "bdSeq") && metric->at[HF_WIRE_LONG].given &&
                       metric->at[HF_WIRE_DATATYPE].bits == HF_WIRE_TYPE_INT64 &&
                       metric->at[HF_WIRE_LONG].bits <= UINT8_MAX;

    return valid ? (int)metric->at[HF_WIRE_LONG].bits : -1;
}

static void hear_node_death(struct hf_sp_host *host, struct hf_wire_payload *payload)
{
    struct hf_wire_metric metric;
    const int bdseq = hf_wire_next(payload, &metric) ? bdseq_in(&metric) : -1;

    holds(host, !payload->seq.given, "payloads-ndeath-seq");
    holds(host, !host->message->retain, "payloads-ndeath-will-message-retain");
    holds(host, bdseq >= 0, "message-flow-edge-node-birth-publish-will-message-payload-bdSeq");
    holds(host, !hf_wire_next(payload, &metric), "topics-ndeath-payload");
    if (host->tally.online && bdseq == host->tally.bdseq) {
        host->tally.ndeaths++;
        hf_sp_host_forget(host);
    }
}

static void hear_node_birth(struct hf_sp_host *host, struct hf_wire_payload *payload)
{
    struct hf_wire_metric metric;
    bool has_rebirth = false;
    int bdseq = -1;

    while (hf_wire_next(payload, &metric)) {
        const struct hf_wire_field *at = metric.at;

        holds(host, at[HF_WIRE_TIME].given, "payloads-name-birth-data-requirement");
        bdseq = HF_MAX(bdseq, bdseq_in(&metric));
        if (!is_named(&metric, "Node Control/Rebirth")) {
            holds(host, at[HF_WIRE_ALIAS].given, "payloads-alias-birth-requirement");
            continue;
        }
        has_rebirth = true;
        holds(host, !at[HF_WIRE_ALIAS].given,
              "operational-behavior-data-commands-rebirth-name-aliases");
        holds(host, at[HF_WIRE_DATATYPE].bits == HF_WIRE_TYPE_BOOLEAN,
              "operational-behavior-data-commands-rebirth-datatype");
        holds(host, at[HF_WIRE_BOOLEAN].given && at[HF_WIRE_BOOLEAN].bits == 0,
              "operational-behavior-data-commands-rebirth-value");
    }
    holds(host, payload->seq.bits == 0, "topics-nbirth-seq-num");
    holds(host, has_rebirth, "topics-nbirth-rebirth-metric");
    holds(host, bdseq >= 0, "topics-nbirth-bdseq-included");
    hf_sp_host_forget(host);
    host->tally.online = true;
    host->tally.bdseq = bdseq;
    host->tally.nbirths++;
    host->tally.historical_after_live = 0;
}

static void tell(struct hf_sp_host *host, const struct tag *tag,
                 const struct hf_wire_metric *metric)
{
    static const char *const types[] = {
        [HF_WIRE_TYPE_INT64] = ":Int64",   [HF_WIRE_TYPE_UINT64] = ":UInt64",
        [HF_WIRE_TYPE_DOUBLE] = ":Double", [HF_WIRE_TYPE_BOOLEAN] = ":Boolean",
        [HF_WIRE_TYPE_STRING] = ":String",
    };
    const bool historical = metric->at[HF_WIRE_HISTORICAL].bits != 0;

    hf_buffer_printf(&host->story, " %s%s=%s", tag->name,
                     metric->at[HF_WIRE_NAME].given ? types[tag->datatype] : "",
                     historical ? "(" : "");
    hf_wire_print(&host->story, metric, tag->datatype);
    hf_buffer_printf(&host->story, "%s", historical ? ")" : "");
}

static void take_value(struct hf_sp_host *host, struct tag *tag,
                       const struct hf_wire_metric *metric, int64_t *latest_ms)
{
    const int64_t time_ms = (int64_t)metric->at[HF_WIRE_TIME].bits;

    holds(host, metric->at[HF_WIRE_TIME].given, "payloads-name-birth-data-requirement");
    holds(host,
          metric->at[hf_wire_place_of(tag->datatype)].given != (metric->at[HF_WIRE_NULL].bits != 0),
          "operational-behavior-data-publish-dbirth-values");
    if (host->tells)
        tell(host, tag, metric);
    if (metric->at[HF_WIRE_HISTORICAL].bits != 0)
        return;
    holds(host, time_ms >= *latest_ms, "operational-behavior-data-publish-dbirth-order");
    tag->time_ms = *latest_ms = time_ms;
    hf_buffer_clear(&tag->value);
    hf_wire_print(&tag->value, metric, tag->datatype);
}

static void hear_device_birth(struct hf_sp_host *host, struct device *device,
                              struct hf_wire_payload *payload)
{
    struct hf_wire_metric metric;
    int64_t latest_ms = 0;

    device->birth = ++host->tally.dbirths;
    while (hf_wire_next(payload, &metric)) {
        const struct hf_wire_field *at = metric.at;
        const uint64_t datatype = at[HF_WIRE_DATATYPE].bits;

        if (!holds(host, at[HF_WIRE_NAME].bytes.size > 0 && at[HF_WIRE_ALIAS].given,
                   "payloads-alias-birth-requirement") ||
            !holds(host, hf_wire_place_of(datatype) != 0, "payloads-metric-datatype-req"))
            return;
        struct tag *tag = find_tag(device, at[HF_WIRE_NAME].bytes);
        const struct tag *holder = find_alias(host, at[HF_WIRE_ALIAS].bits);

        holds(host, tag->birth != device->birth && (holder == NULL || holder == tag),
              "payloads-alias-uniqueness");
        holds(host, at[HF_WIRE_HISTORICAL].bits == 0, "topics-dbirth-metrics");
        holds(host, tag->datatype == 0 || tag->datatype == datatype, "a data type has changed");
        if (find_alias(host, tag->alias) == tag)
            HASH_DELETE(by_alias, host->aliases, tag); /* NOLINT(clang-analyzer-core.*) */
        tag->birth = device->birth;
        tag->datatype = datatype;
        tag->alias = at[HF_WIRE_ALIAS].bits;
        HASH_ADD(by_alias, host->aliases, alias, sizeof tag->alias, tag);
        take_value(host, tag, &metric, &latest_ms);
    }
}

static void count_number(struct hf_sp_host *host, double number)
{
    char numbered[48];

    snprintf(numbered, sizeof numbered, "{\"seq\":%.0f,}", number);
    hf_arrivals_add(&host->numbers, hf_bytes_of(numbered));
}

static void hear_data(struct hf_sp_host *host, const struct device *device,
                      struct hf_wire_payload *payload)
{
    struct hf_sp_tally *tally = &host->tally;
    struct hf_wire_metric metric;
    int64_t latest_ms = 0;
    size_t count = 0;

    tally->ddatas++;
    for (; hf_wire_next(payload, &metric); count++) {
        const struct hf_wire_field *at = metric.at;
        const bool historical = at[HF_WIRE_HISTORICAL].bits != 0;
        struct tag *tag = find_alias(host, at[HF_WIRE_ALIAS].bits);
        double number;

        holds(host, !at[HF_WIRE_NAME].given, "payloads-alias-data-cmd-requirement");
        holds(host, !at[HF_WIRE_DATATYPE].given, "payloads-metric-datatype-not-req");
        if (!holds(host, tag != NULL && tag->device == device && tag->birth == device->birth,
                   "topics-dbirth-metric-reqs"))
            return;
        take_value(host, tag, &metric, &latest_ms);
        ++*(historical ? &tally->historical : &tally->live);
        tally->historical_after_live += historical && host->seen_live;
        host->seen_live |= !historical;
        memcpy(&number, &at[HF_WIRE_DOUBLE].bits, sizeof number);
        if (at[HF_WIRE_DOUBLE].given && strcmp(tag->name, "seq") == 0)
            count_number(host, number);
    }
    holds(host, count > 0, "topics-ddata-payload");
}

static void hear_device(struct hf_sp_host *host, struct hf_bytes id,
                        struct hf_wire_payload *payload)
{
    if (!host->tally.online) {
        host->tally.strays++;
        return;
    }
    if (!holds(host, id.size > 0 && memchr(id.data, '/', id.size) == NULL,
               "topic-structure-namespace-valid-device-id"))
        return;
    struct device *device = find_device(host, id);

    holds(host, payload->seq.bits == (host->seq + 1) % 256, "payloads-*-seq-inc");
    if (strcmp(host->verb, "dbirth") == 0) {
        hear_device_birth(host, device, payload);
    } else if (!holds(host, device->birth != 0, "payloads-ddata-order")) {
        return;
    } else if (strcmp(host->verb, "ddata") == 0) {
        hear_data(host, device, payload);
    } else if (holds(host, strcmp(host->verb, "ddeath") == 0, "topic-structure")) {
        device->birth = 0;
        host->tally.ddeaths++;
    }
}

void hf_sp_host_hear(struct hf_sp_host *host, const struct hf_message *message)
{
    char topic[4096];
    char verb[sizeof host->verb] = "";
    int end = 0;
    struct hf_wire_payload payload;

    snprintf(topic, sizeof topic, "%.*s", HF_BYTES_ARG(message->topic));
    if (sscanf(topic, "spBv1.0/plant/%7[A-Z]/gw1%n", verb, &end) != 1 || end == 0 ||
        strcmp(verb, "NCMD") == 0)
        return;
    for (size_t i = 0; i < sizeof verb; i++)
        host->verb[i] = (char)(verb[i] != '\0' ? verb[i] - 'A' + 'a' : 0);
    host->message = message;
    host->tally.largest = HF_MAX(host->tally.largest, hf_message_size(message));
    if (!holds(host, hf_wire_open(message->payload, &payload), "topics-*-payload"))
        return;

    const char *id = topic + end + (topic[end] == '/');
    if (host->tells)
        hf_buffer_printf(&host->story, "%s%s%s", verb, *id != '\0' ? " " : "", id);
    holds(host, verb[0] == 'D' || topic[end] == '\0',
          "topic-structure-namespace-device-id-non-associated-message-types");
    if (strcmp(verb, "NDEATH") == 0) {
        hear_node_death(host, &payload);
    } else {
        holds(host, message->qos == 0 && !message->retain, "topics-*-mqtt");
        holds(host, payload.time.bits > EARLIEST_MS, "payloads-*-timestamp");
        holds(host, payload.seq.given, "payloads-sequence-num-always-included");
        if (strcmp(verb, "NBIRTH") == 0)
            hear_node_birth(host, &payload);
        else
            hear_device(host, hf_bytes_of(id), &payload);
        host->seq = payload.seq.bits;
    }
    holds(host, !payload.rest.failed, "topics-*-payload");
    if (host->tells)
        hf_buffer_printf(&host->story, "\n");
}

struct hf_sp_host *hf_sp_host_new(bool story)
{
    struct hf_sp_host *host = hf_must_alloc(sizeof *host);

    host->tells = story;
    return host;
}

void hf_sp_host_free(struct hf_sp_host *host)
{
    struct device *device = host->devices;

    HASH_CLEAR(by_alias, host->aliases);
    HASH_CLEAR(hh, host->devices);
    for (struct device *next; device != NULL; device = next) {
        struct tag *tag = device->tags;

        HASH_CLEAR(hh, device->tags);
        for (struct tag *next_tag; tag != NULL; tag = next_tag) {
            next_tag = tag->hh.next;
            hf_buffer_free(&tag->value);
            free(tag);
        }
        next = device->hh.next;
        free(device);
    }
    hf_arrivals_free(&host->numbers);
    hf_buffer_free(&host->story);
    hf_buffer_free(&host->told);
    free(host);
}

struct hf_sp_tally hf_sp_host_tally(const struct hf_sp_host *host)
{
    struct hf_sp_tally tally = host->tally;

    tally.numbers = host->numbers.tally;
    return tally;
}

const struct hf_arrivals *hf_sp_host_numbers(const struct hf_sp_host *host)
{
    return &host->numbers;
}

const char *hf_sp_host_value(struct hf_sp_host *host, const char *device, const char *metric)
{
    const struct tag *tag = find_tag(find_device(host, hf_bytes_of(device)), hf_bytes_of(metric));

    return tag->birth != 0 && tag->birth == tag->device->birth ? (const char *)tag->value.data
                                                               : "stale";
}

int64_t hf_sp_host_time(struct hf_sp_host *host, const char *device, const char *metric)
{
    return find_tag(find_device(host, hf_bytes_of(device)), hf_bytes_of(metric))->time_ms;
}

const char *hf_sp_host_story(struct hf_sp_host *host)
{
    hf_buffer_clear(&host->told);
    hf_buffer_printf(&host->told, "%.*s", (int)host->story.size,
                     host->story.size > 0 ? (const char *)host->story.data : "");
    hf_buffer_clear(&host->story);
    return (const char *)host->told.data;
}
