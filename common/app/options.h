/* The command line. */
#pragma once

#include "common/app/gate.h"
#include "common/app/moment.h"
#include "common/collect/scope.h"
#include "common/export/print.h"
#include "common/migrate/migrator.h"
#include "common/util/log.h"

enum mode { MODE_MONITOR, MODE_UNDO, MODE_PROBE, MODE_USAGE, MODE_HELP, MODE_VERSION };

enum acting { ACTING_NEVER, ACTING_ONCE, ACTING_ALWAYS };

struct options {
	enum mode mode;
	bool batch;
	enum format format;
	enum weight weight;
	bool check;
	bool summary;	  /* One set of tables, for the whole run. */
	const char *sort; /* Or NULL. */
	char *columns;	  /* Or NULL. */
	size_t rows;	  /* 0 for all. */
	struct limits limits;
	size_t top;		 /* How many processes get series of their own. */
	const char *output_path; /* "-" for stdout; NULL if the tables go nowhere. */
	VEC(const struct view *) views;
	bool views_given; /* They are not the default. */
	enum depth depth; /* The most that any of them needs. */
	enum grouping grouping;
	bool grouping_given;
	bool objects;
	int what_if; /* Nodes, or 0. */
	enum layout_kind layout;

	unsigned long iterations; /* 0 for no limit. */
	double interval_s;	  /* 0 for all of a recording. */
	double duration_s;	  /* Of -t, which also ends a command; or 0. */
	double watch_s;		  /* How long to watch: that, or the limit of --check. */

	const char *source;
	struct event_settings settings;
	double budget_scale;
	bool all_cpus;
	struct scope scope;
	char *const *command; /* NULL if there is none. */
	const char *sysroot;  /* NULL for this machine. */

	enum acting acting; /* --apply, or --auto. */
	bool migrate;
	struct migration_settings migration;

	const char *listen; /* As given, or NULL. */

	const char *history_path;
	uint64_t history_bytes;

	const char *dump_path, *log_path;
	const char *input_path, *diff_path, *record_path, *symfs;
	struct given_moment from, to;
	bool just_before;	/* For a baseline: it is of as long a time that ends at `from`. */
	VEC(char *) rank_paths; /* What those of the files that we write may point to. */
	bool record_arguments;
	enum log_level log_level;
};

int options_parse(struct options *options, int argc, char **argv, struct error *error);
/* For a run with no source: placement takes the place of the default view. */
void options_use_no_source(struct options *options);
/* Whether a view was asked for that needs no source. */
bool options_accept_no_source(const struct options *options);
/* Whether every interval is to get a verdict, for those who ask later. */
bool options_keep_watch(const struct options *options);
/* Whether the views are turned into metrics. */
bool options_export(const struct options *options);
void options_free(struct options *options);
