#include "support/serve.h"

#include <check.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "support/port.h"
#include "support/scratch.h"
#include "support/setup.h"
#include "support/status.h"
#include "support/wait.h"

struct hf_serve hf_serve_start(const char *dir)
{
    static const char command[] = HF_COMMAND_PATH;
    struct hf_serve serve = {.port = hf_port_reserve()};
    char *address = hf_format("127.0.0.1:%u", serve.port);

    serve.process = hf_process_start(
        HF_ARGS(command, "-d", dir, "serve", "--listen", address),
        (struct hf_process_options){.errors = hf_path(hf_scratch_dir("serve"), "log")});
    free(address);
    hf_assert_eventually(hf_serve_get(&serve, "/")[0] != '\0');
    return serve;
}

void hf_serve_stop(struct hf_serve *serve)
{
    ck_assert(hf_process_running(&serve->process));
    ck_assert_int_eq(hf_process_end(&serve->process, SIGTERM), 0);
}

const char *hf_serve_send(const struct hf_serve *serve, const char *request)
{
    static char reply[1 << 17];
    const int fd = hf_port_connect(serve->port);
    size_t size = 0;

    if (fd >= 0) {
        send(fd, request, strlen(request), MSG_NOSIGNAL);
        for (ssize_t got; (got = read(fd, reply + size, sizeof reply - 1 - size)) > 0;)
            size += (size_t)got;
        close(fd);
    }
    reply[size] = '\0';
    return reply;
}

const char *hf_serve_get(const struct hf_serve *serve, const char *path)
{
    char *request = hf_format("GET %s HTTP/1.1\r\nHost: 127.0.0.1:%u\r\n\r\n", path, serve->port);
    const char *reply = hf_serve_send(serve, request);

    free(request);
    return reply;
}
