#include "common/advice/diagnosis.h"

#include "common/advice/causes.h"
#include "common/advice/lasting.h"
#include "common/advice/undo.h"

#define NOTABLE_KERNEL_PCT 5
#define NOTABLE_HINT_RATE 100

static void examine(struct examination *exam)
{
	static examiner *const examiners[] = { examine_segment,	  examine_pinned, examine_wandering,
					       examine_policy,	  examine_kernel, examine_slow_tier,
					       examine_one_node,  examine_parts,  examine_spill,
					       examine_balancing, examine_shared };

	if (examine_device(exam))
		return;
	if (!exam_is_gain(exam, exam_own_remote(exam))) {
		examine_kernel(exam);
		return;
	}
	for (size_t i = 0; i < ARRAY_SIZE(examiners) && !examiners[i](exam); i++)
		continue;
}

static bool is_undecided(const struct examination *exam)
{
	const double free = exam->analysis->remote_by_mobility[MOBILITY_FREE];
	double decided = 0;

	vec_each(part, &exam->analysis->parts.list)
		for (size_t i = 0; part->ownership != PART_UNDECIDED && i < part->count; i++)
			decided += (part->uses[i].place != part->uses[i].mem_node) *
				   part->uses[i].weight;
	return decided < free / 2 && exam_is_gain(exam, free - decided);
}

static void start_on(const struct analysis *analysis, int node, struct start_settings *settings)
{
	const int id = snapshot_node(analysis->snapshot, (size_t)node)->id;

	idset_add(&settings->nodes, id);
	settings->cpus = remedy_cpus(analysis, node);
	settings->fits = remedy_fits(analysis, node);
	if (idset_has(&analysis->constraints->mems, id))
		return;
	idset_merge(&settings->allowed, &analysis->constraints->mems);
	idset_add(&settings->allowed, id);
}

static void start_spread(const struct analysis *analysis, struct start_settings *settings)
{
	settings->policy = START_INTERLEAVED;
	vec_each(node, &analysis->snapshot->topology.nodes)
		if (node_has_cpus(node) && idset_has(&analysis->constraints->mems, node->id))
			idset_add(&settings->nodes, node->id);
}

static const char *find_lasting(const struct examination *exam)
{
	const struct analysis *analysis = exam->analysis;
	struct start_settings settings = { START_PREFERRED };
	AUTO_FREE char *line = NULL;

	if (exam->prevention == PREVENT_IN_SOURCE)
		return "# In the source, initialise the data in parallel, each part by the thread "
		       "that "
		       "will use it, and keep the threads in place (OpenMP: the same "
		       "schedule(static), "
		       "and OMP_PROC_BIND=spread).";
	if (exam->prevention == PREVENT_INTERLEAVE)
		start_spread(analysis, &settings);
	else if (exam->prevention == PREVENT_AT_HOME && analysis->home_share >= ONE_NODE &&
		 node_has_memory(snapshot_node(analysis->snapshot, (size_t)analysis->home)))
		start_on(analysis, analysis->home, &settings);
	else if (exam->prevention == PREVENT_AT_HOME)
		settings.policy = START_LOCAL;
	else if (exam->prevention == PREVENT_AS_REMEDY && exam->remedy.node != NO_NODE)
		start_on(analysis, exam->remedy.node, &settings);
	else
		return NULL;
	line = lasting_format(analysis->workload, &settings);
	idset_free(&settings.nodes);
	idset_free(&settings.cpus);
	idset_free(&settings.allowed);
	return arena_text(exam->text, line);
}

static const char *add_remarks(const struct examination *exam)
{
	const struct analysis *analysis = exam->analysis;
	const struct action *actions = exam->remedy.actions;
	const double kernel_pct = exam_percent(exam, analysis->remote_by_mobility[MOBILITY_KERNEL]);
	struct membuf buffer;
	FILE *out = membuf_open(&buffer);
	AUTO_FREE char *evidence = NULL;

	fputs(exam->evidence, out);
	if (actions && actions->kind == ACTION_PIN_PROCESSES &&
	    analysis->constraints->cpuset.pinned_apart)
		fputs(" The command replaces the affinity of each thread, and they differ now.",
		      out);
	if (exam->remedy.changes && strcmp(exam->cause, "device") != 0 &&
	    kernel_pct >= NOTABLE_KERNEL_PCT)
		fprintf(out, " The prediction leaves in the %.0f points that are the kernel's.",
			kernel_pct);
	if (actions && actions->kind == ACTION_PIN_PROCESSES && !actions->next) {
		const double worst = exam_percent(
			exam, analysis_if_nothing_follows(analysis, exam->remedy.node));

		if (worst >= exam_percent(exam, exam->remedy.remote) + NOTABLE_KERNEL_PCT)
			fprintf(out,
				" If its kernel buffers stay where they are, it will be %.0f%% "
				"remote.",
				worst);
	}
	if (analysis->workload->unseen.count)
		fputs(" Its threads out of scope are taken to use shared memory alike, and the "
		      "prediction is for them all.",
		      out);
	if (exam_rate(exam, VM_HINT_FAULTS) >= NOTABLE_HINT_RATE)
		fprintf(out,
			" NUMA balancing costs the machine %.0f hint faults a second, and moves "
			"%.0f "
			"pages.",
			exam_rate(exam, VM_HINT_FAULTS), exam_rate(exam, VM_MIGRATED));
	evidence = membuf_close(&buffer);
	return arena_text(exam->text, evidence);
}

struct diagnosis diagnose(const struct analysis *analysis, struct arena *text,
			  const struct node_capacity **changes)
{
	struct examination exam = { analysis, text,
				    snapshot_node(analysis->snapshot, (size_t)analysis->home)->id,
				    snapshot_node(analysis->snapshot, (size_t)analysis->far)->id };
	struct diagnosis diagnosis;

	examine(&exam);
	if (!exam.cause)
		return (struct diagnosis){ .undecided = is_undecided(&exam) };
	*changes = exam.remedy.changes;
	diagnosis = (struct diagnosis){ exam.cause, add_remarks(&exam), exam.remedy.actions,
					.predicted_pct =
						exam_percent(&exam, MAX(exam.remedy.remote, 0)) };
	if (analysis->constraints) {
		diagnosis.undo = undo_actions(analysis->workload, diagnosis.actions, text);
		diagnosis.lasting = find_lasting(&exam);
	}
	return diagnosis;
}
