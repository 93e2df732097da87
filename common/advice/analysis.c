#include "common/advice/analysis.h"

#include "common/util/clock.h"
#include "common/util/pagesize.h"

#include <math.h>

/* A thread that makes more than this of its accesses from its main node does not wander. */
#define SETTLED_SHARE 0.9

static size_t node_count(const struct analysis *analysis)
{
	return analysis->snapshot->topology.nodes.count;
}

static int largest(const double *weights, size_t count)
{
	size_t best = 0;

	for (size_t i = 1; i < count; i++)
		best = weights[i] > weights[best] ? i : best;
	return (int)best;
}

static bool keeps_off(const struct analysis *analysis, const struct binding *binding,
		      const struct node *node)
{
	return analysis->constraints && node_has_memory(node) &&
	       (!idset_has(&analysis->constraints->mems, node->id) ||
		binding_opposes(binding, node->id));
}

static enum mobility mobility_of(const struct analysis *analysis, const struct cell *cell)
{
	const struct node *place = snapshot_node(analysis->snapshot, cell->key.place);
	const struct mapping *mapping = &analysis->snapshot->areas.items[cell->key.area].mapping;
	const struct binding *binding = constraints_binding(analysis->constraints, mapping->start);

	if (!place || cell->key.mem_node == CELL_NO_NODE)
		return MOBILITY_UNKNOWN;
	if (cell->key.area == AREA_KERNEL)
		return MOBILITY_KERNEL;
	if (binding->policy == POLICY_INTERLEAVED)
		return MOBILITY_INTERLEAVED;
	if (keeps_off(analysis, binding, place))
		return MOBILITY_BOUND;
	return (binding->shared || binding->giant) && cell->key.area >= AREA_FIRST ? MOBILITY_SHARED
										   : MOBILITY_FREE;
}

static int compare_flows(const void *a, const void *b)
{
	return COMPARE(((const struct flow *)a)->thread, ((const struct flow *)b)->thread);
}

static void collect_flows(struct analysis *analysis)
{
	const struct snapshot *snapshot = analysis->snapshot;

	vec_each(cell, &snapshot->cells[BY_BAND]) {
		const enum locality locality = cell_owner(snapshot, cell) == analysis->process
						       ? cell_locality(snapshot, cell)
						       : NEITHER;

		if (locality != NEITHER)
			vec_add(&analysis->flows,
				(struct flow){ cell->key.thread, cell->key.place,
					       cell->key.mem_node, mobility_of(analysis, cell),
					       locality == REMOTE, cell->weight, cell->square });
	}
	vec_sort(&analysis->flows, compare_flows);
}

static void sum_flows(struct analysis *analysis)
{
	AUTO_FREE double *places = xcalloc(node_count(analysis), sizeof(double));
	AUTO_FREE double *servers = xcalloc(node_count(analysis), sizeof(double));
	AUTO_FREE double *remotes = xcalloc(node_count(analysis), sizeof(double));
	double known = 0;

	vec_each(flow, &analysis->flows) {
		analysis->total += flow->weight;
		analysis->remote += flow->remote * flow->weight;
		analysis->remote_by_mobility[flow->mobility] += flow->remote * flow->weight;
		if (flow->mobility >= MOBILITY_INTERLEAVED)
			continue;
		known += flow->weight;
		places[flow->place] += flow->weight;
		servers[flow->mem_node] += flow->weight;
		remotes[flow->mem_node] += flow->remote * flow->weight;
		if (!node_has_cpus(snapshot_node(analysis->snapshot, (size_t)flow->mem_node)))
			analysis->slow += flow->weight;
	}
	analysis->home = largest(places, node_count(analysis));
	analysis->far = largest(remotes, node_count(analysis));
	analysis->far_remote = remotes[analysis->far];
	analysis->home_share = known > 0 ? places[analysis->home] / known : 0;
	analysis->far_share = known > 0 ? servers[analysis->far] / known : 0;
}

/* Where the kernel's buffers will be after a move cannot be told, so its part is left as it is. */
static bool is_remote_from(const struct flow *flow, int node)
{
	return flow->mobility >= MOBILITY_KERNEL ? flow->remote : flow->mem_node != node;
}

static double cores_of(const struct snapshot *snapshot, const struct snap_task *task)
{
	return fmax(task->run_ns / (snapshot->seconds * NS_PER_S), 0);
}

static void pin_thread(struct analysis *analysis, const struct flow *first, const struct flow *end)
{
	const struct snap_task *thread = &analysis->snapshot->threads.items[first->thread];
	AUTO_FREE double *places = xcalloc(node_count(analysis), sizeof(double));
	AUTO_FREE double *servers = xcalloc(node_count(analysis), sizeof(double));
	double weight = 0, square = 0, remote = 0;
	bool sure;
	int node;

	for (const struct flow *flow = first; flow < end; flow++) {
		if (flow->mobility >= MOBILITY_INTERLEAVED)
			continue;
		places[flow->place] += flow->weight;
		servers[flow->mem_node] += flow->weight;
		weight += flow->weight;
		square += flow->square;
		remote += flow->remote * flow->weight;
	}
	node = largest(servers, node_count(analysis));
	sure = weight > 0 && partition_is_sure(servers[node] / weight, weight * weight / square);
	if (places[largest(places, node_count(analysis))] < SETTLED_SHARE * weight)
		analysis->wandered += remote;
	for (const struct flow *flow = first; flow < end; flow++)
		analysis->remote_if_pinned +=
			(sure ? is_remote_from(flow, node) : flow->remote) * flow->weight;
	if (sure && !thread->exited)
		vec_add(&analysis->pins,
			(struct thread_pin){ thread->id, node,
					     cores_of(analysis->snapshot, thread) });
}

static void find_parts(struct analysis *analysis)
{
	size_t kept = 0;

	analysis->usage.piece_bytes = huge_page_bytes();
	page_usage_add_process(&analysis->usage, analysis->snapshot, analysis->process);
	partition(&analysis->parts, &analysis->usage, analysis->snapshot);
	vec_each(part, &analysis->parts.list) {
		const struct binding *binding =
			constraints_binding(analysis->constraints, part->start);

		if (binding->policy != POLICY_INTERLEAVED && !binding->shared && !binding->giant)
			analysis->parts.list.items[kept++] = *part;
	}
	analysis->parts.list.count = kept;
}

void analysis_start(struct analysis *analysis, const struct snapshot *snapshot, size_t process,
		    const struct constraints *constraints)
{
	*analysis = (struct analysis){ snapshot, process, constraints,
				       .cores = cores_of(snapshot,
							 &snapshot->processes.items[process]) };
	collect_flows(analysis);
	sum_flows(analysis);
	for (size_t first = 0, end = 0; first < analysis->flows.count; first = end) {
		while (end < analysis->flows.count &&
		       analysis->flows.items[end].thread == analysis->flows.items[first].thread)
			end++;
		pin_thread(analysis, &analysis->flows.items[first], &analysis->flows.items[end]);
	}
	find_parts(analysis);
}

void analysis_free(struct analysis *analysis)
{
	vec_free(&analysis->flows);
	vec_free(&analysis->pins);
	vec_free(&analysis->parts.list);
	page_usage_free(&analysis->usage);
}

double analysis_if_threads_moved(const struct analysis *analysis, int node)
{
	double remote = 0;

	vec_each(flow, &analysis->flows)
		remote += is_remote_from(flow, node) * flow->weight;
	return remote;
}

double analysis_if_pages_moved(const struct analysis *analysis, int node, unsigned int movable)
{
	double remote = 0;

	vec_each(flow, &analysis->flows)
		remote += (movable >> flow->mobility & 1 ? flow->place != node : flow->remote) *
			  flow->weight;
	return remote;
}

double analysis_if_gathered(const struct analysis *analysis, int node)
{
	double remote = 0;

	vec_each(flow, &analysis->flows)
		remote += (flow->mobility != MOBILITY_FREE && is_remote_from(flow, node)) *
			  flow->weight;
	return remote;
}

bool analysis_is_bound(const struct analysis *analysis, const struct part *part)
{
	const struct binding *binding = constraints_binding(analysis->constraints, part->start);
	struct idset destinations = { 0 };
	bool bound = false;

	part_destinations(part, &analysis->snapshot->topology, &destinations);
	idset_each(id, &destinations)
		bound |= binding_opposes(binding, id);
	idset_free(&destinations);
	return bound;
}

double analysis_if_migrated(const struct analysis *analysis, bool forced)
{
	double remote = analysis->remote;

	vec_each(part, &analysis->parts.list) {
		if (part->ownership != PART_OWNED ||
		    (!forced && analysis_is_bound(analysis, part)) ||
		    !node_has_memory(snapshot_node(analysis->snapshot, (size_t)part->user)))
			continue;
		for (const struct page_use *use = part->uses; use < part->uses + part->count; use++)
			remote += ((use->place != part->user) - (use->place != use->mem_node)) *
				  use->weight;
	}
	return fmax(remote, 0);
}

double analysis_if_interleaved(const struct analysis *analysis)
{
	const struct topology *topology = &analysis->snapshot->topology;
	double remote = analysis_if_migrated(analysis, false);

	vec_each(part, &analysis->parts.list) {
		struct idset users = { 0 };

		if (part->ownership == PART_SHARED && !analysis_is_bound(analysis, part))
			part_destinations(part, topology, &users);
		for (const struct page_use *use = part->uses;
		     idset_count(&users) && use < part->uses + part->count; use++) {
			const double local =
				idset_has(&users, topology->nodes.items[use->place].id) /
				(double)idset_count(&users);

			remote += (1 - local - (use->place != use->mem_node)) * use->weight;
		}
		idset_free(&users);
	}
	return fmax(remote, 0);
}

int analysis_server(const struct analysis *analysis, enum mobility mobility, double *share)
{
	AUTO_FREE double *servers = xcalloc(node_count(analysis), sizeof(double));
	int node;

	vec_each(flow, &analysis->flows)
		if (flow->mobility == mobility && flow->remote)
			servers[flow->mem_node] += flow->weight;
	node = largest(servers, node_count(analysis));
	*share = servers[node] / analysis->remote_by_mobility[mobility];
	return node;
}

static const struct mapping *heaviest_segment(const struct analysis *analysis)
{
	const struct snapshot *snapshot = analysis->snapshot;
	AUTO_FREE double *weights = xcalloc(snapshot->areas.count, sizeof(double));

	vec_each(cell, &snapshot->cells[BY_BAND])
		if (cell_owner(snapshot, cell) == analysis->process &&
		    cell_locality(snapshot, cell) == REMOTE &&
		    mobility_of(analysis, cell) == MOBILITY_SHARED)
			weights[cell->key.area] += cell->weight;
	return &snapshot->areas.items[largest(weights, snapshot->areas.count)].mapping;
}

int analysis_segment(const struct analysis *analysis, double *made, double *served)
{
	const struct snapshot *snapshot = analysis->snapshot;
	const struct mapping *segment = heaviest_segment(analysis);
	AUTO_FREE double *places = xcalloc(node_count(analysis), sizeof(double));
	AUTO_FREE double *servers = xcalloc(node_count(analysis), sizeof(double));
	double weight = 0;
	int node;

	vec_each(cell, &snapshot->cells[BY_BAND]) {
		const struct mapping *mapping = &snapshot->areas.items[cell->key.area].mapping;

		/* What a fork left shared has no inode, and is at the same address. */
		if (mapping->inode != segment->inode || mapping->device != segment->device ||
		    (!segment->inode && mapping->start != segment->start) ||
		    cell->key.place == CELL_NO_NODE || cell->key.mem_node == CELL_NO_NODE ||
		    cell_locality(snapshot, cell) == NEITHER)
			continue;
		places[cell->key.place] += cell->weight;
		servers[cell->key.mem_node] += cell->weight;
		weight += cell->weight;
	}
	node = largest(servers, node_count(analysis));
	*made = places[largest(places, node_count(analysis))] / weight;
	*served = servers[node] / weight;
	return node;
}
