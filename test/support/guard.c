#include "support/guard.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/scratch.h"
#include "support/setup.h"

static int outlive(pid_t child, const sigset_t *signals)
{
    for (int status;;) {
        const int received = sigwaitinfo(signals, NULL);

        if (received > 0 && received != SIGCHLD) {
            kill(child, SIGKILL);
            return 128 + received;
        }
        if (waitpid(child, &status, WNOHANG) == child)
            return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    }
}

void hf_guard(void)
{
    static const int awaited[] = {SIGINT, SIGTERM, SIGHUP, SIGCHLD};
    sigset_t signals;
    sigset_t before;

    sigemptyset(&signals);
    for (size_t i = 0; i < HF_COUNT(awaited); i++)
        sigaddset(&signals, awaited[i]);
    sigprocmask(SIG_BLOCK, &signals, &before);
    setenv("TMPDIR", hf_scratch_dir("guarded"), 1);
    /* The child's children are killed with it, and come here to be waited for. */
    prctl(PR_SET_CHILD_SUBREAPER, 1);

    const pid_t child = fork();
    if (child < 0)
        hf_die("cannot fork: %s", strerror(errno));
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        sigprocmask(SIG_SETMASK, &before, NULL);
        return;
    }

    const int code = outlive(child, &signals);
    while (wait(NULL) > 0)
        continue;
    exit(code);
}
