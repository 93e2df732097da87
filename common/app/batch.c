/* Batch mode: each snapshot goes to the output, and to the dump. */
#include "common/app/migration.h"

#include <errno.h>
#include <poll.h>

int run_print(struct run *run, const struct snapshot *snapshot, struct error *error)
{
	const struct options *options = run->options;
	struct membuf buffer;
	FILE *out = membuf_open(&buffer);
	int status = 0;

	output_heading(&run->output, out, snapshot);
	vec_each(view, &options->views) {
		const struct query query = run_query(run, *view);
		struct table table;

		supply_build_complete(&run->supply, &table, snapshot, &query, run->signals.quit);
		output_table(&run->output, out, &table);
		status = status ? status : run_dump(run, &table, error);
		table_free(&table);
	}
	if (status == 0)
		return output_send(&run->output, snapshot, &buffer, run->signals.quit, error);
	free(membuf_close(&buffer));
	return status;
}

int run_batch(struct run *run, struct error *error)
{
	enum { QUIT, OTHER, SNAPSHOT, OUTPUT };
	bool last = false;
	int status = 0;

	while (status == 0 && !last) {
		/* Asking nothing of the output still tells when its reader has gone. */
		struct pollfd ready[] = { [QUIT] = { run->signals.quit, POLLIN, 0 },
					  [OTHER] = { run->signals.other, POLLIN, 0 },
					  [SNAPSHOT] = { feed_fd(&run->feed), POLLIN, 0 },
					  [OUTPUT] = { output_fd(&run->output), 0, 0 } };
		struct snapshot *snapshot;

		poll(ready, ARRAY_SIZE(ready), -1);
		if (ready[QUIT].revents || ready[OUTPUT].revents)
			return -EINTR;
		if (signals_next(&run->signals) && command_has_ended(&run->command))
			live_finish(run->feed.live);
		status = feed_take(&run->feed, &snapshot, error);
		if (snapshot && status == 0) {
			last = snapshot->last;
			lookups_advance(run->supply.lookups);
			status = migration_take(run, snapshot);
			status = status ? status : run_print(run, snapshot, error);
		}
		snapshot_release(snapshot);
	}
	return status;
}
