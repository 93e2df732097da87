/* Batch output: each interval in the chosen format, to stdout or to --output; and to --listen. */
#pragma once

#include "common/app/options.h"
#include "common/app/outfile.h"
#include "common/export/verdict_metrics.h"

/* Until it is opened, it is zeroed but for a `file.fd` of -1. */
struct output {
	const struct options *options;
	struct outfile file;
	const char *textfile; /* Its path, if each interval replaces it. */
	bool perishable;      /* The textfile is ours, and would pass for current after we end. */
	bool headed;
	bool terminal;
	bool failing; /* The textfile could not be replaced, and a warning has said so. */
	struct sample_counts totals;
	uint64_t history_failures;
	struct verdict_metrics verdict; /* Of a run that keeps watch. */
	struct server *server;		/* Or NULL. */
	struct membuf metrics;		/* Of the interval that is being printed. */
};

/* Takes the port. Checks the file, and leaves what it holds until the first interval. */
int output_open(struct output *output, const struct options *options, struct error *error);
/* Once the source is known: answers scrapes, which until the first interval get no verdict. */
int output_begin(struct output *output, const struct origin *origin, struct error *error);

/* An interval is a heading, a table for each view, the metrics, and the sending of the buffer. */
void output_heading(struct output *output, FILE *out, const struct snapshot *snapshot);
void output_table(struct output *output, FILE *out, const struct table *table);
void output_metrics(struct output *output, FILE *out, const struct snapshot *snapshot);
/* As outfile_send(). */
int output_send(struct output *output, struct membuf *buffer, int quit_fd, struct error *error);
/* Stops serving, and removes the textfile of a run that had no end of its own. The caller closes
 * `file`. */
void output_end(struct output *output);
