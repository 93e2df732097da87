#include "common/advice/plan.h"

#include "common/advice/diagnosis.h"
#include "common/util/pagesize.h"

#include <math.h>

struct planning {
	const struct snapshot *snapshot;
	struct analysis *analyses; /* Beside the workloads. */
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

/* What a move takes is gone at once. What it frees is kept for the next stage. */
static void claim(struct node_capacity *capacity, struct node_capacity *freed,
		  const struct node_capacity *change)
{
	capacity->cores += fmin(change->cores, 0);
	capacity->bytes += fmin(change->bytes, 0);
	capacity->huge_bytes += fmin(change->huge_bytes, 0);
	freed->cores += fmax(change->cores, 0);
	freed->bytes += fmax(change->bytes, 0);
	freed->huge_bytes += fmax(change->huge_bytes, 0);
}

/* Advises those that have no move yet. Returns whether any has got one. */
static bool plan_stage(struct planning *planning, struct workload *const *workloads, size_t count,
		       bool *moves, unsigned int stage, struct arena *text)
{
	const size_t nodes = planning->snapshot->topology.nodes.count;
	AUTO_FREE struct node_capacity *freed = xcalloc(nodes, sizeof(*freed));
	bool progress = false;

	for (size_t i = 0; i < count; i++) {
		const struct node_capacity *changes = NULL;
		struct diagnosis diagnosis;

		if (moves[i])
			continue;
		diagnosis = diagnose(&planning->analyses[i], text, &changes);
		if (stage && !changes)
			continue;
		diagnosis.stage = stage;
		if (stage)
			diagnosis.evidence = arena_printf(
				text, "%s Obey the rows above first: they make the room for this.",
				diagnosis.evidence);
		workloads[i]->diagnosis = diagnosis;
		for (size_t node = 0; changes && node < nodes; node++)
			claim(&planning->capacity[node], &freed[node], &changes[node]);
		moves[i] = changes;
		progress |= moves[i];
	}
	for (size_t node = 0; node < nodes; node++) {
		planning->capacity[node].cores += freed[node].cores;
		planning->capacity[node].bytes += freed[node].bytes;
		planning->capacity[node].huge_bytes += freed[node].huge_bytes;
	}
	return progress;
}

void plan_make(const struct snapshot *snapshot, struct workload *const *workloads, size_t count,
	       struct arena *text)
{
	struct planning planning = { snapshot, .usage = { huge_page_bytes() } };
	AUTO_FREE bool *moves = xcalloc(count, sizeof(*moves));

	if (!count)
		return;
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
	for (unsigned int stage = 0; plan_stage(&planning, workloads, count, moves, stage, text);)
		stage++;
	for (size_t i = 0; i < count; i++)
		analysis_free(&planning.analyses[i]);
	free(planning.analyses);
	free(planning.capacity);
	intmap_clear(&planning.by_process, NULL);
	intmap_clear(&planning.mappings, NULL);
	page_usage_free(&planning.usage);
}
