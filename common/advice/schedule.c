#include "common/advice/schedule.h"

#include "common/advice/diagnosis.h"

#include <math.h>

struct claim {
	const struct node_capacity *changes; /* NULL while the service has no move. */
	bool settled;
};

struct schedule {
	const struct snapshot *snapshot;
	struct workload *const *workloads;
	size_t count;
	struct arena *arena;
	struct claim *moves;	   /* Beside the workloads. */
	struct analysis *analyses; /* Likewise. */
	struct intmap by_process;  /* Those that go by samples, by the serial numbers of their
				      processes. */
	struct page_usage usage;
	struct intmap mappings; /* By the serial numbers of the areas. */
	struct node_capacity *capacity;
};

/* Threads out of scope are taken to use what their service shares as those in scope do. */
static void add_unseen_uses(struct schedule *schedule)
{
	const size_t count = schedule->usage.list.count;

	for (size_t i = 0; i < count; i++) {
		struct page_use use = schedule->usage.list.items[i];
		const struct analysis *analysis = intmap_get(&schedule->by_process, use.process);
		const struct mapping *mapping = intmap_get(&schedule->mappings, use.area);

		if (!analysis || !mapping || !mapping_is_common(mapping))
			continue;
		use.weight *= analysis_unseen_scale(analysis);
		use.square *= analysis_unseen_scale(analysis) * analysis_unseen_scale(analysis);
		vec_each(node, &analysis->workload->unseen) {
			use.place = (uint16_t)*node;
			vec_add(&schedule->usage.list, use);
		}
	}
	if (schedule->usage.list.count > count)
		page_usage_merge(&schedule->usage);
}

static void deal_out_points(struct schedule *schedule)
{
	AUTO_FREE VEC(const struct page_point *) *own = xcalloc(schedule->count, sizeof(*own));
	AUTO_FREE bool *forked = xcalloc(schedule->snapshot->areas.count, sizeof(bool));
	struct mixing mixing = { 0 };

	vec_each(cell, &schedule->snapshot->cells[BY_BAND]) {
		const struct analysis *analysis = intmap_get(
			&schedule->by_process, cell_process(schedule->snapshot, cell)->serial);

		forked[cell->key.area] |= analysis && analysis_is_forked(analysis, cell);
	}
	mixing_find(&mixing, schedule->snapshot, forked);
	vec_each(point, &mixing.points) {
		const struct analysis *analysis =
			intmap_get(&schedule->by_process,
				   cell_process(schedule->snapshot, point->cell)->serial);

		if (analysis)
			vec_add(&own[analysis - schedule->analyses], point);
	}
	for (size_t i = 0; i < schedule->count; i++) {
		if (!by_placement(schedule->workloads[i]))
			analysis_add_points(&schedule->analyses[i], own[i].items, own[i].count);
		vec_free(&own[i]);
	}
	vec_free(&mixing.points);
}

static void deal_out_samples(struct schedule *schedule)
{
	const struct snapshot *snapshot = schedule->snapshot;
	struct intmap pids = { 0 };
	struct parts parts = { 0 };

	vec_each(cell, &snapshot->cells[BY_BAND]) {
		const struct snap_task *process = cell_process(snapshot, cell);
		struct analysis *analysis = intmap_get(&schedule->by_process, process->serial);

		if (analysis)
			analysis_add_cell(analysis, cell);
		intmap_put_index(&pids, process->serial, (size_t)process->id);
	}
	vec_each(area, &snapshot->areas)
		intmap_put(&schedule->mappings, area->serial, &area->mapping);
	page_usage_add(&schedule->usage, snapshot);
	add_unseen_uses(schedule);
	partition(&parts, &schedule->usage, snapshot);
	vec_each(part, &parts.list) {
		struct analysis *analysis = intmap_get(&schedule->by_process, part->uses->process);

		if (analysis)
			analysis_add_part(analysis, part,
					  (int)intmap_get_index(&pids, part->uses->process));
	}
	vec_free(&parts.list);
	intmap_clear(&pids, NULL);
}

static void measure_capacity(struct schedule *schedule)
{
	const struct snapshot *snapshot = schedule->snapshot;

	schedule->capacity = xcalloc(snapshot->topology.nodes.count, sizeof(*schedule->capacity));
	for (size_t i = 0; i < snapshot->topology.nodes.count; i++) {
		const struct snap_node *node = &snapshot->nodes[i];
		const double busy = node->known_ns > 0 ? node->busy_ns / node->known_ns : 0;

		schedule->capacity[i].cores =
			(1 - fmin(busy, 1)) * idset_count(&snapshot->topology.nodes.items[i].cpus);
	}
}

/* With fmin, what a move needs of the nodes; with fmax, what it frees. A `sign` of -1 undoes it. */
static void add_changes(struct schedule *schedule, const struct node_capacity *changes,
			double (*pick)(double, double), double sign)
{
	for (size_t i = 0; changes && i < schedule->snapshot->topology.nodes.count; i++) {
		schedule->capacity[i].cores += sign * pick(changes[i].cores, 0);
		schedule->capacity[i].bytes += sign * pick(changes[i].bytes, 0);
		schedule->capacity[i].huge_bytes += sign * pick(changes[i].huge_bytes, 0);
	}
}

/* Gives a service its first move, or a better one than it has. */
static void choose_move(struct schedule *schedule, size_t index, unsigned int stage)
{
	struct workload *workload = schedule->workloads[index];
	struct claim *move = &schedule->moves[index];
	const struct node_capacity *changes = NULL;
	struct finding finding;

	add_changes(schedule, move->changes, fmin, -1);
	finding = diagnose(&schedule->analyses[index], &changes);
	if (!stage ||
	    (changes && (!move->changes || workload->finding->predicted - finding.predicted >=
						   workload->least_gain))) {
		finding.stage = stage;
		workload->finding = arena_copy(schedule->arena, &finding, sizeof(finding));
		move->changes = changes;
	}
	add_changes(schedule, move->changes, fmin, 1);
}

/* Returns whether there were any. */
static bool settle_moves(struct schedule *schedule, bool partial_too)
{
	bool any = false;

	for (size_t i = 0; i < schedule->count; i++) {
		const struct workload *workload = schedule->workloads[i];
		struct claim *move = &schedule->moves[i];

		if (move->changes && !move->settled &&
		    (partial_too || workload->finding->predicted < workload->least_gain)) {
			/* From now on the move stands, and others may have what it frees. */
			add_changes(schedule, move->changes, fmax, 1);
			move->settled = any = true;
		}
	}
	return any;
}

/*
 * A move that brings a service only partly home stays open for as long as other moves make room,
 * which may allow a better one.
 */
static void schedule_stages(struct schedule *schedule)
{
	for (unsigned int stage = 0;
	     !stage || settle_moves(schedule, false) || settle_moves(schedule, true); stage++)
		for (size_t i = 0; i < schedule->count; i++)
			if (!schedule->moves[i].settled)
				choose_move(schedule, i, stage);
}

void schedule_moves(const struct snapshot *snapshot, struct workload *const *workloads,
		    size_t count, struct arena *arena)
{
	struct schedule schedule = { snapshot, workloads, count, arena,
				     .usage = { topology_huge_page_bytes(&snapshot->topology) } };

	if (!count)
		return;
	schedule.moves = xcalloc(count, sizeof(*schedule.moves));
	schedule.analyses = xcalloc(count, sizeof(*schedule.analyses));
	measure_capacity(&schedule);
	for (size_t i = 0; i < count; i++) {
		schedule.analyses[i] =
			(struct analysis){ snapshot, workloads[i], workloads[i]->constraints,
					   schedule.capacity, arena };
		if (by_placement(workloads[i])) {
			analysis_add_placement(&schedule.analyses[i]);
			continue;
		}
		vec_each(process, &workloads[i]->processes)
			intmap_put(&schedule.by_process, snapshot->processes.items[*process].serial,
				   &schedule.analyses[i]);
	}
	deal_out_points(&schedule);
	deal_out_samples(&schedule);
	for (size_t i = 0; i < count; i++)
		analysis_sum_up(&schedule.analyses[i]);
	schedule_stages(&schedule);
	for (size_t i = 0; i < count; i++)
		analysis_free(&schedule.analyses[i]);
	free(schedule.moves);
	free(schedule.analyses);
	free(schedule.capacity);
	intmap_clear(&schedule.by_process, NULL);
	intmap_clear(&schedule.mappings, NULL);
	page_usage_free(&schedule.usage);
}
