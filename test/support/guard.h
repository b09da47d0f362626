/* Cleans up after a program that people interrupt: the demo or the benchmark. */
#ifndef HOLDFAST_TEST_GUARD_H
#define HOLDFAST_TEST_GUARD_H

/* Call it first, before any thread, child or scratch folder. It returns in a new process. The old
 * one waits until that has ended, by itself or by Ctrl-C, SIGTERM or SIGHUP, and so has all that it
 * started; then it removes the scratch folders and exits with the same code. */
void hf_guard(void);

#endif
