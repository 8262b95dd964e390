// Three kernels, whose names are 10,000 times one letter.
#define TEN(text) text text text text text text text text text text
#define NAMED(function, letter) \
  kernel void function(void) __asm__(TEN(TEN(TEN(TEN(letter))))); \
  kernel void function(void) {}

NAMED(first, "a")
NAMED(second, "b")
NAMED(third, "c")
