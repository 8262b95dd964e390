// HIP programs in which a kernel faults.
#include <hip/hip_runtime.h>

#include <array>
#include <random>
#include <utility>

#include "scenario.hpp"

#define HIP(call) CHECK_EQ(call, hipSuccess)

using namespace test;

template <int Id>
__global__ void poke_word(uint32_t *words, int64_t index) {
  atomicAdd(&words[index], Id);
}

struct View {
  int32_t rows;
  int32_t columns;
  float *data;
};

__global__ void blend(float *out, View in, int32_t shift, float weight, double bias, bool clamp) {
  *out = clamp ? 0 : float(in.data[in.rows + shift] * weight + bias);
}

namespace {

constexpr size_t STREAMS = 3;
constexpr size_t KERNELS_PER_STREAM = 8;
constexpr int64_t WORDS = 1 << 20;

template <size_t... Id>
constexpr auto kernels(std::index_sequence<Id...>) {
  return std::array{poke_word<Id>...};
}
constexpr auto KERNELS = kernels(std::make_index_sequence<STREAMS * KERNELS_PER_STREAM>());

// A stream with a buffer, some kernels and a graph that no other stream uses.
class Lane {
 public:
  hipStream_t stream = nullptr;
  hipGraphExec_t graph = nullptr;

  Lane(size_t number, std::mt19937 &random) : first_(number * KERNELS_PER_STREAM), random_(random) {
    HIP(hipStreamCreate(&stream));
    HIP(hipMalloc(&words_, WORDS * sizeof *words_));
    graph = capture(false);
  }

  // Launches up to 49 kernels. With `overflow`, one of them writes past the end of the buffer.
  void launch(bool overflow) {
    const size_t count = 1 + random_() % 49;
    const size_t bad = overflow ? random_() % count : count;
    for (size_t i = 0; i < count; ++i) {
      const auto kernel = KERNELS.at(first_ + random_() % KERNELS_PER_STREAM);
      const dim3 grid(1 + random_() % 8192);
      kernel<<<grid, 256, 0, stream>>>(words_, i == bad ? WORDS : 0);
    }
  }

  hipGraphExec_t capture(bool overflow) {
    hipGraph_t captured = nullptr;
    hipGraphExec_t ready = nullptr;
    HIP(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
    launch(overflow);
    HIP(hipStreamEndCapture(stream, &captured));
    HIP(hipGraphInstantiate(&ready, captured, nullptr, nullptr, 0));
    return ready;
  }

 private:
  size_t first_;
  std::mt19937 &random_;
  uint32_t *words_ = nullptr;
};

// Launches kernels and graphs on several streams until the process is aborted. It takes a seed, and
// the step in which a kernel is to overflow its buffer, if any is.
void streams_and_graphs() {
  std::mt19937 random(number(0, 0));
  std::array lanes{Lane(0, random), Lane(1, random), Lane(2, random)};
  hipEvent_t event = nullptr;
  HIP(hipEventCreate(&event));
  for (uint64_t step = 0; step < 1000; ++step) {
    Lane &lane = lanes.at(random() % STREAMS);
    const bool overflow = step == number(1, UINT64_MAX);
    if (random() % 2 == 0) {
      lane.launch(overflow);
    } else {
      HIP(hipGraphLaunch(overflow ? lane.capture(true) : lane.graph, lane.stream));
    }
    const auto next = random() % 8;
    if (next == 0) HIP(hipStreamSynchronize(lane.stream));
    if (next == 1) {
      HIP(hipEventRecord(event, lane.stream));
      HIP(hipStreamWaitEvent(lanes.at(random() % STREAMS).stream, event, 0));
    }
  }
  HIP(hipDeviceSynchronize());
}

void push_range(const char *text) {
  void *roctx = dlopen(std::getenv("ROCTX_LIBRARY"), RTLD_NOW);
  CHECK(roctx != nullptr);
  reinterpret_cast<int (*)(const char *)>(dlsym(roctx, "roctxRangePushA"))(text);
}

// Launches one kernel with arguments of many types.
void many_types() {
  push_range("setup");
  float *out = nullptr;
  View in{3, 4, nullptr};
  HIP(hipMalloc(&out, 4096));
  HIP(hipMalloc(&in.data, 8192));
  report("out", uint64_t(out));
  report("in", uint64_t(in.data));
  push_range("forward");
  report("line", __LINE__ + 1);
  blend<<<1, 1>>>(out + 256, in, -7, 1.5F, 0.25, true);
  HIP(hipDeviceSynchronize());
}

// Replays a graph of 49 kernels six times.
void replays() {
  hipStream_t stream = nullptr;
  uint32_t *words = nullptr;
  hipGraph_t captured = nullptr;
  hipGraphExec_t ready = nullptr;
  HIP(hipStreamCreate(&stream));
  HIP(hipMalloc(&words, 4096));
  HIP(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
  for (int i = 0; i < 48; ++i) poke_word<1><<<1, 1, 0, stream>>>(words, i);
  report("last_node", __LINE__ + 1);
  poke_word<2><<<1, 1, 0, stream>>>(words, 48);
  HIP(hipStreamEndCapture(stream, &captured));
  HIP(hipGraphInstantiate(&ready, captured, nullptr, nullptr, 0));
  report("replay", __LINE__ + 1);
  for (int i = 0; i < 6; ++i) HIP(hipGraphLaunch(ready, stream));
  HIP(hipStreamSynchronize(stream));
}

}  // namespace

int main(int argc, char **argv) {
  return run_scenario(argc, argv, {SCENARIO(streams_and_graphs), SCENARIO(many_types), SCENARIO(replays)});
}
