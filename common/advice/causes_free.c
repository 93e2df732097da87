#include "common/advice/causes.h"

#include "common/advice/span.h"

/*
 * The threads; and the pages from other nodes too, if that gains more. If they do not fit there,
 * another node that has some of them may have the room.
 */
static struct remedy move_to_far(const struct examination *exam)
{
	const struct analysis *analysis = exam->analysis;
	struct remedy best = exam_better(exam, remedy_move_threads(analysis, analysis->far),
					 remedy_gather(analysis, analysis->far));

	for (int node = 0; node < node_count(analysis); node++)
		if (node != analysis->far && node != analysis->home &&
		    exam_is_gain(exam, analysis->served_by[node]) &&
		    (!best.possible || exam_is_gain(exam, best.remote)))
			best = exam_better(exam, best, remedy_gather(analysis, node));
	return best;
}

bool examine_wandering(struct examination *exam)
{
	const struct analysis *analysis = exam->analysis;
	struct remedy remedy;

	if (analysis->wandered <= analysis->own_remote / 2)
		return false;
	remedy = exam_better(exam, exam_thread_remedy(exam),
			     remedy_gather(analysis, analysis->home));
	return exam_helps(exam, remedy) &&
	       exam_conclude(exam, remedy,
			     (struct symptom){ CAUSE_WANDERING,
					       .share = analysis->wandered / analysis->remote });
}

static bool conclude_full(struct examination *exam, uint64_t needed)
{
	const struct analysis *analysis = exam->analysis;
	const struct node_bytes *resident =
		analysis->constraints ? &analysis->constraints->resident : NULL;
	const bool spilt = resident && (double)node_bytes_of(resident, exam->home) >=
					       SPILT_FROM * (double)node_bytes_total(resident);

	return exam_conclude(exam, exam_or_look(exam, move_to_far(exam), "nodes"),
			     (struct symptom){ spilt ? CAUSE_SPILL : CAUSE_NODE_FULL,
					       node_has_memory(node_of(analysis, analysis->home))
						       ? VARIANT_USUAL
						       : VARIANT_NO_MEMORY,
					       .bytes = needed,
					       .room = remedy_room(analysis, analysis->home) });
}

bool examine_slow_tier(struct examination *exam)
{
	const struct analysis *analysis = exam->analysis;
	struct remedy remedy;
	uint64_t hot = 0;

	if (analysis->slow <= analysis->own_remote / 2)
		return false;
	vec_each(process, &analysis->workload->processes)
		hot += span_of_process(analysis->snapshot, *process, true);
	remedy = remedy_migrate(analysis, MIGRATE_PLAIN, hot);
	if (!exam_helps(exam, remedy))
		remedy = remedy_migrate(analysis, MIGRATE_INTERLEAVE, UINT64_MAX);
	if (!remedy.possible || !remedy_room(analysis, analysis->home))
		return conclude_full(exam, hot);
	return exam_helps(exam, remedy) &&
	       exam_conclude(exam, remedy,
			     (struct symptom){ CAUSE_SLOW_TIER,
					       .share = exam_share(exam, analysis->slow),
					       .bytes = hot });
}

/*
 * Threads that are kept to a node were put there on purpose, so they move only to spare a large
 * copy; and those that are kept to some of its CPUs, not even then.
 */
static bool threads_are_cheaper(const struct examination *exam)
{
	const struct analysis *analysis = exam->analysis;
	const struct idset *home = &node_of(analysis, analysis->home)->cpus;
	const struct cpuset *cpuset = analysis->constraints ? &analysis->constraints->cpuset : NULL;

	if (!cpuset || cpuset->pinned_apart)
		return false;
	idset_each(cpu, &cpuset->affinity)
		if (!idset_has(home, cpu))
			return true;
	return idset_equal(&cpuset->affinity, home) &&
	       remedy_bytes_away(analysis, analysis->home) > CHEAP_BYTES;
}

/* Processes that are kept to different nodes, as the ranks of a job are, each need their own. */
bool examine_processes(struct examination *exam)
{
	const struct analysis *analysis = exam->analysis;
	const struct remedy remedy = remedy_move_pages_to_each(analysis);

	if (analysis->home_share >= ONE_NODE || !exam_helps(exam, remedy))
		return false;
	exam->prevention = PREVENT_AT_HOME;
	return exam_conclude(exam, remedy, (struct symptom){ CAUSE_MISPLACED, VARIANT_PROCESSES });
}

bool examine_one_node(struct examination *exam)
{
	const struct analysis *analysis = exam->analysis;
	struct symptom symptom = { CAUSE_MISPLACED,
				   .share = exam_share(exam, analysis->far_remote) };
	const struct mapping *file = analysis->file.mapping;
	struct remedy threads, pages, remedy;

	/* The later causes rest on which node uses which pages, and only samples show that. */
	if (analysis->home_share < ONE_NODE && analysis->workload->basis != BASIS_PLACEMENT)
		return false;
	threads = move_to_far(exam);
	pages = exam_better(exam, remedy_move_pages(analysis, analysis->home),
			    remedy_migrate(analysis, MIGRATE_PLAIN, UINT64_MAX));
	if (!remedy_room(analysis, analysis->home) ||
	    (!exam_helps(exam, pages) && !remedy_fits(analysis, analysis->home)))
		return conclude_full(exam, remedy_bytes_away(analysis, analysis->home));
	pages.node = analysis->home;
	remedy = threads_are_cheaper(exam) ? exam_better(exam, threads, pages)
					   : exam_better(exam, pages, threads);
	if (!exam_helps(exam, remedy) &&
	    !exam_is_gain(exam, analysis->remote_by_mobility[MOBILITY_SHARED]))
		return true;
	if ((file || by_placement(analysis->workload)) &&
	    analysis->cached > analysis->own_remote / 2)
		symptom = (struct symptom){ CAUSE_PAGE_CACHE,
					    .share = exam_share(exam, analysis->cached),
					    .name = file ? file->name : NULL };
	if (remedy.move != MOVE_PAGES && exam_helps(exam, pages))
		symptom.variant = VARIANT_LARGE_COPY;
	return exam_conclude(exam, exam_or_look(exam, remedy, "areas,placement"), symptom);
}

bool examine_parts(struct examination *exam)
{
	const struct analysis *analysis = exam->analysis;
	struct symptom symptom = { CAUSE_MISPLACED, VARIANT_PARTS, .served = analysis->far_share };
	struct remedy remedy;

	if (!exam_is_gain(exam, analysis->remote - analysis_if_migrated(analysis, MIGRATE_PLAIN)))
		return false;
	vec_each(part, &analysis->parts.list)
		if (part->ownership == PART_OWNED)
			idset_add(&symptom.owners, node_of(analysis, part->user)->id);
	idset_keep(analysis->arena, &symptom.owners);
	remedy = remedy_migrate(analysis, MIGRATE_PLAIN, UINT64_MAX);
	if (!remedy.possible) {
		symptom.cause = CAUSE_SPILL;
		remedy = exam_or_look(exam, exam_thread_remedy(exam), "areas,nodes");
	} else if (idset_count(&symptom.owners) > 1 && analysis->far_share >= MOST_PAGES) {
		symptom.cause = CAUSE_FIRST_TOUCH;
		exam->prevention = PREVENT_IN_SOURCE;
	}
	return exam_conclude(exam, remedy, symptom);
}

static bool is_pooled(const struct analysis *analysis)
{
	return analysis->constraints &&
	       node_bytes_total(&analysis->constraints->huge) >
		       node_bytes_total(&analysis->constraints->resident) / 2;
}

/* A node that makes more of the accesses than it serves, and has no room to make that up. */
bool examine_spill(struct examination *exam)
{
	const struct analysis *analysis = exam->analysis;

	for (int node = 0; analysis->constraints && node < node_count(analysis); node++) {
		const double deficit = analysis->made_on[node] - analysis->served_by[node];
		const double needed = (double)node_bytes_total(&analysis->constraints->resident) *
				      deficit / analysis->total;

		if (!exam_is_gain(exam, deficit / 2) || !node_has_memory(node_of(analysis, node)) ||
		    (double)remedy_room(analysis, node) >= needed)
			continue;
		return exam_conclude(
			exam, exam_or_look(exam, move_to_far(exam), "nodes,placement"),
			(struct symptom){ CAUSE_SPILL,
					  is_pooled(analysis) ? VARIANT_POOL : VARIANT_DEFICIT,
					  exam_share(exam, analysis->made_on[node]),
					  node_of(analysis, node)->id,
					  exam_share(exam, analysis->served_by[node]) });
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

	if (!(exam_rate(exam, VM_MIGRATED) >= BALANCING_RATE) ||
	    weigh_shared(exam->analysis, &on_far) < exam->analysis->total / 2)
		return false;
	exam->prevention = PREVENT_INTERLEAVE;
	return exam_conclude(exam, remedy_look(exam->analysis, "nodes"),
			     (struct symptom){ CAUSE_BALANCING });
}

bool examine_shared(struct examination *exam)
{
	const struct analysis *analysis = exam->analysis;
	double on_far;
	const double shared = weigh_shared(analysis, &on_far);
	struct remedy remedy;

	if (shared < analysis->total / 2 || on_far < MOST_PAGES * shared ||
	    analysis->mixing.high < WORTH_INTERLEAVING)
		return false;
	remedy = remedy_migrate(analysis, MIGRATE_INTERLEAVE, UINT64_MAX);
	/* If one node makes most of the accesses, and has the pages, to spread them is a loss. */
	if (!remedy.possible || exam_is_gain(exam, (remedy.remote - analysis->remote) / 2))
		return false;
	exam->prevention = PREVENT_INTERLEAVE;
	return exam_conclude(
		exam, remedy,
		(struct symptom){ CAUSE_SHARED, .node = exam->far, .served = on_far / shared });
}

bool examine_unexplained(struct examination *exam)
{
	const struct analysis *analysis = exam->analysis;
	const struct remedy threads =
		exam_better(exam, exam_thread_remedy(exam), move_to_far(exam));

	/* Without samples, threads on several nodes may each have pages of their own. */
	return is_well_above(by_placement(analysis->workload) ? exam->floor.excess_of_pages
							      : exam->floor.excess) &&
	       exam_conclude(exam,
			     exam_or_look(exam, threads,
					  by_placement(analysis->workload) ? "placement,nodes"
									   : "areas,threads"),
			     (struct symptom){ CAUSE_UNEXPLAINED,
					       .share = analysis->workload->share.value });
}
