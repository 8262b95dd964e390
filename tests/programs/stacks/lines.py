"""Launches kernels through ctypes, which releases the GIL: HIP_LIBRARY PLUGIN.

Each launch asks for as many bytes of LDS as its number, and prints that number with the frames that
Python itself gives for it, innermost first.
"""

from __future__ import annotations

import asyncio
import ctypes
import json
import os
import sys
import threading
import traceback
from collections.abc import Iterator
from typing import Any

library, plugin = sys.argv[1:]
hip = ctypes.CDLL(library)
module, kernel = ctypes.c_void_p(), ctypes.c_void_p()
assert hip.hipModuleLoad(ctypes.byref(module), os.environb[b"TEST_KERNELS"]) == 0
assert hip.hipModuleGetFunction(ctypes.byref(kernel), module, b"alpha") == 0
ONE_ITEM = (kernel, 1, 1, 1, 1, 1, 1)
LOCK = threading.Lock()
STACKS: list[list[str]] = []


def noted() -> int:
    """Notes the stack of the caller, and returns its number."""
    frames = reversed(traceback.extract_stack()[:-1])
    stack = [f"{it.name} ({it.filename}:{it.lineno})" for it in frames]
    with LOCK:
        STACKS.append(stack)
        return len(STACKS)


def launch() -> None:
    assert hip.hipModuleLaunchKernel(*ONE_ITEM, noted(), None, None, None) == 0


def generator() -> Iterator[None]:
    for _ in range(2):
        launch()
        yield


def delegating() -> Iterator[None]:
    yield from generator()


async def coroutine() -> None:
    await asyncio.sleep(0)
    launch()


class Layer:
    def __init__(self) -> None:
        launch()

    def __call__(self, depth: int) -> None:
        if depth > 0:
            self(depth - 1)
        launch()


def größe_测试() -> None:
    launch()


def called_back(_line: int) -> None:
    launch()


def work() -> None:
    # There are enough rounds for the interpreter to specialise the bytecode.
    for _ in range(70):
        Layer()
    Layer()(3)
    list(delegating())
    größe_测试()


def lines() -> None:
    threads = [threading.Thread(target=work) for _ in range(2)]
    for thread in threads:
        thread.start()
    work()
    for thread in threads:
        thread.join()
    asyncio.run(coroutine())
    # Each of these code objects is freed before the next is made, often at the same address.
    for blank_lines in (0, 1, 2, 300, 70000):
        exec(compile("\n" * blank_lines + "launch()", "<made>", "exec"))  # noqa: S102
    callback: Any = ctypes.CFUNCTYPE(None, ctypes.c_uint)(called_back)
    ctypes.CDLL(plugin).launch_from_plugin(callback)
    assert hip.hipDeviceSynchronize() == 0
    print(json.dumps(STACKS))


lines()
