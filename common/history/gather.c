/* Takes an interval's results from its advice. */
#include "common/advice/wording.h"
#include "common/history/results.h"
#include "common/views/views.h"

#include <math.h>

/* Of one interval. One more stands for all the others. */
#define MOST_DOUBTS 3
/* Of one service. One more sums the others. */
#define MOST_FUNCTIONS 5

/* It is about the machine if `process` is NULL. */
static struct past_result *add(struct results *results, enum result_kind kind,
			       const struct snap_task *process, const char *label)
{
	struct past_result result = { kind, hash_text(kind, label), .label = label,
				      .advice.lost_cores = NAN };

	if (process) {
		result.process = (struct snap_task){ .id = process->id, .name = process->name };
		result.names.service = workload_service_of(process);
		result.names.service.name = arena_text(results->text, result.names.service.name);
		result.key = hash_text(hash_mix(result.key, result.names.service.key),
				       result.names.service.name);
	}
	vec_add(&results->list, result);
	return vec_last(&results->list);
}

static void add_finding(struct results *results, const struct row *row)
{
	struct past_result *finding = add(results, RESULT_FINDING, row->process, row->label);

	/* Each node can have its own. */
	finding->key = hash_mix(finding->key, row->key);
	finding->advice = *(const struct advice_row *)row->payload;
	finding->text = finding->advice.evidence;
	finding->worst_cores = finding->advice.lost_cores;
	finding->run_ns = row->run_ns;
	finding->process.estimated = row->estimated;
	finding->tally = row->tally;
	while (strcmp(basis_name(finding->basis), finding->advice.basis) != 0)
		finding->basis++;
}

static void add_doubts(struct results *results, const struct advice *advice)
{
	size_t count = 0;

	vec_each(each, &advice->unadvised) {
		AUTO_FREE char *text = NULL;

		if (each->reason < REASON_TOO_FEW_SAMPLES ||
		    (each->process && count++ >= MOST_DOUBTS))
			continue;
		text = each->reason == REASON_TOO_FEW_SAMPLES ? xstrdup("It had too few samples.")
							      : wording_of_unadvised(advice, each);
		add(results, RESULT_DOUBT, each->process, reason_name(each->reason))->text =
			arena_text(results->text, text);
	}
	if (count > MOST_DOUBTS)
		add(results, RESULT_DOUBT, NULL, reason_name(REASON_NOT_EXAMINED))->text =
			"More services could not be judged.";
	if (advice->verdict == VERDICT_UNKNOWN && !results->list.count)
		add(results, RESULT_DOUBT, NULL, reason_name(REASON_NO_SAMPLES))->text =
			goes_by_placement(advice->snapshot) ? "The machine had not been read yet."
							    : "Nothing could be sampled.";
}

static void add_function(struct results *results, const struct snap_task *root,
			 const struct site *site, const struct tally *tally)
{
	struct arena *text = results->text;
	struct past_result *function =
		add(results, RESULT_FUNCTION, root, arena_text(text, site->label ?: ""));

	function->key = hash_mix(hash_text(function->key, site->module ?: ""), site->start);
	function->tally = *tally;
	function->site = (struct site){ arena_text(text, site->function),
					function->label,
					arena_text(text, site->file),
					arena_text(text, site->module),
					arena_text(text, site->inlined_in),
					site->line,
					site->start };
}

static void add_functions(struct results *results, const struct snapshot *snapshot,
			  const struct assessment *advised, struct table_builder *builder)
{
	const struct process_group service =
		grouping_of(GROUP_SERVICE, advised->workload->busiest, results->text);
	const struct query query = { &view_functions,
				     { .grouping = GROUP_SERVICE, .group = service.key },
				     .alone = true };
	AUTO(table_free) struct table table;
	struct tally rest = { 0 };

	builder_build_complete(builder, &table, snapshot, &query);
	for (size_t i = 0; i < table.rows.count; i++) {
		const struct row *row = table.rows.items[i];

		if (i < MOST_FUNCTIONS && strcmp(row->site.label ?: "", "[other]") != 0)
			add_function(results, advised->root, &row->site, &row->tally);
		else
			tally_merge(&rest, &row->tally);
	}
	if (rest.samples)
		add_function(results, advised->root, &(struct site){ .label = "[other]" }, &rest);
}

void results_gather(struct results *results, const struct snapshot *snapshot,
		    const struct table *findings, struct table_builder *builder)
{
	const struct advice *advice = findings->inputs.advice;

	vec_each(row, &findings->all)
		add_finding(results, row);
	add_doubts(results, advice);
	vec_each(advised, &advice->advised)
		add_functions(results, snapshot, advised, builder);
}
