#include "common/act/actor.h"

#include "common/migrate/levers.h"
#include "common/migrate/move_job.h"
#include "common/sys/procfs.h"
#include "common/sys/status.h"
#include "common/util/clock.h"
#include "common/util/text.h"
#include "common/util/worker.h"

#include <linux/capability.h>
#include <unistd.h>

/* Most actions take less than this, and the next one then need not wait for another snapshot. */
#define BRIEF_NS (100 * NS_PER_MS)
#define GLANCE_US 2000
#define STOP_TIMEOUT_NS (5 * NS_PER_S)

/* An action, with those of its processes that were judged. */
struct deed {
	struct action action;
	VEC(struct identity) processes;
	struct identity thread; /* For ACTION_PIN_THREADS. */
	bool precedes_pages;
};

struct actor {
	struct migration_settings settings;
	struct undo_log *log;
	struct step_progress progress;
	struct error trouble;

	uint64_t step;
	uint64_t to_take_back; /* Once what is under way has stopped; or NO_STEP. */
	VEC(struct deed) deeds;
	size_t next;
	VEC(struct identity) service;
	struct arena arena;
	struct moves finished_moves; /* Of the jobs before this one. */
	struct move_job *job;

	/* A lever can wait for the kernel or for systemd. While `pulling`, the worker has the rest.
	 */
	struct worker *worker;
	struct mailbox pulled;
	bool pulling;
	int lever_status;
	bool lever_changed;
	struct error lever_error;
};

/* Takes what a lever_plan_*() returned. */
static int pull(struct actor *actor, int status, char *record, struct change change)
{
	AUTO_FREE char *owned = record;

	if (status || !owned)
		return status;
	change.step = actor->step;
	change.kind = CHANGE_LEVER;
	change.what = owned;
	if ((status = undo_log_add(actor->log, &change)))
		return error_set(&actor->lever_error, -status, "Cannot write to the journal: %s.",
				 strerror(-status));
	actor->lever_changed = true;
	return lever_apply(owned, &actor->lever_error);
}

/* A task that has ended meanwhile is no failure. */
static int pin(struct actor *actor, const struct deed *deed)
{
	if (deed->action.kind == ACTION_PIN_THREADS && !identity_lives(&deed->thread))
		return 0;
	vec_each(process, &deed->processes) {
		/* The heirs of a session's leader can be found without it. */
		const struct change change = { .task = *process,
					       .outlives_task =
						       getsid(process->pid) == process->pid };
		char *record;
		int status = lever_plan_affinity(&record, process, deed->thread.pid,
						 &deed->action.cpus, &actor->lever_error);

		status = pull(actor, status, record, change);
		if (status && status != -ESRCH)
			return status;
	}
	return 0;
}

static void pull_levers(void *context, void *job)
{
	struct actor *actor = context;
	const struct deed *deed = job;
	const enum action_kind kind = deed->action.kind;
	struct change change = { .outlives_task = true, .after_pages = deed->precedes_pages };
	char *record;
	int status;

	if (kind == ACTION_PIN_PROCESSES || kind == ACTION_PIN_THREADS) {
		actor->lever_status = pin(actor, deed);
		return;
	}
	if (actor->service.count)
		change.task = actor->service.items[0];
	status = kind == ACTION_SET_CPUSET_NODES
			 ? lever_plan_cpuset(&record, &deed->action, change.task.pid,
					     &actor->lever_error)
			 : lever_plan_setting(&record, &deed->action, &actor->lever_error);
	actor->lever_status = pull(actor, status, record, change);
}

static bool has_privilege(void)
{
	const uint64_t needed = 1 << CAP_SYS_NICE | 1 << CAP_SYS_PTRACE;
	AUTO(status_free) struct task_status status;

	return status_read(&status, "", getpid()) && geteuid() == 0 &&
	       (status.capabilities & needed) == needed;
}

int actor_open(struct actor **result, const struct migration_settings *settings,
	       struct error *error)
{
	struct undo_log *log;
	struct actor *actor;
	int status;

	if (!has_privilege())
		return error_set(error, EPERM,
				 "Nothing was changed. To carry out advice takes root, with "
				 "CAP_SYS_NICE and CAP_SYS_PTRACE.");
	if ((status = undo_log_open(&log, NULL, error)))
		return status;
	actor = xcalloc(1, sizeof(*actor));
	actor->settings = *settings;
	actor->log = log;
	actor->progress = (struct step_progress){ STEP_DONE, .trouble = actor->trouble.text };
	mailbox_init(&actor->pulled);
	/* A thread fails to start for want of memory. */
	actor->worker = xcheck(worker_new("numatop-actor", pull_levers, actor, &actor->pulled));
	*result = actor;
	return 0;
}

static void note_trouble(struct actor *actor, const char *sentence)
{
	AUTO_FREE char *inert = text_escape(sentence);

	if (!*actor->trouble.text)
		error_set(&actor->trouble, 0, "%s", inert);
}

static bool moves_pages(const struct action *action)
{
	return action->kind == ACTION_MOVE_ALL_PAGES || action->kind == ACTION_MIGRATE;
}

/* Returns false if it is still under way at the deadline. */
static bool await_lever(struct actor *actor, uint64_t deadline)
{
	if (!mailbox_take(&actor->pulled, deadline))
		return false;
	actor->pulling = false;
	actor->progress.changed |= actor->lever_changed;
	/* Each action needs the one before. */
	if (actor->lever_status) {
		note_trouble(actor, actor->lever_error.text);
		actor->next = actor->deeds.count;
	}
	return true;
}

static void count_moves(struct actor *actor, const struct move_progress *job)
{
	struct step_progress *progress = &actor->progress;

	if (progress->phase == STEP_TAKING_BACK && !actor->to_take_back) {
		progress->returned_bytes = job->moves.bytes[OUTCOME_MOVED];
		note_trouble(actor, job->undone.trouble.text);
		if (job->finished)
			progress->phase = STEP_TAKEN_BACK;
		return;
	}
	idset_free(&progress->moves.to);
	progress->moves = (struct moves){ 0 };
	moves_add(&progress->moves, &actor->finished_moves);
	moves_add(&progress->moves, &job->moves);
	progress->changed |= progress->moves.bytes[OUTCOME_MOVED] > 0;
	if (job->finished)
		moves_add(&actor->finished_moves, &job->moves);
}

static bool await_job(struct actor *actor, const struct snapshot *snapshot, uint64_t deadline)
{
	const struct move_progress *job = move_job_follow(actor->job, snapshot);

	for (; !job->finished && clock_now() < deadline; job = move_job_follow(actor->job, NULL))
		usleep(GLANCE_US);
	count_moves(actor, job);
	if (!job->finished)
		return false;
	move_job_free(actor->job);
	actor->job = NULL;
	return true;
}

static void start_deed(struct actor *actor, struct deed *deed)
{
	if (moves_pages(&deed->action)) {
		actor->job =
			move_job_start(actor->log, actor->step, &actor->settings, &deed->action,
				       deed->processes.items, deed->processes.count);
		return;
	}
	actor->pulling = true;
	worker_post(actor->worker, deed);
}

/* Goes on until it has to wait beyond the deadline. Returns whether there is nothing left to do. */
static bool advance(struct actor *actor, const struct snapshot *snapshot, uint64_t deadline)
{
	for (;; snapshot = NULL) {
		if ((actor->pulling && !await_lever(actor, deadline)) ||
		    (actor->job && !await_job(actor, snapshot, deadline)))
			return false;
		if (actor->to_take_back) {
			actor->job = move_job_take_back(actor->log, actor->to_take_back,
							&actor->settings, lever_restore);
			actor->to_take_back = NO_STEP;
			actor->next = actor->deeds.count;
			*actor->trouble.text = 0;
		} else if (actor->next < actor->deeds.count) {
			start_deed(actor, &actor->deeds.items[actor->next++]);
		} else {
			break;
		}
	}
	if (actor->progress.phase == STEP_WORKING)
		actor->progress.phase = STEP_DONE;
	return true;
}

/* A setting that was changed only for the time of a move, as KSM's is, still gets its value. */
static void stop(struct actor *actor)
{
	size_t kept = actor->next;

	for (size_t i = actor->next; i < actor->deeds.count; i++) {
		const struct deed deed = actor->deeds.items[i];

		if (deed.action.kind != ACTION_WRITE_SETTING)
			continue;
		actor->deeds.items[i] = actor->deeds.items[kept];
		actor->deeds.items[kept++] = deed;
	}
	for (; actor->deeds.count > kept; actor->deeds.count--)
		vec_free(&vec_last(&actor->deeds)->processes);
	if (actor->job)
		move_job_halt(actor->job);
}

/* Returns false if something is still under way at the deadline. Taking back has none. */
static bool finish(struct actor *actor, uint64_t deadline)
{
	do
		stop(actor);
	while (!advance(actor, NULL, clock_now() + BRIEF_NS) &&
	       (clock_now() < deadline ||
		(actor->progress.phase == STEP_TAKING_BACK && !actor->to_take_back)));
	return !actor->pulling && !actor->job;
}

static void forget_step(struct actor *actor)
{
	vec_each(deed, &actor->deeds)
		vec_free(&deed->processes);
	vec_free(&actor->deeds);
	vec_free(&actor->service);
	arena_free(&actor->arena);
	idset_free(&actor->progress.moves.to);
	idset_free(&actor->finished_moves.to);
	actor->arena = (struct arena){ 0 };
	actor->finished_moves = (struct moves){ 0 };
	actor->progress = (struct step_progress){ .trouble = actor->trouble.text };
	actor->next = 0;
	actor->lever_changed = false;
	*actor->trouble.text = 0;
}

bool actor_close(struct actor *actor)
{
	if (!actor)
		return true;
	if (!finish(actor, clock_now() + STOP_TIMEOUT_NS) ||
	    !worker_free(actor->worker, NULL, STOP_TIMEOUT_NS))
		return false;
	forget_step(actor);
	mailbox_free(&actor->pulled, NULL);
	undo_log_close(actor->log);
	free(actor);
	return true;
}

static struct action copy_action(struct arena *arena, const struct action *action)
{
	struct action copy = *action;

	copy.cpus = copy.nodes = (struct idset){ 0 };
	idset_merge(&copy.cpus, &action->cpus);
	idset_merge(&copy.nodes, &action->nodes);
	copy.folder = arena_text(arena, action->folder);
	copy.unit = arena_text(arena, action->unit);
	copy.drop_in = arena_text(arena, action->drop_in);
	copy.setting = arena_text(arena, action->setting);
	copy.next = NULL;
	return *action_keep(arena, copy);
}

/* Another thread of the service may have taken the id since the snapshot. */
static void add_thread(struct actor *actor, struct deed deed, const struct snapshot *snapshot,
		       int tid)
{
	const int pid = procfs_ids("", tid).pid;
	const struct identity *process = vec_find(each, &actor->service, each->pid == pid);

	if (!process || !identity_read(&deed.thread, tid) ||
	    deed.thread.started * (NS_PER_S / (uint64_t)sysconf(_SC_CLK_TCK)) > snapshot->boot_ns)
		return;
	vec_add(&deed.processes, *process);
	vec_add(&actor->deeds, deed);
}

static void add_deeds(struct actor *actor, const struct snapshot *snapshot,
		      const struct action *action)
{
	struct deed deed = { copy_action(&actor->arena, action) };
	struct identity process;

	/* What is left out only prints, or is lasting configuration. */
	if (action->kind == ACTION_PIN_THREADS) {
		for (size_t i = 0; i < action->task_count; i++)
			add_thread(actor, deed, snapshot, action->tasks[i]);
	} else if (action->kind == ACTION_PIN_PROCESSES || moves_pages(action)) {
		for (size_t i = 0; i < action->task_count; i++)
			if (identity_of_judged(&process, snapshot, action->tasks[i]))
				vec_add(&deed.processes, process);
		if (deed.processes.count)
			vec_add(&actor->deeds, deed);
	} else if (action->kind == ACTION_WRITE_SETTING ||
		   (action->kind == ACTION_SET_CPUSET_NODES && !action->lasting)) {
		for (const struct action *later = action->next; later; later = later->next)
			deed.precedes_pages |= moves_pages(later);
		vec_add(&actor->deeds, deed);
	}
}

uint64_t actor_begin(struct actor *actor, const struct snapshot *snapshot,
		     const struct workload *service, const struct action *actions)
{
	struct identity process;

	finish(actor, NO_DEADLINE);
	forget_step(actor);
	actor->step = undo_log_new_step(actor->log);
	for (size_t i = 0; service && i < service->pids.count; i++)
		if (identity_of_judged(&process, snapshot, service->pids.items[i]))
			vec_add(&actor->service, process);
	actor->progress.target_gone = service && !actor->service.count;
	for (; actions && !actor->progress.target_gone; actions = actions->next)
		add_deeds(actor, snapshot, actions);
	advance(actor, NULL, clock_now() + BRIEF_NS);
	return actor->step;
}

void actor_take_back(struct actor *actor, uint64_t step)
{
	if (step != actor->step || actor->progress.phase == STEP_TAKING_BACK) {
		finish(actor, NO_DEADLINE);
		forget_step(actor);
	}
	if (actor->job)
		move_job_halt(actor->job);
	actor->step = actor->to_take_back = step;
	actor->progress.phase = step == NO_STEP ? STEP_TAKEN_BACK : STEP_TAKING_BACK;
	advance(actor, NULL, clock_now() + BRIEF_NS);
}

const struct step_progress *actor_follow(struct actor *actor, const struct snapshot *snapshot)
{
	advance(actor, snapshot, clock_now() + BRIEF_NS);
	if (actor->service.count)
		actor->progress.target_gone =
			!vec_find(each, &actor->service, identity_lives(each));
	return &actor->progress;
}
