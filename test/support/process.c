#include "support/process.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/scratch.h"
#include "support/setup.h"
#include "support/wait.h"

#define CANNOT_RUN 127
#define MAX_CHILDREN 256
#define MAX_DESCRIPTORS 1024

/* Ended at exit, so that none still writes to a scratch folder while that is removed. */
static struct {
    pid_t pid;
    pid_t parent;
} children[MAX_CHILDREN];

static void end_children(void)
{
    for (size_t i = 0; i < MAX_CHILDREN; i++) {
        if (children[i].pid != 0 && children[i].parent == getpid()) {
            kill(children[i].pid, SIGKILL);
            waitpid(children[i].pid, NULL, 0);
        }
    }
}

static size_t find_child(pid_t pid)
{
    for (size_t i = 0; i < MAX_CHILDREN; i++) {
        if (children[i].pid == pid)
            return i;
    }
    hf_die("more than %d child processes", MAX_CHILDREN);
}

/* exec takes strings that are not const, though it changes none. */
static char **join_lists(const char *const *first, char *const *second)
{
    size_t first_count = 0;
    size_t second_count = 0;

    while (first != NULL && first[first_count] != NULL)
        first_count++;
    while (second != NULL && second[second_count] != NULL)
        second_count++;

    char **list = hf_must_alloc((first_count + second_count + 1) * sizeof *list);
    if (first_count > 0)
        memcpy(list, first, first_count * sizeof *list);
    if (second_count > 0)
        memcpy(list + first_count, second, second_count * sizeof *list);
    return list;
}

static int open_stream(const char *path, int flags, int own)
{
    const int fd = path != NULL ? open(path, flags | O_CLOEXEC, 0644) : dup(own);

    if (fd < 0)
        hf_die("cannot open %s: %s", path != NULL ? path : "a stream", strerror(errno));
    return fd;
}

/* The parent has threads, so nothing here may allocate. */
static _Noreturn void become(char **argv, const char *in_sbin, char **environment,
                             const int streams[3], pid_t parent)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent)
        _exit(CANNOT_RUN);
    for (int fd = 0; fd < 3; fd++)
        dup2(streams[fd], fd);
    /* libmosquitto's sockets would be inherited, and stay open when their client closes them. */
    for (int fd = 3; fd < MAX_DESCRIPTORS; fd++)
        close(fd);
    signal(SIGPIPE, SIG_DFL);
    execvpe(argv[0], argv, environment);
    execve(in_sbin, argv, environment);
    _exit(CANNOT_RUN);
}

struct hf_process hf_process_start(const char *const *argv, struct hf_process_options options)
{
    static bool registered;
    const int streams[] = {
        open_stream(options.input != NULL ? options.input : "/dev/null", O_RDONLY, STDIN_FILENO),
        open_stream(options.output, O_WRONLY | O_CREAT | O_APPEND, STDOUT_FILENO),
        open_stream(options.errors, O_WRONLY | O_CREAT | O_APPEND, STDERR_FILENO),
    };
    char **arguments = join_lists(argv, NULL);
    char **environment = join_lists(options.environment, environ);
    char *in_sbin = hf_format("/usr/sbin/%s", argv[0]);
    const size_t slot = find_child(0);
    const pid_t parent = getpid();
    const pid_t pid = fork();

    if (pid < 0)
        hf_die("cannot start %s: %s", argv[0], strerror(errno));
    if (pid == 0)
        become(arguments, in_sbin, environment, streams, parent);

    children[slot].pid = pid;
    children[slot].parent = parent;
    if (!registered)
        registered = atexit(end_children) == 0;
    for (size_t i = 0; i < HF_COUNT(streams); i++)
        close(streams[i]);
    free(in_sbin);
    free(environment);
    free(arguments);
    return (struct hf_process){.pid = pid};
}

bool hf_process_running(struct hf_process *process)
{
    int status = SIGKILL; /* Stands if a power cut has reaped it. */

    if (process->pid != 0 && waitpid(process->pid, &status, WNOHANG) != 0) {
        children[find_child(process->pid)].pid = 0;
        process->pid = 0;
        process->exit_code = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    }
    return process->pid != 0;
}

void hf_process_signal(const struct hf_process *process, int signal_number)
{
    if (process->pid != 0)
        kill(process->pid, signal_number);
}

int hf_process_wait(struct hf_process *process)
{
    for (struct hf_wait wait = hf_wait_begin(HF_PATIENCE_MS); hf_process_running(process);) {
        if (!hf_wait_more(&wait))
            hf_process_signal(process, SIGKILL);
    }
    return process->exit_code;
}

int hf_process_end(struct hf_process *process, int signal_number)
{
    hf_process_signal(process, signal_number);
    return hf_process_wait(process);
}

uint64_t hf_process_memory_kib(const struct hf_process *process, const char *field)
{
    char *path = hf_format("/proc/%d/status", (int)process->pid);
    char *text = hf_read_file(path);
    const char *line = strstr(text, field);

    if (line == NULL)
        hf_die("%s has no %s", path, field);

    const uint64_t kib = strtoull(line + strlen(field) + 1, NULL, 10);
    free(text);
    free(path);
    return kib;
}

struct hf_run hf_run(const char *const *argv)
{
    const char *dir = hf_scratch_dir("run");
    const struct hf_process_options options = {.output = hf_path(dir, "output"),
                                               .errors = hf_path(dir, "errors")};
    struct hf_process process = hf_process_start(argv, options);
    struct hf_run run = {.exit_code = hf_process_wait(&process)};

    run.output = hf_read_file(options.output);
    run.errors = hf_read_file(options.errors);
    hf_remove_dir(dir);
    return run;
}

void hf_run_free(struct hf_run *run)
{
    free(run->output);
    free(run->errors);
}

void hf_must_run(const char *const *argv)
{
    struct hf_run run = hf_run(argv);

    if (run.exit_code != 0)
        hf_die("%s ended with code %d: %s%s", argv[0], run.exit_code, run.output, run.errors);
    hf_run_free(&run);
}
