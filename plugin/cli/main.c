/* The holdfast command. */
#include <errno.h>
#include <fcntl.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "check.h"
#include "handling.h"
#include "holdfast/config.h"
#include "holdfast/version.h"
#include "repair.h"
#include "rule.h"
#include "serve.h"
#include "status.h"
#include "terminal.h"
#include "top.h"

#define TAKES(flag) (1U << HF_FLAG_##flag)
#define ALL_TAKE (TAKES(DIR) | TAKES(HELP) | TAKES(VERSION))

/* Each needs a letter of its own, but only those in SHORT_OPTIONS can be typed. */
#define SHORT_OPTIONS "-d:hVt:y"
static const struct option options[HF_FLAG_COUNT + 1] = {
    [HF_FLAG_DIR] = {"dir", required_argument, NULL, 'd'},
    [HF_FLAG_HELP] = {"help", no_argument, NULL, 'h'},
    [HF_FLAG_VERSION] = {"version", no_argument, NULL, 'V'},
    [HF_FLAG_JSON] = {"json", no_argument, NULL, 'j'},
    [HF_FLAG_LISTEN] = {"listen", required_argument, NULL, 'l'},
    [HF_FLAG_PARKED] = {"parked", no_argument, NULL, 'p'},
    [HF_FLAG_CSV] = {"csv", no_argument, NULL, 'c'},
    [HF_FLAG_TOPIC] = {"topic", required_argument, NULL, 't'},
    [HF_FLAG_SINCE] = {"since", required_argument, NULL, 's'},
    [HF_FLAG_UNTIL] = {"until", required_argument, NULL, 'u'},
    [HF_FLAG_FROM_LINE] = {"from-line", required_argument, NULL, 'f'},
    [HF_FLAG_YES] = {"yes", no_argument, NULL, 'y'},
    [HF_FLAG_LATEST] = {"latest", required_argument, NULL, 'L'},
    [HF_FLAG_CLIENTID] = {"clientid", required_argument, NULL, 'C'},
    [HF_FLAG_USERNAME] = {"username", required_argument, NULL, 'U'},
};

static int run_status(const struct hf_arguments *arguments)
{
    return hf_cli_status(arguments->dir, arguments->flags[HF_FLAG_JSON] != NULL);
}

static int run_top(const struct hf_arguments *arguments)
{
    return hf_cli_top(arguments->dir);
}

static int run_serve(const struct hf_arguments *arguments)
{
    return hf_cli_serve(arguments->dir, arguments->flags[HF_FLAG_LISTEN]);
}

static int run_verify(const struct hf_arguments *arguments)
{
    return hf_cli_verify(arguments->dir);
}

static int run_repair(const struct hf_arguments *arguments)
{
    return hf_cli_repair(arguments->dir);
}

static int run_check(const struct hf_arguments *arguments)
{
    return hf_cli_check(arguments->operands[0]);
}

static const struct command {
    const char *name;
    int (*run)(const struct hf_arguments *arguments);
    const char *operands;
    size_t least;
    size_t most;
    unsigned flags;
    const char *summary;
    const char *details;
} commands[] = {
    {"status", run_status, "", 0, 0, TAKES(JSON),
     "Show each connection's state and backlog, and the journal's room",
     "  --json   the same figures and more, for programs\n"},
    {"top", run_top, "", 0, 0, 0, "Watch rates and backlogs live", "Press q to leave.\n"},
    {"serve", run_serve, "", 0, 0, TAKES(LISTEN),
     "Serve a read-only status page and Prometheus metrics",
     "  --listen ADDRESS:PORT   127.0.0.1:9883 unless given\n"},
    {"check", run_check, "FILE", 1, 1, 0,
     "Validate a holdfast.conf, or a mosquitto.conf with its includes",
     "Exits with 0 if all is in order, and otherwise with 1.\n"},
    {"rule", hf_cli_rule, "test FILE", 2, 2,
     TAKES(TOPIC) | TAKES(LATEST) | TAKES(CLIENTID) | TAKES(USERNAME),
     "Show what a file's rules would do with a payload from standard input",
     "  --topic TOPIC     the message's topic, which must be given\n"
     "  --latest FILE     earlier messages, as mosquitto_sub -v prints them\n"
     "  --clientid ID     its publisher\n"
     "  --username NAME\n"
     "\n"
     "Exits with 1 if a rule cannot read the message. Needs no broker.\n"},
    {"export", hf_cli_export, "CONNECTION", 1, 1,
     TAKES(PARKED) | TAKES(CSV) | TAKES(TOPIC) | TAKES(SINCE) | TAKES(UNTIL),
     "Copy queued messages to standard output, as JSON lines",
     "  --parked          the parked messages instead\n"
     "  --csv             for a spreadsheet, which import does not read\n"
     "  --topic PATTERN   only these upstream topics; + and # are wildcards\n"
     "  --since TIME      only those accepted then or later\n"
     "  --until TIME      only those accepted then or earlier; a day counts whole\n"
     "\n"
     "TIME is like 2027-01-31, \"2027-01-31 14:30\", yesterday or \"2h ago\", and is\n"
     "local unless it has a zone.\n"},
    {"import", hf_cli_import, "CONNECTION [FILE]", 1, 2, TAKES(TOPIC) | TAKES(FROM_LINE),
     "Add the messages that export wrote, from a file or standard input",
     "  --topic TOPIC   each line is a bare JSON payload, to go upstream on TOPIC\n"
     "  --from-line N   resume an import that has stopped\n"
     "\n"
     "Bad lines are reported by number and left out; the others go in.\n"},
    {"requeue", hf_cli_requeue, "CONNECTION", 1, 1, 0, "Try the parked messages again",
     "They join the end of the queue.\n"},
    {"purge", hf_cli_purge, "CONNECTION", 1, 1, TAKES(PARKED) | TAKES(YES),
     "Delete queued messages, which count as dropped",
     "  --parked   the parked messages instead\n"
     "  --yes      do it; without this it only says how many there are\n"},
    {"move", hf_cli_move, "FROM TO", 2, 2, 0,
     "Hand queued and parked messages to another connection",
     "They keep their upstream topics. FROM need no longer be configured.\n"},
    {"pause", hf_cli_pause, "CONNECTION", 1, 1, 0, "Hold forwarding, across restarts too",
     "Messages are still accepted and journaled.\n"},
    {"resume", hf_cli_resume, "CONNECTION", 1, 1, 0, "End a pause",
     "The backlog drains at replay_rate.\n"},
    {"verify", run_verify, "", 0, 0, 0, "Read the whole journal, and say whether it is damaged",
     "It changes nothing, and the broker may be running.\n"
     "Exits with 0 if the journal is sound, and otherwise with 1.\n"},
    {"repair", run_repair, "", 0, 0, 0, "Salvage a damaged journal, with the broker stopped",
     "Damaged files are set aside, and what cannot be read counts as dropped.\n"
     "As root it also gives files back to the owner of the journal's folder.\n"},
};

static void print_help(FILE *out, const struct command *command)
{
    if (command != NULL) {
        fprintf(out, "usage: holdfast [-d JOURNAL_DIR] %s%s%s%s\n\n%s.\n\n%s", command->name,
                command->most > 0 ? " " : "", command->operands,
                command->flags != 0 ? " [OPTION...]" : "", command->summary, command->details);
        return;
    }
    fputs("usage: holdfast [-d JOURNAL_DIR] COMMAND ...\n\n", out);
    for (size_t i = 0; i < HF_COUNT(commands); i++)
        fprintf(out, "  %-9s %s\n", commands[i].name, commands[i].summary);
    fputs("\nJOURNAL_DIR is " HF_DEFAULT_JOURNAL_DIR " unless given.\n"
          "`holdfast COMMAND --help` says more, and `holdfast --version` gives the release.\n",
          out);
}

static const struct command *find_command(const char *name)
{
    for (size_t i = 0; name != NULL && i < HF_COUNT(commands); i++) {
        if (strcmp(commands[i].name, name) == 0)
            return &commands[i];
    }
    return NULL;
}

struct line {
    struct hf_arguments arguments;
    const char *name;
    size_t operand_count;
};

static void take_word(struct line *line, const char *word)
{
    if (line->name == NULL && hf_bytes_equal(hf_bytes_of(word), hf_bytes_of("help")))
        line->arguments.flags[HF_FLAG_HELP] = "";
    else if (line->name == NULL)
        line->name = word;
    else if (line->operand_count++ < HF_COUNT(line->arguments.operands))
        line->arguments.operands[line->operand_count - 1] = word;
}

/* Each of the two has said what is wrong when it returns false. */
static bool take_apart(int argc, char **argv, struct line *line)
{
    for (int letter; (letter = getopt_long(argc, argv, SHORT_OPTIONS, options, NULL)) != -1;) {
        size_t flag = 0;

        while (flag < HF_FLAG_COUNT && options[flag].val != letter)
            flag++;
        if (letter == 1) {
            take_word(line, optarg);
        } else if (flag == HF_FLAG_COUNT) {
            return false;
        } else if (options[flag].has_arg == no_argument) {
            line->arguments.flags[flag] = "";
        } else if (line->arguments.flags[flag] == NULL) {
            line->arguments.flags[flag] = optarg;
        } else {
            hf_cli_complain("--%s is given twice", options[flag].name);
            return false;
        }
    }
    while (optind < argc)
        take_word(line, argv[optind++]);
    return true;
}

static bool fits(const struct command *command, const struct line *line)
{
    for (size_t flag = 0; flag < HF_FLAG_COUNT; flag++) {
        if (line->arguments.flags[flag] != NULL && ((command->flags | ALL_TAKE) >> flag & 1) == 0) {
            hf_cli_complain("%s has no option --%s", command->name, options[flag].name);
            return false;
        }
    }
    if (line->operand_count >= command->least && line->operand_count <= command->most)
        return true;
    hf_cli_complain("%s takes %s", command->name,
                    command->most > 0 ? command->operands : "no operand");
    return false;
}

static int run(int argc, char **argv)
{
    struct line line = {0};
    const char *const *flags = line.arguments.flags;
    const bool is_whole = take_apart(argc, argv, &line);
    const struct command *command = find_command(line.name);

    if (is_whole && flags[HF_FLAG_VERSION] != NULL) {
        puts("holdfast " HF_VERSION);
        return EXIT_SUCCESS;
    }
    if (line.name != NULL && command == NULL) {
        hf_cli_complain("there is no command \"%s\"", line.name);
    } else if (is_whole && flags[HF_FLAG_HELP] != NULL) {
        print_help(stdout, command);
        return EXIT_SUCCESS;
    } else if (is_whole && command != NULL && fits(command, &line)) {
        line.arguments.dir =
            flags[HF_FLAG_DIR] != NULL ? flags[HF_FLAG_DIR] : HF_DEFAULT_JOURNAL_DIR;
        return command->run(&line.arguments);
    }
    print_help(stderr, command);
    return HF_EXIT_USAGE;
}

/* A file of the journal must never take the place of a closed stream. Using these fails. */
static void fill_closed_streams(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
        if (fcntl(fd, F_GETFD) < 0)
            open("/dev/null", fd == STDIN_FILENO ? O_WRONLY : O_RDONLY);
    }
}

int main(int argc, char **argv)
{
    fill_closed_streams();

    const int code = run(argc, argv);

    if (fflush(stdout) != 0 || ferror(stdout))
        return hf_cli_complain("cannot write the output: %s", strerror(errno));
    return code;
}
