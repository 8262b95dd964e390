// Loops with one fault of performance each, for the tests of the summary's findings and steps. A
// scenario's first argument is 1 to have the fault, or 0 for its healthy twin. Every time varies by
// up to 20%.
#include <fcntl.h>
#include <hip/hip_runtime.h>
#include <sys/mman.h>

#include <random>
#include <string>

#include "scenario.hpp"

#define HIP(call) CHECK_EQ(call, hipSuccess)

extern "C" [[gnu::weak]] int roctxRangePushA(const char *message);
extern "C" [[gnu::weak]] int roctxRangePop();

using namespace test;

static __device__ void spin(uint64_t ns) {
  const uint64_t start = __builtin_amdgcn_s_memrealtime();
  while ((__builtin_amdgcn_s_memrealtime() - start) * 10 < ns) {
  }
}

extern "C" {
__global__ void embed_spin_ns(uint64_t ns) { spin(ns); }
__global__ void attend_spin_ns(uint64_t ns) { spin(ns); }
__global__ void mix_spin_ns(uint64_t ns) { spin(ns); }
__global__ void sample_spin_ns(uint64_t ns) { spin(ns); }

__global__ void wait_word(uint32_t *word, uint32_t value) {
  while (__atomic_load_n(word, __ATOMIC_SEQ_CST) < value) {
  }
}

__global__ void all_reduce_meet_word(uint32_t *word, uint32_t value) {
  __atomic_fetch_add(word, 1, __ATOMIC_SEQ_CST);
  while (__atomic_load_n(word, __ATOMIC_SEQ_CST) < value) {
  }
}
}

namespace {

constexpr uint64_t US = 1000;
constexpr uint64_t MS = 1000 * US;
constexpr int STEPS = 20;
// More workgroups than any GPU has compute units.
constexpr unsigned FULL = 1024;

// Marks its scope, if a roctx library is preloaded.
struct Range {
  explicit Range(const std::string &text) {
    if (roctxRangePushA != nullptr) roctxRangePushA(text.c_str());
  }
  ~Range() {
    if (roctxRangePop != nullptr) roctxRangePop();
  }
  Range(const Range &) = delete;
  Range &operator=(const Range &) = delete;
};

// One stream, and the ways in which the scenarios use it.
struct Program {
  const bool is_faulty = number(0, 0) != 0;
  hipStream_t stream = nullptr;
  uint32_t *gate = nullptr;
  std::minstd_rand random{static_cast<unsigned>(1 + number(1, 0))};

  Program() {
    HIP(hipStreamCreateWithFlags(&stream, hipStreamNonBlocking));
    HIP(hipHostMalloc(&gate, sizeof *gate, hipHostMallocDefault));
    *gate = 0;
  }

  uint64_t vary(uint64_t ns) { return ns * (800 + random() % 401) / 1000; }
  void work(uint64_t ns) { usleep(vary(ns) / US); }
  void synchronize() const { HIP(hipStreamSynchronize(stream)); }

  void launch(void (*kernel)(uint64_t), uint64_t ns, unsigned workgroups = FULL) {
    kernel<<<workgroups, 64, 0, stream>>>(vary(ns));
  }

  // Launches one token of a model, of which each kernel takes about `ns`.
  void decode(int layers, uint64_t ns) {
    launch(embed_spin_ns, ns);
    for (int layer = 0; layer < layers; ++layer) {
      launch(attend_spin_ns, ns);
      launch(mix_spin_ns, ns);
    }
    launch(sample_spin_ns, ns);
  }

  hipGraphExec_t capture(int layers, uint64_t ns) {
    hipGraph_t captured = nullptr;
    hipGraphExec_t ready = nullptr;
    HIP(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
    decode(layers, ns);
    HIP(hipStreamEndCapture(stream, &captured));
    HIP(hipGraphInstantiate(&ready, captured, nullptr, nullptr, 0));
    return ready;
  }

  // Holds the stream until `finish`. A loop that never waits for the GPU is then ahead of it
  // throughout, however busy the machine is.
  void hold() const { wait_word<<<FULL, 64, 0, stream>>>(gate, 1); }

  void finish() const {
    __atomic_store_n(gate, 1, __ATOMIC_SEQ_CST);
    HIP(hipDeviceSynchronize());
  }

  // Runs `step` in marked steps. The healthy twin holds the stream meanwhile.
  template <class Step>
  void loop(Step step) {
    if (!is_faulty) hold();
    for (int n = 0; n < STEPS; ++n) {
      const Range range("step " + std::to_string(n));
      step(n);
    }
    finish();
  }
};

void slow_launches() {
  Program program;
  program.loop([&](int) {
    for (int n = 0; n < 20; ++n) {
      if (program.is_faulty) program.work(200 * US);
      program.launch(mix_spin_ns, 20 * US);
    }
  });
}

void host_elsewhere() {
  Program program;
  program.loop([&](int) {
    if (program.is_faulty) program.synchronize();
    {
      const Range range("load data");
      program.work(10 * MS);
    }
    program.decode(2, 2 * MS);
  });
}

void synchronizing() {
  Program program;
  program.loop([&](int) {
    for (int n = 0; n < 2; ++n) {
      program.launch(mix_spin_ns, 15 * MS);
      if (program.is_faulty) program.synchronize();
      program.work(3 * MS);
    }
  });
}

void blocking_copies() {
  constexpr size_t BYTES = 64 << 20;
  Program program;
  void *host = nullptr;
  void *device = nullptr;
  hipStream_t beside = nullptr;
  HIP(hipHostMalloc(&host, BYTES, hipHostMallocDefault));
  HIP(hipMalloc(&device, BYTES));
  HIP(hipStreamCreateWithFlags(&beside, hipStreamNonBlocking));
  HIP(hipMemcpy(device, host, BYTES, hipMemcpyHostToDevice));
  program.loop([&](int) {
    if (program.is_faulty) {
      HIP(hipMemcpyWithStream(device, host, BYTES, hipMemcpyHostToDevice, program.stream));
    } else {
      HIP(hipMemcpyAsync(device, host, BYTES, hipMemcpyHostToDevice, beside));
    }
    program.decode(1, MS);
  });
}

// Calls `prepare` in each step until some milliseconds have passed, or once before the loop.
template <class Prepare>
void preparing(Prepare prepare) {
  Program program;
  prepare();
  program.loop([&](int) {
    const uint64_t until = now_ns() + program.vary(15 * MS);
    while (program.is_faulty && now_ns() < until) prepare();
    program.decode(1, MS);
  });
}

void allocating() {
  preparing([] {
    void *memory = nullptr;
    HIP(hipMalloc(&memory, 256 << 20));
    HIP(hipFree(memory));
  });
}

void loading_code() {
  preparing([] {
    hipModule_t module = nullptr;
    HIP(hipModuleLoad(&module, std::getenv("PLANTED_CODE")));
    HIP(hipModuleUnload(module));
  });
}

void outlier_step() {
  Program program;
  if (program.is_faulty) program.hold();
  program.loop([&](int n) { program.decode(program.is_faulty && n == 13 ? 42 : 2, MS); });
}

void outlier_kernel() {
  Program program;
  program.hold();
  for (int n = 0; n < 100; ++n) {
    const uint64_t ns = program.is_faulty && n == 60 ? 81 * MS : program.vary(MS);
    mix_spin_ns<<<FULL, 64, 0, program.stream>>>(ns);
  }
  program.finish();
}

void small_grids() {
  Program program;
  if (program.is_faulty) program.hold();
  program.loop([&](int) {
    program.launch(attend_spin_ns, 4 * MS, program.is_faulty ? 1 : FULL);
    program.launch(mix_spin_ns, 2 * MS);
  });
}

// One rank of a job. The second argument is its rank, and the third how many there are. They meet
// through a word in the file that PLANTED_MEETING names. With the fault, rank 2 loads data slowly.
void rank() {
  Program program;
  const int file = open(std::getenv("PLANTED_MEETING"), O_RDWR);
  void *page = mmap(nullptr, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  CHECK(page != MAP_FAILED);
  void *word = nullptr;
  HIP(hipHostRegister(page, 4096, hipHostRegisterMapped));
  HIP(hipHostGetDevicePointer(&word, page, 0));
  program.loop([&](int n) {
    if (program.is_faulty) program.synchronize();
    {
      const Range range("load data");
      const uint64_t start = now_ns();
      program.work(program.is_faulty && number(1, 0) == 2 ? 100 * MS : 2 * MS);
      report("loading_ns", now_ns() - start);
    }
    program.decode(1, program.is_faulty ? MS : 15 * MS);
    all_reduce_meet_word<<<1, 1, 0, program.stream>>>(static_cast<uint32_t *>(word), (n + 1) * number(2, 1));
  });
}

// Decodes 40 tokens with a varying number of layers, of which the first three are slow. With the
// argument 1, the others are launched as graphs.
void decoding() {
  Program program;
  const bool uses_graphs = number(0, 0) != 0;
  hipGraphExec_t graphs[3] = {};
  for (int n = 0; n < 40; ++n) {
    const Range range("token " + std::to_string(n));
    const int kind = n % 3;
    if (n < 3 || !uses_graphs) {
      program.decode(4 + kind, n < 3 ? MS : 100 * US);
    } else {
      if (graphs[kind] == nullptr) graphs[kind] = program.capture(4 + kind, 100 * US);
      HIP(hipGraphLaunch(graphs[kind], program.stream));
    }
    program.synchronize();
  }
}

}  // namespace

int main(int argc, char **argv) {
  return run_scenario(argc, argv,
                      {SCENARIO(slow_launches), SCENARIO(host_elsewhere), SCENARIO(synchronizing),
                       SCENARIO(blocking_copies), SCENARIO(allocating), SCENARIO(loading_code),
                       SCENARIO(outlier_step), SCENARIO(outlier_kernel), SCENARIO(small_grids),
                       SCENARIO(rank), SCENARIO(decoding)});
}
