/* Any text as a holdfast.conf, as a mosquitto.conf, and as an option. */
#include <ctype.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "fuzz.h"
#include "holdfast/config.h"
#include "holdfast/topic.h"

static const char *const files[] = {"holdfast.conf", "mosquitto.conf", "block.conf"};
static char scratch[] = "/tmp/holdfast-fuzz-XXXXXX";
static int scratch_fd = -1;
static int start_fd = -1;

static void remove_scratch(void)
{
    for (size_t i = 0; i < HF_COUNT(files); i++)
        unlinkat(scratch_fd, files[i], 0);
    rmdir(scratch);
}

static void write_file(const char *name, const char *text, size_t size)
{
    /* Overwriting a file would make ext4 flush it. */
    unlinkat(scratch_fd, name, 0);
    const int fd = openat(scratch_fd, name, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);

    require(fd >= 0 && write(fd, text, size) == (ssize_t)size && close(fd) == 0);
}

static void make_scratch(void)
{
    static const char block[] = "connection b\naddress h\ntopic t\n";

    require(mkdtemp(scratch) != NULL);
    scratch_fd = open(scratch, O_RDONLY | O_CLOEXEC);
    start_fd = open(".", O_RDONLY | O_CLOEXEC);
    require(scratch_fd >= 0 && start_fd >= 0 && atexit(remove_scratch) == 0);
    write_file("block.conf", block, strlen(block));
}

/* Keeps every path inside the scratch folder. Where each / and . directly follows a letter, a digit
 * or a wildcard, no value starts with a / or holds two dots in a row, however lines are joined. */
static void confine(char *text, size_t size)
{
    for (size_t i = 0; i < size; i++) {
        const bool inside = i > 0 && (isalnum((unsigned char)text[i - 1]) || text[i - 1] == '+');
        if ((text[i] == '/' || text[i] == '.') && !inside)
            text[i] = '_';
    }
}

static void check_topic(const struct hf_topic_config *topic)
{
    require((topic->in || topic->out) && topic->qos <= 2);
    require(hf_topic_pattern_fault(hf_bytes_of(topic->local_pattern)) == NULL);
    require(hf_topic_pattern_fault(hf_bytes_of(topic->remote_pattern)) == NULL);
    require(strcmp(topic->local_pattern + strlen(topic->local_prefix),
                   topic->remote_pattern + strlen(topic->remote_prefix)) == 0);
    require(!topic->out || strcmp(topic->subscription, topic->remote_pattern) == 0);
}

/* What holdfast/config.h promises of a loaded configuration. */
static void check_and_free(struct hf_config *config)
{
    for (size_t i = 0; i < config->connection_count; i++) {
        const struct hf_connection_config *connection = &config->connections[i];
        const struct hf_tls_config *tls = &connection->tls;
        require(hf_topic_name_fault(hf_bytes_of(connection->name)) == NULL);
        require(connection->name[0] != '$' && strchr(connection->name, '/') == NULL);
        require(connection->address_count > 0 && connection->clientid != NULL);
        require(connection->restart_min_ms > 0);
        require(connection->restart_min_ms <= connection->restart_max_ms);
        require(!tls->certfile == !tls->keyfile && !tls->psk == !tls->psk_identity);
        require(tls->certfile == NULL || (hf_tls_is_on(tls) && tls->psk == NULL));
        for (size_t j = 0; j < connection->topic_count; j++)
            check_topic(&connection->topics[j]);
    }
    hf_config_free(config);
}

static void load_each_way(const char *text, size_t size)
{
    struct hf_config *config = NULL;
    struct hf_survey survey;
    struct hf_error err;

    write_file("holdfast.conf", text, size);
    if (hf_config_from_file("holdfast.conf", &config, &err) == HF_OK)
        check_and_free(config);

    write_file("mosquitto.conf", text, size);
    if (hf_config_survey("mosquitto.conf", &survey, &err) == HF_OK) {
        check_and_free(survey.config);
        require(hf_config_vet_broker("mosquitto.conf", &err) == HF_OK);
    }

    /* The parser joins name and value again, so the text can be any one directive of a block. */
    const struct hf_option options[] = {
        {"connection", "c"}, {"address", "h"}, {"topic", "t"}, {text, ""}};
    if (hf_config_from_options(options, HF_COUNT(options), &config, &err) == HF_OK)
        check_and_free(config);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    /* The real environment has paths in it. */
    static char variable[] = "A=word";
    char *only_variable[] = {variable, NULL};
    char **const real_environment = environ;
    char *text = calloc(size + 1, 1);

    require(text != NULL);
    if (scratch_fd < 0)
        make_scratch();
    memcpy(text, data, size);
    confine(text, size);

    require(fchdir(scratch_fd) == 0);
    environ = only_variable;
    load_each_way(text, size);
    environ = real_environment;
    require(fchdir(start_fd) == 0);
    free(text);
    return 0;
}
