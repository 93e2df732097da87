#include "common/app/output.h"

#include "common/app/textfile.h"

int output_open(struct output *output, const struct options *options, struct error *error)
{
	const char *path = options->batch ? options->output_path : NULL;
	int status = 0;

	output->options = options;
	output->terminal = outfile_is_stdout(path) && isatty(STDOUT_FILENO);
	if (options->format == FORMAT_PROMETHEUS && !outfile_is_stdout(path)) {
		output->textfile = path;
		status = textfile_check(path, error);
	}
	return status ? status : outfile_open(&output->file, path, "output", error);
}

/* --columns asks for a table. */
static bool prints_check(const struct options *options)
{
	return options->check && !options->columns;
}

void output_heading(struct output *output, FILE *out, const struct snapshot *snapshot)
{
	const struct options *options = output->options;

	output->totals.total += snapshot->counts.total;
	output->totals.memory += snapshot->counts.memory;
	output->totals.unresolved += snapshot->counts.unresolved;
	output->totals.lost += snapshot->counts.lost;
	output->totals.throttled += snapshot->counts.throttled;
	if (options->format == FORMAT_TEXT && !prints_check(options))
		print_text_heading(out, snapshot);
	else if (options->format == FORMAT_PROMETHEUS)
		print_prometheus_heading(out, snapshot, &output->totals);
}

void output_table(struct output *output, FILE *out, const struct table *table)
{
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
		if (table->inputs.advice)
			print_prometheus_verdict(out, table);
		else
			print_prometheus(out, table, output->options->top);
		break;
	case FORMAT_HTML:
		break; /* The report builds its own tables. */
	}
}

int output_send(struct output *output, struct membuf *buffer, int quit_fd, struct error *error)
{
	const struct options *options = output->options;
	const bool bounded = options->sysroot || options->input_path || options->summary ||
			     options->iterations || options->duration_s || options->command;
	int status = 0;

	if (output->textfile) {
		status = textfile_replace(output->textfile, buffer, error);
		output->perishable |= status == 0 && !bounded;
	} else if (output->file.wanted) {
		status = outfile_send(&output->file, buffer, quit_fd, error);
	} else {
		free(membuf_close(buffer));
	}
	return status;
}

void output_end(const struct output *output)
{
	if (output->perishable)
		unlink(output->textfile);
}
