/* What an operator sees: the status report, its figures under $SYS/holdfast/, and the socket in the
 * journal's folder through which the holdfast command asks. Only file permissions guard that.
 *
 * A request is a JSON object on one line, such as {"command":"status"}. The reply is one too:
 * {"result":...} or {"error":"..."}. JSON here is Jansson's, never cJSON's, because Mosquitto 2.1
 * points cJSON at its own allocator, which only its own thread may call. */
#ifndef HOLDFAST_CONTROL_H
#define HOLDFAST_CONTROL_H

#include <jansson.h>

#include "holdfast/forward.h"
#include "holdfast/host.h"
#include "holdfast/watch.h"

/* With a connection's name after it: the journal note that, unless empty, says it is paused. */
#define HF_PAUSE_NOTE "paused/"

struct hf_connection_report {
    struct hf_forward_status forward;
    struct hf_uplink_remarks remarks;
    uint64_t relayed; /* By QoS 0 topic lines, since the start. */
    uint64_t not_relayed;
    uint64_t received; /* Messages that came down, since the start. */
};

/* What commands work on. With the broker down there is only the journal, and the rest is NULL. */
struct hf_scene {
    struct hf_journal *journal;
    const struct hf_config *config;
    struct hf_watch *watch;
    struct hf_rules *rules;
    struct hf_gates *gates;
    const struct hf_route *route;
    /* These are called on the control thread. connection is an index into the configuration's. */
    void (*report)(void *context, size_t connection, struct hf_connection_report *report);
    void (*pause)(void *context, size_t connection, bool paused);
    enum hf_lane (*lane_of)(void *context, size_t connection, struct hf_bytes upstream_topic);
    /* Sends a message about the gateway itself, ahead of any backlog, if the link is up. */
    void (*tell)(void *context, size_t connection, const struct hf_message *message);
    void *context;
};

struct hf_control;

/* Starts the control thread. scene is copied; what it points to, and host, are borrowed until the
 * stop. A socket that cannot be made yet, as on a full disk, is logged and tried again. */
enum hf_status hf_control_start(const struct hf_scene *scene, const struct hf_host *host,
                                struct hf_control **out, struct hf_error *err);
/* Accepts NULL. */
void hf_control_stop(struct hf_control *control);

/* Between these two the control thread leaves the scene alone, so that it can be replaced. */
void hf_control_suspend(struct hf_control *control);
void hf_control_resume(struct hf_control *control, const struct hf_scene *scene);

/* Asks the plugin that runs the journal in dir. The caller releases *result.
 *
 * Errors: HF_ENOTFOUND (none is running), HF_EINVAL (it turned the request down), HF_EIO. */
enum hf_status hf_control_ask(const char *dir, const json_t *request, json_t **result,
                              struct hf_error *err);

/* Runs the same request on a journal that the caller has opened. */
enum hf_status hf_control_run(struct hf_journal *journal, const json_t *request, json_t **result,
                              struct hf_error *err);

/* Logs each connection that has messages in the journal and is not in the configuration. */
void hf_control_log_removed(const struct hf_scene *scene, const struct hf_log *log);

#endif
