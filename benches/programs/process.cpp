// Workloads that measure a process as it starts, idles, exits and is killed.
#include <csignal>

#include "harness.hpp"
#include "threads.hpp"

using namespace test;

namespace {

void start_up() {
  const uint64_t start = now_ns();
  const Runtime runtime;
  const uint64_t init = now_ns() - start;
  const Gpu gpu;
  const Queue queue = gpu.queue();
  queue.run(gpu.call("alpha"));
  report("first_kernel_ns", now_ns() - start);
  report("init_ns", init);
  report("dispatches", 1);
  queue.destroy();
}

// Measures the CPU time that aqltap's threads use while the program submits nothing. The program
// runs a burst of kernels, sleeps to let the threads settle, and measures over a second sleep. The
// first argument is the length of each sleep in milliseconds. If the second argument is 1, one
// kernel keeps running throughout.
void idle() {
  HSA(hsa_init());
  const Gpu gpu;
  const Queue queue = gpu.queue();
  queue.submit(std::vector<Packet>(1000, gpu.call("alpha")));
  queue.finish();
  if (number(1, 0) != 0) queue.submit(gpu.call("wait_word", gpu.allocate(), 1));
  sleep_ms(number(0, 0));
  const uint64_t cpu = cpu_ns_of("aqltap");
  const uint64_t start = now_ns();
  sleep_ms(number(0, 0));
  report("cpu_ns", cpu_ns_of("aqltap") - cpu);
  report("wall_ns", now_ns() - start);
}

// `report_exit` prints how long the exit has taken so far. It is registered with `atexit` before
// the runtime starts, so that it runs after every tool's exit handler and includes their time.
uint64_t exit_began = 0;
void report_exit() { report("exit_ns", now_ns() - exit_began); }

void long_run() {
  CHECK_EQ(std::atexit(report_exit), 0);
  HSA(hsa_init());
  const Gpu gpu;
  const Queue queue = gpu.queue(4096);
  const Packet alpha = gpu.call("alpha");
  const uint64_t count = number(0, 0);
  for (uint64_t i = 0; i < count; ++i) {
    queue.submit(alpha.grid(1 + i % 1000));
  }
  queue.finish();
  report("dispatches", count);
  exit_began = now_ns();
}

// Keeps the GPU busy with kernels of 20 µs, and then sends SIGKILL to its own process. The argument
// is the number of microseconds until the kill.
void killed() {
  HSA(hsa_init());
  const Gpu gpu;
  const Queue queue = gpu.queue(256);
  const Packet spin = gpu.call("spin_ns", 20000);
  queue.run(spin);
  const uint64_t end = now_ns() + 1000 * number(0, 0);
  while (now_ns() < end) {
    queue.submit(spin);
  }
  report("killed_ns", now_ns());
  std::raise(SIGKILL);
}

}  // namespace

int main(int argc, char **argv) {
  return run_scenario(argc, argv, {SCENARIO(start_up), SCENARIO(idle), SCENARIO(long_run), SCENARIO(killed)});
}
