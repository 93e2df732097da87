#include "common/advice/plan.h"

#include "common/advice/diagnosis.h"

#include <math.h>

struct move {
	const struct node_capacity *changes; /* NULL while the service has no move. */
	bool settled;
};

struct planning {
	const struct snapshot *snapshot;
	struct workload *const *workloads;
	size_t count;
	struct arena *text;
	struct move *moves;	   /* Beside the workloads. */
	struct analysis *analyses; /* Likewise. */
	struct intmap by_process;  /* Those, by the serial numbers of their processes. */
	struct page_usage usage;
	struct intmap mappings; /* By the serial numbers of the areas. */
	struct node_capacity *capacity;
};

/* Threads out of scope are taken to use what their service shares as those in scope do. */
static void add_unseen_uses(struct planning *planning)
{
	const size_t count = planning->usage.list.count;

	for (size_t i = 0; i < count; i++) {
		struct page_use use = planning->usage.list.items[i];
		const struct analysis *analysis = intmap_get(&planning->by_process, use.process);
		const struct mapping *mapping = intmap_get(&planning->mappings, use.area);

		if (!analysis || !mapping || !mapping_is_common(mapping))
			continue;
		use.weight *= analysis_unseen_scale(analysis);
		use.square *= analysis_unseen_scale(analysis) * analysis_unseen_scale(analysis);
		vec_each(node, &analysis->workload->unseen) {
			use.place = (uint16_t)*node;
			vec_add(&planning->usage.list, use);
		}
	}
	if (planning->usage.list.count > count)
		page_usage_merge(&planning->usage);
}

static void deal_out_samples(struct planning *planning)
{
	const struct snapshot *snapshot = planning->snapshot;
	struct intmap pids = { 0 };
	struct parts parts = { 0 };

	vec_each(cell, &snapshot->cells[BY_BAND]) {
		const struct snap_task *process = cell_process(snapshot, cell);
		struct analysis *analysis = intmap_get(&planning->by_process, process->serial);

		if (analysis)
			analysis_add_cell(analysis, cell);
		intmap_put_index(&pids, process->serial, (size_t)process->id);
	}
	vec_each(area, &snapshot->areas)
		intmap_put(&planning->mappings, area->serial, &area->mapping);
	page_usage_add(&planning->usage, snapshot);
	add_unseen_uses(planning);
	partition(&parts, &planning->usage, snapshot);
	vec_each(part, &parts.list) {
		struct analysis *analysis = intmap_get(&planning->by_process, part->uses->process);

		if (analysis)
			analysis_add_part(analysis, part,
					  (int)intmap_get_index(&pids, part->uses->process));
	}
	vec_free(&parts.list);
	intmap_clear(&pids, NULL);
}

static void measure_capacity(struct planning *planning)
{
	const struct snapshot *snapshot = planning->snapshot;

	planning->capacity = xcalloc(snapshot->topology.nodes.count, sizeof(*planning->capacity));
	for (size_t i = 0; i < snapshot->topology.nodes.count; i++) {
		const struct snap_node *node = &snapshot->nodes[i];
		const double busy = node->known_ns > 0 ? node->busy_ns / node->known_ns : 0;

		planning->capacity[i].cores =
			(1 - fmin(busy, 1)) * idset_count(&snapshot->topology.nodes.items[i].cpus);
	}
}

/* With `sign` 1, takes from the nodes what a move needs; with -1, gives that back. */
static void take_room(struct planning *planning, const struct node_capacity *changes, double sign)
{
	for (size_t i = 0; changes && i < planning->snapshot->topology.nodes.count; i++) {
		planning->capacity[i].cores += sign * fmin(changes[i].cores, 0);
		planning->capacity[i].bytes += sign * fmin(changes[i].bytes, 0);
		planning->capacity[i].huge_bytes += sign * fmin(changes[i].huge_bytes, 0);
	}
}

/* From now on the move stands, and others may have what it frees. */
static void settle(struct planning *planning, struct move *move)
{
	for (size_t i = 0; i < planning->snapshot->topology.nodes.count; i++) {
		planning->capacity[i].cores += fmax(move->changes[i].cores, 0);
		planning->capacity[i].bytes += fmax(move->changes[i].bytes, 0);
		planning->capacity[i].huge_bytes += fmax(move->changes[i].huge_bytes, 0);
	}
	move->settled = true;
}

/* Gives a service its first move, or a better one than it has. */
static void choose_move(struct planning *planning, size_t index, unsigned int stage)
{
	struct workload *workload = planning->workloads[index];
	struct move *move = &planning->moves[index];
	const struct node_capacity *changes = NULL;
	struct diagnosis diagnosis;

	take_room(planning, move->changes, -1);
	diagnosis = diagnose(&planning->analyses[index], planning->text, &changes);
	if (!stage || (changes && (!move->changes ||
				   workload->diagnosis.predicted_pct - diagnosis.predicted_pct >=
					   100 * workload->least_gain))) {
		diagnosis.stage = stage;
		if (stage)
			diagnosis.evidence = arena_printf(
				planning->text,
				"%s Obey the rows above first: they make the room for this.",
				diagnosis.evidence);
		workload->diagnosis = diagnosis;
		move->changes = changes;
	}
	take_room(planning, move->changes, 1);
}

/* Returns whether there were any. */
static bool settle_moves(struct planning *planning, bool partial_too)
{
	bool any = false;

	for (size_t i = 0; i < planning->count; i++) {
		const struct workload *workload = planning->workloads[i];
		struct move *move = &planning->moves[i];

		if (move->changes && !move->settled &&
		    (partial_too ||
		     workload->diagnosis.predicted_pct < 100 * workload->least_gain)) {
			settle(planning, move);
			any = true;
		}
	}
	return any;
}

/*
 * A move that brings a service only partly home stays open for as long as other moves make room,
 * which may allow a better one. Returns whether another stage could find more.
 */
static bool plan_stage(struct planning *planning, unsigned int stage)
{
	for (size_t i = 0; i < planning->count; i++)
		if (!planning->moves[i].settled)
			choose_move(planning, i, stage);
	return settle_moves(planning, false) || settle_moves(planning, true);
}

void plan_make(const struct snapshot *snapshot, struct workload *const *workloads, size_t count,
	       struct arena *text)
{
	struct planning planning = { snapshot, workloads, count, text,
				     .usage = { topology_huge_page_bytes(&snapshot->topology) } };

	if (!count)
		return;
	planning.moves = xcalloc(count, sizeof(*planning.moves));
	planning.analyses = xcalloc(count, sizeof(*planning.analyses));
	measure_capacity(&planning);
	for (size_t i = 0; i < count; i++) {
		planning.analyses[i] =
			(struct analysis){ snapshot, workloads[i], workloads[i]->constraints,
					   planning.capacity };
		vec_each(process, &workloads[i]->processes)
			intmap_put(&planning.by_process, snapshot->processes.items[*process].serial,
				   &planning.analyses[i]);
	}
	deal_out_samples(&planning);
	for (size_t i = 0; i < count; i++)
		analysis_sum_up(&planning.analyses[i]);
	for (unsigned int stage = 0; plan_stage(&planning, stage);)
		stage++;
	for (size_t i = 0; i < count; i++)
		analysis_free(&planning.analyses[i]);
	free(planning.moves);
	free(planning.analyses);
	free(planning.capacity);
	intmap_clear(&planning.by_process, NULL);
	intmap_clear(&planning.mappings, NULL);
	page_usage_free(&planning.usage);
}
