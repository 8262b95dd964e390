/* Stands for a HIP that has dispatch tables, and for the rocprofiler-register that it offers them
 * through. Its runtime table is that of a release with 437 entries. With -DSTUBS it has neither,
 * only a function that the test gives every name of the HIP header. */
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#ifdef STUBS
/* A function that returns a struct returns its first argument. */
void *stub(void *first) { return first; }
#else
enum { ENTRIES = 437, HIP_MALLOC = 215, POP_CONFIGURATION = 0, PUSH_RANGE = 1 };

typedef int (*Function)(void *, size_t);

static struct {
  size_t size;
  Function entries[ENTRIES], beyond[100];
} runtime;

static struct {
  size_t size;
  Function entries[9];
} compiler, roctx[3];

static int real(void *first, size_t second) {
  (void)first;
  return second == 64 ? 0 : 1;
}

int rocprofiler_register_library_api_table(const char *name, void **tables, uint64_t count) {
  const char *path = getenv("ROCPROFILER_REGISTER_LIBRARY");
  if (path == NULL) return 1;
  int (*receive)(const char *, uint64_t, uint64_t, void **, uint64_t) = NULL;
  *(void **)&receive = dlsym(RTLD_DEFAULT, "rocprofiler_set_api_table");
  if (receive == NULL) abort();
  return receive(name, 60402, 0, tables, count);
}

static void start(void) {
  if (runtime.size != 0) return;
  runtime.size = sizeof(size_t) * (1 + ENTRIES);
  compiler.size = sizeof compiler;
  for (int i = 0; i < ENTRIES; ++i) runtime.entries[i] = real;
  for (int i = 0; i < 100; ++i) runtime.beyond[i] = real;
  for (int i = 0; i < 9; ++i) compiler.entries[i] = roctx[0].entries[i] = real;
  roctx[0].size = sizeof(size_t) * 7;
  roctx[1].size = roctx[2].size = sizeof(size_t);
  void *tables[] = {&compiler, &runtime, &roctx[0], &roctx[1], &roctx[2]};
  printf("hsa=%d\n", rocprofiler_register_library_api_table("hsa", tables, 1));
  printf("hip_compiler=%d\n", rocprofiler_register_library_api_table("hip_compiler", tables, 1));
  printf("hip=%d\n", rocprofiler_register_library_api_table("hip", tables + 1, 1));
  printf("roctx=%d\n", rocprofiler_register_library_api_table("roctx", tables + 2, 3));
  for (int i = 0; i < 100; ++i) {
    if (runtime.beyond[i] != real) abort();
  }
}

int hipMalloc(void **pointer, size_t size) {
  start();
  return runtime.entries[HIP_MALLOC]((void *)pointer, size);
}

/* Goes through the compiler's and roctx's tables by a way that preloading cannot see. */
void through_other_tables(void) {
  start();
  compiler.entries[POP_CONFIGURATION](NULL, 0);
  roctx[0].entries[PUSH_RANGE]("by table", 0);
}
#endif
