// The kernels of the HSA test programs. The software GPU executes no instructions, but it
// recognises the first five kernels by name and imitates their effects.

// Reads the GPU's 100 MHz real-time clock, in nanoseconds.
static ulong clock_ns(void) {
#if defined(__GFX9__) || defined(__GFX10__)
  return __builtin_amdgcn_s_memrealtime() * 10;
#else
  return __builtin_amdgcn_s_sendmsg_rtnl(0x83) * 10;
#endif
}

kernel void spin_ns(ulong ns) {
  const ulong start = clock_ns();
  while (clock_ns() - start < ns) {
  }
}

kernel void wait_word(global uint *word, uint value) {
  while (__atomic_load_n(word, __ATOMIC_SEQ_CST) < value) {
  }
}

kernel void add_word(global uint *word, uint value) { __atomic_fetch_add(word, value, __ATOMIC_SEQ_CST); }

kernel void meet_word(global uint *word, uint value) {
  __atomic_fetch_add(word, 1, __ATOMIC_SEQ_CST);
  while (__atomic_load_n(word, __ATOMIC_SEQ_CST) < value) {
  }
}

kernel void store_order(global uint *counter, global uint *out) {
  *out = __atomic_fetch_add(counter, 1, __ATOMIC_SEQ_CST);
}

kernel void alpha(void) {}
kernel void beta(void) {}
kernel void gamma(void) {}

// This kernel needs a little over 1,024 bytes of scratch memory for each work-item.
kernel void uses_scratch(global uint *out, uint index) {
  volatile uint table[256];
  for (uint i = 0; i < 256; ++i) {
    table[i] = i;
  }
  *out = table[index % 256];
}

// This kernel needs 42 vector registers, because it claims to overwrite register v41.
kernel void uses_registers(void) { __asm__ volatile("" ::: "v41"); }

// This kernel needs 2,048 bytes of LDS, the memory that a workgroup shares.
kernel void uses_lds(global uint *out, uint index) {
  volatile local uint table[512];
  table[__builtin_amdgcn_workitem_id_x() % 512] = index;
  *out = table[index % 512];
}
