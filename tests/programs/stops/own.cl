// A kernel for tools to launch. It needs 1,024 bytes of LDS, and some scratch memory.
kernel void own_copy_words(global uint *to, global const uint *from) {
  const uint i = __builtin_amdgcn_workgroup_id_x() * __builtin_amdgcn_workgroup_size_x() + __builtin_amdgcn_workitem_id_x();
  volatile local uint shared[256];
  volatile uint own[64];
  own[i % 64] = from[i];
  shared[i % 256] = own[i % 64];
  to[i] = shared[i % 256];
}
