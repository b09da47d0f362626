/* Blocks that work in Mosquitto, the directives added to them, and the fingerprint. */
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "holdfast/config.h"
#include "support/scratch.h"
#include "support/suite.h"

#define OPEN "connection c\naddress h\n"
#define BLOCK OPEN "topic t\n"

static struct hf_config *config;
static const struct hf_connection_config *connection;

static void unload(void)
{
    hf_config_free(config);
    config = NULL;
}

static void load_file(const char *path)
{
    struct hf_error err;

    unload();
    ck_assert_ok(hf_config_from_file(path, &config, &err), &err);
    connection = config->connections;
}

#define load(...) load_file(hf_scratch_file("holdfast.conf", __VA_ARGS__))

START_TEST(the_defaults_are_mosquittos)
{
    load(BLOCK);
    ck_assert(config->watch && !config->local_address.host && !config->local_username);
    ck_assert(connection->try_private && connection->attempt_unsubscribe);
    ck_assert(connection->outgoing_retain && !connection->round_robin);
    ck_assert(!hf_tls_is_on(&connection->tls) && !connection->live_first && !connection->stamp);
    ck_assert_int_eq(connection->start_type, HF_START_AUTOMATIC);
    ck_assert_uint_eq(connection->threshold, 10);
    ck_assert_int_eq(connection->idle_timeout_ms, 60000);
    ck_assert_uint_eq(connection->max_topic_alias, 10);
    ck_assert(!connection->max_size && !connection->bandwidth && !connection->max_rate);
    ck_assert_uint_eq(config->remark_count, 0);
}
END_TEST

START_TEST(some_defaults_follow_other_directives)
{
    load(BLOCK "keepalive_interval 20");
    ck_assert_uint_eq(connection->session_expiry_s, UINT32_MAX);
    ck_assert_int_eq(connection->primary_host_keepalive_ms, 20000);
    load(BLOCK "cleansession true");
    ck_assert_uint_eq(connection->session_expiry_s, 0);
    load(BLOCK "bridge_session_expiry_interval 0");
    ck_assert_uint_eq(connection->session_expiry_s, 0);
    load(BLOCK "cleansession true\nbridge_session_expiry_interval 0xFFFFFFFF");
    ck_assert_uint_eq(connection->session_expiry_s, UINT32_MAX);
}
END_TEST

START_TEST(the_bridges_directives_reach_their_fields)
{
    load("connection c\naddresses a [::1]:2 ::2:3 # three\ntopic t\nround_robin true\n"
         "restart_timeout 2 3 4\nstart_type lazy\nthreshold 5\nidle_timeout 6\n"
         "notifications_local_only true\ntry_private false\nbridge_attempt_unsubscribe false\n"
         "bridge_outgoing_retain false\nbridge_max_packet_size 7\nbridge_max_topic_alias 0\n"
         "bridge_receive_maximum 8\nbridge_session_expiry_interval 9\nbridge_bind_address ::3\n"
         "bridge_tcp_keepalive 10 11 12\nbridge_tcp_user_timeout 13\nremote_password alone\n"
         "bridge_reload_type immediate\n");
    ck_assert_uint_eq(connection->address_count, 3);
    ck_assert_int_eq(connection->addresses[0].port, 1883);
    ck_assert_str_eq(connection->addresses[1].host, "::1");
    ck_assert_str_eq(connection->addresses[2].host, "::2");
    ck_assert_int_eq(connection->addresses[2].port, 3);
    ck_assert(connection->round_robin && connection->notifications_local_only);
    ck_assert(!connection->try_private && !connection->attempt_unsubscribe);
    ck_assert(!connection->outgoing_retain);
    ck_assert_int_eq(connection->restart_stable_ms, 4000);
    ck_assert_int_eq(connection->start_type, HF_START_LAZY);
    ck_assert_uint_eq(connection->threshold, 5);
    ck_assert_int_eq(connection->idle_timeout_ms, 6000);
    ck_assert_uint_eq(connection->max_packet_size, 7);
    ck_assert_uint_eq(connection->max_topic_alias, 0);
    ck_assert_uint_eq(connection->receive_maximum, 8);
    ck_assert_uint_eq(connection->session_expiry_s, 9);
    ck_assert_str_eq(connection->tcp.bind_address, "::3");
    ck_assert_uint_eq(connection->tcp.keepalive_idle_s, 10);
    ck_assert_uint_eq(connection->tcp.keepalive_interval_s, 11);
    ck_assert_uint_eq(connection->tcp.keepalive_count, 12);
    ck_assert_uint_eq(connection->tcp.user_timeout_ms, 13);
    ck_assert_str_eq(connection->password, "alone");
    ck_assert_uint_eq(config->remark_count, 0);
}
END_TEST

START_TEST(tls_directives_reach_their_fields)
{
    load(BLOCK "bridge_tls_use_os_certs true\nbridge_insecure true\nbridge_require_ocsp true\n"
               "bridge_tls_version tlsv1.3\nbridge_alpn a\nbridge_ciphers b:c\n"
               "bridge_ciphers_tls1.3 d\n");
    const struct hf_tls_config *tls = &connection->tls;
    ck_assert(hf_tls_is_on(tls) && tls->insecure && tls->require_ocsp && tls->require_v13);
    ck_assert_str_eq(tls->alpn, "a");
    ck_assert_str_eq(tls->ciphers, "b:c");
    ck_assert_str_eq(tls->ciphers_v13, "d");

    load(BLOCK "bridge_identity gate way\nbridge_psk 00fF10 # ours");
    ck_assert(hf_tls_is_on(&connection->tls));
    ck_assert_str_eq(connection->tls.psk_identity, "gate way");
    ck_assert_uint_eq(connection->tls.psk_size, 3);
    ck_assert_mem_eq(connection->tls.psk, "\x00\xFF\x10", 3);
    load(BLOCK "bridge_identity i\nbridge_psk 123");
    ck_assert_uint_eq(connection->tls.psk_size, 2);
    ck_assert_mem_eq(connection->tls.psk, "\x01\x23", 2);
}
END_TEST

START_TEST(link_controls_reach_their_fields)
{
    load(BLOCK "max_size 2MB\nbandwidth 1.5 Mbit\nmax_rate 90\nreplay_order live_first\n"
               "stamp true\npriority low #\npriority HIGH \"a b/+\"\npriority normal n\n"
               "expire 60 sensors/#\nexpire 2 h #\nprimary_host main scada\n"
               "primary_host_keepalive 30\nstatus_topic a/status 5m\n");
    ck_assert_uint_eq(connection->max_size, 2000000);
    ck_assert_uint_eq(connection->bandwidth, 1500000);
    ck_assert_uint_eq(connection->max_rate, 90);
    ck_assert(connection->live_first && connection->stamp);
    ck_assert_uint_eq(connection->priority_count, 3);
    ck_assert_int_eq(connection->priorities[0].lane, HF_LANE_LOW);
    ck_assert_str_eq(connection->priorities[0].pattern, "#");
    ck_assert_int_eq(connection->priorities[1].lane, HF_LANE_HIGH);
    ck_assert_str_eq(connection->priorities[1].pattern, "a b/+");
    ck_assert_int_eq(connection->priorities[2].lane, HF_LANE_NORMAL);
    ck_assert_uint_eq(connection->expiry_count, 2);
    ck_assert_int_eq(connection->expiries[0].after_ms, 60000);
    ck_assert_str_eq(connection->expiries[0].pattern, "sensors/#");
    ck_assert_int_eq(connection->expiries[1].after_ms, 7200000);
    ck_assert_str_eq(connection->expiries[1].pattern, "#");
    ck_assert_str_eq(connection->primary_host, "main scada");
    ck_assert_int_eq(connection->primary_host_keepalive_ms, 30000);
    ck_assert_str_eq(connection->status_topic, "a/status");
    ck_assert_int_eq(connection->status_interval_ms, 300000);

    load(OPEN "status_topic s 1m\nbandwidth 64kbit/s");
    ck_assert_uint_eq(connection->bandwidth, 64000);
}
END_TEST

static const struct {
    const char *line;
    const char *read; /* Directions, QoS, both prefixes, both patterns and the subscription. */
} topics[] = {
    {"t", "out 1 [] [] t t t"},
    {"t IN", "in 1 [] [] t t t"},
    {"# both 2 l/ r/", "outin 2 [l/] [r/] l/# r/# r/#"},
    {"\"\" in 0 l $SYS/r", "in 0 [l] [$SYS/r] l $SYS/r $SYS/r"},
    {"$share/g/t/# in", "in 1 [] [] t/# t/# $share/g/t/#"},
    {"$share/g/t in 1 l/ r/", "in 1 [l/] [r/] l/t r/t $share/g/r/t"},
    {"t in 1 l/ $share/g/r/", "in 1 [l/] [r/] l/t r/t $share/g/r/t"},
    {"# in 1 \"\" $share/g/", "in 1 [] [] # # $share/g/#"},
    {"g/t in 1 \"\" $share/", "in 1 [] [] t t $share/g/t"},
    {"\"\" in 1 l $share/g/r", "in 1 [l] [r] l r $share/g/r"},
    {"$shared/t", "out 1 [] [] $shared/t $shared/t $shared/t"},
    {"t out 2, l/", "out 2 [l/] [] l/t t t"},
    {"t both a/ b/", "outin 1 [b/] [] b/t t t"},
    {"t out 0 l/ r/ more", "out 0 [l/] [r/] l/t r/t r/t"},
    {"t in 2 # f\xFCr uns", "in 2 [] [] t t t"},
};

START_TEST(a_topic_line_maps_as_in_mosquitto)
{
    char read[128];

    load(OPEN "topic %s", topics[_i].line);
    const struct hf_topic_config *topic = connection->topics;
    snprintf(read, sizeof read, "%s%s %d [%s] [%s] %s %s %s", topic->out ? "out" : "",
             topic->in ? "in" : "", topic->qos, topic->local_prefix, topic->remote_prefix,
             topic->local_pattern, topic->remote_pattern, topic->subscription);
    ck_assert_str_eq(read, topics[_i].read);
}
END_TEST

#define V311 "bridge_protocol_version mqttv311\n"

static const struct {
    const char *lines;
    const char *remark;
} odd_lines[] = {
    {"local_clientid hunter2", ":4: local_clientid: no meaning here"},
    {"local_cleansession true", ":4: local_cleansession: no meaning here"},
    {"bridge_reload_type lazy", ":4: bridge_reload_type: lazy has no meaning"},
    {"try_private true\ntry_private false", ":4: try_private: no effect, since the block gives"},
    {"cleansession true hunter2", ":4: cleansession: the text after the value is ignored"},
    {"bridge_identity i\nbridge_psk 12 hunter2", ":5: bridge_psk: the text after the value"},
    {"keepalive_interval 30;", "read as 30"},
    {"keepalive_interval -1", "raised to 5 seconds"},
    {"topic u out site/", "is no prefix; the QoS is 1"},
    {"topic \"u\"", "the double quotes are taken off"},
    {"threshold 5", "no effect without start_type lazy"},
    {"bridge_insecure false", "no effect without TLS by certificate"},
    {"bridge_alpn mqtt", "no effect, since TLS is off"},
    {"bridge_cafile a\nbridge_tls_version tlsv1.1", "raised to tlsv1.2"},
    {"bridge_cafile a\nbridge_certfile c", ":5: bridge_certfile: no effect without bridge_keyfile"},
    {"bridge_tls_use_os_certs true\nbridge_identity i\nbridge_psk 12", "bridge_psk: no effect"},
    {V311 "stamp true", ":5: stamp: no effect before MQTT 5"},
    {V311 "bridge_session_expiry_interval 5", "no effect before MQTT 5"},
    {"primary_host_keepalive 5", "no effect without primary_host"},
    {"local_password hunter2", "no effect without local_username"},
    {"local_username u\nwatch false", "no effect with watch false"},
    {"connection d\naddress g 8883\ntopic t", "8883 is read as a host"},
    {"connection d\naddress g:8883/mqtt\ntopic t", "read as 8883"},
    {"connection my bridge\naddress g\ntopic t", "connection: the text after the value"},
};

START_TEST(an_odd_line_loads_and_is_named)
{
    load(BLOCK "%s", odd_lines[_i].lines);
    ck_assert_uint_eq(config->remark_count, 1);
    ck_assert_msg(strstr(config->remarks[0], odd_lines[_i].remark), "%s", config->remarks[0]);
    ck_assert_ptr_null(strstr(config->remarks[0], "hunter"));
}
END_TEST

START_TEST(the_last_of_a_repeated_option_counts)
{
    struct hf_survey survey;
    struct hf_error err;
    const char *path = hf_scratch_file(
        "holdfast.conf", BLOCK "restart_timeout 1 2 3\nrestart_timeout 7\nbridge_cafile /ca\n"
                               "bridge_certfile /c\nbridge_keyfile /old\nbridge_keyfile /new\n");

    ck_assert_ok(hf_config_survey(path, &survey, &err), &err);
    config = survey.config;
    ck_assert_int_eq(config->connections->restart_max_ms, 7000);
    ck_assert_int_eq(config->connections->restart_stable_ms, 0);
    ck_assert_str_eq(config->connections->tls.keyfile, "/new");
    for (size_t i = 0; i < survey.path_count; i++)
        ck_assert_str_ne(survey.paths[i].path, "/old");
}
END_TEST

START_TEST(a_name_becomes_one_level_and_the_client_id_stays)
{
    load("connection site/7\naddress h\ntopic t");
    ck_assert_str_eq(connection->name, "site_7");
    ck_assert_ptr_nonnull(strstr(connection->clientid, ".site/7"));
    ck_assert_ptr_nonnull(strstr(config->remarks[0], "known here as site_7"));
}
END_TEST

START_TEST(the_watch_takes_the_first_login)
{
    load("local_address [::1]:2\nlocal_username g\n" BLOCK "local_username b\nlocal_password p");
    ck_assert_str_eq(config->local_address.host, "::1");
    ck_assert_int_eq(config->local_address.port, 2);
    ck_assert_str_eq(config->local_username, "g");
    ck_assert_ptr_null(config->local_password);
    ck_assert_uint_eq(config->remark_count, 1);

    load(BLOCK "local_username a\nlocal_password p\n"
               "connection d\naddress h\ntopic t\nlocal_username b\nlocal_password q");
    ck_assert_str_eq(config->local_username, "a");
    ck_assert_str_eq(config->local_password, "p");
    ck_assert_ptr_nonnull(strstr(config->remarks[0], ":9: local_username: no effect"));

    load("local_username g\n" BLOCK "local_password p");
    ck_assert_str_eq(config->local_password, "p");
    ck_assert_uint_eq(config->remark_count, 0);
}
END_TEST

static const struct {
    const char *before;
    const char *after;
    bool same;
} edits[] = {
    {BLOCK, "# new\r\njournal_sync 1s\r\n connection c # ours\r\ntopic t\r\naddresses h\r\n", true},
    {BLOCK, BLOCK "keepalive_interval 60\nlocal_clientid x\nlocal_username u", true},
    {BLOCK, BLOCK "connection d\naddress g\ntopic u", true},
    {BLOCK "try_private false", BLOCK "try_private true\ntry_private false", true},
    {BLOCK, BLOCK "topic u", false},
    {BLOCK "topic u", OPEN "topic v\ntopic u", false},
    {BLOCK "priority high a\npriority low #", BLOCK "priority low #\npriority high a", false},
    {BLOCK "password a #1", BLOCK "password a #2", false},
    {BLOCK "username x", BLOCK "password x", false},
    {BLOCK "bridge_identity i\nbridge_psk 12", BLOCK "bridge_identity i\nbridge_psk 13", false},
    {BLOCK, BLOCK "bandwidth 1mbit", false},
    {BLOCK, BLOCK "bridge_cafile /missing", false},
};

START_TEST(the_fingerprint_follows_the_settings)
{
    load("%s", edits[_i].before);
    const uint64_t before = connection->fingerprint;
    load("%s", edits[_i].after);
    ck_assert((connection->fingerprint == before) == edits[_i].same);
}
END_TEST

static const char *const certificates[] = {"ca", "crt", "key", "cas/0123abcd.0"};

START_TEST(the_fingerprint_follows_the_certificates)
{
    const char *dir = hf_scratch_dir("tls");
    const char *path = hf_path(dir, "holdfast.conf");
    const char *certificate = hf_path(dir, certificates[_i]);

    ck_assert_int_eq(mkdir(hf_path(dir, "cas"), 0700), 0);
    hf_write_file(path, BLOCK "bridge_cafile ca\nbridge_capath cas\nbridge_certfile crt\n"
                              "bridge_keyfile key\n");
    hf_write_file(certificate, "old");
    load_file(path);
    const uint64_t before = connection->fingerprint;
    hf_write_file(certificate, "old");
    load_file(path);
    ck_assert_uint_eq(connection->fingerprint, before);
    hf_write_file(certificate, "new");
    load_file(path);
    ck_assert_uint_ne(connection->fingerprint, before);
}
END_TEST

Suite *hf_test_suite(void)
{
    Suite *suite = suite_create("config bridge");
    TCase *tcase = hf_test_case(suite, "bridge");

    tcase_add_checked_fixture(tcase, NULL, unload);
    tcase_add_test(tcase, the_defaults_are_mosquittos);
    tcase_add_test(tcase, some_defaults_follow_other_directives);
    tcase_add_test(tcase, the_bridges_directives_reach_their_fields);
    tcase_add_test(tcase, tls_directives_reach_their_fields);
    tcase_add_test(tcase, link_controls_reach_their_fields);
    hf_add_table_test(tcase, a_topic_line_maps_as_in_mosquitto, topics);
    hf_add_table_test(tcase, an_odd_line_loads_and_is_named, odd_lines);
    tcase_add_test(tcase, the_last_of_a_repeated_option_counts);
    tcase_add_test(tcase, a_name_becomes_one_level_and_the_client_id_stays);
    tcase_add_test(tcase, the_watch_takes_the_first_login);
    hf_add_table_test(tcase, the_fingerprint_follows_the_settings, edits);
    hf_add_table_test(tcase, the_fingerprint_follows_the_certificates, certificates);
    return suite;
}
