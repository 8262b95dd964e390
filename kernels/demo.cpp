// The kernels of `aqltap demo`: heat spreading over a square plate, and a tiled matrix product.
//
// They need no device library and no hidden arguments, so that any ROCr can load them. Every
// workgroup is TILE by TILE, and every `side` is a multiple of TILE.

#define KERNEL __attribute__((amdgpu_kernel, visibility("protected")))
#define LDS static __attribute__((address_space(3), loader_uninitialized))

namespace {

constexpr unsigned TILE = 16;

unsigned local_x() { return __builtin_amdgcn_workitem_id_x(); }
unsigned local_y() { return __builtin_amdgcn_workitem_id_y(); }
unsigned global_x() { return __builtin_amdgcn_workgroup_id_x() * TILE + local_x(); }
unsigned global_y() { return __builtin_amdgcn_workgroup_id_y() * TILE + local_y(); }

void sync_workgroup() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}

}  // namespace

// A cold plate with one hot edge.
KERNEL void heat_edge(unsigned side, float *out) {
  out[global_y() * side + global_x()] = global_y() == 0 ? 100.0F : 0.0F;
}

// One Jacobi step. The edges keep their temperature.
KERNEL void diffuse(unsigned side, float *out, const float *in) {
  const unsigned x = global_x();
  const unsigned y = global_y();
  const unsigned at = y * side + x;
  const bool edge = x == 0 || y == 0 || x == side - 1 || y == side - 1;
  out[at] = edge ? in[at] : 0.25F * (in[at - 1] + in[at + 1] + in[at - side] + in[at + side]);
}

KERNEL void residual(unsigned side, float *out, const float *before, const float *after) {
  const unsigned at = global_y() * side + global_x();
  const float change = after[at] - before[at];
  out[at] = change * change;
}

KERNEL void matrix_product(unsigned side, float *out, const float *left, const float *right) {
  LDS float rows[TILE][TILE];
  LDS float columns[TILE][TILE];
  float sum = 0;
  for (unsigned tile = 0; tile < side; tile += TILE) {
    rows[local_y()][local_x()] = left[global_y() * side + tile + local_x()];
    columns[local_y()][local_x()] = right[(tile + local_y()) * side + global_x()];
    sync_workgroup();
    for (unsigned k = 0; k < TILE; ++k) {
      sum += rows[local_y()][k] * columns[k][local_x()];
    }
    sync_workgroup();
  }
  out[global_y() * side + global_x()] = sum;
}

// For `aqltap doctor`: its table is indexed at run time, and so lies in scratch memory.
KERNEL void spill(unsigned side, float *out, const float *in) {
  constexpr unsigned ROWS = 64;
  volatile float column[ROWS];
  for (unsigned row = 0; row < ROWS; ++row) {
    column[row] = in[(row % side) * side + global_x()];
  }
  out[global_y() * side + global_x()] = column[global_y() % ROWS];
}

// The rest are for `aqltap doctor` too, and each runs as one work-item.

KERNEL void wait_word(const unsigned *word, unsigned value) {
  while (__atomic_load_n(word, __ATOMIC_ACQUIRE) < value) {
    __builtin_amdgcn_s_sleep(16);
  }
}

// It loads and then stores, because not every bus carries an atomic addition.
KERNEL void add_word(unsigned *word, unsigned value) {
  __atomic_store_n(word, __atomic_load_n(word, __ATOMIC_ACQUIRE) + value, __ATOMIC_RELEASE);
}

// The start of a signal of the doorbell kind.
struct Doorbell {
  long kind;
  unsigned long *word;
};

KERNEL void store_signal(const Doorbell *signal, unsigned long index) {
  __atomic_store_n(signal->word, index, __ATOMIC_RELEASE);
}
