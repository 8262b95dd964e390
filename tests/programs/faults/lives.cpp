// The ways in which a process ends, and those in which it starts others.
#include <sys/resource.h>
#include <sys/wait.h>

#include <atomic>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <thread>

#include "harness.hpp"

using namespace test;

namespace {

void wait_for_a_line() {
  char line[32];
  CHECK(std::fgets(line, sizeof line, stdin) != nullptr);
}

// Finishes `count` kernels called alpha, and returns with one that never ends on the GPU.
struct Busy {
  Gpu gpu;
  Queue queue = gpu.queue(16384);

  explicit Busy(uint64_t count) {
    const Packet alpha = gpu.call("alpha");
    for (uint64_t i = 1; i < count; ++i) {
      queue.submit(alpha);
    }
    queue.run(alpha);
    uint32_t *started = gpu.allocate();
    queue.submit(gpu.call("meet_word", started, 2));
    await([&] { return load(started) == 1; });
  }
};

[[noreturn]] void exit_while_running() {
  HSA(hsa_init());
  const Busy busy(100);
  std::exit(7);
}

[[noreturn]] void exit_after_shut_down() {
  HSA(hsa_init());
  const Busy busy(100);
  HSA(hsa_shut_down());
  std::exit(7);
}

void exit_from_a_thread() {
  HSA(hsa_init());
  const Busy busy(100);
  std::thread([] { std::exit(7); }).detach();
  busy.queue.finish();
}

// The handler is registered before the runtime starts, so it runs after any tool's.
[[noreturn]] void exit_with_a_late_handler() {
  static const Busy *busy = nullptr;
  CHECK_EQ(std::atexit([] {
             const Queue late = busy->gpu.queue();
             late.run(busy->gpu.call("beta"));
             if (number(0, 0) == 0) return;
             late.destroy();
             HSA(hsa_shut_down());
           }),
           0);
  HSA(hsa_init());
  busy = new Busy(100);
  std::exit(7);
}

// Exits while kernels keep finishing on two queues.
[[noreturn]] void exit_in_full_flow() {
  HSA(hsa_init());
  const Gpu gpu;
  const Packet spin = gpu.call("spin_ns", 20000);
  for (int i = 0; i < 2; ++i) {
    const Queue queue = gpu.queue(4096);
    queue.run(spin);
    for (int n = 1; n < 2000; ++n) {
      queue.submit(spin);
    }
  }
  std::exit(7);
}

// A handler of SIGUSR1 calls `exit`. Without a tool that raises it sooner, the program does.
void exit_from_a_signal_handler() {
  CHECK(std::signal(SIGUSR1, [](int) { std::exit(7); }) != SIG_ERR);  // NOLINT: the fault under test.
  HSA(hsa_init());
  const Gpu gpu;
  gpu.queue().run(gpu.call("alpha"));
  std::raise(SIGUSR1);
}

// A program that shuts the runtime down may end with its last thread. This one waits until no
// other is left but the software GPU's, which stands for hardware, and then does it all again.
void threads_after_shut_down() {
  const auto others = [] {
    int count = 0;
    for (const auto &task : std::filesystem::directory_iterator("/proc/self/task")) {
      std::string name;
      std::ifstream(task.path() / "comm") >> name;
      count += int(name != "softgpu");
    }
    return count - 1;
  };
  for (int round = 0; round < 2; ++round) {
    {
      const Runtime runtime;
      const Gpu gpu;
      const Queue queue = gpu.queue();
      queue.run(gpu.call("alpha"));
      queue.destroy();
    }
    await([&] { return others() == 0; });
  }
}

// Arguments: how many kernels to finish; a signal to raise, or 0 for `_exit`; whether to wait for a
// line first. With the signal -1, it runs one more kernel instead, for the GPU to fault on.
void death() {
  const rlimit no_core{0, 0};
  CHECK_EQ(setrlimit(RLIMIT_CORE, &no_core), 0);
  HSA(hsa_init());
  const Busy busy(number(0, 0));
  const Queue other = busy.gpu.queue();
  report("ready", 1);
  if (number(2, 0) != 0) wait_for_a_line();
  const int signal = int(number(1, 0));
  if (signal == -1) other.run(busy.gpu.call("gamma"));
  if (signal == SIGABRT) std::abort();
  if (signal != 0) std::raise(signal);
  _exit(7);
}

// Prints which signals the main thread blocks, ignores and catches, and then takes one that it
// has blocked. Were another thread to take it, the process would die.
void signal_dispositions() {
  sigset_t wanted;
  sigemptyset(&wanted);
  sigaddset(&wanted, SIGUSR2);
  CHECK_EQ(pthread_sigmask(SIG_BLOCK, &wanted, nullptr), 0);
  const Runtime runtime;
  const Gpu gpu;
  const Queue queue = gpu.queue();
  queue.run(gpu.call("alpha"));
  std::ifstream status("/proc/thread-self/status");
  for (std::string line; std::getline(status, line);) {
    for (const char *key : {"SigBlk", "SigIgn", "SigCgt"}) {
      if (line.rfind(key, 0) == 0) std::puts(line.c_str());
    }
  }
  CHECK_EQ(kill(getpid(), SIGUSR2), 0);
  int taken = 0;
  CHECK_EQ(sigwait(&wanted, &taken), 0);
  queue.destroy();
}

// Runs as many kernels as its argument says on each GPU. A grid is that number and the GPU's index.
void worker() {
  const Runtime runtime;
  for (size_t index = 0; index < agents(HSA_DEVICE_TYPE_GPU).size(); ++index) {
    const Gpu gpu(index);
    const Queue queue = gpu.queue();
    queue.submit(std::vector<Packet>(number(0, 1), gpu.call("gamma").grid(number(0, 1), index + 1)));
    queue.finish();
    queue.destroy();
  }
}

// The command that started this process, with the loader if there was one, up to the scenario.
std::vector<std::string> own_command() {
  std::vector<std::string> words;
  std::ifstream line("/proc/self/cmdline");
  for (std::string word; std::getline(line, word, '\0') && word != arguments[-1];) {
    words.push_back(word);
  }
  return words;
}

// A command that is ready for `execv`, since a forked child of threads must not allocate.
class Worker {
 public:
  explicit Worker(uint32_t kernels) {
    words_.emplace_back("worker");
    words_.push_back(std::to_string(kernels));
    for (std::string &word : words_) {
      pointers_.push_back(word.data());
    }
    pointers_.push_back(nullptr);
  }

  [[noreturn]] void exec() const {
    execv(pointers_[0], pointers_.data());
    _exit(126);
  }

 private:
  std::vector<std::string> words_ = own_command();
  std::vector<char *> pointers_;
};

template <class Body>
pid_t in_a_child(Body body) {
  const pid_t child = fork();
  CHECK(child >= 0);
  if (child == 0) {
    body();
    std::exit(0);
  }
  return child;
}

int status_of(pid_t child) {
  int status = 0;
  CHECK_EQ(waitpid(child, &status, 0), child);
  return status;
}

// Forks 50 times while two threads dispatch. Children exit, are terminated, or become a worker.
void forks() {
  const Runtime runtime;
  const Gpu gpu;
  const Queue queue = gpu.queue();
  const Packet alpha = gpu.call("alpha");
  std::atomic<bool> forking{true};
  const auto produce = [&] {
    do {
      queue.submit(std::vector<Packet>(10, alpha));
      queue.run(alpha);
      usleep(200);
    } while (forking);
  };
  std::thread threads[] = {std::thread(produce), std::thread(produce)};
  const Worker program(3);
  for (int i = 0; i < 50; ++i) {
    if (i % 25 == 0) {
      CHECK_EQ(status_of(in_a_child([&] { program.exec(); })), 0);
    } else if (i % 2 == 0) {
      CHECK_EQ(status_of(in_a_child([] { std::exit(5); })), W_EXITCODE(5, 0));
    } else {
      const pid_t child = in_a_child(pause);
      CHECK_EQ(kill(child, SIGTERM), 0);
      CHECK_EQ(status_of(child), SIGTERM);
    }
  }
  forking = false;
  for (std::thread &thread : threads) {
    thread.join();
  }
  queue.destroy();
}

void fork_before_the_runtime() {
  const pid_t child = in_a_child(worker);
  worker();
  CHECK_EQ(status_of(child), 0);
}

// Starts eight workers at once and uses no GPU itself. If an argument names a variable, that gives
// each its rank. Worker n runs n + 1 kernels.
void eight_workers() {
  std::vector<pid_t> children;
  for (uint32_t rank = 0; rank < 8; ++rank) {
    if (arguments[0] != nullptr) setenv(arguments[0], std::to_string(rank).c_str(), 1);
    children.push_back(in_a_child([&] { Worker(rank + 1).exec(); }));
  }
  for (pid_t child : children) {
    CHECK_EQ(status_of(child), 0);
  }
}

// Two programs with one process id use the GPU.
void same_pid_twice() {
  worker();
  Worker(2).exec();
}

void different_gpus() {
  for (const char *visible : {"3,1", "1"}) {
    setenv("ROCR_VISIBLE_DEVICES", visible, 1);
    CHECK_EQ(status_of(in_a_child([] { Worker(2).exec(); })), 0);
  }
}

// With the argument 1 it shuts the runtime down.
void overwrite_the_tools() {
  setenv("HSA_TOOLS_LIB", "", 1);
  HSA(hsa_init());
  const Gpu gpu;
  gpu.queue().run(gpu.call("alpha"));
  if (number(0, 0) != 0) HSA(hsa_shut_down());
}

void no_runtime() {}

// Starts the runtime and makes no queue. With the argument 1 it shuts the runtime down.
void no_queue() {
  HSA(hsa_init());
  if (number(0, 0) != 0) HSA(hsa_shut_down());
}

}  // namespace

int main(int argc, char **argv) {
  return run_scenario(
      argc, argv,
      {SCENARIO(exit_while_running), SCENARIO(exit_after_shut_down), SCENARIO(exit_from_a_thread),
       SCENARIO(exit_with_a_late_handler), SCENARIO(exit_in_full_flow),
       SCENARIO(exit_from_a_signal_handler), SCENARIO(threads_after_shut_down), SCENARIO(death),
       SCENARIO(signal_dispositions), SCENARIO(worker), SCENARIO(forks),
       SCENARIO(fork_before_the_runtime), SCENARIO(eight_workers), SCENARIO(same_pid_twice),
       SCENARIO(different_gpus), SCENARIO(overwrite_the_tools), SCENARIO(no_runtime),
       SCENARIO(no_queue)});
}
