/* Finding damage in a store's files, and making a sound store of what is left. `folder` is a
 * descriptor of options->dir. */
#ifndef HOLDFAST_JOURNAL_SALVAGE_H
#define HOLDFAST_JOURNAL_SALVAGE_H

#include "raw.h"

/* Reads the log or table of this name, which its extension tells apart. *soundness is never
 * HF_UNJUDGED. Errors: those of hf_folder_read(). */
enum hf_status hf_read_store_file(int folder, const char *name, hf_entry_visit *visit,
                                  void *context, enum hf_soundness *soundness,
                                  struct hf_error *err);

/* Finds what opening the store for writing would fail on, or would silently throw away. If
 * `thorough`, it also reads every table. Writes nothing, and the store may be in use meanwhile.
 *
 * Errors: HF_EFORMAT (it is damaged, and *err says how), HF_EIO, HF_ENOMEM. */
enum hf_status hf_inspect(int folder, const struct hf_store_options *options, bool thorough,
                          struct hf_error *err);

/* Puts all that can be read into a sound store, and sets the damaged files aside. The store must be
 * closed. Sound files stay as they are, so it needs room only for what the damaged ones held. If it
 * fails or is cut short, hf_inspect() finds damage, and it can be done again.
 *
 * Before it writes anything, `found` visits every record that can be read, and then the newest
 * value of each other key. Later it visits each record that is copied, since a worn disk may give
 * at the second reading what it withheld at the first.
 *
 * Errors: HF_EFULL, HF_EIO, HF_ENOMEM. */
enum hf_status hf_rebuild(int folder, const struct hf_store_options *options, hf_entry_visit *found,
                          void *context, struct hf_error *err);

#endif
