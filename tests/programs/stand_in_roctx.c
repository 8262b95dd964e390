/* Stands for AMD's roctx libraries, which no package here has. Its range ids start at 500, and it
 * prints its marks, so that a test can tell that calls still reach it. */
#include <stdint.h>
#include <stdio.h>

static _Thread_local int depth;

void roctxMarkA(const char *message) { printf("real mark=%s\n", message); }

int roctxRangePushA(const char *message) {
  (void)message;
  return depth++;
}

int roctxRangePop(void) { return depth == 0 ? -1 : --depth; }

uint64_t roctxRangeStartA(const char *message) {
  static uint64_t next = 500;
  (void)message;
  return next++;
}

void roctxRangeStop(uint64_t id) { printf("stopped=%d\n", (int)id); }
