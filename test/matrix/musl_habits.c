/* With musl's own strptime and getopt, this makes a library to preload, under which a program built
 * for glibc meets the habits of musl. See matrix.mk. */
#include <pthread.h>
#include <stdio.h>

/* What the threads of RocksDB and libcurl get. */
#define MUSL_STACK_SIZE ((size_t)128 << 10)

__attribute__((constructor)) static void shrink_stacks(void)
{
    pthread_attr_t attributes;

    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, MUSL_STACK_SIZE);
    pthread_setattr_default_np(&attributes);
    pthread_attr_destroy(&attributes);
}

/* In place of the one part of musl's getopt that knows the inside of its FILE. */
void complain(const char *program, const char *cause, const char *option,
              size_t size) __asm__("__getopt_msg");

void complain(const char *program, const char *cause, const char *option, size_t size)
{
    fprintf(stderr, "%s%s%.*s\n", program, cause, (int)size, option);
}
