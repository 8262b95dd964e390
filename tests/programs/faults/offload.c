// Runs OpenMP target regions, some of them asynchronous. The software GPU executes no instructions,
// so the program does not check the results.
#include <stdio.h>

enum { COUNT = 1024, ROUNDS = 10 };

static float values[COUNT];

int main(void) {
  for (int round = 0; round < ROUNDS; ++round) {
#pragma omp target teams distribute parallel for map(tofrom : values)
    for (int i = 0; i < COUNT; ++i) {
      values[i] += (float)i;
    }
#pragma omp target map(tofrom : values) nowait
    values[0] *= 2;
#pragma omp taskwait
  }
  printf("regions=%d\n", 2 * ROUNDS);
  return 0;
}
