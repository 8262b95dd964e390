// Measures the CPU time of a few very cheap HIP, HSA and roctx calls, and of `clock_gettime` for
// comparison. LOAD_COUNT sets how many calls are made.
#include <dlfcn.h>
#include <hip/hip_runtime.h>
#include <hsa/hsa.h>
#include <sys/resource.h>

#include <algorithm>
#include <string>
#include <vector>

#include "cost.hpp"
#include "scenario.hpp"

using namespace test;

// Runs `step` at least `count` times after one batch of warm-up, and reports the thread's CPU time
// for one call. Each step makes `calls_per_step` calls. The steps are timed in batches, because
// reading the thread's CPU clock takes longer than a step does.
template <class Step>
static void measure(const std::string &key, uint64_t count, uint64_t calls_per_step, Step step) {
  constexpr uint64_t BATCH = 1000;
  const auto batch = [&] {
    const uint64_t start = now_ns(CLOCK_THREAD_CPUTIME_ID);
    for (uint64_t i = 0; i < BATCH; ++i) {
      step();
    }
    return now_ns(CLOCK_THREAD_CPUTIME_ID) - start;
  };
  batch();
  std::vector<uint64_t> spent((count + BATCH - 1) / BATCH);
  std::generate(spent.begin(), spent.end(), batch);
  report_cost(key, spent, BATCH * calls_per_step);
  report((key + "_calls").c_str(), (1 + spent.size()) * BATCH * calls_per_step);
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

  measure("clock", count, 1, [] { now_ns(); });
  measure("hip", count, 1, [&] { CHECK_EQ(hipGetDevice(&device), hipSuccess); });
  measure("hsa", count, 1, [&] { load(signal); });
  if (const auto mark = find<void(const char *)>("roctxMarkA")) {
    const auto push = find<int(const char *)>("roctxRangePushA");
    const auto pop = find<int()>("roctxRangePop");
    const auto start = find<uint64_t(const char *)>("roctxRangeStartA");
    const auto stop = find<void(uint64_t)>("roctxRangeStop");
    char on_stack[] = "aten::addmm, seq = 1024, op_id = 77";
    const std::string on_heap = on_stack;
    const char *in_library = hipGetErrorName(hipErrorInvalidDevicePointer);
    measure("literal", count / 5, 1, [&] { mark(in_library); });
    measure("stack", count / 5, 1, [&] { mark(on_stack); });
    measure("heap", count / 5, 1, [&] { mark(on_heap.c_str()); });
    measure("push_pop", count / 5, 2, [&] { push(on_stack), pop(); });
    measure("start_stop", count / 5, 2, [&] { stop(start(on_stack)); });
  }
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  report("resident_kib", usage.ru_maxrss);
}
