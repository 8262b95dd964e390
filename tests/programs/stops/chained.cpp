// Small interceptors that are tried alone and in chains. CHAIN lists them, nearest the program first.
#include <aqltap.h>
#include <hsa/hsa_api_trace.h>

#include <sstream>
#include <string>

#include "scenario.hpp"

#define OK(call) CHECK_EQ(call, AQLTAP_STATUS_SUCCESS)

using namespace test;

namespace {

CoreApiTable core;

hsa_signal_t make_signal(hsa_signal_value_t value) {
  hsa_signal_t signal{};
  CHECK_EQ(core.hsa_signal_create_fn(value, 0, nullptr, &signal), HSA_STATUS_SUCCESS);
  return signal;
}

// Waits for a signal that has nothing to do with the queue.
void wait_for_nothing() {
  static const hsa_signal_t zero = make_signal(0);
  core.hsa_signal_wait_scacquire_fn(zero, HSA_SIGNAL_CONDITION_EQ, 0, UINT64_MAX, HSA_WAIT_STATE_BLOCKED);
}

void launch_again(uint32_t place, const void *packet) {
  const aqltap_launch_t launch{sizeof launch, aqltap_kernel_of(packet), nullptr, 0, 1, {}, {}, 0};
  OK(aqltap_launch(place, &launch));
}

void on_submit(const void *packet, uint64_t, uint64_t, void *data, aqltap_writer_t writer) {
  const std::string &what = *static_cast<std::string *>(data);
  const aqltap_kernel_t *kernel = aqltap_kernel_of(packet);
  if (kernel == nullptr) return writer(packet, 1);
  auto copy = *static_cast<const hsa_kernel_dispatch_packet_t *>(packet);
  if (what == "instead") launch_again(AQLTAP_INSTEAD, packet);
  if (what == "instead_then_wait") launch_again(AQLTAP_INSTEAD, packet), wait_for_nothing();
  if (what == "after") launch_again(AQLTAP_AFTER, packet);
  if (what == "stop") OK(aqltap_stop_after([](const aqltap_stopped_t *, void *) {}, nullptr));
  if (what == "prologue") {
    copy.completion_signal = make_signal(1);
    copy.kernarg_address = static_cast<char *>(copy.kernarg_address) + 16;
    writer(&copy, 1);
  }
  if (what == "wait") {
    writer(packet, 1);
    if (copy.completion_signal.handle == 0) return;
    core.hsa_signal_wait_scacquire_fn(copy.completion_signal, HSA_SIGNAL_CONDITION_EQ, 0, UINT64_MAX,
                                      HSA_WAIT_STATE_BLOCKED);
    return;
  }
  if (what == "move_signal") {
    hsa_barrier_and_packet_t barrier{};
    barrier.header = HSA_PACKET_TYPE_BARRIER_AND | 1 << HSA_PACKET_HEADER_BARRIER;
    barrier.completion_signal = copy.completion_signal;
    copy.completion_signal = make_signal(1);
    writer(&copy, 1);
    return writer(&barrier, 1);
  }
  writer(packet, 1);
  if (what == "pad_then_wait") {
    for (int i = 0; i < 5; ++i) OK(aqltap_write_timing_packet(0));
    wait_for_nothing();
  }
}

}  // namespace

aqltap_status_t aqltap_configure(const aqltap_host_t *) {
  const auto save = [](uint32_t, uint64_t, uint64_t, void **tables, uint64_t, void *) {
    core = *static_cast<HsaApiTable *>(tables[0])->core_;
  };
  aqltap_at_runtime_api_registration(save, AQLTAP_HSA_TABLE, nullptr);
  std::istringstream chain(std::getenv("CHAIN"));
  for (std::string what; chain >> what;) OK(aqltap_add_submit_callback(on_submit, new std::string(what)));
  return AQLTAP_STATUS_SUCCESS;
}
