// A tool that watches the API tables from both sides of aqltap. Listed before it, with
// -DPROBE_FIRST, it copies every table; listed after it, it reports each slot that differs.
// The first one is unloaded last, and then reports the slots that were not restored.
//
// Slots are reported by position, as `changed=TABLE:INDEX`. PROBE_FAKE=TABLE:FIELD:VALUE shows
// the tools in between another version: field 0 is the major number, and field 1 the size.
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_TABLES = 16, MAX_SLOTS = 512, SIZE = 1 };

struct table {
  uint32_t version[4];
  void *slots[];
};

// What the first probe hands to the second, through the environment.
struct snapshot {
  struct table *tables[MAX_TABLES];
  size_t counts[MAX_TABLES];
  void *slots[MAX_TABLES][MAX_SLOTS];
  uint32_t *faked;
  uint32_t true_value;
};

static void compare(const struct snapshot *snapshot, const char *key) {
  for (size_t t = 0; t < MAX_TABLES; ++t) {
    for (size_t i = 0; i < snapshot->counts[t]; ++i) {
      if (snapshot->tables[t]->slots[i] != snapshot->slots[t][i]) {
        printf("%s=%zu:%zu\n", key, t, i);
      }
    }
  }
  printf("compared=%s\n", key);
  fflush(stdout);
}

#ifdef PROBE_FIRST

static struct snapshot snapshot;

static size_t slot_count(const struct table *table) {
  const size_t size = table == NULL ? 0 : table->version[SIZE];
  return size < sizeof *table ? 0 : (size - sizeof *table) / sizeof(void *);
}

bool OnLoad(struct table *root) {
  // Table 0 is the root, whose slots are the other tables.
  for (size_t t = 0; t <= slot_count(root) && t < MAX_TABLES; ++t) {
    struct table *table = t == 0 ? root : root->slots[t - 1];
    const size_t count = slot_count(table);
    if (count > MAX_SLOTS) abort();
    snapshot.tables[t] = table;
    snapshot.counts[t] = count;
    for (size_t i = 0; i < count; ++i) {
      snapshot.slots[t][i] = table->slots[i];
    }
  }
  char *fake = getenv("PROBE_FAKE");
  if (fake != NULL) {
    struct table *table = snapshot.tables[strtoul(fake, &fake, 10)];
    snapshot.faked = &table->version[strtoul(fake + 1, &fake, 10)];
    snapshot.true_value = *snapshot.faked;
    *snapshot.faked = strtoul(fake + 1, NULL, 10);
  }
  char address[32];
  snprintf(address, sizeof address, "%p", (void *)&snapshot);
  return setenv("PROBE_SNAPSHOT", address, 1) == 0;
}

void OnUnload(void) { compare(&snapshot, "unrestored"); }

#else

bool OnLoad(void) {
  const char *address = getenv("PROBE_SNAPSHOT");
  if (address == NULL) abort();
  const struct snapshot *snapshot = (void *)strtoul(address, NULL, 16);
  if (snapshot->faked != NULL) *snapshot->faked = snapshot->true_value;
  printf("amd_entries=%zu\n", snapshot->counts[2]);
  compare(snapshot, "changed");
  return true;
}

void OnUnload(void) {}

#endif
