// What every test program shares: checks, reporting, and a `main` that runs one named scenario.
#pragma once

#include <dlfcn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <initializer_list>

// A failed check ends the program at once with status 1, without running the runtime's exit
// handlers.
#define CHECK(condition) ((condition) ? void() : test::fail(__FILE__, __LINE__, #condition))
#define CHECK_EQ(actual, expected) \
  test::check_eq(__FILE__, __LINE__, #actual, (long long)(actual), (long long)(expected))

namespace test {

[[noreturn]] inline void fail(const char *file, int line, const char *what) {
  std::fprintf(stderr, "%s:%d: check failed: %s\n", file, line, what);
  std::fflush(nullptr);
  _exit(1);
}

inline void check_eq(const char *file, int line, const char *what, long long actual,
                     long long expected) {
  if (actual != expected) {
    std::fprintf(stderr, "got %lld (%#llx), expected %lld\n", actual, actual, expected);
    fail(file, line, what);
  }
}

// Prints a line `KEY=VALUE`, which the test reads with `Outcome::value`.
inline void report(const char *key, uint64_t value) {
  std::printf("%s=%llu\n", key, (unsigned long long)value);
  std::fflush(stdout);
}

inline uint64_t now_ns(clockid_t clock = CLOCK_BOOTTIME) {
  timespec time{};
  clock_gettime(clock, &time);
  return uint64_t(time.tv_sec) * 1000000000 + time.tv_nsec;
}

inline void sleep_ms(unsigned ms) { usleep(ms * 1000); }

// Calls a function that is looked up by name at run time, because the oldest HSA headers do not
// declare it or because only a preloaded library exports it.
template <class Result = int, class... Arguments>
Result call_by_name(const char *name, Arguments... values) {
  void *function = dlsym(RTLD_DEFAULT, name);
  CHECK(function != nullptr);
  return reinterpret_cast<Result (*)(Arguments...)>(function)(values...);
}

// Runs `body` in a forked child that then exits, and checks that the child succeeded.
template <class Body>
void in_child(Body body) {
  const pid_t child = fork();
  CHECK(child >= 0);
  if (child == 0) {
    body();
    std::exit(0);
  }
  int status = -1;
  CHECK_EQ(waitpid(child, &status, 0), child);
  CHECK_EQ(status, 0);
}

// Polls `condition` until it is true. If it never is, the test's time limit ends the program.
template <class Condition>
void await(Condition condition) {
  while (!condition()) {
    usleep(50);
  }
}

// The command-line arguments that follow the scenario's name, ending in a null pointer.
inline char **arguments = nullptr;

// Returns the scenario's argument at `index` as a number, or `fallback` if there is no such
// argument.
inline uint64_t number(int index, uint64_t fallback) {
  for (int i = 0; i <= index; ++i) {
    if (arguments[i] == nullptr) return fallback;
  }
  return std::strtoull(arguments[index], nullptr, 0);
}

struct Scenario {
  const char *name;
  void (*run)();
};
#define SCENARIO(function) test::Scenario{#function, function}

// Runs the scenario that the first argument names.
inline int run_scenario(int argc, char **argv, std::initializer_list<Scenario> scenarios) {
  for (const Scenario &scenario : scenarios) {
    if (argc > 1 && std::strcmp(argv[1], scenario.name) == 0) {
      arguments = argv + 2;
      scenario.run();
      return 0;
    }
  }
  std::fprintf(stderr, "usage: %s SCENARIO, which is one of:\n", argv[0]);
  for (const Scenario &scenario : scenarios) {
    std::fprintf(stderr, "  %s\n", scenario.name);
  }
  return 2;
}

}  // namespace test
