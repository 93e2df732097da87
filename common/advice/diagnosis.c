#include "common/advice/diagnosis.h"

#include "common/advice/remedy.h"
#include "common/advice/span.h"

#include <math.h>

/* Of all the process's accesses: a smaller gain is not worth a command. */
#define LEAST_GAIN 0.1
/* Of its accesses, for its threads to count as being on one node, and for its pages. */
#define ONE_NODE 0.9
#define MOST_PAGES 0.8
/* Copying more takes long enough that moving the threads is the cheaper way. */
#define CHEAP_BYTES (UINT64_C(256) << 20)
#define BUSY_NODE 0.7
#define NOTABLE_KERNEL_PCT 5

struct diagnosis_context {
	struct analysis analysis;
	struct arena *text;
	int home, far; /* Ids. */
};

/* Each returns whether the cause is its own, even if it then has nothing to advise. */
typedef bool examiner(const struct diagnosis_context *context, struct diagnosis *diagnosis);

static double percent(const struct analysis *analysis, double weight)
{
	return 100 * weight / analysis->total;
}

static double mebibytes(uint64_t bytes)
{
	return (double)bytes / (1 << 20);
}

static bool helps(const struct analysis *analysis, struct remedy remedy)
{
	return remedy.possible && analysis->remote - remedy.remote >= LEAST_GAIN * analysis->total;
}

/* The first that helps, unless the second does clearly better. */
static struct remedy better(const struct analysis *analysis, struct remedy first,
			    struct remedy second)
{
	return helps(analysis, first) && !(second.possible && first.remote - second.remote >=
								      LEAST_GAIN * analysis->total)
		       ? first
		       : second;
}

static bool conclude(const struct diagnosis_context *context, struct diagnosis *diagnosis,
		     const char *cause, struct remedy remedy, const char *evidence)
{
	*diagnosis = (struct diagnosis){ cause, evidence, remedy.actions,
					 percent(&context->analysis, remedy.remote) };
	return true;
}

/* What is remote, and neither the kernel's nor meant to be. */
static double own_remote(const struct analysis *analysis)
{
	return analysis->remote_by_mobility[MOBILITY_FREE] +
	       analysis->remote_by_mobility[MOBILITY_BOUND] +
	       analysis->remote_by_mobility[MOBILITY_SHARED];
}

static double busy_share(const struct analysis *analysis, int node)
{
	const struct snap_node *figures = &analysis->snapshot->nodes[node];

	return figures->known_ns > 0 ? figures->busy_ns / figures->known_ns : 0;
}

static const char *crowding(const struct diagnosis_context *context)
{
	const double busy = busy_share(&context->analysis, context->analysis.far);

	return busy < BUSY_NODE
		       ? ""
		       : arena_printf(context->text, " Node %d's CPUs are %.0f%% busy already.",
				      context->far, 100 * busy);
}

static bool examine_wandering(const struct diagnosis_context *context, struct diagnosis *diagnosis)
{
	const struct analysis *analysis = &context->analysis;
	struct remedy remedy;

	if (analysis->wandered <= own_remote(analysis) / 2)
		return false;
	remedy = better(analysis, remedy_move_threads(analysis, analysis->far, context->text),
			remedy_pin_threads(analysis, context->text));
	remedy = better(analysis, remedy, remedy_gather(analysis, analysis->home, context->text));
	return helps(analysis, remedy) &&
	       conclude(context, diagnosis, "wandering", remedy,
			arena_printf(context->text,
				     "Threads that ran on several nodes, away from their "
				     "pages, made %.0f%% of its remote accesses: pin them.",
				     100 * analysis->wandered / analysis->remote));
}

static bool examine_policy(const struct diagnosis_context *context, struct diagnosis *diagnosis)
{
	const struct analysis *analysis = &context->analysis;
	const bool cpuset =
		analysis->constraints && !idset_has(&analysis->constraints->mems, context->home);
	const bool of_task =
		cpuset || constraints_binding(analysis->constraints, 0)->policy == POLICY_BOUND;
	const double bound = analysis->remote_by_mobility[MOBILITY_BOUND];
	struct remedy remedy;
	const char *step, *restart;

	/* A task's policy holds for what the kernel allocates for it too. */
	if (bound <= own_remote(analysis) / 2 ||
	    (!of_task && bound <= analysis->remote_by_mobility[MOBILITY_KERNEL]))
		return false;
	remedy = better(analysis, remedy_move_threads(analysis, analysis->far, context->text),
			remedy_pin_threads(analysis, context->text));
	step = arena_printf(context->text, "move the threads.%s", crowding(context));
	if (!helps(analysis, remedy)) {
		remedy = cpuset ? remedy_widen_cpuset(analysis, analysis->home, context->text)
				: remedy_force(analysis, context->text);
		step = cpuset ? "its threads cannot go there, so widen the cpuset."
			      : "its threads cannot go there, so the command helps only for a "
				"while.";
	}
	if (!helps(analysis, remedy)) {
		remedy = remedy_look(analysis, "areas,nodes", context->text);
		step = "and no move of its threads or pages is both allowed and a gain.";
	}
	if (cpuset)
		restart = "In a systemd unit the setting is AllowedMemoryNodes=.";
	else if (!of_task)
		restart = "The program sets that policy itself, with mbind().";
	else if (analysis->home_share >= ONE_NODE &&
		 remedy_room(analysis, analysis->home) >
			 remedy_bytes_away(analysis, analysis->home))
		restart = arena_printf(context->text,
				       "Or restart it under numactl --cpunodebind=%d --membind=%d "
				       "(systemd: NUMAPolicy=bind NUMAMask=%d).",
				       context->home, context->home, context->home);
	else
		restart = "Or restart it under numactl --localalloc (systemd: NUMAPolicy=local).";
	return conclude(
		context, diagnosis, "policy", remedy,
		arena_printf(
			context->text,
			"%s binds its pages to node %d, away from the threads that make %.0f%% of "
			"its accesses. Moved pages do not last, as new ones go back; %s %s",
			cpuset ? "Its cpuset" : "A memory policy", context->far,
			percent(analysis, bound), step, restart));
}

static bool examine_kernel(const struct diagnosis_context *context, struct diagnosis *diagnosis)
{
	const struct analysis *analysis = &context->analysis;
	const double kernel = analysis->remote_by_mobility[MOBILITY_KERNEL];
	double share;
	int node;

	if (kernel <= analysis->remote / 2 || kernel < LEAST_GAIN * analysis->total)
		return false;
	node = analysis_server(analysis, MOBILITY_KERNEL, &share);
	return conclude(context, diagnosis, "kernel",
			remedy_look(analysis, "functions", context->text),
			arena_printf(context->text,
				     "%.0f%% of its remote accesses are to the kernel's memory, "
				     "such as socket buffers and the page cache, and %.0f%% of "
				     "those go to node %d. Moving the process's pages will not "
				     "help; the command shows which kernel code makes them.",
				     100 * kernel / analysis->remote, 100 * share,
				     snapshot_node(analysis->snapshot, (size_t)node)->id));
}

/* Whichever process its pages went to, they would leave another. */
static bool examine_segment(const struct diagnosis_context *context, struct diagnosis *diagnosis)
{
	const struct analysis *analysis = &context->analysis;
	double made, served;
	int node;

	if (analysis->remote_by_mobility[MOBILITY_SHARED] <= own_remote(analysis) / 2)
		return false;
	node = analysis_segment(analysis, &made, &served);
	if (made < MOST_PAGES && served >= MOST_PAGES)
		conclude(context, diagnosis, "shared",
			 remedy_look(analysis, "areas", context->text),
			 arena_printf(context->text,
				      "Several nodes use memory that it shares with other "
				      "processes, and node %d serves %.0f%% of those accesses. "
				      "Restart them under numactl --interleave=all: that spreads "
				      "the load, and does not lower their remote share.",
				      snapshot_node(analysis->snapshot, (size_t)node)->id,
				      100 * served));
	return made < MOST_PAGES;
}

static bool conclude_full(const struct diagnosis_context *context, struct diagnosis *diagnosis,
			  uint64_t needed)
{
	const struct analysis *analysis = &context->analysis;
	const struct remedy threads = remedy_move_threads(analysis, analysis->far, context->text);
	const bool has_memory =
		node_has_memory(snapshot_node(analysis->snapshot, (size_t)analysis->home));
	const char *state =
		has_memory
			? arena_printf(
				  context->text,
				  "has room for %.0f MiB of the %.0f MiB that it keeps elsewhere",
				  mebibytes(remedy_room(analysis, analysis->home)),
				  mebibytes(needed))
			: "has no memory";
	const char *step =
		has_memory ? "free memory there, since the threads cannot go to their pages."
			   : "and they cannot go to their pages.";

	if (helps(analysis, threads))
		step = arena_printf(context->text, "move the threads to node %d%s.%s", context->far,
				    has_memory ? ", or free memory" : "", crowding(context));
	return conclude(context, diagnosis, "node-full",
			helps(analysis, threads) ? threads
						 : remedy_look(analysis, "nodes", context->text),
			arena_printf(context->text, "Its threads run on node %d, which %s; %s",
				     context->home, state, step));
}

static bool examine_slow_tier(const struct diagnosis_context *context, struct diagnosis *diagnosis)
{
	const struct analysis *analysis = &context->analysis;
	struct remedy remedy;
	uint64_t hot;

	if (analysis->slow <= own_remote(analysis) / 2)
		return false;
	hot = span_of_process(analysis->snapshot, analysis->process, true);
	remedy = remedy_migrate(analysis, hot, context->text);
	if (!helps(analysis, remedy))
		remedy = remedy_interleave(analysis, context->text);
	if (!remedy.possible || !remedy_room(analysis, analysis->home))
		return conclude_full(context, diagnosis, hot);
	return helps(analysis, remedy) &&
	       conclude(context, diagnosis, "slow-tier", remedy,
			arena_printf(context->text,
				     "%.0f%% of its accesses go to about %.0f MiB on node %d, "
				     "which has no CPUs: promote those pages.",
				     percent(analysis, analysis->slow), mebibytes(hot),
				     context->far));
}

/* Pinned threads were put there on purpose, so they move only to spare a large copy. */
static bool threads_are_cheaper(const struct analysis *analysis)
{
	const struct node *home = snapshot_node(analysis->snapshot, (size_t)analysis->home),
			  *far = snapshot_node(analysis->snapshot, (size_t)analysis->far);
	bool pinned = true;

	if (!analysis->constraints || analysis->constraints->cpuset.pinned_apart ||
	    (1 - busy_share(analysis, analysis->far)) * idset_count(&far->cpus) <
		    BUSY_NODE * analysis->cores)
		return false;
	idset_each(cpu, &analysis->constraints->cpuset.affinity)
		pinned &= idset_has(&home->cpus, cpu);
	return !pinned || remedy_bytes_away(analysis, analysis->home) > CHEAP_BYTES;
}

static bool examine_one_node(const struct diagnosis_context *context, struct diagnosis *diagnosis)
{
	const struct analysis *analysis = &context->analysis;
	struct remedy threads, pages, remedy;
	const char *step = "the pages.";

	if (analysis->home_share < ONE_NODE)
		return false;
	threads = remedy_move_threads(analysis, analysis->far, context->text);
	pages = better(analysis, remedy_move_pages(analysis, analysis->home, context->text),
		       remedy_migrate(analysis, UINT64_MAX, context->text));
	if (!pages.possible || !remedy_room(analysis, analysis->home))
		return conclude_full(context, diagnosis,
				     remedy_bytes_away(analysis, analysis->home));
	remedy = threads_are_cheaper(analysis) ? better(analysis, threads, pages)
					       : better(analysis, pages, threads);
	if (!helps(analysis, remedy))
		return true;
	if (remedy.actions && remedy.actions->kind == ACTION_PIN_PROCESSES)
		step = helps(analysis, pages)
			       ? "the threads, which is cheaper than moving the pages."
			       : arena_printf(
					 context->text,
					 "the threads, since those pages are not free to move.%s",
					 crowding(context));
	return conclude(context, diagnosis, "misplaced", remedy,
			arena_printf(context->text,
				     "Its threads run on node %d, and %.0f%% of their accesses go "
				     "to pages on node %d: move %s",
				     context->home, percent(analysis, analysis->far_remote),
				     context->far, step));
}

static bool examine_parts(const struct diagnosis_context *context, struct diagnosis *diagnosis)
{
	const struct analysis *analysis = &context->analysis;
	const struct remedy migrate = remedy_migrate(analysis, UINT64_MAX, context->text);
	const struct remedy threads = remedy_pin_threads(analysis, context->text);
	struct idset owners = { 0 };
	AUTO_FREE char *list = NULL;
	bool several;

	if (analysis->remote - analysis_if_migrated(analysis, false) < LEAST_GAIN * analysis->total)
		return false;
	vec_each(part, &analysis->parts.list)
		if (part->ownership == PART_OWNED)
			idset_add(&owners,
				  snapshot_node(analysis->snapshot, (size_t)part->user)->id);
	list = idset_format(&owners);
	several = idset_count(&owners) > 1;
	idset_free(&owners);
	if (!migrate.possible)
		return conclude(
			context, diagnosis, "node-full",
			helps(analysis, threads)
				? threads
				: remedy_look(analysis, "areas,nodes", context->text),
			arena_printf(context->text,
				     "Its threads on nodes %s use separate parts of its memory, "
				     "and some of those nodes have no room for theirs; %s.",
				     list,
				     helps(analysis, threads) ? "move the threads, or free memory"
							      : "free memory there"));
	if (several && analysis->far_share >= MOST_PAGES)
		return conclude(
			context, diagnosis, "first-touch", migrate,
			arena_printf(context->text,
				     "Its threads on nodes %s use separate parts of its memory, "
				     "but node %d serves %.0f%% of the accesses, as if one thread "
				     "had initialised it all: move each part to its user.",
				     list, context->far, 100 * analysis->far_share));
	return conclude(context, diagnosis, "misplaced", migrate,
			arena_printf(context->text,
				     "Its threads on node%s %s make most accesses to parts of its "
				     "memory that are on other nodes: move each part to its user.",
				     several ? "s" : "", list));
}

static bool examine_shared(const struct diagnosis_context *context, struct diagnosis *diagnosis)
{
	const struct analysis *analysis = &context->analysis;
	const struct remedy remedy = remedy_interleave(analysis, context->text);
	double shared = 0, on_far = 0;

	vec_each(part, &analysis->parts.list) {
		for (size_t i = 0; part->ownership == PART_SHARED && i < part->count; i++) {
			shared += part->uses[i].weight;
			on_far += (part->uses[i].mem_node == analysis->far) * part->uses[i].weight;
		}
	}
	return remedy.possible && shared >= analysis->total / 2 && on_far >= MOST_PAGES * shared &&
	       conclude(context, diagnosis, "shared", remedy,
			arena_printf(context->text,
				     "Threads on several nodes use the same pages, and node %d "
				     "serves %.0f%% of those accesses. Interleaving spreads that "
				     "load, and does not lower the remote share; numactl "
				     "--interleave does it from the start.",
				     context->far, 100 * on_far / shared));
}

struct diagnosis diagnose(const struct snapshot *snapshot, size_t process,
			  const struct constraints *constraints, struct arena *text)
{
	static examiner *const examiners[] = { examine_segment, examine_wandering, examine_policy,
					       examine_kernel,	examine_slow_tier, examine_one_node,
					       examine_parts,	examine_shared };
	struct diagnosis_context context = { .text = text };
	const struct analysis *analysis = &context.analysis;
	struct diagnosis diagnosis = { 0 };
	double kernel_pct;

	analysis_start(&context.analysis, snapshot, process, constraints);
	context.home = snapshot_node(snapshot, (size_t)analysis->home)->id;
	context.far = snapshot_node(snapshot, (size_t)analysis->far)->id;
	if (own_remote(analysis) < LEAST_GAIN * analysis->total)
		examine_kernel(&context, &diagnosis);
	else
		for (size_t i = 0; i < ARRAY_SIZE(examiners) && !examiners[i](&context, &diagnosis);
		     i++)
			continue;
	if (diagnosis.actions && diagnosis.actions->kind == ACTION_PIN_PROCESSES && constraints &&
	    constraints->cpuset.pinned_apart)
		diagnosis.evidence = arena_printf(
			text,
			"%s The command replaces the affinity of each thread, and they differ now.",
			diagnosis.evidence);
	kernel_pct = percent(analysis, analysis->remote_by_mobility[MOBILITY_KERNEL]);
	if (diagnosis.cause && strcmp(diagnosis.cause, "kernel") != 0 &&
	    kernel_pct >= NOTABLE_KERNEL_PCT)
		diagnosis.evidence = arena_printf(
			text, "%s The prediction leaves in the %.0f points that are the kernel's.",
			diagnosis.evidence, kernel_pct);
	analysis_free(&context.analysis);
	return diagnosis;
}
