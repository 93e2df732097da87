#include "common/app/undo.h"

#include "common/migrate/levers.h"
#include "common/migrate/segments.h"
#include "common/sys/procfs.h"
#include "common/util/mailbox.h"

#include <signal.h>

struct undo_scope {
	const struct scope *scope;
	struct numbers members; /* Of its cgroup. */
	struct segment_index *segments;
};

static bool has_process(const struct undo_scope *chosen, int pid)
{
	char name[NAME_SIZE] = "";

	procfs_name("", pid, pid, name);
	return scope_reasons_of_pid(chosen->scope, pid) || numbers_have(&chosen->members, pid) ||
	       scope_reasons_after_rename(chosen->scope, 0, name);
}

/* A cgroup's change concerns all that is in or below it now. */
static bool shares_cgroup(const struct undo_scope *chosen, const struct change *change)
{
	AUTO_FREE char *folder = lever_cgroup(change);
	AUTO_FREE struct numbers pids = { 0 };

	if (folder)
		scope_read_cgroup(&(struct scope){ .cgroup = folder }, &pids);
	return vec_find(pid, &pids.list, has_process(chosen, (int)*pid));
}

static bool shares_segment(const struct undo_scope *chosen, const struct change *change)
{
	const uint64_t key = segment_of_change(change);
	const struct segment_views *views = key ? segment_index_find(chosen->segments, key) : NULL;

	return views && vec_find(view, &views->list, has_process(chosen, view->process.pid));
}

/* A change that outlives its process can still be asked for by that pid. */
static bool is_in_scope(const struct change *change, const void *context)
{
	const struct undo_scope *chosen = context;
	const int pid = change->task.pid;

	return (pid && (scope_reasons_of_pid(chosen->scope, pid) ||
			(has_process(chosen, pid) && identity_lives(&change->task)))) ||
	       shares_cgroup(chosen, change) || shares_segment(chosen, change);
}

/* The root of the cgroups stands for the machine, with its settings. */
static bool is_machine(const struct scope *scope)
{
	return scope->cgroup ? !file_exists("%s/../cgroup.procs", scope->cgroup)
			     : !scope_is_narrow(scope);
}

static int conclude(const struct undo_result *result, struct error *error)
{
	const size_t *counts = result->counts;

	if (!counts[RESTORED] && !counts[RESTORE_FOREIGN] && !counts[RESTORE_FAILED])
		printf("There was nothing to take back%s.\n",
		       result->others ? " in this scope" : "");
	if (result->others)
		puts("The journal holds other changes: numatop --undo --dry-run lists them.");
	if (counts[RESTORE_FAILED])
		return error_set(
			error, EAGAIN,
			"What could not go back stays in the journal, for a later --undo.");
	return 0;
}

int undo_main(const struct options *options, struct error *error)
{
	AUTO_FREE char *folder = undo_log_folder();
	AUTO(segment_index_free) struct segment_index segments = { 0 };
	struct undo_scope chosen = { &options->scope, .segments = &segments };
	const struct undo_request request = { NO_STEP,
					      is_machine(&options->scope) ? NULL : is_in_scope,
					      &chosen, lever_restore, stdout };
	struct move_budget budget = { &options->migration, .root = "", .until = NO_DEADLINE };
	struct undo_result result = { 0 };
	struct undo_log *log;
	int status;

	if (!file_exists("%s", folder))
		return geteuid() == 0 ? conclude(&result, error)
				      : error_set(error, EPERM,
						  "--undo needs root, since you have no journal of "
						  "your own in %s.",
						  folder);
	status = undo_log_open(&log, folder, error);
	if (status)
		return status;
	/* A reader that leaves early must not leave the work half done. */
	signal(SIGPIPE, SIG_IGN);
	setlinebuf(stdout);
	if (options->scope.cgroup)
		scope_read_cgroup(&options->scope, &chosen.members);
	status = undo_run(log, &request, &budget, &result);
	if (status)
		*error = result.trouble;
	undo_log_close(log);
	move_budget_free(&budget);
	idset_free(&result.moves.to);
	vec_free(&chosen.members.list);
	return status ?: conclude(&result, error);
}
