#include "common/collect/tracker.h"

#include "common/sys/affinity.h"
#include "common/util/clock.h"

#include <unistd.h>

/* A sleeper's clock is read once in so many intervals. */
#define SLEEPER_TURNS 8
/* What is known of so many brief processes takes about 1 MiB. */
#define MANY_EXITS 200

static struct target *find(const struct tracker *tracker, int pid)
{
	return intmap_get(&tracker->targets, (uint32_t)pid);
}

static void tell(const struct tracker *tracker, const struct target *target, enum event_type type)
{
	sink_put(&tracker->sink, &(struct event){ .type = type,
						  .time = clock_now(),
						  .pid = target->pid,
						  .tid = type == EVENT_NAME ? target->pid : 0,
						  .name = target->name });
}

static bool belongs(const struct tracker *tracker, const struct target *target)
{
	return !target->foreign && scope_admits(tracker->scope, target->reasons);
}

static void admit(struct tracker *tracker, struct target *target)
{
	target->in_scope = tracker->changed = true;
	if (target->run_ns || target->found_at < tracker->interval_start) {
		target_set_baseline(target);
		if (tracker->no_events && tracker->interval_start)
			target_report_ticks(target, NULL);
	}
	tell(tracker, target, EVENT_NAME);
}

static void store(struct tracker *tracker, struct target *target)
{
	target_free(find(tracker, target->pid));
	intmap_put(&tracker->targets, (uint32_t)target->pid, target);
}

static bool is_of_command(const struct tracker *tracker, int pid)
{
	const struct target *parent = NULL;

	if (tracker->scope->command && tracker->interval_start)
		parent = find(tracker, procfs_ids("", pid).parent);
	return pid == tracker->scope->command || (parent && parent->reasons & SCOPE_BY_COMMAND);
}

static void identify(const struct tracker *tracker, struct target *target)
{
	struct proc_brief brief;

	/* Its stat file has to be read anyway. */
	if (tracker->no_events && !tracker->interval_start && !tracker->own_only &&
	    belongs(tracker, target)) {
		target_read_stat(target);
		return;
	}
	brief = procfs_brief("", target->pid);
	procfs_name("", target->pid, target->pid, target->name);
	target->thread_count = brief.threads;
	target->foreign = tracker->own_only && brief.threads && brief.owner != geteuid();
}

/* For a process whose fork was not seen. */
static struct target *discover(struct tracker *tracker, int pid)
{
	const struct scope *scope = tracker->scope;
	/* Without events every interval ends with a look, so this one is younger than the last. */
	struct target *target =
		target_new(pid, clock_now(), tracker->no_events && tracker->interval_start);

	if (is_of_command(tracker, pid))
		target->reasons |= SCOPE_BY_COMMAND;
	/* Once the run has begun, a wanted pid that turns up is another process. */
	if (!tracker->interval_start)
		target->reasons |= scope_reasons_of_pid(scope, pid);
	if (numbers_have(&tracker->members, pid))
		target->reasons |= SCOPE_BY_CGROUP;
	identify(tracker, target);
	target->reasons = scope_reasons_after_rename(scope, target->reasons, target->name);
	store(tracker, target);
	if (tracker->lists_changes && tracker->interval_start)
		vec_add(&tracker->ran.list, pid);
	if (belongs(tracker, target))
		admit(tracker, target);
	return target;
}

void tracker_rescan(struct tracker *tracker)
{
	AUTO_FREE struct numbers pids = { 0 };

	procfs_list_processes(&pids, "");
	vec_each(pid, &pids.list)
		if (!find(tracker, (int)*pid))
			discover(tracker, (int)*pid);
}

static void reconsider(struct tracker *tracker, struct target *target)
{
	if (belongs(tracker, target) && !target->in_scope)
		admit(tracker, target);
	else if (!belongs(tracker, target) && target->in_scope)
		tell(tracker, target, EVENT_EXIT);
	target->in_scope = belongs(tracker, target);
}

void tracker_follow_cgroup(struct tracker *tracker)
{
	struct target *target;

	if (!tracker->scope->cgroup)
		return;
	scope_read_cgroup(tracker->scope, &tracker->members);
	intmap_each(target, &tracker->targets) {
		const bool member = numbers_have(&tracker->members, target->pid);

		/* One that has exited keeps its place, for its last samples. */
		if (member == !!(target->reasons & SCOPE_BY_CGROUP) ||
		    (!member && (target->leader_exited || !procfs_brief("", target->pid).threads)))
			continue;
		target->reasons ^= SCOPE_BY_CGROUP;
		target->located_at = 0;
		reconsider(tracker, target);
	}
}

static int check_pid(const struct tracker *tracker, int pid, struct error *error)
{
	const struct target *target = find(tracker, pid);
	const int process = target ? pid : procfs_ids("", pid).pid;

	if (!process)
		return error_set(error, ESRCH, "No process has PID %d.", pid);
	if (!target)
		return error_set(error, ESRCH,
				 "%d is a thread of process %d. Use -p %d --view threads.", pid,
				 process, process);
	if (target->foreign)
		return error_set(error, EPERM, "Process %d belongs to another user. Run as root.",
				 pid);
	return 0;
}

static int check_name(const struct tracker *tracker, const char *name, struct error *error)
{
	const struct target *target;

	intmap_each(target, &tracker->targets)
		if (target->in_scope && scope_name_matches(name, target->name))
			return 0;
	return error_set(error, ESRCH, "No process%s is named '%s'.",
			 tracker->own_only ? " of yours" : "", name);
}

int tracker_start(struct tracker *tracker, struct error *error)
{
	int status = 0;

	if (!procfs_is_ours(""))
		return error_set(error, EXDEV,
				 "/proc is missing, or belongs to another PID namespace. Mount it, "
				 "as 'unshare --mount-proc' does.");
	tracker_follow_cgroup(tracker);
	tracker_rescan(tracker);
	vec_each(pid, &tracker->scope->pids)
		status = status ? status : check_pid(tracker, *pid, error);
	vec_each(name, &tracker->scope->names)
		status = status ? status : check_name(tracker, *name, error);
	return status;
}

void tracker_free(struct tracker *tracker)
{
	intmap_clear(&tracker->targets, target_free);
	vec_free(&tracker->members.list);
	vec_free(&tracker->ran.list);
	vec_free(&tracker->gone.list);
}

void tracker_begin(struct tracker *tracker)
{
	struct target *target;

	/* Read again, because the first look can take a while on a large machine. */
	tracker->interval_start = clock_now();
	intmap_each(target, &tracker->targets) {
		if (target->in_scope)
			target->run_ns = target->woke_ns = procfs_process_runtime(target->pid);
		if (target->in_scope && tracker->no_events && target->run_ns != target->read_at_ns)
			target_report_ticks(target, NULL);
	}
}

static struct target *take_fork(struct tracker *tracker, const struct event *event)
{
	struct target *parent = find(tracker, event->parent.pid);
	struct target *target = find(tracker, event->pid);

	if (target && target->found_at >= event->time)
		return target;
	target = target_new(event->pid, event->time, true);
	if (parent) {
		memcpy(target->name, parent->name, sizeof(target->name));
		target->reasons = scope_reasons_of_child(parent->reasons);
		/*
		 * A child that is gone before it can be read is taken to be in its parent's cgroup.
		 */
		if (parent->in_scope)
			target_locate(parent, event->time, &tracker->sink);
		/*
		 * By the time that its own name could be read, it may be running another program.
		 */
		if (parent->in_scope && event->parent.tid != parent->pid)
			target_introduce(parent, target_thread(parent, event->parent.tid),
					 &tracker->sink);
		target_thread(target, target->pid)->named = parent->in_scope;
	}
	target->in_scope = belongs(tracker, target);
	store(tracker, target);
	return target;
}

static void take_name(struct tracker *tracker, struct target *target, const struct event *event)
{
	if (event->tid == event->pid) {
		snprintf(target->name, sizeof(target->name), "%s", event->name);
		target->reasons =
			scope_reasons_after_rename(tracker->scope, target->reasons, target->name);
		reconsider(tracker, target);
	}
	if (event->type == EVENT_EXEC) {
		target->leader_exited = false;
		target->located_at = 0;
		target_thread(target, event->tid)->exited = false;
	}
	if (target->in_scope)
		target_thread(target, event->tid)->named = true;
}

static void take_exit(struct tracker *tracker, struct target *target, const struct event *event)
{
	struct target_thread *thread = intmap_get(&target->threads, (uint32_t)event->tid);

	if (thread)
		thread->exited = true;
	target->recount = true;
	target->leader_exited |= event->tid == event->pid;
	tracker->exits += event->tid == event->pid;
	/* Its clock can be read only until its parent reaps it. */
	if (event->tid == event->pid && target->in_scope)
		target_report(target, &tracker->sink, target->pid == tracker->focus,
			      clock_now() - tracker->interval_start);
}

static void take_task_event(struct tracker *tracker, struct target *target,
			    const struct event *event)
{
	struct target_thread *thread;

	switch (event->type) {
	case EVENT_SAMPLE:
		if (!target->in_scope || event->tid <= 0)
			break;
		thread = target_thread(target, event->tid);
		target_introduce(target, thread, &tracker->sink);
		target_locate(target, event->time, &tracker->sink);
		target->sampled = thread->sampled = true;
		break;
	case EVENT_FORK:
		if (event->tid != event->pid)
			target_thread_born(target, event->tid);
		break;
	case EVENT_NAME:
	case EVENT_EXEC:
		take_name(tracker, target, event);
		break;
	case EVENT_EXIT:
		take_exit(tracker, target, event);
		break;
	default:
		break;
	}
	target->asleep = false;
	if (event->type == EVENT_FORK || event->type == EVENT_EXEC)
		tracker->changed |= target->in_scope;
}

/* The pid in a report from the preloaded library is only that process's word. */
static bool is_forged(struct tracker *tracker, const struct event *event)
{
	const struct target *target = find(tracker, event->pid);

	if (!target && procfs_brief("", event->pid).threads)
		target = discover(tracker, event->pid);
	return !target || !(target->reasons & SCOPE_BY_COMMAND);
}

bool tracker_take(struct tracker *tracker, const struct event *event)
{
	bool wanted = event->type != EVENT_SAMPLE || !scope_is_narrow(tracker->scope);

	if (event->type == EVENT_OBJECT && event->pid > 0 && is_forged(tracker, event))
		return false;
	tracker->missed |= event->type == EVENT_LOST;
	if (event->pid > 0) {
		struct target *target = event->type == EVENT_FORK && event->tid == event->pid
						? take_fork(tracker, event)
						: find(tracker, event->pid);

		if (!target)
			target = discover(tracker, event->pid);
		take_task_event(tracker, target, event);
		wanted = target->in_scope;
	} else if ((event->type > EVENT_SAMPLE && event->type <= EVENT_MAP) ||
		   event->type == EVENT_FAULT) {
		wanted = false; /* A task outside our PID namespace. */
	}
	if (wanted)
		sink_put(&tracker->sink, event);
	return wanted;
}

void tracker_refresh(struct tracker *tracker, struct target *target)
{
	struct target_thread *thread;
	char name[NAME_SIZE];

	target->recount = true;
	intmap_each(thread, &target->threads)
		thread->named = false;
	if (procfs_name("", target->pid, target->pid, name) && strcmp(name, target->name) != 0)
		tracker_take(tracker, &(struct event){ .type = EVENT_NAME,
						       .time = clock_now(),
						       .pid = target->pid,
						       .tid = target->pid,
						       .name = name });
}

static void forget_threads(struct tracker *tracker, struct target *target)
{
	struct target_thread *thread;

	intmap_each_safe(thread, &target->threads) {
		thread->sampled = false;
		if (thread->exited && target->in_scope)
			sink_put(&tracker->sink, &(struct event){ .type = EVENT_EXIT,
								  .time = clock_now(),
								  .pid = target->pid,
								  .tid = thread->tid });
		if (thread->exited)
			free(intmap_remove(&target->threads, (uint32_t)thread->tid));
	}
}

/* A process that has not run has not changed its name or its threads either. */
static bool has_slept(struct target *target)
{
	const uint64_t before = target->read_at_ns;

	target->read_at_ns = procfs_process_runtime(target->pid);
	return before != RUNTIME_UNKNOWN && before == target->read_at_ns;
}

/* What it ran without meeting a sample is about one sampling period, and is reported later. */
static bool may_skip(const struct tracker *tracker, const struct target *target)
{
	return tracker->trusts_samples && !tracker->missed && target->asleep &&
	       ((unsigned int)target->pid + tracker->intervals) % SLEEPER_TURNS;
}

/* Returns whether the process lives on. */
static bool close_target(struct tracker *tracker, struct target *target, uint64_t length_ns)
{
	bool in_full = scope_is_narrow(tracker->scope) || target->pid == tracker->focus;
	const bool slept = tracker->no_events && has_slept(target);
	bool alive = true;

	if (slept && tracker->scans_names)
		target->located_at = tracker->interval_start + length_ns;
	if (may_skip(tracker, target) || (slept && target->asleep && !in_full))
		return true;
	if (tracker->missed && !slept)
		tracker_refresh(tracker, target);
	if (target->in_scope && tracker->no_events && !slept)
		in_full |= target_poll_threads(target, in_full || tracker->all_threads);
	if (target->in_scope)
		alive = target_report(target, &tracker->sink, in_full, length_ns);
	else if (tracker->own_only)
		alive = procfs_process_runtime(target->pid) != RUNTIME_UNKNOWN;
	if (target->in_scope && tracker->no_events && target->active)
		target_report_ticks(target, &tracker->sink);
	if (target->recount || target->leader_exited)
		target->thread_count = procfs_brief("", target->pid).threads;
	if (target->recount || target->sampled)
		forget_threads(tracker, target);
	target->recount = target->sampled = false;
	/* The kernel closes a task's events when it runs a setuid program, and reports an exit. */
	if (tracker->own_only && target->leader_exited &&
	    procfs_is_alive("", target->pid, target->pid))
		return alive;
	/* A leader that has exited is still counted as a thread. */
	return alive && target->thread_count > target->leader_exited;
}

static void report_exit(const struct tracker *tracker, const struct target *target)
{
	/* One that was asked for gets a last row, even if nothing is known of its last moments. */
	if (target->reasons & SCOPE_BY_PID)
		sink_put(&tracker->sink, &(struct event){ .type = EVENT_RUNTIME,
							  .time = clock_now(),
							  .pid = target->pid });
	tell(tracker, target, EVENT_EXIT);
}

static void drop(struct tracker *tracker, const struct target *target)
{
	if (target->in_scope)
		report_exit(tracker, target);
	if (tracker->lists_changes)
		vec_add(&tracker->gone.list, target->pid);
	target_free(intmap_remove(&tracker->targets, (uint32_t)target->pid));
}

bool tracker_find_gone(struct tracker *tracker)
{
	struct target *target;

	if (tracker->exits < MANY_EXITS)
		return false;
	tracker->exits = 0;
	intmap_each(target, &tracker->targets)
		target->gone = target->leader_exited &&
			       procfs_process_runtime(target->pid) == RUNTIME_UNKNOWN;
	return true;
}

void tracker_close_gone(struct tracker *tracker)
{
	struct target *target;

	intmap_each_safe(target, &tracker->targets)
		if (target->gone &&
		    !close_target(tracker, target, clock_now() - tracker->interval_start))
			drop(tracker, target);
}

/* A parent is credited with the whole life of a child, of which some has been reported already. */
static void discount_reaped(const struct tracker *tracker)
{
	const struct target *child;

	intmap_each(child, &tracker->targets) {
		struct target *parent = child->in_scope ? find(tracker, child->parent) : NULL;

		if (parent && child->run_ns != RUNTIME_UNKNOWN &&
		    procfs_process_runtime(child->pid) == RUNTIME_UNKNOWN)
			parent->reaped_ns += child->run_ns + child->reaped_ns;
	}
}

struct census tracker_end_interval(struct tracker *tracker)
{
	const uint64_t now = clock_now();
	struct census census = { .narrow = scope_is_narrow(tracker->scope) };
	struct target *target;

	tracker->missed |= tracker->no_events;
	if (tracker->missed)
		tracker_rescan(tracker);
	if (tracker->no_events && census.narrow)
		discount_reaped(tracker);
	intmap_each_safe(target, &tracker->targets) {
		if (!close_target(tracker, target, now - tracker->interval_start)) {
			drop(tracker, target);
		} else if (target->in_scope) {
			census.processes++;
			census.threads += (uint32_t)target->thread_count;
			if (tracker->lists_changes && target->active)
				vec_add(&tracker->ran.list, target->pid);
		} else {
			census.withheld |= target->foreign && target->reasons;
		}
	}
	tracker->missed = false;
	tracker->exits = 0;
	tracker->intervals++;
	tracker->interval_start = now;
	return census;
}

void tracker_list(const struct tracker *tracker, struct numbers *pids, enum listed listed)
{
	const bool all = listed == LISTED_ALL || scope_is_narrow(tracker->scope);
	const struct target *target;

	intmap_each(target, &tracker->targets)
		if (target->in_scope &&
		    (all || (listed == LISTED_ACTIVE ? target->active : target->has_run)))
			vec_add(&pids->list, target->pid);
	numbers_sort(pids);
}

static void hand_over(struct numbers *from, struct numbers *to)
{
	numbers_sort(from);
	vec_each(pid, &from->list)
		if (!to->list.count || *vec_last(&to->list) != *pid)
			vec_add(&to->list, *pid);
	from->list.count = 0;
}

void tracker_take_changes(struct tracker *tracker, struct numbers *ran, struct numbers *gone)
{
	hand_over(&tracker->ran, ran);
	hand_over(&tracker->gone, gone);
}

void tracker_scope_cpus(const struct tracker *tracker, struct idset *cpus, int enough)
{
	const struct target_thread *thread;
	const struct target *target;

	intmap_each(target, &tracker->targets) {
		if (!target->in_scope)
			continue;
		affinity_get(target->pid, cpus);
		intmap_each(thread, &target->threads) {
			if (idset_count(cpus) >= enough)
				return;
			affinity_get(thread->tid, cpus);
		}
	}
}
