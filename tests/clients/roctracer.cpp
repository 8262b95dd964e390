// Stands in for ROCm's roctracer, through which `jax.profiler` records and which no registry has.
//
// As that library does, it registers one callback with HIP. HIP then reports its calls, times its own
// commands through their completion signals, and reports those too. This passes both on to the client.
#include <dlfcn.h>
#include <hip/hip_runtime_api.h>

#include <atomic>
#include <chrono>
#include <cstdlib>
#include <ctime>
#include <mutex>
#include <set>
#include <string>
#include <thread>
#include <vector>

// This header needs the ones above.
#include <hip/amd_detail/hip_prof_str.h>

namespace {

enum Domain : uint32_t { COMMANDS = 2, CALLS = 3 };
constexpr uint32_t DISPATCH = 0;
// What HIP passes in place of a record as it submits a command.
constexpr uintptr_t RECORD_WILL_FOLLOW = 1;

// One of HIP's commands, once it has run.
struct Record {
  uint32_t domain, kind, operation;
  uint64_t correlation_id, begin_ns, end_ns;
  int device;
  uint64_t queue;
  const char *kernel_name;
};

// What HIP keeps for a tracer during one call.
struct Call {
  hip_api_data_t data;
  uint64_t spare[2];
  void (*enter)(uint32_t, Call *);
  void (*exit)(uint32_t, Call *);
};

struct Pool {
  uint32_t mode;
  size_t bytes;
  void *allocator, *allocator_argument;
  void (*deliver)(const Record *begin, const Record *end, void *);
  void *argument;
};

using Callback = void (*)(uint32_t domain, uint32_t operation, const void *data, void *);

struct Tracer {
  std::mutex mutex;
  Pool pool{};
  std::vector<Record> records;
  // HIP's own copy of a name may be gone before its record is delivered.
  std::set<std::string> names;
  std::atomic<uint64_t> last_id{0};
  // How many kernels HIP has submitted and not yet reported.
  std::atomic<int64_t> awaited{0};
  std::atomic<bool> records_commands{false};
  std::atomic<bool> reports[HIP_API_ID_LAST + 1]{};
  std::atomic<Callback> callback{nullptr};
  std::atomic<void *> argument{nullptr};
};

// It is never destroyed, because HIP's threads outlive static objects.
Tracer &tracer = *new Tracer;

void keep(Record record) {
  const std::lock_guard<std::mutex> lock(tracer.mutex);
  if (record.operation == DISPATCH && record.kernel_name != nullptr) {
    record.kernel_name = tracer.names.insert(record.kernel_name).first->c_str();
  }
  tracer.records.push_back(record);
}

void tell(uint32_t function, Call *call, uint32_t phase) {
  call->data.phase = phase;
  tracer.callback.load()(CALLS, function, &call->data, tracer.argument);
}

// Returns 0 if the operation is traced. HIP passes no data when it only asks.
int on_report(uint32_t domain, uint32_t operation, void *data) {
  if (domain == CALLS && operation <= HIP_API_ID_LAST && tracer.reports[operation]) {
    if (auto *call = static_cast<Call *>(data)) {
      call->data.correlation_id = ++tracer.last_id;
      call->enter = [](uint32_t function, Call *call) { tell(function, call, 0); };
      call->exit = [](uint32_t function, Call *call) { tell(function, call, 1); };
    }
    return 0;
  }
  if (domain == COMMANDS && tracer.records_commands) {
    if (reinterpret_cast<uintptr_t>(data) == RECORD_WILL_FOLLOW) {
      tracer.awaited += operation == DISPATCH ? 1 : 0;
    } else if (data != nullptr) {
      keep(*static_cast<Record *>(data));
      tracer.awaited -= operation == DISPATCH ? 1 : 0;
    }
    return 0;
  }
  return -1;
}

int report_calls(uint32_t domain, uint32_t first, uint32_t last, bool on) {
  if (domain != CALLS || last > HIP_API_ID_LAST) return -1;
  for (uint32_t function = first; function <= last; ++function) {
    tracer.reports[function] = on;
  }
  return 0;
}

template <typename Function>
Function *of_hip(const char *name) {
  void *hip = dlopen("libamdhip64.so.7", RTLD_NOW | RTLD_NOLOAD);
  void *function = hip == nullptr ? nullptr : dlsym(hip, name);
  if (function == nullptr) std::abort();
  return reinterpret_cast<Function *>(function);
}

int record(uint32_t domain, bool on) {
  if (domain != COMMANDS) return -1;
  // HIP reports commands only once their stream is waited for, and from a thread of its own. The tests
  // compare all kernels, so this waits for them.
  if (!on && of_hip<int()>("hipDeviceSynchronize")() != 0) return -1;
  while (!on && tracer.awaited > 0) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  tracer.records_commands = on;
  return 0;
}

}  // namespace

extern "C" {

int roctracer_open_pool_expl(const Pool *pool, void **handle) {
  tracer.pool = *pool;
  if (handle != nullptr) *handle = &tracer.pool;
  of_hip<void(decltype(&on_report))>("hipRegisterTracerCallback")(on_report);
  return 0;
}

void *roctracer_default_pool_expl(void * /*pool*/) { return tracer.pool.deliver == nullptr ? nullptr : &tracer.pool; }

int roctracer_flush_activity_expl(void * /*pool*/) {
  std::vector<Record> records;
  {
    const std::lock_guard<std::mutex> lock(tracer.mutex);
    records.swap(tracer.records);
  }
  if (!records.empty()) tracer.pool.deliver(records.data(), records.data() + records.size(), tracer.pool.argument);
  return 0;
}

int roctracer_next_record(const Record *record, const Record **next) {
  *next = record + 1;
  return 0;
}

int roctracer_enable_op_callback(uint32_t domain, uint32_t function, Callback callback, void *argument) {
  tracer.callback = callback;
  tracer.argument = argument;
  return report_calls(domain, function, function, true);
}

int roctracer_enable_domain_callback(uint32_t domain, Callback callback, void *argument) {
  tracer.callback = callback;
  tracer.argument = argument;
  return report_calls(domain, 0, HIP_API_ID_LAST, true);
}

int roctracer_disable_op_callback(uint32_t domain, uint32_t function) {
  return report_calls(domain, function, function, false);
}

int roctracer_disable_domain_callback(uint32_t domain) { return report_calls(domain, 0, HIP_API_ID_LAST, false); }

int roctracer_enable_op_activity_expl(uint32_t domain, uint32_t /*operation*/, void * /*pool*/) {
  return record(domain, true);
}

int roctracer_enable_domain_activity_expl(uint32_t domain, void * /*pool*/) { return record(domain, true); }
int roctracer_disable_op_activity(uint32_t domain, uint32_t /*operation*/) { return record(domain, false); }
int roctracer_disable_domain_activity(uint32_t domain) { return record(domain, false); }
int roctracer_set_properties(uint32_t /*domain*/, void * /*properties*/) { return 0; }
const char *roctracer_error_string() { return "the stand-in for roctracer does not do that"; }

const char *roctracer_op_string(uint32_t domain, uint32_t operation, uint32_t /*kind*/) {
  return domain == CALLS ? hip_api_name(operation) : "command";
}

int roctracer_get_timestamp(uint64_t *ns) {
  timespec time{};
  clock_gettime(CLOCK_BOOTTIME, &time);
  *ns = time.tv_sec * 1000000000ULL + time.tv_nsec;
  return 0;
}
}
