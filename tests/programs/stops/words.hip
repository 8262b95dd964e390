// HIP programs whose kernels change memory, for tools that read it or run kernels of their own.
#include <hip/hip_ext.h>
#include <hip/hip_runtime.h>

#include <array>
#include <vector>

#include "scenario.hpp"

#define HIP(call) CHECK_EQ(call, hipSuccess)

using namespace test;

template <int Id>
__global__ void fill_words(uint32_t *words, uint32_t value) {
  words[blockIdx.x * blockDim.x + threadIdx.x] = value;
}

__global__ void copy_words(uint32_t *to, const uint32_t *from) {
  const uint32_t i = blockIdx.x * blockDim.x + threadIdx.x;
  to[i] = from[i];
}

__global__ void wait_word(const volatile uint32_t *word, uint32_t value) {
  while (*word < value) {
  }
}

__global__ void untouched(uint32_t *) {}

namespace {

constexpr uint32_t WORDS = 256;
constexpr uint32_t ONE = 0x3f800000;
constexpr uint32_t NOT_A_NUMBER = 0x7fc00000;

// A buffer of the GPU's whose words count up from `first`.
uint32_t *counting(uint32_t first, uint32_t count = WORDS) {
  std::vector<uint32_t> values(count);
  for (uint32_t &value : values) value = first++;
  uint32_t *words = nullptr;
  HIP(hipMalloc(&words, count * sizeof *words));
  HIP(hipMemcpy(words, values.data(), count * sizeof *words, hipMemcpyHostToDevice));
  return words;
}

uint32_t word_at(const uint32_t *word) {
  uint32_t value = 0;
  HIP(hipMemcpy(&value, word, sizeof value, hipMemcpyDeviceToHost));
  return value;
}

// The second kernel leaves NaNs, which the third hides and the fourth brings back.
void nans() {
  uint32_t *words = counting(ONE);
  fill_words<1><<<1, WORDS>>>(words, ONE);
  report("line", __LINE__ + 1);
  fill_words<2><<<1, 64>>>(words + 64, NOT_A_NUMBER);
  fill_words<3><<<1, WORDS>>>(words, ONE);
  fill_words<4><<<1, WORDS>>>(words, NOT_A_NUMBER);
  HIP(hipDeviceSynchronize());
}

// Copies between the insides of two buffers, of which one is longer than a tool reads at a time.
void copy() {
  uint32_t *to = counting(1000, 1500000);
  uint32_t *from = counting(5000000);
  fill_words<1><<<1, 16>>>(from, 7);
  copy_words<<<2, 32>>>(to + 1400000, from + 8);
  fill_words<1><<<1, WORDS>>>(to + 1400000, 0);
  HIP(hipDeviceSynchronize());
}

// Launches a kernel that does nothing on each of three buffers, and reports their 64th words.
void idle() {
  for (uint32_t i = 0; i < 3; ++i) {
    uint32_t *words = counting(0);
    untouched<<<2, 32, 128>>>(words);
    report("word", word_at(words + 63));
    HIP(hipFree(words));
  }
}

// Launches on the default stream outside any range, and on another stream inside two.
void ranges() {
  hipStream_t stream = nullptr;
  HIP(hipStreamCreate(&stream));
  untouched<<<1, 1>>>(nullptr);
  for (const char *text : {"outer", "inner"}) {
    call_by_name("roctxRangePushA", text);
    untouched<<<1, 1, 0, stream>>>(nullptr);
  }
  call_by_name("roctxRangePop");
  call_by_name("roctxRangePop");
  HIP(hipDeviceSynchronize());
}

// Times a kernel with events, and overwrites its output as soon as it is seen to be done.
void events() {
  uint32_t *words = nullptr;
  uint32_t *started = nullptr;
  hipStream_t stream = nullptr;
  hipEvent_t start = nullptr;
  hipEvent_t stop = nullptr;
  HIP(hipHostMalloc(&words, WORDS * sizeof *words));
  HIP(hipHostMalloc(&started, sizeof *started));
  HIP(hipStreamCreate(&stream));
  HIP(hipEventCreate(&start));
  HIP(hipEventCreate(&stop));
  *started = 0;
  for (uint32_t round = 1; round <= number(0, 1); ++round) {
    // The stream is held, so that the host's delay between the start event and the kernel is not timed.
    wait_word<<<1, 1, 0, stream>>>(started, round);
    std::array<void *, 2> arguments{static_cast<void *>(&words), &round};
    HIP(hipExtLaunchKernel(reinterpret_cast<const void *>(fill_words<1>), 1, WORDS, arguments.data(), 0, stream,
                           start, stop, 0));
    call_by_name<void>("aqltap_softgpu_settle");
    __atomic_store_n(started, round, __ATOMIC_RELEASE);
    HIP(hipEventSynchronize(stop));
    CHECK_EQ(__atomic_exchange_n(words, 0, __ATOMIC_RELAXED), round);
    float elapsed_ms = 0;
    HIP(hipEventElapsedTime(&elapsed_ms, start, stop));
    report("elapsed_ns", uint64_t(elapsed_ms * 1e6));
  }
}

}  // namespace

int main(int argc, char **argv) {
  return run_scenario(argc, argv, {SCENARIO(nans), SCENARIO(copy), SCENARIO(idle), SCENARIO(ranges), SCENARIO(events)});
}
