#include "common/act/account.h"

#include "common/advice/wording.h"

#include <math.h>

static const struct {
	const char *name, *unit, *words;
	double scale;
} gauges[GAUGES] = {
	[GAUGE_SAMPLES] = { "remote_pct", "%", "remote by samples", 100 },
	[GAUGE_FILLS] = { "remote_fills_pct", "%", "remote by counters", 100 },
	[GAUGE_PLACEMENT] = { "resident_remote_pct", "%", "of its memory away", 100 },
	[GAUGE_WAITING] = { "waiting_pct", "%", "of its time waiting for a CPU", 100 },
	[GAUGE_RECLAIM] = { "reclaim_mib_per_s", " MiB/s", "of swapping and reclaim",
			    1.0 / (1 << 20) },
	[GAUGE_HINT_FAULTS] = { "hint_faults_per_s", "", "hint faults a second", 1 },
};

const char *gauge_name(enum gauge gauge)
{
	return gauges[gauge].name;
}

double gauge_in_units(enum gauge gauge, double value)
{
	return gauges[gauge].scale * value;
}

static void put_figure(FILE *out, enum gauge gauge, struct estimate figure)
{
	if (isnan(figure.value))
		fputs("no figure", out);
	else
		fprintf(out, "%.*f%s", gauge == GAUGE_RECLAIM, gauge_in_units(gauge, figure.value),
			gauges[gauge].unit);
}

char *account_of_reason(const struct candidate *candidate, const struct reading *reading)
{
	const enum gauge goal = candidate->proposal.goal;
	const struct estimate figure = reading_gauge(reading, candidate->proposal.party.key, goal);
	struct membuf buffer;
	FILE *out = membuf_open(&buffer);

	fputs(cause_name(candidate->cause), out);
	if (!isnan(figure.value)) {
		fputs(", ", out);
		put_figure(out, goal, figure);
		fprintf(out, " %s", gauges[goal].words);
	}
	if (!isnan(candidate->floor))
		fprintf(out, ", floor %.0f%%", 100 * candidate->floor);
	return membuf_close(&buffer);
}

/* For one action that stands for `count` of its kind. */
static void put_action(FILE *out, const struct action *action, size_t count)
{
	AUTO_FREE char *cpus = idset_format(&action->cpus), *nodes = idset_format(&action->nodes);
	const char *plural = idset_count(&action->nodes) > 1 ? "s" : "";

	if (action->kind == ACTION_PIN_THREADS && count > 1)
		fprintf(out, "pin %zu threads to the nodes of their pages", count);
	else if (action->kind == ACTION_PIN_THREADS)
		fprintf(out, "pin thread %d to CPUs %s", *action->tasks, cpus);
	else if (action->kind == ACTION_PIN_PROCESSES)
		fprintf(out, "pin its threads to CPUs %s", cpus);
	else if (action->kind == ACTION_SET_CPUSET_NODES)
		fprintf(out, "let %s%s use nodes %s", action->unit ?: action->folder,
			count > 1 ? " and the cgroups below" : "", nodes);
	else if (action->kind == ACTION_MOVE_ALL_PAGES && count > 1)
		fprintf(out, "move the pages of %zu processes to where each runs", count);
	else if (action->kind == ACTION_MOVE_ALL_PAGES)
		fprintf(out, "move its pages from node%s %s to node %d", plural, nodes, action->to);
	else if (action->kind == ACTION_MIGRATE)
		fprintf(out, "move its hot pages to their users on node%s %s%s", plural, nodes,
			action->mode == MIGRATE_FORCE ? ", against their memory policy" : "");
	else
		fprintf(out, "set %s to %d", action->setting, action->value);
}

char *account_of_actions(const struct action *actions)
{
	struct membuf buffer;
	FILE *out = membuf_open(&buffer);

	for (const struct action *action = actions, *next; action; action = next) {
		size_t count = 1;

		for (next = action->next; next && next->kind == action->kind; next = next->next)
			count++;
		put_action(out, action, count);
		fputs(next ? ", then " : "", out);
	}
	return membuf_close(&buffer);
}

char *account_of_change(const struct judgement *judgement)
{
	struct membuf buffer;
	FILE *out = membuf_open(&buffer);

	put_figure(out, judgement->gauge, judgement->before);
	fprintf(out, " %s before, and ", gauges[judgement->gauge].words);
	put_figure(out, judgement->gauge, judgement->after);
	fputs(" after", out);
	return membuf_close(&buffer);
}

char *account_of_judgement(const struct judgement *judgement, const struct party *party)
{
	AUTO_FREE char *change = account_of_change(judgement);

	switch (judgement->ruling) {
	case RULING_HELPED:
		return xstrdup(change);
	case RULING_HARMED:
		if (judgement->party.key == party->key)
			return xasprintf("it got worse: %s", change);
		if (!judgement->party.pid)
			return xasprintf("the machine got worse: %s", change);
		return xasprintf("%s (%d) got worse: %s", judgement->party.name,
				 judgement->party.pid, change);
	case RULING_USELESS:
		return xasprintf("it did not help: %s", change);
	case RULING_UNPROVEN:
		return xasprintf("no gain was proven in %d s: %s", LONGEST_WINDOW_S, change);
	case RULING_LAPSED:
		return xasprintf("the load has changed, and the gain is gone: %s", change);
	case RULING_PENDING:
		break;
	}
	return xstrdup("the run was ended before the step could be judged");
}
