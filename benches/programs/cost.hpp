// Times operations, and turns the timings into the two figures that the benchmarks print for a cost.
#pragma once

#include <algorithm>
#include <numeric>
#include <string>
#include <vector>

#include "scenario.hpp"

// Reports what one operation costs, in picoseconds, given the nanoseconds that each batch of
// `batch_size` operations took. `KEY_ps` is the total time divided by the number of operations,
// which counts rare slow batches in full where a median would hide them. `KEY_p99_ps` is the cost
// of one operation in the batch at the 99th percentile.
inline void report_cost(const std::string &key, std::vector<uint64_t> batch_ns, uint64_t batch_size) {
  CHECK(!batch_ns.empty());
  std::sort(batch_ns.begin(), batch_ns.end());
  const uint64_t total_ns = std::accumulate(batch_ns.begin(), batch_ns.end(), uint64_t{0});
  const size_t p99_rank = (batch_ns.size() * 99 + 99) / 100;
  test::report((key + "_ps").c_str(), total_ns * 1000 / (batch_ns.size() * batch_size));
  test::report((key + "_p99_ps").c_str(), batch_ns[p99_rank - 1] * 1000 / batch_size);
}

// Runs `step` at least `count` times after one batch of warm-up, and reports the thread's CPU time
// for one call. Each step makes `calls_per_step` calls. The steps are timed in batches, because
// reading the thread's CPU clock takes longer than a step does. `between` runs after each batch, untimed.
template <class Step>
void measure(const std::string &key, uint64_t count, uint64_t calls_per_step, Step step, void (*between)() = [] {}) {
  constexpr uint64_t BATCH = 1000;
  const auto batch = [&] {
    const uint64_t start = test::now_ns(CLOCK_THREAD_CPUTIME_ID);
    for (uint64_t i = 0; i < BATCH; ++i) {
      step();
    }
    const uint64_t spent_ns = test::now_ns(CLOCK_THREAD_CPUTIME_ID) - start;
    between();
    return spent_ns;
  };
  batch();
  std::vector<uint64_t> spent((count + BATCH - 1) / BATCH);
  std::generate(spent.begin(), spent.end(), batch);
  report_cost(key, spent, BATCH * calls_per_step);
  test::report((key + "_calls").c_str(), (1 + spent.size()) * BATCH * calls_per_step);
}
