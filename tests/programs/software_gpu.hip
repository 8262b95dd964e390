// Checks that the kernels which HIP launches for copies, fills and stream waits have their effect
// on the software GPU.
#include <hip/hip_runtime.h>

#include <algorithm>
#include <vector>

#include "scenario.hpp"

#define HIP(call) CHECK_EQ(call, hipSuccess)

__global__ void add_word(uint32_t *word, uint32_t value) { atomicAdd(word, value); }

namespace {

constexpr size_t SIZE = 6 << 20;

// A buffer of device memory, together with a host copy of the bytes that it should hold.
struct Mirror {
  uint8_t *device = nullptr;
  std::vector<uint8_t> expected = std::vector<uint8_t>(SIZE);

  Mirror() {
    for (size_t i = 0; i < SIZE; ++i) expected[i] = i % 251;
    HIP(hipMalloc(&device, SIZE));
    HIP(hipMemcpy(device, expected.data(), SIZE, hipMemcpyHostToDevice));
  }

  void check() const {
    std::vector<uint8_t> actual(SIZE);
    HIP(hipMemcpy(actual.data(), device, SIZE, hipMemcpyDeviceToHost));
    CHECK_EQ(std::mismatch(actual.begin(), actual.end(), expected.begin()).first - actual.begin(), SIZE);
  }
};

void copies(Mirror &memory) {
  const size_t cases[][3] = {{0, 4096, 1024}, {4, 8196, 1020}, {1, 12290, 1001}, {16, 20000, 3},
                             {64, 3 << 20, (2 << 20) + 5}};
  for (const auto &[from, to, bytes] : cases) {
    HIP(hipMemcpy(memory.device + to, memory.device + from, bytes, hipMemcpyDeviceToDevice));
    std::copy_n(&memory.expected[from], bytes, &memory.expected[to]);
  }
  memory.check();
  for (const size_t width : {33, 36, 64}) {
    const size_t to = width << 14;
    HIP(hipMemcpy2D(memory.device + to, 128, memory.device + 256, 512, width, 5, hipMemcpyDeviceToDevice));
    for (size_t row = 0; row < 5; ++row) {
      std::copy_n(&memory.expected[256 + 512 * row], width, &memory.expected[to + 128 * row]);
    }
  }
  memory.check();
}

void fills(Mirror &memory) {
  const size_t cases[][2] = {{0, 4096}, {5000, 1}, {6001, 1234}, {1 << 20, (1 << 20) + 3}};
  for (const auto &[to, bytes] : cases) {
    HIP(hipMemset(memory.device + to, 0xfc, bytes));
    std::fill_n(&memory.expected[to], bytes, 0xfc);
  }
  HIP(hipMemsetD32(memory.device + 16388, 0x04030201, 101));
  for (size_t i = 0; i < 404; ++i) memory.expected[16388 + i] = 1 + i % 4;
  HIP(hipMemset2D(memory.device + 32768, 256, 0xfd, 24, 7));
  for (size_t row = 0; row < 7; ++row) std::fill_n(&memory.expected[32768 + 256 * row], 24, 0xfd);
  memory.check();
}

// Has one stream wait for a value in memory, which another stream writes after replaying a graph of
// kernels. It then launches a cooperative kernel.
void streams() {
  uint32_t *words = nullptr;
  HIP(hipHostMalloc(&words, 2 * sizeof(uint32_t)));
  words[0] = words[1] = 0;
  hipStream_t waiter = nullptr, writer = nullptr;
  HIP(hipStreamCreate(&waiter));
  HIP(hipStreamCreate(&writer));
  hipGraph_t graph = nullptr;
  hipGraphExec_t replay = nullptr;
  HIP(hipStreamBeginCapture(writer, hipStreamCaptureModeGlobal));
  for (int i = 0; i < 100; ++i) add_word<<<1, 1, 0, writer>>>(words, 1);
  HIP(hipStreamEndCapture(writer, &graph));
  HIP(hipGraphInstantiate(&replay, graph, nullptr, nullptr, 0));
  const uint64_t replays = test::number(0, 20);
  HIP(hipStreamWaitValue32(waiter, words + 1, 5, hipStreamWaitValueEq, UINT32_MAX));
  for (uint64_t i = 0; i < replays; ++i) HIP(hipGraphLaunch(replay, writer));
  HIP(hipStreamWriteValue32(writer, words + 1, 5, 0));
  HIP(hipStreamSynchronize(waiter));
  CHECK_EQ(words[0], 100 * replays);

  uint32_t one = 1;
  void *values[] = {static_cast<void *>(&words), &one};
  HIP(hipLaunchCooperativeKernel(reinterpret_cast<const void *>(add_word), 1, 1, values, 0, writer));
  HIP(hipStreamSynchronize(writer));
  CHECK_EQ(words[0], 100 * replays + 1);
}

// Runs all the checks in one process, because HIP is slow to start.
void everything() {
  Mirror memory;
  copies(memory);
  fills(memory);
  streams();
}

}  // namespace

int main(int argc, char **argv) { return test::run_scenario(argc, argv, {SCENARIO(everything)}); }
