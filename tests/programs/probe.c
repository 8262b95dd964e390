// A tool that finds out which entries of the runtime's API tables aqltap changes. It is loaded
// twice. The copy built with -DPROBE_FIRST loads before aqltap and saves every table. The other
// copy loads after aqltap and reports each entry that differs. The first copy is unloaded last, and
// then reports each entry that aqltap did not restore.
//
// Entries are reported by position, as `changed=TABLE:INDEX`. PROBE_FAKE=TABLE:FIELD:VALUE shows
// aqltap a false version in one table's header: field 0 is the major version, and field 1 is the
// size.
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

// The saved contents of the API tables. The first copy of this tool passes the address of this
// struct to the second copy in an environment variable.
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
  // Table 0 is the runtime's root table, whose entries point to the other tables.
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
