#include "common/app/files.h"

#include "common/app/monitor.h"
#include "common/sys/ranks.h"
#include "common/util/file.h"
#include "common/util/text.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#define FILES_OF(run)                                                                  \
	{                                                                              \
		&(run)->dump, &(run)->log_file, &(run)->recording, &(run)->output.file \
	}

static const char *path_of_input(const char *path)
{
	return path && strcmp(path, "-") == 0 ? "/proc/self/fd/0" : path;
}

static int check_apart(const struct run *run, struct error *error)
{
	const struct outfile *files[] = FILES_OF(run);
	const char *paths[] = { files[0]->path,
				files[1]->path,
				files[2]->path,
				files[3]->path,
				path_of_input(run->options->input_path),
				path_of_input(run->options->diff_path),
				run->options->history_path };

	for (size_t i = 0; i < ARRAY_SIZE(files); i++)
		for (size_t j = i + 1; j < ARRAY_SIZE(paths); j++)
			if (paths[j] && outfile_is_at(files[i], paths[j]))
				return error_set(error, EINVAL, "Two options both name '%s'.",
						 paths[j]);
	return 0;
}

static int check_not_the_commands(const struct run *run, struct error *error)
{
	const struct outfile *files[] = FILES_OF(run);

	for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
		bool shared = outfile_is_at(files[i], path_of_input("-"));

		for (char *const *word = run->options->command; *word; word++)
			shared |= **word && outfile_is_at(files[i], *word);
		if (shared && files[i]->place)
			return error_set(error, EINVAL,
					 "The command uses '%s', which numatop would replace. Give "
					 "another file.",
					 files[i]->path);
	}
	return 0;
}

/* A stream or a device replaces nothing, and has no other name. */
static bool is_own_file(const char *path)
{
	static const char *const descriptors[] = { "/dev/fd/", "/proc/", NULL };
	struct stat file;

	return path && !outfile_is_stdout(path) && !file_is_open_as(path, STDERR_FILENO) &&
	       !text_starts_any(path, descriptors) && path[strlen(path) - 1] != '/' &&
	       (stat(path, &file) || S_ISREG(file.st_mode));
}

/* The ending stays, since other programs go by it. */
static char *with_rank(const char *path, int rank)
{
	const char *name = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
	const char *ending = strrchr(name + 1, '.') ?: strchr(name, 0);

	return xasprintf("%.*s.rank%d%s", (int)(ending - path), path, rank, ending);
}

void files_name_by_rank(struct options *options)
{
	const char **paths[] = { &options->output_path, &options->record_path, &options->dump_path,
				 &options->log_path, &options->history_path };
	const struct mpi_rank rank = ranks_parse(environ);

	for (size_t i = 0; rank.size > 1 && i < ARRAY_SIZE(paths); i++) {
		struct error line;

		if (!is_own_file(*paths[i]))
			continue;
		vec_add(&options->rank_paths, with_rank(*paths[i], rank.number));
		*paths[i] = *vec_last(&options->rank_paths);
		error_set(&line, 0, "This is rank %d of %d, so it writes '%s'.", rank.number,
			  rank.size, *paths[i]);
		error_print(line.text);
	}
}

static int open_history(struct run *run, struct error *error)
{
	const struct options *options = run->options;
	const struct history_config config = { options->history_path, options->history_bytes,
					       options->record_arguments };

	return config.path ? history_writer_open(&run->history, &config, error) : 0;
}

int files_open(struct run *run, struct error *error)
{
	const struct options *options = run->options;

	return outfile_open(&run->dump, options->dump_path, "dump", error) ?: outfile_open(&run->log_file, options->log_path, "writing", error) ?: outfile_open(&run->recording, options->record_path, "recording", error) ?: output_open(&run->output, options, error) ?: (options->command ? check_not_the_commands(run, error) : 0) ?: check_apart(run, error) ?: open_history(run, error);
}

int files_begin(struct run *run, struct error *error)
{
	const int status =
		outfile_begin(&run->log_file, error) ?: outfile_begin(&run->recording, error);
	struct stat file;
	if (status)
		return status;
	/* The shell may have made it, for anyone to read. */
	if (run->recorder && fstat(run->recording.fd, &file) == 0 && S_ISREG(file.st_mode))
		fchmod(run->recording.fd, S_IRUSR | S_IWUSR);
	/* In a file of our own, the recorder may go back to the header. */
	if (run->recording.place)
		fcntl(run->recording.fd, F_SETFL, 0);
	if (run->recorder)
		recorder_set_file(run->recorder, run->recording.fd);
	run->log.fd = run->log_file.wanted ? run->log_file.fd : STDERR_FILENO;
	return 0;
}

int files_close(struct run *run, int status, bool stopped, struct error *error)
{
	struct outfile *files[] = FILES_OF(run);
	struct error later;

	/* A live run goes on without its history, but to make one from a recording is the whole
	 * job. */
	if (run->history && run->options->input_path && history_failures(run->history))
		run->judged_status = EXIT_ERROR;
	history_writer_close(run->history);
	run->history = NULL;
	errno = run->recorder && stopped ? recorder_finish(run->recorder, run->end) : 0;
	if (errno && status == 0)
		status = outfile_failure(&run->recording, error);
	for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
		const int closed = outfile_close(files[i], status ? &later : error);

		status = status ? status : closed;
	}
	return status;
}

void files_settle(struct run *run, bool succeeded)
{
	struct outfile *files[] = FILES_OF(run);

	output_end(&run->output);
	for (size_t i = 0; i < ARRAY_SIZE(files); i++)
		outfile_settle(files[i], succeeded);
}
