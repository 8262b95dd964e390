// A tool that lies below aqltap and stands in for what the software GPU's driver lacks. It grants
// every request for another process's memory, another API's, or shared virtual memory.
#include <hsa/hsa_ext_amd.h>
#include <stdbool.h>
#include <sys/mman.h>

#include "../faults/tables.h"

enum { INTEROP_MAP = 25, INTEROP_UNMAP = 26, IPC_ATTACH = 31, IPC_DETACH = 32, SVM_SET = 46, SVM_PREFETCH = 48 };

static void *fresh(size_t bytes) { return mmap(NULL, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0); }

static hsa_status_t attach(const void *handle, size_t bytes, uint32_t count, const void *agents, void **address) {
  (void)handle, (void)count, (void)agents;
  *address = fresh(bytes);
  return HSA_STATUS_SUCCESS;
}

// The handle of the other API's memory is taken for its size.
static hsa_status_t map(uint32_t count, void *agents, int handle, uint32_t flags, size_t *bytes, void **address) {
  (void)count, (void)agents, (void)flags;
  *bytes = handle;
  *address = fresh(*bytes);
  return HSA_STATUS_SUCCESS;
}

static hsa_status_t succeed(void) { return HSA_STATUS_SUCCESS; }

bool OnLoad(struct table *root) {
  struct table *amd = root->slots[AMD_TABLE];
  *amd_entry(amd, IPC_ATTACH) = attach;
  *amd_entry(amd, INTEROP_MAP) = map;
  *amd_entry(amd, IPC_DETACH) = *amd_entry(amd, INTEROP_UNMAP) = succeed;
  *amd_entry(amd, SVM_SET) = *amd_entry(amd, SVM_PREFETCH) = succeed;
  return true;
}

void OnUnload(void) {}
