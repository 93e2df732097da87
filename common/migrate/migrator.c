#include "common/migrate/migrator.h"

#include "common/migrate/report.h"
#include "common/sys/procfs.h"
#include "common/util/clock.h"
#include "common/util/pagesize.h"
#include "common/util/worker.h"

#include <math.h>

/* Of an interval. The rest is to spare, so that the work is over when the next snapshot comes. */
#define WORKING_SHARE 0.9
#define STOP_TIMEOUT_NS (2 * NS_PER_S)
/* Fewer give no share worth telling. */
#define FEWEST_SAMPLES 20
/* A smaller change of the share is no news. */
#define NOTABLE_POINTS 10

/* A part that was to move, by the last snapshot. */
struct intent {
	uint64_t start, end;
	enum ownership ownership;
	int user;
};

/* A process that has had pages to move. */
struct managed_process {
	uint64_t serial;
	bool exited, has_news;
	struct report report;
	VEC(struct intent) intents;
	double weight[2], count; /* Of the samples since its share was last worked out. */
	double told_pct;
	bool has_moved; /* In the latest snapshot, so earlier samples are out of date. */

	/* While `busy` is set, only the worker uses the rest. */
	struct mover mover;
	struct orders orders;
	struct moves moves;
};

struct migrator {
	struct migration_settings settings;
	bool everyone, had_work;
	struct intmap included;
	struct page_usage usage;
	struct intmap processes; /* By serial number. */

	struct worker *worker;
	struct mailbox finished;
	bool busy;
	VEC(struct managed_process *) round; /* Those that have orders. */
	struct move_budget budget;
};

/* Each process gets an equal part of the time that is left. */
static void work(void *context, void *job)
{
	struct migrator *migrator = context;
	const uint64_t until = migrator->budget.until;

	(void)job;
	for (size_t i = 0; i < migrator->round.count; i++) {
		struct managed_process *managed = migrator->round.items[i];
		const uint64_t now = MIN(clock_now(), until);

		migrator->budget.until = now + (until - now) / (migrator->round.count - i);
		mover_run(&managed->mover, &managed->orders, &migrator->budget, &managed->moves);
	}
}

struct migrator *migrator_new(const struct migration_settings *settings)
{
	struct migrator *migrator = xcalloc(1, sizeof(*migrator));

	migrator->settings = *settings;
	migrator->usage.piece_bytes = huge_page_bytes();
	migrator->budget = (struct move_budget){ &migrator->settings };
	mailbox_init(&migrator->finished);
	/* A thread fails to start for want of memory. */
	migrator->worker = xcheck(worker_new("numatop-mover", work, migrator, &migrator->finished));
	return migrator;
}

void migrator_include_all(struct migrator *migrator)
{
	migrator->everyone = true;
}

/* The map holds the exceptions to `everyone`. */
void migrator_include(struct migrator *migrator, uint64_t process, bool included)
{
	struct managed_process *managed = intmap_get(&migrator->processes, process);

	if (managed)
		__atomic_store_n(&managed->mover.halted, !included, __ATOMIC_RELAXED);
	if (included != migrator->everyone)
		intmap_put(&migrator->included, process, migrator);
	else
		intmap_remove(&migrator->included, process);
}

bool migrator_includes(const struct migrator *migrator, uint64_t process)
{
	return migrator->everyone != !!intmap_get(&migrator->included, process);
}

static void tell(const struct migrator *migrator, const struct managed_process *managed, FILE *out)
{
	AUTO_FREE char *line = report_format(&managed->report, migrator->settings.dry_run);

	fprintf(out, "numatop: %s\n", line);
}

static void managed_free(void *object)
{
	struct managed_process *managed = object;

	mover_close(&managed->mover);
	orders_free(&managed->orders);
	vec_free(&managed->intents);
	idset_free(&managed->moves.to);
	idset_free(&managed->report.moves.to);
	free(managed);
}

static struct managed_process *manage(struct migrator *migrator, const struct snap_task *process)
{
	struct managed_process *managed = intmap_get(&migrator->processes, process->serial);

	if (!managed) {
		managed = xcalloc(1, sizeof(*managed));
		managed->serial = process->serial;
		managed->report =
			(struct report){ process->id, .before_pct = NAN, .after_pct = NAN };
		mover_open(&managed->mover, process->id);
		intmap_put(&migrator->processes, process->serial, managed);
		migrator->had_work = true;
	}
	snprintf(managed->report.name, sizeof(managed->report.name), "%s", process->name);
	return managed;
}

static void forget_samples(struct managed_process *managed)
{
	managed->weight[LOCAL] = managed->weight[REMOTE] = managed->count = 0;
}

static void update_share(struct managed_process *managed)
{
	struct report *report = &managed->report;

	if (managed->count >= FEWEST_SAMPLES) {
		report->after_pct = 100 * managed->weight[REMOTE] /
				    (managed->weight[LOCAL] + managed->weight[REMOTE]);
		if (isnan(report->before_pct) && !report->moves.bytes[OUTCOME_MOVED])
			report->before_pct = managed->told_pct = report->after_pct;
		managed->has_news |=
			!isnan(report->before_pct) && report->moves.bytes[OUTCOME_MOVED] &&
			!(fabs(report->after_pct - managed->told_pct) < NOTABLE_POINTS);
	}
	if (managed->count >= FEWEST_SAMPLES || managed->has_moved)
		forget_samples(managed);
	managed->has_moved = false;
}

static void measure(struct migrator *migrator, const struct snapshot *snapshot)
{
	struct managed_process *managed;

	vec_each(cell, &snapshot->cells[BY_BAND]) {
		const enum locality locality = cell_locality(snapshot, cell);

		managed = intmap_get(&migrator->processes, cell_process(snapshot, cell)->serial);
		if (managed && locality != NEITHER) {
			managed->weight[locality] += cell->weight;
			managed->count += (double)cell->count;
		}
	}
	intmap_each(managed, &migrator->processes)
		update_share(managed);
}

static void collect(struct migrator *migrator)
{
	vec_each(each, &migrator->round) {
		struct managed_process *managed = *each;

		managed->has_moved =
			managed->moves.bytes[OUTCOME_MOVED] && !migrator->settings.dry_run;
		if (managed->has_moved) {
			managed->report.after_pct = NAN;
			forget_samples(managed);
		}
		managed->has_news = report_add(&managed->report, &managed->moves);
		idset_free(&managed->moves.to);
		managed->moves = (struct moves){ 0 };
		orders_free(&managed->orders);
	}
	migrator->round.count = 0;
	migrator->busy = false;
}

static bool was_intended(const struct managed_process *managed, const struct part *part)
{
	const uint64_t middle = MAX(part->uses[part->count / 2].address, part->start);

	vec_each(intent, &managed->intents)
		if (middle >= intent->start && middle < intent->end)
			return intent->ownership == part->ownership &&
			       (part->ownership == PART_SHARED || intent->user == part->user);
	return false;
}

/* A part moves only when two snapshots in a row agree on it. */
static void plan(struct migrator *migrator, const struct snapshot *snapshot,
		 const struct snap_task *process, const struct part *first, const struct part *end)
{
	struct managed_process *managed = intmap_get(&migrator->processes, process->serial);
	struct orders orders = { 0 }, premature = { 0 };

	for (const struct part *part = first; part < end; part++)
		orders_add_part(managed && was_intended(managed, part) ? &orders : &premature, part,
				&snapshot->topology, migrator->settings.interleave);
	if (orders.list.count || premature.list.count)
		managed = manage(migrator, process);
	orders_free(&premature);
	if (!managed)
		return;
	managed->intents.count = 0;
	for (const struct part *part = first; part < end; part++)
		if (part->ownership != PART_UNDECIDED)
			vec_add(&managed->intents, (struct intent){ part->start, part->end,
								    part->ownership, part->user });
	orders_sort(&orders);
	managed->orders = orders;
	if (orders.list.count)
		vec_add(&migrator->round, managed);
}

static void plan_all(struct migrator *migrator, const struct snapshot *snapshot)
{
	struct intmap processes = { 0 };
	struct parts parts = { 0 };
	const struct part *first;

	vec_each(process, &snapshot->processes)
		if (!process->exited && migrator_includes(migrator, process->serial))
			intmap_put(&processes, process->serial, process);
	partition(&parts, &migrator->usage, snapshot);
	first = parts.list.items;
	vec_each(part, &parts.list) {
		const struct snap_task *process = intmap_get(&processes, part->uses->process);

		if (part < vec_last(&parts.list) && part[1].uses->process == part->uses->process)
			continue;
		if (process)
			plan(migrator, snapshot, process, first, part + 1);
		first = part + 1;
	}
	vec_free(&parts.list);
	intmap_clear(&processes, NULL);
}

/* One that has exited is told of a last time, and forgotten. */
static void tell_news(struct migrator *migrator, FILE *news)
{
	VEC(uint64_t) gone = { 0 };
	struct managed_process *managed;

	intmap_each(managed, &migrator->processes) {
		if (managed->has_news || managed->exited) {
			tell(migrator, managed, news);
			managed->told_pct = managed->report.after_pct;
		}
		if (managed->exited)
			vec_add(&gone, managed->serial);
		managed->has_news = false;
	}
	vec_each(serial, &gone)
		managed_free(intmap_remove(&migrator->processes, *serial));
	vec_free(&gone);
}

void migrator_take(struct migrator *migrator, const struct snapshot *snapshot, FILE *news)
{
	const uint64_t length_ns =
		snapshot->until_ns - MAX(migrator->usage.until_ns, snapshot->from_ns);
	const bool done = !migrator->busy || mailbox_take(&migrator->finished, NO_WAIT);

	page_usage_add(&migrator->usage, snapshot);
	vec_each(process, &snapshot->processes) {
		struct managed_process *managed = intmap_get(&migrator->processes, process->serial);

		if (managed)
			managed->exited = process->exited;
	}
	if (done) {
		collect(migrator);
		plan_all(migrator, snapshot);
	}
	measure(migrator, snapshot);
	if (done)
		tell_news(migrator, news);
	if (!done || !migrator->round.count || snapshot->last)
		return;
	migrator->budget.until = clock_now() + (uint64_t)(WORKING_SHARE * (double)length_ns);
	migrator->busy = true;
	worker_post(migrator->worker, migrator);
}

char *migrator_status(const struct migrator *migrator, uint64_t process)
{
	const struct managed_process *managed = intmap_get(&migrator->processes, process);

	return managed ? report_format(&managed->report, migrator->settings.dry_run)
		       : xstrdup("Migrating: nothing to move so far.");
}

bool migrator_free(struct migrator *migrator, FILE *totals)
{
	struct managed_process *managed;
	bool stopped;

	intmap_each(managed, &migrator->processes)
		__atomic_store_n(&managed->mover.halted, true, __ATOMIC_RELAXED);
	stopped = worker_free(migrator->worker, NULL, STOP_TIMEOUT_NS);
	if (stopped && migrator->busy)
		collect(migrator);
	intmap_each(managed, &migrator->processes)
		tell(migrator, managed, totals);
	if (!migrator->had_work)
		fprintf(totals, "numatop: There was nothing to move%s.\n",
			procfs_may_inspect()
				? ""
				: " in your own processes; those of others take CAP_SYS_PTRACE");
	if (!stopped)
		return false;
	intmap_clear(&migrator->processes, managed_free);
	intmap_clear(&migrator->included, NULL);
	page_usage_free(&migrator->usage);
	vec_free(&migrator->round);
	mailbox_free(&migrator->finished, NULL);
	node_bytes_free(&migrator->budget.promised);
	free(migrator);
	return true;
}
