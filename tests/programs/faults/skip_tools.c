// A library to preload, which stops the runtime from loading aqltap, without any message. A runtime
// that was built with rocprofiler-register does the same when another profiler is registered. As in
// that runtime, either of two variables turns the loading back on, unless SKIP_ALWAYS is set.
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
  // When aqltap is to be skipped, give the runtime the C library in its place. The runtime finds no
  // `OnLoad` function in it, and goes on to the next tool.
  return next(skipping && is_tool ? "libc.so.6" : path, flags);
}
