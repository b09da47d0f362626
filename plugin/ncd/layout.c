#include "layout.h"

const struct hf_ncd_type *hf_ncd_find_type(unsigned id)
{
    for (size_t i = 0; i < hf_ncd_type_count; i++) {
        if (hf_ncd_types[i].id == id)
            return &hf_ncd_types[i];
    }
    return NULL;
}

/* A missing byte reads as 0: such a payload is then too short for whichever layout that picks. */
bool hf_ncd_holds(struct hf_ncd_condition condition, struct hf_bytes payload)
{
    const int value = condition.at < payload.size ? payload.data[condition.at] & condition.mask : 0;

    return value >= condition.low && value <= condition.high;
}

const struct hf_ncd_layout *hf_ncd_find_layout(const struct hf_ncd_type *type,
                                               struct hf_bytes payload)
{
    for (const struct hf_ncd_layout *layout = type->layouts; hf_ncd_is_layout(layout); layout++) {
        if (hf_ncd_holds(layout->when, payload) && hf_ncd_holds(layout->and_when, payload))
            return layout;
    }
    return NULL;
}

size_t hf_ncd_layout_size(const struct hf_ncd_layout *layout)
{
    size_t size = HF_NCD_AT_BODY;

    if (layout->stream != NULL) {
        const bool banks = layout->stream->assembly == HF_NCD_BANKS;
        return (size_t)layout->stream->samples_at + (banks ? HF_NCD_BANK_SIZE : 0);
    }
    for (const struct hf_ncd_field *field = layout->fields; field != NULL && field->key != NULL;
         field++)
        size = HF_MAX(size, (size_t)field->at + field->width);
    return size;
}
