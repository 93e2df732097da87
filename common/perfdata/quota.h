/*
 * The one limit on what a file can cost: memory and CPU time, each in proportion to the bytes that
 * have been read. It measures the heap and the clock, so it holds for whatever a replay keeps or
 * does, in any module. docs/recordings.md states the numbers.
 */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* It starts zeroed, and paused. */
struct quota {
	_Atomic uint64_t file_bytes; /* Read so far. */
	_Atomic uint64_t check_at;
	const char *_Atomic refusal; /* NULL, or why the file is refused, to follow its name. */
	uint64_t snapshots;	     /* Made so far. */
	/* What was used while it was paused, and the readings at the last pause. */
	uint64_t other_bytes, other_ns, paused_bytes, paused_ns;
};

/* Only what is used between these two counts. No other thread may use the quota during either. */
void quota_resume(struct quota *quota);
void quota_pause(struct quota *quota);

/* Whether reading may go on. It is cheap enough for each record, and any thread may call it. */
bool quota_holds(struct quota *quota);
/* For a file that is past some other limit. Accepts NULL, for one that is not. */
void quota_refuse(struct quota *quota, const char *refusal);
