// Programs that are correct, but use threads, stacks and the C library in unusual ways.
#include <dlfcn.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <ucontext.h>

#include <cerrno>
#include <cfenv>
#include <csignal>
#include <thread>

#include "harness.hpp"

using namespace test;

// These roctx functions are weak symbols, so their addresses are null unless a roctx library is
// preloaded.
extern "C" {
__attribute__((weak)) void roctxMarkA(const char *);
__attribute__((weak)) int roctxRangePop();
}

namespace {

void mark(const char *text) {
  if (roctxMarkA != nullptr) roctxMarkA(text);
}

// Pops a roctx range although none is open, which makes aqltap print a warning.
void stray_pop() {
  if (roctxRangePop != nullptr) roctxRangePop();
}

void three_kernels() {
  const Runtime runtime;
  const Gpu gpu;
  const Queue queue = gpu.queue();
  for (int i = 0; i < 3; ++i) queue.run(gpu.call("alpha"));
  queue.destroy();
}

void marks_and_kernels() {
  mark("first");
  three_kernels();
}

// Makes a roctx mark and runs kernels on a fibre with a small stack, whose size in KiB is the
// argument. Inaccessible memory lies below the stack, so that an overflow crashes.
void small_stack() {
  constexpr size_t GUARD = 1 << 20;
  const size_t size = number(0, 32) << 10;
  char *stack = static_cast<char *>(mmap(nullptr, GUARD + size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)) + GUARD;
  CHECK_EQ(mprotect(stack, size, PROT_READ | PROT_WRITE), 0);
  static ucontext_t caller, fibre;
  CHECK_EQ(getcontext(&fibre), 0);
  fibre.uc_stack = {stack, 0, size};
  fibre.uc_link = &caller;
  makecontext(&fibre, marks_and_kernels, 0);
  CHECK_EQ(swapcontext(&caller, &fibre), 0);
}

// Runs `work` on a thread that has a pthread cancellation pending, and checks that `work` finishes.
// Untraced, `work` has no cancellation point, so this fails if tracing adds one.
void while_cancelled(void (*work)()) {
  static bool finished;
  finished = false;
  const auto body = [](void *work) -> void * {
    pthread_cancel(pthread_self());
    reinterpret_cast<void (*)()>(work)();
    finished = true;
    pthread_testcancel();
    return nullptr;
  };
  pthread_t thread{};
  void *result = nullptr;
  CHECK_EQ(pthread_create(&thread, nullptr, body, reinterpret_cast<void *>(work)), 0);
  CHECK_EQ(pthread_join(thread, &result), 0);
  CHECK(finished && result == PTHREAD_CANCELED);
}

void cancelled_in_roctx() {
  while_cancelled([] { mark("first"); });
  while_cancelled([] { mark(std::string(100, 'x').c_str()); });
  while_cancelled(stray_pop);
  while_cancelled([] { std::exit(0); });
}

// Submits packets from a thread that has a cancellation pending, and later exits from another such
// thread. There are more packets than aqltap first has room to track, so it must allocate on that
// thread.
void cancelled_in_hsa() {
  const Runtime runtime;
  const Gpu gpu;
  static const Queue queue = gpu.queue(16384);
  static const Packet alpha = gpu.call("alpha");
  while_cancelled([] {
    for (int i = 0; i < 10000; ++i) queue.submit(alpha);
  });
  queue.finish();
  while_cancelled([] { std::exit(0); });
}

int threads() {
  FILE *status = std::fopen("/proc/self/status", "r");
  char line[256];
  int count = 0;
  while (std::fgets(line, sizeof line, status) != nullptr) {
    if (std::strncmp(line, "Threads:", 8) == 0) count = int(std::strtol(line + 8, nullptr, 10));
  }
  std::fclose(status);
  return count;
}

// Makes as many roctx marks as the argument says, and waits until no other thread exists. It then
// ends the process with `pthread_exit`, while its output is still in stdout's buffer.
void only_roctx() {
  const std::string text(200, 'x');
  for (uint64_t left = number(0, 1); left > 0; --left) mark(text.c_str());
  // Wait for the thread count to fall, because Linux still counts a thread for a moment after it
  // has been joined.
  await([] { return threads() == 1; });
  std::puts("alone");
  pthread_exit(nullptr);
}

// Makes as many roctx marks as the argument says, and calls `pthread_exit` straight away, while
// some output is still in stdout's buffer. That output must appear when the process ends.
void marks_then_leaves() {
  const std::string text(200, 'x');
  for (uint64_t left = number(0, 1); left > 0; --left) mark(text.c_str());
  std::printf("pid=%d\nmarked\n", getpid());
  std::fflush(stdout);
  std::puts("buffered");
  pthread_exit(nullptr);
}

// Makes roctx marks until a handler of SIGUSR1 calls `exit`. The test arranges for the signal to
// arrive while one of the marks is starting aqltap's log thread.
void exit_in_handler() {
  std::signal(SIGUSR1, [](int) { std::exit(0); });
  const std::string text(200, 'x');
  for (int i = 0; i < 20000; ++i) mark(text.c_str());
  std::exit(3);
}

void trapping_floats() {
  feenableexcept(FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW | FE_UNDERFLOW);
  marks_and_kernels();
}

// Checks that `errno` and the message of `dlerror` keep their values across the first traced HSA
// call, and across each ring of a doorbell.
void last_errors() {
  const Runtime runtime;
  CHECK(dlopen("no such library", RTLD_NOW) == nullptr);
  errno = EDOM;
  // This call makes argument tracing read memory of two kinds: a string literal, and an output
  // parameter on the stack.
  hsa_isa_t isa{};
  HSA(hsa_isa_from_name("amdgcn-amd-amdhsa--gfx90a", &isa));
  CHECK_EQ(errno, EDOM);
  const char *error = dlerror();
  CHECK(error != nullptr && std::strstr(error, "no such library") != nullptr);

  const Gpu gpu;
  const Queue queue = gpu.queue(16384);
  const Packet alpha = gpu.call("alpha");
  CHECK(dlopen("no such library", RTLD_NOW) == nullptr);
  for (int i = 0; i < 10000; ++i) {
    errno = EDOM;
    queue.submit(alpha);
    CHECK_EQ(errno, EDOM);
  }
  CHECK(dlerror() != nullptr);
  queue.finish();
}

// Closes stderr and opens a data file, which gets file descriptor 2. It then provokes a warning
// from aqltap, and reports the file's size to show whether the warning went into it.
void file_in_place_of_stderr() {
  close(STDERR_FILENO);
  CHECK_EQ(open("data", O_RDWR | O_CREAT | O_TRUNC, 0600), STDERR_FILENO);
  stray_pop();
  report("bytes", lseek(STDERR_FILENO, 0, SEEK_END));
}

// Starts itself again with stderr connected to a full pipe that nobody reads, and then provokes a
// warning from aqltap. The program hangs if writing the warning blocks.
void full_stderr() {
  if (number(0, 0) == 1) return stray_pop();
  int ends[2];
  CHECK_EQ(pipe2(ends, O_NONBLOCK), 0);
  while (write(ends[1], "x", 1) == 1) {
  }
  CHECK(fcntl(ends[1], F_SETFL, 0) == 0 && dup2(ends[1], STDERR_FILENO) == STDERR_FILENO);
  execl("/proc/self/exe", "unusual_programs", "full_stderr", "1", nullptr);
  std::exit(1);
}

void daemonise() {
  int ends[2];
  mark("before");
  CHECK_EQ(pipe(ends), 0);
  if (fork() != 0) {
    close(ends[1]);
    char byte = 0;
    CHECK_EQ(read(ends[0], &byte, 1), 1);
    CHECK_EQ(read(ends[0], &byte, 1), 0);
    return;
  }
  setsid();
  if (fork() != 0) _exit(0);
  CHECK_EQ(chdir("/"), 0);
  umask(0);
  dup2(ends[1], 0);
  closefrom(1);
  marks_and_kernels();
  CHECK_EQ(write(0, "x", 1), 1);
}

void forked_worker() {
  mark("parent");
  in_child([] { mark("child"); });
}

void two_markers() {
  const auto work = [] {
    const std::string text(200, 'x');
    for (int i = 0; i < 20000; ++i) mark(text.c_str());
  };
  std::thread other(work);
  work();
  other.join();
}

}  // namespace

int main(int argc, char **argv) {
  return run_scenario(argc, argv,
                      {SCENARIO(marks_and_kernels), SCENARIO(small_stack), SCENARIO(cancelled_in_roctx),
                       SCENARIO(cancelled_in_hsa), SCENARIO(only_roctx), SCENARIO(trapping_floats), SCENARIO(last_errors),
                       SCENARIO(file_in_place_of_stderr), SCENARIO(full_stderr), SCENARIO(daemonise),
                       SCENARIO(forked_worker), SCENARIO(two_markers), SCENARIO(marks_then_leaves),
                       SCENARIO(exit_in_handler)});
}
