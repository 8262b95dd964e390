// One empty kernel, called NAME. The software GPU gives `store_signal` its effect.
#ifndef NAME
#define NAME store_signal
#endif

kernel void NAME(void) {}
