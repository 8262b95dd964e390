// Runs the scripts of the differential test, one after another, from the file that its argument
// names. A script submits packets, and says what the program must then observe.
//
// Queues, signals and kernels are numbered from 0 within a script. These lines take effect at once:
//
//   script SEED                                      begins a script
//   queue SIZE multi|single                          creates the next queue
//   signal ID interrupt|gpu_only|by_hand VALUE       creates a signal
//   reset ID                                         sets a signal to 1
//   count_up ID                                      adds 1 to a signal
//   packet QUEUE INDEX ordered|unordered SIGNAL WORK describes a packet; the signal -1 is none
//       WORK: kernel ID held|quick, and SIGNAL..., or SIGNAL..., ring QUEUE INDEX
//   end                                              destroys the queues and the signals
//
// These give a thread a step. `run` then starts all threads together, and waits for them.
//
//   on THREAD reserve QUEUE FIRST COUNT WAY          moves the write index, once it is at FIRST
//   on THREAD room QUEUE FIRST COUNT WAY             waits until the slots are free
//   on THREAD write QUEUE FIRST COUNT                fills the slots, once some thread has reserved them
//   on THREAD ring QUEUE INDEX WAY
//   on THREAD release KERNEL                         lets a held kernel end
//   on THREAD open SIGNAL                            sets a signal to 0
//
// These say what has changed. `check` then waits for exactly that state.
//
//   started KERNEL...
//   value SIGNAL VALUE
//   taken QUEUE COUNT                                the GPU has taken that many packets
//
// A tool may catch up when it is asked for the read index, so only this line and `room` ask:
//
//   look QUEUE LEAST WAY                             waits until the read index says what is taken
#include <atomic>
#include <deque>
#include <fstream>
#include <functional>
#include <map>
#include <sstream>
#include <thread>

#include "queue_memory.hpp"

using namespace test;

namespace {

using std::string;
using std::to_string;

// How long a wait may last. The limit is there only to end a hang.
constexpr uint64_t PATIENCE_NS = 30'000'000'000;
// The most packets, and the most signals, that a script may have.
constexpr size_t MOST = 8192;
// A kernel adds 1 to its word as it starts. A held one ends once the host has added this too.
constexpr uint32_t RELEASED = 1 << 16;

// The number, within its script, of the line that this thread is carrying out.
thread_local unsigned line_number = 0;

[[noreturn]] void differ(const string &what) {
  std::fprintf(stderr, "line %u: %s\n", line_number, what.c_str());
  std::fflush(nullptr);
  _exit(1);
}

string mismatch(const string &what, int64_t seen, int64_t expected) {
  return what + " is " + to_string(seen) + ", and should be " + to_string(expected);
}

// Waits until `lacking` returns an empty text. Any other text says what has yet to happen.
void await_all(const std::function<string()> &lacking) {
  const uint64_t deadline = now_ns() + PATIENCE_NS;
  for (unsigned attempt = 0;; ++attempt) {
    const bool is_late = now_ns() > deadline;
    const string what = lacking();
    if (what.empty()) return;
    if (is_late) differ("hangs: " + what);
    if (attempt > 0) usleep(std::min(20 * attempt, 500U));
    settle();
  }
}

template <class T>
T next(std::istream &words) {
  T word{};
  if (!(words >> word)) differ("the line is too short");
  return word;
}

// A queue, and what the script has said of it.
struct Ring {
  Queue queue{};
  std::vector<Packet> packets;
  // For each packet, whether it has been written to its slot.
  std::vector<uint8_t> written;
  uint64_t taken = 0;
  // The index after the highest one that the host has rung.
  std::atomic<uint64_t> rung{0};

  uint64_t read_index(const string &way) const {
    if (way == "relaxed") return hsa_queue_load_read_index_relaxed(queue.raw);
    if (way == "scacquire") return hsa_queue_load_read_index_scacquire(queue.raw);
    CHECK(way == "field");
    return read_index_field(queue);
  }

  // Moves the write index from `first` to `end`, or returns false if it is not yet at `first`.
  bool try_reserve(uint64_t first, uint64_t end, const string &way) const {
    hsa_queue_t *raw = queue.raw;
    if (way == "cas_relaxed") return hsa_queue_cas_write_index_relaxed(raw, first, end) == first;
    if (way == "cas_scacq_screl") return hsa_queue_cas_write_index_scacq_screl(raw, first, end) == first;
    if (way == "field") {
      return __atomic_compare_exchange_n(&fields_of(queue).write_dispatch_id, &first, end, false, __ATOMIC_ACQ_REL,
                                         __ATOMIC_ACQUIRE);
    }
    if (hsa_queue_load_write_index_scacquire(raw) != first) return false;
    if (way == "add_relaxed") {
      CHECK_EQ(hsa_queue_add_write_index_relaxed(raw, end - first), first);
    } else if (way == "add_screlease") {
      CHECK_EQ(hsa_queue_add_write_index_screlease(raw, end - first), first);
    } else if (way == "store_relaxed") {
      hsa_queue_store_write_index_relaxed(raw, end);
    } else {
      CHECK(way == "store_screlease");
      hsa_queue_store_write_index_screlease(raw, end);
    }
    return true;
  }

  bool has_room(uint64_t first, uint64_t end, const string &way) const {
    if (way != "header") return end <= read_index(way) + queue.raw->size;
    while (first < end && slot_is_invalid(queue, first)) {
      ++first;
    }
    return first == end;
  }

  void ring(uint64_t index, const string &way) {
    // Hardware sees every store to a doorbell. The software GPU polls, so it is made to see a higher
    // value before a lower one replaces it.
    uint64_t highest = rung;
    if (index < highest) settle();
    const hsa_signal_t doorbell = queue.raw->doorbell_signal;
    if (way == "screlease") {
      hsa_signal_store_screlease(doorbell, index);
    } else if (way == "relaxed") {
      hsa_signal_store_relaxed(doorbell, index);
    } else if (way == "silent") {
      hsa_signal_silent_store_screlease(doorbell, index);
    } else {
      CHECK(way == "pointer" || way == "info");
      volatile uint64_t *address = way == "info" ? doorbell_from_info(queue) : nullptr;
      ring_at(address != nullptr ? address : doorbell_in_signal(queue), index);
    }
    while (highest <= index && !rung.compare_exchange_weak(highest, index + 1)) {
    }
  }

  // Checks what can be seen of the queue without asking the runtime for its read index.
  void check(const string &name) const {
    for (const uint64_t index : {hsa_queue_load_write_index_relaxed(queue.raw),
                                 hsa_queue_load_write_index_scacquire(queue.raw), write_index_field(queue)}) {
      if (index != packets.size()) differ(mismatch("the write index of " + name, index, packets.size()));
    }
    const uint64_t field = read_index_field(queue);
    if (field > taken) differ(mismatch("the read index field of " + name, field, taken));
    for (uint64_t index = taken; index < packets.size(); ++index) {
      if (written[index] != 0 && !slot_holds(queue, index, packets[index])) {
        differ("packet " + to_string(index) + " of " + name + " has left its slot before the GPU took it");
      }
    }
  }

  // Waits until the read index equals the number of packets taken. The program has seen the effects
  // of the first `least`, so a function must never give less than that.
  void look(uint64_t least, const string &way) const {
    await_all([&] {
      const uint64_t index = read_index(way);
      if (index == taken) return string();
      const string what = mismatch("the read index", index, taken);
      if (index > taken || (index < least && way != "field")) differ(what);
      return string(what);
    });
    const uint64_t size = queue.raw->size;
    for (uint64_t index = std::max<uint64_t>(packets.size(), size) - size; index < taken; ++index) {
      if (!slot_is_invalid(queue, index)) differ("the read index has passed the valid slot " + to_string(index));
    }
  }
};

struct Signal {
  hsa_signal_t raw{};
  bool by_hand = false;
  int64_t expected = 0;

  int64_t value() const { return by_hand ? value_field(raw) : value_of(raw); }

  void set(int64_t value) const {
    if (by_hand) {
      __atomic_store_n(&fields_of(raw).value, value, __ATOMIC_RELEASE);
    } else {
      hsa_signal_store_screlease(raw, value);
    }
  }

  void count_up() const {
    if (by_hand) {
      __atomic_fetch_add(&fields_of(raw).value, 1, __ATOMIC_RELEASE);
    } else {
      hsa_signal_add_screlease(raw, 1);
    }
  }
};

class Interpreter {
 public:
  void carry_out(const string &line) {
    std::istringstream words(line);
    const auto verb = next<string>(words);
    ++line_number;
    if (verb == "script") {
      line_number = 1;
      report("script", next<uint64_t>(words));
    } else if (verb == "queue") {
      const auto size = next<uint32_t>(words);
      const bool single = next<string>(words) == "single";
      rings_.emplace_back().queue = gpu_.queue(size, single ? HSA_QUEUE_TYPE_SINGLE : HSA_QUEUE_TYPE_MULTI);
    } else if (verb == "signal") {
      create_signal(words);
    } else if (verb == "reset") {
      Signal &signal = next_signal(words);
      signal.set(signal.expected = 1);
    } else if (verb == "count_up") {
      Signal &signal = next_signal(words);
      signal.count_up();
      ++signal.expected;
    } else if (verb == "packet") {
      describe_packet(words);
    } else if (verb == "on") {
      std::vector<Step> &steps = steps_[next<unsigned>(words)];
      steps.push_back({line_number, line.substr(words.tellg())});
    } else if (verb == "run") {
      run_threads();
    } else if (verb == "started") {
      for (size_t kernel = 0; words >> kernel;) {
        starts_.at(kernel) = 1;
      }
    } else if (verb == "value") {
      Signal &signal = next_signal(words);
      signal.expected = next<int64_t>(words);
    } else if (verb == "taken") {
      Ring &ring = next_ring(words);
      ring.taken = next<uint64_t>(words);
    } else if (verb == "check") {
      check();
    } else if (verb == "look") {
      const Ring &ring = next_ring(words);
      const auto least = next<uint64_t>(words);
      ring.look(least, next<string>(words));
    } else {
      CHECK(verb == "end");
      end();
    }
  }

 private:
  struct Step {
    unsigned line_number;
    string text;
  };

  Ring &next_ring(std::istream &words) { return rings_.at(next<size_t>(words)); }
  Signal &next_signal(std::istream &words) { return signals_.at(next<size_t>(words)); }

  void create_signal(std::istream &words) {
    const auto id = next<size_t>(words);
    CHECK(id == signals_.size() && id < MOST);
    const auto kind = next<string>(words);
    Signal &signal = signals_.emplace_back();
    signal.expected = next<int64_t>(words);
    signal.by_hand = kind == "by_hand";
    if (signal.by_hand) {
      signal.raw = build_signal(&signal_memory_[id], signal.expected);
    } else if (kind == "gpu_only") {
      HSA(hsa_amd_signal_create(signal.expected, 0, nullptr, HSA_AMD_SIGNAL_AMD_GPU_ONLY, &signal.raw));
    } else {
      signal.raw = make_signal(signal.expected);
    }
  }

  Packet call(const Kernel &kernel, uint64_t first, uint64_t second) {
    CHECK(calls_ < MOST);
    uint64_t *kernargs = &kernargs_[2 * calls_++];
    kernargs[0] = first;
    kernargs[1] = second;
    return dispatch(kernel, kernargs);
  }

  Packet work(std::istream &words) {
    const auto kind = next<string>(words);
    if (kind == "kernel") {
      CHECK_EQ(next<size_t>(words), starts_.size());
      uint32_t *word = &words_[starts_.size()];
      starts_.push_back(0);
      store(word, 0);
      return call(meet_word_, reinterpret_cast<uint64_t>(word), next<string>(words) == "held" ? RELEASED : 1);
    }
    if (kind == "ring") {
      const hsa_signal_t doorbell = next_ring(words).queue.raw->doorbell_signal;
      return call(store_signal_, doorbell.handle, next<uint64_t>(words));
    }
    Packet packet = barrier({}, kind == "or" ? HSA_PACKET_TYPE_BARRIER_OR : HSA_PACKET_TYPE_BARRIER_AND);
    for (size_t place = 0, id = 0; place < 5 && words >> id; ++place) {
      packet.barrier.dep_signal[place] = signals_.at(id).raw;
    }
    return packet;
  }

  void describe_packet(std::istream &words) {
    Ring &ring = next_ring(words);
    CHECK_EQ(next<size_t>(words), ring.packets.size());
    const bool ordered = next<string>(words) == "ordered";
    const auto signal = next<int64_t>(words);
    const Packet packet = work(words).signal(signal < 0 ? NO_SIGNAL : signals_.at(signal).raw);
    ring.packets.push_back(ordered ? packet : packet.unordered());
    ring.written.push_back(0);
  }

  void take_step(const Step &step) {
    line_number = step.line_number;
    std::istringstream words(step.text);
    const auto verb = next<string>(words);
    if (verb == "release") {
      __atomic_fetch_add(&words_[next<size_t>(words)], RELEASED, __ATOMIC_RELEASE);
      return;
    }
    if (verb == "open") {
      next_signal(words).set(0);
      return;
    }
    Ring &ring = next_ring(words);
    const auto first = next<uint64_t>(words);
    if (verb == "ring") {
      ring.ring(first, next<string>(words));
      return;
    }
    const uint64_t end = first + next<uint64_t>(words);
    if (verb == "write") {
      await_all([&] { return write_index_field(ring.queue) >= end ? "" : "the batch is not reserved"; });
      for (uint64_t index = first; index < end; ++index) {
        ring.queue.write(index, ring.packets.at(index));
        ring.written[index] = 1;
      }
      return;
    }
    const auto way = next<string>(words);
    if (verb == "reserve") {
      await_all([&] { return ring.try_reserve(first, end, way) ? "" : "an earlier batch is not reserved"; });
    } else {
      CHECK(verb == "room");
      await_all([&] { return ring.has_room(first, end, way) ? "" : "the ring has no room"; });
    }
  }

  // Thread 0 is the main thread. The others are new each time.
  void run_threads() {
    const auto take_steps = [this](const std::vector<Step> &steps) {
      for (const Step &step : steps) {
        take_step(step);
      }
    };
    std::vector<std::thread> threads;
    for (const auto &[thread, steps] : steps_) {
      if (thread != 0) threads.emplace_back(take_steps, steps);
    }
    const unsigned here = line_number;
    take_steps(steps_[0]);
    line_number = here;
    for (std::thread &thread : threads) {
      thread.join();
    }
    steps_.clear();
  }

  // Names a kernel that has yet to start or a signal that has yet to fall, if there is one. It ends
  // the program if one of them has gone further than it should.
  string lacking() const {
    string what;
    for (size_t id = 0; id < starts_.size(); ++id) {
      const uint32_t starts = load(&words_[id]) % RELEASED;
      if (starts == starts_[id]) continue;
      const string text = mismatch("the number of starts of kernel " + to_string(id), starts, starts_[id]);
      if (starts > starts_[id]) differ(text);
      if (what.empty()) what = text;
    }
    for (size_t id = 0; id < signals_.size(); ++id) {
      const int64_t value = signals_[id].value();
      if (value == signals_[id].expected) continue;
      const string text = mismatch("signal " + to_string(id), value, signals_[id].expected);
      if (value < signals_[id].expected) differ(text);
      if (what.empty()) what = text;
    }
    return what;
  }

  void check() const {
    await_all([&] { return lacking(); });
    // Whatever could run too early has done so once the GPU is at rest.
    settle();
    if (const string what = lacking(); !what.empty()) differ(what);
    for (size_t id = 0; id < rings_.size(); ++id) {
      rings_[id].check("queue " + to_string(id));
    }
  }

  void end() {
    for (const Ring &ring : rings_) {
      ring.queue.destroy();
    }
    for (const Signal &signal : signals_) {
      if (!signal.by_hand) HSA(hsa_signal_destroy(signal.raw));
    }
    rings_.clear();
    signals_.clear();
    starts_.clear();
    calls_ = 0;
  }

  Runtime runtime_;
  Gpu gpu_;
  Kernel meet_word_ = gpu_.kernels.kernel("meet_word");
  Kernel store_signal_ = Executable(gpu_.agent, std::getenv("TEST_MORE_KERNELS")).kernel("store_signal");
  uint32_t *words_ = gpu_.allocate(MOST);
  uint64_t *kernargs_ = gpu_.allocate<uint64_t>(2 * MOST);
  amd_signal_t *signal_memory_ = gpu_.allocate<amd_signal_t>(MOST);
  size_t calls_ = 0;
  std::deque<Ring> rings_;
  std::vector<Signal> signals_;
  // How many times each kernel should have started.
  std::vector<uint32_t> starts_;
  std::map<unsigned, std::vector<Step>> steps_;
};

void scripts() {
  std::ifstream file(arguments[0]);
  CHECK(file.is_open());
  Interpreter interpreter;
  for (string line; std::getline(file, line);) {
    interpreter.carry_out(line);
  }
}

}  // namespace

int main(int argc, char **argv) { return run_scenario(argc, argv, {SCENARIO(scripts)}); }
