#include "common/collect/follower.h"

#include "common/sys/procfs.h"
#include "common/util/clock.h"

#include <errno.h>
#include <unistd.h>

#define REST_NS (10 * NS_PER_S)
/* Reading /proc has to stay possible when threads outnumber the limit on open files. */
#define RESERVED_FILES 4

struct followed {
	int pid;
	uint64_t found_at; /* Tells the process from a later one with its pid. */
	uint64_t ran_at;
	struct numbers tids; /* Those that have a stream, ascending. */
	uint32_t refused;    /* Those that could not get one. */
};

static const struct node *next_node(struct follower *follower)
{
	const struct topology *topology = follower->topology;
	const struct node *node;

	do
		node = &topology->nodes.items[follower->turn++ % topology->nodes.count];
	while (!node->cpus.words.count);
	return node;
}

static uint64_t watched_ns(const struct follower *follower, long tid)
{
	const struct pf_stream *stream = streams_get(follower->streams, (int)tid);

	return stream ? pf_read(&stream->events[MEASURE_MEMORY]).running_ns : 0;
}

static bool attach(struct follower *follower, struct followed *process, int tid)
{
	int status = streams_attach(follower->streams, (struct pf_where){ -1, tid },
				    next_node(follower));

	if (status == 0 &&
	    pf_poll_fd(streams_get(follower->streams, tid)) + RESERVED_FILES >= getdtablesize()) {
		streams_detach(follower->streams, tid);
		status = -EMFILE;
	}
	if (status == 0)
		pf_switch(streams_get(follower->streams, tid), true);
	else if (status != -ESRCH)
		process->refused++;
	return status == 0;
}

/* Makes `wanted` the threads that have a stream, and takes it over. */
static void set_threads(struct follower *follower, struct followed *process, struct numbers *wanted)
{
	size_t kept = 0;

	process->refused = 0;
	vec_each(tid, &process->tids.list) {
		if (!numbers_have(wanted, *tid)) {
			follower->closed_ns += watched_ns(follower, *tid);
			streams_detach(follower->streams, (int)*tid);
		}
	}
	vec_each(tid, &wanted->list)
		if (streams_get(follower->streams, (int)*tid) ||
		    attach(follower, process, (int)*tid))
			wanted->list.items[kept++] = *tid;
	wanted->list.count = kept;
	vec_free(&process->tids.list);
	process->tids = *wanted;
}

static void follow(struct follower *follower, struct target *target)
{
	struct followed *process = intmap_get(&follower->followed, (uint32_t)target->pid);
	struct numbers tids = { 0 };

	if (!process) {
		process = xcalloc(1, sizeof(*process));
		*process = (struct followed){ .pid = target->pid, .found_at = target->found_at };
		intmap_put(&follower->followed, (uint32_t)target->pid, process);
		tracker_refresh(follower->tracker, target);
	}
	process->ran_at = clock_now();
	procfs_list_threads(&tids, "", target->pid);
	vec_each(tid, &tids.list)
		target_thread(target, (int)*tid);
	set_threads(follower, process, &tids);
}

static void release_resting(struct follower *follower, bool all)
{
	const bool narrow = scope_is_narrow(follower->tracker->scope);
	AUTO_FREE VEC(struct followed *) resting = { 0 };
	struct followed *process;

	intmap_each(process, &follower->followed) {
		const struct target *target =
			intmap_get(&follower->tracker->targets, (uint32_t)process->pid);

		if (all || !target || !target->in_scope || target->found_at != process->found_at ||
		    (!narrow && process->ran_at + REST_NS < clock_now()))
			vec_add(&resting, process);
	}
	vec_each(each, &resting) {
		set_threads(follower, *each, &(struct numbers){ 0 });
		free(intmap_remove(&follower->followed, (uint32_t)(*each)->pid));
	}
}

void follower_look(struct follower *follower)
{
	const bool narrow = scope_is_narrow(follower->tracker->scope);
	const struct followed *process;
	struct target *target;

	release_resting(follower, false);
	intmap_each(target, &follower->tracker->targets) {
		uint64_t reading;

		if (!target->in_scope)
			continue;
		reading = procfs_process_runtime(target->pid);
		if (reading != RUNTIME_UNKNOWN &&
		    (reading != target->woke_ns ||
		     (narrow && !intmap_get(&follower->followed, (uint32_t)target->pid))))
			follow(follower, target);
		target->woke_ns = reading;
	}
	follower->refused = 0;
	intmap_each(process, &follower->followed)
		follower->refused += process->refused;
}

uint64_t follower_take_watched_ns(struct follower *follower)
{
	const uint64_t before = follower->reported_ns;
	const struct followed *process;

	follower->reported_ns = follower->closed_ns;
	intmap_each(process, &follower->followed)
		vec_each(tid, &process->tids.list)
			follower->reported_ns += watched_ns(follower, *tid);
	return MAX(follower->reported_ns, before + 1) - before;
}

void follower_free(struct follower *follower)
{
	if (follower->tracker)
		release_resting(follower, true);
	intmap_clear(&follower->followed, NULL);
}
