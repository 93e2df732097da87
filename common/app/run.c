#include "common/app/run.h"

#include "common/app/archivist.h"
#include "common/app/formats.h"
#include "common/app/migration.h"
#include "common/inventory/devices.h"
#include "common/sys/nodes.h"
#include "common/sys/vmstat.h"
#include "common/ui/terminal.h"
#include "common/util/clock.h"
#include "common/view/diff.h"

#include <errno.h>
#include <unistd.h>

#define FIRST_SCREEN_S 0.125
/* Enough to get as far as working out what sampling this machine takes. */
#define FEWEST_FILES 16

struct query run_query(const struct run *run, const struct view *view)
{
	return (struct query){ .view = view,
			       .focus.grouping = run->options->grouping,
			       .what_if = run->options->what_if,
			       .summary = run->options->summary };
}

void run_add_needs(const struct run *run, const struct query *query,
		   struct machine_request *request)
{
	const struct view *view = query->view;
	const struct focus *focus = &query->focus;
	const bool grouped = focus->grouping && !focus->process;
	const unsigned int parts = view_inventory_parts(view, grouped && view->sums_groups);
	struct inventory_request *inventory = &request->inventory;

	request->node_states |= view->needs.node_states;
	request->first_touches |= view->needs.objects || run->options->objects;
	inventory->batch = run->options->batch;
	inventory->focus = focus->pid;
	inventory->parts |= run->options->migrate || run->migrator ? INVENTORY_NAMES : 0;
	inventory->parts |= grouped ? grouping_needs(focus->grouping) : 0;
	if (!inventory->batch || !view->needs.inventory_is_minor)
		inventory->parts |= parts;
	else if (run->options->format != FORMAT_PROMETHEUS)
		inventory->background_parts |= parts;
}

int run_dump(struct run *run, const struct table *table, struct error *error)
{
	struct membuf buffer;

	if (run->dump.fd < 0)
		return 0;
	print_dump(membuf_open(&buffer), table);
	return outfile_send(&run->dump, &buffer, run->signals.quit, error);
}

static int raise_file_limit(struct rlimit *before, struct error *error)
{
	getrlimit(RLIMIT_NOFILE, before);
	if (before->rlim_max < FEWEST_FILES)
		return error_set(error, EMFILE,
				 "More than %d open files are needed, and the hard limit "
				 "(RLIMIT_NOFILE) is %d. Raise it with 'ulimit -n 1024'.",
				 FEWEST_FILES, (int)before->rlim_max);
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){ before->rlim_max, before->rlim_max });
	return 0;
}

/* Beside other views it is merely empty. */
static int check_view(const struct options *options, const struct origin *origin,
		      struct error *error)
{
	const struct view *view = options->views.items[0];
	bool works = false;

	vec_each(each, &options->views)
		works |= view_works_with(*each, origin);
	if (!works)
		return error_set(
			error, ENOTSUP,
			"The view %s needs samples, and the source is none. Give --view placement, "
			"devices, nodes, threads or areas.",
			view->name);
	if (options->views.count == 1 && view->needs.ability & ~origin->abilities)
		return error_set(error, ENOTSUP, "%s", view->if_unable);
	return formats_check_origin(options, origin, error);
}

static struct lookups *make_lookups(const struct run *run, const struct feed *feed)
{
	struct lookups *lookups = lookups_new();

	lookups_use_steps(lookups, run->platform->steps);
	if (run->options->input_path)
		lookups_use_recording(lookups, run->options->symfs, feed->archive);
	return lookups;
}

static int run_loop(struct run *run, struct error *error)
{
	run->supply.lookups = make_lookups(run, &run->feed);
	if (run->options->migrate)
		migrator_include_all(migration_begin(run));
	return run->options->batch ? run_batch(run, error) : run_screen(run, error);
}

static int read_baseline(struct run *run, struct error *error)
{
	struct options earlier = *run->options;
	AUTO_FREE char *objection = NULL;
	struct feed feed = { 0 };
	int status;

	earlier.input_path = earlier.diff_path;
	status = feed_open_recording(&feed, &earlier, run->platform, run->signals.quit, error);
	if (status == 0) {
		run->baseline =
			(struct baseline){ snapshot_hold(feed.next), make_lookups(run, &feed) };
		run->supply.baseline = &run->baseline;
		objection = diff_objection(feed.next, run->feed.next);
	}
	run->earlier_archive = feed.archive;
	feed_close(&feed);
	if (objection)
		return error_set(error, EINVAL, "'%s' and '%s' do not compare: %s.",
				 earlier.diff_path, run->options->input_path, objection);
	return status;
}

static int play(struct run *run, struct options *options, const struct platform *platform,
		struct error *error)
{
	int status = feed_open_recording(&run->feed, options, platform, run->signals.quit, error);

	run->no_source = status == 0 && origin_is_none(&run->feed.next->origin);
	if (run->no_source)
		options_use_no_source(options);
	if (status == 0)
		status = check_view(run->options, &run->feed.next->origin, error);
	if (status == 0 && options->diff_path)
		status = read_baseline(run, error);
	if (status == 0)
		status = run_begin_files(run, error);
	return status ? status : run_loop(run, error);
}

static struct machine_request first_request(const struct run *run)
{
	struct machine_request request = { 0 };

	vec_each(view, &run->options->views) {
		const struct query query = run_query(run, *view);

		run_add_needs(run, &query, &request);
	}
	if (run->options->format == FORMAT_HTML) {
		request.inventory.parts |= INVENTORY_RECORDED | view_advice.needs.inventory;
		request.node_states = true;
	}
	return request;
}

static void read_capture(const struct run *run, const struct topology *topology,
			 const struct sink *sink)
{
	const char *root = run->options->sysroot;
	struct inventory *inventory = inventory_new();
	struct vmstat vmstat = { 0 };

	sink_put(sink, &(struct event){ .type = EVENT_CENSUS,
					.census.balancing = nodes_read_balancing(root) });
	vmstat_report(&vmstat, root, topology, sink);
	vmstat_free(&vmstat);
	inventory->parts = first_request(run).inventory.parts & INVENTORY_DEVICES;
	if (inventory->parts) {
		devices_find(inventory, root, topology);
		sink_put(sink, &(struct event){ .type = EVENT_INVENTORY, .inventory = inventory });
	}
	inventory_release(inventory);
}

static int show_capture(struct run *run, struct error *error)
{
	const char *root = run->options->sysroot;
	struct snapshot *snapshot;
	struct topology topology;
	struct model *model;
	struct sink sink;
	int status = nodes_read(&topology, root, error);

	if (status)
		return status;
	model = model_new(&topology, &(struct origin){ 0 });
	sink = model_sink(model);
	read_capture(run, &topology, &sink);
	snapshot =
		model_close(model, &(struct interval_end){ .wall_ns = clock_read(CLOCK_REALTIME) });
	status = run_begin_files(run, error);
	if (status == 0)
		status = run_print(run, snapshot, error);
	snapshot_release(snapshot);
	model_free(model);
	topology_free(&topology);
	return status;
}

static struct live_schedule schedule_for(const struct run *run)
{
	const struct options *options = run->options;
	/* Someone is waiting for the first screen; but counted intervals are all of one length. */
	const bool hurry = !options->batch && !options->iterations;

	return (struct live_schedule){
		.first_ns = (uint64_t)((hurry ? MIN(FIRST_SCREEN_S, options->interval_s)
					      : options->interval_s) *
				       NS_PER_S),
		.interval_ns = (uint64_t)(options->interval_s * NS_PER_S),
		.duration_ns = (uint64_t)(options->duration_s * NS_PER_S),
		.count = options->iterations,
		.request.accumulate = options->summary,
		.request.extras = options->settings.extras,
		.request.depth = options->depth,
		.request.machine = first_request(run),
		.until_empty = options->batch && options->scope.pids.count &&
			       !options->scope.names.count && !options->scope.cgroup &&
			       !options->command,
	};
}

static struct observer observer_for(struct run *run)
{
	struct observer observer = recorder_observer(run->recorder);
	bool advises = run->options->format == FORMAT_HTML;

	if (!run->recorder)
		return observer;
	vec_each(view, &run->options->views)
		advises |= *view == &view_advice;
	observer.review = archivist_review;
	observer.reviewer = run->archivist =
		archivist_new(run->recorder, run->platform->steps, advises);
	return observer;
}

static int watch(struct run *run, const struct platform *platform, struct scope *scope,
		 struct error *error)
{
	const struct options *options = run->options;
	const struct live_schedule schedule = schedule_for(run);
	const struct collector_config config = { platform,
						 options->source,
						 options->settings,
						 scope,
						 options->budget_scale,
						 options->all_cpus,
						 &run->log,
						 observer_for(run),
						 options->interval_s,
						 options_accept_no_source(options),
						 schedule.request.machine,
						 options->objects && options->command
							 ? &run->journal
							 : NULL };
	struct collector *collector;
	int status = 0;

	run->inherited.journal = config.journal;
	if (config.journal)
		status = journal_open(config.journal, options->command, error);
	if (status == 0 && options->command)
		status = command_prepare(&run->command, options->command, &run->inherited,
					 !options->batch, error);
	scope->command = run->command.pid;
	recorder_set_scope(run->recorder, scope);
	if (status == 0)
		status = collector_open(&collector, &config, error);
	if (status == -ENO_SOURCE) {
		const struct error cause = *error;

		return error_set(error, ENO_SOURCE, "%s --source none shows placement without one.",
				 cause.text);
	}
	if (status)
		return status;

	run->no_source = origin_is_none(collector_origin(collector));
	status = check_view(options, collector_origin(collector), error);
	if (status == 0)
		collector_begin(collector);
	if (status == 0 && options->command)
		status = command_release(&run->command, error);
	if (status == 0)
		status = run_begin_files(run, error);
	if (status) {
		collector_free(collector);
		return status;
	}
	log_write(&run->log, LOG_NOTABLE, "Sampling with %s. %s",
		  collector_origin(collector)->source, collector_origin(collector)->caveat);
	status = live_start(&run->feed.live, collector, &schedule, error);
	return status ? status : run_loop(run, error);
}

int run_conclude(int status, int exit_status, struct error *error)
{
	if (fflush(stdout) && status == 0 && errno != EPIPE && errno != EIO)
		status = error_set(error, errno, "Cannot write to stdout. %s.", strerror(errno));
	if (status == 0)
		return exit_status;
	error_print(error->text);
	return status == -ENO_SOURCE ? EXIT_NO_SOURCE : EXIT_ERROR;
}

int run_monitor(struct options *options, const struct platform *platform, int *exit_status,
		struct error *error)
{
	struct run run = { .options = options,
			   .platform = platform,
			   .signals = { -1, -1 },
			   .dump.fd = -1,
			   .log_file.fd = -1,
			   .recording.fd = -1,
			   .recorder = options->record_path ? recorder_new(false) : NULL,
			   .output.file.fd = -1,
			   .log = { -1, options->log_level, clock_now() } };
	struct scope scope = options->scope;
	bool stopped, named;
	int status = raise_file_limit(&run.inherited.open_files, error);

	sigprocmask(SIG_SETMASK, NULL, &run.inherited.signal_mask);
	if (status == 0 && !options->batch)
		status = terminal_check(error);
	/* Before signals are diverted: opening a FIFO waits for its reader. */
	if (status == 0)
		status = run_open_files(&run, error);
	if (status == 0)
		status = signals_open(&run.signals, !options->batch, error);
	if (status == 0 && options->input_path)
		status = play(&run, options, platform, error);
	else if (status == 0)
		status = options->sysroot ? show_capture(&run, error)
					  : watch(&run, platform, &scope, error);
	if (status == -EINTR || status == -EPIPE)
		status = 0;

	stopped = migration_end(&run);
	stopped &= supply_free(&run.supply);
	stopped &= feed_close(&run.feed);
	stopped &= !run.baseline.lookups || lookups_free(run.baseline.lookups);
	snapshot_release(run.baseline.snapshot);
	if (!run.interruption)
		run.interruption = signals_interruption(&run.signals);
	*exit_status = command_finish(&run.command, run.interruption);
	if (!*exit_status && status == 0 && options->limits.list.count && !run.judged)
		status = error_set(error, EINTR,
				   "The run ended before --fail-above could judge it.");
	*exit_status = *exit_status ? *exit_status : run.gate_status;
	signals_close(&run.signals);
	named = stopped && archivist_free(run.archivist);
	if (stopped && !named)
		error_print(
			"Warning: the recording lacks some names, which took too long to look up.");
	status = run_close_files(&run, status, stopped, error);
	/* A thread that is stuck could wake to find what it uses gone. */
	if (!named)
		_exit(run_conclude(status, *exit_status, error));
	recorder_free(run.recorder);
	archive_free(run.feed.archive);
	archive_free(run.earlier_archive);
	journal_close(&run.journal);
	return status;
}
