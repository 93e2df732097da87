#include "common/model/ticks.h"

#include "common/util/clock.h"

#include <math.h>

/* Where the size of the last-level cache is not known. */
#define ECHO_NS 250000
#define ECHO_TICKS 64
#define USUAL_CACHE_BYTES (UINT64_C(32) << 20)
/* No processor has more for each CPU, but a virtual machine is told of its host's whole cache. */
#define MOST_CACHE_BYTES_PER_CPU (UINT64_C(12) << 20)
/* A process that ran for less, and has ended, is brief. */
#define BRIEF_NS (NS_PER_S / 2)

void ticks_free(struct ticks *ticks)
{
	vec_free(&ticks->list);
	vec_free(&ticks->late);
	stalls_free(&ticks->stalls);
}

static void keep_lowest(double *lowest, double figure)
{
	if (figure > 0 && (*lowest == 0 || figure < *lowest))
		*lowest = figure;
}

void ticks_take_probe(struct ticks *ticks, const struct event *probe)
{
	keep_lowest(&ticks->next_memory.bytes_per_ns, probe->probe.bytes_per_ns);
	keep_lowest(&ticks->next_memory.miss_ns, probe->probe.ns);
	if (probe->probe.cache_bytes > 0)
		ticks->cache_bytes = probe->probe.cache_bytes;
}

static uint64_t stated_bytes(const struct shared_cache *cache)
{
	if (!cache)
		return USUAL_CACHE_BYTES;
	return MIN(cache->bytes, MAX(MOST_CACHE_BYTES_PER_CPU * (uint64_t)idset_count(&cache->cpus),
				     USUAL_CACHE_BYTES));
}

/* Any other file may be mapped privately, and then each process has its own copy of what it writes.
 */
static bool is_shared_memory(const struct mapping *mapping)
{
	static const char *const names[] = { "/dev/zero (", "/SYSV",	      "/dev/shm/",
					     "/memfd:",	    "/anon_hugepage", "/dev/hugepages/" };

	for (size_t i = 0; mapping->inode && i < ARRAY_SIZE(names); i++)
		if (strncmp(mapping->name, names[i], strlen(names[i])) == 0)
			return true;
	return false;
}

/* While a host has taken a CPU away, both of its timers expire, and then see the same access. */
static bool is_echo(const struct ticks *ticks, const struct stall_tick *tick)
{
	for (size_t i = ticks->list.count - 1;
	     i-- && ticks->list.items[i].time + ECHO_NS > tick->time;) {
		const struct stall_tick *earlier = &ticks->list.items[i];

		if (earlier->cpu == tick->cpu)
			return earlier->address == tick->address && earlier->ip == tick->ip &&
			       !earlier->repeated;
		if (ticks->list.count - i > ECHO_TICKS)
			break;
	}
	return false;
}

void ticks_take(struct ticks *ticks, const struct event *event, const struct open_sample *open,
		size_t position, struct tick_place place)
{
	const struct sample *sample = &event->sample;
	const struct mapping *mapping = place.mapping;
	const bool shared = is_shared_memory(mapping);

	if (sample->op == OP_UNRESOLVED
		    ? !(sample->flags & SAMPLE_KERNEL) && sample->gap != GAP_ADDRESS
		    : open->key.mem_node == CELL_NO_NODE)
		vec_add(&ticks->late, (uint32_t)position);
	if (sample->op == OP_UNRESOLVED)
		return;
	vec_add(&ticks->list,
		(struct stall_tick){
			.owner = shared ? hash_mix((uint64_t)mapping->device << 32, mapping->inode)
					: place.process->task.serial,
			.address = sample->addr + (shared ? mapping->offset - mapping->start : 0),
			.ip = sample->ip,
			.time = event->time,
			.period = sample->period,
			.stated_bytes = stated_bytes(place.cache),
			.cache = (uint32_t)(place.cache ? idset_next(&place.cache->cpus, 0)
							: ~place.node),
			.area = open->key.area,
			.thread = open->key.thread,
			.cpu = open->key.place,
			.array_bytes = sample->array_start && mapping->end
					       ? mapping->end - sample->addr
					       : 0,
			.repeated = sample->gap == GAP_ADDRESS,
			.behind_stores = sample->gap == GAP_STORES,
			.writes = sample->op == OP_STORE || sample->flags & SAMPLE_MODIFIES,
			.pace = sample->pace,
			.position = (uint32_t)position,
		});
	vec_last(&ticks->list)->repeated |= is_echo(ticks, vec_last(&ticks->list));
}

struct thread_time {
	uint64_t busy_ns, first, last;
};

static void find_presence(struct ticks *ticks, const struct open_sample *open, size_t count)
{
	AUTO_FREE VEC(struct thread_time) threads = { 0 };

	for (size_t i = 0; i < count; i++) {
		vec_extend(&threads, open[i].key.thread + 1UL);
		if (open[i].key.measure == open[ticks->list.items->position].key.measure)
			threads.items[open[i].key.thread].busy_ns += open[i].period;
	}
	vec_each(tick, &ticks->list) {
		struct thread_time *thread = &threads.items[tick->thread];

		thread->first = thread->last ? MIN(thread->first, tick->time) : tick->time;
		thread->last = MAX(thread->last, tick->time + tick->period);
	}
	vec_each(tick, &ticks->list) {
		const struct thread_time *thread = &threads.items[tick->thread];

		tick->presence =
			fminf((float)thread->busy_ns / (float)(thread->last - thread->first), 1);
	}
}

static void estimate_stalls(struct ticks *ticks, struct open_sample *open, size_t count)
{
	find_presence(ticks, open, count);
	if (ticks->next_memory.miss_ns > 0)
		ticks->memory = ticks->next_memory;
	ticks->next_memory = (struct memory_speed){ 0 };
	vec_each(tick, &ticks->list)
		tick->cache_bytes =
			ticks->cache_bytes > 0
				? (uint64_t)fmin(ticks->cache_bytes, (double)tick->stated_bytes)
				: tick->stated_bytes;
	stalls_estimate(&ticks->stalls, ticks->list.items, ticks->list.count, ticks->memory);
	vec_each(tick, &ticks->list) {
		open[tick->position].key.flags |= tick->contended ? CELL_CONTENDED : 0;
		open[tick->position].stalled = (uint16_t)lroundf(tick->stalled * UINT16_MAX);
		open[tick->position].doubt = (uint8_t)lroundf(tick->doubt * DOUBT_STEPS);
	}
}

/* The ticks of the brief processes that have one name, on one node. */
struct kin {
	VEC(const struct open_sample *) seen;
	size_t processes; /* That those are of. */
	size_t late, filled;
	const struct process *last;
};

static void kin_free(void *kin)
{
	vec_free(&((struct kin *)kin)->seen);
	free(kin);
}

struct filling {
	const struct tasks *tasks;
	const struct topology *topology;
	struct intmap kins;
};

/* NULL if it is not of a brief process. */
static struct kin *kin_of(struct filling *filling, const struct open_sample *sample,
			  const struct process **process)
{
	const struct thread *thread = pool_get(&filling->tasks->threads, sample->key.thread);
	const struct task *task = &(*process = thread->process)->task;
	uint64_t key;

	if (!task->exited || task->usage.samples * sample->period > BRIEF_NS ||
	    sample->key.measure != MEASURE_MEMORY)
		return NULL;
	key = hash_text((uint32_t)topology_find_cpu(filling->topology, sample->key.place),
			task->name);
	return intmap_obtain(&filling->kins, key, sizeof(struct kin), NULL);
}

static void fill_in(struct open_sample *late, struct kin *kin)
{
	const struct open_sample *seen =
		kin->seen.items[kin->filled++ * kin->seen.count / kin->late];

	if (late->key.op == OP_UNRESOLVED) {
		late->unread = true;
		late->key.op = seen->key.op;
		late->key.level = seen->key.level;
		late->key.flags = seen->key.level == LEVEL_TICK ? SAMPLE_INEXACT : 0;
		late->stalled = seen->stalled;
		late->doubt = (uint8_t)fmin(
			seen->doubt + DOUBT_STEPS / sqrt((double)kin->processes), DOUBT_STEPS);
	}
	late->key.mem_node = seen->key.mem_node;
	late->copies = (uint8_t)MIN((kin->late + kin->seen.count) / kin->processes, INT8_MAX);
}

/*
 * A brief process is often gone before its ticks are resolved. Left out, they would leave the
 * figures to the lasting ones. So they fare like the ticks of its kin that were resolved in time:
 * first those that lack only their page's node, and then those whose code was never read.
 */
static void fill_in_late(struct ticks *ticks, struct open_sample *open, size_t count,
			 struct filling filling, bool unread)
{
	const struct process *process;

	for (const struct open_sample *sample = open; sample < open + count; sample++) {
		const bool placed = sample->key.mem_node != CELL_NO_NODE;
		struct kin *kin = placed || (unread && sample->key.op == OP_OTHER)
					  ? kin_of(&filling, sample, &process)
					  : NULL;

		if (!kin)
			continue;
		vec_add(&kin->seen, sample);
		kin->processes += process != kin->last;
		kin->last = process;
	}
	for (int pass = 0; pass < 2; pass++) {
		vec_each(position, &ticks->late) {
			struct open_sample *late = &open[*position];
			struct kin *kin = (late->key.op == OP_UNRESOLVED) == unread
						  ? kin_of(&filling, late, &process)
						  : NULL;

			if (kin && pass == 0)
				kin->late++;
			else if (kin && kin->seen.count)
				fill_in(late, kin);
		}
	}
	intmap_clear(&filling.kins, kin_free);
}

void ticks_settle(struct ticks *ticks, struct open_sample *open, size_t count,
		  const struct tasks *tasks, const struct topology *topology)
{
	if (ticks->list.count)
		estimate_stalls(ticks, open, count);
	for (int unread = 0; ticks->late.count && unread < 2; unread++)
		fill_in_late(ticks, open, count, (struct filling){ tasks, topology }, unread);
	ticks->list.count = ticks->late.count = 0;
}
