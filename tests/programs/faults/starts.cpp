// What a program may do the moment that hsa_init returns, while its trace is still being opened.
#include <dlfcn.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "harness.hpp"

using namespace test;

namespace {

void one_kernel() {
  const Gpu gpu;
  const Queue queue = gpu.queue();
  queue.run(gpu.call("alpha"));
  queue.destroy();
}

// Takes every free descriptor number below 300 for a file of its own, again and again.
void takes_descriptors() {
  const int own = open("own", O_CREAT | O_RDWR, 0600);
  CHECK(own >= 0);
  const Runtime runtime;
  for (int round = 0; round < 100; ++round) {
    std::vector<int> taken;
    do {
      taken.push_back(dup(own));
    } while (taken.back() >= 0 && taken.back() < 300);
    // No number was anyone else's.
    static const std::vector<int> first = taken;
    CHECK(taken == first);
    for (int fd : taken) {
      close(fd);
    }
  }
  one_kernel();
  struct stat about {};
  CHECK(fstat(own, &about) == 0 && about.st_size == 0);
}

void moves_away() {
  CHECK_EQ(mkdir("elsewhere", 0700), 0);
  setenv("RANK", "3", 1);
  const Runtime runtime;
  CHECK_EQ(chdir("elsewhere"), 0);
  setenv("RANK", "4", 1);
  one_kernel();
}

void forks() {
  const Runtime runtime;
  const pid_t child = fork();
  CHECK(child >= 0);
  if (child == 0) std::exit(5);
  int status = 0;
  CHECK(waitpid(child, &status, 0) == child && status == W_EXITCODE(5, 0));
  one_kernel();
}

// The argument is this file, built as a library.
void in_a_constructor() {
  setenv("RUN_WHEN_LOADED", "1", 1);
  CHECK(dlopen(arguments[0], RTLD_NOW) != nullptr);
}

// The dynamic linker's lock is held throughout.
__attribute__((constructor)) void when_loaded() {
  if (std::getenv("RUN_WHEN_LOADED") == nullptr) return;
  HSA(hsa_init());
  sleep_ms(5);
  one_kernel();
}

}  // namespace

int main(int argc, char **argv) {
  return run_scenario(argc, argv, {SCENARIO(takes_descriptors), SCENARIO(moves_away), SCENARIO(forks),
                                   SCENARIO(in_a_constructor)});
}
