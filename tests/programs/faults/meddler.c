// A tool that sits above aqltap's own ring, and breaks four of its promises for the doctor to find.
#include <hsa/amd_hsa_queue.h>
#include <hsa/amd_hsa_signal.h>
#include <stdbool.h>

#include "tables.h"

enum { LOAD_READ_INDEX = 11, ADDED_TO_DEVICE_MEMORY = 0x5a5a };

static __typeof__(hsa_queue_create) *next_create;
static __typeof__(hsa_queue_load_read_index_scacquire) *next_load;
static __typeof__(hsa_signal_store_screlease) *next_store;

static amd_signal_t *doorbell_of(hsa_signal_t signal) {
  amd_signal_t *fields = (amd_signal_t *)signal.handle;  // NOLINT(performance-no-int-to-ptr)
  return fields->kind == AMD_SIGNAL_KIND_DOORBELL ? fields : NULL;
}

// The doorbell's address leads to a word that nobody watches.
static hsa_status_t create(hsa_agent_t agent, uint32_t size, hsa_queue_type32_t type, queue_error_fn on_error,
                           void *data, uint32_t scratch_bytes, uint32_t lds_bytes, hsa_queue_t **queue) {
  const hsa_status_t status = next_create(agent, size, type, on_error, data, scratch_bytes, lds_bytes, queue);
  amd_signal_t *doorbell = status == HSA_STATUS_SUCCESS ? doorbell_of((*queue)->doorbell_signal) : NULL;
  if (doorbell != NULL) doorbell->hardware_doorbell_ptr = &doorbell->end_ts;
  return status;
}

// The read index runs ahead of the GPU.
static uint64_t load_read_index(const hsa_queue_t *queue) {
  if (doorbell_of(queue->doorbell_signal) == NULL) return next_load(queue);
  return ((const amd_queue_t *)queue)->write_dispatch_id - 1;
}

// Every kernel waits for the one ahead of it, and device memory is not what the doctor expects.
static void store(hsa_signal_t signal, hsa_signal_value_t index) {
  const amd_signal_t *doorbell = doorbell_of(signal);
  if (doorbell != NULL) {
    const hsa_queue_t *queue = &doorbell->queue_ptr->hsa_queue;
    hsa_kernel_dispatch_packet_t *packet = (hsa_kernel_dispatch_packet_t *)queue->base_address + index % queue->size;
    if ((packet->header & 0xff) == HSA_PACKET_TYPE_KERNEL_DISPATCH) {
      packet->header |= 1 << HSA_PACKET_HEADER_BARRIER;
      uint64_t *arguments = packet->kernarg_address;
      if (arguments[1] == ADDED_TO_DEVICE_MEMORY) arguments[1] = 0;
    }
  }
  next_store(signal, index);
}

bool OnLoad(struct table *root) {
  struct table *core = root->slots[CORE_TABLE];
  next_create = core->slots[QUEUE_CREATE];
  next_load = core->slots[LOAD_READ_INDEX];
  next_store = core->slots[SIGNAL_STORE + 1];
  core->slots[QUEUE_CREATE] = create;
  core->slots[LOAD_READ_INDEX] = load_read_index;
  core->slots[SIGNAL_STORE + 1] = store;
  return true;
}

void OnUnload(void) {}
