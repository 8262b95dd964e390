// The kernels of `gpu_faults.cpp`. The software GPU recognises the first three by name.

kernel void poke_word(global uint *words, long index) { __atomic_fetch_add(&words[index], 1, __ATOMIC_SEQ_CST); }

kernel void wait_word(global uint *word, uint value) {
  while (__atomic_load_n(word, __ATOMIC_SEQ_CST) < value) {
  }
}

kernel void meet_word(global uint *word, uint value) {
  __atomic_fetch_add(word, 1, __ATOMIC_SEQ_CST);
  while (__atomic_load_n(word, __ATOMIC_SEQ_CST) < value) {
  }
}

kernel void alpha(void) {}
kernel void beta(void) {}
