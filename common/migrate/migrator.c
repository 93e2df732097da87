#include "common/migrate/migrator.h"

#include "common/migrate/ledger.h"
#include "common/sys/procfs.h"
#include "common/util/text.h"
#include "common/util/worker.h"

/* Of an interval. The rest is to spare, so that the work is over when the next snapshot comes. */
#define WORKING_SHARE 0.9

/* A part that was to move, by the last snapshot. */
struct intent {
	uint64_t start, end;
	enum ownership ownership;
	int user;
};

/* A process that has had pages to move. */
struct managed_process {
	uint64_t serial, service;
	bool exited;
	VEC(struct intent) intents;

	/* While `busy` is set, only the worker uses the rest. */
	struct mover mover;
	struct orders orders;
	struct moves moves;
};

struct migrator {
	struct migration_settings settings;
	bool everyone, had_work;
	struct intmap exceptions; /* To `everyone`, by the key of a service or a serial number. */
	struct intmap services;	  /* The key of each process in the latest snapshot, as an index. */
	struct ledger ledger;
	struct page_usage usage;
	struct intmap processes; /* By serial number. */
	struct report total;	 /* Of all services. */
	struct intmap judged;	 /* For a step: the only processes, by pid, as their identities. */
	struct error refusal;	 /* Why the journal could not be opened; or "". */

	struct worker *worker;
	struct mailbox finished;
	bool busy, behind;
	VEC(struct managed_process *) round; /* Those that have orders. */
	struct move_budget budget;
	uint64_t cut_short_bytes; /* What the round moved for processes whose time ran out. */
};

/* Each process gets an equal part of the time that is left. */
static void work(void *context, void *job)
{
	struct migrator *migrator = context;
	const uint64_t until = migrator->budget.until;

	(void)job;
	migrator->cut_short_bytes = 0;
	for (size_t i = 0; i < migrator->round.count; i++) {
		struct managed_process *managed = migrator->round.items[i];
		const uint64_t now = MIN(clock_now(), until);

		migrator->budget.until = now + (until - now) / (migrator->round.count - i);
		mover_run(&managed->mover, &managed->orders, &migrator->budget, &managed->moves);
		if (clock_now() >= migrator->budget.until)
			migrator->cut_short_bytes += managed->moves.bytes[OUTCOME_MOVED];
	}
}

struct migrator *migrator_new(const struct migration_settings *settings)
{
	struct migrator *migrator = xcalloc(1, sizeof(*migrator));

	migrator->settings = *settings;
	migrator->ledger.dry_run = settings->dry_run;
	migrator->usage.piece_bytes = huge_page_bytes();
	migrator->budget = (struct move_budget){ &migrator->settings, .root = "" };
	mailbox_init(&migrator->finished);
	/* A thread fails to start for want of memory. */
	migrator->worker = xcheck(worker_new("numatop-mover", work, migrator, &migrator->finished));
	return migrator;
}

struct migrator *migrator_new_for_step(const struct migration_settings *settings,
				       struct undo_log *log, uint64_t step,
				       const struct identity *processes, size_t count)
{
	struct migrator *migrator = migrator_new(settings);

	migrator->budget.log = log;
	migrator->budget.step = step;
	for (size_t i = 0; i < count; i++)
		*(struct identity *)intmap_obtain(&migrator->judged, (uint64_t)processes[i].pid,
						  sizeof(*processes), NULL) = processes[i];
	return migrator;
}

int migrator_lock(struct migrator *migrator, struct error *error)
{
	return migrator->budget.log || migrator->settings.dry_run
		       ? 0
		       : undo_log_open(&migrator->budget.log, NULL, error);
}

static void unlock(struct migrator *migrator)
{
	if (migrator->budget.step != NO_STEP)
		return;
	undo_log_close(migrator->budget.log);
	migrator->budget.log = NULL;
}

void migrator_include_all(struct migrator *migrator)
{
	migrator->everyone = true;
}

static uint64_t service_of(const struct migrator *migrator, uint64_t process)
{
	const size_t key = intmap_get_index(&migrator->services, process);

	return key == SIZE_MAX ? process : key;
}

void migrator_include(struct migrator *migrator, uint64_t process, bool included)
{
	const uint64_t service = service_of(migrator, process);
	struct managed_process *managed;

	intmap_each(managed, &migrator->processes)
		if (managed->serial == process || managed->service == service)
			__atomic_store_n(&managed->mover.halted, !included, __ATOMIC_RELAXED);
	if (included != migrator->everyone)
		intmap_put(&migrator->exceptions, service, migrator);
	else
		intmap_remove(&migrator->exceptions, service);
}

bool migrator_includes(const struct migrator *migrator, uint64_t process)
{
	return migrator->everyone !=
	       !!intmap_get(&migrator->exceptions, service_of(migrator, process));
}

/* A process can be picked before its service is known. */
static void learn_services(struct migrator *migrator, const struct snapshot *snapshot)
{
	const struct snap_task *process;

	intmap_clear(&migrator->services, NULL);
	for (size_t i = 0; (process = snapshot_any_process(snapshot, i)); i++) {
		intmap_put_index(&migrator->services, process->serial, service_key_of(process));
		if (intmap_remove(&migrator->exceptions, process->serial))
			intmap_put(&migrator->exceptions, service_key_of(process), migrator);
	}
}

static void managed_free(void *object)
{
	struct managed_process *managed = object;

	mover_close(&managed->mover);
	orders_free(&managed->orders);
	vec_free(&managed->intents);
	idset_free(&managed->moves.to);
	free(managed);
}

static struct managed_process *manage(struct migrator *migrator, const struct snap_task *process)
{
	struct managed_process *managed = intmap_get(&migrator->processes, process->serial);

	if (!managed) {
		managed = xcalloc(1, sizeof(*managed));
		managed->serial = process->serial;
		managed->service = service_key_of(process);
		ledger_join(&migrator->ledger, process);
		intmap_put(&migrator->processes, process->serial, managed);
		migrator->had_work = true;
	}
	return managed;
}

/* Returns false while the process is too young to be told from an earlier one with its pid. */
static bool identify(struct migrator *migrator, struct mover *mover,
		     const struct snapshot *snapshot, int pid)
{
	const struct identity *judged = intmap_get(&migrator->judged, (uint64_t)pid);

	if (judged)
		mover->process = *judged;
	else if (!mover->process.pid)
		identity_of_judged(&mover->process, snapshot, pid);
	return mover->process.pid;
}

static void collect(struct migrator *migrator)
{
	struct moves all = { 0 };

	vec_each(each, &migrator->round) {
		struct managed_process *managed = *each;

		ledger_add(&migrator->ledger, managed->service, &managed->moves);
		moves_add(&all, &managed->moves);
		idset_free(&managed->moves.to);
		managed->moves = (struct moves){ 0 };
		orders_free(&managed->orders);
		/* An exec can keep the serial number. The new program is then judged anew. */
		if (managed->mover.gone) {
			mover_close(&managed->mover);
			managed->mover = (struct mover){ 0 };
			managed->intents.count = 0;
		}
	}
	if (migrator->round.count)
		report_add(&migrator->total, &all);
	idset_free(&all.to);
	migrator->behind = migrator->busy && migrator->cut_short_bytes;
	migrator->round.count = 0;
	migrator->busy = false;
}

static bool was_intended(const struct managed_process *managed, const struct part *part)
{
	const uint64_t middle = MAX(part->uses[part->count / 2].address, part->start);
	const struct intent *intent =
		vec_find(each, &managed->intents, middle >= each->start && middle < each->end);

	return intent && intent->ownership == part->ownership &&
	       (part->ownership == PART_SHARED || intent->user == part->user);
}

/* A part moves only when two snapshots in a row agree on it. */
static void order_process(struct migrator *migrator, const struct snapshot *snapshot,
			  const struct snap_task *process, const struct part *first,
			  const struct part *end)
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
	if (identify(migrator, &managed->mover, snapshot, process->id) && orders.list.count)
		vec_add(&migrator->round, managed);
	else
		orders_free(&managed->orders);
}

static void order_all(struct migrator *migrator, const struct snapshot *snapshot)
{
	struct numbers *inside = &migrator->budget.scope.inside;
	const struct snap_task *each;
	AUTO_FREE struct intmap processes = { 0 };
	AUTO_FREE struct parts parts = { 0 };
	const struct part *first;

	inside->list.count = 0;
	for (size_t i = 0; (each = snapshot_any_process(snapshot, i)); i++) {
		if (each->exited || !(migrator_includes(migrator, each->serial) ||
				      intmap_get(&migrator->judged, (uint64_t)each->id)))
			continue;
		intmap_put(&processes, each->serial, (void *)each);
		vec_add(&inside->list, each->id);
	}
	numbers_sort(inside);
	partition(&parts, &migrator->usage, snapshot);
	first = parts.list.items;
	vec_each(part, &parts.list) {
		const struct snap_task *process = intmap_get(&processes, part->uses->process);

		if (part < vec_last(&parts.list) && part[1].uses->process == part->uses->process)
			continue;
		if (process)
			order_process(migrator, snapshot, process, first, part + 1);
		first = part + 1;
	}
}

static void forget_exited(struct migrator *migrator)
{
	struct managed_process *managed;

	intmap_each_safe(managed, &migrator->processes) {
		if (!managed->exited)
			continue;
		ledger_leave(&migrator->ledger, managed->service);
		managed_free(intmap_remove(&migrator->processes, managed->serial));
	}
}

/* Returns whether the journal is open. If it is not, the round is given up. */
static bool lock_for_round(struct migrator *migrator)
{
	*migrator->refusal.text = 0;
	if (migrator_lock(migrator, &migrator->refusal) == 0)
		return true;
	vec_each(managed, &migrator->round)
		orders_free(&(*managed)->orders);
	migrator->round.count = 0;
	return false;
}

static void take_snapshot(struct migrator *migrator, const struct snapshot *snapshot, FILE *news)
{
	const uint64_t length_ns =
		snapshot->until_ns - MAX(migrator->usage.until_ns, snapshot->from_ns);
	const bool done = !migrator->busy || mailbox_take(&migrator->finished, NO_WAIT);

	page_usage_add(&migrator->usage, snapshot);
	learn_services(migrator, snapshot);
	vec_each(process, &snapshot->processes) {
		struct managed_process *managed = intmap_get(&migrator->processes, process->serial);

		if (managed)
			managed->exited = process->exited;
	}
	if (done) {
		collect(migrator);
		order_all(migrator, snapshot);
	}
	ledger_measure(&migrator->ledger, snapshot);
	if (!done)
		return;
	forget_exited(migrator);
	if (news)
		ledger_tell_news(&migrator->ledger, news);
	if (!migrator->everyone && !migrator->budget.scope.inside.list.count)
		unlock(migrator);
	if (!migrator->round.count || snapshot->last || !lock_for_round(migrator))
		return;
	migrator->budget.until = clock_now() + (uint64_t)(WORKING_SHARE * (double)length_ns);
	intmap_clear(&migrator->budget.left, NULL);
	migrator->budget.scope.listed_at = clock_now() - length_ns;
	migrator->busy = true;
	worker_post(migrator->worker, migrator);
}

void migrator_take(struct migrator *migrator, const struct snapshot *snapshot, FILE *news)
{
	if (snapshot)
		take_snapshot(migrator, snapshot, news);
	else if (migrator->busy && mailbox_take(&migrator->finished, NO_WAIT))
		collect(migrator);
}

void migrator_halt(struct migrator *migrator)
{
	__atomic_store_n(&migrator->budget.halted, true, __ATOMIC_RELAXED);
}

bool migrator_is_busy(const struct migrator *migrator)
{
	return migrator->busy;
}

bool migrator_is_behind(const struct migrator *migrator)
{
	return migrator->behind;
}

bool migrator_sum(const struct migrator *migrator, struct moves *moves)
{
	idset_free(&moves->to);
	*moves = (struct moves){ 0 };
	moves_add(moves, &migrator->total.moves);
	return migrator->total.tried;
}

char *migrator_status(const struct migrator *migrator, uint64_t process)
{
	const struct managed_process *managed = intmap_get(&migrator->processes, process);
	char *status = ledger_status(&migrator->ledger,
				     managed ? managed->service : service_of(migrator, process));

	if (*migrator->refusal.text) {
		free(status);
		return text_escape(migrator->refusal.text);
	}
	return status ? status : xstrdup("Migrating: nothing to move so far.");
}

bool migrator_free(struct migrator *migrator, FILE *totals)
{
	bool stopped;

	migrator_halt(migrator);
	stopped = worker_free(migrator->worker, NULL, MOVER_STOP_NS);
	if (stopped && migrator->busy)
		collect(migrator);
	if (totals)
		ledger_tell_all(&migrator->ledger, totals);
	if (totals && !migrator->had_work)
		fprintf(totals, "numatop: There was nothing to move%s.\n",
			procfs_may_inspect("")
				? ""
				: " in your own processes; those of others take CAP_SYS_PTRACE");
	if (!stopped)
		return false;
	intmap_clear(&migrator->processes, managed_free);
	unlock(migrator);
	idset_free(&migrator->total.moves.to);
	intmap_clear(&migrator->judged, free);
	intmap_clear(&migrator->exceptions, NULL);
	intmap_clear(&migrator->services, NULL);
	ledger_free(&migrator->ledger);
	page_usage_free(&migrator->usage);
	vec_free(&migrator->round);
	mailbox_free(&migrator->finished, NULL);
	move_budget_free(&migrator->budget);
	free(migrator);
	return true;
}
