// A program that has far more queues at once than a real program would.
#include "harness.hpp"

using namespace test;

namespace {

// Creates as many queues as the argument says, runs `gamma`, `alpha` and `beta` on each, and
// destroys them. It then does it all again with new queues. Each dispatch's grid has its queue's
// number as y.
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
