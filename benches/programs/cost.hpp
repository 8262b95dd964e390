// Turns a run's timings into the two figures that the benchmarks print for a cost.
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
