#include "common/advice/causes.h"

#include "common/advice/span.h"

/* Copying more takes long enough that moving the threads is the cheaper way. */
#define CHEAP_BYTES (UINT64_C(256) << 20)
/* Of its memory: with this much on a full node, the rest is there because it did not fit. */
#define SPILT_FROM 0.1
/* Pages a second. The balancer is settling a change, or it never settles. */
#define CHURN_RATE 100

static double mebibytes(uint64_t bytes)
{
	return (double)bytes / (1 << 20);
}

static const struct node *node_of(const struct examination *exam, int node)
{
	return snapshot_node(exam->analysis->snapshot, (size_t)node);
}

/*
 * The threads; and the pages from other nodes too, if that gains more. If they do not fit there,
 * another node that has some of them may have the room.
 */
static struct remedy move_to_far(const struct examination *exam)
{
	const struct analysis *analysis = exam->analysis;
	struct remedy best =
		exam_better(exam, remedy_move_threads(analysis, analysis->far, exam->text),
			    remedy_gather(analysis, analysis->far, exam->text));

	for (int node = 0; node < (int)analysis->snapshot->topology.nodes.count; node++)
		if (node != analysis->far && node != analysis->home &&
		    exam_is_gain(exam, analysis->served_by[node]) &&
		    (!best.possible || exam_is_gain(exam, best.remote)))
			best = exam_better(exam, best, remedy_gather(analysis, node, exam->text));
	return best;
}

bool examine_wandering(struct examination *exam)
{
	const struct analysis *analysis = exam->analysis;
	struct remedy remedy;

	if (analysis->wandered <= exam_own_remote(exam) / 2)
		return false;
	remedy = exam_better(exam, exam_thread_remedy(exam),
			     remedy_gather(analysis, analysis->home, exam->text));
	return exam_helps(exam, remedy) &&
	       exam_conclude(
		       exam, "wandering", remedy,
		       "Threads that ran on several nodes, away from their pages, made %.0f%% of "
		       "its remote accesses: pin them.",
		       100 * analysis->wandered / analysis->remote);
}

static const char *name_fullness(const struct examination *exam, int node)
{
	const struct constraints *constraints = exam->analysis->constraints;

	return constraints && (double)node_bytes_of(&constraints->resident,
						    node_of(exam, node)->id) >=
				       SPILT_FROM * (double)node_bytes_total(&constraints->resident)
		       ? "spill"
		       : "node-full";
}

static bool conclude_full(struct examination *exam, uint64_t needed)
{
	const struct analysis *analysis = exam->analysis;
	const bool has_memory = node_has_memory(node_of(exam, analysis->home));
	struct remedy remedy = move_to_far(exam);
	const char *state = "has no memory";
	const char *step =
		arena_printf(exam->text, "move it to node %d%s",
			     remedy.node == NO_NODE ? exam->far : node_of(exam, remedy.node)->id,
			     has_memory ? ", or free memory" : "");

	if (has_memory)
		state = arena_printf(
			exam->text, "has room for %.0f MiB of the %.0f MiB that it keeps elsewhere",
			mebibytes(remedy_room(analysis, analysis->home)), mebibytes(needed));
	if (!exam_helps(exam, remedy)) {
		remedy = remedy_look(analysis, "nodes", exam->text);
		step = arena_printf(exam->text, "no move is a gain, since %s%s",
				    exam_why_threads_stay(exam),
				    has_memory ? ". Free memory there, or add some" : "");
	}
	return exam_conclude(exam, name_fullness(exam, analysis->home), remedy,
			     "Its threads run on node %d, which %s; %s.", exam->home, state, step);
}

bool examine_slow_tier(struct examination *exam)
{
	const struct analysis *analysis = exam->analysis;
	struct remedy remedy;
	uint64_t hot = 0;

	if (analysis->slow <= exam_own_remote(exam) / 2)
		return false;
	vec_each(process, &analysis->workload->processes)
		hot += span_of_process(analysis->snapshot, *process, true);
	remedy = remedy_migrate(analysis, hot, exam->text);
	if (!exam_helps(exam, remedy))
		remedy = remedy_interleave(analysis, exam->text);
	if (!remedy.possible || !remedy_room(analysis, analysis->home))
		return conclude_full(exam, hot);
	return exam_helps(exam, remedy) &&
	       exam_conclude(exam, "slow-tier", remedy,
			     "%.0f%% of its accesses go to about %.0f MiB on node %d, which has no "
			     "CPUs: promote those pages.",
			     exam_percent(exam, analysis->slow), mebibytes(hot), exam->far);
}

/*
 * Threads that are kept to a node were put there on purpose, so they move only to spare a large
 * copy; and those that are kept to some of its CPUs, not even then.
 */
static bool threads_are_cheaper(const struct examination *exam)
{
	const struct analysis *analysis = exam->analysis;
	const struct idset *home = &node_of(exam, analysis->home)->cpus;
	const struct cpuset *cpuset = analysis->constraints ? &analysis->constraints->cpuset : NULL;

	if (!cpuset || cpuset->pinned_apart)
		return false;
	idset_each(cpu, &cpuset->affinity)
		if (!idset_has(home, cpu))
			return true;
	return idset_equal(&cpuset->affinity, home) &&
	       remedy_bytes_away(analysis, analysis->home) > CHEAP_BYTES;
}

static bool conclude_cached(struct examination *exam, struct remedy remedy, const char *step)
{
	const struct analysis *analysis = exam->analysis;

	return exam_conclude(
		exam, "page-cache", remedy,
		"Its threads run on node %d, and %.0f%% of their accesses go to mapped files "
		"that are cached elsewhere, such as %s: move %s No policy or restart moves "
		"cached pages; they stay until they are dropped.",
		exam->home, exam_percent(exam, analysis->cached),
		analysis->snapshot->areas.items[analysis->file->key.area].mapping.name, step);
}

bool examine_one_node(struct examination *exam)
{
	const struct analysis *analysis = exam->analysis;
	struct remedy threads, pages, remedy;
	const char *step = "the pages.";

	if (analysis->home_share < ONE_NODE)
		return false;
	threads = move_to_far(exam);
	pages = exam_better(exam, remedy_move_pages(analysis, analysis->home, exam->text),
			    remedy_migrate(analysis, UINT64_MAX, exam->text));
	if (!remedy_room(analysis, analysis->home) ||
	    (!exam_helps(exam, pages) && !remedy_fits(analysis, analysis->home)))
		return conclude_full(exam, remedy_bytes_away(analysis, analysis->home));
	pages.node = analysis->home;
	remedy = threads_are_cheaper(exam) ? exam_better(exam, threads, pages)
					   : exam_better(exam, pages, threads);
	if (!exam_helps(exam, remedy)) {
		if (!exam_is_gain(exam, analysis->remote_by_mobility[MOBILITY_SHARED]))
			return true;
		remedy = remedy_look(analysis, "areas,placement", exam->text);
		step = arena_printf(exam->text,
				    "nothing for now. Other services map those pages too, and %s.",
				    exam_why_threads_stay(exam));
	} else if (remedy.node != analysis->home) {
		step = exam_helps(exam, pages)
			       ? "the threads, which is cheaper than moving the pages."
			       : "the threads, since those pages are not free to move.";
	}
	if (analysis->file && analysis->cached > exam_own_remote(exam) / 2)
		return conclude_cached(exam, remedy, step);
	return exam_conclude(
		exam, "misplaced", remedy,
		"Its threads run on node %d, and %.0f%% of their accesses go to pages on "
		"node %d: move %s",
		exam->home, exam_percent(exam, analysis->far_remote), exam->far, step);
}

/* The nodes that own parts of its memory. Returns how many. */
static int list_owners(const struct examination *exam, const char **list)
{
	struct idset owners = { 0 };
	AUTO_FREE char *text = NULL;
	int count;

	vec_each(part, &exam->analysis->parts.list)
		if (part->ownership == PART_OWNED)
			idset_add(&owners, node_of(exam, part->user)->id);
	text = idset_format(&owners);
	*list = arena_text(exam->text, text);
	count = idset_count(&owners);
	idset_free(&owners);
	return count;
}

bool examine_parts(struct examination *exam)
{
	const struct analysis *analysis = exam->analysis;
	struct remedy remedy;
	const char *list;
	bool several;

	if (!exam_is_gain(exam, analysis->remote - analysis_if_migrated(analysis, false)))
		return false;
	several = list_owners(exam, &list) > 1;
	remedy = remedy_migrate(analysis, UINT64_MAX, exam->text);
	if (!remedy.possible) {
		remedy = remedy_pin_threads(analysis, exam->text);
		if (!exam_helps(exam, remedy))
			remedy = remedy_look(analysis, "areas,nodes", exam->text);
		return exam_conclude(
			exam, "spill", remedy,
			"Its threads on nodes %s use separate parts of its memory, and "
			"some of those nodes have no room for theirs; %s.",
			list,
			remedy.changes ? "move the threads, or free memory" : "free memory there");
	}
	if (several && analysis->far_share >= MOST_PAGES) {
		exam->prevention = PREVENT_IN_SOURCE;
		return exam_conclude(
			exam, "first-touch", remedy,
			"Its threads on nodes %s use separate parts of its memory, but node "
			"%d serves %.0f%% of the accesses, as if one thread had initialised "
			"it all: move each part to its user.",
			list, exam->far, 100 * analysis->far_share);
	}
	return exam_conclude(
		exam, "misplaced", remedy,
		"Its threads on node%s %s make most accesses to parts of its memory that "
		"are on other nodes: move each part to its user.",
		several ? "s" : "", list);
}

/* A node that makes more of the accesses than it serves, and has no room to make that up. */
bool examine_spill(struct examination *exam)
{
	const struct analysis *analysis = exam->analysis;

	for (int node = 0;
	     analysis->constraints && node < (int)analysis->snapshot->topology.nodes.count;
	     node++) {
		const double deficit = analysis->made_on[node] - analysis->served_by[node];
		const double needed = (double)node_bytes_total(&analysis->constraints->resident) *
				      deficit / analysis->total;

		if (!exam_is_gain(exam, deficit / 2) || !node_has_memory(node_of(exam, node)) ||
		    (double)remedy_room(analysis, node) >= needed)
			continue;
		return exam_conclude(
			exam, "spill", remedy_look(analysis, "nodes,placement", exam->text),
			"Node %d is full. It makes %.0f%% of the accesses and serves only %.0f%%, "
			"since "
			"the pages went to other nodes. No move is a gain: free memory there, or "
			"add "
			"some.",
			node_of(exam, node)->id, exam_percent(exam, analysis->made_on[node]),
			exam_percent(exam, analysis->served_by[node]));
	}
	return false;
}

/* The weight of the accesses to parts that several nodes use, and of those that one node serves. */
static double weigh_shared(const struct analysis *analysis, double *on_far)
{
	double shared = 0;

	*on_far = 0;
	vec_each(part, &analysis->parts.list) {
		for (size_t i = 0; part->ownership == PART_SHARED && i < part->count; i++) {
			shared += part->uses[i].weight;
			*on_far += (part->uses[i].mem_node == analysis->far) * part->uses[i].weight;
		}
	}
	return shared;
}

bool examine_balancing(struct examination *exam)
{
	double on_far;

	if (!(exam_rate(exam, VM_MIGRATED) >= CHURN_RATE) ||
	    weigh_shared(exam->analysis, &on_far) < exam->analysis->total / 2)
		return false;
	exam->prevention = PREVENT_INTERLEAVE;
	return exam_conclude(
		exam, "balancing", remedy_look(exam->analysis, "nodes", exam->text),
		"Threads on several nodes use the same pages, so no node is right for them, "
		"and NUMA balancing keeps moving pages. It leaves alone what has a memory "
		"policy: restart it with one.");
}

bool examine_shared(struct examination *exam)
{
	const struct analysis *analysis = exam->analysis;
	double on_far;
	const double shared = weigh_shared(analysis, &on_far);
	struct remedy remedy;

	if (shared < analysis->total / 2 || on_far < MOST_PAGES * shared)
		return false;
	remedy = remedy_interleave(analysis, exam->text);
	/* If one node makes most of the accesses, and has the pages, to spread them is a loss. */
	if (!remedy.possible || exam_is_gain(exam, (remedy.remote - analysis->remote) / 2))
		return false;
	exam->prevention = PREVENT_INTERLEAVE;
	return exam_conclude(
		exam, "shared", remedy,
		"Threads on several nodes use the same pages, and node %d serves %.0f%% of "
		"those accesses. Interleaving spreads that load, and does not lower the "
		"remote share; numactl --interleave does it from the start.",
		exam->far, 100 * on_far / shared);
}
