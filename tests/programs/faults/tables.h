// The runtime's API tables as plain arrays, for tools that must not depend on one release's header.
#ifndef TABLES_H
#define TABLES_H

#include <hsa/hsa.h>
#include <stdint.h>

struct table {
  uint32_t major, size, step, reserved;
  void *slots[];
};

enum { CORE_TABLE = 0, AMD_TABLE = 1 };

// Entries of the core table.
enum {
  SHUT_DOWN = 1,
  ITERATE_AGENTS = 5,
  QUEUE_CREATE = 7,
  QUEUE_DESTROY = 9,
  LOAD_WRITE_INDEX = 13,  // and the next, for the other memory order
  ADD_WRITE_INDEX = 21,   // and the next three
  SIGNAL_CREATE = 37,
  SIGNAL_DESTROY = 38,
  SIGNAL_LOAD = 39,
  SIGNAL_STORE = 41,  // and the next
  SIGNAL_ADD = 61,
};

// Entries of the AMD table, as it has been laid out since ROCm 5.6.
enum {
  ENABLE_PROFILING = 2,
  GET_DISPATCH_TIME = 4,
  CONVERT_TICK = 6,
  ASYNC_HANDLER = 7,
  SET_CU_MASK = 10,
  AMD_SIGNAL_CREATE = 33,
  INTERCEPT_CREATE = 37,
  INTERCEPT_REGISTER = 38,
  SET_PRIORITY = 39,
  QUEUE_GET_INFO = 68,
  COUNTED_ACQUIRE = 76,
  COUNTED_RELEASE = 77,
  AMD_QUEUE_CREATE = 86,
  SIGNAL_SEMAPHORE = 87,
  WAIT_SEMAPHORE = 88,
};

// The number of entries that the AMD table has in ROCm 5.0 to 5.4, and the number in ROCm 5.5.
enum { ENTRIES_IN_5_0 = 48, ENTRIES_IN_5_5 = 51 };

static inline int entries_of(const struct table *table) { return (int)(table->size - 16) / 8; }

// Returns the index of a function in an AMD table of this major version and length, or -1 if that
// table lacks the function. `entry` is the function's index since ROCm 5.6.
static inline int place_of(int entry, uint32_t major, int entries) {
  int place = entry;
  if (major == 1 && entries <= ENTRIES_IN_5_5) {
    if (entry == 16 || entry == 17) return -1;
    if (entry > 17) place -= 2;
  }
  if (major == 1 && entries == ENTRIES_IN_5_0) {
    if (entry >= 49 && entry < 52) return -1;
    if (entry >= 52) place -= 3;
  }
  return place < entries ? place : -1;
}

__attribute__((unused)) static inline void **amd_entry(struct table *amd, int entry) {
  return &amd->slots[place_of(entry, amd->major, entries_of(amd))];
}

typedef void (*queue_error_fn)(hsa_status_t, hsa_queue_t *, void *);

// The description of one queue that a caller passes to `hsa_amd_queue_create`.
struct queue_descriptor {
  uint16_t version, flags;
  uint8_t engine;
  uint32_t ring_bytes, priority;
  queue_error_fn on_error;
  void *data;
  hsa_queue_t *queue;
  const uint32_t *cu_mask;
  uint32_t type, scratch_bytes, cu_mask_bits;
  uint8_t reserved[36];
};

enum { COMPUTE_ENGINE = 0, COPY_ENGINE = 1, COPY_QUEUE_ID = 0x5d3a };

#endif
