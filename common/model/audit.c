#include "common/model/audit.h"

#include "common/util/clock.h"

#include <math.h>

/* Standard deviations of a sampled sum that chance may account for. */
#define CHANCE 3
/* Run time and samples come from different clocks, so a smaller shortfall means nothing. */
#define FULLY_SAMPLED 0.9
#define CLOCK_SLACK_NS (20.0 * NS_PER_MS)
/* A core can run this much slower than the mean of its node. */
#define CLOCK_SPREAD 1.25
/* Queues and page walks make a miss slower than the probe's, by up to this factor. */
#define MOST_SLOWDOWN 4
/* A core has at most about so many misses under way. */
#define MOST_OVERLAP 16
/* A core that takes fewer cycles for an instruction is at work: prefetching hides its fills. */
#define WAITING_CPI 2
/* Of a process's time. A smaller contradiction is within the estimate's own error. */
#define LEAST_DISPUTE 0.01

struct sampled_sum {
	double weight, square;
};

struct audited_process {
	struct sampled_sum ticks, stalls, fills;
	double cycles, instructions;
	bool blind; /* A counter was off for some of its work. */
};

static void add(struct sampled_sum *sum, const struct cell *cell, double factor)
{
	sum->weight += cell->weight * factor;
	sum->square += cell->square * factor * factor;
}

static double least(struct sampled_sum sum)
{
	return sum.weight - CHANCE * sqrt(sum.square);
}

static double most(struct sampled_sum sum)
{
	return sum.weight + CHANCE * sqrt(sum.square);
}

static bool samples_are_all_local(const struct snapshot *snapshot)
{
	bool seen[NEITHER + 1] = { 0 };

	vec_each(cell, &snapshot->cells[BY_BAND])
		seen[cell_locality(snapshot, cell)] = true;
	return seen[LOCAL] && !seen[REMOTE];
}

/* The probe need not have run on the CPUs that are sampled, so local samples can vouch for a 0.
 */
static void drop_silent_counters(struct snapshot *snapshot)
{
	uint32_t *silent = &snapshot->census.silent_counters;

	if (!(*silent & CAN_COUNT_LMA) && (!topology_can_be_remote(&snapshot->topology, false) ||
					   samples_are_all_local(snapshot)))
		*silent &= ~(uint32_t)CAN_COUNT_RMA;
	snapshot->origin.abilities &= ~(*silent & CAN_COUNT_ANY);
}

/* Ticks, or else cycles, measure the time for which the scope ran on CPUs that had events. */
static double unsampled_share(const struct snapshot *snapshot)
{
	const bool ticks = snapshot->origin.abilities & CAN_TELL_TIME;
	struct sampled_sum sampled = { 0 };
	double run_ns = 0;

	/* Without privilege the kernel's part has no ticks, and `watched` tells instead. */
	if (snapshot->origin.unprivileged ||
	    !(ticks || snapshot->origin.abilities & CAN_COUNT_CYCLES))
		return 0;
	vec_each(process, &snapshot->processes)
		run_ns += fmax(process->run_ns, 0);
	vec_each(cell, &snapshot->cells[BY_BAND]) {
		if (cell->key.measure != (ticks ? MEASURE_MEMORY : MEASURE_CYCLES))
			continue;
		if (ticks)
			add(&sampled, cell, 1);
		else if (snapshot_node(snapshot, cell->key.place) &&
			 snapshot->nodes[cell->key.place].clock_hz > 0)
			add(&sampled, cell, NS_PER_S / snapshot->nodes[cell->key.place].clock_hz);
		else
			return 0;
	}
	return most(sampled) * (ticks ? 1 : CLOCK_SPREAD) < FULLY_SAMPLED * run_ns - CLOCK_SLACK_NS
		       ? 1 - sampled.weight / run_ns
		       : 0;
}

static void add_cell(struct audited_process *sums, const struct cell *cell)
{
	const enum measure measure = cell->key.measure;

	sums->blind |= cell->key.flags & CELL_BLIND;
	if (measure == MEASURE_MEMORY)
		add(&sums->ticks, cell, 1);
	/* A contended line comes from another cache, and is no fill from memory. */
	if (cell->key.level == LEVEL_TICK && cell->weight > 0 &&
	    !(cell->key.flags & CELL_CONTENDED))
		add(&sums->stalls, cell, cell->ns / cell->weight);
	if (measure == MEASURE_RMA || measure == MEASURE_LMA || measure == MEASURE_CXL_FILLS)
		add(&sums->fills, cell, 1);
	sums->cycles += measure == MEASURE_CYCLES ? cell->weight : 0;
	sums->instructions += measure == MEASURE_INSTRUCTIONS ? cell->weight : 0;
}

/* Each fill stalls a core for one latency at most, and for a share of one at least. */
static bool is_disputed(const struct audited_process *sums, double fastest_ns, double slowest_ns)
{
	/* A counter's period can be long enough for a brief process to have no sample of it. */
	const double slack = LEAST_DISPUTE * sums->ticks.weight + CLOCK_SLACK_NS;
	const double forced =
		fmin(least(sums->fills) * fastest_ns / MOST_OVERLAP, sums->ticks.weight / 2);

	if (sums->blind)
		return false;
	return least(sums->stalls) > most(sums->fills) * slowest_ns * MOST_SLOWDOWN + slack ||
	       (sums->cycles >= WAITING_CPI * sums->instructions &&
		most(sums->stalls) + slack < forced);
}

static void check_stalls(struct snapshot *snapshot)
{
	const unsigned int needed = CAN_TELL_TIME | CAN_COUNT_RMA | CAN_COUNT_LMA;
	const size_t nodes = snapshot->topology.nodes.count;
	AUTO_FREE struct audited_process *all = NULL;
	double fastest_ns = NAN, slowest_ns = NAN, ticked = 0, disputed = 0;

	if ((snapshot->origin.abilities & needed) != needed)
		return;
	for (size_t pair = 0; pair < nodes * nodes; pair++) {
		fastest_ns = fmin(fastest_ns, snapshot->probe_ns[pair]);
		slowest_ns = fmax(slowest_ns, snapshot->probe_ns[pair]);
	}
	if (isnan(fastest_ns))
		return;
	all = xcalloc(snapshot->processes.count, sizeof(*all));
	vec_each(cell, &snapshot->cells[BY_BAND])
		add_cell(&all[cell_owner(snapshot, cell)], cell);
	for (size_t i = 0; i < snapshot->processes.count; i++) {
		const bool wrong = is_disputed(&all[i], fastest_ns, slowest_ns);

		snapshot->processes.items[i].stalls_disputed = wrong;
		ticked += all[i].ticks.weight;
		disputed += wrong ? all[i].ticks.weight : 0;
	}
	snapshot->disputed = disputed > 0 ? disputed / ticked : 0;
}

void audit_snapshot(struct snapshot *snapshot)
{
	drop_silent_counters(snapshot);
	snapshot->unsampled = unsampled_share(snapshot);
	check_stalls(snapshot);
}
