// Kernels whose names have broken other tracers' output.
#define TEN(text) text text text text text text text text text text
#define NAMED(function, name) \
  kernel void function(void) __asm__(name); \
  kernel void function(void) {}

NAMED(punctuation, "comma, \"quote\" and 'apostrophe';")
NAMED(lines, "first line\nsecond line\r\n\ttab")
NAMED(very_long, TEN(TEN(TEN(TEN("longest")))))
NAMED(half_floats, "_Z4gemmIDF16_EvPT_")
NAMED(brain_floats, "_Z4gemmIDF16bEvPT_")
NAMED(inner_suffix, "copy.kd.twice")
NAMED(dotted, "_Z3addPf.jit.123")
NAMED(dollars, "_Z3addPf$jit$1$")
NAMED(alike_one, "_Z5scaleIfLi2EEvPT_")
NAMED(alike_two, "_Z5scaleIfLi3EEvPT_")
