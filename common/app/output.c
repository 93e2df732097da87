#include "common/app/output.h"

#include "common/app/textfile.h"
#include "common/ui/print_csv.h"
#include "common/ui/print_prometheus.h"

#include <sys/stat.h>
#include <unistd.h>

int output_open(struct output *output, const struct options *options, struct error *error)
{
	output->options = options;
	output->terminal = !options->output_path && isatty(STDOUT_FILENO);
	if (options->format != FORMAT_PROMETHEUS || !options->output_path)
		return outfile_open(&output->file, options->output_path, "output", error);
	output->textfile = options->output_path;
	return textfile_check(output->textfile, error);
}

bool output_is_file(const struct output *output, const struct outfile *other)
{
	const char *path = output->options->output_path;
	struct stat ours, theirs;

	return path && stat(path, &ours) == 0 && fstat(other->fd, &theirs) == 0 &&
	       S_ISREG(ours.st_mode) && ours.st_dev == theirs.st_dev &&
	       ours.st_ino == theirs.st_ino;
}

int output_fd(const struct output *output)
{
	return output->options->output_path ? output->file.fd : STDOUT_FILENO;
}

static void add_counts(struct sample_counts *totals, const struct sample_counts *counts)
{
	totals->total += counts->total;
	totals->memory += counts->memory;
	totals->unresolved += counts->unresolved;
	totals->lost += counts->lost;
	totals->throttled += counts->throttled;
}

void output_heading(struct output *output, FILE *out, const struct snapshot *snapshot)
{
	const struct options *options = output->options;

	add_counts(&output->totals, &snapshot->counts);
	if (options->format == FORMAT_TEXT)
		print_text_heading(out, snapshot);
	else if (options->format == FORMAT_PROMETHEUS)
		print_prometheus_heading(out, snapshot, &output->totals);
}

void output_table(struct output *output, FILE *out, const struct table *table)
{
	switch (output->options->format) {
	case FORMAT_TEXT:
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
		print_prometheus(out, table, output->options->top);
		break;
	case FORMAT_HTML:
		break; /* The report builds its own tables. */
	}
}

int output_send(struct output *output, const struct snapshot *snapshot, struct membuf *buffer,
		int quit_fd, struct error *error)
{
	const struct options *options = output->options;
	/* Someone who counts the intervals, or reads a file, wants the file afterwards. */
	const bool is_result = options->sysroot || options->input_path || options->summary ||
			       (options->iterations && snapshot->last);
	int status;

	if (!output->textfile)
		return outfile_send(&(struct outfile){ output_fd(output), options->output_path },
				    buffer, quit_fd, error);
	status = textfile_replace(output->textfile, buffer, error);
	if (status == 0)
		output->perishable = !is_result;
	return status;
}

int output_close(struct output *output, struct error *error)
{
	if (output->perishable)
		unlink(output->textfile);
	return outfile_close(&output->file, error);
}
