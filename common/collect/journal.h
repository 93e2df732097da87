/* Our end of the journal: it gives a command the preloaded library, and reads what that reports. */
#pragma once

#include "common/perf/eventbuf.h"
#include "common/util/error.h"
#include "preload/handover.h"

/* Other users write to the shared memory, so nothing in it is trusted. */
struct journal_reader {
	struct journal *journal; /* NULL while it is closed. */
	struct handover handover;
	const char *command;
	uint64_t tail;	      /* The next entry to read. */
	uint64_t latest;      /* The time of the last event. */
	uint64_t stuck_since; /* When the entry at the tail was first found unfinished, or 0. */
	struct eventbuf events;
};

/* For this command. */
int journal_open(struct journal_reader *reader, char *const *argv, struct error *error);
/* Has the library report the buffers of read() and the like as populated. */
void journal_ask_for_reads(struct journal_reader *reader);
/* Warns if the library stayed out of a program. Accepts a zeroed one. */
void journal_close(struct journal_reader *reader);
/* In the command's process, before its execvp() with that process's environment. */
void journal_bequeath(const struct journal_reader *reader);

/*
 * Appends the events that are new, which last until the next call. Those from after `drained_at`
 * wait for that call: the exec or fork that came before them may still be in a perf ring. An
 * allocation has an excerpt of its stack: see excerpt.h.
 */
void journal_collect(struct journal_reader *reader, uint64_t drained_at, uint64_t now,
		     struct sequence *events);
