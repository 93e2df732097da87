#include "common/migrate/migrator.h"

#include "common/lookup/worker.h"
#include "common/migrate/report.h"
#include "common/os/procfs.h"
#include "common/util/clock.h"

#include <math.h>
#include <sys/eventfd.h>
#include <unistd.h>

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

struct intents {
	VEC(struct intent) list;
};

/* A process that has had pages to move. */
struct patient {
	uint64_t serial;
	bool exited, has_news;
	struct report report;
	struct intents intents;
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
	int done_fd;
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
	migrator->done_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	migrator->worker = worker_new(work, migrator, migrator->done_fd);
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
	vec_free(&patient->intents.list);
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
		const struct snap_task *process =
			&snapshot->processes
				 .items[snapshot->threads.items[cell->key.thread].process];
		const enum locality locality = cell_locality(snapshot, cell);

		patient = intmap_get(&migrator->patients, process->serial);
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

	vec_each(intent, &patient->intents.list)
		if (middle >= intent->start && middle < intent->end)
			return intent->tenure == part->tenure &&
			       (part->tenure == PART_SHARED || intent->user == part->user);
	return false;
}

/* A part moves only when two snapshots in a row agree on it. */
static void plan(struct migrator *migrator, const struct snapshot *snapshot,
		 const struct snap_task *process, const struct parts *parts)
{
	struct patient *patient = intmap_get(&migrator->patients, process->serial);
	struct intents intents = { 0 };

	vec_each(part, &parts->list) {
		struct orders trial = { 0 };

		orders_add_part(&trial, part, &snapshot->topology, migrator->settings.interleave);
		if (part->tenure != PART_UNDECIDED)
			vec_add(&intents.list, (struct intent){ part->start, part->end,
								part->tenure, part->user });
		if (trial.list.count)
			patient = patient_of(migrator, process);
		if (trial.list.count && was_intended(patient, part))
			orders_add_part(&patient->orders, part, &snapshot->topology,
					migrator->settings.interleave);
		orders_free(&trial);
	}
	if (!patient) {
		vec_free(&intents.list);
		return;
	}
	vec_free(&patient->intents.list);
	patient->intents = intents;
	orders_sort(&patient->orders);
	if (patient->orders.list.count)
		vec_add(&migrator->round, patient);
}

static void plan_all(struct migrator *migrator, const struct snapshot *snapshot)
{
	const struct visits *visits = &migrator->visits;
	struct intmap processes = { 0 }, areas = { 0 };
	struct parts parts = { 0 };

	vec_each(process, &snapshot->processes)
		if (!process->exited && migrator_includes(migrator, process->serial))
			intmap_put(&processes, process->serial, process);
	vec_each(area, &snapshot->areas)
		intmap_put(&areas, area->serial, area);
	for (size_t at = 0, count; at < visits->list.count; at += count) {
		const struct visit *first = &visits->list.items[at];
		const struct snap_task *process = intmap_get(&processes, first->process);
		const struct snap_area *area = intmap_get(&areas, first->area);

		count = visits_of_area(visits, first);
		if (process && area)
			partition_area(&parts, first, count, &area->mapping,
				       snapshot->topology.nodes.count);
		if (process &&
		    (at + count == visits->list.count || first[count].process != first->process)) {
			plan(migrator, snapshot, process, &parts);
			parts.list.count = 0;
		}
	}
	vec_free(&parts.list);
	intmap_clear(&areas, NULL);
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
	close(migrator->done_fd);
	free(migrator);
	return true;
}
