#include "common/history/recollect.h"

#include "common/advice/wording.h"
#include "common/history/results.h"
#include "common/history/sums.h"

#include <math.h>

/* People give times in whole seconds, so either end of a span may be out by this much. */
#define SLACK_NS NS_PER_S

static bool is_centred_in(const struct period_row *row, struct period span)
{
	const uint64_t middle = period_middle(row->span);

	return middle >= span.from_ns && middle < span.until_ns;
}

static void add_doubt(struct results *results, const char *text)
{
	vec_add(&results->list,
		(struct past_result){ RESULT_DOUBT, .text = text,
				      .label = reason_name(REASON_MACHINE_UNREAD) });
}

/* Returns their length. */
static uint64_t note_gaps(struct results *results, const struct period_rows *rows,
			  struct period span)
{
	struct period longest = { 0 };
	uint64_t all = 0;
	size_t count = 0;

	for (size_t i = 0; i <= rows->list.count; i++) {
		const bool last = i == rows->list.count;
		const struct period gap = {
			i ? rows->list.items[i - 1].span.until_ns : span.from_ns,
			last ? span.until_ns : rows->list.items[i].span.from_ns
		};

		if (gap.until_ns <= gap.from_ns + (i && !last ? 0 : SLACK_NS))
			continue;
		count++;
		all += period_length(gap);
		longest = period_length(gap) > period_length(longest) ? gap : longest;
	}
	if (count)
		add_doubt(results,
			  arena_printf(results->text, "The history holds nothing %s%s.",
				       past_span(results->text, longest.from_ns, longest.until_ns),
				       count > 1
					       ? arena_printf(results->text,
							      ", which is the longest of %zu gaps",
							      count)
					       : ""));
	return all;
}

static void add_note(struct past *past, struct arena *text, const char *sentence)
{
	past->note = past->note ? arena_printf(text, "%s %s", past->note, sentence) : sentence;
}

/* A single interval is as exact as anything can be. A sum that an end of the span cuts is not. */
static uint64_t find_misfit(const struct period_rows *rows, struct period span)
{
	uint64_t misfit = 0;

	vec_each(row, &rows->list) {
		const uint64_t inside = periods_overlap(row->span, span);
		const uint64_t wrong =
			is_centred_in(row, span) ? period_length(row->span) - inside : inside;

		misfit += row->level != PERIOD_FINE && wrong > SLACK_NS ? wrong : 0;
	}
	return misfit;
}

static uint64_t total_length(const struct period_rows *rows)
{
	uint64_t length = 0;

	vec_each(row, &rows->list)
		length += period_length(row->span);
	return length;
}

/* Follows a finding beyond the span that was asked for. */
static void find_ends(struct database *database, struct past_result *finding)
{
	sqlite3_stmt *row = SELECT(
		database,
		"SELECT max(until_ms) FROM result WHERE kind = 0 AND began_ms = ? AND key = ?",
		WHOLE(MS(finding->last_began_ns)), WHOLE(finding->key));

	finding->ended_ns = database_row(database, row) ? database_time_ns(database, row, 0) : 0;
	finding->began_unseen = !periods_cover(database, finding->began_ns - 1);
	finding->ended_unseen = !periods_cover(database, finding->ended_ns);
}

static double total_harm(const struct past_result *result)
{
	return result->kind == RESULT_FINDING ? past_harm(result) * result->seconds : 0;
}

/* Doubts keep their order. Findings go by all that they lost. */
static int compare_results(const void *left, const void *right)
{
	const struct past_result *a = left, *b = right;

	return COMPARE(a->kind, b->kind)	    ?:
	       COMPARE(total_harm(b), total_harm(a)) ?:
	       COMPARE(a->from_ns, b->from_ns)			   ?:
								     COMPARE(a->key, b->key);
}

static void load_results(struct results *results, struct database *database,
			 const struct period_rows *rows, struct period span,
			 const struct scope *scope)
{
	struct scoped_services services = identities_find_services(database, scope, span);

	results_load(results, database, span, MIN(rows->list.items[0].span.from_ns, span.from_ns),
		     &services, false);
	/* Good news rests on their absence, so it must not come from their loss. */
	database_expect(database, results->list.count || scope_is_narrow(scope) ||
					  !vec_find(row, &rows->list,
						    row->verdict != VERDICT_HEALTHY &&
							    periods_overlap(row->span, span) ==
								    period_length(row->span)));
	vec_each(result, &results->list) {
		if (result->kind == RESULT_FINDING)
			find_ends(database, result);
		if (result->kind == RESULT_DOUBT)
			result->text = arena_printf(
				results->text, "%s That was %s%s.", result->text ?: "",
				result->seconds + 1 < (double)(result->until_ns - result->from_ns) /
							      NS_PER_S
					? "at times "
					: "",
				past_span(results->text, result->from_ns, result->until_ns));
	}
	intmap_clear(&services.keys, NULL);
}

static void attach(struct snapshot *snapshot, struct past *past, struct results *results)
{
	vec_sort(&results->list, compare_results);
	if (results->list.count)
		past->results.items = arena_copy(&snapshot->text, results->list.items,
						 results->list.count * sizeof(struct past_result));
	past->results.count = results->list.count;
	vec_each(result, &past->results) {
		result->process.serial = result->names.service.key;
		result->process.names = &result->names;
	}
	snapshot->past = arena_copy(&snapshot->text, past, sizeof(*past));
}

struct snapshot *recollect(struct database *database, struct period span, const struct scope *scope)
{
	AUTO_FREE struct period_rows rows = periods_take_all(
		database, SELECT(database, PERIODS(OVERLAPPING), WHOLE(MS(span.from_ns)),
				 WHOLE(MS(span.until_ns))));
	AUTO_FREE struct period_rows summed = { 0 };
	AUTO_FREE struct results results = { 0 };
	struct past past = { .asked_from_ns = span.from_ns, .asked_until_ns = span.until_ns };
	struct snapshot *snapshot;
	uint64_t gaps, unlike, misfit = 0;

	if (!rows.list.count)
		return NULL;
	/* So a period counts for only one of two spans that meet in it. */
	vec_copy(&summed.list, &rows.list);
	if (vec_find(row, &rows.list, is_centred_in(row, span))) {
		vec_keep(row, &summed.list, is_centred_in(row, span));
		misfit = find_misfit(&rows, span);
	} else if (vec_find(row, &rows.list, row->level != PERIOD_FINE)) {
		misfit = total_length(&rows) - MIN(period_length(span), total_length(&rows));
	}
	past.from_ns = summed.list.items[0].span.from_ns;
	unlike = total_length(&summed);
	snapshot = sums_load(database, &summed, scope);
	if (!snapshot)
		return NULL;
	unlike -= total_length(&summed);
	results.text = &snapshot->text;
	load_results(&results, database, &rows, span, scope);
	if (scope_is_narrow(scope) && !snapshot->processes.count)
		add_doubt(&results, "No process that -p names ran in this time.");
	vec_each(row, &rows.list)
		past.basis = MAX(past.basis, row->basis);

	gaps = note_gaps(&results, &rows, span);
	if (gaps)
		add_note(&past, results.text, vec_last(&results.list)->text);
	if (misfit)
		add_note(&past, results.text,
			 arena_printf(
				 results.text,
				 "The history keeps that time more coarsely, so the figures are "
				 "those %s.",
				 past_span(results.text, past.from_ns, snapshot->wall_ns)));
	if (unlike)
		add_note(&past, results.text,
			 arena_printf(
				 results.text,
				 "The figures leave out %.0f s that had another source or other "
				 "nodes.",
				 (double)unlike / NS_PER_S));
	if (snapshot->census.narrow)
		add_note(&past, results.text,
			 "In some or all of this time, numatop was told to watch only some "
			 "processes.");
	past.missed =
		fmin((double)(gaps + unlike + misfit) / (double)(period_length(span) + misfit), 1);
	/* The census was of all that were watched then. */
	if (scope_is_narrow(scope)) {
		snapshot->census.narrow = true;
		snapshot->census.processes = snapshot->census.threads = 0;
	}
	attach(snapshot, &past, &results);
	return snapshot;
}
