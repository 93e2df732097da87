/*
 * The processes that lose time to remote memory: why, and what to do. The greatest loss is first.
 */
#include "common/view/advice.h"

#include "common/advice/diagnosis.h"
#include "common/lookup/lookups.h"
#include "common/util/clock.h"

#include <math.h>

#define FEWEST_SAMPLES 50
/* The remote share has to be above this by more than its margin. */
#define LEAST_REMOTE 0.15
/* With ticks, its remote stalls also have to take this much of its run time. */
#define LEAST_REMOTE_STALL 0.03
/* Of its fills, for a process with too few samples to be named. */
#define SUSPECT_PCT 30
/* Each has its page tables walked. */
#define MOST_ROWS 32
#define MOST_UNASKED 3
/* Where neither the probe nor the firmware says what remote memory costs. */
#define USUAL_RATIO 2.0
/* Below this the probe's noise would decide the order of the rows. */
#define LEAST_RATIO 1.2
/* Only for the order of the rows, where the clock is unknown. */
#define USUAL_GHZ 3.0
#define LOCAL_DISTANCE 10

static struct advice_row *advice_of(const struct row *row)
{
	return row->payload;
}

static struct row *find_row(struct table *table, const struct cell *cell)
{
	const struct snap_task *process = cell_process(table->snapshot, cell);
	struct row *row;

	/* Nothing can be done for one that has gone, but a recording is read for its causes. */
	if (process->exited && !table->snapshot->origin.recorded)
		return NULL;
	row = table_row(table, process->serial);
	row->process = process;
	row_set_run_time(row, process, 0);
	return row;
}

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

/* Loads overlap, so their latencies can add up to more than the time that the process ran. */
static void estimate_losses(struct table *table)
{
	const struct snapshot *snapshot = table->snapshot;

	vec_each(cell, &snapshot->cells[BY_BAND]) {
		struct row *row =
			cell_locality(snapshot, cell) == REMOTE && table_wants_cell(table, cell)
				? find_row(table, cell)
				: NULL;
		const double waited = cell->ns > 0 ? cell->ns : cell->cycles / USUAL_GHZ;

		if (row)
			advice_of(row)->lost_ns += waited * (1 - 1 / slowness(snapshot, cell));
	}
	vec_each(row, &table->all) {
		const double waited = row->tally.latency[LOCAL].ns + row->tally.latency[REMOTE].ns;

		if (waited > row->run_ns)
			advice_of(row)->lost_ns *= row->run_ns / waited;
		advice_of(row)->lost_cores =
			row->tally.ticks || waited > 0
				? advice_of(row)->lost_ns / (snapshot->seconds * NS_PER_S)
				: NAN;
	}
}

static int compare_losses(const void *left, const void *right)
{
	const struct row *a = left, *b = right;

	return advice_of(a)->lost_ns != advice_of(b)->lost_ns
		       ? COMPARE(advice_of(b)->lost_ns, advice_of(a)->lost_ns)
		       : COMPARE(a->key, b->key);
}

/* Of ticks, only the stalls count: where its pages are is nothing to a loop that hits the cache. */
static bool is_surely_remote(const struct row *row)
{
	const struct tally *tally = &row->tally;
	const double stall_ns = tally->stall_ns[LOCAL] + tally->stall_ns[REMOTE];
	double count = tally_effective_count(tally),
	       share = tally->weight[REMOTE] / tally_accesses(tally);

	if (tally->ticks) {
		if (tally->stall_ns[REMOTE] < LEAST_REMOTE_STALL * fmax(row->run_ns, tally->memory))
			return false;
		count *= stall_ns / tally_accesses(tally);
		share = tally->stall_ns[REMOTE] / stall_ns;
	}
	return count >= FEWEST_SAMPLES && share - wilson_margin(share, count) >= LEAST_REMOTE;
}

/* The counters can tell that a process is remote long before the samples tell why. */
static void name_suspect(struct table *table)
{
	const struct row *suspect = NULL;

	vec_each(row, &table->all) {
		const struct value fills = column_read(COL_FILLS_REMOTE_PCT, table, row);

		if (fills.known && !fills.thin && fills.number >= SUSPECT_PCT &&
		    tally_effective_count(&row->tally) < FEWEST_SAMPLES &&
		    (!suspect ||
		     row->tally.counter[MEASURE_RMA] > suspect->tally.counter[MEASURE_RMA]))
			suspect = row;
	}
	if (suspect)
		table->suspicion = arena_printf(
			table->text,
			"%s (%d) looks %.0f%% remote by its fills. Too few samples yet to say why.",
			suspect->process->name, suspect->process->id,
			column_read(COL_FILLS_REMOTE_PCT, table, suspect).number);
}

/* Returns whether the process has a row. */
static bool advise(struct table *table, struct row *row)
{
	const struct query *query = &table->query;
	const struct question question = { query->unasked ? ABOUT_SMALL_CONSTRAINTS
							  : ABOUT_CONSTRAINTS,
					   row->process->id };
	const bool live = table->inputs.lookups && !table->snapshot->origin.recorded;
	const struct answer *answer =
		live ? lookups_ask(table->inputs.lookups, row->key, &question) : NULL;
	struct diagnosis diagnosis;

	if (live && !answer) {
		table->notice = "Reading memory policies and cpusets...";
		return false;
	}
	diagnosis =
		diagnose(table->snapshot, (size_t)(row->process - table->snapshot->processes.items),
			 answer ? answer->constraints : NULL, table->text);
	if (diagnosis.cause && !diagnosis.actions)
		table->notice = live ? "Where a process's memory policy cannot be read, the cause "
				       "may be wrong, and there is no command."
				     : "A recording holds no memory policies or cpusets, so a "
				       "cause may be wrong, and there is no command.";
	if (diagnosis.cause && row->tally.ticks &&
	    !(table->snapshot->origin.abilities & CAN_TELL_TIME))
		diagnosis.evidence = arena_printf(
			table->text,
			"%s IBS had too few samples, so the shares are of a timer's ticks.",
			diagnosis.evidence);
	row->label = diagnosis.cause;
	advice_of(row)->evidence = diagnosis.evidence;
	advice_of(row)->actions = diagnosis.actions;
	advice_of(row)->predicted_pct = diagnosis.predicted_pct;
	return diagnosis.cause;
}

static void fill(struct table *table)
{
	size_t kept = 0, left = table->query.unasked ? MOST_UNASKED : MOST_ROWS;

	if (table->snapshot->topology.nodes.count < 2)
		return;
	table_fold(table, BY_BAND, find_row);
	estimate_losses(table);
	vec_sort(&table->all, compare_losses);
	name_suspect(table);
	vec_each(row, &table->all) {
		if (!left || !is_surely_remote(row))
			continue;
		left--;
		if (advise(table, row))
			table->all.items[kept++] = *row;
	}
	table->all.count = kept;
	if (!table->notice)
		table->notice = table->suspicion;
	intmap_clear(&table->index, NULL);
}

char *advice_hint(const struct table *advice)
{
	const struct row *row = advice->rows.count ? advice->rows.items[0] : NULL;
	AUTO_FREE char *cause = NULL;

	if (!row)
		return advice->suspicion ? xstrdup(advice->suspicion) : NULL;
	cause = advice_of(row)->actions ? xasprintf(": %s", row->label) : xstrdup("");
	if (column_read(COL_REMOTE_STALL_PCT, advice, row).known)
		return xasprintf(
			"%s (%d) waits %.0f%% of its time for remote memory%s. W says why.",
			row->process->name, row->process->id,
			column_read(COL_REMOTE_STALL_PCT, advice, row).number, cause);
	return xasprintf("%s (%d) is %.0f%% remote%s. W says why, and what to do.",
			 row->process->name, row->process->id,
			 column_read(COL_REMOTE_PCT, advice, row).number, cause);
}

static void describe(const struct table *table, FILE *out)
{
	fputs("Why memory is remote, and what to do (", out);
	describe_subject(table, out);
	describe_interval(table, out);
}

/* clang-format off */
const struct view view_advice = {
	.name = "advice",
	.slots = (const struct slot[]){
		{ COL_PID }, { COL_COMM }, { COL_CAUSE }, { COL_LOST }, SLOTS_OF_STALLS(RANK_MAIN),
		{ COL_REMOTE_PCT },
		{ COL_MARGIN, RANK_MAIN }, { COL_PREDICTED_PCT }, { COL_SAMPLES, RANK_MAIN },
		{ COL_KERNEL_PCT, RANK_USUAL }, { COL_CORES, RANK_EXTRA }, SLOTS_OF_SUMS,
		{ COL_EVIDENCE, RANK_DATA }, { COL_COMMAND, RANK_DATA }, { 0 } },
	.paragraphs = COLUMNS(COL_EVIDENCE, COL_COMMAND),
	.needs = { .lookups = true, .evidence = true },
	.payload_size = sizeof(struct advice_row),
	.offers_migration = true,
	.fill = fill,
	.describe = describe,
	.if_empty = "Nothing to advise: no process with enough samples would gain from a move.",
};
/* clang-format on */
