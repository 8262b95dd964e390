// Scenarios that get and free memory in every way that HSA has, and keep their own tally of it.
#include <sys/mman.h>

#include <algorithm>
#include <csignal>
#include <functional>
#include <map>
#include <random>
#include <thread>

#include "harness.hpp"
using namespace test;

namespace {

constexpr size_t PAGE = 4096, MIB = 1 << 20, NONE = 0;

std::vector<hsa_amd_memory_pool_t> pools_of(hsa_agent_t agent) {
  std::vector<hsa_amd_memory_pool_t> pools;
  const auto collect = [](hsa_amd_memory_pool_t pool, void *list) {
    hsa_amd_segment_t segment{};
    HSA(hsa_amd_memory_pool_get_info(pool, HSA_AMD_MEMORY_POOL_INFO_SEGMENT, &segment));
    if (segment == HSA_AMD_SEGMENT_GLOBAL) static_cast<decltype(pools) *>(list)->push_back(pool);
    return HSA_STATUS_SUCCESS;
  };
  HSA(hsa_amd_agent_iterate_memory_pools(agent, collect, &pools));
  return pools;
}

hsa_amd_memory_pool_t gpu_pool(size_t gpu = 0) { return pools_of(agents(HSA_DEVICE_TYPE_GPU).at(gpu)).at(0); }

void *allocate(hsa_amd_memory_pool_t pool, size_t bytes) {
  void *memory = nullptr;
  HSA(hsa_amd_memory_pool_allocate(pool, bytes, 0, &memory));
  return memory;
}

// A roctx range, if the test has preloaded that library.
struct Range {
  static bool is_recorded() { return dlsym(RTLD_DEFAULT, "roctxRangePushA") != nullptr; }
  explicit Range(const std::string &text) {
    if (is_recorded()) call_by_name("roctxRangePushA", text.c_str());
  }
  ~Range() {
    if (is_recorded()) call_by_name("roctxRangePop");
  }
  Range(const Range &) = delete;
  Range &operator=(const Range &) = delete;
};

void *allocate_in(const char *text, size_t bytes) {
  const Range range(text);
  return allocate(gpu_pool(), bytes);
}

// A seeded sequence of allocations and frees. It prints each as the ledger should have it.
class Sequence {
 public:
  Sequence(uint64_t seed, bool borrows) : random_(seed), ways_(borrows ? 10 : 7) {}

  void step() {
    range_ = "phase " + std::to_string(pick(4));
    const Range outer("outer"), inner(range_);
    if (pick(100) < 45 && !undo_.empty()) {
      std::swap(undo_[pick(undo_.size())], undo_.back());
      undo_.back()();
      return undo_.pop_back();
    }
    const size_t bytes = 1 + pick(pick(2) == 0 ? 5 * MIB : 3 * PAGE);
    switch (pick(ways_)) {
      case 0: case 1: return from_pool(int(pick(2)), bytes);
      case 2: return from_pool(HOST, bytes);
      case 3: return lock(bytes);
      case 4: return register_memory(bytes);
      case 5: return virtual_memory(int(pick(2)));
      case 6: return fail(int(pick(2)));
      case 7: return attach(bytes);
      case 8: return interop(bytes);
      default: return managed(bytes);
    }
  }

  void print_peaks() const {
    for (int gpu = 0; gpu < 2; ++gpu) {
      for (const auto &[range, bytes] : at_peak_[gpu]) {
        if (bytes > 0) std::printf("at_peak=%d,%s,%lld\n", gpu, range.c_str(), (long long)bytes);
      }
    }
  }

 private:
  // An owner is a GPU's index, or one of these.
  static constexpr int HOST = 2, NOBODY = 3;

  struct Buffer {
    const char *kind;
    uint64_t address;
    size_t bytes;
    int owner;
    size_t counted;
    std::string range;
  };

  size_t pick(size_t count) { return random_() % count; }

  void print(const char *action, const Buffer &it, int64_t sign) {
    held_[it.owner] += sign * int64_t(it.counted);
    by_range_[it.owner][it.range] += sign * int64_t(it.counted);
    if (held_[it.owner] > peak_[it.owner]) {
      peak_[it.owner] = held_[it.owner];
      at_peak_[it.owner] = by_range_[it.owner];
    }
    std::printf("event=%s %s %#lx %zu owner %d holds %ld in %s\n", action, it.kind, it.address, it.bytes,
                it.owner, held_[it.owner], Range::is_recorded() ? it.range.c_str() : "");
  }

  Buffer got(const char *kind, const void *address, size_t bytes, int owner, size_t counted) {
    Buffer buffer{kind, reinterpret_cast<uint64_t>(address), bytes, owner, counted, range_};
    print("Allocated", buffer, 1);
    return buffer;
  }

  // Has a later step free `buffer` by calling `release`.
  void later(const Buffer &buffer, const std::function<hsa_status_t()> &release) {
    undo_.emplace_back([this, buffer, release] {
      HSA(release());
      print("Freed", buffer, -1);
    });
  }

  hsa_amd_memory_pool_t any_pool(int owner) {
    const auto pools = pools_of(owner == HOST ? agents(HSA_DEVICE_TYPE_CPU).at(0) : agents(HSA_DEVICE_TYPE_GPU).at(owner));
    return pools[pick(pools.size())];
  }

  void from_pool(int owner, size_t bytes) {
    const hsa_amd_memory_pool_t pool = any_pool(owner);
    void *memory = nullptr;
    HSA(pick(2) == 0 ? hsa_amd_memory_pool_allocate(pool, bytes, 0, &memory)
                     : hsa_memory_allocate({pool.handle}, bytes, &memory));
    const auto release = pick(2) == 0 ? hsa_memory_free : hsa_amd_memory_pool_free;
    const size_t pages = (bytes + PAGE - 1) / PAGE;
    later(got(owner == HOST ? "Host" : "Device", memory, bytes, owner, pages * PAGE), [=] { return release(memory); });
  }

  static char *own_memory(size_t bytes) {
    void *memory = mmap(nullptr, bytes + PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(memory != MAP_FAILED);
    return static_cast<char *>(memory);
  }

  void lock(size_t bytes) {
    char *host = own_memory(bytes);
    void *pinned = nullptr;
    HSA(pick(2) == 0 ? hsa_amd_memory_lock(host, bytes, nullptr, 0, &pinned)
                     : hsa_amd_memory_lock_to_pool(host, bytes, nullptr, 0, any_pool(HOST), 0, &pinned));
    later(got("Locked", pinned, bytes, HOST, bytes), [=] { return hsa_amd_memory_unlock(host); });
  }

  void register_memory(size_t bytes) {
    char *host = own_memory(bytes);
    HSA(hsa_memory_register(host, bytes));
    later(got("Registered", host, bytes, NOBODY, 0), [=] { return hsa_memory_deregister(host, bytes); });
  }

  // Creates a handle, maps it twice and perhaps retains it. Its users go in any order.
  void virtual_memory(int gpu) {
    if (dlsym(RTLD_DEFAULT, "hsa_amd_vmem_map") == nullptr) return;
    const size_t bytes = 2 * MIB * (1 + pick(3));
    void *handle = nullptr;
    char *address = nullptr;
    HSA(call_by_name("hsa_amd_vmem_handle_create", gpu_pool(gpu), bytes, 0, NONE, &handle));
    const Buffer memory = got("Handle", handle, bytes, gpu, bytes);
    const auto add_user = [&](const std::function<void()> &drop) {
      ++users_[handle];
      undo_.emplace_back([this, drop, handle, memory] {
        drop();
        if (--users_[handle] == 0) print("Freed", memory, -1);
      });
    };
    const auto release = [handle] { HSA(call_by_name("hsa_amd_vmem_handle_release", handle)); };
    add_user(release);
    HSA(call_by_name("hsa_amd_vmem_address_reserve", &address, 2 * bytes, NONE, NONE));
    for (char *at : {address, address + bytes}) {
      HSA(call_by_name("hsa_amd_vmem_map", at, bytes, NONE, handle, NONE));
      add_user([this, at, bytes, mapping = got("Mapping", at, bytes, gpu, 0)] {
        HSA(call_by_name("hsa_amd_vmem_unmap", at, bytes));
        print("Freed", mapping, -1);
      });
    }
    if (pick(2) == 0) {
      HSA(call_by_name("hsa_amd_vmem_retain_alloc_handle", &handle, address));
      add_user(release);
    }
  }

  // Asks for too much, and makes calls that the runtime rejects. Only the first leaves a record.
  void fail(int gpu) {
    const size_t bytes = (size_t{1} << 40) + pick(1000);
    void *memory = nullptr;
    CHECK(hsa_amd_memory_pool_allocate(gpu_pool(gpu), bytes, 0, &memory) != HSA_STATUS_SUCCESS);
    print("Failed", {"Device", 0, bytes, gpu, 0, range_}, 0);
    CHECK(hsa_amd_memory_pool_allocate(gpu_pool(gpu), 0, 0, &memory) != HSA_STATUS_SUCCESS);
    CHECK(hsa_amd_memory_lock(nullptr, PAGE, nullptr, 0, &memory) != HSA_STATUS_SUCCESS);
    HSA(hsa_memory_free(nullptr));
  }

  void attach(size_t bytes) {
    const hsa_amd_ipc_memory_t handle{};
    void *memory = nullptr;
    HSA(hsa_amd_ipc_memory_attach(&handle, bytes, 0, nullptr, &memory));
    later(got("Ipc", memory, bytes, NOBODY, 0), [=] { return hsa_amd_ipc_memory_detach(memory); });
  }

  void interop(size_t bytes) {
    void *memory = nullptr;
    size_t size = 0;
    HSA(hsa_amd_interop_map_buffer(0, nullptr, int(bytes), 0, &size, &memory, nullptr, nullptr));
    later(got("Interop", memory, bytes, NOBODY, 0), [=] { return hsa_amd_interop_unmap_buffer(memory); });
  }

  // Gives a GPU access to new pages, and then gives advice about a part of them.
  void managed(size_t bytes) {
    char *host = own_memory(bytes);
    const hsa_agent_t gpu = agents(HSA_DEVICE_TYPE_GPU).at(0);
    hsa_amd_svm_attribute_pair_t access{HSA_AMD_SVM_ATTRIB_AGENT_ACCESSIBLE, gpu.handle};
    hsa_amd_svm_attribute_pair_t advice{HSA_AMD_SVM_ATTRIB_READ_MOSTLY, 1};
    HSA(hsa_amd_svm_attributes_set(host, bytes + 1, &advice, 1));
    HSA(pick(2) == 0 ? hsa_amd_svm_attributes_set(host, bytes, &access, 1)
                     : hsa_amd_svm_prefetch_async(host, bytes, gpu, 0, nullptr, NO_SIGNAL));
    got("Managed", host, bytes, NOBODY, 0);
    HSA(hsa_amd_svm_attributes_set(host + bytes / 2, 1, &access, 1));
  }

  std::mt19937_64 random_;
  size_t ways_;
  std::string range_;
  std::vector<std::function<void()>> undo_;
  std::map<void *, int> users_;
  int64_t held_[4] = {}, peak_[4] = {};
  std::map<std::string, int64_t> by_range_[4], at_peak_[4];
};

// The arguments are the seed, the number of steps, and whether `lends.c` is loaded.
void sequence() {
  HSA(hsa_init());
  Sequence sequence(number(0, 1), number(2, 0) != 0);
  for (uint64_t step = number(1, 0); step > 0; --step) sequence.step();
  sequence.print_peaks();
}

// Allocates and frees blocks of 2 MiB or more, and prints the software GPU's count after each call. The
// arguments are the least size, and the number of which every size is a multiple.
void large_blocks() {
  const Runtime runtime;
  const size_t least = number(0, 0), unit = number(1, 1);
  std::mt19937 random(unit);
  const auto in_use = [] { return call_by_name<int64_t>("aqltap_softgpu_memory_in_use", 0); };
  const bool has_handles = dlsym(RTLD_DEFAULT, "hsa_amd_vmem_map") != nullptr;
  const int64_t before = in_use();
  void *blocks[8] = {};
  for (int step = 0; step < 200; ++step) {
    const size_t place = random() % 8, bytes = least + 2 * MIB * (random() % 16);
    void *&block = blocks[place];
    const bool is_handle = has_handles && place < 2;
    if (block != nullptr) {
      HSA(is_handle ? call_by_name("hsa_amd_vmem_handle_release", block) : hsa_amd_memory_pool_free(block));
      block = nullptr;
    } else if (is_handle) {
      HSA(call_by_name("hsa_amd_vmem_handle_create", gpu_pool(), bytes, 0, NONE, &block));
    } else {
      block = allocate(gpu_pool(), bytes + unit * (random() % 3));
    }
    report("in_use", in_use() - before);
  }
}

// Holds 48 MiB at its peak, 32 of them in "weights" and 16 in "activations", and then only the weights.
void reach_peak() {
  allocate_in("weights", 32 * MIB);
  HSA(hsa_amd_memory_pool_free(allocate_in("activations", 16 * MIB)));
}

void run_out() {
  allocate_in("cache", 4 * MIB);
  const Range range("one too many");
  void *memory = nullptr;
  CHECK_EQ(hsa_amd_memory_pool_allocate(gpu_pool(), 60 * MIB, 0, &memory), HSA_STATUS_ERROR_OUT_OF_RESOURCES);
}

void churn(uint64_t count) {
  const hsa_amd_memory_pool_t pool = gpu_pool();
  for (uint64_t done = 0; done < count; ++done) {
    const Range range("step " + std::to_string(done));
    HSA(hsa_amd_memory_pool_free(allocate(pool, PAGE * (1 + done % 7))));
  }
}

// Reaches the peak, allocates and frees as often as the first argument says, and runs out of memory.
// The second argument picks the ending: `exit`, `_exit` or SIGKILL.
void out_of_memory() {
  HSA(hsa_init());
  reach_peak();
  churn(number(0, 0));
  run_out();
  if (number(1, 0) == 1) _exit(0);
  if (number(1, 0) == 2) raise(SIGKILL);
}

// Reaches the peak while capture is off, and switches capture on if the argument says so.
void paused() {
  HSA(hsa_init());
  reach_peak();
  if (number(0, 0) != 0) {
    call_by_name("roctxProfilerResume", NONE);
    run_out();
  }
}

// Reaches the peak in one run of the runtime, and allocates less in a second run and in a child.
void restarts() {
  {
    const Runtime runtime;
    reach_peak();
  }
  const auto again = [] {
    const Runtime runtime;
    allocate_in("again", 20 * MIB);
  };
  again();
  in_child(again);
}

size_t resident_bytes() {
  FILE *file = std::fopen("/proc/self/statm", "re");
  char line[128] = {};
  CHECK(file != nullptr && std::fgets(line, sizeof line, file) != nullptr);
  std::fclose(file);
  return PAGE * std::strtoull(std::strchr(line, ' '), nullptr, 10);
}

// Allocates and frees on four threads, twice over, and prints how much the second round added.
void threads() {
  const Runtime runtime;
  allocate_in("weights", PAGE);
  size_t before = 0;
  for (const uint64_t count : {number(0, 0), number(1, 0)}) {
    before = resident_bytes();
    std::thread all[4];
    for (std::thread &thread : all) thread = std::thread(churn, count);
    for (std::thread &thread : all) thread.join();
  }
  report("growth", std::max(resident_bytes(), before) - before);
}

}  // namespace

int main(int argc, char **argv) {
  return run_scenario(argc, argv,
                      {SCENARIO(sequence), SCENARIO(large_blocks), SCENARIO(out_of_memory), SCENARIO(paused),
                       SCENARIO(restarts), SCENARIO(threads)});
}
