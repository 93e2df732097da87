#include "common/sys/cpuset.h"

#include "common/sys/cgroup_namespace.h"
#include "common/sys/nodes.h"
#include "common/sys/procfs.h"
#include "common/sys/status.h"
#include "common/sys/unit_files.h"

#define CGROUPS "%s/sys/fs/cgroup"
#define MOST_THREADS 256

/* The folder of a task's cgroup in the hierarchy that has the cpusets; NULL if it has none. */
static char *find_cgroup(const char *root, long tid, bool *unified)
{
	AUTO_FREE char *text = file_read("%s/proc/%ld/cgroup", root, tid);
	AUTO_FREE char *path = NULL;

	for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
		const char *id = strsep(&line, ":"), *controllers = strsep(&line, ":");

		*unified = !line || !strstr(controllers, "cpuset");
		if (!*unified)
			return xasprintf(CGROUPS "/cpuset%s", root, line);
		if (line && !path && strcmp(id, "0") == 0)
			path = cgroup_namespace_resolve(root, line);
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

void cpuset_read_allowed_cpus(struct idset *cpus, const char *root, int tid)
{
	struct cpuset cpuset = { 0 };

	nodes_read_cpus(&cpuset.cpus, root, "online");
	confine(&cpuset, root, tid, &cpuset.affinity);
	*cpus = cpuset.cpus;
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

static enum cpuset_manager manager_of(const struct unit_files *unit, const char *path, bool unified)
{
	if (!unified || strstr(path, "slurmstepd.scope"))
		return CPUSET_FIXED;
	if (!unit->name)
		return CPUSET_BY_HAND;
	return unit->transient || strstr(unit->name, ".scope") ? CPUSET_OF_TRANSIENT
							       : CPUSET_OF_UNIT;
}

/* One cgroup on the way from a process's up to the root. */
struct cgroup {
	const char *root, *folder;
	struct unit_files unit;
};

static void blame(struct binder *binder, const struct cgroup *cgroup, const char *file,
		  const char *key)
{
	const struct unit_setting setting = unit_files_read(&cgroup->unit, key);

	free(binder->setting);
	free(binder->place);
	if (setting.value)
		*binder = (struct binder){ BINDER_UNIT, xasprintf("%s=", key),
					   xstrdup(setting.file) };
	else
		*binder = (struct binder){ BINDER_CGROUP, xstrdup(file),
					   xstrdup(cgroup->folder + strlen(cgroup->root)) };
	free(setting.value);
}

/* Gives an empty set unless the file has some of `all` and lacks some. */
static struct idset read_subset(const struct cgroup *cgroup, const char *file,
				const struct idset *all)
{
	AUTO_FREE char *list = file_read("%s/%s", cgroup->folder, file);
	struct idset ids = { 0 };

	idset_parse_start(&ids, list);
	idset_each(id, all)
		if (!idset_has(&ids, id))
			return ids;
	idset_free(&ids);
	return ids;
}

/* Of several cgroups that limit it, the narrowest is what binds. */
static bool is_narrowest(int *fewest, const struct idset *ids)
{
	const int count = idset_count(ids);

	if (!count || (*fewest && count >= *fewest))
		return false;
	*fewest = count;
	return true;
}

static void add_limit(struct cpuset *cpuset, const struct cgroup *cgroup,
		      enum cpuset_manager manager, struct idset mems)
{
	const bool has_files = manager == CPUSET_OF_UNIT;

	vec_add(&cpuset->limits,
		(struct cpuset_limit){
			xstrdup(cgroup->folder), mems, manager, xstrdup(cgroup->unit.name),
			has_files ? unit_files_name_drop_in(&cgroup->unit) : NULL,
			has_files &&
				unit_files_outrank_runtime(&cgroup->unit, "AllowedMemoryNodes") });
}

void cpuset_trace(struct cpuset *cpuset, struct binders *binders, const char *root, int pid)
{
	bool unified = true;
	AUTO_FREE char *folder = find_cgroup(root, pid, &unified);
	AUTO_FREE char *top = xasprintf(unified ? CGROUPS : CGROUPS "/cpuset", root);
	AUTO_FREE char *all =
		file_read(unified ? "%s/cpuset.mems.effective" : "%s/cpuset.mems", top);
	AUTO_FREE struct idset online = { 0 };
	int fewest_nodes = 0, fewest_cpus = 0;

	idset_parse_start(&cpuset->parent_mems, all);
	nodes_read_cpus(&online, root, "online");
	for (; folder && !strstr(folder, "/..") && strlen(folder) > strlen(top) + 1;
	     *strrchr(folder, '/') = 0) {
		struct cgroup cgroup = { root, folder };
		struct idset mems = read_subset(&cgroup, "cpuset.mems", &cpuset->parent_mems);
		AUTO_FREE struct idset cpus = read_subset(&cgroup, "cpuset.cpus", &online);

		if (unified && (idset_count(&mems) || idset_count(&cpus)))
			unit_files_find(&cgroup.unit, root, folder + strlen(top));
		if (is_narrowest(&fewest_nodes, &mems))
			blame(&binders->of[BOUND_MEMS], &cgroup, "cpuset.mems",
			      "AllowedMemoryNodes");
		if (is_narrowest(&fewest_cpus, &cpus))
			blame(&binders->of[BOUND_CPUS], &cgroup, "cpuset.cpus", "AllowedCPUs");
		if (idset_count(&mems))
			add_limit(cpuset, &cgroup, manager_of(&cgroup.unit, folder, unified), mems);
		else
			idset_free(&mems);
		unit_files_free(&cgroup.unit);
	}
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
}
