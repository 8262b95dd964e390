// Kernels whose names would end a label, an escape or a line of Prometheus's text format.
#define NAMED(function, name) \
  kernel void function(void) __asm__(name); \
  kernel void function(void) {}

NAMED(quotes, "say \"hi\"} 1")
NAMED(backslashes, "back\\slash\\n\\")
NAMED(line_ends, "one\ntwo\r\n# three")
