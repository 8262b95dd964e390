// A library to preload, which simulates a failing disk for aqltap's log thread. While the file that
// BAD_DISK_FILE names exists, that thread's writes fail with the error number in BAD_DISK_ERROR, or
// block if that number is 0. Each affected write appends a byte to the file, so that the test can
// tell that it happened.
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static bool in_the_log_thread(void) {
  char name[16] = "";
  prctl(PR_GET_NAME, name);
  return strcmp(name, "aqltap-log") == 0;
}

static bool fails(void) {
  const char *trigger = getenv("BAD_DISK_FILE");
  const char *error = getenv("BAD_DISK_ERROR");
  if (trigger == NULL || error == NULL || access(trigger, F_OK) != 0 || !in_the_log_thread()) return false;
  const int marks = (int)syscall(SYS_openat, AT_FDCWD, trigger, O_WRONLY | O_APPEND);
  syscall(SYS_write, marks, "x", 1);
  syscall(SYS_close, marks);
  const int number = (int)strtol(error, NULL, 10);
  while (number == 0 && access(trigger, F_OK) == 0) {
    usleep(2000);
  }
  errno = number;
  return number != 0;
}

ssize_t pwrite64(int file, const void *bytes, size_t count, off64_t offset) {
  return fails() ? -1 : syscall(SYS_pwrite64, file, bytes, count, offset);
}

ssize_t pwrite(int file, const void *bytes, size_t count, off_t offset) {
  return pwrite64(file, bytes, count, offset);
}
