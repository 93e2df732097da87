#include "common/table/past.h"

#include "common/advice/wording.h"
#include "common/util/clock.h"

#include <math.h>

#define DATE_LENGTH sizeof("2026-12-30")

bool past_is_in_focus(const struct past_result *result, const struct snapshot *snapshot,
		      const struct focus *focus)
{
	AUTO(arena_free) struct arena arena = { 0 };

	return !result->process.name || !(focus->process || focus->group) ||
	       result->process.id == focus->pid ||
	       vec_find(process, &snapshot->processes,
			workload_key_of(process) == result->names.service.key &&
				focus_has_process(focus, process, &arena));
}

double past_harm(const struct past_result *finding)
{
	if (!isnan(finding->advice.lost_cores))
		return finding->advice.lost_cores;
	if (strcmp(finding->label, cause_name(CAUSE_PRESSURE)) == 0 ||
	    strcmp(finding->label, cause_name(CAUSE_ZONE_RECLAIM)) == 0)
		return INFINITY;
	return fmax(finding->run_ns / NS_PER_S / finding->seconds, 0);
}

static enum reason reason_of(const struct past_result *doubt)
{
	for (enum reason reason = REASON_TOO_FEW_SAMPLES; reason <= REASON_MACHINE_TOO_BRIEF;
	     reason++)
		if (strcmp(reason_name(reason), doubt->label) == 0)
			return reason;
	return REASON_MACHINE_UNREAD;
}

void past_advise(struct advice *advice, const struct snapshot *snapshot, const struct focus *focus)
{
	enum basis basis = BASIS_SAMPLES;
	bool found = false;

	*advice = (struct advice){ snapshot };
	vec_each(result, &snapshot->past->results) {
		if (result->kind == RESULT_FUNCTION || !past_is_in_focus(result, snapshot, focus))
			continue;
		found |= result->kind == RESULT_FINDING;
		basis = MAX(basis, result->basis);
		if (result->kind == RESULT_DOUBT)
			vec_add(&advice->unadvised,
				(struct unadvised){ result->process.name ? &result->process : NULL,
						    reason_of(result), .text = result->text });
	}
	advice->stored_basis = found ? basis : snapshot->past->basis;
	if (found)
		advice->verdict = VERDICT_FINDINGS;
	else
		advice->verdict = advice->unadvised.count ? VERDICT_UNKNOWN : VERDICT_HEALTHY;
}

const char *past_time(struct arena *arena, uint64_t wall_ns)
{
	const time_t seconds = (time_t)(wall_ns / NS_PER_S);
	struct tm local;
	char text[32];

	strftime(text, sizeof(text), "%F %T", localtime_r(&seconds, &local));
	return arena_text(arena, text);
}

const char *past_span(struct arena *arena, uint64_t from_ns, uint64_t until_ns)
{
	const char *from = past_time(arena, from_ns), *until = past_time(arena, until_ns);

	return arena_printf(arena, "from %s to %s", from,
			    until + (strncmp(from, until, DATE_LENGTH) == 0 ? DATE_LENGTH : 0));
}
