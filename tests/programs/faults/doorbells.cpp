// Programs that look inside a queue's doorbell, ring it without the runtime, or ring it late.
#include <thread>

#include "queue_memory.hpp"

using namespace test;

namespace {

// A later queue may get the doorbell of a destroyed one, so queues are made twice.
void fields() {
  const Runtime runtime;
  const Gpu gpu;
  for (int round = 0; round < 2; ++round) {
    const Queue queues[] = {gpu.queue(64), gpu.queue(1024, HSA_QUEUE_TYPE_SINGLE),
                            gpu.queue(64, HSA_QUEUE_TYPE_COOPERATIVE)};
    for (const Queue &queue : queues) {
      queue.run(gpu.call("alpha"));
      const amd_signal_t &doorbell = fields_of(queue.raw->doorbell_signal);
      CHECK_EQ(doorbell.kind, AMD_SIGNAL_KIND_DOORBELL);
      CHECK(doorbell.queue_ptr == &fields_of(queue));
      CHECK(doorbell.hardware_doorbell_ptr != nullptr);
    }
    CHECK(doorbell_in_signal(queues[0]) != doorbell_in_signal(queues[1]));
    for (const Queue &queue : queues) {
      queue.destroy();
    }
  }
}

// Submits batches of three kernels, and rings for each by a plain store. The second queue's only
// store has the same value as the first queue's, and the third queue wraps around its ring.
void ring_by_plain_stores(volatile uint64_t *(*doorbell_of)(const Queue &)) {
  const Runtime runtime;
  const Gpu gpu;
  uint32_t *sum = gpu.allocate();
  const Packet add = gpu.call("add_word", sum, 1);
  const hsa_signal_t done = make_signal();
  for (const uint32_t batches : {1, 1, 50}) {
    const Queue queue = gpu.queue(64);
    volatile uint64_t *doorbell = doorbell_of(queue);
    CHECK(doorbell == doorbell_in_signal(queue));
    store(sum, 0);
    for (uint32_t batch = 1; batch <= batches; ++batch) {
      hsa_signal_store_screlease(done, 1);
      uint64_t index = hsa_queue_add_write_index_screlease(queue.raw, 3);
      for (const Packet &packet : {add, add, add.signal(done)}) {
        queue.write(index++, packet);
      }
      ring_at(doorbell, index - 1);
      wait(done);
      CHECK_EQ(load(sum), 3 * batch);
    }
    queue.destroy();
  }
}

void address_in_signal() { ring_by_plain_stores(doorbell_in_signal); }
void address_from_info() { ring_by_plain_stores(doorbell_from_info); }

// Of three slots, one thread fills the last and then the first. It rings for each by a plain store,
// so quickly that whoever polls sees only the lower value. Another thread then fills the middle slot,
// and rings through the runtime.
void overwritten_store() {
  const Runtime runtime;
  const Gpu gpu;
  const Queue queue = gpu.queue(64);
  const hsa_signal_t done = make_signal(3);
  const Packet packet = gpu.call("alpha").signal(done);
  const uint64_t first = hsa_queue_add_write_index_screlease(queue.raw, 2);
  std::thread([&] {
    for (const uint64_t index : {hsa_queue_add_write_index_screlease(queue.raw, 1), first}) {
      queue.write(index, packet);
      ring_at(doorbell_in_signal(queue), index);
      // Hardware sees every store, and this makes the software GPU do so too.
      settle();
    }
  }).join();
  wait(done, 2);
  queue.write(first + 1, packet);
  queue.ring(first + 1);
  wait(done);
  queue.destroy();
}

// Plays two producers. The first rings for its packet, through the runtime or, if the argument is
// 1, by a plain store. The second has reserved the next slot by then. It later copies its packet
// header first, and stalls halfway. The sleeps give a tracer the time to take that packet too early.
void half_written() {
  const Runtime runtime;
  const Gpu gpu;
  const Queue queue = gpu.queue(64);
  uint32_t *sum = gpu.allocate();
  const hsa_signal_t done = make_signal(2);
  const uint64_t first = hsa_queue_add_write_index_screlease(queue.raw, 1);
  const uint64_t second = hsa_queue_add_write_index_screlease(queue.raw, 1);
  queue.write(first, gpu.call("add_word", sum, 1).signal(done));
  if (number(0, 0) == 1) {
    ring_at(doorbell_in_signal(queue), first);
  } else {
    queue.ring(first);
  }
  wait(done, 1);
  sleep_ms(3);

  const Packet packet = gpu.call("add_word", sum, 10).signal(done);
  const auto copy_words = [&](int from, int to) {
    for (int i = from; i < to; ++i) {
      store(&slot_of(queue, second).words[i], packet.words[i]);
    }
  };
  copy_words(0, 8);
  sleep_ms(300);
  settle();
  CHECK_EQ(hsa_queue_load_read_index_scacquire(queue.raw), second);
  copy_words(8, 16);
  queue.ring(second);
  wait(done);
  CHECK_EQ(load(sum), 11);
  queue.destroy();
}

}  // namespace

int main(int argc, char **argv) {
  return run_scenario(argc, argv,
                      {SCENARIO(fields), SCENARIO(address_in_signal), SCENARIO(address_from_info),
                       SCENARIO(overwritten_store), SCENARIO(half_written)});
}
