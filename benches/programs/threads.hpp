// Finds a process's threads by name, and the CPU time that they have used.
#pragma once

#include <filesystem>
#include <fstream>
#include <string>
#include <vector>

#include "scenario.hpp"

// The ids of this process's threads whose names begin with `prefix`.
inline std::vector<pid_t> threads_named(const char *prefix) {
  std::vector<pid_t> threads;
  for (const auto &task : std::filesystem::directory_iterator("/proc/self/task")) {
    std::string name;
    std::ifstream(task.path() / "comm") >> name;
    if (name.rfind(prefix, 0) == 0) threads.push_back(std::stoi(task.path().filename()));
  }
  CHECK(!threads.empty());
  return threads;
}

// The total CPU time that the threads whose names begin with `prefix` have used.
inline uint64_t cpu_ns_of(const char *prefix) {
  uint64_t total = 0;
  for (pid_t thread : threads_named(prefix)) {
    // This expression is the id that Linux gives to the CPU-time clock of the thread with this id.
    total += test::now_ns(clockid_t(~unsigned(thread) << 3 | 6));
  }
  return total;
}
