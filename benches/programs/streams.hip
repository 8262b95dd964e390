// Measures the CPU time of launches on a stream. LOAD_COUNT sets how many are made.
#include <hip/hip_runtime.h>

#include "cost.hpp"
#include "scenario.hpp"

using namespace test;

__global__ void empty() {}

int main() {
  const char *setting = std::getenv("LOAD_COUNT");
  CHECK(setting != nullptr);
  const uint64_t count = std::strtoull(setting, nullptr, 10);
  hipStream_t stream = nullptr;
  CHECK_EQ(hipStreamCreate(&stream), hipSuccess);
  const auto finish = [] { CHECK_EQ(hipDeviceSynchronize(), hipSuccess); };
  measure("launch", count, 1, [&] { empty<<<1, 64, 0, stream>>>(); }, finish);
  measure("refused", 10 * count, 1, [&] { CHECK(hipLaunchKernel(nullptr, 1, 64, nullptr, 0, stream) != hipSuccess); });
}
