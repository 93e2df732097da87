#include "common/model/merge_tasks.h"

#include "common/model/cgroup_path.h"
#include "common/model/merge_cells.h"
#include "common/model/run_time.h"

#include <math.h>

#define OTHER_NAME "[other]"

struct task_list {
	VEC(struct task *) list;
};

struct merger {
	struct tasks *tasks;
	size_t merged_tasks;
	struct process **processes; /* By slot: what it is merged into, or NULL. */
	struct thread **threads;    /* The same. */
};

static double busy_ns(const struct task *task)
{
	return fmax((double)task->usage.run_ns, task->usage.sampled_ns);
}

static int compare_lightest_first(const void *left, const void *right)
{
	const struct task *a = *(struct task *const *)left, *b = *(struct task *const *)right;

	return COMPARE(a->usage.samples, b->usage.samples) ?: COMPARE(busy_ns(a), busy_ns(b)) ?: COMPARE(b->serial, a->serial);
}

static void leave_out_heaviest(struct task_list *tasks, size_t count)
{
	if (tasks->list.count > count)
		vec_sort(&tasks->list, compare_lightest_first);
	tasks->list.count -= MIN(count, tasks->list.count);
}

/* Its row goes, and so it is spent. */
static void add_usage(struct task *sum, struct task *task, struct run_time time)
{
	sum->merged += MAX(task->merged, 1);
	sum->usage.samples += task->usage.samples;
	sum->usage.partial |= time.estimated;
	if (!isnan(time.ns)) {
		sum->usage.timed = true;
		sum->usage.run_ns += (uint64_t)llround(time.ns);
	}
	task->exited = true;
	task->usage.listed = false;
}

/* What a grouping can ask of it. Processes that are a service by themselves become one together. */
static struct process_names common_names(const struct process *process, struct arena *scratch)
{
	struct process_names names = process->names ? *process->names : (struct process_names){ 0 };

	names.command_line = NULL;
	if (!names.service.kind)
		names.service = cgroup_path_parse(process->cgroup, scratch).service;
	if (!names.service.kind ||
	    (names.service.kind == SERVICE_PROCESS && names.service.root == process->task.id))
		names.service = (struct service){ SERVICE_PROCESS, hash_text(1, process->task.name),
						  MERGED_ID, process->task.name };
	return names;
}

static struct process *find_merged_process(struct merger *merger, const struct process *process)
{
	AUTO(arena_free) struct arena scratch = { 0 };
	const struct process_names names = common_names(process, &scratch);
	const char *const texts[] = { process->task.name, process->cgroup, names.user };
	uint64_t key = HASH_WORDS(names.service.key, (uint32_t)process->rank.number,
				  (uint32_t)process->rank.size);
	struct process *sum;

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		key = hash_text(hash_mix(key, i), texts[i] ? texts[i] : "");
	sum = tasks_find_merged_process(merger->tasks, key);
	if (!sum && merger->merged_tasks < MOST_MERGED_TASKS) {
		sum = tasks_add_merged_process(merger->tasks, key, process->task.name);
		sum->rank = process->rank;
		sum->cgroup = xstrdup(process->cgroup);
		sum->names = process_names_clone(&names);
		merger->merged_tasks++;
	}
	if (!sum)
		sum = tasks_find_merged_process(merger->tasks, 0);
	return sum ? sum : tasks_add_merged_process(merger->tasks, 0, OTHER_NAME);
}

static void merge_process(struct merger *merger, struct process *process)
{
	struct process *sum = find_merged_process(merger, process),
		       *next = (struct process *)process->task.next;

	if (next && next->after_exec) {
		next->task.usage.before_exec_ns = run_time_before_exec(next);
		next->after_exec = false;
	}
	add_usage(&sum->task, &process->task, run_time_of_process(process));
	sum->heap.preloaded |= process->heap.preloaded;
	space_clear(&process->space);
	merger->processes[process->task.slot] = sum;
}

static void merge_thread(struct merger *merger, struct thread *thread)
{
	struct process *owner = merger->processes[thread->process->task.slot];
	const char *name = *thread->task.name ? thread->task.name : thread->process->task.name;
	/* Only --what-if tells seats apart. */
	uint32_t seat =
		merger->tasks->heaps.watching && (thread->seat >= FIRST_SEAT || !thread->seat)
			? thread->seat
			: NO_SEAT;
	struct thread *sum;

	if (!owner)
		owner = thread->process;
	if (!tasks_find_merged_thread(merger->tasks, owner, name, seat) &&
	    merger->merged_tasks >= MOST_MERGED_TASKS) {
		name = OTHER_NAME;
		seat = NO_SEAT;
	}
	sum = tasks_find_merged_thread(merger->tasks, owner, name, seat);
	if (!sum) {
		sum = tasks_add_merged_thread(merger->tasks, owner, name, seat);
		merger->merged_tasks++;
	}
	add_usage(&sum->task, &thread->task, run_time_of_thread(thread));
	if (owner->task.usage.representative == thread->task.slot + 1)
		owner->task.usage.representative = sum->task.slot + 1;
	merger->threads[thread->task.slot] = sum;
}

/* One that the inventory lists has a row in the placement view, until the next inventory. */
static void merge_processes(struct merger *merger)
{
	AUTO_FREE struct task_list exited = { 0 };

	vec_each(object, &merger->tasks->processes.objects) {
		struct process *process = *object;

		if (process && process->task.exited && process->task.usage.listed &&
		    !process->task.merged && !process->entry)
			vec_add(&exited.list, &process->task);
	}
	leave_out_heaviest(&exited, MOST_EXITED_PROCESSES);
	vec_each(task, &exited.list)
		merge_process(merger, (struct process *)*task);
}

/* A first thread goes only with its process, because an exec can bring it back. */
static bool has_ended(const struct thread *thread)
{
	return (thread->task.exited || thread->process->task.exited) && !thread->task.merged &&
	       thread->task.id != thread->process->task.id;
}

/* Returns whether there were any. */
static bool merge_threads(struct merger *merger)
{
	AUTO_FREE struct task_list exited = { 0 }, orphans = { 0 };

	vec_each(object, &merger->tasks->threads.objects) {
		struct thread *thread = *object;

		if (!thread || !thread->task.usage.listed)
			continue;
		if (merger->processes[thread->process->task.slot])
			vec_add(&orphans.list, &thread->task);
		else if (has_ended(thread))
			vec_add(&exited.list, &thread->task);
	}
	leave_out_heaviest(&exited, MOST_EXITED_THREADS);
	vec_each(task, &orphans.list)
		vec_add(&exited.list, *task);
	vec_each(task, &exited.list)
		merge_thread(merger, (struct thread *)*task);
	return exited.list.count;
}

static size_t count_merged(const struct pool *pool)
{
	size_t count = 0;

	vec_each(object, &pool->objects)
		count += *object && ((const struct task *)*object)->merged;
	return count;
}

void merge_exited_tasks(struct tasks *tasks, struct aggregates *aggregates)
{
	AUTO_FREE struct process **processes =
		xcalloc(tasks->processes.objects.count, sizeof(struct process *));
	AUTO_FREE struct thread **threads =
		xcalloc(tasks->threads.objects.count, sizeof(struct thread *));
	struct merger merger = { tasks,
				 count_merged(&tasks->processes) + count_merged(&tasks->threads),
				 processes, threads };

	vec_each(object, &tasks->threads.objects) {
		struct thread *thread = *object;

		if (thread && thread->task.merged)
			threads[thread->task.slot] = thread;
	}
	merge_processes(&merger);
	if (merge_threads(&merger))
		merge_cells(aggregates, tasks, threads);
}
