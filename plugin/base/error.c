#include "holdfast/error.h"

#include <stdarg.h>
#include <stdio.h>

void hf_error_set(struct hf_error *err, const char *format, ...)
{
    struct hf_error fresh;
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(fresh.text, sizeof fresh.text, format, arguments);
    va_end(arguments);
    *err = fresh;
}
