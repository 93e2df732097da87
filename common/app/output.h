/* Batch output: each interval in the chosen format, to stdout or to --output. */
#pragma once

#include "common/app/options.h"
#include "common/app/outfile.h"

/* Until it is opened, it is zeroed but for a `file.fd` of -1. */
struct output {
	const struct options *options;
	struct outfile file;  /* Of --output, if that is appended to. */
	const char *textfile; /* Or its path, if it is replaced. */
	bool perishable;      /* The textfile is ours, and would pass for current after we end. */
	bool headed;
	bool terminal;
	struct sample_counts totals;
};

/* Checks the file, and leaves what it holds until outfile_begin() or the first interval. */
int output_open(struct output *output, const struct options *options, struct error *error);
bool output_is_file(const struct output *output, const struct outfile *other);
/* To poll for a reader that has gone; -1 if there is nothing to poll. */
int output_fd(const struct output *output);

/* An interval is a heading, a table for each view, and then the sending of their buffer. */
void output_heading(struct output *output, FILE *out, const struct snapshot *snapshot);
void output_table(struct output *output, FILE *out, const struct table *table);
/* As outfile_send(). */
int output_send(struct output *output, const struct snapshot *snapshot, struct membuf *buffer,
		int quit_fd, struct error *error);

int output_close(struct output *output, struct error *error);
