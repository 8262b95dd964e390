/* A Python extension, as far as HIP is concerned: a library that links it and is opened locally. */
int hipGetDeviceCount(int *count);

int count_devices(void) {
  int count = -1;
  return hipGetDeviceCount(&count) == 0 ? count : -1;
}
