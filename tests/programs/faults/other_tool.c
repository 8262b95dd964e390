// A second tool, which tests load beside aqltap. It always counts the signals that exist, and two
// environment variables make it do more:
//   OTHER_TOOL_INTERCEPTS  It puts ROCr's intercept queue in front of each queue, and prints the
//                          x size of each dispatch's grid on stderr.
//   OTHER_TOOL_RAISES      It raises SIGUSR1 when the main thread calls `hsa_amd_signal_create`,
//                          which aqltap does while it handles a ring of the doorbell.
#define _GNU_SOURCE
#include <hsa/hsa_ext_amd.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "tables.h"

typedef void (*writer_fn)(const void *packets, uint64_t count);
typedef void (*handler_fn)(const void *packets, uint64_t count, uint64_t index, void *data, writer_fn writer);

static __typeof__(hsa_queue_create) *intercept_create;
static hsa_status_t (*intercept_register)(hsa_queue_t *queue, handler_fn handler, void *data);
static __typeof__(hsa_signal_create) *next_create;
static __typeof__(hsa_amd_signal_create) *next_amd_create;
static __typeof__(hsa_signal_destroy) *next_destroy;
static _Atomic uint64_t live_signals;

uint64_t other_tool_live_signals(void) { return live_signals; }

static void print(const void *packets, uint64_t count, uint64_t index, void *data, writer_fn writer) {
  (void)index, (void)data;
  const hsa_kernel_dispatch_packet_t *all = packets;
  for (uint64_t i = 0; i < count; ++i) {
    if ((all[i].header & 0xff) == HSA_PACKET_TYPE_KERNEL_DISPATCH) {
      fprintf(stderr, "other_tool=%u\n", all[i].grid_size_x);
    }
  }
  writer(packets, count);
}

static hsa_status_t queue_create(hsa_agent_t agent, uint32_t size, hsa_queue_type32_t type,
                                 queue_error_fn on_error, void *data, uint32_t scratch_bytes,
                                 uint32_t lds_bytes, hsa_queue_t **queue) {
  const hsa_status_t status = intercept_create(agent, size, type, on_error, data, scratch_bytes, lds_bytes, queue);
  return status == HSA_STATUS_SUCCESS ? intercept_register(*queue, print, NULL) : status;
}

static hsa_status_t create(hsa_signal_value_t value, uint32_t count, const hsa_agent_t *consumers,
                           hsa_signal_t *signal) {
  ++live_signals;
  return next_create(value, count, consumers, signal);
}

static hsa_status_t amd_create(hsa_signal_value_t value, uint32_t count, const hsa_agent_t *consumers,
                               uint64_t attributes, hsa_signal_t *signal) {
  if (getenv("OTHER_TOOL_RAISES") != NULL && gettid() == getpid()) raise(SIGUSR1);
  ++live_signals;
  return next_amd_create(value, count, consumers, attributes, signal);
}

static hsa_status_t destroy(hsa_signal_t signal) {
  --live_signals;
  return next_destroy(signal);
}

static void *replace(void **entry, void *function) {
  void *before = *entry;
  *entry = function;
  return before;
}

bool OnLoad(struct table *root) {
  struct table *core = root->slots[CORE_TABLE];
  struct table *amd = root->slots[AMD_TABLE];
  next_create = replace(&core->slots[SIGNAL_CREATE], create);
  next_destroy = replace(&core->slots[SIGNAL_DESTROY], destroy);
  next_amd_create = replace(amd_entry(amd, AMD_SIGNAL_CREATE), amd_create);
  if (getenv("OTHER_TOOL_INTERCEPTS") != NULL) {
    intercept_create = *amd_entry(amd, INTERCEPT_CREATE);
    intercept_register = *amd_entry(amd, INTERCEPT_REGISTER);
    core->slots[QUEUE_CREATE] = queue_create;
  }
  return true;
}

void OnUnload(void) {}
