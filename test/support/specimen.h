/* A small journal with all that format 1 can hold: each shape of record, lane, fate and note. It
 * has them three times: in a compacted file, in a flushed one, and in a log that ends with a
 * transfer of which no saved state knows.
 *
 * test/data/journal-1 was written by this code, so what it writes must not change. */
#ifndef HOLDFAST_TEST_SPECIMEN_H
#define HOLDFAST_TEST_SPECIMEN_H

/* dir must not exist. */
void hf_specimen_write(const char *dir);

/* Asserts that a copy of dir is sound and holds exactly that, also after it has been rewritten. */
void hf_specimen_check(const char *dir);

#endif
