#include "common/sys/cpuset.h"

#include "common/sys/nodes.h"
#include "common/sys/procfs.h"
#include "common/sys/status.h"

#define CGROUPS "%s/sys/fs/cgroup"
#define MOST_THREADS 256

/* The folder of a task's cgroup in the hierarchy that has the cpusets; NULL if it has none. */
static char *find_cgroup(const char *root, long tid, bool *unified)
{
	AUTO_FREE char *text = file_read("%s/proc/%ld/cgroup", root, tid);
	const char *path = NULL;

	for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
		const char *id = strsep(&line, ":"), *controllers = strsep(&line, ":");

		*unified = !line || !strstr(controllers, "cpuset");
		if (!*unified)
			return xasprintf(CGROUPS "/cpuset%s", root, line);
		path = line && strcmp(id, "0") == 0 ? line : path;
	}
	return path ? xasprintf(CGROUPS "%s", root, path) : NULL;
}

/* A cgroup that has no cpuset of its own is under the nearest above it. */
static void confine(struct cpuset *cpuset, const char *root, long tid, const struct idset *affinity)
{
	const size_t top = (size_t)snprintf(NULL, 0, CGROUPS, root);
	bool unified = true;
	AUTO_FREE char *folder = find_cgroup(root, tid, &unified), *list = NULL;
	AUTO_FREE struct idset cpus = { 0 };

	/* One outside our cgroup namespace cannot be read, and so allows only what is known to
	 * work. */
	if (folder && strstr(folder, "/..")) {
		idset_filter(&cpuset->cpus, affinity, true);
		return;
	}
	for (; folder && !list && strlen(folder) >= top; *strrchr(folder, '/') = 0)
		list = file_read(unified ? "%s/cpuset.cpus.effective" : "%s/cpuset.effective_cpus",
				 folder);
	idset_parse_start(&cpus, list);
	if (list)
		idset_filter(&cpuset->cpus, &cpus, true);
}

static void read_threads(struct cpuset *cpuset, const char *root, int pid)
{
	AUTO_FREE struct numbers tids = { 0 };

	procfs_list_threads(&tids, root, pid);
	for (size_t i = 0; i < MIN(tids.list.count, MOST_THREADS); i++) {
		AUTO(status_free) struct task_status status;
		const struct idset *affinity = &status.cpus_allowed;

		status_read(&status, root, (int)tids.list.items[i]);
		if (idset_count(affinity) && !idset_equal(affinity, &cpuset->affinity)) {
			cpuset->pinned_apart = true;
			confine(cpuset, root, tids.list.items[i], affinity);
		}
	}
}

static void read_folder(struct cpuset *cpuset, const char *root, int pid)
{
	bool unified = true;
	AUTO_FREE char *folder = find_cgroup(root, pid, &unified);
	const bool own = folder && unified && !strstr(folder, "/..") &&
			 file_exists("%s/cpuset.mems", folder);
	AUTO_FREE char *mems = own ? file_read("%s/../cpuset.mems.effective", folder) : NULL;

	idset_parse_start(&cpuset->parent_mems, mems);
	cpuset->folder = mems ? xstrdup(folder) : NULL;
}

void cpuset_read(struct cpuset *cpuset, const char *root, int pid, const struct idset *affinity)
{
	AUTO_FREE struct idset isolated = { 0 };
	bool only_isolated = true;

	idset_merge(&cpuset->affinity, affinity);
	nodes_read_cpus(&cpuset->cpus, root, "online");
	nodes_read_cpus(&isolated, root, "isolated");
	idset_each(cpu, &cpuset->affinity)
		only_isolated &= idset_has(&isolated, cpu);
	idset_filter(&cpuset->cpus, only_isolated ? &cpuset->affinity : &isolated, only_isolated);
	confine(cpuset, root, pid, &cpuset->affinity);
	read_threads(cpuset, root, pid);
	read_folder(cpuset, root, pid);
}
