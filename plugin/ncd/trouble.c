#include "trouble.h"

#include <string.h>

void hf_ncd_trouble_report(struct hf_ncd_trouble *trouble, const struct hf_error *err)
{
    if (strcmp(trouble->logged.text, err->text) == 0)
        return;
    hf_ncd_warn_rationed(&trouble->ration, "%s; will keep trying", err->text);
    if (trouble->ration.skipped == 0) /* Otherwise a failure that lasts is named later. */
        trouble->logged = *err;
}

bool hf_ncd_trouble_ends(struct hf_ncd_trouble *trouble)
{
    const bool any = trouble->logged.text[0] != '\0';

    trouble->logged.text[0] = '\0';
    return any;
}
