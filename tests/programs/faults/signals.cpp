// All that a program may do with a completion signal. No two kernels of a scenario last as long as
// each other, so a record that has another packet's times shows.
#include "harness.hpp"

using namespace test;

namespace {

constexpr uint32_t ROUNDS = 60;

struct Bench {
  Runtime runtime;
  Gpu gpu;
  Queue queue = gpu.profiled_queue();
  uint64_t made = 0;

  ~Bench() { queue.destroy(); }

  Packet kernel(hsa_signal_t signal = NO_SIGNAL) {
    return gpu.call("spin_ns", 3000 * ++made).signal(signal);
  }
};

// Sees the signal fire sooner than a thread that sleeps could.
void spin_until_fired(hsa_signal_t signal) {
  for (int i = 0; i < 20000 && value_of(signal) > 0; ++i) {
  }
  wait(signal);
}

// Each signal is reset and then left alone, so nothing but its stamps shows that it ever fired.
void reset() {
  Bench bench;
  for (uint32_t i = 0; i < ROUNDS; ++i) {
    const hsa_signal_t signal = make_signal();
    bench.queue.submit(bench.kernel(signal).unordered());
    spin_until_fired(signal);
    hsa_signal_silent_store_relaxed(signal, 1);
  }
}

// The signal goes straight to a kernel on another queue, or to a barrier.
void resubmitted() {
  Bench bench;
  const Queue other = bench.gpu.queue();
  const hsa_signal_t signal = make_signal();
  for (uint32_t i = 0; i < ROUNDS; ++i) {
    (i % 2 == 0 ? bench.queue : other).submit(bench.kernel(signal));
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

// A profiled copy that the runtime does with a kernel stamps the signal too.
void given_to_a_copy() {
  Bench bench;
  HSA(hsa_amd_profiling_async_copy_enable(true));
  constexpr size_t BYTES = 1 << 16;
  char *bytes = bench.gpu.allocate<char>(2 * BYTES);
  const hsa_signal_t signal = make_signal();
  const hsa_agent_t agent = bench.gpu.agent;
  for (uint32_t i = 0; i < ROUNDS; ++i) {
    bench.queue.submit(bench.kernel(signal));
    bytes[0] = char(i);
    spin_until_fired(signal);
    hsa_signal_silent_store_relaxed(signal, 1);
    HSA(hsa_amd_memory_async_copy(bytes + BYTES, agent, bytes, agent, BYTES, 0, nullptr, signal));
    spin_until_fired(signal);
    CHECK_EQ(bytes[BYTES], char(i));
    hsa_signal_silent_store_relaxed(signal, 1);
  }
}

// The runtime gives the next signal the same address.
void destroyed() {
  Bench bench;
  for (uint32_t i = 0; i < ROUNDS; ++i) {
    const hsa_signal_t signal = make_signal();
    bench.queue.submit(bench.kernel(signal));
    spin_until_fired(signal);
    HSA(hsa_signal_destroy(signal));
  }
}

// The signal counts the packets in flight, so it is 1 as the first of each round goes in.
void counted_up() {
  Bench bench;
  const hsa_signal_t signal = make_signal(0);
  for (uint32_t i = 0; i < ROUNDS; ++i) {
    hsa_signal_add_screlease(signal, 1);
    bench.queue.submit(bench.kernel(signal));
    if (i % 3 == 2) spin_until_fired(signal);
  }
}

// A counted signal is down to 1 by the time that it gets one more packet, and an earlier one on
// another queue has yet to complete it.
void counted_down() {
  Bench bench;
  const Queue other = bench.gpu.queue();
  for (uint32_t i = 0; i < ROUNDS / 3; ++i) {
    const hsa_signal_t signal = make_signal(2);
    const hsa_signal_t first_gate = other.hold();
    other.submit(bench.kernel(signal));
    bench.queue.submit(bench.kernel(signal));
    wait(signal, 1);
    const hsa_signal_t second_gate = bench.queue.hold();
    bench.queue.submit(bench.kernel(signal));
    hsa_signal_store_screlease(first_gate, 0);
    wait(signal, 0);
    sleep_ms(2);
    hsa_signal_store_screlease(second_gate, 0);
    wait(signal, -1);
  }
  other.destroy();
}

// Three packets at once have one signal of value 1, and nothing warned of that.
void shared() {
  Bench bench;
  const hsa_signal_t signal = make_signal();
  const hsa_signal_t gate = bench.queue.hold();
  for (int i = 0; i < 3; ++i) {
    bench.queue.submit(bench.kernel(signal));
  }
  hsa_signal_store_screlease(gate, 0);
  wait(signal, -2);
}

// The program times kernels of 5 ms and more itself: through a signal of its own, then through one
// that ten packets share, each of which it lets finish alone.
void own_times() {
  Bench bench;
  const auto print_times = [&](hsa_signal_t signal) {
    const hsa_amd_profiling_dispatch_time_t times = bench.gpu.times(signal);
    std::fprintf(stderr, "times=%llu %llu\n", (unsigned long long)times.start, (unsigned long long)times.end);
  };
  const hsa_signal_t own = make_signal();
  bench.queue.submit(bench.gpu.call("spin_ns", 5000000).signal(own));
  wait(own);
  print_times(own);

  const hsa_signal_t counted = make_signal(10);
  std::vector<hsa_signal_t> gates;
  for (int i = 0; i < 10; ++i) {
    gates.push_back(bench.queue.hold());
    bench.queue.submit(bench.kernel(counted));
  }
  for (int i = 0; i < 10; ++i) {
    hsa_signal_store_screlease(gates[i], 0);
    wait(counted, 9 - i);
    print_times(counted);
  }
}

// Eight kernels in a row, for the software GPU to give odd stamps. With the argument 1 they have a
// signal each, which is reset as it fires; with 2 they share a counted one.
void eight_in_a_row() {
  Bench bench;
  const uint64_t mode = number(0, 0);
  const hsa_signal_t counted = make_signal(8);
  const hsa_signal_t gate = bench.queue.hold();
  std::vector<hsa_signal_t> own;
  for (int i = 0; i < 8; ++i) {
    if (mode == 1) own.push_back(make_signal());
    bench.queue.submit(bench.kernel(mode == 1 ? own.back() : mode == 2 ? counted : NO_SIGNAL));
  }
  hsa_signal_store_screlease(gate, 0);
  for (hsa_signal_t signal : own) {
    spin_until_fired(signal);
    hsa_signal_silent_store_relaxed(signal, 1);
  }
  bench.queue.finish();
}

// A signal that the program builds itself, in device memory, as IREE does. Only the GPU touches it.
void hand_made() {
  Bench bench;
  const auto find = [](hsa_amd_memory_pool_t pool, void *found) {
    *static_cast<hsa_amd_memory_pool_t *>(found) = pool;
    return HSA_STATUS_INFO_BREAK;
  };
  hsa_amd_memory_pool_t pool{};
  CHECK_EQ(hsa_amd_agent_iterate_memory_pools(bench.gpu.agent, find, &pool), HSA_STATUS_INFO_BREAK);
  void *device = nullptr;
  HSA(hsa_amd_memory_pool_allocate(pool, 64, 0, &device));
  // Its kind is "user", and its value 1.
  uint64_t *words = bench.gpu.allocate<uint64_t>(8);
  words[0] = words[1] = 1;
  HSA(hsa_memory_copy(device, words, 64));
  bench.queue.submit(bench.kernel({reinterpret_cast<uint64_t>(device)}));
  bench.queue.finish();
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
