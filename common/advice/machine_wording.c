#include "common/advice/machine_wording.h"

#include "common/advice/wording.h"

#define MIB (1 << 20)

/* "node 1" or "nodes 0,2". */
static char *name_nodes(const struct idset *nodes)
{
	AUTO_FREE char *list = idset_format(nodes);

	return xasprintf("node%s %s", idset_count(nodes) > 1 ? "s" : "", list);
}

static void say_pressure(FILE *out, const struct machine_finding *finding, const char *nodes,
			 const char *others)
{
	fprintf(out,
		"Memory is short on %s: each second %.1f MiB are swapped and %.1f MiB of dropped "
		"files are read again, and the kernel reclaims %.1f MiB. ",
		nodes, finding->swapped / MIB, finding->reread / MIB, finding->reclaimed / MIB);
	if (!idset_count(&finding->others)) {
		fputs("No other node has room, so no move helps: shrink a service, or add memory.",
		      out);
		return;
	}
	fprintf(out, "There is room for %.0f MiB on %s. ", finding->bytes / MIB, others);
	if (!finding->service) {
		fputs("No running service in view is bound as a whole, so look for one that calls "
		      "mbind(), is out of scope, or has ended. Widen its binding, or shrink it.",
		      out);
		return;
	}
	fprintf(out, "%s keeps it from there: widen the binding, or shrink the service.%s",
		finding->by_cpuset ? "Its cpuset" : "Its memory policy",
		finding->by_cpuset ? "" : " A policy changes only with a restart.");
	if (finding->by_cpuset && finding->lasting.harm)
		fprintf(out, " If it were widened now, the kernel would %s.",
			finding->lasting.harm);
}

static void say_zone_reclaim(FILE *out, const struct machine_finding *finding, const char *nodes,
			     const char *others)
{
	fprintf(out,
		"vm.zone_reclaim_mode is on, so allocations on %s wait while the kernel drops "
		"%.1f MiB a second, and %.1f MiB a second have to be read again. ",
		nodes, finding->reclaimed / MIB, finding->reread / MIB);
	if (idset_count(&finding->others))
		fprintf(out, "%.0f MiB are free on %s. ", finding->bytes / MIB, others);
	fputs("Turn it off: remote memory is far quicker than a disk.", out);
}

static void say_queueing(FILE *out, const struct machine_finding *finding, const char *nodes,
			 const char *others)
{
	fprintf(out, "%d running threads are kept to %d CPU%s of %s, and %s has %.1f idle. ",
		finding->threads, finding->cpus, finding->cpus == 1 ? "" : "s", nodes, others,
		finding->idle_cores);
	if (finding->actions)
		fputs("Move this service there, with its pages.", out);
	else if (finding->service)
		fputs("Restart this service there, since its pages are not free to move.", out);
	else
		fputs("No whole service can move there now: start a part of the work on that "
		      "node, or run fewer threads.",
		      out);
}

static void say_ksm(FILE *out, const struct machine_finding *finding, const char *nodes)
{
	fprintf(out, "KSM has merged %.0f MiB with merge_across_nodes on", finding->bytes / MIB);
	if (idset_count(&finding->nodes))
		fprintf(out, ", for processes on %s", nodes);
	fputs(". A merged page is remote for all nodes but one: merge within each node. ", out);
	fputs(finding->actions
		      ? "The command first separates all merged pages, which takes that much "
			"memory."
		      : "Set that for the next boot: to separate the pages now is safe only if "
			"each "
			"of their processes is in view, and fits on the one node where it runs.",
	      out);
}

char *machine_wording_of_finding(const struct machine_finding *finding)
{
	AUTO_FREE char *nodes = name_nodes(&finding->nodes), *others = name_nodes(&finding->others);
	struct membuf buffer;
	FILE *out = membuf_open(&buffer);

	if (finding->cause == CAUSE_PRESSURE)
		say_pressure(out, finding, nodes, others);
	else if (finding->cause == CAUSE_ZONE_RECLAIM)
		say_zone_reclaim(out, finding, nodes, others);
	else if (finding->cause == CAUSE_QUEUEING)
		say_queueing(out, finding, nodes, others);
	else if (finding->cause == CAUSE_KSM)
		say_ksm(out, finding, nodes);
	else
		fprintf(out,
			"NUMA balancing causes %.0f hint faults a second, and %.1f%% of them find "
			"the page already local. The busy threads are each kept to one node, so it "
			"has nothing to do: turn it off, unless other work runs here at other "
			"times.",
			finding->hint_rate, 100 * finding->local_share);
	return membuf_close(&buffer);
}

static const char *say_what_hides(const struct origin *origin)
{
	if (origin_samples_code(origin))
		return "ibs-fetch samples code, which hides the accesses to data. Use another "
		       "source.";
	if (origin->contained)
		return "numatop runs in a container's PID or user namespace, which hides the "
		       "machine's other processes. Run it on the host, or as root with --pid=host.";
	if (origin->unprivileged)
		return "numatop is not privileged, so other users' processes are hidden from it. "
		       "Run "
		       "it as root.";
	if (origin->no_ptrace)
		return "Without CAP_SYS_PTRACE, other users' memory is hidden from numatop. Run it "
		       "as "
		       "root, with that capability.";
	return "PEBS is off while a virtual machine runs, which hides the guests' accesses. Try "
	       "--source none.";
}

const char *machine_wording_of_doubt(const struct advice *advice, enum reason reason)
{
	if (reason == REASON_HIDDEN)
		return say_what_hides(&advice->snapshot->origin);
	if (reason == REASON_HOST_UNSEEN)
		return "This is a virtual machine with one node. The host's nodes cannot be "
		       "seen from here, and its memory may be remote there: run numatop on "
		       "the host.";
	if (reason == REASON_KILLED)
		return "The kernel killed a process for lack of memory. If journalctl -k -g "
		       "oom-kill "
		       "shows CONSTRAINT_MEMORY_POLICY or CONSTRAINT_CPUSET, its binding "
		       "kept it from the other nodes.";
	if (reason == REASON_MACHINE_UNREAD)
		return "The kernel's counts could not be read, so a node may be short of "
		       "memory. They are in /proc/zoneinfo, /proc/vmstat and "
		       "/sys/devices/system/node.";
	return "It is too soon to rule out pressure, queues or needless balancing: watch for "
	       "longer.";
}

const char *machine_wording_of_notice(const struct advice *advice)
{
	const struct snapshot *snapshot = advice->snapshot;

	if (advice->verdict == VERDICT_UNKNOWN &&
	    vec_find(each, &advice->unadvised, reason_is_of_machine(each->reason)))
		return "No verdict: not all of the machine could be judged.";
	if (advice->verdict != VERDICT_HEALTHY)
		return NULL;
	if (snapshot->origin.recorded && !snapshot->origin.surroundings_known)
		return "Nothing to advise for the recorded services. The file does not say "
		       "whether a node was short of memory.";
	if (snapshot->census.narrow && snapshot->topology.nodes.count > 1)
		return "Nothing to advise for the processes in scope. The machine's others "
		       "were not judged.";
	return NULL;
}

void machine_say_cache(FILE *out, const struct snapshot *snapshot, const struct finding *finding)
{
	const enum cause cause = finding->symptom.cause;
	const double cache = machine_cache_that_fills(snapshot, finding->home);

	if (cache > 0 &&
	    (cause == CAUSE_MISPLACED || cause == CAUSE_NODE_FULL || cause == CAUSE_SPILL))
		fprintf(out,
			" Clean page cache fills node %d with %.0f MiB, and the kernel puts new "
			"pages on another node rather than drop it, unless they are bound.",
			finding->home, cache / MIB);
	if (finding->lasting.policy == START_BOUND)
		fputs(" The lasting setting binds it, so it then cannot outgrow that node.", out);
}
