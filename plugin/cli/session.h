/* How a command reaches the journal: through the running plugin, or else by opening it. A broker
 * may stop or start at any point of a session, which then carries on the other way. */
#ifndef HOLDFAST_CLI_SESSION_H
#define HOLDFAST_CLI_SESSION_H

#include "holdfast/control.h"

struct hf_session;

/* dir is borrowed. Open the command's own files first: see hf_cli_become_owner(). */
enum hf_status hf_session_open(const char *dir, bool read_only, struct hf_session **out,
                               struct hf_error *err);
/* Accepts NULL. */
void hf_session_close(struct hf_session *session);

/* Takes request. The caller releases *result; result may be NULL. A journal that is busy or full
 * is asked again for ten seconds, or until an interruption.
 *
 * Errors: HF_EIO leaves it open whether the request was carried out; after the others it was not.
 */
enum hf_status hf_session_ask(struct hf_session *session, json_t *request, json_t **result,
                              struct hf_error *err);

/* A session of one request, which changes nothing. */
enum hf_status hf_cli_request(const char *dir, json_t *request, json_t **result,
                              struct hf_error *err);

/* Opening a journal makes files, which the broker must be able to open afterwards. So root becomes
 * the broker's user first, for good. */
enum hf_status hf_cli_become_owner(const char *dir, struct hf_error *err);

#endif
