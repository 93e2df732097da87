/* The flags that exist, and the syntax of a command line. options.h gives them their meaning. */
#pragma once

#include "common/util/error.h"

/* A flag that has a letter goes by that letter. */
enum flag_code {
	OPT_INTERVAL = 256,
	OPT_CHECK,
	OPT_APPLY,
	OPT_AUTO,
	OPT_VIEW,
	OPT_GROUP,
	OPT_CGROUP,
	OPT_OBJECTS,
	OPT_WHAT_IF,
	OPT_LAYOUT,
	OPT_CALL_GRAPH,
	OPT_FORMAT,
	OPT_WEIGHT,
	OPT_TOP,
	OPT_LISTEN,
	OPT_SUMMARY,
	OPT_SORT,
	OPT_ROWS,
	OPT_COLUMNS,
	OPT_FAIL_ABOVE,
	OPT_DIFF,
	OPT_FROM,
	OPT_TO,
	OPT_SOURCE,
	OPT_ALL_CPUS,
	OPT_L3MISSONLY,
	OPT_CNT_CTL,
	OPT_LDLAT,
	OPT_SWFILT,
	OPT_PERIOD,
	OPT_MIGRATE,
	OPT_MIGRATE_RATE,
	OPT_UNDO,
	OPT_DRY_RUN,
	OPT_FORCE,
	OPT_INTERLEAVE,
	OPT_PROBE,
	OPT_RECORD,
	OPT_RECORD_ARGUMENTS,
	OPT_HISTORY,
	OPT_HISTORY_SIZE,
	OPT_SYMFS,
	OPT_SYSROOT,
	OPT_HELP,
	OPT_VERSION,
};

/* What a command line asks for. Each flag has an effect on some of these. */
enum run_kind {
	RUN_SAMPLED = 1,
	RUN_UNSAMPLED = 2, /* --source none */
	RUN_REPLAY = 4,
	RUN_CAPTURE = 8, /* --sysroot */
	RUN_PROBE = 16,
	RUN_UNDO = 32,
	RUN_ACTING = 64, /* --apply or --auto. Such a run is of one of the first two kinds too. */
};

struct given_flag {
	int code;
	const char *value; /* NULL if it takes none. */
	double number;	   /* Its value as a number, or its position among the choices, from 0. */
};

struct command_line {
	VEC(struct given_flag) flags; /* In order. The caller frees it. */
	char *const *command;	      /* What follows "--", or NULL. */
};

/* Refuses whatever looks like a slip of the hand, and shows what was probably meant. */
int flags_read(struct command_line *line, int argc, char **argv, struct error *error);
/* Refuses a flag that would have no effect on such a run, or has none without another flag. */
int flags_check(const struct command_line *line, unsigned int kinds, struct error *error);
void flags_print_help(FILE *out);
/* The last flag with this code; or one with no code, no value and the number 0. */
struct given_flag flags_last(const struct command_line *line, int code);
