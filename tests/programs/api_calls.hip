// Makes HIP calls in a fixed order and with known arguments, for the tests of API tracing. The
// roctx functions are weak symbols, which are null unless a roctx library is preloaded.
#include <hip/hip_runtime.h>
#include <sys/syscall.h>

#include <string>
#include <thread>
#include <vector>

#include "scenario.hpp"

#define HIP(call) CHECK_EQ(call, hipSuccess)

extern "C" [[gnu::weak]] int roctxRangePushA(const char *message);
extern "C" [[gnu::weak]] int roctxRangePop();

using namespace test;

__global__ void add_word(uint32_t *word, uint32_t value) { atomicAdd(word, value); }

namespace {

uint32_t *shared_word() {
  uint32_t *word = nullptr;
  HIP(hipHostMalloc(&word, sizeof *word, hipHostMallocDefault));
  *word = 0;
  return word;
}

uint64_t address(const void *pointer) { return reinterpret_cast<uint64_t>(pointer); }

void sequence() {
  int count = 0;
  HIP(hipGetDeviceCount(&count));
  CHECK_EQ(hipSetDevice(-7), hipErrorInvalidDevice);
  CHECK_EQ(hipGetLastError(), hipErrorInvalidDevice);
  CHECK_EQ(hipMalloc(nullptr, 4), hipErrorInvalidValue);
  void *data = nullptr;
  HIP(hipMalloc(&data, 4096));
  uint32_t *word = shared_word();
  hipStream_t stream = nullptr;
  HIP(hipStreamCreateWithFlags(&stream, hipStreamNonBlocking));
  add_word<<<dim3(1, 1, 1), dim3(2, 3, 4), 128, stream>>>(word, 5);
  HIP(hipStreamSynchronize(stream));
  HIP(hipMemcpy(data, word, 4, hipMemcpyHostToDevice));
  // HIP 5 implements `hipMemAllocPitch` by calling another exported HIP function. The trace must
  // show only the program's own call.
  void *pitched = nullptr;
  size_t pitch = 0;
  HIP(hipMemAllocPitch(&pitched, &pitch, 256, 2, 4));
  hipDevice_t device = 0;
  char bus[32];
  HIP(hipDeviceGetPCIBusId(bus, sizeof bus, device));
  const hipChannelFormatDesc format = hipCreateChannelDesc(8, 16, 0, 32, hipChannelFormatKindFloat);
  CHECK(format.x == 8 && format.y == 16 && format.w == 32 && format.f == hipChannelFormatKindFloat);
  HIP(hipFree(data));
  report("data", address(data));
  report("word", address(word));
  report("stream", address(stream));
  report("pitched", address(pitched));
  report("pitch", pitch);
  std::printf("bus=%s\n", bus);
}

// Eight threads launch kernels, each on a stream of its own and inside roctx ranges. A launch's
// grid holds the number of its thread as x and the number of its round as y.
void threads() {
  constexpr unsigned THREADS = 8;
  const unsigned rounds = number(0, 100);
  uint32_t *word = shared_word();
  add_word<<<THREADS + 1, 1>>>(word, 0);
  HIP(hipDeviceSynchronize());
  hipStream_t streams[THREADS];
  for (hipStream_t &stream : streams) {
    HIP(hipStreamCreateWithFlags(&stream, hipStreamNonBlocking));
  }
  std::vector<std::thread> workers;
  workers.reserve(THREADS);
  for (unsigned worker = 1; worker <= THREADS; ++worker) {
    workers.emplace_back([=] {
      const std::string name = "worker" + std::to_string(worker);
      report(name.c_str(), syscall(SYS_gettid));
      roctxRangePushA(name.c_str());
      for (unsigned round = 1; round <= rounds; ++round) {
        roctxRangePushA(std::to_string(round).c_str());
        add_word<<<dim3(worker, round), 1, 0, streams[worker - 1]>>>(word, 1);
        roctxRangePop();
      }
      roctxRangePop();
      HIP(hipStreamSynchronize(streams[worker - 1]));
    });
  }
  for (std::thread &worker : workers) {
    worker.join();
  }
}

// Launches a graph of four kernels three times, each time inside a different roctx range.
void graph() {
  uint32_t *sum = shared_word();
  hipStream_t stream = nullptr;
  hipGraph_t captured = nullptr;
  hipGraphExec_t ready = nullptr;
  HIP(hipStreamCreate(&stream));
  HIP(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
  for (uint32_t node = 1; node <= 4; ++node) {
    add_word<<<1, 1, 0, stream>>>(sum, node);
  }
  HIP(hipStreamEndCapture(stream, &captured));
  HIP(hipGraphInstantiate(&ready, captured, nullptr, nullptr, 0));
  for (const char *name : {"0", "1", "2"}) {
    roctxRangePushA(name);
    HIP(hipGraphLaunch(ready, stream));
    roctxRangePop();
  }
  HIP(hipStreamSynchronize(stream));
  CHECK_EQ(*sum, 3 * (1 + 2 + 3 + 4));
}

// Copies memory to the device and back. The copies are large, so that HIP passes them to the
// runtime's copy function and does not launch a copy kernel of its own.
void copies() {
  constexpr size_t BYTES = 4 << 20;
  char *host = nullptr;
  char *device = nullptr;
  hipStream_t stream = nullptr;
  HIP(hipHostMalloc(&host, 2 * BYTES, hipHostMallocDefault));
  HIP(hipMalloc(&device, BYTES));
  HIP(hipStreamCreate(&stream));
  std::memset(host, 7, BYTES);
  add_word<<<1, 1, 0, stream>>>(shared_word(), 1);
  if (roctxRangePushA != nullptr) roctxRangePushA("transfer");
  HIP(hipMemcpyAsync(device, host, BYTES, hipMemcpyHostToDevice, stream));
  HIP(hipMemcpyAsync(host + BYTES, device, BYTES / 2, hipMemcpyDeviceToHost, stream));
  if (roctxRangePop != nullptr) roctxRangePop();
  HIP(hipStreamSynchronize(stream));
  CHECK_EQ(host[BYTES + (BYTES / 2) - 1], 7);
}

}  // namespace

int main(int argc, char **argv) {
  return run_scenario(argc, argv, {SCENARIO(sequence), SCENARIO(threads), SCENARIO(graph), SCENARIO(copies)});
}
