/*
 * The services that lose time to remote memory: why, and what to do. The greatest loss is first.
 */
#include "common/views/advice.h"

#include "common/advice/plan.h"
#include "common/lookup/lookups.h"
#include "common/util/clock.h"
#include "common/views/objects.h"
#include "common/views/verdict.h"
#include "common/views/views.h"

#include <math.h>
#include <unistd.h>

#define FEWEST_SAMPLES 50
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
	const struct workloads *workloads = table->scratch;

	return table_find_row(
		table,
		workloads->list.items[workloads->of_process[cell_owner(table->snapshot, cell)]]
			.key);
}

/* A row is named after the root of its service, which may be idle or out of scope. */
static const struct snap_task *find_root(struct table *table, const struct workload *workload)
{
	const struct snapshot *snapshot = table->snapshot;
	const int pid = workload->pids.count ? workload->pids.items[0] : workload->busiest->id;
	struct snap_task root = *workload->busiest;

	vec_each(process, &workload->processes)
		if (snapshot->processes.items[*process].id == pid)
			return &snapshot->processes.items[*process];
	root.id = pid;
	root.entry = inventory_find_process(snapshot->inventory, pid);
	root.name = root.entry->name;
	vec_each(idle, &snapshot->idle)
		if (idle->id == pid)
			return idle;
	return arena_copy(table->text, &root, sizeof(root));
}

static void add_row(struct table *table, struct workload *workload)
{
	const struct snap_task *processes = table->snapshot->processes.items;
	bool wanted = table->query.focus.pid && table->query.focus.pid == workload->service.root;
	struct row *row;

	vec_each(process, &workload->processes)
		wanted |= table_wants_process(table, &processes[*process]);
	if (!wanted || (workload->busiest->id == getpid() && !table->snapshot->origin.recorded))
		return;
	row = table_row(table, workload->key);
	row->process = find_root(table, workload);
	advice_of(row)->workload = workload;
	/* A focus on one of its processes is one on the service. */
	vec_each(process, &workload->processes) {
		table->wanted[*process] = true;
		row_add_run_time(row, &processes[*process], 0);
	}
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

	if (advice_of(a)->stage != advice_of(b)->stage)
		return COMPARE(advice_of(a)->stage, advice_of(b)->stage);
	return advice_of(a)->lost_ns != advice_of(b)->lost_ns
		       ? COMPARE(advice_of(b)->lost_ns, advice_of(a)->lost_ns)
		       : COMPARE(a->key, b->key);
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

static bool is_to_examine(const struct table *table, const struct row *row)
{
	const struct workload *workload = advice_of(row)->workload;
	const enum standing standing = verdict_standing(table, row);

	/* Nothing can be done for one that has gone, but a whole run is read for its causes. */
	if (!workload->pids.count && !table->snapshot->origin.recorded && !table->query.summary)
		return false;
	return standing == STANDING_REMOTE ||
	       (standing == STANDING_LOCAL && (workload->device || workload->unseen.count));
}

/* A service that has ended is advised as it was, since its policies may be the cause. */
static bool recall_constraints(struct table *table, struct workload *workload)
{
	const int pid = workload->busiest->id;
	const struct answer *answer = lookups_ask(
		table->inputs.lookups, workload->key,
		&(struct question){ ABOUT_CONSTRAINTS, pid, .pids = &pid, .pid_count = 1 });

	workload->constraints = answer ? answer->constraints : NULL;
	if (workload->constraints && !workload->pids.count)
		vec_each(index, &workload->processes)
			vec_add(&workload->pids, table->snapshot->processes.items[*index].id);
	return answer;
}

/* Returns false while the answer is still to come. */
static bool ask_constraints(struct table *table, struct workload *workload)
{
	AUTO_FREE int *pids = NULL;
	const struct answer *answer;

	if (!table->inputs.lookups)
		return true;
	if (table->snapshot->origin.recorded)
		return recall_constraints(table, workload);
	if (!workload->pids.count)
		return true;
	pids = xmemdup(workload->pids.items, workload->pids.count * sizeof(int));
	workload_put_busiest_first(workload, pids);
	answer = lookups_ask(table->inputs.lookups, workload->key,
			     &(struct question){ table->query.unasked ? ABOUT_SMALL_CONSTRAINTS
								      : ABOUT_CONSTRAINTS,
						 workload->pids.items[0], .pids = pids,
						 .pid_count = workload->pids.count });
	workload->constraints = answer ? answer->constraints : NULL;
	return answer;
}

static void make_plan(struct table *table)
{
	size_t left = table->query.unasked ? MOST_UNASKED : MOST_ROWS;
	VEC(struct workload *) chosen = { 0 };

	vec_each(row, &table->all) {
		struct workload *workload = advice_of(row)->workload;

		if (!left || !is_to_examine(table, row))
			continue;
		left--;
		if (!ask_constraints(table, workload)) {
			table->notice = "Reading memory policies and cpusets...";
			continue;
		}
		workload->least_gain = verdict_least_gain(row);
		vec_add(&chosen, workload);
	}
	plan_make(table->snapshot, chosen.items, chosen.count, table->text);
	vec_free(&chosen);
}

static const char *why_no_command(const struct table *table)
{
	const struct snapshot *snapshot = table->snapshot;

	/* Recordings that have no inventory never have policies. */
	if (snapshot->origin.recorded && snapshot->inventory)
		return "A service's memory policy was not recorded, so its cause may be wrong, and "
		       "there is no command. Record with --view advice.";
	if (snapshot->origin.recorded || !table->inputs.lookups)
		return "A recording holds no memory policies or cpusets, so a cause may be wrong, "
		       "and there is no command.";
	return "Where a process's memory policy cannot be read, the cause may be wrong, and there "
	       "is no command.";
}

static void take_diagnosis(struct table *table, struct row *row)
{
	struct advice_row *advice = advice_of(row);
	const struct workload *workload = advice->workload;
	const struct diagnosis *diagnosis = &workload->diagnosis;
	const char *blame =
		strcmp(diagnosis->cause, "first-touch") == 0
			? objects_blame(table, workload->processes.items, workload->processes.count)
			: NULL;
	double *pids = table_numbers(table, workload->pids.count);

	if (!diagnosis->actions)
		table->notice = why_no_command(table);
	else if (table->snapshot->origin.recorded && !table->notice)
		table->notice =
			"The commands are for the recorded machine and pids, as they were then.";
	row->label = diagnosis->cause;
	advice->evidence = diagnosis->evidence;
	if (row->tally.ticks && !(table->snapshot->origin.abilities & CAN_TELL_TIME))
		advice->evidence = arena_printf(
			table->text,
			"%s IBS had too few samples, so the shares are of a timer's ticks.",
			diagnosis->evidence);
	if (blame)
		advice->evidence = arena_printf(table->text, "%s %s", advice->evidence, blame);
	advice->actions = diagnosis->actions;
	advice->undo = diagnosis->undo;
	advice->lasting = diagnosis->lasting;
	advice->predicted_pct = diagnosis->predicted_pct;
	advice->stage = diagnosis->stage;
	for (size_t i = 0; i < workload->pids.count; i++)
		pids[i] = workload->pids.items[i];
	advice->pids = pids;
	advice->pid_count = workload->pids.count;
}

/* Leaves the rows that have advice. Returns whether the others are known to need none. */
static bool keep_advised(struct table *table)
{
	size_t kept = 0;
	bool sure = table->snapshot->coverage > 0;

	verdict_note_idle(table);
	sure &= verdict_explain_rest(table);
	for (size_t i = table->all.count; i-- > 0;) {
		struct row *row = &table->all.items[i];

		if (advice_of(row)->workload->diagnosis.cause)
			take_diagnosis(table, row);
		else
			sure &= verdict_explain(table, row);
		advice_of(row)->workload = NULL;
	}
	vec_each(row, &table->all)
		if (row->label)
			table->all.items[kept++] = *row;
	table->all.count = kept;
	vec_sort(&table->all, compare_losses);
	intmap_clear(&table->index, NULL);
	return sure;
}

static void fill(struct table *table)
{
	struct workloads workloads;
	bool sure;

	table->verdict = "healthy";
	if (table->snapshot->topology.nodes.count < 2)
		return;
	workloads_find(&workloads, table->snapshot);
	table->scratch = &workloads;
	vec_each(workload, &workloads.list)
		add_row(table, workload);
	table_fold(table, BY_BAND, find_row);
	estimate_losses(table);
	vec_sort(&table->all, compare_losses);
	name_suspect(table);
	make_plan(table);
	sure = keep_advised(table);
	if (table->all.count || !sure)
		table->verdict = table->all.count ? "findings" : "unknown";
	if (!table->notice)
		table->notice = table->suspicion;
	if (!table->notice && !table->all.count && !sure)
		table->notice = "No verdict yet: not every busy service could be judged.";
	table->scratch = NULL;
	workloads_free(&workloads);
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
	.has_figures = views_have_nodes,
	.slots = (const struct slot[]){
		{ COL_PID }, { COL_COMM }, { COL_CAUSE }, { COL_LOST }, SLOTS_OF_STALLS(RANK_MAIN),
		{ COL_REMOTE_PCT },
		{ COL_MARGIN, RANK_MAIN }, { COL_PREDICTED_PCT }, { COL_SAMPLES, RANK_MAIN },
		{ COL_KERNEL_PCT, RANK_USUAL }, { COL_CORES, RANK_EXTRA }, SLOTS_OF_SUMS,
		{ COL_EVIDENCE, RANK_DATA }, { COL_COMMAND, RANK_DATA },
		{ COL_UNDO, RANK_DATA, .added = true }, { COL_LASTING, RANK_DATA, .added = true },
		{ COL_PIDS, RANK_DATA, .added = true }, { 0 } },
	.paragraphs = COLUMNS(COL_EVIDENCE, COL_COMMAND, COL_UNDO, COL_LASTING),
	.needs = { .lookups = true, .evidence = true, .node_states = true,
		.inventory = INVENTORY_PLACEMENT | INVENTORY_WHOLE_SERVICES | INVENTORY_DEVICES },
	.payload_size = sizeof(struct advice_row),
	.offers_migration = true,
	.fill = fill,
	.describe = describe,
	.if_empty = "Nothing to advise: no process with enough samples would gain from a move.",
};
/* clang-format on */
