"""What both programs use: roctx ranges from ROCm's own library, and JAX's profiler."""

import ctypes
from collections.abc import Iterator
from contextlib import contextmanager

ROCTX = ctypes.CDLL("libroctx64.so.4")


@contextmanager
def marked(name: str) -> Iterator[None]:
    ROCTX.roctxRangePushA(name.encode())
    try:
        yield
    finally:
        ROCTX.roctxRangePop()


@contextmanager
def profiled(folder: str | None) -> Iterator[None]:
    if folder is None:
        yield
        return
    import jax

    # Its tracer of Python's calls would only make the run slow.
    options = jax.profiler.ProfileOptions()
    options.python_tracer_level = 0
    with jax.profiler.trace(folder, profiler_options=options):
        yield
