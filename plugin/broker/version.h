#ifndef HOLDFAST_BROKER_VERSION_H
#define HOLDFAST_BROKER_VERSION_H

#include <dlfcn.h>
#include <stdbool.h>
#include <stddef.h>

/* Whether the running broker is 2.1 or later, whatever the plugin was built against. */
static inline bool hf_broker_is_2_1(void)
{
    static int known = -1;

    if (known < 0)
        known = dlsym(RTLD_DEFAULT, "mosquitto_plugin_set_info") != NULL;
    return known != 0;
}

#endif
