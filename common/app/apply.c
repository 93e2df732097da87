#include "common/app/apply.h"

#include "common/act/gauges.h"
#include "common/app/logbook.h"
#include "common/views/views.h"

#include <poll.h>

#define APPLY_INTERVAL_S 0.5
#define AUTO_INTERVAL_S 1
#define PROGRESS_EVERY_NS (2 * NS_PER_S)
/* Of the pages that a step tried. With so many that would not move, the next moves the threads. */
#define STUCK_SHARE 0.1

enum applier_phase { PHASE_MEASURING, PHASE_ACTING, PHASE_RESTORING, PHASE_OVER };

struct kept_step {
	uint64_t service, step;
};

struct applier {
	struct run *run;
	struct pilot pilot;
	struct gauges gauges;
	struct logbook logbook;
	enum applier_phase phase;
	bool stopping, finished; /* It has been told to end; nothing more is due. */
	bool at_ease;		 /* It stays on, and nothing is due. */

	struct collect_request request;
	uint64_t window_from_ns; /* Snapshots that began before this are of an earlier window. */
	struct check check;	 /* Of this window. */

	uint64_t step; /* The actor's number for the latest. */
	VEC(struct kept_step) kept;
	uint64_t returned_bytes;
	uint64_t tell_at_ns; /* When the next line of progress is due. */

	bool whole_machine, found_any; /* Is in scope; some process has been. */
	struct intmap named;	       /* The serial numbers of those that -p gave by their pids. */
};

int apply_settle(struct options *options, struct error *error)
{
	const char *flag = options->acting == ACTING_ONCE ? "--apply" : "--auto";

	if (options->acting == ACTING_ONCE && !scope_is_narrow(&options->scope))
		return error_set(error, EINVAL,
				 "--apply needs to be told what to mend: give -p or --cgroup. "
				 "--cgroup / is the whole machine.");
	if (options->format > FORMAT_JSON)
		return error_set(error, EINVAL, "%s prints text or json.", flag);
	vec_add(&options->views, &view_advice);
	options->views_given = options->batch = options->summary = true;
	options->watch_s = 0;
	if (!options->interval_s)
		options->interval_s =
			options->acting == ACTING_ONCE ? APPLY_INTERVAL_S : AUTO_INTERVAL_S;
	return 0;
}

/* A pid stands for the process that had it at the start, and for no later one. */
static bool is_in_scope(struct applier *applier, const struct numbers *in_cgroup,
			const struct snap_task *process)
{
	const struct scope *scope = &applier->run->options->scope;

	if (!applier->found_any && scope_reasons_of_pid(scope, process->id))
		intmap_add(&applier->named, process->serial);
	return applier->whole_machine || intmap_get(&applier->named, process->serial) ||
	       numbers_have(in_cgroup, process->id) ||
	       scope_reasons_after_rename(scope, 0, process->name);
}

/* The keys of the services that have a process in scope. */
static struct intmap find_services(struct applier *applier, const struct snapshot *snapshot)
{
	const struct scope *scope = &applier->run->options->scope;
	AUTO_FREE struct numbers in_cgroup = { 0 };
	struct intmap services = { 0 };
	const struct snap_task *process;

	if (scope->cgroup && !applier->whole_machine)
		scope_read_cgroup(scope, &in_cgroup);
	for (size_t i = 0; (process = snapshot_any_process(snapshot, i)); i++)
		if (!process->exited && process->id != snapshot->origin.own_pid &&
		    is_in_scope(applier, &in_cgroup, process))
			intmap_add(&services, workload_key_of(process));
	return services;
}

static const struct advice *advise_on(struct applier *applier, const struct snapshot *snapshot,
				      const struct intmap *services)
{
	const struct pilot *pilot = &applier->pilot;
	AUTO_FREE bool *wanted =
		xcalloc(snapshot->processes.count + snapshot->idle.count, sizeof(bool));
	AUTO_FREE struct intmap stuck = { 0 }, confined = { 0 };
	const struct snap_task *process;

	for (size_t i = 0; (process = snapshot_any_process(snapshot, i)); i++) {
		const uint64_t key = workload_key_of(process);

		wanted[i] = intmap_get(services, key);
		if (pilot_found_stuck(pilot, key))
			intmap_add(&stuck, key);
		if (pilot->stays_on && process->entry && !pilot_has_pinned(pilot, key) &&
		    process_is_confined(process->entry, &snapshot->topology))
			intmap_add(&confined, key);
	}
	return builder_advise_complete(
		&applier->run->builder, snapshot,
		(struct advice_scope){ wanted, .move_failed = &stuck, .threads_stay = &confined });
}

static void begin_window(struct applier *applier, const struct snapshot *snapshot)
{
	applier->phase = PHASE_MEASURING;
	applier->request.window++;
	applier->window_from_ns = snapshot->until_ns;
	applier->check = (struct check){ 0 };
}

/* While nothing is due, the machine is scanned only now and then. */
static void send_request(struct applier *applier)
{
	const struct query query = run_query(applier->run, &view_advice);
	struct inventory_request *inventory = &applier->request.machine.inventory;

	applier->request.machine = (struct machine_request){ 0 };
	run_add_needs(applier->run, &query, &applier->request.machine);
	if (applier->at_ease) {
		inventory->background_parts |= inventory->parts;
		inventory->parts = 0;
	}
	live_request(applier->run->feed.live, &applier->request);
}

static void take_back(struct applier *applier, uint64_t step)
{
	actor_take_back(applier->run->actor, step);
	applier->phase = PHASE_RESTORING;
}

static void begin_step(struct applier *applier, const struct snapshot *snapshot,
		       const struct candidate *candidate, const struct reading *reading)
{
	logbook_plan(&applier->logbook, candidate, reading);
	if (!applier->run->actor) {
		pilot_acted(&applier->pilot, 0, false, false);
		return;
	}
	applier->step =
		actor_begin(applier->run->actor, snapshot, candidate->service, candidate->actions);
	applier->phase = PHASE_ACTING;
	applier->tell_at_ns = snapshot->until_ns;
}

static void keep_step(struct applier *applier)
{
	logbook_kept(&applier->logbook, &applier->pilot.judgement);
	vec_keep(each, &applier->kept, pilot_has_tried(&applier->pilot, each->service));
	vec_add(&applier->kept, (struct kept_step){ applier->pilot.step.party.key, applier->step });
	applier->check = (struct check){ 0 };
}

/* Takes back the service's newest step that was kept. Returns false if none is left. */
static bool release_step(struct applier *applier)
{
	uint64_t step = 0;

	vec_each(each, &applier->kept)
		step = each->service == applier->pilot.step.party.key ? each->step : step;
	vec_keep(each, &applier->kept, each->step != step);
	if (step)
		take_back(applier, step);
	return step;
}

static void end_step(struct applier *applier, const struct snapshot *snapshot)
{
	builder_forget(&applier->run->builder);
	begin_window(applier, snapshot);
}

static void follow_return(struct applier *applier, const struct snapshot *snapshot,
			  const struct step_progress *progress)
{
	if (progress->phase != STEP_TAKEN_BACK)
		return;
	logbook_taken_back(&applier->logbook, &applier->pilot.judgement, progress);
	applier->returned_bytes += progress->returned_bytes;
	if (applier->pilot.releasing && release_step(applier))
		return;
	pilot_restored(&applier->pilot, (double)applier->returned_bytes);
	applier->returned_bytes = 0;
	end_step(applier, snapshot);
}

/* Returns whether the same reading has to be decided on again. */
static bool obey(struct applier *applier, const struct advice *advice,
		 const struct candidates *candidates, const struct reading *reading)
{
	struct pilot *pilot = &applier->pilot;

	switch (pilot_decide(pilot, reading)) {
	case DECIDE_WAIT:
		break;
	case DECIDE_NEW_WINDOW:
		logbook_left(&applier->logbook, candidates, reading);
		begin_window(applier, advice->snapshot);
		break;
	case DECIDE_BEGIN:
		begin_step(applier, advice->snapshot, &candidates->list.items[pilot->step.origin],
			   reading);
		return applier->phase == PHASE_MEASURING;
	case DECIDE_KEEP:
		keep_step(applier);
		break;
	case DECIDE_TAKE_BACK:
		take_back(applier, applier->step);
		break;
	case DECIDE_RELEASE:
		logbook_release(&applier->logbook, &pilot->step.party);
		release_step(applier);
		break;
	case DECIDE_FINISH:
		logbook_left(&applier->logbook, candidates, reading);
		logbook_conclude(&applier->logbook, advice, reading);
		applier->finished = true;
		applier->phase = PHASE_OVER;
		break;
	}
	return false;
}

static int measure(struct applier *applier, const struct snapshot *snapshot, struct error *error)
{
	const struct scope *scope = &applier->run->options->scope;
	const struct remit remit = { &applier->pilot, applier->whole_machine, "" };
	AUTO_FREE struct intmap services = find_services(applier, snapshot);
	const struct advice *advice = advise_on(applier, snapshot, &services);
	AUTO(reading_free) struct reading reading = { 0 };
	AUTO(candidates_free) struct candidates candidates = { 0 };
	const bool any = services.count;
	bool fresh;

	applier->found_any |= any;
	/* A service that is named may yet start, and --auto waits for it. */
	if (!applier->found_any && (!applier->pilot.stays_on || scope->pids.count))
		return error_set(error, ESRCH, "No process is in the scope.");
	applier->stopping |=
		applier->pilot.stays_on && !any && !scope->names.count && !scope->cgroup;
	gauges_read(&applier->gauges, &reading, advice->snapshot);
	candidates_find(&candidates, &reading, advice, &remit);
	applier->at_ease =
		applier->pilot.stays_on && !applier->pilot.on_trial && !reading.proposals.count;
	/* Where pages and threads were before this window says nothing of it. */
	fresh = snapshot->inventory_age_s <= snapshot->seconds && !advice->awaits_policies;
	if (!fresh && !applier->at_ease && snapshot->seconds < 2 * LONGEST_WINDOW_S)
		return 0;
	reading.sure = check_is_over(&applier->check, advice, false);
	/* Samples may yet show a step where the counters or placement show none. */
	if (!applier->pilot.stays_on && advice->provisional && advice->advised.count &&
	    !reading.proposals.count && snapshot->seconds < LONGEST_WINDOW_S)
		reading.sure = false;
	while (!applier->stopping && obey(applier, advice, &candidates, &reading))
		continue;
	return 0;
}

static void follow_step(struct applier *applier, const struct snapshot *snapshot,
			const struct step_progress *progress)
{
	const uint64_t *bytes = progress->moves.bytes;
	const double moved = (double)bytes[OUTCOME_MOVED],
		     stuck = (double)(bytes[OUTCOME_FAILED] + bytes[OUTCOME_STUCK]);

	if (progress->phase != STEP_DONE) {
		if (snapshot->until_ns >= applier->tell_at_ns && moved > 0) {
			logbook_progress(&applier->logbook, progress);
			applier->tell_at_ns = snapshot->until_ns + PROGRESS_EVERY_NS;
		}
		return;
	}
	logbook_acted(&applier->logbook, progress);
	pilot_acted(&applier->pilot, moved, progress->changed && !progress->target_gone,
		    stuck > STUCK_SHARE * (stuck + moved));
	end_step(applier, snapshot);
}

static int take_snapshot(struct applier *applier, const struct snapshot *snapshot,
			 struct error *error)
{
	const bool has_step = applier->phase != PHASE_MEASURING || applier->pilot.on_trial;
	const struct step_progress *progress =
		has_step ? actor_follow(applier->run->actor, snapshot) : NULL;

	lookups_advance(applier->run->builder.lookups);
	if (applier->phase == PHASE_ACTING) {
		follow_step(applier, snapshot, progress);
	} else if (applier->phase == PHASE_RESTORING) {
		follow_return(applier, snapshot, progress);
	} else if (applier->phase == PHASE_MEASURING && has_step && progress->target_gone) {
		logbook_acted(&applier->logbook, progress);
		pilot_restored(&applier->pilot, 0);
	} else if (applier->phase == PHASE_MEASURING &&
		   snapshot->from_ns >= applier->window_from_ns) {
		return measure(applier, snapshot, error);
	}
	return 0;
}

/* A step that has not been shown to help does not outlast the run. */
static void wind_down(struct applier *applier)
{
	if (applier->phase == PHASE_ACTING ||
	    (applier->phase == PHASE_MEASURING && applier->pilot.on_trial)) {
		applier->pilot.judgement.ruling = RULING_PENDING;
		take_back(applier, applier->step);
	} else if (applier->phase == PHASE_MEASURING) {
		applier->phase = PHASE_OVER;
	}
}

static int take_turn(struct applier *applier, struct error *error)
{
	enum { QUIT, CONCLUDE, SNAPSHOT };
	struct run *run = applier->run;
	const double limit_s = run->options->duration_s;
	struct pollfd ready[] = { [QUIT] = { run->signals.quit, POLLIN, 0 },
				  [CONCLUDE] = { applier->stopping ? -1 : run->signals.conclude,
						 POLLIN, 0 },
				  [SNAPSHOT] = { feed_fd(&run->feed), POLLIN, 0 } };
	struct snapshot *snapshot;
	int status;

	poll(ready, ARRAY_SIZE(ready), -1);
	if (ready[QUIT].revents)
		return -EINTR;
	applier->stopping |= ready[CONCLUDE].revents || applier->logbook.status ||
			     (limit_s && (double)(clock_now() - run->began) > limit_s * NS_PER_S);
	status = feed_take(&run->feed, &snapshot, error);
	if (snapshot)
		status = take_snapshot(applier, snapshot, error);
	snapshot_release(snapshot);
	if (applier->stopping)
		wind_down(applier);
	send_request(applier);
	return status;
}

/* The root is the one cgroup that is in no other. */
static bool is_whole_machine(const struct scope *scope)
{
	return !scope_is_narrow(scope) ||
	       (scope->cgroup && !file_exists("%s/../cgroup.procs", scope->cgroup));
}

int apply_run(struct run *run, struct error *error)
{
	const struct options *options = run->options;
	struct applier applier = {
		run,
		{ options->acting == ACTING_ALWAYS, options->migration.bytes_per_s },
		{ "" },
		{ run },
		.whole_machine = is_whole_machine(&options->scope),
		.request = { true, options->settings.extras, .depth = options->depth }
	};
	int status = 0;

	run->signals.may_conclude = true;
	while (status == 0 && applier.phase != PHASE_OVER)
		status = take_turn(&applier, error);
	/* Told to quit at once, it still takes the step back: actor_close() waits for that. */
	wind_down(&applier);
	if (applier.phase == PHASE_RESTORING)
		logbook_taken_back(&applier.logbook, &applier.pilot.judgement, NULL);
	run->judged_status = logbook_close(&applier.logbook, applier.finished);
	if (status == 0 && applier.logbook.status) {
		status = applier.logbook.status;
		*error = applier.logbook.error;
	}
	pilot_free(&applier.pilot);
	gauges_free(&applier.gauges);
	vec_free(&applier.kept);
	intmap_clear(&applier.named, NULL);
	return status;
}
