// Scenarios for the options that choose which dispatches are recorded. Those that call roctx need
// aqltap's roctx library to be preloaded.
#include <poll.h>

#include "harness.hpp"

using namespace test;

namespace {

// Dispatches seven kernels inside and outside roctx ranges, and around a resume and a pause of
// capture. Each dispatch has its number as its grid. If the argument is 1, the pause is left out.
void phases() {
  const Runtime runtime;
  const Gpu gpu;
  const Queue queue = gpu.queue();
  const auto launch = [&](uint32_t grid) { queue.run(gpu.call("alpha").grid(grid)); };
  launch(1);
  call_by_name("roctxRangePushA", "train step");
  launch(2);
  call_by_name("roctxProfilerResume", uint64_t{0});
  call_by_name("roctxRangePushA", "layer");
  launch(3);
  call_by_name("roctxRangePop");
  launch(4);
  call_by_name("roctxRangePop");
  if (number(0, 0) == 0) call_by_name("roctxProfilerPause", uint64_t{0});
  launch(5);
  const uint64_t id = call_by_name<uint64_t>("roctxRangeStartA", "evaluate");
  launch(6);
  call_by_name("roctxRangeStop", id);
  launch(7);
}

// Submits 30 kernels of 10 ms without waiting for any, each with its number as its grid. The middle
// ten are submitted inside a roctx range. If the argument is 1, capture is also resumed before
// those ten and paused after them.
void up_front() {
  const Runtime runtime;
  const Gpu gpu;
  const Queue queue = gpu.queue();
  uint32_t grid = 0;
  const auto launch_ten = [&] {
    for (int i = 0; i < 10; ++i) queue.submit(gpu.call("spin_ns", uint64_t{10000000}).grid(++grid));
  };
  launch_ten();
  const uint64_t id = call_by_name<uint64_t>("roctxRangeStartA", "middle");
  if (number(0, 0) == 1) call_by_name("roctxProfilerResume", uint64_t{0});
  launch_ten();
  if (number(0, 0) == 1) call_by_name("roctxProfilerPause", uint64_t{0});
  call_by_name("roctxRangeStop", id);
  report("stopped_ns", now_ns(CLOCK_BOOTTIME));
  launch_ten();
  queue.finish();
}

// Opens two regions, closes three and opens one, with a dispatch before and after each call. Each
// dispatch has its number as its grid. A region opens with a resume if the argument is 1, and else
// with a pause.
void nested_regions() {
  const Runtime runtime;
  const Gpu gpu;
  const Queue queue = gpu.queue();
  uint32_t grid = 0;
  queue.run(gpu.call("alpha").grid(++grid));
  for (const bool opens : {true, true, false, false, false, true}) {
    call_by_name(opens == (number(0, 0) == 1) ? "roctxProfilerResume" : "roctxProfilerPause", uint64_t{0});
    queue.run(gpu.call("alpha").grid(++grid));
  }
}

// Names its thread twice, a stream, the first GPU and HIP's first device, and passes some bad
// pointers. It then resumes capture, and dispatches a kernel.
void names() {
  const Runtime runtime;
  const Gpu gpu;
  void *const bad = reinterpret_cast<void *>(8);
  CHECK_EQ(call_by_name("roctxNameOsThread", "main"), 0);
  CHECK_EQ(call_by_name("roctxNameOsThread", "loader"), 0);
  CHECK_EQ(call_by_name("roctxNameOsThread", bad), 0);
  CHECK_EQ(call_by_name("roctxNameHipStream", "side", &gpu), 0);
  CHECK_EQ(call_by_name("roctxNameHsaAgent", "left", &gpu.agent), 0);
  CHECK_EQ(call_by_name("roctxNameHsaAgent", "nowhere", bad), 0);
  CHECK_EQ(call_by_name("roctxNameHipDevice", "right", 0), 0);
  CHECK_EQ(call_by_name("roctxNameHipDevice", "nowhere", -1), 0);
  call_by_name("roctxProfilerResume", uint64_t{0});
  gpu.queue().run(gpu.call("alpha"));
}

void many() {
  const Runtime runtime;
  const Gpu gpu;
  const Queue queue = gpu.queue();
  for (uint64_t i = 1; i < number(0, 4000); ++i) {
    queue.submit(gpu.call("alpha"));
  }
  queue.run(gpu.call("alpha"));
}

// Dispatches a kernel every few milliseconds, until a line arrives on stdin. Each dispatch has its
// number, from 1, as its grid.
void steady() {
  const Runtime runtime;
  const Gpu gpu;
  const Queue queue = gpu.queue();
  const Packet alpha = gpu.call("alpha");
  report("started", 1);
  pollfd input{STDIN_FILENO, POLLIN, 0};
  for (uint32_t count = 1; poll(&input, 1, 3) <= 0; ++count) {
    queue.run(alpha.grid(count));
  }
}

// Starts the runtime, dispatches `alpha`, and shuts it down. After at least as many milliseconds as
// the argument says, it starts the runtime again and dispatches `beta`. It then keeps dispatching
// `gamma` until a line arrives on stdin.
void restart() {
  {
    const Runtime runtime;
    const Gpu gpu;
    gpu.queue().run(gpu.call("alpha"));
  }
  const uint64_t stopped = now_ns();
  await([&] { return now_ns() - stopped >= number(0, 0) * 1000000; });
  const Runtime runtime;
  const Gpu gpu;
  const Queue queue = gpu.queue();
  queue.run(gpu.call("beta"));
  report("restarted", 1);
  const Packet gamma = gpu.call("gamma");
  pollfd input{STDIN_FILENO, POLLIN, 0};
  while (poll(&input, 1, 1) <= 0) queue.run(gamma);
}

// Dispatches `alpha` with grids 1 to 3 and shuts the runtime down. A forked child then does the same.
void forked() {
  const auto launch_three = [] {
    const Runtime runtime;
    const Gpu gpu;
    const Queue queue = gpu.queue();
    for (uint32_t grid = 1; grid <= 3; ++grid) queue.run(gpu.call("alpha").grid(grid));
  };
  launch_three();
  in_child(launch_three);
}

}  // namespace

int main(int argc, char **argv) {
  return run_scenario(argc, argv,
                      {SCENARIO(phases), SCENARIO(up_front), SCENARIO(many), SCENARIO(steady), SCENARIO(restart),
                       SCENARIO(forked), SCENARIO(nested_regions), SCENARIO(names)});
}
