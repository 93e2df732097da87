/* The sums of one row. */
#pragma once

#include "common/model/snapshot.h"
#include "common/stats/estimate.h"

/* Samples that carry a latency, weighted by period. */
struct latency_sum {
	double weight, cycles;
	double timed_weight, ns; /* Of those whose CPU's clock was known. */
};

/* Of uses of objects whose locality is known: all in stall time, or all in accesses. */
struct use_cost {
	double weight, remote;
	/* What stays remote with the best first touches, and with copies of what is only read too.
	 */
	double floor, copy_floor;
	double untested; /* Remote, and with too few samples to tell. It is in neither floor. */
	double copyable; /* The part of that which is only read, so that copies would remove it. */
	double reused;	 /* Remote, in pages that an earlier block had placed. */
};

struct tally {
	/* Raw counts. */
	uint64_t samples; /* Memory samples. */
	uint64_t count[2], remote_cache, unplaced;

	/* Weighted by period. */
	double memory;
	double weight[2], square;
	double unseen;	   /* Samples that may be local or remote, and that could not be placed. */
	double unresolved; /* The part of that whose access is unknown, and may be a stall. */
	double disputed;   /* Ticks of processes whose stalls the fill counters contradict. */
	double in_kernel;  /* Ticks there. They may be stalls too. */
	/* Of ticks: the time stalled, and by how much that may be too high and too low. */
	double stall_ns[NEITHER + 1];
	double less_ns[NEITHER + 1], more_ns[NEITHER + 1];
	double socket_known, cross_socket, kernel_remote;
	double supposed[NEITHER + 1]; /* With --what-if: NEITHER is where the toucher is unknown. */
	double supposed_square;	      /* Of the others. */
	double supposed_stalls[2];    /* The part that is stalls on large data. */
	double probed, probe_ns;
	struct use_cost cost; /* See table/costs.h. */
	struct latency_sum latency[2];
	double passed, p50, p99; /* Set by tally_rank(). */

	/* Every sample, by event. */
	double counter[MEASURE_COUNT];
	uint32_t counter_samples[MEASURE_COUNT];
	bool ticks;	    /* Its memory samples are. */
	unsigned int blind; /* The counters that were off for some of this row's work. */
};

void use_cost_add(struct use_cost *cost, const struct use_cost *more);
void tally_add(struct tally *tally, const struct snapshot *snapshot, const struct cell *cell);
/* Percentiles do not add up, and are left as they are. */
void tally_merge(struct tally *tally, const struct tally *more);
/* For percentiles: a second pass over the same cells, which come by rising latency. */
void tally_rank(struct tally *tally, const struct snapshot *snapshot, const struct cell *cell);

/* The weight of local plus remote. */
double tally_accesses(const struct tally *tally);
double tally_stall_ns(const struct tally *tally);
/* Whether its samples are ticks, and enough of them stalls to judge it by those. */
bool tally_goes_by_stalls(const struct tally *tally);
/* How many equal samples would give a share as certain as these do. */
double tally_effective_count(const struct tally *tally);

/* These shares are from 0 to 1. Their bounds allow for the samples that could not be read. */

/* Of its local and remote accesses, if that share of those is known to be so. */
struct estimate tally_share_of_accesses(const struct tally *tally, double share);
struct estimate tally_remote_share(const struct tally *tally);
/* By the core counters. */
struct estimate tally_fills_share(const struct tally *tally);
/* Of its time: what waits for REMOTE memory, or with NEITHER for any. */
struct estimate tally_stall_share(const struct tally *tally, enum locality side);
/* Under --what-if, the low bound of the remote share of the stalls on large data alone; or NAN. */
double tally_least_by_stalls(const struct tally *tally);
/* Under --what-if, what the unresolved ticks weigh: each as much as those that decide the share. */
double tally_supposed_unresolved(const struct tally *tally);
/* The remote share under --what-if. */
struct estimate tally_supposed_share(const struct tally *tally);
