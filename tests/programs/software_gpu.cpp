// Scenarios that test the software GPU itself, with no tool loaded.
#include <algorithm>
#include <numeric>

#include "harness.hpp"
using namespace test;

namespace {

constexpr size_t MIB = 1 << 20;

void *device_memory(const Gpu &gpu, size_t bytes) {
  void *memory = nullptr;
  HSA(hsa_amd_memory_pool_allocate(gpu.device_pool(), bytes, 0, &memory));
  return memory;
}

void check_pending(hsa_signal_t signal) {
  sleep_ms(20);
  CHECK_EQ(value_of(signal), 1);
}

Packet vendor(uint32_t format, Packet packet = Packet::of_type(HSA_PACKET_TYPE_VENDOR_SPECIFIC)) {
  packet.words[0] = (packet.words[0] & 0xff00) | format << 16;
  return packet;
}

void add_three() {
  const Runtime runtime;
  const Gpu gpu;
  const Queue queue = gpu.queue();
  uint32_t *word = gpu.allocate();
  queue.run(gpu.call("add_word", word, 3));
  CHECK_EQ(load(word), 3);
  queue.destroy();
}

void times() {
  const Runtime runtime;
  const Gpu gpu;
  const hsa_signal_t done = make_signal();
  const Queue queue = gpu.profiled_queue();
  report("before", now_ns());
  queue.submit(gpu.call("spin_ns", 5000000).signal(done));
  wait(done);
  report("after", now_ns());
  report("start", gpu.times(done).start);
  report("end", gpu.times(done).end);
}

void barriers() {
  const Runtime runtime;
  const Gpu gpu;
  const Queue queue = gpu.queue();
  const hsa_signal_t first = make_signal(), second = make_signal(), value = make_signal(0x10);
  const hsa_signal_t either = make_signal(), both = make_signal(), reached = make_signal();
  Packet at_least_three = vendor(2).signal(reached);
  at_least_three.barrier.dep_signal[0] = value;
  at_least_three.words[4] = 3;
  at_least_three.words[6] = 0xf;
  at_least_three.words[8] = HSA_SIGNAL_CONDITION_GTE;
  queue.submit({barrier({first, second}, HSA_PACKET_TYPE_BARRIER_OR).signal(either),
                barrier({first, second}).signal(both), at_least_three});
  check_pending(either);
  hsa_signal_store_screlease(second, 0);
  wait(either);
  check_pending(both);
  hsa_signal_store_screlease(first, 0);
  wait(both);
  check_pending(reached);
  hsa_signal_store_screlease(value, 0x13);
  wait(reached);
}

void clusters() {
  const Runtime runtime;
  const Gpu gpu;
  uint32_t *word = gpu.allocate();
  const hsa_signal_t gate = make_signal(), done = make_signal();
  Packet packet = vendor(3, gpu.call("add_word", word, 1).workgroup(8, 2)).signal(done);
  packet.words[0] |= 3 << 24;
  packet.words[3] = 5;
  packet.words[4] = 6 | 7 << 16;
  packet.words[5] = 2 | 3 << 8 | 1 << 16;
  packet.dispatch.reserved2 = gate.handle;
  gpu.queue().submit(packet);
  check_pending(done);
  hsa_signal_store_screlease(gate, 0);
  wait(done);
  CHECK_EQ(load(word), 1);
}

void settings() {
  const Runtime runtime;
  const Gpu gpu;
  const Queue queue = gpu.queue();
  for (const uint32_t mask : {0x0f, 0xf0}) {
    queue.run(gpu.call("alpha"));
    HSA(hsa_amd_queue_cu_set_mask(queue.raw, 32, &mask));
  }
  HSA(hsa_amd_queue_set_priority(queue.raw, HSA_AMD_QUEUE_PRIORITY_HIGH));
  queue.run(gpu.call("alpha"));
  const Queue cooperative = gpu.queue(64, HSA_QUEUE_TYPE_COOPERATIVE);
  cooperative.run(gpu.call("beta"));
  cooperative.destroy();
}

// Runs kernels that need scratch memory, in two sizes. The larger size is so large that the runtime
// takes the memory back after each dispatch, and the queue has to ask for it again.
void scratch() {
  const Runtime runtime;
  const Gpu gpu;
  const Queue queue = gpu.queue();
  for (const uint32_t bytes : {1024, 1024, 65536, 65536}) {
    Packet packet = gpu.call("alpha").grid(4096).workgroup(64);
    packet.dispatch.private_segment_size = bytes;
    queue.run(packet);
  }
  // ROCr can hang if a queue is destroyed while it is reclaiming that queue's scratch memory.
  // Waiting for one more barrier ensures that it has finished.
  queue.finish();
  queue.destroy();
}

void reload() {
  const Runtime runtime;
  const Gpu gpu;
  const Queue queue = gpu.queue();
  for (char **path = arguments; *path != nullptr; ++path) {
    const Executable executable(gpu.agent, *path);
    queue.run(dispatch(executable.kernel(path == arguments ? "alpha" : "omega")));
    executable.destroy();
  }
}

void stall() {
  const Runtime runtime;
  CHECK_EQ(call_by_name("aqltap_softgpu_stall", 2), -1);
  CHECK_EQ(call_by_name("aqltap_softgpu_stall", 0), 0);
  const Gpu stalled(0), other(1);
  const hsa_signal_t done = make_signal();
  stalled.queue().submit(stalled.call("alpha").signal(done));
  other.queue().run(other.call("beta"));
  check_pending(done);
  CHECK_EQ(call_by_name("aqltap_softgpu_resume", -1), 0);
  wait(done);
}

void stall_by_file() {
  const Runtime runtime;
  const Gpu gpu;
  const char *path = std::getenv("AQLTAP_SOFTGPU_STALL_FILE");
  CHECK(path != nullptr && creat(path, 0600) >= 0);
  const hsa_signal_t done = make_signal();
  gpu.queue().submit(gpu.call("alpha").signal(done));
  check_pending(done);
  CHECK_EQ(unlink(path), 0);
  wait(done);
}

void queue_errors() {
  const Runtime runtime;
  const Gpu gpu;
  Packet no_dimensions = gpu.call("alpha"), much_lds = gpu.call("alpha");
  no_dimensions.dispatch.setup = 0;
  much_lds.dispatch.group_segment_size = MIB;
  const std::pair<Packet, hsa_status_t> cases[] = {
      {no_dimensions, HSA_STATUS_ERROR_INCOMPATIBLE_ARGUMENTS},
      {much_lds, HSA_STATUS_ERROR_INVALID_ALLOCATION},
      {dispatch(Kernel{}), HSA_STATUS_ERROR_INVALID_CODE_OBJECT},
      {Packet::of_type(HSA_PACKET_TYPE_AGENT_DISPATCH), HSA_STATUS_ERROR_INVALID_PACKET_FORMAT},
      {gpu.call("alpha").workgroup(1024, 2), HSA_STATUS_ERROR_INVALID_ARGUMENT},
      {Packet{}, HSA_STATUS_ERROR_INVALID_PACKET_FORMAT}};
  for (const auto &[packet, expected] : cases) {
    uint32_t status = 0;
    const auto note = [](hsa_status_t error, hsa_queue_t *, void *word) {
      store(static_cast<uint32_t *>(word), error);
    };
    Queue queue{};
    HSA(hsa_queue_create(gpu.agent, 64, HSA_QUEUE_TYPE_MULTI, note, &status, 0, 0, &queue.raw));
    queue.submit({gpu.call("beta"), packet, gpu.call("gamma")});
    await([&] { return load(&status) != 0; });
    CHECK_EQ(status, expected);
    queue.destroy();
  }
}

void copies() {
  const Runtime runtime;
  const Gpu gpu;
  const hsa_agent_t cpu = agents(HSA_DEVICE_TYPE_CPU).at(0);
  std::vector<uint8_t> sent(MIB), received(MIB);
  std::iota(sent.begin(), sent.end(), 1);
  auto *device = static_cast<uint8_t *>(device_memory(gpu, 2 * MIB));
  HSA(hsa_amd_memory_fill(device, 0x07070707, MIB / 2));
  HSA(hsa_memory_copy(device + 1, sent.data(), MIB - 2));
  HSA(hsa_memory_copy(received.data(), device, MIB));
  CHECK(received.front() == 7 && received.back() == 7);
  CHECK(std::equal(sent.begin(), sent.end() - 2, received.begin() + 1));

  auto *host = gpu.allocate<uint8_t>(MIB);
  const hsa_signal_t gate = make_signal(), done = make_signal();
  HSA(hsa_amd_profiling_async_copy_enable(true));
  HSA(hsa_amd_memory_async_copy(host, cpu, device, gpu.agent, MIB, 1, &gate, done));
  check_pending(done);
  const uint64_t before = now_ns();
  hsa_signal_store_screlease(gate, 0);
  wait(done);
  CHECK(std::equal(received.begin(), received.end(), host));
  hsa_amd_profiling_async_copy_time_t time{};
  HSA(hsa_amd_profiling_get_async_copy_time(done, &time));
  CHECK(before <= time.start && time.start < time.end && time.end <= now_ns());
  report("start", time.start);
  report("end", time.end);
}

void copy_rect() {
  const Runtime runtime;
  const Gpu gpu;
  auto *from = gpu.allocate<uint8_t>(4096), *to = gpu.allocate<uint8_t>(4096);
  for (size_t i = 0; i < 4096; ++i) from[i] = 1 + i % 251;
  const hsa_pitched_ptr_t source{from, 64, 1024}, target{to, 32, 512};
  const hsa_dim3_t source_at{1, 2, 1}, target_at{2, 1, 0}, range{7, 3, 2};
  const hsa_signal_t done = make_signal();
  HSA(hsa_amd_memory_async_copy_rect(&target, &target_at, &source, &source_at, &range, gpu.agent,
                                     hsaHostToDevice, 0, nullptr, done));
  wait(done);
  for (size_t i = 0; i < 4096; ++i) {
    const size_t x = i % 32 - 2, y = i % 512 / 32 - 1, z = i / 512;
    CHECK_EQ(to[i], x < 7 && y < 3 && z < 2 ? from[x + 1 + (y + 2) * 64 + (z + 1) * 1024] : 0);
  }
}

// Checks that an allocation fails when device memory runs out, and succeeds once memory has been
// freed. The test must give the GPU 256 MiB.
void exhaustion() {
  const Runtime runtime;
  const Gpu gpu;
  const auto available = [&] {
    constexpr uint32_t MEMORY_AVAIL = 0xA015;
    uint64_t bytes = 0;
    HSA(call_by_name("hsa_agent_get_info", gpu.agent, MEMORY_AVAIL, &bytes));
    return bytes;
  };
  const bool can_ask = number(0, 0) != 0;
  const uint64_t before = can_ask ? available() : 0;
  void *first = device_memory(gpu, 160 * MIB), *second = nullptr;
  if (can_ask) CHECK_EQ(before - available(), 160 * MIB);
  CHECK_EQ(hsa_amd_memory_pool_allocate(gpu.device_pool(), 160 * MIB, 0, &second),
           HSA_STATUS_ERROR_OUT_OF_RESOURCES);
  HSA(hsa_amd_memory_pool_free(first));
  device_memory(gpu, 160 * MIB);
}

// Maps one allocation of virtual memory at two addresses, and checks that a kernel's write through
// one address is visible to the host through the other.
void virtual_memory() {
  const Runtime runtime;
  const Gpu gpu;
  constexpr size_t SIZE = 2 * MIB, WORDS = SIZE / 4, NONE = 0;
  struct Access {
    uint32_t permissions;
    hsa_agent_t agent;
  };
  const Access access[] = {{3, gpu.agent}, {3, agents(HSA_DEVICE_TYPE_CPU).at(0)}};
  uint64_t handle = 0;
  uint32_t *first = nullptr;
  HSA(call_by_name("hsa_amd_vmem_address_reserve", &first, 2 * SIZE, NONE, NONE));
  HSA(call_by_name("hsa_amd_vmem_handle_create", gpu.device_pool(), SIZE, 0, NONE, &handle));
  uint32_t *second = first + WORDS;
  for (uint32_t *address : {first, second}) {
    HSA(call_by_name("hsa_amd_vmem_map", address, SIZE, NONE, handle, NONE));
    HSA(call_by_name("hsa_amd_vmem_set_access", address, SIZE, access, size_t{2}));
  }
  store(first + 9, 4);
  gpu.queue().run(gpu.call("add_word", second + 9, 3));
  CHECK_EQ(load(first + 9), 7);
  for (uint32_t *address : {first, second}) {
    HSA(call_by_name("hsa_amd_vmem_unmap", address, SIZE));
  }
  HSA(call_by_name("hsa_amd_vmem_handle_release", handle));
  HSA(call_by_name("hsa_amd_vmem_address_free", first, 2 * SIZE));
}

void restart() {
  for (int i = 0; i < 3; ++i) add_three();
}

// Forks children before and after starting the runtime. One child starts a runtime of its own, ten
// exit at once, and one executes the command in the arguments, which should use the GPU.
void forks() {
  in_child(add_three);
  const Runtime runtime;
  const Gpu gpu;
  const Queue queue = gpu.queue();
  for (int i = 0; i < 10; ++i) {
    queue.submit(std::vector<Packet>(100, gpu.call("alpha")));
    in_child([] {});
  }
  in_child([] { CHECK_EQ(execv(arguments[0], arguments), 0); });
  queue.finish();
}

void shut_down_under_load() {
  const Runtime runtime;
  const Gpu gpu;
  const hsa_signal_t done = make_signal(1000);
  gpu.queue().submit(std::vector<Packet>(1000, gpu.call("spin_ns", 100000).signal(done)));
  await([&] { return value_of(done) < 1000; });
  std::atexit([] { sleep_ms(1200); });
}

// The scenarios below break the rules of the hardware on purpose, and the test expects the process
// to be killed for it.

void mistake() {
  const Runtime runtime;
  const Gpu gpu;
  const Queue queue = gpu.queue();
  const std::string which = arguments[0];
  alignas(64) static uint64_t not_mapped[8] = {1, 1};
  const hsa_signal_t fake{reinterpret_cast<uint64_t>(not_mapped)};
  Packet packet = gpu.call("alpha");
  if (which == "fake_signal") packet = packet.signal(fake);
  if (which == "fake_dependency") packet = barrier({fake});
  if (which == "fake_arguments") packet.dispatch.kernarg_address = not_mapped;
  if (which == "fake_kernel") packet.dispatch.kernel_object = fake.handle;
  if (which == "fake_pointer") packet = gpu.call("add_word", not_mapped, 1);
  if (which == "marker") packet = vendor(0xfe);
  if (which == "reserved_field") {
    packet = barrier();
    packet.barrier.reserved2 = 1;
  }
  if (which == "destroyed_signal") {
    const hsa_signal_t signal = make_signal();
    packet = packet.signal(signal);
    HSA(hsa_signal_destroy(signal));
  }
  if (which == "recycled_signal") {
    hsa_signal_t signal{};
    HSA(hsa_amd_signal_create(1, 0, nullptr, HSA_AMD_SIGNAL_AMD_GPU_ONLY, &signal));
    packet = packet.signal(signal);
    queue.hold();
    queue.submit(packet);
  }
  if (which == "header_first") {
    const uint64_t index = hsa_queue_add_write_index_screlease(queue.raw, 1);
    queue.write(index, packet.grid(7));
    // Wait for two packets on another queue. The software GPU visits its queues in turn, so by then
    // it has seen the packet above, before that packet is overwritten.
    const Queue other = gpu.queue();
    other.finish();
    other.finish();
    queue.write(index, packet);
    queue.ring(index);
  } else if (which == "early_doorbell") {
    queue.ring(hsa_queue_add_write_index_screlease(queue.raw, 1));
  } else {
    queue.submit(packet);
  }
  pause();
}

void read_device_memory() {
  const Runtime runtime;
  const Gpu gpu;
  const void *memory = device_memory(gpu, MIB);
  report("allocated", 1);
  report("word", load(static_cast<const uint32_t *>(memory)));
}

}  // namespace

int main(int argc, char **argv) {
  return run_scenario(argc, argv,
                      {SCENARIO(add_three), SCENARIO(times), SCENARIO(barriers), SCENARIO(clusters),
                       SCENARIO(settings), SCENARIO(scratch), SCENARIO(reload), SCENARIO(stall),
                       SCENARIO(stall_by_file), SCENARIO(queue_errors), SCENARIO(copies),
                       SCENARIO(copy_rect), SCENARIO(exhaustion), SCENARIO(virtual_memory),
                       SCENARIO(restart), SCENARIO(forks), SCENARIO(shut_down_under_load),
                       SCENARIO(mistake), SCENARIO(read_device_memory)});
}
