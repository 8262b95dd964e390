// A C tool that registers submit callbacks which only forward each packet. The variable FORWARDERS
// gives the number of callbacks.
#include <aqltap.h>
#include <stdlib.h>

static void forward(const void *packets, uint64_t count, uint64_t index, void *data,
                    aqltap_writer_t writer) {
  (void)index, (void)data;
  writer(packets, count);
}

aqltap_status_t aqltap_configure(const aqltap_host_t *host) {
  (void)host;
  const char *count = getenv("FORWARDERS");
  if (count == NULL) return AQLTAP_STATUS_ERROR;
  for (long left = strtol(count, NULL, 10); left > 0; --left) {
    aqltap_add_submit_callback(forward, NULL);
  }
  return AQLTAP_STATUS_SUCCESS;
}
