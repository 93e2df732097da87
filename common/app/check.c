#include "common/app/check.h"

#include "common/views/views.h"

#define LONGEST_S 30
/* The verdict is looked at this often. */
#define INTERVAL_S 0.5
/* Less is a glimpse, in which a busy service may not have run. One interval has to be enough. */
#define SHORTEST_S (0.9 * INTERVAL_S)
/* After the first finding: for other services to get their verdicts, and for figures to settle. */
#define GRACE_S 2
/* The same, for samples to take the place of what a provisional finding rests on. */
#define PROVISIONAL_S 6
/* A share from fewer samples may be further out than a prediction is allowed to be. */
#define SETTLED_SAMPLES 300

static const char glimpse[] = "The run was too short to tell: give it at least half a second.";

int check_settle(struct options *options, struct error *error)
{
	if (options->views_given || options->diff_path || options->limits.list.count ||
	    options->migrate)
		return error_set(error, EINVAL,
				 "--check has a verdict of its own, and takes no --view, --diff, "
				 "--fail-above or --migrate.");
	vec_add(&options->views, &view_advice);
	options->views_given = true;
	if (!options->input_path) {
		options->interval_s = options->interval_s ?: INTERVAL_S;
		options->watch_s = options->watch_s ?: LONGEST_S;
	}
	return 0;
}

void check_note_run(struct check *check, const struct snapshot *snapshot)
{
	if (snapshot->end == END_DAMAGED)
		check->doubt = "A part of the recording could not be read.";
	else if (snapshot->end == END_FAILED)
		check->doubt = "The command failed, so its run proves nothing.";
	else
		check->doubt = snapshot->seconds < SHORTEST_S ? glimpse : NULL;
}

static bool awaits_evidence(const struct advice *advice)
{
	return vec_find(each, &advice->unadvised,
			each->reason == REASON_TOO_FEW_SAMPLES ||
				each->reason == REASON_MACHINE_TOO_BRIEF);
}

static bool has_rough_figures(const struct advice *advice)
{
	return !origin_is_none(&advice->snapshot->origin) &&
	       vec_find(each, &advice->advised,
			tally_effective_count(&each->tally) < SETTLED_SAMPLES);
}

bool check_is_over(struct check *check, const struct advice *advice, bool has_command)
{
	const double seconds = advice->snapshot->seconds;

	check->verdict = advice->verdict;
	if (check->doubt == glimpse)
		return false;
	/* A process that is away from its memory may only be pausing. */
	if (advice->verdict == VERDICT_HEALTHY && seconds < PROVISIONAL_S &&
	    vec_find(each, &advice->unadvised, each->reason == REASON_IDLE))
		return false;
	/* A command's first moments say nothing of the work that it is yet to do. */
	if (advice->verdict != VERDICT_FINDINGS)
		return !has_command && !awaits_evidence(advice) &&
		       (!advice->provisional || seconds >= GRACE_S);
	check->found_at_s = check->found_at_s ?: seconds;
	if (advice->provisional)
		return seconds >= check->found_at_s + PROVISIONAL_S;
	return seconds >= check->found_at_s + GRACE_S ||
	       !(awaits_evidence(advice) || has_rough_figures(advice));
}

int check_exit_status(const struct check *check)
{
	static const int statuses[] = {
		[VERDICT_HEALTHY] = 0, [VERDICT_UNKNOWN] = 1, [VERDICT_FINDINGS] = EXIT_GATE
	};

	return statuses[check->verdict];
}
