#include "common/migrate/report.h"

#include "common/util/text.h"

#include <math.h>

bool report_add(struct report *report, const struct moves *moves)
{
	struct moves *sum = &report->moves;
	bool news = moves->bytes[OUTCOME_MOVED] || (moves->error && moves->error != sum->error);

	for (int outcome = 0; outcome < OUTCOMES; outcome++) {
		news |= moves->bytes[outcome] && !sum->bytes[outcome];
		sum->bytes[outcome] = moves->bytes[outcome] +
				      (outcome < OUTCOME_NO_ROOM ? sum->bytes[outcome] : 0);
	}
	sum->error = moves->error ? moves->error : sum->error;
	report->tried = true;
	idset_merge(&sum->to, &moves->to);
	return news;
}

static double mebibytes(uint64_t bytes)
{
	return ceil((double)bytes / (1 << 20) * 10) / 10;
}

/* `if_idle` is for a report with nothing in it. */
static void put_moves(FILE *out, const struct report *report, const char *verb, const char *if_idle)
{
	static const char *const reasons[OUTCOMES] = {
		[OUTCOME_NO_ROOM] = "for want of room",
		[OUTCOME_NO_POOL] = "for want of free huge pages",
		[OUTCOME_FORBIDDEN] = "where its cpuset keeps it",
		[OUTCOME_BOUND] = "where its memory policy put it (see --force)",
		[OUTCOME_SHARED] = "that other processes map (see --force)",
		[OUTCOME_GIANT] = "in pages of 1 GiB",
		[OUTCOME_RESTING] = "that was moved lately",
		[OUTCOME_STUCK] = "that the kernel could not move, as when a driver pins it",
		[OUTCOME_HIDDEN] = "that the kernel hides while NUMA balancing has it marked",
		[OUTCOME_FOREIGN] = "that someone else has moved since",
		[OUTCOME_UNREACHED] = "that no living process has touched, and so none can move",
	};
	const struct moves *moves = &report->moves;
	AUTO_FREE char *name = text_escape(report->name), *nodes = idset_format(&moves->to);

	fprintf(out, "%s (%d): %s %.1f MiB", name, report->pid, verb,
		mebibytes(moves->bytes[OUTCOME_MOVED]));
	if (report->processes > 1)
		fprintf(out, " of %u processes", report->processes);
	if (*nodes)
		fprintf(out, " to node%s %s", idset_count(&moves->to) > 1 ? "s" : "", nodes);
	if (moves->bytes[OUTCOME_FAILED])
		fprintf(out, "; %.1f MiB failed (%s)", mebibytes(moves->bytes[OUTCOME_FAILED]),
			strerror(moves->error));
	else if (moves->error)
		fprintf(out, "; failed (%s)", strerror(moves->error));
	if (!moves->error && !memcmp(moves->bytes, (uint64_t[OUTCOMES]){ 0 }, sizeof(moves->bytes)))
		fputs(if_idle, out);
	for (int outcome = OUTCOME_NO_ROOM; outcome < OUTCOMES; outcome++)
		if (moves->bytes[outcome])
			fprintf(out, "; left %.1f MiB %s", mebibytes(moves->bytes[outcome]),
				reasons[outcome]);
}

char *report_format_return(const struct report *report, bool dry_run)
{
	struct membuf buffer;
	FILE *out = membuf_open(&buffer);

	put_moves(out, report, dry_run ? "would return" : "returned",
		  "; the pages are back already, or were freed");
	fputc('.', out);
	return membuf_close(&buffer);
}

char *report_format(const struct report *report, bool dry_run)
{
	struct membuf buffer;
	FILE *out = membuf_open(&buffer);

	put_moves(out, report, dry_run ? "would move" : "moved",
		  report->tried ? "; no page was found away from the node that uses it"
				: "; two intervals in a row have yet to agree on what should move");
	if (!isnan(report->before_pct) && report->moves.bytes[OUTCOME_MOVED] && !dry_run) {
		fprintf(out, "; remote %.1f%% before, ", report->before_pct);
		if (isnan(report->after_pct))
			fputs("too few samples since", out);
		else
			fprintf(out, "%.1f%% now", report->after_pct);
	}
	fputc('.', out);
	return membuf_close(&buffer);
}
