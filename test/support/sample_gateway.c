#include "support/sample_gateway.h"

#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "control/socket.h"
#include "holdfast/thread.h"
#include "support/scratch.h"
#include "support/setup.h"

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
