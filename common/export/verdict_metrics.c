#include "common/export/verdict_metrics.h"

#include "common/advice/wording.h"
#include "common/export/metrics.h"

#include <math.h>

/* These go on from enum reason. */
enum { REASON_STARTING = REASON_MACHINE_TOO_BRIEF + 1, REASON_STALLED };
enum { BLIND_NO_SOURCE, BLIND_NO_COVERAGE, BLIND_HIDDEN, BLIND_STALLED, BLIND_SCOPE };

static const char *const reason_names[] = {
	[REASON_TOO_FEW_SAMPLES] = "too-few-samples",
	[REASON_UNPLACED] = "unplaced",
	[REASON_NO_SAMPLES] = "no-samples",
	[REASON_NOT_EXAMINED] = "not-examined",
	[REASON_EXITED] = "exited",
	[REASON_REMOTE_TOGETHER] = "remote-together",
	[REASON_HIDDEN] = "hidden",
	[REASON_HOST_UNSEEN] = "host-unseen",
	[REASON_KILLED] = "oom-kill",
	[REASON_MACHINE_UNREAD] = "machine-unread",
	[REASON_MACHINE_TOO_BRIEF] = "too-brief",
	[REASON_STARTING] = "starting",
	[REASON_STALLED] = "stalled",
};

static const char *const blindness_names[] = { "no-source", "no-coverage", "hidden", "stalled",
					       "scope" };

static void take_findings(struct verdict_metrics *metrics, const struct table *table)
{
	const struct snapshot *snapshot = table->snapshot;

	metrics->findings.count = 0;
	roster_begin(&metrics->roster, snapshot);
	vec_each(row, &table->rows) {
		const struct snap_task *root = (*row)->process;
		const struct value lost = column_read(COL_LOST, table, *row);

		vec_add(&metrics->findings,
			(struct exported_finding){
				root ? roster_add_finding(&metrics->roster, snapshot, root) : 0,
				(*row)->label, lost.known ? lost.number : NAN });
	}
	roster_end(&metrics->roster, snapshot);
}

static unsigned int blindness_of(const struct origin *origin)
{
	return (unsigned int)origin_is_none(origin) << BLIND_NO_SOURCE |
	       (unsigned int)(origin->unprivileged || origin->no_ptrace || origin->contained)
		       << BLIND_HIDDEN;
}

void verdict_metrics_update(struct verdict_metrics *metrics, const struct table *table)
{
	const struct advice *advice = table->inputs.advice;
	const struct snapshot *snapshot = table->snapshot;
	const bool uncovered = !origin_is_none(&snapshot->origin) && !(snapshot->coverage > 0);
	unsigned int reasons = 0;

	take_findings(metrics, table);
	vec_each(each, &advice->unadvised)
		reasons |= each->reason >= REASON_TOO_FEW_SAMPLES ? 1U << each->reason : 0;
	if (uncovered || !reasons)
		reasons |= 1U << REASON_NO_SAMPLES;
	metrics->verdict = advice->verdict;
	metrics->reasons = metrics->verdict == VERDICT_UNKNOWN ? reasons : 0;
	metrics->blindness = blindness_of(&snapshot->origin) |
			     (unsigned int)uncovered << BLIND_NO_COVERAGE |
			     (unsigned int)snapshot->census.narrow << BLIND_SCOPE;
}

/* Every name always has its series, so that none comes and goes. */
static void put_flags(FILE *out, const struct origin *origin, const char *metric, const char *label,
		      const char *const *names, size_t count, unsigned int flags)
{
	for (size_t i = 0; i < count; i++) {
		AUTO_FREE char *labels = names[i] ? xasprintf(",%s=\"%s\"", label, names[i]) : NULL;

		if (labels)
			metrics_put_sample(out, metric, origin, labels, flags >> i & 1);
	}
}

static void put_verdict(FILE *out, const struct origin *origin, enum verdict verdict)
{
	const char *const names[] = { verdict_name(VERDICT_UNKNOWN), verdict_name(VERDICT_HEALTHY),
				      verdict_name(VERDICT_FINDINGS) };

	metrics_put_family(out, "verdict", "gauge", "1 for the verdict, and 0 for the other two.");
	put_flags(out, origin, "verdict", "verdict", names, ARRAY_SIZE(names), 1U << verdict);
}

static void put_doubts(FILE *out, const struct origin *origin, unsigned int reasons,
		       unsigned int blindness)
{
	metrics_put_family(out, "verdict_unknown", "gauge",
			   "1 for each reason for which the verdict is unknown.");
	put_flags(out, origin, "verdict_unknown", "reason", reason_names, ARRAY_SIZE(reason_names),
		  reasons);
	metrics_put_family(out, "blind", "gauge",
			   "1 for each reason for which numatop sees less than it should.");
	put_flags(out, origin, "blind", "reason", blindness_names, ARRAY_SIZE(blindness_names),
		  blindness);
}

struct finding_series {
	char *labels;
	double lost_cores;
};

/* Findings can share their labels, and their losses are then added up. */
static void put_findings(FILE *out, const struct origin *origin,
			 const struct verdict_metrics *metrics)
{
	AUTO_FREE VEC(struct finding_series) list = { 0 };

	vec_each(finding, &metrics->findings) {
		const struct roster_entry *entry = roster_find(&metrics->roster, finding->service);
		const char *nameless =
			finding->service ? ",service=\"" METRICS_REST "\"" : ",service=\"\"";
		AUTO_FREE char *labels = xasprintf(
			"%s,cause=\"%s\"", entry ? entry->labels : nameless, finding->cause);
		struct finding_series *same =
			vec_find(each, &list, strcmp(each->labels, labels) == 0);

		if (same)
			same->lost_cores += finding->lost_cores;
		else
			vec_add(&list,
				(struct finding_series){ xstrdup(labels), finding->lost_cores });
	}
	if (!list.count)
		return;
	metrics_put_family(out, "finding", "gauge", "1 for each finding.");
	vec_each(series, &list)
		metrics_put_sample(out, "finding", origin, series->labels, 1);
	metrics_put_family(out, "finding_lost_cores", "gauge", column_get(COL_LOST)->help);
	vec_each(series, &list) {
		metrics_put_sample(out, "finding_lost_cores", origin, series->labels,
				   series->lost_cores);
		free(series->labels);
	}
}

static void put_available(FILE *out, const struct snapshot *snapshot)
{
	metrics_put_family(out, "node_memory_available_bytes", "gauge",
			   "Free memory above the watermarks, and clean page cache.");
	for (size_t i = 0; i < snapshot->topology.nodes.count; i++) {
		const struct node *node = snapshot_node(snapshot, i);
		const struct node_state *state = &snapshot->nodes[i].state;
		AUTO_FREE char *labels = xasprintf(",node=\"%d\"", node->id);

		if (node_has_memory(node) && node->memory.known && state->intervals &&
		    !isnan(state->spare + state->page_cache + state->shared))
			metrics_put_sample(out, "node_memory_available_bytes", &snapshot->origin,
					   labels, machine_room(snapshot, (int)i));
	}
}

void verdict_metrics_print(FILE *out, const struct verdict_metrics *metrics,
			   const struct snapshot *snapshot)
{
	put_verdict(out, &snapshot->origin, metrics->verdict);
	put_doubts(out, &snapshot->origin, metrics->reasons, metrics->blindness);
	put_findings(out, &snapshot->origin, metrics);
	put_available(out, snapshot);
}

void verdict_metrics_print_unknown(FILE *out, const struct origin *origin, bool stalled)
{
	put_verdict(out, origin, VERDICT_UNKNOWN);
	put_doubts(out, origin, 1U << (stalled ? REASON_STALLED : REASON_STARTING),
		   blindness_of(origin) | (unsigned int)stalled << BLIND_STALLED);
}

void verdict_metrics_print_check(FILE *out, const struct table *table)
{
	AUTO(verdict_metrics_free) struct verdict_metrics metrics = { .roster.most = SIZE_MAX };

	take_findings(&metrics, table);
	put_verdict(out, &table->snapshot->origin, table->inputs.advice->verdict);
	put_findings(out, &table->snapshot->origin, &metrics);
}

void verdict_metrics_free(struct verdict_metrics *metrics)
{
	roster_free(&metrics->roster);
	vec_free(&metrics->findings);
}
