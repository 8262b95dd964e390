// A library that launches through the program's function. SECOND moves its line.
void launch_from_plugin(void (*launch)(unsigned line)) {
#ifdef SECOND
  launch(__LINE__);
#else
  launch(__LINE__);
#endif
  __asm__ volatile("");
}
