/* Tables in Prometheus's text exposition. */
#include "common/advice/wording.h"
#include "common/export/metrics.h"
#include "common/export/print.h"
#include "common/util/text.h"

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

static void put_family(FILE *out, const char *name, const char *type, const char *help)
{
	fprintf(out, "# HELP numatop_%s %s\n# TYPE numatop_%s %s\n", name, help, name, type);
}

/* Counts and bytes keep every digit. No other figure is good to more than six. */
static void put_sample(FILE *out, const char *name, const struct snapshot *snapshot,
		       const char *labels, double number)
{
	fprintf(out, "numatop_%s{source=\"%s\"%s} ", name,
		snapshot->origin.abilities & CAN_SAMPLE ? snapshot->origin.source : "none", labels);
	if (isnan(number))
		fputs("NaN\n", out);
	else
		fprintf(out, number == floor(number) ? "%.0f\n" : "%.6g\n", number);
}

void print_prometheus_heading(FILE *out, const struct snapshot *snapshot,
			      const struct sample_counts *totals)
{
	const struct {
		const char *name, *type;
		double number;
		const char *help;
	} figures[] = {
		{ "interval_seconds", "gauge", snapshot->seconds,
		  "The length of the interval that the gauges describe." },
		{ "interval_end_timestamp_seconds", "gauge",
		  snapshot->wall_ns ? floor((double)snapshot->wall_ns / NS_PER_S) : NAN,
		  "When that interval ended." },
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
	/* The first two are of the interval, and the rest of the samples. */
	const size_t count = origin_is_none(&snapshot->origin) ? 2 : ARRAY_SIZE(figures);

	for (size_t i = 0; *snapshot->origin.source && i < count; i++) {
		if (!isfinite(figures[i].number))
			continue;
		put_family(out, figures[i].name, figures[i].type, figures[i].help);
		put_sample(out, figures[i].name, snapshot, "", figures[i].number);
	}
}

/* One byte that is not UTF-8 would cost the whole scrape. */
static void put_label_text(FILE *out, const char *text)
{
	AUTO_FREE char *inert = text_escape(text);

	for (const char *at = inert; *at; at++) {
		if (*at == '"' || *at == '\\')
			fputc('\\', out);
		fputc(*at, out);
	}
}

/* With no row, those of the remainder. */
static char *labels_of(const struct table *table, const struct row *row)
{
	const enum column_id *labels = metrics_subject(table->query.view)->labels;
	struct membuf buffer;
	FILE *out = membuf_open(&buffer);

	for (size_t i = 0; i < SUBJECT_LABELS && labels[i]; i++) {
		const struct value value =
			row ? column_read(labels[i], table, row) : value_of_text("[other]");

		fprintf(out, ",%s=\"", column_get(labels[i])->key);
		if (value.known && value.text)
			put_label_text(out, value.text);
		else if (value.known)
			fprintf(out, "%.0f", value.number);
		fputc('"', out);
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

/* Labels can repeat: after an exec, with a reused pid, or when two names escape alike. */
static void add_row(struct series_set *set, const struct table *table, const struct row *row,
		    size_t top)
{
	char *labels = labels_of(table, row);
	size_t at = intmap_get_index(&set->index, hash_text(0, labels));

	if (at == SIZE_MAX && set->list.count >= top) {
		free(labels);
		labels = labels_of(table, NULL);
		at = intmap_get_index(&set->index, hash_text(0, labels));
	}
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

/* NAN if not measured. `node` is an index, for a figure that has a part for each. */
static double number_of_row(enum column_id id, const struct table *table, const struct row *row,
			    size_t node)
{
	const struct metric *metric = metrics_of_column(id);
	const struct value value = column_read(id, table, row);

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
			put_family(out, name, "gauge", metric->help ?: column_get(id)->help);
		begun = true;
		put_sample(out, name, table->snapshot, labels, number);
	}
}

void print_prometheus(FILE *out, const struct table *table, size_t top)
{
	const struct view *view = table->query.view;
	struct series_set set = { 0 };

	vec_each(row, &table->rows)
		add_row(&set, table, *row, metrics_subject(view)->capped ? top : SIZE_MAX);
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

/* The name of a service outlasts its pids. It is empty for a finding about the machine. */
static char *labels_of_finding(const struct table *table, const struct row *row)
{
	const struct workload *workload =
		row->process
			? vec_find(each, &table->inputs.advice->workloads.list,
				   each->key == row->key || (each->pids.count &&
							     *each->pids.items == row->process->id))
			: NULL;
	struct membuf buffer;
	FILE *out = membuf_open(&buffer);

	fputs(",service=\"", out);
	put_label_text(out, workload ? workload->service.name : "");
	fprintf(out, "\",cause=\"%s\"", row->label);
	return membuf_close(&buffer);
}

/* Services can share a name, and their losses are then added up. One that is unknown is NaN. */
static void put_findings(FILE *out, const struct table *table)
{
	AUTO_FREE double *lost = xcalloc(table->rows.count, sizeof(double));
	AUTO_FREE VEC(char *) labels = { 0 };

	vec_each(row, &table->rows) {
		const struct value value = column_read(COL_LOST, table, *row);
		char *text = labels_of_finding(table, *row);
		char **same = vec_find(each, &labels, strcmp(*each, text) == 0);

		lost[same ? (size_t)(same - labels.items) : labels.count] +=
			value.known ? value.number : NAN;
		if (same)
			free(text);
		else
			vec_add(&labels, text);
	}
	if (labels.count)
		put_family(out, "finding_lost_cores", "gauge", column_get(COL_LOST)->help);
	for (size_t i = 0; i < labels.count; i++) {
		put_sample(out, "finding_lost_cores", table->snapshot, labels.items[i], lost[i]);
		free(labels.items[i]);
	}
}

void print_prometheus_verdict(FILE *out, const struct table *table)
{
	put_family(out, "verdict", "gauge",
		   "1 for the verdict of --check, and 0 for the other two.");
	for (enum verdict verdict = VERDICT_UNKNOWN; verdict <= VERDICT_FINDINGS; verdict++) {
		AUTO_FREE char *labels = xasprintf(",verdict=\"%s\"", verdict_name(verdict));

		put_sample(out, "verdict", table->snapshot, labels,
			   verdict == table->inputs.advice->verdict);
	}
	put_findings(out, table);
}
