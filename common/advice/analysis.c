#include "common/advice/analysis.h"

#include "common/advice/thresholds.h"
#include "common/stats/cost.h"

#include <math.h>

/* The thread of a flow that stands for one out of scope, and for any in scope. */
#define UNSEEN UINT32_MAX
#define ANY_THREAD (UNSEEN - 1)

/* A weight for each node. The caller frees them. */
static double *new_weights(const struct analysis *analysis)
{
	return xcalloc((size_t)node_count(analysis), sizeof(double));
}

static int largest(const struct analysis *analysis, const double *weights)
{
	int best = 0;

	for (int i = 1; i < node_count(analysis); i++)
		best = weights[i] > weights[best] ? i : best;
	return best;
}

static bool keeps_off(const struct analysis *analysis, const struct binding *binding,
		      const struct node *node)
{
	return node_has_memory(node) &&
	       ((analysis->constraints && !idset_has(&analysis->constraints->mems, node->id)) ||
		binding_opposes(binding, node->id));
}

static const struct binding *binding_at(const struct analysis *analysis, int pid, uint64_t address)
{
	return constraints_binding(constraints_of(analysis->constraints, pid), address);
}

static const struct binding *binding_of_cell(const struct analysis *analysis,
					     const struct cell *cell)
{
	const struct snapshot *snapshot = analysis->snapshot;

	return binding_at(analysis, cell_process(snapshot, cell)->id,
			  snapshot->areas.items[cell->key.area].mapping.start);
}

/* The kernel does not say which pages are pinned, so this is for most of them or none. */
static bool is_pinned(const struct analysis *analysis)
{
	const struct constraints *constraints = analysis->constraints;

	return constraints &&
	       (analysis->workload->move_failed ||
		constraints->pinned_bytes > node_bytes_total(&constraints->resident) / 2);
}

bool analysis_keeps_interleave(const struct analysis *analysis)
{
	return !(analysis->interleaved_mixing.high < WORTH_INTERLEAVING);
}

static enum mobility mobility_of(const struct analysis *analysis, const struct node *place,
				 const struct binding *binding, bool shared)
{
	/* An interleave that leaves out the user's node is a binding to the others. */
	if (binding->policy == POLICY_INTERLEAVED &&
	    ((idset_has(&binding->nodes, place->id) && analysis_keeps_interleave(analysis)) ||
	     !node_has_memory(place)))
		return MOBILITY_INTERLEAVED;
	if (is_pinned(analysis))
		return MOBILITY_PINNED;
	if (keeps_off(analysis, binding, place))
		return MOBILITY_BOUND;
	return shared ? MOBILITY_SHARED : MOBILITY_FREE;
}

static bool is_cached_file(const struct mapping *mapping, const struct binding *binding)
{
	return mapping_is_common(mapping) && !segment_name_is_shared(mapping->name) &&
	       !binding->huge && !binding->giant;
}

static void keep_heavier(struct heaviest *heaviest, const struct mapping *mapping, double weight)
{
	if (weight > heaviest->weight)
		*heaviest = (struct heaviest){ mapping, weight };
}

double analysis_unseen_scale(const struct analysis *analysis)
{
	return 1 / fmax(analysis->workload->cores, LEAST_MODEL_CORES);
}

static void note_bound(struct analysis *analysis, const struct binding *binding,
		       const struct node *place, double weight)
{
	analysis->bound_by[binding->owner] += weight;
	if (binding->policy == POLICY_INTERLEAVED && idset_has(&binding->nodes, place->id))
		analysis->interleaved += weight;
}

bool analysis_is_forked(const struct analysis *analysis, const struct cell *cell)
{
	return binding_of_cell(analysis, cell)->forked;
}

void analysis_add_points(struct analysis *analysis, const struct page_point *const *points,
			 size_t count)
{
	const struct snapshot *snapshot = analysis->snapshot;
	VEC(const struct page_point *) interleaved = { 0 };
	size_t forked = 0;

	for (size_t i = 0; i < count; i++) {
		const struct cell *cell = points[i]->cell;
		const struct mapping *mapping = &snapshot->areas.items[cell->key.area].mapping;
		const struct binding *binding = binding_of_cell(analysis, cell);

		if (binding->policy == POLICY_INTERLEAVED)
			vec_add(&interleaved, points[i]);
		analysis->placed += (double)cell->count;
		forked += binding->shared && !mapping_is_common(mapping);
	}
	/* What a fork left shared has no name by which its other users' samples could be found. */
	analysis->mixing = (double)forked > HARMLESS_SHARED * (double)count
				   ? estimate_exact(NAN)
				   : mixing_of(points, count);
	analysis->interleaved_mixing = mixing_of(interleaved.items, interleaved.count);
	analysis->only_read = mixing_is_only_read(points, count, snapshot);
	vec_free(&interleaved);
}

static void add_flow(struct analysis *analysis, const struct cell *cell, uint32_t thread)
{
	const struct snapshot *snapshot = analysis->snapshot;
	const struct mapping *mapping = &snapshot->areas.items[cell->key.area].mapping;
	const struct binding *binding = binding_of_cell(analysis, cell);
	const struct node *place = snapshot_node(snapshot, cell->key.place);
	const bool shared = (binding->shared || binding->giant) && cell->key.area >= AREA_FIRST;
	struct flow flow = { thread,	       cell->key.place,	       cell->key.mem_node,
			     MOBILITY_UNKNOWN, .weight = cell->weight, cell->square };

	flow.remote = thread == UNSEEN ? flow.place != flow.mem_node
				       : cell_locality(snapshot, cell) == REMOTE;
	if (place && flow.mem_node != CELL_NO_NODE)
		flow.mobility = cell->key.area == AREA_KERNEL
					? MOBILITY_KERNEL
					: mobility_of(analysis, place, binding, shared);
	vec_add(&analysis->flows, flow);
	if (!flow.remote || flow.mobility >= MOBILITY_INTERLEAVED)
		return;
	if (flow.mobility == MOBILITY_BOUND) {
		note_bound(analysis, binding, place, flow.weight);
	} else if (is_cached_file(mapping, binding)) {
		analysis->cached += flow.weight;
		if (thread != UNSEEN)
			keep_heavier(&analysis->file, mapping, flow.weight);
	}
	if (flow.mobility == MOBILITY_SHARED && thread != UNSEEN)
		keep_heavier(&analysis->segment, mapping, flow.weight);
}

void analysis_add_cell(struct analysis *analysis, const struct cell *cell)
{
	const double scale = analysis_unseen_scale(analysis);
	struct cell copy = cell_by_cost(cell);

	if (cell_locality(analysis->snapshot, cell) == NEITHER)
		return;
	add_flow(analysis, &copy, cell->key.thread);
	if (!mapping_is_common(&analysis->snapshot->areas.items[cell->key.area].mapping))
		return;
	copy.weight *= scale;
	copy.square *= scale * scale;
	vec_each(node, &analysis->workload->unseen) {
		copy.key.place = (uint16_t)*node;
		add_flow(analysis, &copy, UNSEEN);
	}
}

void analysis_add_part(struct analysis *analysis, const struct part *part, int pid)
{
	const struct binding *binding = binding_at(analysis, pid, part->start);

	if ((binding->policy == POLICY_INTERLEAVED && analysis_keeps_interleave(analysis)) ||
	    binding->shared || binding->giant || (binding->forked && part->contested) ||
	    is_pinned(analysis))
		return;
	vec_add(&analysis->parts.list, *part);
	vec_add(&analysis->bindings, binding);
}

/* No address is known, so any policy that is against the threads' node is taken for all pages. */
static void add_pages(struct analysis *analysis, const struct inventory_process *entry,
		      struct flow flow)
{
	const struct constraints *all = analysis->constraints;
	const struct node *place = node_of(analysis, flow.place),
			  *node = node_of(analysis, flow.mem_node);
	struct binding listed = { 0 };
	const struct binding *binding =
		all ? constraints_opposing(constraints_of(all, entry->pid), place->id) : &listed;
	const bool shared = all && node_bytes_of(&all->shared, node->id) >
					   node_bytes_of(&all->resident, node->id) / 2;
	const double each = flow.weight / idset_count(&entry->runs_on) /
			    (double)footprint_outside(&entry->footprint, NULL);

	if (!all && entry->policy)
		listed.policy = policy_parse(entry->policy, &listed.nodes);
	flow.remote = place != node;
	/* What is on a node without CPUs may be there because it is cold. */
	flow.mobility = node_has_cpus(node) ? mobility_of(analysis, place, binding, shared)
					    : MOBILITY_UNKNOWN;
	for (int kind = 0; kind < MEMORY_KINDS; kind++) {
		flow.weight =
			each * (double)node_bytes_of(&entry->footprint.resident[kind], node->id);
		if (!(flow.weight > 0))
			continue;
		vec_add(&analysis->flows, flow);
		if (flow.remote && flow.mobility == MOBILITY_BOUND)
			note_bound(analysis, binding, place, flow.weight);
		analysis->cached += (flow.remote && kind == MEMORY_FILE) * flow.weight;
	}
	idset_free(&listed.nodes);
}

static void add_process(struct analysis *analysis, const struct inventory_process *entry,
			uint32_t thread, double cores)
{
	/* What fits in the cache explains nothing. */
	const bool is_away = entry && process_share_away(entry) > 0;

	for (int place = 0; entry && place < node_count(analysis); place++)
		if (idset_has(&entry->runs_on, node_of(analysis, place)->id))
			for (int node = 0; node < node_count(analysis); node++)
				if (is_away ||
				    idset_has(&entry->runs_on, node_of(analysis, node)->id))
					add_pages(analysis, entry,
						  (struct flow){ thread, place, node,
								 .weight = cores });
}

/* At most: the share of its work that is not on the node that has most. */
static double mixing_by_placement(const struct analysis *analysis)
{
	AUTO_FREE double *cores = new_weights(analysis);
	double all = (double)analysis->workload->unseen.count;

	vec_each(node, &analysis->workload->unseen)
		cores[*node]++;
	vec_each(index, &analysis->workload->processes) {
		const struct snap_task *process = &analysis->snapshot->processes.items[*index];

		all += task_cores(analysis->snapshot, process);
		for (int node = 0; process->entry && node < node_count(analysis); node++)
			if (idset_has(&process->entry->runs_on, node_of(analysis, node)->id))
				cores[node] += task_cores(analysis->snapshot, process) /
					       idset_count(&process->entry->runs_on);
	}
	return 1 - cores[largest(analysis, cores)] / all;
}

/* At most: a process's private memory is shared only by the nodes that it runs on. */
static struct estimate own_mixing_by_placement(const struct analysis *analysis, double of_service)
{
	double all = (double)analysis->workload->unseen.count, mixed = all * of_service;

	vec_each(index, &analysis->workload->processes) {
		const struct snap_task *process = &analysis->snapshot->processes.items[*index];
		const struct inventory_process *entry = process->entry;
		const double cores = task_cores(analysis->snapshot, process);
		double private;

		if (!entry || !idset_count(&entry->runs_on) ||
		    !footprint_outside(&entry->footprint, NULL))
			continue;
		private = (double)node_bytes_total(&entry->footprint.resident[MEMORY_PRIVATE]) /
			  (double)footprint_outside(&entry->footprint, NULL);
		all += cores;
		mixed += cores * (private * (1 - 1.0 / idset_count(&entry->runs_on)) +
				  (1 - private) * of_service);
	}
	return (struct estimate){ mixed / all, 0, mixed / all };
}

void analysis_add_placement(struct analysis *analysis)
{
	analysis->mixing = own_mixing_by_placement(analysis, mixing_by_placement(analysis));
	analysis->interleaved_mixing = analysis->mixing;
	vec_each(index, &analysis->workload->processes) {
		const struct snap_task *process = &analysis->snapshot->processes.items[*index];

		add_process(analysis, process->entry, ANY_THREAD,
			    task_cores(analysis->snapshot, process));
	}
	vec_each(entry, &analysis->workload->entries)
		vec_each(thread, &(*entry)->threads)
			if (!(*entry)->in_scope && thread->running)
				add_process(analysis, *entry, UNSEEN, 1);
}

static int compare_flows(const void *a, const void *b)
{
	return COMPARE(((const struct flow *)a)->thread, ((const struct flow *)b)->thread);
}

static void sum_flows(struct analysis *analysis)
{
	double *places = analysis->made_on = new_weights(analysis);
	double *servers = analysis->served_by = new_weights(analysis);
	AUTO_FREE double *remotes = new_weights(analysis);
	double known = 0;

	vec_each(flow, &analysis->flows) {
		analysis->total += flow->weight;
		analysis->remote += flow->remote * flow->weight;
		analysis->remote_by_mobility[flow->mobility] += flow->remote * flow->weight;
		if (flow->mobility >= MOBILITY_INTERLEAVED)
			continue;
		known += flow->weight;
		analysis->own_remote += flow->remote * flow->weight;
		places[flow->place] += flow->weight;
		servers[flow->mem_node] += flow->weight;
		remotes[flow->mem_node] += flow->remote * flow->weight;
		if (!node_has_cpus(node_of(analysis, flow->mem_node)))
			analysis->slow += flow->weight;
	}
	analysis->home = largest(analysis, places);
	analysis->far = largest(analysis, remotes);
	analysis->far_remote = remotes[analysis->far];
	analysis->home_share = known > 0 ? places[analysis->home] / known : 0;
	analysis->far_share = known > 0 ? servers[analysis->far] / known : 0;
}

static void pin_thread(struct analysis *analysis, const struct flow *first, const struct flow *end)
{
	const struct snap_task *thread =
		first->thread >= ANY_THREAD ? NULL
					    : &analysis->snapshot->threads.items[first->thread];
	AUTO_FREE double *places = new_weights(analysis);
	AUTO_FREE double *servers = new_weights(analysis);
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
	node = largest(analysis, servers);
	sure = thread && weight > 0 &&
	       partition_is_sure(servers[node] / weight, weight * weight / square);
	if (thread && places[largest(analysis, places)] < ONE_NODE * weight)
		analysis->wandered += remote;
	for (const struct flow *flow = first; flow < end; flow++)
		analysis->remote_if_pinned +=
			(sure && flow->mobility < MOBILITY_KERNEL ? flow->mem_node != node
								  : flow->remote) *
			flow->weight;
	if (sure && !thread->exited)
		vec_add(&analysis->pins,
			(struct thread_pin){ thread->id, node,
					     isnan(thread->run_ns)
						     ? analysis->cores * weight / analysis->total
						     : task_cores(analysis->snapshot, thread),
					     largest(analysis, places) });
}

static void place_cores(struct analysis *analysis)
{
	const struct workload *workload = analysis->workload;
	double *cores = analysis->cores_on = new_weights(analysis);
	double seen = 0;

	vec_each(flow, &analysis->flows)
		if (flow->thread != UNSEEN && flow->place != CELL_NO_NODE)
			seen += flow->weight;
	vec_each(flow, &analysis->flows)
		if (flow->thread != UNSEEN && flow->place != CELL_NO_NODE)
			cores[flow->place] += workload->cores * flow->weight / seen;
	vec_each(node, &workload->unseen)
		cores[*node]++;
	analysis->cores = workload->cores + (double)workload->unseen.count;
}

void analysis_sum_up(struct analysis *analysis)
{
	vec_sort(&analysis->flows, compare_flows);
	sum_flows(analysis);
	place_cores(analysis);
	for (size_t first = 0, end = 0; first < analysis->flows.count; first = end) {
		while (end < analysis->flows.count &&
		       analysis->flows.items[end].thread == analysis->flows.items[first].thread)
			end++;
		pin_thread(analysis, &analysis->flows.items[first], &analysis->flows.items[end]);
	}
}

void analysis_free(struct analysis *analysis)
{
	vec_free(&analysis->flows);
	vec_free(&analysis->pins);
	vec_free(&analysis->parts.list);
	vec_free(&analysis->bindings);
	free(analysis->cores_on);
	free(analysis->made_on);
	free(analysis->served_by);
}

double analysis_if_moved(const struct analysis *analysis, int node, unsigned int threads,
			 unsigned int pages)
{
	double remote = 0;

	vec_each(flow, &analysis->flows) {
		const unsigned int kind = 1U << flow->mobility;
		const int from = threads & kind ? node : flow->place,
			  to = pages & kind ? node : flow->mem_node;

		remote += ((threads | pages) & kind ? from != to : flow->remote) * flow->weight;
	}
	return remote;
}

double analysis_if_nothing_follows(const struct analysis *analysis, int node)
{
	return analysis_if_moved(analysis, node, FLOWS_BEFORE(MOBILITY_UNKNOWN), 0);
}

struct idset analysis_destinations(const struct analysis *analysis, const struct part *part,
				   enum migrate_mode mode)
{
	const struct binding *binding = analysis->bindings.items[part - analysis->parts.list.items];
	struct idset nodes = part_destinations(part, &analysis->snapshot->topology);
	bool moves = part->ownership == PART_OWNED ||
		     (part->ownership == PART_SHARED && mode == MIGRATE_INTERLEAVE);

	idset_each(id, &nodes)
		moves &= mode == MIGRATE_FORCE || !binding_opposes(binding, id);
	if (!moves)
		idset_free(&nodes);
	return nodes;
}

double analysis_if_migrated(const struct analysis *analysis, enum migrate_mode mode)
{
	double remote = analysis->remote;

	vec_each(part, &analysis->parts.list) {
		struct idset nodes = analysis_destinations(analysis, part, mode);
		const double count = idset_count(&nodes);

		for (size_t i = 0; count > 0 && i < part->count; i++) {
			const struct page_use *use = &part->uses[i];
			const double local =
				idset_has(&nodes, node_of(analysis, use->place)->id) / count;

			remote += (1 - local - (use->place != use->mem_node)) * use->weight;
		}
		idset_free(&nodes);
	}
	return fmax(remote, 0);
}

int analysis_server(const struct analysis *analysis, enum mobility mobility, double *share)
{
	AUTO_FREE double *servers = new_weights(analysis);
	int node;

	vec_each(flow, &analysis->flows)
		if (flow->mobility == mobility && flow->remote)
			servers[flow->mem_node] += flow->weight;
	node = largest(analysis, servers);
	*share = servers[node] / analysis->remote_by_mobility[mobility];
	return node;
}

int analysis_segment(const struct analysis *analysis, double *made, double *served)
{
	const struct snapshot *snapshot = analysis->snapshot;
	const struct mapping *segment = analysis->segment.mapping;
	AUTO_FREE double *places = new_weights(analysis);
	AUTO_FREE double *servers = new_weights(analysis);
	double weight = 0;
	int node;

	vec_each(cell, &snapshot->cells[BY_BAND]) {
		const struct mapping *mapping = &snapshot->areas.items[cell->key.area].mapping;
		const double cost = cell_by_cost(cell).weight;

		/* What a fork left shared has no inode, and is at the same address. */
		if (mapping->inode != segment->inode || mapping->device != segment->device ||
		    (!segment->inode && mapping->start != segment->start) ||
		    cell->key.place == CELL_NO_NODE || cell->key.mem_node == CELL_NO_NODE ||
		    cell_locality(snapshot, cell) == NEITHER)
			continue;
		places[cell->key.place] += cost;
		servers[cell->key.mem_node] += cost;
		weight += cost;
	}
	node = largest(analysis, servers);
	*made = places[largest(analysis, places)] / weight;
	*served = servers[node] / weight;
	return node;
}
