// Makes any runtime behave like one that was built with rocprofiler-register: before it loads its
// tools, it offers its table through `rocprofiler_register_library_api_table`.
//
// Preload this library, and name in OFFERING_LIBRARY a build of it that is linked with `profiler.c`.
// The runtime is made to load that build ahead of every tool, and its `OnLoad` makes the offer. If
// the two are different files, the profiler stays out of the global scope, as it does when Python
// opens the runtime.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int rocprofiler_register_library_api_table(const char *name, uint32_t (*import)(void), uint32_t version,
                                           void **tables, uint64_t count, uint64_t *id);

enum { VERSION = 11400 };

int hsa_init(void) {
  const char *tools = getenv("HSA_TOOLS_LIB");
  char *longer = NULL;
  if (asprintf(&longer, "%s %s", getenv("OFFERING_LIBRARY"), tools == NULL ? "" : tools) < 0) abort();
  setenv("HSA_TOOLS_LIB", longer, 1);
  free(longer);
  int (*next)(void) = dlsym(RTLD_NEXT, "hsa_init");
  return next();
}

static uint32_t import(void) { return VERSION; }

bool OnLoad(void *table) {
  // The runtime has read its list by now, so the tools can be shown the list as the user gave it.
  char *tools = strdup(strchr(getenv("HSA_TOOLS_LIB"), ' ') + 1);
  setenv("HSA_TOOLS_LIB", tools, 1);
  free(tools);

  uint64_t id = 0;
  const bool taken = rocprofiler_register_library_api_table("hsa", import, VERSION, &table, 1, &id) == 0;
  const char *load_tools = getenv("HSA_TOOLS_ROCPROFILER_V1_TOOLS");
  if (taken && (load_tools == NULL || strcmp(load_tools, "0") == 0)) {
    // A tool cannot stop the runtime from loading the others, so it says that they would be skipped.
    fputs("tools_skipped=1\n", stderr);
  }
  return true;
}
