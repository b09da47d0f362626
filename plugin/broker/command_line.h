#ifndef HOLDFAST_BROKER_COMMAND_LINE_H
#define HOLDFAST_BROKER_COMMAND_LINE_H

/* The path of the broker's mosquitto.conf, which the plugin API does not tell. The caller frees it.
 * NULL if it cannot be found. */
char *hf_broker_config_path(void);

#endif
