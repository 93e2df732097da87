#include "common/views/verdict.h"

#include "common/util/clock.h"

#include <math.h>

#define FEWEST_SAMPLES 50
#define BUSY_CORES 0.1
#define BUSY_REST_CORES 0.5
/* Of its run time: a smaller loss is not worth a command. */
#define LEAST_LOSS 0.01
/* With ticks, a smaller share of remote stalls can be the estimate's own error. */
#define LEAST_REMOTE_STALL 0.03
/* Of its accesses. The first is as close as a prediction is; the second is where no loss is known.
 */
#define LEAST_GAIN 0.05
#define USUAL_GAIN 0.1
/* What an access loses by being remote, for a service that has had none sampled. */
#define USUAL_LOSS_NS 60
#define LARGE_BYTES (UINT64_C(64) << 20)
#define MOST_IDLE_NOTES 5

static const struct advice_row *advice_of(const struct row *row)
{
	return row->payload;
}

static double remote_share(const struct tally *tally)
{
	return tally->weight[REMOTE] / tally_accesses(tally);
}

double verdict_least_gain(const struct row *row)
{
	const double loss =
		(row->tally.ticks ? row->tally.stall_ns[REMOTE] : advice_of(row)->lost_ns) /
		row->run_ns;

	if (isnan(advice_of(row)->lost_cores) || !(loss > 0))
		return USUAL_GAIN;
	return fmax(LEAST_LOSS / loss * remote_share(&row->tally), LEAST_GAIN);
}

/* Of ticks, only the stalls count: where its pages are is nothing to a loop that hits the cache. */
static enum standing standing_by_ticks(const struct row *row)
{
	const struct tally *tally = &row->tally;
	const double count = tally_effective_count(tally),
		     stall_ns = tally->stall_ns[LOCAL] + tally->stall_ns[REMOTE],
		     stalls = count * stall_ns / tally_accesses(tally),
		     share = tally->stall_ns[REMOTE] / stall_ns,
		     run_ns = fmax(row->run_ns, tally->memory);

	if (tally->stall_ns[REMOTE] + tally->unseen < LEAST_REMOTE_STALL * run_ns) {
		if (tally->counter_samples[MEASURE_MEMORY] < 2 * FEWEST_SAMPLES &&
		    count < 2 * FEWEST_SAMPLES)
			return STANDING_UNSURE;
		return remote_share(tally) < USUAL_GAIN ? STANDING_LOCAL : STANDING_CACHED;
	}
	if (!(stalls >= FEWEST_SAMPLES) || tally->stall_ns[REMOTE] < LEAST_REMOTE_STALL * run_ns)
		return STANDING_UNSURE;
	if (share - estimate_share(share, stalls).margin >= LEAST_GAIN)
		return STANDING_REMOTE;
	return share + estimate_share(share, stalls).margin < 3 * LEAST_GAIN ? STANDING_LOCAL
									     : STANDING_UNSURE;
}

/* With 95% confidence, three more could have been sampled than were. */
static double most_remote(const struct tally *tally, enum measure measure, double seen)
{
	return seen + 3 * tally->counter[measure] / tally->counter_samples[measure];
}

/* By the samples; or if it has none, as where only misses are sampled, by the fill counter. */
static bool loses_surely_little(const struct table *table, const struct row *row)
{
	const struct tally *tally = &row->tally;
	double remote = most_remote(tally, MEASURE_MEMORY, tally->weight[REMOTE] + tally->unseen);

	if (isnan(remote) && table->snapshot->origin.abilities & CAN_COUNT_RMA && !tally->blind)
		remote = tally->counter[MEASURE_RMA];
	return remote * USUAL_LOSS_NS < LEAST_LOSS * row->run_ns;
}

static enum standing standing_by_accesses(const struct table *table, const struct row *row)
{
	const struct tally *tally = &row->tally;
	const double count = tally_effective_count(tally), share = remote_share(tally);

	if (!(count >= FEWEST_SAMPLES))
		return loses_surely_little(table, row) ? STANDING_CACHED : STANDING_UNSURE;
	if (share - estimate_share(share, count).margin >= LEAST_GAIN)
		return share >= verdict_least_gain(row) ? STANDING_REMOTE : STANDING_CACHED;
	return share + tally_remote_share(tally).margin < 3 * LEAST_GAIN ? STANDING_LOCAL
									 : STANDING_UNSURE;
}

enum standing verdict_standing(const struct table *table, const struct row *row)
{
	const enum standing standing =
		row->tally.ticks || table->snapshot->origin.abilities & CAN_TELL_TIME
			? standing_by_ticks(row)
			: standing_by_accesses(table, row);

	return standing == STANDING_REMOTE ||
			       row->run_ns >= BUSY_CORES * table->snapshot->seconds * NS_PER_S
		       ? standing
		       : STANDING_IDLE;
}

static void add_silence(struct table *table, int pid, const char *name, const char *reason,
			const char *text)
{
	const struct silence silence = { pid, name, reason, text, table->silences };

	table->silences = arena_copy(table->text, &silence, sizeof(silence));
}

/* Samples are pooled from one interval to the next, so this is for an interval of that length. */
static const char *say_how_long(const struct table *table, const struct row *row)
{
	const struct tally *tally = &row->tally;
	const double count = fmax(tally_effective_count(tally), 1);

	if (tally->unseen > tally_accesses(tally) / 10 && tally->unplaced >= FEWEST_SAMPLES)
		return "Too many of its samples could not be placed on a node.";
	return arena_printf(table->text, "It has too few samples yet: give it about %.0f s.",
			    ceil(table->snapshot->seconds * fmax(4 * FEWEST_SAMPLES / count, 2)));
}

/* That is no fault of its memory, but it is not to pass for well placed. */
static const char *say_crowding(const struct table *table, const struct workload *workload)
{
	struct idset cpus = { 0 };
	int running = 0, count;

	vec_each(entry, &workload->entries) {
		vec_each(thread, &(*entry)->threads) {
			running += thread->running;
			if (thread->running)
				idset_merge(&cpus, &thread->affinity);
		}
	}
	count = idset_count(&cpus);
	idset_free(&cpus);
	return running > count && count < topology_cpu_count(&table->snapshot->topology)
		       ? arena_printf(table->text,
				      " But %d of its threads are queuing for %d CPU%s.", running,
				      count, count == 1 ? "" : "s")
		       : "";
}

bool verdict_explain(struct table *table, const struct row *row)
{
	const struct workload *workload = advice_of(row)->workload;
	const enum standing standing =
		workload->diagnosis.undecided ? STANDING_UNSURE : verdict_standing(table, row);
	const char *reason = "local", *text = "Its accesses are local.";

	if (standing == STANDING_IDLE)
		return true;
	if (standing == STANDING_UNSURE) {
		reason = "too-few-samples";
		text = say_how_long(table, row);
	} else if (standing == STANDING_CACHED) {
		reason = "cached";
		text = table->snapshot->origin.abilities & CAN_TELL_TIME
			       ? "Outside the kernel, it lives in the cache."
			       : "It lives in the cache, and loses next to no time to remote "
				 "memory.";
	} else if (standing == STANDING_REMOTE && !workload->least_gain) {
		reason = "not-examined";
		text = workload->pids.count ? "It is remote, and has not been examined yet."
					    : "It was remote, and has exited.";
	} else if (standing == STANDING_REMOTE) {
		reason = "spread";
		text = arena_printf(
			table->text,
			"It is %.0f%% remote, but interleaved or spread as well as it can "
			"be: no move would gain.",
			100 * remote_share(&row->tally));
	}
	add_silence(table, row->process->id, row->process->name, reason,
		    arena_printf(table->text, "%s%s", text, say_crowding(table, workload)));
	return standing != STANDING_UNSURE && (standing != STANDING_REMOTE || workload->least_gain);
}

bool verdict_explain_rest(struct table *table)
{
	struct advice_row sum = { 0 };
	struct row rest = { .payload = &sum };
	enum standing standing;

	vec_each(row, &table->all) {
		if (verdict_standing(table, row) != STANDING_IDLE)
			continue;
		tally_merge(&rest.tally, &row->tally);
		rest.run_ns += fmax(row->run_ns, 0);
		sum.lost_ns += advice_of(row)->lost_ns;
	}
	standing = verdict_standing(table, &rest);
	if (rest.run_ns < BUSY_REST_CORES * table->snapshot->seconds * NS_PER_S ||
	    (standing != STANDING_REMOTE && standing != STANDING_UNSURE))
		return true;
	add_silence(table, 0, "[others]",
		    standing == STANDING_REMOTE ? "not-examined" : "too-few-samples",
		    standing == STANDING_REMOTE
			    ? "Many brief or light processes are remote together: see --group comm."
			    : say_how_long(table, &rest));
	return false;
}

/* What is on nodes whose CPUs it may not use. */
static uint64_t bytes_away(const struct topology *topology, const struct inventory_process *entry,
			   const struct node_bytes *resident)
{
	uint64_t away = 0;

	vec_each(node, &topology->nodes) {
		bool near = !node_has_cpus(node) || !idset_count(&entry->cpus_allowed);

		idset_each(cpu, &node->cpus)
			near |= idset_has(&entry->cpus_allowed, cpu);
		away += near ? 0 : node_bytes_of(resident, node->id);
	}
	return away;
}

void verdict_note_idle(struct table *table)
{
	const struct snapshot *snapshot = table->snapshot;
	const struct snap_task *process;
	int left = MOST_IDLE_NOTES;

	for (size_t i = 0; left && (process = snapshot_any_process(snapshot, i)); i++) {
		struct node_bytes resident = { 0 };
		uint64_t away;

		if (!process->entry || process->exited || !table_wants_process(table, process) ||
		    task_cores(snapshot, process) >= BUSY_CORES / 10)
			continue;
		footprint_total(&process->entry->footprint, &resident);
		away = bytes_away(&snapshot->topology, process->entry, &resident);
		if (away >= LARGE_BYTES && away > node_bytes_total(&resident) * 3 / 4) {
			add_silence(
				table, process->id, process->name, "idle",
				arena_printf(table->text,
					     "It is idle, but %.0f MiB of its memory are on nodes "
					     "where it may not run.",
					     (double)away / (1 << 20)));
			left--;
		}
		node_bytes_free(&resident);
	}
}
