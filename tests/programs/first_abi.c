/* Version 1 of the C ABI, as tools were compiled against it. Later headers may only add to this. */
#include <aqltap.h>

#define AT(type, field, offset, bytes) \
  _Static_assert(offsetof(type, field) == (offset) && sizeof(((type *)0)->field) == (bytes), #type "." #field)
#define IS(constant, value) _Static_assert((constant) == (value), #constant)

/* NOLINTBEGIN(bugprone-sizeof-expression): these checks take the size of pointer fields on purpose. */
AT(aqltap_host_t, size, 0, 8);
AT(aqltap_host_t, abi_version, 8, 4);
AT(aqltap_host_t, version, 16, 8);

AT(aqltap_queue_t, size, 0, 8);
AT(aqltap_queue_t, id, 8, 4);
AT(aqltap_queue_t, packets, 12, 4);
AT(aqltap_queue_t, agent, 16, 8);
AT(aqltap_queue_t, gpu_index, 24, 4);
AT(aqltap_queue_t, gpu_name, 28, 68);

AT(aqltap_kernel_t, size, 0, 8);
AT(aqltap_kernel_t, name, 8, 8);
AT(aqltap_kernel_t, demangled_name, 16, 8);
AT(aqltap_kernel_t, kernel_object, 24, 8);
AT(aqltap_kernel_t, id, 32, 4);
AT(aqltap_kernel_t, kernarg_bytes, 36, 4);
AT(aqltap_kernel_t, static_lds_bytes, 40, 4);
AT(aqltap_kernel_t, static_scratch_bytes, 44, 4);
AT(aqltap_kernel_t, vgprs, 48, 4);
AT(aqltap_kernel_t, accum_vgprs, 52, 4);
AT(aqltap_kernel_t, sgprs, 56, 4);
AT(aqltap_kernel_t, wave_size, 60, 4);

AT(aqltap_completion_t, size, 0, 8);
AT(aqltap_completion_t, tag, 8, 8);
AT(aqltap_completion_t, queue, 16, 8);
AT(aqltap_completion_t, kernel, 24, 8);
AT(aqltap_completion_t, submit_ns, 32, 8);
AT(aqltap_completion_t, start_ns, 40, 8);
AT(aqltap_completion_t, end_ns, 48, 8);

AT(aqltap_interceptor_t, size, 0, 8);
AT(aqltap_interceptor_t, name, 8, 8);
AT(aqltap_interceptor_t, data, 16, 8);
AT(aqltap_interceptor_t, on_submit, 24, 8);
AT(aqltap_interceptor_t, on_completion, 32, 8);
AT(aqltap_interceptor_t, on_queue_created, 40, 8);
AT(aqltap_interceptor_t, on_queue_destroyed, 48, 8);
AT(aqltap_interceptor_t, on_code_loaded, 56, 8);
AT(aqltap_interceptor_t, on_code_unloaded, 64, 8);
AT(aqltap_interceptor_t, on_exit, 72, 8);

AT(aqltap_call_t, size, 0, 8);
AT(aqltap_call_t, function, 8, 4);
AT(aqltap_call_t, domain, 12, 4);
AT(aqltap_call_t, phase, 16, 4);
AT(aqltap_call_t, thread, 20, 4);
AT(aqltap_call_t, correlation, 24, 8);
AT(aqltap_call_t, args, 32, 8);
AT(aqltap_call_t, result, 40, 8);
/* NOLINTEND(bugprone-sizeof-expression) */

IS(sizeof(aqltap_status_t), 4);
IS(AQLTAP_STATUS_SUCCESS, 0);
IS(AQLTAP_STATUS_ERROR, 1);
IS(AQLTAP_STATUS_INVALID_ARGUMENT, 2);
IS(AQLTAP_STATUS_CONFIGURATION_LOCKED, 3);
IS(AQLTAP_STATUS_NOT_IN_CALLBACK, 4);

IS(AQLTAP_ALL_TABLES, 0);
IS(AQLTAP_HSA_TABLE, 1);
IS(AQLTAP_HIP_RUNTIME_TABLE, 2);
IS(AQLTAP_HIP_COMPILER_TABLE, 4);
IS(AQLTAP_ROCTX_TABLE, 8);

IS(AQLTAP_DOMAIN_HSA_CORE, 1);
IS(AQLTAP_DOMAIN_HSA_AMD, 2);
IS(AQLTAP_DOMAIN_HIP_RUNTIME, 4);
IS(AQLTAP_DOMAIN_HIP_COMPILER, 8);
IS(AQLTAP_DOMAIN_MARKER, 16);

IS(AQLTAP_PHASE_ENTER, 0);
IS(AQLTAP_PHASE_EXIT, 1);
