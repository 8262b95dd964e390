// Loads an HSA runtime and then a test program with `dlopen` and RTLD_LOCAL, as Python does for a
// wheel that carries its own ROCm. It runs the test program's `main`, and then lists the shared
// libraries in the process.
//
// usage: private_runtime RUNTIME PROGRAM_AS_A_LIBRARY ARGUMENT...
#define _GNU_SOURCE
#include <dlfcn.h>
#include <link.h>
#include <stdio.h>

static int print(struct dl_phdr_info *object, size_t size, void *data) {
  (void)size, (void)data;
  printf("library=%s\n", object->dlpi_name);
  return 0;
}

int main(int argc, char **argv) {
  const int flags = RTLD_NOW | RTLD_LOCAL;
  void *program = argc > 2 && dlopen(argv[1], flags) != NULL ? dlopen(argv[2], flags) : NULL;
  if (program == NULL) {
    fprintf(stderr, "%s\n", dlerror());
    return 1;
  }
  int (*run)(int, char **) = dlsym(program, "main");
  const int status = run(argc - 2, argv + 2);
  dl_iterate_phdr(print, NULL);
  return status;
}
