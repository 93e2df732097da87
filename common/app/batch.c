/* Batch mode: each snapshot goes to the output, and to the dump. */
#include "common/app/migration.h"
#include "common/app/shaping.h"
#include "common/ui/html.h"

#include <errno.h>
#include <poll.h>

int run_print(struct run *run, const struct snapshot *snapshot, struct error *error)
{
	const struct options *options = run->options;
	struct membuf buffer;
	FILE *out = membuf_open(&buffer);
	int status = 0;

	output_heading(&run->output, out, snapshot);
	if (options->format == FORMAT_HTML)
		print_html(out, &run->supply, snapshot, run_query(run, &view_processes));
	for (size_t i = 0; options->format != FORMAT_HTML && i < options->views.count; i++) {
		struct query query = run_query(run, options->views.items[i]);
		struct slot slots[COL_COUNT];
		struct table table;

		shaping_apply(options, &query, slots);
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

static int take_snapshot(struct run *run, const struct snapshot *snapshot, struct error *error)
{
	const struct options *options = run->options;
	int status = migration_take(run, snapshot);

	lookups_advance(run->supply.lookups);
	if (status == 0 && (snapshot->last || !options->summary))
		status = run_print(run, snapshot, error);
	if ((status == 0 || status == -EPIPE) && snapshot->last && options->limits.list.count) {
		run->gate_status = gate_judge(&options->limits, &run->supply, snapshot,
					      run_query(run, &view_processes));
		run->judged = true;
	}
	return status;
}

int run_batch(struct run *run, struct error *error)
{
	enum { QUIT, OTHER, SNAPSHOT, OUTPUT };
	bool last = false, may_conclude = run->options->summary && run->feed.live;
	int status = 0;

	while (status == 0 && !last) {
		/* Asking nothing of the output still tells when its reader has gone. */
		struct pollfd ready[] = { [QUIT] = { run->signals.quit, POLLIN, 0 },
					  [OTHER] = { run->signals.other, POLLIN, 0 },
					  [SNAPSHOT] = { feed_fd(&run->feed), POLLIN, 0 },
					  [OUTPUT] = { output_fd(&run->output), 0, 0 } };
		struct snapshot *snapshot;

		poll(ready, ARRAY_SIZE(ready), -1);
		/* The first signal ends the run with its summary, and a second without. */
		if (ready[QUIT].revents && may_conclude) {
			run->interruption = signals_interruption(&run->signals);
			may_conclude = false;
			live_finish(run->feed.live);
		} else if (ready[QUIT].revents || ready[OUTPUT].revents) {
			return -EINTR;
		}
		if (signals_next(&run->signals) && command_has_ended(&run->command))
			live_finish(run->feed.live);
		status = feed_take(&run->feed, &snapshot, error);
		if (snapshot && status == 0) {
			last = snapshot->last;
			status = take_snapshot(run, snapshot, error);
		}
		snapshot_release(snapshot);
	}
	return status;
}
