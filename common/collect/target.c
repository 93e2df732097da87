#include "common/collect/target.h"

#include "common/sys/task_stat.h"
#include "common/util/clock.h"

#include <math.h>
#include <unistd.h>

/* Past this many threads, even a process in a narrow scope shows only the sampled ones. */
#define SLOWEST_READ_NS_PER_BYTE 1
#define FULL_REPORT_THREADS 1024
#define CGROUP_LIFE_NS (10 * NS_PER_S)

struct target *target_new(int pid, uint64_t time, bool newborn)
{
	struct target *target = xcalloc(1, sizeof(*target));

	*target = (struct target){ .pid = pid,
				   .found_at = time,
				   .newborn = newborn,
				   .run_ns = newborn ? 0 : RUNTIME_UNKNOWN,
				   .read_at_ns = RUNTIME_UNKNOWN,
				   .thread_count = 1 };
	return target;
}

void target_free(void *object)
{
	struct target *target = object;

	if (target)
		intmap_clear(&target->threads, free);
	free(target);
}

static struct target_thread *find_or_add(struct target *target, int tid)
{
	struct target_thread *thread = intmap_get(&target->threads, (uint32_t)tid);

	if (!thread) {
		thread = xcalloc(1, sizeof(*thread));
		*thread = (struct target_thread){ .tid = tid, .run_ns = RUNTIME_UNKNOWN };
		intmap_put(&target->threads, (uint32_t)tid, thread);
	}
	return thread;
}

struct target_thread *target_thread(struct target *target, int tid)
{
	if (tid != target->pid && !target->threaded) {
		target->threaded = target->recount = true;
		if (target->newborn)
			find_or_add(target, target->pid)->run_ns = target->run_ns;
	}
	return find_or_add(target, tid);
}

void target_thread_born(struct target *target, int tid)
{
	*target_thread(target, tid) = (struct target_thread){ .tid = tid };
	target->recount = true;
}

static void meet_all_threads(struct target *target)
{
	AUTO_FREE struct numbers tids = { 0 };

	procfs_list_threads(&tids, "", target->pid);
	vec_each(tid, &tids.list)
		target_thread(target, (int)*tid);
}

void target_set_baseline(struct target *target)
{
	struct target_thread *thread;

	target->run_ns = target->woke_ns = procfs_process_runtime(target->pid);
	if (target->thread_count == 1 && !target->threaded)
		return;
	meet_all_threads(target);
	intmap_each(thread, &target->threads)
		thread->run_ns = procfs_thread_runtime("", target->pid, thread->tid);
}

bool target_poll_threads(struct target *target, bool wanted)
{
	struct target_thread *thread;

	if (procfs_process_runtime(target->pid) == target->run_ns)
		return false;
	if (wanted) {
		meet_all_threads(target);
		return true;
	}
	intmap_each(thread, &target->threads)
		thread->run_ns = RUNTIME_UNKNOWN;
	return false;
}

void target_introduce(struct target *target, struct target_thread *thread, const struct sink *sink)
{
	char name[NAME_SIZE];

	if (!thread->named && procfs_name("", target->pid, thread->tid, name))
		sink_put(sink, &(struct event){ .type = EVENT_NAME,
						.time = clock_now(),
						.pid = target->pid,
						.tid = thread->tid,
						.name = name });
	thread->named = true;
}

void target_locate(struct target *target, uint64_t now, const struct sink *sink)
{
	AUTO_FREE char *path = NULL;

	if (target->located_at && now < target->located_at + CGROUP_LIFE_NS)
		return;
	target->located_at = now;
	/* A process that is exiting has already been moved out. */
	path = target->leader_exited ? NULL : procfs_cgroup("", target->pid);
	if (path)
		sink_put(sink, &(struct event){ .type = EVENT_CGROUP,
						.time = now,
						.pid = target->pid,
						.name = path });
}

/* Moves a baseline up to a new reading, and makes an event of the difference. */
static struct event advance(uint64_t *baseline, uint64_t reading, int pid, int tid)
{
	struct event event = { .type = EVENT_RUNTIME, .time = clock_now(), .pid = pid, .tid = tid };

	event.runtime.partial = reading == RUNTIME_UNKNOWN || *baseline > reading;
	event.runtime.ns = event.runtime.partial ? 0 : reading - *baseline;
	*baseline = reading;
	return event;
}

/*
 * A thread's baseline can be several intervals old. It was not sampled in those, so what it ran
 * in them is about one sampling period.
 */
static void report_threads(struct target *target, const struct sink *sink, bool all, bool idle,
			   uint64_t most_ns)
{
	struct target_thread *thread;

	intmap_each(thread, &target->threads) {
		uint64_t reading = thread->run_ns;
		struct event event;

		if (!thread->sampled && (!all || thread->exited))
			continue;
		if (!idle || reading == RUNTIME_UNKNOWN)
			reading = procfs_thread_runtime("", target->pid, thread->tid);
		target_introduce(target, thread, sink);
		event = advance(&thread->run_ns, reading, target->pid, thread->tid);
		event.runtime.ns = MIN(event.runtime.ns, most_ns);
		sink_put(sink, &event);
		thread->exited |= reading == RUNTIME_UNKNOWN;
	}
}

bool target_report(struct target *target, const struct sink *sink, bool in_full, uint64_t most_ns)
{
	const uint64_t reading = procfs_process_runtime(target->pid);
	const bool idle = reading == target->run_ns;
	struct event event;

	target->active = !idle || target->sampled;
	target->has_run |= target->active;
	target->asleep = !target->active;
	if (idle && !in_full && !target->sampled)
		return reading != RUNTIME_UNKNOWN;
	event = advance(&target->run_ns, reading, target->pid, 0);
	target_locate(target, event.time, sink);
	sink_put(sink, &event);
	if (target->threaded) {
		report_threads(target, sink, in_full && target->thread_count <= FULL_REPORT_THREADS,
			       idle, most_ns);
	} else {
		event.tid = target->pid;
		sink_put(sink, &event);
	}
	return reading != RUNTIME_UNKNOWN;
}

static uint64_t advance_ticks(uint64_t *baseline_ns, uint64_t ticks)
{
	const uint64_t before = *baseline_ns;

	*baseline_ns = ticks * (NS_PER_S / (uint64_t)sysconf(_SC_CLK_TCK));
	return *baseline_ns - MIN(before, *baseline_ns);
}

/* Most of a server's time in the kernel is for the network, and reads few bytes. */
static uint64_t time_to_read(struct target *target)
{
	AUTO_FREE char *io = file_read("/proc/%d/io", target->pid);
	const uint64_t before = target->read_bytes;

	if (!file_field(io, "rchar"))
		return UINT64_MAX;
	target->read_bytes = file_field_number(io, "rchar", 10);
	return (target->read_bytes - before) * SLOWEST_READ_NS_PER_BYTE;
}

void target_report_ticks(struct target *target, const struct sink *sink)
{
	struct event event = { .type = EVENT_RUNTIME, .time = clock_now(), .pid = target->pid };
	struct task_stat stat;

	if (!task_stat_read_process(&stat, "", target->pid))
		return;
	target->parent = stat.parent;
	event.runtime.kernel_ns = advance_ticks(&target->kernel_ns, stat.kernel_ticks);
	if (event.runtime.kernel_ns || !sink)
		event.runtime.kernel_ns = (uint64_t)fmin((double)event.runtime.kernel_ns,
							 (double)time_to_read(target));
	event.runtime.reaped_ns = advance_ticks(&target->reaped_ns, stat.reaped_ticks);
	if (sink && (event.runtime.kernel_ns || event.runtime.reaped_ns))
		sink_put(sink, &event);
}

void target_read_stat(struct target *target)
{
	struct task_stat stat;

	target->read_at_ns = procfs_process_runtime(target->pid);
	task_stat_read_process(&stat, "", target->pid);
	memcpy(target->name, stat.name, sizeof(target->name));
	target->thread_count = stat.threads;
	target->parent = stat.parent;
	advance_ticks(&target->kernel_ns, stat.kernel_ticks);
	advance_ticks(&target->reaped_ns, stat.reaped_ticks);
}
