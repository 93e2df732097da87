#include "common/advice/remedy.h"

#include <math.h>

/* Run time advances in scheduler ticks, so it can read a little over. */
#define CROWDING 1.03
/* Of the accesses: with more to shared pages, those are more than libraries. */
#define HARMLESS_SHARED 0.05
#define MOST_THREADS_NAMED 64
/* migratepages takes shared pages from their other users too; this much is only libraries. */
#define HARMLESS_SHARED_BYTES (UINT64_C(64) << 20)
/* How long --migrate takes to be sure, and what it then moves at half its default rate. */
#define MIGRATE_SECONDS 20
#define MIGRATE_BYTES_PER_S (UINT64_C(128) << 20)

static const struct remedy impossible = { 0 };

static const struct node *node_of(const struct analysis *analysis, int node)
{
	return snapshot_node(analysis->snapshot, (size_t)node);
}

static struct remedy offer(const struct analysis *analysis, double remote,
			   const struct action *actions)
{
	return (struct remedy){ true, analysis->constraints ? actions : NULL, remote };
}

static const struct action *on_process(const struct analysis *analysis, struct action action,
				       struct arena *arena)
{
	action.tasks = &analysis->snapshot->processes.items[analysis->process].id;
	action.task_count = 1;
	return action_keep(arena, action);
}

uint64_t remedy_bytes_away(const struct analysis *analysis, int node)
{
	uint64_t bytes = 0;

	vec_each(other, &analysis->snapshot->topology.nodes)
		if (analysis->constraints && other != node_of(analysis, node))
			bytes += node_bytes_of(&analysis->constraints->resident, other->id);
	return bytes;
}

uint64_t remedy_room(const struct analysis *analysis, int node)
{
	if (!node_has_memory(node_of(analysis, node)))
		return 0;
	if (!analysis->constraints)
		return UINT64_MAX;
	return idset_has(&analysis->constraints->mems, node_of(analysis, node)->id)
		       ? node_bytes_of(&analysis->constraints->room, node_of(analysis, node)->id)
		       : 0;
}

/* The node's CPUs that the process may have; none if they cannot do so much work. */
static struct idset cpus_for(const struct analysis *analysis, int node, double cores)
{
	struct idset cpus = { 0 };

	idset_each(cpu, &node_of(analysis, node)->cpus)
		if (!analysis->constraints || idset_has(&analysis->constraints->cpuset.cpus, cpu))
			idset_add(&cpus, cpu);
	if (CROWDING * idset_count(&cpus) < cores)
		idset_free(&cpus);
	return cpus;
}

/* NULL if the node cannot take them. */
static const struct action *move_threads(const struct analysis *analysis, int node,
					 const struct action *next, struct arena *arena)
{
	const struct action action = { ACTION_PIN_PROCESSES,
				       .cpus = cpus_for(analysis, node, analysis->cores),
				       .next = next };

	return idset_count(&action.cpus) ? on_process(analysis, action, arena) : NULL;
}

struct remedy remedy_move_threads(const struct analysis *analysis, int node, struct arena *arena)
{
	const struct action *action = move_threads(analysis, node, NULL, arena);

	return action ? offer(analysis, analysis_if_threads_moved(analysis, node), action)
		      : impossible;
}

struct remedy remedy_pin_threads(const struct analysis *analysis, struct arena *arena)
{
	AUTO_FREE double *cores = xcalloc(analysis->snapshot->topology.nodes.count, sizeof(double));
	const struct action *first = NULL;

	vec_each(pin, &analysis->pins)
		cores[pin->node] += pin->cores;
	if (!analysis->pins.count || analysis->pins.count > MOST_THREADS_NAMED)
		return impossible;
	for (size_t i = analysis->pins.count; i-- > 0;) {
		const struct thread_pin *pin = &analysis->pins.items[i];
		const struct action action = { ACTION_PIN_THREADS, &pin->tid, 1,
					       cpus_for(analysis, pin->node, cores[pin->node]),
					       .next = first };

		if (!idset_count(&action.cpus))
			return impossible;
		first = action_keep(arena, action);
	}
	return offer(analysis, analysis->remote_if_pinned, first);
}

static const struct action *move_all_pages(const struct analysis *analysis, int node,
					   struct arena *arena)
{
	struct action action = { ACTION_MOVE_ALL_PAGES, .to = node_of(analysis, node)->id };

	vec_each(other, &analysis->snapshot->topology.nodes)
		if (analysis->constraints && other != node_of(analysis, node) &&
		    node_bytes_of(&analysis->constraints->resident, other->id))
			idset_add(&action.nodes, other->id);
	return on_process(analysis, action, arena);
}

/* migratepages moves every page, whatever its policy and whoever else uses it. */
static bool may_move_everything(const struct analysis *analysis, int node)
{
	if (!analysis->constraints)
		return true;
	vec_each(binding, &analysis->constraints->bindings)
		if (binding->giant || binding_opposes(binding, node_of(analysis, node)->id))
			return false;
	return node_bytes_total(&analysis->constraints->shared) <= HARMLESS_SHARED_BYTES &&
	       analysis->remote_by_mobility[MOBILITY_SHARED] <= HARMLESS_SHARED * analysis->total &&
	       remedy_bytes_away(analysis, node);
}

struct remedy remedy_move_pages(const struct analysis *analysis, int node, struct arena *arena)
{
	if (!may_move_everything(analysis, node) ||
	    remedy_room(analysis, node) <= remedy_bytes_away(analysis, node))
		return impossible;
	return offer(
		analysis,
		analysis_if_pages_moved(analysis, node, 1 << MOBILITY_FREE | 1 << MOBILITY_SHARED),
		move_all_pages(analysis, node, arena));
}

struct remedy remedy_gather(const struct analysis *analysis, int node, struct arena *arena)
{
	const struct remedy pages = remedy_move_pages(analysis, node, arena);
	const struct action *both = move_threads(analysis, node, pages.actions, arena);

	return pages.possible && both ? offer(analysis, analysis_if_gathered(analysis, node), both)
				      : impossible;
}

/* It keeps the nodes that it has, since others in the cgroup may need them. */
struct remedy remedy_widen_cpuset(const struct analysis *analysis, int node, struct arena *arena)
{
	const struct constraints *constraints = analysis->constraints;
	const int id = node_of(analysis, node)->id;
	struct action action = { ACTION_SET_CPUSET_NODES };

	if (!constraints || !constraints->cpuset.folder || idset_has(&constraints->mems, id) ||
	    !idset_has(&constraints->cpuset.parent_mems, id) ||
	    !may_move_everything(analysis, node) ||
	    node_bytes_of(&constraints->room, id) <= remedy_bytes_away(analysis, node))
		return impossible;
	idset_merge(&action.nodes, &constraints->mems);
	idset_add(&action.nodes, id);
	action.folder = arena_text(arena, constraints->cpuset.folder);
	action.next = move_all_pages(analysis, node, arena);
	return offer(analysis,
		     analysis_if_pages_moved(analysis, node, (1 << MOBILITY_INTERLEAVED) - 1),
		     on_process(analysis, action, arena));
}

/* About what each node would have to take: the parts' sizes, by the share of remote in their
 * samples. */
static void add_intake(const struct analysis *analysis, const struct part *part, double *intake)
{
	const struct topology *topology = &analysis->snapshot->topology;
	struct idset destinations = { 0 };

	part_destinations(part, topology, &destinations);
	idset_each(id, &destinations) {
		const int node = topology_find(topology, id);
		double away = 0, all = 0;

		for (const struct page_use *use = part->uses; use < part->uses + part->count;
		     use++) {
			all += use->weight;
			away += (use->mem_node != node) * use->weight;
		}
		intake[node] +=
			(double)(part->end - part->start) * away / all / idset_count(&destinations);
	}
	idset_free(&destinations);
}

/* Mappings are often far larger than what is resident in them. */
static double resident_share(const struct analysis *analysis)
{
	double mapped = 0;

	vec_each(part, &analysis->parts.list)
		mapped += (double)(part->end - part->start);
	return fmin((double)node_bytes_total(&analysis->constraints->resident) / mapped, 1);
}

static struct remedy migrate(const struct analysis *analysis, enum migrate_mode mode,
			     uint64_t most_bytes, struct arena *arena)
{
	const size_t nodes = analysis->snapshot->topology.nodes.count;
	AUTO_FREE double *intake = xcalloc(nodes, sizeof(double));
	uint64_t bytes = 0;

	vec_each(part, &analysis->parts.list)
		if ((part->ownership == PART_OWNED ||
		     (mode == MIGRATE_INTERLEAVE && part->ownership == PART_SHARED)) &&
		    (mode == MIGRATE_FORCE || !analysis_is_bound(analysis, part)))
			add_intake(analysis, part, intake);
	for (int node = 0; analysis->constraints && node < (int)nodes; node++) {
		const uint64_t needed =
			(uint64_t)fmin(intake[node] * resident_share(analysis),
				       (double)MIN(remedy_bytes_away(analysis, node), most_bytes));

		if (needed > remedy_room(analysis, node))
			return impossible;
		bytes += needed;
	}
	return offer(analysis,
		     mode == MIGRATE_INTERLEAVE
			     ? analysis_if_interleaved(analysis)
			     : analysis_if_migrated(analysis, mode == MIGRATE_FORCE),
		     on_process(analysis,
				(struct action){ ACTION_MIGRATE, .mode = mode,
						 .seconds = MIGRATE_SECONDS +
							    (int)(bytes / MIGRATE_BYTES_PER_S) },
				arena));
}

struct remedy remedy_migrate(const struct analysis *analysis, uint64_t most_bytes,
			     struct arena *arena)
{
	return migrate(analysis, MIGRATE_PLAIN, most_bytes, arena);
}

struct remedy remedy_interleave(const struct analysis *analysis, struct arena *arena)
{
	return migrate(analysis, MIGRATE_INTERLEAVE, UINT64_MAX, arena);
}

struct remedy remedy_force(const struct analysis *analysis, struct arena *arena)
{
	if (analysis->remote_by_mobility[MOBILITY_SHARED] +
			    analysis->remote_by_mobility[MOBILITY_INTERLEAVED] >
		    HARMLESS_SHARED * analysis->total ||
	    (analysis->constraints &&
	     node_bytes_total(&analysis->constraints->shared) > HARMLESS_SHARED_BYTES))
		return impossible;
	return migrate(analysis, MIGRATE_FORCE, UINT64_MAX, arena);
}

struct remedy remedy_look(const struct analysis *analysis, const char *views, struct arena *arena)
{
	return offer(analysis, analysis->remote,
		     on_process(analysis, (struct action){ ACTION_SHOW, .views = views }, arena));
}
