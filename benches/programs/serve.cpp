// A server that makes 50,000 dispatches a second for LOAD_SECONDS, in steps of 10 ms. Each step is a
// range, allocates and frees a buffer, and waits for its kernels. If LOAD_SPIKE_STEPS is set, a step
// has a kernel of 60 ms that often.
#include <dlfcn.h>

#include "harness.hpp"
#include "threads.hpp"

using namespace test;

namespace {

constexpr uint64_t STEP_NS = 10'000'000;
constexpr uint64_t SECOND_NS = 1'000'000'000;
constexpr uint64_t STEP_DISPATCHES = 500;
constexpr uint64_t WARM_UP_STEPS = 50;

uint64_t setting(const char *name) {
  const char *text = std::getenv(name);
  return text == nullptr ? 0 : std::strtoull(text, nullptr, 10);
}

uint64_t host_cpu_ns() {
  const uint64_t gpu_ns = cpu_ns_of("softgpu");
  return now_ns(CLOCK_PROCESS_CPUTIME_ID) - gpu_ns;
}

void sleep_until(uint64_t ns) {
  const timespec until{time_t(ns / SECOND_NS), long(ns % SECOND_NS)};
  clock_nanosleep(CLOCK_BOOTTIME, TIMER_ABSTIME, &until, nullptr);
}

void serve() {
  const Runtime runtime;
  const Gpu gpu;
  const Queue queue = gpu.queue(4096);
  const hsa_amd_memory_pool_t pool = gpu.device_pool();
  const auto push = reinterpret_cast<int (*)(const char *)>(dlsym(RTLD_DEFAULT, "roctxRangePushA"));
  const auto pop = reinterpret_cast<int (*)()>(dlsym(RTLD_DEFAULT, "roctxRangePop"));
  CHECK(push != nullptr && pop != nullptr);
  const Packet cycle[] = {gpu.call("alpha"), gpu.call("beta"), gpu.call("gamma"), gpu.call("alpha")};
  const Packet spike = gpu.call("spin_ns", 60'000'000);
  const uint64_t steps = WARM_UP_STEPS + setting("LOAD_SECONDS") * SECOND_NS / STEP_NS;
  const uint64_t spike_steps = setting("LOAD_SPIKE_STEPS"), began = now_ns();
  uint64_t cpu_before = 0, spikes = 0;
  for (uint64_t step = 1; step <= steps; ++step) {
    void *buffer = nullptr;
    push(("step " + std::to_string(step)).c_str());
    HSA(hsa_amd_memory_pool_allocate(pool, 1 << 16, 0, &buffer));
    for (uint32_t n = 0; n < STEP_DISPATCHES; ++n) {
      queue.submit(cycle[n % 4].grid(64 + n));
    }
    if (spike_steps != 0 && step % spike_steps == 0) {
      queue.submit(spike);
      ++spikes;
    }
    // Sleeping first spares the wait from spinning, which would be most of the program's CPU time.
    sleep_until(began + step * STEP_NS);
    queue.finish();
    HSA(hsa_amd_memory_pool_free(buffer));
    pop();
    if (step == WARM_UP_STEPS) {
      cpu_before = host_cpu_ns();
      report("pid", getpid());
    }
  }
  report("process_ps", (host_cpu_ns() - cpu_before) * 1000 / ((steps - WARM_UP_STEPS) * STEP_DISPATCHES));
  report("wall_ns", now_ns() - began);
  report("spikes", spikes);
  report("dispatches", steps * STEP_DISPATCHES + spikes);
}

}  // namespace

int main(int argc, char **argv) { return run_scenario(argc, argv, {SCENARIO(serve)}); }
