// Creates queues with the functions that ROCr gained after 7.2, as the newest HIP does. No
// installed runtime has them, so the program calls the imitations that `present.c` puts in the AMD
// table.
#include <atomic>

#include "harness.hpp"
#include "tables.h"

using namespace test;

namespace {

template <class... Arguments>
hsa_status_t call(int entry, Arguments... arguments) {
  const char *address = std::getenv("PRESENTED_TABLE");
  CHECK(address != nullptr);
  const auto *amd = reinterpret_cast<table *>(std::strtoull(address, nullptr, 16));
  return reinterpret_cast<hsa_status_t (*)(Arguments...)>(amd->slots[entry])(arguments...);
}

// Creates four queues with one call of `hsa_amd_queue_create`: a compute queue, a queue for a copy
// engine, one whose size is invalid, and a second compute queue.
void descriptors() {
  const Runtime runtime;
  const Gpu gpu;
  static std::atomic<hsa_queue_t *> failed{nullptr};
  const uint32_t mask = 0x0ff0;
  queue_descriptor asked[4] = {};
  for (queue_descriptor &descriptor : asked) {
    descriptor.version = 1;
    descriptor.ring_bytes = 256 * 64;
    descriptor.priority = HSA_AMD_QUEUE_PRIORITY_NORMAL;
  }
  asked[0].priority = HSA_AMD_QUEUE_PRIORITY_HIGH;
  asked[0].cu_mask = &mask;
  asked[0].cu_mask_bits = 32;
  asked[1].engine = COPY_ENGINE;
  asked[2].ring_bytes = 100 * 64;
  asked[3].on_error = [](hsa_status_t, hsa_queue_t *source, void *) { failed = source; };
  queue_descriptor before[4];
  std::memcpy(before, asked, sizeof asked);

  CHECK_EQ(call(AMD_QUEUE_CREATE, gpu.agent, asked, 4U), HSA_STATUS_ERROR_INVALID_ARGUMENT);
  CHECK(asked[0].queue != nullptr && asked[2].queue == nullptr && asked[3].queue != nullptr);
  CHECK_EQ(asked[0].queue->size, 256);
  CHECK_EQ(asked[1].queue->id, COPY_QUEUE_ID);
  CHECK_EQ(asked[1].queue->size, 256 * 64);
  for (int i = 0; i < 4; ++i) {
    CHECK(asked[i].ring_bytes == before[i].ring_bytes && asked[i].on_error == before[i].on_error);
  }

  const Queue first{asked[0].queue};
  first.submit(std::vector<Packet>(9, gpu.call("alpha")));
  first.run(gpu.call("beta"));
  HSA(call(SIGNAL_SEMAPHORE, first.raw, uint64_t(5), uint64_t(7)));
  HSA(call(WAIT_SEMAPHORE, first.raw, uint64_t(5), uint64_t(7)));
  first.destroy();
  const Queue last{asked[3].queue};
  last.submit(Packet::of_type(hsa_packet_type_t(7)));
  await([] { return failed != nullptr; });
  CHECK(failed == last.raw);
  last.destroy();
}

Queue acquire(const Gpu &gpu) {
  Queue queue{};
  HSA(call(COUNTED_ACQUIRE, gpu.agent, uint32_t(HSA_QUEUE_TYPE_MULTI),
           uint32_t(HSA_AMD_QUEUE_PRIORITY_NORMAL), queue_error_fn(nullptr), static_cast<void *>(nullptr),
           uint64_t(0), &queue.raw));
  return queue;
}

// Acquires and releases several handles to one shared hardware queue, and submits through all of
// them. The packets must run in the order in which they were submitted.
void counted() {
  const Runtime runtime;
  const Gpu gpu;
  const Packet alpha = gpu.call("alpha");
  uint32_t count = 0;
  for (int round = 0; round < 3; ++round) {
    const Queue users[] = {acquire(gpu), acquire(gpu), acquire(gpu)};
    const hsa_signal_t gate = users[0].hold();
    // These 60 dispatches share a completion signal, so a tracer adds a barrier for each. They fit
    // the hardware ring of 64 packets untraced, but not with those barriers.
    const hsa_signal_t done = make_signal(60);
    for (int i = 0; i < 60; ++i) {
      users[i < 50 ? 0 : 1 + i % 2].submit(alpha.grid(++count).signal(done));
    }
    hsa_signal_store_screlease(gate, 0);
    wait(done);
    HSA(call(COUNTED_RELEASE, users[0].raw));
    users[2].run(alpha.grid(++count));
    HSA(call(COUNTED_RELEASE, users[2].raw));
    users[1].run(alpha.grid(++count));
    HSA(call(COUNTED_RELEASE, users[1].raw));
  }
}

// Releases the only handle to a shared hardware queue while packets are still waiting in it. The
// hardware queue lives on after the release, so those packets must still run.
void released_while_busy() {
  const Runtime runtime;
  const Gpu gpu;
  const Queue queue = acquire(gpu);
  const hsa_signal_t gate = queue.hold();
  const hsa_signal_t done = make_signal(60);
  for (int i = 0; i < 60; ++i) {
    queue.submit(gpu.call("alpha").signal(done));
  }
  HSA(call(COUNTED_RELEASE, queue.raw));
  hsa_signal_store_screlease(gate, 0);
  wait(done);
}

// Asks a queue for each of 20 attributes, and reports those that get an answer. It checks that each
// answer came from the hardware queue and not from a proxy, except that the doorbell's address may
// be the one in the queue's doorbell signal.
void attributes() {
  const Runtime runtime;
  const Gpu gpu;
  const Queue queue = gpu.queue();
  for (uint32_t attribute = 0; attribute < 20; ++attribute) {
    int64_t answer[2] = {-1, 0};
    const hsa_status_t status = call(QUEUE_GET_INFO, queue.raw, attribute, &answer[0]);
    if (status == HSA_STATUS_ERROR_INVALID_ARGUMENT) continue;
    HSA(status);
    const int64_t doorbell = reinterpret_cast<const int64_t *>(queue.raw->doorbell_signal.handle)[1];
    CHECK(answer[1] == 1 && (answer[0] == attribute || (attribute == 1 && answer[0] == doorbell)));
    report("answered", attribute);
  }
  queue.destroy();
}

}  // namespace

int main(int argc, char **argv) {
  return run_scenario(argc, argv,
                      {SCENARIO(descriptors), SCENARIO(counted), SCENARIO(released_while_busy), SCENARIO(attributes)});
}
