#include "common/app/logbook.h"

#include "common/act/account.h"
#include "common/advice/wording.h"
#include "common/app/monitor.h"
#include "common/export/print.h"
#include "common/util/json.h"
#include "common/util/text.h"

#include <ctype.h>
#include <math.h>

/* --auto forgets what it has said past this, so that brief services cannot grow its memory. */
#define MOST_TOLD 4096

struct logbook_line {
	const char *event;		/* As the JSON has it. */
	const struct party *party;	/* Or NULL. */
	const struct judgement *change; /* Or NULL. */
	bool is_command;
};

static bool stays_on(const struct logbook *logbook)
{
	return logbook->run->options->acting == ACTING_ALWAYS;
}

static void put_text(FILE *out, const struct logbook_line *line, const char *text)
{
	AUTO_FREE char *inert = text_escape(text);

	for (const char *at = line->event; *at; at++)
		fputc(*at == '_' ? ' ' : toupper(*at), out);
	if (line->party && !line->is_command) {
		AUTO_FREE char *name = text_escape(line->party->name);

		fprintf(out, " %s", name);
		if (line->party->pid)
			fprintf(out, " (%d)", line->party->pid);
		fputc(':', out);
	}
	fprintf(out, " %s\n", inert);
}

static void put_json(FILE *out, const struct logbook *logbook, const struct logbook_line *line,
		     const char *text)
{
	const struct judgement *change = line->change;
	const bool of_service = line->party && line->party->pid;
	AUTO_FREE char *time = format_time(clock_read(CLOCK_REALTIME));
	json_object *root = json_start();

	json_add_text(root, "time", time);
	json_add_text(root, "event", line->event);
	json_add_number(root, "pid", of_service ? (double)line->party->pid : NAN, 0);
	json_add_text(root, "service", of_service ? line->party->name : NULL);
	json_add_text(root, "text", text);
	if (change && change->ruling) {
		json_add_text(root, "figure", gauge_name(change->gauge));
		json_add_number(root, "before", gauge_in_units(change->gauge, change->before.value),
				2);
		json_add_number(root, "after", gauge_in_units(change->gauge, change->after.value),
				2);
	}
	if (line->party == &logbook->party)
		json_add_integer(root, "moved_bytes", (int64_t)logbook->moved_bytes);
	json_finish(out, root);
}

PRINTF(3, 4)
static void say(struct logbook *logbook, struct logbook_line line, const char *format, ...)
{
	struct run *run = logbook->run;
	struct membuf buffer;
	FILE *out;
	char text[8192];

	FORMAT_INTO(text, format);
	logbook->any_line = true;
	if (logbook->status)
		return;
	out = membuf_open(&buffer);
	if (run->options->format == FORMAT_JSON) {
		put_json(out, logbook, &line, text);
	} else {
		AUTO_FREE char *time = format_time(clock_read(CLOCK_REALTIME));

		if (stays_on(logbook))
			fprintf(out, "%s ", time);
		put_text(out, &line, text);
	}
	logbook->status = output_send(&run->output, &buffer, run->signals.quit, &logbook->error);
}

static double mebibytes(uint64_t bytes)
{
	return (double)bytes / (1 << 20);
}

static struct logbook_entry *entry_of(const struct logbook *logbook, uint64_t key)
{
	return vec_find(each, &logbook->entries, each->change.party.key == key);
}

/* Takes over the texts. */
static void begin_step(struct logbook *logbook, const struct party *party, char *reason,
		       char *actions)
{
	free(logbook->reason);
	free(logbook->actions);
	logbook->party = *party;
	logbook->reason = reason;
	logbook->actions = actions;
	logbook->moved_bytes = 0;
}

void logbook_plan(struct logbook *logbook, const struct candidate *candidate,
		  const struct reading *reading)
{
	const struct proposal *step = &candidate->proposal;
	struct logbook_entry *entry = entry_of(logbook, step->party.key);

	begin_step(logbook, &step->party, account_of_reason(candidate, reading),
		   account_of_actions(candidate->actions));
	say(logbook, (struct logbook_line){ "plan", &logbook->party }, "%s: %s.", logbook->reason,
	    logbook->actions);
	if (stays_on(logbook))
		return;
	if (!entry) {
		vec_add(&logbook->entries,
			(struct logbook_entry){
				{ RULING_HELPED, step->party, step->goal,
				  reading_gauge(reading, step->party.key, step->goal),
				  estimate_exact(NAN) } });
	}
	free(logbook->lasting);
	logbook->lasting = xstrdup(candidate->lasting);
	if (!logbook->run->actor && candidate->lasting)
		say(logbook, (struct logbook_line){ "keep", &step->party, .is_command = true },
		    "%s", candidate->lasting);
}

void logbook_progress(struct logbook *logbook, const struct step_progress *progress)
{
	if (progress->moves.bytes[OUTCOME_MOVED] < logbook->moved_bytes + (1 << 20))
		return;
	logbook->moved_bytes = progress->moves.bytes[OUTCOME_MOVED];
	if (!stays_on(logbook))
		say(logbook, (struct logbook_line){ "moving", &logbook->party }, "%.1f MiB so far.",
		    mebibytes(logbook->moved_bytes));
}

void logbook_acted(struct logbook *logbook, const struct step_progress *progress)
{
	const char *gap = *progress->trouble ? " " : "";

	logbook->moved_bytes = progress->moves.bytes[OUTCOME_MOVED];
	if (progress->target_gone)
		say(logbook, (struct logbook_line){ "left", &logbook->party }, "it has exited.");
	else if (!progress->changed)
		say(logbook, (struct logbook_line){ "left", &logbook->party },
		    "the step changed nothing.%s%s", gap, progress->trouble);
	else if (!logbook->moved_bytes && (!stays_on(logbook) || *gap))
		say(logbook, (struct logbook_line){ "measuring", &logbook->party },
		    "the step is made.%s%s", gap, progress->trouble);
	else if (!stays_on(logbook) || *gap)
		say(logbook, (struct logbook_line){ "measuring", &logbook->party },
		    "the step is made, with %.1f MiB moved.%s%s", mebibytes(logbook->moved_bytes),
		    gap, progress->trouble);
	if (!progress->target_gone && !progress->changed && !stays_on(logbook))
		entry_of(logbook, logbook->party.key)->failed = true;
}

static char *describe_step(const struct logbook *logbook)
{
	if (!logbook->actions)
		return xstrdup("The step had been kept earlier.");
	return xasprintf("The step was to %s (%s).", logbook->actions, logbook->reason);
}

void logbook_kept(struct logbook *logbook, const struct judgement *judgement)
{
	AUTO_FREE char *result = account_of_judgement(judgement, &logbook->party),
		       *step = describe_step(logbook);
	struct logbook_entry *entry = entry_of(logbook, logbook->party.key);

	say(logbook, (struct logbook_line){ "kept", &logbook->party, judgement }, "%s. %s", result,
	    step);
	if (!entry)
		return;
	if (!entry->kept)
		entry->change = *judgement;
	if (entry->change.gauge == judgement->gauge)
		entry->change.after = judgement->after;
	entry->kept = true;
	entry->failed = false;
	if (logbook->lasting) {
		free(entry->lasting);
		entry->lasting = xstrdup(logbook->lasting);
	}
}

void logbook_release(struct logbook *logbook, const struct party *party)
{
	begin_step(logbook, party, NULL, NULL);
}

void logbook_taken_back(struct logbook *logbook, const struct judgement *judgement,
			const struct step_progress *progress)
{
	AUTO_FREE char *result = account_of_judgement(judgement, &logbook->party),
		       *step = describe_step(logbook);
	const char *trouble =
		progress ? progress->trouble : "If it is not whole, --undo finishes it.";

	logbook->any_taken_back = true;
	say(logbook, (struct logbook_line){ "taken_back", &logbook->party, judgement },
	    "%s. %s%s%s", result, step, *trouble ? " " : "", trouble);
}

void logbook_left(struct logbook *logbook, const struct candidates *candidates,
		  const struct reading *reading)
{
	if (logbook->told.count > MOST_TOLD)
		intmap_clear(&logbook->told, NULL);
	vec_each(each, &candidates->list) {
		const struct party *party = &each->proposal.party;
		AUTO_FREE char *reason = account_of_reason(each, reading);
		const char *why = each->objection;

		if (!why && !trial_can_tell(reading, &each->proposal) &&
		    reading->seconds >= LONGEST_WINDOW_S) {
			why = "its figure is too rough to show whether a step helps";
		}
		if (!why || !intmap_add(&logbook->told, hash_text(party->key, why)))
			continue;
		logbook->unmended = true;
		say(logbook, (struct logbook_line){ "left", party }, "%s: %s. %s", reason, why,
		    each->evidence);
		if (each->lasting && !stays_on(logbook) && !entry_of(logbook, party->key))
			say(logbook, (struct logbook_line){ "keep", party, .is_command = true },
			    "%s", each->lasting);
	}
}

void logbook_conclude(struct logbook *logbook, const struct advice *advice,
		      const struct reading *reading)
{
	const bool quiet = logbook->any_line;

	vec_each(entry, &logbook->entries)
		entry->change.after =
			reading_gauge(reading, entry->change.party.key, entry->change.gauge);
	vec_each(each, &advice->unadvised) {
		const bool doubtful = each->reason >= REASON_TOO_FEW_SAMPLES;
		struct party party = { .pid = unadvised_pid(each) };
		AUTO_FREE char *text = wording_of_unadvised(advice, each);

		if ((quiet && !doubtful) ||
		    (each->process && entry_of(logbook, workload_key_of(each->process))))
			continue;
		snprintf(party.name, sizeof(party.name), "%s", unadvised_name(each));
		say(logbook, (struct logbook_line){ "left", each->process ? &party : NULL }, "%s",
		    text);
		logbook->unmended |= doubtful && each->reason != REASON_HOST_UNSEEN;
	}
	if (!logbook->any_line)
		say(logbook, (struct logbook_line){ "left" }, "%s",
		    advice->snapshot->topology.nodes.count > 1
			    ? "Nothing is due: no service in the scope is busy enough to lose time "
			      "to remote memory."
			    : "Nothing is due: there is one node.");
}

static void put_result(struct logbook *logbook, const struct logbook_entry *entry)
{
	const struct party *party = &entry->change.party;
	AUTO_FREE char *change = account_of_change(&entry->change);

	say(logbook, (struct logbook_line){ "result", party, &entry->change }, "%s.", change);
	if (entry->kept && party->pid)
		say(logbook, (struct logbook_line){ "undo", party, .is_command = true },
		    "numatop --undo -p %d", party->pid);
	else if (entry->kept)
		say(logbook, (struct logbook_line){ "undo", party, .is_command = true },
		    "numatop --undo");
	if (entry->lasting)
		say(logbook, (struct logbook_line){ "keep", party, .is_command = true }, "%s",
		    entry->lasting);
}

int logbook_close(struct logbook *logbook, bool finished)
{
	bool failed = (logbook->unmended && !logbook->entries.count) || !finished;

	vec_each(entry, &logbook->entries) {
		if (logbook->run->actor && (entry->kept || !isnan(entry->change.after.value)))
			put_result(logbook, entry);
		failed |= entry->failed;
		free(entry->lasting);
	}
	if (!finished && !stays_on(logbook) && !logbook->any_taken_back)
		say(logbook, (struct logbook_line){ "left" },
		    "The run was ended before it could tell that nothing more is due.");
	free(logbook->reason);
	free(logbook->actions);
	free(logbook->lasting);
	vec_free(&logbook->entries);
	intmap_clear(&logbook->told, NULL);
	if (stays_on(logbook))
		return 0;
	return logbook->any_taken_back ? EXIT_GATE : failed ? EXIT_ERROR : 0;
}
