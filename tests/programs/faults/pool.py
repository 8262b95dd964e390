"""A multiprocessing pool whose workers each run one task on the GPU: METHOD TASKS LIBRARY."""

import ctypes
import multiprocessing
import os
import sys

WORKERS = 4
KERNELS = 3


def shared_memory() -> int:
    """Returns how many bytes of /dev/shm are in use."""
    space = os.statvfs("/dev/shm")
    return (space.f_blocks - space.f_bfree) * space.f_frsize


def task(library: str) -> int:
    hip = ctypes.CDLL(library)
    module, kernel = ctypes.c_void_p(), ctypes.c_void_p()
    path = os.environb[b"TEST_KERNELS"]
    assert hip.hipModuleLoad(ctypes.byref(module), path) == 0
    assert hip.hipModuleGetFunction(ctypes.byref(kernel), module, b"alpha") == 0
    for blocks in range(1, KERNELS + 1):
        sizes = (blocks, 1, 1, 1, 1, 1)
        assert hip.hipModuleLaunchKernel(kernel, *sizes, 0, None, None, None) == 0
    used = shared_memory()
    assert hip.hipDeviceSynchronize() == 0
    return used


if __name__ == "__main__":
    method, tasks, library = sys.argv[1:]
    context = multiprocessing.get_context(method)
    with context.Pool(WORKERS, maxtasksperchild=1) as pool:
        used = pool.map(task, [library] * int(tasks), chunksize=1)
    print(f"kernels={KERNELS * len(used)}")
    print(f"most_shared_memory={max(used)}")
