#include "common/advice/machine_exam.h"

#include "common/advice/lasting.h"
#include "common/advice/undo.h"

#include <math.h>

void machine_conclude(struct machine_exam *exam, struct machine_finding finding)
{
	struct arena *arena = &exam->advice->arena;

	idset_keep(arena, &finding.nodes);
	idset_keep(arena, &finding.others);
	if (finding.service)
		finding.service = arena_copy(arena, finding.service, sizeof(*finding.service));
	vec_add(&exam->advice->machine, finding);
}

/* The kernel works in bursts, so a shorter watch counts as if nothing more were to come. */
bool machine_rate_exceeds(struct machine_exam *exam, double count, double seconds, double limit)
{
	if (count >= limit * fmax(seconds, VM_WINDOW_SECONDS) && seconds >= LEAST_COUNTED_SECONDS)
		return true;
	if (isnan(count))
		exam->unread = true;
	else if (seconds < LEAST_COUNTED_SECONDS || count >= limit * seconds)
		exam->too_brief = true;
	return false;
}

void machine_turn_off(struct machine_exam *exam, struct machine_finding *finding, const char *path,
		      int value_now)
{
	struct arena *arena = &exam->advice->arena;

	finding->actions =
		action_keep(arena, (struct action){ ACTION_WRITE_SETTING, .setting = path });
	finding->keep = action_keep(arena, (struct action){ ACTION_KEEP_SETTING, .setting = path });
	finding->commands.undo =
		action_keep(arena, (struct action){ ACTION_WRITE_SETTING, .setting = path,
						    .value = value_now });
}

const struct vm_counts *machine_counts(const struct snapshot *snapshot, int node)
{
	return node == NO_NODE ? &snapshot->machine_recent : &snapshot->nodes[node].recent;
}

int machine_node_of_cpus(const struct topology *topology, const struct idset *cpus)
{
	int node = NO_NODE;

	idset_each(cpu, cpus) {
		const int own = node != NO_NODE && idset_has(&topology->nodes.items[node].cpus, cpu)
					? node
					: topology_find_cpu(topology, cpu);

		if (node != NO_NODE && own != NO_NODE && own != node)
			return NO_NODE;
		node = own == NO_NODE ? node : own;
	}
	return node;
}

double machine_idle_cores(const struct snapshot *snapshot, int node)
{
	const struct snap_node *figures = &snapshot->nodes[node];
	const double busy = figures->known_ns > 0 ? figures->busy_ns / figures->known_ns : 0;
	const struct node *place = snapshot_node(snapshot, (size_t)node);
	const struct snap_task *own =
		vec_find(process, &snapshot->processes, process->id == snapshot->origin.own_pid);
	double idle = (1 - fmin(busy, 1)) * idset_count(&place->cpus);

	if (own && own->entry && idset_has(&own->entry->runs_on, place->id))
		idle += task_cores(snapshot, own) / idset_count(&own->entry->runs_on);
	return fmin(idle, idset_count(&place->cpus));
}

bool machine_analyse(struct machine_exam *exam, const struct assessment *service,
		     struct service_analysis *result)
{
	const struct snapshot *snapshot = exam->snapshot;
	const struct service_policies *entry =
		policy_inventory_find(exam->needs ?: exam->policies, service->workload->key);
	struct arena *arena = &exam->advice->arena;
	struct node_capacity *capacity;

	if (exam->needs && !entry)
		vec_add(&exam->needs->services,
			workload_policy_entry(service->workload, &exam->needs->arena));
	exam->advice->awaits_policies |= entry && entry->pending;
	if (!entry || !entry->constraints)
		return false;
	capacity = arena_zeroed(arena, snapshot->topology.nodes.count * sizeof(*capacity));
	for (int node = 0; node < (int)snapshot->topology.nodes.count; node++)
		capacity[node].cores = machine_idle_cores(snapshot, node);
	result->workload = *service->workload;
	result->workload.constraints = entry->constraints;
	result->analysis = (struct analysis){ snapshot, &result->workload, entry->constraints,
					      capacity, arena };
	result->workload.basis = BASIS_PLACEMENT;
	analysis_add_placement(&result->analysis);
	analysis_sum_up(&result->analysis);
	return true;
}

void machine_take_remedy(struct machine_finding *finding, const struct analysis *analysis,
			 struct remedy remedy, struct start_settings lasting)
{
	finding->actions = remedy.actions;
	finding->commands = undo_plan(analysis->workload, remedy.actions,
				      &analysis->snapshot->topology, analysis->arena);
	lasting_fit(analysis, &lasting);
	idset_keep(analysis->arena, &lasting.nodes);
	idset_keep(analysis->arena, &lasting.cpus);
	idset_keep(analysis->arena, &lasting.allowed);
	finding->lasting = lasting;
}

/* Files of perf's and of earlier releases never had the counts that most of these go by. */
static void examine(struct machine_exam *exam)
{
	const bool counted = exam->snapshot->origin.surroundings_known;

	if (counted)
		machine_examine_memory(exam);
	if (exam->snapshot->topology.nodes.count < 2)
		return;
	if (counted) {
		exam->too_brief |= !exam->snapshot->inventory;
		machine_examine_ksm(exam);
		machine_examine_balancing(exam);
	}
	machine_examine_queues(exam);
}

void machine_list_needs(struct policy_inventory *policies, const struct snapshot *snapshot,
			const struct assessment *services, size_t count)
{
	struct advice scratch = { snapshot };

	examine(&(struct machine_exam){ snapshot, services, count, &scratch, .needs = policies });
	advice_free(&scratch);
}

/* In a narrow scope the verdict is about the processes that were found, so there have to be some.
 */
static bool processes_are_hidden(const struct snapshot *snapshot)
{
	const struct origin *origin = &snapshot->origin;
	const bool limited = origin->contained || origin->unprivileged || origin->no_ptrace ||
			     origin->misses_guests;

	return snapshot->topology.nodes.count > 1 &&
	       (origin_samples_code(origin) ||
		(limited && (!snapshot->census.narrow || snapshot->census.withheld ||
			     !snapshot_any_process(snapshot, 0))));
}

/* A node can fill, and be emptied by the kill, between two readings. */
static bool node_may_have_run_out(const struct snapshot *snapshot)
{
	const double *counts = machine_counts(snapshot, NO_NODE)->counts;

	return snapshot->topology.nodes.count > 1 && counts[VM_OOM_KILLS] > 0 &&
	       counts[VM_STALLS] > 0;
}

static void doubt(struct advice *advice, bool applies, enum reason reason)
{
	if (applies)
		vec_add(&advice->unadvised,
			(struct unadvised){ NULL, reason, .seconds_needed = VM_WINDOW_SECONDS });
}

static int compare_findings(const void *left, const void *right)
{
	const struct machine_finding *a = left, *b = right;

	return COMPARE(isnan(b->lost_cores) ? INFINITY : b->lost_cores,
		       isnan(a->lost_cores) ? INFINITY : a->lost_cores)
		       ?: COMPARE(a->cause, b->cause)
		       ?: COMPARE(idset_next(&a->nodes, 0), idset_next(&b->nodes, 0));
}

/* A service that a finding names is not also listed as having none. */
static void drop_named(struct advice *advice)
{
	size_t kept = 0;

	vec_each(each, &advice->unadvised)
		if (!vec_find(finding, &advice->machine,
			      finding->service && finding->service->root == each->process))
			advice->unadvised.items[kept++] = *each;
	advice->unadvised.count = kept;
}

void machine_examine(struct advice *advice, const struct assessment *services, size_t count,
		     const struct policy_inventory *policies)
{
	const struct snapshot *snapshot = advice->snapshot;
	struct machine_exam exam = { snapshot, services, count, advice, policies };

	examine(&exam);
	vec_sort(&advice->machine, compare_findings);
	drop_named(advice);
	doubt(advice, processes_are_hidden(snapshot), REASON_HIDDEN);
	doubt(advice, snapshot->origin.in_guest && snapshot->topology.nodes.count == 1,
	      REASON_HOST_UNSEEN);
	doubt(advice, node_may_have_run_out(snapshot), REASON_KILLED);
	doubt(advice, exam.unread, REASON_MACHINE_UNREAD);
	doubt(advice, exam.too_brief && !exam.unread, REASON_MACHINE_TOO_BRIEF);
}
