#include "sys.h"

static const char *const journal_figures[] = {"bytes", "refused", NULL};
static const char *const connection_figures[] = {"state",  "accepted", "delivered", "queued",
                                                 "parked", "dropped",  "held",      NULL};
static const char *const rule_figures[] = {"matched", "produced", "failed", NULL};

static void publish_figures(const struct hf_host *host, const char *group, const char *name,
                            const json_t *object, const char *const *figures, json_t *published,
                            json_t *gone)
{
    for (; *figures != NULL; figures++) {
        json_t *value = json_object_get(object, *figures);
        json_t *topic = json_sprintf("$SYS/holdfast/%s%s/%s", group, name, *figures);
        json_t *text = json_is_string(value)
                           ? json_incref(value)
                           : json_sprintf("%" JSON_INTEGER_FORMAT, json_integer_value(value));

        if (value != NULL && topic != NULL && text != NULL &&
            !json_equal(text, json_object_get(published, json_string_value(topic))) &&
            hf_host_retain(host, json_string_value(topic), json_string_value(text)))
            json_object_set(published, json_string_value(topic), text);
        json_object_del(gone, json_string_value(topic));
        json_decref(topic);
        json_decref(text);
    }
}

void hf_sys_publish(const struct hf_host *host, json_t *report, json_t *published)
{
    json_t *connections = json_object_get(report, "connections");
    json_t *rules = json_object_get(report, "rules");
    json_t *gone = report != NULL ? json_copy(published) : NULL;
    const char *name;
    const json_t *value;

    publish_figures(host, "journal", "", json_object_get(report, "journal"), journal_figures,
                    published, gone);
    json_object_foreach (connections, name, value)
        publish_figures(host, "connections/", name, value, connection_figures, published, gone);
    json_object_foreach (rules, name, value)
        publish_figures(host, "rules/", name, value, rule_figures, published, gone);
    json_object_foreach (gone, name, value) {
        if (hf_host_retain(host, name, ""))
            json_object_del(published, name);
    }
    json_decref(gone);
}
