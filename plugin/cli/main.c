/* The holdfast command. */
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "check.h"
#include "holdfast/config.h"
#include "status.h"

#define EXIT_USAGE 2

static const char usage[] =
    "usage: holdfast [-d JOURNAL_DIR] COMMAND\n"
    "\n"
    "  status [--json]   each connection's state and backlog, and the journal's room\n"
    "  check FILE        validate a holdfast.conf, or a mosquitto.conf with its includes\n"
    "\n"
    "JOURNAL_DIR is " HF_DEFAULT_JOURNAL_DIR " unless given.\n";

static int misuse(const char *cause)
{
    if (cause != NULL)
        fprintf(stderr, "holdfast: %s\n", cause);
    fputs(usage, stderr);
    return EXIT_USAGE;
}

int main(int argc, char **argv)
{
    static const struct option options[] = {
        {"dir", required_argument, NULL, 'd'},
        {"json", no_argument, NULL, 'j'},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    const char *dir = HF_DEFAULT_JOURNAL_DIR;
    bool as_json = false;

    for (int option; (option = getopt_long(argc, argv, "d:h", options, NULL)) != -1;) {
        if (option == 'd')
            dir = optarg;
        else if (option == 'j')
            as_json = true;
        else if (option == 'h')
            return fputs(usage, stdout) < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
        else
            return misuse(NULL);
    }
    if (optind == argc)
        return misuse("name a command");

    const char *command = argv[optind];
    const int operands = argc - optind - 1;
    if (strcmp(command, "status") == 0)
        return operands == 0 ? hf_cli_status(dir, as_json) : misuse("status takes no operand");
    if (strcmp(command, "check") == 0)
        return operands == 1 ? hf_cli_check(argv[optind + 1]) : misuse("check takes one file");
    return misuse("no such command");
}
