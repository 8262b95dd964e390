// The baseline: a tool that puts ROCr's intercept queue in front of every queue, with a handler
// that only forwards.
#include <hsa/hsa.h>

typedef void (*writer_fn)(const void *packets, uint64_t count);
typedef void (*handler_fn)(const void *packets, uint64_t count, uint64_t index, void *data,
                           writer_fn writer);

struct table {
  uint32_t major, size, step, reserved;
  void *slots[];
};

static __typeof__(hsa_queue_create) *intercept_create;
static hsa_status_t (*intercept_register)(hsa_queue_t *queue, handler_fn handler, void *data);

static void forward(const void *packets, uint64_t count, uint64_t index, void *data,
                    writer_fn writer) {
  (void)index, (void)data;
  writer(packets, count);
}

static hsa_status_t create(hsa_agent_t agent, uint32_t size, hsa_queue_type32_t type,
                           void (*on_error)(hsa_status_t, hsa_queue_t *, void *), void *data,
                           uint32_t scratch_bytes, uint32_t lds_bytes, hsa_queue_t **queue) {
  const hsa_status_t status =
      intercept_create(agent, size, type, on_error, data, scratch_bytes, lds_bytes, queue);
  return status == HSA_STATUS_SUCCESS ? intercept_register(*queue, forward, NULL) : status;
}

bool OnLoad(struct table *root) {
  enum { QUEUE_CREATE = 7, SIZE_IN_5_6 = 456 };
  struct table *core = root->slots[0];
  const struct table *amd = root->slots[1];
  // ROCm 5.6 inserted two entries into the AMD table ahead of the intercept queue's two functions,
  // which moved those functions from index 35 to 37.
  const int intercept = amd->size < SIZE_IN_5_6 ? 35 : 37;
  intercept_create = amd->slots[intercept];
  intercept_register = amd->slots[intercept + 1];
  core->slots[QUEUE_CREATE] = create;
  return true;
}

void OnUnload(void) {}
