// Launches HSA kernels from unusual stacks. Each launch asks for as many bytes of LDS as the number
// of the line that called `launch`.
#include <alloca.h>
#include <dlfcn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <ucontext.h>

#include <atomic>
#include <csignal>
#include <random>
#include <thread>
#include <utility>

#include "harness.hpp"

using namespace test;

namespace {

Queue queue;
Packet packet;

void start() {
  HSA(hsa_init());
  const Gpu gpu;
  queue = gpu.queue();
  packet = gpu.call("alpha");
}

__attribute__((noinline)) void launch(unsigned line) {
  packet.dispatch.group_segment_size = line;
  queue.submit(packet);
  asm volatile("");
}

// A call that the compiler cannot turn into a jump.
#define LAUNCH()      \
  do {                \
    launch(__LINE__); \
    asm volatile(""); \
  } while (false)

// The compiler aligns this frame anew, and describes it by an expression.
__attribute__((noinline)) void realigned(size_t bytes) {
  alignas(256) char aligned[256];
  asm volatile("" : : "r"(aligned), "r"(alloca(bytes)) : "memory");
  LAUNCH();
}

// NOLINTNEXTLINE(misc-no-recursion): the recursion makes the stacks.
__attribute__((noinline)) void descend(uint64_t levels) {
  if (levels == 0) {
    LAUNCH();
  } else {
    descend(levels - 1);
    asm volatile("");
  }
}

void ordinary() {
  start();
  LAUNCH();
  realigned(number(0, 100));
  descend(40);
  descend(5000);
  queue.finish();
}

// One of many functions, each of which calls the first function of a list with the rest of it.
using Link = void (*)(void *const *rest);
template <size_t N>
void pass_on(void *const *rest) {
  reinterpret_cast<Link>(*rest)(rest + 1);
  asm volatile("" : : "r"(N));
}

template <size_t... N>
std::vector<void *> links(std::index_sequence<N...> /*numbers*/) {
  return {reinterpret_cast<void *>(pass_on<N>)...};
}

// Launches from as many different stacks as the argument says, and then from the first again.
void all_different() {
  constexpr size_t LINKS = 260;
  const std::vector<void *> all = links(std::make_index_sequence<LINKS>());
  const Link last = [](void *const *) { LAUNCH(); };
  start();
  const uint64_t count = number(0, 0);
  for (uint64_t turn = 0; turn <= count; ++turn) {
    void *const chain[] = {all[turn % count % LINKS], all.at(turn % count / LINKS), reinterpret_cast<void *>(last)};
    pass_on<0>(chain);
  }
  queue.finish();
}

// Runs each library that the arguments name, and unloads and deletes it before it loads the next.
void plugins() {
  start();
  for (char **path = arguments; *path != nullptr; ++path) {
    CHECK_EQ(rename(*path, "plugin.so"), 0);
    void *library = dlopen("./plugin.so", RTLD_NOW);
    CHECK(library != nullptr);
    void *function = dlsym(library, "launch_from_plugin");
    reinterpret_cast<void (*)(void (*)(unsigned))>(function)(launch);
    CHECK_EQ(dlclose(library), 0);
    CHECK_EQ(unlink("plugin.so"), 0);
  }
  queue.finish();
}

// Returns a stack that has no readable page above it.
char *guarded_stack(size_t bytes) {
  auto *start = static_cast<char *>(mmap(nullptr, bytes + 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  CHECK_EQ(mprotect(start, bytes, PROT_READ | PROT_WRITE), 0);
  return start;
}

void on_a_fibre(void (*body)()) {
  constexpr size_t BYTES = 96 << 10;
  static char *const stack = guarded_stack(BYTES);
  ucontext_t back{};
  ucontext_t fibre{};
  CHECK_EQ(getcontext(&fibre), 0);
  fibre.uc_stack = {stack, 0, BYTES};
  fibre.uc_link = &back;
  makecontext(&fibre, body, 0);
  CHECK_EQ(swapcontext(&back, &fibre), 0);
}

void in_a_handler(int flags) {
  constexpr size_t BYTES = 96 << 10;
  const stack_t stack{guarded_stack(BYTES), 0, BYTES};
  CHECK_EQ(sigaltstack(&stack, nullptr), 0);
  struct sigaction action {};
  action.sa_handler = [](int) { LAUNCH(); };
  action.sa_flags = flags;
  CHECK_EQ(sigaction(SIGUSR1, &action, nullptr), 0);
  CHECK_EQ(raise(SIGUSR1), 0);
}

void from_generated_code() {
  // push rax; call rdi; pop rax; ret
  const unsigned char code[] = {0x50, 0xff, 0xd7, 0x58, 0xc3};
  void *page = mmap(nullptr, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  std::memcpy(page, code, sizeof code);
  reinterpret_cast<void (*)(void (*)())>(page)([] { LAUNCH(); });
}

// Launches while the stack above its own frame is full of rubbish: small numbers, wild pointers, and
// addresses of code and of the stack.
__attribute__((noinline)) void with_a_damaged_stack() {
  constexpr size_t WORDS = 48;
  // NOLINTNEXTLINE(bugprone-random-generator-seed): every run is to do the same.
  static std::mt19937_64 random(1);
  static uint64_t saved[WORDS];
  auto *above = static_cast<volatile uint64_t *>(__builtin_frame_address(0));
  for (size_t i = 0; i < WORDS; ++i) {
    const uint64_t kinds[] = {random() % 3, random(), reinterpret_cast<uint64_t>(above) + random() % 200000,
                              reinterpret_cast<uint64_t>(realigned) + random() % 4000,
                              reinterpret_cast<uint64_t>(qsort) + random() % 400000};
    saved[i] = above[i];
    above[i] = kinds[random() % 5];
  }
  LAUNCH();
  for (size_t i = 0; i < WORDS; ++i) {
    above[i] = saved[i];
  }
}

void below_room_to_damage() {
  char room[1024];
  asm volatile("" : : "r"(room) : "memory");
  with_a_damaged_stack();
  asm volatile("");
}

void awkward() {
  start();
  on_a_fibre([] { LAUNCH(); });
  in_a_handler(0);
  in_a_handler(SA_ONSTACK);
  from_generated_code();
  for (int round = 0; round < 1000; ++round) {
    below_room_to_damage();
    on_a_fibre(below_room_to_damage);
  }
  queue.finish();
}

// Forks while another thread takes stacks. Each child loads the library that the argument names.
void forks_beside_launches() {
  start();
  std::atomic<bool> is_over{false};
  std::thread launcher([&] {
    while (!is_over) {
      LAUNCH();
    }
  });
  for (int round = 0; round < 1500; ++round) {
    const pid_t child = fork();
    if (child == 0) {
      alarm(20);
      _exit(dlopen(arguments[0], RTLD_NOW) == nullptr ? 1 : 0);
    }
    int status = -1;
    CHECK_EQ(waitpid(child, &status, 0), child);
    CHECK_EQ(status, 0);
  }
  is_over = true;
  launcher.join();
  queue.finish();
}

}  // namespace

int main(int argc, char **argv) {
  return run_scenario(argc, argv,
                      {SCENARIO(ordinary), SCENARIO(all_different), SCENARIO(plugins), SCENARIO(awkward),
                       SCENARIO(forks_beside_launches)});
}
