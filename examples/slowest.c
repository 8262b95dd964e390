/* Times every kernel, and names the slowest dispatch at exit.
 *
 *     cc -shared -fPIC -Iinclude examples/slowest.c -o slowest.so
 *     aqltap run --tool ./slowest.so -- ./app */
#include <aqltap.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static uint64_t dispatches, longest_ns, longest_index;
static const aqltap_kernel_t *slowest;

static void on_submit(const void *packets, uint64_t count, uint64_t index, void *data,
                      aqltap_writer_t writer) {
  (void)data;
  for (uint64_t i = 0; i < count; ++i) {
    const char *packet = (const char *)packets + i * AQLTAP_PACKET_BYTES;
    if (aqltap_kernel_of(packet) != NULL) {
      aqltap_write_timed(packet, index + i);
    } else {
      writer(packet, 1);
    }
  }
}

static void on_completion(const aqltap_completion_t *done, void *data) {
  (void)data;
  pthread_mutex_lock(&lock);
  ++dispatches;
  if (done->end_ns - done->start_ns > longest_ns) {
    longest_ns = done->end_ns - done->start_ns;
    longest_index = done->tag;
    slowest = done->kernel;
  }
  pthread_mutex_unlock(&lock);
}

static void report(void *data) {
  (void)data;
  pthread_mutex_lock(&lock);
  if (slowest != NULL) {
    fprintf(stderr, "slowest: %" PRIu64 " ns, of %" PRIu64 " dispatches: packet %" PRIu64 ", %s\n",
            longest_ns, dispatches, longest_index, slowest->demangled_name);
  }
  pthread_mutex_unlock(&lock);
}

aqltap_status_t aqltap_configure(const aqltap_host_t *host) {
  (void)host;
  const aqltap_interceptor_t interceptor = {
      .size = sizeof interceptor,
      .on_submit = on_submit,
      .on_completion = on_completion,
      .on_exit = report,
  };
  return aqltap_add_interceptor(&interceptor);
}
