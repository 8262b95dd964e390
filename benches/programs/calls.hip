// Measures the CPU time of a few very cheap HIP, HSA and roctx calls, and of `clock_gettime` for
// comparison. LOAD_COUNT sets how many calls are made.
#include <dlfcn.h>
#include <hip/hip_runtime.h>
#include <hsa/hsa.h>
#include <sys/resource.h>

#include <string>

#include "cost.hpp"
#include "scenario.hpp"

using namespace test;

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
