// Scenarios for everything that a program may do with a completion signal. Each kernel of a
// scenario lasts for a different time, so that a test notices if a record has another kernel's
// times.
#include "harness.hpp"

using namespace test;

namespace {

constexpr uint32_t ROUNDS = 60;

struct Fixture {
  Runtime runtime;
  Gpu gpu;
  Queue queue = gpu.profiled_queue();
  uint64_t made = 0;

  ~Fixture() { queue.destroy(); }

  Packet kernel(hsa_signal_t signal = NO_SIGNAL) {
    return gpu.call("spin_ns", 3000 * ++made).signal(signal);
  }
};

// Waits for a signal by polling it at first. The program then sees the signal fire, and can reuse
// it, before a tracer's sleeping thread has woken up.
void spin_until_fired(hsa_signal_t signal) {
  for (int i = 0; i < 20000 && value_of(signal) > 0; ++i) {
  }
  wait(signal);
}

// Resets each completion signal to 1 as soon as it fires, and never uses it again. Afterwards only
// the timestamps in the signal show that its kernel ended.
void reset() {
  Fixture fixture;
  for (uint32_t i = 0; i < ROUNDS; ++i) {
    const hsa_signal_t signal = make_signal();
    fixture.queue.submit(fixture.kernel(signal).unordered());
    spin_until_fired(signal);
    hsa_signal_silent_store_relaxed(signal, 1);
  }
}

// Reuses one completion signal as soon as it fires, for a kernel on the other of two queues or for
// a barrier.
void resubmitted() {
  Fixture fixture;
  const Queue other = fixture.gpu.queue();
  const hsa_signal_t signal = make_signal();
  for (uint32_t i = 0; i < ROUNDS; ++i) {
    (i % 2 == 0 ? fixture.queue : other).submit(fixture.kernel(signal));
    spin_until_fired(signal);
    hsa_signal_silent_store_relaxed(signal, 1);
    if (i % 3 == 0) {
      other.submit(barrier().signal(signal));
      spin_until_fired(signal);
      hsa_signal_store_screlease(signal, 1);
    }
  }
  other.destroy();
}

// Reuses a kernel's completion signal for a memory copy as soon as it fires. The runtime does the
// copy with a kernel of its own, which overwrites the timestamps in the signal.
void given_to_a_copy() {
  Fixture fixture;
  HSA(hsa_amd_profiling_async_copy_enable(true));
  constexpr size_t BYTES = 1 << 16;
  char *bytes = fixture.gpu.allocate<char>(2 * BYTES);
  const hsa_signal_t signal = make_signal();
  const hsa_agent_t agent = fixture.gpu.agent;
  for (uint32_t i = 0; i < ROUNDS; ++i) {
    fixture.queue.submit(fixture.kernel(signal));
    bytes[0] = char(i);
    spin_until_fired(signal);
    hsa_signal_silent_store_relaxed(signal, 1);
    HSA(hsa_amd_memory_async_copy(bytes + BYTES, agent, bytes, agent, BYTES, 0, nullptr, signal));
    spin_until_fired(signal);
    CHECK_EQ(bytes[BYTES], char(i));
    hsa_signal_silent_store_relaxed(signal, 1);
  }
}

// Destroys each completion signal as soon as it fires. The runtime then creates the next signal at
// the same address.
void destroyed() {
  Fixture fixture;
  for (uint32_t i = 0; i < ROUNDS; ++i) {
    const hsa_signal_t signal = make_signal();
    fixture.queue.submit(fixture.kernel(signal));
    spin_until_fired(signal);
    HSA(hsa_signal_destroy(signal));
  }
}

// Adds one to a shared completion signal before each submission, so that the signal counts the
// packets in flight. For the first packet of each round the value is 1, just as it would be for a
// signal that is not shared.
void counted_up() {
  Fixture fixture;
  const hsa_signal_t signal = make_signal(0);
  for (uint32_t i = 0; i < ROUNDS; ++i) {
    hsa_signal_add_screlease(signal, 1);
    fixture.queue.submit(fixture.kernel(signal));
    if (i % 3 == 2) spin_until_fired(signal);
  }
}

// Submits a packet whose completion signal has fallen from 2 to 1, while an earlier packet with the
// same signal is still waiting on another queue. The value alone makes the signal look as if it
// were not shared.
void counted_down() {
  Fixture fixture;
  const Queue other = fixture.gpu.queue();
  for (uint32_t i = 0; i < ROUNDS / 3; ++i) {
    const hsa_signal_t signal = make_signal(2);
    const hsa_signal_t first_gate = other.hold();
    other.submit(fixture.kernel(signal));
    fixture.queue.submit(fixture.kernel(signal));
    wait(signal, 1);
    const hsa_signal_t second_gate = fixture.queue.hold();
    fixture.queue.submit(fixture.kernel(signal));
    hsa_signal_store_screlease(first_gate, 0);
    wait(signal, 0);
    sleep_ms(2);
    hsa_signal_store_screlease(second_gate, 0);
    wait(signal, -1);
  }
  other.destroy();
}

// Gives three packets in flight the same completion signal, whose value is 1. When a tracer sees
// the first packet, it has no way to know that the signal will be shared.
void shared() {
  Fixture fixture;
  const hsa_signal_t signal = make_signal();
  const hsa_signal_t gate = fixture.queue.hold();
  for (int i = 0; i < 3; ++i) {
    fixture.queue.submit(fixture.kernel(signal));
  }
  hsa_signal_store_screlease(gate, 0);
  wait(signal, -2);
}

// Reads kernels' timestamps from their completion signals, as a program that profiles itself does,
// and prints them. The first kernel has a signal of its own. The next ten share one, and the
// program lets them end one at a time so that it can read each one's times.
void own_times() {
  Fixture fixture;
  const auto print_times = [&](hsa_signal_t signal) {
    const hsa_amd_profiling_dispatch_time_t times = fixture.gpu.times(signal);
    std::fprintf(stderr, "times=%llu %llu\n", (unsigned long long)times.start, (unsigned long long)times.end);
  };
  const hsa_signal_t own = make_signal();
  fixture.queue.submit(fixture.gpu.call("spin_ns", 5000000).signal(own));
  wait(own);
  print_times(own);

  const hsa_signal_t counted = make_signal(10);
  std::vector<hsa_signal_t> gates;
  for (int i = 0; i < 10; ++i) {
    gates.push_back(fixture.queue.hold());
    fixture.queue.submit(fixture.kernel(counted));
  }
  for (int i = 0; i < 10; ++i) {
    hsa_signal_store_screlease(gates[i], 0);
    wait(counted, 9 - i);
    print_times(counted);
  }
}

// Runs eight kernels back to back, to which the test has the software GPU give faulty timestamps.
// If the argument is 0, they have no completion signals. If it is 1, each has its own, which is
// reset as soon as it fires. If it is 2, they share one.
void eight_in_a_row() {
  Fixture fixture;
  const uint64_t mode = number(0, 0);
  const hsa_signal_t counted = make_signal(8);
  const hsa_signal_t gate = fixture.queue.hold();
  std::vector<hsa_signal_t> own;
  for (int i = 0; i < 8; ++i) {
    if (mode == 1) own.push_back(make_signal());
    fixture.queue.submit(fixture.kernel(mode == 1 ? own.back() : mode == 2 ? counted : NO_SIGNAL));
  }
  hsa_signal_store_screlease(gate, 0);
  for (hsa_signal_t signal : own) {
    spin_until_fired(signal);
    hsa_signal_silent_store_relaxed(signal, 1);
  }
  fixture.queue.finish();
}

// Uses a completion signal that the program builds itself in device memory, as IREE does, and not
// through the runtime. The host cannot read that memory, so a tracer that touched the signal would
// crash.
void hand_made() {
  Fixture fixture;
  void *device = nullptr;
  HSA(hsa_amd_memory_pool_allocate(fixture.gpu.device_pool(), 64, 0, &device));
  // A signal's first word is its kind, where 1 means a user signal, and its second word is its
  // value.
  uint64_t *words = fixture.gpu.allocate<uint64_t>(8);
  words[0] = words[1] = 1;
  HSA(hsa_memory_copy(device, words, 64));
  fixture.queue.submit(fixture.kernel({reinterpret_cast<uint64_t>(device)}));
  fixture.queue.finish();
  HSA(hsa_memory_copy(words, device, 64));
  CHECK_EQ(words[1], 0);
  HSA(hsa_amd_memory_pool_free(device));
}

}  // namespace

int main(int argc, char **argv) {
  return run_scenario(argc, argv,
                      {SCENARIO(reset), SCENARIO(resubmitted), SCENARIO(given_to_a_copy),
                       SCENARIO(destroyed), SCENARIO(counted_up), SCENARIO(counted_down),
                       SCENARIO(shared), SCENARIO(own_times), SCENARIO(eight_in_a_row), SCENARIO(hand_made)});
}
