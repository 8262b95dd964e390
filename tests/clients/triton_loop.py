"""Launches two Triton kernels in a loop. Buffers come straight from HIP, since there is no PyTorch."""

import argparse
import ctypes

import triton
import triton.language as tl
from common import marked, profiled
from triton.backends.amd.driver import HIPDriver, HIPLauncher, HIPUtils

HIP = ctypes.CDLL("libamdhip64.so.7")
ROWS, COLUMNS = 4096, 1024
HOST_TO_DEVICE, DEVICE_TO_HOST = 1, 2


def check(status: int) -> None:
    if status != 0:
        raise RuntimeError(f"HIP failed with status {status}")


class Driver(HIPDriver):  # type: ignore[misc]
    """Triton's driver for HIP, less what it asks PyTorch for."""

    def __init__(self) -> None:
        self.utils = HIPUtils()
        self.launcher_cls = HIPLauncher

    def get_current_device(self) -> int:
        return 0

    def get_current_stream(self, _device: int) -> int:
        return 0


class Matrix:
    """Device memory, with what Triton asks of a tensor."""

    dtype = tl.float32
    size = ctypes.c_size_t(4 * ROWS * COLUMNS)

    def __init__(self) -> None:
        self.pointer = ctypes.c_void_p()
        check(HIP.hipMalloc(ctypes.byref(self.pointer), self.size))

    def data_ptr(self) -> int | None:
        return self.pointer.value


@triton.jit  # type: ignore[untyped-decorator]
def softmax(out: tl.tensor, x: tl.tensor, columns: tl.constexpr) -> None:
    at = tl.program_id(0) * columns + tl.arange(0, columns)
    row = tl.load(x + at)
    odds = tl.exp(row - tl.max(row, axis=0))
    tl.store(out + at, odds / tl.sum(odds, axis=0))


@triton.jit  # type: ignore[untyped-decorator]
def accumulate(total: tl.tensor, x: tl.tensor, columns: tl.constexpr) -> None:
    at = tl.program_id(0) * columns + tl.arange(0, columns)
    tl.store(total + at, tl.load(total + at) + tl.load(x + at))


def loop(steps: int) -> None:
    triton.runtime.driver.set_active(Driver())
    x, odds = Matrix(), Matrix()
    host = ctypes.create_string_buffer(Matrix.size.value)
    check(HIP.hipMemcpy(x.pointer, host, Matrix.size, HOST_TO_DEVICE))
    for step in range(steps):
        with marked(f"step {step}"):
            softmax[(ROWS,)](odds, x, COLUMNS)  # launches softmax
            accumulate[(ROWS,)](x, odds, COLUMNS)  # launches accumulate
    check(HIP.hipMemcpy(host, x.pointer, Matrix.size, DEVICE_TO_HOST))


parser = argparse.ArgumentParser()
parser.add_argument("steps", type=int)
parser.add_argument("--profile", metavar="DIR", help="run jax.profiler too")
options = parser.parse_args()
with profiled(options.profile):
    loop(options.steps)
