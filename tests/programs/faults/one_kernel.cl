// One empty kernel, whose name is the macro NAME. The default name is `store_signal`, which the
// software GPU recognises and treats as a kernel that stores a value to a signal.
#ifndef NAME
#define NAME store_signal
#endif

kernel void NAME(void) {}
