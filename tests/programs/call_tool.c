/* A tool that prints HIP calls and HSA's signal creation, with their typed arguments. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "aqltap.h"
#include "aqltap_functions.h"

#define REQUIRE(condition) ((condition) ? (void)0 : (fprintf(stderr, "failed: %s\n", #condition), abort()))

static void print(const aqltap_call_t *call, void *label) {
  char text[512];
  char little[5];
  const size_t length = aqltap_call_format(call, text, sizeof text);
  REQUIRE(length == strlen(text) && aqltap_call_format(call, little, sizeof little) == length);
  REQUIRE(strlen(little) == 4 && (call->result == NULL) == (call->phase == AQLTAP_PHASE_ENTER));
  printf("call=%s %u %s\n", (const char *)label, call->domain, text);
}

static void on_malloc(const aqltap_call_t *call, void *label) {
  const aqltap_hipMalloc_args *args = call->args;
  print(call, label);
  if (call->phase == AQLTAP_PHASE_EXIT && *(const uint32_t *)call->result == 0) {
    printf("allocated=%zu\nsize=%zu\n", (size_t)*args->ptr, args->size);
    /* A HIP call that a callback makes must not be reported as one of the program's calls. */
    int (*get_device)(int *) = NULL;
    int device = -1;
    *(void **)&get_device = dlsym(RTLD_DEFAULT, "hipGetDevice");
    REQUIRE(get_device(&device) == 0 && device == 0);
    REQUIRE(aqltap_on_domain_call(0, print, NULL) == AQLTAP_STATUS_CONFIGURATION_LOCKED);
  }
}

static void on_launch(const aqltap_call_t *call, void *data) {
  const aqltap_hipLaunchKernel_args *args = call->args;
  (void)data;
  printf("launch=%llu\ndepth=%u\n", (unsigned long long)call->correlation, args->dimBlocks.z);
}

static void on_submit(const void *packets, uint64_t count, uint64_t index, void *data, aqltap_writer_t writer) {
  const aqltap_kernel_t *kernel = aqltap_kernel_of(packets);
  (void)index, (void)data;
  if (kernel != NULL && strstr(kernel->name, "add_word") != NULL) {
    printf("launch=%llu\n", (unsigned long long)aqltap_current_correlation());
  }
  writer(packets, count);
}

aqltap_status_t aqltap_configure(const aqltap_host_t *host) {
  (void)host;
  REQUIRE(aqltap_function_id("hipMalloc") == AQLTAP_ID_hipMalloc);
  REQUIRE(strcmp(aqltap_function_name(AQLTAP_ID_hsa_init), "hsa_init") == 0);
  REQUIRE(aqltap_function_id("nothing") == UINT32_MAX && aqltap_function_name(UINT32_MAX) == NULL);
  REQUIRE(aqltap_on_domain_call(32, print, NULL) == AQLTAP_STATUS_INVALID_ARGUMENT);
  REQUIRE(aqltap_on_domain_call(0, NULL, NULL) == AQLTAP_STATUS_INVALID_ARGUMENT);
  REQUIRE(aqltap_on_function_call(UINT32_MAX, print, NULL) == AQLTAP_STATUS_INVALID_ARGUMENT);
  aqltap_on_function_call(AQLTAP_ID_hipMalloc, on_malloc, "one");
  aqltap_on_function_call(AQLTAP_ID_hipLaunchKernel, on_launch, NULL);
  aqltap_on_domain_call(AQLTAP_DOMAIN_HIP_RUNTIME, print, "all");
  aqltap_add_submit_callback(on_submit, NULL);
  return getenv("FAIL") == NULL ? AQLTAP_STATUS_SUCCESS : AQLTAP_STATUS_ERROR;
}
