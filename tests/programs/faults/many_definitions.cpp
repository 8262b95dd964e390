// Gives a trace ever more kernels and queues to describe.
#include "harness.hpp"

using namespace test;

namespace {

// Loads the code object of `long_names.cl` as often as the argument says, and runs its kernels.
void loads() {
  const Runtime runtime;
  const hsa_agent_t agent = agents(HSA_DEVICE_TYPE_GPU).at(0);
  const Queue queue = Gpu().queue();
  for (uint64_t load = 0; load < number(0, 0); ++load) {
    const Executable code(agent, std::getenv("LONG_NAMES"));
    for (const char letter : {'a', 'b', 'c'}) {
      queue.run(dispatch(code.kernel(std::string(10000, letter))));
    }
    code.destroy();
  }
}

// Makes as many queues in turn as the argument says, and runs a kernel on every tenth.
void queues() {
  const Runtime runtime;
  const Gpu gpu;
  const Packet alpha = gpu.call("alpha");
  for (uint64_t made = 1; made <= number(0, 0); ++made) {
    const Queue queue = gpu.queue(64);
    if (made % 10 == 0) queue.run(alpha);
    queue.destroy();
  }
}

}  // namespace

int main(int argc, char **argv) { return run_scenario(argc, argv, {SCENARIO(loads), SCENARIO(queues)}); }
