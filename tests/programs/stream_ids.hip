// HIP programs whose kernels' streams are known.
#include <hip/hip_runtime.h>

#include <array>

#include "scenario.hpp"

#define HIP(call) CHECK_EQ(call, hipSuccess)

using namespace test;

template <unsigned Size>
__global__ void tile() {}

__global__ void other() {}

namespace {

// Launches twice on each of eight streams, with a grid of the stream's number.
void eight() {
  std::array<hipStream_t, 8> streams{};
  for (hipStream_t &stream : streams) HIP(hipStreamCreate(&stream));
  if (dlsym(RTLD_DEFAULT, "roctxNameHipStream") != nullptr) call_by_name("roctxNameHipStream", "side", streams[0]);
  for (unsigned i = 0; i < 2 * streams.size(); ++i) tile<16><<<i % 8 + 1, 1, 0, streams.at(i % 8)>>>();
  HIP(hipDeviceSynchronize());
}

// Launches on the default stream, and then on another by a function that is not given the stream.
void configured() {
  hipStream_t stream = nullptr;
  HIP(hipStreamCreate(&stream));
  other<<<1, 1>>>();
  HIP(hipConfigureCall(2, 1, 0, stream));
  HIP(hipLaunchByPtr(reinterpret_cast<const void *>(other)));
  HIP(hipDeviceSynchronize());
}

}  // namespace

int main(int argc, char **argv) { return run_scenario(argc, argv, {SCENARIO(eight), SCENARIO(configured)}); }
