/*
 * The CPUs of a process's threads, or of one of them. Threads and children that are born later are
 * its heirs: they inherit our mask, and so have to lose it too.
 */
#include "common/migrate/lever_kind.h"

#include "common/sys/affinity.h"
#include "common/sys/cpuset.h"
#include "common/sys/procfs.h"
#include "common/sys/task_stat.h"

#include <inttypes.h>
#include <unistd.h>

/* The mask of a thread that had all that its cpuset allows. It is to grow with that again. */
#define UNCONFINED "any"
/* A thread can start another between our listing and our call. */
#define MOST_PASSES 4
#define MOST_GENERATIONS 64

enum affinity_word {
	PID = 1,
	STARTED,
	TID,	    /* 0 for all. */
	PLANNED_AT, /* In the unit of start times. */
	CPUS,
	HEIRS_MASK,
	WORDS, /* Then, by ascending id, each thread's id, start time and mask. */
	THREAD_WORDS = 3
};

struct former_mask {
	int tid;
	uint64_t started;
	const char *mask;
};

struct pinning {
	struct identity process;
	int tid;
	uint64_t planned_at;
	struct idset cpus;
	const char *heirs_mask;
	VEC(struct former_mask) threads;

	bool dry_run;
	int changed, left_alone, failure; /* Counts of threads, and an errno. */
};

static struct pinning pinning_of(const struct lever_words *words)
{
	char *const *word = words->list.items;
	struct pinning pinning = {
		{ .pid = (int)strtol(word[PID], NULL, 10),
		  .started = strtoull(word[STARTED], NULL, 10) },
		(int)strtol(word[TID], NULL, 10),
		strtoull(word[PLANNED_AT], NULL, 10),
		.heirs_mask = word[HEIRS_MASK],
	};

	idset_parse_start(&pinning.cpus, word[CPUS]);
	for (size_t i = WORDS; i + THREAD_WORDS <= words->list.count; i += THREAD_WORDS)
		vec_add(&pinning.threads,
			(struct former_mask){ (int)strtol(word[i], NULL, 10),
					      strtoull(word[i + 1], NULL, 10), word[i + 2] });
	return pinning;
}

static void pinning_free(struct pinning *pinning)
{
	idset_free(&pinning->cpus);
	vec_free(&pinning->threads);
}

static int has_gone(int task, struct error *error)
{
	return error_set(error, ESRCH, "Task %d has ended.", task);
}

/* Whether it has what the kernel makes of this mask, within its present cpuset. */
static bool has_mask(int tid, const struct idset *mask)
{
	AUTO_FREE struct idset now = { 0 }, allowed = { 0 }, both = { 0 };

	affinity_get(tid, &now);
	if (idset_equal(&now, mask))
		return true;
	cpuset_read_allowed_cpus(&allowed, "", tid);
	idset_merge(&both, mask);
	idset_filter(&both, &allowed, true);
	return idset_equal(&now, idset_count(&both) ? &both : &allowed);
}

static char *spell_mask(int tid)
{
	AUTO_FREE struct idset now = { 0 };

	if (has_mask(tid, &now))
		return xstrdup(UNCONFINED);
	affinity_get(tid, &now);
	return idset_format(&now);
}

int lever_plan_affinity(char **record, const struct identity *process, int tid,
			const struct idset *cpus, struct error *error)
{
	AUTO(lever_words_free) struct lever_words words = { 0 };
	AUTO_FREE struct numbers tids = { 0 };
	bool differs = false, others_have_it = false;
	struct task_stat stat;

	*record = NULL;
	lever_words_add(&words, "%s", lever_affinity.name);
	lever_words_add(&words, "%d", process->pid);
	lever_words_add(&words, "%" PRIu64, process->started);
	lever_words_add(&words, "%d", tid);
	lever_words_add(&words, "%" PRIu64, task_ticks_since_boot());
	lever_words_add_ids(&words, cpus);
	vec_add(&words.list, NULL);
	procfs_list_threads(&tids, "", process->pid);
	vec_each(each, &tids.list) {
		AUTO_FREE struct idset now = { 0 };

		affinity_get((int)*each, &now);
		if (tid && tid != *each) {
			others_have_it |= idset_equal(&now, cpus);
		} else if (task_stat_read(&stat, "", process->pid, (int)*each) && !stat.exiting) {
			differs |= !idset_equal(&now, cpus);
			lever_words_add(&words, "%ld", *each);
			lever_words_add(&words, "%" PRIu64, stat.started);
			vec_add(&words.list, idset_equal(&now, cpus) ? idset_format(cpus)
								     : spell_mask((int)*each));
			if (*each == process->pid || !words.list.items[HEIRS_MASK]) {
				free(words.list.items[HEIRS_MASK]);
				words.list.items[HEIRS_MASK] = xstrdup(*vec_last(&words.list));
			}
		}
	}
	if (words.list.count == WORDS || !identity_lives(process))
		return has_gone(tid ?: process->pid, error);
	/* An heir may then have it from another thread, and by right. */
	if (others_have_it) {
		free(words.list.items[HEIRS_MASK]);
		words.list.items[HEIRS_MASK] = idset_format(cpus);
	}
	if (differs)
		*record = lever_words_encode(&words);
	return 0;
}

/* NULL for a thread that was not there at the time. */
static const char *former_mask(const struct pinning *pinning, int tid, uint64_t started)
{
	const size_t at = vec_lower_bound(each, &pinning->threads, each->tid < tid);
	const struct former_mask *found =
		at < pinning->threads.count ? &pinning->threads.items[at] : NULL;

	return found && found->tid == tid && found->started == started ? found->mask : NULL;
}

static void note(struct pinning *pinning, int status)
{
	pinning->changed += !status;
	if (status && status != -ESRCH)
		pinning->failure = -status;
}

static void pin_threads(struct pinning *pinning)
{
	AUTO_FREE struct numbers tids = { 0 };
	struct task_stat stat;

	procfs_list_threads(&tids, "", pinning->process.pid);
	vec_each(each, &tids.list) {
		const int tid = (int)*each;

		if ((!pinning->tid || pinning->tid == tid) && !has_mask(tid, &pinning->cpus) &&
		    task_stat_read(&stat, "", pinning->process.pid, tid) && !stat.exiting &&
		    (!pinning->tid || former_mask(pinning, tid, stat.started)))
			note(pinning, affinity_set(tid, &pinning->cpus));
	}
}

static char *describe(const struct lever_words *words)
{
	const bool whole = strcmp(words->list.items[TID], "0") == 0;

	return xasprintf("the affinity of %s %s", whole ? "process" : "thread",
			 words->list.items[whole ? PID : TID]);
}

static int conclude(const struct lever_words *words, const struct pinning *pinning,
		    struct error *error)
{
	AUTO_FREE char *what = describe(words);

	if (pinning->failure)
		return error_set(error, EIO, "Cannot set %s: %s.", what,
				 strerror(pinning->failure));
	if (pinning->left_alone)
		return error_set(error, EBUSY,
				 "Left %s as it is for %d thread%s, since someone else has changed "
				 "it.",
				 what, pinning->left_alone, pinning->left_alone == 1 ? "" : "s");
	return 0;
}

static int apply(const struct lever_words *words, struct error *error)
{
	AUTO(pinning_free) struct pinning pinning = pinning_of(words);

	if (!identity_lives(&pinning.process))
		return has_gone(pinning.process.pid, error);
	for (int pass = 0; pass < MOST_PASSES && identity_lives(&pinning.process); pass++) {
		pinning.changed = 0;
		pin_threads(&pinning);
		if (!pinning.changed)
			break;
	}
	return conclude(words, &pinning, error);
}

static void unpin_threads(struct pinning *pinning, int pid)
{
	AUTO_FREE struct numbers tids = { 0 };
	struct task_stat stat;

	procfs_list_threads(&tids, "", pid);
	vec_each(each, &tids.list) {
		const int tid = (int)*each;
		AUTO_FREE struct idset mask = { 0 };
		const char *own;

		if (!task_stat_read(&stat, "", pid, tid) || stat.exiting)
			continue;
		own = former_mask(pinning, tid, stat.started);
		if (!own && stat.started < pinning->planned_at)
			continue;
		idset_parse_start(&mask, own ?: pinning->heirs_mask);
		if (idset_equal(&mask, &pinning->cpus))
			continue;
		if (has_mask(tid, &pinning->cpus))
			note(pinning,
			     pinning->dry_run
				     ? 0
				     : affinity_set(tid, idset_count(&mask) ? &mask : NULL));
		else if (own && !has_mask(tid, &mask))
			pinning->left_alone++;
	}
}

/* An orphan no longer names its parent. But only descendants can be in a process's own session. */
static bool is_heir(const struct pinning *pinning, int pid)
{
	const int ancestor = pinning->process.pid;
	struct task_stat stat;

	for (int i = 0; i < MOST_GENERATIONS; i++, pid = stat.parent) {
		if (pid == ancestor || !task_stat_read(&stat, "", pid, pid) ||
		    stat.started < pinning->planned_at)
			return false;
		if (stat.parent == ancestor ||
		    (getsid(pid) == ancestor && getsid(stat.parent) != ancestor))
			return true;
	}
	return false;
}

static int restore(const struct lever_words *words, bool dry_run, struct error *error)
{
	AUTO(pinning_free) struct pinning pinning = pinning_of(words);
	AUTO_FREE struct numbers pids = { 0 };
	bool any = false;
	struct task_stat stat;

	pinning.dry_run = dry_run;
	for (int pass = 0; pass < MOST_PASSES; pass++) {
		const int pid = pinning.process.pid;
		const bool reused = task_stat_read(&stat, "", pid, pid) &&
				    stat.started != pinning.process.started;

		pinning.changed = pinning.left_alone = 0;
		if (identity_lives(&pinning.process))
			unpin_threads(&pinning, pid);
		procfs_list_processes(&pids, "");
		vec_each(other, &pids.list)
			if (!reused && is_heir(&pinning, (int)*other))
				unpin_threads(&pinning, (int)*other);
		if (!pinning.changed)
			break;
		any = true;
	}
	return conclude(words, &pinning, error) ?: any;
}

const struct lever_kind lever_affinity = { "affinity", WORDS, apply, restore, describe };
