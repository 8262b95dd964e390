/* Stands in for a Python extension that uses HIP: a library that links to HIP, and that Python
 * opens with RTLD_LOCAL. */
int hipGetDeviceCount(int *count);

int count_devices(void) {
  int count = -1;
  return hipGetDeviceCount(&count) == 0 ? count : -1;
}
