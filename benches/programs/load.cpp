// The HSA workloads of the benchmarks. Their settings are variables that start with LOAD_.
#include <sched.h>
#include <valgrind/callgrind.h>

#include <algorithm>
#include <fstream>

#include "cost.hpp"
#include "harness.hpp"
#include "threads.hpp"

using namespace test;

namespace {

constexpr uint64_t BURST = 1000;
constexpr uint64_t WARM_UP_BURSTS = 5;
constexpr uint64_t WARM_UP_TRIPS = 100;
constexpr uint32_t SLOTS = 4096;

uint64_t setting(const char *name, uint64_t fallback) {
  const char *text = std::getenv(name);
  return text == nullptr ? fallback : std::strtoull(text, nullptr, 10);
}

// Returns the CPU time that the process has used, without that of the software GPU's threads.
uint64_t host_cpu_ns() {
  const uint64_t gpu_ns = cpu_ns_of("softgpu");
  return now_ns(CLOCK_PROCESS_CPUTIME_ID) - gpu_ns;
}

// Pins the calling thread to one core and the software GPU's threads to the others, because a real
// GPU would not compete with the program for a core. When both share a core, submitting a kernel
// and waiting for it takes a hundred times as long. Other threads that already exist are left free
// to run on any core.
void pin_apart_from_the_gpu() {
  cpu_set_t others;
  CHECK_EQ(sched_getaffinity(0, sizeof others, &others), 0);
  if (CPU_COUNT(&others) < 2) return;
  const int core = sched_getcpu();
  cpu_set_t ours;
  CPU_ZERO(&ours);
  CPU_SET(core, &ours);
  CPU_CLR(core, &others);
  CHECK_EQ(sched_setaffinity(0, sizeof ours, &ours), 0);
  for (pid_t thread : threads_named("softgpu")) {
    CHECK_EQ(sched_setaffinity(thread, sizeof others, &others), 0);
  }
}

uint32_t varied_grid(uint64_t dispatch) { return 256 + (dispatch * 2654435761 & 0xffffff); }

uint64_t peak_resident_kib() {
  std::ifstream status("/proc/self/status");
  std::string word;
  while (status >> word && word != "VmHWM:") {
  }
  uint64_t kib = 0;
  CHECK(status >> kib);
  return kib;
}

// Returns the dispatch packets that a burst repeats in turn. By default there is one. If
// LOAD_THOUSANDS is set, that many copies of a code object with 1,000 kernels are loaded, and the
// packets name LOAD_KERNELS different kernels from those copies.
std::vector<Packet> packets_to_cycle(const Gpu &gpu) {
  std::vector<Executable> copies;
  for (uint64_t i = setting("LOAD_THOUSANDS", 0); i > 0; --i) {
    copies.emplace_back(gpu.agent, std::getenv("LOAD_THOUSAND_PATH"));
  }
  if (copies.empty()) return {gpu.call("alpha").grid(1024).workgroup(256)};
  std::vector<Packet> packets;
  for (uint64_t i = 0; i < setting("LOAD_KERNELS", 1); ++i) {
    const std::string name = "k" + std::to_string(1000 + i).substr(1);
    packets.push_back(dispatch(copies[i % copies.size()].kernel(name)).grid(1024).workgroup(256));
  }
  return packets;
}

// Submits bursts of 1,000 dispatches, and measures the CPU time of each burst. The dispatches go in
// turn to LOAD_QUEUES queues. A barrier holds each queue during the burst, so that the GPU does no
// work while the submission is timed. LOAD_SIGNALS chooses the completion signals: 0 for none, 1
// for one for each dispatch, and 2 for one signal that all dispatches count down.
// If LOAD_VARIED is 1, each dispatch of a burst has a grid of its own.
void bursts() {
  const Runtime runtime;
  const Gpu gpu;
  const uint64_t count = setting("LOAD_COUNT", 100);
  const uint64_t signal_mode = setting("LOAD_SIGNALS", 0);
  const std::vector<Packet> cycle = packets_to_cycle(gpu);
  std::vector<Queue> queues(setting("LOAD_QUEUES", 1));
  std::generate(queues.begin(), queues.end(), [&] { return gpu.queue(SLOTS); });
  const hsa_signal_t gate = make_signal();
  const hsa_signal_t drained = make_signal();
  const hsa_signal_t counted = make_signal(int64_t(1) << 40);

  struct Step {
    Packet packet;
    Queue queue;
  };
  std::vector<Step> steps;
  for (uint64_t i = 0; i < BURST; ++i) {
    const hsa_signal_t signal = signal_mode == 1 ? make_signal() : signal_mode == 2 ? counted : NO_SIGNAL;
    Packet packet = cycle[i % cycle.size()].signal(signal);
    if (setting("LOAD_VARIED", 0) != 0) packet.dispatch.grid_size_x = varied_grid(i);
    steps.push_back({packet, queues[i % queues.size()]});
  }

  const auto burst = [&] {
    hsa_signal_store_screlease(gate, 1);
    hsa_signal_store_screlease(drained, queues.size());
    for (const Queue &queue : queues) {
      queue.submit(barrier({gate}));
    }
    const uint64_t start = now_ns(CLOCK_THREAD_CPUTIME_ID);
    CALLGRIND_TOGGLE_COLLECT;
    for (const Step &step : steps) {
      // Resetting the signal is part of the measured time, because a tool may do some of its work
      // for a dispatch when the program resets that dispatch's signal.
      if (signal_mode == 1) hsa_signal_silent_store_relaxed(step.packet.dispatch.completion_signal, 1);
      step.queue.submit(step.packet);
    }
    CALLGRIND_TOGGLE_COLLECT;
    const uint64_t spent = now_ns(CLOCK_THREAD_CPUTIME_ID) - start;
    for (const Queue &queue : queues) {
      queue.submit(barrier().signal(drained));
    }
    hsa_signal_store_screlease(gate, 0);
    wait(drained);
    return spent;
  };

  for (uint64_t i = 0; i < WARM_UP_BURSTS; ++i) {
    burst();
  }
  pin_apart_from_the_gpu();
  // Let a tool's background threads finish the work left from the warm-up, so that it is not
  // counted. The sleep after the measured bursts lets them finish the work that must be counted.
  sleep_ms(150);
  CALLGRIND_START_INSTRUMENTATION;
  const uint64_t cpu_before = host_cpu_ns();
  std::vector<uint64_t> spent(count);
  std::generate(spent.begin(), spent.end(), burst);
  sleep_ms(150);
  report("process_ps", (host_cpu_ns() - cpu_before) * 1000 / (count * BURST));
  report_cost("thread", spent, BURST);
  report("measured", count * BURST);
  report("dispatches", (WARM_UP_BURSTS + count) * BURST);
  for (const Queue &queue : queues) {
    queue.destroy();
  }
}

// Measures the time from submitting one dispatch until its completion signal fires, many times
// over.
void round_trips() {
  const Runtime runtime;
  const Gpu gpu;
  const Queue queue = gpu.queue(SLOTS);
  const hsa_signal_t done = make_signal();
  const Packet packet = gpu.call("alpha").signal(done);
  queue.run(packet);
  pin_apart_from_the_gpu();
  const auto trip = [&] {
    const uint64_t start = now_ns();
    hsa_signal_silent_store_relaxed(done, 1);
    queue.submit(packet);
    while (hsa_signal_wait_scacquire(done, HSA_SIGNAL_CONDITION_EQ, 0, UINT64_MAX,
                                     HSA_WAIT_STATE_ACTIVE) != 0) {
    }
    return now_ns() - start;
  };
  for (uint64_t i = 0; i < WARM_UP_TRIPS; ++i) {
    trip();
  }
  std::vector<uint64_t> spent(setting("LOAD_COUNT", 20000));
  std::generate(spent.begin(), spent.end(), trip);
  report_cost("trip", spent, 1);
  report("dispatches", 1 + WARM_UP_TRIPS + spent.size());
  queue.destroy();
}

// Submits dispatches as fast as the queue accepts them. If LOAD_VARIED is 1, every dispatch has a
// different grid size, which makes the trace as hard to compress as possible.
void flat_out() {
  const Runtime runtime;
  const Gpu gpu;
  const Queue queue = gpu.queue(SLOTS);
  const uint64_t count = setting("LOAD_COUNT", 1000000);
  const bool varied = setting("LOAD_VARIED", 0) != 0;
  const Packet cycle[] = {gpu.call("alpha").grid(1024).workgroup(256),
                          gpu.call("beta").grid(512, 512).workgroup(16, 16),
                          gpu.call("gamma").grid(65536).workgroup(64)};
  const uint64_t start = now_ns();
  for (uint64_t i = 0; i < count; ++i) {
    Packet packet = cycle[i % 3];
    if (varied) packet.dispatch.grid_size_x = varied_grid(i);
    queue.submit(packet);
  }
  queue.finish();
  report("wall_ns", now_ns() - start);
  queue.destroy();
  report("resident_kib", peak_resident_kib());
  report("dispatches", count);
}

// Stores to ordinary signals while a queue exists, for callgrind to count the instructions. aqltap
// has to check every signal store in case the signal is a queue's doorbell.
void stores() {
  const Runtime runtime;
  const Gpu gpu;
  const Queue queue = gpu.queue(SLOTS);
  queue.run(gpu.call("alpha"));
  // The stores go to many signals, because the cost of looking a signal up in a tool's hash table
  // depends on where its handle happens to fall.
  std::vector<hsa_signal_t> signals(100);
  std::generate(signals.begin(), signals.end(), [] { return make_signal(); });
  const uint64_t count = setting("LOAD_COUNT", 10);
  CALLGRIND_START_INSTRUMENTATION;
  for (uint64_t i = 0; i <= count; ++i) {
    // Counting starts with the second pass, because the first includes the dynamic linker's work to
    // resolve the function.
    if (i == 1) CALLGRIND_TOGGLE_COLLECT;
    for (hsa_signal_t signal : signals) {
      hsa_signal_store_screlease(signal, 1);
    }
  }
  CALLGRIND_TOGGLE_COLLECT;
  report("measured", count * signals.size());
  report("dispatches", 1);
  queue.destroy();
}

}  // namespace

int main(int argc, char **argv) {
  return run_scenario(argc, argv,
                      {SCENARIO(bursts), SCENARIO(round_trips), SCENARIO(flat_out), SCENARIO(stores)});
}
