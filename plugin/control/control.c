/* The control thread: serves the socket, and once a second samples and reports the counters. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "commands.h"
#include "desk.h"
#include "socket.h"
#include "sys.h"

#define SAMPLE_MS 1000

struct hf_control {
    struct hf_scene scene;
    const struct hf_host *host;
    struct hf_desk desk;
    struct hf_meter *meters; /* NULL if memory ran out, which costs only the rates. */
    json_t *published;
    /* Held by the thread except while it waits. Fair, so that a busy one lets a reload in. */
    struct hf_fair_lock scene_lock;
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

static void keep_socket_open(struct hf_control *control)
{
    const char *dir = control->scene.config->journal_dir;

    if (control->desk.listener >= 0 && hf_socket_is_there(dir))
        return;
    if (control->desk.listener >= 0)
        close(control->desk.listener);
    control->desk.listener = hf_socket_listen(dir);
    if (control->desk.listener < 0 && !control->complained)
        hf_log(&control->host->log, HF_LOG_WARNING,
               "cannot make the control socket in %s, and will keep trying: %s", dir,
               strerror(errno));
    control->complained = control->desk.listener < 0;
}

static void tell_upstream(struct hf_control *control, size_t index, int64_t now_ms)
{
    const struct hf_scene *scene = &control->scene;
    const struct hf_connection_config *config = &scene->config->connections[index];
    int64_t *due_ms = &control->meters[index].tell_ms;
    struct hf_connection_report connection;

    scene->report(scene->context, index, &connection);
    if (!connection.forward.up)
        *due_ms = 0;
    if (!connection.forward.up || now_ms + SAMPLE_MS / 2 < *due_ms)
        return;
    *due_ms = now_ms + config->status_interval_ms;

    json_t *report = hf_status_report(scene, control->meters, false);
    char *text = json_dumps(report, JSON_COMPACT | JSON_REAL_PRECISION(12));
    if (text != NULL)
        scene->tell(scene->context, index,
                    &(struct hf_message){.topic = hf_bytes_of(config->status_topic),
                                         .payload = hf_bytes_of(text),
                                         .retain = true});
    free(text);
    json_decref(report);
}

static void sample(struct hf_control *control, int64_t now_ms)
{
    const struct hf_config *config = control->scene.config;

    for (size_t i = 0; control->meters != NULL && i < config->connection_count; i++) {
        const struct hf_tally tally =
            hf_journal_tally(control->scene.journal, config->connections[i].name);
        hf_meter_sample(&control->meters[i], &tally, now_ms);
        if (config->connections[i].status_topic != NULL)
            tell_upstream(control, i, now_ms);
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
    hf_control_suspend(control);
    while (stop->revents == 0) {
        const int64_t now_ms = hf_clock_ms();

        if (now_ms >= sample_ms) {
            sample_ms = now_ms + SAMPLE_MS;
            sample(control, now_ms);
            keep_socket_open(control);
        }
        hf_desk_prepare(&control->desk, fds);
        hf_fair_unlock(&control->scene_lock);
        poll(fds, HF_COUNT(fds), hf_poll_timeout(sample_ms, now_ms));
        hf_control_suspend(control);
        hf_desk_step(&control->desk, fds, hf_clock_ms());
    }
    hf_fair_unlock(&control->scene_lock);
    return NULL;
}

void hf_control_suspend(struct hf_control *control)
{
    hf_fair_lock(&control->scene_lock);
}

void hf_control_resume(struct hf_control *control, const struct hf_scene *scene)
{
    control->scene = *scene;
    free(control->meters);
    control->meters = calloc(scene->config->connection_count + 1, sizeof *control->meters);
    hf_fair_unlock(&control->scene_lock);
}

enum hf_status hf_control_start(const struct hf_scene *scene, const struct hf_host *host,
                                struct hf_control **out, struct hf_error *err)
{
    struct hf_control *control = malloc(sizeof *control);

    if (control == NULL)
        return hf_fail_memory(err);
    *control = (struct hf_control){
        .host = host,
        .desk = {.listener = -1, .handle = handle, .context = control},
        .published = json_object(),
        .scene_lock = HF_FAIR_LOCK_INIT,
    };
    hf_control_suspend(control);
    hf_control_resume(control, scene);
    keep_socket_open(control);

    enum hf_status status = hf_bell_init(&control->stop, err);
    if (status == HF_OK && control->published == NULL)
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
