#include "common/advice/remedy.h"

#include "common/advice/thresholds.h"

#include <math.h>

static const struct remedy impossible = { 0 };

static struct remedy new_move(const struct analysis *analysis, enum move move, double remote,
			      int node)
{
	return (struct remedy){ true, move, .remote = remote, .node = node,
				.changes = arena_zeroed(analysis->arena,
							(size_t)node_count(analysis) *
								sizeof(struct node_capacity)) };
}

/* Before the actions that the remedy has. It is for the whole service, unless it has tasks. */
static void prepend(const struct analysis *analysis, struct remedy *remedy, struct action action)
{
	if (!action.tasks && action.kind != ACTION_SET_CPUSET_NODES) {
		action.tasks = analysis->workload->pids.items;
		action.task_count = analysis->workload->pids.count;
	}
	action.next = remedy->actions;
	remedy->actions = action_keep(analysis->arena, action);
}

static uint64_t bytes_away(const struct analysis *analysis, const struct node_bytes *bytes,
			   int node)
{
	return node_bytes_total(bytes) - node_bytes_of(bytes, node_of(analysis, node)->id);
}

uint64_t remedy_bytes_away(const struct analysis *analysis, int node)
{
	return analysis->constraints ? bytes_away(analysis, &analysis->constraints->resident, node)
				     : 0;
}

/* What a service keeps elsewhere, and a node's room for it, in ordinary and in huge pages. */
struct demand {
	uint64_t plain, huge, plain_room, huge_room;
};

static struct demand demand_on(const struct analysis *analysis, int node)
{
	const struct constraints *constraints = analysis->constraints;
	const struct node_capacity *change = &analysis->capacity[node];
	const int id = node_of(analysis, node)->id;
	const uint64_t all = remedy_bytes_away(analysis, node),
		       huge = bytes_away(analysis, &constraints->huge, node);

	return (struct demand){
		all - MIN(huge, all), huge,
		(uint64_t)fmax((double)node_bytes_of(&constraints->room, id) + change->bytes, 0),
		(uint64_t)fmax(
			(double)node_bytes_of(&constraints->huge_room, id) + change->huge_bytes, 0)
	};
}

/* Whatever its cpuset says. */
static bool would_fit(const struct analysis *analysis, int node)
{
	const struct demand demand = demand_on(analysis, node);

	return demand.huge <= demand.huge_room && demand.plain <= demand.plain_room;
}

static bool may_use(const struct analysis *analysis, int node)
{
	return node_has_memory(node_of(analysis, node)) &&
	       (!analysis->constraints ||
		idset_has(&analysis->constraints->mems, node_of(analysis, node)->id));
}

bool remedy_fits(const struct analysis *analysis, int node)
{
	return may_use(analysis, node) && (!analysis->constraints || would_fit(analysis, node));
}

/* Free huge pages are room for huge pages alone, and those have no other. */
uint64_t remedy_room(const struct analysis *analysis, int node)
{
	struct demand demand;

	if (!may_use(analysis, node))
		return 0;
	if (!analysis->constraints)
		return UINT64_MAX;
	demand = demand_on(analysis, node);
	return demand.huge
		       ? MIN(demand.plain, demand.plain_room) + MIN(demand.huge, demand.huge_room)
		       : demand.plain_room;
}

struct idset remedy_cpus(const struct analysis *analysis, int node)
{
	struct idset cpus = { 0 };

	idset_each(cpu, &node_of(analysis, node)->cpus)
		if (!analysis->constraints || idset_has(&analysis->constraints->cpuset.cpus, cpu))
			idset_add(&cpus, cpu);
	return cpus;
}

/* The index of the one node on which a process may run; or NO_NODE. */
static int confining_node(const struct analysis *analysis, const struct inventory_process *entry)
{
	int found = NO_NODE;

	for (int node = 0; entry && node < node_count(analysis); node++) {
		idset_each(cpu, &node_of(analysis, node)->cpus) {
			if (!idset_has(&entry->cpus_allowed, cpu))
				continue;
			if (found != NO_NODE && found != node)
				return NO_NODE;
			found = node;
		}
	}
	return found;
}

bool remedy_is_job(const struct analysis *analysis)
{
	const struct workload *workload = analysis->workload;

	return workload->service.kind == SERVICE_JOB ||
	       vec_find(entry, &workload->entries, process_is_launcher((*entry)->name));
}

bool remedy_ranks_are_bound(const struct analysis *analysis)
{
	return remedy_is_job(analysis) &&
	       confining_node(analysis, analysis->workload->busiest->entry) != NO_NODE;
}

/* Whether nobody would lose CPU time, or its device, if so much more of its work ran there. */
static bool can_run(const struct analysis *analysis, int node, double more)
{
	const struct device *device = analysis->workload->device;
	struct idset cpus = remedy_cpus(analysis, node);
	const int count = idset_count(&cpus);

	idset_free(&cpus);
	if (analysis->workload->device_unknown && (more > 0 || node != analysis->home))
		return false;
	if (remedy_ranks_are_bound(analysis) || analysis->workload->threads_stay)
		return false;
	if (device && device->node != node_of(analysis, node)->id &&
	    device->node == node_of(analysis, analysis->home)->id)
		return false;
	return count && analysis->cores_on[node] + more <= CROWDING * count &&
	       (more <= 0 || more <= analysis->capacity[node].cores + fmin(LOOSE_CORES, more / 2));
}

/* Returns false if the node cannot take them. */
static bool move_threads(const struct analysis *analysis, int node, struct remedy *remedy)
{
	if (!can_run(analysis, node, analysis->cores - analysis->cores_on[node]))
		return false;
	for (int other = 0; other < node_count(analysis); other++)
		remedy->changes[other].cores = analysis->cores_on[other];
	remedy->changes[node].cores -= analysis->cores;
	prepend(analysis, remedy,
		(struct action){ ACTION_PIN_PROCESSES, .cpus = remedy_cpus(analysis, node) });
	return true;
}

struct remedy remedy_move_threads(const struct analysis *analysis, int node)
{
	struct remedy remedy = new_move(analysis, MOVE_THREADS,
					analysis_if_moved(analysis, node, OWN_FLOWS, 0), node);

	return analysis_if_nothing_follows(analysis, node) <= analysis->remote &&
			       move_threads(analysis, node, &remedy)
		       ? remedy
		       : impossible;
}

struct remedy remedy_pin_threads(const struct analysis *analysis)
{
	struct remedy remedy =
		new_move(analysis, MOVE_THREADS, analysis->remote_if_pinned, NO_NODE);
	bool together = true;

	if (!analysis->pins.count || analysis->pins.count > MOST_THREADS_NAMED ||
	    analysis->workload->unseen.count)
		return impossible;
	vec_each(pin, &analysis->pins) {
		together &= pin->node == analysis->pins.items->node;
		remedy.changes[pin->from].cores += pin->cores;
		remedy.changes[pin->node].cores -= pin->cores;
	}
	if (together &&
	    analysis_if_nothing_follows(analysis, analysis->pins.items->node) > analysis->remote)
		return impossible;
	for (size_t i = analysis->pins.count; i-- > 0;) {
		const struct thread_pin *pin = &analysis->pins.items[i];

		if (!can_run(analysis, pin->node, -remedy.changes[pin->node].cores))
			return impossible;
		prepend(analysis, &remedy,
			(struct action){ ACTION_PIN_THREADS, &pin->tid, 1,
					 remedy_cpus(analysis, pin->node) });
	}
	return remedy;
}

static void move_all_pages(const struct analysis *analysis, int node, struct remedy *remedy)
{
	struct action action = { ACTION_MOVE_ALL_PAGES, .to = node_of(analysis, node)->id };

	for (int other = 0; analysis->constraints && other < node_count(analysis); other++) {
		const int id = node_of(analysis, other)->id;
		const double all = (double)node_bytes_of(&analysis->constraints->resident, id),
			     huge = (double)node_bytes_of(&analysis->constraints->huge, id);

		if (other == node || all == 0)
			continue;
		idset_add(&action.nodes, id);
		remedy->changes[other].bytes += all - huge;
		remedy->changes[other].huge_bytes += huge;
		remedy->changes[node].bytes -= all - huge;
		remedy->changes[node].huge_bytes -= huge;
	}
	prepend(analysis, remedy, action);
}

static bool has_pages_that_stay(const struct analysis *analysis,
				const struct constraints *constraints, int id)
{
	vec_each(binding, &constraints->bindings)
		if (binding->giant ||
		    (binding->policy == POLICY_INTERLEAVED && idset_has(&binding->nodes, id)
			     ? analysis_keeps_interleave(analysis)
			     : binding_opposes(binding, id)))
			return true;
	return false;
}

/* migratepages moves every page, whatever its policy and whoever else uses it. */
static bool may_move_everything(const struct analysis *analysis, int node)
{
	const struct constraints *constraints = analysis->constraints;

	if (!constraints)
		return true;
	vec_each(other, &constraints->others)
		if (has_pages_that_stay(analysis, *other, node_of(analysis, node)->id))
			return false;
	return !has_pages_that_stay(analysis, constraints, node_of(analysis, node)->id) &&
	       node_bytes_total(&constraints->shared) <= HARMLESS_SHARED_BYTES &&
	       analysis->remote_by_mobility[MOBILITY_SHARED] <= HARMLESS_SHARED * analysis->total &&
	       analysis->remote_by_mobility[MOBILITY_PINNED] == 0 &&
	       remedy_bytes_away(analysis, node);
}

struct remedy remedy_move_pages(const struct analysis *analysis, int node)
{
	struct remedy remedy;

	if (!may_move_everything(analysis, node) || !remedy_fits(analysis, node))
		return impossible;
	remedy =
		new_move(analysis, MOVE_PAGES,
			 analysis_if_moved(analysis, node, 0, FLOWS_BEFORE(MOBILITY_PINNED)), node);
	move_all_pages(analysis, node, &remedy);
	return remedy;
}

/* Returns false if its pages have to stay. */
static bool bring_pages(const struct analysis *analysis, const struct inventory_process *entry,
			int node, struct remedy *remedy)
{
	struct action action = { ACTION_MOVE_ALL_PAGES, &entry->pid, 1,
				 .to = node_of(analysis, node)->id };
	struct node_bytes resident = { 0 };

	if (has_pages_that_stay(analysis, constraints_of(analysis->constraints, entry->pid),
				action.to))
		return false;
	footprint_total(&entry->footprint, &resident);
	for (int other = 0; other < node_count(analysis); other++) {
		const uint64_t bytes = node_bytes_of(&resident, node_of(analysis, other)->id);

		if (other == node || !bytes)
			continue;
		idset_add(&action.nodes, node_of(analysis, other)->id);
		remedy->changes[other].bytes += (double)bytes;
		remedy->changes[node].bytes -= (double)bytes;
	}
	if (bytes_away(analysis, &resident, node) > CACHED_BYTES)
		prepend(analysis, remedy, action);
	else
		idset_free(&action.nodes);
	node_bytes_free(&resident);
	return entry->footprint.known && may_use(analysis, node);
}

/* What several of the processes map would end up with the last, so it has to be little. */
static bool has_separate_processes(const struct analysis *analysis)
{
	const struct constraints *all = analysis->constraints;
	const struct workload *workload = analysis->workload;

	vec_each(index, &workload->processes) {
		const struct snap_task *process = &analysis->snapshot->processes.items[*index];

		if (!process->exited && task_cores(analysis->snapshot, process) >= BUSY_CORES &&
		    confining_node(analysis, process->entry) == NO_NODE)
			return false;
	}
	return all && workload->entries.count > 1 && !node_bytes_total(&all->huge) &&
	       analysis->remote_by_mobility[MOBILITY_PINNED] == 0 &&
	       node_bytes_total(&all->common) <=
		       MIN(HARMLESS_SHARED_BYTES, node_bytes_total(&all->resident) / 2);
}

struct remedy remedy_move_pages_to_each(const struct analysis *analysis)
{
	struct remedy remedy =
		new_move(analysis, MOVE_PAGES,
			 analysis->remote - analysis->remote_by_mobility[MOBILITY_FREE], NO_NODE);

	if (!has_separate_processes(analysis))
		return impossible;
	for (size_t i = analysis->workload->entries.count; i-- > 0;) {
		const struct inventory_process *entry = analysis->workload->entries.items[i];
		const int node = confining_node(analysis, entry);

		if (node != NO_NODE && !bring_pages(analysis, entry, node, &remedy))
			return impossible;
	}
	for (int node = 0; node < node_count(analysis); node++)
		if (-remedy.changes[node].bytes > (double)remedy_room(analysis, node))
			return impossible;
	vec_each(part, &analysis->parts.list)
		for (size_t i = 0; part->ownership == PART_SHARED && i < part->count; i++)
			remedy.remote += (part->uses[i].place != part->uses[i].mem_node) *
					 part->uses[i].weight;
	return remedy.actions ? remedy : impossible;
}

struct remedy remedy_gather(const struct analysis *analysis, int node)
{
	struct remedy remedy = remedy_move_pages(analysis, node);

	remedy.move = MOVE_BOTH;
	remedy.remote = analysis_if_moved(analysis, node, OWN_FLOWS, 1 << MOBILITY_FREE);
	return remedy.possible && move_threads(analysis, node, &remedy) ? remedy : impossible;
}

struct idset remedy_users(const struct analysis *analysis)
{
	struct idset users = { 0 };

	for (int node = 0; node < node_count(analysis); node++)
		if (node_has_memory(node_of(analysis, node)) &&
		    analysis->made_on[node] > LEAST_GAIN * analysis->total)
			idset_add(&users, node_of(analysis, node)->id);
	return users;
}

static bool may_widen(const struct cpuset *cpuset, const struct idset *lacking)
{
	idset_each(id, lacking)
		if (!idset_has(&cpuset->parent_mems, id))
			return false;
	return idset_count(lacking) && cpuset->limits.count &&
	       !vec_find(limit, &cpuset->limits,
			 limit->manager == CPUSET_FIXED ||
				 idset_intersects(&limit->harmful, lacking));
}

/* The move that would be possible if its cpuset had these nodes too. */
static struct remedy move_if_allowed(const struct analysis *analysis, const struct idset *lacking,
				     int node)
{
	struct constraints constraints = *analysis->constraints;
	struct analysis widened = *analysis;
	struct remedy remedy;

	constraints.mems = (struct idset){ 0 };
	idset_merge(&constraints.mems, &analysis->constraints->mems);
	idset_merge(&constraints.mems, lacking);
	widened.constraints = &constraints;
	if (node != NO_NODE) {
		remedy = remedy_move_pages(&widened, node);
		remedy.remote = analysis_if_moved(analysis, node, 0, FLOWS_BEFORE(MOBILITY_PINNED));
	} else if ((remedy = remedy_move_pages_to_each(&widened)).possible) {
		remedy.remote -= analysis->remote_by_mobility[MOBILITY_BOUND];
	} else {
		remedy = remedy_migrate(&widened, MIGRATE_PLAIN, UINT64_MAX);
	}
	idset_free(&constraints.mems);
	return remedy;
}

struct remedy remedy_widen_cpuset(const struct analysis *analysis, int node)
{
	const struct constraints *constraints = analysis->constraints;
	AUTO_FREE struct idset lacking = { 0 };
	struct remedy remedy;
	struct action action;

	if (!constraints)
		return impossible;
	if (node == NO_NODE)
		lacking = remedy_users(analysis);
	else
		idset_add(&lacking, node_of(analysis, node)->id);
	idset_filter(&lacking, &constraints->mems, false);
	if (!may_widen(&constraints->cpuset, &lacking))
		return impossible;
	remedy = move_if_allowed(analysis, &lacking, node);
	if (!remedy.possible)
		return impossible;
	vec_each(limit, &constraints->cpuset.limits)
		if (action_widening(&action, limit, &lacking, analysis->arena))
			prepend(analysis, &remedy, action);
	return remedy;
}

struct remedy remedy_allow_nodes(const struct analysis *analysis, const struct idset *ids)
{
	const struct cpuset *cpuset = &analysis->constraints->cpuset;
	struct remedy remedy = { true, .remote = analysis->remote, .node = NO_NODE };
	struct action action;

	if (!may_widen(cpuset, ids))
		return impossible;
	vec_each(limit, &cpuset->limits)
		if (action_widening(&action, limit, ids, analysis->arena))
			prepend(analysis, &remedy, action);
	return remedy;
}

/* About what each node would take: a part's size, by the share of its samples that is elsewhere. */
static void add_intake(const struct analysis *analysis, const struct part *part,
		       enum migrate_mode mode, double *intake)
{
	struct idset destinations = analysis_destinations(analysis, part, mode);

	idset_each(id, &destinations) {
		const int node = topology_find(&analysis->snapshot->topology, id);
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

struct remedy remedy_migrate(const struct analysis *analysis, enum migrate_mode mode,
			     uint64_t most_bytes)
{
	AUTO_FREE double *intake = xcalloc((size_t)node_count(analysis), sizeof(double));
	struct remedy remedy =
		new_move(analysis, MOVE_PAGES, analysis_if_migrated(analysis, mode), NO_NODE);
	const double resident = analysis->constraints ? resident_share(analysis) : 0;
	struct idset takers = { 0 };
	uint64_t bytes = 0;

	vec_each(part, &analysis->parts.list)
		add_intake(analysis, part, mode, intake);
	for (int node = 0; analysis->constraints && node < node_count(analysis); node++) {
		const struct demand demand = demand_on(analysis, node);
		const uint64_t needed =
			(uint64_t)fmin(intake[node] * resident,
				       (double)MIN(remedy_bytes_away(analysis, node), most_bytes));

		if (needed > remedy_room(analysis, node))
			return impossible;
		remedy.changes[node].huge_bytes =
			-(double)MIN(MIN(demand.huge, demand.huge_room), needed);
		remedy.changes[node].bytes = -(double)MIN(needed, demand.plain_room);
		bytes += needed;
	}
	for (int node = 0; node < node_count(analysis); node++)
		if (intake[node] > 0)
			idset_add(&takers, node_of(analysis, node)->id);
	prepend(analysis, &remedy,
		(struct action){ ACTION_MIGRATE, .nodes = takers, .mode = mode,
				 .seconds = MIGRATE_SECONDS + (int)(bytes / MIGRATE_BYTES_PER_S) });
	return remedy;
}

struct remedy remedy_force(const struct analysis *analysis)
{
	if (analysis->remote_by_mobility[MOBILITY_SHARED] +
			    analysis->remote_by_mobility[MOBILITY_INTERLEAVED] >
		    HARMLESS_SHARED * analysis->total ||
	    (analysis->constraints &&
	     node_bytes_total(&analysis->constraints->shared) > HARMLESS_SHARED_BYTES))
		return impossible;
	return remedy_migrate(analysis, MIGRATE_FORCE, UINT64_MAX);
}

struct remedy remedy_look(const struct analysis *analysis, const char *views)
{
	struct remedy remedy = { true, .remote = analysis->remote, .node = NO_NODE };

	prepend(analysis, &remedy, (struct action){ ACTION_SHOW, .views = views });
	return remedy;
}
