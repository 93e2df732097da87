#include "common/migrate/move_job.h"

#include "common/migrate/migrator.h"
#include "common/util/worker.h"

/* It has finished when so many intervals in a row have had nothing more to move. */
#define QUIET_INTERVALS 3

struct move_job {
	struct migration_settings settings;
	struct move_progress progress;
	bool halted;

	/* For ACTION_MIGRATE, which has a thread of its own. */
	struct migrator *migrator;
	double seconds_left;
	uint64_t until_ns; /* Of the last snapshot. */
	int quiet_intervals;

	/* For the other two. The worker has the rest to itself until it has finished. */
	struct worker *worker;
	struct mailbox finished;
	struct move_budget budget;
	struct undo_result result;
	struct undo_log *log;
	struct undo_request request; /* With no `restore`, it is ACTION_MOVE_ALL_PAGES. */
	VEC(struct identity) processes;
	struct idset from;
	int to;
};

static void move_all(struct move_job *job, const struct identity *process)
{
	struct mover mover = { *process };
	struct orders orders = { 0 };

	if (mover_read(&mover, &job->result.moves)) {
		vec_each(region, &mover.space.maps.regions)
			vec_add(&orders.list,
				(struct order){ region->mapping.start, region->mapping.end, job->to,
						.from = &job->from });
	}
	mover_run(&mover, &orders, &job->budget, &job->result.moves);
	orders_free(&orders);
	mover_close(&mover);
}

static void work(void *context, void *unused)
{
	struct move_job *job = context;

	(void)unused;
	if (job->request.restore && undo_run(job->log, &job->request, &job->budget, &job->result))
		job->result.counts[RESTORE_FAILED]++;
	vec_each(process, &job->processes)
		if (!__atomic_load_n(&job->budget.halted, __ATOMIC_RELAXED))
			move_all(job, process);
}

static struct move_job *job_new(const struct migration_settings *settings)
{
	struct move_job *job = xcalloc(1, sizeof(*job));

	job->settings = *settings;
	job->budget = (struct move_budget){ &job->settings, .root = "", .until = NO_DEADLINE };
	mailbox_init(&job->finished);
	return job;
}

static struct move_job *start_worker(struct move_job *job)
{
	job->worker = xcheck(worker_new("numatop-mover", work, job, &job->finished));
	worker_post(job->worker, job);
	return job;
}

struct move_job *move_job_start(struct undo_log *log, uint64_t step,
				const struct migration_settings *settings,
				const struct action *action, const struct identity *processes,
				size_t count)
{
	struct move_job *job = job_new(settings);

	job->settings.force = action->mode == MIGRATE_FORCE;
	job->settings.interleave = action->mode == MIGRATE_INTERLEAVE;
	if (action->kind == ACTION_MIGRATE) {
		job->migrator = migrator_new_for_step(&job->settings, log, step, processes, count);
		job->seconds_left = action->seconds;
		return job;
	}
	job->budget.log = log;
	job->budget.step = step;
	job->budget.scope.listed_at = clock_now();
	for (size_t i = 0; i < count; i++) {
		vec_add(&job->processes, processes[i]);
		vec_add(&job->budget.scope.inside.list, processes[i].pid);
	}
	numbers_sort(&job->budget.scope.inside);
	idset_merge(&job->from, &action->nodes);
	job->to = action->to;
	return start_worker(job);
}

struct move_job *move_job_take_back(struct undo_log *log, uint64_t step,
				    const struct migration_settings *settings, restore_fn *restore)
{
	struct move_job *job = job_new(settings);

	job->log = log;
	job->request = (struct undo_request){ step, .restore = restore };
	return start_worker(job);
}

/* Few samples can take long to show the first thing to move, so quiet counts only after that. */
static void follow_migrator(struct move_job *job, const struct snapshot *snapshot)
{
	struct moves *moves = &job->progress.moves;
	const uint64_t before = moves->bytes[OUTCOME_MOVED];
	const bool is_new = snapshot && snapshot->until_ns > job->until_ns;
	bool tried;

	if (job->halted || is_new)
		migrator_take(job->migrator, job->halted ? NULL : snapshot, NULL);
	tried = migrator_sum(job->migrator, moves);
	if (is_new && !job->halted) {
		job->seconds_left -=
			(double)(snapshot->until_ns - MAX(job->until_ns, snapshot->from_ns)) /
			NS_PER_S * !migrator_is_behind(job->migrator);
		job->until_ns = snapshot->until_ns;
		job->quiet_intervals = tried && moves->bytes[OUTCOME_MOVED] == before &&
						       !migrator_is_behind(job->migrator)
					       ? job->quiet_intervals + 1
					       : 0;
		if (job->quiet_intervals >= QUIET_INTERVALS || job->seconds_left <= 0)
			move_job_halt(job);
	}
	job->progress.finished = job->halted && !migrator_is_busy(job->migrator);
}

const struct move_progress *move_job_follow(struct move_job *job, const struct snapshot *snapshot)
{
	struct move_progress *progress = &job->progress;

	if (progress->finished)
		return progress;
	if (job->migrator)
		follow_migrator(job, snapshot);
	else if (mailbox_take(&job->finished, NO_WAIT))
		*progress = (struct move_progress){ true, job->result.moves, job->result };
	else
		progress->moves.bytes[OUTCOME_MOVED] =
			__atomic_load_n(&job->budget.moved_bytes, __ATOMIC_RELAXED);
	return progress;
}

void move_job_halt(struct move_job *job)
{
	job->halted = true;
	if (job->migrator)
		migrator_halt(job->migrator);
	else
		__atomic_store_n(job->request.restore ? &job->budget.unlimited
						      : &job->budget.halted,
				 true, __ATOMIC_RELAXED);
}

bool move_job_free(struct move_job *job)
{
	if (!job)
		return true;
	move_job_halt(job);
	/* A job that has not begun would otherwise never be done. */
	if (job->request.restore && !job->progress.finished)
		mailbox_take(&job->finished, NO_DEADLINE);
	if (job->migrator ? !migrator_free(job->migrator, NULL)
			  : !worker_free(job->worker, NULL, MOVER_STOP_NS))
		return false;
	idset_free(job->migrator ? &job->progress.moves.to : &job->result.moves.to);
	idset_free(&job->from);
	vec_free(&job->processes);
	move_budget_free(&job->budget);
	mailbox_free(&job->finished, NULL);
	free(job);
	return true;
}
