// A program for the tests of GPUs whose clocks are off the host's.
#include "harness.hpp"

using namespace test;

namespace {

// Runs as many kernels of 100 µs as the argument says on each GPU. Each is submitted when the one
// before it has ended, so the host's times and the GPU's lie as close together as they can.
void one_at_a_time() {
  const Runtime runtime;
  for (size_t index = 0; index < agents(HSA_DEVICE_TYPE_GPU).size(); ++index) {
    const Gpu gpu(index);
    const Queue queue = gpu.queue();
    const Packet kernel = gpu.call("spin_ns", 100000);
    for (uint64_t i = 0; i < number(0, 1); ++i) {
      queue.run(kernel);
    }
    queue.destroy();
  }
}

}  // namespace

int main(int argc, char **argv) { return run_scenario(argc, argv, {SCENARIO(one_at_a_time)}); }
