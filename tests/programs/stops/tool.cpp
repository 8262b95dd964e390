// A tool that uses the C ABI's context, stops and launches. EXERCISE says what it does.
#include <aqltap.h>

#include <array>
#include <atomic>
#include <fstream>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

#include "scenario.hpp"

#define OK(call) CHECK_EQ(call, AQLTAP_STATUS_SUCCESS)
#define REFUSED(call, why)                         \
  CHECK_EQ(call, AQLTAP_STATUS_INVALID_ARGUMENT); \
  CHECK(std::strstr(aqltap_last_error(), why) != nullptr)

using namespace test;

namespace {

std::atomic<uint64_t> calls;

bool exercises(const char *what) { return std::strcmp(std::getenv("EXERCISE"), what) == 0; }

uint64_t first_argument() {
  std::array<uint64_t, 64> block{};
  REFUSED(aqltap_current_arguments(block.data(), 4), "kernarg_bytes");
  OK(aqltap_current_arguments(block.data(), sizeof block));
  return block[0];
}

// Reports the word at `address`, after giving the program time to overwrite it.
void read_late(const aqltap_stopped_t *stopped, void *address) {
  sleep_ms(1);
  uint32_t word = 0;
  OK(aqltap_stopped_read(stopped, uint64_t(address), &word, sizeof word));
  report("read", word);
}

void read_badly(const aqltap_stopped_t *stopped, void *buffer) {
  std::vector<char> into(8 << 20);
  for (const uint64_t address : {uint64_t(0), uint64_t(buffer), UINT64_MAX}) {
    REFUSED(aqltap_stopped_read(stopped, address, into.data(), into.size()), "not readable");
  }
}

void report_and_destroy(const aqltap_stopped_t *, void *data) {
  auto *memory = static_cast<aqltap_memory_t *>(data);
  std::array<uint32_t, 64> words{};
  OK(aqltap_memory_read(memory, words.data(), sizeof words));
  report("copied", words[63]);
  aqltap_memory_destroy(memory);
}

const aqltap_kernel_t *own_kernel(uint64_t agent) {
  std::ostringstream file;
  file << std::ifstream(std::getenv("OWN_CODE")).rdbuf();
  const std::string elf = file.str();
  const aqltap_kernel_t *const *kernels = nullptr;
  size_t count = 0;
  REFUSED(aqltap_load(agent, "text", 4, &kernels, &count), "no ELF");
  REFUSED(aqltap_load(1, elf.data(), elf.size(), &kernels, &count), "no GPU");
  OK(aqltap_load(agent, elf.data(), elf.size(), &kernels, &count));
  CHECK_EQ(count, 1);
  std::string code(aqltap_kernel_code(kernels[0], nullptr, 0), '?');
  aqltap_kernel_code(kernels[0], code.data(), code.size());
  CHECK(code == elf);
  return kernels[0];
}

// Copies 5s to the program's buffer before its kernel, 6s instead of it, and the result out after it.
void launch_around() {
  const uint64_t agent = aqltap_current_queue()->agent;
  static const aqltap_kernel_t *const kernel = own_kernel(agent);
  const uint64_t buffer = first_argument();
  void *last_word = reinterpret_cast<uint32_t *>(buffer) + 63;
  const auto filled = [&](uint32_t value) {
    const std::vector<uint32_t> words(64, value);
    return aqltap_memory_create(agent, words.data(), words.size() * sizeof value);
  };
  const std::array memory{filled(5), filled(6), filled(0)};
  std::array<aqltap_argument_t, 2> list{{{nullptr, 0, memory[0]}, {&buffer, 4, nullptr}}};
  aqltap_launch_t launch{sizeof launch, kernel, list.data(), 1, 0, {}, {}, 0};
  REFUSED(aqltap_launch(AQLTAP_BEFORE, &launch), "takes 2 arguments, and was given 1");
  launch.same_arguments = 1;
  OK(aqltap_launch(AQLTAP_BEFORE, &launch));
  OK(aqltap_stop_before(read_late, last_word));
  list[0].memory = memory[1];
  OK(aqltap_launch(AQLTAP_INSTEAD, &launch));
  list[0].memory = memory[2];
  launch = {sizeof launch, kernel, list.data(), 2, 0, {64, 1, 1}, {64, 1, 1}, 0};
  REFUSED(aqltap_launch(AQLTAP_AFTER, &launch), "has 8 bytes, and not 4");
  list[1].bytes = sizeof buffer;
  REFUSED(aqltap_launch(3, &launch), "no such place");
  OK(aqltap_launch(AQLTAP_AFTER, &launch));
  OK(aqltap_stop_after(report_and_destroy, memory[2]));
  OK(aqltap_stop_after(read_badly, last_word));
  aqltap_memory_destroy(memory[0]);
  aqltap_memory_destroy(memory[1]);
}

// Counts a call. The first does what FIRST_CALL says.
void count() {
  const char *first = calls++ == 0 ? std::getenv("FIRST_CALL") : nullptr;
  const std::string what = first != nullptr ? first : "";
  if (what == "slow") sleep_ms(700);
  if (what == "throw") throw std::runtime_error("on purpose");
  if (what == "exit") std::exit(0);
  if (what == "hang") pause();
}

void on_submit(const void *packet, uint64_t, uint64_t, void *, aqltap_writer_t writer) {
  const aqltap_kernel_t *kernel = aqltap_kernel_of(packet);
  const auto is = [&](const char *name) { return kernel != nullptr && std::strstr(kernel->name, name) != nullptr; };
  if (exercises("launch") && is("untouched")) {
    CHECK(aqltap_kernel_code(kernel, nullptr, 0) > 0);
    CHECK_EQ(aqltap_current_origin()->thread, gettid());
    report("stream", aqltap_current_origin()->stream);
    launch_around();
  } else if (exercises("time") && is("alpha")) {
    OK(aqltap_write_timed(packet, 0));
  } else {
    writer(packet, 1);
  }
  if (exercises("read") && is("fill_words")) {
    OK(aqltap_stop_after(read_late, reinterpret_cast<void *>(first_argument())));
  }
  if (exercises("count") && is("alpha")) {
    OK(aqltap_stop_after([](const aqltap_stopped_t *, void *) { count(); }, nullptr));
  }
}

}  // namespace

aqltap_status_t aqltap_configure(const aqltap_host_t *) {
  CHECK_EQ(aqltap_stop_after(read_late, nullptr), AQLTAP_STATUS_NOT_IN_CALLBACK);
  aqltap_interceptor_t interceptor{};
  interceptor.size = sizeof interceptor;
  interceptor.on_submit = on_submit;
  interceptor.on_completion = [](const aqltap_completion_t *, void *) { count(); };
  interceptor.on_exit = [](void *) { report("calls", calls); };
  interceptor.needs = AQLTAP_NEEDS_CODE;
  return aqltap_add_interceptor(&interceptor);
}
