// Calls roctx, both correctly and incorrectly, without starting the GPU runtime. It opens the
// library that ROCTX_LIBRARY names with RTLD_LOCAL, as Python would.
#include <dlfcn.h>
#include <sys/mman.h>

#include <cerrno>
#include <string>
#include <thread>

#include "scenario.hpp"

using namespace test;

namespace {

template <class Function>
Function *find(const char *name) {
  void *library = dlopen(std::getenv("ROCTX_LIBRARY"), RTLD_NOW | RTLD_LOCAL);
  CHECK(library != nullptr);
  void *function = dlsym(library, name);
  CHECK(function != nullptr && dlerror() == nullptr);
  return reinterpret_cast<Function *>(function);
}

void mark(const char *text) { find<void(const char *)>("roctxMarkA")(text); }
int push(const char *text) { return find<int(const char *)>("roctxRangePushA")(text); }
int pop() { return find<int()>("roctxRangePop")(); }
uint64_t start(const char *text) { return find<uint64_t(const char *)>("roctxRangeStartA")(text); }
void stop(uint64_t id) { find<void(uint64_t)>("roctxRangeStop")(id); }

void nested() {
  CHECK_EQ(push("outer"), 0);
  const uint64_t id = start("detached");
  CHECK_EQ(push("inner"), 1);
  mark("here");
  CHECK_EQ(pop(), 1);
  CHECK_EQ(pop(), 0);
  std::thread(stop, id).join();
  report("id", id);
}

void paused() {
  const auto pause = find<int(uint64_t)>("roctxProfilerPause");
  const auto resume = find<int(uint64_t)>("roctxProfilerResume");
  push("kept");
  CHECK_EQ(pause(0), 0);
  mark("lost");
  push("lost");
  CHECK_EQ(resume(0), 0);
  mark("inside");
  pop();
  mark("still inside");
  pop();
  mark("outside");
}

void abuse() {
  constexpr size_t END = 132 << 10;
  char *pages = static_cast<char *>(mmap(nullptr, END + 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  std::memset(pages, 'x', END);
  // The page after the text is made inaccessible and is not unmapped, because another thread could
  // map readable memory into an unmapped page.
  CHECK_EQ(mprotect(pages + END, 4096, PROT_NONE), 0);
  const auto bare_mark = find<void(const char *)>("roctxMarkA");
  for (const char *text : {static_cast<char *>(nullptr), pages + END, pages + END - 5, pages}) {
    errno = EDOM;
    bare_mark(text);
    CHECK_EQ(errno, EDOM);
  }
  report("dangling", reinterpret_cast<uint64_t>(pages + END));
  CHECK_EQ(pop(), -1);
  stop(12345);
  for (int depth = 0; depth < 200; ++depth) {
    CHECK_EQ(push("deep"), depth);
  }
  for (int depth = 199; depth > 0; --depth) {
    CHECK_EQ(pop(), depth);
  }
  mark("in the first");
  in_child([] {
    mark("child");
    CHECK_EQ(pop(), 0);
  });
}

// Passes roctx strings that AddressSanitizer would report if aqltap read them carelessly: a short
// one on the stack, one with no terminator, and one that has been freed.
void poisoned() {
  const char on_stack[] = "short";
  CHECK_EQ(find<int(const char *)>("roctxNameOsThread")(on_stack), 0);
  static const char unterminated[2] = {'o', 'k'};
  mark(unterminated);
  char *volatile freed = strdup("freed");
  std::free(freed);
  mark(freed);
}

}  // namespace

int main(int argc, char **argv) {
  return run_scenario(argc, argv, {SCENARIO(nested), SCENARIO(paused), SCENARIO(abuse), SCENARIO(poisoned)});
}
