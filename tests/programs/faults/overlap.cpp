// Kernels whose completion signal a tracer cannot borrow. The first argument picks that signal: 0
// for one of the runtime's that counts the kernels, 1 for one that the program builds by hand.
#include "queue_memory.hpp"

using namespace test;

namespace {

struct Fixture {
  Runtime runtime;
  Gpu gpu;
  Queue queue = gpu.queue();
  uint32_t *word = gpu.allocate();

  ~Fixture() { queue.destroy(); }

  hsa_signal_t signal(int64_t value) const {
    return number(0, 0) == 0 ? make_signal(value) : build_signal(gpu.allocate<amd_signal_t>(), value);
  }
};

void await_zero(hsa_signal_t signal) {
  await([&] { return value_field(signal) <= 0; });
  CHECK_EQ(value_field(signal), 0);
}

// Two short kernels must end while a kernel ahead of them still runs. None has the barrier bit.
void short_behind_long() {
  const Fixture fixture;
  const hsa_signal_t long_done = make_signal();
  const hsa_signal_t short_done = fixture.signal(2);
  fixture.queue.submit(fixture.gpu.call("wait_word", fixture.word, 1).unordered().signal(long_done));
  for (int i = 0; i < 2; ++i) {
    fixture.queue.submit(fixture.gpu.call("alpha").unordered().signal(short_done));
  }
  await_zero(short_done);
  CHECK_EQ(value_of(long_done), 1);
  store(fixture.word, 1);
  wait(long_done);
}

// Seven kernels share a signal, and none ends until all have started.
void seven_at_once() {
  const Fixture fixture;
  const hsa_signal_t done = fixture.signal(7);
  for (int i = 0; i < 7; ++i) {
    fixture.queue.submit(fixture.gpu.call("meet_word", fixture.word, 7).unordered().signal(done));
  }
  await_zero(done);
}

// Runs six kernels of different lengths on one signal. The second argument is their barrier bit.
void six_lengths() {
  const Fixture fixture;
  const hsa_signal_t done = fixture.signal(6);
  // The signal still has its first value when the last kernel is submitted.
  const hsa_signal_t gate = fixture.queue.hold();
  for (int i = 1; i <= 6; ++i) {
    const Packet packet = fixture.gpu.call("spin_ns", 20000 * i).signal(done);
    fixture.queue.submit(number(1, 1) == 1 ? packet : packet.unordered());
  }
  hsa_signal_store_screlease(gate, 0);
  await_zero(done);
}

}  // namespace

int main(int argc, char **argv) {
  return run_scenario(argc, argv, {SCENARIO(short_behind_long), SCENARIO(seven_at_once), SCENARIO(six_lengths)});
}
