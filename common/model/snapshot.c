#include "common/model/snapshot.h"

#include "common/model/audit.h"
#include "common/model/run_time.h"

#include <math.h>

#define MOST_HOLDINGS 65536
/* Sampled small objects of one site are taken for one range up to this far apart. */
#define SMALL_GAP (UINT64_C(256) << 10)

static struct snap_task copy_task(struct snapshot *snapshot, const struct task *task,
				  struct run_time time)
{
	return (struct snap_task){
		.serial = task->serial,
		.id = task->id,
		.name = arena_text(&snapshot->text, task->name),
		.run_ns = time.ns,
		.estimated = time.estimated,
		.exited = task->exited,
		.merged = task->merged,
	};
}

static struct snap_task copy_process(struct snapshot *snapshot, const struct process *process)
{
	struct snap_task copy = copy_task(snapshot, &process->task, run_time_of_process(process));

	copy.cgroup = arena_text(&snapshot->text, process->cgroup);
	if (process->names)
		copy.names = process_names_copy(process->names, &snapshot->text);
	copy.kernel_ns = (double)process->task.usage.kernel_ns;
	copy.reaped_ns = (double)process->task.usage.reaped_ns;
	copy.revisits = process->task.usage.revisits;
	copy.rank = process->rank;
	copy.entry = process->entry;
	copy.preloaded = process->heap.preloaded;
	return copy;
}

static void copy_thread(struct snapshot *snapshot, const struct thread *thread, uint32_t process)
{
	const struct snap_task *owner = &snapshot->processes.items[process];
	struct snap_task copy = copy_task(snapshot, &thread->task, run_time_of_thread(thread));

	copy.process = process;
	copy.seat = thread->seat;
	copy.exited |= owner->exited;
	if (!*copy.name)
		copy.name = owner->name;
	vec_add(&snapshot->threads, copy);
}

/* Returns the index in the snapshot of each thread, by its slot. */
static uint32_t *copy_tasks(struct snapshot *snapshot, const struct tasks *tasks)
{
	AUTO_FREE uint32_t *processes = xcalloc(tasks->processes.objects.count, sizeof(uint32_t));
	uint32_t *threads = xcalloc(tasks->threads.objects.count, sizeof(uint32_t));

	vec_each(object, &tasks->processes.objects) {
		const struct process *process = *object;

		if (process && process->task.usage.listed) {
			processes[process->task.slot] = (uint32_t)snapshot->processes.count;
			vec_add(&snapshot->processes, copy_process(snapshot, process));
		} else if (process && process->entry && !process->task.exited) {
			vec_add(&snapshot->idle, copy_process(snapshot, process));
			vec_last(&snapshot->idle)->run_ns = 0;
			vec_last(&snapshot->idle)->estimated = false;
		}
	}
	vec_each(object, &tasks->threads.objects) {
		const struct thread *thread = *object;

		if (thread && thread->task.usage.listed) {
			threads[thread->task.slot] = (uint32_t)snapshot->threads.count;
			copy_thread(snapshot, thread, processes[thread->process->task.slot]);
		}
	}
	return threads;
}

/* Returns the index in the snapshot of each needed area, by its id. */
static uint32_t *copy_areas(struct snapshot *snapshot, const struct areas *areas,
			    const bool *needed)
{
	uint32_t *indexes = xcalloc(areas->pool.objects.count, sizeof(uint32_t));

	for (size_t id = 0; id < areas->pool.objects.count; id++) {
		const struct area *area = pool_get(&areas->pool, id);
		struct mapping *mapping;

		if (id >= AREA_FIRST && !needed[id])
			continue;
		indexes[id] = (uint32_t)snapshot->areas.count;
		vec_add(&snapshot->areas, (struct snap_area){ area->serial, area->mapping });
		mapping = &vec_last(&snapshot->areas)->mapping;
		mapping->name = arena_text(&snapshot->text, mapping->name);
		mapping->file = arena_text(&snapshot->text, mapping->file);
	}
	return indexes;
}

/*
 * Gathers the local and remote cells at the end. There are few bands, so places can be counted out.
 */
static void order_by_band(struct snapshot *snapshot)
{
	struct cell *first = snapshot->cells[BY_BAND].items + snapshot->cells[BY_BAND].count,
		    *const end = first;
	AUTO_FREE size_t *starts = xcalloc(cells_band(UINT32_MAX) + 2, sizeof(size_t));
	AUTO_FREE struct cell *gathered = NULL;

	for (struct cell *cell = end; cell-- != snapshot->cells[BY_BAND].items;) {
		if (cell->key.band && cell_locality(snapshot, cell) != NEITHER) {
			const struct cell access = *cell;

			*cell = *--first;
			*first = access;
			starts[access.key.band + 1]++;
		}
	}
	for (uint32_t band = 0; band < cells_band(UINT32_MAX); band++)
		starts[band + 1] += starts[band];
	gathered = xmemdup(first, (size_t)(end - first) * sizeof(*first));
	for (ptrdiff_t i = 0; i < end - first; i++)
		first[starts[gathered[i].key.band]++] = gathered[i];
}

static bool joins(const struct holding *last, const struct holding *next)
{
	return next->kind == OBJECT_SMALL && last->kind == OBJECT_SMALL &&
	       last->process == next->process && last->allocated == next->allocated &&
	       next->start - last->end < SMALL_GAP;
}

static void add_holdings(struct snap_objects *objects, struct uses *uses,
			 const struct extents *extents, uint32_t process, enum object_event kind)
{
	extents_each(extent, extents) {
		struct holding next = { extent->start, extent->end, process, STACK_NONE, kind };

		if (objects->holdings.count >= MOST_HOLDINGS || !extent->trace)
			continue;
		next.allocated = uses_stack(uses, extent);
		if (objects->holdings.count && joins(vec_last(&objects->holdings), &next))
			vec_last(&objects->holdings)->end = next.end;
		else
			vec_add(&objects->holdings, next);
	}
}

static void list_holdings(struct snap_objects *objects, const struct tasks *tasks,
			  struct uses *uses)
{
	uint32_t index = 0;

	vec_each(object, &tasks->processes.objects) {
		const struct process *process = *object;

		if (process && process->task.usage.listed && process->task.usage.samples) {
			add_holdings(objects, uses, &process->heap.blocks, index, OBJECT_BLOCK);
			add_holdings(objects, uses, &process->heap.small, index, OBJECT_SMALL);
			add_holdings(objects, uses, &process->heap.mappings, index, OBJECT_MAPPING);
		}
		index += process && process->task.usage.listed;
	}
}

static void list_touchers(struct snap_objects *objects, const struct tasks *tasks)
{
	AUTO_FREE struct intmap named = { 0 };
	uint32_t index = 0;

	vec_each(use, &objects->uses)
		intmap_add(&named, (uint32_t)use->toucher);
	vec_each(object, &tasks->processes.objects) {
		const struct process *process = *object;
		const struct intmap *seats = process ? &process->seats.touchers : NULL;

		if (!process || !process->task.usage.listed)
			continue;
		for (size_t i = 0; i < seats->capacity; i++) {
			const uint64_t tid = seats->slots[i].key;

			if (seats->slots[i].value && intmap_get(&named, tid))
				vec_add(&objects->touchers,
					(struct snap_toucher){
						(int)tid, index,
						(uint32_t)intmap_get_index(seats, tid) });
		}
		index++;
	}
}

static void copy_uses(struct snap_objects *objects, const struct uses *uses, const uint32_t *areas)
{
	vec_copy(&objects->uses, &uses->list);
	vec_copy(&objects->stacks, &uses->stacks.list);
	vec_copy(&objects->frames, &uses->stacks.frames);
	vec_copy(&objects->bytes, &uses->bytes);
	vec_each(use, &objects->uses)
		use->code.area = areas[use->code.area];
	vec_each(frame, &objects->frames)
		frame->area = areas[frame->area];
}

void snapshot_fill(struct snapshot *snapshot, struct tasks *tasks, struct aggregates *aggregates,
		   bool keep)
{
	AUTO_FREE uint32_t *threads = copy_tasks(snapshot, tasks);
	AUTO_FREE uint32_t *areas = NULL;
	AUTO_FREE bool *needed = NULL;

	snapshot->objects.watching = tasks->heaps.watching;
	snapshot->objects.lossy = tasks->heaps.doubted_until || heaps_are_full(&tasks->heaps);
	if (aggregates->uses.list.count)
		list_holdings(&snapshot->objects, tasks, &aggregates->uses);
	needed = aggregates_needed_areas(aggregates, &tasks->areas);
	snapshot->inventory = inventory_hold(tasks->inventory);
	areas = copy_areas(snapshot, &tasks->areas, needed);
	areas_collect(&tasks->areas, needed);

	vec_copy(&snapshot->stacks, &aggregates->stacks.list);
	vec_copy(&snapshot->frames, &aggregates->stacks.frames);
	vec_each(frame, &snapshot->frames)
		frame->area = areas[frame->area];
	copy_uses(&snapshot->objects, &aggregates->uses, areas);
	list_touchers(&snapshot->objects, tasks);
	vec_copy(&snapshot->touches, &aggregates->touches.list);
	vec_each(touch, &snapshot->touches)
		touch->code.area = areas[touch->code.area];
	for (int kind = 0; kind < TABLE_KINDS; kind++) {
		struct cells *table = &aggregates->tables[kind];

		snapshot->cells[kind].count = snapshot->cells[kind].capacity = table->list.count;
		snapshot->cells[kind].items =
			keep ? xmemdup(table->list.items, table->list.count * sizeof(struct cell))
			     : cells_take(table);
		vec_each(cell, &snapshot->cells[kind]) {
			cell->key.thread = threads[cell->key.thread];
			cell->key.area = areas[cell->key.area];
		}
	}
	order_by_band(snapshot);
	audit_snapshot(snapshot);
}

struct snapshot *snapshot_hold(struct snapshot *snapshot)
{
	if (snapshot)
		snapshot->references++;
	return snapshot;
}

void snapshot_release(struct snapshot *snapshot)
{
	if (!snapshot || --snapshot->references)
		return;
	topology_free(&snapshot->topology);
	free(snapshot->nodes);
	free(snapshot->probe_ns);
	inventory_release(snapshot->inventory);
	vec_free(&snapshot->idle);
	vec_free(&snapshot->processes);
	vec_free(&snapshot->threads);
	vec_free(&snapshot->areas);
	vec_free(&snapshot->stacks);
	vec_free(&snapshot->frames);
	vec_free(&snapshot->touches);
	vec_free(&snapshot->objects.uses);
	vec_free(&snapshot->objects.stacks);
	vec_free(&snapshot->objects.frames);
	vec_free(&snapshot->objects.bytes);
	vec_free(&snapshot->objects.holdings);
	vec_free(&snapshot->objects.touchers);
	for (int kind = 0; kind < TABLE_KINDS; kind++)
		vec_free(&snapshot->cells[kind]);
	arena_free(&snapshot->text);
	free(snapshot);
}

double snapshot_probe_ns(const struct snapshot *snapshot, size_t cpu_node, size_t mem_node)
{
	const size_t count = snapshot->topology.nodes.count;

	return cpu_node < count && mem_node < count
		       ? snapshot->probe_ns[cpu_node * count + mem_node]
		       : NAN;
}

size_t snapshot_find_process(const struct snapshot *snapshot, uint64_t serial)
{
	for (size_t i = 0; i < snapshot->processes.count; i++)
		if (snapshot->processes.items[i].serial == serial)
			return i;
	return SIZE_MAX;
}

uint32_t snapshot_count_tasks(const struct snap_task *tasks, size_t count)
{
	uint32_t sum = 0;

	for (size_t i = 0; i < count; i++)
		sum += MAX(tasks[i].merged, 1);
	return sum;
}

const struct snap_task *snapshot_any_process(const struct snapshot *snapshot, size_t position)
{
	if (position < snapshot->processes.count)
		return &snapshot->processes.items[position];
	position -= snapshot->processes.count;
	return position < snapshot->idle.count ? &snapshot->idle.items[position] : NULL;
}

const struct node *snapshot_node(const struct snapshot *snapshot, size_t index)
{
	return index < snapshot->topology.nodes.count ? &snapshot->topology.nodes.items[index]
						      : NULL;
}

enum locality key_locality(const struct topology *topology, const struct cell_key *key)
{
	const struct node *home =
		key->place < topology->nodes.count ? &topology->nodes.items[key->place] : NULL;
	const bool from_memory = key->op == OP_LOAD && level_is_memory(key->level);

	if (!from_memory && key->level != LEVEL_TICK)
		return NEITHER;
	if (home && key->mem_node != CELL_NO_NODE)
		return key->mem_node == key->place ? LOCAL : REMOTE;
	if (home && !node_has_memory(home))
		return REMOTE;
	/* Only the samples of data come with the hardware's verdict. */
	if (!from_memory || key->level == LEVEL_BEYOND)
		return NEITHER;
	return key->flags & SAMPLE_SAID_REMOTE ? REMOTE : LOCAL;
}
