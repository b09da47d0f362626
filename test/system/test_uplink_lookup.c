/* The MQTT uplink by itself, with a resolver that the test controls and that asks nobody. */
#include <arpa/inet.h>
#include <netdb.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "mqtt/lookup.h"
#include "support/port.h"
#include "support/sender.h"
#include "support/server.h"
#include "support/setup.h"
#include "support/suite.h"

#define MAX_ANSWERS 3

/* The loopback addresses that every name has. With none, there is no such name. */
static struct answer {
    int family;
    uint16_t port;
} answers[MAX_ANSWERS];
static atomic_bool stuck;
static atomic_uint asked;
static atomic_uint freed;

struct entry {
    struct addrinfo info;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
};

static void fill(struct entry *entry, struct answer answer)
{
    const bool v6 = answer.family == AF_INET6;

    entry->v4 = (struct sockaddr_in){.sin_family = AF_INET,
                                     .sin_port = htons(answer.port),
                                     .sin_addr = {htonl(INADDR_LOOPBACK)}};
    entry->v6 = (struct sockaddr_in6){
        .sin6_family = AF_INET6, .sin6_port = htons(answer.port), .sin6_addr = in6addr_loopback};
    entry->info.ai_family = answer.family;
    entry->info.ai_addr = v6 ? (struct sockaddr *)&entry->v6 : (struct sockaddr *)&entry->v4;
    entry->info.ai_addrlen = v6 ? sizeof entry->v6 : sizeof entry->v4;
}

/* These two take the place of the C library's. */
/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
int getaddrinfo(const char *name, const char *service, const struct addrinfo *hints,
                struct addrinfo **out)
{
    (void)name, (void)service;
    if (hints->ai_flags & AI_NUMERICHOST)
        return EAI_NONAME;
    asked++;
    while (stuck)
        hf_sleep_ms(10);
    if (answers[0].port == 0)
        return EAI_NONAME;

    struct entry *entries = hf_must_alloc(MAX_ANSWERS * sizeof *entries);
    for (size_t i = 0; i < MAX_ANSWERS && answers[i].port != 0; i++) {
        fill(&entries[i], answers[i]);
        if (i > 0)
            entries[i - 1].info.ai_next = &entries[i].info;
    }
    *out = &entries->info;
    return 0;
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
void freeaddrinfo(struct addrinfo *list)
{
    free(list);
    freed++;
}

static struct hf_server *server;
static struct hf_sender *sender;

static void set_up(void)
{
    server = hf_server_new((struct hf_server_script){0});
    sender = hf_sender_new("address upstream.test:1883\nkeepalive_interval 5");
}

static void tear_down(void)
{
    if (sender != NULL)
        hf_sender_free(sender);
    hf_server_free(server);
}

static struct answer good_answer(void)
{
    return (struct answer){AF_INET, hf_server_port(server)};
}

START_TEST(a_name_is_looked_up_for_each_attempt)
{
    ck_assert(!hf_sender_connect(sender));
    hf_assert_contains(sender->outcomes.cause.text, "cannot resolve upstream.test");
    answers[0] = good_answer();
    hf_assert_connects(sender);
    hf_assert_connects(sender);
    ck_assert_uint_eq(asked, 3);
}
END_TEST

START_TEST(each_address_is_tried)
{
    answers[0] = answers[1] = (struct answer){AF_INET, hf_port_reserve()};
    answers[2] = good_answer();
    hf_assert_connects(sender);
}
END_TEST

START_TEST(an_address_whose_server_refuses_is_passed_over)
{
    struct hf_server *busy = hf_server_new((struct hf_server_script){.connack_code = 0x89});

    answers[0] = (struct answer){AF_INET, hf_server_port(busy)};
    answers[1] = good_answer();
    ck_assert(!hf_sender_connect(sender));
    hf_assert_connects(sender);
    hf_assert_connects(sender);
    hf_server_free(busy);
}
END_TEST

START_TEST(ipv6_is_dialled)
{
    struct sockaddr_in6 address = {.sin6_family = AF_INET6, .sin6_addr = in6addr_loopback};
    socklen_t size = sizeof address;
    const int listener = socket(AF_INET6, SOCK_STREAM, 0);
    struct pollfd caller = {.fd = listener, .events = POLLIN};

    if (listener < 0 || bind(listener, (struct sockaddr *)&address, size) != 0) {
        fprintf(stderr, "%s: skipped, as it needs IPv6 on loopback\n", tcase_name());
        return;
    }
    ck_assert_int_eq(getsockname(listener, (struct sockaddr *)&address, &size), 0);
    ck_assert_int_eq(listen(listener, 1), 0);
    answers[0] = (struct answer){AF_INET6, ntohs(address.sin6_port)};
    sender->uplink->ops->connect(sender->uplink, hf_clock_ms());
    hf_turn_until(sender, poll(&caller, 1, 0) == 1);
    close(listener);
}
END_TEST

START_TEST(a_stuck_resolver_costs_one_thread_and_delays_no_stop)
{
    answers[0] = good_answer();
    stuck = true;
    for (int64_t now_ms = 0; sender->outcomes.downs < 10; now_ms += 5000) {
        sender->uplink->ops->connect(sender->uplink, now_ms);
        sender->uplink->ops->step(sender->uplink, 0, now_ms);
        sender->uplink->ops->step(sender->uplink, 0, now_ms + 5000);
    }
    hf_assert_contains(sender->outcomes.cause.text, "the name server does not answer");
    hf_sender_free(sender);
    sender = NULL;
    stuck = false;
    hf_assert_eventually(freed > 0);
    ck_assert_uint_eq(asked, 1);
}
END_TEST

START_TEST(stuck_lookups_are_bounded)
{
    struct hf_lookup *lookup = NULL;
    struct hf_error err;
    unsigned started = 0;

    answers[0] = good_answer();
    stuck = true;
    for (; hf_lookup_start(sender->config->connections->addresses, &lookup, &err) == HF_OK;
         started++)
        hf_lookup_release(lookup);
    ck_assert_uint_eq(started, 64);
    stuck = false;
    hf_assert_eventually(freed == started && hf_sender_connect(sender));
}
END_TEST

Suite *hf_test_suite(void)
{
    Suite *suite = suite_create("uplink_lookup");
    TCase *tcase = hf_test_case(suite, "lookup");

    tcase_add_checked_fixture(tcase, set_up, tear_down);
    tcase_add_test(tcase, a_name_is_looked_up_for_each_attempt);
    tcase_add_test(tcase, each_address_is_tried);
    tcase_add_test(tcase, an_address_whose_server_refuses_is_passed_over);
    tcase_add_test(tcase, ipv6_is_dialled);
    tcase_add_test(tcase, a_stuck_resolver_costs_one_thread_and_delays_no_stop);
    tcase_add_test(tcase, stuck_lookups_are_bounded);
    return suite;
}
