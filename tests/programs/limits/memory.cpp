// Scenarios that check a limit on GPU memory. The test must set the limit to the constant LIMIT.
#include <sys/mman.h>

#include <atomic>
#include <random>
#include <thread>

#include "harness.hpp"
using namespace test;

namespace {

constexpr size_t PAGE = 4096, MIB = 1 << 20, LIMIT = 64 * MIB;
constexpr hsa_status_t FULL = HSA_STATUS_ERROR_OUT_OF_RESOURCES;

// One GPU's memory. HSA offers it both as memory pools and as a region, and a limit must cover
// both.
struct Device {
  hsa_agent_t agent;
  std::vector<hsa_amd_memory_pool_t> pools;
  hsa_region_t region{};

  explicit Device(size_t index = 0) : agent(agents(HSA_DEVICE_TYPE_GPU).at(index)) {
    const auto collect = [](hsa_amd_memory_pool_t pool, void *list) {
      hsa_amd_segment_t segment{};
      HSA(hsa_amd_memory_pool_get_info(pool, HSA_AMD_MEMORY_POOL_INFO_SEGMENT, &segment));
      if (segment == HSA_AMD_SEGMENT_GLOBAL) static_cast<decltype(pools) *>(list)->push_back(pool);
      return HSA_STATUS_SUCCESS;
    };
    HSA(hsa_amd_agent_iterate_memory_pools(agent, collect, &pools));
    const auto first = [](hsa_region_t candidate, void *found) {
      *static_cast<hsa_region_t *>(found) = candidate;
      return HSA_STATUS_INFO_BREAK;
    };
    CHECK_EQ(hsa_agent_iterate_regions(agent, first, &region), HSA_STATUS_INFO_BREAK);
  }

  // Allocates device memory, and returns null if the limit refuses it. `way` chooses which of the
  // GPU's pools, or its region, the memory is requested from.
  void *allocate(size_t bytes, size_t way = 0) const {
    void *memory = nullptr;
    way %= pools.size() + 1;
    const hsa_status_t status = way < pools.size()
                                    ? hsa_amd_memory_pool_allocate(pools[way], bytes, 0, &memory)
                                    : hsa_memory_allocate(region, bytes, &memory);
    CHECK(status == HSA_STATUS_SUCCESS || status == FULL);
    return status == FULL ? nullptr : memory;
  }

  // Checks that exactly `bytes` are left under the limit: that much can be allocated, and one byte
  // more cannot.
  void check_room(size_t bytes) const {
    CHECK(allocate(bytes + 1) == nullptr);
    void *all = allocate(bytes);
    CHECK(all != nullptr);
    HSA(hsa_amd_memory_pool_free(all));
  }
};

void sizes() {
  const Runtime runtime;
  const Device device, other(1);
  size_t size = 0;
  for (hsa_amd_memory_pool_t pool : device.pools) {
    HSA(hsa_amd_memory_pool_get_info(pool, HSA_AMD_MEMORY_POOL_INFO_SIZE, &size));
    CHECK_EQ(size, LIMIT);
  }
  for (hsa_region_info_t attribute : {HSA_REGION_INFO_SIZE, HSA_REGION_INFO_ALLOC_MAX_SIZE}) {
    HSA(hsa_region_get_info(device.region, attribute, &size));
    CHECK_EQ(size, LIMIT);
  }
  // An allocation of one byte counts as a whole page against the limit.
  void *byte = device.allocate(1);
  CHECK(device.allocate(SIZE_MAX) == nullptr);
  // The limit accepts this allocation, and the runtime then rejects its null result pointer. The
  // limit must give the charged bytes back.
  CHECK(hsa_amd_memory_pool_allocate(device.pools[0], MIB, 0, nullptr) != HSA_STATUS_SUCCESS);
  device.check_room(LIMIT - PAGE);
  other.check_room(LIMIT);
  HSA(hsa_memory_free(byte));
  // Host memory does not count against the limit, so an allocation larger than the limit succeeds.
  HSA(hsa_memory_free(Gpu().allocate<char>(LIMIT + MIB)));
}

// Allocates the whole limit and shuts the runtime down without freeing it. The whole limit must be
// available again when the runtime restarts, both in this process and in a forked child.
void restart() {
  const auto leak = [] {
    const Runtime runtime;
    CHECK(Device().allocate(LIMIT) != nullptr);
  };
  leak();
  leak();
  in_child(leak);
}

void virtual_memory() {
  const Runtime runtime;
  const Device device;
  constexpr size_t SIZE = 16 * MIB, NONE = 0;
  uint64_t handle = 0;
  char *address = nullptr;
  const auto create = [&](size_t bytes) {
    return call_by_name("hsa_amd_vmem_handle_create", device.pools[0], bytes, 0, NONE, &handle);
  };
  CHECK_EQ(create(LIMIT + SIZE), FULL);
  HSA(call_by_name("hsa_amd_vmem_address_reserve", &address, 2 * SIZE, NONE, NONE));
  for (const bool retained : {false, true}) {
    HSA(create(SIZE));
    for (char *at : {address, address + SIZE}) {
      HSA(call_by_name("hsa_amd_vmem_map", at, SIZE, NONE, handle, NONE));
    }
    if (retained) HSA(call_by_name("hsa_amd_vmem_retain_alloc_handle", &handle, address));
    HSA(call_by_name("hsa_amd_vmem_handle_release", handle));
    for (char *at : {address, address + SIZE}) {
      device.check_room(LIMIT - SIZE);
      HSA(call_by_name("hsa_amd_vmem_unmap", at, SIZE));
    }
    if (retained) {
      device.check_room(LIMIT - SIZE);
      HSA(call_by_name("hsa_amd_vmem_handle_release", handle));
    }
    device.check_room(LIMIT);
  }
}

// The test's own count of the pages that up to three processes have allocated, which checks that
// their sum never exceeds the limit. The three counts share one atomic word, so that they are read
// at the same instant. A process adds an allocation after it has got it, and subtracts it before
// freeing it, so the count is never too high.
struct Tally {
  static constexpr int BITS = 20;
  std::atomic<uint64_t> pages;
  // A mask over the count of a process that is about to be killed. That count is left out of the
  // sum, because the process will never subtract what it holds.
  std::atomic<uint64_t> ignored;

  void add(uint64_t member, int64_t bytes) {
    const uint64_t change = uint64_t(bytes / int64_t(PAGE)) << (BITS * member);
    uint64_t all = pages.fetch_add(change) + change;
    uint64_t sum = 0;
    for (all &= ~ignored.load(); all != 0; all >>= BITS) sum += all % (1 << BITS);
    CHECK(sum * PAGE <= LIMIT);
  }
};

// Eight threads that allocate and free device memory at random, and together ask for far more than
// the limit allows.
class RandomAllocators {
 public:
  RandomAllocators(const Device &device, Tally &tally, uint64_t member) {
    for (uint64_t seed = 8 * member; seed < 8 * member + 8; ++seed) {
      threads_.emplace_back([this, &device, &tally, member, seed] { run(device, tally, member, seed); });
    }
  }

  // Waits until `count` more allocations have succeeded and `count` more have been refused.
  void go_on(uint64_t count) {
    granted_ = refused_ = 0;
    await([&] { return granted_ >= count && refused_ >= count; });
  }

  void stop() {
    stopping_ = true;
    for (std::thread &thread : threads_) thread.join();
  }

 private:
  void run(const Device &device, Tally &tally, uint64_t member, uint64_t seed) {
    std::mt19937 random(seed);
    std::pair<void *, int64_t> pieces[8] = {};
    const auto give_back = [&](std::pair<void *, int64_t> &piece) {
      if (piece.first == nullptr) return;
      tally.add(member, -piece.second);
      HSA(random() % 2 == 0 ? hsa_memory_free(piece.first) : hsa_amd_memory_pool_free(piece.first));
      piece = {};
    };
    while (!stopping_) {
      auto &piece = pieces[random() % 8];
      give_back(piece);
      piece.second = int64_t(PAGE * (1 + random() % 1500));
      piece.first = device.allocate(piece.second, random());
      if (piece.first != nullptr) tally.add(member, piece.second);
      ++(piece.first != nullptr ? granted_ : refused_);
      if (random() % 8 == 0) sleep_ms(1);
    }
    for (auto &piece : pieces) give_back(piece);
  }

  std::vector<std::thread> threads_;
  std::atomic<bool> stopping_{false};
  std::atomic<uint64_t> granted_{0}, refused_{0};
};

void threads() {
  const Runtime runtime;
  const Device device;
  Tally tally{};
  RandomAllocators allocators(device, tally, 0);
  allocators.go_on(2000);
  allocators.stop();
  device.check_room(LIMIT);
}

void step(const char *reached) {
  report(reached, 1);
  while (std::getchar() != '\n') CHECK(std::feof(stdin) == 0);
}

// One of three processes that share a memory limit. The first argument is its number, and the
// second is the file that holds their shared count of pages. The test kills process 0 part-way
// through.
void member() {
  const Runtime runtime;
  const Device device;
  const uint64_t me = number(0, 0);
  const int file = open(arguments[1], O_RDWR | O_CLOEXEC);
  CHECK_EQ(ftruncate(file, sizeof(Tally)), 0);
  void *shared = mmap(nullptr, sizeof(Tally), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  CHECK(shared != MAP_FAILED);
  Tally &tally = *static_cast<Tally *>(shared);
  if (me == 0) {
    CHECK(device.allocate(LIMIT / 4) != nullptr);
    tally.add(me, LIMIT / 4);
    // Fork a child that outlives this process. When this process is killed, its memory must return
    // to the group even though the child still has its open files.
    if (fork() == 0) {
      pause();
      _exit(0);
    }
  }
  step("joined");
  if (me != 0) device.check_room(LIMIT - LIMIT / 4);
  step("measured");
  RandomAllocators allocators(device, tally, me);
  allocators.go_on(300);
  step("allocated");
  if (me == 0) {
    tally.ignored = (1 << Tally::BITS) - 1;
    step("ready_for_kill");
  }
  allocators.go_on(300);
  allocators.stop();
  step("stopped");
  device.check_room(LIMIT);
}

}  // namespace

int main(int argc, char **argv) {
  return run_scenario(argc, argv,
                      {SCENARIO(sizes), SCENARIO(restart), SCENARIO(virtual_memory), SCENARIO(threads),
                       SCENARIO(member)});
}
