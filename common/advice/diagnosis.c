#include "common/advice/diagnosis.h"

#include "common/advice/causes.h"
#include "common/advice/lasting.h"
#include "common/advice/machine.h"
#include "common/advice/undo.h"

#include <math.h>

/* Without an owner for most of its remote memory, more samples may yet show a cause. */
static bool awaits_owners(const struct examination *exam)
{
	const double free = exam->analysis->remote_by_mobility[MOBILITY_FREE];
	double decided = 0;

	vec_each(part, &exam->analysis->parts.list)
		for (size_t i = 0; part->ownership != PART_UNDECIDED && i < part->count; i++)
			decided += (part->uses[i].place != part->uses[i].mem_node) *
				   part->uses[i].weight;
	return exam->analysis->placed < TELLING_SAMPLES && decided < free / 2 &&
	       exam_is_gain(exam, free - decided);
}

/* The floor decides whether a service has a finding, and a cause only explains it. */
static void examine(struct examination *exam)
{
	static examiner *const examiners[] = {
		examine_segment, examine_pinned,     examine_wandering,	 examine_policy,
		examine_kernel,	 examine_slow_tier,  examine_processes,	 examine_one_node,
		examine_parts,	 examine_huge_pages, examine_fine_parts, examine_allocator,
		examine_spill,	 examine_balancing,  examine_shared
	};

	if (examine_device(exam))
		return;
	if (!exam_is_gain(exam, exam->analysis->own_remote))
		examine_kernel(exam);
	else
		for (size_t i = 0; i < ARRAY_SIZE(examiners) && !examiners[i](exam); i++)
			continue;
	if (!exam->symptom.cause &&
	    (by_placement(exam->analysis->workload) || !awaits_owners(exam)))
		examine_unexplained(exam);
}

static void start_on(const struct analysis *analysis, int node, struct start_settings *settings)
{
	const int id = node_of(analysis, node)->id;

	settings->policy = machine_start_policy(analysis->snapshot, analysis->constraints, id);
	idset_add(&settings->nodes, id);
	settings->cpus = remedy_cpus(analysis, node);
}

static void start_spread(const struct analysis *analysis, struct start_settings *settings)
{
	settings->policy = START_INTERLEAVED;
	vec_each(node, &analysis->snapshot->topology.nodes)
		if (node_has_cpus(node) && idset_has(&analysis->constraints->mems, node->id))
			idset_add(&settings->nodes, node->id);
}

static struct start_settings find_lasting(const struct examination *exam)
{
	const struct analysis *analysis = exam->analysis;
	struct start_settings settings = { START_UNCHANGED, exam->alteration,
					   exam->symptom.allocator };

	if (exam->prevention == PREVENT_IN_SOURCE)
		settings.policy = START_ALTERED;
	else if (exam->prevention == PREVENT_INTERLEAVE)
		start_spread(analysis, &settings);
	else if (exam->prevention == PREVENT_AT_HOME && analysis->home_share >= ONE_NODE &&
		 node_has_memory(node_of(analysis, analysis->home)))
		start_on(analysis, analysis->home, &settings);
	else if (exam->prevention == PREVENT_AT_HOME)
		settings.policy = START_LOCAL;
	else if (exam->prevention == PREVENT_AS_REMEDY && exam->remedy.node != NO_NODE)
		start_on(analysis, exam->remedy.node, &settings);
	lasting_fit(analysis, &settings);
	idset_keep(analysis->arena, &settings.nodes);
	idset_keep(analysis->arena, &settings.cpus);
	idset_keep(analysis->arena, &settings.allowed);
	return settings;
}

static void find_obstacle(const struct examination *exam, struct finding *finding)
{
	const struct analysis *analysis = exam->analysis;
	const struct device *device = analysis->workload->device;
	const double there = analysis->cores_on[analysis->far];
	struct idset cpus = remedy_cpus(analysis, analysis->far);
	const int allowed = idset_count(&cpus);

	idset_free(&cpus);
	finding->idle_cores =
		fmax(fmin(analysis->capacity[analysis->far].cores, allowed - there), 0);
	finding->needed_cores = analysis->cores - there;
	if (remedy_ranks_are_bound(analysis))
		finding->obstacle = OBSTACLE_LAUNCHER;
	else if (!allowed)
		finding->obstacle = OBSTACLE_NO_CPUS;
	else if (analysis->workload->device_unknown || (device && device->node == exam->home))
		finding->obstacle = OBSTACLE_DEVICE;
	else if (remedy_move_threads(analysis, analysis->far).possible ||
		 analysis_if_nothing_follows(analysis, analysis->far) > analysis->remote)
		finding->obstacle = OBSTACLE_SMALL_GAIN;
	else
		finding->obstacle = OBSTACLE_BUSY_CPUS;
}

static void take_remedy(const struct examination *exam, struct finding *finding)
{
	const struct analysis *analysis = exam->analysis;
	const struct remedy *remedy = &exam->remedy;
	const bool pins_all = analysis->constraints && remedy->actions &&
			      remedy->actions->kind == ACTION_PIN_PROCESSES;

	finding->move = remedy->move;
	finding->destination =
		remedy->node == NO_NODE ? NO_NODE : node_of(analysis, remedy->node)->id;
	finding->predicted = finding->predicted_worst = exam_share(exam, MAX(remedy->remote, 0));
	if (pins_all && remedy->move == MOVE_THREADS)
		finding->predicted_worst =
			exam_share(exam, analysis_if_nothing_follows(analysis, remedy->node));
	if (!analysis->constraints)
		return;
	finding->evens_affinities = pins_all && analysis->constraints->cpuset.pinned_apart;
	finding->actions = remedy->actions;
	finding->commands = undo_plan(analysis->workload, remedy->actions,
				      &analysis->snapshot->topology, analysis->arena);
	/* --apply takes only a step that it can show to help, and a device's gain does not show. */
	finding->lacks_undo = finding->commands.apply &&
			      !(analysis->workload->share.value - finding->predicted >= LEAST_GAIN);
	if (finding->lacks_undo)
		finding->commands = (struct commands){ 0 };
	finding->lasting = find_lasting(exam);
}

struct finding diagnose(const struct analysis *analysis, const struct node_capacity **changes)
{
	struct examination exam = { analysis, node_of(analysis, analysis->home)->id,
				    node_of(analysis, analysis->far)->id, floor_of(analysis) };
	struct finding finding = { .floor = exam.floor.share,
				   .home = exam.home,
				   .far = exam.far,
				   .only_read = analysis->only_read &&
						analysis->mixing.low > WORTH_INTERLEAVING };

	examine(&exam);
	if (!exam.symptom.cause) {
		finding.undecided = by_placement(analysis->workload) || awaits_owners(&exam) ||
				    estimate_above(exam.floor.excess, ABOVE_FLOOR) != PROOF_NO;
		return finding;
	}
	*changes = exam.remedy.changes;
	finding.symptom = exam.symptom;
	finding.kernel_share = exam_share(&exam, analysis->remote_by_mobility[MOBILITY_KERNEL]);
	finding.hint_rate = exam_rate(&exam, VM_HINT_FAULTS);
	finding.moved_rate = exam_rate(&exam, VM_MIGRATED);
	find_obstacle(&exam, &finding);
	take_remedy(&exam, &finding);
	/* What a command reaches cannot be below the floor. */
	if (finding.move && finding.predicted < finding.floor.value)
		finding.floor.value = finding.predicted;
	return finding;
}
