#include "common/app/output.h"

#include "common/app/server.h"
#include "common/app/textfile.h"
#include "common/export/metrics.h"
#include "common/util/clock.h"

/* With no new interval for so long, sampling has stalled. A slow scan or look-up takes less. */
#define STALLED_INTERVALS 3
#define STALLED_EXTRA_S 10

int output_open(struct output *output, const struct options *options, struct error *error)
{
	const char *path = options->batch ? options->output_path : NULL;
	int status = options->listen ? server_open(&output->server, options->listen, error) : 0;

	output->options = options;
	output->verdict.roster = (struct roster){ options->top, options->interval_s };
	output->terminal = outfile_is_stdout(path) && isatty(STDOUT_FILENO);
	if (status == 0 && options->format == FORMAT_PROMETHEUS && !outfile_is_stdout(path)) {
		output->textfile = path;
		status = textfile_check(path, error);
	}
	return status ? status : outfile_open(&output->file, path, "output", error);
}

/* The server is to replace the text by itself, if no other follows in time. */
static void publish(const struct output *output, const char *text, const struct origin *origin,
		    const struct snapshot *latest)
{
	const double fresh_s = STALLED_INTERVALS * output->options->interval_s + STALLED_EXTRA_S;
	const uint64_t since_ns = latest ? latest->boot_ns : clock_read(CLOCK_BOOTTIME);
	struct membuf stale;

	verdict_metrics_print_unknown(membuf_open(&stale), origin, true);
	if (latest)
		metrics_put_end(stale.stream, latest);
	server_publish(output->server, text, membuf_close(&stale),
		       since_ns + (uint64_t)(fresh_s * NS_PER_S));
	free(stale.text);
}

int output_begin(struct output *output, const struct origin *origin, struct error *error)
{
	struct membuf first;

	if (!output->server)
		return 0;
	verdict_metrics_print_unknown(membuf_open(&first), origin, false);
	publish(output, membuf_close(&first), origin, NULL);
	free(first.text);
	return server_start(output->server, error);
}

/* --columns asks for a table. */
static bool prints_check(const struct options *options)
{
	return options->check && !options->columns;
}

static void begin_metrics(const struct output *output, const struct snapshot *snapshot)
{
	FILE *out = output->metrics.stream;

	print_prometheus_heading(out, snapshot, &output->totals);
	if (options_keep_watch(output->options))
		verdict_metrics_print(out, &output->verdict, snapshot);
	if (!output->options->history_path)
		return;
	metrics_put_family(out, "history_failures_total", "counter",
			   "Intervals that could not be stored in the history.");
	metrics_put_sample(out, "history_failures_total", &snapshot->origin, "",
			   (double)output->history_failures);
}

void output_heading(struct output *output, FILE *out, const struct snapshot *snapshot)
{
	const struct options *options = output->options;

	sample_counts_add(&output->totals, &snapshot->counts);
	if (options->format == FORMAT_TEXT && !prints_check(options))
		print_text_heading(out, snapshot);
	membuf_open(&output->metrics);
	if (options_export(options))
		begin_metrics(output, snapshot);
}

static void add_metrics(const struct output *output, const struct table *table)
{
	const struct options *options = output->options;

	if (table->inputs.advice)
		verdict_metrics_print_check(output->metrics.stream, table);
	else
		print_prometheus(output->metrics.stream, table, options->top,
				 options_keep_watch(options) ? &output->verdict.roster : NULL);
}

void output_table(struct output *output, FILE *out, const struct table *table)
{
	if (options_export(output->options))
		add_metrics(output, table);
	if (!output->file.wanted)
		return;
	switch (output->options->format) {
	case FORMAT_TEXT:
		if (prints_check(output->options))
			print_check(out, table);
		else
			print_text(out, table, output->terminal);
		break;
	case FORMAT_JSON:
		print_json(out, table);
		break;
	case FORMAT_CSV:
		if (!output->headed)
			print_csv_header(out, table);
		output->headed = true;
		print_csv(out, table);
		break;
	case FORMAT_FOLDED:
		print_folded(out, table, output->options->weight);
		break;
	case FORMAT_PROMETHEUS:
	case FORMAT_HTML:
		break; /* The metrics are added at the end, and the report builds its own tables. */
	}
}

void output_metrics(struct output *output, FILE *out, const struct snapshot *snapshot)
{
	AUTO_FREE char *metrics = membuf_close(&output->metrics);

	if (output->server)
		publish(output, metrics, &snapshot->origin, snapshot);
	if (output->options->format == FORMAT_PROMETHEUS)
		fputs(metrics, out);
}

/* A full disk must not end the server and the history too. */
static int replace_textfile(struct output *output, struct membuf *buffer, struct error *error)
{
	const struct options *options = output->options;
	const bool bounded = options->sysroot || options->input_path || options->summary ||
			     options->iterations || options->duration_s || options->command;
	const int status = textfile_replace(output->textfile, buffer, error);

	output->perishable |= status == 0 && !bounded;
	if (!options_keep_watch(options) || bounded)
		return status;
	if (status && !output->failing) {
		error_print(error->text);
		unlink(output->textfile);
	}
	output->failing = status;
	return 0;
}

int output_send(struct output *output, struct membuf *buffer, int quit_fd, struct error *error)
{
	if (output->textfile)
		return replace_textfile(output, buffer, error);
	if (output->file.wanted)
		return outfile_send(&output->file, buffer, quit_fd, error);
	free(membuf_close(buffer));
	return 0;
}

void output_end(struct output *output)
{
	server_close(output->server);
	verdict_metrics_free(&output->verdict);
	if (output->perishable)
		unlink(output->textfile);
}
