/* The files that a run writes. */
#include "common/app/run.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

static int check_apart(const struct run *run, const struct outfile *input, struct error *error)
{
	const struct outfile *files[] = { &run->dump, &run->log_file, &run->recording, input };

	for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
		if (output_is_file(&run->output, files[i]))
			return error_set(error, EINVAL,
					 "--output names the same file as another option.");
		for (size_t j = 0; j < i; j++)
			if (outfile_same_file(files[i], files[j]))
				return error_set(error, EINVAL, "Two options both name '%s'.",
						 files[j]->path);
	}
	return 0;
}

static int check_input(const struct run *run, const char *path, struct error *error)
{
	/* Only to tell whether it is about to be written over. */
	struct outfile input = { .fd = -1 };
	int status;

	if (path)
		input.fd =
			strcmp(path, "-") == 0 ? dup(STDIN_FILENO) : open(path, O_PATH | O_CLOEXEC);
	status = check_apart(run, &input, error);
	if (input.fd >= 0)
		close(input.fd);
	return status;
}

int run_open_files(struct run *run, struct error *error)
{
	const struct options *options = run->options;
	int status = outfile_open(&run->dump, options->dump_path, "dump", error);

	if (status == 0)
		status = outfile_open(&run->log_file, options->log_path, "writing", error);
	if (status == 0)
		status = outfile_open_private(&run->recording, options->record_path, "recording",
					      error);
	if (status == 0)
		status = output_open(&run->output, options, error);
	if (status == 0)
		status = check_input(run, options->input_path, error);
	return status ? status : check_input(run, options->diff_path, error);
}

int run_begin_files(struct run *run, struct error *error)
{
	struct outfile *files[] = { &run->dump, &run->log_file, &run->recording,
				    &run->output.file };
	int status = 0;

	for (size_t i = 0; status == 0 && i < ARRAY_SIZE(files); i++)
		status = outfile_begin(files[i], error);
	run->log.fd = run->log_file.fd;
	if (run->recorder)
		recorder_set_file(run->recorder, status ? -1 : run->recording.fd);
	return status;
}

int run_close_files(struct run *run, int status, bool stopped, struct error *error)
{
	const int code = run->recorder && stopped ? recorder_finish(run->recorder) : 0;
	struct outfile *files[] = { &run->dump, &run->log_file, &run->recording };
	struct error later;
	int closed;

	if (code && status == 0)
		status = error_set(error, code, "Cannot write to '%s'. %s.", run->recording.path,
				   strerror(code));
	for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
		closed = outfile_close(files[i], status ? &later : error);
		status = status ? status : closed;
	}
	closed = output_close(&run->output, status ? &later : error);
	return status ? status : closed;
}
