// Far more queues at once than a real program has.
#include "harness.hpp"

using namespace test;

namespace {

// Each queue runs `gamma`, `alpha` and `beta`, with its number as the grid's height. The
// second time, the queues are made after as many have been destroyed.
void twice() {
  const Runtime runtime;
  const Gpu gpu;
  for (uint32_t round = 0, made = 0; round < 2; ++round) {
    std::vector<Queue> queues(number(0, 1));
    for (Queue &queue : queues) queue = gpu.queue(64);
    for (const Packet &packet : {gpu.call("gamma"), gpu.call("alpha"), gpu.call("beta")}) {
      for (uint32_t i = 0; i < queues.size(); ++i) queues[i].submit(packet.grid(1, made + i + 1));
    }
    for (const Queue &queue : queues) {
      queue.finish();
      queue.destroy();
    }
    made += queues.size();
  }
}

}  // namespace

int main(int argc, char **argv) { return run_scenario(argc, argv, {SCENARIO(twice)}); }
