// A program that runs beside the stand-in profiler, whose library PROFILER_LIBRARY names.
#include <dlfcn.h>

#include "harness.hpp"

using namespace test;

namespace {

void call_profiler(const char *function) {
  void *library = dlopen(std::getenv("PROFILER_LIBRARY"), RTLD_LAZY | RTLD_NOLOAD);
  CHECK(library != nullptr);
  reinterpret_cast<void (*)()>(dlsym(library, function))();
}

// Runs kernels of 100 µs in ten batches of ten. The last of each batch has a completion signal. The
// grids count up from `first_grid`, so that each kernel can be told from the others.
void run_a_hundred(const Gpu &gpu, const Queue &queue, uint32_t first_grid, bool ordered) {
  for (uint32_t grid = first_grid; grid < first_grid + 100;) {
    std::vector<Packet> batch;
    while (batch.size() < 10) {
      const Packet packet = gpu.call("spin_ns", 100000).grid(grid++);
      batch.push_back(ordered ? packet : packet.unordered());
    }
    const hsa_signal_t done = make_signal();
    batch.back() = batch.back().signal(done);
    queue.submit(batch);
    wait(done);
    call_profiler("profiler_flush");
    HSA(hsa_signal_destroy(done));
  }
  queue.finish();
}

// Runs a hundred kernels, and starts the profiler unless it is running. Then it runs a hundred more
// on the same queue, and a hundred on a new one.
void three_hundred(bool ordered) {
  const Runtime runtime;
  const Gpu gpu;
  const Queue old_queue = gpu.queue(64);
  run_a_hundred(gpu, old_queue, 1, ordered);
  call_profiler("profiler_start");
  run_a_hundred(gpu, old_queue, 101, ordered);
  const Queue new_queue = gpu.queue(64);
  run_a_hundred(gpu, new_queue, 201, ordered);
  old_queue.destroy();
  new_queue.destroy();
}

void with_barrier_bits() { three_hundred(true); }

void without_barrier_bits() { three_hundred(false); }

}  // namespace

int main(int argc, char **argv) {
  return run_scenario(argc, argv, {SCENARIO(with_barrier_bits), SCENARIO(without_barrier_bits)});
}
