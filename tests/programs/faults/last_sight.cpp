// Scenarios for a process that ends the moment that it has seen its kernels finish, and for one that
// leaves signals behind.
#include <csignal>

#include "harness.hpp"

using namespace test;

namespace {

constexpr hsa_signal_condition_t BELOW = HSA_SIGNAL_CONDITION_LT;
constexpr hsa_wait_state_t ACTIVE = HSA_WAIT_STATE_ACTIVE;

// Ends the process in the way that the second argument names, none of which runs an exit handler.
[[noreturn]] void end_at_once() {
  const std::string way = arguments[1];
  if (way == "exec") execlp("true", "true", nullptr);
  if (way == "kill") CHECK_EQ(raise(SIGKILL), 0);
  _exit(0);
}

// Returns once `done` has fallen below 1, having found that out in the given way.
void see(const std::string &way, hsa_signal_t done, hsa_agent_t agent) {
  hsa_signal_condition_t condition = BELOW;
  hsa_signal_value_t one = 1, value = 1;
  if (way == "wait") {
    wait(done);
  } else if (way == "load") {
    while (hsa_signal_load_relaxed(done) > 0) {
    }
  } else if (way == "wait_any") {
    CHECK_EQ(hsa_amd_signal_wait_any(1, &done, &condition, &one, UINT64_MAX, ACTIVE, &value), 0);
  } else if (way == "group") {
    hsa_signal_group_t group;
    HSA(hsa_signal_group_create(1, &done, 1, &agent, &group));
    HSA(hsa_signal_group_wait_any_scacquire(group, &condition, &one, ACTIVE, &done, &value));
  } else {
    CHECK(way == "handler");
    static uint32_t called;
    called = 0;
    const auto note = [](hsa_signal_value_t, void *) {
      __atomic_store_n(&called, 1, __ATOMIC_RELEASE);
      return false;
    };
    HSA(hsa_amd_signal_async_handler(done, BELOW, 1, note, nullptr));
    while (load(&called) == 0) {
    }
  }
}

// Runs two rounds of 100 short kernels and a long one, which gives a tracer's own thread time to
// slow down. None of them has a signal: the program sees only a barrier on another queue, which
// depends on a barrier behind them.
[[noreturn]] void sees_and_ends() {
  HSA(hsa_init());
  const Gpu gpu;
  const Queue work = gpu.queue(), other = gpu.queue();
  const hsa_signal_t ran = make_signal(), done = make_signal();
  for (const uint64_t long_ns : {1'000'000, 100'000'000}) {
    hsa_signal_store_screlease(ran, 1);
    hsa_signal_store_screlease(done, 1);
    work.submit(std::vector<Packet>(100, gpu.call("alpha")));
    work.submit({gpu.call("spin_ns", long_ns), barrier().signal(ran)});
    other.submit(barrier({ran}).signal(done));
    // In the first round the signal takes the same values as in the second.
    CHECK(value_of(done) <= 1);
    see(arguments[0], done, gpu.agent);
  }
  end_at_once();
}

// Waits again and again with kernels in flight, until a timer's signal handler exits. An exit handler
// then destroys the queue. Only this thread takes the signal.
[[noreturn]] void exits_from_a_wait() {
  sigset_t alarm;
  sigemptyset(&alarm);
  sigaddset(&alarm, SIGALRM);
  CHECK_EQ(pthread_sigmask(SIG_BLOCK, &alarm, nullptr), 0);
  HSA(hsa_init());
  const Gpu gpu;
  static const Queue queue = gpu.queue(4096);
  CHECK_EQ(std::atexit([] { queue.destroy(); }), 0);
  CHECK(signal(SIGALRM, [](int) { std::exit(7); }) != SIG_ERR);  // NOLINT(bugprone-signal-handler)
  const hsa_signal_t fired = make_signal(0);
  queue.hold();
  queue.submit(std::vector<Packet>(1000, gpu.call("alpha").unordered()));
  ualarm(2000, 0);
  CHECK_EQ(pthread_sigmask(SIG_UNBLOCK, &alarm, nullptr), 0);
  // Each wait returns at once, so nearly all of the time goes to the search for finished kernels.
  for (;;) {
    hsa_signal_wait_scacquire(fired, BELOW, 1, UINT64_MAX, ACTIVE);
  }
}

// Leaves 170 signals behind, after thousands of kernels. The first argument says whether it leaves a
// queue too. The runtime counts the signals as it shuts down, which HIP has it do at exit.
void leaves_signals() {
  HSA(hsa_init());
  const Gpu gpu;
  const Queue destroyed = gpu.queue(), left = gpu.queue(4096);
  destroyed.run(gpu.call("alpha"));
  destroyed.destroy();
  const hsa_signal_t gate = left.hold();
  left.submit(std::vector<Packet>(3000, gpu.call("alpha")));
  hsa_signal_store_screlease(gate, 0);
  left.finish();
  for (int i = 0; i < 170; ++i) {
    make_signal();
  }
  // A second user of the runtime comes and goes, which shuts nothing down.
  HSA(hsa_init());
  HSA(hsa_shut_down());
  left.run(gpu.call("beta"));
  if (number(0, 0) == 0) left.destroy();
  HSA(hsa_shut_down());
}

}  // namespace

int main(int argc, char **argv) {
  return run_scenario(argc, argv, {SCENARIO(sees_and_ends), SCENARIO(exits_from_a_wait), SCENARIO(leaves_signals)});
}
