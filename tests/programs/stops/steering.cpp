// The twin in C++ of tests/tools/steering.rs, which says what it does.
#include <aqltap.h>

#include <array>
#include <string>

#include "scenario.hpp"

#define OK(call) CHECK_EQ(call, AQLTAP_STATUS_SUCCESS)

using namespace test;

namespace {

bool exercises(const char *what) { return std::strcmp(std::getenv("EXERCISE"), what) == 0; }

void narrow(const aqltap_stopped_t *, void *data) {
  auto *queue = static_cast<aqltap_queue_t *>(data);
  std::array<uint32_t, 2> mask{0xf, 0};
  CHECK_EQ(aqltap_queue_set_compute_units(queue, &mask[1], 1), AQLTAP_STATUS_INVALID_ARGUMENT);
  OK(aqltap_queue_set_compute_units(queue, mask.data(), 1));
  mask = {7, 7};
  OK(aqltap_queue_compute_units(queue, mask.data(), mask.size()));
  report("mask", mask[0] + mask[1]);
  aqltap_queue_release(queue);
}

void schedule(const aqltap_queue_t *queue) {
  report("seen_handle", queue->handle);
  report("priority", aqltap_queue_priority(queue));
  OK(aqltap_queue_set_priority(queue, AQLTAP_PRIORITY_HIGH));
  report("priority", aqltap_queue_priority(queue));
  OK(aqltap_stop_before(narrow, aqltap_queue_retain(queue)));
  aqltap_gate_t *gate = aqltap_gate_create_with_deadline(30000000);
  report("held", aqltap_now_ns());
  CHECK(aqltap_gate_is_open(gate) == 0);
  OK(aqltap_write_gate(gate));
}

void on_submit(const void *packet, uint64_t, uint64_t index, void *, aqltap_writer_t writer) {
  const aqltap_kernel_t *kernel = aqltap_kernel_of(packet);
  const std::string name = kernel != nullptr ? kernel->name : "";
  if (exercises("schedule") && name == "beta") schedule(aqltap_current_queue());
  if (exercises("origin") && kernel != nullptr) {
    const aqltap_origin_t *origin = aqltap_current_origin();
    std::printf("origin=%u %s\n", origin->stream, origin->range_text != nullptr ? origin->range_text : "-");
  }
  if (exercises("records") && name == "beta") {
    OK(aqltap_write_skipped(packet));
    return;
  }
  if (exercises("records") && name == "alpha") {
    OK(aqltap_annotate("=depth, \"in\"", -int64_t(index)));
    OK(aqltap_label("looked at"));
    OK(aqltap_count("alphas", 2));
    if (index == 1) OK(aqltap_note("the first alpha"));
    writer(packet, 1);
  }
  writer(packet, 1);
}

}  // namespace

aqltap_status_t aqltap_configure(const aqltap_host_t *) {
  aqltap_interceptor_t interceptor{};
  interceptor.size = sizeof interceptor;
  interceptor.on_submit = on_submit;
  interceptor.on_queue_error = [](const aqltap_queue_t *queue, uint32_t status, void *) {
    report("failed_handle", queue->handle);
    report("status", status);
  };
  return aqltap_add_interceptor(&interceptor);
}
