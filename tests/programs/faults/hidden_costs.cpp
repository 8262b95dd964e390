// Programs that count what a tracer may cost them unseen: CPU time while they are idle, and page
// faults and system calls while they submit.
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include <atomic>
#include <thread>

#include "harness.hpp"

using namespace test;

namespace {

// Makes more signals than the driver has events, then a queue, and reports the CPU time that the
// process takes during a second's sleep.
void idle_without_events() {
  const Runtime runtime;
  const Gpu gpu;
  for (int i = 0; i < 5000; ++i) {
    make_signal();
  }
  const Queue queue = gpu.queue();
  queue.run(gpu.call("alpha"));
  sleep_ms(200);
  const uint64_t before = now_ns(CLOCK_PROCESS_CPUTIME_ID);
  sleep_ms(1000);
  report("cpu_ns", now_ns(CLOCK_PROCESS_CPUTIME_ID) - before);
  queue.run(gpu.call("beta"));
  queue.destroy();
}

std::atomic<uint64_t> system_calls{0};

// From now on, counts the calling thread's system calls in `system_calls`. A seccomp filter hands
// each call to another thread, which counts it and lets it continue.
void count_system_calls() {
  static std::atomic<int> listener{-1};
  std::thread([] {
    await([] { return listener >= 0; });
    for (;;) {
      seccomp_notif call{};
      if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &call) != 0) continue;
      ++system_calls;
      seccomp_notif_resp answer{call.id, 0, 0, SECCOMP_USER_NOTIF_FLAG_CONTINUE};
      ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &answer);
    }
  }).detach();
  sock_filter notify = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF);
  const sock_fprog filter{1, &notify};
  CHECK_EQ(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0);
  listener = syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER, &filter);
  CHECK(listener >= 0);
}

uint64_t page_faults() {
  rusage usage{};
  CHECK_EQ(getrusage(RUSAGE_THREAD, &usage), 0);
  return usage.ru_minflt + usage.ru_majflt;
}

struct Counts {
  uint64_t faults = 0;
  uint64_t calls = 0;

  template <class Action>
  void add_those_of(Action action) {
    const uint64_t faults_before = page_faults();
    const uint64_t calls_before = system_calls;
    action();
    calls += system_calls - calls_before;
    faults += page_faults() - faults_before;
  }
};

void check_that_counting_works() {
  Counts counts;
  counts.add_those_of([] {
    void *page = mmap(nullptr, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    store(static_cast<uint32_t *>(page), 1);
  });
  CHECK(counts.faults >= 1);
  CHECK_EQ(counts.calls, 1);
}

// Submits a million dispatches after a warm-up, in bursts of 1,000, and reports the page faults and
// system calls of the submitting thread. The waits between bursts are not counted. Every tenth
// dispatch has a signal. The GPU is held during a burst, so that each has as many packets in flight.
void million_dispatches() {
  constexpr int BURST = 1000, WARM_UP_BURSTS = 20, BURSTS = 1000;
  const Runtime runtime;
  const Gpu gpu;
  const Queue queue = gpu.queue(4096);
  const Packet alpha = gpu.call("alpha");
  std::vector<hsa_signal_t> signals(BURST / 10);
  for (hsa_signal_t &signal : signals) {
    signal = make_signal();
  }
  const hsa_signal_t gate = make_signal();
  const auto run_bursts = [&](int bursts) {
    Counts counts;
    for (int burst = 0; burst < bursts; ++burst) {
      hsa_signal_store_screlease(gate, 1);
      counts.add_those_of([&] {
        queue.submit(barrier({gate}));
        for (int i = 0; i < BURST; ++i) {
          queue.submit(i % 10 == 9 ? alpha.signal(signals[i / 10]) : alpha);
        }
      });
      hsa_signal_store_screlease(gate, 0);
      wait(signals.back());
      for (const hsa_signal_t signal : signals) {
        hsa_signal_silent_store_relaxed(signal, 1);
      }
    }
    return counts;
  };
  std::thread([&] {
    // A tracer's threads can keep up during the warm-up. Afterwards they may well fall behind.
    for (int i = 0; i < WARM_UP_BURSTS; ++i) {
      run_bursts(1);
      sleep_ms(10);
    }
    count_system_calls();
    check_that_counting_works();
    const Counts counts = run_bursts(BURSTS);
    report("page_faults", counts.faults);
    report("system_calls", counts.calls);
  }).join();
  queue.destroy();
}

}  // namespace

int main(int argc, char **argv) {
  return run_scenario(argc, argv, {SCENARIO(idle_without_events), SCENARIO(million_dispatches)});
}
