#include "common/migrate/migrator.h"

#include "common/lookup/worker.h"
#include "common/migrate/report.h"
#include "common/os/procfs.h"
#include "common/util/clock.h"

#include <math.h>

/* Of an interval. The rest is to spare, so that the work is over when the next snapshot comes. */
#define WORKING_SHARE 0.9
#define STOP_PATIENCE_NS (2 * NS_PER_S)
/* Fewer give no share worth telling. */
#define FEWEST_SAMPLES 20

/* A part that was to move, by the last snapshot. */
struct intent {
	uint64_t start, end;
	enum tenure tenure;
	int user;
};

/* A process that has had pages to move. */
struct patient {
	uint64_t serial;
	bool exited, has_news;
	struct report report;
	VEC(struct intent) intents;
	double weight[2], count; /* Of the latest snapshot. */

	/* While `busy` is set, only the worker uses the rest. */
	struct mover mover;
	struct orders orders;
	struct moves moves;
};

struct migrator {
	struct migration_settings settings;
	bool everyone, had_patients;
	struct intmap included;
	struct visits visits;
	struct intmap patients; /* By serial number. */

	struct worker *worker;
	bool busy;
	VEC(struct patient *) round; /* Those that have orders. */
	struct shift shift;
};

/* Each process gets an equal part of the time that is left. */
static void work(void *context, void *job)
{
	struct migrator *migrator = context;
	const uint64_t until = migrator->shift.until;

	(void)job;
	for (size_t i = 0; i < migrator->round.count; i++) {
		struct patient *patient = migrator->round.items[i];
		const uint64_t now = MIN(clock_now(), until);

		migrator->shift.until = now + (until - now) / (migrator->round.count - i);
		mover_run(&patient->mover, &patient->orders, &migrator->shift, &patient->moves);
	}
}

struct migrator *migrator_new(const struct migration_settings *settings)
{
	struct migrator *migrator = xcalloc(1, sizeof(*migrator));

	migrator->settings = *settings;
	migrator->visits.piece_bytes = HUGE_PAGE_BYTES;
	migrator->shift = (struct shift){ &migrator->settings };
	migrator->worker = worker_new(work, migrator, -1);
	return migrator;
}

void migrator_include_all(struct migrator *migrator)
{
	migrator->everyone = true;
}

/* The map holds the exceptions to `everyone`. */
void migrator_include(struct migrator *migrator, uint64_t process, bool included)
{
	struct patient *patient = intmap_get(&migrator->patients, process);

	if (patient)
		__atomic_store_n(&patient->mover.halted, !included, __ATOMIC_RELAXED);
	if (included != migrator->everyone)
		intmap_put(&migrator->included, process, migrator);
	else
		intmap_remove(&migrator->included, process);
}

bool migrator_includes(const struct migrator *migrator, uint64_t process)
{
	return migrator->everyone != !!intmap_get(&migrator->included, process);
}

static void tell(const struct migrator *migrator, const struct patient *patient, FILE *out)
{
	AUTO_FREE char *line = report_format(&patient->report, migrator->settings.dry_run);

	fprintf(out, "numatop: %s\n", line);
}

static void patient_free(void *object)
{
	struct patient *patient = object;

	mover_close(&patient->mover);
	orders_free(&patient->orders);
	vec_free(&patient->intents);
	idset_free(&patient->moves.to);
	idset_free(&patient->report.moves.to);
	free(patient);
}

static struct patient *patient_of(struct migrator *migrator, const struct snap_task *process)
{
	struct patient *patient = intmap_get(&migrator->patients, process->serial);

	if (!patient) {
		patient = xcalloc(1, sizeof(*patient));
		patient->serial = process->serial;
		patient->report =
			(struct report){ process->id, .before_pct = NAN, .after_pct = NAN };
		mover_open(&patient->mover, process->id);
		intmap_put(&migrator->patients, process->serial, patient);
		migrator->had_patients = true;
	}
	snprintf(patient->report.name, sizeof(patient->report.name), "%s", process->name);
	return patient;
}

static void measure(struct migrator *migrator, const struct snapshot *snapshot)
{
	struct patient *patient;

	vec_each(cell, &snapshot->cells[BY_BAND]) {
		const enum locality locality = cell_locality(snapshot, cell);

		patient = intmap_get(&migrator->patients, cell_process(snapshot, cell)->serial);
		if (patient && locality != NEITHER) {
			patient->weight[locality] += cell->weight;
			patient->count += (double)cell->count;
		}
	}
	intmap_each(patient, &migrator->patients) {
		struct report *report = &patient->report;

		if (patient->count < FEWEST_SAMPLES)
			continue;
		report->after_pct = 100 * patient->weight[REMOTE] /
				    (patient->weight[LOCAL] + patient->weight[REMOTE]);
		report->before_pct =
			isnan(report->before_pct) ? report->after_pct : report->before_pct;
		patient->weight[LOCAL] = patient->weight[REMOTE] = patient->count = 0;
	}
}

static void collect(struct migrator *migrator)
{
	vec_each(each, &migrator->round) {
		struct patient *patient = *each;

		patient->has_news = report_add(&patient->report, &patient->moves);
		idset_free(&patient->moves.to);
		patient->moves = (struct moves){ 0 };
		orders_free(&patient->orders);
	}
	migrator->round.count = 0;
	migrator->busy = false;
}

static bool was_intended(const struct patient *patient, const struct part *part)
{
	const uint64_t middle = MAX(part->visits[part->count / 2].address, part->start);

	vec_each(intent, &patient->intents)
		if (middle >= intent->start && middle < intent->end)
			return intent->tenure == part->tenure &&
			       (part->tenure == PART_SHARED || intent->user == part->user);
	return false;
}

/* A part moves only when two snapshots in a row agree on it. */
static void plan(struct migrator *migrator, const struct snapshot *snapshot,
		 const struct snap_task *process, const struct part *first, const struct part *end)
{
	struct patient *patient = intmap_get(&migrator->patients, process->serial);
	struct orders orders = { 0 }, premature = { 0 };

	for (const struct part *part = first; part < end; part++)
		orders_add_part(patient && was_intended(patient, part) ? &orders : &premature, part,
				&snapshot->topology, migrator->settings.interleave);
	if (orders.list.count || premature.list.count)
		patient = patient_of(migrator, process);
	orders_free(&premature);
	if (!patient)
		return;
	patient->intents.count = 0;
	for (const struct part *part = first; part < end; part++)
		if (part->tenure != PART_UNDECIDED)
			vec_add(&patient->intents, (struct intent){ part->start, part->end,
								    part->tenure, part->user });
	orders_sort(&orders);
	patient->orders = orders;
	if (orders.list.count)
		vec_add(&migrator->round, patient);
}

static void plan_all(struct migrator *migrator, const struct snapshot *snapshot)
{
	struct intmap processes = { 0 };
	struct parts parts = { 0 };
	const struct part *first;

	vec_each(process, &snapshot->processes)
		if (!process->exited && migrator_includes(migrator, process->serial))
			intmap_put(&processes, process->serial, process);
	partition(&parts, &migrator->visits, snapshot);
	first = parts.list.items;
	vec_each(part, &parts.list) {
		const struct snap_task *process = intmap_get(&processes, part->visits->process);

		if (part < vec_last(&parts.list) &&
		    part[1].visits->process == part->visits->process)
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
	struct patient *patient;

	intmap_each(patient, &migrator->patients) {
		if (patient->has_news || patient->exited)
			tell(migrator, patient, news);
		if (patient->exited)
			vec_add(&gone, patient->serial);
		patient->has_news = false;
	}
	vec_each(serial, &gone)
		patient_free(intmap_remove(&migrator->patients, *serial));
	vec_free(&gone);
}

void migrator_take(struct migrator *migrator, const struct snapshot *snapshot, FILE *news)
{
	const uint64_t length_ns =
		snapshot->until_ns - MAX(migrator->visits.until_ns, snapshot->from_ns);
	const bool done = !migrator->busy || worker_take(migrator->worker);

	visits_add(&migrator->visits, snapshot);
	vec_each(process, &snapshot->processes) {
		struct patient *patient = intmap_get(&migrator->patients, process->serial);

		if (patient)
			patient->exited = process->exited;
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
	migrator->shift.until = clock_now() + (uint64_t)(WORKING_SHARE * (double)length_ns);
	migrator->busy = true;
	worker_post(migrator->worker, migrator);
}

char *migrator_status(const struct migrator *migrator, uint64_t process)
{
	const struct patient *patient = intmap_get(&migrator->patients, process);

	return patient ? report_format(&patient->report, migrator->settings.dry_run)
		       : xstrdup("Migrating: nothing to move so far.");
}

static void keep_job(void *job)
{
	(void)job;
}

bool migrator_free(struct migrator *migrator, FILE *totals)
{
	struct patient *patient;
	bool stopped;

	intmap_each(patient, &migrator->patients)
		__atomic_store_n(&patient->mover.halted, true, __ATOMIC_RELAXED);
	stopped = worker_free(migrator->worker, keep_job, STOP_PATIENCE_NS);
	if (stopped && migrator->busy)
		collect(migrator);
	intmap_each(patient, &migrator->patients)
		tell(migrator, patient, totals);
	if (!migrator->had_patients)
		fprintf(totals, "numatop: There was nothing to move%s.\n",
			procfs_may_inspect()
				? ""
				: " in your own processes; those of others take CAP_SYS_PTRACE");
	if (!stopped)
		return false;
	intmap_clear(&migrator->patients, patient_free);
	intmap_clear(&migrator->included, NULL);
	visits_free(&migrator->visits);
	vec_free(&migrator->round);
	vec_free(&migrator->shift.promised.by_id);
	free(migrator);
	return true;
}
