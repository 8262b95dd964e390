/* nan_check.rs in C: names the first kernel that leaves a NaN in a buffer of floats, and the stack
 * that launched it. NAN_KERNELS picks the kernels to check by a part of their names.
 *
 *     cc -shared -fPIC -Iinclude examples/nan_check.c -o nan_check.so
 *     aqltap run --tool ./nan_check.so -- ./app */
#include <aqltap.h>
#include <math.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct check {
  const aqltap_kernel_t *kernel;
  size_t argument, count;
  uint64_t address;
  uint32_t stack;
};

static atomic_bool found;

static void look(const aqltap_stopped_t *stopped, void *data) {
  struct check *check = data;
  const size_t bytes = check->count * sizeof(float);
  float *values = found ? NULL : malloc(bytes);
  if (values != NULL && aqltap_stopped_read(stopped, check->address, values, bytes) != AQLTAP_STATUS_SUCCESS) {
    fprintf(stderr, "nan_check: %s\n", aqltap_last_error());
    check->count = 0;
  }
  for (size_t i = 0; values != NULL && i < check->count && !found; ++i) {
    if (isnan(values[i])) {
      char stack[4096];
      aqltap_stack_format(check->stack, stack, sizeof stack);
      fprintf(stderr, "nan_check: %s left a NaN at [%zu] of argument %zu\n%s", check->kernel->demangled_name, i,
              check->argument, stack);
      found = 1;
    }
  }
  free(values);
  free(check);
}

static void check_buffers(const aqltap_kernel_t *kernel, const char *arguments) {
  size_t count = 0;
  const aqltap_parameter_t *const *parameters = aqltap_kernel_parameters(kernel, &count);
  for (size_t n = 0; n < count; ++n) {
    uint64_t address = 0, start = 0;
    if (parameters[n]->kind != AQLTAP_PARAMETER_POINTER) continue;
    memcpy(&address, arguments + parameters[n]->offset, sizeof address);
    const size_t bytes = aqltap_buffer_at(address, &start);
    struct check *check = bytes > 0 ? malloc(sizeof *check) : NULL;
    if (check == NULL) continue;
    const size_t floats = (start + bytes - address) / sizeof(float);
    *check = (struct check){kernel, n, floats, address, aqltap_current_origin()->stack};
    aqltap_stop_after(look, check);
  }
}

static void on_submit(const void *packets, uint64_t count, uint64_t index, void *wanted, aqltap_writer_t writer) {
  (void)index;
  writer(packets, count);
  const aqltap_kernel_t *kernel = aqltap_kernel_of(packets);
  if (kernel == NULL || found || (wanted != NULL && strstr(kernel->name, wanted) == NULL)) return;
  char *arguments = malloc(kernel->kernarg_bytes);
  if (aqltap_current_arguments(arguments, kernel->kernarg_bytes) == AQLTAP_STATUS_SUCCESS) {
    check_buffers(kernel, arguments);
  }
  free(arguments);
}

aqltap_status_t aqltap_configure(const aqltap_host_t *host) {
  (void)host;
  const aqltap_interceptor_t interceptor = {
      .size = sizeof interceptor,
      .data = getenv("NAN_KERNELS"),
      .on_submit = on_submit,
      .needs = AQLTAP_NEEDS_BUFFERS | AQLTAP_NEEDS_STACKS,
  };
  return aqltap_add_interceptor(&interceptor);
}
