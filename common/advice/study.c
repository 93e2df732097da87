#include "common/advice/study.h"

#include "common/util/clock.h"

#include <math.h>

/* A thread that makes more than this of its accesses from its main node does not wander. */
#define SETTLED_SHARE 0.9

static size_t node_count(const struct study *study)
{
	return study->snapshot->topology.nodes.count;
}

static int largest(const double *weights, size_t count)
{
	size_t best = 0;

	for (size_t i = 1; i < count; i++)
		best = weights[i] > weights[best] ? i : best;
	return (int)best;
}

static bool keeps_off(const struct study *study, const struct binding *binding,
		      const struct node *node)
{
	return study->constraints && node_has_memory(node) &&
	       (!idset_has(&study->constraints->mems, node->id) ||
		binding_opposes(binding, node->id));
}

static enum grip grip_of(const struct study *study, const struct cell *cell)
{
	const struct node *place = snapshot_node(study->snapshot, cell->key.place);
	const struct mapping *mapping = &study->snapshot->areas.items[cell->key.area].mapping;
	const struct binding *binding = constraints_binding(study->constraints, mapping->start);

	if (!place || cell->key.mem_node == CELL_NO_NODE)
		return GRIP_UNKNOWN;
	if (cell->key.area == AREA_KERNEL)
		return GRIP_KERNEL;
	if (binding->policy == POLICY_INTERLEAVED)
		return GRIP_INTERLEAVED;
	if (keeps_off(study, binding, place))
		return GRIP_BOUND;
	return (binding->shared || binding->giant) && cell->key.area != AREA_UNKNOWN ? GRIP_SHARED
										     : GRIP_FREE;
}

static int compare_flows(const void *a, const void *b)
{
	return COMPARE(((const struct flow *)a)->thread, ((const struct flow *)b)->thread);
}

static void collect_flows(struct study *study)
{
	const struct snapshot *snapshot = study->snapshot;

	vec_each(cell, &snapshot->cells[BY_BAND]) {
		const enum locality locality = cell_owner(snapshot, cell) == study->process
						       ? cell_locality(snapshot, cell)
						       : NEITHER;

		if (locality != NEITHER)
			vec_add(&study->flows,
				(struct flow){ cell->key.thread, cell->key.place,
					       cell->key.mem_node, grip_of(study, cell),
					       locality == REMOTE, cell->weight, cell->square });
	}
	vec_sort(&study->flows, compare_flows);
}

static void sum_flows(struct study *study)
{
	AUTO_FREE double *places = xcalloc(node_count(study), sizeof(double));
	AUTO_FREE double *servers = xcalloc(node_count(study), sizeof(double));
	AUTO_FREE double *remotes = xcalloc(node_count(study), sizeof(double));
	double known = 0;

	vec_each(flow, &study->flows) {
		study->total += flow->weight;
		study->remote += flow->remote * flow->weight;
		study->remote_by_grip[flow->grip] += flow->remote * flow->weight;
		if (flow->grip >= GRIP_INTERLEAVED)
			continue;
		known += flow->weight;
		places[flow->place] += flow->weight;
		servers[flow->mem_node] += flow->weight;
		remotes[flow->mem_node] += flow->remote * flow->weight;
		if (!node_has_cpus(snapshot_node(study->snapshot, (size_t)flow->mem_node)))
			study->slow += flow->weight;
	}
	study->home = largest(places, node_count(study));
	study->far = largest(remotes, node_count(study));
	study->far_remote = remotes[study->far];
	study->home_share = known > 0 ? places[study->home] / known : 0;
	study->far_share = known > 0 ? servers[study->far] / known : 0;
}

/* Where the kernel's buffers will be after a move cannot be told, so its part is left as it is. */
static bool is_remote_from(const struct flow *flow, int node)
{
	return flow->grip >= GRIP_KERNEL ? flow->remote : flow->mem_node != node;
}

static double cores_of(const struct snapshot *snapshot, const struct snap_task *task)
{
	return fmax(task->run_ns / (snapshot->seconds * NS_PER_S), 0);
}

static void berth_thread(struct study *study, const struct flow *first, const struct flow *end)
{
	const struct snap_task *thread = &study->snapshot->threads.items[first->thread];
	AUTO_FREE double *places = xcalloc(node_count(study), sizeof(double));
	AUTO_FREE double *servers = xcalloc(node_count(study), sizeof(double));
	double weight = 0, square = 0, remote = 0;
	bool sure;
	int node;

	for (const struct flow *flow = first; flow < end; flow++) {
		if (flow->grip >= GRIP_INTERLEAVED)
			continue;
		places[flow->place] += flow->weight;
		servers[flow->mem_node] += flow->weight;
		weight += flow->weight;
		square += flow->square;
		remote += flow->remote * flow->weight;
	}
	node = largest(servers, node_count(study));
	sure = weight > 0 && partition_is_sure(servers[node] / weight, weight * weight / square);
	if (places[largest(places, node_count(study))] < SETTLED_SHARE * weight)
		study->wandered += remote;
	for (const struct flow *flow = first; flow < end; flow++)
		study->remote_if_berthed +=
			(sure ? is_remote_from(flow, node) : flow->remote) * flow->weight;
	if (sure && !thread->exited)
		vec_add(&study->berths,
			(struct berth){ thread->id, node, cores_of(study->snapshot, thread) });
}

static void find_parts(struct study *study)
{
	size_t kept = 0;

	study->visits.piece_bytes = HUGE_PAGE_BYTES;
	visits_add_process(&study->visits, study->snapshot, study->process);
	partition(&study->parts, &study->visits, study->snapshot);
	vec_each(part, &study->parts.list) {
		const struct binding *binding =
			constraints_binding(study->constraints, part->start);

		if (binding->policy != POLICY_INTERLEAVED && !binding->shared && !binding->giant)
			study->parts.list.items[kept++] = *part;
	}
	study->parts.list.count = kept;
}

void study_start(struct study *study, const struct snapshot *snapshot, size_t process,
		 const struct constraints *constraints)
{
	*study = (struct study){ snapshot, process, constraints,
				 .cores = cores_of(snapshot, &snapshot->processes.items[process]) };
	collect_flows(study);
	sum_flows(study);
	for (size_t first = 0, end = 0; first < study->flows.count; first = end) {
		while (end < study->flows.count &&
		       study->flows.items[end].thread == study->flows.items[first].thread)
			end++;
		berth_thread(study, &study->flows.items[first], &study->flows.items[end]);
	}
	find_parts(study);
}

void study_free(struct study *study)
{
	vec_free(&study->flows);
	vec_free(&study->berths);
	vec_free(&study->parts.list);
	visits_free(&study->visits);
}

double study_if_threads_moved(const struct study *study, int node)
{
	double remote = 0;

	vec_each(flow, &study->flows)
		remote += is_remote_from(flow, node) * flow->weight;
	return remote;
}

double study_if_pages_moved(const struct study *study, int node, unsigned int grips)
{
	double remote = 0;

	vec_each(flow, &study->flows)
		remote += (grips >> flow->grip & 1 ? flow->place != node : flow->remote) *
			  flow->weight;
	return remote;
}

double study_if_gathered(const struct study *study, int node)
{
	double remote = 0;

	vec_each(flow, &study->flows)
		remote += (flow->grip != GRIP_FREE && is_remote_from(flow, node)) * flow->weight;
	return remote;
}

bool study_is_bound(const struct study *study, const struct part *part)
{
	const struct binding *binding = constraints_binding(study->constraints, part->start);
	struct idset takers = { 0 };
	bool bound = false;

	part_takers(part, &study->snapshot->topology, &takers);
	idset_each(id, &takers)
		bound |= binding_opposes(binding, id);
	idset_free(&takers);
	return bound;
}

double study_if_migrated(const struct study *study, bool forced)
{
	double remote = study->remote;

	vec_each(part, &study->parts.list) {
		if (part->tenure != PART_OWNED || (!forced && study_is_bound(study, part)) ||
		    !node_has_memory(snapshot_node(study->snapshot, (size_t)part->user)))
			continue;
		for (const struct visit *visit = part->visits; visit < part->visits + part->count;
		     visit++)
			remote +=
				((visit->place != part->user) - (visit->place != visit->mem_node)) *
				visit->weight;
	}
	return fmax(remote, 0);
}

double study_if_interleaved(const struct study *study)
{
	const struct topology *topology = &study->snapshot->topology;
	double remote = study_if_migrated(study, false);

	vec_each(part, &study->parts.list) {
		struct idset users = { 0 };

		if (part->tenure == PART_SHARED && !study_is_bound(study, part))
			part_takers(part, topology, &users);
		for (const struct visit *visit = part->visits;
		     idset_count(&users) && visit < part->visits + part->count; visit++) {
			const double local =
				idset_has(&users, topology->nodes.items[visit->place].id) /
				(double)idset_count(&users);

			remote += (1 - local - (visit->place != visit->mem_node)) * visit->weight;
		}
		idset_free(&users);
	}
	return fmax(remote, 0);
}

int study_server(const struct study *study, enum grip grip, double *share)
{
	AUTO_FREE double *servers = xcalloc(node_count(study), sizeof(double));
	int node;

	vec_each(flow, &study->flows)
		if (flow->grip == grip && flow->remote)
			servers[flow->mem_node] += flow->weight;
	node = largest(servers, node_count(study));
	*share = servers[node] / study->remote_by_grip[grip];
	return node;
}

static const struct mapping *heaviest_segment(const struct study *study)
{
	const struct snapshot *snapshot = study->snapshot;
	AUTO_FREE double *weights = xcalloc(snapshot->areas.count, sizeof(double));

	vec_each(cell, &snapshot->cells[BY_BAND])
		if (cell_owner(snapshot, cell) == study->process &&
		    cell_locality(snapshot, cell) == REMOTE && grip_of(study, cell) == GRIP_SHARED)
			weights[cell->key.area] += cell->weight;
	return &snapshot->areas.items[largest(weights, snapshot->areas.count)].mapping;
}

int study_segment(const struct study *study, double *made, double *served)
{
	const struct snapshot *snapshot = study->snapshot;
	const struct mapping *segment = heaviest_segment(study);
	AUTO_FREE double *places = xcalloc(node_count(study), sizeof(double));
	AUTO_FREE double *servers = xcalloc(node_count(study), sizeof(double));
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
	node = largest(servers, node_count(study));
	*made = places[largest(places, node_count(study))] / weight;
	*served = servers[node] / weight;
	return node;
}
