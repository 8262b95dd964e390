"""Calls HIP through ctypes, which loads libraries with RTLD_LOCAL: SCENARIO LIBRARY [NAME...]."""

import ctypes
import os
import sys

scenario, path, *names = sys.argv[1:]
if scenario == "direct":
    assert not hasattr(ctypes.CDLL(None), "hipMalloc")
    hip = ctypes.CDLL(path)
    pointer = ctypes.c_void_p()
    assert hip.hipMalloc(ctypes.byref(pointer), ctypes.c_size_t(64)) == 0
    if hasattr(hip, "through_other_tables"):
        hip.through_other_tables()
    else:
        assert hip.hipFree(pointer) == 0
    assert not hasattr(hip, "hipNoSuchFunction")
elif scenario == "extension":
    assert ctypes.CDLL(path).count_devices() == 1
elif scenario == "deepbind":
    ctypes.CDLL(path, os.RTLD_DEEPBIND).count_devices()
    assert ctypes.CDLL("libhsa-runtime64.so.1").hsa_init() == 0
elif scenario == "each":
    hip = ctypes.CDLL(path)
    room = ctypes.create_string_buffer(256)
    dangling = [ctypes.c_void_p(8)] * 23
    for name in names:
        getattr(hip, name)(room, *dangling)
else:
    sys.exit(f"no scenario {scenario}")
