#include "common/app/migration.h"

#include <numa.h>

int migration_check(const struct options *options, struct error *error)
{
	if (options->migrate && !options->command && !scope_is_narrow(&options->scope))
		return error_set(
			error, EINVAL,
			"--migrate needs to be told whose pages: give -p, --cgroup or a command.");
	if (options->migrate && options->iterations && options->iterations < 3)
		return error_set(error, EINVAL,
				 "--migrate watches for two intervals before it moves anything. "
				 "Give -n 3 or more.");
	return 0;
}

struct migrator *migration_begin(struct run *run)
{
	if (!run->migrator)
		run->migrator = migrator_new(&run->options->migration);
	return run->migrator;
}

int migration_include_all(struct run *run, struct error *error)
{
	struct migrator *migrator = migration_begin(run);

	migrator_include_all(migrator);
	/* On one node nothing will move, so nobody has to be kept out. */
	return numa_max_node() > 0 ? migrator_lock(migrator, error) : 0;
}

int migration_take(struct run *run, const struct snapshot *snapshot)
{
	struct membuf news;
	struct error ignored;

	if (!run->migrator)
		return 0;
	migrator_take(run->migrator, snapshot, membuf_open(&news));
	if (!run->options->batch) {
		free(membuf_close(&news));
		return 0;
	}
	return outfile_send(&(struct outfile){ STDERR_FILENO }, &news, run->signals.quit,
			    &ignored) == -EINTR
		       ? -EINTR
		       : 0;
}

bool migration_end(struct run *run)
{
	struct membuf totals;
	struct error ignored;
	bool stopped;

	if (!run->migrator)
		return true;
	/* A run that could not start has only its error to tell. */
	if (!run->feed.live)
		return migrator_free(run->migrator, NULL);
	stopped = migrator_free(run->migrator, membuf_open(&totals));
	outfile_send(&(struct outfile){ STDERR_FILENO }, &totals, run->signals.quit, &ignored);
	return stopped;
}
