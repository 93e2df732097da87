/*
 * Which code allocated each range of a process's memory, and which first touched it.
 * docs/objects.md has the methods.
 */
#pragma once

#include "common/model/extents.h"
#include "common/model/traces.h"

/* What the heaps of all processes have in common. It starts zeroed, but for the page size. */
struct heaps {
	struct traces traces;
	size_t bytes;
	uint64_t page_bytes;
	bool watching;		/* Page faults are sampled. */
	uint64_t doubted_until; /* A block from before this time may have been freed unseen. */
};

struct heap {
	struct extents blocks, small, mappings, touches;
	const struct heaps *common;
	bool preloaded; /* The process reports its allocations. */
};

struct provenance {
	const struct extent *allocation, *touch; /* Each is NULL if unknown. */
	enum object_event kind;			 /* Of the allocation. */
};

void heap_init(struct heap *heap, struct heaps *heaps);
void heap_clear(struct heap *heap);
/* Into an empty one. */
void heap_inherit(struct heap *heap, const struct heap *parent);

/* `made` has the range, and all that is known of the code that caused the event. `process` is a
 * serial number. */
void heap_apply(struct heap *heap, struct heaps *heaps, enum object_event event, struct extent made,
		uint64_t process);
/* Of a sampled address in that mapping. It lasts until the heap changes. */
struct provenance heap_explain(const struct heap *heap, const struct mapping *mapping,
			       const struct sample *sample);
/* Whether some events are being dropped for lack of room. */
bool heaps_are_full(const struct heaps *heaps);
/* Marks the traces that it refers to. */
void heap_mark(const struct heap *heap);
