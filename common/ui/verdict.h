/* The verdict in one line, for the home window. It is healthy only where --check would be. */
#pragma once

#include "common/table/builder.h"
#include "common/ui/terminal.h"

/* A zeroed one is empty. Its texts are escaped. */
struct verdict_line {
	enum verdict verdict;
	char *subject; /* The name of a service, which is the first to be cut short; or NULL. */
	char *text;
	uint64_t service; /* The key of that service's group. */
};

/* From what is known now. `doubt` is as in a query. It replaces the builder's advice. */
void verdict_line_make(struct verdict_line *line, struct table_builder *builder,
		       const struct snapshot *snapshot, const char *doubt);
void verdict_line_free(struct verdict_line *line);
void verdict_line_draw(const struct verdict_line *line, struct pen pen);
