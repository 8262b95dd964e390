// Preloaded, it makes any runtime behave as one that is built with rocprofiler-register does when
// another profiler is registered: it loads no tool, and says nothing, unless a variable tells it
// to. With SKIP_ALWAYS set, no variable helps.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

static __thread bool skipping;

static bool is_one(const char *name) {
  const char *value = getenv(name);
  return value != NULL && strcmp(value, "1") == 0;
}

int hsa_init(void) {
  const bool told = is_one("HSA_TOOLS_ROCPROFILER_V1_TOOLS") || is_one("HSA_TOOLS_DISABLE_REGISTER");
  skipping = !told || getenv("SKIP_ALWAYS") != NULL;
  int (*next)(void) = dlsym(RTLD_NEXT, "hsa_init");
  const int status = next();
  skipping = false;
  return status;
}

void *dlopen(const char *path, int flags) {
  void *(*next)(const char *, int) = dlsym(RTLD_NEXT, "dlopen");
  const bool is_tool = path != NULL && strstr(path, "libaqltap.so") != NULL;
  // The runtime finds no `OnLoad` there, and moves on.
  return next(skipping && is_tool ? "libc.so.6" : path, flags);
}
