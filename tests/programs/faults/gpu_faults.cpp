// HSA programs whose kernels fault or stall. They need the kernels of `suspects.cl`.
#include "harness.hpp"

using namespace test;

namespace {

constexpr uint64_t MIB = 1 << 20;
constexpr uint64_t WILD = 0xbad0000;

// What the program's own handler of an error does, if it has one.
enum Handler : uint64_t { NONE, DECLINES, HANDLES };
uint32_t handled = 0;

// Waits for the runtime to abort the process, or for the program's handler to have dealt with the
// error. The GPU has stopped, so the runtime is not shut down.
[[noreturn]] void await_the_end() {
  await([] { return load(&handled) != 0; });
  std::exit(3);
}

void wait_for_a_line() {
  report("ready", 1);
  CHECK(std::getchar() != EOF);
}

// Nothing waits for the 50 kernels before `bad`, so only a tracer's own search can find them finished.
void submit_among_others(const Gpu &gpu, Queue queue, const Packet &bad) {
  std::vector<Packet> packets(50, gpu.call("alpha"));
  packets.insert(packets.end(), {bad, gpu.call("beta")});
  queue.submit(packets);
}

// Takes a `Handler`.
void wild_pointer() {
  HSA(hsa_init());
  const auto on_event = [](const hsa_amd_event_t *event, void *) {
    report("address", event->memory_fault.virtual_address);
    if (number(0, NONE) == DECLINES) return HSA_STATUS_ERROR;
    store(&handled, 1);
    return HSA_STATUS_SUCCESS;
  };
  if (number(0, NONE) != NONE) HSA(hsa_amd_register_system_event_handler(on_event, nullptr));
  const Gpu gpu;
  submit_among_others(gpu, gpu.queue(), gpu.call("poke_word", WILD, 5));
  await_the_end();
}

// Takes a `Handler`, and the number of dimensions, which a GPU refuses if it is 0. A line on stdin
// ends a program that has no handler.
void queue_error() {
  HSA(hsa_init());
  const Gpu gpu;
  static Queue queue;
  void (*on_error)(hsa_status_t, hsa_queue_t *, void *) = [](hsa_status_t status, hsa_queue_t *source, void *data) {
    CHECK(source == queue.raw && data == &handled);
    report("status", status);
    store(&handled, 1);
  };
  if (number(0, NONE) == NONE) on_error = nullptr;
  HSA(hsa_queue_create(gpu.agent, 64, HSA_QUEUE_TYPE_MULTI, on_error, &handled, UINT32_MAX, UINT32_MAX, &queue.raw));
  report("queue", uint64_t(queue.raw));
  // This kernel runs on another queue throughout, and is not to blame.
  uint32_t *started = gpu.allocate();
  gpu.queue().submit(gpu.call("meet_word", started, 2));
  await([&] { return load(started) == 1; });
  Packet bad = gpu.call("poke_word", gpu.allocate(), 0);
  bad.dispatch.setup = number(1, 0);
  submit_among_others(gpu, queue, bad);
  if (on_error != nullptr) await_the_end();
  CHECK(std::getchar() != EOF);
  std::exit(4);
}

void *device_memory(const Gpu &gpu, uint64_t bytes) {
  void *memory = nullptr;
  HSA(hsa_amd_memory_pool_allocate(gpu.device_pool(), bytes, 0, &memory));
  return memory;
}

// Writes just past a buffer's end, while a kernel on another queue and one on another GPU wait. It
// takes the number of kernels to run between the allocation and the fault.
void overflow() {
  HSA(hsa_init());
  const Gpu gpu;
  const Gpu other(1);
  void *buffer = device_memory(gpu, 8 * MIB);
  report("buffer", uint64_t(buffer));
  const Queue queue = gpu.queue();
  const Packet alpha = gpu.call("alpha");
  for (uint32_t i = 1; i <= number(0, 0); ++i) queue.submit(alpha.grid(1 + i * i % 9973));
  other.queue().submit(other.call("wait_word", other.allocate(), 1));
  gpu.queue().submit(gpu.call("wait_word", gpu.allocate(), 7));
  submit_among_others(gpu, queue, gpu.call("poke_word", buffer, 2 * MIB + 3));
  await_the_end();
}

void use_after_free() {
  HSA(hsa_init());
  const Gpu gpu;
  const Queue queue = gpu.queue();
  void *buffer = device_memory(gpu, 8 * MIB);
  report("buffer", uint64_t(buffer));
  const Packet poke = gpu.call("poke_word", buffer, MIB / 4);
  queue.run(poke);
  HSA(hsa_amd_memory_pool_free(buffer));
  queue.submit(poke);
  await_the_end();
}

// A dispatch whose two arguments are in the GPU's own memory.
Packet with_device_arguments(const Gpu &gpu, const char *name, uint64_t first, uint64_t second) {
  const uint64_t values[] = {first, second};
  void *block = device_memory(gpu, 4096);
  HSA(hsa_memory_copy(block, values, sizeof values));
  return dispatch(gpu.kernels.kernel(name), block);
}

void fault_with_device_arguments() {
  HSA(hsa_init());
  const Gpu gpu;
  gpu.queue().submit(with_device_arguments(gpu, "poke_word", WILD, 5));
  await_the_end();
}

void stall_with_device_arguments() {
  const Runtime runtime;
  const Gpu gpu;
  const Queue queue = gpu.queue();
  uint32_t *word = gpu.allocate();
  report("word", uint64_t(word));
  submit_among_others(gpu, queue, with_device_arguments(gpu, "wait_word", uint64_t(word), 9));
  wait_for_a_line();
  store(word, 9);
  queue.finish();
}

}  // namespace

int main(int argc, char **argv) {
  return run_scenario(argc, argv,
                      {SCENARIO(wild_pointer), SCENARIO(queue_error), SCENARIO(overflow), SCENARIO(use_after_free),
                       SCENARIO(fault_with_device_arguments), SCENARIO(stall_with_device_arguments)});
}
