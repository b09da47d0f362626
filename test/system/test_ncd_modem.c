/* holdfast-ncd and the modem's side: ports that come and go, silence, RSSI and --share. */
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <termios.h>
#include <unistd.h>

#include "holdfast/ncd.h"
#include "support/broker.h"
#include "support/modem.h"
#include "support/ncd_capture.h"
#include "support/ncd_shim.h"
#include "support/port.h"
#include "support/scratch.h"
#include "support/setup.h"
#include "support/suite.h"
#include "support/wait.h"

static struct hf_broker *broker;
static struct hf_subscriber *subscriber;
static struct hf_modem *modem;
static struct hf_shim shim;

static void set_up(void)
{
    broker = hf_broker_new();
    hf_broker_start(broker);
    subscriber = hf_subscriber_new(
        (struct hf_subscriber_options){.client.port = broker->port, .pattern = "#"});
}

static void tear_down(void)
{
    ck_assert_int_eq(hf_process_end(&shim.process, SIGTERM), 0);
    hf_modem_free(modem);
    hf_subscriber_free(subscriber);
    hf_broker_free(broker);
}

enum {
    SERIAL = 1,
    ESCAPED = 2,
    VARIANTS = 4
};

static void make_modem(int variant, uint8_t rssi)
{
    const char *path = variant & SERIAL ? hf_path(hf_scratch_dir("modem"), "tty") : NULL;

    modem = hf_modem_new(
        (struct hf_modem_options){.path = path, .escaped = variant & ESCAPED, .rssi = rssi});
}

static void start_shim(const char *const *flags)
{
    shim = hf_shim_start(hf_modem_device(modem), broker->port, flags, NULL);
}

#define expect_counted(count) hf_assert_eventually(hf_shim_counted(subscriber, 0) == (count))
#define expect_status(text) hf_assert_eventually(hf_shim_status_has(subscriber, text))

static void write_hex(const char *hex)
{
    struct hf_buffer bytes = {0};

    hf_put_hex(&bytes, hex);
    hf_modem_write(modem, hf_buffer_bytes(&bytes));
    hf_buffer_free(&bytes);
}

START_TEST(readings_and_modes_reach_their_topics)
{
    make_modem(_i, 0);
    start_shim(NULL);
    hf_modem_send(modem, 0xAB, hf_bytes_of("hello"));
    hf_modem_send_counts(modem, 0, 500, 5);
    expect_counted(500);
    ck_assert_ptr_nonnull(hf_subscriber_latest(subscriber, "sensor_data/00:13:a2:00:00:00:00:05"));
    ck_assert_ptr_nonnull(hf_subscriber_latest(subscriber, "sensor_mode/00:13:a2:00:00:00:00:05"));
    ck_assert_ptr_nonnull(hf_subscriber_latest(subscriber, "unknown_data/00:13:a2:00:00:00:00:ab"));
    expect_status("\"frames\":501,\"readings\":500,\"unknown\":0,\"bad_frames\":0,");
    expect_status("\"published\":506,\"queued\":0,");
    ck_assert(!hf_modem_has_received(modem, hf_bytes_of("\x7E")));
}
END_TEST

START_TEST(the_topic_follows_its_template)
{
    make_modem(0, 0);
    start_shim(HF_ARGS("--topic", "site/${sensor_type}/${nodeId}-${addr}", "--original"));
    hf_modem_send_counts(modem, 0, 3, 3);
    expect_counted(3);
    const struct hf_received *reading =
        hf_subscriber_latest(subscriber, "site/35/3-00:13:a2:00:00:00:00:03");
    ck_assert(reading != NULL && strstr(reading->payload, "\"original\":") != NULL);
}
END_TEST

START_TEST(a_port_that_was_left_cooked_is_made_raw)
{
    struct termios line;

    make_modem(SERIAL, 0);
    const int fd = open(hf_modem_device(modem), O_RDWR | O_NOCTTY | O_CLOEXEC);
    ck_assert_int_eq(tcgetattr(fd, &line), 0);
    line.c_iflag |= ICRNL | IXON | IXOFF | ISTRIP;
    line.c_lflag |= ICANON | ECHO | ISIG;
    ck_assert_int_eq(tcsetattr(fd, TCSANOW, &line), 0);
    start_shim(HF_ARGS("--baud", "9600"));
    expect_status("\"modem\":\"open\"");
    hf_modem_send_counts(modem, 0, 256, 1);
    expect_counted(256);
    ck_assert(tcgetattr(fd, &line) == 0 && cfgetispeed(&line) == B9600);
    close(fd);
}
END_TEST

START_TEST(a_device_that_is_late_or_unplugged_is_reopened)
{
    make_modem(_i, 0);
    hf_modem_plug(modem, false);
    start_shim(NULL);
    hf_assert_eventually(hf_shim_logged(&shim, "cannot open"));
    for (uint32_t round = 0; round < 3; round++) {
        expect_status("\"modem\":\"missing\"");
        hf_modem_plug(modem, true);
        hf_modem_send_counts(modem, round * 10, 10, 1);
        expect_counted(round * 10 + 10);
        expect_status("\"modem\":\"open\"");
        hf_modem_plug(modem, false);
    }
    ck_assert(hf_shim_logged(&shim, "lost "));
}
END_TEST

START_TEST(a_port_that_another_program_holds_is_left_alone)
{
    make_modem(SERIAL, 0);
    const int fd = open(hf_modem_device(modem), O_RDWR | O_NOCTTY | O_CLOEXEC);
    ck_assert_int_eq(flock(fd, LOCK_EX), 0);
    start_shim(NULL);
    hf_assert_eventually(hf_shim_logged(&shim, "such as Node-RED, is using it"));
    close(fd);
    hf_modem_send_counts(modem, 0, 1, 1);
    expect_counted(1);
}
END_TEST

START_TEST(silence_is_reported_and_so_is_its_end)
{
    make_modem(SERIAL, 0);
    start_shim(HF_ARGS("--silence", "300ms"));
    expect_status("\"modem\":\"silent\"");
    ck_assert(hf_shim_logged(&shim, "has been silent for 0.3 s"));
    hf_modem_send_counts(modem, 0, 1, 1);
    hf_assert_eventually(hf_shim_logged(&shim, "is heard again"));
}
END_TEST

START_TEST(a_corrupt_length_on_a_quiet_line_costs_nothing)
{
    make_modem(SERIAL, 0);
    start_shim(NULL);
    write_hex("7E 01 FF 90 00 13 A2 00");
    hf_modem_send_counts(modem, 0, 2, 1);
    expect_counted(2);
    expect_status("\"bad_frames\":1,");
    ck_assert(hf_shim_logged(&shim, "the frame is cut short"));
}
END_TEST

/* 300 questions use every frame id, and so those that mode 2 must escape. */
START_TEST(rssi_is_asked_of_the_modem)
{
    make_modem(_i, 0x7D);
    start_shim(HF_ARGS("--rssi"));
    for (uint32_t sent = 0; sent < 300; sent += 50) {
        hf_modem_send_counts(modem, sent, 50, 1);
        expect_counted(sent + 50);
    }
    const struct hf_received *message = NULL;
    for (size_t i = 0; (message = hf_subscriber_message(subscriber, i)) != NULL; i++)
        ck_assert_msg(strcmp(message->topic, HF_SHIM_STATUS_TOPIC) == 0 ||
                          strstr(message->payload, "\"rssi\":125}") != NULL,
                      "%s", message->payload);
}
END_TEST

START_TEST(a_modem_that_gives_no_rssi_loses_no_reading)
{
    make_modem(SERIAL, 0);
    start_shim(HF_ARGS("--rssi"));
    hf_modem_send_counts(modem, 0, 200, 1);
    expect_counted(200);
}
END_TEST

static int start_sharing(void)
{
    const uint16_t port = hf_port_reserve();
    char *text = hf_format("%u", port);

    start_shim(HF_ARGS("--share", text));
    free(text);
    expect_status("\"modem\":\"open\"");
    const int client = hf_port_connect(port);
    hf_assert_eventually(hf_shim_logged(&shim, "a client now shares"));
    return client;
}

START_TEST(a_sharing_client_talks_to_the_modem_while_readings_flow)
{
    struct hf_buffer question = {0};
    struct hf_buffer want = {0};
    uint8_t got[64];

    make_modem(_i, 0);
    const int client = start_sharing();
    hf_put_hex(&question, "7E 0004 08 01 534C 57");
    ck_assert_int_eq(write(client, question.data, question.size), 8);
    hf_assert_eventually(hf_modem_has_received(modem, hf_buffer_bytes(&question)));
    hf_modem_send_counts(modem, 0, 1, 1);

    hf_put_hex(&want, "7E 0009 88 01 534C 00 41000001 95");
    hf_modem_count_frame(&want, 1, 0, false);
    ck_assert_int_eq(recv(client, got, want.size, MSG_WAITALL), (ssize_t)want.size);
    ck_assert_mem_eq(got, want.data, want.size);
    close(client);
    hf_modem_send_counts(modem, 1, 9, 1);
    expect_counted(10);
    hf_buffer_free(&question);
    hf_buffer_free(&want);
}
END_TEST

START_TEST(a_sharing_client_that_never_reads_delays_nothing)
{
    static const uint8_t sync_payload[256] = {0x6F};

    make_modem(0, 0);
    const int client = start_sharing();
    for (uint32_t number = 0; number < 100; number++) {
        for (int i = 0; i < 500; i++)
            hf_modem_send(modem, 1, (struct hf_bytes){sync_payload, sizeof sync_payload});
        hf_modem_send_counts(modem, number, 1, 1);
    }
    expect_counted(100);
    ck_assert(hf_shim_logged(&shim, "does not keep up"));
    close(client);
}
END_TEST

/* The most sensors, all the room for streams, and the stream that makes the largest message. */
START_TEST(memory_stays_small_whatever_the_sensors_send)
{
    uint8_t payload[256] = {0x7F, 0, 1, 3, 0xFF, 0, 0, 97, 0, 1};
    const unsigned total = HF_NCD_STREAM_MAX / (sizeof payload - 20);

    make_modem(0, 0);
    start_shim(NULL);
    for (uint32_t sent = 0; sent < 5000; sent += 500) {
        hf_modem_send_counts(modem, sent, 500, 5000);
        expect_counted(sent + 500);
    }
    memset(payload + 20, 0xFF, sizeof payload - 20);
    for (uint32_t sensor = 0; sensor < 40; sensor++) {
        for (unsigned index = 1; index < total + (sensor == 39); index++) {
            memcpy(payload + 16,
                   (uint8_t[]){(uint8_t)(total >> 8), (uint8_t)total, (uint8_t)(index >> 8),
                               (uint8_t)index},
                   4);
            hf_modem_send(modem, sensor, (struct hf_bytes){payload, sizeof payload});
        }
    }
    expect_status("\"readings\":5001,");
    expect_status("\"queued\":0,");
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
    const struct hf_received *largest =
        hf_subscriber_latest(subscriber, "sensor_data/00:13:a2:00:00:00:00:27");
    /* Less the pages of its libraries, which grow with each release of Debian. */
    ck_assert_uint_lt(hf_process_memory_kib(&shim.process, "VmHWM") -
                          hf_process_memory_kib(&shim.process, "RssFile"),
                      6144 + largest->size / 1024);
#endif
}
END_TEST

Suite *hf_test_suite(void)
{
    Suite *suite = suite_create("ncd_modem");
    TCase *tcase = hf_test_case(suite, "modem");

    tcase_add_checked_fixture(tcase, set_up, tear_down);
    tcase_add_loop_test(tcase, readings_and_modes_reach_their_topics, 0, VARIANTS);
    tcase_add_test(tcase, the_topic_follows_its_template);
    tcase_add_test(tcase, a_port_that_was_left_cooked_is_made_raw);
    tcase_add_loop_test(tcase, a_device_that_is_late_or_unplugged_is_reopened, 0, SERIAL + 1);
    tcase_add_test(tcase, a_port_that_another_program_holds_is_left_alone);
    tcase_add_test(tcase, silence_is_reported_and_so_is_its_end);
    tcase_add_test(tcase, a_corrupt_length_on_a_quiet_line_costs_nothing);
    tcase_add_loop_test(tcase, rssi_is_asked_of_the_modem, 0, VARIANTS);
    tcase_add_test(tcase, a_modem_that_gives_no_rssi_loses_no_reading);
    tcase_add_loop_test(tcase, a_sharing_client_talks_to_the_modem_while_readings_flow, 0,
                        SERIAL + 1);
    tcase_add_test(tcase, a_sharing_client_that_never_reads_delays_nothing);
    tcase_add_test(tcase, memory_stays_small_whatever_the_sensors_send);
    return suite;
}
