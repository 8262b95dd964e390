// An ordinary HIP program, with template kernels, streams, callbacks, events, copies and a graph.
// It uses only calls whose ABI is the same in every release, so that one object file can be linked
// against any of them.
#include <hip/hip_runtime.h>

#include "scenario.hpp"

#define HIP(call) CHECK_EQ(call, hipSuccess)

using namespace test;

template <class T, int Factor>
__global__ void scale(T *data) {
  data[blockIdx.x * blockDim.x + threadIdx.x] *= Factor;
}

__global__ void spin_ns(uint64_t ns) {
  const uint64_t start = __builtin_amdgcn_s_memrealtime();
  while ((__builtin_amdgcn_s_memrealtime() - start) * 10 < ns) {
  }
}

__global__ void store_order(uint32_t *counter, uint32_t *out) { *out = atomicAdd(counter, 1); }

__global__ void add_word(uint32_t *word, uint32_t value) { atomicAdd(word, value); }

namespace {

uint32_t *shared_words(size_t count) {
  uint32_t *words = nullptr;
  HIP(hipHostMalloc(&words, count * sizeof(uint32_t), hipHostMallocDefault));
  std::memset(words, 0, count * sizeof(uint32_t));
  return words;
}

void templates_and_copies() {
  static int sent[4096];
  static int received[4096];
  for (int i = 0; i < 4096; ++i) {
    sent[i] = i;
  }
  int *data = nullptr;
  HIP(hipMalloc(&data, sizeof sent));
  HIP(hipMemset(data, 0, sizeof sent));
  for (int i = 1; i <= 5; ++i) {
    scale<float, 2><<<i, 256>>>(reinterpret_cast<float *>(data));
    scale<int, 3><<<dim3(i, 2), dim3(32, 4)>>>(data);
  }
  HIP(hipMemcpy(data, sent, sizeof sent, hipMemcpyHostToDevice));
  HIP(hipMemcpy(received, data, sizeof sent, hipMemcpyDeviceToHost));
  CHECK_EQ(std::memcmp(sent, received, sizeof sent), 0);
  HIP(hipFree(data));
}

// Times a kernel of 5 ms on the first stream with two events, and has the second stream wait for
// the later event.
void events(hipStream_t first, hipStream_t second) {
  hipEvent_t before = nullptr;
  hipEvent_t after = nullptr;
  HIP(hipEventCreate(&before));
  HIP(hipEventCreate(&after));
  uint32_t *words = shared_words(3);
  HIP(hipEventRecord(before, first));
  spin_ns<<<1, 1, 0, first>>>(5000000);
  store_order<<<1, 1, 0, first>>>(words, words + 1);
  HIP(hipEventRecord(after, first));
  HIP(hipStreamWaitEvent(second, after, 0));
  store_order<<<1, 1, 0, second>>>(words, words + 2);
  HIP(hipStreamSynchronize(second));
  HIP(hipEventSynchronize(after));
  CHECK_EQ(words[1], 0);
  CHECK_EQ(words[2], 1);
  float elapsed_ms = 0;
  HIP(hipEventElapsedTime(&elapsed_ms, before, after));
  CHECK(elapsed_ms > 4.99F && elapsed_ms < 90000);
}

// Runs host callbacks between kernels. HIP increments the signal that it uses for a callback, and
// later reuses that signal for events, which a tracer must cope with.
void callbacks(hipStream_t stream) {
  const auto copy = [](hipStream_t, hipError_t, void *data) {
    auto *words = static_cast<uint32_t *>(data);
    words[2] += words[0];
  };
  uint32_t *words = shared_words(3);
  for (uint32_t round = 1; round <= 3; ++round) {
    store_order<<<1, 1, 0, stream>>>(words, words + 1);
    HIP(hipStreamAddCallback(stream, copy, words, 0));
  }
  HIP(hipStreamSynchronize(stream));
  CHECK_EQ(words[2], 1 + 2 + 3);
}

void graph(hipStream_t stream) {
  uint32_t *sum = shared_words(1);
  hipGraph_t captured = nullptr;
  hipGraphExec_t ready = nullptr;
  HIP(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
  for (uint32_t node = 1; node <= 4; ++node) {
    add_word<<<1, 1, 0, stream>>>(sum, node);
  }
  HIP(hipStreamEndCapture(stream, &captured));
  HIP(hipGraphInstantiate(&ready, captured, nullptr, nullptr, 0));
  for (int launch = 0; launch < 3; ++launch) {
    HIP(hipGraphLaunch(ready, stream));
    HIP(hipStreamSynchronize(stream));
  }
  CHECK_EQ(*sum, 3 * (1 + 2 + 3 + 4));
}

}  // namespace

int main() {
  hipStream_t first = nullptr;
  hipStream_t second = nullptr;
  HIP(hipStreamCreate(&first));
  HIP(hipStreamCreate(&second));
  templates_and_copies();
  callbacks(first);
  events(first, second);
  graph(first);
  HIP(hipDeviceSynchronize());
  HIP(hipStreamDestroy(first));
  HIP(hipStreamDestroy(second));
}
