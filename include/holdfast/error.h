/* Failures: a status to branch on, and a sentence that names the cause. Whoever decides what to do
 * about a failure logs it, once. */
#ifndef HOLDFAST_ERROR_H
#define HOLDFAST_ERROR_H

#define HF_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define HF_MIN(a, b) ((a) < (b) ? (a) : (b))
#define HF_MAX(a, b) ((a) > (b) ? (a) : (b))
#define HF_PRINTF(format_index, first_index) \
    __attribute__((format(printf, format_index, first_index)))

enum hf_status {
    HF_OK,
    HF_EINVAL,    /* Bad input. */
    HF_ENOMEM,    /* Out of memory. */
    HF_EIO,       /* The disk, the network or a library failed. */
    HF_EFULL,     /* No room, by a limit or on the disk. */
    HF_EFORMAT,   /* Stored or received bytes are not what they should be. */
    HF_EBUSY,     /* Someone else has it; try later. */
    HF_ENOTFOUND, /* There is no such thing. */
};

struct hf_error {
    char text[512];
};

/* Formats the cause into *err, cut to fit. The arguments may include err->text, to add context. */
void hf_error_set(struct hf_error *err, const char *format, ...) HF_PRINTF(2, 3);

/* Sets *err and yields status. A macro, so that static analysis sees which status comes back. */
#define hf_fail(err, status, ...) (hf_error_set(err, __VA_ARGS__), (status))
#define hf_fail_memory(err) hf_fail(err, HF_ENOMEM, "out of memory")

#endif
