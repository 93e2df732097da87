#include "common/advice/causes.h"

/* With its pages, unless they are there already. */
static struct remedy move_to(const struct examination *exam, int node)
{
	const struct remedy both = remedy_gather(exam->analysis, node);

	return both.possible ? both : remedy_move_threads(exam->analysis, node);
}

/* No sample shows what a device reads and writes, so this goes by the map alone. */
bool examine_device(struct examination *exam)
{
	const struct analysis *analysis = exam->analysis;
	const struct device *device = analysis->workload->device;
	const int node =
		device ? topology_find(&analysis->snapshot->topology, device->node) : NO_NODE;
	struct remedy remedy;

	if (node == NO_NODE || node == analysis->home || analysis->home_share < ONE_NODE)
		return false;
	remedy = move_to(exam, node);
	if (!remedy.possible || exam_is_gain(exam, remedy.remote - analysis->remote)) {
		if (exam_is_gain(exam, analysis->own_remote))
			return false;
		remedy = remedy_look(analysis, "devices,nodes");
	}
	return exam_conclude(
		exam, remedy,
		(struct symptom){ CAUSE_DEVICE, .node = device->node, .name = device->name });
}

/* Whichever service its pages went to, they would leave another. */
bool examine_segment(struct examination *exam)
{
	const struct analysis *analysis = exam->analysis;
	double made, served;
	int node;

	if (!analysis->segment.mapping ||
	    analysis->remote_by_mobility[MOBILITY_SHARED] <= analysis->own_remote / 2 ||
	    analysis->mixing.high < WORTH_INTERLEAVING)
		return false;
	node = analysis_segment(analysis, &made, &served);
	if (made < MOST_PAGES && served >= MOST_PAGES) {
		exam->prevention = PREVENT_INTERLEAVE;
		exam_conclude(exam, remedy_look(analysis, "areas"),
			      (struct symptom){ CAUSE_SHARED, VARIANT_SEGMENT,
						.node = node_of(analysis, node)->id,
						.served = served });
	}
	return made < MOST_PAGES;
}

bool examine_pinned(struct examination *exam)
{
	const struct analysis *analysis = exam->analysis;
	const double pinned = analysis->remote_by_mobility[MOBILITY_PINNED];
	struct remedy remedy;

	if (pinned <= analysis->own_remote / 2)
		return false;
	remedy = exam_thread_remedy(exam);
	if (!exam_helps(exam, remedy)) {
		if (analysis->home_share < ONE_NODE && analysis->far_share < MOST_PAGES)
			return true;
		remedy = remedy_look(analysis, "placement,devices");
		exam->prevention = PREVENT_AT_HOME;
	}
	return exam_conclude(exam, remedy,
			     (struct symptom){ CAUSE_PINNED,
					       analysis->workload->move_failed ? VARIANT_FAILED_MOVE
									       : VARIANT_USUAL,
					       exam_share(exam, pinned) });
}

static bool cpuset_lacks_a_user(const struct analysis *analysis)
{
	AUTO_FREE struct idset lacking = remedy_users(analysis);

	idset_filter(&lacking, &analysis->constraints->mems, false);
	return idset_count(&lacking);
}

bool examine_policy(struct examination *exam)
{
	const struct analysis *analysis = exam->analysis;
	const bool cpuset = analysis->constraints && cpuset_lacks_a_user(analysis);
	const double bound = analysis->remote_by_mobility[MOBILITY_BOUND];
	const bool of_task = cpuset || analysis->bound_by[POLICY_OF_PROCESS] > bound / 2;
	struct symptom symptom = { CAUSE_POLICY, cpuset ? VARIANT_CPUSET : VARIANT_USUAL,
				   exam_share(exam, bound) };
	struct remedy remedy;

	/* A task's policy holds for what the kernel allocates for it too. */
	if (bound <= analysis->own_remote / 2 ||
	    (!of_task && bound <= analysis->remote_by_mobility[MOBILITY_KERNEL]))
		return false;
	remedy = exam_thread_remedy(exam);
	if (!cpuset && analysis->interleaved > bound / 2) {
		symptom.variant = VARIANT_INTERLEAVE;
		remedy = exam_better(exam, remedy_move_pages(analysis, analysis->home),
				     remedy_force(analysis));
	}
	if (!exam_helps(exam, remedy))
		remedy = cpuset ? remedy_widen_cpuset(analysis, analysis->home_share >= ONE_NODE
									? analysis->home
									: NO_NODE)
				: remedy_force(analysis);
	remedy = exam_or_look(exam, remedy, "areas,nodes");
	if (!of_task)
		symptom.bound_by = analysis->bound_by[POLICY_OF_THREAD] > bound / 2
					   ? POLICY_OF_THREAD
					   : POLICY_OF_MAPPING;
	if (remedy.node == NO_NODE)
		exam->prevention = of_task ? PREVENT_AT_HOME : PREVENT_NOTHING;
	return exam_conclude(exam, remedy, symptom);
}

/* Received packets are put on the node that takes the card's interrupts. */
static const struct device *card_on(const struct analysis *analysis, int id)
{
	if (!analysis->snapshot->inventory || !analysis->constraints ||
	    !analysis->constraints->has_sockets)
		return NULL;
	vec_each(device, &analysis->snapshot->inventory->devices)
		if (device->kind == DEVICE_NIC && idset_has(&device->irq_nodes, id) &&
		    !idset_has(&device->irq_nodes, node_of(analysis, analysis->home)->id))
			return device;
	return NULL;
}

static bool conclude_card(struct examination *exam, const struct device *card, int node,
			  double served)
{
	struct remedy remedy = move_to(exam, node);

	remedy.remote -= served;
	remedy.possible &= card->node != exam->home;
	return exam_conclude(
		exam, exam_or_look(exam, remedy, "devices,functions"),
		(struct symptom){ CAUSE_DEVICE, VARIANT_INTERRUPTS, exam_share(exam, served),
				  node_of(exam->analysis, node)->id, .name = card->name });
}

bool examine_kernel(struct examination *exam)
{
	const struct analysis *analysis = exam->analysis;
	const double kernel = analysis->remote_by_mobility[MOBILITY_KERNEL];
	const struct device *card;
	double share;
	int node;

	/* Every busy program shares some of the kernel's memory with other nodes. */
	if (kernel <= analysis->remote / 2 || !exam_is_gain(exam, kernel / 2))
		return false;
	node = analysis_server(analysis, MOBILITY_KERNEL, &share);
	card = analysis->home_share >= ONE_NODE ? card_on(analysis, node_of(analysis, node)->id)
						: NULL;
	if (card && share >= MOST_PAGES)
		return conclude_card(exam, card, node, share * kernel);
	return exam_conclude(exam, remedy_look(analysis, "functions"),
			     (struct symptom){ CAUSE_KERNEL, .share = kernel / analysis->remote,
					       .node = node_of(analysis, node)->id,
					       .served = share });
}
