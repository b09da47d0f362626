#include "block.h"

#include <errno.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "bridge.h"
#include "fingerprint.h"
#include "holdfast/topic.h"
#include "http.h"
#include "packing.h"
#include "sparkplug.h"

#define MAX_REMARKS 1000

enum hf_status hf_add_remark(struct hf_arena *arena, struct hf_place place, const char *name,
                             const char *text, struct hf_error *err)
{
    struct hf_config *config = &arena->config;
    const struct hf_place_text where = hf_place_text(place);

    if (config->remark_count > MAX_REMARKS)
        return HF_OK;
    char *remark = config->remark_count < MAX_REMARKS
                       ? hf_arena_printf(arena, "%s: %s: %s", where.text, name, text)
                       : hf_arena_printf(arena, "%s: further remarks are left out", where.text);
    config->remarks = hf_arena_extend(arena, config->remarks, config->remark_count, sizeof remark);
    if (config->remarks == NULL || remark == NULL)
        return hf_fail_memory(err);
    config->remarks[config->remark_count++] = remark;
    return HF_OK;
}

static struct hf_place place_of(const struct hf_block *block, const char *name)
{
    return block->uses.rows[hf_directive_find(hf_bytes_of(name)) - hf_directives].place;
}

static enum hf_status remark_on(struct hf_arena *arena, const struct hf_block *block,
                                const char *name, const char *text, struct hf_error *err)
{
    return hf_add_remark(arena, place_of(block, name), name, text, err);
}

static bool trusts_authorities(const struct hf_tls_config *tls)
{
    return tls->cafile != NULL || tls->capath != NULL || tls->use_os_certs;
}

static const char *tls_fault(const struct hf_tls_config *tls)
{
    if (tls->psk != NULL && tls->psk_identity == NULL)
        return "bridge_psk needs bridge_identity";
    if (tls->psk_identity != NULL && tls->psk == NULL)
        return "bridge_identity needs bridge_psk";
    if (tls->psk != NULL && (tls->cafile != NULL || tls->capath != NULL || tls->certfile != NULL))
        return "bridge_psk cannot be used together with certificates";
    if (tls->keyfile != NULL && tls->certfile == NULL)
        return "bridge_keyfile needs bridge_certfile";
    /* Mosquitto would connect, and send everything in the clear. */
    if (tls->certfile != NULL && !trusts_authorities(tls))
        return "bridge_certfile needs bridge_cafile, bridge_capath or bridge_tls_use_os_certs, "
               "which turn TLS on";
    return NULL;
}

static const char *connection_fault(const struct hf_connection_config *connection)
{
    if (connection->address_count == 0)
        return "it has no address";
    if (connection->topic_count == 0 && connection->status_topic == NULL &&
        !connection->fed_by_rule)
        return "it has no topic line";
    if (connection->password != NULL && connection->username == NULL &&
        hf_protocol_is_before_v5(connection->protocol))
        return "remote_password needs remote_username before MQTT 5";
    return tls_fault(&connection->tls);
}

/* Why a directive with this need does nothing in this connection; NULL if it does something. */
static const char *unmet(enum hf_need need, const struct hf_connection_config *connection)
{
    switch (need) {
    case HF_NEEDS_TLS:
        return hf_tls_is_on(&connection->tls) ? NULL : "no effect, since TLS is off";
    case HF_NEEDS_CERTIFICATES:
        return trusts_authorities(&connection->tls) ? NULL : "no effect without TLS by certificate";
    case HF_NEEDS_V5:
        return hf_protocol_is_before_v5(connection->protocol) ? "no effect before MQTT 5" : NULL;
    case HF_NEEDS_LAZY:
        return connection->start_type == HF_START_LAZY ? NULL : "no effect without start_type lazy";
    case HF_NEEDS_PRIMARY_HOST:
        return connection->primary_host != NULL ? NULL : "no effect without primary_host";
    case HF_NEEDS_PACK:
        return connection->pack ? NULL : "no effect without pack true";
    case HF_NEEDS_SPARKPLUG:
        return connection->format == HF_FORMAT_SPARKPLUG ? NULL
                                                         : "no effect without format sparkplug";
    case HF_NEEDS_NOTHING:
        break;
    }
    return NULL;
}

/* Names each line that does nothing, as it would in Mosquitto, and takes out its setting where
 * that would be in the way. */
static enum hf_status remark_on_idle_lines(struct hf_arena *arena, struct hf_block *block,
                                           struct hf_error *err)
{
    struct hf_tls_config *tls = &block->connection.tls;
    enum hf_status status = HF_OK;

    if (tls->certfile != NULL && tls->keyfile == NULL) {
        tls->certfile = NULL;
        status =
            remark_on(arena, block, "bridge_certfile", "no effect without bridge_keyfile", err);
    } else if (tls->psk != NULL && tls->use_os_certs) {
        tls->psk = NULL;
        tls->psk_size = 0;
        tls->psk_identity = NULL;
        status =
            remark_on(arena, block, "bridge_psk", "no effect beside bridge_tls_use_os_certs", err);
    }
    for (size_t i = 0; status == HF_OK && i < hf_directive_count; i++) {
        const struct hf_place place = block->uses.rows[i].place;
        const char *why = unmet(hf_directives[i].need, &block->connection);
        if (place.line > 0 && why != NULL)
            status = hf_add_remark(arena, place, hf_directives[i].name, why, err);
    }
    return status;
}

static bool agree(const char *taken, const char *offered)
{
    return offered == NULL || strcmp(taken, offered) == 0;
}

/* The watch is the only local client, so it takes the first login that it is given. */
static enum hf_status offer_local_login(struct hf_arena *arena, const struct hf_block *block,
                                        struct hf_error *err)
{
    struct hf_config *config = &arena->config;
    const struct hf_connection_config *connection = &block->connection;

    if (connection->local_username == NULL && connection->local_password == NULL)
        return HF_OK;
    const char *name = connection->local_username != NULL ? "local_username" : "local_password";
    if (!config->watch)
        return remark_on(arena, block, name, "no effect with watch false", err);
    if (config->local_username == NULL)
        config->local_username = connection->local_username;
    if (config->local_username == NULL)
        return remark_on(arena, block, name, "no effect without local_username", err);

    const bool same_user = agree(config->local_username, connection->local_username);
    if (same_user && config->local_password == NULL)
        config->local_password = connection->local_password;
    if (same_user && agree(config->local_password, connection->local_password))
        return HF_OK;
    return remark_on(arena, block, name,
                     "no effect, since the watch serves all connections with one login, and has "
                     "been given another",
                     err);
}

static enum hf_status fill_in_names(struct hf_arena *arena, struct hf_connection_config *connection,
                                    struct hf_error *err)
{
    char hostname[HF_MAX_HOST + 1] = "";

    if (connection->clientid == NULL) {
        if (gethostname(hostname, HF_MAX_HOST) != 0)
            return hf_fail(err, HF_EIO, "no host name for the client id: %s", strerror(errno));
        connection->clientid = hf_arena_printf(arena, "%s.%s", hostname, connection->name);
    }
    if (connection->clientid != NULL && connection->notification_topic == NULL)
        connection->notification_topic =
            hf_arena_printf(arena, "$SYS/broker/connection/%s/state", connection->clientid);
    if (connection->clientid == NULL || connection->notification_topic == NULL)
        return hf_fail_memory(err);

    const char *fault = hf_topic_name_fault(hf_bytes_of(connection->notification_topic));
    if (connection->notifications && fault != NULL)
        return hf_fail(err, HF_EINVAL,
                       "its client id cannot be part of a topic, since %s; set notification_topic",
                       fault);
    return HF_OK;
}

bool hf_same_server(const struct hf_connection_config *a, const struct hf_connection_config *b)
{
    return a->addresses->port == b->addresses->port &&
           strcasecmp(a->addresses->host, b->addresses->host) == 0;
}

static bool same_session(const struct hf_connection_config *a, const struct hf_connection_config *b)
{
    return strcmp(a->clientid, b->clientid) == 0 && hf_same_server(a, b) &&
           /* Hosted brokers keep each account's client ids apart. */
           strcmp(a->username ? a->username : "", b->username ? b->username : "") == 0;
}

/* Mosquitto takes any word for a name, but here it is a level of the topics under $SYS. */
static enum hf_status make_name_a_level(struct hf_arena *arena, struct hf_block *block,
                                        struct hf_error *err)
{
    char *name = block->connection.name;
    struct hf_error remark;

    if (strpbrk(name, "/+#") == NULL)
        return HF_OK;
    for (char *at = name; (at = strpbrk(at, "/+#")) != NULL;)
        *at = '_';
    hf_error_set(&remark, "known here as %s, since a name cannot hold /, + or #", name);
    return remark_on(arena, block, "connection", remark.text, err);
}

static enum hf_status check_against_others(const struct hf_config *config,
                                           const struct hf_connection_config *connection,
                                           struct hf_error *err)
{
    for (size_t i = 0; i < config->connection_count; i++) {
        const struct hf_connection_config *other = &config->connections[i];
        if (strcmp(connection->name, other->name) == 0)
            return hf_fail(err, HF_EINVAL, "duplicate name, once each /, + and # has become _");
        if (same_session(connection, other))
            return hf_fail(err, HF_EINVAL,
                           "it has the address and remote_clientid of connection %s, so each "
                           "would disconnect the other",
                           other->name);
    }
    return HF_OK;
}

enum hf_status hf_complete_block(struct hf_arena *arena, struct hf_block *block,
                                 struct hf_error *err)
{
    struct hf_connection_config *connection = &block->connection;
    enum hf_status status = hf_complete_http(arena, block, err);

    if (status != HF_OK)
        return status;
    const char *fault = connection_fault(connection);
    if (fault != NULL)
        return hf_fail(err, HF_EINVAL, "%s", fault);
    if (place_of(block, "bridge_session_expiry_interval").line == 0)
        connection->session_expiry_s = connection->cleansession ? 0 : UINT32_MAX;
    if (place_of(block, "primary_host_keepalive").line == 0)
        connection->primary_host_keepalive_ms = connection->keepalive_s * INT64_C(1000);

    status = fill_in_names(arena, connection, err);
    if (status == HF_OK)
        status = hf_complete_sparkplug(arena, block, err);
    if (status == HF_OK)
        status = hf_check_packing(connection, err);
    if (status == HF_OK)
        status = make_name_a_level(arena, block, err);
    if (status == HF_OK)
        status = check_against_others(&arena->config, connection, err);
    if (status == HF_OK)
        status = remark_on_idle_lines(arena, block, err);
    if (status == HF_OK)
        status = offer_local_login(arena, block, err);
    if (status == HF_OK)
        connection->fingerprint = hf_fingerprint(connection, &block->uses);
    return status;
}
