/* Modules shared between processes, the least recently used going first. Zeroed, it is empty. */
#pragma once

#include "common/symbols/module.h"
#include "common/util/intmap.h"

#define MODULES_LIMIT 1024
#define MODULES_BYTES_LIMIT ((size_t)1 << 30)

struct modules {
	struct intmap by_file;	/* Of struct cached_module. */
	struct intmap bindings; /* From a mapping in a process to a key of `by_file`. */
	struct cached_module *latest;
	uint64_t uses, expired_at;
	size_t bytes;
	bool small;	   /* Code gets no lines. */
	bool recorded;	   /* The processes are in a recording, and not on this machine. */
	const char *symfs; /* For those; may be NULL. */
};

/* NULL if no file can be found for the mapping. It lasts until the next call. */
struct module *modules_get(struct modules *modules, int pid, const struct mapping *mapping,
			   enum purpose purpose);
size_t modules_bytes(const struct modules *modules);
void modules_free(struct modules *modules);
