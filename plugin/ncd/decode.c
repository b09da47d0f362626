/* holdfast-ncd decode. All lines make one run of bytes, so frames and streams may span lines. */
#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "commands.h"
#include "hex.h"
#include "holdfast/log.h"

#define LINE_LIMIT ((size_t)16 << 20)
#define READ_SIZE ((size_t)64 << 10)
/* Reaches back past all that the parser holds, and past the start of any real stream. */
#define MARKS 16384

struct session {
    struct hf_ncd_decoder *decoder;
    struct hf_buffer text;
    struct hf_buffer bytes;
    unsigned long line;
    bool failed;

    /* Where the latest lines start in the run of bytes: a ring. */
    uint64_t position;
    uint64_t mark_count;
    struct mark {
        uint64_t position;
        unsigned long line;
    } marks[MARKS];
};

static void print_message(void *context, const struct hf_ncd_message *message)
{
    (void)context;
    fwrite(message->json.data, 1, message->json.size, stdout);
    putchar('\n');
}

static void complain(const char *place, unsigned long line, const char *cause)
{
    hf_log(&hf_log_stderr, HF_LOG_ERROR, "holdfast-ncd: %s %lu: %s", place, line, cause);
}

static void print_fault(void *context, const char *cause, uint64_t position)
{
    const struct session *session = context;
    const struct mark *mark = &session->marks[0];

    for (uint64_t back = 1; back <= HF_MIN(session->mark_count, MARKS); back++) {
        mark = &session->marks[(session->mark_count - back) % MARKS];
        if (mark->position <= position)
            break;
    }
    complain(mark->position <= position ? "line" : "before line", mark->line, cause);
}

static void decode_line(struct session *session, struct hf_bytes line, struct hf_moment now)
{
    struct hf_error err;

    session->line++;
    hf_buffer_clear(&session->bytes);
    if (hf_ncd_read_hex(line, &session->bytes, &err) != HF_OK) {
        complain("line", session->line, err.text);
        session->failed = true;
    } else if (session->bytes.size > 0) {
        session->marks[session->mark_count++ % MARKS] =
            (struct mark){session->position, session->line};
        session->position += session->bytes.size;
        hf_ncd_feed(session->decoder, hf_buffer_bytes(&session->bytes), now);
    }
}

/* Decodes the lines that the last `fresh` bytes of the text have completed. */
static void decode_lines(struct session *session, size_t fresh)
{
    const struct hf_moment now = hf_moment_now();
    const uint8_t *const end = session->text.data + session->text.size;
    const uint8_t *start = session->text.data;

    for (const uint8_t *from = end - fresh, *stop;
         (stop = memchr(from, '\n', (size_t)(end - from))) != NULL; start = from = stop + 1)
        decode_line(session, (struct hf_bytes){start, (size_t)(stop - start)}, now);
    hf_buffer_consume(&session->text, (size_t)(start - session->text.data));
}

/* For whoever types or pipes live: shows what is due until there is more to read. */
static void wait_for_input(struct session *session)
{
    struct pollfd input = {.fd = STDIN_FILENO, .events = POLLIN};

    for (int timeout = 0; poll(&input, 1, timeout) == 0;) {
        const struct hf_moment now = hf_moment_now();
        timeout = hf_poll_timeout(hf_ncd_tick(session->decoder, now), now.boot_ms);
        fflush(stdout);
    }
}

static enum hf_status decode_input(struct session *session, struct hf_error *err)
{
    while (!ferror(stdout)) {
        uint8_t *place = hf_buffer_reserve(&session->text, READ_SIZE);
        if (place == NULL)
            return hf_fail_memory(err);
        wait_for_input(session);
        const ssize_t size = read(STDIN_FILENO, place, READ_SIZE);
        if (size < 0)
            return hf_fail(err, HF_EIO, "cannot read: %s", strerror(errno));
        if (size == 0) {
            decode_line(session, hf_buffer_bytes(&session->text), hf_moment_now());
            break;
        }
        session->text.size += (size_t)size;
        decode_lines(session, (size_t)size);
        if (session->text.size > LINE_LIMIT)
            return hf_fail(err, HF_EINVAL, "the line is longer than 16 MiB");
    }
    return HF_OK;
}

int hf_ncd_decode(const struct hf_ncd_settings *settings)
{
    static struct session session;
    struct hf_error err;

    session.decoder = hf_ncd_new(&(struct hf_ncd_options){.mode = settings->mode,
                                                          .original = settings->original,
                                                          .on_message = print_message,
                                                          .on_fault = print_fault,
                                                          .context = &session});
    if (session.decoder == NULL) {
        complain("line", 1, "out of memory");
        return EXIT_FAILURE;
    }
    if (decode_input(&session, &err) != HF_OK) {
        complain("line", session.line + 1, err.text);
        session.failed = true;
    }
    hf_ncd_end(session.decoder, hf_moment_now());

    /* A stream that lost packets on the air has been mentioned, but the input was good. */
    const struct hf_ncd_counters counters = hf_ncd_counters(session.decoder);
    session.failed |= counters.bad_frames > 0 || counters.bad_payloads > 0;
    hf_ncd_free(session.decoder);
    hf_buffer_free(&session.text);
    hf_buffer_free(&session.bytes);
    return session.failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
