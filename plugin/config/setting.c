#include "setting.h"

#include <string.h>

#include "fingerprint.h"
#include "holdfast/utf8.h"
#include "holdfast/values.h"
#include "names.h"

static enum hf_status judge_leftover(const struct hf_directive *row, struct hf_setting *setting,
                                     struct hf_error *err)
{
    /* Mosquitto never looks that far, so working bridge blocks have such text. */
    const bool allowed = (row->flags & HF_MOSQUITTO) != 0;

    if (setting->rest[0] == '\0' || (allowed && hf_only_remark(setting->rest)))
        return HF_OK;
    if (hf_only_remark(setting->rest))
        return hf_fail(err, HF_EINVAL, "a comment needs a line of its own");
    if (!allowed)
        return hf_fail(err, HF_EINVAL, "unexpected text after the value");

    const char *rest = setting->rest;
    if (hf_starts_directive(hf_take_word(&rest)) && rest[0] != '\0')
        return hf_fail(err, HF_EINVAL, "each directive needs a line of its own");
    hf_error_set(&setting->remark, "the text after the value is ignored, as in Mosquitto");
    return HF_OK;
}

enum hf_status hf_setting_parse(const struct hf_directive *row, struct hf_setting *setting,
                                struct hf_use *use, struct hf_error *err)
{
    struct hf_bytes value = hf_bytes_of(setting->rest);

    if (setting->rest[strspn(setting->rest, HF_BLANKS)] == '\0')
        return hf_fail(err, HF_EINVAL, "it needs a value");
    enum hf_status status = row->parse(setting, err);
    if (status == HF_OK)
        status = judge_leftover(row, setting, err);
    if (status == HF_OK && setting->rest[0] != '\0') {
        value.size -= strlen(setting->rest);
        while (value.size > 0 && strchr(HF_BLANKS, value.data[value.size - 1]) != NULL)
            value.size--;
    }
    if (!hf_is_text(value, "\t"))
        return hf_fail(err, HF_EINVAL, "the value has a control character, or is not UTF-8");
    use->digest = hf_digest_add(row->flags & HF_REPEATS ? use->digest : 0, value);
    return status;
}
