/* The readers of the columns that follow from samples, counters and run times. */
#include "common/table/bounds.h"
#include "common/table/readers.h"
#include "common/util/clock.h"

#include <math.h>

#define THIN_COUNTER 10
/* Of run time, spent waiting for remote memory. */
#define RAISED_STALL_PCT 10
#define HIGH_STALL_PCT 25
/* The screen shows no bounds, so it marks a stall that can be this much too high. */
#define DOUBTFUL_STALL 0.3
/* A task that ran this long with no sample of any kind ran on CPUs that are not sampled. */
#define UNSEEN_RUN_NS (250.0 * NS_PER_MS)

static double ratio(double part, double whole)
{
	return whole > 0 ? part / whole : NAN;
}

static bool has(const struct table *table, unsigned int ability)
{
	return table->snapshot->origin.abilities & ability;
}

/* For a figure that rests on the row's local and remote samples. */
static struct value sampled(const struct table *table, const struct row *row, double number)
{
	struct value value = value_of(number);

	value.estimated = *table->snapshot->origin.bias;
	value.thin = estimate_is_rough(tally_effective_count(&row->tally));
	return value;
}

static enum alarm alarm_for(double remote_pct)
{
	if (remote_pct >= HIGH_PCT)
		return ALARM_HIGH;
	return remote_pct >= RAISED_PCT ? ALARM_RAISED : ALARM_NONE;
}

struct value figure_pid(const struct table *table, const struct row *row, int variant)
{
	return row->process && !row->process->merged ? value_of(row->process->id) : unknown;
}

struct value figure_tid(const struct table *table, const struct row *row, int variant)
{
	return row->thread && !row->thread->merged ? value_of(row->thread->id) : unknown;
}

struct value figure_comm(const struct table *table, const struct row *row, int variant)
{
	const struct snap_task *task = row->thread ? row->thread : row->process;

	return value_of_text(task && *task->name ? task->name : NULL);
}

struct value figure_exited(const struct table *table, const struct row *row, int variant)
{
	return value_of(row_has_exited(row));
}

struct value figure_rank(const struct table *table, const struct row *row, int variant)
{
	return value_of(row->process && row->process->rank.size ? (double)row->process->rank.number
								: NAN);
}

struct value figure_cores(const struct table *table, const struct row *row, int variant)
{
	struct value value = value_of(ratio(row->run_ns, table->snapshot->seconds * NS_PER_S));

	value.estimated = row->estimated;
	return value;
}

struct value figure_cpu_pct(const struct table *table, const struct row *row, int variant)
{
	struct value value = figure_cores(table, row, 0);

	/* Run time advances in scheduler ticks, so a short interval can read a little over. */
	value.known &= row->cpus > 0;
	value.number = fmin(100 * ratio(value.number, row->cpus), 100);
	return value;
}

struct value figure_count(const struct table *table, const struct row *row, int offset)
{
	return value_of((double)*(const uint64_t *)((const char *)&row->tally + offset));
}

struct value figure_text(const struct table *table, const struct row *row, int offset)
{
	return value_of_text(*(const char *const *)((const char *)row + offset));
}

static double fill_samples(const struct tally *tally)
{
	return (double)tally->counter_samples[MEASURE_RMA] + tally->counter_samples[MEASURE_LMA];
}

struct value figure_fills_remote_pct(const struct table *table, const struct row *row, int variant)
{
	const struct value rma = figure_counter(table, row, MEASURE_RMA);
	const struct value lma = figure_counter(table, row, MEASURE_LMA);
	struct value value = value_of(100 * ratio(rma.number, rma.number + lma.number));

	/* Fills that were estimated from the samples tell nothing that those do not. */
	value.known &= rma.known && lma.known && !rma.estimated && !lma.estimated;
	value.thin = estimate_is_rough(fill_samples(&row->tally));
	return value;
}

/* While the samples are too few, the screen shows the counters' share, if that is sounder. */
static bool shows_fills(const struct table *table, const struct row *row)
{
	const double samples = tally_effective_count(&row->tally);

	return table->query.on_screen && estimate_is_rough(samples) &&
	       fill_samples(&row->tally) >= fmax(THIN_COUNTER, 2 * samples) &&
	       figure_fills_remote_pct(table, row, 0).known;
}

struct value figure_remote_pct(const struct table *table, const struct row *row, int variant)
{
	struct value value = sampled(
		table, row, 100 * ratio(row->tally.weight[REMOTE], tally_accesses(&row->tally)));

	if (shows_fills(table, row)) {
		value = figure_fills_remote_pct(table, row, 0);
		value.estimated = true;
	}
	/* Where its pages are is nothing to a loop that hits the cache. */
	value.alarm = has(table, CAN_TELL_TIME) ? figure_stall_pct(table, row, REMOTE).alarm
						: alarm_for(value.number);
	return value;
}

struct value figure_margin(const struct table *table, const struct row *row, int variant)
{
	return shows_fills(table, row) ? unknown : bounds_margin(table, row, COL_REMOTE_PCT);
}

struct value figure_stall_pct(const struct table *table, const struct row *row, int variant)
{
	const struct tally *tally = &row->tally;
	const double *ns = tally->stall_ns;
	const struct estimate share = tally_stall_share(tally, (enum locality)variant);
	struct value value = value_of(100 * share.value);

	value.thin = estimate_is_rough(tally->counter_samples[MEASURE_MEMORY]);
	value.estimated = table->query.on_screen && share.value - share.low > DOUBTFUL_STALL;
	if (variant != REMOTE)
		return value;
	value.known &= ns[LOCAL] + ns[REMOTE] > 0 || ns[NEITHER] == 0;
	if (value.number >= RAISED_STALL_PCT)
		value.alarm = value.number >= HIGH_STALL_PCT ? ALARM_HIGH : ALARM_RAISED;
	return value;
}

struct value figure_cross_socket_pct(const struct table *table, const struct row *row, int variant)
{
	const struct tally *tally = &row->tally;
	const double remote_known = tally->socket_known - tally->weight[LOCAL];

	/* Remote samples whose node is unknown are taken to divide like the others. */
	if (tally->weight[REMOTE] == 0)
		return sampled(table, row, ratio(0, tally->weight[LOCAL]));
	return sampled(table, row,
		       100 * tally->weight[REMOTE] / tally_accesses(tally) *
			       ratio(tally->cross_socket, remote_known));
}

struct value figure_kernel_pct(const struct table *table, const struct row *row, int variant)
{
	struct value value =
		value_of(100 * ratio(row->tally.kernel_remote, row->tally.weight[REMOTE]));

	value.thin = estimate_is_rough((double)row->tally.count[REMOTE]);
	value.estimated = *table->snapshot->origin.bias;
	return value;
}

struct value figure_access_pct(const struct table *table, const struct row *row, int variant)
{
	return sampled(
		table, &table->total,
		100 * ratio(tally_accesses(&row->tally), tally_accesses(&table->total.tally)));
}

struct value figure_memory_time_pct(const struct table *table, const struct row *row, int variant)
{
	struct value value =
		value_of(100 * ratio(row->tally.memory, row->tally.counter[MEASURE_MEMORY]));

	value.thin = estimate_is_rough(row->tally.counter_samples[MEASURE_MEMORY]);
	return value;
}

static struct latency_sum latency_of(const struct tally *tally, int variant)
{
	const struct latency_sum *local = &tally->latency[LOCAL], *remote = &tally->latency[REMOTE];

	if (variant == LOCAL || variant == REMOTE)
		return tally->latency[variant];
	return (struct latency_sum){ local->weight + remote->weight, local->cycles + remote->cycles,
				     local->timed_weight + remote->timed_weight,
				     local->ns + remote->ns };
}

struct value figure_latency_cycles(const struct table *table, const struct row *row, int variant)
{
	const struct latency_sum sum = latency_of(&row->tally, variant);
	const double percentile = variant == LATENCY_P50 ? row->tally.p50 : row->tally.p99;
	struct value value = sampled(table, row, ratio(sum.cycles, sum.weight));

	if (variant == LOCAL || variant == REMOTE)
		value.thin = estimate_is_rough((double)row->tally.count[variant]);
	else if (variant != LATENCY_MEAN)
		value = sampled(table, row, percentile > 0 ? percentile : NAN);
	return value;
}

struct value figure_latency_ns(const struct table *table, const struct row *row, int variant)
{
	const struct latency_sum sum = latency_of(&row->tally, variant);
	struct value value = figure_latency_cycles(table, row, variant);

	value.number *= ratio(sum.ns, sum.timed_weight) / ratio(sum.cycles, sum.weight);
	value.known &= !isnan(value.number);
	return value;
}

struct value figure_probe_ns(const struct table *table, const struct row *row, int variant)
{
	/* With a pair of nodes still to be probed, the mean of the rest would mislead. */
	if (row->tally.probed < 0.9 * tally_accesses(&row->tally))
		return unknown;
	return sampled(table, row, ratio(row->tally.probe_ns, row->tally.probed));
}

static bool went_unseen(const struct table *table, const struct row *row)
{
	const struct tally *tally = &row->tally;

	if (row->node != NO_NODE && !row->process &&
	    !table->snapshot->nodes[row->node].sampled_cpus)
		return true;
	return row->process && has(table, CAN_COUNT_CYCLES) && row->run_ns > UNSEEN_RUN_NS &&
	       tally->counter[MEASURE_MEMORY] == 0 && tally->counter[MEASURE_CYCLES] == 0;
}

struct value figure_counter(const struct table *table, const struct row *row, int measure)
{
	const struct tally *tally = &row->tally;
	struct value value = unknown;

	if (went_unseen(table, row))
		return unknown;
	if (has(table, 1U << measure) && !(tally->blind >> measure & 1)) {
		value = value_of(tally->counter[measure]);
		value.thin = tally->counter_samples[measure] < THIN_COUNTER;
	} else if (has(table, CAN_SCALE) && table->snapshot->coverage > 0 &&
		   (measure == MEASURE_RMA || measure == MEASURE_LMA)) {
		value = sampled(table, row, tally->weight[measure == MEASURE_RMA ? REMOTE : LOCAL]);
		value.estimated = true;
	}
	return value;
}

static struct value quotient(struct value top, struct value bottom, double scale)
{
	struct value value = value_of(scale * ratio(top.number, bottom.number));

	value.known &= top.known && bottom.known;
	value.estimated = top.estimated || bottom.estimated;
	value.thin = top.thin || bottom.thin;
	return value;
}

struct value figure_rma_per_lma(const struct table *table, const struct row *row, int variant)
{
	const struct value rma = figure_counter(table, row, MEASURE_RMA);
	const struct value lma = figure_counter(table, row, MEASURE_LMA);
	struct value value = quotient(rma, lma, 1);

	if (rma.known && lma.known && rma.number > 0 && lma.number == 0) {
		value.known = true;
		value.number = INFINITY;
	}
	value.thin = rma.thin && lma.thin;
	return value;
}

struct value figure_per_instruction(const struct table *table, const struct row *row, int measure)
{
	return quotient(figure_counter(table, row, measure),
			figure_counter(table, row, MEASURE_INSTRUCTIONS), 1000);
}

struct value figure_cpi(const struct table *table, const struct row *row, int variant)
{
	struct value value = quotient(figure_counter(table, row, MEASURE_CYCLES),
				      figure_counter(table, row, MEASURE_INSTRUCTIONS), 1);

	value.known &= value.number > 0;
	return value;
}

struct value figure_start(const struct table *table, const struct row *row, int variant)
{
	return (struct value){ .known = row->end, .address = row->start };
}

struct value figure_size(const struct table *table, const struct row *row, int variant)
{
	struct value value = row->end ? value_of((double)(row->end - row->start)) : unknown;

	value.estimated = row->estimated;
	return value;
}

struct value figure_node(const struct table *table, const struct row *row, int variant)
{
	const struct node *node = snapshot_node(table->snapshot, (size_t)row->node);

	return node ? value_of(node->id) : unknown;
}

struct value figure_socket(const struct table *table, const struct row *row, int variant)
{
	const int socket = snapshot_node(table->snapshot, (size_t)row->node)->socket;

	return socket == NO_SOCKET ? unknown : value_of(socket);
}

struct value figure_clock(const struct table *table, const struct row *row, int variant)
{
	const double hertz = table->snapshot->nodes[row->node].clock_hz;

	return hertz > 0 ? value_of(hertz / 1e6) : unknown;
}

struct value figure_served_pct(const struct table *table, const struct row *row, int variant)
{
	const struct node_row *node = row->payload;

	return sampled(table, &table->total,
		       100 * ratio(node->served, tally_accesses(&table->total.tally)));
}

struct value figure_memory(const struct table *table, const struct row *row, int offset)
{
	const struct node_memory *memory =
		&snapshot_node(table->snapshot, (size_t)row->node)->memory;
	uint64_t bytes;

	memcpy(&bytes, (const char *)memory + offset, sizeof(bytes));
	/* perf records only a node's total and free memory. */
	if (table->snapshot->origin.foreign && (size_t)offset > offsetof(struct node_memory, free))
		return unknown;
	return memory->known ? value_of((double)bytes) : unknown;
}

struct value figure_traffic(const struct table *table, const struct row *row, int variant)
{
	const struct snapshot *snapshot = table->snapshot;
	const struct snap_node *node = &snapshot->nodes[row->node];
	double bytes = node->traffic.total;

	if (node->traffic_intervals != snapshot->intervals ||
	    node->traffic.whole_socket != (variant == TRAFFIC_SOCKET_RATE))
		return unknown;
	if (variant == TRAFFIC_READ_RATE || variant == TRAFFIC_WRITE_RATE)
		bytes = variant == TRAFFIC_READ_RATE ? node->traffic.read : node->traffic.written;
	return value_of(variant == TRAFFIC_BYTES ? bytes : ratio(bytes, snapshot->seconds));
}
