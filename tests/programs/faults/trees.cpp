// Scenarios in which a program forks workers that use the GPU, and that end in every possible way.
// No process forks after it has started the runtime, since the runtime does not support that.
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include <csignal>
#include <filesystem>
#include <random>
#include <thread>

#include "harness.hpp"

using namespace test;
namespace fs = std::filesystem;

namespace {

constexpr uint32_t KERNELS = 20;

// Runs kernels whose grids number them from 1.
struct Work {
  Gpu gpu;
  Queue queue = gpu.queue(4096);
  Packet alpha = gpu.call("alpha");
  uint32_t launched = 0;

  void run(uint32_t count) {
    for (uint32_t i = 1; i < count; ++i) {
      queue.submit(alpha.grid(++launched));
    }
    queue.run(alpha.grid(++launched));
  }
};

Work &start_work() {
  HSA(hsa_init());
  return *new Work;
}

[[noreturn]] void end_by(const std::string &how) {
  const rlimit no_core{0, 0};
  CHECK_EQ(setrlimit(RLIMIT_CORE, &no_core), 0);
  if (how == "exit") std::exit(0);
  if (how == "_exit") _exit(0);
  if (how == "exec") execl("/bin/true", "true", nullptr);
  // The new program runs until the test closes its input, or ends it.
  if (how == "exec_and_stay") execl("/bin/sh", "sh", "-c", "echo replaced; read line", nullptr);
  if (how == "kill") std::raise(SIGKILL);
  if (how == "term") std::raise(SIGTERM);
  if (how == "abort") std::abort();
  fail(__FILE__, __LINE__, how.c_str());
}

template <class Body>
pid_t start_child(Body body) {
  const pid_t child = fork();
  CHECK(child >= 0);
  if (child == 0) {
    body();
    fail(__FILE__, __LINE__, "a child returned");
  }
  return child;
}

void delete_own_trace() {
  const std::string mark = "-" + std::to_string(getpid()) + "-";
  for (const auto &entry : fs::directory_iterator(std::getenv("AQLTAP_OUTPUT"))) {
    if (entry.path().filename().string().find(mark) != std::string::npos) fs::remove(entry);
  }
}

void fill(const fs::path &folder) {
  const int file = open((folder / "filler").c_str(), O_WRONLY | O_CREAT | O_APPEND, 0600);
  static const char page[4096] = {};
  while (write(file, page, sizeof page) > 0) {
  }
  CHECK_EQ(errno, ENOSPC);
}

// Runs kernels and ends. `life` is the way to end, after any mishap and a colon.
[[noreturn]] void live(const std::string &life) {
  const std::string mishap = life.substr(0, life.find(':'));
  report("worker", getpid());
  if (mishap == "full_from_the_start") fill(std::getenv("AQLTAP_OUTPUT"));
  if (mishap == "no_shared_memory") fill("/dev/shm");
  if (mishap == "no_launcher_nor_shared_memory") {
    // The id still belongs to the run, but no launcher listens under it.
    const std::string id = std::getenv("AQLTAP_RUN_ID");
    setenv("AQLTAP_RUN_ID", (id + "x").c_str(), 1);
    fill("/dev/shm");
  }
  Work &work = start_work();
  if (mishap == "deleted") delete_own_trace();
  if (mishap == "full") {
    fill(std::getenv("AQLTAP_OUTPUT"));
    // The trace's last page has room for a few records.
    work.run(3000 - KERNELS);
  }
  work.run(KERNELS);
  end_by(life.substr(life.find(':') + 1));
}

void run_worker(const std::string &life) {
  const pid_t child = start_child([&] { live(life); });
  int status = 0;
  CHECK_EQ(waitpid(child, &status, 0), child);
  CHECK(status == 0 || WIFSIGNALED(status));
}

void alone() { live(arguments[0]); }

// Runs a worker for each argument, one after another.
void workers() {
  for (char **life = arguments; *life != nullptr; ++life) {
    run_worker(*life);
  }
}

// Ends a worker that has lost its parent, by SIGTERM, and waits until it is gone from `/proc`.
void orphan() {
  int ends[2];
  CHECK_EQ(pipe(ends), 0);
  const pid_t parent = start_child([&] {
    const pid_t first_parent = getpid();
    const pid_t worker = start_child([&] {
      await([&] { return getppid() != first_parent; });
      live("term");
    });
    _exit(write(ends[1], &worker, sizeof worker) != sizeof worker);
  });
  pid_t worker = 0;
  CHECK_EQ(read(ends[0], &worker, sizeof worker), sizeof worker);
  CHECK_EQ(waitpid(parent, nullptr, 0), parent);
  await([&] { return kill(worker, 0) != 0; });
  await([] { return fs::is_empty("/dev/shm"); });
}

size_t segments() {
  size_t count = 0;
  for (const auto &entry : fs::directory_iterator("/dev/shm")) {
    count += entry.path().filename().string().rfind("aqltap-", 0) == 0;
  }
  return count;
}

// Runs as many workers as the first argument says, which end by `_exit`. After each, it waits until
// no more segments are left than the second argument says.
void short_workers() {
  for (uint64_t i = 0; i < number(0, 0); ++i) {
    run_worker("_exit");
    await([] { return segments() <= number(1, 0); });
  }
  run_worker("exit");
  CHECK_EQ(segments(), 0);
}

// Has as many workers alive at once as the argument says, and reports the share of `/dev/shm` that
// is then in use. They end by `_exit`.
void crowd() {
  int ready[2];
  int leave[2];
  CHECK(pipe(ready) == 0 && pipe(leave) == 0);
  char byte = 0;
  for (uint64_t i = 0; i < number(0, 0); ++i) {
    start_child([&] {
      close(leave[1]);
      Work &work = start_work();
      work.run(KERNELS);
      CHECK_EQ(write(ready[1], &byte, 1), 1);
      CHECK_EQ(read(leave[0], &byte, 1), 0);
      work.run(KERNELS);
      _exit(0);
    });
    CHECK_EQ(read(ready[0], &byte, 1), 1);
  }
  struct statvfs space {};
  CHECK_EQ(statvfs("/dev/shm", &space), 0);
  report("percent", 100 - 100 * space.f_bfree / space.f_blocks);
  close(leave[1]);
  for (int status = 0; wait(&status) > 0;) {
    CHECK_EQ(status, 0);
  }
  run_worker("exit");
}

// One process of a random tree. It prints `end=PID HOW` first, and `saw=PID COUNT` whenever it has
// seen kernels finish.
[[noreturn]] void node(uint64_t seed, int depth) {
  std::mt19937_64 random(seed);
  for (uint64_t children = depth == 0 ? 0 : 1 + random() % 2; children > 0; --children) {
    const uint64_t child_seed = random();
    start_child([&] { node(child_seed, depth - 1); });
  }
  const char *const ways[] = {"exit", "_exit", "exec", "kill", "term", "abort"};
  const std::string how = ways[random() % std::size(ways)];
  dprintf(STDOUT_FILENO, "end=%d %s\n", getpid(), how.c_str());

  // Half of the processes end right after a wait. The rest are ended by a second thread, at whatever
  // the first is doing, and some of those while the runtime starts. Only `exit` is never called
  // that way, because it takes the runtime apart under the other thread.
  const bool after_a_wait = how == "exit" || random() % 2 == 0;
  const useconds_t delay = random() % 30000;
  const auto end_soon = [&] {
    std::thread([=] {
      usleep(delay);
      end_by(how);
    }).detach();
  };
  const bool early = random() % 4 == 0;
  if (!after_a_wait && early) end_soon();
  Work &work = start_work();
  if (!after_a_wait && !early) end_soon();
  for (uint64_t rounds = 1 + random() % 20; !after_a_wait || rounds > 0; --rounds) {
    work.run(1 + random() % 40);
    dprintf(STDOUT_FILENO, "saw=%d %u\n", getpid(), work.launched);
  }
  for (uint64_t unseen = random() % 3; unseen > 0; --unseen) {
    work.queue.submit(work.alpha.grid(++work.launched));
  }
  end_by(how);
}

void random_tree() {
  CHECK_EQ(prctl(PR_SET_CHILD_SUBREAPER, 1), 0);
  start_child([] { node(number(0, 0), 2); });
  while (wait(nullptr) > 0) {
  }
}

}  // namespace

int main(int argc, char **argv) {
  return run_scenario(argc, argv,
                      {SCENARIO(alone), SCENARIO(workers), SCENARIO(short_workers), SCENARIO(crowd),
                       SCENARIO(random_tree), SCENARIO(orphan)});
}
