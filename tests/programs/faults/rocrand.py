"""Draws random numbers with rocRAND, which ctypes opens late and with RTLD_LOCAL."""

import ctypes

COUNT = 4096
# XORWOW, MRG32k3a, MTGP32, Philox and Sobol.
GENERATORS = (401, 402, 403, 404, 501)


def check(status: int) -> None:
    if status != 0:
        raise SystemExit(f"a call failed with status {status}")


def main() -> None:
    hip = ctypes.CDLL("libamdhip64.so.5")
    rocrand = ctypes.CDLL("librocrand.so.1")
    count = ctypes.c_size_t(COUNT)
    mean, deviation = ctypes.c_float(0), ctypes.c_float(1)
    numbers = ctypes.c_void_p()
    check(hip.hipMalloc(ctypes.byref(numbers), ctypes.c_size_t(4 * COUNT)))
    for kind in GENERATORS:
        generator = ctypes.c_void_p()
        check(rocrand.rocrand_create_generator(ctypes.byref(generator), kind))
        uniform = (generator, numbers, count)
        for _ in range(10):
            check(rocrand.rocrand_generate_uniform(*uniform))
            check(rocrand.rocrand_generate_normal(*uniform, mean, deviation))
        check(hip.hipDeviceSynchronize())
        check(rocrand.rocrand_destroy_generator(generator))


if __name__ == "__main__":
    main()
