/* Stands in for a HIP that calls its functions through dispatch tables, and for the library
 * rocprofiler-register, through which HIP offers those tables to tools. The runtime table has 437
 * entries, as in a real release. Built with -DSTUBS, the library has no tables. It then has a
 * single function, which the test exports under every name in HIP's header. */
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#ifdef STUBS
/* The stub returns its first argument. On x86-64 a function that returns a large struct gets the
 * address for it as a hidden first argument, and must return that address. */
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

static int hand_over(const char *name, void **tables, uint64_t count) {
  const char *path = getenv("ROCPROFILER_REGISTER_LIBRARY");
  if (path == NULL) return 1;
  int (*receive)(const char *, uint64_t, uint64_t, void **, uint64_t) = NULL;
  *(void **)&receive = dlsym(RTLD_DEFAULT, "rocprofiler_set_api_table");
  if (receive == NULL) abort();
  return receive(name, 60402, 0, tables, count);
}

int rocprofiler_register_library_api_table(const char *name, const void *import, uint32_t version,
                                           void **tables, uint64_t count, uint64_t *id) {
  (void)import, (void)version;
  *id = 0;
  return hand_over(name, tables, count);
}

/* The call goes through the dynamic linker, so it reaches a preloaded aqltap first. */
static int offer(const char *name, void **tables, uint64_t count) {
  uint64_t id = 0;
  return rocprofiler_register_library_api_table(name, NULL, 60402, tables, count, &id);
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
  printf("hsa=%d\n", hand_over("hsa", tables, 1));
  printf("hip_compiler=%d\n", offer("hip_compiler", tables, 1));
  printf("hip=%d\n", offer("hip", tables + 1, 1));
  printf("roctx=%d\n", offer("roctx", tables + 2, 3));
  for (int i = 0; i < 100; ++i) {
    if (runtime.beyond[i] != real) abort();
  }
}

int hipMalloc(void **pointer, size_t size) {
  start();
  return runtime.entries[HIP_MALLOC]((void *)pointer, size);
}

/* Calls one function through HIP's compiler table and one through roctx's table. No exported
 * symbol is involved, so only a tool that has patched those tables sees the calls. */
void through_other_tables(void) {
  start();
  compiler.entries[POP_CONFIGURATION](NULL, 0);
  roctx[0].entries[PUSH_RANGE]("by table", 0);
}
#endif
