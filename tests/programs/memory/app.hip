// Allocates through HIP from two functions, and then asks for more than there is.
#include <hip/hip_runtime.h>

#include "scenario.hpp"

using namespace test;

namespace {

constexpr size_t MIB = 1 << 20;
void *buffers[4];

__attribute__((noinline)) void load_weights() {
  for (void *&buffer : buffers) CHECK_EQ(hipMalloc(&buffer, 32 * MIB), hipSuccess);
}

__attribute__((noinline)) void fill_cache() { CHECK_EQ(hipMalloc(buffers, 64 * MIB), hipSuccess); }

// The argument is how many MiB to ask for at the end.
void too_much() {
  CHECK_EQ(hipFree(nullptr), hipSuccess);  // HIP starts, and takes some memory of its own.
  load_weights();
  fill_cache();
  CHECK_EQ(hipMalloc(buffers, number(0, 0) * MIB), hipErrorOutOfMemory);
  CHECK_EQ(hipGetLastError(), hipErrorOutOfMemory);
}

}  // namespace

int main(int argc, char **argv) { return run_scenario(argc, argv, {SCENARIO(too_much)}); }
