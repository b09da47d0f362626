/* The table of types, for people. */
#include "layout.h"

#define KEYS_SHOWN 6

/* The layout that newest firmware uses for a single packet comes first among those with fields. */
static void print_keys(FILE *file, const struct hf_ncd_type *type)
{
    const struct hf_ncd_field *fields = NULL;
    bool streams = type->traits & HF_NCD_BARE_STREAMS;
    size_t count = 0;

    for (const struct hf_ncd_layout *layout = type->layouts; hf_ncd_is_layout(layout); layout++) {
        streams |= layout->stream != NULL;
        if (fields == NULL)
            fields = layout->fields;
    }
    for (; fields != NULL && fields[count].key != NULL; count++) {
        if (count < KEYS_SHOWN)
            fprintf(file, "%s`%s`", count > 0 ? ", " : "", fields[count].key);
    }
    if (count > KEYS_SHOWN)
        fprintf(file, " and %zu more", count - KEYS_SHOWN);
    if (streams)
        fputs(count > 0 ? "; multi-packet streams" : "Multi-packet streams", file);
}

void hf_ncd_print_types(FILE *file)
{
    fputs("| Type | Sensor | In `sensor_data` |\n|---|---|---|\n", file);
    for (size_t i = 0; i < hf_ncd_type_count; i++) {
        fprintf(file, "| %u | %s | ", hf_ncd_types[i].id, hf_ncd_types[i].name);
        print_keys(file, &hf_ncd_types[i]);
        fputs(" |\n", file);
    }
}
