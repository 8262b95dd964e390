// Preloaded, it troubles the first pthread_create: with BAD_THREADS=fail that fails, and otherwise
// its caller is sent SIGUSR1.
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
  const char *trouble = getenv("BAD_THREADS");
  if (trouble != NULL && strcmp(program_invocation_short_name, "hosts") == 0 && atomic_fetch_add(&calls, 1) == 0) {
    if (strcmp(trouble, "fail") == 0) return EAGAIN;
    raise(SIGUSR1);
  }
  __typeof__(pthread_create) *next = (__typeof__(pthread_create) *)dlsym(RTLD_NEXT, "pthread_create");
  return next(thread, attributes, body, argument);
}
