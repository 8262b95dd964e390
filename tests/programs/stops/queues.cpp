// HSA programs for tools that schedule queues.
#include "harness.hpp"

using namespace test;

namespace {

Queue with_priority(const Gpu &gpu, hsa_amd_queue_priority_t priority) {
  const Queue queue = gpu.queue();
  HSA(hsa_amd_queue_set_priority(queue.raw, priority));
  return queue;
}

// Submits a kernel to a low-priority queue while a high-priority one has a kernel that takes 200 ms more.
void urgent() {
  const Runtime runtime;
  const Gpu gpu;
  const Queue low = with_priority(gpu, HSA_AMD_QUEUE_PRIORITY_LOW);
  const Queue high = with_priority(gpu, HSA_AMD_QUEUE_PRIORITY_HIGH);
  for (uint64_t round = 0; round < number(0, 1); ++round) {
    const hsa_signal_t gate = high.hold();
    high.submit(gpu.call("spin_ns", 200000000));
    low.submit(gpu.call("alpha"));
    hsa_signal_store_screlease(gate, 0);
    low.finish();
    high.finish();
  }
}

// The high-priority queue waits for a kernel that the low-priority one gets later.
void inversion() {
  const Runtime runtime;
  const Gpu gpu;
  const Queue low = with_priority(gpu, HSA_AMD_QUEUE_PRIORITY_LOW);
  const Queue high = with_priority(gpu, HSA_AMD_QUEUE_PRIORITY_HIGH);
  const hsa_signal_t produced = high.hold();
  high.submit(gpu.call("beta"));
  report("submitted", now_ns());
  low.submit(gpu.call("alpha").signal(produced));
  high.finish();
}

// Runs two kernels on a low-priority queue.
void pair() {
  const Runtime runtime;
  const Gpu gpu;
  const Queue queue = with_priority(gpu, HSA_AMD_QUEUE_PRIORITY_LOW);
  report("handle", uint64_t(queue.raw));
  queue.run(gpu.call("alpha"));
  queue.run(gpu.call("beta"));
}

// Submits a packet that the GPU refuses, and waits for its own error callback.
void refused() {
  const Runtime runtime;
  const Gpu gpu;
  uint32_t status = 0;
  const auto on_error = [](hsa_status_t error, hsa_queue_t *, void *word) {
    report("own_status", error);
    store(static_cast<uint32_t *>(word), error);
  };
  Queue queue{};
  HSA(hsa_queue_create(gpu.agent, 64, HSA_QUEUE_TYPE_MULTI, on_error, &status, UINT32_MAX, UINT32_MAX, &queue.raw));
  report("handle", uint64_t(queue.raw));
  queue.submit(gpu.call("alpha").workgroup(4096).grid(4096));
  await([&] { return load(&status) != 0; });
  _exit(0);
}

}  // namespace

int main(int argc, char **argv) {
  return run_scenario(argc, argv, {SCENARIO(urgent), SCENARIO(inversion), SCENARIO(pair), SCENARIO(refused)});
}
