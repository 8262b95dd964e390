// Scenarios for the ways in which programs submit kernels and learn that they have ended.
#include <thread>

#include "harness.hpp"

using namespace test;

namespace {

// Makes dispatches that each record their position in the order of execution, and checks afterwards
// that they ran in the order of their indices.
struct Order {
  const Gpu &gpu;
  uint32_t count;
  uint32_t *counter = gpu.allocate();
  uint32_t *places = gpu.allocate(count);

  Packet packet(uint32_t index) const { return gpu.call("store_order", counter, places + index); }

  void check_first(uint32_t ran) const {
    CHECK_EQ(load(counter), ran);
    for (uint32_t i = 0; i < ran; ++i) {
      CHECK_EQ(places[i], i);
    }
  }
  void check() const { check_first(count); }
};

void report_times(const Gpu &gpu, hsa_signal_t signal) {
  const auto times = gpu.times(signal);
  report("start", times.start);
  report("end", times.end);
}

void no_signals() {
  const Runtime runtime;
  const Gpu gpu;
  const Queue queue = gpu.queue();
  const Order order{gpu, 100};
  for (uint32_t i = 0; i < order.count; ++i) {
    queue.submit(order.packet(i));
    queue.submit(gpu.call("alpha").grid(64 * (i + 1)).workgroup(64));
    queue.submit(gpu.call("beta").grid(32, 8 + i, 2 + i % 3).workgroup(8, 4, 2));
  }
  queue.finish();
  order.check();
  queue.destroy();
}

void signal_each() {
  const Runtime runtime;
  const Gpu gpu;
  const Queue queue = gpu.profiled_queue();
  std::vector<hsa_signal_t> signals;
  for (uint64_t i = 1; i <= 50; ++i) {
    signals.push_back(make_signal());
    queue.submit(gpu.call("spin_ns", i * 5000).signal(signals.back()));
  }
  for (hsa_signal_t signal : signals) {
    wait(signal);
    report_times(gpu, signal);
    HSA(hsa_signal_destroy(signal));
  }
  queue.destroy();
}

// Reuses or destroys each completion signal as soon as it fires, as the OpenCL and OpenMP runtimes
// do.
void short_lived_signals() {
  const Runtime runtime;
  const Gpu gpu;
  const Queue queue = gpu.profiled_queue();
  const hsa_signal_t reused = make_signal();
  for (uint64_t i = 1; i <= 50; ++i) {
    hsa_signal_silent_store_relaxed(reused, 1);
    queue.submit(gpu.call("spin_ns", i * 2000).signal(reused));
    wait(reused);
  }
  for (uint64_t i = 1; i <= 50; ++i) {
    queue.run(gpu.call("spin_ns", i * 2000));
  }
  queue.destroy();
}

// Ten kernels share one completion signal. The host lets them end one at a time, and checks that
// the signal falls by exactly one each time.
void counted_signal() {
  const Runtime runtime;
  const Gpu gpu;
  const Queue queue = gpu.profiled_queue();
  const int count = 10;
  const hsa_signal_t left = make_signal(count);
  uint32_t *turn = gpu.allocate();
  for (int i = 1; i <= count; ++i) {
    queue.submit(gpu.call("wait_word", turn, i).grid(i).signal(left));
  }
  for (int i = 1; i <= count; ++i) {
    sleep_ms(1);
    CHECK_EQ(value_of(left), count - i + 1);
    store(turn, i);
    wait(left, count - i);
  }
  report_times(gpu, left);
  queue.destroy();
}

// Submits eight kernels that may overlap, none of which ends until all eight have started. The
// program hangs if a tool makes them run one after another.
void overlap() {
  const Runtime runtime;
  const Gpu gpu;
  const Queue queue = gpu.queue();
  const uint32_t count = 8;
  uint32_t *started = gpu.allocate();
  std::vector<hsa_signal_t> signals;
  for (uint32_t i = 0; i < count; ++i) {
    signals.push_back(make_signal());
    queue.submit(gpu.call("meet_word", started, count).grid(i + 1).unordered().signal(signals[i]));
  }
  for (hsa_signal_t signal : signals) {
    wait(signal);
  }
  CHECK_EQ(load(started), count);
  queue.destroy();
}

// Submits batches of growing size, with one ring of the doorbell for each. The largest fills the
// whole ring, and the large ones wrap around its end. The argument limits the size of a batch.
void batches() {
  const Runtime runtime;
  const Gpu gpu;
  const Queue queue = gpu.queue(1024);
  const Order order{gpu, 2 + 7 + 64 + 257 + 1000 + 1024};
  uint32_t next = 0;
  for (uint32_t size : {2, 7, 64, 257, 1000, 1024}) {
    if (size > number(0, 1024)) break;
    std::vector<Packet> batch;
    for (uint32_t i = 0; i < size; ++i, ++next) {
      batch.push_back(order.packet(next).grid(next + 1));
    }
    const hsa_signal_t done = make_signal();
    batch.back() = batch.back().signal(done);
    queue.submit(batch);
    wait(done);
  }
  order.check_first(next);
  queue.destroy();
}

// Four threads submit to one queue at once. Each packet's grid holds the id of the thread that
// submitted it, so that the test can check the thread in the trace.
void four_threads() {
  const Runtime runtime;
  const Gpu gpu;
  const Queue queue = gpu.queue(4096);
  const uint32_t each = 500;
  uint32_t *counter = gpu.allocate();
  uint32_t ready = 0;
  const auto produce = [&] {
    uint32_t *places = gpu.allocate(each);
    std::vector<Packet> packets;
    packets.reserve(each);
    for (uint32_t i = 0; i < each; ++i) {
      packets.push_back(gpu.call("store_order", counter, places + i).grid(gettid(), i + 1));
    }
    __atomic_fetch_add(&ready, 1, __ATOMIC_RELAXED);
    await([&] { return load(&ready) == 4; });
    for (uint32_t i = 0; i < each; ++i) {
      // A thread sometimes sleeps between reserving a slot and writing its packet. Other threads
      // then ring the doorbell for later slots while this slot is still empty.
      const uint64_t index = hsa_queue_add_write_index_screlease(queue.raw, 1);
      if (i % 50 == 0) usleep(1);
      queue.write(index, packets[i]);
      queue.ring(index);
    }
    queue.finish();
    for (uint32_t i = 1; i < each; ++i) {
      CHECK(places[i - 1] < places[i]);
    }
  };
  std::thread threads[4];
  for (std::thread &thread : threads) {
    thread = std::thread(produce);
  }
  for (std::thread &thread : threads) {
    thread.join();
  }
  CHECK_EQ(load(counter), 4 * each);
  queue.destroy();
}

// Submits far more slow kernels than a small queue holds, so that the ring is full for most of the
// run.
void slow_gpu() {
  const Runtime runtime;
  const Gpu gpu;
  const Queue queue = gpu.queue(64);
  const Order order{gpu, 300};
  const hsa_signal_t left = make_signal(order.count);
  for (uint32_t i = 0; i < order.count; ++i) {
    queue.submit(gpu.call("spin_ns", 100000).grid(i + 1));
    queue.submit(order.packet(i).signal(left));
  }
  wait(left);
  order.check();
  queue.destroy();
}

// Fills a queue while the GPU is held at a barrier, which the same thread releases only afterwards.
// If a tool made the doorbell wait for room on the GPU, the program would hang.
void full_ring() {
  const Runtime runtime;
  const Gpu gpu;
  const Queue queue = gpu.queue(64);
  const Order order{gpu, 500};
  const hsa_signal_t left = make_signal(order.count);
  const hsa_signal_t gate = queue.hold();
  const auto has_room = [&] {
    return hsa_queue_load_write_index_relaxed(queue.raw) -
               hsa_queue_load_read_index_scacquire(queue.raw) < queue.raw->size;
  };
  uint32_t next = 0;
  for (; next < order.count && has_room(); ++next) {
    queue.submit(order.packet(next).signal(left));
  }
  CHECK(next >= 63);
  CHECK_EQ(load(order.counter), 0);
  hsa_signal_store_screlease(gate, 0);
  for (; next < order.count; ++next) {
    queue.submit(order.packet(next).signal(left));
  }
  wait(left);
  order.check();
  queue.destroy();
}

// Makes two queues depend on each other through barriers. The queue that has to wait gets its
// packets first, before the work that it waits for has been submitted.
void cross_queue() {
  const Runtime runtime;
  const Gpu gpu;
  const Queue waiting = gpu.queue();
  const Queue leading = gpu.queue();
  const Order order{gpu, 4};
  const hsa_signal_t first = make_signal();
  const hsa_signal_t second = make_signal();
  const hsa_signal_t third = make_signal();
  const hsa_signal_t never = make_signal();
  const hsa_signal_t passed = make_signal();
  report("first", first.handle);
  report("second", second.handle);
  report("third", third.handle);
  report("never", never.handle);
  report("passed", passed.handle);

  waiting.submit(barrier({first, second}).signal(passed));
  waiting.submit(order.packet(2).signal(third));
  leading.submit(gpu.call("spin_ns", 2000000));
  leading.submit(order.packet(0).signal(first));
  leading.submit(order.packet(1).signal(second));
  leading.submit(barrier({never, third}, HSA_PACKET_TYPE_BARRIER_OR));
  leading.run(order.packet(3));
  order.check();
  wait(passed);
  CHECK_EQ(value_of(never), 1);
  waiting.destroy();
  leading.destroy();
}

// Runs a kernel that needs more scratch memory than the queue has, twice, so that the GPU stops the
// queue and the runtime looks up the dispatch to allocate more. The kernels share a completion
// signal, which makes a tracer add packets. The dispatch's index in the real ring then differs from
// the index that the program used.
void scratch() {
  const Runtime runtime;
  const Gpu gpu;
  const Queue queue = gpu.queue();
  const hsa_signal_t left = make_signal(6);
  Packet large_kernel = gpu.call("uses_scratch", gpu.allocate(), 7).grid(256).workgroup(64);
  for (int round = 0; round < 2; ++round) {
    queue.submit(gpu.call("alpha").signal(left));
    queue.submit(gpu.call("beta").signal(left));
    queue.submit(large_kernel.signal(left));
    large_kernel.dispatch.private_segment_size *= 4;
  }
  wait(left);
  // ROCr can hang if a queue is destroyed while it is reclaiming that queue's scratch memory.
  // Waiting for one more barrier ensures that it has finished.
  queue.finish();
  queue.destroy();
}

void two_gpus() {
  const Runtime runtime;
  const Gpu gpus[] = {Gpu(0), Gpu(1)};
  const Queue queues[] = {gpus[0].queue(), gpus[1].queue()};
  uint32_t *started = gpus[0].allocate();
  for (int g = 0; g < 2; ++g) {
    queues[g].submit(gpus[g].call("meet_word", started, 2));
    for (uint32_t i = 1; i <= 20; ++i) {
      queues[g].submit(gpus[g].call(g == 0 ? "alpha" : "beta").grid(i));
    }
  }
  for (const Queue &queue : queues) {
    queue.finish();
    queue.destroy();
  }
}

void resources() {
  const Runtime runtime;
  const Gpu gpu;
  const Queue queue = gpu.queue();
  Packet lds = gpu.call("uses_lds", gpu.allocate(), 1).grid(512).workgroup(128);
  lds.dispatch.group_segment_size += 512;
  report("before", now_ns());
  queue.submit(lds);
  queue.submit(gpu.call("uses_scratch", gpu.allocate(), 1));
  queue.submit(gpu.call("uses_registers"));
  report("after", now_ns());
  queue.finish();
  queue.destroy();
}

void ten_kernels(const char *name) {
  const Gpu gpu;
  const Queue queue = gpu.queue();
  for (uint32_t i = 1; i < 10; ++i) {
    queue.submit(gpu.call(name).grid(i));
  }
  queue.run(gpu.call(name).grid(10));
}

// Runs ten kernels and shuts the runtime down without destroying their queue.
void shut_down() {
  const Runtime runtime;
  ten_kernels("alpha");
}

void no_shut_down() {
  HSA(hsa_init());
  ten_kernels("alpha");
}

void restart() {
  for (const char *name : {"alpha", "beta", "gamma"}) {
    const Runtime runtime;
    ten_kernels(name);
    if (number(0, 0) != 0) report("queue_size", Gpu().queue().raw->size);
  }
}

}  // namespace

int main(int argc, char **argv) {
  return run_scenario(
      argc, argv,
      {SCENARIO(no_signals), SCENARIO(signal_each), SCENARIO(short_lived_signals),
       SCENARIO(counted_signal), SCENARIO(overlap), SCENARIO(batches), SCENARIO(four_threads),
       SCENARIO(slow_gpu), SCENARIO(full_ring), SCENARIO(cross_queue), SCENARIO(scratch),
       SCENARIO(two_gpus), SCENARIO(resources), SCENARIO(shut_down), SCENARIO(no_shut_down),
       SCENARIO(restart)});
}
