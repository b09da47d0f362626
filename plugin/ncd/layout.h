/* What the table of sensor types is made of. Offsets count from the first byte of the radio
 * payload, and numbers are big-endian. A reading starts:
 *
 *     0    1        2         3-4      5        6-7          8       9...
 *     7F | nodeId | firmware | battery | counter | sensor type | status | by type
 */
#ifndef HOLDFAST_NCD_LAYOUT_H
#define HOLDFAST_NCD_LAYOUT_H

#include <stdio.h>

#include "holdfast/buffer.h"

enum {
    HF_NCD_AT_NODE_ID = 1,
    HF_NCD_AT_FIRMWARE = 2,
    HF_NCD_AT_BATTERY = 3,
    HF_NCD_AT_COUNTER = 5,
    HF_NCD_AT_TYPE = 6,
    HF_NCD_AT_STATUS = 8,
    HF_NCD_AT_BODY = 9,
};

/* Holds when payload[at] & mask lies from low to high; so all zeroes always holds. */
struct hf_ncd_condition {
    uint8_t at, mask, low, high;
};

/* The JSON that stands for a code. A list ends with HF_NCD_OTHER, where NULL leaves the key out. */
#define HF_NCD_OTHER (-1)
struct hf_ncd_label {
    int code;
    const char *json;
};

enum hf_ncd_form {
    HF_NCD_UNSIGNED,
    HF_NCD_SIGNED,
    HF_NCD_LITTLE_ENDIAN,
    HF_NCD_CONSTANT,
    HF_NCD_BYTES,        /* An array; with width 0, to the payload's end. */
    HF_NCD_CLOCK,        /* "07:05" or "07:05:09" */
    HF_NCD_BARE_CLOCK,   /* "7:5" */
    HF_NCD_TRIPLES,      /* {"x": [], "y": [], "z": []}, in hundredths. */
    HF_NCD_SOIL_PERCENT, /* 870 and more is 100. */
    HF_NCD_RTD_FAULT,    /* From the status byte, for a sensor with `channels` inputs. */
    HF_NCD_FLOW_FLAGS,   /* The names of a Fox flow meter's status bits. */
    HF_NCD_FLOW_CHECK,   /* The verdict on its calibration. */
    HF_NCD_CO2_FLAGS,    /* The names of a CO2 sensor's error bits. */
};

/* One key of sensor_data. A number goes through those of the steps from `shift` on that are set. */
struct hf_ncd_field {
    const char *key; /* NULL ends a list. */
    enum hf_ncd_form form;
    uint8_t at;
    uint8_t width;
    uint8_t channels;
    struct hf_ncd_condition when; /* Otherwise the key is left out. */
    const char *json;             /* Of a constant. */
    uint8_t shift;
    uint8_t mask;
    const struct hf_ncd_label *labels;
    double times;
    uint16_t over;
    bool percent; /* Times 100, after the division: the order shows in the last digit. */
    uint8_t decimals;
};

/* How the packets of a stream make a whole. */
enum hf_ncd_assembly {
    HF_NCD_CLOSE_GAPS, /* The last index ends it; fft_confidence tells how many packets came. */
    HF_NCD_UNBROKEN,   /* A gap or a repeat discards it. */
    HF_NCD_ANY_ORDER,  /* Starts at index 1, and ends when every index has come. */
    HF_NCD_BANKS,      /* The last bank or a falling number ends it; a lost bank reads -1. */
    HF_NCD_COUNTED,    /* Packets have no index: it ends with the twelfth. */
};

/* How its samples appear. */
enum hf_ncd_shape {
    HF_NCD_ROWS,     /* {"1": {"x": .., "z": ..}, ...}, for the axes that are switched on. */
    HF_NCD_VOLTAGES, /* {"1": {"v": ..}, ...} */
    HF_NCD_COLUMNS,  /* {"x": [], "y": [], "z": []}, and total_samples. */
    HF_NCD_COUNTS,   /* {"1": .., ...}, unsigned and unscaled. */
    HF_NCD_CURRENTS, /* "1": {"rms": .., "max": .., "min": ..}, ... */
    HF_NCD_FLAT,     /* "x1": .., "y1": .., "z1": .., "x2": .., ... */
};

#define HF_NCD_AT_AXES 11
#define HF_NCD_BANK_SIZE 54

/* A reading that comes in several packets. Each repeats the header and the settings. */
struct hf_ncd_stream_format {
    enum hf_ncd_assembly assembly;
    uint8_t total_at; /* The index follows the total. */
    uint8_t index_width;
    uint8_t samples_at;
    uint16_t limit_s;     /* From its first packet; 0 for none. */
    bool publish_overdue; /* At the limit it is published as it is, with an error. */

    const struct hf_ncd_field *first; /* Settings from the first packet. */
    const struct hf_ncd_field *last;  /* Settings from the last. */
    enum hf_ncd_shape shape;
    const char *key; /* Of the samples. */
    uint8_t range_at, range_shift;
    double scales[4]; /* By range code. The first also serves for codes that have none. */
    uint8_t decimals;
};

/* One way to read a payload: as fields, as a stream's packet, or as the report of a fault. */
struct hf_ncd_layout {
    struct hf_ncd_condition when, and_when;
    const struct hf_ncd_field *fields;
    const struct hf_ncd_stream_format *stream;
    bool failed;       /* There are no measurements... */
    const char *error; /* ...and this may say why. */
};

enum {
    HF_NCD_CURVED_BATTERY = 1 << 0, /* battery_percent follows a discharge curve. */
    HF_NCD_TWO_PROBES = 1 << 1,     /* Each has its own streams, and its own error bit. */
    HF_NCD_NAMELESS = 1 << 2,       /* Messages have no sensor_name. */
    HF_NCD_BANKED = 1 << 3,         /* Messages have ct_firmware and otf_515. */
    HF_NCD_SAYS_MOFF = 1 << 4,      /* It has the mode MOFF. */
    HF_NCD_OTN_IS_INI = 1 << 5,     /* Its firmware 10 says OTN where it means INI. */
    HF_NCD_EMPTY_STREAMS = 1 << 6,  /* A stream of no packets reports an unattached probe. */
    HF_NCD_LATE_RESULT = 1 << 7,    /* Its acknowledgements have their result one byte later. */
    HF_NCD_BARE_STREAMS = 1 << 8,   /* It also sends packets of hf_ncd_time_domain_stream. */
};

struct hf_ncd_type {
    uint16_t id;
    const char *name;
    const struct hf_ncd_layout *layouts; /* The first that holds applies. An empty one ends them. */
    unsigned traits;
};

extern const struct hf_ncd_type hf_ncd_types[];
extern const size_t hf_ncd_type_count;
extern const struct hf_ncd_stream_format hf_ncd_time_domain_stream;

/* Both return NULL if there is none. */
const struct hf_ncd_type *hf_ncd_find_type(unsigned id);
const struct hf_ncd_layout *hf_ncd_find_layout(const struct hf_ncd_type *type,
                                               struct hf_bytes payload);

/* 0 for NULL. */
static inline unsigned hf_ncd_traits(const struct hf_ncd_type *type)
{
    return type != NULL ? type->traits : 0;
}

static inline bool hf_ncd_is_layout(const struct hf_ncd_layout *layout)
{
    return layout->fields != NULL || layout->stream != NULL || layout->failed;
}

static inline uint64_t hf_ncd_uint(const uint8_t *bytes, size_t width)
{
    uint64_t value = 0;

    for (size_t i = 0; i < width; i++)
        value = value << 8 | bytes[i];
    return value;
}

static inline int hf_ncd_s16(const uint8_t *bytes)
{
    return (int)(hf_ncd_uint(bytes, 2) ^ 0x8000) - 0x8000;
}

bool hf_ncd_holds(struct hf_ncd_condition condition, struct hf_bytes payload);

/* The shortest payload that the layout can read. */
size_t hf_ncd_layout_size(const struct hf_ncd_layout *layout);

/* Adds the fields, if any, to the open object. The payload must be long enough for them. */
void hf_ncd_write_fields(struct hf_buffer *out, const struct hf_ncd_field *fields,
                         struct hf_bytes payload);

/* Adds {"x": [], "y": [], "z": []} from triples of signed 16-bit samples. */
void hf_ncd_write_columns(struct hf_buffer *out, const char *key, struct hf_bytes samples,
                          double scale, unsigned decimals);

/* Prints the table of types in Markdown. */
void hf_ncd_print_types(FILE *file);

#endif
