/* Shows what advise() has found: what hurts a service or the machine, and what to do. */
#include "common/advice/machine_wording.h"
#include "common/advice/shell.h"
#include "common/advice/thresholds.h"
#include "common/advice/wording.h"
#include "common/table/past.h"
#include "common/util/clock.h"
#include "common/util/text.h"
#include "common/views/objects.h"
#include "common/views/views.h"

#include <math.h>

/* Frees the text. Accepts NULL. */
static const char *keep_text(const struct table *table, char *text)
{
	const char *kept = text ? arena_text(table->text, text) : NULL;

	free(text);
	return kept;
}

static void add_row(struct table *table, const struct assessment *advised)
{
	const struct workload *workload = advised->workload;
	const struct finding *finding = workload->finding;
	const char *blame =
		finding->symptom.cause == CAUSE_FIRST_TOUCH
			? objects_blame(table, workload->processes.items, workload->processes.count)
			: NULL;
	const char *evidence = keep_text(table, wording_of_finding(table->inputs.advice, advised));
	double *pids = table_numbers(table, workload->pids.count);
	struct row *row = table_row(table, workload->key);

	row->process = advised->root;
	row->label = cause_name(finding->symptom.cause);
	row->tally = advised->tally;
	tally_merge(&table->total.tally, &row->tally);
	vec_each(process, &workload->processes)
		row_add_run_time(row, &table->snapshot->processes.items[*process], 0);
	for (size_t i = 0; i < workload->pids.count; i++)
		pids[i] = workload->pids.items[i];
	*(struct advice_row *)row->payload = (struct advice_row){
		.lost_cores = advised->lost_cores,
		/* Placement does not know which pages are hot, unless next to none stay away. */
		.predicted_pct = by_placement(workload) &&
						 !(finding->move && finding->predicted < LEAST_GAIN)
					 ? NAN
					 : 100 * finding->predicted,
		.floor_pct = 100 * finding->floor.value,
		.basis = basis_name(advised->basis),
		.evidence = blame ? arena_printf(table->text, "%s %s", evidence, blame) : evidence,
		.command =
			keep_text(table, shell_command(finding->commands.apply ?: finding->actions,
						       table->inputs.program)),
		.undo = keep_text(table,
				  shell_command(finding->commands.undo, table->inputs.program)),
		.lasting = keep_text(table, shell_lasting(workload, &finding->lasting)),
		.bound_by = keep_text(table, binders_describe(finding->lasting.binders)),
		.pids = pids,
		.pid_count = workload->pids.count,
	};
}

/* It rests on no sample, so it has none of their figures. */
static void add_machine_row(struct table *table, const struct machine_finding *finding)
{
	const struct workload *workload = finding->service ? finding->service->workload : NULL;
	const size_t count = workload ? workload->pids.count : 0;
	const char *program = table->inputs.program;
	double *pids = table_numbers(table, count);
	struct row *row = table_row(table, hash_mix(hash_mix(0, finding->cause),
						    (uint64_t)idset_next(&finding->nodes, 0)));

	row->process = workload ? finding->service->root : NULL;
	row->label = cause_name(finding->cause);
	for (size_t i = 0; workload && i < workload->processes.count; i++)
		row_add_run_time(
			row, &table->snapshot->processes.items[workload->processes.items[i]], 0);
	for (size_t i = 0; i < count; i++)
		pids[i] = workload->pids.items[i];
	*(struct advice_row *)row->payload = (struct advice_row){
		.lost_cores = finding->lost_cores,
		.predicted_pct = NAN,
		.floor_pct = NAN,
		.basis = basis_name(finding->cause == CAUSE_QUEUEING ? BASIS_PLACEMENT
								     : BASIS_COUNTERS),
		.evidence = keep_text(table, machine_wording_of_finding(finding)),
		.command = keep_text(
			table, shell_command(finding->commands.apply ?: finding->actions, program)),
		.undo = keep_text(table, shell_command(finding->commands.undo, program)),
		.lasting = keep_text(table, workload ? shell_lasting(workload, &finding->lasting)
						     : shell_command(finding->keep, program)),
		.bound_by = keep_text(table, binders_describe(finding->lasting.binders)),
		.pids = pids,
		.pid_count = count,
	};
}

/* Adds those from `*next` on that cost more than this. */
static void add_machine_rows(struct table *table, size_t *next, double lost_cores)
{
	const struct advice *advice = table->inputs.advice;

	while (*next < advice->machine.count &&
	       !(advice->machine.items[*next].lost_cores <= lost_cores))
		add_machine_row(table, &advice->machine.items[(*next)++]);
}

static const char *say_when(const struct table *table, const struct past_result *finding)
{
	const char *began = past_time(table->text, finding->began_ns);
	const char *ended = past_time(table->text, finding->ended_ns);

	return arena_printf(
		table->text, "It %s at %s, %sand %s at %s%s.",
		finding->began_unseen ? "was there when numatop began to watch" : "began", began,
		finding->times > 1 ? arena_printf(table->text, "came %u times, ", finding->times)
				   : "",
		finding->ended_unseen ? "was still there" : "ended", ended,
		finding->ended_unseen ? ", when numatop last saw it" : "");
}

static void add_past_row(struct table *table, const struct past_result *finding)
{
	struct row *row = table_row(table, finding->key);
	struct advice_row *advice = row->payload;

	row->process = finding->process.name ? &finding->process : NULL;
	row->label = finding->label;
	row->tally = finding->tally;
	tally_merge(&table->total.tally, &row->tally);
	/* Like its loss, this is for the time that it lasted. */
	row->run_ns = finding->run_ns * table->snapshot->seconds / finding->seconds;
	row->estimated = finding->process.estimated;
	*advice = finding->advice;
	/* The floor is that of the worst interval, and the share that of all. */
	if (advice->floor_pct > 100 * tally_remote_share(&row->tally).value &&
	    finding->basis == BASIS_SAMPLES)
		advice->floor_pct = NAN;
	advice->basis = basis_name(finding->basis);
	advice->evidence =
		arena_printf(table->text, "%s %s", say_when(table, finding), finding->text ?: "");
	advice->service = finding->names.service.name;
	advice->began = keep_text(table, format_time(finding->began_ns));
	advice->ended =
		keep_text(table, format_time(finding->ended_unseen ? 0 : finding->ended_ns));
}

/* Programs get three more keys. */
static void add_past_slots(struct table *table)
{
	static const enum column_id added[] = { COL_FINDING_SERVICE, COL_BEGAN, COL_ENDED };
	struct slot *slots = arena_zeroed(table->text, COL_COUNT * sizeof(*slots));
	size_t count = 0;

	for (; table->slots[count].column; count++)
		slots[count] = table->slots[count];
	for (size_t i = 0; i < ARRAY_SIZE(added); i++)
		slots[count++] = (struct slot){ added[i], RANK_DATA, ADDED_LATER };
	table->slots = slots;
}

static void fill_past(struct table *table)
{
	vec_each(result, &table->snapshot->past->results)
		if (result->kind == RESULT_FINDING &&
		    past_is_in_focus(result, table->snapshot, &table->query.focus))
			add_past_row(table, result);
	if (!table->query.slots)
		add_past_slots(table);
	if (table->all.count)
		table->notice =
			"A history keeps no RUN or UNDO, since a pid may be another's by now. "
			"numatop --check gives them while a finding lasts.";
	else if (table->inputs.advice->verdict == VERDICT_UNKNOWN)
		table->notice = "No verdict: not all of this time could be judged.";
}

static void fill(struct table *table)
{
	size_t next = 0;

	if (!table->inputs.advice)
		return;
	if (table->snapshot->past) {
		fill_past(table);
		return;
	}
	vec_each(advised, &table->inputs.advice->advised) {
		add_machine_rows(table, &next,
				 advised->lost_ns / (table->snapshot->seconds * NS_PER_S));
		add_row(table, advised);
	}
	add_machine_rows(table, &next, -1);
	table->notice = keep_text(table, wording_of_notice(table->inputs.advice));
}

/* clang-format off */
const struct view view_advice = {
	.name = "advice",
	.in_history = true,
	.has_figures = views_have_nodes,
	.slots = (const struct slot[]){
		{ COL_PID }, { COL_COMM }, { COL_CAUSE }, { COL_LOST }, SLOTS_OF_STALLS(RANK_MAIN),
		{ COL_REMOTE_PCT },
		{ COL_MARGIN, RANK_MAIN }, { COL_PREDICTED_PCT }, { COL_SAMPLES, RANK_MAIN },
		{ COL_KERNEL_PCT, RANK_USUAL }, { COL_CORES, RANK_EXTRA }, SLOTS_OF_SUMS,
		{ COL_EVIDENCE, RANK_DATA }, { COL_COMMAND, RANK_DATA },
		{ COL_UNDO, RANK_DATA, .added = true }, { COL_LASTING, RANK_DATA, .added = true },
		{ COL_PIDS, RANK_DATA, .added = true },
		{ COL_BASIS, RANK_DATA, .added = true, .after_bounds = true },
		{ COL_BOUND_BY, RANK_DATA, .added = true, .after_bounds = true },
		{ COL_FLOOR_PCT, RANK_MAIN, .added = true, .after_bounds = true }, { 0 } },
	.paragraphs = COLUMNS(COL_EVIDENCE, COL_BOUND_BY, COL_COMMAND, COL_UNDO, COL_LASTING),
	.needs = { SAMPLES_OPTIONAL, .lookups = true, .advice = true, .node_states = true,
		.inventory = INVENTORY_PLACEMENT | INVENTORY_WHOLE_SERVICES | INVENTORY_DEVICES },
	.payload_size = sizeof(struct advice_row),
	.offers_actions = true,
	.fill = fill,
	.title = "Why memory is remote, and what to do",
	.describe = describe_subject,
	.if_empty = "Nothing to advise: no process with enough samples would gain from a move.",
};
/* clang-format on */
