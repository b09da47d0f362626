/* The control thread: serves the socket, and once a second samples the counters. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "commands.h"
#include "desk.h"
#include "socket.h"
#include "sys.h"

#define SAMPLE_MS 1000

struct hf_control {
    struct hf_scene scene;
    const struct hf_host *host;
    struct hf_desk desk;
    struct hf_meter *meters;
    json_t *published;
    bool complained;
    pthread_t thread;
    bool running;
    struct hf_bell stop;
};

static enum hf_status handle(void *context, const json_t *request, json_t **result,
                             struct hf_error *err)
{
    const struct hf_control *control = context;

    return hf_command_run(&control->scene, control->meters, request, result, err);
}

static void open_socket(struct hf_control *control)
{
    const char *dir = control->scene.config->journal_dir;

    control->desk.listener = hf_socket_listen(dir);
    if (control->desk.listener < 0 && !control->complained)
        hf_log(&control->host->log, HF_LOG_WARNING,
               "cannot make the control socket in %s, and will keep trying: %s", dir,
               strerror(errno));
    control->complained = control->desk.listener < 0;
}

static void sample(struct hf_control *control, int64_t now_ms)
{
    const struct hf_config *config = control->scene.config;

    for (size_t i = 0; i < config->connection_count; i++) {
        const struct hf_tally tally =
            hf_journal_tally(control->scene.journal, config->connections[i].name);
        hf_meter_sample(&control->meters[i], &tally, now_ms);
    }
    json_t *report = hf_status_report(&control->scene, control->meters, true);
    hf_sys_publish(control->host, report, control->published);
    json_decref(report);
}

static void *run(void *argument)
{
    struct hf_control *control = argument;
    struct pollfd fds[HF_DESK_FDS + 1];
    struct pollfd *stop = &fds[HF_DESK_FDS];
    int64_t sample_ms = 0;

    *stop = (struct pollfd){.fd = control->stop.fd, .events = POLLIN};
    while (stop->revents == 0) {
        const int64_t now_ms = hf_clock_ms();

        if (now_ms >= sample_ms) {
            sample_ms = now_ms + SAMPLE_MS;
            sample(control, now_ms);
            if (control->desk.listener < 0)
                open_socket(control);
        }
        hf_desk_prepare(&control->desk, fds);
        poll(fds, HF_COUNT(fds), hf_poll_timeout(sample_ms, now_ms));
        hf_desk_step(&control->desk, fds, hf_clock_ms());
    }
    return NULL;
}

enum hf_status hf_control_start(const struct hf_scene *scene, const struct hf_host *host,
                                struct hf_control **out, struct hf_error *err)
{
    struct hf_control *control = malloc(sizeof *control);

    if (control == NULL)
        return hf_fail_memory(err);
    *control = (struct hf_control){
        .scene = *scene,
        .host = host,
        .desk = {.handle = handle, .context = control},
        .meters = calloc(scene->config->connection_count + 1, sizeof(struct hf_meter)),
        .published = json_object(),
    };
    open_socket(control);

    enum hf_status status = hf_bell_init(&control->stop, err);
    if (status == HF_OK && (control->meters == NULL || control->published == NULL))
        status = hf_fail_memory(err);
    if (status == HF_OK)
        status = hf_thread_start(&control->thread, "hf-control", run, control, err);
    if (status != HF_OK) {
        hf_control_stop(control);
        return status;
    }
    control->running = true;
    *out = control;
    return HF_OK;
}

void hf_control_stop(struct hf_control *control)
{
    if (control == NULL)
        return;
    if (control->running) {
        hf_bell_ring(&control->stop);
        pthread_join(control->thread, NULL);
    }
    hf_desk_close(&control->desk);
    hf_socket_remove(control->scene.config->journal_dir);
    hf_bell_fini(&control->stop);
    json_decref(control->published);
    free(control->meters);
    free(control);
}
