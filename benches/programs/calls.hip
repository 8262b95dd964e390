// Times LOAD_COUNT of each of the cheapest calls of HIP, HSA and roctx, beside clock_gettime.
#include <dlfcn.h>
#include <hip/hip_runtime.h>
#include <hsa/hsa.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include <algorithm>
#include <cstring>
#include <string>
#include <thread>

#include "scenario.hpp"

using namespace test;

// Reports the median, over batches, of the thread's CPU time for one call, in picoseconds.
template <class Call>
static void measure(const char *key, uint64_t count, Call call) {
  constexpr uint64_t BATCHES = 101;
  const uint64_t each = count / BATCHES + 1;
  CHECK(each > 0);
  uint64_t times[BATCHES];
  for (uint64_t &time : times) {
    const uint64_t start = now_ns(CLOCK_THREAD_CPUTIME_ID);
    for (uint64_t i = 0; i < each; ++i) {
      call();
    }
    time = (now_ns(CLOCK_THREAD_CPUTIME_ID) - start) * 1000 / each;
  }
  std::sort(times, times + BATCHES);
  report(key, times[BATCHES / 2]);
}

template <class Function>
static Function *find(const char *name) {
  return reinterpret_cast<Function *>(dlsym(RTLD_DEFAULT, name));
}

int main() {
  const char *setting = std::getenv("LOAD_COUNT");
  CHECK(setting != nullptr);
  const uint64_t count = std::strtoull(setting, nullptr, 10);
  int device = 0;
  CHECK_EQ(hipGetDevice(&device), hipSuccess);
  hsa_signal_t signal{};
  CHECK_EQ(find<decltype(hsa_signal_create)>("hsa_signal_create")(0, 0, nullptr, &signal), HSA_STATUS_SUCCESS);
  const auto load = find<decltype(hsa_signal_load_relaxed)>("hsa_signal_load_relaxed");

  measure("clock_ps", count, [] { now_ns(); });
  measure("hip_ps", count, [&] { CHECK_EQ(hipGetDevice(&device), hipSuccess); });
  measure("hsa_ps", count, [&] { load(signal); });
  if (const auto mark = find<void(const char *)>("roctxMarkA")) {
    const auto push = find<int(const char *)>("roctxRangePushA");
    const auto pop = find<int()>("roctxRangePop");
    const auto start = find<uint64_t(const char *)>("roctxRangeStartA");
    const auto stop = find<void(uint64_t)>("roctxRangeStop");
    char on_stack[] = "aten::addmm, seq = 1024, op_id = 77";
    const std::string on_heap = on_stack;
    void *page = mmap(nullptr, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(page != MAP_FAILED);
    const auto *mapped = static_cast<const char *>(std::memcpy(page, on_stack, sizeof on_stack));
    const char *in_library = hipGetErrorName(hipErrorInvalidDevicePointer);
    measure("literal_ps", count / 10, [&] { mark(in_library); });
    measure("stack_ps", count / 10, [&] { mark(on_stack); });
    measure("heap_ps", count / 10, [&] { mark(on_heap.c_str()); });
    std::thread([&] {
      const std::string on_threads_heap = on_stack;
      measure("thread_heap_ps", count / 10, [&] { mark(on_threads_heap.c_str()); });
    }).join();
    measure("mapped_ps", count / 10, [&] { mark(mapped); });
    measure("push_pop_ps", count / 10, [&] { push(on_heap.c_str()), pop(); });
    measure("start_stop_ps", count / 10, [&] { stop(start(on_heap.c_str())); });
  }
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  report("resident_kib", usage.ru_maxrss);
}
