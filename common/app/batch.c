#include "common/app/batch.h"

#include "common/app/migration.h"
#include "common/app/watch.h"
#include "common/views/views.h"

#include <poll.h>

/* Makes the snapshot the last, if the check is over. */
static void check_snapshot(struct run *run, struct snapshot *snapshot)
{
	struct query query;
	AUTO(table_free) struct table table;

	check_note_run(&run->check, snapshot);
	query = run_query(run, &view_advice);
	builder_build_complete(&run->builder, &table, snapshot, &query);
	if (check_is_over(&run->check, table.inputs.advice, run->options->command))
		snapshot->last = run->feed.ended = true;
	run->judged = snapshot->last;
	run->judged_status = check_exit_status(&run->check);
}

static int take_snapshot(struct run *run, struct snapshot *snapshot, struct error *error)
{
	const struct options *options = run->options;
	int status = migration_take(run, snapshot);

	lookups_advance(run->builder.lookups);
	if (options->check)
		check_snapshot(run, snapshot);
	if (status == 0 && options_keep_watch(options))
		watch_take(run, snapshot);
	if (snapshot->last)
		run->signals.may_conclude = false;
	if (status == 0 && (snapshot->last || !options->summary)) {
		relay_share(&run->command.relay);
		status = run_print(run, snapshot, error);
	}
	if ((status == 0 || status == -EPIPE) && snapshot->last && options->limits.list.count) {
		run->judged_status = gate_judge(&options->limits, &run->builder, snapshot,
						run_query(run, &view_processes));
		run->judged = true;
	}
	return status;
}

int batch_run(struct run *run, struct error *error)
{
	enum { QUIT, CONCLUDE, OTHER, SNAPSHOT, OUTPUT };
	bool last = false, finishing = false;
	int status = 0;

	run->signals.may_conclude = run->options->summary && run->feed.live;
	while (status == 0 && !last) {
		/* Asking nothing of the output still tells when its reader has gone. */
		struct pollfd ready[] = { [QUIT] = { run->signals.quit, POLLIN, 0 },
					  [CONCLUDE] = { finishing ? -1 : run->signals.conclude,
							 POLLIN, 0 },
					  [OTHER] = { run->signals.other, POLLIN, 0 },
					  [SNAPSHOT] = { feed_fd(&run->feed), POLLIN, 0 },
					  [OUTPUT] = { run->output.file.fd, 0, 0 } };
		struct snapshot *snapshot;

		poll(ready, ARRAY_SIZE(ready), -1);
		if (ready[QUIT].revents || ready[OUTPUT].revents)
			return -EINTR;
		if ((signals_next(&run->signals) && command_has_ended(&run->command)) ||
		    ready[CONCLUDE].revents) {
			finishing = true;
			live_finish(run->feed.live);
			/* The command's last words come before our last table. */
			relay_flush(&run->command.relay, run->signals.quit);
		}
		status = feed_take(&run->feed, &snapshot, error);
		if (snapshot && run->feed.ended) {
			run_note_end(run);
			snapshot->end = run->end;
		}
		if (snapshot && status == 0) {
			status = take_snapshot(run, snapshot, error);
			last = snapshot->last;
		}
		snapshot_release(snapshot);
	}
	return status;
}
