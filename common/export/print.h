/* Tables as text for people, and in the formats that programs read. */
#pragma once

#include "common/table/table.h"

struct roster;

enum format { FORMAT_TEXT, FORMAT_JSON, FORMAT_CSV, FORMAT_FOLDED, FORMAT_PROMETHEUS, FORMAT_HTML };

enum weight {
	WEIGHT_DEFAULT, /* Remote; but all on one node, where nothing is remote. */
	WEIGHT_REMOTE,
	WEIGHT_LOCAL,
	WEIGHT_ALL,
	WEIGHT_LATENCY,
};

/* Text only: what the tables of one snapshot have in common. */
void print_text_heading(FILE *out, const struct snapshot *snapshot);
/* For a terminal it is `tidy`: it has the columns that the screen would offer, if they have values.
 */
void print_text(FILE *out, const struct table *table, bool tidy);
/* Of view_advice, for --check. It fits 80 by 24, unless the query asks for a number of rows. */
void print_check(FILE *out, const struct table *table);
void print_dump(FILE *out, const struct table *table);
void print_dump_key(FILE *out, int key);
void print_json(FILE *out, const struct table *table);
/* Tables as RFC 4180 records, under the keys that JSON has. */
void print_csv_header(FILE *out, const struct table *table);
void print_csv(FILE *out, const struct table *table);
/*
 * Call chains as "process;root;...;leaf COUNT", which flame graph tools read.
 * The table is of view_callchains. As in every share, a sample counts by its period; the counts
 * are scaled to add up to the number of samples, or for latency to that times the mean in cycles.
 */
void print_folded(FILE *out, const struct table *table, enum weight weight);
/*
 * Prometheus's text exposition is a heading, and then tables of different views. `totals` are of
 * the whole run, so that no loss falls between two scrapes.
 */
void print_prometheus_heading(FILE *out, const struct snapshot *snapshot,
			      const struct sample_counts *totals);
/*
 * The view has a metrics_subject(). If that is capped, the rows past `top` become one; or in a
 * table of services, those that the roster has not admitted, unless that is NULL.
 */
void print_prometheus(FILE *out, const struct table *table, size_t top,
		      const struct roster *roster);

const char *slot_title(const struct table *table, const struct slot *slot);
/* Would people want this column here, given room? */
bool slot_is_offered(const struct table *table, const struct slot *slot);
/* True also of a table with no rows. */
bool slot_has_values(const struct table *table, const struct slot *slot);
/* For output that people read, and no script. */
bool slot_is_worth_printing(const struct table *table, const struct slot *slot);
/* The slot's value in a row, for people. The caller frees it. */
char *slot_format(const struct slot *slot, struct value value);
const char *format_balancing(enum balancing balancing);
