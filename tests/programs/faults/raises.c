/* A library whose constructor raises SIGUSR1, so that a program can pause a `dlopen` in it. */
#include <signal.h>

__attribute__((constructor)) static void start(void) { raise(SIGUSR1); }
