// Patterns of submission that have hung or crashed other tracers.
#include <dirent.h>
#include <dlfcn.h>
#include <poll.h>

#include <atomic>
#include <fstream>
#include <thread>

#include "harness.hpp"

using namespace test;

namespace {

// Keeps one kernel running on the first GPU until later kernels on seven other GPUs have ended. It
// then runs a kernel on each of the eight GPUs, none of which ends until all have started. The
// program hangs if a tool makes one GPU wait for another.
void eight_gpus() {
  const Runtime runtime;
  std::vector<Gpu> gpus;
  std::vector<Queue> queues(8);
  for (size_t i = 0; i < 8; ++i) {
    queues[i] = gpus.emplace_back(i).queue();
  }
  uint32_t *words = gpus[0].allocate(2);
  const hsa_signal_t first = make_signal();
  queues[0].submit(gpus[0].call("wait_word", words, 1).signal(first));
  for (size_t i = 1; i < 8; ++i) {
    const hsa_signal_t counted = make_signal(2);
    queues[i].submit(std::vector<Packet>(50, gpus[i].call("alpha")));
    queues[i].submit(std::vector<Packet>(2, gpus[i].call("beta").signal(counted)));
    wait(counted);
    queues[i].run(gpus[i].call("gamma"));
  }
  CHECK_EQ(value_of(first), 1);
  store(words, 1);
  wait(first);

  const hsa_signal_t met = make_signal(8);
  for (size_t i = 0; i < 8; ++i) {
    queues[i].submit(gpus[i].call("meet_word", words + 1, 8).signal(met));
  }
  wait(met);
  for (const Queue &queue : queues) {
    queue.destroy();
  }
}

bool a_line_has_come() {
  pollfd input{STDIN_FILENO, POLLIN, 0};
  return poll(&input, 1, 0) > 0;
}

// Four threads submit to two queues until a line arrives on stdin. They mix dispatches with no
// completion signal, with their own signal and with a shared one. Each dispatch's grid holds its
// thread's id as x and its number within that thread as y.
void until_told() {
  const Runtime runtime;
  const Gpu gpu;
  const Queue queues[] = {gpu.queue(), gpu.queue()};
  uint32_t *sum = gpu.allocate();
  const Packet add = gpu.call("add_word", sum, 1);
  std::atomic<uint32_t> submitted{0};
  const auto produce = [&](const Queue &queue) {
    const hsa_signal_t own = make_signal();
    const hsa_signal_t counted = make_signal();
    uint32_t count = 0;
    do {
      hsa_signal_store_screlease(own, 1);
      hsa_signal_store_screlease(counted, 4);
      for (int i = 0; i < 32; ++i) {
        const hsa_signal_t signal = i == 31 ? own : i < 4 ? counted : NO_SIGNAL;
        queue.submit(add.grid(gettid(), ++count).signal(signal));
      }
      wait(counted);
      wait(own);
      if (count == 32) report("running", 1);
    } while (!a_line_has_come());
    submitted += count;
  };
  std::vector<std::thread> threads(4);
  for (size_t i = 0; i < threads.size(); ++i) {
    threads[i] = std::thread(produce, queues[i % 2]);
  }
  for (std::thread &thread : threads) {
    thread.join();
  }
  CHECK_EQ(load(sum), submitted.load());
  report("submitted", submitted);
  queues[0].destroy();
  queues[1].destroy();
}

// Submits large batches, with one ring of the doorbell for each. The batches start at several
// offsets in the ring, so that many wrap around its end. The argument limits the size of a batch.
void wrapping_batches() {
  const Runtime runtime;
  const Gpu gpu;
  const Queue queue = gpu.queue(1024);
  const Packet alpha = gpu.call("alpha");
  uint32_t count = 0;
  for (const uint32_t size : {200, 257, 1000, 1024}) {
    for (const uint32_t offset : {0, 1, 900, 1023}) {
      if (size > number(0, 1024)) continue;
      while (hsa_queue_load_write_index_relaxed(queue.raw) % 1024 != offset) {
        const uint64_t gap = (offset - hsa_queue_load_write_index_relaxed(queue.raw)) % 1024;
        queue.submit(std::vector<Packet>(std::min<uint64_t>(gap - 1, 200), barrier()));
        queue.finish();
      }
      std::vector<Packet> batch(size);
      for (Packet &packet : batch) {
        packet = alpha.grid(++count);
      }
      queue.submit(batch);
      queue.finish();
    }
  }
  report("dispatches", count);
  queue.destroy();
}

// Submits the same batch of packets a hundred times, as a replayed graph does, and checks that no
// tool has changed the completion signals in the program's ring. It exits as soon as the last batch
// ends.
void replay() {
  HSA(hsa_init());
  const Gpu gpu;
  const Queue queue = gpu.queue(16384);
  const hsa_signal_t done = make_signal();
  std::vector<Packet> batch(64, gpu.call("alpha"));
  batch.back() = gpu.call("beta").signal(done);
  const Packet *ring = static_cast<Packet *>(queue.raw->base_address);
  for (uint64_t round = 0; round < 100; ++round) {
    hsa_signal_silent_store_relaxed(done, 1);
    // Hold the GPU while the ring is inspected, because the software GPU overwrites each slot that
    // it has consumed.
    const hsa_signal_t gate = queue.hold();
    queue.submit(batch);
    for (uint64_t i = 0; i < 64; ++i) {
      CHECK_EQ(ring[round * 65 + 1 + i].dispatch.completion_signal.handle, i == 63 ? done.handle : 0);
    }
    hsa_signal_store_screlease(gate, 0);
    wait(done);
  }
}

// Creates and destroys cooperative queues. The runtime has only one for each GPU: it returns the
// same queue to every caller, and keeps it until the last of them has destroyed it.
void cooperative() {
  HSA(hsa_init());
  const Gpu gpu;
  uint32_t *sum = gpu.allocate();
  for (int round = 0; round < 2; ++round) {
    const Queue first = gpu.queue(64, HSA_QUEUE_TYPE_COOPERATIVE);
    const Queue second = gpu.queue(4096, HSA_QUEUE_TYPE_COOPERATIVE);
    report("same", first.raw == second.raw);
    report("type", first.raw->type);
    report("size", second.raw->size);
    first.run(gpu.call("add_word", sum, 1));
    second.run(gpu.call("add_word", sum, 10));
    first.destroy();
    second.run(gpu.call("add_word", sum, 100));
    if (round == 0) second.destroy();
  }
  CHECK_EQ(load(sum), 222);
}

// Writes packets into the queue without ringing its doorbell, and returns the index of the last
// packet.
uint64_t write_unrung(const Queue &queue, const std::vector<Packet> &packets) {
  uint64_t index = hsa_queue_add_write_index_screlease(queue.raw, packets.size());
  for (const Packet &packet : packets) {
    queue.write(index++, packet);
  }
  return index - 1;
}

// A kernel on one queue rings the doorbell of another, as device-side enqueue does.
void rung_by_a_kernel() {
  const Runtime runtime;
  const Gpu gpu;
  const Executable extra(gpu.agent, std::getenv("TEST_MORE_KERNELS"));
  const Queue parent = gpu.queue();
  const Queue child = gpu.queue(64);
  uint32_t *sum = gpu.allocate();
  const hsa_signal_t done = make_signal();
  uint64_t *arguments = gpu.allocate<uint64_t>(2);
  for (uint32_t round = 1; round <= 30; ++round) {
    hsa_signal_store_screlease(done, 1);
    const Packet add = gpu.call("add_word", sum, 1);
    arguments[0] = child.raw->doorbell_signal.handle;
    arguments[1] = write_unrung(child, {add, add, add.signal(done)});
    parent.run(dispatch(extra.kernel("store_signal"), arguments));
    wait(done);
    CHECK_EQ(load(sum), 3 * round);
  }
  parent.destroy();
  child.destroy();
}

// Rings a doorbell by writing to its hardware register, as HIP does under
// DEBUG_CLR_DIRECT_DOORBELL. Like HIP, it rings through the runtime if it is refused the register's
// address.
void direct_doorbell() {
  const Runtime runtime;
  const Gpu gpu;
  const Queue queue = gpu.queue();
  using GetInfo = hsa_status_t (*)(hsa_queue_t *, int, void *);
  const auto get_info = reinterpret_cast<GetInfo>(dlsym(RTLD_DEFAULT, "hsa_amd_queue_get_info"));
  constexpr int DOORBELL_ID = 1;
  uint64_t *direct = nullptr;
  CHECK(get_info != nullptr);
  get_info(queue.raw, DOORBELL_ID, &direct);
  const hsa_signal_t done = make_signal();
  const uint64_t last = write_unrung(queue, {gpu.call("alpha"), gpu.call("beta").signal(done)});
  if (direct != nullptr) {
    __atomic_store_n(direct, last, __ATOMIC_RELEASE);
  } else {
    queue.ring(last);
  }
  wait(done);
  queue.destroy();
}

// Converts a dispatch to AMD's vendor packet format for clusters of workgroups. The grid is 5 by 3
// by 2 clusters, and each cluster is 2 by 1 by 4 workgroups.
Packet clustered(const Packet &plain, hsa_signal_t dependency = NO_SIGNAL) {
  Packet packet = plain.workgroup(8, 4, 2);
  packet.words[0] = (packet.words[0] & 0xff00) | 3 << 16 | 3 << 24;
  packet.words[3] = 5;
  packet.words[4] = 3 | 2 << 16;
  packet.words[5] = 2 | 1 << 8 | 4 << 16;
  packet.dispatch.reserved2 = dependency.handle;
  return packet;
}

void vendor_dispatches() {
  const Runtime runtime;
  const Gpu gpu;
  const Queue queue = gpu.queue();
  uint32_t *sum = gpu.allocate();
  const hsa_signal_t gate = make_signal();
  const hsa_signal_t counted = make_signal(2);
  const Packet add = gpu.call("add_word", sum, 1);
  queue.submit(clustered(add, gate));
  queue.submit(std::vector<Packet>(2, clustered(add).signal(counted)));
  CHECK_EQ(load(sum), 0);
  hsa_signal_store_screlease(gate, 0);
  wait(counted);
  queue.run(clustered(add));
  CHECK_EQ(load(sum), 4);
  queue.destroy();
}

// Loads and unloads the code objects TEST_KERNEL_A and TEST_KERNEL_B in turn, so that different
// kernels come to have the same address, and runs each on three queues. Finally it dispatches a
// kernel descriptor that it made itself, which belongs to no loaded code object.
void reloads() {
  const Runtime runtime;
  const Gpu gpu;
  const Queue queues[] = {gpu.queue(), gpu.queue(), gpu.queue()};
  for (uint32_t round = 1; round <= 8; ++round) {
    const Executable code(gpu.agent, std::getenv(round % 2 != 0 ? "TEST_KERNEL_A" : "TEST_KERNEL_B"));
    const Packet packet = dispatch(code.kernel(round % 2 != 0 ? "kernel_a" : "kernel_b")).grid(round);
    for (const Queue &queue : queues) {
      queue.submit(std::vector<Packet>(5, packet));
    }
    for (const Queue &queue : queues) {
      queue.finish();
    }
    code.destroy();
  }
  uint64_t *descriptor = gpu.allocate<uint64_t>(64);
  descriptor[2] = 256;  // A descriptor's third word is the offset of the kernel's code.
  for (const Queue &queue : queues) {
    queue.run(dispatch({reinterpret_cast<uint64_t>(descriptor), 0, 0}).grid(99));
    queue.destroy();
  }
}

// Runs each kernel of the code object that TEST_MORE_KERNELS names, once.
void every_kernel() {
  const Runtime runtime;
  const Gpu gpu;
  const Executable code(gpu.agent, std::getenv("TEST_MORE_KERNELS"));
  Queue queue = gpu.queue();
  const auto run = [](hsa_executable_t, hsa_executable_symbol_t symbol, void *queue) {
    hsa_symbol_kind_t kind{};
    HSA(hsa_executable_symbol_get_info(symbol, HSA_EXECUTABLE_SYMBOL_INFO_TYPE, &kind));
    Kernel kernel{};
    if (kind == HSA_SYMBOL_KIND_KERNEL) {
      HSA(hsa_executable_symbol_get_info(symbol, HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_OBJECT, &kernel.object));
      static_cast<Queue *>(queue)->run(dispatch(kernel));
    }
    return HSA_STATUS_SUCCESS;
  };
  HSA(hsa_executable_iterate_symbols(code.raw, run, &queue));
  queue.destroy();
}

uint64_t entries_in(const char *folder) {
  DIR *listing = opendir(folder);
  CHECK(listing != nullptr);
  uint64_t count = 0;
  while (readdir(listing) != nullptr) {
    ++count;
  }
  closedir(listing);
  return count;
}

void report_footprint() {
  report("files", entries_in("/proc/self/fd"));
  uint64_t size = 0;
  uint64_t resident = 0;
  std::ifstream("/proc/self/statm") >> size >> resident;
  report("resident_kib", resident * 4);
  const auto live = reinterpret_cast<uint64_t (*)()>(dlsym(RTLD_DEFAULT, "other_tool_live_signals"));
  CHECK(live != nullptr);
  report("signals", live());
}

// Looks for leaks, by reporting the process's open files, memory and signals after each of three
// equal phases. In a phase, 400 threads each submit a burst and end, and 40 queues are created,
// used and destroyed.
void short_lived_threads() {
  const Runtime runtime;
  const Gpu gpu;
  const Queue queue = gpu.queue(4096);
  const Packet alpha = gpu.call("alpha");
  const auto burst = [&](const Queue &to) {
    to.submit(std::vector<Packet>(49, alpha));
    to.run(alpha);
  };
  for (int phase = 0; phase < 3; ++phase) {
    for (int i = 0; i < 100; ++i) {
      std::thread threads[4];
      for (std::thread &thread : threads) {
        thread = std::thread(burst, queue);
      }
      for (std::thread &thread : threads) {
        thread.join();
      }
    }
    for (int i = 0; i < 40; ++i) {
      const Queue brief = gpu.queue(4096, i % 2 == 0 ? HSA_QUEUE_TYPE_MULTI : HSA_QUEUE_TYPE_COOPERATIVE);
      burst(brief);
      brief.destroy();
    }
    report_footprint();
  }
  queue.destroy();
}

// Submits kernels in steps that the test controls. For each line on stdin, the program runs as many
// kernels as the line says and then prints its total so far. A line of 0 ends it. The argument is
// the size of the queue, and the GPU is held until 60 packets are waiting, so that a small queue
// fills. Each dispatch's grid has the dispatch's number as x. The program changes its working
// folder first, as a daemon would.
void in_steps() {
  const Runtime runtime;
  const Gpu gpu;
  const Queue queue = gpu.queue(number(0, 64));
  CHECK_EQ(chdir("/"), 0);
  uint32_t *sum = gpu.allocate();
  const Packet add = gpu.call("add_word", sum, 1);
  uint32_t count = 0;
  char line[32];
  report("done", 0);
  while (std::fgets(line, sizeof line, stdin) != nullptr && line[0] != '0') {
    const uint32_t end = count + std::strtoul(line, nullptr, 10);
    while (count < end) {
      const hsa_signal_t gate = queue.hold();
      for (int i = 0; i < 4000 && count < end; ++i) {
        if (i == 60) hsa_signal_store_screlease(gate, 0);
        ++count;
        queue.submit(add.grid(count, 1 + (count * 2654435761U >> 8), 1 + (count * 40503 & 0xfff)));
      }
      hsa_signal_store_screlease(gate, 0);
      queue.finish();
      HSA(hsa_signal_destroy(gate));
    }
    CHECK_EQ(load(sum), count);
    report("done", count);
  }
  queue.destroy();
}

}  // namespace

int main(int argc, char **argv) {
  return run_scenario(argc, argv,
                      {SCENARIO(eight_gpus), SCENARIO(until_told), SCENARIO(wrapping_batches),
                       SCENARIO(replay), SCENARIO(cooperative), SCENARIO(rung_by_a_kernel),
                       SCENARIO(direct_doorbell), SCENARIO(vendor_dispatches), SCENARIO(reloads),
                       SCENARIO(every_kernel), SCENARIO(short_lived_threads), SCENARIO(in_steps)});
}
