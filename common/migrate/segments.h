/*
 * Shared mappings in the journal. Their pages outlive the process through which they were moved, so
 * a change knows them by segment and offset: `what` is the segment's key, `before` its name, and
 * the runs start at offsets.
 */
#pragma once

#include "common/migrate/undo_log.h"
#include "common/sys/maps.h"

/* Where one process has a part of a segment. */
struct segment_view {
	struct identity process;
	int task; /* A thread of it that lives. */
	uint64_t start, end, offset;
};

struct segment_views {
	VEC(struct segment_view) list;
};

/* Of all processes that we may read. A zeroed one reads them when it is first asked. */
struct segment_index {
	bool read;
	struct intmap views; /* By key. */
};

/* Adds the move of a page to the change for its mapping. A new one is a copy of `blank`. */
void segments_add_move(struct changes *changes, const struct change *blank,
		       const struct region *region, uint64_t address, int from, int to);
/* 0 for any change but a move of shared pages. */
uint64_t segment_of_change(const struct change *change);

/* Never NULL. */
const struct segment_views *segment_index_find(struct segment_index *index, uint64_t key);
/* Whether no process maps it, for all that we can tell. */
bool segment_is_unmapped(struct segment_index *index, const struct change *change);
/* Whether it also has no name by which it could last. */
bool segment_is_freed(struct segment_index *index, const struct change *change);
void segment_index_free(struct segment_index *index);
