#include "common/table/notes.h"

#include "common/stats/estimate.h"
#include "common/table/past.h"

#include <inttypes.h>
#include <math.h>

#define FULL_COVERAGE 0.98
#define NOTABLE_UNRESOLVED 0.05
/* The nearest real nodes, within one socket, differ by about this much. */
#define REAL_DIFFERENCE 1.04

static void note_gaps(struct notes *notes, const struct snapshot *snapshot)
{
	const struct sample_counts *counts = &snapshot->counts;
	const double sampled = snapshot->coverage / snapshot->watched;
	const char *cause = "another profiler";

	if (counts->lost || counts->throttled)
		cause = counts->lost ? "lost samples" : "throttling";
	if (snapshot->coverage == 0 && notes_sampled_cpus(snapshot))
		vec_add(&notes->lines, xasprintf("No samples: another profiler holds the %s unit.",
						 snapshot->origin.source));
	else if (sampled > 0 && sampled < FULL_COVERAGE)
		vec_add(&notes->lines,
			xasprintf("Only %.0f%% of the time was sampled (%s); totals are scaled up.",
				  100 * sampled, cause));
	if (snapshot->watched < 1)
		vec_add(&notes->lines, xasprintf("Only %.0f%% of the run time was sampled: brief "
						 "threads and setuid programs need root.",
						 100 * snapshot->watched));
	if (snapshot->unsampled > 0 && snapshot->coverage > 0)
		vec_add(&notes->lines, xasprintf("%.0f%% of the run time has no samples: it was "
						 "spent on CPUs that were not sampled.",
						 100 * snapshot->unsampled));
	if (snapshot->census.unsampled_threads)
		vec_add(&notes->lines,
			xasprintf("%u threads are not sampled: raise 'ulimit -l' and 'ulimit -n'.",
				  snapshot->census.unsampled_threads));
}

static void note_dispute(struct notes *notes, const struct snapshot *snapshot)
{
	const struct snap_task *busiest = NULL;
	int count = 0;

	vec_each(process, &snapshot->processes) {
		count += process->stalls_disputed;
		if (process->stalls_disputed && (!busiest || process->run_ns > busiest->run_ns))
			busiest = process;
	}
	if (busiest)
		vec_add(&notes->lines, xasprintf("The fill counters contradict STALL%% of PID "
						 "%d%s: do not rely on it.",
						 busiest->id, count > 1 ? " and others" : ""));
}

static void note_unresolved(struct notes *notes, const struct sample_counts *counts)
{
	static const char *const reasons[GAP_COUNT] = {
		[GAP_NONE] = "their code could not be followed",
		[GAP_ADDRESS] = "the instruction left no trace of its address",
		[GAP_LATE] = "the process had ended, or its code had changed",
		[GAP_DENIED] = "their code may not be read",
		[GAP_KERNEL] = "they fell in the kernel",
	};
	enum tick_gap main = GAP_NONE;

	for (enum tick_gap gap = GAP_NONE; gap < GAP_COUNT; gap++)
		main = counts->gaps[gap] > counts->gaps[main] ? gap : main;
	if (estimate_above(estimate_share((double)counts->unresolved / (double)counts->total,
					  (double)counts->total),
			   NOTABLE_UNRESOLVED) == PROOF_YES)
		vec_add(&notes->lines,
			xasprintf("%.0f%% of ticks are unresolved, mostly because %s.",
				  100 * (double)counts->unresolved / (double)counts->total,
				  reasons[main]));
}

static void note_memoryless(struct notes *notes, const struct topology *topology)
{
	AUTO_FREE char *list = NULL;
	struct idset ids = { 0 };

	vec_each(node, &topology->nodes)
		if (!node_has_memory(node) && idset_count(&node->cpus))
			idset_add(&ids, node->id);
	list = idset_format(&ids);
	if (idset_count(&ids) == 1)
		vec_add(&notes->lines,
			xasprintf("Node %s has no memory: all its accesses are remote.", list));
	else if (idset_count(&ids))
		vec_add(&notes->lines,
			xasprintf("Nodes %s have no memory: all their accesses are remote.", list));
	idset_free(&ids);
}

static void note_merged(struct notes *notes, const struct snapshot *snapshot)
{
	uint64_t processes = 0, threads = 0;

	vec_each(process, &snapshot->processes)
		processes += process->merged;
	vec_each(thread, &snapshot->threads)
		threads += thread->merged;
	if (threads)
		vec_add(&notes->lines,
			xasprintf("Rows with no PID or TID sum light tasks that have exited "
				  "(processes: %" PRIu64 ", threads: %" PRIu64 ").",
				  processes, threads));
}

static bool nodes_look_alike(const struct snapshot *snapshot)
{
	const size_t count = snapshot->topology.nodes.count;
	double ratios = 0, pairs = 0;

	for (size_t from = 0; from < count; from++) {
		for (size_t to = 0; to < count; to++) {
			const double ratio = snapshot_probe_ns(snapshot, from, to) /
					     snapshot_probe_ns(snapshot, from, from);

			if (from != to && !isnan(ratio)) {
				ratios += ratio;
				pairs++;
			}
		}
	}
	return pairs > 0 && ratios / pairs < REAL_DIFFERENCE;
}

void notes_collect(struct notes *notes, const struct snapshot *snapshot)
{
	*notes = (struct notes){ 0 };
	if (snapshot->past && snapshot->past->note)
		vec_add(&notes->lines, xstrdup(snapshot->past->note));
	note_gaps(notes, snapshot);
	note_dispute(notes, snapshot);
	if (*snapshot->origin.bias)
		vec_add(&notes->lines, xstrdup(snapshot->origin.bias));
	notes->pressing = notes->lines.count;
	if (snapshot->origin.abilities & CAN_TELL_TIME)
		note_unresolved(notes, &snapshot->counts);
	if (*snapshot->origin.retuned)
		vec_add(&notes->lines, xstrdup(snapshot->origin.retuned));
	notes->current = notes->lines.count;
	if (snapshot->census.silent_counters &
	    (CAN_COUNT_RMA | CAN_COUNT_LMA | CAN_COUNT_CYCLES | CAN_COUNT_INSTRUCTIONS))
		vec_add(&notes->lines, xstrdup("Counters that have counted nothing are left out: a "
					       "hypervisor may filter them."));
	if (snapshot->origin.no_ptrace)
		vec_add(&notes->lines, xstrdup("Without CAP_SYS_PTRACE, other users' code and "
					       "mappings cannot be read."));
	if (snapshot->origin.misses_guests)
		vec_add(&notes->lines, xstrdup("PEBS is off while a virtual machine runs: its "
					       "loads are not sampled."));
	if (snapshot->cells[BY_ADDED_TICK].count)
		vec_add(&notes->lines, xstrdup("Where IBS has too few samples, advice and "
					       "migration use a timer's ticks."));
	if (snapshot->cells[BY_THREAD].count)
		vec_add(&notes->lines, xstrdup("So many samples that cache hits and stores are not "
					       "traced to code, or a thread's to its data."));
	note_merged(notes, snapshot);
	note_memoryless(notes, &snapshot->topology);
	if (snapshot->topology.nodes.count == 1 && snapshot->origin.in_guest)
		vec_add(&notes->lines, xstrdup("One node, in a virtual machine: the host's nodes "
					       "cannot be seen from here."));
	else if (snapshot->topology.nodes.count == 1 && !origin_is_none(&snapshot->origin))
		vec_add(&notes->lines, xstrdup("One node: nothing is remote, but the figures show "
					       "who waits for memory."));
	if (!snapshot->topology.nodes.count)
		vec_add(&notes->lines, xstrdup("The file does not describe the nodes: local and "
					       "remote are the hardware's verdict."));
	if (nodes_look_alike(snapshot))
		vec_add(&notes->lines, xstrdup("The probe finds remote memory no slower: these "
					       "nodes may not be real ones."));
	if (snapshot->origin.unprivileged)
		vec_add(&notes->lines,
			xasprintf("Not privileged: only your own processes are watched%s.",
				  origin_is_none(&snapshot->origin) ? "" : ", in user mode"));
	if (*snapshot->origin.caveat)
		vec_add(&notes->lines, xstrdup(snapshot->origin.caveat));
}

void notes_free(struct notes *notes)
{
	vec_each(line, &notes->lines)
		free(*line);
	vec_free(&notes->lines);
}

char *notes_sample_counts(const struct snapshot *snapshot)
{
	const struct sample_counts *counts = &snapshot->counts;
	struct membuf buffer;
	FILE *out = membuf_open(&buffer);

	fprintf(out,
		"%" PRIu64 " samples: %" PRIu64 " memory, %" PRIu64 " unresolved, %" PRIu64 " lost",
		counts->total, counts->memory, counts->unresolved, counts->lost);
	if (counts->throttled)
		fprintf(out, ", throttled %" PRIu64 "x", counts->throttled);
	return membuf_close(&buffer);
}

int notes_sampled_cpus(const struct snapshot *snapshot)
{
	int count = 0;

	for (size_t node = 0; node < snapshot->topology.nodes.count; node++)
		count += snapshot->nodes[node].sampled_cpus;
	return count;
}
