/*
 * What makes a finished recording a perf.data in file form: its events and the machine, after the
 * last record. 'perf c2c report' reads no other form. Our own reader has all of it in notes.
 */
#pragma once

#include "common/model/topology.h"
#include "common/perfdata/format.h"

#include <linux/perf_event.h>

/* The size that perf has known since Linux 4.1. It refuses an attr that is larger than its own. */
#define STORED_ATTR_BYTES PERF_ATTR_SIZE_VER5
/* Its version, the method (zstd), the level, the ratio (unknown) and the room that perf needs. */
#define COMPRESSION_FEATURE ((const uint32_t[]){ 0, 1, 3, 0, 131072 })

struct stored_event {
	struct perf_event_attr attr;
	uint64_t id;
	const char *name;
};

struct trailer {
	VEC(struct stored_event) events;
	struct topology topology;
};

/*
 * Writes the bytes that follow the records in `data`, and returns the header that goes with them.
 * They start with the section of a feature that ends where they do.
 */
struct file_header trailer_write(const struct trailer *trailer, struct section data, FILE *out);
void trailer_free(struct trailer *trailer);
