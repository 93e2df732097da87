/* The parts of the report. Each writes a piece of HTML, with no script and no outside resource. */
#pragma once

#include "common/table/builder.h"

/* The whole file. `query` gives the grouping and --what-if. */
void print_html(FILE *out, struct table_builder *builder, const struct snapshot *snapshot,
		struct query query);

/* As text, in an element or in a quoted attribute, whatever it holds. */
void html_text(FILE *out, const char *text);
void html_value(FILE *out, enum column_id column, const struct table *table, const struct row *row);
void html_table(FILE *out, const struct table *table, size_t most_rows);

struct machine_tables {
	struct table nodes, matrix, services, devices;
};

void html_machine(FILE *out, const struct machine_tables *tables);
/* `before` may be NULL. */
void html_timeline(FILE *out, const struct snapshot *snapshot, const struct snapshot *before);
/* Of view_callchains. */
void html_flames(FILE *out, const struct table *chains);

/* The text of report.css. */
extern const char html_style[];
