// Scenarios for the limits on compute units and on GPU time.
#include <algorithm>

#include "harness.hpp"
using namespace test;

namespace {

constexpr uint64_t MS = 1000000;

// Runs a kernel on each of five queues of each GPU, for the test to check their compute-unit masks.
// The first queue sets no mask. The second asks for units 2 to 9. The third asks for those and then
// for all units. The fourth asks for units 14 and 15. The fifth is a cooperative queue.
void masks() {
  const Runtime runtime;
  for (size_t index = 0; index < agents(HSA_DEVICE_TYPE_GPU).size(); ++index) {
    const Gpu gpu(index);
    const Queue queues[] = {gpu.queue(), gpu.queue(), gpu.queue(), gpu.queue()};
    const uint32_t middle = 0x03fc, top = 0xc000;
    HSA(hsa_amd_queue_cu_set_mask(queues[1].raw, 32, &middle));
    HSA(hsa_amd_queue_cu_set_mask(queues[2].raw, 32, &middle));
    HSA(hsa_amd_queue_cu_set_mask(queues[2].raw, 0, nullptr));
    HSA(hsa_amd_queue_cu_set_mask(queues[3].raw, 32, &top));
    CHECK(hsa_amd_queue_cu_set_mask(queues[0].raw, 5, &top) != HSA_STATUS_SUCCESS);
    CHECK(hsa_amd_queue_cu_set_mask(queues[0].raw, 32, nullptr) != HSA_STATUS_SUCCESS);
    for (const Queue &queue : queues) queue.run(gpu.call("alpha"));
    const Queue cooperative = gpu.queue(1024, HSA_QUEUE_TYPE_COOPERATIVE);
    cooperative.run(gpu.call("alpha"));
    cooperative.destroy();
  }
}

// Keeps the GPU supplied with kernels. The arguments are each kernel's duration in nanoseconds, the
// number of kernels for each queue, and the number of queues.
void busy() {
  const Runtime runtime;
  const Gpu gpu;
  const uint64_t count = number(1, 1);
  std::vector<Queue> queues(number(2, 1));
  std::generate(queues.begin(), queues.end(), [&] { return gpu.queue(4096); });
  const std::vector<Packet> batch(200, gpu.call("spin_ns", number(0, MS)));
  for (uint64_t sent = 0; sent < count; sent += batch.size()) {
    for (const Queue &queue : queues) {
      // While the queue is nearly full, sleep for milliseconds at a time. It will take a while to
      // drain, and faster polling would take CPU time from the software GPU.
      while (hsa_queue_load_write_index_relaxed(queue.raw) -
                 hsa_queue_load_read_index_relaxed(queue.raw) > 3800) {
        sleep_ms(2);
      }
      queue.submit(batch.data(), std::min<uint64_t>(batch.size(), count - sent));
    }
  }
  for (const Queue &queue : queues) queue.finish();
}

// Two queues run kernels alternately, each waiting for the other's previous kernel with a barrier.
// All of the second queue's packets are submitted before any of the first queue's.
void barriers() {
  const Runtime runtime;
  const Gpu gpu;
  constexpr uint32_t TURNS = 100;
  const Queue queues[] = {gpu.queue(), gpu.queue()};
  uint32_t *counter = gpu.allocate(), *order = gpu.allocate(TURNS);
  std::vector<hsa_signal_t> done(TURNS);
  std::generate(done.begin(), done.end(), [] { return make_signal(); });
  for (const uint32_t side : {1, 0}) {
    for (uint32_t turn = side; turn < TURNS; turn += 2) {
      if (turn > 0) queues[side].submit(barrier({done[turn - 1]}));
      queues[side].submit(gpu.call("spin_ns", 2 * MS));
      queues[side].submit(gpu.call("store_order", counter, order + turn).signal(done[turn]));
    }
  }
  wait(done.back());
  for (uint32_t turn = 0; turn < TURNS; ++turn) CHECK_EQ(load(order + turn), turn);
}

// Two queues run kernels alternately, each waiting for the other inside a kernel that polls memory.
// The GPU counts as busy while such a kernel waits.
void spinning() {
  const Runtime runtime;
  const Gpu gpu;
  constexpr uint32_t TURNS = 150;
  const Queue queues[] = {gpu.queue(), gpu.queue()};
  uint32_t *word = gpu.allocate();
  for (const uint32_t side : {1, 0}) {
    for (uint32_t turn = side; turn < TURNS; turn += 2) {
      queues[side].submit({gpu.call("wait_word", word, turn), gpu.call("spin_ns", MS),
                           gpu.call("add_word", word, 1)});
    }
  }
  for (const Queue &queue : queues) queue.finish();
  CHECK_EQ(load(word), TURNS);
}

// Submits 24 kernels to one queue, none of which ends until all have started. The program hangs if
// the limit holds some of them back until others end.
void meeting() {
  const Runtime runtime;
  const Gpu gpu;
  const Queue queue = gpu.queue();
  uint32_t *word = gpu.allocate();
  queue.submit(std::vector<Packet>(24, gpu.call("meet_word", word, 24).unordered()));
  queue.finish();
}

// Runs a kernel that waits for the host, while the host waits for kernels on another queue.
void host() {
  const Runtime runtime;
  const Gpu gpu;
  const Queue waiter = gpu.queue(), worker = gpu.queue();
  uint32_t *word = gpu.allocate();
  waiter.submit(gpu.call("wait_word", word, 1));
  waiter.submit(std::vector<Packet>(50, gpu.call("alpha")));
  for (int i = 0; i < 10; ++i) worker.run(gpu.call("spin_ns", 10 * MS));
  store(word, 1);
  waiter.finish();
}

// Returns a queue that holds a second of kernels, which would take many minutes to run under the
// test's limit of 0.1%.
Queue with_backlog(const Gpu &gpu) {
  const Queue queue = gpu.queue();
  const Packet kernel = gpu.call("spin_ns", 10 * MS);
  queue.run(kernel);
  queue.submit(std::vector<Packet>(100, kernel));
  return queue;
}

void destroy() {
  const Runtime runtime;
  const Gpu gpu;
  with_backlog(gpu).destroy();
}

void shut_down() {
  for (int run = 0; run < 2; ++run) {
    const Runtime runtime;
    const Gpu gpu;
    gpu.queue().submit(std::vector<Packet>(100, gpu.call("spin_ns", 10 * MS)));
  }
}

void leave() {
  HSA(hsa_init());
  with_backlog(Gpu());
}

void finish_at_exit() {
  static Queue queue;
  CHECK_EQ(std::atexit([] { queue.finish(); }), 0);
  HSA(hsa_init());
  queue = with_backlog(Gpu());
}

}  // namespace

int main(int argc, char **argv) {
  return run_scenario(argc, argv,
                      {SCENARIO(masks), SCENARIO(busy), SCENARIO(barriers), SCENARIO(spinning),
                       SCENARIO(meeting), SCENARIO(host), SCENARIO(destroy), SCENARIO(shut_down),
                       SCENARIO(leave), SCENARIO(finish_at_exit)});
}
