#include "common/model/tasks.h"

#include "common/model/cgroup_path.h"
#include "common/model/placers.h"
#include "common/util/clock.h"

/*
 * Between fork and exec a child is still named after its parent, and a wrapper such as env is
 * gone at once. So short a life is the launch of the new program, and earns no row of its own.
 */
#define INSTANT_NS (50 * NS_PER_MS)
#define LAUNCH_NS (500 * NS_PER_MS)
#define LAUNCH_SAMPLES 10
/* In a damaged recording, a process can be its own ancestor. */
#define MOST_FORKS 16
/* No real task has this bit in its key. */
#define MERGED_KEY (UINT64_C(1) << 63)

void tasks_init(struct tasks *tasks)
{
	*tasks = (struct tasks){ 0 };
	areas_init(&tasks->areas);
}

static void process_clear(struct process *process)
{
	space_clear(&process->space);
	heap_clear(&process->heap);
	seats_clear(&process->seats);
	free(process->cgroup);
	free(process->names);
}

void tasks_free(struct tasks *tasks)
{
	vec_each(object, &tasks->processes.objects)
		if (*object)
			process_clear(*object);
	placers_sweep_files(&tasks->heaps, NULL);
	traces_sweep(&tasks->heaps.traces, &tasks->areas);
	pool_free(&tasks->processes);
	pool_free(&tasks->threads);
	pool_free(&tasks->areas.pool);
	intmap_clear(&tasks->by_pid, NULL);
	intmap_clear(&tasks->by_tid, NULL);
	inventory_release(tasks->inventory);
}

static uint64_t thread_key(const struct process *process, int tid)
{
	return (uint64_t)process->task.slot << 32 | (uint32_t)tid;
}

static void *generation_at(const struct intmap *index, uint64_t key, uint64_t time)
{
	struct task *task = intmap_get(index, key);

	while (task && time < task->born && task->previous)
		task = task->previous;
	return task;
}

static void enrol(struct tasks *tasks, struct task *task, struct pool *pool, struct intmap *index)
{
	task->serial = ++tasks->serial;
	task->slot = pool_add(pool, task);
	task->previous = intmap_get(index, task->key);
	if (task->previous) {
		task->born = task->first_seen;
		task->previous->next = task;
		task->previous->exited = true;
	}
	intmap_put(index, task->key, task);
}

static struct process *add_process(struct tasks *tasks, struct task task)
{
	struct process *process = xcalloc(1, sizeof(*process));

	process->task = task;
	heap_init(&process->heap, &tasks->heaps);
	enrol(tasks, &process->task, &tasks->processes, &tasks->by_pid);
	return process;
}

static struct process *process_new(struct tasks *tasks, const struct event *event)
{
	return add_process(tasks, (struct task){ .id = event->pid,
						 .key = (uint32_t)event->pid,
						 .first_seen = event->time });
}

static struct thread *thread_new(struct tasks *tasks, const struct event *event,
				 struct process *process)
{
	struct thread *thread = xcalloc(1, sizeof(*thread));

	thread->task = (struct task){ .id = event->tid,
				      .key = thread_key(process, event->tid),
				      .first_seen = event->time };
	thread->process = process;
	thread->seat = event->tid == event->pid ? 0 : (uint32_t)event->tid % FIRST_SEAT;
	enrol(tasks, &thread->task, &tasks->threads, &tasks->by_tid);
	return thread;
}

static struct process *tasks_process(struct tasks *tasks, const struct event *event)
{
	struct process *process = generation_at(&tasks->by_pid, (uint32_t)event->pid, event->time);

	if (!process)
		return process_new(tasks, event);
	/* The records that perf makes up for running processes have no time. */
	if (!process->task.first_seen)
		process->task.first_seen = event->time;
	return process;
}

static bool is_latest(const struct task *task, int id, uint64_t time)
{
	return task->id == id && !task->next && time >= task->born;
}

struct thread *tasks_thread(struct tasks *tasks, const struct event *event)
{
	struct thread **recent = &tasks->recent[(size_t)event->tid % ARRAY_SIZE(tasks->recent)];
	struct thread *thread = *recent;
	struct process *process;

	if (thread && is_latest(&thread->task, event->tid, event->time) &&
	    is_latest(&thread->process->task, event->pid, event->time))
		return thread;
	process = tasks_process(tasks, event);
	thread = generation_at(&tasks->by_tid, thread_key(process, event->tid), event->time);
	*recent = thread ? thread : thread_new(tasks, event, process);
	return *recent;
}

static void set_name(struct task *task, const char *name, uint64_t time)
{
	if (time < task->named_at)
		return;
	task->named_at = time;
	snprintf(task->name, sizeof(task->name), "%s", name);
}

static struct task merged_task(uint64_t key, const char *name)
{
	struct task task = {
		.id = MERGED_ID, .key = key | MERGED_KEY, .exited = true, .usage.listed = true
	};

	set_name(&task, name, 0);
	return task;
}

struct process *tasks_find_merged_process(const struct tasks *tasks, uint64_t key)
{
	return intmap_get(&tasks->by_pid, key | MERGED_KEY);
}

struct process *tasks_add_merged_process(struct tasks *tasks, uint64_t key, const char *name)
{
	return add_process(tasks, merged_task(key, name));
}

static uint64_t merged_thread_key(const struct process *process, const char *name, uint32_t seat)
{
	return hash_text(hash_mix(hash_mix(0, process->task.serial), seat), name) | MERGED_KEY;
}

struct thread *tasks_find_merged_thread(const struct tasks *tasks, const struct process *process,
					const char *name, uint32_t seat)
{
	return intmap_get(&tasks->by_tid, merged_thread_key(process, name, seat));
}

struct thread *tasks_add_merged_thread(struct tasks *tasks, struct process *process,
				       const char *name, uint32_t seat)
{
	struct thread *thread = xcalloc(1, sizeof(*thread));

	*thread = (struct thread){ merged_task(merged_thread_key(process, name, seat), name),
				   process, seat };
	enrol(tasks, &thread->task, &tasks->threads, &tasks->by_tid);
	return thread;
}

static void apply_name(struct tasks *tasks, const struct event *event)
{
	struct thread *thread = tasks_thread(tasks, event);

	set_name(&thread->task, event->name, event->time);
	if (event->tid == event->pid)
		set_name(&thread->process->task, event->name, event->time);
}

/* Was the task that this fork made met already, through one of its later events? */
static bool met_early(const struct intmap *index, uint64_t key, const struct event *fork)
{
	const struct task *task = intmap_get(index, key);

	return task && task->first_seen >= fork->time;
}

static void inherit_name(struct task *task, const char *name, uint64_t time)
{
	if (!*task->name && *name)
		set_name(task, name, time);
}

static void set_cgroup(struct process *process, const char *path)
{
	char *copy = xstrdup(path);

	free(process->cgroup);
	process->cgroup = copy;
}

static void set_names(struct process *process, const struct process_names *names)
{
	struct process_names *copy = process_names_clone(names);

	free(process->names);
	process->names = copy;
}

/* A new process has its parent's names, and is then often moved to a unit or container of its own.
 */
static void apply_cgroup(struct process *process, const char *path)
{
	AUTO(arena_free) struct arena scratch = { 0 };
	struct service service;

	set_cgroup(process, path);
	if (!process->names)
		return;
	service = cgroup_path_parse(path, &scratch).service;
	/* A launcher's job shares its unit with others. */
	if (service.kind == SERVICE_UNIT && process->names->service.kind == SERVICE_JOB)
		return;
	if (service.kind && service.key != process->names->service.key)
		set_names(process, NULL);
}

static void apply_fork(struct tasks *tasks, const struct event *event)
{
	struct process *parent =
		generation_at(&tasks->by_pid, (uint32_t)event->parent.pid, event->time);
	const char *name = "";
	struct process *process;

	if (parent) {
		const struct thread *creator = generation_at(
			&tasks->by_tid, thread_key(parent, event->parent.tid), event->time);

		name = creator && *creator->task.name ? creator->task.name : parent->task.name;
	}
	if (event->pid == event->tid && !met_early(&tasks->by_pid, (uint32_t)event->pid, event))
		process_new(tasks, event);
	process = tasks_process(tasks, event);
	if (event->pid == event->tid) {
		inherit_name(&process->task, name, event->time);
		process->forked_from = event->parent.pid;
		if (parent)
			parent->heap.forked_at = event->time;
		if (parent && !process->cgroup)
			set_cgroup(process, parent->cgroup);
		if (parent && !process->rank.size)
			process->rank = parent->rank;
		if (parent && !process->names)
			set_names(process, parent->names);
		if (parent && parent != process && !process->loaded &&
		    !process->space.areas.count) {
			space_copy(&process->space, &tasks->areas, &parent->space);
			heap_clear(&process->heap);
			heap_inherit(&process->heap, &parent->heap);
		}
	}
	if (!met_early(&tasks->by_tid, thread_key(process, event->tid), event))
		thread_new(tasks, event, process);
	inherit_name(&tasks_thread(tasks, event)->task, name, event->time);
	if (tasks->heaps.watching && event->tid != event->pid)
		seats_add(&process->seats, tasks_thread(tasks, event)->task.serial, event->tid,
			  event->time);
}

static void apply_exec(struct tasks *tasks, const struct event *event)
{
	struct process *process = tasks_process(tasks, event);
	const uint64_t age = event->time - MIN(process->task.first_seen, event->time);
	const uint64_t worth_a_row = age < INSTANT_NS  ? UINT64_MAX
				     : age < LAUNCH_NS ? LAUNCH_SAMPLES
						       : 1;

	if (process->task.usage.samples >= worth_a_row && !process->task.next) {
		tasks_thread(tasks, event)->task.usage.partial = true;
		process->task.usage.partial = true;
		process_new(tasks, event)->after_exec = true;
		set_cgroup(tasks_process(tasks, event), process->cgroup);
		set_names(tasks_process(tasks, event), process->names);
	} else {
		space_clear(&process->space);
		heap_clear(&process->heap);
		seats_clear(&process->seats);
		process->rank = (struct mpi_rank){ 0 };
		process->loaded = true;
	}
	process->entry = NULL;
	tasks_process(tasks, event)->heap.seen_whole = tasks->heaps.watching;
	process_names_after_exec(tasks_process(tasks, event)->names);
	/* An exec by another thread ends the leader and takes over its id. */
	tasks_thread(tasks, event)->task.exited = false;
	apply_name(tasks, event);
}

static struct task *subject(struct tasks *tasks, const struct event *event)
{
	return event->tid ? &tasks_thread(tasks, event)->task : &tasks_process(tasks, event)->task;
}

static void apply_exit(struct tasks *tasks, const struct event *event)
{
	struct task *task = subject(tasks, event);

	task->exited = true;
	seats_note_exit(&tasks_process(tasks, event)->seats, task->serial, event->time);
}

static void apply_runtime(struct tasks *tasks, const struct event *event)
{
	struct task_usage *usage = &subject(tasks, event)->usage;

	usage->run_ns += event->runtime.ns;
	usage->kernel_ns += event->runtime.kernel_ns;
	usage->reaped_ns += event->runtime.reaped_ns;
	usage->partial |= event->runtime.partial;
	usage->timed = true;
	if (event->runtime.ns || !event->runtime.partial) {
		usage->listed = true;
		tasks_process(tasks, event)->task.usage.listed = true;
	}
}

/* NULL if it is out of scope, or may have come to run another program while it was read. */
static struct process *find_listed(const struct tasks *tasks, const struct inventory_process *entry,
				   uint64_t time)
{
	struct process *process =
		entry->in_scope ? generation_at(&tasks->by_pid, (uint32_t)entry->pid, time) : NULL;

	if (!process || process->task.next ||
	    (process->task.named_at > time && strcmp(process->task.name, entry->name) != 0))
		return NULL;
	return process;
}

/* For one that was only forked, before its parent had names, and that no inventory has listed. */
static void inherit_names(const struct tasks *tasks, struct process *process)
{
	const struct process *elder = process;
	AUTO_FREE char *cgroup = NULL;

	for (int i = 0; i < MOST_FORKS && elder && !elder->names; i++)
		elder = elder->forked_from && !elder->loaded
				? generation_at(&tasks->by_pid, (uint32_t)elder->forked_from,
						elder->task.first_seen)
				: NULL;
	if (!elder || elder == process)
		return;
	set_names(process, elder->names);
	cgroup = xstrdup(process->cgroup);
	if (cgroup)
		apply_cgroup(process, cgroup);
}

/* Once the whole scope has exited, what was last known of it says more than an empty list. */
static void apply_inventory(struct tasks *tasks, struct inventory *inventory)
{
	bool wanted = !inventory_has(tasks->inventory, inventory->parts, inventory->focus);

	vec_each(entry, &inventory->processes)
		wanted |= entry->in_scope;
	if (!wanted)
		return;
	vec_each(object, &tasks->processes.objects)
		if (*object)
			((struct process *)*object)->entry = NULL;
	vec_each(entry, &inventory->processes) {
		struct process *process = find_listed(tasks, entry, inventory->time);

		if (process)
			process->entry = entry;
		if (process && entry->cgroup)
			set_cgroup(process, entry->cgroup);
		if (process && inventory->parts & INVENTORY_NAMES)
			set_names(process, &entry->names);
	}
	vec_each(object, &tasks->processes.objects)
		if (*object)
			inherit_names(tasks, *object);
	inventory_release(tasks->inventory);
	tasks->inventory = inventory_hold(inventory);
}

OUT_OF_LOOP void tasks_apply(struct tasks *tasks, const struct event *event)
{
	switch (event->type) {
	case EVENT_FORK:
		apply_fork(tasks, event);
		break;
	case EVENT_NAME:
		apply_name(tasks, event);
		break;
	case EVENT_EXEC:
		apply_exec(tasks, event);
		break;
	case EVENT_EXIT:
		apply_exit(tasks, event);
		break;
	case EVENT_RANK:
		if (mpi_rank_is_valid(&event->rank))
			tasks_process(tasks, event)->rank = event->rank;
		break;
	case EVENT_MAP:
		space_map(&tasks_process(tasks, event)->space, &tasks->areas, &event->mapping);
		break;
	case EVENT_UNMAP:
		space_unmap(&tasks_process(tasks, event)->space, &tasks->areas,
			    event->mapping.start, event->mapping.end);
		break;
	case EVENT_CGROUP:
		apply_cgroup(tasks_process(tasks, event), event->name);
		break;
	case EVENT_INVENTORY:
		apply_inventory(tasks, event->inventory);
		break;
	case EVENT_RUNTIME:
		apply_runtime(tasks, event);
		break;
	default:
		break;
	}
}

static void note_toucher(struct thread *thread)
{
	seats_note_touch(&thread->process->seats, thread->task.serial, thread->task.id,
			 thread->seat);
}

void tasks_apply_object(struct tasks *tasks, const struct event *event, int node)
{
	const struct object_change *change = &event->object;
	struct process *process;

	if (heaps_apply(&tasks->heaps, change, event->time) || event->pid <= 0 ||
	    change->from >= GUEST_ADDRESS || change->address >= GUEST_ADDRESS ||
	    change->size >= GUEST_ADDRESS)
		return;
	process = tasks_process(tasks, event);
	if (event->tid > 0 &&
	    (object_event_places(change->event) || change->event == OBJECT_POPULATE_ALL ||
	     change->event == OBJECT_TOUCH))
		note_toucher(tasks_thread(tasks, event));
	heap_apply(&process->heap, &tasks->heaps, change,
		   &areas_get(&tasks->areas, space_find(&process->space, change->address))->mapping,
		   (struct extent){ change->address, change->address + change->size, event->time,
				    traces_add(&tasks->heaps.traces, &tasks->areas, &process->space,
					       process->task.serial, change),
				    change->event == OBJECT_TOUCH ? MAX(change->weight, 1)
								  : change->weight,
				    event->tid, event->pid, (int16_t)node },
		   process->task.serial);
}

static struct stay *stay_of(const struct thread *thread)
{
	return thread ? seats_find(&thread->process->seats, thread->task.serial) : NULL;
}

void tasks_assign_seats(struct tasks *tasks)
{
	if (!tasks->heaps.watching)
		return;
	vec_each(object, &tasks->threads.objects) {
		const struct thread *thread = *object;
		struct stay *stay = stay_of(thread);

		if (stay && thread->task.usage.samples > stay->samples) {
			stay->samples = thread->task.usage.samples;
			thread->process->seats.changed = true;
		}
	}
	vec_each(object, &tasks->processes.objects)
		if (*object)
			seats_assign(&((struct process *)*object)->seats);
	vec_each(object, &tasks->threads.objects)
		if (stay_of(*object))
			((struct thread *)*object)->seat = stay_of(*object)->seat;
	vec_each(object, &tasks->processes.objects)
		if (*object)
			seats_forget_oldest(&((struct process *)*object)->seats);
}

static void change_usage(const struct pool *pool, bool reset)
{
	vec_each(object, &pool->objects) {
		struct task *task = *object;

		if (task && reset)
			task->usage = (struct task_usage){ 0 };
		else if (task)
			task->usage.partial = true;
	}
}

void tasks_doubt_run_times(struct tasks *tasks)
{
	change_usage(&tasks->processes, false);
	change_usage(&tasks->threads, false);
}

void tasks_reset_usage(struct tasks *tasks)
{
	change_usage(&tasks->processes, true);
	change_usage(&tasks->threads, true);
}

static void forget(struct task *task, struct pool *pool, struct intmap *index)
{
	if (task->previous)
		task->previous->next = task->next;
	if (task->next)
		task->next->previous = task->previous;
	else if (task->previous)
		intmap_put(index, task->key, task->previous);
	else
		intmap_remove(index, task->key);
	pool_drop(pool, task->slot);
}

static bool is_spent(const struct task *task)
{
	return task->exited && !task->usage.listed;
}

void tasks_collect(struct tasks *tasks)
{
	placers_sweep_files(&tasks->heaps, &tasks->areas);
	if (traces_want_sweep(&tasks->heaps.traces)) {
		placers_mark_files(&tasks->heaps);
		vec_each(object, &tasks->processes.objects)
			if (*object)
				heap_mark(&((struct process *)*object)->heap);
		traces_sweep(&tasks->heaps.traces, &tasks->areas);
	}
	memset(tasks->recent, 0, sizeof(tasks->recent));
	vec_each(object, &tasks->threads.objects) {
		struct thread *thread = *object;

		if (thread && (is_spent(&thread->task) || is_spent(&thread->process->task)))
			forget(&thread->task, &tasks->threads, &tasks->by_tid);
	}
	vec_each(object, &tasks->processes.objects) {
		struct process *process = *object;

		if (process && is_spent(&process->task)) {
			process_clear(process);
			if (process->task.next)
				((struct process *)process->task.next)->after_exec = false;
			forget(&process->task, &tasks->processes, &tasks->by_pid);
		}
	}
}
