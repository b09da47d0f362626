#include "bench/apart.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/setup.h"

bool hf_run_apart(hf_work *work, const void *context, void *result, size_t size, unsigned limit_s)
{
    void *shared = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    int status;

    fflush(stdout);
    const pid_t child = shared != MAP_FAILED ? fork() : -1;
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        alarm(limit_s);
        work(context, shared);
        exit(EXIT_SUCCESS);
    }
    if (child < 0 || waitpid(child, &status, 0) != child)
        hf_die("cannot run a measurement: %s", strerror(errno));
    if (WIFSIGNALED(status) && WTERMSIG(status) == SIGALRM)
        fprintf(stderr, "a measurement was given up after %u s\n", limit_s);
    else if (WIFSIGNALED(status))
        fprintf(stderr, "a measurement ended: %s\n", strsignal(WTERMSIG(status)));
    memcpy(result, shared, size);
    munmap(shared, size);
    return status == 0;
}
