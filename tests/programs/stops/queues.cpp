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

// Adds 1 to a word, and reports the word as the kernel is seen to end. The arguments that follow the
// kernel's own add 0.
void adds() {
  const Runtime runtime;
  const Gpu gpu;
  const Queue queue = gpu.queue();
  uint32_t *word = gpu.allocate();
  const hsa_signal_t done = make_signal();
  const Packet packet = gpu.call("add_word", word, 1).signal(done);
  gpu.call("add_word", word, 0);
  queue.submit(packet);
  await([&] { return value_of(done) <= 0; });
  report("word", load(word));
  queue.finish();
  report("word", load(word));
  CHECK_EQ(value_of(done), 0);
}

// Runs two kernels that wait for each other: with a signal each, and then with one for both.
void meet() {
  const Runtime runtime;
  const Gpu gpu;
  const Queue queue = gpu.queue();
  const hsa_signal_t shared = make_signal(2);
  for (const auto &[a, b] : {std::pair(make_signal(), make_signal()), std::pair(shared, shared)}) {
    const Packet packet = gpu.call("meet_word", gpu.allocate(), 2).unordered();
    queue.submit({packet.signal(a), packet.signal(b)});
    wait(a);
    wait(b);
  }
  queue.finish();
}

// Submits many kernels behind a barrier of its own, and starts and ends a second use of the runtime.
void held() {
  const Runtime runtime;
  const Gpu gpu;
  const Queue queue = gpu.queue(4096);
  uint32_t *word = gpu.allocate();
  const hsa_signal_t gate = queue.hold();
  queue.submit(std::vector<Packet>(number(0, 1), gpu.call("add_word", word, 1)));
  { const Runtime nested; }
  hsa_signal_store_screlease(gate, 0);
  queue.finish();
  report("word", load(word));
}

}  // namespace

int main(int argc, char **argv) {
  return run_scenario(argc, argv, {SCENARIO(urgent), SCENARIO(inversion), SCENARIO(pair), SCENARIO(refused),
                                   SCENARIO(adds), SCENARIO(meet), SCENARIO(held)});
}
