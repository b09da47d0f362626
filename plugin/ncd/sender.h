/* Delivers the outbox to the broker and keeps the status topic, on a thread of its own, so that a
 * slow lookup, connect or broker never keeps the serial port waiting. */
#ifndef HOLDFAST_NCD_SENDER_H
#define HOLDFAST_NCD_SENDER_H

#include "settings.h"
#include "status.h"

struct hf_ncd_sender;

/* Both are borrowed for its life. Fails on settings that no retry could cure. */
enum hf_status hf_ncd_sender_start(const struct hf_ncd_settings *settings,
                                   struct hf_ncd_outbox *outbox, struct hf_ncd_sender **out,
                                   struct hf_error *err);

/* Also has it look at the outbox. */
void hf_ncd_sender_update(struct hf_ncd_sender *sender, struct hf_ncd_report report);

/* Says goodbye to the broker and frees it. False if its thread is stuck in a lookup or a connect:
 * that still uses what was borrowed, so the process must end with _exit(). */
bool hf_ncd_sender_stop(struct hf_ncd_sender *sender);

#endif
