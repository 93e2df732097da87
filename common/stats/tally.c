#include "common/stats/tally.h"

#include <math.h>

/* Of the ticks at memory instructions. */
#define LEAST_STALLS 0.05
/* Some of a stall can show at the instructions after the load. */
#define MOST_STALL_PER_TICK 1.15
/* A stream slows the code around it by up to this share, with only one tick in so many to show for
 * it. */
#define HIDDEN_STALL 0.05
#define HIDDEN_PER_TICK 15

static void add_socket(struct tally *tally, const struct snapshot *snapshot,
		       const struct cell *cell, enum locality locality)
{
	const struct node *from = snapshot_node(snapshot, cell->key.place);
	const struct node *to = snapshot_node(snapshot, cell->key.mem_node);

	if (locality == LOCAL) {
		tally->socket_known += cell->weight;
	} else if (from && to && from->socket != NO_SOCKET && to->socket != NO_SOCKET) {
		tally->socket_known += cell->weight;
		tally->cross_socket += from->socket != to->socket ? cell->weight : 0;
	}
}

static void add_access(struct tally *tally, const struct snapshot *snapshot,
		       const struct cell *cell, enum locality locality)
{
	const double probe_ns = snapshot_probe_ns(snapshot, cell->key.place, cell->key.mem_node);
	struct latency_sum *latency = &tally->latency[locality];

	tally->count[locality] += cell->count;
	tally->weight[locality] += cell->weight;
	tally->square += cell->square;
	if (locality == REMOTE && cell->key.flags & SAMPLE_KERNEL)
		tally->kernel_remote += cell->weight;
	add_socket(tally, snapshot, cell, locality);
	if (!isnan(probe_ns)) {
		tally->probed += cell->weight;
		tally->probe_ns += cell->weight * probe_ns;
	}
	if (cell_cycles(cell) > 0) {
		latency->weight += cell->weight;
		latency->cycles += cell->cycles;
		latency->timed_weight += cell->ns > 0 ? cell->weight : 0;
		latency->ns += cell->ns;
	}
}

void tally_add(struct tally *tally, const struct snapshot *snapshot, const struct cell *cell)
{
	const enum measure measure = cell->key.measure;
	enum locality locality;

	if (cell->key.flags & CELL_BLIND) {
		tally->blind |= 1U << measure;
		return;
	}
	tally->counter[measure] += cell->weight;
	tally->counter_samples[measure] += (uint32_t)cell->count;
	if (snapshot->disputed > 0 && measure == MEASURE_MEMORY &&
	    cell_process(snapshot, cell)->stalls_disputed)
		tally->disputed += cell->weight;
	/* Only the timer leaves samples unresolved, and it is blind to the kernel. */
	if (cell->key.op == OP_UNRESOLVED && !(cell->key.flags & SAMPLE_KERNEL)) {
		tally->unseen += cell->weight;
		tally->unresolved += cell->weight;
	} else if (cell->key.op == OP_UNRESOLVED) {
		tally->in_kernel += cell->weight;
	}
	if (!op_is_memory(cell->key.op))
		return;
	tally->samples += cell->count;
	tally->memory += cell->weight;
	if (cell->key.level == LEVEL_REMOTE_CACHE && cell->key.op == OP_LOAD)
		tally->remote_cache += cell->count;
	locality = cell_locality(snapshot, cell);
	if (cell->key.level == LEVEL_TICK) {
		tally->ticks = true;
		tally->stall_ns[locality] += cell->ns;
		tally->less_ns[locality] += fmin(cell->doubt_ns, cell->ns);
		tally->more_ns[locality] +=
			fmin(cell->doubt_ns, MOST_STALL_PER_TICK * cell->weight - cell->ns);
	}
	if (locality != NEITHER) {
		add_access(tally, snapshot, cell, locality);
	} else if (cell->key.level == LEVEL_TICK || cell->key.level == LEVEL_BEYOND) {
		tally->unplaced += cell->count;
		tally->unseen += cell->weight;
	}
}

void use_cost_add(struct use_cost *cost, const struct use_cost *more)
{
	cost->weight += more->weight;
	cost->remote += more->remote;
	cost->floor += more->floor;
	cost->copy_floor += more->copy_floor;
	cost->untested += more->untested;
	cost->copyable += more->copyable;
	cost->reused += more->reused;
}

void tally_merge(struct tally *tally, const struct tally *more)
{
	use_cost_add(&tally->cost, &more->cost);
	tally->samples += more->samples;
	tally->remote_cache += more->remote_cache;
	tally->unplaced += more->unplaced;
	tally->unseen += more->unseen;
	tally->unresolved += more->unresolved;
	tally->supposed_square += more->supposed_square;
	tally->in_kernel += more->in_kernel;
	tally->memory += more->memory;
	tally->disputed += more->disputed;
	tally->square += more->square;
	tally->socket_known += more->socket_known;
	tally->cross_socket += more->cross_socket;
	tally->kernel_remote += more->kernel_remote;
	tally->probed += more->probed;
	tally->probe_ns += more->probe_ns;
	tally->blind |= more->blind;
	tally->ticks |= more->ticks;
	for (int side = LOCAL; side <= NEITHER; side++) {
		tally->stall_ns[side] += more->stall_ns[side];
		tally->less_ns[side] += more->less_ns[side];
		tally->more_ns[side] += more->more_ns[side];
		tally->supposed[side] += more->supposed[side];
	}
	for (int side = LOCAL; side <= REMOTE; side++) {
		tally->count[side] += more->count[side];
		tally->weight[side] += more->weight[side];
		tally->supposed_stalls[side] += more->supposed_stalls[side];
		tally->latency[side].weight += more->latency[side].weight;
		tally->latency[side].cycles += more->latency[side].cycles;
		tally->latency[side].timed_weight += more->latency[side].timed_weight;
		tally->latency[side].ns += more->latency[side].ns;
	}
	for (int measure = 0; measure < MEASURE_COUNT; measure++) {
		tally->counter[measure] += more->counter[measure];
		tally->counter_samples[measure] += more->counter_samples[measure];
	}
}

void tally_rank(struct tally *tally, const struct snapshot *snapshot, const struct cell *cell)
{
	const double total = tally->latency[LOCAL].weight + tally->latency[REMOTE].weight;

	if (cell_cycles(cell) <= 0 || cell_locality(snapshot, cell) == NEITHER)
		return;
	if (tally->passed < 0.5 * total)
		tally->p50 = cell->cycles / cell->weight;
	if (tally->passed < 0.99 * total)
		tally->p99 = cell->cycles / cell->weight;
	tally->passed += cell->weight;
}

double tally_accesses(const struct tally *tally)
{
	return tally->weight[LOCAL] + tally->weight[REMOTE];
}

double tally_stall_ns(const struct tally *tally)
{
	return tally->stall_ns[LOCAL] + tally->stall_ns[REMOTE] + tally->stall_ns[NEITHER];
}

bool tally_goes_by_stalls(const struct tally *tally)
{
	return tally_stall_ns(tally) > LEAST_STALLS * tally->memory;
}

double tally_effective_count(const struct tally *tally)
{
	return tally->square > 0 ? pow(tally_accesses(tally), 2) / tally->square : 0;
}

struct estimate tally_share_of_accesses(const struct tally *tally, double share)
{
	return estimate_with_unseen(estimate_share(share, tally_effective_count(tally)),
				    tally->unseen / (tally_accesses(tally) + tally->unseen));
}

struct estimate tally_remote_share(const struct tally *tally)
{
	return tally_share_of_accesses(tally, tally->weight[REMOTE] / tally_accesses(tally));
}

struct estimate tally_fills_share(const struct tally *tally)
{
	const double remote = tally->counter[MEASURE_RMA];

	return estimate_share(remote / (remote + tally->counter[MEASURE_LMA]),
			      (double)tally->counter_samples[MEASURE_RMA] +
				      tally->counter_samples[MEASURE_LMA]);
}

/* Sampling and the method err independently. */
static double bound_of(double share, double count, double doubt)
{
	const struct estimate sampled = estimate_share(fmin(share, 1), count);
	const double error =
		hypot((signbit(doubt) ? sampled.low : sampled.high) - sampled.value, doubt);

	return CLAMP(sampled.value + copysign(error, doubt), 0, 1);
}

struct estimate tally_stall_share(const struct tally *tally, enum locality side)
{
	const double *ns = tally->stall_ns, time = tally->counter[MEASURE_MEMORY];
	const double count = tally->counter_samples[MEASURE_MEMORY], all = tally_stall_ns(tally);
	/* Stalls on pages whose node is unknown are taken to divide like the others. */
	const double remote = ns[REMOTE] > 0 ? all * ns[REMOTE] / (ns[LOCAL] + ns[REMOTE]) : 0;
	double least = 0, most = tally->unresolved + tally->in_kernel, less = 0, more = 0;
	struct estimate share =
		estimate_share(MIN((side == REMOTE ? remote : all) / time, 1), count);

	for (enum locality each = LOCAL; each <= NEITHER; each++) {
		if (side == NEITHER || each == REMOTE) {
			least += ns[each];
			less += tally->less_ns[each];
		}
		if (side == NEITHER || each != LOCAL) {
			most += ns[each];
			more += tally->more_ns[each];
		}
	}
	more = fmax(more, fmin(HIDDEN_PER_TICK * more, HIDDEN_STALL * time));
	share.low = bound_of(least / time, count, -less / time);
	/* A stall is told from a hit by the density of ticks, which a few do not have. */
	share.high = estimate_is_rough(count) ? 1 : bound_of(most / time, count, more / time);
	share.margin = fmax(share.margin, (share.high - share.low) / 2);
	return time > 0 ? share : estimate_exact(NAN);
}

static double mean_period(const struct tally *tally)
{
	return tally->memory / (double)tally->samples;
}

double tally_least_by_stalls(const struct tally *tally)
{
	const double all = tally->supposed_stalls[LOCAL] + tally->supposed_stalls[REMOTE];

	return estimate_share(tally->supposed_stalls[REMOTE] / all, all / mean_period(tally)).low;
}

double tally_supposed_unresolved(const struct tally *tally)
{
	const double known = tally->supposed[LOCAL] + tally->supposed[REMOTE];

	return tally->unresolved * fmin(tally->supposed_square / known / mean_period(tally), 1);
}

struct estimate tally_supposed_share(const struct tally *tally)
{
	const double known = tally->supposed[LOCAL] + tally->supposed[REMOTE];
	const double all = known + tally->supposed[NEITHER];
	const struct estimate seen = estimate_share(tally->supposed[REMOTE] / known,
						    known * known / tally->supposed_square);
	struct estimate share =
		estimate_with_unseen(seen, 1 - known / (all + tally_supposed_unresolved(tally)));

	/* No number of hits can vouch for what the stalls disprove. */
	if (tally_least_by_stalls(tally) > share.high)
		share.high = tally_least_by_stalls(tally);
	share.margin = estimate_with_unseen(seen, 1 - known / all).margin;
	return share;
}
