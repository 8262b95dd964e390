// Measures the CPU time of calls from 30 frames deep. LOAD_COUNT sets how many calls are made. With an
// argument, it only launches, from two lines in turn.
#include <execinfo.h>
#include <hip/hip_runtime.h>
#include <sys/resource.h>

#include "cost.hpp"
#include "scenario.hpp"

using namespace test;

__global__ void empty() {}

// The frames below `main`'s own: those of the C library, and `_start`.
constexpr int OUTER_FRAMES = 4;
constexpr int FRAMES = 30;

// Calls `body` from `Levels` more frames, each of another function.
template <int Levels, class Body>
__attribute__((noinline)) static void below(const Body &body) {
  if constexpr (Levels == 1) {
    body();
  } else {
    below<Levels - 1>(body);
  }
  asm volatile("");
}

int main(int argc, char ** /*argv*/) {
  const char *setting = std::getenv("LOAD_COUNT");
  CHECK(setting != nullptr);
  const uint64_t count = std::strtoull(setting, nullptr, 10);
  const auto finish = [] { CHECK_EQ(hipDeviceSynchronize(), hipSuccess); };
  below<FRAMES - OUTER_FRAMES>([&]() __attribute__((always_inline)) {
    if (argc > 1) {
      for (uint64_t i = 0; i < count; i += 2) {
        empty<<<1, 64>>>();
        empty<<<1, 64>>>();
        // HIP keeps memory for each launch until it is waited for, which would hide aqltap's.
        if (i % 1000 == 0) finish();
      }
      return finish();
    }
    measure("launch", count, 1, [] { empty<<<1, 64>>>(); }, finish);
    // This call does next to nothing, and has its stack taken.
    measure("free", count, 1, [] { CHECK_EQ(hipFree(nullptr), hipSuccess); });
    void *frames[2 * FRAMES];
    measure("backtrace", count / 10, 1, [&] { CHECK(backtrace(frames, 2 * FRAMES) >= FRAMES); });
  });
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  report("resident_kib", usage.ru_maxrss);
  report("dispatches", count);
}
