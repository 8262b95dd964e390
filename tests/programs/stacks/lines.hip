// Launches kernels from planted lines. Each launch asks for as many bytes of LDS as the number of
// its line, so every dispatch says which line it must be put down to.
#include <dlfcn.h>
#include <hip/hip_runtime.h>

#include <thread>
#include <vector>

#include "scenario.hpp"

#define HIP(call) CHECK_EQ(call, hipSuccess)

using namespace test;

__global__ void alpha(int /*unused*/) {}
__global__ void beta(int /*unused*/) {}

template <int N>
__global__ void numbered() {}

namespace {

// A roctx range, if anything in the process defines roctx's functions.
class Range {
 public:
  explicit Range(const char *text) {
    if (void *push = dlsym(RTLD_DEFAULT, "roctxRangePushA")) reinterpret_cast<int (*)(const char *)>(push)(text);
  }
  ~Range() {
    if (void *pop = dlsym(RTLD_DEFAULT, "roctxRangePop")) reinterpret_cast<int (*)()>(pop)();
  }
  Range(const Range &) = delete;
  Range &operator=(const Range &) = delete;
};

inline __attribute__((always_inline)) void inlined() { alpha<<<1, 1, __LINE__>>>(0); }

// The compiler may turn this function's call of the stub into a jump.
__attribute__((noinline)) void launches_last() { alpha<<<1, 1, __LINE__>>>(0); }

__attribute__((noinline)) int launches_for_an_argument() {
  beta<<<1, 1, __LINE__>>>(0);
  return 1;
}

void lines() {
  const uint64_t rounds = number(0, 7);
  for (uint64_t round = 0; round < rounds; ++round) {
    alpha<<<1, 1, __LINE__>>>(0);
    inlined();
    inlined();
    launches_last();
    alpha<<<1, 1, __LINE__>>>(launches_for_an_argument());
    hipLaunchKernelGGL(numbered<3>, dim3(2), dim3(1), __LINE__, nullptr);
  }
  std::thread([] { beta<<<1, 1, __LINE__>>>(0); }).join();
  HIP(hipDeviceSynchronize());
}

void copies_and_allocations() {
  constexpr size_t BYTES = 8 << 20;
  void *host = nullptr;
  void *device = nullptr;
  HIP(hipHostMalloc(&host, BYTES, hipHostMallocDefault));
  report("allocation", __LINE__ + 1);
  HIP(hipMalloc(&device, 3 * BYTES));
  report("copy", __LINE__ + 1);
  HIP(hipMemcpy(device, host, BYTES, hipMemcpyHostToDevice));
  report("fill", __LINE__ + 1);
  HIP(hipMemset(device, 0, BYTES));
  report("wait", __LINE__ + 1);
  HIP(hipDeviceSynchronize());
}

hipStream_t new_stream() {
  hipStream_t stream = nullptr;
  HIP(hipStreamCreate(&stream));
  return stream;
}

// Launches a graph twice from one line and once from another, and destroys it.
void replay(hipGraph_t graph, hipStream_t stream) {
  hipGraphExec_t ready = nullptr;
  HIP(hipGraphInstantiate(&ready, graph, nullptr, nullptr, 0));
  const Range range("replay");
  for (int round = 0; round < 2; ++round) {
    report("replay", __LINE__ + 1);
    HIP(hipGraphLaunch(ready, stream));
    HIP(hipStreamSynchronize(stream));
  }
  report("replay", __LINE__ + 1);
  HIP(hipGraphLaunch(ready, stream));
  HIP(hipStreamSynchronize(stream));
  HIP(hipGraphExecDestroy(ready));
}

hipGraph_t captured_chain(hipStream_t stream) {
  void *device = nullptr;
  HIP(hipMalloc(&device, 4096));
  hipGraph_t graph = nullptr;
  HIP(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
  for (int layer = 0; layer < 2; ++layer) {
    {
      const Range range("attention");
      alpha<<<1, 1, __LINE__, stream>>>(0);
      alpha<<<1, 1, __LINE__, stream>>>(0);
    }
    report("fill", __LINE__ + 1);
    HIP(hipMemsetAsync(device, 0, 4096, stream));
    const Range range("mlp");
    beta<<<1, 1, __LINE__, stream>>>(0);
  }
  alpha<<<1, 1, __LINE__, stream>>>(0);
  HIP(hipStreamEndCapture(stream, &graph));
  return graph;
}

void chain() {
  hipStream_t stream = new_stream();
  replay(captured_chain(stream), stream);
}

// Two branches, captured from two streams, that have kernels in common.
void branches() {
  hipStream_t left = new_stream();
  hipStream_t right = new_stream();
  hipEvent_t forked = nullptr;
  hipEvent_t joined = nullptr;
  HIP(hipEventCreate(&forked));
  HIP(hipEventCreate(&joined));
  hipGraph_t graph = nullptr;
  HIP(hipStreamBeginCapture(left, hipStreamCaptureModeGlobal));
  alpha<<<1, 1, __LINE__, left>>>(0);
  HIP(hipEventRecord(forked, left));
  HIP(hipStreamWaitEvent(right, forked, 0));
  numbered<1><<<1, 1, __LINE__, right>>>();
  alpha<<<2, 1, __LINE__, right>>>(0);
  beta<<<1, 1, __LINE__, right>>>(0);
  numbered<2><<<1, 1, __LINE__, left>>>();
  alpha<<<3, 1, __LINE__, left>>>(0);
  beta<<<1, 1, __LINE__, left>>>(0);
  HIP(hipEventRecord(joined, right));
  HIP(hipStreamWaitEvent(left, joined, 0));
  beta<<<1, 1, __LINE__, left>>>(0);
  HIP(hipStreamEndCapture(left, &graph));
  replay(graph, left);
}

hipKernelNodeParams parameters(unsigned line) {
  static int value = 0;
  static void *arguments[] = {&value};
  hipKernelNodeParams made{};
  made.func = reinterpret_cast<void *>(beta);
  made.gridDim = made.blockDim = dim3(1);
  made.sharedMemBytes = line;
  made.kernelParams = arguments;
  return made;
}

// A graph that is built node by node, around a captured one.
void built() {
  hipStream_t stream = new_stream();
  hipGraph_t graph = nullptr;
  hipGraphNode_t nodes[3] = {};
  HIP(hipGraphCreate(&graph, 0));
  const hipKernelNodeParams first = parameters(__LINE__ + 1);
  HIP(hipGraphAddKernelNode(&nodes[0], graph, nullptr, 0, &first));
  HIP(hipGraphAddChildGraphNode(&nodes[1], graph, &nodes[0], 1, captured_chain(stream)));
  const hipKernelNodeParams last = parameters(__LINE__ + 1);
  HIP(hipGraphAddKernelNode(&nodes[2], graph, &nodes[1], 1, &last));
  replay(graph, stream);
}

void cloned() {
  hipStream_t stream = new_stream();
  hipGraph_t clone = nullptr;
  HIP(hipGraphClone(&clone, captured_chain(stream)));
  replay(clone, stream);
}

// A function of HIP 6, which the headers that this is compiled with lack.
template <typename... Parameters>
auto newer(const char *name) {
  void *function = dlsym(RTLD_DEFAULT, name);
  CHECK(function != nullptr);
  return reinterpret_cast<hipError_t (*)(Parameters...)>(function);
}

// HIP 6's `hipGraphNodeParams`, for a kernel, whose kind is 0 there.
struct NodeParameters {
  int kind[4] = {};
  hipKernelNodeParams kernel{};
  char rest[256] = {};
};

void newer_calls() {
  using Node = hipGraphNode_t;
  const auto add_node = newer<Node *, hipGraph_t, Node *, size_t, NodeParameters *>("hipGraphAddNode");
  const auto capture = newer<hipStream_t, hipGraph_t, Node *, void *, size_t, int>("hipStreamBeginCaptureToGraph");
  const auto instantiate = newer<hipGraphExec_t *, hipGraph_t, void *>("hipGraphInstantiateWithParams");
  const auto enable = newer<hipGraphExec_t, Node, unsigned>("hipGraphNodeSetEnabled");

  hipStream_t stream = new_stream();
  hipGraph_t graph = nullptr;
  Node nodes[2] = {};
  HIP(hipGraphCreate(&graph, 0));
  NodeParameters added;
  added.kernel = parameters(__LINE__ + 1);
  HIP(add_node(&nodes[0], graph, nullptr, 0, &added));
  added.kernel = parameters(__LINE__ + 1);
  HIP(add_node(&nodes[1], graph, &nodes[0], 1, &added));
  HIP(capture(stream, graph, &nodes[1], nullptr, 1, hipStreamCaptureModeGlobal));
  beta<<<1, 1, __LINE__, stream>>>(0);
  HIP(hipStreamEndCapture(stream, &graph));

  hipGraphExec_t ready = nullptr;
  uint64_t how[4] = {};
  HIP(instantiate(&ready, graph, how));
  for (const unsigned is_on : {1, 0, 1}) {
    HIP(enable(ready, nodes[1], is_on));
    HIP(hipGraphLaunch(ready, stream));
    HIP(hipStreamSynchronize(stream));
  }
}

}  // namespace

int main(int argc, char **argv) {
  const int status = run_scenario(argc, argv,
                                  {SCENARIO(lines), SCENARIO(copies_and_allocations), SCENARIO(chain),
                                   SCENARIO(branches), SCENARIO(built), SCENARIO(cloned), SCENARIO(newer_calls)});
  HIP(hipGetLastError());
  return status;
}
