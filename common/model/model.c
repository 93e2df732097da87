#include "common/model/model.h"

#include "common/model/merge_tasks.h"
#include "common/model/ticks.h"
#include "common/util/clock.h"

#include <math.h>

/*
 * Samples wait for the end of the interval, when their CPU's coverage and clock are known. Past
 * this many, five seconds of the whole budget, they go by those of the interval before.
 */
#define OPEN_SAMPLES_LIMIT 262144
/*
 * Where there are no reports to wait for, or too many samples, so few that they stay in the cache.
 */
#define HASTY_SAMPLES_LIMIT 512

/* More than two seconds of the whole budget, from many threads, and little alike. */
#define CROWD_SAMPLES 100000
#define CROWD_THREADS 1024
#define CROWD_CELLS 32768

struct cpu {
	struct cpu_report report;	  /* The latest. */
	int node;			  /* An index. */
	const struct shared_cache *cache; /* Or NULL. */
	unsigned int idle_measures;	  /* Those with no coverage. */
};

struct model {
	struct origin origin;
	struct topology topology;
	VEC(struct cpu) cpus;
	double *probe_ns;
	struct census census;
	struct vm_window *windows; /* For each node, and then for the machine. */
	struct tasks tasks;
	VEC(struct open_sample) open;
	struct ticks ticks;
	struct revisits revisits;

	uint64_t elapsed_ns;
	uint64_t reported_at; /* When the nodes were last read. */

	/* One interval, or several while they accumulate. */
	struct aggregates aggregates;
	struct snap_node *nodes;
	struct span {
		struct sample_counts counts;
		struct node_state machine;
		struct timeline timeline;
		uint64_t length_ns, watched_ns;
		unsigned int intervals;
		bool marked;		/* Its last interval has been counted already. */
		unsigned int ran;	/* The measures that ran on some CPU. */
		double seen, estimated; /* The source's weight before and after correction. */
	} span;
};

static struct cpu *cpu_at(struct model *model, int cpu)
{
	while (model->cpus.count <= (size_t)cpu) {
		struct cpu fresh = { .node = NO_NODE,
				     .cache = topology_find_cache(&model->topology,
								  (int)model->cpus.count) };

		for (int measure = 0; measure < MEASURE_COUNT; measure++)
			fresh.report.coverage[measure] = 1;
		vec_add(&model->cpus, fresh);
	}
	return &model->cpus.items[cpu];
}

struct model *model_new(const struct topology *topology, const struct origin *origin)
{
	struct model *model = xcalloc(1, sizeof(*model));
	const size_t count = topology->nodes.count;

	model->origin = *origin;
	topology_copy(&model->topology, topology);
	tasks_init(&model->tasks);
	model->tasks.heaps.page_bytes = topology_page_bytes(topology);
	aggregates_reset(&model->aggregates);
	model->nodes = xcalloc(count, sizeof(*model->nodes));
	model->windows = xcalloc(count + 1, sizeof(*model->windows));
	model->probe_ns = xcalloc(count * count, sizeof(double));
	for (size_t i = 0; i < count * count; i++)
		model->probe_ns[i] = NAN;
	for (size_t i = 0; i < count; i++) {
		idset_each(id, &topology->nodes.items[i].cpus) {
			struct cpu *cpu = cpu_at(model, id);

			cpu->node = (int)i;
			cpu->report.online = true;
			cpu->report.sampled = origin->abilities & CAN_SAMPLE;
		}
	}
	return model;
}

void model_set_depth(struct model *model, enum depth depth)
{
	/* To tell a stall takes addresses. */
	model->aggregates.depth =
		model->origin.abilities & CAN_TELL_TIME ? MAX(depth, DEPTH_USUAL) : depth;
}

void model_set_origin(struct model *model, const struct origin *origin)
{
	model->origin = *origin;
	/* perf's recordings do not say which CPUs were sampled. */
	vec_each(cpu, &model->cpus)
		cpu->report.sampled |= origin->foreign;
	model->span.ran |= origin->foreign ? CAN_SAMPLE : 0;
}

void model_free(struct model *model)
{
	if (!model)
		return;
	topology_free(&model->topology);
	tasks_free(&model->tasks);
	vec_free(&model->open);
	vec_free(&model->revisits.open);
	ticks_free(&model->ticks);
	aggregates_free(&model->aggregates);
	vec_free(&model->cpus);
	free(model->probe_ns);
	free(model->nodes);
	free(model->windows);
	free(model);
}

static void list_thread(struct thread *thread)
{
	thread->task.usage.listed = thread->process->task.usage.listed = true;
}

/* Returns the thread that stands for its process. */
static uint32_t note_usage(struct model *model, const struct cell *cell, double clock_hz)
{
	struct thread *thread = pool_get(&model->tasks.threads, cell->key.thread);
	double ns = 0;

	if (model->origin.abilities & CAN_TELL_TIME)
		ns = cell->key.measure == MEASURE_MEMORY ? cell->weight : 0;
	else if (cell->key.measure == MEASURE_CYCLES && clock_hz > 0)
		ns = cell->weight / clock_hz * NS_PER_S;
	list_thread(thread);
	if (ns > 0) {
		thread->task.usage.sampled_ns += ns;
		thread->process->task.usage.sampled_ns += ns;
	}
	if (!thread->process->task.usage.representative)
		thread->process->task.usage.representative = thread->task.slot + 1;
	return thread->process->task.usage.representative - 1;
}

static void note_blind_counters(struct model *model, const struct cell *cell, const struct cpu *cpu)
{
	for (unsigned int blind = cpu->idle_measures & model->origin.abilities & CAN_COUNT_ANY;
	     blind; blind &= blind - 1)
		cells_merge(&model->aggregates.tables[BY_BAND],
			    &(struct cell){ .key = { .thread = cell->key.thread,
						     .place = cell->key.place,
						     .mem_node = CELL_NO_NODE,
						     .measure = (uint8_t)__builtin_ctz(blind),
						     .flags = CELL_BLIND } },
			    1);
}

static double weight_of(const struct open_sample *sample, const struct cpu *cpu)
{
	const float coverage = cpu->report.coverage[sample->key.measure];

	return coverage > 0 ? (double)sample->period / coverage : (double)sample->period;
}

OUT_OF_LOOP static void add_to_timeline(struct model *model, uint32_t tick, const struct cell *cell)
{
	struct moment *moment = timeline_at(&model->span.timeline, tick);
	const enum locality locality = key_locality(&model->topology, &cell->key);

	moment->all += cell->weight;
	moment->stall_ns += cell->key.level == LEVEL_TICK ? cell->ns : 0;
	if (locality == NEITHER)
		return;
	moment->weight[locality] += cell->weight;
	moment->square += cell->square;
}

/* Applies what is known of each CPU (its node, clock and coverage) to the open samples. */
OUT_OF_LOOP HOT_LOOP static void settle(struct model *model)
{
	struct cell_batch batch;

	ticks_settle(&model->ticks, model->open.items, model->open.count, &model->tasks,
		     &model->topology);
	revisits_settle(&model->revisits);
	batch.count = 0;
	vec_each(sample, &model->open) {
		const struct cpu *cpu = cpu_at(model, sample->key.place);
		const double weight = weight_of(sample, cpu);
		uint64_t *details = batch.details[batch.count];
		struct cell *cell = &batch.cells[batch.count++];

		*cell = (struct cell){ sample->key,
				       !sample->unread,
				       weight,
				       weight * weight,
				       { weight * sample->latency },
				       0 };
		if (sample->key.measure == MEASURE_MEMORY) {
			model->span.seen += (double)sample->period;
			model->span.estimated += weight;
		}
		cell->key.place = (uint16_t)cpu->node;
		if (sample->key.level == LEVEL_TICK) {
			cell->ns = weight * sample->stalled / UINT16_MAX;
			cell->doubt_ns = weight * sample->doubt / DOUBT_STEPS;
			cell->square *= 1 + sample->copies;
		} else if (cpu->report.clock_hz > 0) {
			cell->ns = cell->cycles / cpu->report.clock_hz * NS_PER_S;
		}
		if (model->aggregates.depth >= DEPTH_OBJECTS &&
		    sample->key.measure == MEASURE_MEMORY)
			add_to_timeline(model, sample->tick, cell);
		details[BY_BAND] = cells_band(sample->latency);
		details[BY_STACK] = sample->stack;
		details[BY_SPOT] = sample->key.spot;
		details[BY_TOUCH] = sample->touch;
		details[BY_OBJECT] = sample->use;
		batch.representatives[batch.count - 1] =
			note_usage(model, cell, cpu->report.clock_hz);
		note_blind_counters(model, cell, cpu);
		if (sample->key.measure == MEASURE_TICKS)
			cells_merge(&model->aggregates.tables[BY_ADDED_TICK],
				    &batch.cells[--batch.count], 1);
		if (batch.count == CELLS_BATCH)
			aggregates_add(&model->aggregates, &batch);
	}
	aggregates_add(&model->aggregates, &batch);
	model->open.count = 0;
	if (model->aggregates.crowded && model->open.capacity > HASTY_SAMPLES_LIMIT)
		vec_free(&model->open);
	model->aggregates.crowded |= model->span.counts.total > CROWD_SAMPLES &&
				     model->tasks.by_tid.count > CROWD_THREADS &&
				     model->aggregates.tables[BY_BAND].list.count > CROWD_CELLS;
	aggregates_prune(&model->aggregates);
}

/* Returns whether the sample belongs to a task, and so in the tables. */
static bool count_sample(struct sample_counts *counts, const struct event *event)
{
	const bool idle = !event->pid || !event->tid;
	const bool nameless = event->pid < 0 || event->tid < 0;
	const enum op op = event->sample.op;

	if (event->sample.measure == MEASURE_MEMORY) {
		counts->total++;
		if (idle || op == OP_OTHER)
			return !idle && !nameless;
		if (op == OP_UNRESOLVED || nameless) {
			counts->unresolved++;
			counts->gaps[event->sample.flags & SAMPLE_KERNEL ? GAP_KERNEL
									 : event->sample.gap]++;
		} else {
			counts->memory++;
		}
	}
	return !idle && !nameless;
}

static void add_details(struct model *model, const struct process *process,
			const struct sample *sample, struct open_sample *open)
{
	struct aggregates *aggregates = &model->aggregates;
	const bool pooled = aggregates_would_pool(aggregates, sample->op, sample->level);
	const struct area *area;

	if (!pooled && sample->measure != MEASURE_TICKS)
		open->stack =
			stacks_of_sample(&aggregates->stacks, &model->tasks.areas, process, sample);
	if (!op_is_memory(sample->op))
		return;
	open->key.area = space_find(&process->space, sample->addr);
	if ((aggregates->depth >= DEPTH_OBJECTS || model->tasks.heaps.watching) &&
	    sample->measure != MEASURE_TICKS)
		open->use = uses_of_sample(&aggregates->uses, &model->tasks, process, sample);
	/* Of the kernel's lines, only those that the hardware saw being contended are kept. */
	if (open->key.area < AREA_FIRST &&
	    !(open->key.area == AREA_KERNEL && sample->flags & SAMPLE_HITM))
		return;
	area = areas_get(&model->tasks.areas, open->key.area);
	/* Where there may be global variables, each byte is a spot of its own. */
	if (open->key.area != AREA_KERNEL)
		open->key.spot =
			spot_make(sample->addr,
				  area->mapping.file ? 1 : topology_page_bytes(&model->topology));
	if (aggregates->depth == DEPTH_TOUCHES && !(sample->flags & SAMPLE_INEXACT) &&
	    sample->measure != MEASURE_TICKS)
		open->touch = touches_add(
			&aggregates->touches,
			&(struct touch){ sample->addr,
					 sample->phys,
					 { sample->ip, space_find(&process->space, sample->ip) },
					 open->use });
}

OUT_OF_LOOP static void note_tick(struct model *model, const struct event *event,
				  const struct process *process)
{
	const struct open_sample *open = vec_last(&model->open);
	const struct cpu *cpu = cpu_at(model, open->key.place);

	ticks_take(&model->ticks, event, open, model->open.count - 1,
		   (struct tick_place){ process,
					&areas_get(&model->tasks.areas, open->key.area)->mapping,
					cpu->cache, cpu->node });
}

OUT_OF_LOOP static void note_visit(struct model *model, const struct event *event,
				   struct process *process)
{
	struct cell_key key = vec_last(&model->open)->key;

	key.place = (uint16_t)cpu_at(model, key.place)->node;
	if (key.area < AREA_FIRST || key_locality(&model->topology, &key) == NEITHER)
		return;
	revisits_take(&model->revisits, event, key.place,
		      key.place != key.mem_node ? &process->task.usage.revisits : NULL);
}

static void fold_sample(struct model *model, const struct event *event)
{
	const struct sample *sample = &event->sample;
	struct open_sample *open;
	struct thread *thread;

	if (!count_sample(&model->span.counts, event))
		return;
	thread = tasks_thread(&model->tasks, event);
	thread->task.usage.samples++;
	thread->process->task.usage.samples++;
	/* Filled where it lies: a copy would have to wait for each of these narrow stores. */
	vec_reserve(&model->open, model->open.count + 1);
	open = &model->open.items[model->open.count++];
	*open = (struct open_sample){
		.key = { .thread = thread->task.slot,
			 .place = (uint16_t)MIN((unsigned int)event->cpu, IDSET_LIMIT),
			 .mem_node = CELL_NO_NODE,
			 .measure = sample->measure,
			 .op = sample->op },
		.period = sample->period,
		.tick = (uint32_t)(event->time / TIMELINE_TICK_NS),
	};
	if (model->aggregates.depth != DEPTH_SUMS)
		add_details(model, thread->process, sample, open);
	if (op_is_memory(sample->op)) {
		open->key.mem_node = (uint16_t)topology_find(&model->topology, sample->node);
		open->key.level = sample->level;
		open->key.flags = sample->flags;
		open->latency = sample->latency;
		if (sample->level == LEVEL_TICK)
			note_tick(model, event, thread->process);
		if (open->key.spot && model->topology.nodes.count > 1)
			note_visit(model, event, thread->process);
	} else if (sample->op == OP_UNRESOLVED) {
		open->key.flags = sample->flags & SAMPLE_KERNEL;
		note_tick(model, event, thread->process);
	}
	if (model->open.count >= (model->origin.foreign || model->aggregates.crowded
					  ? HASTY_SAMPLES_LIMIT
					  : OPEN_SAMPLES_LIMIT) ||
	    (model->aggregates.depth != DEPTH_SUMS && aggregates_are_full(&model->aggregates)))
		settle(model);
}

static void fold_cpu(struct model *model, const struct event *event)
{
	struct cpu *cpu = cpu_at(model, event->cpu);
	const int node = topology_find(&model->topology, event->report.node);

	cpu->report = event->report;
	cpu->idle_measures = 0;
	for (int measure = 0; measure < MEASURE_COUNT; measure++)
		cpu->idle_measures |= (unsigned int)(cpu->report.coverage[measure] == 0) << measure;
	if (node == NO_NODE)
		return;
	cpu->node = node;
	model->nodes[node].busy_ns += (double)event->report.busy_ns;
	model->nodes[node].known_ns += (double)event->report.known_ns;
}

static void fold_node(struct model *model, const struct event *event)
{
	struct topology *topology = &model->topology;

	if (event->type == EVENT_MEMORY) {
		const int node = topology_find(topology, event->memory.node);

		model->reported_at = event->time;
		if (node != NO_NODE)
			topology->nodes.items[node].memory = event->memory.figures;
	} else {
		const int from = topology_find(topology, event->probe.cpu_node);
		const int to = topology_find(topology, event->probe.mem_node);

		ticks_take_probe(&model->ticks, event);
		if (from != NO_NODE && to != NO_NODE)
			model->probe_ns[from * (int)topology->nodes.count + to] = event->probe.ns;
	}
}

static void fold_traffic(struct model *model, const struct event *event)
{
	const int index = topology_find(&model->topology, event->traffic.node);
	const struct traffic *more = &event->traffic.figures;
	struct traffic *sum;

	if (index == NO_NODE)
		return;
	model->nodes[index].traffic_intervals++;
	sum = &model->nodes[index].traffic;
	*sum = (struct traffic){ sum->read + more->read, sum->written + more->written,
				 sum->total + more->total, more->whole_socket };
}

static void fold_node_state(struct model *model, const struct node_state *state)
{
	const int index = topology_find(&model->topology, state->node);

	if (state->node == NO_NODE) {
		node_state_add(&model->span.machine, state);
		vm_window_add(&model->windows[model->topology.nodes.count], state);
	} else if (index != NO_NODE) {
		node_state_add(&model->nodes[index].state, state);
		vm_window_add(&model->windows[index], state);
	}
}

void model_take(struct model *model, const struct event *event)
{
	switch (event->type) {
	case EVENT_SAMPLE:
		fold_sample(model, event);
		break;
	case EVENT_LOST:
		model->span.counts.lost += event->lost;
		break;
	case EVENT_THROTTLE:
		model->span.counts.throttled++;
		break;
	case EVENT_CPU:
		fold_cpu(model, event);
		break;
	case EVENT_MEMORY:
	case EVENT_PROBE:
		fold_node(model, event);
		break;
	case EVENT_TRAFFIC:
		fold_traffic(model, event);
		break;
	case EVENT_NODE_STATE:
		fold_node_state(model, event->node_state);
		break;
	case EVENT_OBJECT:
		tasks_apply_object(&model->tasks, event,
				   (size_t)event->cpu < model->cpus.count
					   ? model->cpus.items[event->cpu].node
					   : NO_NODE);
		break;
	case EVENT_CENSUS:
		model->census = event->census;
		model->span.watched_ns += event->census.watched_ns;
		break;
	default:
		tasks_apply(&model->tasks, event);
		break;
	}
}

static void take(void *model, const struct event *event)
{
	model_take(model, event);
}

struct sink model_sink(struct model *model)
{
	return (struct sink){ take, model };
}

static void describe_nodes(struct model *model, struct snapshot *snapshot)
{
	const size_t count = model->topology.nodes.count;
	AUTO_FREE int *clocks = xcalloc(count, sizeof(int));

	topology_copy(&snapshot->topology, &model->topology);
	snapshot->nodes = xmemdup(model->nodes, count * sizeof(*model->nodes));
	snapshot->probe_ns = xmemdup(model->probe_ns, count * count * sizeof(double));
	vec_each(node, &snapshot->topology.nodes)
		idset_free(&node->cpus);
	for (size_t i = 0; i < count; i++)
		snapshot->nodes[i].recent =
			vm_window_sum(&model->windows[i], &model->nodes[i].state);
	snapshot->machine_recent = vm_window_sum(&model->windows[count], &snapshot->machine);

	vec_each(cpu, &model->cpus) {
		struct snap_node *node;

		if (cpu->node == NO_NODE || !cpu->report.online)
			continue;
		node = &snapshot->nodes[cpu->node];
		idset_add(&snapshot->topology.nodes.items[cpu->node].cpus,
			  (int)(cpu - model->cpus.items));
		if (cpu->report.clock_hz > 0)
			node->clock_hz +=
				(cpu->report.clock_hz - node->clock_hz) / ++clocks[cpu->node];
		if (!cpu->report.sampled)
			continue;
		node->sampled_cpus++;
		model->span.ran |= ~cpu->idle_measures;
	}
}

void model_shed(struct model *model)
{
	AUTO_FREE bool *needed = NULL;

	revisits_settle(&model->revisits);
	vec_each(sample, &model->open)
		list_thread(pool_get(&model->tasks.threads, sample->key.thread));
	tasks_assign_seats(&model->tasks);
	tasks_collect(&model->tasks);
	needed = aggregates_needed_areas(&model->aggregates, &model->tasks.areas);
	vec_each(sample, &model->open)
		needed[sample->key.area] = true;
	areas_collect(&model->tasks.areas, needed);
}

OUT_OF_LOOP void model_tidy(struct model *model)
{
	settle(model);
	model_shed(model);
}

void model_mark(struct model *model)
{
	settle(model);
	tasks_assign_seats(&model->tasks);
	merge_exited_tasks(&model->tasks, &model->aggregates);
	model_tidy(model);
	model->span.intervals++;
	model->span.marked = true;
	vec_each(cpu, &model->cpus)
		model->span.ran |= cpu->report.sampled ? ~cpu->idle_measures : 0;
}

/* The two clocks are read at slightly different times, so a small shortfall means nothing. */
static double watched_share(const struct snapshot *snapshot, uint64_t watched_ns)
{
	double run_ns = 0;

	vec_each(process, &snapshot->processes)
		run_ns += fmax(process->run_ns, 0);
	return watched_ns && (double)watched_ns < 0.9 * run_ns - 20 * NS_PER_MS
		       ? (double)watched_ns / run_ns
		       : 1;
}

struct snapshot *model_close(struct model *model, const struct interval_end *end)
{
	struct snapshot *snapshot = xcalloc(1, sizeof(*snapshot));
	struct span *span = &model->span;

	settle(model);
	tasks_assign_seats(&model->tasks);
	if (end->cut_short)
		tasks_doubt_run_times(&model->tasks);
	if (end->accumulate) {
		merge_exited_tasks(&model->tasks, &model->aggregates);
		tasks_collect(&model->tasks);
	}
	span->length_ns += end->length_ns;
	model->elapsed_ns += end->length_ns;
	span->intervals += !span->marked || end->cut_short;
	span->marked = false;
	*snapshot = (struct snapshot){
		.references = 1,
		.wall_ns = end->wall_ns,
		.from_ns = model->elapsed_ns - span->length_ns,
		.until_ns = model->elapsed_ns,
		.seconds = (double)span->length_ns / NS_PER_S,
		.intervals = span->intervals,
		.origin = model->origin,
		.counts = span->counts,
		.coverage = span->estimated > 0 ? span->seen / span->estimated : 1,
		.census = model->census,
		.machine = span->machine,
		.timeline = span->timeline,
	};
	describe_nodes(model, snapshot);
	snapshot->origin.abilities &= span->ran | ~(unsigned int)CAN_COUNT_ANY;
	if (!model->origin.foreign)
		snapshot->origin.abilities |=
			CAN_TELL_MACHINE |
			(model->origin.abilities & CAN_TELL_LEVEL ? CAN_TELL_NS : 0);
	if (!(span->ran & CAN_SAMPLE))
		snapshot->coverage = 0;
	snapshot_fill(snapshot, &model->tasks, &model->aggregates, end->accumulate);
	if (snapshot->inventory && model->reported_at > snapshot->inventory->time)
		snapshot->inventory_age_s =
			(double)(model->reported_at - snapshot->inventory->time) / NS_PER_S;
	snapshot->watched = watched_share(snapshot, span->watched_ns);
	snapshot->coverage *= snapshot->watched;

	if (!end->accumulate) {
		/* The next interval will be much like this one. */
		model->aggregates.crowded &= span->counts.total > CROWD_SAMPLES;
		*span = (struct span){ 0 };
		memset(model->nodes, 0, model->topology.nodes.count * sizeof(*model->nodes));
		aggregates_reset(&model->aggregates);
		tasks_reset_usage(&model->tasks);
	}
	tasks_collect(&model->tasks);
	return snapshot;
}
