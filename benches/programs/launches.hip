// Launches LOAD_COUNT kernels on one HIP stream, and reports the time until the last has ended.
// Each kernel lasts 10 microseconds, or is empty if LOAD_EMPTY is set. If there is an argument, the
// kernels are launched by replaying a graph of that many nodes.
#include <hip/hip_runtime.h>

#include "scenario.hpp"

using namespace test;

__global__ void spin_ns(uint64_t ns) {
  const uint64_t start = __builtin_amdgcn_s_memrealtime();
  while ((__builtin_amdgcn_s_memrealtime() - start) * 10 < ns) {
  }
}

__global__ void empty() {}

static void launch_one(hipStream_t stream) {
  static const bool is_empty = std::getenv("LOAD_EMPTY") != nullptr;
  if (is_empty) {
    empty<<<1, 64, 0, stream>>>();
  } else {
    spin_ns<<<1, 64, 0, stream>>>(10000);
  }
}

// Launches `count` kernels one by one, and returns the nanoseconds until the last has ended.
static uint64_t launch(uint64_t count) {
  const uint64_t start = now_ns();
  for (uint64_t i = 0; i < count; ++i) {
    launch_one(nullptr);
  }
  CHECK_EQ(hipDeviceSynchronize(), hipSuccess);
  return now_ns() - start;
}

// Launches `count` kernels by replaying a graph of `nodes` kernels, and returns the nanoseconds
// until the last has ended. The time to build the graph is not included.
static uint64_t replay(uint64_t count, uint64_t nodes) {
  hipStream_t stream = nullptr;
  hipGraph_t graph = nullptr;
  hipGraphExec_t ready = nullptr;
  CHECK_EQ(hipStreamCreate(&stream), hipSuccess);
  CHECK_EQ(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal), hipSuccess);
  for (uint64_t i = 0; i < nodes; ++i) {
    launch_one(stream);
  }
  CHECK_EQ(hipStreamEndCapture(stream, &graph), hipSuccess);
  CHECK_EQ(hipGraphInstantiate(&ready, graph, nullptr, nullptr, 0), hipSuccess);
  const uint64_t start = now_ns();
  for (uint64_t sent = 0; sent < count; sent += nodes) {
    CHECK_EQ(hipGraphLaunch(ready, stream), hipSuccess);
  }
  CHECK_EQ(hipStreamSynchronize(stream), hipSuccess);
  return now_ns() - start;
}

int main(int argc, char **argv) {
  const char *setting = std::getenv("LOAD_COUNT");
  CHECK(setting != nullptr);
  const uint64_t count = std::strtoull(setting, nullptr, 10);
  // The first launch also starts the runtime and loads the kernels' code, so it is timed apart from
  // the others.
  report("first_kernel_ns", launch(1));
  const uint64_t warm_up = count / 10;
  launch(warm_up);
  report("wall_ns", argc > 1 ? replay(count, std::strtoull(argv[1], nullptr, 10)) : launch(count));
  report("dispatches", 1 + warm_up + count);
}
