/* aqltap's C interface: see and rewrite the packets that a ROCm program sends to its GPUs.
 *
 * A tool is a shared library that defines aqltap_configure:
 *
 *     cc -shared -fPIC tool.c -o tool.so
 *     aqltap run --tool ./tool.so -- ./app
 *
 * It links against nothing: aqltap provides these functions when it loads the tool. This header is
 * valid C99 and C++11, and needs no ROCm header.
 *
 * Later versions only add functions, and fields at the ends of structs. Every struct begins with
 * its size. Zero one that you pass in, and set `size` to its sizeof. In one that you are given,
 * read no field that lies beyond `size`.
 *
 * A tool must be thread-safe. Its callbacks run on the program's threads and on aqltap's, and may
 * overlap unless their comments say otherwise.
 *
 * Times are nanoseconds of CLOCK_BOOTTIME. A packet's start and end are as its GPU reported them,
 * and that clock may be a little off the host's. Every `const char *` that aqltap gives out is valid
 * until exit, unless its comment says otherwise. */
#ifndef AQLTAP_H
#define AQLTAP_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
#include <exception>
extern "C" {
#endif

#define AQLTAP_API __attribute__((visibility("default")))

/* Rises whenever something is added. */
#define AQLTAP_ABI_VERSION 2

/* The size of every AQL packet. */
#define AQLTAP_PACKET_BYTES 64

typedef enum aqltap_status_t {
  AQLTAP_STATUS_SUCCESS = 0,
  AQLTAP_STATUS_ERROR = 1,
  AQLTAP_STATUS_INVALID_ARGUMENT = 2,
  /* It is too late to register anything. */
  AQLTAP_STATUS_CONFIGURATION_LOCKED = 3,
  /* The function works only inside a submit callback, on its thread. */
  AQLTAP_STATUS_NOT_IN_CALLBACK = 4,
  /* No status. It leaves room for later ones. */
  AQLTAP_STATUS_FORCE_INT = 0x7fffffff
} aqltap_status_t;

/* A few words for a status, such as "configuration locked". */
AQLTAP_API const char *aqltap_status_string(aqltap_status_t status);

/* Why this thread's last call of a function from "Scheduling" to "Kernels of one's own" gave an error or
 * an invalid argument. It is valid until the next such failure. */
AQLTAP_API const char *aqltap_last_error(void);

/* ---- The tool's entry point ---- */

typedef struct aqltap_host_t {
  size_t size;
  /* The AQLTAP_ABI_VERSION of the aqltap that is running. */
  uint32_t abi_version;
  /* Its release, such as "0.1.0". */
  const char *version;
} aqltap_host_t;

/* You define this. It is called once, inside the program's first hsa_init or first traced HIP or
 * roctx call, and must not call HSA or HIP. If it returns anything but success, the user is told
 * and the tool is left out. */
AQLTAP_API aqltap_status_t aqltap_configure(const aqltap_host_t *host);

/* ---- What aqltap describes ---- */

typedef struct aqltap_queue_t {
  size_t size;
  /* From 1, and never reused. */
  uint32_t id;
  /* How many packets the program's ring holds. */
  uint32_t packets;
  /* The handle of its GPU's hsa_agent_t. */
  uint64_t agent;
  /* The GPU's place among those that the process sees, from 0. */
  uint32_t gpu_index;
  /* The GPU's instruction set, such as "gfx90a". */
  char gpu_name[68];
  /* The address of the hsa_queue_t that the program holds. */
  uint64_t handle;
  uint64_t gpu_compute_units;
} aqltap_queue_t;

typedef struct aqltap_kernel_t {
  size_t size;
  /* The symbol, without ".kd". Code that aqltap did not see loaded is named after its address. */
  const char *name;
  const char *demangled_name;
  uint64_t kernel_object;
  /* From 1, and never reused, although a kernel_object may be. */
  uint32_t id;
  uint32_t kernarg_bytes;
  /* The kernel's own needs, without the dynamic amounts that a dispatch adds. */
  uint32_t static_lds_bytes;
  uint32_t static_scratch_bytes;
  uint32_t vgprs;
  uint32_t accum_vgprs;
  uint32_t sgprs;
  uint32_t wave_size;
} aqltap_kernel_t;

typedef struct aqltap_completion_t {
  size_t size;
  /* The tag that the tool gave when it asked for the packet to be timed. */
  uint64_t tag;
  /* Valid during the callback. The queue may have been destroyed. */
  const aqltap_queue_t *queue;
  /* NULL unless the packet was a dispatch that no interceptor skipped. */
  const aqltap_kernel_t *kernel;
  uint64_t submit_ns;
  /* Both 0 if the GPU's stamps cannot be trusted, if the queue was destroyed first, or if the packet
   * may still run. */
  uint64_t start_ns;
  uint64_t end_ns;
  /* Not 0 if this may have come before the packet has finished: too many were in flight to time it, or
   * it has no barrier bit and a shared or hand-built signal. A timing packet after it tells its end. */
  uint64_t may_still_run;
} aqltap_completion_t;

/* ---- Interceptors ---- */

/* These two are ROCr's hsa_amd_queue_intercept_packet_writer and hsa_amd_queue_intercept_handler.
 *
 * A submit callback gets `count` packets, the first of which has `index` in the program's
 * queue. It calls `writer` any number of times before it returns, and what it writes goes on in
 * their place. As under ROCr, a packet's completion signal is the callback's to complete if it
 * writes nothing that carries it; aqltap_write_skipped drops a packet safely.
 *
 * `count` is always 1. Calls for one queue come in order and never overlap. They run in the
 * program's doorbell, so be quick. A callback may wait for what it has written, with HSA's functions
 * that load or wait for signals. That blocks the program's thread, which a stop does not. */
typedef void (*aqltap_writer_t)(const void *packets, uint64_t count);
typedef void (*aqltap_submit_callback_t)(const void *packets, uint64_t count, uint64_t index,
                                         void *data, aqltap_writer_t writer);

/* What an interceptor has to ask for, because it costs time or memory. */
enum {
  /* For aqltap_buffer_at. The program then also waits to free a buffer that a stop is reading. */
  AQLTAP_NEEDS_BUFFERS = 1,
  /* For aqltap_kernel_code. A copy of each code object is kept while it is loaded. */
  AQLTAP_NEEDS_CODE = 2,
  /* For the stack in aqltap_origin_t. */
  AQLTAP_NEEDS_STACKS = 4
};

/* Any callback may be NULL. */
typedef struct aqltap_interceptor_t {
  size_t size;
  /* What messages call it; by default, the library's path. It is copied. */
  const char *name;
  /* Passed to every callback. */
  void *data;
  /* Its `data` is what on_queue_created returned, if there is such a callback. */
  aqltap_submit_callback_t on_submit;
  /* A timed packet is done. This runs on a thread of aqltap's that no packet waits for. */
  void (*on_completion)(const aqltap_completion_t *completion, void *data);
  /* Returns the tool's state for the queue. `queue` is valid during the callback. */
  void *(*on_queue_created)(const aqltap_queue_t *queue, void *data);
  /* A queue that is still alive at exit gets no call. */
  void (*on_queue_destroyed)(const aqltap_queue_t *queue, void *state, void *data);
  /* `executable` is the handle of an hsa_executable_t. The array is valid during the callback. */
  void (*on_code_loaded)(uint64_t executable, const aqltap_kernel_t *const *kernels, size_t count,
                         void *data);
  void (*on_code_unloaded)(uint64_t executable, const aqltap_kernel_t *const *kernels, size_t count,
                           void *data);
  /* A process that started the HSA runtime is exiting normally. The tool's C++ statics are still
   * alive, save those first constructed after aqltap_configure returned. */
  void (*on_exit)(void *data);
  /* A mask of AQLTAP_NEEDS_*. */
  uint64_t needs;
  /* The runtime has stopped a queue for good, with this hsa_status_t. It runs on a thread of the
   * runtime's, before the program's own handler, which usually aborts. */
  void (*on_queue_error)(const aqltap_queue_t *queue, uint32_t status, void *data);
  /* That many completions will never come, because on_completion was 65,536 behind. */
  void (*on_completions_missed)(uint64_t count, void *data);
} aqltap_interceptor_t;

/* Adds an interceptor to every GPU queue. Call it from aqltap_configure; later, the configuration
 * is locked. Interceptors see a packet in the order in which they were added, ahead of aqltap's
 * rules and its tracer. */
AQLTAP_API aqltap_status_t aqltap_add_interceptor(const aqltap_interceptor_t *interceptor);

/* Like aqltap_add_interceptor, for an interceptor that has only on_submit. */
AQLTAP_API aqltap_status_t aqltap_add_submit_callback(aqltap_submit_callback_t callback, void *data);

/* ---- Names ---- */

/* The kernel that is at this address now. Never NULL, and valid until exit. */
AQLTAP_API const aqltap_kernel_t *aqltap_kernel_at(uint64_t kernel_object);

/* The kernel of the AQL packet at `packet`, or NULL if that is no dispatch. */
AQLTAP_API const aqltap_kernel_t *aqltap_kernel_of(const void *packet);

/* The queue whose submit callback this thread is in, or NULL. Valid during the callback. */
AQLTAP_API const aqltap_queue_t *aqltap_current_queue(void);

/* Inside a submit callback, the correlation id of the call that launched its packet. It is 0 unless
 * that call is traced or has a callback. */
AQLTAP_API uint64_t aqltap_current_correlation(void);

/* ---- More ways to write, inside a submit callback. They keep their order with `writer`. ---- */

/* Writes one packet, in place of `writer`, and has on_completion called with its times and `tag`.
 * The packet's own completion signal, and the times that the program reads from it, stay what
 * they were. */
AQLTAP_API aqltap_status_t aqltap_write_timed(const void *packet, uint64_t tag);

/* Writes a barrier that waits for all earlier packets of the queue, and has on_completion called
 * with the time at which the GPU passed it. */
AQLTAP_API aqltap_status_t aqltap_write_timing_packet(uint64_t tag);

/* Writes what must be left of a dropped packet, in place of `writer`: a barrier with its barrier
 * bit, its fences and its completion signal. */
AQLTAP_API aqltap_status_t aqltap_write_skipped(const void *packet);

/* ---- Gates ---- */

typedef struct aqltap_gate_t aqltap_gate_t;

/* A closed gate. It opens once, and for good. */
AQLTAP_API aqltap_gate_t *aqltap_gate_create(void);

/* The same, but it also opens by itself when `limit_ns` have passed. Use it wherever one queue is held
 * for another's sake, since the program may have made that one wait for the held one. */
AQLTAP_API aqltap_gate_t *aqltap_gate_create_with_deadline(uint64_t limit_ns);

AQLTAP_API int aqltap_gate_is_open(const aqltap_gate_t *gate);

/* Writes a barrier at which the GPU stops until `gate` is open. The program can go on
 * submitting. Any number of queues may wait at one gate. */
AQLTAP_API aqltap_status_t aqltap_write_gate(const aqltap_gate_t *gate);

/* Lets everything behind the gate go on. Any thread may call this. */
AQLTAP_API void aqltap_gate_open(const aqltap_gate_t *gate);

/* Opens the gate and frees it. Packets may still be waiting at it. */
AQLTAP_API void aqltap_gate_destroy(aqltap_gate_t *gate);

/* The time now. */
AQLTAP_API uint64_t aqltap_now_ns(void);

/* ---- Scheduling. Any thread may call these, with a `queue` that aqltap gave. ---- */

/* A copy that stays valid until it is released, even after the queue is destroyed. */
AQLTAP_API aqltap_queue_t *aqltap_queue_retain(const aqltap_queue_t *queue);
AQLTAP_API void aqltap_queue_release(aqltap_queue_t *queue);

enum { AQLTAP_PRIORITY_LOW = 0, AQLTAP_PRIORITY_NORMAL = 1, AQLTAP_PRIORITY_HIGH = 2 };

/* The priority now. The program sets it only after on_queue_created. */
AQLTAP_API uint32_t aqltap_queue_priority(const aqltap_queue_t *queue);
AQLTAP_API aqltap_status_t aqltap_queue_set_priority(const aqltap_queue_t *queue, uint32_t priority);

/* The compute units that the queue's kernels may use: bit n % 32 of word n / 32 stands for unit n. A new
 * mask holds for the kernels that start from then on, within any limit on compute units. For a mask of
 * one kernel's own, set it in a stop before that kernel. */
AQLTAP_API aqltap_status_t aqltap_queue_compute_units(const aqltap_queue_t *queue, uint32_t *mask, size_t words);
AQLTAP_API aqltap_status_t aqltap_queue_set_compute_units(const aqltap_queue_t *queue, const uint32_t *mask,
                                                          size_t words);

/* ---- Adding to the trace ---- */

/* Inside a submit callback, these record a number with its packet, or mark the packet with one of the
 * 16 labels that a process can have. The summary adds them up, and exports have each one. */
AQLTAP_API aqltap_status_t aqltap_annotate(const char *key, int64_t value);
AQLTAP_API aqltap_status_t aqltap_label(const char *text);

/* Adds a line to the summary. */
AQLTAP_API aqltap_status_t aqltap_note(const char *text);

/* Adds to a named number in the summary, once the runtime has started. A process can have 128. */
AQLTAP_API aqltap_status_t aqltap_count(const char *name, uint64_t amount);

/* ---- Context ---- */

enum {
  /* A number, a struct or a handle. Pointers inside a struct are not marked. */
  AQLTAP_PARAMETER_VALUE = 0,
  AQLTAP_PARAMETER_POINTER = 1,
  /* One that the compiler has added. Its name is its purpose, as in "hidden_block_count_x". */
  AQLTAP_PARAMETER_HIDDEN = 2
};

typedef struct aqltap_parameter_t {
  size_t size;
  /* Either may be NULL. HIP's compiler usually leaves both out. */
  const char *name;
  const char *type_name;
  /* Where its value lies in the block of arguments. */
  uint32_t offset;
  uint32_t bytes;
  uint32_t kind;
} aqltap_parameter_t;

/* A kernel's `*count` parameters, valid until exit. It gives NULL if the kernel has no metadata, or
 * was unloaded before the first call. Here and below, `kernel` is a pointer that aqltap gave. */
AQLTAP_API const aqltap_parameter_t *const *aqltap_kernel_parameters(const aqltap_kernel_t *kernel,
                                                                     size_t *count);

/* Returns the size of the ELF file that a loaded kernel came from, or 0, and copies the file if it
 * fits in `size`. */
AQLTAP_API size_t aqltap_kernel_code(const aqltap_kernel_t *kernel, void *into, size_t size);

/* Inside a submit callback, copies its dispatch's `kernarg_bytes` bytes of arguments, wherever they
 * lie. It fails if `size` is less. */
AQLTAP_API aqltap_status_t aqltap_current_arguments(void *into, size_t size);

/* Where a packet comes from. An id of 0 means none. */
typedef struct aqltap_origin_t {
  size_t size;
  uint32_t thread;
  /* The trace's id for the HIP stream, if HIP's calls are traced. */
  uint32_t stream;
  /* The trace's id for the innermost roctx range, if markers are traced. */
  uint64_t range;
  /* The start of its text. NULL if there is no range, or the callback runs outside it. */
  const char *range_text;
  /* For aqltap_stack_format. Equal stacks have equal ids. */
  uint32_t stack;
} aqltap_origin_t;

/* Inside a submit callback, its packet's origin; else NULL. All of it is valid during the callback. */
AQLTAP_API const aqltap_origin_t *aqltap_current_origin(void);

/* Prints a line for each frame outside ROCm, innermost first, as snprintf would, and returns the
 * whole length. A frame of Python's is `FUNCTION (FILE:LINE)`, and a native one `PATH+0xOFFSET`. */
AQLTAP_API size_t aqltap_stack_format(uint32_t stack, char *buffer, size_t size);

/* Returns the size of the program's live buffer that holds `address`, or 0, and puts its first
 * address in `*start`. A buffer is what the HSA runtime handed out; a __device__ variable is in none. */
AQLTAP_API size_t aqltap_buffer_at(uint64_t address, uint64_t *start);

/* ---- Stops ---- */

/* A queue that stands still, with all its earlier packets done. It is valid during the callback. */
typedef struct aqltap_stopped_t aqltap_stopped_t;

/* It runs on one thread of aqltap's for all queues, so it must not wait for a packet of any. It is
 * not called if the queue ends first or the interceptor is switched off. Exit waits while a stop ends
 * every 5 seconds, and then says how many it dropped. */
typedef void (*aqltap_stop_callback_t)(const aqltap_stopped_t *stopped, void *data);

/* Inside a submit callback, which still writes its packet, these stop the queue and run `callback`:
 * just ahead of the packet, or after it and all that is written or launched behind it so far. The
 * program sees the packet finish only afterwards, and the times that it reads from its signal stay true.
 *
 * A callback that gives the packet a signal of its own, or waits, must ask for stops, launches, labels
 * and annotations before it writes the packet. */
AQLTAP_API aqltap_status_t aqltap_stop_before(aqltap_stop_callback_t callback, void *data);
AQLTAP_API aqltap_status_t aqltap_stop_after(aqltap_stop_callback_t callback, void *data);

/* Copies from `address`, as a kernel sees it, in a GPU's memory or the host's. It is an invalid
 * argument if the bytes are not all in one piece of readable memory. */
AQLTAP_API aqltap_status_t aqltap_stopped_read(const aqltap_stopped_t *stopped, uint64_t address,
                                               void *into, size_t bytes);

/* ---- Kernels of one's own ---- */

/* Loads a whole ELF code object for the GPU `agent`, until the runtime shuts down. `*kernels` gets an
 * array of its `*count` kernels, valid until exit. Interceptors are not told of it. */
AQLTAP_API aqltap_status_t aqltap_load(uint64_t agent, const void *elf, size_t bytes,
                                       const aqltap_kernel_t *const **kernels, size_t *count);

typedef struct aqltap_memory_t aqltap_memory_t;

/* Allocates a buffer in the memory of the GPU `agent`, and fills it. It gives NULL if that fails. */
AQLTAP_API aqltap_memory_t *aqltap_memory_create(uint64_t agent, const void *contents, size_t bytes);

/* Where a kernel finds its first byte. */
AQLTAP_API uint64_t aqltap_memory_address(const aqltap_memory_t *memory);

/* Copies all of it to the host, and fails if `size` is less. It does not wait for kernels. */
AQLTAP_API aqltap_status_t aqltap_memory_read(const aqltap_memory_t *memory, void *into, size_t size);

/* Frees it, once the launches that name it as `memory` are done. */
AQLTAP_API void aqltap_memory_destroy(aqltap_memory_t *memory);

/* A pointer to `memory` if that is not NULL, or else a copy of `bytes` at `value`. This struct has no
 * size, and never grows. */
typedef struct aqltap_argument_t {
  const void *value;
  size_t bytes;
  const aqltap_memory_t *memory;
} aqltap_argument_t;

typedef struct aqltap_launch_t {
  size_t size;
  const aqltap_kernel_t *kernel;
  const aqltap_argument_t *arguments;
  size_t argument_count;
  /* If not 0, the arguments of the submitted dispatch come ahead of those. */
  uint32_t same_arguments;
  /* In work-items. If it is all 0, this and the next two are the submitted dispatch's. */
  uint32_t grid[3];
  uint32_t workgroup[3];
  uint32_t dynamic_lds_bytes;
} aqltap_launch_t;

enum { AQLTAP_BEFORE = 0, AQLTAP_INSTEAD = 1, AQLTAP_AFTER = 2 };

/* Inside a submit callback, runs a kernel at that place beside the packet. The callback still writes
 * the packet, but need not after AQLTAP_INSTEAD has succeeded. With AQLTAP_AFTER, the program sees
 * its packet finish only afterwards.
 *
 * aqltap owns the block of arguments, fills in the hidden ones, and sets LDS and scratch memory. It
 * refuses arguments that do not fit the parameters. The kernel must be loaded for the queue's GPU. */
AQLTAP_API aqltap_status_t aqltap_launch(uint32_t place, const aqltap_launch_t *launch);

/* ---- API tables ---- */

/* Bits of a mask of libraries. Each table begins with its size, and an older release's is shorter:
 * touch no entry beyond it. HIP's and roctx's appear only if their preload libraries are in the
 * process, as with `aqltap run --hip-trace --marker-trace`. */
enum {
  /* Every library, those that later versions add included. */
  AQLTAP_ALL_TABLES = 0,
  /* One table: ROCr's HsaApiTable. Entries of its AMD table moved in ROCm 5.5 and 5.6. */
  AQLTAP_HSA_TABLE = 1,
  /* One table: a HipDispatchTable. */
  AQLTAP_HIP_RUNTIME_TABLE = 2,
  /* One table: a HipCompilerDispatchTable. */
  AQLTAP_HIP_COMPILER_TABLE = 4,
  /* Three: roctx's core, control and name tables. */
  AQLTAP_ROCTX_TABLE = 8
};

/* Gets the `count` tables of one library, and may patch them. `version` is major * 10000 +
 * minor * 100 + patch, or 0 if it is not known. `instance` is how often the library has started
 * before. It runs on the thread that is starting the library. */
typedef void (*aqltap_table_callback_t)(uint32_t library, uint64_t version, uint64_t instance,
                                        void **tables, uint64_t count, void *data);

/* Has `callback` run as the tables of each of `libraries` appear, and again each time that the HSA
 * runtime restarts. Callbacks run in the order of registration, so the last one's patch is nearest
 * the program. A null callback or an unknown bit is an invalid argument. Call it from
 * aqltap_configure; once all tools are configured, the configuration is locked. */
AQLTAP_API aqltap_status_t aqltap_at_runtime_api_registration(aqltap_table_callback_t callback,
                                                              uint32_t libraries, void *data);

/* ---- API calls ---- */

/* Families of functions. HIP's and roctx's calls are seen only if their preload libraries are in
 * the process, as with `aqltap run --hip-trace --marker-trace`; see `aqltap lib --help`. */
enum {
  AQLTAP_DOMAIN_HSA_CORE = 1,
  AQLTAP_DOMAIN_HSA_AMD = 2,
  AQLTAP_DOMAIN_HIP_RUNTIME = 4,
  AQLTAP_DOMAIN_HIP_COMPILER = 8,
  AQLTAP_DOMAIN_MARKER = 16
};

enum { AQLTAP_PHASE_ENTER = 0, AQLTAP_PHASE_EXIT = 1 };

/* One API call. The struct, and all that it points to, are valid during the callback. */
typedef struct aqltap_call_t {
  size_t size;
  /* For a function F, this is AQLTAP_ID_F of aqltap_functions.h. Ids never change. */
  uint32_t function;
  uint32_t domain;
  uint32_t phase;
  uint32_t thread;
  /* The call's id, which is the same on entry and exit. Its packets and copies carry it. */
  uint64_t correlation;
  /* The function's aqltap_F_args, of aqltap_functions.h. */
  const void *args;
  /* What the function returned, in its own type. NULL on entry. */
  const void *result;
} aqltap_call_t;

/* Callbacks run on the calling thread, before and after the call: in the order of registration on
 * entry, and in the reverse order on exit. Calls that a callback makes are not reported. */
typedef void (*aqltap_call_callback_t)(const aqltap_call_t *call, void *data);

/* Adds a callback for a mask of domains, where 0 means all, or for one function. Call these from
 * aqltap_configure; later, the configuration is locked. */
AQLTAP_API aqltap_status_t aqltap_on_domain_call(uint32_t domains, aqltap_call_callback_t callback,
                                                 void *data);
AQLTAP_API aqltap_status_t aqltap_on_function_call(uint32_t function, aqltap_call_callback_t callback,
                                                   void *data);

/* Convert between a function's id and its name. An unknown one gives NULL or UINT32_MAX. */
AQLTAP_API const char *aqltap_function_name(uint32_t function);
AQLTAP_API uint32_t aqltap_function_id(const char *name);

/* Prints `name(parameter=value, ...) = result` as snprintf would, and returns the whole length.
 * `call` is the very pointer that the callback was given. No bad argument can crash this. */
AQLTAP_API size_t aqltap_call_format(const aqltap_call_t *call, char *buffer, size_t size);

/* ---- C++ exceptions ---- */

#if defined(__cplusplus) && (defined(__cpp_exceptions) || defined(__EXCEPTIONS))
/* Not for tools to call. aqltap calls a C++ tool's code through this, so that an exception
 * switches the interceptor off, with one message, and does not end the program. */
AQLTAP_API __attribute__((used)) inline void aqltap_guard(void (*call)(void *),
                                                          void (*failed)(void *, const char *),
                                                          void *context) {
  try {
    call(context);
  } catch (const std::exception &exception) {
    failed(context, exception.what());
  } catch (...) {
    failed(context, "no message");
  }
}
#endif

#ifdef __cplusplus
}
#endif

#endif
