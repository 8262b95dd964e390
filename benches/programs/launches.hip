// Launches LOAD_COUNT kernels of 10 microseconds on one stream, and waits for the last.
#include <hip/hip_runtime.h>

#include "scenario.hpp"

using namespace test;

__global__ void spin_ns(uint64_t ns) {
  const uint64_t start = __builtin_amdgcn_s_memrealtime();
  while ((__builtin_amdgcn_s_memrealtime() - start) * 10 < ns) {
  }
}

static void launch(uint64_t count) {
  for (uint64_t i = 0; i < count; ++i) {
    spin_ns<<<1, 64>>>(10000);
  }
  CHECK_EQ(hipDeviceSynchronize(), hipSuccess);
}

int main() {
  const char *setting = std::getenv("LOAD_COUNT");
  CHECK(setting != nullptr);
  const uint64_t count = std::strtoull(setting, nullptr, 10);
  // The first launch starts the runtime and loads the code.
  launch(1);
  const uint64_t start = now_ns();
  launch(count);
  report("wall_ns", now_ns() - start);
  report("dispatches", count + 1);
}
