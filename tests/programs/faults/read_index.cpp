// Programs that rely on the read index and the ring's slots to say how far the GPU has got.
#include "queue_memory.hpp"

using namespace test;

namespace {

// Runs 2,000 kernels through a ring of 64 slots and 72 blocks of arguments. A block is reused once
// the read index has passed its packet. The argument picks how the index is read: 0 and 1 for the
// two functions, 2 for the field.
void reused_arguments() {
  constexpr uint32_t SLOTS = 64, BLOCKS = 72, KERNELS = 2000;
  const Runtime runtime;
  const Gpu gpu;
  const Queue queue = gpu.queue(SLOTS);
  const auto read_index = [&, way = number(0, 0)] {
    if (way == 0) return hsa_queue_load_read_index_scacquire(queue.raw);
    return way == 1 ? hsa_queue_load_read_index_relaxed(queue.raw) : read_index_field(queue);
  };
  const Kernel store_order = gpu.kernels.kernel("store_order");
  uint32_t *counter = gpu.allocate();
  uint32_t *places = gpu.allocate(KERNELS);
  uint32_t **blocks = gpu.allocate<uint32_t *>(2 * BLOCKS);
  // The GPU is held until the ring is full, so that it starts as far behind as it can be.
  const hsa_signal_t gate = queue.hold();
  for (uint32_t i = 0; i < KERNELS; ++i) {
    const uint64_t index = hsa_queue_add_write_index_screlease(queue.raw, 1);
    const auto has_room = [&] { return index - read_index() < SLOTS; };
    if (!has_room()) hsa_signal_store_screlease(gate, 0);
    await(has_room);
    uint32_t **block = &blocks[2 * (i % BLOCKS)];
    block[0] = counter;
    block[1] = &places[i];
    queue.write(index, dispatch(store_order, block));
    queue.ring(index);
  }
  hsa_signal_store_screlease(gate, 0);
  queue.finish();
  for (uint32_t i = 0; i < KERNELS; ++i) {
    CHECK_EQ(load(&places[i]), i);
  }
  queue.destroy();
}

// Fills a ring, whose size is the argument, with a shut barrier and kernels that share a signal.
// It keeps the barrier shut until a line arrives on stdin.
void full_ring() {
  const Runtime runtime;
  const Gpu gpu;
  const uint32_t size = number(0, 64);
  const Queue queue = gpu.queue(size);
  queue.run(gpu.call("alpha"));
  const hsa_signal_t gate = queue.hold();
  const hsa_signal_t counted = make_signal(size - 1);
  const Packet beta = gpu.call("beta").signal(counted);
  for (uint32_t i = 1; i < size; ++i) {
    queue.submit(beta);
  }
  report("full", 1);
  CHECK(std::getchar() != EOF);
  settle();
  CHECK_EQ(hsa_queue_load_read_index_scacquire(queue.raw), 1);
  CHECK_EQ(hsa_queue_load_read_index_relaxed(queue.raw), 1);
  CHECK(read_index_field(queue) <= 1);
  CHECK(slot_holds(queue, 1, barrier({gate})));
  for (uint32_t index = 2; index <= size; ++index) {
    CHECK(slot_holds(queue, index, beta));
  }
  hsa_signal_store_screlease(gate, 0);
  wait(counted);
  CHECK_EQ(hsa_queue_load_read_index_scacquire(queue.raw), size + 1);
  queue.destroy();
}

// Looks up the packet that stopped a queue, from the queue's error callback, as HIP does to name the
// kernel. The kernels before it share a signal, so that a tracer adds packets of its own.
void refused_packet() {
  const Runtime runtime;
  const Gpu gpu;
  struct Seen {
    uint64_t index;
    Packet packet;
    uint32_t calls;
  } seen{};
  const auto on_error = [](hsa_status_t, hsa_queue_t *source, void *data) {
    auto *seen = static_cast<Seen *>(data);
    seen->index = hsa_queue_load_read_index_relaxed(source);
    seen->packet = slot_of(Queue{source}, seen->index);
    store(&seen->calls, 1);
  };
  Queue queue{};
  HSA(hsa_queue_create(gpu.agent, 64, HSA_QUEUE_TYPE_MULTI, on_error, &seen, UINT32_MAX, UINT32_MAX, &queue.raw));
  Packet no_dimensions = gpu.call("beta");
  no_dimensions.dispatch.setup = 0;
  const Packet before = gpu.call("alpha").signal(make_signal(3));
  const Packet after = gpu.call("gamma");
  queue.submit({before, before, before, no_dimensions, after});
  await([&] { return load(&seen.calls) != 0; });
  CHECK_EQ(seen.index, 3);
  CHECK_EQ(seen.packet.dispatch.header & 0xff, HSA_PACKET_TYPE_KERNEL_DISPATCH);
  CHECK_EQ(seen.packet.dispatch.kernel_object, no_dimensions.dispatch.kernel_object);
  await([&] { return read_index_field(queue) == 3; });
  CHECK(slot_holds(queue, 3, no_dimensions) && slot_holds(queue, 4, after));
  queue.destroy();
}

}  // namespace

int main(int argc, char **argv) {
  return run_scenario(argc, argv, {SCENARIO(reused_arguments), SCENARIO(full_ring), SCENARIO(refused_packet)});
}
