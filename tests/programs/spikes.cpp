// Jobs that run steadily, and now and then do something that deserves a snapshot.
#include <dlfcn.h>
#include <sys/mman.h>

#include <iostream>

#include "harness.hpp"

using namespace test;

namespace {

constexpr uint32_t BEFORE_EACH = 150;
constexpr uint64_t SPIKE_NS = 20'000'000;

// Makes the given number of spikes, at least 0.14 s apart, while another process runs `beta`. The grid
// of each spike, and of the kernels before it, is its number from 1.
void spikes() {
  void *shared = mmap(nullptr, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  CHECK(shared != MAP_FAILED);
  uint32_t *stage = static_cast<uint32_t *>(shared);
  const pid_t worker = fork();
  CHECK(worker >= 0);
  const Runtime runtime;
  const Gpu gpu;
  const Queue queue = gpu.queue();
  if (worker == 0) {
    const Packet steady = gpu.call("beta");
    queue.run(steady);
    for (store(stage, 1); load(stage) == 1; sleep_ms(10)) {
      queue.run(steady);
    }
    return;
  }
  await([&] { return load(stage) == 1; });
  for (uint32_t spike = 1; spike <= number(0, 1); ++spike) {
    sleep_ms(120);
    queue.submit(std::vector<Packet>(BEFORE_EACH, gpu.call("alpha").grid(spike)));
    queue.run(gpu.call("spin_ns", SPIKE_NS).grid(spike));
  }
  store(stage, 2);
  CHECK_EQ(waitpid(worker, nullptr, 0), worker);
}

// Obeys the lines of its input until an empty one, and prints each when it is done.
void obey() {
  const Runtime runtime;
  const Gpu gpu;
  const Queue queue = gpu.queue();
  uint32_t *word = gpu.allocate();
  for (std::string line; std::getline(std::cin, line) && !line.empty();) {
    if (line == "work") {
      queue.submit(std::vector<Packet>(BEFORE_EACH, gpu.call("alpha")));
      queue.finish();
    } else if (line == "hang") {
      queue.submit(gpu.call("wait_word", word, 1));
    } else if (line == "oom") {
      void *memory = nullptr;
      CHECK(hsa_amd_memory_pool_allocate(gpu.device_pool(), size_t{1} << 44, 0, &memory) != 0);
    } else {
      reinterpret_cast<int (*)(const char *)>(dlsym(RTLD_DEFAULT, "roctxRangePushA"))(line.c_str());
      queue.run(gpu.call("spin_ns", SPIKE_NS));
      reinterpret_cast<int (*)()>(dlsym(RTLD_DEFAULT, "roctxRangePop"))();
    }
    std::cout << "done " << line << '\n' << std::flush;
  }
  store(word, 1);
  queue.finish();
}

// Keeps the GPU busy with two kernels in turn, until the file that the variable STOP names exists.
void busy() {
  const Runtime runtime;
  const Gpu gpu;
  const Queue queue = gpu.queue(4096);
  const Packet pair[] = {gpu.call("alpha"), gpu.call("beta")};
  uint64_t dispatches = 0;
  for (; access(std::getenv("STOP"), F_OK) != 0; dispatches += 1000) {
    // Sleeping leaves the cores to the GPU and the log thread.
    while (hsa_queue_load_write_index_relaxed(queue.raw) - hsa_queue_load_read_index_relaxed(queue.raw) > 3000) {
      sleep_ms(2);
    }
    for (int n = 0; n < 1000; ++n) {
      queue.submit(pair[n % 2]);
    }
    if (dispatches == 20000) report("ready", 1);
  }
  queue.finish();
  report("dispatches", dispatches);
}

}  // namespace

int main(int argc, char **argv) {
  return run_scenario(argc, argv, {SCENARIO(spikes), SCENARIO(obey), SCENARIO(busy)});
}
