#include "common/advice/wording.h"

#include "common/advice/machine_wording.h"
#include "common/advice/thresholds.h"

#include <math.h>

/* clang-format off */
const char *cause_name(enum cause cause)
{
	static const char *const names[] = {
		[CAUSE_DEVICE] = "device", [CAUSE_SHARED] = "shared", [CAUSE_PINNED] = "pinned",
		[CAUSE_WANDERING] = "wandering", [CAUSE_POLICY] = "policy", [CAUSE_KERNEL] = "kernel",
		[CAUSE_SLOW_TIER] = "slow-tier", [CAUSE_MISPLACED] = "misplaced",
		[CAUSE_PAGE_CACHE] = "page-cache", [CAUSE_NODE_FULL] = "node-full",
		[CAUSE_SPILL] = "spill", [CAUSE_FIRST_TOUCH] = "first-touch",
		[CAUSE_HUGE_PAGES] = "huge-pages", [CAUSE_ALLOCATOR] = "allocator",
		[CAUSE_UNEXPLAINED] = "unexplained",
		[CAUSE_BALANCING] = "balancing", [CAUSE_ZONE_RECLAIM] = "zone-reclaim",
		[CAUSE_PRESSURE] = "pressure", [CAUSE_KSM] = "ksm", [CAUSE_QUEUEING] = "queueing" };

	return names[cause];
}

const char *verdict_name(enum verdict verdict)
{
	static const char *const names[] = { [VERDICT_UNKNOWN] = "unknown",
		[VERDICT_HEALTHY] = "healthy", [VERDICT_FINDINGS] = "findings" };

	return names[verdict];
}

const char *reason_name(enum reason reason)
{
	static const char *const names[] = {
		[REASON_LOCAL] = "local", [REASON_CACHED] = "cached", [REASON_SPREAD] = "spread",
		[REASON_IDLE] = "idle", [REASON_TOO_FEW_SAMPLES] = "too-few-samples",
		[REASON_UNPLACED] = "too-few-samples", [REASON_NO_SAMPLES] = "no-samples",
		[REASON_NOT_EXAMINED] = "not-examined",
		[REASON_EXITED] = "not-examined", [REASON_REMOTE_TOGETHER] = "not-examined",
		[REASON_HIDDEN] = "hidden", [REASON_HOST_UNSEEN] = "host-unseen",
		[REASON_KILLED] = "oom-kill",
		[REASON_MACHINE_UNREAD] = "unread", [REASON_MACHINE_TOO_BRIEF] = "too-brief" };

	return names[reason];
}
/* clang-format on */

const char *basis_name(enum basis basis)
{
	static const char *const names[] = { [BASIS_SAMPLES] = "samples",
					     [BASIS_COUNTERS] = "counters",
					     [BASIS_PLACEMENT] = "placement" };

	return names[basis];
}

enum basis advice_basis(const struct advice *advice)
{
	enum basis basis =
		goes_by_placement(advice->snapshot) ? BASIS_PLACEMENT : advice->stored_basis;

	vec_each(advised, &advice->advised)
		basis = MAX(basis, advised->basis);
	vec_each(unadvised, &advice->unadvised)
		basis = advice->advised.count ? basis : MAX(basis, unadvised->basis);
	return basis;
}

int unadvised_pid(const struct unadvised *unadvised)
{
	return unadvised->process ? unadvised->process->id : 0;
}

const char *unadvised_name(const struct unadvised *unadvised)
{
	if (reason_is_of_machine(unadvised->reason))
		return "[machine]";
	return unadvised->process ? unadvised->process->name : "[others]";
}

static double mebibytes(uint64_t bytes)
{
	return (double)bytes / (1 << 20);
}

/* What most sentences are made of. */
struct phrases {
	FILE *out;
	const struct finding *finding;
	const struct symptom *symptom;
	double percent, served_percent;
	const char *obstacle, *owners;
	bool of_memory; /* The shares are of that, and not of accesses. */
};

static char *say_obstacle(const struct finding *finding, const struct workload *workload)
{
	if (finding->obstacle == OBSTACLE_NO_CPUS)
		return xasprintf("node %d has no CPU that its threads may use", finding->far);
	if (finding->obstacle == OBSTACLE_DEVICE && workload->device_unknown)
		return xstrdup("it has devices open on several nodes and may need the nearest");
	if (finding->obstacle == OBSTACLE_LAUNCHER)
		return xstrdup("its launcher has bound its ranks on purpose");
	if (finding->obstacle == OBSTACLE_DEVICE)
		return xasprintf("its threads belong beside %s", workload->device->name);
	if (finding->obstacle == OBSTACLE_SMALL_GAIN)
		return xstrdup("to move its threads would gain too little");
	return xasprintf("node %d has %.1f idle CPUs for the %.1f that it would need", finding->far,
			 finding->idle_cores, finding->needed_cores);
}

static void say_device(const struct phrases *say)
{
	fprintf(say->out,
		"It runs on node %d, and uses %s on node %d. The samples do not show what that "
		"costs the device's transfers. %s",
		say->finding->home, say->symptom->name, say->symptom->node,
		say->finding->move ? "Move it beside the device."
				   : "It cannot move there now: that takes idle CPUs, room, and "
				     "pages that are free to move.");
}

static void say_interrupts(const struct phrases *say)
{
	fprintf(say->out,
		"%.0f%% of its accesses are the kernel's, to node %d. That node takes the "
		"interrupts of %s, and so holds the packets that it receives. ",
		say->percent, say->symptom->node, say->symptom->name);
	if (say->finding->move)
		fputs("Move it there.", say->out);
	else
		fprintf(say->out,
			"Send the interrupts to node %d, through irqbalance or "
			"/proc/irq/N/smp_affinity_list, if it is the card's main user.",
			say->finding->home);
}

static void say_shared(const struct phrases *say)
{
	fprintf(say->out,
		say->symptom->variant == VARIANT_SEGMENT
			? "Several nodes use memory that it shares with other processes, and node "
			  "%d serves %.0f%% of those accesses. Restart them under numactl "
			  "--interleave=all: that spreads the load, and does not lower their "
			  "remote share."
			: "Threads on several nodes use the same pages, and node %d serves %.0f%% "
			  "of those accesses. Interleaving spreads that load, and does not lower "
			  "the remote share; numactl --interleave does it from the start.",
		say->symptom->node, say->served_percent);
}

static void say_pinned(const struct phrases *say)
{
	fprintf(say->out, "%.0f%% of its %s node %d, and those pages cannot move: %s. ",
		say->percent,
		say->of_memory ? "memory is remote, mostly on" : "accesses are remote, mostly to",
		say->finding->far,
		say->symptom->variant == VARIANT_FAILED_MOVE
			? "numatop has tried and failed, as happens when a driver pins them"
			: "a driver has pinned them");
	if (say->finding->move)
		fputs("Move the threads.", say->out);
	else
		fprintf(say->out, "Only a restart helps, since %s.", say->obstacle);
}

static void say_interleave(const struct phrases *say)
{
	fprintf(say->out,
		"Its memory is interleaved, but each page is used from one node, so %.0f%% of its "
		"%s for nothing. %s",
		say->percent, say->of_memory ? "memory is remote" : "accesses are remote",
		say->finding->move ? "Move the pages to their users; new ones are spread again "
				     "until it is restarted."
				   : "The pages cannot move now.");
	if (say->symptom->bound_by != POLICY_OF_PROCESS)
		fputs(" The program sets that policy itself, as a JVM does with -XX:+UseNUMA: turn "
		      "that off.",
		      say->out);
}

static void say_policy(const struct phrases *say)
{
	const bool cpuset = say->symptom->variant == VARIANT_CPUSET;

	if (say->symptom->variant == VARIANT_INTERLEAVE) {
		say_interleave(say);
		return;
	}
	fprintf(say->out,
		say->of_memory ? "%s binds its pages to node %d, and %.0f%% of its memory is away "
				 "from its threads. "
			       : "%s binds its pages to node %d, away from the threads that make "
				 "%.0f%% of its accesses. ",
		cpuset ? "Its cpuset" : "A memory policy", say->finding->far, say->percent);
	fputs("Moved pages do not last, as new ones go back; ", say->out);
	if (say->finding->move == MOVE_THREADS)
		fputs("move the threads.", say->out);
	else if (say->finding->move)
		fprintf(say->out, "%s, so %s.", say->obstacle,
			cpuset ? "widen the cpuset" : "the command helps only for a while");
	else if (cpuset && say->finding->lasting.harm)
		fprintf(say->out, "%s, and if the cpuset were widened now, the kernel would %s.",
			say->obstacle, say->finding->lasting.harm);
	else
		fprintf(say->out, "%s, so no move is both allowed and a gain.", say->obstacle);
	if (say->symptom->bound_by != POLICY_OF_PROCESS)
		fprintf(say->out, " %s and numactl cannot override it.",
			say->symptom->bound_by == POLICY_OF_THREAD
				? "One of its threads sets that policy itself,"
				: "The program sets that policy itself, with mbind(),");
}

static void say_full(const struct phrases *say)
{
	const bool has_memory = say->symptom->variant != VARIANT_NO_MEMORY;

	fprintf(say->out, "Its threads run on node %d, which ", say->finding->home);
	if (has_memory)
		fprintf(say->out, "has room for %.0f MiB of the %.0f MiB that it keeps elsewhere; ",
			mebibytes(say->symptom->room), mebibytes(say->symptom->bytes));
	else
		fputs("has no memory; ", say->out);
	if (say->finding->move)
		fprintf(say->out, "move it to node %d%s.", say->finding->destination,
			has_memory ? ", or free memory" : "");
	else
		fprintf(say->out, "no move is a gain, since %s%s.", say->obstacle,
			has_memory ? ". Free memory there, or add some" : "");
}

static void say_spill(const struct phrases *say)
{
	if (say->symptom->variant == VARIANT_PARTS)
		fprintf(say->out,
			"Its threads on nodes %s use separate parts of its memory, and some of "
			"those nodes have no room for theirs; %s.",
			say->owners,
			say->finding->move ? "move the threads, or free memory"
					   : "free memory there");
	else if (say->symptom->variant == VARIANT_DEFICIT || say->symptom->variant == VARIANT_POOL)
		fprintf(say->out,
			"Node %d %s. It makes %.0f%% of the accesses and serves only %.0f%%, "
			"since the pages went to other nodes. %s",
			say->symptom->node,
			say->symptom->variant == VARIANT_POOL ? "has too few free huge pages"
							      : "is full",
			say->percent, say->served_percent,
			say->finding->move ? "Move the threads to the pages."
					   : "No move is a gain: free memory there, or add some.");
	else
		say_full(say);
}

static void say_one_node(const struct phrases *say)
{
	const bool cached = say->symptom->cause == CAUSE_PAGE_CACHE;

	if (say->of_memory)
		fprintf(say->out,
			"%.0f%% of its memory is %s node %d, away from its threads: move ",
			say->percent, cached ? "mapped files that are cached on" : "on",
			say->finding->far);
	else if (cached)
		fprintf(say->out,
			"Its threads run on node %d, and %.0f%% of their accesses go to mapped "
			"files that are cached elsewhere, such as %s: move ",
			say->finding->home, say->percent, say->symptom->name);
	else
		fprintf(say->out,
			"Its threads run on node %d, and %.0f%% of their accesses go to pages "
			"on node %d: move ",
			say->finding->home, say->percent, say->finding->far);
	if (!say->finding->move)
		fprintf(say->out, "nothing for now. Other services map those pages too, and %s.",
			say->obstacle);
	else if (say->finding->move == MOVE_PAGES)
		fputs("the pages.", say->out);
	else if (say->symptom->variant == VARIANT_LARGE_COPY)
		fputs("the threads, which is cheaper than moving the pages.", say->out);
	else
		fputs("the threads, since those pages are not free to move.", say->out);
	if (cached)
		fputs(" A policy or a restart would leave cached pages where they are.", say->out);
}

static void say_misplaced(const struct phrases *say)
{
	if (say->symptom->variant == VARIANT_PROCESSES)
		fputs("Its processes are kept to different nodes, and some have their pages on "
		      "another: move the pages of each to it.",
		      say->out);
	else if (say->symptom->variant != VARIANT_PARTS)
		say_one_node(say);
	else
		fprintf(say->out,
			"Its threads on node%s %s make most accesses to parts of its memory that "
			"are on other nodes: move each part to its user.",
			idset_count(&say->symptom->owners) > 1 ? "s" : "", say->owners);
}

static void say_first_touch(const struct phrases *say)
{
	const bool fine = say->symptom->variant == VARIANT_FINE;

	fprintf(say->out,
		"Its threads on %s%s use separate parts of its memory, but node %d "
		"serves %.0f%% of the accesses, as if one thread had initialised it all%s",
		fine ? "several nodes" : "nodes ", say->owners, say->finding->far,
		say->served_percent,
		fine ? ". The parts are too small to be moved one by one."
		     : ": move each part to its user.");
}

static void say_unexplained(const struct phrases *say)
{
	fprintf(say->out,
		"It is %.0f%% remote, where its own memory would allow %.0f%%, and no known cause "
		"fits. ",
		say->percent, 100 * fmin(say->finding->floor.value, say->finding->floor.high));
	if (say->finding->move)
		fputs("Move the threads to the pages.", say->out);
	else if (say->of_memory)
		fputs("It may be reading files that are cached on another node.", say->out);
	else
		fputs("No move is known that would help.", say->out);
}

static void say_cause(const struct phrases *say)
{
	switch (say->symptom->cause) {
	case CAUSE_NONE:
	case CAUSE_ZONE_RECLAIM:
	case CAUSE_PRESSURE:
	case CAUSE_KSM:
	case CAUSE_QUEUEING:
		break;
	case CAUSE_DEVICE:
		(say->symptom->variant == VARIANT_INTERRUPTS ? say_interrupts : say_device)(say);
		break;
	case CAUSE_SHARED:
		say_shared(say);
		break;
	case CAUSE_PINNED:
		say_pinned(say);
		break;
	case CAUSE_POLICY:
		say_policy(say);
		break;
	case CAUSE_MISPLACED:
	case CAUSE_PAGE_CACHE:
		say_misplaced(say);
		break;
	case CAUSE_NODE_FULL:
	case CAUSE_SPILL:
		say_spill(say);
		break;
	case CAUSE_WANDERING:
		fprintf(say->out,
			"Threads that ran on several nodes, away from their pages, made %.0f%% of "
			"its remote accesses: pin them.",
			say->percent);
		break;
	case CAUSE_KERNEL:
		fprintf(say->out,
			"%.0f%% of its remote accesses are to the kernel's memory, such as socket "
			"buffers and the page cache, and %.0f%% of those go to node %d. Moving the "
			"process's pages will not help; --view functions shows which kernel code "
			"makes "
			"them.",
			say->percent, say->served_percent, say->symptom->node);
		break;
	case CAUSE_SLOW_TIER:
		fprintf(say->out,
			"%.0f%% of its accesses go to about %.0f MiB on node %d, which has no "
			"CPUs: promote those pages.",
			say->percent, mebibytes(say->symptom->bytes), say->finding->far);
		break;
	case CAUSE_FIRST_TOUCH:
		say_first_touch(say);
		break;
	case CAUSE_HUGE_PAGES:
		fprintf(say->out,
			"Threads on several nodes use separate parts of each %shuge page, and a "
			"huge page can be on only one node. No move helps: it needs small pages, "
			"or parts that are whole huge pages.",
			say->symptom->variant == VARIANT_POOL ? "" : "transparent ");
		break;
	case CAUSE_ALLOCATOR:
		fprintf(say->out,
			"Its pages pass from one node's threads to another's, as when %s hands a "
			"freed block to a thread on another node. No move lasts: each node needs "
			"arenas of its own.",
			say->symptom->allocator == ALLOCATOR_JEMALLOC ? "jemalloc"
								      : "its allocator");
		break;
	case CAUSE_UNEXPLAINED:
		say_unexplained(say);
		break;
	case CAUSE_BALANCING:
		fputs("Threads on several nodes use the same pages, so no node is right for them, "
		      "and NUMA balancing keeps moving pages. It leaves alone what has a memory "
		      "policy: restart it with one.",
		      say->out);
		break;
	}
}

#define ONLY_READ                                                                               \
	" No write to the shared data was seen. If it is only read, a copy or an instance for " \
	"each node makes it local."

static void say_basis(FILE *out, const struct advice *advice, const struct assessment *advised)
{
	const struct tally *tally = &advised->tally;

	if (goes_by_placement(advice->snapshot))
		fputs(" Nothing was sampled, so whether it waits for that memory is unknown.", out);
	else if (advised->basis == BASIS_PLACEMENT)
		fputs(" This rests on placement: the samples cannot tell whether it waits for that "
		      "memory.",
		      out);
	else if (advised->basis == BASIS_COUNTERS)
		fprintf(out,
			" This rests on placement and the counters, by which %.0f%% of its fills "
			"are remote.",
			100 * advised->share.value);
	else if (tally->ticks && !(advice->snapshot->origin.abilities & CAN_TELL_TIME))
		fputs(" IBS had too few samples, so the shares are of a timer's ticks.", out);
	if (advised->basis == BASIS_SAMPLES && tally->ticks &&
	    tally->stall_ns[LOCAL] + tally->stall_ns[REMOTE] <
		    MOSTLY_STALLS * tally_accesses(tally))
		fputs(" These shares and the prediction leave out what hits the cache.", out);
}

static void add_remarks(FILE *out, const struct advice *advice, const struct assessment *advised)
{
	const struct finding *finding = advised->workload->finding;

	say_basis(out, advice, advised);
	if (finding->only_read && finding->symptom.cause != CAUSE_ALLOCATOR)
		fputs(ONLY_READ, out);
	machine_say_cache(out, advice->snapshot, finding);
	if (finding->move && advised->basis != BASIS_SAMPLES && finding->predicted < LEAST_GAIN)
		fputs(" The prediction leaves out the kernel's memory, such as socket buffers.",
		      out);
	if (finding->lacks_undo)
		fputs(" No command would take that back exactly.", out);
	if (finding->evens_affinities)
		fputs(" The command replaces the affinity of each thread, and they differ now.",
		      out);
	if (finding->move && finding->symptom.cause != CAUSE_DEVICE &&
	    finding->kernel_share >= LEAST_GAIN)
		fprintf(out, " The prediction leaves in the %.0f points that are the kernel's.",
			100 * finding->kernel_share);
	if (finding->predicted_worst >= finding->predicted + LEAST_GAIN)
		fprintf(out,
			" If its kernel buffers stay where they are, it will be %.0f%% remote.",
			100 * finding->predicted_worst);
	if (advised->workload->unseen.count)
		fputs(" Its threads out of scope are taken to use shared memory alike, and the "
		      "prediction is for them all.",
		      out);
	if (finding->hint_rate >= BALANCING_RATE)
		fprintf(out,
			" NUMA balancing costs the machine %.0f hint faults a second, and moves "
			"%.0f pages.",
			finding->hint_rate, finding->moved_rate);
	if (finding->stage)
		fputs(" Obey the rows above first: they make the room for this.", out);
}

char *wording_of_finding(const struct advice *advice, const struct assessment *advised)
{
	const struct finding *finding = advised->workload->finding;
	const struct symptom *symptom = &finding->symptom;
	AUTO_FREE char *obstacle = say_obstacle(finding, advised->workload),
		       *owners = idset_format(&symptom->owners);
	struct membuf buffer;

	say_cause(&(struct phrases){ membuf_open(&buffer), finding, symptom, 100 * symptom->share,
				     100 * symptom->served, obstacle, owners,
				     advised->basis != BASIS_SAMPLES });
	add_remarks(buffer.stream, advice, advised);
	return membuf_close(&buffer);
}

char *wording_of_unadvised(const struct advice *advice, const struct unadvised *unadvised)
{
	static const char *const sentences[] = {
		[REASON_LOCAL] = "Its accesses to data are local.",
		[REASON_CACHED] =
			"Its data is in the cache, and it loses next to no time to remote data.",
		[REASON_UNPLACED] = "Too many of its samples could not be placed on a node.",
		[REASON_NO_SAMPLES] = "Only samples can tell whether it is local: see --probe.",
		[REASON_NOT_EXAMINED] = "It is remote, and has not been examined yet.",
		[REASON_EXITED] = "It was remote, and has exited.",
		[REASON_REMOTE_TOGETHER] =
			"Many brief or light processes are remote together: see --group comm.",
	};
	struct membuf buffer;
	FILE *out = membuf_open(&buffer);

	if (unadvised->text)
		fputs(unadvised->text, out);
	else if (reason_is_of_machine(unadvised->reason))
		fputs(machine_wording_of_doubt(advice, unadvised->reason), out);
	else if (unadvised->reason == REASON_SPREAD)
		fprintf(out,
			"It is %.0f%% remote, and no placement would leave less than about "
			"%.0f%%.%s",
			100 * unadvised->remote_share, 100 * unadvised->finding->floor.value,
			unadvised->finding->only_read ? ONLY_READ : "");
	else if (unadvised->reason == REASON_IDLE)
		fprintf(out,
			"It is idle, but %.0f MiB of its memory are on nodes where it may not run.",
			mebibytes(unadvised->bytes_away));
	else if (unadvised->reason == REASON_TOO_FEW_SAMPLES)
		fprintf(out, "It has too few samples yet: give it about %.0f s.",
			unadvised->seconds_needed);
	else if (unadvised->reason == REASON_CACHED &&
		 advice->snapshot->origin.abilities & CAN_TELL_TIME)
		fputs("Outside the kernel, its data lives in the cache.", out);
	else if (unadvised->reason == REASON_LOCAL && unadvised->basis == BASIS_PLACEMENT)
		fputs("Its memory is on the node where it runs.", out);
	else if (unadvised->reason == REASON_LOCAL && unadvised->basis == BASIS_COUNTERS)
		fputs("The counters show that its fills are local.", out);
	else
		fputs(sentences[unadvised->reason], out);
	return membuf_close(&buffer);
}

static char *say_suspect(const struct advice *advice)
{
	return advice->suspect ? xasprintf("%s (%d) looks %.0f%% remote by its fills. Too few "
					   "samples yet to say why.",
					   advice->suspect->name, advice->suspect->id,
					   100 * advice->suspect_share)
			       : NULL;
}

static const char *say_why_no_command(const struct workload *workload,
				      const struct snapshot *snapshot)
{
	if (workload_ended_unread(workload, snapshot))
		return "A service ended before all of its memory policies were read, so its cause "
		       "may be wrong, and there is no command.";
	if (!snapshot->origin.recorded)
		return "Where a process's memory policy cannot be read, the cause may be wrong, "
		       "and there is no command.";
	/* Recordings that have no inventory never have policies. */
	return snapshot->inventory
		       ? "A service's memory policy was not recorded, so its cause may be wrong, "
			 "and there is no command. Record with --view advice."
		       : "A recording holds no memory policies or cpusets, so a cause may be "
			 "wrong, and there is no command.";
}

char *wording_of_notice(const struct advice *advice)
{
	vec_each(advised, &advice->advised)
		if (!advised->workload->finding->actions)
			return xstrdup(say_why_no_command(advised->workload, advice->snapshot));
	if (advice->awaits_policies)
		return xstrdup("Reading memory policies and cpusets...");
	if (advice->verdict == VERDICT_FINDINGS && advice->snapshot->origin.recorded)
		return xstrdup(
			"The commands are for the recorded machine and pids, as they were then.");
	if (!advice->suspect && machine_wording_of_notice(advice))
		return xstrdup(machine_wording_of_notice(advice));
	if (!advice->suspect && advice->verdict == VERDICT_UNKNOWN)
		return xstrdup("No verdict yet: not every busy service could be judged.");
	if (goes_by_placement(advice->snapshot) && advice->verdict == VERDICT_HEALTHY)
		return xstrdup("Nothing to advise: no busy service is away from its memory.");
	return say_suspect(advice);
}
