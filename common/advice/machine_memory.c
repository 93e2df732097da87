/* The causes in the kernel's reclaim: pressure on a node, and vm.zone_reclaim_mode. */
#include "common/advice/machine_exam.h"

#include "common/util/text.h"

#include <math.h>

static double total_of(const struct snapshot *snapshot, int node)
{
	return (double)snapshot->topology.nodes.items[node].memory.total;
}

static double clean_cache(const struct snapshot *snapshot, int node)
{
	const struct node_state *state = &snapshot->nodes[node].state;
	const struct node_memory *memory = &snapshot->topology.nodes.items[node].memory;

	return fmax(state->page_cache - state->shared - (double)memory->dirty, 0);
}

double machine_room(const struct snapshot *snapshot, int node)
{
	return fmax(snapshot->nodes[node].state.spare, 0) + clean_cache(snapshot, node);
}

/* At any reading of the last seconds, so that the kill of a service does not hide what led to it.
 */
static bool was_full(const struct snapshot *snapshot, int node)
{
	return total_of(snapshot, node) > 0 &&
	       machine_counts(snapshot, node)->spare < FULL_SHARE * total_of(snapshot, node);
}

double machine_cache_that_fills(const struct snapshot *snapshot, int id)
{
	const int node = topology_find(&snapshot->topology, id);

	return node != NO_NODE && snapshot->nodes[node].state.intervals &&
			       snapshot->nodes[node].state.spare <
				       ROOMY_SHARE * total_of(snapshot, node) &&
			       clean_cache(snapshot, node) > MUCH_CACHE * total_of(snapshot, node)
		       ? clean_cache(snapshot, node)
		       : 0;
}

/* A bound service can run out of memory, so it has to have room to grow. */
enum start_policy machine_start_policy(const struct snapshot *snapshot,
				       const struct constraints *constraints, int id)
{
	const int node = topology_find(&snapshot->topology, id);
	const double size = (double)node_bytes_total(&constraints->resident),
		     there = (double)node_bytes_of(&constraints->resident, id);

	return machine_cache_that_fills(snapshot, id) > 0 &&
			       size > there + snapshot->nodes[node].state.spare &&
			       size <= BOUND_FILL * (there + machine_room(snapshot, node))
		       ? START_BOUND
		       : START_PREFERRED;
}

static double bytes_of(const struct snapshot *snapshot, int node, enum vm_counter counter)
{
	return machine_counts(snapshot, node)->counts[counter] *
	       (double)topology_page_bytes(&snapshot->topology);
}

/* The kernel counts neither what a cgroup's own limit reclaims, nor the node. */
static double reclaimed_bytes(const struct snapshot *snapshot)
{
	return bytes_of(snapshot, NO_NODE, VM_RECLAIMED) -
	       fmax(bytes_of(snapshot, NO_NODE, VM_DEMOTED), 0);
}

/* Nodes that kept much free; or with `cache_too`, that could drop as much cache. */
static void find_room(const struct snapshot *snapshot, int full, bool cache_too,
		      struct machine_finding *finding)
{
	for (int node = 0; node < (int)snapshot->topology.nodes.count; node++) {
		const double room = cache_too ? machine_room(snapshot, node)
					      : machine_counts(snapshot, node)->spare;

		if (node == full || !(room > 0) ||
		    room < (cache_too ? MUCH_CACHE : ROOMY_SHARE) * total_of(snapshot, node))
			continue;
		idset_add(&finding->others, snapshot_node(snapshot, (size_t)node)->id);
		finding->bytes += room;
	}
}

/* A preference and an interleave give way when their nodes are full, and a binding does not. */
static bool policy_excludes(const char *policy, const struct idset *others)
{
	AUTO_FREE struct idset nodes = { 0 };

	return policy && text_starts(policy, "bind") && policy_parse(policy, &nodes) &&
	       !idset_intersects(&nodes, others);
}

static bool cpuset_excludes(const struct inventory_process *entry, const struct idset *others)
{
	return idset_count(&entry->mems_allowed) && !idset_intersects(&entry->mems_allowed, others);
}

static bool policies_exclude(const struct inventory_process *entry, const struct idset *others)
{
	return policy_excludes(entry->policy, others) ||
	       vec_find(thread, &entry->threads, policy_excludes(thread->policy, others));
}

static double resident_on(const struct inventory_process *entry, int id)
{
	double bytes = 0;

	for (int kind = 0; kind < MEMORY_KINDS; kind++)
		bytes += (double)node_bytes_of(&entry->footprint.resident[kind], id);
	return bytes;
}

/* Of the services that ran and may not use the other nodes, the one with most on this one. */
static void find_bound(const struct machine_exam *exam, int id, struct machine_finding *finding)
{
	double most = 0;

	for (const struct assessment *each = exam->services;
	     idset_count(&finding->others) && exam->count && each < exam->services + exam->count;
	     each++) {
		bool by_policy = false;
		double bytes = 0;

		vec_each(entry, &each->workload->entries) {
			const bool policy = policies_exclude(*entry, &finding->others);

			if (policy || cpuset_excludes(*entry, &finding->others))
				bytes += resident_on(*entry, id);
			by_policy |= policy;
		}
		if (bytes > most && each->workload->pids.count) {
			most = bytes;
			finding->service = each;
			finding->by_cpuset = !by_policy;
		}
	}
}

/* A memory policy cannot be changed from outside, so only a cpuset has a command for now. */
static void widen_binding(struct machine_exam *exam, int node, struct machine_finding *finding)
{
	struct start_settings lasting = { START_PREFERRED };
	struct service_analysis service;

	if (!machine_analyse(exam, finding->service, &service))
		return;
	idset_add(&lasting.nodes, snapshot_node(exam->snapshot, (size_t)node)->id);
	if (!idset_intersects(&service.workload.constraints->mems, &finding->others))
		idset_merge(&lasting.allowed, &finding->others);
	machine_take_remedy(finding, &service.analysis,
			    finding->by_cpuset
				    ? remedy_allow_nodes(&service.analysis, &finding->others)
				    : (struct remedy){ 0 },
			    lasting);
	/* The binding that is to go agrees with the preference, and would override it. */
	finding->lasting.policy_opposes = !finding->by_cpuset;
	analysis_free(&service.analysis);
}

/* A narrow scope is not judged by a node that it does not use. */
static bool scope_uses(const struct machine_exam *exam, int id)
{
	const struct snap_task *process;

	for (size_t i = 0;
	     exam->snapshot->census.narrow && (process = snapshot_any_process(exam->snapshot, i));
	     i++)
		if (!process->entry || !process->entry->footprint.known ||
		    idset_has(&process->entry->runs_on, id) ||
		    resident_on(process->entry, id) > CACHED_BYTES)
			return true;
	return !exam->snapshot->census.narrow;
}

/* Before Linux 5.9, a node does not count the pages that come back from swap. */
static double swapped_in(const struct snapshot *snapshot, int node)
{
	const double own = bytes_of(snapshot, node, VM_SWAP_REFAULTED);

	return isnan(own) ? bytes_of(snapshot, NO_NODE, VM_SWAPPED_IN) : own;
}

/*
 * The bytes whose loss hurts. Beside free memory, that is all that was swapped or had to be read
 * again. Where every node is full, to drop cache and to swap out cold pages is the kernel's job.
 */
static double harm_on(const struct snapshot *snapshot, int node, bool beside_free, bool bound)
{
	const bool starved = clean_cache(snapshot, node) < LITTLE_CACHE * total_of(snapshot, node);
	const double reread = bytes_of(snapshot, node, VM_REFAULTED),
		     reclaimed = reclaimed_bytes(snapshot);
	double harm = swapped_in(snapshot, node);

	if (beside_free)
		harm += reread + bytes_of(snapshot, node, VM_PAGED_OUT) +
			(starved && bound) * reclaimed;
	else
		harm += starved * reread / THRASHING;
	/* With less reclaim than that, it is a cgroup at its own limit. */
	return isnan(harm + reclaimed) ? NAN : fmin(harm, 2 * reclaimed);
}

/* Nodes that are short for the same reason share a finding. */
static void conclude_pressure(struct machine_exam *exam, struct machine_finding finding)
{
	struct machine_finding *same =
		vec_find(each, &exam->advice->machine,
			 each->cause == CAUSE_PRESSURE && !each->service && !finding.service &&
				 idset_equal(&each->others, &finding.others));

	if (same) {
		idset_merge(&finding.nodes, &same->nodes);
		finding.swapped += same->swapped;
		finding.reread += same->reread;
		*same = exam->advice->machine.items[--exam->advice->machine.count];
	}
	machine_conclude(exam, finding);
}

static void examine_node(struct machine_exam *exam, int node, bool zone_reclaim)
{
	const struct snapshot *snapshot = exam->snapshot;
	const int id = snapshot_node(snapshot, (size_t)node)->id;
	const double seconds = machine_counts(snapshot, node)->seconds;
	struct machine_finding finding = { CAUSE_PRESSURE, NAN };
	bool beside_free;

	find_room(snapshot, node, false, &finding);
	beside_free = idset_count(&finding.others);
	if (!beside_free)
		find_room(snapshot, node, true, &finding);
	find_bound(exam, id, &finding);
	if ((zone_reclaim && beside_free && !finding.service) ||
	    !machine_rate_exceeds(exam, harm_on(snapshot, node, beside_free, finding.service),
				  seconds, PRESSURE_BYTES_PER_S)) {
		idset_free(&finding.others);
		return;
	}
	idset_add(&finding.nodes, id);
	finding.swapped =
		(swapped_in(snapshot, node) + fmax(bytes_of(snapshot, node, VM_PAGED_OUT), 0)) /
		seconds;
	finding.reread = bytes_of(snapshot, node, VM_REFAULTED) / seconds;
	finding.reclaimed = reclaimed_bytes(snapshot) / seconds;
	if (finding.service)
		widen_binding(exam, node, &finding);
	conclude_pressure(exam, finding);
}

/* Returns whether that is a finding. An allocation that reclaims by itself has to wait for it. */
static bool examine_zone_reclaim(struct machine_exam *exam, const struct idset *full)
{
	const struct snapshot *snapshot = exam->snapshot;
	const double mode = snapshot->machine.zone_reclaim_mode,
		     seconds = machine_counts(snapshot, NO_NODE)->seconds,
		     bytes = bytes_of(snapshot, NO_NODE, VM_DIRECTLY_RECLAIMED);
	struct machine_finding finding = { CAUSE_ZONE_RECLAIM, NAN, .reclaimed = bytes / seconds };

	if (mode == 0 || snapshot->topology.nodes.count < 2)
		return false;
	exam->unread |= isnan(mode);
	if (isnan(mode) || !machine_rate_exceeds(exam, bytes, seconds, PRESSURE_BYTES_PER_S))
		return false;
	idset_merge(&finding.nodes, full);
	idset_each(id, full)
		finding.reread +=
			bytes_of(snapshot, topology_find(&snapshot->topology, id), VM_REFAULTED) /
			seconds;
	find_room(snapshot, NO_NODE, false, &finding);
	machine_turn_off(exam, &finding, "/proc/sys/vm/zone_reclaim_mode", (int)fmin(mode, 255));
	machine_conclude(exam, finding);
	return true;
}

/* The kernel does not reclaim from a node that has memory to spare, so that takes no watching. */
void machine_examine_memory(struct machine_exam *exam)
{
	const struct snapshot *snapshot = exam->snapshot;
	AUTO_FREE struct idset full = { 0 };
	bool zone_reclaim;

	for (int node = 0; node < (int)snapshot->topology.nodes.count; node++) {
		const struct node *each = snapshot_node(snapshot, (size_t)node);

		if (!node_has_memory(each))
			continue;
		if (!snapshot->nodes[node].state.intervals || !each->memory.known ||
		    isnan(machine_counts(snapshot, node)->spare))
			exam->unread = true;
		else if (was_full(snapshot, node) && scope_uses(exam, each->id))
			idset_add(&full, each->id);
	}
	exam->unread |= !snapshot->machine.intervals;
	if (!idset_count(&full) || !snapshot->machine.intervals)
		return;
	zone_reclaim = examine_zone_reclaim(exam, &full);
	idset_each(id, &full)
		examine_node(exam, topology_find(&snapshot->topology, id), zone_reclaim);
}
