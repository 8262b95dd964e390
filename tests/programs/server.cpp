// A job that stays up, as an inference server does, and does what the lines on its input say.
#include <csignal>
#include <iostream>

#include "harness.hpp"
using namespace test;

// The kernels of `server.cl`, whose names a text format has to escape.
static const char *const ODD_NAMES[] = {"say \"hi\"} 1", "back\\slash\\n\\", "one\ntwo\r\n# three"};
constexpr size_t HELD_BYTES = 8 << 20;

static void answer(const std::string &line) {
  std::printf("done: %s\n", line.c_str());
  std::fflush(stdout);
}

// Serves `steps` requests of 100 dispatches each, with a pause after each.
static void serve(const Queue &queue, const std::vector<Packet> &kernels, uint64_t steps) {
  std::vector<Packet> batch(100);
  for (size_t i = 0; i < batch.size(); ++i) {
    batch[i] = kernels[i * i / 7 % kernels.size()];
  }
  for (uint64_t step = 0; step < steps; ++step) {
    queue.submit(batch);
    queue.finish();
    sleep_ms(2);
  }
}

// Obeys lines until `restart`, `crash` or `quit`, and returns whether another worker is to follow.
static bool work() {
  const Runtime runtime;
  const Gpu gpu;
  const Queue queue = gpu.queue();
  void *held = nullptr;
  HSA(hsa_amd_memory_pool_allocate(gpu.device_pool(), HELD_BYTES, 0, &held));
  const Executable odd(gpu.agent, std::getenv("TEST_MORE_KERNELS"));
  std::vector<Packet> kernels{gpu.call("alpha"), gpu.call("beta"), gpu.call("spin_ns", 20000)};
  for (const char *name : ODD_NAMES) {
    kernels.push_back(dispatch(odd.kernel(name)));
  }
  uint32_t *word = gpu.allocate();

  // Each line is a command, a number, and anything that tells it from other lines.
  for (std::string line; std::getline(std::cin, line);) {
    const std::string command = line.substr(0, line.find(' '));
    if (command == "serve") {
      serve(queue, kernels, std::strtoull(&line[command.size()], nullptr, 10));
    } else if (command == "hang") {
      queue.submit(gpu.call("wait_word", word, load(word) + 1));
    } else if (command == "release") {
      store(word, load(word) + 1);
      queue.finish();
    } else if (command == "crash") {
      answer(line);
      std::raise(SIGKILL);
    } else if (command == "restart") {
      answer(line);
      return true;
    } else {
      CHECK(command == "quit");
      break;
    }
    answer(line);
  }
  return false;
}

// Runs one worker after another. The parent never starts the runtime.
static void workers() {
  constexpr int AGAIN = 3;
  // A worker must leave the later lines to its successors.
  CHECK_EQ(std::setvbuf(stdin, nullptr, _IONBF, 0), 0);
  for (int status = -1; status != 0;) {
    const pid_t worker = fork();
    CHECK(worker >= 0);
    if (worker == 0) std::exit(work() ? AGAIN : 0);
    CHECK_EQ(waitpid(worker, &status, 0), worker);
    CHECK(WIFSIGNALED(status) ? WTERMSIG(status) == SIGKILL
                              : WEXITSTATUS(status) == AGAIN || status == 0);
  }
}

int main(int argc, char **argv) { return run_scenario(argc, argv, {SCENARIO(workers)}); }
