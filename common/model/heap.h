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
	bool watching, every_fault, user_only; /* Of page faults: see enum watch_flag. */
	bool skipped;			       /* See OBJECT_FAULTS_SKIPPED. */
	bool dropped;			       /* Some of their runs found no room. */
	uint64_t lost_from, lost_until;	       /* All that the kernel lost fell in between; or 0. */
	struct intmap files;		       /* The runs of shared memory: see placers.c. */
	uint64_t doubted_until; /* A block from before this time may have been freed unseen. */
};

struct heap {
	struct extents blocks, small, mappings, runs;
	const struct heaps *common;
	bool preloaded;	    /* The process reports its allocations. */
	bool seen_whole;    /* Its faults have been watched since its program began. */
	bool recycles;	    /* It has been seen to give pages back and touch them again. */
	uint64_t forked_at; /* When it last had a child. */
};

/* Why an address has no first touch. */
enum touch_gap {
	TOUCH_KNOWN,
	TOUCH_UNWATCHED, /* Page faults were not watched. */
	TOUCH_BEFORE,	 /* The process had its memory before they were. */
	TOUCH_LOST,	 /* The kernel dropped faults, because we did not keep up. */
	TOUCH_NO_ROOM,	 /* We dropped some, at the limit on our memory. */
	TOUCH_PRIVILEGE, /* Faults in system calls, such as read(), are seen only with privilege. */
	TOUCH_FILE,	 /* A file's page was cached already, or was placed by write(). */
	TOUCH_NO_FAULT,	 /* The kernel placed it without one, and no library reported that. */
	TOUCH_INEXACT,	 /* Only the array is known, and several threads placed that. */
	TOUCH_FOREIGN,	 /* It is the kernel's memory, or a virtual machine's. */
	TOUCH_UNSAMPLED, /* The recording is of a release that only sampled the faults. */
	TOUCH_SKIPPED,	 /* It is at the end of a long sweep, whose faults were not all reported. */
	TOUCH_GAPS
};

struct provenance {
	const struct extent *allocation, *touch; /* Each is NULL if unknown. */
	enum object_event kind;			 /* Of the allocation. */
	enum touch_gap gap;
};

void heap_init(struct heap *heap, struct heaps *heaps);
void heap_clear(struct heap *heap);
/* Into an empty one. */
void heap_inherit(struct heap *heap, const struct heap *parent);

/* Takes a change that is of no one process. Returns false for the others. */
bool heaps_apply(struct heaps *heaps, const struct object_change *change, uint64_t time);
/*
 * `made` has the range, which begins in `mapping`, and all that is known of the code that caused
 * the change. `process` is a serial number.
 */
void heap_apply(struct heap *heap, struct heaps *heaps, const struct object_change *change,
		const struct mapping *mapping, struct extent made, uint64_t process);
/* Of a sampled address in that mapping. It lasts until the heap changes. */
struct provenance heap_explain(const struct heap *heap, const struct mapping *mapping,
			       const struct sample *sample);
/* Whether some events are being dropped for lack of room. */
bool heaps_are_full(const struct heaps *heaps);
/* Marks the traces that it refers to. */
void heap_mark(const struct heap *heap);
