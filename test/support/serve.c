#include "support/serve.h"

#include <check.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "control/socket.h"
#include "holdfast/thread.h"
#include "support/port.h"
#include "support/scratch.h"
#include "support/setup.h"
#include "support/status.h"
#include "support/wait.h"

json_t *hf_sample_view(void)
{
    json_error_t error;
    json_t *view = json_load_file(HF_SOURCE_DIR "/test/data/status-view.json", 0, &error);

    if (view == NULL)
        hf_die("%s: %s", error.source, error.text);
    return view;
}

static void answer(int fd)
{
    json_t *view = hf_sample_view();
    json_t *request = json_loadfd(fd, JSON_DISABLE_EOF_CHECK, NULL);
    const char *connection = json_string_value(json_object_get(request, "connection"));
    json_t *reply =
        json_pack("{sO?}", "result",
                  connection != NULL ? json_object_get(json_object_get(view, "parked"), connection)
                                     : json_object_get(view, "status"));
    char newline;
    char *text = json_dumps(reply, 0);

    /* Closing with that unread would reset the connection. */
    if (read(fd, &newline, 1) == 1) {
        send(fd, text, strlen(text), MSG_NOSIGNAL);
        send(fd, "\n", 1, MSG_NOSIGNAL);
    }
    free(text);
    json_decref(reply);
    json_decref(request);
    json_decref(view);
    close(fd);
}

static void *answer_forever(void *listener)
{
    struct pollfd event = {.fd = *(const int *)listener, .events = POLLIN};

    while (poll(&event, 1, -1) > 0)
        answer(accept4(event.fd, NULL, NULL, SOCK_CLOEXEC));
    return NULL;
}

const char *hf_sample_gateway(void)
{
    static int listener;
    const char *dir = hf_scratch_dir("journal");
    pthread_t thread;
    struct hf_error err;

    listener = hf_socket_listen(dir);
    if (listener < 0 ||
        hf_thread_start(&thread, "sample", answer_forever, &listener, &err) != HF_OK)
        hf_die("cannot answer in %s", dir);
    pthread_detach(thread);
    return dir;
}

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

bool hf_have_program(const char *name)
{
    struct hf_run run = hf_run(HF_ARGS("sh", "-c", "command -v \"$0\"", name));
    const char *ci = getenv("CI");

    hf_run_free(&run);
    if (run.exit_code == 0)
        return true;
    ck_assert_msg(ci == NULL || strcmp(ci, "true") != 0, "%s is missing, and CI needs it", name);
    fprintf(stderr, "%s: skipped, as it needs %s\n", tcase_name(), name);
    return false;
}
