/* Turns a perf.data, perf's or our own, into snapshots. It reads nothing of this machine. */
#pragma once

#include "common/collect/scope.h"
#include "common/perfdata/cut.h"

#include <json-c/json.h>

struct replay_config {
	const char *name; /* For messages. */
	const struct scope *scope;
	uint64_t interval_ns; /* 0 for one snapshot of the whole file. */
	int quit_fd;	      /* Reading stops with -EINTR when it is readable; or -1. */
	/*
	 * Called now and then with the bytes read so far, and in all (0 if unknown). May be NULL.
	 */
	void (*progress)(void *context, uint64_t done, uint64_t total);
	void *context;
	enum depth depth;
	bool samples_optional; /* A scope that has no samples is no error. */
	/* Is given the notes that are not for the model. May be NULL. */
	void (*take_note)(void *archive, json_object *note);
	void *archive;
	const struct phase *phase; /* NULL for all of the file. */
};

struct replay;

/* Takes over `fd`, even if it fails. */
int replay_open(struct replay **result, int fd, const struct replay_config *config,
		struct error *error);
/*
 * Names are stored some time after their samples. For a replay in steps, this hands them all to
 * take_note() beforehand. It takes over `fd`, which is the same file opened again, and leaves any
 * damage for replay_next() to report.
 */
void replay_read_names(struct replay *replay, int fd);
/* Accepts NULL. */
void replay_free(struct replay *replay);

/* Sets `snapshot`, which the caller releases; to NULL after the last. */
int replay_next(struct replay *replay, bool accumulate, struct snapshot **snapshot,
		struct error *error);
/* For a snapshot that nobody has seen yet: adds what is known so far of damage, and of how the run
 * ended. */
void replay_tell_damage(struct replay *replay, struct snapshot *snapshot);
/* A sentence on what was wrong with the part of the file that has been read, or "". */
const char *replay_warning(const struct replay *replay);
