#include "common/collect/fault_watch.h"

#include "common/sys/nodes.h"

#include <sys/stat.h>

/* Pairs of a thread and a CPU. Past this, the scope's faults are picked out of everyone's. */
#define MOST_BOUND 2048

static void list_threads(const struct tracker *tracker, struct numbers *threads)
{
	AUTO_FREE struct numbers pids = { 0 }, tids = { 0 };

	tracker_list(tracker, &pids, false);
	vec_each(pid, &pids.list) {
		procfs_list_threads(&tids, "", (int)*pid);
		vec_each(tid, &tids.list)
			vec_add(&threads->list, *tid);
	}
}

/* The faults of NUMA balancing are on pages that are present too, and would pass for copies. */
static int open_events(struct fault_watch *watch, const struct numbers *threads)
{
	watch->bound = threads;
	return faults_open(&watch->events,
			   &(struct faults_config){ watch->registers, &watch->cpus, watch->allowed,
						    threads, !watch->privileged,
						    nodes_read_balancing("") != BALANCING_ON,
						    !scope_is_narrow(watch->tracker->scope) });
}

/* A scope of names or of a cgroup can gain processes that inherit nothing from those in it now. */
int fault_watch_start(struct fault_watch *watch)
{
	const struct scope *scope = watch->tracker->scope;
	AUTO_FREE struct numbers threads = { 0 };
	size_t pairs;

	if (!watch->privileged || (scope_is_narrow(scope) && !scope->names.count && !scope->cgroup))
		list_threads(watch->tracker, &threads);
	pairs = threads.list.count * (size_t)idset_count(&watch->cpus);
	return open_events(watch,
			   !watch->privileged || (pairs && pairs <= MOST_BOUND) ? &threads : NULL);
}

static bool has_become_setuid(const struct fault_watch *watch, const struct event *event)
{
	const struct target *target =
		event->type == EVENT_EXEC
			? intmap_get(&watch->tracker->targets, (uint32_t)event->pid)
			: NULL;
	AUTO_FREE char *program = NULL;
	struct stat status;

	if (!target || !target->in_scope)
		return false;
	program = xasprintf("/proc/%d/exe", event->pid);
	return stat(program, &status) == 0 && status.st_mode & (S_ISUID | S_ISGID);
}

/* The kernel closes a task's events when it runs a setuid program. */
void fault_watch_review(struct fault_watch *watch, const struct sequence *events)
{
	struct faults *const bound = watch->events;

	if (watch->bound && watch->privileged &&
	    vec_find(event, &events->events, has_become_setuid(watch, *event)) &&
	    open_events(watch, NULL) == 0)
		faults_close(bound);
}

void fault_watch_free(struct fault_watch *watch)
{
	faults_close(watch->events);
	idset_free(&watch->cpus);
}
