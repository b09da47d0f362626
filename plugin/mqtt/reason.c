#include "reason.h"

#include "holdfast/log.h"

#define QUOTED_MAX ((size_t)160)

struct reason {
    uint8_t code;
    enum hf_verdict verdict;
    enum hf_blame blame;
    const char *meaning;
};

static const struct reason reasons[] = {
    {0x00, HF_VERDICT_OK, HF_BLAME_NONE, "normal disconnection"},
    {0x10, HF_VERDICT_OK, HF_BLAME_MAYBE, "no matching subscribers"},
    {0x80, HF_VERDICT_SUSPECT, HF_BLAME_MAYBE, "unspecified error"},
    {0x81, HF_VERDICT_SUSPECT, HF_BLAME_MAYBE, "malformed packet"},
    {0x82, HF_VERDICT_SUSPECT, HF_BLAME_MAYBE, "protocol error"},
    {0x83, HF_VERDICT_SUSPECT, HF_BLAME_MAYBE, "an error particular to this server"},
    {0x84, HF_VERDICT_SUSPECT, HF_BLAME_NONE,
     "unsupported protocol version; check bridge_protocol_version"},
    {0x85, HF_VERDICT_SUSPECT, HF_BLAME_NONE, "client id not valid"},
    {0x86, HF_VERDICT_SUSPECT, HF_BLAME_NONE, "bad user name or password"},
    {0x87, HF_VERDICT_SUSPECT, HF_BLAME_MAYBE, "not authorised"},
    {0x88, HF_VERDICT_LATER, HF_BLAME_NONE, "server unavailable"},
    {0x89, HF_VERDICT_LATER, HF_BLAME_NONE, "server busy"},
    {0x8A, HF_VERDICT_SUSPECT, HF_BLAME_NONE, "banned"},
    {0x8B, HF_VERDICT_LATER, HF_BLAME_NONE, "server shutting down"},
    {0x8C, HF_VERDICT_SUSPECT, HF_BLAME_NONE, "bad authentication method"},
    {0x8D, HF_VERDICT_SUSPECT, HF_BLAME_NONE, "keepalive timeout"},
    {0x8E, HF_VERDICT_SUSPECT, HF_BLAME_NONE, "another client connected with the same client id"},
    {0x8F, HF_VERDICT_SUSPECT, HF_BLAME_NONE, "topic filter invalid"},
    {0x90, HF_VERDICT_NEVER, HF_BLAME_MESSAGE, "topic name invalid"},
    {0x91, HF_VERDICT_LATER, HF_BLAME_NONE, "packet id in use"},
    {0x92, HF_VERDICT_LATER, HF_BLAME_NONE, "packet id not found"},
    {0x93, HF_VERDICT_LATER, HF_BLAME_NONE, "too many messages in flight"},
    {0x94, HF_VERDICT_SUSPECT, HF_BLAME_NONE, "topic alias invalid"},
    {0x95, HF_VERDICT_NEVER, HF_BLAME_MESSAGE, "packet too large"},
    {0x96, HF_VERDICT_LATER, HF_BLAME_NONE, "message rate too high"},
    {0x97, HF_VERDICT_LATER, HF_BLAME_NONE, "quota exceeded"},
    {0x98, HF_VERDICT_SUSPECT, HF_BLAME_NONE, "administrative action"},
    {0x99, HF_VERDICT_NEVER, HF_BLAME_MESSAGE, "payload format invalid"},
    {0x9A, HF_VERDICT_SUSPECT, HF_BLAME_NONE, "retain not supported"},
    {0x9B, HF_VERDICT_SUSPECT, HF_BLAME_NONE, "QoS not supported"},
    {0x9C, HF_VERDICT_SUSPECT, HF_BLAME_NONE, "use another server"},
    {0x9D, HF_VERDICT_SUSPECT, HF_BLAME_NONE, "server moved"},
    {0x9E, HF_VERDICT_SUSPECT, HF_BLAME_NONE, "shared subscriptions not supported"},
    {0x9F, HF_VERDICT_LATER, HF_BLAME_NONE, "connection rate exceeded"},
    {0xA0, HF_VERDICT_SUSPECT, HF_BLAME_NONE, "maximum connect time reached"},
    {0xA1, HF_VERDICT_SUSPECT, HF_BLAME_NONE, "subscription identifiers not supported"},
    {0xA2, HF_VERDICT_SUSPECT, HF_BLAME_NONE, "wildcard subscriptions not supported"},
};

static const struct reason *find(uint8_t code)
{
    static const struct reason unknown = {0, HF_VERDICT_SUSPECT, HF_BLAME_MAYBE, "unknown reason"};

    for (size_t i = 0; i < HF_COUNT(reasons); i++) {
        if (reasons[i].code == code)
            return &reasons[i];
    }
    return &unknown;
}

enum hf_verdict hf_mqtt_verdict(uint8_t code)
{
    return find(code)->verdict;
}

enum hf_blame hf_mqtt_blame(uint8_t code)
{
    return find(code)->blame;
}

static void quote(struct hf_error *out, const char *lead, struct hf_bytes text)
{
    text.size = HF_MIN(text.size, QUOTED_MAX);
    if (text.size > 0)
        hf_error_set(out, "%s; %s \"%.*s\"", out->text, lead, HF_BYTES_ARG(text));
}

void hf_mqtt_explain(struct hf_error *out, const char *what, const struct hf_mqtt_reply *reply)
{
    hf_error_set(out, "%s: %s (0x%02X)", what, find(reply->code)->meaning, reply->code);
    quote(out, "it says", reply->reason);
    quote(out, "it points to", reply->other_server);
    hf_make_printable(out->text);
}
