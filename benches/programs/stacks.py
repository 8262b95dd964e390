"""Measures the CPU time of calls from 30 Python frames deep: HIP_LIBRARY COUNT."""

import ctypes
import sys
import time
import traceback
from collections.abc import Callable

FRAMES = 30


def measure(key: str, count: int, step: Callable[[], object]) -> None:
    step()
    start = time.thread_time_ns()
    for _ in range(count):
        step()
    print(f"{key}_ps={1000 * (time.thread_time_ns() - start) // count}")


def below(levels: int, hip: ctypes.CDLL, count: int) -> None:
    if levels > 1:
        return below(levels - 1, hip, count)
    # This call does next to nothing, and has its stack taken.
    measure("free", count, lambda: hip.hipFree(None))
    measure("extract", 1 + count // 50, lambda: traceback.extract_stack())
    return None


# The module, `measure` and the lambda are the other three frames.
below(FRAMES - 3, ctypes.CDLL(sys.argv[1]), int(sys.argv[2]))
