#include "common/advice/causes.h"

static int id_of(const struct examination *exam, int node)
{
	return snapshot_node(exam->analysis->snapshot, (size_t)node)->id;
}

/* With its pages, unless they are there already. */
static struct remedy move_to(const struct examination *exam, int node)
{
	const struct remedy both = remedy_gather(exam->analysis, node, exam->text);

	return both.possible ? both : remedy_move_threads(exam->analysis, node, exam->text);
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
		if (exam_is_gain(exam, exam_own_remote(exam)))
			return false;
		remedy = remedy_look(analysis, "devices,nodes", exam->text);
	}
	return exam_conclude(
		exam, "device", remedy,
		"It runs on node %d, and uses %s on node %d. The samples do not show what "
		"that costs the device's transfers. %s",
		exam->home, device->name, device->node,
		remedy.changes ? "Move it beside the device."
			       : "It cannot move there now: that takes idle CPUs, room, "
				 "and pages that are free to move.");
}

/* Whichever service its pages went to, they would leave another. */
bool examine_segment(struct examination *exam)
{
	const struct analysis *analysis = exam->analysis;
	double made, served;
	int node;

	if (!analysis->segment ||
	    analysis->remote_by_mobility[MOBILITY_SHARED] <= exam_own_remote(exam) / 2)
		return false;
	node = analysis_segment(analysis, &made, &served);
	if (made < MOST_PAGES && served >= MOST_PAGES) {
		exam->prevention = PREVENT_INTERLEAVE;
		exam_conclude(
			exam, "shared", remedy_look(analysis, "areas", exam->text),
			"Several nodes use memory that it shares with other processes, and node "
			"%d serves %.0f%% of those accesses. Restart them under numactl "
			"--interleave=all: that spreads the load, and does not lower their "
			"remote share.",
			id_of(exam, node), 100 * served);
	}
	return made < MOST_PAGES;
}

bool examine_pinned(struct examination *exam)
{
	const struct analysis *analysis = exam->analysis;
	const double pinned = analysis->remote_by_mobility[MOBILITY_PINNED];
	struct remedy remedy;
	const char *step = "Move the threads.";

	if (pinned <= exam_own_remote(exam) / 2)
		return false;
	remedy = exam_thread_remedy(exam);
	if (!exam_helps(exam, remedy)) {
		if (analysis->home_share < ONE_NODE && analysis->far_share < MOST_PAGES)
			return true;
		remedy = remedy_look(analysis, "placement,devices", exam->text);
		step = arena_printf(exam->text, "Only a restart helps, since %s.",
				    exam_why_threads_stay(exam));
		exam->prevention = PREVENT_AT_HOME;
	}
	return exam_conclude(
		exam, "pinned", remedy,
		"%.0f%% of its accesses are remote, mostly to node %d, and those pages "
		"cannot move: %s. %s",
		exam_percent(exam, pinned), exam->far,
		analysis->constraints->move_failed
			? "the kernel has tried and failed, as it does when a driver pins them"
			: "a driver has pinned them",
		step);
}

static struct remedy policy_remedy(const struct examination *exam, bool cpuset, const char **step)
{
	const struct analysis *analysis = exam->analysis;
	struct remedy remedy = exam_thread_remedy(exam);
	const char *then = cpuset ? "widen the cpuset" : "the command helps only for a while";

	*step = "move the threads";
	if (exam_helps(exam, remedy))
		return remedy;
	remedy = cpuset ? remedy_widen_cpuset(analysis, analysis->home, exam->text)
			: remedy_force(analysis, exam->text);
	if (!exam_helps(exam, remedy)) {
		remedy = remedy_look(analysis, "areas,nodes", exam->text);
		then = "no move is both allowed and a gain";
	}
	*step = arena_printf(exam->text, "%s, so %s", exam_why_threads_stay(exam), then);
	return remedy;
}

bool examine_policy(struct examination *exam)
{
	const struct analysis *analysis = exam->analysis;
	const bool cpuset =
		analysis->constraints && !idset_has(&analysis->constraints->mems, exam->home);
	const double bound = analysis->remote_by_mobility[MOBILITY_BOUND];
	const bool of_task = cpuset || analysis->bound_by[POLICY_OF_PROCESS] > bound / 2;
	const char *step, *origin = "";
	struct remedy remedy;

	/* A task's policy holds for what the kernel allocates for it too. */
	if (bound <= exam_own_remote(exam) / 2 ||
	    (!of_task && bound <= analysis->remote_by_mobility[MOBILITY_KERNEL]))
		return false;
	remedy = policy_remedy(exam, cpuset, &step);
	if (!of_task)
		origin = analysis->bound_by[POLICY_OF_THREAD] > bound / 2
				 ? " One of its threads sets that policy itself, and numactl "
				   "cannot override it."
				 : " The program sets that policy itself, with mbind(), and "
				   "numactl cannot override it.";
	if (remedy.node == NO_NODE)
		exam->prevention = of_task ? PREVENT_AT_HOME : PREVENT_NOTHING;
	return exam_conclude(
		exam, "policy", remedy,
		"%s binds its pages to node %d, away from the threads that make %.0f%% of "
		"its accesses. Moved pages do not last, as new ones go back; %s.%s",
		cpuset ? "Its cpuset" : "A memory policy", exam->far, exam_percent(exam, bound),
		step, origin);
}

/* Received packets are put on the node that takes the card's interrupts. */
static const struct device *card_on(const struct analysis *analysis, int id)
{
	if (!analysis->snapshot->inventory || !analysis->constraints ||
	    !analysis->constraints->has_sockets)
		return NULL;
	vec_each(device, &analysis->snapshot->inventory->devices)
		if (device->kind == DEVICE_NIC && idset_has(&device->irq_nodes, id) &&
		    !idset_has(&device->irq_nodes,
			       snapshot_node(analysis->snapshot, (size_t)analysis->home)->id))
			return device;
	return NULL;
}

static bool conclude_card(struct examination *exam, const struct device *card, int node,
			  double served)
{
	struct remedy remedy = move_to(exam, node);
	const char *step = "Move it there.";

	remedy.remote -= served;
	if (card->node == exam->home || !exam_helps(exam, remedy)) {
		remedy = remedy_look(exam->analysis, "devices,functions", exam->text);
		step = arena_printf(exam->text,
				    "Send the interrupts to node %d, through irqbalance or "
				    "/proc/irq/N/smp_affinity_list, if it is the card's main user.",
				    exam->home);
	}
	return exam_conclude(
		exam, "device", remedy,
		"%.0f%% of its accesses are the kernel's, to node %d. That node takes the "
		"interrupts of %s, and so holds the packets that it receives. %s",
		exam_percent(exam, served), id_of(exam, node), card->name, step);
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
	card = analysis->home_share >= ONE_NODE ? card_on(analysis, id_of(exam, node)) : NULL;
	if (card && share >= MOST_PAGES)
		return conclude_card(exam, card, node, share * kernel);
	return exam_conclude(
		exam, "kernel", remedy_look(analysis, "functions", exam->text),
		"%.0f%% of its remote accesses are to the kernel's memory, such as socket "
		"buffers and the page cache, and %.0f%% of those go to node %d. Moving the "
		"process's pages will not help; the command shows which kernel code makes "
		"them.",
		100 * kernel / analysis->remote, 100 * share, id_of(exam, node));
}
