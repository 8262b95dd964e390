// A library to preload, which interferes with the test program's first call of `pthread_create`.
// With BAD_THREADS=fail the call fails. With any other value, SIGUSR1 is raised in the calling
// thread before the call goes ahead.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*body)(void *), void *argument) {
  static atomic_int calls;
  const char *failure = getenv("BAD_THREADS");
  if (failure != NULL && strcmp(program_invocation_short_name, "unusual_programs") == 0 && atomic_fetch_add(&calls, 1) == 0) {
    if (strcmp(failure, "fail") == 0) return EAGAIN;
    raise(SIGUSR1);
  }
  __typeof__(pthread_create) *next = (__typeof__(pthread_create) *)dlsym(RTLD_NEXT, "pthread_create");
  return next(thread, attributes, body, argument);
}
