// A stress test, in which short-lived threads submit to shared queues, create their own queues,
// load code and fork, all at random, while the main thread stalls and resumes the GPUs. The
// arguments are the random seed and the number of seconds to run for.
#include <sys/wait.h>

#include <atomic>
#include <mutex>
#include <random>
#include <thread>

#include "harness.hpp"

using namespace test;

namespace {

constexpr uint32_t MOST_STEPS = 200;
constexpr int WORKERS = 4;

std::atomic<uint64_t> dispatches{0};
// Queues are created under this lock, so that the trace and the software GPU's log number them in
// the same order.
std::mutex making_queues;

struct Random {
  std::mt19937_64 engine;
  uint64_t below(uint64_t limit) { return engine() % limit; }
};

// The packets and memory that one thread needs to run ordered kernels on a GPU. The harness never
// frees kernel arguments, so one of these is made at the start and passed from each thread to the
// next.
struct Fixture {
  const Gpu &gpu;
  Queue shared;
  uint32_t *order = gpu.allocate(MOST_STEPS + 1);
  std::vector<Packet> steps;

  Fixture(const Gpu &gpu, Queue shared) : gpu(gpu), shared(shared) {
    for (uint32_t i = 1; i <= MOST_STEPS; ++i) {
      steps.push_back(gpu.call("store_order", order, order + i));
    }
  }
};

// Submits a random number of kernels, some with no completion signal, some with their own and some
// with a shared one. It then checks that they ran in order and that the shared signal has the right
// value.
void run_in_order(Fixture &fixture, const Queue &queue, Random &random) {
  const uint32_t count = 1 + random.below(MOST_STEPS);
  std::fill_n(fixture.order, MOST_STEPS + 1, 0);
  const hsa_signal_t counted = make_signal(MOST_STEPS + 1);
  const hsa_signal_t reused = make_signal(0);
  hsa_signal_value_t left = MOST_STEPS + 1;
  for (uint32_t i = 0; i < count;) {
    const uint32_t size = std::min<uint32_t>(count - i, random.below(3) == 0 ? 1 + random.below(32) : 1);
    std::vector<Packet> batch(fixture.steps.begin() + i, fixture.steps.begin() + i + size);
    i += size;
    for (Packet &packet : batch) {
      packet = packet.grid(1 + random.below(100000));
      if (random.below(8) == 0 && &packet != &batch.back()) {
        packet = packet.signal(counted);
        --left;
      }
    }
    const uint64_t ending = random.below(12);
    if (ending == 0) {
      hsa_signal_silent_store_relaxed(reused, 1);
      batch.back() = batch.back().signal(reused);
    }
    if (ending == 1 && size == 1) {
      queue.run(batch[0]);
    } else {
      queue.submit(batch);
    }
    if (ending == 0) wait(reused);
  }
  queue.finish();
  for (uint32_t i = 0; i < count; ++i) {
    CHECK_EQ(load(fixture.order + 1 + i), i);
  }
  CHECK_EQ(value_of(counted), left);
  HSA(hsa_signal_destroy(counted));
  HSA(hsa_signal_destroy(reused));
  dispatches += count;
}

void use_a_queue_of_its_own(Fixture &fixture, Random &random) {
  making_queues.lock();
  const Queue queue = fixture.gpu.queue(64 << random.below(4));
  making_queues.unlock();
  // The new queue starts with a barrier, which waits until the shared queue has finished all that
  // was submitted to it so far.
  const hsa_signal_t caught_up = make_signal();
  queue.submit(barrier({caught_up}));
  fixture.shared.submit(barrier().signal(caught_up));
  run_in_order(fixture, queue, random);
  queue.destroy();
  HSA(hsa_signal_destroy(caught_up));
}

void load_code_and_run_it(Fixture &fixture, Random &random) {
  const char *names[] = {"alpha", "beta", "gamma"};
  const Executable code(fixture.gpu.agent, std::getenv("TEST_KERNELS"));
  fixture.shared.run(dispatch(code.kernel(names[random.below(3)])));
  code.destroy();
  ++dispatches;
}

void fork_and_wait() {
  const pid_t child = fork();
  CHECK(child >= 0);
  if (child == 0) _exit(7);
  int status = 0;
  CHECK_EQ(waitpid(child, &status, 0), child);
  CHECK(WIFEXITED(status) && WEXITSTATUS(status) == 7);
}

void act_at_random(Fixture &fixture, Random &random) {
  for (uint64_t turns = 1 + random.below(6); turns > 0; --turns) {
    const uint64_t choice = random.below(16);
    if (choice < 2) {
      use_a_queue_of_its_own(fixture, random);
    } else if (choice < 4) {
      load_code_and_run_it(fixture, random);
    } else if (choice < 5) {
      fork_and_wait();
    } else {
      run_in_order(fixture, fixture.shared, random);
    }
  }
}

void soak() {
  const Runtime runtime;
  const Gpu gpus[] = {Gpu(0), Gpu(1)};
  const Queue shared[] = {gpus[0].queue(64), gpus[1].queue(1024)};
  const uint64_t seed = number(0, 1);
  const uint64_t end = now_ns() + number(1, 1) * 1000000000;

  std::vector<std::thread> workers;
  workers.reserve(WORKERS);
  for (int worker = 0; worker < WORKERS; ++worker) {
    workers.emplace_back([&, worker] {
      Fixture fixture(gpus[worker % 2], shared[worker % 2]);
      Random random{std::mt19937_64(seed * WORKERS + worker)};
      do {
        std::thread([&] { act_at_random(fixture, random); }).join();
        // Sleep for a random time in half of the rounds. Now and then all threads are asleep
        // together, for long enough that a tool's threads stop polling and have to be woken again.
        sleep_ms(random.below(2) == 0 ? random.below(600) : 0);
      } while (now_ns() < end);
    });
  }

  Random random{std::mt19937_64(~seed)};
  while (now_ns() < end) {
    const int gpu = int(random.below(2));
    call_by_name("aqltap_softgpu_stall", gpu);
    sleep_ms(random.below(60));
    call_by_name("aqltap_softgpu_resume", gpu);
    sleep_ms(random.below(100));
  }
  for (std::thread &worker : workers) {
    worker.join();
  }
  report("dispatches", dispatches);
}

}  // namespace

int main(int argc, char **argv) { return run_scenario(argc, argv, {SCENARIO(soak)}); }
