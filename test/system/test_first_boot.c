/* A gateway that starts with no way to its upstream. */
#include <arpa/inet.h>
#include <net/if.h>
#include <sched.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <unistd.h>

#include "support/scratch.h"
#include "support/site.h"

/* Far longer than anything here takes, and shorter than the waits that must not be felt. */
#define STALL_MS 9000
#define ROUND_TRIPS 100
#define DNS_PORT 53
#define DNS_HEADER_SIZE 12
#define UPSTREAM_IP "192.0.2.1"

static struct sockaddr_in ip_address(const char *ip, uint16_t port)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_port = htons(port)};

    ck_assert_int_eq(inet_pton(AF_INET, ip, &address.sin_addr), 1);
    return address;
}

static const char *replace_file(const char *path, const char *text)
{
    const char *own = hf_scratch_file("etc", "%s", text);

    ck_assert_int_eq(mount(own, path, NULL, MS_BIND, NULL), 0);
    return own;
}

/* Moves the test to a network of its own, with only loopback, and names that are looked up only
 * there. Returns its hosts file, or NULL if the test is skipped. */
static const char *isolate(void)
{
    if (unshare(CLONE_NEWNET | CLONE_NEWNS) != 0 ||
        mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) != 0) {
        fprintf(stderr, "%s: skipped, as it needs root, to make a network\n", tcase_name());
        return NULL;
    }
    const int fd = socket(AF_INET, SOCK_DGRAM, 0);
    struct ifreq loopback = {.ifr_name = "lo", .ifr_flags = IFF_UP};
    ck_assert_int_eq(ioctl(fd, SIOCSIFFLAGS, &loopback), 0);
    close(fd);
    /* Hides the machine's name cache, which would ask outside on our behalf. */
    if (access("/var/run/nscd", F_OK) == 0)
        ck_assert_int_eq(mount("tmpfs", "/var/run/nscd", "tmpfs", 0, NULL), 0);
    if (access("/etc/nsswitch.conf", F_OK) == 0)
        replace_file("/etc/nsswitch.conf", "passwd: files\ngroup: files\nhosts: files dns\n");
    replace_file("/etc/resolv.conf", "nameserver 127.0.0.1\noptions timeout:30 attempts:1\n");
    return replace_file("/etc/hosts", "127.0.0.1 localhost\n");
}

static void assert_starts_and_serves_at_once(void)
{
    int64_t began_ms = hf_clock_ms();

    hf_broker_start(site.gateway);
    ck_assert_int_lt(hf_clock_ms() - began_ms, STALL_MS);

    struct hf_subscriber *local = hf_site_subscribe(site.gateway, "sensor_data/#");
    for (uint64_t trips = 1; trips <= ROUND_TRIPS; trips++) {
        hf_publisher_send(site.publisher, 1);
        hf_await_within(STALL_MS, hf_subscriber_tally(local).distinct == trips);
    }
    hf_site_publish(0);
    hf_await_state("down");
    ck_assert_uint_eq(hf_site_report().queued, ROUND_TRIPS);

    began_ms = hf_clock_ms();
    hf_site_restart();
    ck_assert_int_lt(hf_clock_ms() - began_ms, STALL_MS);
}

START_TEST(with_an_upstream_that_refuses)
{
    hf_site_prepare((struct hf_site_plan){.link = HF_RELAY_CUT});
    assert_starts_and_serves_at_once();
    hf_await(strcasestr(hf_site_report().last_error, "refused") != NULL);

    hf_relay_set(site.link, HF_RELAY_OPEN);
    hf_assert_all_arrive();
}
END_TEST

START_TEST(with_an_upstream_that_never_answers)
{
    hf_site_prepare(
        (struct hf_site_plan){.connection = "keepalive_interval 5", .link = HF_RELAY_SILENT});
    assert_starts_and_serves_at_once();
    hf_await(hf_relay_tally(site.link).connections >= 2);

    hf_relay_set(site.link, HF_RELAY_OPEN);
    hf_assert_all_arrive();
}
END_TEST

START_TEST(with_no_network)
{
    const struct sockaddr_in address = ip_address(UPSTREAM_IP, 0);
    struct ifreq alias = {.ifr_name = "lo:1"};

    if (isolate() == NULL)
        return;
    hf_site_prepare(
        (struct hf_site_plan){.address = UPSTREAM_IP ":1883", .upstream = "listener 1883 0.0.0.0"});
    assert_starts_and_serves_at_once();
    hf_await(strcasestr(hf_site_report().last_error, "unreachable") != NULL);

    memcpy(&alias.ifr_addr, &address, sizeof address);
    const int fd = socket(AF_INET, SOCK_DGRAM, 0);
    ck_assert_int_eq(ioctl(fd, SIOCSIFADDR, &alias), 0);
    close(fd);
    hf_assert_all_arrive();
}
END_TEST

START_TEST(with_a_name_that_does_not_resolve)
{
    const char *hosts = isolate();

    if (hosts == NULL)
        return;
    hf_site_prepare((struct hf_site_plan){.address = "upstream.test:1883",
                                          .upstream = "listener 1883 127.0.0.1"});
    assert_starts_and_serves_at_once();
    hf_await(strstr(hf_site_report().last_error, "upstream.test") != NULL);

    hf_write_file(hosts, "127.0.0.1 upstream.test\n");
    hf_assert_all_arrive();
}
END_TEST

/* Answers the queries that have been waiting with "no such name". */
static unsigned answer_queries(int name_server)
{
    for (unsigned count = 0;; count++) {
        uint8_t packet[512];
        struct sockaddr_in peer;
        socklen_t peer_size = sizeof peer;
        const ssize_t size = recvfrom(name_server, packet, sizeof packet, MSG_DONTWAIT,
                                      (struct sockaddr *)&peer, &peer_size);

        if (size < DNS_HEADER_SIZE)
            return count;
        packet[2] |= 0x80;
        packet[3] = 0x83;
        sendto(name_server, packet, (size_t)size, 0, (struct sockaddr *)&peer, peer_size);
    }
}

START_TEST(with_a_name_server_that_never_answers)
{
    const struct sockaddr_in address = ip_address("127.0.0.1", DNS_PORT);
    const char *hosts = isolate();
    unsigned queries = 0;

    if (hosts == NULL)
        return;

    const int name_server = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    ck_assert_int_eq(bind(name_server, (const struct sockaddr *)&address, sizeof address), 0);
    hf_site_prepare((struct hf_site_plan){.address = "upstream.test:1883",
                                          .upstream = "listener 1883 127.0.0.1"});
    assert_starts_and_serves_at_once();

    hf_write_file(hosts, "127.0.0.1 upstream.test\n");
    hf_await((queries += answer_queries(name_server), hf_site_missing() == 0));
    ck_assert_uint_gt(queries, 0);
    hf_assert_all_arrive();
    close(name_server);
}
END_TEST

Suite *hf_test_suite(void)
{
    Suite *suite = suite_create("first boot");
    TCase *upstream = hf_site_case(suite, "upstream");
    TCase *network = hf_site_case(suite, "network");

    tcase_add_test(upstream, with_an_upstream_that_refuses);
    tcase_add_test(upstream, with_an_upstream_that_never_answers);
    tcase_add_test(network, with_no_network);
    tcase_add_test(network, with_a_name_that_does_not_resolve);
    tcase_add_test(network, with_a_name_server_that_never_answers);
    return suite;
}
