// A HIP program for the tests of limits on memory and on GPU time.
#include <hip/hip_runtime.h>

#include "scenario.hpp"

#define HIP(call) CHECK_EQ(call, hipSuccess)

using namespace test;

__global__ void spin_ns(uint64_t ns) {
  const uint64_t start = __builtin_amdgcn_s_memrealtime();
  while ((__builtin_amdgcn_s_memrealtime() - start) * 10 < ns) {
  }
}

namespace {

// Checks that HIP reports and enforces a memory limit of 256 MiB, which the test sets.
void memory() {
  constexpr size_t LIMIT = 256 << 20, PIECE = 160 << 20;
  const auto left = [&] {
    size_t free = 0, total = 0;
    HIP(hipMemGetInfo(&free, &total));
    CHECK_EQ(total, LIMIT);
    return free;
  };
  const size_t before = left();
  CHECK(before >= PIECE && before <= LIMIT);
  void *first = nullptr, *second = nullptr;
  HIP(hipMalloc(&first, PIECE));
  CHECK(left() <= before - PIECE);
  CHECK_EQ(hipMalloc(&second, PIECE), hipErrorOutOfMemory);
  HIP(hipFree(first));
  HIP(hipMalloc(&second, PIECE));
  HIP(hipFree(second));
}

// Runs kernels by replaying a HIP graph. The first argument is each kernel's duration in
// nanoseconds, and the second is the total number of kernels. The graph has 25 kernels, or 250 if
// they are short, because HIP leaves the GPU idle after each replay and that time must stay small.
void graphs() {
  const uint64_t nodes = number(0, 10000) < 100000 ? 250 : 25;
  hipStream_t stream = nullptr;
  hipGraph_t graph = nullptr;
  hipGraphExec_t ready = nullptr;
  HIP(hipStreamCreate(&stream));
  HIP(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
  for (uint64_t node = 0; node < nodes; ++node) spin_ns<<<1, 1, 0, stream>>>(number(0, 10000));
  HIP(hipStreamEndCapture(stream, &graph));
  HIP(hipGraphInstantiate(&ready, graph, nullptr, nullptr, 0));
  for (uint64_t sent = 0; sent < number(1, 1); sent += nodes) HIP(hipGraphLaunch(ready, stream));
  HIP(hipStreamSynchronize(stream));
}

}  // namespace

int main(int argc, char **argv) {
  return run_scenario(argc, argv, {SCENARIO(memory), SCENARIO(graphs)});
}
