#include "bench/machine.h"

#include <stdlib.h>
#include <string.h>
#include <sys/sysinfo.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "support/process.h"
#include "support/scratch.h"
#include "support/setup.h"

/* The rest of the line after `label` in a program's output, for the caller to free. */
static char *ask(const char *const *argv, const char *label)
{
    struct hf_run run = hf_run(argv);
    const char *found = strstr(run.output, label);
    const char *value = found != NULL ? found + strlen(label) : "unknown";

    value += strspn(value, " \t\n");
    char *answer = hf_must_copy(value, strcspn(value, "\n"));
    hf_run_free(&run);
    return answer;
}

char *hf_machine_describe(void)
{
    setenv("LC_ALL", "C", 1);

    char *disk = ask(HF_ARGS("df", "--output=fstype", hf_scratch_dir("disk")), "Type");
    char *processor = ask(HF_ARGS("lscpu"), "Model name:");
    char *mosquitto = ask(HF_ARGS("mosquitto", "-h"), "mosquitto version");
    char *rocksdb = ask(HF_ARGS("pkg-config", "--print-provides", "rocksdb"), "=");
    struct utsname system;
    struct sysinfo info;

    if (strcmp(disk, "tmpfs") == 0 || strcmp(disk, "ramfs") == 0)
        hf_die("a sync costs nothing on %s: set BENCH_DIR to a folder on a disk", disk);
    uname(&system);
    sysinfo(&info);
    char *line = hf_format(
        "%s, %ld cores, %.0f GiB, %s; Linux %s on %s, Mosquitto %s, RocksDB %s.\n", processor,
        sysconf(_SC_NPROCESSORS_ONLN), (double)info.totalram * info.mem_unit / (1 << 30), disk,
        system.release, system.machine, mosquitto, rocksdb);
    free(rocksdb);
    free(mosquitto);
    free(processor);
    free(disk);
    return line;
}
