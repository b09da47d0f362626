/* holdfast-ncd's command line, and `decode`. */
#include <stdlib.h>
#include <string.h>

#include "holdfast/version.h"
#include "support/ncd_shim.h"
#include "support/scratch.h"
#include "support/setup.h"
#include "support/suite.h"

#define FRAME "7E0019900013A2006706BA0EFFFEC17FBE0103FF5B00010007551F0EA2"
#define READING "\"sensor_data\":{\"humidity\":18.77,\"temperature\":79.5}"
#define PACKET_1 "7E0024900013A2005D21B664FFFEC27FBA1103D527005000010F420D15FF25030180007FFF5FC20F"
#define PACKET_2 \
    "7E0026900013A2005D21B664FFFEC27FBA1103D527005000010F420D15FF250302CA1ECF6973A9D91701"
#define PACKET_3 "7E0022900013A2005D21B664FFFEC27FBA1103D527005000010F420D15FF250303F1DF6950A3"

static const char program[] = HF_SHIM_PATH;

static struct hf_run decode_file(const char *input, const char *flag)
{
    const struct hf_process_options files = {.input = input,
                                             .output = hf_scratch_file("output", "%s", ""),
                                             .errors = hf_scratch_file("errors", "%s", "")};
    struct hf_process process = hf_process_start(HF_ARGS(program, "decode", flag), files);
    const int exit_code = hf_process_wait(&process);

    return (struct hf_run){exit_code, hf_read_file(files.output), hf_read_file(files.errors)};
}

static struct hf_run decode(const char *text, const char *flag)
{
    return decode_file(hf_scratch_file("input", "%s", text), flag);
}

static const char *const pastes[] = {
    FRAME,
    "\xEF\xBB\xBF" FRAME "\r\n\r\n",
    "0x" FRAME "\n",
    "<Buffer " FRAME ">\n",
    "# from the forum\n7e 00 19 90 00 13 a2 00 67 06 ba 0e ff fe c1\n"
    "\t7f be 01 03 ff 5b 00 01 00 07 55 1f 0e a2  // the payload\n",
    "[0x7E, 0x0, 0x19, 0x90, 0x0, 0x13, 0xA2, 0x0, 0x67, 0x6, 0xBA, 0xE, 0xFF, 0xFE, 0xC1, 0x7F,\n"
    " 0XBE,0x01,0x03,0xFF,0x5B,0x00,0x01,0x00,0x07,0x55,0x1F,0x0E,0xA2];\n",
    "\"7E-00-19\xC2\xA0"
    "90 00:13:A2:00:67:06:BA:0E \\xff\\xfe0xC10x7F BE0103FF 5B000100 07551F0E A2\"",
    "7E001990007D33A2006706BA0EFFFEC17FBE0103FF5B00010007551F0EA2",
};

START_TEST(pasted_hex_gives_what_would_be_published)
{
    struct hf_run run = decode(pastes[_i], NULL);

    ck_assert_str_eq(run.errors, "");
    ck_assert_int_eq(run.exit_code, 0);
    ck_assert_uint_eq(hf_occurrences(run.output, "\n"), 2);
    ck_assert_ptr_eq(strstr(run.output, "{\"type\":1,\"nodeId\":190,\"mode\":\"RUN\","),
                     run.output);
    ck_assert_uint_eq(hf_occurrences(run.output, READING), 1);
    ck_assert_uint_eq(hf_occurrences(run.output, "original"), 0);
    hf_run_free(&run);
}
END_TEST

START_TEST(streams_span_lines_and_frames_share_them)
{
    struct hf_run run =
        decode(PACKET_1 "\n" FRAME " " PACKET_2 "\n" PACKET_3 "\n" PACKET_1, "--original");

    ck_assert_int_eq(run.exit_code, 0);
    ck_assert_uint_eq(hf_occurrences(run.output, READING), 1);
    ck_assert_uint_eq(hf_occurrences(run.output, "\"100.00%\""), 1);
    ck_assert_uint_eq(hf_occurrences(run.output, "incomplete data received"), 1);
    ck_assert_uint_eq(hf_occurrences(run.output, "\"original\""), 5);
    hf_run_free(&run);
}
END_TEST

static const struct {
    const char *line;
    const char *error;
} bad_lines[] = {
    {"7E 00 1G", "line 3: column 8: 'G' is not a hex digit\n"},
    {"7E001", "line 3: column 1: an odd number of hex digits\n"},
    {"\xFF\xFE", "line 3: column 1: expected hex digits in ASCII or UTF-8\n"},
    {"7E0019900013A2006706BA0EFFFEC17FBE0103FF5B00010007551F0EA3",
     "line 3: the frame's checksum is wrong\n"},
    {"7E0119900013A200", "line 3: the frame is cut short\n"},
    {"7EFF19900013A200", "line 3: the frame's length is impossible\n"},
    {"7F BE 01", "line 3: bytes outside a frame"},
    {"7E0017900013A2006706BA0EFFFEC17FBE0103FF5B0001000755CF",
     "line 3: sensor 00:13:a2:00:67:06:ba:0e: the payload is too short"},
};

START_TEST(a_bad_line_is_named_and_costs_only_itself)
{
    struct hf_run run = decode_file(
        hf_scratch_file("input", FRAME "\n\n%s\n" FRAME "\n", bad_lines[_i].line), NULL);

    ck_assert_msg(strstr(run.errors, bad_lines[_i].error) != NULL, "%s", run.errors);
    ck_assert_uint_eq(hf_occurrences(run.errors, "\n"), 1);
    ck_assert_uint_eq(hf_occurrences(run.output, READING), 2);
    ck_assert_int_eq(run.exit_code, 1);
    hf_run_free(&run);
}
END_TEST

START_TEST(an_endless_line_is_refused)
{
    struct hf_run run = decode_file("/dev/zero", NULL);

    ck_assert_str_eq(run.errors, "holdfast-ncd: line 1: the line is longer than 16 MiB\n");
    ck_assert_int_eq(run.exit_code, 1);
    hf_run_free(&run);
}
END_TEST

static const struct {
    const char *words[4];
    const char *error;
} wrong_commands[] = {
    {{"--device"}, "--device needs a value"},
    {{"--device", "udp://x"}, "--device: expected a serial port's path"},
    {{"--device", "tcp://:2101"}, "--device: the host is missing"},
    {{"--device", "tcp://127.0.0.1:70000"}, "--device: expected a port"},
    {{"--baud", "11520"}, "--baud: expected one of 1200,"},
    {{"--api-mode", "3"}, "--api-mode: expected one of auto, 1, 2"},
    {{"-p", "1883x"}, "--port: "},
    {{"--share", "127.0.0.1"}, "--share: expected a port"},
    {{"--topic", "a/${address}"}, "the variables are ${addr}"},
    {{"--topic", "a/#"}, "--topic: not a valid topic"},
    {{"--queue-size", "64"}, "--queue-size: too small"},
    {{"--silence", "soon"}, "--silence: "},
    {{"--password-file", "/no/such"}, "cannot read /no/such"},
    {{"--cafile", "/no/such"}, "cannot read /no/such"},
    {{"--insecure"}, "TLS needs --cafile"},
    {{"-P", "hunter2"}, "a password needs a user name"},
    {{"--passwd=hunter2"}, "unknown option --passwd "},
    {{"-x"}, "unknown option -x"},
    {{"--rssi=1"}, "--rssi takes no value"},
    {{"--host="}, "--host: the value is empty"},
    {{"--tls-use-os-certs", "--tls-version=9"}, "cannot use --tls-version"},
    {{"--", "decod"}, "unknown command \"decod\""},
    {{"decod"}, "unknown command \"decod\""},
    {{"decode", "frames.txt"}, "decode reads standard input"},
};

START_TEST(a_wrong_command_line_names_its_fault)
{
    const char *const *words = wrong_commands[_i].words;
    struct hf_run run = hf_run(
        HF_ARGS(program, "--device", "/no/modem", "--unix", "/no/broker", words[0], words[1]));

    ck_assert_msg(strstr(run.errors, wrong_commands[_i].error) != NULL, "%s", run.errors);
    ck_assert_ptr_null(strstr(run.errors, "hunter2"));
    ck_assert_int_eq(run.exit_code, 2);
    hf_run_free(&run);
}
END_TEST

START_TEST(help_types_and_version_need_no_device)
{
    struct hf_run help = hf_run(HF_ARGS(program, "--help"));
    struct hf_run types = hf_run(HF_ARGS(program, "types"));
    struct hf_run version = hf_run(HF_ARGS(program, "--version"));
    struct hf_run nothing = hf_run(HF_ARGS(program));

    ck_assert(help.exit_code == 0 && strstr(help.output, "--share [HOST:]PORT") != NULL);
    ck_assert(types.exit_code == 0 && strstr(types.output, "| 1 | Temperature/Humidity |") != NULL);
    ck_assert(version.exit_code == 0 &&
              strcmp(version.output, "holdfast-ncd " HF_VERSION "\n") == 0);
    ck_assert(nothing.exit_code == 2 && strstr(nothing.errors, "--device is needed") != NULL);
    hf_run_free(&help);
    hf_run_free(&types);
    hf_run_free(&version);
    hf_run_free(&nothing);
}
END_TEST

Suite *hf_test_suite(void)
{
    Suite *suite = suite_create("ncd_command");
    TCase *tcase = hf_test_case(suite, "command");

    hf_add_table_test(tcase, pasted_hex_gives_what_would_be_published, pastes);
    tcase_add_test(tcase, streams_span_lines_and_frames_share_them);
    hf_add_table_test(tcase, a_bad_line_is_named_and_costs_only_itself, bad_lines);
    tcase_add_test(tcase, an_endless_line_is_refused);
    hf_add_table_test(tcase, a_wrong_command_line_names_its_fault, wrong_commands);
    tcase_add_test(tcase, help_types_and_version_need_no_device);
    return suite;
}
