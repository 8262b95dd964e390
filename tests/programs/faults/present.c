// A tool that imitates a ROCr release which is not installed. It replaces the runtime's API tables
// with tables laid out as that release has them, and the tools that load after it see those.
//
// PRESENT=MAJOR:AMD_ENTRIES:CORE_ENTRIES gives the AMD table's major version and the length of each
// table. Each presented table is followed by an inaccessible page, so that reading past its end
// crashes. The entries of the real tables jump through the presented ones, so that a tool's patches
// take effect. Functions that only later releases have are built from older ones. A program finds
// the address of the presented AMD table in PRESENTED_TABLE.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "tables.h"

enum { PAGE = 4096, MOST = 256, JUMP_BYTES = 16 };

// The assembly below is an array of small jump stubs, which replace the entries of the real tables.
// Stub `n` jumps to the function in the presented table's entry that `routes[n]` points to.
__attribute__((used)) static void **routes[2 * MOST];
extern char present_jumps[] __attribute__((visibility("hidden")));
__asm__(
    ".text\n.balign 16\npresent_jumps:\n.set route, 0\n.rept 512\n"
    "movq routes + 8 * route(%rip), %r11\njmp *(%r11)\n.balign 16\n.set route, route + 1\n.endr\n");

static struct table *root_table, *real[2], *shown[2];
static void *core_calls[MOST], *amd_calls[MOST];

#define CORE(entry, name) ((__typeof__(name) *)core_calls[entry])

static void absent(void) {
  fputs("present: a call reached an entry that has no function\n", stderr);
  abort();
}

static hsa_status_t create(hsa_agent_t agent, const struct queue_descriptor *asked, hsa_queue_t **made) {
  static hsa_queue_t copy_queue = {.id = COPY_QUEUE_ID};
  if (asked->version != 1 || asked->engine > COPY_ENGINE) return HSA_STATUS_ERROR_INVALID_ARGUMENT;
  if (asked->engine == COPY_ENGINE) {
    copy_queue.size = asked->ring_bytes;
    *made = &copy_queue;
    return HSA_STATUS_SUCCESS;
  }
  hsa_status_t status = CORE(QUEUE_CREATE, hsa_queue_create)(
      agent, asked->ring_bytes / 64, asked->type, asked->on_error, asked->data, UINT32_MAX, UINT32_MAX, made);
  if (status == HSA_STATUS_SUCCESS) {
    status = ((hsa_status_t(*)(hsa_queue_t *, uint32_t))amd_calls[SET_PRIORITY])(*made, asked->priority);
  }
  if (status == HSA_STATUS_SUCCESS && asked->cu_mask != NULL) {
    status = ((hsa_status_t(*)(hsa_queue_t *, uint32_t, const uint32_t *))amd_calls[SET_CU_MASK])(
        *made, asked->cu_mask_bits, asked->cu_mask);
  }
  return status;
}

static hsa_status_t amd_queue_create(hsa_agent_t agent, struct queue_descriptor *all, uint32_t count) {
  hsa_status_t first_error = HSA_STATUS_SUCCESS;
  for (uint32_t i = 0; i < count; ++i) {
    all[i].queue = NULL;
    const hsa_status_t status = create(agent, &all[i], &all[i].queue);
    if (first_error == HSA_STATUS_SUCCESS) first_error = status;
  }
  return first_error;
}

// Imitates the runtime's function that acquires a shared queue. All callers share one hardware
// queue, which is never destroyed. Each caller gets a handle of its own, which is a copy of the
// queue's structure and of the memory after it, where the runtime keeps its pointer to the queue.
static hsa_status_t counted_acquire(hsa_agent_t agent, uint32_t type, uint32_t priority,
                                    queue_error_fn on_error, void *data, uint64_t flags,
                                    hsa_queue_t **handle) {
  static hsa_queue_t *pooled;
  (void)flags;
  if (pooled == NULL) {
    const struct queue_descriptor asked = {
        .version = 1, .ring_bytes = 64 * 64, .priority = priority, .on_error = on_error, .data = data, .type = type};
    const hsa_status_t status = create(agent, &asked, &pooled);
    if (status != HSA_STATUS_SUCCESS) return status;
  }
  *handle = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  memcpy(*handle, pooled, PAGE - (uintptr_t)pooled % PAGE);
  return HSA_STATUS_SUCCESS;
}

// Imitates the runtime's function that releases a shared queue. The handle's page is made
// inaccessible and is not unmapped, so that any later use of the handle crashes.
static hsa_status_t counted_release(hsa_queue_t *handle) {
  const bool ours = (uintptr_t)handle % PAGE == 0 && mprotect(handle, PAGE, PROT_NONE) == 0;
  return ours ? HSA_STATUS_SUCCESS : HSA_STATUS_ERROR_INVALID_QUEUE;
}

// Whether `queue` is a hardware queue. The second word of a doorbell signal is the address of the
// doorbell's register. A proxy keeps that register in the signal itself.
static bool is_real(const hsa_queue_t *queue) {
  const uint64_t *signal = (const uint64_t *)queue->doorbell_signal.handle;
  return signal[1] - queue->doorbell_signal.handle >= 64;
}

// Imitates the external semaphore calls, which succeed only on a hardware queue.
static hsa_status_t semaphore(hsa_queue_t *queue, uint64_t handle, uint64_t value) {
  return is_real(queue) && handle == 5 && value == 7 ? HSA_STATUS_SUCCESS : HSA_STATUS_ERROR_INVALID_QUEUE;
}

// Imitates an `hsa_amd_queue_get_info` that knows every attribute. Its answer is the attribute's
// number, and whether the call reached a hardware queue.
static hsa_status_t queue_get_info(hsa_queue_t *queue, uint32_t attribute, int64_t answer[2]) {
  answer[0] = attribute;
  answer[1] = is_real(queue);
  return HSA_STATUS_SUCCESS;
}

// Whether `hsa_shut_down` has begun. ROCr 7.2 refuses calls from that moment, even from tools that
// it has yet to unload, and the wrappers below imitate that.
static _Atomic bool closed;
static hsa_status_t (*real_shut_down)(void);
static hsa_status_t (*real_convert)(hsa_agent_t, uint64_t, uint64_t *);

static hsa_status_t shut_down(void) {
  closed = true;
  return real_shut_down();
}

static hsa_status_t convert(hsa_agent_t agent, uint64_t tick, uint64_t *time) {
  return closed ? HSA_STATUS_ERROR_NOT_INITIALIZED : real_convert(agent, tick, time);
}

static struct table *new_table(uint32_t major, int entries) {
  char *pages = mmap(NULL, 2 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED || entries > MOST || mprotect(pages + PAGE, PAGE, PROT_NONE) != 0) abort();
  const uint32_t size = 16 + 8 * entries;
  struct table *table = (struct table *)(pages + PAGE - size);
  *table = (struct table){.major = major, .size = size};
  for (int i = 0; i < entries; ++i) {
    table->slots[i] = absent;
  }
  return table;
}

static int place_in(int which, const struct table *table, int entry) {
  // The core table's entries have never moved between releases, so it is treated like an AMD table
  // of major version 2, in which every entry is at its own index.
  return place_of(entry, which == CORE_TABLE ? 2 : table->major, entries_of(table));
}

static void present(int which, void **calls) {
  for (int entry = 0; entry < MOST; ++entry) {
    const int from = place_in(which, real[which], entry);
    const int to = place_in(which, shown[which], entry);
    if (from >= 0) calls[entry] = real[which]->slots[from];
    if (to >= 0 && calls[entry] != NULL) shown[which]->slots[to] = calls[entry];
    if (to >= 0 && from >= 0) {
      routes[which * MOST + entry] = &shown[which]->slots[to];
      real[which]->slots[from] = present_jumps + JUMP_BYTES * (which * MOST + entry);
    }
  }
  root_table->slots[which] = shown[which];
}

bool OnLoad(struct table *root) {
  // Keep this library loaded for good. The runtime unloads its tools during `hsa_shut_down`, while
  // this library's wrapper of that function is still on the stack.
  Dl_info self;
  if (dladdr(&closed, &self) == 0 || dlopen(self.dli_fname, RTLD_LAZY | RTLD_NODELETE) == NULL) abort();
  char *shape = getenv("PRESENT");
  if (shape == NULL) abort();
  root_table = root;
  real[CORE_TABLE] = root->slots[CORE_TABLE];
  real[AMD_TABLE] = root->slots[AMD_TABLE];
  const uint32_t major = strtoul(shape, &shape, 10);
  shown[AMD_TABLE] = new_table(major, (int)strtol(shape + 1, &shape, 10));
  shown[CORE_TABLE] = new_table(real[CORE_TABLE]->major, (int)strtol(shape + 1, NULL, 10));
  amd_calls[AMD_QUEUE_CREATE] = amd_queue_create;
  amd_calls[COUNTED_ACQUIRE] = counted_acquire;
  amd_calls[COUNTED_RELEASE] = counted_release;
  amd_calls[SIGNAL_SEMAPHORE] = amd_calls[WAIT_SEMAPHORE] = semaphore;
  real_shut_down = real[CORE_TABLE]->slots[SHUT_DOWN];
  real_convert = real[AMD_TABLE]->slots[CONVERT_TICK];
  real[CORE_TABLE]->slots[SHUT_DOWN] = shut_down;
  real[AMD_TABLE]->slots[CONVERT_TICK] = convert;
  present(CORE_TABLE, core_calls);
  if (getenv("PRESENT_QUEUE_INFO") != NULL) {
    amd_calls[QUEUE_GET_INFO] = queue_get_info;
    if (QUEUE_GET_INFO < entries_of(real[AMD_TABLE])) real[AMD_TABLE]->slots[QUEUE_GET_INFO] = queue_get_info;
  }
  present(AMD_TABLE, amd_calls);
  char address[32];
  snprintf(address, sizeof address, "%p", (void *)shown[AMD_TABLE]);
  return setenv("PRESENTED_TABLE", address, 1) == 0;
}

// Checks that the tools which loaded after this one, and have now been unloaded, restored every
// entry of the presented tables. It then puts the real tables back.
void OnUnload(void) {
  for (int which = 0; which < 2; ++which) {
    void **calls = which == CORE_TABLE ? core_calls : amd_calls;
    for (int entry = 0; entry < MOST; ++entry) {
      const int place = place_in(which, shown[which], entry);
      if (place >= 0 && shown[which]->slots[place] != (calls[entry] ? calls[entry] : (void *)absent)) {
        fprintf(stderr, "present: entry %d of table %d was not restored\n", entry, which);
        abort();
      }
    }
    root_table->slots[which] = real[which];
  }
}
