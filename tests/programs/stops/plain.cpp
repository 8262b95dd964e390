// HSA programs for tools that stop a queue, and the replay of what examples/capture.rs saves.
#include <hsa/amd_hsa_signal.h>

#include <fstream>
#include <map>
#include <sstream>

#include "harness.hpp"

using namespace test;

namespace {

std::string contents(const std::string &name) {
  const std::ifstream file(std::string(arguments[0]) + "/" + name, std::ios::binary);
  CHECK(file.good());
  std::ostringstream all;
  all << file.rdbuf();
  return all.str();
}

void *on_device(const Gpu &gpu, const std::string &bytes) {
  void *memory = nullptr;
  HSA(hsa_amd_memory_pool_allocate(gpu.device_pool(), bytes.size(), 0, &memory));
  HSA(hsa_memory_copy(memory, bytes.data(), bytes.size()));
  return memory;
}

// Runs the dispatch that is saved in a folder, with its arguments in the GPU's memory, and checks that
// each buffer ends as it did then.
void replay() {
  const Runtime runtime;
  const Gpu gpu;
  const Executable code(gpu.agent, (std::string(arguments[0]) + "/code").c_str());
  std::string block = contents("arguments");
  std::map<uint64_t, void *> buffers;
  std::istringstream pointers(contents("pointers"));
  for (uint64_t offset = 0, old = 0, pointer = 0; pointers >> offset >> old;) {
    if (buffers.count(old) == 0) buffers[old] = on_device(gpu, contents(std::to_string(old) + ".before"));
    std::memcpy(&pointer, &block.at(offset), sizeof pointer);
    pointer += uint64_t(buffers[old]) - old;
    std::memcpy(&block.at(offset), &pointer, sizeof pointer);
  }
  Packet packet{};
  std::memcpy(&packet, contents("packet").data(), sizeof packet);
  packet.dispatch.kernel_object = code.kernel(contents("name")).object;
  packet.dispatch.kernarg_address = on_device(gpu, block);
  const Queue queue = gpu.queue();
  queue.submit(packet.signal(NO_SIGNAL));
  queue.finish();
  for (const auto &[old, memory] : buffers) {
    const std::string expected = contents(std::to_string(old) + ".after");
    std::string found(expected.size(), '?');
    HSA(hsa_memory_copy(found.data(), memory, found.size()));
    CHECK(found == expected);
  }
  report("buffers", buffers.size());
}

// Exits with 100 kernels submitted. With the argument 1 it has waited for them.
void exits() {
  HSA(hsa_init());
  const Gpu gpu;
  const Queue queue = gpu.queue();
  for (int i = 0; i < 100; ++i) queue.submit(gpu.call("alpha"));
  if (number(0, 0) == 1) queue.finish();
}

// Starts 100 kernels, and leaves it to a tool to end the process: two threads must not exit at once.
void stays() {
  HSA(hsa_init());
  const Gpu gpu;
  const Queue queue = gpu.queue();
  const hsa_signal_t gate = queue.hold();
  for (int i = 0; i < 100; ++i) queue.submit(gpu.call("alpha"));
  reinterpret_cast<amd_signal_t *>(gate.handle)->value = 0;
  pause();
}

// Destroys a queue whose kernel has not started.
void destroys() {
  const Runtime runtime;
  const Gpu gpu;
  const Queue queue = gpu.queue();
  queue.hold();
  queue.submit(gpu.call("alpha"));
  queue.destroy();
}

// Counts kernels without the barrier bit down on one signal, in two runs of the runtime.
void shares() {
  for (int run = 0; run < 2; ++run) {
    const Runtime runtime;
    const Gpu gpu;
    const Queue queue = gpu.queue();
    const hsa_signal_t signal = make_signal(50);
    for (int i = 0; i < 50; ++i) queue.submit(gpu.call("alpha").unordered().signal(signal));
    wait(signal);
    queue.destroy();
  }
}

}  // namespace

int main(int argc, char **argv) {
  return run_scenario(argc, argv, {SCENARIO(replay), SCENARIO(exits), SCENARIO(stays),
                                   SCENARIO(destroys), SCENARIO(shares)});
}
