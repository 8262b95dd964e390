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
  const Runtime runtime;
  const Gpu gpu;
  // More than the real ring holds, which leaves work for aqltap's threads.
  const Queue queue = gpu.queue(64);
  const hsa_signal_t left = make_signal(50);
  const hsa_signal_t gate = queue.hold();
  queue.submit(std::vector<Packet>(50, gpu.call("alpha").signal(left)));
  hsa_signal_store_screlease(gate, 0);
  wait(left);
  queue.destroy();
}

}  // namespace

int main(int argc, char **argv) {
  return run_scenario(argc, argv, {SCENARIO(moves_away), SCENARIO(forks),
                                   SCENARIO(in_a_constructor)});
}
