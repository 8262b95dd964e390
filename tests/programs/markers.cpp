// Calls roctx, both correctly and incorrectly, without starting the GPU runtime. It opens the
// library that ROCTX_LIBRARY names with RTLD_LOCAL, as Python would.
#include <dlfcn.h>
#include <sys/mman.h>

#include <cerrno>
#include <memory>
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

// Marks with text that has no terminator and ends at a protected page, and with a pointer into that
// page. `pages` are two pages of 'x', and both have been read before.
void mark_at_protected_page(const char *pages, int protection) {
  const auto bare_mark = find<void(const char *)>("roctxMarkA");
  char *const second = const_cast<char *>(pages) + 4096;
  bare_mark(second + 4092);
  CHECK_EQ(mprotect(second, 4096, PROT_NONE), 0);
  // The last of these ends where a piece of a copied text does.
  for (const int length : {5, 4096, 0, 512}) {
    bare_mark(second - length);
  }
  CHECK_EQ(find<int(const char *)>("roctxNameOsThread")(second - 5), 0);
  CHECK_EQ(mprotect(second, 4096, protection), 0);
}

struct alignas(4096) Pages {
  char text[8192]{};
  constexpr Pages() {
    for (int i = 0; i < 8191; ++i) text[i] = 'x';
  }
};

void protected_pages() {
  static constexpr Pages constant;
  static Pages writable;
  Pages on_the_stack;
  const auto on_the_heap = std::make_unique<Pages>();
  mark_at_protected_page(constant.text, PROT_READ);
  for (const Pages *pages : {&writable, &on_the_stack, on_the_heap.get()}) {
    mark_at_protected_page(pages->text, PROT_READ | PROT_WRITE);
  }
  static constexpr Pages never_read;
  for (const char *pages : {never_read.text, static_cast<const char *>(writable.text)}) {
    char *const second = const_cast<char *>(pages) + 4096;
    CHECK_EQ(mprotect(second, 4096, PROT_NONE), 0);
    mark(second + 7);
    CHECK_EQ(mprotect(second, 4096, PROT_READ), 0);
  }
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
  return run_scenario(argc, argv, {SCENARIO(nested), SCENARIO(paused), SCENARIO(abuse), SCENARIO(protected_pages),
                                   SCENARIO(poisoned)});
}
