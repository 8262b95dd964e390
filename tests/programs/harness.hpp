// A small HSA client for the test programs. It uses only the public HSA API, as any program would,
// and shares no code with aqltap or the software GPU.
#pragma once

#include <fcntl.h>
#include <hsa/hsa.h>
#include <hsa/hsa_ext_amd.h>

#include <string>
#include <vector>

#include "scenario.hpp"

#define HSA(call) CHECK_EQ(call, HSA_STATUS_SUCCESS)

namespace test {

constexpr hsa_signal_t NO_SIGNAL{0};

inline hsa_signal_t make_signal(hsa_signal_value_t value = 1) {
  hsa_signal_t signal{};
  HSA(hsa_signal_create(value, 0, nullptr, &signal));
  return signal;
}

inline hsa_signal_value_t value_of(hsa_signal_t signal) { return hsa_signal_load_scacquire(signal); }

// Waits until `signal` has fallen to `value`, and checks that it fell no further.
inline void wait(hsa_signal_t signal, hsa_signal_value_t value = 0) {
  hsa_signal_value_t seen = value + 1;
  while (seen > value) {
    seen = hsa_signal_wait_scacquire(signal, HSA_SIGNAL_CONDITION_LT, value + 1, UINT64_MAX,
                                     HSA_WAIT_STATE_BLOCKED);
  }
  CHECK_EQ(seen, value);
}

struct Kernel {
  uint64_t object;
  uint32_t scratch_bytes;
  uint32_t lds_bytes;
};

// One AQL packet. The setters return a changed copy, so that they chain.
union Packet {
  hsa_kernel_dispatch_packet_t dispatch;
  hsa_barrier_and_packet_t barrier;
  uint32_t words[16];

  // Returns a packet of this type that has the barrier bit and system-scope fences, and is
  // otherwise zero.
  static Packet of_type(hsa_packet_type_t type) {
    Packet packet{};
    packet.dispatch.header = type | 1 << HSA_PACKET_HEADER_BARRIER |
                             HSA_FENCE_SCOPE_SYSTEM << HSA_PACKET_HEADER_SCACQUIRE_FENCE_SCOPE |
                             HSA_FENCE_SCOPE_SYSTEM << HSA_PACKET_HEADER_SCRELEASE_FENCE_SCOPE;
    return packet;
  }

  Packet signal(hsa_signal_t signal) const {
    Packet packet = *this;
    packet.dispatch.completion_signal = signal;
    return packet;
  }

  // Returns a copy of the packet without the barrier bit, so that it may overlap earlier packets.
  Packet unordered() const {
    Packet packet = *this;
    packet.dispatch.header &= ~(1 << HSA_PACKET_HEADER_BARRIER);
    return packet;
  }

  Packet grid(uint32_t x, uint32_t y = 1, uint32_t z = 1) const {
    Packet packet = *this;
    packet.dispatch.setup = z > 1 ? 3 : y > 1 ? 2 : 1;
    packet.dispatch.grid_size_x = x;
    packet.dispatch.grid_size_y = y;
    packet.dispatch.grid_size_z = z;
    return packet;
  }

  Packet workgroup(uint16_t x, uint16_t y = 1, uint16_t z = 1) const {
    Packet packet = *this;
    packet.dispatch.workgroup_size_x = x;
    packet.dispatch.workgroup_size_y = y;
    packet.dispatch.workgroup_size_z = z;
    return packet;
  }
};
static_assert(sizeof(Packet) == 64);

// Returns a packet that dispatches `kernel` with a single work-item.
inline Packet dispatch(const Kernel &kernel, void *kernargs = nullptr) {
  Packet packet = Packet::of_type(HSA_PACKET_TYPE_KERNEL_DISPATCH).grid(1).workgroup(1);
  packet.dispatch.kernel_object = kernel.object;
  packet.dispatch.private_segment_size = kernel.scratch_bytes;
  packet.dispatch.group_segment_size = kernel.lds_bytes;
  packet.dispatch.kernarg_address = kernargs;
  return packet;
}

inline Packet barrier(std::initializer_list<hsa_signal_t> dependencies = {},
                      hsa_packet_type_t type = HSA_PACKET_TYPE_BARRIER_AND) {
  CHECK(dependencies.size() <= 5);
  Packet packet = Packet::of_type(type);
  hsa_signal_t *slot = packet.barrier.dep_signal;
  for (hsa_signal_t dependency : dependencies) {
    *slot++ = dependency;
  }
  return packet;
}

// A queue that any number of threads may submit to. Copies refer to the same queue.
struct Queue {
  hsa_queue_t *raw;

  // Submits `count` packets as one batch: it reserves their slots, waits until the ring has room,
  // writes them, and rings the doorbell once.
  void submit(const Packet *packets, uint64_t count) const {
    CHECK(count <= raw->size);
    const uint64_t first = hsa_queue_add_write_index_screlease(raw, count);
    await([&] { return first + count - hsa_queue_load_read_index_scacquire(raw) <= raw->size; });
    for (uint64_t i = 0; i < count; ++i) {
      write(first + i, packets[i]);
    }
    ring(first + count - 1);
  }
  void submit(const Packet &packet) const { submit(&packet, 1); }
  void submit(const std::vector<Packet> &batch) const { submit(batch.data(), batch.size()); }

  // Writes a packet into a reserved slot. The header is written last, because a valid header tells
  // the GPU that the rest of the packet is ready.
  void write(uint64_t index, const Packet &packet) const {
    Packet &slot = static_cast<Packet *>(raw->base_address)[index & (raw->size - 1)];
    std::memcpy(&slot.words[1], &packet.words[1], sizeof(Packet) - sizeof(uint32_t));
    __atomic_store_n(&slot.words[0], packet.words[0], __ATOMIC_RELEASE);
  }

  void ring(uint64_t index) const { hsa_signal_store_screlease(raw->doorbell_signal, index); }

  // Submits `packet` with a new completion signal, and waits until the packet has finished.
  void run(const Packet &packet) const {
    const hsa_signal_t done = make_signal();
    submit(packet.signal(done));
    wait(done);
    HSA(hsa_signal_destroy(done));
  }

  // Waits until every packet that has been submitted to the queue has finished.
  void finish() const { run(barrier()); }

  // Submits a barrier that holds back all later packets, until the caller sets the returned signal
  // to 0.
  hsa_signal_t hold() const {
    const hsa_signal_t gate = make_signal();
    submit(barrier({gate}));
    return gate;
  }

  void destroy() const { HSA(hsa_queue_destroy(raw)); }
};

inline std::vector<hsa_agent_t> agents(hsa_device_type_t wanted) {
  std::vector<hsa_agent_t> all;
  const auto collect = [](hsa_agent_t agent, void *list) {
    static_cast<std::vector<hsa_agent_t> *>(list)->push_back(agent);
    return HSA_STATUS_SUCCESS;
  };
  HSA(hsa_iterate_agents(collect, &all));
  std::vector<hsa_agent_t> found;
  for (hsa_agent_t agent : all) {
    hsa_device_type_t type{};
    HSA(hsa_agent_get_info(agent, HSA_AGENT_INFO_DEVICE, &type));
    if (type == wanted) found.push_back(agent);
  }
  return found;
}

// A loaded code object.
struct Executable {
  hsa_agent_t agent;
  hsa_executable_t raw{};
  hsa_code_object_reader_t reader{};

  Executable(hsa_agent_t agent, const char *path) : agent(agent) {
    CHECK(path != nullptr);
    const int file = open(path, O_RDONLY | O_CLOEXEC);
    CHECK(file >= 0);
    HSA(hsa_code_object_reader_create_from_file(file, &reader));
    HSA(hsa_executable_create_alt(HSA_PROFILE_FULL, HSA_DEFAULT_FLOAT_ROUNDING_MODE_DEFAULT,
                                  nullptr, &raw));
    HSA(hsa_executable_load_agent_code_object(raw, agent, reader, nullptr, nullptr));
    HSA(hsa_executable_freeze(raw, nullptr));
    close(file);
  }

  Kernel kernel(const std::string &name) const {
    hsa_executable_symbol_t symbol{};
    HSA(hsa_executable_get_symbol_by_name(raw, (name + ".kd").c_str(), &agent, &symbol));
    Kernel kernel{};
    const auto get = [&](hsa_executable_symbol_info_t attribute, void *value) {
      HSA(hsa_executable_symbol_get_info(symbol, attribute, value));
    };
    get(HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_OBJECT, &kernel.object);
    get(HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_PRIVATE_SEGMENT_SIZE, &kernel.scratch_bytes);
    get(HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_GROUP_SEGMENT_SIZE, &kernel.lds_bytes);
    return kernel;
  }

  void destroy() const {
    HSA(hsa_executable_destroy(raw));
    HSA(hsa_code_object_reader_destroy(reader));
  }
};

// One GPU, with `kernels.cl` loaded from the file that TEST_KERNELS names.
class Gpu {
 public:
  hsa_agent_t agent;
  Executable kernels;

  explicit Gpu(size_t index = 0)
      : agent(agents(HSA_DEVICE_TYPE_GPU).at(index)), kernels(agent, std::getenv("TEST_KERNELS")) {
    const auto find = [](hsa_region_t region, void *found) {
      uint32_t flags = 0;
      hsa_region_get_info(region, HSA_REGION_INFO_GLOBAL_FLAGS, &flags);
      if ((flags & HSA_REGION_GLOBAL_FLAG_KERNARG) == 0) return HSA_STATUS_SUCCESS;
      *static_cast<hsa_region_t *>(found) = region;
      return HSA_STATUS_INFO_BREAK;
    };
    CHECK_EQ(hsa_agent_iterate_regions(agent, find, &shared_), HSA_STATUS_INFO_BREAK);
    arena_ = allocate<Arena>();
  }

  Queue queue(uint32_t size = 1024, hsa_queue_type32_t type = HSA_QUEUE_TYPE_MULTI) const {
    Queue queue{};
    HSA(hsa_queue_create(agent, size, type, nullptr, nullptr, UINT32_MAX, UINT32_MAX, &queue.raw));
    return queue;
  }

  // Creates a queue with profiling enabled, so that the GPU writes each kernel's start and end
  // times into its completion signal.
  Queue profiled_queue(uint32_t size = 1024) const {
    const Queue made = queue(size);
    HSA(hsa_amd_profiling_set_profiler_enabled(made.raw, 1));
    return made;
  }

  hsa_amd_profiling_dispatch_time_t times(hsa_signal_t signal) const {
    hsa_amd_profiling_dispatch_time_t times{};
    HSA(hsa_amd_profiling_get_dispatch_time(agent, signal, &times));
    return times;
  }

  // The first memory pool of the GPU itself.
  hsa_amd_memory_pool_t device_pool() const {
    hsa_amd_memory_pool_t pool{};
    const auto first = [](hsa_amd_memory_pool_t candidate, void *found) {
      *static_cast<hsa_amd_memory_pool_t *>(found) = candidate;
      return HSA_STATUS_INFO_BREAK;
    };
    CHECK_EQ(hsa_amd_agent_iterate_memory_pools(agent, first, &pool), HSA_STATUS_INFO_BREAK);
    return pool;
  }

  // Allocates zeroed memory that the host and every GPU can access.
  template <class T = uint32_t>
  T *allocate(size_t count = 1) const {
    void *memory = nullptr;
    HSA(hsa_memory_allocate(shared_, count * sizeof(T), &memory));
    std::memset(memory, 0, count * sizeof(T));
    return static_cast<T *>(memory);
  }

  // Returns a packet that dispatches the kernel of `kernels.cl` with this name, with up to two
  // arguments.
  template <class A = uint64_t, class B = uint64_t>
  Packet call(const std::string &name, A first = 0, B second = 0) const {
    const uint32_t slot = __atomic_fetch_add(&arena_->used, 1, __ATOMIC_RELAXED);
    CHECK(slot < Arena::CALLS);
    uint64_t *kernargs = arena_->kernargs[slot];
    kernargs[0] = (uint64_t)first;
    kernargs[1] = (uint64_t)second;
    return dispatch(kernels.kernel(name), kernargs);
  }

 private:
  // The memory for kernel arguments. Each packet gets a slot that is never reused, so a packet may
  // be submitted at any later time, and any number of times.
  struct Arena {
    static constexpr uint32_t CALLS = 65536;
    uint64_t kernargs[CALLS][2];
    uint32_t used;
  };
  hsa_region_t shared_{};
  Arena *arena_;
};

// Starts the HSA runtime when it is constructed, and shuts the runtime down when it is destroyed.
struct Runtime {
  Runtime() { HSA(hsa_init()); }
  ~Runtime() { HSA(hsa_shut_down()); }
  Runtime(const Runtime &) = delete;
  Runtime &operator=(const Runtime &) = delete;
};

// Reads a word of memory that a running kernel may be writing.
inline uint32_t load(const uint32_t *word) { return __atomic_load_n(word, __ATOMIC_ACQUIRE); }
inline void store(uint32_t *word, uint32_t value) { __atomic_store_n(word, value, __ATOMIC_RELEASE); }

}  // namespace test
