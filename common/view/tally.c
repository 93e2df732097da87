#include "common/view/tally.h"

#include <math.h>

/* Of the ticks at memory instructions. */
#define LEAST_STALLS 0.05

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
	if (cell->cycles > 0) {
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
	/* Only the timer leaves samples unresolved, and it is blind to the kernel. */
	if (cell->key.op == OP_UNRESOLVED && !(cell->key.flags & SAMPLE_KERNEL))
		tally->unseen += cell->weight;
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
	}
	if (locality != NEITHER) {
		add_access(tally, snapshot, cell, locality);
	} else if (cell->key.level == LEVEL_TICK || cell->key.level == LEVEL_BEYOND) {
		tally->unplaced += cell->count;
		tally->unseen += cell->weight;
	}
}

void tally_merge(struct tally *tally, const struct tally *more)
{
	tally->samples += more->samples;
	tally->remote_cache += more->remote_cache;
	tally->unplaced += more->unplaced;
	tally->unseen += more->unseen;
	tally->memory += more->memory;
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
		tally->supposed[side] += more->supposed[side];
	}
	for (int side = LOCAL; side <= REMOTE; side++) {
		tally->count[side] += more->count[side];
		tally->weight[side] += more->weight[side];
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

	if (cell->cycles <= 0 || cell_locality(snapshot, cell) == NEITHER)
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

double wilson_margin(double share, double count)
{
	const double z = 1.96;

	if (count <= 0)
		return NAN;
	return z * sqrt(share * (1 - share) / count + z * z / (4 * count * count)) /
	       (1 + z * z / count);
}

double tally_margin(const struct tally *tally)
{
	const double share = tally->weight[REMOTE] / tally_accesses(tally);
	const double unseen = tally->unseen / (tally_accesses(tally) + tally->unseen);
	const double margin =
		wilson_margin(share, tally_effective_count(tally)) + unseen * MAX(share, 1 - share);

	return margin > 1 ? 1 : margin;
}
