#include "common/app/monitor.h"

#include "common/app/annotator.h"
#include "common/app/apply.h"
#include "common/app/batch.h"
#include "common/app/files.h"
#include "common/app/formats.h"
#include "common/app/interactive.h"
#include "common/app/migration.h"
#include "common/app/shaping.h"
#include "common/app/watch.h"
#include "common/inventory/devices.h"
#include "common/sys/nodes.h"
#include "common/sys/vmstat.h"
#include "common/table/diff.h"
#include "common/ui/terminal.h"
#include "common/util/clock.h"
#include "common/util/mailbox.h"
#include "common/views/views.h"

#include <errno.h>
#include <math.h>
#include <poll.h>
#include <unistd.h>

#define FIRST_SCREEN_S 0.125
/* Enough to get as far as working out what sampling this machine takes. */
#define FEWEST_FILES 16
/* For the collector. A recording lacks its end unless that stops. */
#define STOP_NS (700 * NS_PER_MS)
#define RECORDING_STOP_NS (4 * NS_PER_S)
/* A run with -t waits so long for a look-up that gives no sign of life. */
#define LOOKUP_PATIENCE_NS (10 * NS_PER_S)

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

	vec_each(each, &options->views) {
		if (origin->from_history && !(*each)->in_history)
			return error_set(
				error, ENOTSUP,
				"A history does not hold the view %s. Give --view processes, "
				"groups, nodes, matrix, advice or functions.",
				(*each)->name);
		works |= view_works_with(*each, origin);
	}
	if (origin->from_history && options->objects)
		return error_set(
			error, ENOTSUP,
			"A history holds no data objects, which --objects and --what-if need.");
	if (!works && !options->listen)
		return error_set(
			error, ENOTSUP,
			"The view %s needs samples, and the source is none. Give --view placement, "
			"advice, devices, nodes, threads or areas.",
			view->name);
	if (options->views.count == 1 && view->needs.ability & ~origin->abilities)
		return error_set(error, ENOTSUP, "%s", view->if_unable);
	return formats_check_origin(options, origin, error);
}

static bool prints_lookups(const struct options *options)
{
	return options->format == FORMAT_HTML || options->limits.list.count ||
	       vec_find(view, &options->views, (*view)->needs.lookups && !(*view)->needs.advice);
}

static struct lookups *make_lookups(const struct run *run, const struct feed *feed)
{
	struct lookups *lookups = lookups_new();

	lookups_use_steps(lookups, run->platform->steps);
	lookups_limit_waits(lookups, run->signals.quit,
			    run->options->watch_s || run->options->acting ? LOOKUP_PATIENCE_NS
									  : NO_DEADLINE);
	if (run->options->input_path)
		lookups_use_recording(lookups, run->options->symfs, feed->archive);
	else if (options_keep_watch(run->options) && !prints_lookups(run->options))
		lookups_stay_on(lookups);
	return lookups;
}

static int run_loop(struct run *run, struct error *error)
{
	run->builder.lookups = make_lookups(run, &run->feed);
	if (run->options->acting)
		return apply_run(run, error);
	return run->options->batch ? batch_run(run, error) : interactive_run(run, error);
}

static int read_baseline(struct run *run, struct error *error)
{
	struct options earlier = *run->options;
	AUTO_FREE char *objection = NULL;
	struct feed feed = { 0 };
	int status;

	earlier.just_before =
		earlier.from.kind && file_is_same(earlier.input_path, earlier.diff_path);
	earlier.input_path = earlier.diff_path;
	status = feed_open_recording(&feed, &earlier, run->signals.quit, error);
	if (status == 0) {
		run->baseline =
			(struct baseline){ snapshot_hold(feed.next), make_lookups(run, &feed) };
		run->builder.baseline = &run->baseline;
		objection = diff_objection(feed.next, run->feed.next);
	}
	run->earlier_archive = feed.archive;
	feed_close(&feed);
	if (objection)
		return error_set(error, EINVAL, "'%s' and '%s' do not compare: %s.",
				 earlier.diff_path, run->options->input_path, objection);
	return status;
}

static int play(struct run *run, struct options *options, struct error *error)
{
	int status = feed_open_recording(&run->feed, options, run->signals.quit, error);

	run->no_source = status == 0 && origin_is_none(&run->feed.next->origin);
	if (run->no_source && !run->feed.next->past)
		options_use_no_source(options);
	if (status == 0)
		status = shaping_check(options, error);
	if (status == 0)
		status = check_view(run->options, &run->feed.next->origin, error);
	if (status == 0 && options->diff_path)
		status = read_baseline(run, error);
	return status ? status : run_loop(run, error);
}

static struct machine_request first_request(const struct run *run)
{
	/* The screen has a verdict, which goes by the nodes' states. */
	struct machine_request request = { .node_states = !run->options->batch };

	vec_each(view, &run->options->views) {
		const struct query query = run_query(run, *view);

		run_add_needs(run, &query, &request);
	}
	if (options_keep_watch(run->options))
		watch_add_needs(run, &request);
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
		.duration_ns = (uint64_t)(options->watch_s * NS_PER_S),
		.stop_ns = run->recorder ? RECORDING_STOP_NS : STOP_NS,
		.count = options->iterations,
		.request.accumulate = options->summary,
		.request.extras = options->settings.extras,
		.request.depth = options->depth,
		.request.machine = first_request(run),
		.until_empty = options->batch && !options->acting && options->scope.pids.count &&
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
		advises |= (*view)->needs.advice;
	observer.review = annotator_review;
	observer.reviewer = run->annotator =
		annotator_new(run->recorder, run->platform->steps, advises);
	run->builder.record_policies = annotator_record_policies;
	run->builder.annotator = run->annotator;
	return observer;
}

static enum stdout_use use_of_stdout(const struct options *options)
{
	if (!options->batch)
		return STDOUT_SCREEN;
	if (outfile_is_stdout(options->record_path))
		return STDOUT_RECORDING;
	return outfile_is_stdout(options->output_path) || outfile_is_stdout(options->dump_path) ||
			       outfile_is_stdout(options->log_path)
		       ? STDOUT_TEXT
		       : STDOUT_UNUSED;
}

/* How long -t and -n let the run last; 0 for no limit. */
static double limit_of(const struct options *options)
{
	const double counted = (double)options->iterations * options->interval_s;

	return counted && options->duration_s ? MIN(counted, options->duration_s)
					      : MAX(counted, options->duration_s);
}

static void go_by_placement(struct options *options, const struct origin *origin)
{
	AUTO_FREE char *line = xasprintf("Going by placement alone. %s", origin->caveat);

	options_use_no_source(options);
	if (*origin->caveat)
		error_print(line);
}

static int watch(struct run *run, struct options *options, struct scope *scope, struct error *error)
{
	const struct platform *platform = run->platform;
	struct live_schedule schedule = schedule_for(run);
	const struct collector_config config = {
		platform,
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
		options->objects && options->command && *platform->sources ? &run->journal : NULL,
		options_keep_watch(options)
	};
	struct collector *collector;
	int status = 0;

	run->inherited.journal = config.journal;
	if (config.journal)
		status = journal_open(config.journal, options->command, error);
	if (status == 0 && options->command)
		status = command_prepare(&run->command, options->command, &run->inherited,
					 use_of_stdout(options), error);
	if (config.stays_on)
		alloc_stay_small();
	devices_prepare();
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
	if (run->no_source && options_keep_watch(options)) {
		go_by_placement(options, collector_origin(collector));
		schedule = schedule_for(run);
	}
	status = check_view(options, collector_origin(collector), error);
	if (status == 0)
		status = output_begin(&run->output, collector_origin(collector), error);
	if (status == 0 && options->migrate)
		status = migration_include_all(run, error);
	if (status == 0)
		collector_begin(collector);
	if (status == 0 && options->command)
		status = command_release(&run->command, error);
	run->began = clock_now();
	signals_guard_command(&run->signals, run->command.pid, options->duration_s);
	if (status == 0)
		status = files_begin(run, error);
	if (status) {
		collector_free(collector);
		return status;
	}
	log_write(&run->log, LOG_NOTABLE, "Sampling with %s. %s",
		  collector_origin(collector)->source, collector_origin(collector)->caveat);
	status = live_start(&run->feed.live, collector, &schedule, error);
	return status ? status : run_loop(run, error);
}

int monitor_conclude(int status, int exit_status, struct error *error)
{
	if (fflush(stdout) && status == 0 && errno != EPIPE && errno != EIO)
		status = error_set(error, errno, "Cannot write to stdout. %s.", strerror(errno));
	if (status == 0)
		return exit_status;
	error_print(error->text);
	return status == -ENO_SOURCE ? EXIT_NO_SOURCE : EXIT_ERROR;
}

static int start(struct run *run, struct options *options, struct scope *scope, struct error *error)
{
	int status = raise_file_limit(&run->inherited.open_files, error);

	sigprocmask(SIG_SETMASK, NULL, &run->inherited.signal_mask);
	if (status == 0 && !options->batch)
		status = terminal_check(error);
	files_name_by_rank(options);
	/* Before signals are diverted: opening a FIFO waits for its reader. */
	if (status == 0)
		status = files_open(run, error);
	if (status == 0)
		status = signals_open(&run->signals, !options->batch, error);
	if (status == 0 && options->acting && !options->migration.dry_run)
		status = actor_open(&run->actor, &options->migration, error);
	if (status)
		return status;
	if (options->input_path)
		return play(run, options, error);
	return options->sysroot ? show_capture(run, error) : watch(run, options, scope, error);
}

/*
 * Ends the threads, and closes the files. Sets `stuck` if a thread lives on, which could wake to
 * find what it uses gone.
 */
static int wind_up(struct run *run, int status, bool *stuck, struct error *error)
{
	const bool collected = feed_close(&run->feed);
	const bool named = collected && annotator_free(run->annotator, run->signals.quit);

	if ((collected && !named) ||
	    (run->builder.lookups && lookups_gave_up(run->builder.lookups)))
		error_print("Warning: some names are missing, which took too long to look up.");
	*stuck |= !named;
	*stuck |= !builder_free(&run->builder);
	*stuck |= run->baseline.lookups && !lookups_free(run->baseline.lookups);
	snapshot_release(run->baseline.snapshot);
	return files_close(run, status, collected, error);
}

/* After our trouble or our verdict, the command runs on until it ends or the user ends it. */
static void await_command(struct run *run)
{
	const double limit = limit_of(run->options);
	struct pollfd ready[] = { { run->signals.other, POLLIN, 0 },
				  { run->signals.quit, POLLIN, 0 } };

	while (!command_has_ended(&run->command) && !run->signals.quitting &&
	       !run->signals.interruption) {
		const double left = limit - (double)(clock_now() - run->began) / NS_PER_S;

		if (limit && left <= 0)
			return;
		poll(ready, ARRAY_SIZE(ready), limit ? (int)ceil(1000 * MIN(left, 1)) : -1);
		if (signals_next(&run->signals) == SIGTSTP)
			raise(SIGSTOP);
	}
}

/* Returns its exit status. */
static int finish_command(struct run *run, bool runs_on)
{
	bool cut_short = false;
	int status;

	relay_flush(&run->command.relay, run->signals.quit);
	if (runs_on && run->command.released)
		await_command(run);
	signals_guard_command(&run->signals, 0, 0);
	status = command_finish(&run->command, run->signals.interruption, &cut_short);
	relay_flush(&run->command.relay, run->signals.quit);
	if (cut_short)
		error_print("The command had not finished, and was told to end.");
	return status;
}

int monitor_run(struct options *options, const struct platform *platform)
{
	struct run run = { .options = options,
			   .platform = platform,
			   .signals = { -1, -1, -1 },
			   .command.relay = { -1, -1 },
			   .dump.fd = -1,
			   .log_file.fd = -1,
			   .recording.fd = -1,
			   .recorder = options->record_path
					       ? recorder_new(options->record_arguments)
					       : NULL,
			   .output.file.fd = -1,
			   .log = { -1, options->log_level, clock_now() } };
	/* What a step does to the neighbours has to be seen too. */
	struct scope scope = options->acting ? (struct scope){ 0 } : options->scope;
	struct error error;
	int status = start(&run, options, &scope, &error), exit_status, of_command;
	const bool cut_short = status == -EINTR || status == -EPIPE;
	bool stuck;

	run.signals.may_conclude = false;
	run_note_end(&run);
	stuck = !migration_end(&run);
	stuck |= !actor_close(run.actor);
	status = wind_up(&run, cut_short ? 0 : status, &stuck, &error);
	exit_status = monitor_conclude(status, run.judged_status, &error);
	files_settle(&run, status == 0);
	if (status == 0 && (options->limits.list.count || options->check) && !run.judged) {
		error_print(options->check ? "The run ended before --check could judge it."
					   : "The run ended before --fail-above could judge it.");
		exit_status = EXIT_ERROR;
	}
	of_command = finish_command(&run, status || cut_short || options->check);
	/* A command's status could pass for a verdict. */
	exit_status = of_command && !options->check ? of_command : exit_status;
	signals_close(&run.signals);
	if (stuck)
		_exit(exit_status);
	recorder_free(run.recorder);
	archive_free(run.feed.archive);
	archive_free(run.earlier_archive);
	journal_close(&run.journal);
	return exit_status;
}
