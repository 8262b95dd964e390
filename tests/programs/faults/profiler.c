// A stand-in for rocprofiler-register and rocprofiler-sdk together. For each kernel that it sees, it
// prints `profiled=GRID START END` on stderr: the grid's x size, and the times that it read.
//
// PROFILER_METHOD says how it gets at packets. The sdk has both ways.
//   moves    It makes each new queue an intercept queue. It gives each dispatch a signal of its own,
//            whose value is 0, and moves the signal that it found to a barrier behind the dispatch.
//   shadows  It adopts any queue that it meets, and keeps the write index to itself. When a doorbell
//            that it recognises is rung, it edits the packets in place and publishes the index. It
//            holds a dispatch's own signal one higher until it has read the times.
//
// It starts when the runtime offers its table, or with PROFILER_WAITS only when the program calls
// `profiler_start`. It can also be listed in HSA_TOOLS_LIB.
#include <hsa/amd_hsa_queue.h>
#include <hsa/amd_hsa_signal.h>
#include <hsa/hsa_ext_amd.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tables.h"

typedef hsa_kernel_dispatch_packet_t packet_t;
typedef void (*writer_fn)(const void *packets, uint64_t count);
typedef void (*handler_fn)(const void *packets, uint64_t count, uint64_t index, void *data, writer_fn writer);

// The functions that were in the tables when the profiler started. It calls no others.
static struct {
  __typeof__(hsa_queue_create) *intercept_create;
  hsa_status_t (*intercept_register)(hsa_queue_t *queue, handler_fn handler, void *data);
  __typeof__(hsa_amd_profiling_set_profiler_enabled) *enable_profiling;
  __typeof__(hsa_amd_profiling_get_dispatch_time) *get_times;
  __typeof__(hsa_amd_signal_async_handler) *when;
  __typeof__(hsa_amd_signal_create) *signal_create;
  __typeof__(hsa_signal_destroy) *signal_destroy;
  __typeof__(hsa_signal_load_relaxed) *load;
  __typeof__(hsa_signal_store_screlease) *store;
  __typeof__(hsa_signal_add_relaxed) *add;
} next;

static struct table *offered;
static bool started;
static hsa_agent_t gpu;
static _Atomic uint64_t unfinished;

static void check(hsa_status_t status) {
  if (status != HSA_STATUS_SUCCESS) abort();
}

static int type_of(const packet_t *packet) { return __atomic_load_n(&packet->header, __ATOMIC_ACQUIRE) & 0xff; }

struct kernel {
  uint32_t grid;
  hsa_signal_t signal;
  bool signal_is_ours;
};

static bool finished(hsa_signal_value_t value, void *data) {
  (void)value;
  struct kernel *kernel = data;
  hsa_amd_profiling_dispatch_time_t times;
  check(next.get_times(gpu, kernel->signal, &times));
  fprintf(stderr, "profiled=%u %lu %lu\n", kernel->grid, times.start, times.end);
  if (kernel->signal_is_ours) {
    check(next.signal_destroy(kernel->signal));
  } else {
    next.add(kernel->signal, -1);
  }
  free(kernel);
  --unfinished;
  return false;
}

// Has the kernel printed when its completion signal falls.
static void follow(const packet_t *packet, bool signal_is_ours) {
  struct kernel *kernel = malloc(sizeof *kernel);
  *kernel = (struct kernel){packet->grid_size_x, packet->completion_signal, signal_is_ours};
  ++unfinished;
  check(next.when(kernel->signal, HSA_SIGNAL_CONDITION_LT, next.load(kernel->signal), finished, kernel));
}

// The method `moves`.

static void move_signals(const void *packets, uint64_t count, uint64_t index, void *data, writer_fn writer) {
  (void)index, (void)data;
  for (const packet_t *packet = packets; count > 0; ++packet, --count) {
    packet_t out[2] = {*packet};
    const bool is_kernel = type_of(packet) == HSA_PACKET_TYPE_KERNEL_DISPATCH;
    if (is_kernel) {
      check(next.signal_create(0, 0, NULL, 0, &out[0].completion_signal));
      follow(&out[0], true);
      out[1].header = HSA_PACKET_TYPE_BARRIER_AND | 1 << HSA_PACKET_HEADER_BARRIER;
      out[1].completion_signal = packet->completion_signal;
    }
    writer(out, is_kernel && packet->completion_signal.handle != 0 ? 2 : 1);
  }
}

static hsa_status_t create_intercepted(hsa_agent_t agent, uint32_t size, hsa_queue_type32_t type,
                                       queue_error_fn on_error, void *data, uint32_t scratch_bytes,
                                       uint32_t lds_bytes, hsa_queue_t **queue) {
  check(next.intercept_create(agent, size, type, on_error, data, scratch_bytes, lds_bytes, queue));
  check(next.enable_profiling(*queue, 1));
  return next.intercept_register(*queue, move_signals, NULL);
}

// The method `shadows`. Only one thread submits, so there is no lock.

static struct shadow {
  amd_queue_t *queue;
  uint64_t reserved, published;
} shadows[16];

// Returns the queue's shadow, or an unused one if it has none.
static struct shadow *find(const void *queue) {
  struct shadow *shadow = shadows;
  while (shadow->queue != NULL && shadow->queue != queue) ++shadow;
  return shadow;
}

static struct shadow *adopt(const hsa_queue_t *queue) {
  struct shadow *shadow = find(queue);
  if (shadow->queue == NULL) {
    shadow->queue = (amd_queue_t *)queue;
    shadow->reserved = shadow->published = shadow->queue->write_dispatch_id;
    check(next.enable_profiling(&shadow->queue->hsa_queue, 1));
  }
  return shadow;
}

static uint64_t load_index(const hsa_queue_t *queue) { return adopt(queue)->reserved; }

static uint64_t add_to_index(const hsa_queue_t *queue, uint64_t count) {
  return (adopt(queue)->reserved += count) - count;
}

static void store(hsa_signal_t signal, hsa_signal_value_t value) {
  const amd_signal_t *memory = (amd_signal_t *)signal.handle;
  const bool is_doorbell = memory->kind == AMD_SIGNAL_KIND_DOORBELL || memory->kind == AMD_SIGNAL_KIND_LEGACY_DOORBELL;
  struct shadow *shadow = is_doorbell ? find(memory->queue_ptr) : NULL;
  if (shadow == NULL || shadow->queue == NULL) {
    next.store(signal, value);
    return;
  }
  amd_queue_t *queue = shadow->queue;
  const uint32_t size = queue->hsa_queue.size;
  for (; shadow->published < shadow->reserved; ++shadow->published) {
    packet_t *packet = (packet_t *)queue->hsa_queue.base_address + shadow->published % size;
    if (type_of(packet) == HSA_PACKET_TYPE_INVALID) break;
    // The sdk waits for room by the index in memory, and not through the runtime.
    while (shadow->published - queue->read_dispatch_id >= size) usleep(50);
    if (type_of(packet) != HSA_PACKET_TYPE_KERNEL_DISPATCH) continue;
    const bool has_no_signal = packet->completion_signal.handle == 0;
    if (has_no_signal) check(next.signal_create(0, 0, NULL, 0, &packet->completion_signal));
    next.add(packet->completion_signal, 1);
    follow(packet, has_no_signal);
  }
  __atomic_store_n(&queue->write_dispatch_id, shadow->published, __ATOMIC_RELEASE);
  next.store(signal, shadow->published - 1);
}

// The runtime lists its GPUs after its CPUs, and the tests have one GPU.
static hsa_status_t keep_last(hsa_agent_t agent, void *last) {
  *(hsa_agent_t *)last = agent;
  return HSA_STATUS_SUCCESS;
}

static void start(struct table *root) {
  void **core = ((struct table *)root->slots[CORE_TABLE])->slots;
  struct table *amd = root->slots[AMD_TABLE];
  next.intercept_create = *amd_entry(amd, INTERCEPT_CREATE);
  next.intercept_register = *amd_entry(amd, INTERCEPT_REGISTER);
  next.enable_profiling = *amd_entry(amd, ENABLE_PROFILING);
  next.get_times = *amd_entry(amd, GET_DISPATCH_TIME);
  next.when = *amd_entry(amd, ASYNC_HANDLER);
  next.signal_create = *amd_entry(amd, AMD_SIGNAL_CREATE);
  next.signal_destroy = core[SIGNAL_DESTROY];
  next.load = core[SIGNAL_LOAD];
  next.store = core[SIGNAL_STORE + 1];
  next.add = core[SIGNAL_ADD];
  check(((__typeof__(hsa_iterate_agents) *)core[ITERATE_AGENTS])(keep_last, &gpu));
  if (strcmp(getenv("PROFILER_METHOD"), "moves") == 0) {
    core[QUEUE_CREATE] = create_intercepted;
  } else {
    core[LOAD_WRITE_INDEX] = core[LOAD_WRITE_INDEX + 1] = load_index;
    for (int order = 0; order < 4; ++order) core[ADD_WRITE_INDEX + order] = add_to_index;
    core[SIGNAL_STORE] = core[SIGNAL_STORE + 1] = store;
  }
  started = true;
}

// Returns 0 if a profiler has taken the table, and 1 if there is none yet.
int rocprofiler_register_library_api_table(const char *name, uint32_t (*import)(void), uint32_t version,
                                           void **tables, uint64_t count, uint64_t *id) {
  if (strcmp(name, "hsa") != 0 || import() != version || count != 1) abort();
  *id = 0;
  offered = tables[0];
  if (getenv("PROFILER_WAITS") != NULL) return 1;
  setenv("HSA_TOOLS_ROCPROFILER_V1_TOOLS", "0", 0);
  start(offered);
  return 0;
}

bool OnLoad(struct table *root) {
  start(root);
  return true;
}

void profiler_start(void) {
  if (!started) start(offered);
}

// Waits until every kernel that the profiler has seen is printed.
void profiler_flush(void) {
  while (unfinished > 0) usleep(50);
}
