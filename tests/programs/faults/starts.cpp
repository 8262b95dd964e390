// Scenarios for what a program may do between calling `hsa_init` and creating its first queue.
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

// Opens a library whose constructor starts the runtime and runs kernels. The argument is the
// library's path; it is built from this same source file.
void in_a_constructor() {
  setenv("RUN_WHEN_LOADED", "1", 1);
  CHECK(dlopen(arguments[0], RTLD_NOW) != nullptr);
}

// Starts the runtime and runs kernels from a library's constructor. `dlopen` holds the dynamic
// linker's lock all the while, so the program hangs if it waits for a tool's thread that needs that
// lock.
__attribute__((constructor)) void when_loaded() {
  if (std::getenv("RUN_WHEN_LOADED") == nullptr) return;
  const Runtime runtime;
  const Gpu gpu;
  // With the barriers that aqltap adds, these packets do not fit the real ring, so one of aqltap's
  // threads has to submit the rest.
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
