// A library to preload, whose `malloc` makes a roctx mark for each allocation, as a memory profiler
// might.
#include <stddef.h>

__attribute__((weak)) void roctxMarkA(const char *);
void *__libc_malloc(size_t);
void *__libc_calloc(size_t, size_t);
void *__libc_realloc(void *, size_t);

static void mark(void) {
  static __thread __attribute__((tls_model("initial-exec"))) volatile int inside;
  if (roctxMarkA != NULL && !inside) {
    inside = 1;
    roctxMarkA("allocation");
    inside = 0;
  }
}

void *malloc(size_t size) {
  mark();
  return __libc_malloc(size);
}

void *calloc(size_t count, size_t size) {
  mark();
  return __libc_calloc(count, size);
}

void *realloc(void *block, size_t size) {
  mark();
  return __libc_realloc(block, size);
}
