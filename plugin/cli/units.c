#include "units.h"

#include <stdio.h>

struct unit {
    double size;
    const char *name;
};

static const struct unit byte_units[] = {
    {1, "B"}, {0x1p10, "KiB"}, {0x1p20, "MiB"}, {0x1p30, "GiB"}, {0x1p40, "TiB"}, {0, NULL},
};
static const struct unit time_units[] = {
    {1, "s"}, {60, "min"}, {3600, "hours"}, {86400, "days"}, {31557600, "years"}, {0, NULL},
};

static struct hf_phrase in_units(double amount, const struct unit *units)
{
    const struct unit *unit = units;
    struct hf_phrase phrase;

    while (unit[1].name != NULL && amount >= 2 * unit[1].size)
        unit++;
    snprintf(phrase.text, sizeof phrase.text, "%.*f %s", unit != units, amount / unit->size,
             unit->name);
    return phrase;
}

struct hf_phrase hf_phrase_bytes(double bytes)
{
    return in_units(bytes, byte_units);
}

struct hf_phrase hf_phrase_duration(double seconds)
{
    return in_units(seconds, time_units);
}
