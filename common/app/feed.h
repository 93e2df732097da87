/* Where the two loops get their snapshots: a live run, a recording or a history. */
#pragma once

#include "common/app/recall.h"
#include "common/collect/live.h"
#include "common/lookup/archive.h"
#include "common/perfdata/replay.h"

/* It has one of the three. */
struct feed {
	struct live *live;
	struct replay *replay;
	struct recall recall;
	bool ended; /* A live run has given its last snapshot. */

	/* For a recording, so that it can be read again. */
	struct replay_config config;
	struct phase phase;
	int file; /* The replay's descriptor; -1 unless that is of a regular file. */

	/* For a recording or a history. */
	struct archive *archive; /* Its look-ups use it, so the caller frees it after them. */
	int timer;		 /* When to show its next interval. */
	struct snapshot *next;	 /* Read ahead, so that the last is known to be the last. */
	unsigned long left;	 /* Intervals; 0 for no limit. */
	bool lingers;		 /* Its last interval stays on the screen. */
	bool accumulate, paused;
	uint64_t progress_at; /* When a progress line may be written next; 0 for never. */
	bool progress_shown;
};

/* Reads as far as the first snapshot, so that a bad file is refused before anything is shown. */
int feed_open_recording(struct feed *feed, const struct options *options, int quit_fd,
			struct error *error);
/* Prints any warning about a recording. Returns false as live_stop() does. */
bool feed_close(struct feed *feed);

int feed_fd(const struct feed *feed);
/* Sets `snapshot`, which the caller releases; to NULL if none is due. */
int feed_take(struct feed *feed, struct snapshot **snapshot, struct error *error);
/* On to the next snapshot, now. */
void feed_refresh(struct feed *feed);
void feed_request(struct feed *feed, const struct collect_request *request, bool paused);
