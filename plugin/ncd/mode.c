/* A sensor's mode is published when it is first heard, at each start into RUN, at each
 * acknowledgement, and when the mode changes other than by a reading.
 *
 * Power-ups and replies start:  kind | nodeId | counter | type (2) | firmware | result | data... */
#include <stdlib.h>
#include <string.h>

#include "holdfast/table.h"
#include "json.h"
#include "output.h"

enum {
    AT_TYPE = 3,
    AT_FIRMWARE = 5,
    AT_RESULT = 6,
    AT_DATA = 7,
};

struct hf_ncd_sensor {
    uint64_t address;
    const char *mode;    /* Static; NULL until it is known. */
    size_t reading_size; /* Of its latest reading's payload. */
    UT_hash_handle hh;
};

static struct hf_ncd_sensor *find_sensor(const struct hf_ncd_output *output, uint64_t address)
{
    struct hf_ncd_sensor *sensor = NULL;

    HASH_FIND(hh, output->sensors, &address, sizeof address, sensor);
    return sensor;
}

/* Notes the sensor's mode, and returns the one before, or NULL. */
static const char *enter(struct hf_ncd_output *output, const struct hf_ncd_packet *packet,
                         const char *mode, bool reading)
{
    struct hf_ncd_sensor *sensor = find_sensor(output, packet->address);
    const char *before = sensor != NULL ? sensor->mode : NULL;

    if (sensor == NULL && HASH_COUNT(output->sensors) >= HF_NCD_SENSORS_MAX)
        sensor = output->sensors;
    if (sensor != NULL)
        HASH_DELETE(hh, output->sensors, sensor);
    else if ((sensor = malloc(sizeof *sensor)) == NULL)
        return NULL;

    if (reading || before == NULL)
        sensor->reading_size = reading ? packet->payload.size : 0;
    sensor->address = packet->address;
    sensor->mode = mode;
    HASH_ADD(hh, output->sensors, address, sizeof sensor->address, sensor);
    if (sensor->hh.tbl == NULL)
        free(sensor);
    return before;
}

void hf_ncd_forget_sensors(struct hf_ncd_output *output)
{
    HF_TABLE_FREE(struct hf_ncd_sensor, output->sensors);
}

static struct hf_buffer *begin_event(struct hf_ncd_output *output,
                                     const struct hf_ncd_packet *packet, unsigned sensor_type,
                                     const char *mode)
{
    struct hf_buffer *out = hf_ncd_begin(output);

    hf_json_integer(out, "type", sensor_type);
    hf_json_integer(out, "nodeId", packet->payload.data[HF_NCD_AT_NODE_ID]);
    hf_json_text(out, "mode", mode);
    return out;
}

static void announce(struct hf_ncd_output *output, const struct hf_ncd_packet *packet,
                     unsigned sensor_type, const char *mode)
{
    begin_event(output, packet, sensor_type, mode);
    hf_ncd_emit(output, HF_NCD_MODE, packet, sensor_type);
}

static void change(struct hf_ncd_output *output, const struct hf_ncd_packet *packet,
                   unsigned sensor_type, const char *mode)
{
    const char *before = enter(output, packet, mode, false);

    if (before == NULL || strcmp(before, mode) != 0 || strcmp(mode, "RUN") == 0)
        announce(output, packet, sensor_type, mode);
}

/* The one of words, a list that ends with NULL, that stands at `at`. */
static const char *find_word(struct hf_bytes payload, size_t at, const char *const *words)
{
    while (*words != NULL && !hf_ncd_spells(payload, at, *words))
        words++;
    return *words;
}

void hf_ncd_on_running(struct hf_ncd_output *output, const struct hf_ncd_packet *packet,
                       unsigned sensor_type)
{
    if (enter(output, packet, "RUN", true) == NULL)
        announce(output, packet, sensor_type, "RUN");
}

void hf_ncd_on_power_up(struct hf_ncd_output *output, const struct hf_ncd_packet *packet)
{
    static const char *const modes[] = {"RUN", "PGM", "PUM", NULL};
    const char *mode = find_word(packet->payload, AT_DATA, modes);

    if (mode != NULL)
        change(output, packet, hf_ncd_type_at(packet, AT_TYPE), mode);
    else
        hf_ncd_discard(output, &output->counters.bad_payloads, packet,
                       "a power-up message names no known mode");
}

void hf_ncd_on_config_error(struct hf_ncd_output *output, const struct hf_ncd_packet *packet)
{
    if (hf_ncd_require(output, packet, AT_DATA))
        change(output, packet, hf_ncd_type_at(packet, AT_TYPE), "PGM");
}

static void acknowledge(struct hf_ncd_output *output, const struct hf_ncd_packet *packet,
                        unsigned sensor_type, unsigned traits)
{
    const struct hf_bytes data = {packet->payload.data + AT_DATA, packet->payload.size - AT_DATA};
    const bool motion_off = (traits & HF_NCD_SAYS_MOFF) && data.size >= sizeof "MOFF" &&
                            memcmp(data.data, "MOFF", sizeof "MOFF") == 0;
    const char *mode = motion_off ? "MOFF" : "ACK";
    const struct hf_ncd_type *type = hf_ncd_find_type(hf_ncd_type_at(packet, AT_TYPE));
    const bool late = (hf_ncd_traits(type) & HF_NCD_LATE_RESULT) && data.size > 0;

    enter(output, packet, mode, false);
    struct hf_buffer *out = begin_event(output, packet, sensor_type, mode);
    hf_json_integer(out, "status", packet->payload.data[late ? AT_DATA : AT_RESULT]);
    if (data.size > 0)
        hf_json_bytes(out, "data", data);
    hf_ncd_emit(output, HF_NCD_MODE, packet, sensor_type);
}

void hf_ncd_on_config_reply(struct hf_ncd_output *output, const struct hf_ncd_packet *packet)
{
    static const char *const modes[] = {"OTN", "OTF", "END", "INI", NULL};
    const uint8_t *bytes = packet->payload.data;

    if (!hf_ncd_require(output, packet, AT_DATA))
        return;
    /* Firmware 0 gives its type in one byte. */
    const bool short_type = bytes[AT_FIRMWARE] == 0 && bytes[AT_TYPE] != 0;
    const unsigned sensor_type = short_type ? bytes[AT_TYPE] : hf_ncd_type_at(packet, AT_TYPE);
    const unsigned traits = hf_ncd_traits(hf_ncd_find_type(sensor_type));
    const char *mode = find_word(packet->payload, AT_DATA, modes);

    if (mode == NULL)
        acknowledge(output, packet, sensor_type, traits);
    else if (strcmp(mode, "INI") == 0 ||
             (strcmp(mode, "OTN") == 0 && (traits & HF_NCD_OTN_IS_INI) && bytes[AT_FIRMWARE] == 10))
        enter(output, packet, "INI", false); /* Part of a settings exchange, and not published. */
    else
        change(output, packet, sensor_type, mode);
}

/* A count that passes 0x464C59.. spells FLY. Unlike a settings report, it comes in a payload of the
 * size that the sensor's readings have. */
static bool is_a_count(const struct hf_ncd_output *output, const struct hf_ncd_packet *packet,
                       const struct hf_ncd_layout *layout)
{
    const struct hf_ncd_sensor *sensor = find_sensor(output, packet->address);
    const size_t size = packet->payload.size;

    if (layout == NULL || layout->fields == NULL)
        return false;
    if (size != hf_ncd_layout_size(layout) && (sensor == NULL || size != sensor->reading_size))
        return false;
    for (const struct hf_ncd_field *field = layout->fields; field->key != NULL; field++) {
        if (field->at == HF_NCD_AT_BODY)
            return field->form == HF_NCD_UNSIGNED && field->width > 1 && field->over == 0;
    }
    return false;
}

bool hf_ncd_on_notice(struct hf_ncd_output *output, const struct hf_ncd_packet *packet,
                      const struct hf_ncd_layout *layout)
{
    static const char *const modes[] = {"FLY", "UPTHWRN", NULL};
    const char *mode = find_word(packet->payload, HF_NCD_AT_BODY, modes);

    if (mode == NULL || (strcmp(mode, "FLY") == 0 && is_a_count(output, packet, layout)))
        return false;
    change(output, packet, hf_ncd_type_at(packet, HF_NCD_AT_TYPE), mode);
    return true;
}
