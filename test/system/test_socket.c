/* The control socket of the test's own gateway: who may use it, and that no client holds it up. */
#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "control/desk.h"
#include "support/command.h"
#include "support/scratch.h"

#define CLIENTS (3 * HF_DESK_CLIENTS)
#define BACKLOG 5000
#define READ_ALL "{\"command\":\"read\",\"connection\":\"cloud\",\"lane\":1,\"end\":5000}\n"
#define PURGE_ALL "{\"command\":\"purge\",\"connection\":\"cloud\",\"lane\":1,\"end\":5000}\n"

static void start(const struct hf_disk *disk)
{
    hf_site_start((struct hf_site_plan){.link = HF_RELAY_CUT, .disk = disk});
    hf_command("import", "cloud", "--topic", "sensor_data/a", hf_payload_file(BACKLOG, 200));
}

static int connect_and_send(const char *text)
{
    const int fd = hf_socket_connect(site.gateway->journal_dir);

    send(fd, text, strlen(text), MSG_NOSIGNAL);
    return fd;
}

static void assert_all_is_served(void)
{
    hf_site_publish(20);
    ck_assert(hf_site_report().running);
    ck_assert_uint_eq(hf_site_report().queued, BACKLOG + 20);
    hf_assert_contains(hf_command("export", "cloud")->output, "seq\\\":4999,");
}

static const char *const stalls[] = {
    "", "{\"command\":\"sta",
    "{\"command\":\"append\",\"connection\":\"cloud\",\"data\":200000000}\nabc",
    READ_ALL, /* And never reads the reply. */
};

START_TEST(clients_that_stall_hold_up_nobody)
{
    int fds[CLIENTS];

    start(NULL);
    for (size_t i = 0; i < HF_COUNT(fds); i++)
        ck_assert_int_ge(fds[i] = connect_and_send(stalls[_i]), 0);
    assert_all_is_served();
    for (size_t i = 0; i < HF_COUNT(fds); i++)
        close(fds[i]);
}
END_TEST

static atomic_bool flooding;
static atomic_uint flooded;

static void *flood(void *text)
{
    for (; flooding; flooded++)
        close(connect_and_send(text));
    return NULL;
}

START_TEST(a_flood_holds_up_nobody)
{
    static char texts[][80] = {"{\"command\":\"status\"}\n", READ_ALL, "\xFF\x01\n"};
    pthread_t threads[HF_COUNT(texts)];

    start(NULL);
    flooding = true;
    for (size_t i = 0; i < HF_COUNT(texts); i++)
        ck_assert_int_eq(pthread_create(&threads[i], NULL, flood, texts[i]), 0);
    hf_await(flooded > 500);
    assert_all_is_served();
    flooding = false;
    for (size_t i = 0; i < HF_COUNT(texts); i++)
        pthread_join(threads[i], NULL);
}
END_TEST

static void assert_turned_down(const char *request, const char *cause)
{
    char reply[1024] = "";
    const int fd = connect_and_send(request);

    ck_assert_int_gt(recv(fd, reply, sizeof reply - 1, 0), 0);
    hf_assert_contains(reply, "{\"error\":");
    hf_assert_contains(reply, cause);
    close(fd);
}

START_TEST(garbage_gets_an_error)
{
    static char brackets[100000];

    start(NULL);
    assert_turned_down("GET / HTTP/1.1\r\n", "not JSON");
    assert_turned_down("[1]\n", "no command");
    assert_turned_down("{\"command\":\"dance\"}\n", "does not know");
    assert_turned_down("{\"command\":\"purge\",\"connection\":7}\n", "no connection");
    assert_turned_down("{\"command\":\"purge\",\"connection\":\"cloud\",\"lane\":-1}\n", "no lane");
    assert_turned_down("{\"command\":\"append\",\"data\":-1}\n", "not a size");
    assert_turned_down("{\"command\":\"append\",\"connection\":\"cloud\",\"data\":3}\nabc",
                       "malformed");
    assert_turned_down(memset(brackets, '[', sizeof brackets - 1), "longer than");
    brackets[60000] = '\n';
    assert_turned_down(brackets, "not JSON");
    assert_all_is_served();
}
END_TEST

START_TEST(another_user_is_refused_even_in_an_open_folder)
{
    struct hf_disk disk;
    struct stat file;

    if (!hf_disk_make(&disk, HF_DISK_TMPFS, 256 << 20))
        return;
    start(&disk);
    const char *path = hf_path(site.gateway->journal_dir, "control.sock");
    ck_assert_int_eq(chmod(site.gateway->journal_dir, 0755), 0);

    ck_assert_int_eq(seteuid(65534), 0);
    const bool is_visible = stat(path, &file) == 0;
    const int fd = hf_socket_connect(site.gateway->journal_dir);
    const int cause = errno;
    ck_assert_int_eq(seteuid(0), 0);
    ck_assert(is_visible);
    ck_assert_int_eq(fd, -1);
    ck_assert_int_eq(cause, EACCES);
}
END_TEST

START_TEST(no_mqtt_client_can_read_or_purge)
{
    static const char *const topics[] = {"$CONTROL/holdfast/v1", "$SYS/holdfast/control",
                                         "holdfast/control"};

    start(NULL);
    struct hf_subscriber *listeners[] = {hf_site_subscribe(site.gateway, "#"),
                                         hf_site_subscribe(site.gateway, "$SYS/#"),
                                         hf_site_subscribe(site.gateway, "$CONTROL/#")};
    for (size_t i = 0; i < 2 * HF_COUNT(topics); i++)
        hf_publish_once(
            (struct hf_client_options){.port = site.gateway->port},
            (struct hf_publication){.topic = topics[i / 2],
                                    .payload = hf_bytes_of(i % 2 ? PURGE_ALL : READ_ALL),
                                    .qos = 1});
    hf_site_say("last", "word");
    hf_await(hf_subscriber_sees(listeners[0], "last", "word"));
    ck_assert_uint_eq(hf_site_report().queued, BACKLOG);
    for (size_t i = 0; i < HF_COUNT(listeners); i++) {
        const struct hf_received *message;
        for (size_t at = 0; (message = hf_subscriber_message(listeners[i], at)) != NULL; at++)
            ck_assert_ptr_null(memmem(message->payload, message->size, "noise", strlen("noise")));
    }
}
END_TEST

Suite *hf_test_suite(void)
{
    Suite *suite = suite_create("control socket");
    TCase *tcase = hf_site_case(suite, "socket");

    hf_add_table_test(tcase, clients_that_stall_hold_up_nobody, stalls);
    tcase_add_test(tcase, a_flood_holds_up_nobody);
    tcase_add_test(tcase, garbage_gets_an_error);
    tcase_add_test(tcase, another_user_is_refused_even_in_an_open_folder);
    tcase_add_test(tcase, no_mqtt_client_can_read_or_purge);
    return suite;
}
