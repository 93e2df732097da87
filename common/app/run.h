/* What batch mode and the screen share while a run lasts. */
#pragma once

#include "common/app/feed.h"
#include "common/app/outfile.h"
#include "common/app/output.h"
#include "common/app/signals.h"
#include "common/collect/command.h"
#include "common/perfdata/recorder.h"
#include "common/view/supply.h"

enum { EXIT_ERROR = 1, EXIT_NO_SOURCE = 2 };

struct run {
	const struct options *options;
	const struct platform *platform;
	struct signals signals;
	struct inherited inherited;
	struct command command;
	struct journal_reader journal;
	struct outfile dump, log_file, recording;
	struct output output;
	struct log log;
	struct archive *earlier_archive; /* Of the baseline. */
	struct archivist *archivist;
	struct recorder *recorder;	/* Or NULL. */
	struct feed feed;		/* Empty for a capture. */
	struct supply supply;		/* It has no look-ups for a capture. */
	struct migrator *migrator;	/* NULL until pages are to be moved. */
	struct baseline baseline;	/* Of --diff. */
	enum interruption interruption; /* One that has been taken already. */
	bool judged;			/* By --fail-above. */
	int gate_status;
	bool no_source;
};

/*
 * Sets everything up in an order that truncates no file unless the run starts, and sees it
 * through. On success `exit_status` is the command's, or 0.
 */
int run_monitor(struct options *options, const struct platform *platform, int *exit_status,
		struct error *error);

/*
 * The first leaves what they hold, the second empties them, and the third keeps an earlier error.
 */
int run_open_files(struct run *run, struct error *error);
int run_begin_files(struct run *run, struct error *error);
int run_close_files(struct run *run, int status, bool stopped, struct error *error);

/* Flushes stdout, reports an error, and returns what the program is to exit with. */
int run_conclude(int status, int exit_status, struct error *error);

/* The two loops. Like the calls below, they return -EINTR or -EPIPE for an orderly early end. */
int run_batch(struct run *run, struct error *error);
int run_screen(struct run *run, struct error *error);

struct query run_query(const struct run *run, const struct view *view);
/* Adds what a view needs to be read of the machine. */
void run_add_needs(const struct run *run, const struct query *query,
		   struct machine_request *request);
/* Prints a snapshot in every view that was asked for. */
int run_print(struct run *run, const struct snapshot *snapshot, struct error *error);
/* Appends to the dump, if there is one. */
int run_dump(struct run *run, const struct table *table, struct error *error);
