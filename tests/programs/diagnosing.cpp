// Programs that hang, idle or keep the GPU busy on purpose, for the commands that diagnose a job.
// Most print "ready" once they are in that state, and carry on when a line arrives on stdin.
#include <poll.h>

#include "harness.hpp"

using namespace test;

namespace {

constexpr uint64_t MILLISECOND = 1000000;

bool told_to_go_on(int timeout_ms) {
  pollfd input{STDIN_FILENO, POLLIN, 0};
  return poll(&input, 1, timeout_ms) > 0;
}

void ready_and_wait() {
  report("ready", 1);
  while (!told_to_go_on(-1)) {
  }
}

void endless_kernel() {
  const Runtime runtime;
  const Gpu gpu;
  const Queue queue = gpu.queue();
  uint32_t *word = gpu.allocate();
  queue.run(gpu.call("alpha"));
  queue.submit({gpu.call("wait_word", word, 1), gpu.call("beta"), gpu.call("beta")});
  ready_and_wait();
  store(word, 1);
  queue.finish();
}

// Submits ten seconds' worth of kernels at once, and exits without waiting for them.
void backlog() {
  HSA(hsa_init());
  const Gpu gpu;
  gpu.queue().submit(std::vector<Packet>(1000, gpu.call("spin_ns", 10 * MILLISECOND)));
  ready_and_wait();
}

// Runs four kernels that use up the share which a limit on GPU time allows, and then one that does
// not end by itself. The limit holds that last kernel back for a while. The program says "ready"
// only when the limit has let the kernel go and it has started.
void endless_after_a_pause() {
  const Runtime runtime;
  const Gpu gpu;
  const Queue queue = gpu.queue();
  uint32_t *word = gpu.allocate();
  const Packet spin = gpu.call("spin_ns", 20 * MILLISECOND);
  for (int i = 0; i < 3; ++i) {
    queue.run(spin);
  }
  queue.submit({spin, gpu.call("meet_word", word, 2)});
  await([&] { return load(word) == 1; });
  ready_and_wait();
  store(word, 2);
  queue.finish();
}

void unset_signal() {
  const Runtime runtime;
  const Gpu gpu;
  const Queue queue = gpu.queue();
  const hsa_signal_t gate = queue.hold();
  queue.submit(gpu.call("alpha"));
  report("signal", gate.handle);
  ready_and_wait();
  hsa_signal_store_screlease(gate, 0);
  queue.finish();
}

void cycle() {
  const Runtime runtime;
  const Gpu gpu;
  const Queue left = gpu.queue();
  const Queue right = gpu.queue();
  const hsa_signal_t left_done = make_signal();
  const hsa_signal_t right_done = make_signal();
  left.submit({barrier({right_done}), gpu.call("alpha").signal(left_done)});
  right.submit({barrier({left_done}), gpu.call("beta").signal(right_done)});
  ready_and_wait();
  _exit(0);
}

// Imitates one rank of a distributed job. If the argument is 0, it waits in a kernel that stands
// for a collective operation. Otherwise it is the late rank, and never launches that kernel.
void rank() {
  const Runtime runtime;
  const Gpu gpu;
  const Queue queue = gpu.queue();
  uint32_t *word = gpu.allocate();
  for (int step = 0; step < 10; ++step) {
    queue.run(gpu.call("alpha"));
  }
  if (number(0, 0) == 0) queue.submit(gpu.call("wait_word", word, 1));
  ready_and_wait();
  store(word, 1);
  queue.finish();
}

// Keeps a queue supplied with kernels until a line arrives on stdin. The argument is each kernel's
// duration in nanoseconds. Each dispatch has its number, from 1, as its grid.
void busy() {
  const Runtime runtime;
  const Gpu gpu;
  const Queue queue = gpu.queue(128);
  const Packet spin = gpu.call("spin_ns", number(0, MILLISECOND));
  const hsa_signal_t done = make_signal(0);
  uint32_t count = 0;
  while (count == 0 || !told_to_go_on(0)) {
    // Wait for the middle kernel of the previous batch. The GPU then still has work when the next
    // batch is submitted, and the ring never fills.
    wait(done);
    hsa_signal_store_screlease(done, 1);
    for (int n = 0; n < 32; ++n) {
      queue.submit(spin.grid(++count).signal(n == 16 ? done : NO_SIGNAL));
    }
    if (count == 32) report("ready", 1);
  }
  queue.finish();
  report("dispatches", count);
}

// Leaves the GPU idle three times, each for a different reason. Before `beta`, the host has
// submitted nothing. Before `gamma`, a barrier is waiting. Before `uses_registers`, the kernel is
// queued but the software GPU has been stalled.
void gaps() {
  const Runtime runtime;
  const Gpu gpu;
  const Queue queue = gpu.queue();
  uint32_t *word = gpu.allocate();
  const hsa_signal_t gate = make_signal();
  const hsa_signal_t done = make_signal(3);
  const Packet beta = gpu.call("beta");
  const Packet last = gpu.call("uses_registers");
  queue.run(gpu.call("alpha"));
  sleep_ms(600);
  report("before_submitting", now_ns());
  queue.submit({beta, gpu.call("wait_word", word, 1).signal(done), barrier({gate}),
                gpu.call("gamma").signal(done)});
  report("after_submitting", now_ns());
  store(word, 1);
  wait(done, 2);
  sleep_ms(400);
  hsa_signal_store_screlease(gate, 0);
  wait(done, 1);
  CHECK_EQ(call_by_name("aqltap_softgpu_stall", -1), 0);
  report("before_submitting", now_ns());
  queue.submit(last.signal(done));
  report("after_submitting", now_ns());
  sleep_ms(500);
  CHECK_EQ(call_by_name("aqltap_softgpu_resume", -1), 0);
  wait(done);
}

}  // namespace

int main(int argc, char **argv) {
  return run_scenario(argc, argv,
                      {SCENARIO(endless_kernel), SCENARIO(endless_after_a_pause), SCENARIO(unset_signal),
                       SCENARIO(backlog), SCENARIO(cycle), SCENARIO(rank), SCENARIO(busy), SCENARIO(gaps)});
}
