/* Batch output: each interval in the chosen format, to stdout or to --output. */
#pragma once

#include "common/app/options.h"
#include "common/app/outfile.h"

/* Until it is opened, it is zeroed but for a `file.fd` of -1. */
struct output {
	const struct options *options;
	struct outfile file;
	const char *textfile; /* Its path, if each interval replaces it. */
	bool perishable;      /* The textfile is ours, and would pass for current after we end. */
	bool headed;
	bool terminal;
	struct sample_counts totals;
};

/* Checks the file, and leaves what it holds until the first interval. */
int output_open(struct output *output, const struct options *options, struct error *error);

/* An interval is a heading, a table for each view, and then the sending of their buffer. */
void output_heading(struct output *output, FILE *out, const struct snapshot *snapshot);
void output_table(struct output *output, FILE *out, const struct table *table);
/* As outfile_send(). */
int output_send(struct output *output, struct membuf *buffer, int quit_fd, struct error *error);
/* Removes the textfile of a run that had no end of its own. The caller closes `file`. */
void output_end(const struct output *output);
