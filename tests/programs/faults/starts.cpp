// What a program may do between hsa_init and its first queue.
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
  one_kernel();
}

}  // namespace

int main(int argc, char **argv) {
  return run_scenario(argc, argv, {SCENARIO(moves_away), SCENARIO(forks),
                                   SCENARIO(in_a_constructor)});
}
