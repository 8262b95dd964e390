// A handler as it is written for ROCr's intercept queue: it writes each dispatch with a signal of its
// own, waits for it, looks at the result, and only then completes the program's signal. WAIT says how it
// waits.
#include <aqltap.h>
#include <hsa/amd_hsa_signal.h>
#include <hsa/hsa_api_trace.h>

#include <string>

#include "scenario.hpp"

using namespace test;

namespace {

CoreApiTable core;

void wait_for(hsa_signal_t done) {
  const std::string how = std::getenv("WAIT");
  if (how == "block") {
    while (core.hsa_signal_wait_scacquire_fn(done, HSA_SIGNAL_CONDITION_EQ, 0, UINT64_MAX, HSA_WAIT_STATE_BLOCKED)) {
    }
  } else if (how == "load") {
    await([&] { return call_by_name<hsa_signal_value_t>("hsa_signal_load_scacquire", done) == 0; });
  } else {
    await([&] { return reinterpret_cast<amd_signal_t *>(done.handle)->value == 0; });
  }
}

void handler(const void *packets, uint64_t count, uint64_t, void *, aqltap_writer_t writer) {
  for (uint64_t i = 0; i < count; ++i) {
    hsa_kernel_dispatch_packet_t packet = static_cast<const hsa_kernel_dispatch_packet_t *>(packets)[i];
    if ((packet.header & 0xff) != HSA_PACKET_TYPE_KERNEL_DISPATCH) {
      writer(&packet, 1);
      continue;
    }
    const hsa_signal_t theirs = packet.completion_signal;
    CHECK_EQ(core.hsa_signal_create_fn(1, 0, nullptr, &packet.completion_signal), HSA_STATUS_SUCCESS);
    writer(&packet, 1);
    wait_for(packet.completion_signal);
    report("done", now_ns());
    CHECK_EQ(core.hsa_signal_destroy_fn(packet.completion_signal), HSA_STATUS_SUCCESS);
    if (theirs.handle != 0) core.hsa_signal_subtract_screlease_fn(theirs, 1);
  }
}

}  // namespace

aqltap_status_t aqltap_configure(const aqltap_host_t *) {
  const auto save = [](uint32_t, uint64_t, uint64_t, void **tables, uint64_t, void *) {
    core = *static_cast<HsaApiTable *>(tables[0])->core_;
  };
  aqltap_at_runtime_api_registration(save, AQLTAP_HSA_TABLE, nullptr);
  return aqltap_add_submit_callback(handler, nullptr);
}
