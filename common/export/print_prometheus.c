/* Tables in Prometheus's text exposition. */
#include "common/export/metrics.h"
#include "common/export/print.h"
#include "common/export/roster.h"

#include <math.h>

/* The rows that have one set of labels, summed. */
struct exported_series {
	char *labels;
	struct row row;
	VEC(const struct row *) parts;
};

struct series_set {
	VEC(struct exported_series) list;
	struct intmap index; /* By the hash of the labels. */
};

void print_prometheus_heading(FILE *out, const struct snapshot *snapshot,
			      const struct sample_counts *totals)
{
	const struct {
		const char *name, *type;
		double number;
		const char *help;
	} figures[] = {
		{ "coverage_ratio", "gauge", snapshot->coverage,
		  "The share of the interval for which the source could sample." },
		{ "samples_total", "counter", (double)totals->total, "Samples in scope." },
		{ "memory_samples_total", "counter", (double)totals->memory,
		  "Samples of a load or store." },
		{ "unresolved_samples_total", "counter", (double)totals->unresolved,
		  "Samples whose access could not be worked out." },
		{ "lost_records_total", "counter", (double)totals->lost,
		  "Records that were dropped before they could be read." },
		{ "throttles_total", "counter", (double)totals->throttled,
		  "Times that the kernel throttled an event." },
	};

	if (!*snapshot->origin.source)
		return;
	metrics_put_family(out, "interval_seconds", "gauge",
			   "The length of the interval that the gauges describe.");
	metrics_put_sample(out, "interval_seconds", &snapshot->origin, "", snapshot->seconds);
	if (snapshot->wall_ns)
		metrics_put_end(out, snapshot);
	for (size_t i = 0; !origin_is_none(&snapshot->origin) && i < ARRAY_SIZE(figures); i++) {
		if (!isfinite(figures[i].number))
			continue;
		metrics_put_family(out, figures[i].name, figures[i].type, figures[i].help);
		metrics_put_sample(out, figures[i].name, &snapshot->origin, "", figures[i].number);
	}
}

static char *labels_of_service(const struct roster_entry *entry)
{
	return entry ? xasprintf(",group=\"%s\"%s", entry->name, entry->labels)
		     : xstrdup(",group=\"" METRICS_REST "\",service=\"" METRICS_REST "\"");
}

/* With no row, those of the remainder. */
static char *labels_of(const struct table *table, const struct row *row)
{
	const enum column_id *labels = metrics_subject(table->query.view)->labels;
	struct membuf buffer;
	FILE *out = membuf_open(&buffer);

	for (size_t i = 0; i < SUBJECT_LABELS && labels[i]; i++) {
		const struct value value =
			row ? column_read(labels[i], table, row) : value_of_text(METRICS_REST);
		AUTO_FREE char *text = NULL;

		if (value.known)
			text = value.text ? metrics_label_value(value.text)
					  : xasprintf("%.0f", value.number);
		fprintf(out, ",%s=\"%s\"", column_get(labels[i])->key, text ?: "");
	}
	return membuf_close(&buffer);
}

static void merge_row(struct row *sum, const struct row *row)
{
	tally_merge(&sum->tally, &row->tally);
	sum->tally.p50 = sum->tally.p99 = 0;
	sum->members += row->members;
	if (!isnan(row->run_ns))
		sum->run_ns = fmax(sum->run_ns, 0) + row->run_ns;
}

static size_t find_series(const struct series_set *set, const char *labels)
{
	return intmap_get_index(&set->index, hash_text(0, labels));
}

/* Labels can repeat: after an exec, with a reused pid, or when two names escape alike. */
static void add_row(struct series_set *set, char *labels, const struct row *row)
{
	size_t at = find_series(set, labels);

	if (at < set->list.count) {
		merge_row(&set->list.items[at].row, row);
		free(labels);
	} else {
		at = set->list.count;
		intmap_put_index(&set->index, hash_text(0, labels), at);
		vec_add(&set->list, (struct exported_series){ labels, *row });
	}
	vec_add(&set->list.items[at].parts, row);
}

static void add_first_rows(struct series_set *set, const struct table *table, size_t top)
{
	vec_each(row, &table->rows) {
		AUTO_FREE char *own = labels_of(table, *row);
		const bool fits = set->list.count < top || find_series(set, own) != SIZE_MAX;

		add_row(set, fits ? xstrdup(own) : labels_of(table, NULL), *row);
	}
}

static void add_idle(struct series_set *set, const struct roster_entry *entry,
		     const struct row *idle)
{
	AUTO_FREE char *labels = labels_of_service(entry);

	if (find_series(set, labels) == SIZE_MAX)
		add_row(set, xstrdup(labels), idle);
}

/* A service that did not run has no row, but its series must not come and go. */
static void add_services(struct series_set *set, const struct table *table,
			 const struct roster *roster, const struct row *idle)
{
	const struct roster_entry *entry;

	vec_each(row, &table->rows)
		add_row(set, labels_of_service(roster_find(roster, (*row)->key)), *row);
	if (!table->query.view->lists_processes ||
	    !view_works_with(table->query.view, &table->snapshot->origin))
		return;
	intmap_each(entry, &roster->entries)
		if (entry->admitted && entry->alive)
			add_idle(set, entry, idle);
	add_idle(set, NULL, idle);
}

/* NAN if not measured. `node` is an index, for a figure that has a part for each. */
static double number_of_row(enum column_id id, const struct table *table, const struct row *row,
			    size_t node)
{
	const struct metric *metric = metrics_of_column(id);
	const struct value value = column_read(id, table, row);

	/* The column is empty in a row that sums nothing. */
	if (id == COL_PROCESSES && row->group)
		return row->members;
	/* Fills that were estimated from loads are another quantity, and no label would say so. */
	if (!value.known || (metric->per_second && value.estimated))
		return NAN;
	return (value.series ? value.series[node] : value.number) * metric->scale /
	       (metric->per_second ? table->snapshot->seconds : 1);
}

static double number_of(enum column_id id, const struct table *table,
			const struct exported_series *series, size_t node)
{
	const enum metric_kind kind = metrics_of_column(id)->kind;
	double sum = NAN;

	if (kind == METRIC_OF_ONE_ROW && series->parts.count > 1)
		return NAN;
	if (kind != METRIC_ADDITIVE)
		return number_of_row(id, table, &series->row, node);
	vec_each(part, &series->parts) {
		const double number = number_of_row(id, table, *part, node);

		sum = isnan(number) ? sum : fmax(sum, 0) + number;
	}
	return sum;
}

static void put_column(FILE *out, const struct table *table, enum column_id id,
		       const struct series_set *set)
{
	const struct metric *metric = metrics_of_column(id);
	const bool of_machine = metric->kind == METRIC_OF_MACHINE;
	const bool by_node = unit_is_by_node(column_get(id)->unit);
	const size_t nodes = by_node ? table->snapshot->topology.nodes.count : 1;
	const size_t count = of_machine ? MIN(set->list.count, 1) : set->list.count * nodes;
	AUTO_FREE char *name = xasprintf(
		"%s_%s", of_machine ? "machine" : metrics_subject(table->query.view)->name,
		metric->name);
	bool begun = false;

	for (size_t i = 0; i < count; i++) {
		const struct exported_series *series = &set->list.items[i / nodes];
		const double number = number_of(id, table, series, i % nodes);
		AUTO_FREE char *labels =
			by_node ? xasprintf("%s,node=\"%d\"", series->labels,
					    snapshot_node(table->snapshot, i % nodes)->id)
				: xstrdup(of_machine ? "" : series->labels);

		if (!isfinite(number))
			continue;
		if (!begun)
			metrics_put_family(out, name, "gauge",
					   metric->help ?: column_get(id)->help);
		begun = true;
		metrics_put_sample(out, name, &table->snapshot->origin, labels, number);
	}
}

void print_prometheus(FILE *out, const struct table *table, size_t top, const struct roster *roster)
{
	const struct view *view = table->query.view;
	const struct row idle = { .node = NO_NODE,
				  .mem_node = NO_NODE,
				  .group = "",
				  .cpus = topology_cpu_count(&table->snapshot->topology) };
	struct series_set set = { 0 };

	if (roster && table_is_grouped(table) && table->query.focus.grouping == GROUP_SERVICE)
		add_services(&set, table, roster, &idle);
	else
		add_first_rows(&set, table, metrics_subject(view)->capped ? top : SIZE_MAX);
	for (const struct slot *slot = view->slots; slot->column; slot++)
		if (metrics_of_column(slot->column)->name)
			put_column(out, table, slot->column, &set);
	vec_each(series, &set.list) {
		free(series->labels);
		vec_free(&series->parts);
	}
	vec_free(&set.list);
	intmap_clear(&set.index, NULL);
}
