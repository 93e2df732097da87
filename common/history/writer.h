/* Appends intervals to a history, and keeps it within its size. docs/history.md has the schema. */
#pragma once

#include "common/table/builder.h"

struct history_writer;

struct history_config {
	const char *path; /* It has to outlive the writer. */
	uint64_t most_bytes;
	bool arguments; /* Command lines are kept. */
	bool temporary; /* The file is still written once its name has been removed. */
};

/* Makes the file if there is none, or if it is empty. Any other file is left as it is. */
int history_writer_open(struct history_writer **result, const struct history_config *config,
			struct error *error);
/*
 * Stores one interval, with its table of the advice view. The builder names the functions of the
 * services that have a finding. An interval that cannot be stored is counted, and the first of a
 * series of those gets a warning on stderr.
 */
void history_append(struct history_writer *writer, const struct snapshot *snapshot,
		    const struct table *findings, struct table_builder *builder);
/* How many intervals could not be stored. */
uint64_t history_failures(const struct history_writer *writer);
/* Accepts NULL. */
void history_writer_close(struct history_writer *writer);
