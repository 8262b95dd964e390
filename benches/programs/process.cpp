// Workloads for the start, the quiet and the end of a process.
#include <dirent.h>

#include <csignal>
#include <fstream>

#include "harness.hpp"

using namespace test;

namespace {

// The CPU time of aqltap's threads.
uint64_t tool_cpu_ns() {
  uint64_t total = 0;
  DIR *tasks = opendir("/proc/self/task");
  CHECK(tasks != nullptr);
  while (const dirent *task = readdir(tasks)) {
    std::string name;
    std::ifstream(std::string("/proc/self/task/") + task->d_name + "/comm") >> name;
    if (name.rfind("aqltap", 0) != 0) continue;
    // How Linux names the CPU clock of a thread.
    total += now_ns(clockid_t(~unsigned(std::stoi(task->d_name)) << 3 | 6));
  }
  closedir(tasks);
  return total;
}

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

// Runs a burst, settles for one period of milliseconds, and is measured over another. With a
// second argument of 1, a kernel runs all the while.
void idle() {
  HSA(hsa_init());
  const Gpu gpu;
  const Queue queue = gpu.queue();
  queue.submit(std::vector<Packet>(1000, gpu.call("alpha")));
  queue.finish();
  if (number(1, 0) != 0) queue.submit(gpu.call("wait_word", gpu.allocate(), 1));
  sleep_ms(number(0, 0));
  const uint64_t cpu = tool_cpu_ns();
  const uint64_t start = now_ns();
  sleep_ms(number(0, 0));
  report("cpu_ns", tool_cpu_ns() - cpu);
  report("wall_ns", now_ns() - start);
}

// Registered before the runtime starts, so that it runs after every tool's exit handler.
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

// Keeps kernels of 20 µs flowing, and kills itself after a given number of microseconds.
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
