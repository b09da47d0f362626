#include "command_line.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

char *hf_broker_config_path(void)
{
    FILE *file = fopen("/proc/self/cmdline", "re");
    char *argument = NULL;
    size_t capacity = 0;
    char *path = NULL;
    bool comes_next = false;

    if (file == NULL)
        return NULL;
    while (path == NULL && getdelim(&argument, &capacity, '\0', file) > 0) {
        if (comes_next)
            path = strdup(argument);
        comes_next = strcmp(argument, "-c") == 0 || strcmp(argument, "--config-file") == 0;
    }
    free(argument);
    fclose(file);
    return path;
}
