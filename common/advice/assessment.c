#include "common/advice/assessment.h"

#include "common/advice/span.h"
#include "common/advice/thresholds.h"
#include "common/util/clock.h"

#include <math.h>

#define LOCAL_DISTANCE 10

/* How many times as long a cell's accesses take as local ones would. */
static double slowness(const struct snapshot *snapshot, const struct cell *cell)
{
	const size_t from = cell->key.place, to = cell->key.mem_node,
		     count = snapshot->topology.nodes.count;
	const double probed =
		snapshot_probe_ns(snapshot, from, to) / snapshot_probe_ns(snapshot, from, from);
	const int distance =
		from < count && to < count ? snapshot->topology.distances[from * count + to] : 0;

	if (!isnan(probed))
		return fmax(probed, LEAST_RATIO);
	return distance > LOCAL_DISTANCE ? (double)distance / LOCAL_DISTANCE : USUAL_RATIO;
}

void assessment_add(struct assessment *assessment, const struct snapshot *snapshot,
		    const struct cell *cell)
{
	tally_add(&assessment->tally, snapshot, cell);
	if (cell_locality(snapshot, cell) == REMOTE)
		assessment->lost_ns += (cell->ns > 0 ? cell->ns : cell_cycles(cell) / USUAL_GHZ) *
				       (1 - 1 / slowness(snapshot, cell));
}

void assessment_add_placement(struct assessment *assessment, const struct snap_task *process)
{
	const struct inventory_process *entry = process->entry;
	double share;

	if (!entry || !entry->in_scope || !entry->footprint.known || !(process->run_ns > 0) ||
	    !idset_count(&entry->runs_on))
		return;
	share = process_share_away(entry);
	assessment->away_ns += share * process->run_ns;
	assessment->near_ns += (1 - share) * process->run_ns;
	if (share == 0 && idset_count(&entry->runs_on) == 1 && !entry->footprint.estimated &&
	    process->kernel_ns <= KERNEL_SHARE * process->run_ns)
		assessment->placed_ns += process->run_ns;
}

/* Samples and ticks both come down to this. */
struct harm {
	struct estimate share; /* Of its accesses or its stalls: the remote ones. */
	double count;	       /* Of the equal samples that the share is worth. */
	struct estimate loss;  /* Of its run time. */
	double least_loss;
	bool timed; /* Otherwise only the high bound of the loss is known. */
};

/* Only the stalls count: where its pages are is nothing to a loop that hits the cache. */
static struct harm harm_by_ticks(const struct assessment *assessment, unsigned int abilities)
{
	const struct tally *tally = &assessment->tally;
	const double placed = tally_effective_count(tally), remote_ns = tally->stall_ns[REMOTE],
		     stall_ns = tally->stall_ns[LOCAL] + remote_ns,
		     run_ns = fmax(assessment->run_ns, tally->memory);
	/* Added ticks are used only where they cover the run time. */
	const double ticked_ns =
			     abilities & CAN_TELL_TIME ? tally->counter[MEASURE_MEMORY] : run_ns,
		     ticks = placed > 0 ? placed * ticked_ns / tally_accesses(tally)
					: tally->counter_samples[MEASURE_MEMORY];
	struct harm harm = { .count = placed * stall_ns / tally_accesses(tally),
			     .loss = estimate_scale(
				     estimate_share(fmin(remote_ns / ticked_ns, 1), ticks),
				     fmin(ticked_ns / run_ns, 1)),
			     .least_loss = LEAST_REMOTE_STALL,
			     .timed = true };

	harm.share = estimate_with_unseen(estimate_share(remote_ns / stall_ns, harm.count),
					  tally->unseen / (stall_ns + tally->unseen));
	/* Good news has to hold if the time that had no ticks, or is in doubt, went the same way.
	 */
	harm.loss.high = estimate_share(fmin((remote_ns + tally->more_ns[REMOTE] + tally->unseen +
					      tally->disputed) /
						     ticked_ns,
					     1),
					ticks)
				 .high;
	harm.share.high += tally->disputed / ticked_ns;
	return harm;
}

/* How many remote accesses it made; by the fill counter if it has no sample to go by. */
static struct estimate count_remote(const struct tally *tally, double samples,
				    unsigned int abilities)
{
	const double each = samples > 0 ? tally->weight[REMOTE] / samples
					: tally->counter[MEASURE_MEMORY] /
						  tally->counter_samples[MEASURE_MEMORY];
	struct estimate remote = estimate_scale(estimate_count(fmax(samples, 0)), each);

	/* No fills prove something only if its other counters show that it was watched. */
	if (isnan(each) && abilities & CAN_COUNT_RMA && !tally->blind &&
	    !estimate_is_rough(tally->counter_samples[MEASURE_CYCLES]))
		return estimate_exact(tally->counter[MEASURE_RMA]);
	remote.high += tally->unseen;
	return remote;
}

static struct harm harm_by_accesses(const struct assessment *assessment, unsigned int abilities)
{
	const struct tally *tally = &assessment->tally;
	struct harm harm = { tally_remote_share(tally), tally_effective_count(tally),
			     .least_loss = LEAST_LOSS,
			     .timed = assessment->lost_cores > 0 && assessment->run_ns > 0 };
	const double samples = harm.share.value * harm.count;
	double each_ns = harm.timed ? assessment->lost_ns / tally->weight[REMOTE] : USUAL_LOSS_NS;

	/* A few samples may all have been quick by chance. */
	if (estimate_is_rough(samples))
		each_ns = fmax(each_ns, USUAL_LOSS_NS);
	harm.loss = estimate_scale(count_remote(tally, samples, abilities),
				   each_ns / assessment->run_ns);
	return harm;
}

static bool is_placed(const struct assessment *assessment)
{
	return assessment->placed_ns >= (1 - LEAST_GAIN) * assessment->run_ns;
}

/* Findings and good news have one limit, so that fewer samples cannot turn the one into the other.
 */
static double local_limit(const struct assessment *assessment)
{
	if (is_placed(assessment))
		return ABOVE_FLOOR;
	return assessment->near_ns >= (1 - AWAY_SHARE) * assessment->run_ns ? LOCAL_SHARE
									    : LEAST_GAIN;
}

static enum condition condition_of(const struct harm *harm, const struct tally *tally, double limit)
{
	const bool matters = !harm->timed || harm->loss.value > NEGLIGIBLE_LOSS;

	/* One sample can prove a remote share, but not what causes it. */
	if (matters && !estimate_is_rough(harm->count) &&
	    estimate_above(harm->share, limit < ABOVE_FLOOR ? LEAST_GAIN : limit) == PROOF_YES)
		return CONDITION_REMOTE;
	if (estimate_above(harm->share, limit) == PROOF_NO)
		return CONDITION_LOCAL;
	if (estimate_above(harm->loss, harm->least_loss) != PROOF_NO ||
	    harm->loss.value > NEGLIGIBLE_LOSS)
		return CONDITION_UNKNOWN;
	return tally->ticks && estimate_above(tally_remote_share(tally), limit) == PROOF_NO
		       ? CONDITION_LOCAL
		       : CONDITION_CACHED;
}

static void judge_samples(struct assessment *assessment, const struct snapshot *snapshot)
{
	const struct tally *tally = &assessment->tally;
	const double waited = tally->latency[LOCAL].ns + tally->latency[REMOTE].ns;
	struct harm harm;

	/* Loads overlap, so their latencies can add up to more than the time that it ran. */
	if (waited > assessment->run_ns)
		assessment->lost_ns *= assessment->run_ns / waited;
	assessment->lost_cores = tally->ticks || waited > 0
					 ? assessment->lost_ns / (snapshot->seconds * NS_PER_S)
					 : NAN;
	harm = tally->ticks || snapshot->origin.abilities & CAN_TELL_TIME
		       ? harm_by_ticks(assessment, snapshot->origin.abilities)
		       : harm_by_accesses(assessment, snapshot->origin.abilities);
	assessment->condition = condition_of(&harm, tally, local_limit(assessment));
	assessment->share = assessment->sampled = harm.share;
	assessment->least_gain = estimate_above(harm.share, local_limit(assessment)) == PROOF_YES
					 ? LEAST_GAIN
					 : local_limit(assessment);
}

struct estimate assessment_fills(const struct assessment *assessment,
				 const struct snapshot *snapshot)
{
	const unsigned int needed = CAN_COUNT_RMA | CAN_COUNT_LMA;
	const struct tally *tally = &assessment->tally;

	return (snapshot->origin.abilities & ~tally->blind & needed) == needed &&
			       !estimate_is_rough((double)tally->counter_samples[MEASURE_RMA] +
						  tally->counter_samples[MEASURE_LMA])
		       ? tally_fills_share(tally)
		       : estimate_exact(NAN);
}

/*
 * Whether the memory that is away is proven unused. That few loads miss is no proof, since a source
 * may not see stores or the kernel: its samples have to show where it works instead.
 */
static bool samples_acquit(const struct assessment *assessment, const struct snapshot *snapshot)
{
	const struct tally *tally = &assessment->tally;
	uint64_t span = 0;

	if (assessment->condition != CONDITION_CACHED)
		return assessment->condition == CONDITION_LOCAL;
	if (!assessment->workload || tally->samples < SPAN_SAMPLES ||
	    tally->in_kernel > KERNEL_SHARE * tally->counter[MEASURE_MEMORY])
		return false;
	vec_each(process, &assessment->workload->processes)
		span = MAX(span, span_of_process(snapshot, *process, false));
	return span <= CACHED_BYTES;
}

static void rest_on(struct assessment *assessment, enum basis basis, enum condition condition,
		    struct estimate share, double lost_ns)
{
	assessment->basis = basis;
	assessment->condition = condition;
	assessment->share = share;
	assessment->lost_ns = lost_ns;
	assessment->lost_cores = NAN;
	/* Only a device is a reason to move one that is local. */
	assessment->least_gain = condition == CONDITION_REMOTE ? LOCAL_SHARE : 1;
}

/*
 * Any kind of evidence can show that a service is remote. Only placement can be overruled, since
 * the memory that is away may be unused. Each proves it local only while no other says otherwise.
 */
void assessment_judge(struct assessment *assessment, const struct snapshot *snapshot)
{
	const struct tally *tally = &assessment->tally;
	const struct estimate fills = assessment_fills(assessment, snapshot),
			      away = estimate_exact(assessment->away_ns / assessment->run_ns);
	const enum proof by_fills = estimate_above(fills, local_limit(assessment));
	const double fills_ns = tally->counter[MEASURE_RMA] * USUAL_LOSS_NS;
	bool open;

	assessment->sampled = estimate_exact(NAN);
	if (goes_by_placement(snapshot))
		rest_on(assessment, BASIS_PLACEMENT, CONDITION_UNKNOWN, away, 0);
	else
		judge_samples(assessment, snapshot);
	if (assessment->condition == CONDITION_REMOTE)
		return;
	open = assessment->condition == CONDITION_UNKNOWN &&
	       estimate_above(assessment->share, local_limit(assessment)) != PROOF_YES;
	if (by_fills == PROOF_YES && !(fills_ns <= NEGLIGIBLE_LOSS * assessment->run_ns))
		rest_on(assessment, BASIS_COUNTERS, CONDITION_REMOTE, fills,
			fmin(fills_ns, assessment->run_ns));
	else if (away.value > AWAY_SHARE && by_fills != PROOF_NO &&
		 !samples_acquit(assessment, snapshot))
		rest_on(assessment, BASIS_PLACEMENT, CONDITION_REMOTE, away, assessment->away_ns);
	else if (open && by_fills == PROOF_NO)
		rest_on(assessment, BASIS_COUNTERS, CONDITION_LOCAL, fills, 0);
	/* Placement is that of one moment, and the samples may be of a time when it was away. */
	else if (open && isnan(fills.value) &&
		 !(assessment->share.value > local_limit(assessment)) &&
		 tally->in_kernel <= KERNEL_SHARE * tally->counter[MEASURE_MEMORY] &&
		 is_placed(assessment))
		rest_on(assessment, BASIS_PLACEMENT, CONDITION_LOCAL, away, 0);
}
