// A tool that uses the C ABI in `aqltap.h`. The words in the variable EXERCISE choose which
// callbacks it registers. It is written in C++ so that it can test callbacks that throw exceptions.
#include <aqltap.h>
#include <hsa/hsa_api_trace.h>

#include <stdexcept>
#include <string>
#include <thread>

#include "scenario.hpp"

using namespace test;

namespace {

using Dispatch = hsa_kernel_dispatch_packet_t;
// The callbacks in this file are declared with the types of ROCr's intercept queue. That they
// compile shows that `aqltap.h` accepts a handler which was written for ROCr.
using Writer = hsa_amd_queue_intercept_packet_writer;

constexpr uint16_t BARRIER = HSA_PACKET_TYPE_BARRIER_AND | 1 << HSA_PACKET_HEADER_BARRIER;

bool is(const void *packet, const char *name) {
  const aqltap_kernel_t *kernel = aqltap_kernel_of(packet);
  return kernel != nullptr && std::strcmp(kernel->name, name) == 0;
}

// A submit callback that drops each `alpha` dispatch, puts a barrier before and after each `beta`
// dispatch, and forwards every other packet unchanged.
void none_one_many(const void *packets, uint64_t count, uint64_t, void *, Writer writer) {
  CHECK_EQ(count, 1);
  if (is(packets, "alpha")) return;
  if (!is(packets, "beta")) return writer(packets, count);
  Dispatch many[3] = {{}, *static_cast<const Dispatch *>(packets), {}};
  many[0].header = many[2].header = BARRIER;
  writer(many, 2);
  writer(nullptr, 0);
  writer(&many[2], 1);
}

// A submit callback that does what profilers commonly do: it takes the completion signal off the
// packet, editing the packet in place, and writes a barrier with that signal after it.
void moves_signal(const void *packets, uint64_t, uint64_t, void *, Writer writer) {
  auto *packet = const_cast<Dispatch *>(static_cast<const Dispatch *>(packets));
  hsa_barrier_and_packet_t barrier{};
  barrier.header = BARRIER;
  std::swap(barrier.completion_signal, packet->completion_signal);
  writer(packet, 1);
  writer(&barrier, 1);
}

void forwards(const void *packets, uint64_t count, uint64_t index, void *, Writer writer) {
  // Another callback may fill its own copy of a packet with 0xff after writing it. A reserved field
  // that is still zero shows that this callback did not get those bytes.
  CHECK(static_cast<const Dispatch *>(packets)->reserved0 == 0);
  std::printf("passed=%lu\n", index);
  writer(packets, count);
}

// A submit callback that changes its packet both before and after writing it. Only the change made
// before the write, a new grid size for `beta`, may reach the GPU.
void scribbles(const void *packets, uint64_t count, uint64_t, void *, Writer writer) {
  auto *packet = const_cast<Dispatch *>(static_cast<const Dispatch *>(packets));
  const Dispatch given = *packet;
  if (is(packets, "beta")) packet->grid_size_x = 77;
  writer(packets, count);
  *packet = given;
  if (!is(packets, "beta")) std::memset(packet, 0xff, sizeof *packet);
}

void times(const void *packets, uint64_t, uint64_t index, void *, Writer) {
  CHECK_EQ(aqltap_write_timed(packets, index), AQLTAP_STATUS_SUCCESS);
}

void brackets(const void *packets, uint64_t count, uint64_t index, void *, Writer writer) {
  aqltap_write_timing_packet(2 * index);
  writer(packets, count);
  aqltap_write_timing_packet(2 * index + 1);
}

void on_completion(const aqltap_completion_t *done, void *) {
  CHECK(done->size == sizeof *done && done->submit_ns != 0);
  std::printf("timed=%u %lu %lu %lu %s\n", done->queue->id, done->tag, done->start_ns, done->end_ns,
              done->kernel != nullptr ? done->kernel->name : "-");
}

// A faulty submit callback, which writes a timing packet and forgets to write the program's packet.
void forgets(const void *, uint64_t, uint64_t index, void *, Writer) { aqltap_write_timing_packet(index); }

// A faulty submit callback, which writes the program's packet twice.
void repeats(const void *packets, uint64_t count, uint64_t index, void *, Writer writer) {
  aqltap_write_timed(packets, index);
  writer(packets, count);
}

void skips(const void *packets, uint64_t count, uint64_t, void *, Writer writer) {
  if (aqltap_kernel_of(packets) == nullptr) return writer(packets, count);
  CHECK_EQ(aqltap_write_skipped(packets), AQLTAP_STATUS_SUCCESS);
}

void holds(const void *packets, uint64_t count, uint64_t index, void *, Writer writer) {
  if (index == 0) {
    aqltap_gate_t *gate = aqltap_gate_create();
    CHECK_EQ(aqltap_write_gate(gate), AQLTAP_STATUS_SUCCESS);
    std::thread([gate, writer] {
      CHECK_EQ(aqltap_write_gate(gate), AQLTAP_STATUS_NOT_IN_CALLBACK);
      const Dispatch stray{};
      writer(&stray, 1);
      sleep_ms(40);
      report("opened", aqltap_now_ns());
      aqltap_gate_open(gate);
      aqltap_gate_destroy(gate);
    }).detach();
  }
  writer(packets, count);
}

void writes_rubbish(const void *packets, uint64_t count, uint64_t, void *, Writer writer) {
  Dispatch invalid{}, marker{};
  invalid.header = HSA_PACKET_TYPE_INVALID;
  marker.setup = 0xFE;
  writer(&invalid, 1);
  writer(&marker, 1);
  CHECK_EQ(aqltap_write_timed(&invalid, 0), AQLTAP_STATUS_INVALID_ARGUMENT);
  CHECK_EQ(aqltap_write_skipped(nullptr), AQLTAP_STATUS_INVALID_ARGUMENT);
  CHECK_EQ(aqltap_write_gate(nullptr), AQLTAP_STATUS_INVALID_ARGUMENT);
  CHECK_EQ(aqltap_add_submit_callback(skips, nullptr), AQLTAP_STATUS_CONFIGURATION_LOCKED);
  writer(packets, count);
}

void throws(const void *packets, uint64_t count, uint64_t index, void *, Writer writer) {
  CHECK(index <= 5);
  writer(packets, count);
  if (index == 5) {
    writer(packets, count);
    throw std::runtime_error("out of cheese");
  }
}

// A static object that records whether it has been destroyed. The tool's exit callback checks it,
// to show that the callback runs before the tool's static destructors.
struct Static {
  bool alive = true;
  ~Static() { *static_cast<volatile bool *>(&alive) = false; }
} a_static;

aqltap_interceptor_t events() {
  aqltap_interceptor_t all{};
  all.size = sizeof all;
  all.data = &a_static;
  all.on_queue_created = [](const aqltap_queue_t *queue, void *) -> void * {
    CHECK(queue->size == sizeof *queue && queue->agent != 0);
    std::printf("event=queue %u of %u on %s %u\n", queue->id, queue->packets, queue->gpu_name,
                queue->gpu_index);
    return new std::pair<uint32_t, unsigned>(queue->id, 0);
  };
  all.on_submit = [](const void *packets, uint64_t count, uint64_t, void *state, Writer writer) {
    auto &[id, dispatches] = *static_cast<std::pair<uint32_t, unsigned> *>(state);
    CHECK_EQ(aqltap_current_queue()->id, id);
    if (const aqltap_kernel_t *kernel = aqltap_kernel_of(packets)) {
      CHECK(kernel == aqltap_kernel_at(static_cast<const Dispatch *>(packets)->kernel_object));
      ++dispatches;
    }
    writer(packets, count);
  };
  all.on_queue_destroyed = [](const aqltap_queue_t *queue, void *state, void *) {
    const auto *counts = static_cast<std::pair<uint32_t, unsigned> *>(state);
    std::printf("event=queue %u gone after %u\n", queue->id, counts->second);
    delete counts;
  };
  all.on_code_loaded = [](uint64_t, const aqltap_kernel_t *const *kernels, size_t count, void *) {
    for (size_t i = 0; i < count; ++i) {
      CHECK(kernels[i]->size == sizeof *kernels[i] && kernels[i]->wave_size == 64);
      if (std::strcmp(kernels[i]->demangled_name, "uses_lds") != 0) continue;
      std::printf("event=code with LDS %u\n", kernels[i]->static_lds_bytes);
    }
  };
  all.on_code_unloaded = [](uint64_t, const aqltap_kernel_t *const *, size_t, void *) {
    std::puts("event=code gone");
  };
  all.on_exit = [](void *data) {
    CHECK(static_cast<Static *>(data)->alive && aqltap_current_queue() == nullptr);
    std::puts("event=exit");
  };
  return all;
}

void add(hsa_amd_queue_intercept_handler on_submit, bool timed = false) {
  aqltap_interceptor_t interceptor{};
  interceptor.size = sizeof interceptor;
  interceptor.name = "Exercise";
  interceptor.on_submit = on_submit;
  interceptor.on_completion = timed ? on_completion : nullptr;
  CHECK_EQ(aqltap_add_interceptor(&interceptor), AQLTAP_STATUS_SUCCESS);
}

// For each of the two table patches, the `hsa_queue_create` that was in the core table before that
// patch replaced it.
decltype(hsa_queue_create) *next_create[2];

template <int Patch>
void patch(uint32_t library, uint64_t version, uint64_t instance, void **tables, uint64_t count,
           void *data) {
  if (library != AQLTAP_HSA_TABLE) return;
  const auto *root = static_cast<HsaApiTable *>(tables[0]);
  CHECK(count == 1 && data == &next_create[Patch] && version / 10000 == root->version.major_id);
  std::printf("event=table %d of instance %lu\n", Patch, instance);
  next_create[Patch] = root->core_->hsa_queue_create_fn;
  root->core_->hsa_queue_create_fn = [](auto... arguments) {
    CHECK_EQ(aqltap_at_runtime_api_registration(patch<Patch>, 0, nullptr),
             AQLTAP_STATUS_CONFIGURATION_LOCKED);
    std::printf("event=call %d\n", Patch);
    return next_create[Patch](arguments...);
  };
}

void register_patches() {
  const auto add = aqltap_at_runtime_api_registration;
  CHECK_EQ(add(nullptr, 0, nullptr), AQLTAP_STATUS_INVALID_ARGUMENT);
  CHECK_EQ(add(patch<0>, AQLTAP_HSA_TABLE | 16, nullptr), AQLTAP_STATUS_INVALID_ARGUMENT);
  CHECK_EQ(add(patch<0>, AQLTAP_HSA_TABLE, &next_create[0]), AQLTAP_STATUS_SUCCESS);
  // This registration asks for the HIP and roctx tables only. If aqltap wrongly passed it the HSA
  // table, the callback's check of its `data` argument would fail.
  add(patch<0>, AQLTAP_HIP_RUNTIME_TABLE | AQLTAP_ROCTX_TABLE, nullptr);
  add([](auto...) { throw std::runtime_error("no table wanted"); }, AQLTAP_HSA_TABLE, nullptr);
  CHECK_EQ(add(patch<1>, AQLTAP_ALL_TABLES, &next_create[1]), AQLTAP_STATUS_SUCCESS);
}

// Creates a second queue along with the program's own. While the submit callback handles a `beta`
// dispatch on the program's queue, it submits a barrier to the second queue and rings its doorbell.
void ring_another_queue() {
  static CoreApiTable core;
  static hsa_queue_t *second;
  const auto patch = [](uint32_t, uint64_t, uint64_t, void **tables, uint64_t, void *) {
    CoreApiTable *live = static_cast<HsaApiTable *>(tables[0])->core_;
    core = *live;
    live->hsa_queue_create_fn = [](hsa_agent_t agent, auto... rest) {
      core.hsa_queue_create_fn(agent, 1024, HSA_QUEUE_TYPE_MULTI, nullptr, nullptr, UINT32_MAX, UINT32_MAX, &second);
      return core.hsa_queue_create_fn(agent, rest...);
    };
  };
  aqltap_at_runtime_api_registration(patch, AQLTAP_HSA_TABLE, nullptr);
  add([](const void *packets, uint64_t count, uint64_t, void *, Writer writer) {
    if (is(packets, "beta")) {
      const uint64_t index = core.hsa_queue_add_write_index_relaxed_fn(second, 1);
      auto *slot = static_cast<hsa_barrier_and_packet_t *>(second->base_address) + index;
      *slot = {};
      slot->header = BARRIER;
      core.hsa_signal_store_screlease_fn(second->doorbell_signal, hsa_signal_value_t(index));
    }
    writer(packets, count);
  });
}

// Registers interceptor structs that are shorter and longer than the current one, as tools built
// with an older or a newer `aqltap.h` would, and checks which of them are accepted.
void other_versions() {
  struct {
    aqltap_interceptor_t known;
    const void *added;
  } newer{};
  const auto add_sized = [&](size_t size) {
    newer.known.size = size;
    return aqltap_add_interceptor(&newer.known);
  };
  CHECK_EQ(aqltap_add_interceptor(nullptr), AQLTAP_STATUS_INVALID_ARGUMENT);
  CHECK_EQ(aqltap_add_submit_callback(nullptr, nullptr), AQLTAP_STATUS_INVALID_ARGUMENT);
  for (size_t size : {size_t{0}, size_t{8}, sizeof newer.known - 1, SIZE_MAX - 7}) {
    CHECK_EQ(add_sized(size), AQLTAP_STATUS_INVALID_ARGUMENT);
  }
  CHECK_EQ(add_sized(sizeof newer), AQLTAP_STATUS_SUCCESS);
  newer.added = &newer;
  CHECK_EQ(add_sized(sizeof newer), AQLTAP_STATUS_INVALID_ARGUMENT);
  newer.known.on_exit = [](void *) { CHECK(!"a field beyond the size was read"); };
  CHECK_EQ(add_sized(offsetof(aqltap_interceptor_t, on_exit)), AQLTAP_STATUS_SUCCESS);
}

}  // namespace

aqltap_status_t aqltap_configure(const aqltap_host_t *host) {
  CHECK(host->size == sizeof *host && host->abi_version == AQLTAP_ABI_VERSION);
  std::printf("version=%s\n", host->version);
  const char *variable = std::getenv("EXERCISE");
  const std::string exercise = variable != nullptr ? variable : "";
  const auto has = [&](const char *word) { return exercise.find(word) != std::string::npos; };
  if (has("watched")) add(forwards);
  if (has("scribble")) add(scribbles);
  if (has("time")) add(times, true);
  if (has("hold")) add(holds);
  if (has("bracket")) add(brackets, true);
  if (has("none_one_many")) aqltap_add_submit_callback(none_one_many, nullptr);
  if (has("move_signal")) add(moves_signal);
  if (has("forget")) add(forgets);
  if (has("repeat")) add(repeats);
  if (has("skip")) add(skips);
  if (has("rubbish")) add(writes_rubbish);
  if (has("throw_later")) add(throws);
  if (has("watched")) add(forwards);
  if (has("another_queue")) ring_another_queue();
  if (has("tables")) register_patches();
  if (has("versions")) other_versions();
  if (has("events")) {
    const aqltap_interceptor_t all = events();
    aqltap_add_interceptor(&all);
  }
  if (has("throw_now")) throw 7;
  return has("fail") ? AQLTAP_STATUS_ERROR : AQLTAP_STATUS_SUCCESS;
}
