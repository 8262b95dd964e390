// Times LOAD_COUNT of each of the cheapest calls of HIP, HSA and roctx, beside clock_gettime.
#include <dlfcn.h>
#include <hip/hip_runtime.h>
#include <hsa/hsa.h>
#include <sys/resource.h>

#include <algorithm>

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
    char made[] = "made at run time";
    measure("literal_ps", count / 10, [&] { mark("a literal"); });
    measure("made_ps", count / 10, [&] { mark(made); });
  }
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  report("resident_kib", usage.ru_maxrss);
}
