// Scenarios for the ways in which a process ends, and the ways in which it starts other processes.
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

// Puts a GPU in a known state. The constructor runs `count` kernels named `alpha` to their end, and
// returns once a further kernel has started that will never end.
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

// Exits with an `atexit` handler that runs one more kernel. The handler is registered before the
// runtime starts, so it runs after the exit handlers of any tool.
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
[[noreturn]] void exit_while_kernels_finish() {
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

// Calls `exit` from a handler of SIGUSR1. The test loads a tool that raises the signal in the
// middle of a submission. If that does not happen, the program raises the signal itself at the end.
void exit_from_a_signal_handler() {
  CHECK(std::signal(SIGUSR1, [](int) { std::exit(7); }) != SIG_ERR);  // NOLINT: the unsafe handler is the test.
  HSA(hsa_init());
  const Gpu gpu;
  gpu.queue().run(gpu.call("alpha"));
  std::raise(SIGUSR1);
}

// Shuts the runtime down and waits until no other thread is left, twice over. A thread that a tool
// left running would keep alive a program that ends with `pthread_exit`. The software GPU's thread
// is not counted, because it stands for hardware.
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

// Ends the process abruptly while a kernel is running. The first argument is the number of kernels
// to finish beforehand. The second is the signal to raise, or 0 to call `_exit`, or -1 to run one
// more kernel on which the test makes the GPU fault. If the third is not 0, the program waits for a
// line on stdin before it ends.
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

// Prints which signals the main thread blocks, ignores and catches. It then sends its own process a
// signal that it has blocked, and receives it with `sigwait`. If a tool's thread had left that
// signal unblocked, the signal would kill the process.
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

// Runs as many kernels on each GPU as the argument says. Each kernel's grid holds that number as x,
// and the GPU's index plus one as y.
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

// Returns the words of this process's command line that come before the scenario's name. They
// include the dynamic loader and its options, if the program was started through one.
std::vector<std::string> own_command() {
  std::vector<std::string> words;
  std::ifstream line("/proc/self/cmdline");
  for (std::string word; std::getline(line, word, '\0') && word != arguments[-1];) {
    words.push_back(word);
  }
  return words;
}

// The command line that runs this program's `worker` scenario. It is built ahead of `fork`, because
// the child of a process with several threads must not allocate memory before `execv`.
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

// Forks 50 times while two threads dispatch kernels. Each child calls `exit`, is killed by SIGTERM,
// or executes this program's `worker` scenario.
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

// Starts eight worker processes at once, and does not use the GPU itself. Worker n runs n + 1
// kernels. If there is an argument, it names an environment variable that is set to each worker's
// n, as its rank.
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

// Uses the GPU, and then executes a program that uses the GPU too, so that two programs are traced
// under one process id.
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

// Empties HSA_TOOLS_LIB before starting the runtime, and then runs a kernel. If the argument is 1,
// it shuts the runtime down before it exits.
void overwrite_the_tools() {
  setenv("HSA_TOOLS_LIB", "", 1);
  HSA(hsa_init());
  const Gpu gpu;
  gpu.queue().run(gpu.call("alpha"));
  if (number(0, 0) != 0) HSA(hsa_shut_down());
}

void no_runtime() {}

// Starts the runtime and creates no queue. If the argument is 1, it shuts the runtime down before
// it exits.
void no_queue() {
  HSA(hsa_init());
  if (number(0, 0) != 0) HSA(hsa_shut_down());
}

}  // namespace

int main(int argc, char **argv) {
  return run_scenario(
      argc, argv,
      {SCENARIO(exit_while_running), SCENARIO(exit_after_shut_down), SCENARIO(exit_from_a_thread),
       SCENARIO(exit_with_a_late_handler), SCENARIO(exit_while_kernels_finish),
       SCENARIO(exit_from_a_signal_handler), SCENARIO(threads_after_shut_down), SCENARIO(death),
       SCENARIO(signal_dispositions), SCENARIO(worker), SCENARIO(forks),
       SCENARIO(fork_before_the_runtime), SCENARIO(eight_workers), SCENARIO(same_pid_twice),
       SCENARIO(different_gpus), SCENARIO(overwrite_the_tools), SCENARIO(no_runtime),
       SCENARIO(no_queue)});
}
