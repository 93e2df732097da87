#include "common/sys/resctrl.h"

#include "common/sys/procfs.h"
#include "common/util/clock.h"
#include "common/util/file.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <math.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#define GROUP_PREFIX "numatop-"

void resctrl_release(struct resctrl *resctrl)
{
	if (resctrl->group)
		rmdir(resctrl->group);
	free(resctrl->group);
	resctrl->group = NULL;
	resctrl->read_at = 0;
	vec_free(&resctrl->total.bytes);
	vec_free(&resctrl->local.bytes);
}

/* `pattern` is taken from the root and from each control group. */
static void find(glob_t *found, const struct resctrl *resctrl, const char *pattern)
{
	AUTO_FREE char *both = xasprintf("%s/{,*/}%s", resctrl->root, pattern);

	if (glob(both, GLOB_BRACE, NULL, found))
		found->gl_pathc = 0;
}

static bool lists_any(const char *group, const struct numbers *tids)
{
	AUTO_FREE struct numbers members = { 0 };

	file_read_numbers(&members, "%s/tasks", group);
	vec_each(member, &members.list)
		if (numbers_have(tids, *member))
			return true;
	return false;
}

/* Only a crash or SIGKILL makes numatop leave its group behind; its pid may be ours by now. */
static bool is_abandoned(const char *group)
{
	const char *name = strrchr(group, '/') + 1;
	char *end;
	long owner;

	if (strncmp(name, GROUP_PREFIX, strlen(GROUP_PREFIX)) != 0)
		return false;
	owner = strtol(name + strlen(GROUP_PREFIX), &end, 10);
	return !*end && owner > 0 &&
	       (owner == getpid() || (kill((pid_t)owner, 0) && errno == ESRCH));
}

static int check_others(const struct resctrl *resctrl, const struct numbers *tids,
			struct error *error)
{
	glob_t groups = { 0 };
	int status = 0;

	find(&groups, resctrl, "mon_groups/*");
	for (size_t i = 0; i < groups.gl_pathc; i++) {
		const char *group = groups.gl_pathv[i];

		if (is_abandoned(group) && rmdir(group) == 0)
			continue;
		if (lists_any(group, tids))
			status = error_set(error, EBUSY,
					   "It is in the monitoring group '%s', and is left there.",
					   strrchr(group, '/') + 1);
	}
	globfree(&groups);
	return status;
}

/* Under the task's control group, so that its allocation stays as it is. */
static int make_group(struct resctrl *resctrl, const struct numbers *tids, struct error *error)
{
	const char *parent = resctrl->root;
	glob_t controls = { 0 };
	char *group;

	find(&controls, resctrl, "mon_groups");
	for (size_t i = 0; i < controls.gl_pathc; i++) {
		*strrchr(controls.gl_pathv[i], '/') = 0;
		if (lists_any(controls.gl_pathv[i], tids))
			parent = controls.gl_pathv[i];
	}
	group = xasprintf("%s/mon_groups/" GROUP_PREFIX "%d", parent, getpid());
	globfree(&controls);
	if (mkdir(group, 0755) == 0) {
		resctrl->group = group;
		return 0;
	}
	error_set(error, errno, "Cannot make a monitoring group. %s.",
		  errno == ENOSPC ? "All monitoring ids are in use" : strerror(errno));
	free(group);
	return -EIO;
}

/* A thread that is born later inherits the group. */
static int join(const struct resctrl *resctrl, const struct numbers *tids, struct error *error)
{
	AUTO_FREE char *path = xasprintf("%s/tasks", resctrl->group);
	const int fd = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
	int code = fd < 0 ? errno : 0;

	vec_each(tid, &tids->list)
		if (fd >= 0 && dprintf(fd, "%ld\n", *tid) < 0 && errno != ESRCH)
			code = errno;
	if (fd >= 0)
		close(fd);
	return code ? error_set(error, code, "Cannot put every thread in a monitoring group. %s.",
				strerror(code))
		    : 0;
}

static int start(struct resctrl *resctrl, int pid, int tid, struct error *error)
{
	AUTO_FREE struct numbers tids = { 0 };
	int status;

	resctrl_release(resctrl);
	if (!file_exists("%s/info", resctrl->root))
		return error_set(error, ENOENT,
				 "resctrl is not mounted: mount -t resctrl resctrl %s",
				 resctrl->root);
	if (!file_exists("%s/info/L3_MON", resctrl->root))
		return error_set(error, ENOENT, "This processor does not monitor its cache.");
	if (tid)
		vec_add(&tids.list, tid);
	else
		procfs_list_threads(&tids, "", pid);

	status = tids.list.count ? check_others(resctrl, &tids, error)
				 : error_set(error, ESRCH, "It has exited.");
	if (status == 0)
		status = make_group(resctrl, &tids, error);
	if (status == 0)
		status = join(resctrl, &tids, error);
	if (status)
		resctrl_release(resctrl);
	return status;
}

/*
 * Over all L3 domains. One in which the task does not run reads "Unavailable" on AMD, and then
 * adds what `known` has for it, or nothing if that is NULL. Any other word spoils the sum.
 */
static double sum(const struct resctrl *resctrl, const char *event, struct domain_counts *known)
{
	AUTO_FREE struct numbers domains = { 0 };
	double total = 0;
	bool any = false;

	file_list_numbered(&domains, "mon_L3_", "%s/mon_data", resctrl->group);
	for (size_t i = 0; i < domains.list.count; i++) {
		AUTO_FREE char *text = file_read("%s/mon_data/mon_L3_%02ld/%s", resctrl->group,
						 domains.list.items[i], event);
		const bool available = !text || strcmp(text, "Unavailable") != 0;
		const double value =
			text && isdigit((unsigned char)*text) ? strtod(text, NULL) : NAN;

		any |= available;
		if (known)
			vec_extend(&known->bytes, i + 1);
		if (known && available)
			known->bytes.items[i] = value;
		total += known ? known->bytes.items[i] : available ? value : 0;
	}
	return any ? total : NAN;
}

static double rate(const struct resctrl *resctrl, struct domain_counts *known, const char *event,
		   uint64_t now)
{
	double gain = 0;

	vec_each(bytes, &known->bytes)
		gain -= *bytes;
	gain += sum(resctrl, event, known);
	if (!resctrl->read_at || !(gain >= 0))
		return NAN;
	return gain / (double)(now - resctrl->read_at) * NS_PER_S;
}

void resctrl_read(struct resctrl *resctrl, int pid, int tid, struct cache_use *use)
{
	uint64_t now;

	*use = (struct cache_use){ NAN, NAN, NAN, { "" } };
	if ((!resctrl->group || resctrl->pid != pid || resctrl->tid != tid) &&
	    start(resctrl, pid, tid, &use->problem))
		return;
	now = clock_now();
	resctrl->pid = pid;
	resctrl->tid = tid;
	use->occupancy = sum(resctrl, "llc_occupancy", NULL);
	use->total_rate = rate(resctrl, &resctrl->total, "mbm_total_bytes", now);
	use->local_rate = rate(resctrl, &resctrl->local, "mbm_local_bytes", now);
	resctrl->read_at = now;
}
