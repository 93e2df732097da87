#include "common/act/gauges.h"

#include "common/advice/advise.h"
#include "common/advice/thresholds.h"
#include "common/sys/procfs.h"
#include "common/util/clock.h"

#include <math.h>

/* Who waits for whom varies by this much from one window to the next, with nothing changed. */
#define WAITING_DOUBT 0.03
/* The kernel reclaims and scans in bursts, so a window's rate may be out by this share of it. */
#define BURST_DOUBT (1.0 / 3)

struct party party_of(const struct workload *workload)
{
	struct party party = { workload->key, workload->pids.count ? workload->pids.items[0]
								   : workload->busiest->id };

	snprintf(party.name, sizeof(party.name), "%s",
		 workload->service.name ?: workload->busiest->name);
	return party;
}

static void add_thread(struct gauges *gauges, int pid, int tid, struct sched_times *sum)
{
	const struct sched_times now = procfs_sched_times(gauges->root, pid, tid),
				 *first = intmap_get(&gauges->threads, (uint64_t)tid);

	if (!first && now.run_ns) {
		intmap_put(&gauges->threads, (uint64_t)tid, xmemdup(&now, sizeof(now)));
	} else if (first && now.run_ns >= first->run_ns && now.wait_ns >= first->wait_ns) {
		sum->run_ns += now.run_ns - first->run_ns;
		sum->wait_ns += now.wait_ns - first->wait_ns;
	}
}

/* Some of it may have been for numatop itself, which keeps `own_cores` busy. */
static struct estimate read_waiting(struct gauges *gauges, const struct workload *workload,
				    double own_cores)
{
	AUTO_FREE struct numbers tids = { 0 };
	struct sched_times sum = { 0 };
	struct estimate waiting;

	vec_each(pid, &workload->pids) {
		procfs_list_threads(&tids, gauges->root, *pid);
		vec_each(tid, &tids.list)
			add_thread(gauges, *pid, (int)*tid, &sum);
	}
	waiting = estimate_widen(
		estimate_exact((double)sum.wait_ns / (double)(sum.run_ns + sum.wait_ns)),
		WAITING_DOUBT);
	waiting.low -= own_cores / workload->cores * (1 - waiting.value);
	return waiting;
}

static struct estimate bursty_rate(double count, const struct node_state *state)
{
	const double rate = count / state->seconds;

	return estimate_widen(estimate_exact(rate), BURST_DOUBT * rate);
}

static void read_machine(struct reading *reading, const struct snapshot *snapshot)
{
	static const enum vm_counter painful[] = { VM_REFAULTED, VM_DIRECTLY_RECLAIMED,
						   VM_SWAPPED_IN, VM_SWAPPED_OUT };
	const struct node_state *state = &snapshot->machine;
	struct party_reading *machine =
		reading_add(reading, (struct party){ MACHINE_KEY, .name = "the machine" }, NAN);
	double pages = NAN;

	for (size_t i = 0; i < ARRAY_SIZE(painful); i++)
		if (!isnan(state->counts[painful[i]]))
			pages = fmax(pages, 0) + state->counts[painful[i]];
	machine->gauges[GAUGE_RECLAIM] =
		bursty_rate(pages * (double)topology_page_bytes(&snapshot->topology), state);
	machine->gauges[GAUGE_HINT_FAULTS] = bursty_rate(state->counts[VM_HINT_FAULTS], state);
}

void gauges_read(struct gauges *gauges, struct reading *reading, const struct snapshot *snapshot)
{
	const struct snap_task *own =
		vec_find(process, &snapshot->processes, process->id == snapshot->origin.own_pid);
	struct workloads workloads;
	struct survey survey = advice_survey(&workloads, snapshot, &(struct advice_scope){ 0 });

	if (gauges->from_ns != snapshot->from_ns)
		gauges_free(gauges);
	gauges->from_ns = snapshot->from_ns;
	reading->until_s = (double)snapshot->until_ns / NS_PER_S;
	reading->seconds = snapshot->seconds;
	vec_each(each, &survey.list) {
		const struct workload *workload = each->workload;
		struct party_reading *party;

		if (!workload->pids.count || workload->cores < IDLE_CORES)
			continue;
		party = reading_add(reading, party_of(workload), workload->cores);
		party->gauges[GAUGE_SAMPLES] = each->sampled;
		party->gauges[GAUGE_FILLS] = assessment_fills(each, snapshot);
		party->gauges[GAUGE_PLACEMENT] =
			estimate_exact(each->away_ns / (each->away_ns + each->near_ns));
		if (workload->cores >= BUSY_CORES)
			party->gauges[GAUGE_WAITING] =
				read_waiting(gauges, workload, own ? task_cores(snapshot, own) : 0);
	}
	read_machine(reading, snapshot);
	vec_free(&survey.list);
	workloads_free(&workloads);
}

void gauges_free(struct gauges *gauges)
{
	intmap_clear(&gauges->threads, free);
}
