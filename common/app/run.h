/* What batch mode and the screen share while a run lasts. */
#pragma once

#include "common/act/actor.h"
#include "common/app/check.h"
#include "common/app/feed.h"
#include "common/app/output.h"
#include "common/app/signals.h"
#include "common/history/writer.h"
#include "common/perfdata/recorder.h"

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
	struct annotator *annotator;
	struct recorder *recorder;	/* Or NULL. */
	struct history_writer *history; /* Or NULL. */
	struct feed feed;		/* Empty for a capture. */
	struct table_builder builder;	/* It has no look-ups for a capture. */
	struct migrator *migrator;	/* NULL until pages are to be moved. */
	struct actor *actor;		/* For --apply and --auto, unless it is a dry run. */
	struct baseline baseline;	/* Of --diff. */
	uint64_t began;
	enum run_end end; /* Of a live run, once `ended`. */
	bool ended;
	struct check check;
	bool judged; /* By --fail-above or --check, which then gave this exit status: */
	int judged_status;
	bool no_source;
};

struct query run_query(const struct run *run, const struct view *view);
/* Adds what a view needs to be read of the machine. */
void run_add_needs(const struct run *run, const struct query *query,
		   struct machine_request *request);
/* Prints a snapshot in every view that was asked for. Fails as outfile_send() does. */
int run_print(struct run *run, const struct snapshot *snapshot, struct error *error);
/* Sets `end` as sampling stops, for good: the command may still finish later, unwatched. */
void run_note_end(struct run *run);
/* Appends to the dump, if there is one. */
int run_dump(struct run *run, const struct table *table, struct error *error);
