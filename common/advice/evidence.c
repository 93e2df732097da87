#include "common/advice/evidence.h"

#include "common/advice/thresholds.h"
#include "common/advice/tick_choice.h"
#include "common/stats/estimate.h"
#include "common/util/clock.h"

#define MOST_KEPT_CELLS 131072

/* A cell, with what its indexes stood for. */
struct kept_cell {
	struct cell cell;
	enum table_kind kind;
	uint64_t from_ns, thread;
	int tid;
	struct snap_area area; /* Without its names. */
};

/* One process in one snapshot. */
struct process_figures {
	double accesses[2], fills[2], fill_samples;
	double samples, *by_place;
	bool by_ticks;
};

struct kept_process {
	uint64_t serial, from_ns;
	struct process_figures last;
	VEC(struct kept_cell) cells;
};

static void kept_free(void *object)
{
	struct kept_process *kept = object;

	if (!kept)
		return;
	free(kept->last.by_place);
	vec_free(&kept->cells);
	free(kept);
}

static void drop_pooled(struct evidence *evidence)
{
	struct snapshot *pooled = evidence->pooled;

	if (!pooled)
		return;
	vec_free(&pooled->threads);
	vec_free(&pooled->areas);
	vec_free(&pooled->cells[BY_BAND]);
	vec_free(&pooled->cells[BY_SPOT]);
	free(pooled);
	evidence->pooled = NULL;
}

void evidence_free(struct evidence *evidence)
{
	drop_pooled(evidence);
	intmap_clear(&evidence->processes, kept_free);
}

/* NULL if nothing is kept of the process with that index. */
static struct kept_process *kept_of(const struct evidence *evidence,
				    const struct snapshot *snapshot, size_t process)
{
	return intmap_get(&evidence->processes, snapshot->processes.items[process].serial);
}

/* By process. `places` has room for each one's share of each node. */
static struct process_figures *measure(const struct evidence *evidence,
				       const struct snapshot *snapshot, double *places)
{
	const size_t nodes = snapshot->topology.nodes.count;
	struct process_figures *all = xcalloc(snapshot->processes.count, sizeof(*all));
	AUTO_FREE bool *before = xcalloc(snapshot->processes.count, sizeof(bool));
	AUTO_FREE bool *by_ticks = NULL;

	for (size_t i = 0; i < snapshot->processes.count; i++)
		before[i] = kept_of(evidence, snapshot, i) &&
			    kept_of(evidence, snapshot, i)->last.by_ticks;
	by_ticks = tick_choice_make(snapshot, before);
	for (size_t i = 0; i < snapshot->processes.count; i++)
		all[i] = (struct process_figures){ .by_place = places + i * nodes,
						   .by_ticks = by_ticks[i] };
	vec_each(cell, &snapshot->cells[BY_BAND]) {
		struct process_figures *now = &all[cell_owner(snapshot, cell)];
		const enum locality locality = cell_locality(snapshot, cell);

		if (locality != NEITHER && !now->by_ticks)
			now->accesses[locality] += (double)cell->count;
		if (cell->key.measure == MEASURE_RMA || cell->key.measure == MEASURE_LMA) {
			now->fills[cell->key.measure == MEASURE_RMA ? REMOTE : LOCAL] +=
				cell->weight;
			now->fill_samples += (double)cell->count;
		}
		if (cell->key.measure == MEASURE_MEMORY && cell->key.place < nodes) {
			now->by_place[cell->key.place] += (double)cell->count;
			now->samples += (double)cell->count;
		}
	}
	vec_each(cell, &snapshot->cells[BY_ADDED_TICK]) {
		struct process_figures *now = &all[cell_owner(snapshot, cell)];

		if (now->by_ticks && cell_locality(snapshot, cell) != NEITHER)
			now->accesses[cell_locality(snapshot, cell)] += (double)cell->count;
	}
	return all;
}

static struct estimate remote_share(const double sides[2], double count)
{
	return estimate_share(sides[REMOTE] / (sides[LOCAL] + sides[REMOTE]), count);
}

static struct estimate share_of_samples(const double counts[2])
{
	return remote_share(counts, counts[LOCAL] + counts[REMOTE]);
}

static bool needs_no_pool(const struct process_figures *now)
{
	return estimate_share(0.5, now->accesses[LOCAL] + now->accesses[REMOTE]).margin <=
	       POOLED_MARGIN;
}

/* By the share of its samples on the nodes that have gained some. */
static bool threads_have_moved(const struct process_figures *before,
			       const struct process_figures *now, size_t nodes)
{
	double had = 0, has = 0;

	for (size_t node = 0; node < nodes; node++) {
		if (now->by_place[node] * before->samples > before->by_place[node] * now->samples) {
			had += before->by_place[node];
			has += now->by_place[node];
		}
	}
	return estimates_differ(estimate_share(has / now->samples, now->samples),
				estimate_share(had / before->samples, before->samples),
				MOVED_SHARE);
}

static bool is_outdated(const struct kept_process *kept, const struct snapshot *snapshot,
			const struct process_figures *now)
{
	const struct process_figures *before = &kept->last;
	double earlier[2] = { 0 };

	vec_each(each, &kept->cells)
		if (each->kind == BY_BAND)
			earlier[cell_locality(snapshot, &each->cell)] += (double)each->cell.count;
	return now->by_ticks != before->by_ticks || needs_no_pool(now) ||
	       threads_have_moved(before, now, snapshot->topology.nodes.count) ||
	       estimates_differ(remote_share(now->fills, now->fill_samples),
				remote_share(before->fills, before->fill_samples), MOVED_SHARE) ||
	       estimates_differ(share_of_samples(now->accesses), share_of_samples(earlier),
				CHANGED_SHARE);
}

/* Returns how many cells are left. */
static size_t forget(struct evidence *evidence, const struct snapshot *snapshot,
		     const struct process_figures *figures)
{
	VEC(uint64_t) spent = { 0 };
	struct kept_process *kept;
	size_t cells = 0;

	for (size_t i = 0; i < snapshot->processes.count; i++) {
		kept = kept_of(evidence, snapshot, i);
		if (kept && is_outdated(kept, snapshot, &figures[i]))
			kept_free(intmap_remove(&evidence->processes, kept->serial));
	}
	intmap_each(kept, &evidence->processes) {
		size_t count = 0;

		vec_each(each, &kept->cells)
			if (each->from_ns + POOLED_SECONDS * NS_PER_S >= snapshot->from_ns)
				kept->cells.items[count++] = *each;
		if (count && count < kept->cells.count)
			kept->from_ns = kept->cells.items[0].from_ns;
		kept->cells.count = count;
		cells += count;
		if (!count)
			vec_add(&spent, kept->serial);
	}
	vec_each(serial, &spent)
		kept_free(intmap_remove(&evidence->processes, *serial));
	vec_free(&spent);
	return cells;
}

static void keep_cell(struct evidence *evidence, const struct snapshot *snapshot,
		      const struct cell *cell, enum table_kind kind)
{
	const struct snap_task *thread = &snapshot->threads.items[cell->key.thread];
	const uint64_t serial = cell_process(snapshot, cell)->serial;
	struct kept_process *kept = intmap_get(&evidence->processes, serial);
	struct kept_cell copy = {
		*cell,		kind,	    snapshot->from_ns,
		thread->serial, thread->id, snapshot->areas.items[cell->key.area]
	};

	if (!kept) {
		kept = xcalloc(1, sizeof(*kept));
		*kept = (struct kept_process){ serial, snapshot->from_ns };
		intmap_put(&evidence->processes, serial, kept);
	}
	copy.cell.key.measure = MEASURE_MEMORY;
	copy.cell.key.detail = kind == BY_SPOT ? cell->key.spot : 0;
	copy.area.mapping.name = "";
	copy.area.mapping.file = NULL;
	vec_add(&kept->cells, copy);
}

static bool is_to_keep(const struct snapshot *snapshot, const struct cell *cell,
		       const struct process_figures *now, size_t cells)
{
	return cell_locality(snapshot, cell) != NEITHER &&
	       now->by_ticks == (cell->key.measure == MEASURE_TICKS) &&
	       (now->by_ticks || (cells < MOST_KEPT_CELLS && !needs_no_pool(now)));
}

static void keep(struct evidence *evidence, const struct snapshot *snapshot,
		 const struct process_figures *figures, size_t cells)
{
	static const enum table_kind kinds[] = { BY_BAND, BY_SPOT, BY_ADDED_TICK };
	const size_t nodes = snapshot->topology.nodes.count;

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		vec_each(cell, &snapshot->cells[kinds[i]]) {
			if (!is_to_keep(snapshot, cell, &figures[cell_owner(snapshot, cell)],
					cells))
				continue;
			if (kinds[i] != BY_SPOT)
				keep_cell(evidence, snapshot, cell, BY_BAND);
			if (kinds[i] != BY_BAND && cell->key.spot)
				keep_cell(evidence, snapshot, cell, BY_SPOT);
		}
	}
	for (size_t i = 0; i < snapshot->processes.count; i++) {
		struct kept_process *kept = kept_of(evidence, snapshot, i);

		if (!kept)
			continue;
		free(kept->last.by_place);
		kept->last = figures[i];
		kept->last.by_place = xmemdup(figures[i].by_place, nodes * sizeof(double));
	}
}

/* Indexes in the pooled snapshot, by serial number. */
struct pool_indexes {
	struct intmap threads, areas;
};

static void add_kept(struct snapshot *pooled, struct pool_indexes *indexes,
		     const struct kept_process *kept, size_t process)
{
	const double scale = (double)(pooled->until_ns - pooled->from_ns) /
			     (double)(pooled->until_ns - kept->from_ns);

	vec_each(each, &kept->cells) {
		struct cell cell = each->cell;

		if (intmap_get_index(&indexes->threads, each->thread) == SIZE_MAX) {
			intmap_put_index(&indexes->threads, each->thread, pooled->threads.count);
			/* It did not run in this interval, so there is nothing to pin. */
			vec_add(&pooled->threads,
				(struct snap_task){ each->thread, each->tid, (uint32_t)process, "",
						    .exited = true });
		}
		if (intmap_get_index(&indexes->areas, each->area.serial) == SIZE_MAX) {
			intmap_put_index(&indexes->areas, each->area.serial, pooled->areas.count);
			vec_add(&pooled->areas, each->area);
		}
		cell.key.thread = (uint32_t)intmap_get_index(&indexes->threads, each->thread);
		cell.key.area = (uint32_t)intmap_get_index(&indexes->areas, each->area.serial);
		cell.weight *= scale;
		cell.square *= scale * scale;
		cell.cycles *= scale;
		cell.ns *= scale;
		vec_add(&pooled->cells[each->kind], cell);
	}
}

/* NULL where the snapshot's own cells are all that there is. */
static const struct kept_process *find_richer(const struct evidence *evidence,
					      const struct snapshot *snapshot, size_t process)
{
	const struct kept_process *kept = kept_of(evidence, snapshot, process);

	return kept && (kept->from_ns < snapshot->from_ns || kept->last.by_ticks) ? kept : NULL;
}

static struct snapshot *pool(const struct evidence *evidence, const struct snapshot *snapshot)
{
	static const enum table_kind kinds[] = { BY_BAND, BY_SPOT };
	struct snapshot *pooled = xmemdup(snapshot, sizeof(*snapshot));
	struct pool_indexes indexes = { 0 };

	memset(&pooled->cells[BY_ADDED_TICK], 0, sizeof(pooled->cells[0]));
	vec_copy(&pooled->threads, &snapshot->threads);
	vec_copy(&pooled->areas, &snapshot->areas);
	for (size_t i = 0; i < snapshot->threads.count; i++)
		intmap_put_index(&indexes.threads, snapshot->threads.items[i].serial, i);
	for (size_t i = 0; i < snapshot->areas.count; i++)
		intmap_put_index(&indexes.areas, snapshot->areas.items[i].serial, i);
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		memset(&pooled->cells[kinds[i]], 0, sizeof(pooled->cells[0]));
		vec_each(cell, &snapshot->cells[kinds[i]])
			if (cell_locality(snapshot, cell) == NEITHER ||
			    !find_richer(evidence, snapshot, cell_owner(snapshot, cell)))
				vec_add(&pooled->cells[kinds[i]], *cell);
	}
	for (size_t i = 0; i < snapshot->processes.count; i++)
		if (find_richer(evidence, snapshot, i))
			add_kept(pooled, &indexes, find_richer(evidence, snapshot, i), i);
	intmap_clear(&indexes.threads, NULL);
	intmap_clear(&indexes.areas, NULL);
	return pooled;
}

static void take_in(struct evidence *evidence, const struct snapshot *snapshot)
{
	AUTO_FREE double *places =
		xcalloc(snapshot->processes.count * snapshot->topology.nodes.count, sizeof(double));
	AUTO_FREE struct process_figures *figures = measure(evidence, snapshot, places);

	drop_pooled(evidence);
	/* A snapshot that accumulates holds the earlier samples itself. */
	if (snapshot->from_ns < evidence->until_ns)
		intmap_clear(&evidence->processes, kept_free);
	evidence->until_ns = snapshot->until_ns;
	keep(evidence, snapshot, figures, forget(evidence, snapshot, figures));
	for (size_t i = 0; !evidence->pooled && i < snapshot->processes.count; i++)
		if (find_richer(evidence, snapshot, i))
			evidence->pooled = pool(evidence, snapshot);
}

const struct snapshot *evidence_add(struct evidence *evidence, const struct snapshot *snapshot)
{
	if (snapshot->until_ns > evidence->until_ns && snapshot->topology.nodes.count > 1)
		take_in(evidence, snapshot);
	return evidence->pooled && snapshot->until_ns == evidence->until_ns ? evidence->pooled
									    : snapshot;
}
