#include "holdfast/config.h"

#include "parser.h"

enum hf_status hf_config_from_options(const struct hf_option *options, size_t count,
                                      struct hf_config **out, struct hf_error *err)
{
    struct hf_parser parser;
    struct hf_buffer line = {0};
    enum hf_status status = hf_parser_start(&parser, err);

    for (size_t i = 0; status == HF_OK && i < count; i++) {
        /* The broker splits at the first space, so after a tab the name holds part of the value.
         * It also leaves trailing blanks on. Put back together, the line reads like any other. */
        hf_buffer_clear(&line);
        hf_buffer_printf(&line, "%s %s", options[i].name, options[i].value);
        const struct hf_place place = {.line = (unsigned)i + 1};
        if (line.failed)
            status = hf_fail_memory(err);
        else
            status = hf_parser_read_option(&parser, place, hf_trim((char *)line.data), err);
    }
    hf_buffer_free(&line);
    return hf_parser_finish(&parser, status, out, err);
}

enum hf_status hf_config_from_file(const char *path, struct hf_config **out, struct hf_error *err)
{
    struct hf_parser parser;
    enum hf_status status = hf_parser_start(&parser, err);

    if (status == HF_OK)
        status = hf_parser_read_file(&parser, path, err);
    return hf_parser_finish(&parser, status, out, err);
}
