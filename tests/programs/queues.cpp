// Scenarios for everything that a program can ask of a queue, besides running packets. They must
// print the same with and without a proxy in front of the queue.
#include <dlfcn.h>
#include <hsa/amd_hsa_queue.h>

#include "harness.hpp"

using namespace test;

namespace {

void priority() {
  const Runtime runtime;
  const Gpu gpu;
  const Queue queue = gpu.queue();
  for (auto level : {HSA_AMD_QUEUE_PRIORITY_LOW, HSA_AMD_QUEUE_PRIORITY_HIGH}) {
    HSA(hsa_amd_queue_set_priority(queue.raw, level));
    queue.run(gpu.call("alpha"));
  }
  report("bad_level", hsa_amd_queue_set_priority(queue.raw, hsa_amd_queue_priority_t(3)));
  queue.destroy();
}

void cu_mask() {
  const Runtime runtime;
  const Gpu gpu;
  const Queue queue = gpu.queue();
  const uint32_t wanted = 0x0f0f;
  HSA(hsa_amd_queue_cu_set_mask(queue.raw, 32, &wanted));
  uint32_t mask = 0;
  HSA(hsa_amd_queue_cu_get_mask(queue.raw, 32, &mask));
  // The mask is printed, for comparison with an untraced run, and is not checked here: ROCr 7.2
  // returns more bits than were set.
  report("mask", mask);
  report("bad_length", hsa_amd_queue_cu_set_mask(queue.raw, 7, &wanted));
  queue.run(gpu.call("alpha"));
  queue.destroy();
}

void info() {
  const Runtime runtime;
  const Gpu gpu;
  // `hsa_amd_queue_get_info` is looked up at run time, because it exists only from ROCm 6.2 on.
  const auto get_info = reinterpret_cast<hsa_status_t (*)(hsa_queue_t *, int, void *)>(
      dlsym(RTLD_DEFAULT, "hsa_amd_queue_get_info"));
  std::vector<Queue> queues;
  for (hsa_queue_type32_t type : {HSA_QUEUE_TYPE_MULTI, HSA_QUEUE_TYPE_SINGLE}) {
    const Queue queue = gpu.queue(256, type);
    queues.push_back(queue);
    report("type", queue.raw->type);
    report("features", queue.raw->features);
    CHECK_EQ(queue.raw->size, 256);
    // HIP reads the two aperture addresses from the queue's structure and passes them to kernels,
    // so a proxy must have the real queue's values.
    const auto *amd = reinterpret_cast<const amd_queue_t *>(queue.raw);
    report("group_aperture", amd->group_segment_aperture_base_hi);
    report("private_aperture", amd->private_segment_aperture_base_hi);
    for (uint32_t i = 0; i < queue.raw->size; ++i) {
      const Packet &slot = static_cast<Packet *>(queue.raw->base_address)[i];
      CHECK_EQ(slot.dispatch.header & 0xff, HSA_PACKET_TYPE_INVALID);
    }
    if (get_info != nullptr) {
      hsa_agent_t agent{};
      HSA(get_info(queue.raw, 0, &agent));
      CHECK_EQ(agent.handle, gpu.agent.handle);
      uint64_t doorbell = 0;
      HSA(get_info(queue.raw, 1, &doorbell));
      CHECK(doorbell != 0);
    }
    queue.run(gpu.call("alpha"));
  }
  CHECK(queues[0].raw->id != queues[1].raw->id);
  for (const Queue &queue : queues) {
    queue.destroy();
  }
}

// Checks that the write index minus the read index, both loaded with relaxed ordering, is the
// number of packets that the GPU has yet to read. Newer HIP chooses a queue by that number. In the
// second round the packets share a completion signal, which makes a tracer add packets that must
// not be counted.
void depth() {
  const Runtime runtime;
  const Gpu gpu;
  const Queue queue = gpu.queue(64);
  const auto unread = [&] {
    return hsa_queue_load_write_index_relaxed(queue.raw) - hsa_queue_load_read_index_relaxed(queue.raw);
  };
  const Packet alpha = gpu.call("alpha");
  for (int round = 0; round < 3; ++round) {
    const hsa_signal_t left = round == 1 ? make_signal(50) : NO_SIGNAL;
    const hsa_signal_t gate = queue.hold();
    for (uint64_t sent = 1; sent <= 50; ++sent) {
      queue.submit(alpha.signal(left));
      // The count of unread packets may be one too high, since the GPU may not yet have read the
      // barrier that holds the queue.
      CHECK(unread() - sent <= 1);
    }
    hsa_signal_store_screlease(gate, 0);
    queue.finish();
    await([&] { return unread() == 0; });
  }
  queue.destroy();
}

// Submits packets with each of the three ways to advance a queue's write index, combined with each
// of the four functions that can ring its doorbell.
void indices() {
  const Runtime runtime;
  const Gpu gpu;
  const Queue queue = gpu.queue(64, HSA_QUEUE_TYPE_SINGLE);
  uint32_t *sum = gpu.allocate();
  const hsa_signal_t done = make_signal();
  uint64_t index = 0;
  for (auto *ring : {hsa_signal_store_relaxed, hsa_signal_store_screlease,
                     hsa_signal_silent_store_relaxed, hsa_signal_silent_store_screlease}) {
    for (int way = 0; way < 3; ++way, ++index) {
      CHECK_EQ(hsa_queue_load_write_index_scacquire(queue.raw), index);
      if (way == 0) hsa_queue_store_write_index_screlease(queue.raw, index + 1);
      if (way == 1) CHECK_EQ(hsa_queue_cas_write_index_relaxed(queue.raw, index, index + 1), index);
      if (way == 2) CHECK_EQ(hsa_queue_add_write_index_relaxed(queue.raw, 1), index);
      hsa_signal_store_relaxed(done, 1);
      queue.write(index, gpu.call("add_word", sum, 1).signal(done));
      ring(queue.raw->doorbell_signal, index);
      wait(done);
      await([&] { return hsa_queue_load_read_index_scacquire(queue.raw) == index + 1; });
    }
  }
  CHECK_EQ(load(sum), 12);
  queue.destroy();
}

void size_limits() {
  const Runtime runtime;
  const Gpu gpu;
  uint32_t least = 0;
  uint32_t most = 0;
  HSA(hsa_agent_get_info(gpu.agent, HSA_AGENT_INFO_QUEUE_MIN_SIZE, &least));
  HSA(hsa_agent_get_info(gpu.agent, HSA_AGENT_INFO_QUEUE_MAX_SIZE, &most));
  for (uint32_t size : {0U, least / 2, least, 100U, most, most * 2, 1U << 31}) {
    Queue queue{};
    const hsa_status_t status = hsa_queue_create(gpu.agent, size, HSA_QUEUE_TYPE_MULTI, nullptr,
                                                 nullptr, UINT32_MAX, UINT32_MAX, &queue.raw);
    report(("status_" + std::to_string(size)).c_str(), status);
    CHECK_EQ(status == HSA_STATUS_SUCCESS, size == least || size == most);
    if (status == HSA_STATUS_SUCCESS) {
      CHECK_EQ(queue.raw->size, size);
      queue.run(gpu.call("alpha"));
      queue.destroy();
    }
  }
  hsa_queue_t *queue = nullptr;
  const auto create = [](hsa_agent_t agent, hsa_queue_type32_t type, hsa_queue_t **out) {
    return hsa_queue_create(agent, 64, type, nullptr, nullptr, 0, 0, out);
  };
  report("bad_type", create(gpu.agent, 9, &queue));
  report("no_agent", create({0}, HSA_QUEUE_TYPE_MULTI, &queue));
  report("cpu_agent", create(agents(HSA_DEVICE_TYPE_CPU).at(0), HSA_QUEUE_TYPE_MULTI, &queue));
  report("no_result", create(gpu.agent, HSA_QUEUE_TYPE_MULTI, nullptr));
  report("destroy_null", hsa_queue_destroy(nullptr));
}

void error_callback() {
  const Runtime runtime;
  const Gpu gpu;
  struct Seen {
    hsa_status_t status;
    hsa_queue_t *source;
    uint32_t calls;
  } seen{};
  const auto on_error = [](hsa_status_t status, hsa_queue_t *source, void *data) {
    auto *seen = static_cast<Seen *>(data);
    seen->status = status;
    seen->source = source;
    store(&seen->calls, seen->calls + 1);
  };
  Queue queue{};
  HSA(hsa_queue_create(gpu.agent, 64, HSA_QUEUE_TYPE_MULTI, on_error, &seen, UINT32_MAX,
                       UINT32_MAX, &queue.raw));
  queue.run(gpu.call("alpha"));
  Packet no_dimensions = gpu.call("beta");
  no_dimensions.dispatch.setup = 0;
  queue.submit(no_dimensions);
  await([&] { return load(&seen.calls) != 0; });
  report("status", seen.status);
  CHECK(seen.status != HSA_STATUS_SUCCESS);
  CHECK(seen.source == queue.raw);
  queue.destroy();
  CHECK_EQ(load(&seen.calls), 1);
}

void profiler_off() {
  const Runtime runtime;
  const Gpu gpu;
  const Queue queue = gpu.profiled_queue();
  HSA(hsa_amd_profiling_set_profiler_enabled(queue.raw, 0));
  queue.submit(gpu.call("alpha"));
  queue.run(gpu.call("beta"));
  queue.destroy();
}

// Creates, uses and destroys 20 queues, one after another. The runtime gives new queues the
// addresses and doorbells of those that were destroyed.
void short_lived_queues() {
  const Runtime runtime;
  const Gpu gpu;
  for (uint32_t i = 1; i <= 20; ++i) {
    const Queue queue = gpu.queue(64);
    queue.submit(gpu.call("alpha").grid(i));
    queue.finish();
    if (i % 2 == 0) HSA(hsa_queue_inactivate(queue.raw));
    queue.destroy();
  }
}

// Has far more queues at once than a real program would, and runs one kernel on each.
void many_queues() {
  const Runtime runtime;
  const Gpu gpu;
  std::vector<Queue> queues(600);
  for (Queue &queue : queues) queue = gpu.queue(64);
  for (const Queue &queue : queues) queue.run(gpu.call("alpha"));
}

}  // namespace

int main(int argc, char **argv) {
  return run_scenario(argc, argv,
                      {SCENARIO(priority), SCENARIO(cu_mask), SCENARIO(info), SCENARIO(depth), SCENARIO(indices),
                       SCENARIO(size_limits), SCENARIO(error_callback), SCENARIO(profiler_off),
                       SCENARIO(short_lived_queues), SCENARIO(many_queues)});
}
