/* Finding a table's blocks among bytes that only look like their starts. */
#include <stdlib.h>

#include "journal/raw.h"
#include "support/harm.h"
#include "support/rig.h"
#include "support/scratch.h"
#include "support/suite.h"

#define RECORDS 1000
/* More than the search has patience for, if it follows each to the end of the file. */
#define DECOYS 2000

static const struct {
    const char *name;
    uint8_t bytes[40];
} decoys[] = {
    {"plain", "\0\x15\x7f what follows is no key at all"},
    {"LZ4", "\xff\xff\x7f\xf0\x0b\0\x15\x7f what follows is no key"},
};

static void count_record(void *context, const struct hf_entry *entry)
{
    *(unsigned *)context += entry->key.kind == HF_KEY_RECORD;
}

START_TEST(decoys_in_a_payload_hide_no_block_behind_them)
{
    struct hf_rig rig = {.options.sync_ms = 1000};
    struct hf_buffer file = {0};
    unsigned found = 0;

    /* The second opening makes a table of the log. */
    hf_rig_open(&rig);
    hf_rig_append(&rig, rig.queue, RECORDS);
    hf_rig_close(&rig);
    hf_rig_open(&rig);
    hf_rig_close(&rig);
    const char *path = hf_largest_file(rig.options.dir, "*.sst");
    char *table = hf_read_file(path);
    for (int i = 0; i < DECOYS; i++)
        hf_buffer_put(&file, decoys[_i].bytes, sizeof decoys[_i].bytes);
    hf_buffer_put(&file, table, hf_file_size(path));

    ck_assert_int_eq(hf_read_table(hf_buffer_bytes(&file), count_record, &found), HF_DAMAGED);
    ck_assert_msg(found == RECORDS, "%s: found %u", decoys[_i].name, found);
    hf_buffer_free(&file);
    free(table);
}
END_TEST

Suite *hf_test_suite(void)
{
    Suite *suite = suite_create("journal tables");

    hf_add_table_test(hf_test_case(suite, "blocks"), decoys_in_a_payload_hide_no_block_behind_them,
                      decoys);
    return suite;
}
