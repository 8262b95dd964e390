// Makes children at awkward moments, and has them call roctx. The program finds roctx's functions
// as a linked one does, in aqltap's preload library or in the test's stand-in.
#include <link.h>
#include <pthread.h>
#include <sys/syscall.h>

#include <atomic>
#include <csignal>
#include <thread>

#include "harness.hpp"

extern "C" {
__attribute__((weak)) void roctxMarkA(const char *text);
__attribute__((weak)) int roctxRangePushA(const char *text);
}

using namespace test;

namespace {

void mark(const char *text) {
  if (roctxMarkA != nullptr) roctxMarkA(text);
}

pid_t by_system_call() noexcept { return static_cast<pid_t>(syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0)); }

// Runs `body` in a child that `make` makes. The child ends by `_exit`, unless `body` ends it.
template <class Body>
void in_child_of(pid_t (*make)(), Body body) {
  const pid_t child = make();
  CHECK(child >= 0);
  if (child == 0) {
    body();
    _exit(0);
  }
  int status = -1;
  CHECK_EQ(waitpid(child, &status, 0), child);
  CHECK_EQ(status, 0);
}

// Registered before any library's constructor runs, so it runs before any library's fork handler.
bool marks_in_handler = false;
void register_handler(int, char **, char **) {
  CHECK_EQ(pthread_atfork(nullptr, nullptr, [] { marks_in_handler ? mark("child") : void(); }), 0);
}
__attribute__((used, section(".preinit_array"))) auto *const early = register_handler;

// With an open trace and a range, and with the runtime running if the argument is 1, makes three
// children that mark before any fork handler but the program's has run.
void before_handlers() {
  if (number(0, 0) == 1) {
    HSA(hsa_init());
    const Gpu gpu;
    gpu.queue().run(gpu.call("alpha"));
  }
  roctxRangePushA("parent");
  marks_in_handler = true;
  in_child_of(fork, [] {});
  in_child_of(_Fork, [] { mark("child"); });
  in_child_of(by_system_call, [] { mark("child"); });
  mark("parent");
}

// Where a second thread stays until the main thread has made its children.
std::atomic<bool> is_held{false}, is_released{false};
void hold() {
  is_held = true;
  await([] { return is_released.load(); });
}

template <class Holder, class Body>
void while_held(Holder holder, Body body) {
  std::thread thread(holder);
  await([] { return is_held.load(); });
  body();
  is_released = true;
  thread.join();
}

// Four children mark, each with the first roctx call of its process, and one only exits.
void make_children() {
  in_child([] {});
  in_child([] { mark("child"); });
  for (pid_t (*make)() : {fork, _Fork, by_system_call}) {
    in_child_of(make, [] { mark("child"); });
  }
}

void beside_dl_iterate_phdr() {
  const auto visit = [](dl_phdr_info *, size_t, void *) { return hold(), 1; };
  while_held([&] { dl_iterate_phdr(visit, nullptr); }, [] {
    make_children();
    in_child([] { (void)dlsym(RTLD_DEFAULT, "roctxMarkA"); });  // NOLINT(bugprone-unused-return-value)
  });
}

void *open_library(const char *variable) {
  void *library = dlopen(std::getenv(variable), RTLD_NOW | RTLD_LOCAL);
  CHECK(library != nullptr);
  return library;
}

// The constructor of WAITING_LIBRARY raises the signal.
void beside_a_constructor() {
  CHECK(signal(SIGUSR1, [](int) { hold(); }) != SIG_ERR);
  while_held([] { open_library("WAITING_LIBRARY"); }, make_children);
}

// A child opens ROCTX_LIBRARY, uses it and closes it, twice over.
void child_closes_roctx() {
  in_child([] {
    for (int round = 0; round < 2; ++round) {
      void *library = open_library("ROCTX_LIBRARY");
      mark("open");
      CHECK_EQ(dlclose(library), 0);
      mark("closed");
    }
  });
}

// Forks as often as the first argument says, while a thread opens OPENED_LIBRARY again and again.
// Each child makes its process's first roctx call. The second argument says to start the runtime
// first, and the third that children call `exit`. The library is then never unloaded, because
// glibc's own `exit` can fail in a child that was forked in the middle of that.
void beside_dlopen() {
  if (number(1, 0) == 1) HSA(hsa_init());
  const bool children_exit = number(2, 0) == 1;
  if (children_exit) open_library("OPENED_LIBRARY");
  std::atomic<bool> is_done{false};
  std::thread opener([&] {
    while (!is_done) {
      CHECK_EQ(dlclose(open_library("OPENED_LIBRARY")), 0);
      dl_iterate_phdr([](dl_phdr_info *, size_t, void *) { return 0; }, nullptr);
    }
  });
  // Several children run at once, so that a busy machine does not make the test wait for each.
  constexpr uint64_t AT_ONCE = 25;
  const uint64_t count = number(0, 0);
  for (uint64_t turn = 0; turn < count + AT_ONCE; ++turn) {
    if (turn < count && fork() == 0) {
      mark("child");
      children_exit ? std::exit(0) : _exit(0);
    }
    int status = 0;
    CHECK(turn < AT_ONCE || (::wait(&status) > 0 && status == 0));
  }
  is_done = true;
  opener.join();
}

}  // namespace

int main(int argc, char **argv) {
  return run_scenario(argc, argv,
                      {SCENARIO(before_handlers), SCENARIO(beside_dl_iterate_phdr), SCENARIO(beside_a_constructor),
                       SCENARIO(child_closes_roctx), SCENARIO(beside_dlopen)});
}
