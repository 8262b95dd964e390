// Scenarios for the tracing of HSA calls and memory copies. Most of them differ in how they treat a
// copy's completion signal.
#include <atomic>
#include <thread>

#include "harness.hpp"

using namespace test;

namespace {

constexpr size_t BYTES = 1 << 16;

struct Buffers {
  Runtime runtime;
  Gpu gpu;
  hsa_agent_t cpu = agents(HSA_DEVICE_TYPE_CPU).at(0);
  char *host = gpu.allocate<char>(2 * BYTES);
  char *device = nullptr;

  Buffers() {
    HSA(hsa_amd_memory_pool_allocate(gpu.device_pool(), 2 * BYTES, 0, reinterpret_cast<void **>(&device)));
  }

  void upload(size_t bytes, hsa_signal_t done, hsa_signal_t after = NO_SIGNAL) const {
    const bool waits = after.handle != 0;
    HSA(hsa_amd_memory_async_copy(device, gpu.agent, host, cpu, bytes, waits, waits ? &after : nullptr, done));
  }
};

// Uses one completion signal for 60 copies in a row, resetting it straight after each, and then
// destroys it. Every copy names the GPU as both its source and its destination agent, as OpenMP's
// runtime does, so a tracer must find the direction from the addresses.
void reused() {
  const Buffers at;
  HSA(hsa_amd_profiling_async_copy_enable(true));
  std::memset(at.host, 9, BYTES);
  const hsa_signal_t done = make_signal();
  char *const route[] = {at.host, at.device, at.device + BYTES, at.host + BYTES};
  for (size_t n = 0; n < 60; ++n) {
    hsa_signal_store_relaxed(done, 1);
    HSA(hsa_amd_memory_async_copy(route[(n % 3) + 1], at.gpu.agent, route[n % 3], at.gpu.agent, BYTES - (4 * n), 0,
                                  nullptr, done));
    wait(done);
    hsa_amd_profiling_async_copy_time_t times{};
    HSA(hsa_amd_profiling_get_async_copy_time(done, &times));
    report("took", times.end - times.start);
  }
  HSA(hsa_signal_destroy(done));
  CHECK_EQ(at.host[(2 * BYTES) - 9], 9);
}

// Reuses a copy's completion signal, and resets it by writing straight to its memory. No HSA
// function is called, so a tracer cannot see the reset happen.
void reset_in_place() {
  const Buffers at;
  const hsa_signal_t done = make_signal();
  auto *value = reinterpret_cast<int64_t *>(done.handle) + 1;
  for (int n = 0; n < 60; ++n) {
    __atomic_store_n(value, 1, __ATOMIC_RELEASE);
    at.upload(100, done);
    wait(done);
  }
  std::exit(0);
}

// Makes copies on one thread, while another thread waits for each copy and resets its completion
// signal. Sometimes the reset comes before the call that started the copy has returned.
void handed_over() {
  constexpr int COUNT = 1500;
  const Buffers at;
  const hsa_signal_t done = make_signal();
  std::atomic<int> reset{0};
  std::thread waiter([&] {
    for (int n = 1; n <= COUNT; ++n) {
      wait(done);
      hsa_signal_store_screlease(done, 1);
      reset = n;
    }
  });
  for (int n = 1; n <= COUNT; ++n) {
    at.upload(64, done);
    while (reset < n) std::this_thread::yield();
  }
  waiter.join();
}

// Makes the copies that are hardest to trace. After one with a signal of its own come three that
// share a signal, one that the runtime refuses, and one that is still waiting when the program
// exits.
void awkward() {
  const Buffers at;
  HSA(hsa_amd_profiling_async_copy_enable(false));
  const hsa_signal_t gate = make_signal();
  const hsa_signal_t counted = make_signal(0);
  const hsa_signal_t own = make_signal();
  at.upload(100, own, gate);
  for (size_t bytes : {200, 300, 400}) {
    hsa_signal_add_relaxed(counted, 1);
    at.upload(bytes, counted, gate);
  }
  CHECK(hsa_amd_memory_async_copy(nullptr, at.gpu.agent, at.host, at.cpu, 500, 0, nullptr, own) != HSA_STATUS_SUCCESS);
  CHECK_EQ(value_of(counted), 3);
  hsa_signal_store_screlease(gate, 0);
  wait(own);
  wait(counted);
  at.upload(600, make_signal(), make_signal());
  report("gate", gate.handle);
  std::exit(0);
}

void rectangle() {
  const Buffers at;
  const hsa_signal_t done = make_signal();
  const hsa_pitched_ptr_t from{at.host, 256, 4096};
  const hsa_pitched_ptr_t to{at.device, 256, 4096};
  const hsa_dim3_t origin{0, 0, 0};
  const hsa_dim3_t range{64, 8, 2};
  HSA(hsa_amd_memory_async_copy_rect(&to, &origin, &from, &origin, &range, at.gpu.agent, hsaHostToDevice, 0, nullptr, done));
  wait(done);
}

// Makes a fixed sequence of HSA calls, one of which ends by a C++ exception from its callback. It
// then restarts the runtime and makes them again.
void calls() {
  for (int run = 0; run < 2; ++run) {
    const Runtime runtime;
    const hsa_signal_t signal = make_signal(-3);
    hsa_signal_add_relaxed(signal, 5);
    CHECK_EQ(value_of(signal), 2);
    CHECK_EQ(hsa_system_get_info(HSA_SYSTEM_INFO_TIMESTAMP, nullptr), HSA_STATUS_ERROR_INVALID_ARGUMENT);
    try {
      hsa_iterate_agents([](hsa_agent_t, void *) -> hsa_status_t { throw 7; }, nullptr);
      CHECK(false);
    } catch (int thrown) {
      CHECK_EQ(thrown, 7);
    }
    HSA(hsa_signal_destroy(signal));
    report("signal", signal.handle);
  }
}

}  // namespace

int main(int argc, char **argv) {
  return run_scenario(argc, argv,
                      {SCENARIO(reused), SCENARIO(reset_in_place), SCENARIO(handed_over),
                       SCENARIO(awkward), SCENARIO(rectangle), SCENARIO(calls)});
}
